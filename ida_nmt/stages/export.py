"""`export`: a model as a folder for serving."""

from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from pydantic import Field

from ida_nmt.checkpoints.file_names import MANIFEST, weight_files
from ida_nmt.stages.common import ProjectFile, Result
from ida_nmt.stages.newest import open_newest_model
from ida_nmt.workspace.atomic import atomic_folder, exclusive, require_replaceable
from ida_nmt.workspace.configuration import CommandSettings, configure
from ida_nmt.workspace.errors import IdaError, UsageError
from ida_nmt.workspace.progress import log
from ida_nmt.workspace.settings import Location
from ida_nmt.workspace.storage import read_manifest, write_manifest

if TYPE_CHECKING:
    from ida_nmt.checkpoints.folder import ModelFolder


class ExportSettings(CommandSettings):
    table = "export"

    format: Literal["ctranslate2", "hf", "sockeye"] = Field("ctranslate2", description="hf is Hugging Face's.")
    compute_type: Literal["int8", "float32", "float16", "bfloat16"] = Field(
        "int8", description="The precision of a CTranslate2 model's weights."
    )
    output: Location | None = Field(None, description="The folder to write. Default: runs/export/FORMAT.")
    overwrite: bool = Field(False, description="Replace the model in that folder.")


def _require_fitting(model: "ModelFolder", settings: ExportSettings) -> None:
    from ida_nmt.checkpoints.native import NATIVE
    from ida_nmt.checkpoints.sockeye import SOCKEYE

    _ = model.transformer_config  # refuses an RNN
    own = "sockeye" if model.family in (SOCKEYE, NATIVE) else "hf"
    if settings.format not in ("ctranslate2", own):
        raise UsageError(f"A {model.family.name} model has no {settings.format} form. Choose ctranslate2 or {own}.")
    if settings.format == "ctranslate2" and settings.compute_type == "float16" and model.family.name == "t5":
        raise UsageError("T5 overflows in float16. Choose another --compute-type.")


def _write(folder: Path, model: "ModelFolder", settings: ExportSettings, details: Result) -> None:
    from ida_nmt.checkpoints.ct2 import export_ct2
    from ida_nmt.checkpoints.exported import CTRANSLATE2
    from ida_nmt.checkpoints.sockeye_files import write_sockeye

    if settings.format == "ctranslate2":
        export_ct2(folder, model.transformer_config, model.weights(), model.pieces, settings.compute_type)
        details = details | {CTRANSLATE2: {"precision": settings.compute_type, "limits": model.limits._asdict()}}
    elif settings.format in ("hf", model.family.name):
        model.save(folder, model.weights(), details)
        return
    else:
        write_sockeye(folder, model.transformer_config, model.weights())
        details = details | {"family": settings.format}
    model.save_text_files(folder)
    write_manifest(folder / MANIFEST, model.identity | {"lineage": model.ancestry} | details)


def export(project: ProjectFile = None, **options: Any) -> Result:
    """Writes a model, with its text pipeline, in the format of CTranslate2, Hugging Face or Sockeye.

    Without `model`, it takes the project's newest adapted model if there is one, and else its base model.
    """
    configuration, settings = configure(ExportSettings, project, options)
    from ida_nmt.checkpoints.folder import ModelFolder

    model = open_newest_model(configuration, options)
    if not isinstance(model, ModelFolder):
        raise UsageError(f"{model.name} is a CTranslate2 export already. Give the model that it came from.")
    _require_fitting(model, settings)
    folder = settings.output or configuration.project.runs / "export" / settings.format
    if model.path.resolve().is_relative_to(folder):
        raise UsageError(f"{folder} holds the model to export. Choose another --output.")
    inputs = {"model": model.fingerprint, "format": settings.format, "compute_type": settings.compute_type}
    require_replaceable(folder, MANIFEST)
    with exclusive(folder):
        stored = read_manifest(folder / MANIFEST)
        if stored is None or settings.overwrite:
            with atomic_folder(folder) as draft:
                _write(draft, model, settings, {"export": inputs})
        elif stored.get("export") == inputs:
            weight_files(folder)  # fails if they are gone
            log.info("%s holds this export already; nothing to do.", folder)
        else:
            raise IdaError(f"{folder} holds another model. Choose another --output, or replace it with --overwrite.")
    return {"output": str(folder), "format": settings.format, "model": model.name}
