"""Failures that the user can act on. Each message is one line that says what to do."""

import difflib
from collections.abc import Iterable
from pathlib import Path
from typing import Any


class IdaError(Exception):
    exit_status = 1


class UsageError(IdaError):
    """A wrong or missing setting."""

    exit_status = 2


class OtherInputsError(IdaError):
    """A stored run does not fit these settings or data, and is not replaced unasked."""


class DamagedError(IdaError):
    """A stored file that is not as it was written."""

    def __init__(self, path: Path, cause: str) -> None:
        super().__init__(path, cause)
        self.path, self.cause = path, cause

    def __str__(self) -> str:
        return f"{self.path} is damaged ({self.cause}). Restore it, or make it again."


class BusyError(IdaError):
    """Another process is working on the same result."""


class NothingBetterError(IdaError):
    """Adaptation found no model that beats the base within the forgetting budget."""

    exit_status = 3

    def __init__(self, message: str, result: dict[str, Any]) -> None:
        super().__init__(message)
        self.result = result


def suggest(wrong: str, choices: Iterable[str]) -> str:
    choices = sorted(choices)
    nearest = difflib.get_close_matches(wrong.lower(), choices, n=1)
    return f"Did you mean '{nearest[0]}'?" if nearest else f"Choose from: {', '.join(choices)}."


def first_line(error: BaseException) -> str:
    return (str(error).strip().splitlines() or [type(error).__name__])[0]
