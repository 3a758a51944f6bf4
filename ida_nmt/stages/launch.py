"""Commands that use all the processes of a torchrun job."""

import os
from collections.abc import Callable
from functools import partial, wraps
from typing import ParamSpec, TypeVar

Arguments = ParamSpec("Arguments")
Outcome = TypeVar("Outcome")


def _has_company() -> bool:
    return "RANK" in os.environ and "MASTER_ADDR" in os.environ and os.environ.get("WORLD_SIZE", "1") != "1"


def is_first_rank() -> bool:
    return not _has_company() or os.environ["RANK"] == "0"


def under_torchrun(command: Callable[Arguments, Outcome]) -> Callable[Arguments, Outcome]:
    @wraps(command)
    def launched(*arguments: Arguments.args, **options: Arguments.kwargs) -> Outcome:
        if not _has_company():
            return command(*arguments, **options)
        from ida_nmt.training.ranks import run_together

        return run_together(partial(command, *arguments, **options))

    return launched
