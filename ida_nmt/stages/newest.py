"""The model that `translate` and `export` take."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ida_nmt.checkpoints.file_names import MANIFEST, SOCKEYE_WEIGHTS
from ida_nmt.stages.adapt import AdaptSettings
from ida_nmt.stages.common import base_model_name, supplied_files
from ida_nmt.stages.generations import generations
from ida_nmt.workspace.configuration import Configuration

if TYPE_CHECKING:
    from ida_nmt.checkpoints.model import Model

_UNDETERMINED = "und"


def open_newest_model(configuration: Configuration, options: Mapping[str, Any], pretokenized: bool = False) -> "Model":
    """The one that `options` name; or else the project's newest adapted model; or else its base model."""
    from ida_nmt.checkpoints.exported import open_model

    project = configuration.project
    named = options.get("model") is not None
    adapted = [] if named else generations(configuration.table(AdaptSettings).first_folder(project))
    name = str(adapted[-1]) if adapted else base_model_name(project)
    # A Sockeye folder does not name its languages, and only the text pipeline needs them.
    can_do_without = pretokenized and Path(name, SOCKEYE_WEIGHTS).exists() and not Path(name, MANIFEST).exists()
    languages = (
        tag or (_UNDETERMINED if can_do_without else None) for tag in (project.source_lang, project.target_lang)
    )
    supplied = supplied_files(project)
    return open_model(name, *languages, options.get("prefix"), fallback_prefix=project.prefix, supplied=supplied)
