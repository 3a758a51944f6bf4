"""Settings and steps that several commands share."""

from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import AfterValidator, Field

from ida_nmt.workspace.configuration import CommandSettings
from ida_nmt.workspace.machine import DeviceName, PrecisionName
from ida_nmt.workspace.project import Project

if TYPE_CHECKING:
    from ida_nmt.checkpoints.folder import ModelFolder
    from ida_nmt.checkpoints.model import Model
    from ida_nmt.decoding.engine import Decoding
    from ida_nmt.models.networks import Network

Result = dict[str, Any]
ProjectFile = str | Path | None
Device = Annotated[DeviceName, Field(description="auto takes a GPU if there is one.")]

DEFAULT_MAX_FORGETTING = 0.5
# The folder of `runs` that `train` writes, and that a project without a model uses.
TRAINED = "base"


class GradientSettings(CommandSettings):
    max_subwords: int = Field(100, gt=0, description="Leave out training pairs with a longer side.")
    seed: int = Field(1, ge=0, description="Seeds sampling, batch order and dropout.")
    device: Device = "auto"
    precision: PrecisionName = Field(
        "auto", description="Of matrix products; auto takes bf16 where the hardware is fast at it."
    )
    gradient_checkpointing: bool | None = Field(
        None, description="Save memory by computing each layer twice. Default: for over 400 million weights."
    )

    def placed(self, network: "Network") -> "Network":
        from ida_nmt.training.hardware import place

        return place(network, self.device, self.precision, self.gradient_checkpointing)

    def decisive(self, *ignored: str) -> dict[str, Any]:
        """The settings on which the result depends."""
        return self.model_dump(
            exclude={"output", "overwrite", "device", "gradient_checkpointing", "tensorboard", *ignored}
        )


def _require_tensorboard(wanted: bool) -> bool:
    if wanted and find_spec("tensorboard") is None:
        raise ValueError("TensorBoard is not installed. Run `pip install tensorboard`.")
    return wanted


class TrainingSettings(GradientSettings):
    accumulate: int = Field(1, gt=0, description="Batches in a step.")
    max_minutes: float | None = Field(None, gt=0, description="Of training; validation comes on top.")
    tensorboard: Annotated[bool, AfterValidator(_require_tensorboard)] = Field(
        False, description="Also write TensorBoard logs, to runs/tensorboard."
    )
    overwrite: bool = Field(False, description="Replace a finished model, or an interrupted run with other inputs.")

    def board_folder(self, project: Project, output: Path) -> Path | None:
        name = output.relative_to(project.runs) if output.is_relative_to(project.runs) else output.name
        return project.runs / "tensorboard" / name if self.tensorboard else None


class DecodingSettings(CommandSettings):
    beam_size: int = Field(4, gt=0, le=100, description="1 is greedy search.")
    compute_type: Literal[
        "auto",
        "int8",
        "int8_float32",
        "int8_float16",
        "int8_bfloat16",
        "int16",
        "float16",
        "bfloat16",
        "float32",
    ] = Field("auto", description="CTranslate2's precision; auto is int8 on a CPU and float32 on a GPU.")
    device: Device = "auto"
    pretokenized: bool = Field(
        False, description="Give each line to the model's tokenizer as it is: no sentence splitting, no protection."
    )

    def decoding(self, model: "Model | None" = None) -> "Decoding":
        """An exported `model` keeps its precision, and is placed without torch."""
        from ida_nmt.checkpoints.exported import ExportedModel
        from ida_nmt.decoding.engine import Decoding, has_gpu

        precision: str = self.compute_type
        if isinstance(model, ExportedModel):
            device = "cuda" if self.device == "cuda" or (self.device == "auto" and has_gpu()) else "cpu"
            precision = model.precision if precision == "auto" else precision
        else:
            from ida_nmt.training.hardware import choose_device

            device = choose_device(self.device).type
        return Decoding(beam_size=self.beam_size, compute_type=precision, device=device, pretokenized=self.pretokenized)


def supplied_files(project: Project) -> dict[str, Path]:
    """The parts of the text pipeline that a Sockeye folder lacks, by their names in a model folder."""
    from ida_nmt.text.pipeline import CODES_FILES, TRUECASER_FILES

    truecasers = project.truecaser * 2 if len(project.truecaser) == 1 else project.truecaser
    return dict(zip(CODES_FILES, project.bpe_codes, strict=False)) | dict(
        zip(TRUECASER_FILES, truecasers, strict=False)
    )


def base_model_name(project: Project) -> str:
    trained = project.runs / TRAINED
    return str(trained) if project.model is None and trained.is_dir() else project.required("model")


def open_base_model(project: Project) -> "ModelFolder":
    from ida_nmt.checkpoints.folder import ModelFolder

    return ModelFolder(base_model_name(project), *project.languages, project.prefix, supplied=supplied_files(project))
