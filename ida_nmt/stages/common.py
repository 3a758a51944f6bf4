"""Settings and steps that several commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import Field

from ida_nmt.workspace.configuration import CommandSettings
from ida_nmt.workspace.machine import DeviceName, PrecisionName
from ida_nmt.workspace.project import Project

if TYPE_CHECKING:
    from ida_nmt.checkpoints.folder import ModelFolder
    from ida_nmt.decoding.engine import Decoding

Result = dict[str, Any]
ProjectFile = str | Path | None
Device = Annotated[DeviceName, Field(description="auto takes a GPU if there is one.")]

DEFAULT_MAX_FORGETTING = 0.5


class GradientSettings(CommandSettings):
    max_subwords: int = Field(100, gt=0, description="Leave out training pairs with a longer side.")
    seed: int = Field(1, ge=0, description="Seeds sampling, batch order and dropout.")
    device: Device = "auto"
    precision: PrecisionName = Field(
        "auto", description="Of matrix products; auto takes bf16 where the hardware is fast at it."
    )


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

    def decoding(self) -> "Decoding":
        from ida_nmt.decoding.engine import Decoding
        from ida_nmt.training.hardware import choose_device

        device = choose_device(self.device).type
        return Decoding(
            beam_size=self.beam_size, compute_type=self.compute_type, device=device, pretokenized=self.pretokenized
        )


def open_base_model(project: Project) -> "ModelFolder":
    from ida_nmt.checkpoints.folder import ModelFolder

    return ModelFolder(project.required("model"), *project.languages, project.prefix)
