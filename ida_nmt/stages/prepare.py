"""`prepare`: learns the text pipeline of a new model, and encodes the generic data with it."""

from pathlib import Path
from typing import Any

from pydantic import Field

from ida_nmt.stages.common import ProjectFile, Result
from ida_nmt.stages.filter import Filtered, ensure_filtered
from ida_nmt.stages.reuse import as_in_the_file, settings_to_remake
from ida_nmt.workspace.atomic import atomic_folder, exclusive, require_replaceable
from ida_nmt.workspace.configuration import CommandSettings, Configuration, configure
from ida_nmt.workspace.errors import IdaError, UsageError
from ida_nmt.workspace.fingerprint import fingerprint, fingerprint_files
from ida_nmt.workspace.project import GENERIC, Project
from ida_nmt.workspace.settings import Location
from ida_nmt.workspace.storage import read_manifest, write_manifest

MANIFEST = "prepared.json"


class PrepareSettings(CommandSettings):
    table = "prepare"

    merges: int = Field(32_000, gt=0, description="Of the joint BPE; a small corpus may yield fewer.")
    output: Location | None = Field(None, description="The folder to write. Default: runs/prepared.")

    def folder(self, project: Project) -> Path:
        return self.output or project.runs / "prepared"


def _filtered(configuration: Configuration) -> Filtered:
    if not configuration.project.generic.train:
        raise UsageError(
            "A new model needs generic training data. Pass --generic CORPUS, or name some in ida-nmt.toml."
        )
    return ensure_filtered(configuration)


def _inputs(filtered: Filtered) -> str:
    return fingerprint(filtered.fingerprint(GENERIC), filtered.languages)


def _outputs(folder: Path) -> str:
    from ida_nmt.corpus.shards import shard_files
    from ida_nmt.text.pipeline import pipeline_files

    return fingerprint_files([*pipeline_files(folder).values(), *shard_files(folder)])


def _make(configuration: Configuration, filtered: Filtered, merges: int, folder: Path) -> Result:
    from ida_nmt.stages.scratch.preparation import Preparation

    require_replaceable(folder, MANIFEST)
    with exclusive(folder), atomic_folder(folder) as draft:
        pairs = filtered.manifest["counts"][GENERIC]["kept"]
        counts = Preparation(draft, filtered.languages, pairs).run(filtered.pairs(GENERIC), merges)
        manifest = {"most_merges": merges, "counts": counts, "inputs": _inputs(filtered), "outputs": _outputs(draft)}
        write_manifest(draft / MANIFEST, manifest | as_in_the_file(configuration.table(PrepareSettings)))
    return manifest


def prepare(project: ProjectFile = None, **options: Any) -> Result:
    """Learns truecasers, a joint BPE and a vocabulary from the generic training data, and encodes that data.

    Runs `filter` if its result is missing.
    """
    configuration, settings = configure(PrepareSettings, project, options)
    folder = settings.folder(configuration.project)
    return {"output": str(folder), **_make(configuration, _filtered(configuration), settings.merges, folder)["counts"]}


def ensure_prepared(configuration: Configuration) -> tuple[Path, Result]:
    """The stored folder and its manifest, whatever its settings, if its inputs are unchanged; else new ones."""
    settings, filtered = configuration.table(PrepareSettings), _filtered(configuration)
    folder = settings.folder(configuration.project)
    if (stored := read_manifest(folder / MANIFEST)) is not None:
        is_current = stored["inputs"] == _inputs(filtered) and stored["outputs"] == _outputs(folder)
        remake = settings_to_remake(folder, stored, {"merges": stored["most_merges"]}, settings, is_current=is_current)
        if remake is None:
            return folder, stored
        settings = remake
    return folder, _make(configuration, filtered, settings.merges, folder)


def require_still_prepared(folder: Path, manifest: Result) -> None:
    if (read_manifest(folder / MANIFEST) or {}).get("outputs") != manifest["outputs"]:
        raise IdaError(f"Another run has put other data in {folder}. Give each run its own --runs.")
