"""Results on disk: written whole or not at all, by one run at a time, with a format version."""

import json
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from ida_nmt.workspace.errors import BusyError, IdaError

FORMAT_VERSION = 1


def _flush(path: Path) -> None:
    with path.open("r+b") as file:
        os.fsync(file.fileno())


@contextmanager
def _scratch_beside(path: Path) -> Iterator[Path]:
    """A temporary folder on the same file system, which a rename needs."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=f".{path.name}.", suffix=".tmp", dir=path.parent) as scratch:
        yield Path(scratch)


@contextmanager
def atomic_file(path: Path) -> Iterator[Path]:
    """Yields a path to write, which replaces `path` if the block succeeds."""
    with _scratch_beside(path) as scratch:
        draft = scratch / path.name
        yield draft
        _flush(draft)
        draft.replace(path)


@contextmanager
def atomic_folder(path: Path) -> Iterator[Path]:
    """Yields an empty folder to fill, which replaces `path` if the block succeeds."""
    with _scratch_beside(path) as scratch:
        draft = scratch / "new"
        draft.mkdir()
        yield draft
        for file in filter(Path.is_file, draft.rglob("*")):
            _flush(file)
        # A rename cannot land on a full folder. The old one waits outside the scratch folder, so that it
        # survives an interruption between the two renames.
        old = scratch.with_suffix(".old")
        if path.exists():
            path.rename(old)
        draft.rename(path)
        shutil.rmtree(old, ignore_errors=True)


def require_replaceable(folder: Path, manifest: str) -> None:
    """Results replace their whole folder, so it must be absent, empty or an earlier such result."""
    if folder.exists() and not (folder / manifest).is_file() and (folder.is_file() or any(folder.iterdir())):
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
        yield


def read_json(path: Path) -> dict[str, Any]:
    try:
        content = json.loads(path.read_bytes())
    except ValueError as error:
        raise IdaError(f"{path} is damaged ({error}). Restore it, or make it again.") from None
    if not isinstance(content, dict):
        raise IdaError(f"{path} should hold a JSON object. Restore it, or make it again.")
    return content


def write_lines(path: Path, lines: Iterable[str]) -> None:
    with atomic_file(path) as draft, draft.open("w", encoding="utf-8", newline="\n") as file:
        file.writelines(f"{line}\n" for line in lines)


def write_json(path: Path, content: dict[str, Any]) -> None:
    with atomic_file(path) as draft:
        draft.write_text(json.dumps(content, indent=2, ensure_ascii=False) + "\n", encoding="utf-8")


def require_known_version(version: object, path: Path) -> None:
    if version != FORMAT_VERSION:
        raise IdaError(f"{path} has format version {version}; this release reads {FORMAT_VERSION}. Upgrade ida-nmt.")


def read_manifest(path: Path) -> dict[str, Any] | None:
    """What a stored result says of itself, or None if there is none."""
    if not path.is_file():
        return None
    manifest = read_json(path)
    require_known_version(manifest.pop("format_version", None), path)
    return manifest


def write_manifest(path: Path, content: dict[str, Any]) -> None:
    write_json(path, {"format_version": FORMAT_VERSION, **content})
