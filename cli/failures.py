"""Turns what the user can mend into one line and an exit status."""

import _thread
import errno
import re
import signal
import sys
import threading
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import NoReturn

import click

from ida_nmt.workspace.errors import IdaError
from ida_nmt.workspace.signals import on_stop_signal

_GOES_ON = "then the same command goes on from what was saved."
_OUT_OF_MEMORY = (
    f"Out of memory. Free some, or train with --gradient-checkpointing; {_GOES_ON} "
    "Fewer --batch-tokens with more --accumulate, or a smaller --beam-size, also need less."
)
# Torch and CTranslate2 raise these as RuntimeError.
_NO_MEMORY = re.compile("out of memory|not enough memory|can(no|')t allocate memory|bad_alloc", re.IGNORECASE)
_NO_ROOM = errno.ENOSPC, errno.EDQUOT, errno.EFBIG


def _lacks_memory(error: BaseException | None) -> bool:
    said = isinstance(error, RuntimeError | OSError) and _NO_MEMORY.search(str(error))
    return isinstance(error, MemoryError) or bool(said)


def _explained(error: BaseException | None) -> str | None:
    if error and (_lacks_memory(error) or _lacks_memory(error.__cause__)):  # a reader would blame its file
        return _OUT_OF_MEMORY
    if isinstance(error, IdaError):
        return str(error)
    if isinstance(error, BrokenExecutor):
        return f"A worker process was killed, most likely for lack of memory. Free some; {_GOES_ON}"
    if isinstance(error, OSError):
        # A path in a scratch folder would mean nothing to the user.
        place = Path(re.sub(r"\.\w+\.ida-nmt-tmp.*", "", str(error.filename))) if error.filename else None
        cause = f"{place}: {error.strerror}" if place else error.strerror or error
        advice = f"Free some disk space; {_GOES_ON}" if error.errno in _NO_ROOM else None
        return f"{cause}. {advice or 'Check the path and its permissions.'}"
    return None


@contextmanager
def _stops_reported() -> Iterator[None]:
    received: list[int] = []
    usual_hook = sys.unraisablehook

    def stop(number: int) -> NoReturn:
        received.append(number)
        raise KeyboardInterrupt

    def send_again(dropped: "sys.UnraisableHookArgs") -> None:
        """Python drops an exception that is raised within a finaliser."""
        if received and dropped.exc_type is KeyboardInterrupt:
            threading.Timer(0.01, _thread.interrupt_main, received[:1]).start()
        else:
            usual_hook(dropped)

    sys.unraisablehook = send_again
    try:
        with on_stop_signal(stop):
            yield
    except BaseException as error:  # a library may answer the interrupt with an error of its own
        if not received and not isinstance(error, KeyboardInterrupt):
            raise
        click.echo("Interrupted. The same command goes on from what was saved.", err=True)
        raise click.exceptions.Exit(128 + (received or [signal.SIGINT])[0]) from None
    finally:
        sys.unraisablehook = usual_hook


@contextmanager
def failures_explained() -> Iterator[None]:
    try:
        with _stops_reported():
            yield
    except (BrokenPipeError, click.exceptions.Exit):
        raise  # Click ends quietly
    except Exception as error:
        # Torch answers a failed write with an error of its own.
        failed_write = isinstance(error, RuntimeError) and isinstance(error.__context__, OSError)
        if (message := _explained(error.__context__ if failed_write else error)) is None:
            raise
        click.echo(f"Error: {message}", err=True)
        raise click.exceptions.Exit(error.exit_status if isinstance(error, IdaError) else 1) from None
