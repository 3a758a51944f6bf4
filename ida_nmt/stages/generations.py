"""Models that were adapted one from another: runs/adapted, runs/adapted-2 and so on."""

import re
from pathlib import Path

from ida_nmt.checkpoints.file_names import MANIFEST, weight_files
from ida_nmt.workspace.fingerprint import fingerprint_files
from ida_nmt.workspace.project import Project
from ida_nmt.workspace.storage import read_manifest


def _folder(first: Path, number: int) -> Path:
    return first if number == 1 else first.with_name(f"{first.name}-{number}")


def next_generation(first: Path, project: Project) -> Path:
    """The folder for a model that is made from the project's."""
    parent = Path(project.model or "").resolve()
    named = re.fullmatch(rf"{re.escape(str(first))}(?:-(\d+))?", str(parent))
    return _folder(first, int(named[1] or 1) + 1) if named else first


def _descends(child: Path, parent: Path) -> bool:
    """A later folder is left over from another model if its parent has been replaced since."""
    lineage = (read_manifest(child / MANIFEST) or {}).get("lineage")
    return bool(lineage and lineage[-1]["weights"] == fingerprint_files(weight_files(parent)))


def generations(first: Path, project: Project | None = None) -> list[Path]:
    """Oldest first; if the project's model is one of them, those after it."""
    folders = [first] if first.exists() else []
    while folders and _descends(child := _folder(first, len(folders) + 1), folders[-1]):
        folders.append(child)
    start = next_generation(first, project) if project else first
    return folders[folders.index(start) :] if start in folders else []
