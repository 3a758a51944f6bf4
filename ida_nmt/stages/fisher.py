"""`fisher`: measures how much each weight matters to the generic data."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import Field

from ida_nmt.checkpoints.file_names import CARRIED
from ida_nmt.corpus.generic_text import has_generic_text, require_generic_data
from ida_nmt.corpus.mixing import shuffled_forever
from ida_nmt.stages.common import GradientSettings, ProjectFile, Result, open_base_model
from ida_nmt.stages.filter import ensure_filtered
from ida_nmt.stages.generations import next_generation
from ida_nmt.stages.launch import under_torchrun
from ida_nmt.stages.replay import Replay
from ida_nmt.stages.reuse import as_in_the_file, settings_to_remake
from ida_nmt.workspace.atomic import exclusive, require_replaceable
from ida_nmt.workspace.configuration import Configuration, configure
from ida_nmt.workspace.errors import UsageError
from ida_nmt.workspace.fingerprint import fingerprint
from ida_nmt.workspace.progress import log
from ida_nmt.workspace.project import GENERIC, Project
from ida_nmt.workspace.settings import Location

if TYPE_CHECKING:
    from ida_nmt.checkpoints.folder import ModelFolder


class FisherSettings(GradientSettings):
    table = "fisher"

    steps: int = Field(200, gt=0, description="How many batches of generic data to average over.")
    batch_tokens: int = Field(256, gt=0, description="Target tokens in a batch.")
    output: Location | None = Field(None, description="The folder to write. Default: runs/fisher.")

    def folder(self, project: Project) -> Path:
        """Each generation of runs/adapted that is adapted in turn has a folder of its own."""
        number = next_generation(project.runs / "adapted", project).name.removeprefix("adapted")
        return self.output or project.runs / f"fisher{number}"


def _input_fingerprint(model: "ModelFolder", replay: Replay) -> str:
    return fingerprint(model.fingerprint, replay.fingerprint)


def _compute(
    configuration: Configuration, model: "ModelFolder", replay: Replay, settings: FisherSettings, folder: Path
) -> Result:
    from ida_nmt.checkpoints.fisher_file import MANIFEST, write_fisher
    from ida_nmt.training.fisher import estimate_fisher
    from ida_nmt.training.translation import (
        as_the_model_reads,
        encode_pairs,
        most_pairs_in,
        translation_batches,
        translation_task,
    )

    require_replaceable(folder, MANIFEST)
    with exclusive(folder):
        wanted = most_pairs_in(settings.steps * settings.batch_tokens)
        texts = as_the_model_reads(replay.sample(wanted, settings.seed), model)
        stream = shuffled_forever(encode_pairs(GENERIC, texts, model, settings.max_subwords), settings.seed)
        task = translation_task(settings.placed(model.network()))
        batches = translation_batches(stream, settings.batch_tokens, settings.seed)
        values, raw_mean = estimate_fisher(task, batches, settings.steps)
        details = {
            "raw_mean": raw_mean,
            "settings": settings.decisive(),
            "inputs": _input_fingerprint(model, replay),
            **as_in_the_file(configuration.table(FisherSettings)),
        }
        return write_fisher(folder, values, model, details)


@under_torchrun
def fisher(project: ProjectFile = None, **options: Any) -> Result:
    """Estimates the Fisher information of the model's weights on the generic data, for EWC."""
    configuration, settings = configure(FisherSettings, project, options)
    described = configuration.project
    require_generic_data(described)
    from ida_nmt.training.hardware import choose_device

    model, folder = open_base_model(described), settings.folder(described)
    filtered = ensure_filtered(configuration) if described.generic.train else None
    replay = Replay(described, model, filtered, choose_device(settings.device).type)
    manifest = _compute(configuration, model, replay, settings, folder)
    return {"output": str(folder), "steps": settings.steps, "raw_mean": manifest["raw_mean"]}


def ensure_fisher(
    configuration: Configuration, model: "ModelFolder", replay: Replay, given: Path | None, device: str
) -> tuple[Path, Result]:
    """A Fisher folder and its manifest: the one `given`, the model's own, the project's if valid, or a new one."""
    from ida_nmt.checkpoints.fisher_file import read_fisher_manifest

    project, settings = configuration.project, configuration.table(FisherSettings)
    if given is None and (carried := read_fisher_manifest(model.path / CARRIED, model)):
        log.info("Using the Fisher information that %s carries.", model.name)
        return model.path / CARRIED, carried
    folder = given or settings.folder(project)
    folder = folder.parent if folder.is_file() else folder
    stored = read_fisher_manifest(folder, model)
    # The built-in sample never replaces Fisher information from the user's own data.
    has_data = project.generic.train or project.generic.text or (stored is None and has_generic_text(project))
    if given is not None or not has_data:
        if stored is None:
            raise UsageError(
                f"There is no Fisher file in {folder}. Run `ida-nmt fisher` on generic data, or pass --ewc-lambda 0."
            )
        return folder, stored
    if stored is not None:
        is_current = stored["inputs"] == _input_fingerprint(model, replay)
        remake = settings_to_remake(folder, stored, stored["settings"], settings, is_current=is_current)
        if remake is None:
            return folder, stored
        settings = remake
    if "device" not in settings.model_fields_set:
        settings = settings.overridden({"device": device})
    return folder, _compute(configuration, model, replay, settings, folder)
