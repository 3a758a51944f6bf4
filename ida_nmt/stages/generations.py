"""Models that were adapted one from another: runs/adapted, runs/adapted-2 and so on."""

from collections.abc import Iterator
from itertools import count, takewhile
from pathlib import Path

from ida_nmt.workspace.project import Project


def _folders(first: Path) -> Iterator[Path]:
    yield first
    yield from (first.with_name(f"{first.name}-{number}") for number in count(2))


def generations(first: Path, project: Project | None = None) -> list[Path]:
    """Those that exist, oldest first; if the project's model is one of them, those after it."""
    folders = list(takewhile(Path.exists, _folders(first)))
    parent = Path(project.model).resolve() if project and project.model else None
    return folders[folders.index(parent) + 1 :] if parent in folders else folders


def next_generation(first: Path, project: Project) -> Path:
    """The folder for a model that is made from the project's."""
    earlier = len(generations(first)) - len(generations(first, project))
    return first.with_name(f"{first.name}-{earlier + 1}") if earlier else first
