"""Results are written whole or not at all, and by one run at a time."""

import os
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from ida_nmt.workspace.errors import BusyError, IdaError

SCRATCH_SUFFIX = ".ida-nmt-tmp"
# In a scratch folder: the lock that its process holds while it lives, and the result that is being replaced.
_OWNER, _OLD = "owner.lock", "old"


def _flush(path: Path) -> None:
    with path.open("r+b") as file:
        os.fsync(file.fileno())


def _clear(scratch: Path) -> None:
    for old in () if (scratch / _OLD).is_symlink() else (scratch / _OLD).glob("*"):
        if not (place := scratch.with_name(old.name)).exists():
            old.rename(place)
    shutil.rmtree(scratch, ignore_errors=True)


def _clear_after_the_killed(parent: Path) -> None:
    for scratch in parent.glob(f".*{SCRATCH_SUFFIX}"):
        with suppress(OSError):  # its process lives, or is another user's
            if not scratch.is_symlink() and (os.name != "posix" or scratch.stat().st_uid == os.getuid()):
                with FileLock(scratch / _OWNER, timeout=0):
                    pass
                _clear(scratch)


@contextmanager
def scratch_folder(parent: Path) -> Iterator[Path]:
    """A temporary folder. If this process is killed, the next one that writes in `parent` removes it."""
    parent.mkdir(parents=True, exist_ok=True)
    _clear_after_the_killed(parent)
    scratch = Path(tempfile.mkdtemp(SCRATCH_SUFFIX, ".", parent))
    try:
        with FileLock(scratch / _OWNER):
            (scratch / "new").mkdir()
            yield scratch / "new"
    finally:
        _clear(scratch)


@contextmanager
def atomic_files(paths: Sequence[Path]) -> Iterator[list[Path]]:
    """Yields paths to write, which replace `paths`, all of one folder, if the block succeeds."""
    with scratch_folder(paths[0].parent) as folder:
        drafts = [folder / path.name for path in paths]
        yield drafts
        for draft in drafts:
            _flush(draft)
        for path in paths[1:]:  # an old file beside a new one would pass for its other half
            path.unlink(missing_ok=True)
        for draft, path in zip(drafts, paths, strict=True):
            draft.replace(path)


@contextmanager
def atomic_file(path: Path) -> Iterator[Path]:
    with atomic_files([path]) as (draft,):
        yield draft


@contextmanager
def atomic_folder(path: Path) -> Iterator[Path]:
    """Yields an empty folder to fill, which replaces `path` if the block succeeds."""
    with scratch_folder(path.parent) as draft:
        yield draft
        for file in filter(Path.is_file, draft.rglob("*")):
            _flush(file)
        # A rename cannot land on a full folder. If we stop between the two renames, `_clear` puts the old one back.
        (old := draft.with_name(_OLD)).mkdir()
        if path.exists():
            path.rename(old / path.name)
        draft.rename(path)
        old.rename(draft)


def discard(folder: Path) -> None:
    """At one stroke, so that no part of it is ever taken for the whole."""
    with scratch_folder(folder.parent) as scratch:
        folder.rename(scratch / folder.name)


def require_replaceable(folder: Path, manifest: str) -> None:
    """Results replace their whole folder, so it must be absent, empty or an earlier such result."""
    if folder.is_dir() and os.path.ismount(folder):
        raise IdaError(f"{folder} is a mount point, which cannot be replaced. Choose an --output inside it.")
    if not folder.exists() or (folder / manifest).is_file():
        return
    if folder.is_file() or any(path.suffix != SCRATCH_SUFFIX for path in folder.iterdir()):
        raise IdaError(f"{folder} exists and holds no {manifest}, so it is left alone. Choose another --output.")


@contextmanager
def exclusive(path: Path) -> Iterator[None]:
    """Keeps other processes from working on the result at `path`."""
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(path.with_name(f".{path.name}.lock"), timeout=0).acquire()
    except Timeout:
        raise BusyError(f"Another run is writing {path}. Wait for it, or choose another --output.") from None
    with lock:
        _clear_after_the_killed(path.parent)
        yield
