"""Text and JSON on disk. Each stored result has a manifest, with a format version."""

import json
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any, NoReturn

from ida_nmt.workspace.atomic import atomic_file
from ida_nmt.workspace.errors import DamagedError, IdaError
from ida_nmt.workspace.fingerprint import fingerprint

FORMAT_VERSION = 1
Json = dict[str, Any]


class _Entries(Json):
    """A manifest, which names its file when an entry is missing."""

    def __init__(self, path: Path, entries: Json) -> None:
        super().__init__(entries)
        self._path = path

    def __missing__(self, key: str) -> NoReturn:
        raise DamagedError(self._path, f"it lacks '{key}'")


def read_json(path: Path) -> Json:
    try:
        content = json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise DamagedError(path, str(error)) from None
    if not isinstance(content, dict):
        raise DamagedError(path, "it holds no JSON object")
    return content


def write_lines(path: Path, lines: Iterable[str]) -> None:
    with atomic_file(path) as draft, draft.open("w", encoding="utf-8", newline="\n") as file:
        file.writelines(f"{line}\n" for line in lines)


def write_json(path: Path, content: Json) -> None:
    write_lines(path, [json.dumps(content, indent=2, ensure_ascii=False)])


def require_known_version(version: object, path: Path) -> None:
    if not isinstance(version, int) or version < 1:
        raise DamagedError(path, "it has no valid format_version")
    if version > FORMAT_VERSION:
        raise IdaError(f"{path} has format version {version}; this release reads {FORMAT_VERSION}. Upgrade ida-nmt.")


def read_manifest(path: Path) -> Json | None:
    """What a stored result says of itself, or None if there is none."""
    if not path.is_file():
        return None
    manifest = _Entries(path, read_json(path))
    require_known_version(manifest.pop("format_version", None), path)
    return manifest


def write_manifest(path: Path, content: Json) -> None:
    write_json(path, {"format_version": FORMAT_VERSION, **content})


def cached(folder: Path, inputs: object, compute: Callable[[], Any]) -> Any:
    """What `compute` gives, as JSON holds it. It runs again for other `inputs`, another release or a damaged file."""
    from importlib.metadata import version

    path = folder / f"{fingerprint(version('ida-nmt'), inputs)}.json"
    with suppress(DamagedError):
        if (stored := read_manifest(path)) and stored["checksum"] == fingerprint(stored["value"]):
            return stored["value"]
    value = json.loads(json.dumps(compute()))
    write_manifest(path, {"value": value, "checksum": fingerprint(value)})
    return value
