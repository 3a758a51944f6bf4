"""Finishes many runs. Several processes that are given the same ones share them."""

import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TypeVar

from ida_nmt.workspace.atomic import exclusive, require_replaceable
from ida_nmt.workspace.errors import BusyError, OtherInputsError
from ida_nmt.workspace.progress import log
from ida_nmt.workspace.storage import read_manifest, write_manifest

Outcome = TypeVar("Outcome")

_SECONDS_BETWEEN_TRIES = 5


def open_folder(folder: Path, manifest: str) -> None:
    """Marks the folder as ours before any run is in it."""
    require_replaceable(folder, manifest)
    if read_manifest(folder / manifest) is None:
        write_manifest(folder / manifest, {})


def replacing_if_need_be(run: Callable[[bool], Outcome], overwrite: bool) -> Outcome:
    """`run` is told to overwrite only if it is allowed to, and what is stored does not fit."""
    try:
        return run(False)
    except OtherInputsError:
        if not overwrite:
            raise
    return run(True)


def finish_all(runs: Mapping[str, Callable[[], None]], folder: Path) -> None:
    """A run that another process has taken, or that waits for such a one, is come back to."""
    waiting = list(runs)
    while waiting:
        for name in list(waiting):
            try:
                with exclusive(folder / f"{name}.claim"):
                    log.info("Run %d of %d: %s", list(runs).index(name) + 1, len(runs), name)
                    runs[name]()
                waiting.remove(name)
            except BusyError as busy:
                log.debug("%s", busy)
        time.sleep(_SECONDS_BETWEEN_TRIES * bool(waiting))
