"""`train`: a new model, from scratch."""

from typing import Any, Literal

from pydantic import Field

from ida_nmt.stages.common import ProjectFile, Result, TrainingSettings
from ida_nmt.stages.launch import under_torchrun
from ida_nmt.workspace.configuration import configure
from ida_nmt.workspace.errors import UsageError
from ida_nmt.workspace.settings import Location

_ARCHITECTURES: dict[str, dict[str, Any]] = {
    "small": {"width": 256, "heads": 4, "layers": 3, "dropout": 0.2, "batch_tokens": 1024},
    "base": {"width": 512, "heads": 8, "layers": 6, "dropout": 0.1, "batch_tokens": 4096},
    "big": {"width": 1024, "heads": 16, "layers": 6, "dropout": 0.1, "batch_tokens": 4096},
    "memory-rnn": {"width": 300, "cell": "lstm", "slots": 300, "dropout": 0.2, "batch_tokens": 1024},
}
_BY_ARCHITECTURE = "Default: by --arch."


class TrainSettings(TrainingSettings):
    table = "train"

    arch: Literal["small", "base", "big", "memory-rnn"] = Field(
        "base", description="A size of Transformer, or an RNN with memory banks."
    )
    width: int | None = Field(None, gt=0, description=f"Of the embeddings and states. {_BY_ARCHITECTURE}")
    heads: int | None = Field(None, gt=0, description=f"Of attention. {_BY_ARCHITECTURE}")
    layers: int | None = Field(None, gt=0, description=f"In the encoder, and in the decoder. {_BY_ARCHITECTURE}")
    cell: Literal["lstm", "gru"] | None = Field(None, description="Of a memory RNN. Default: lstm.")
    slots: int | None = Field(None, gt=0, description="In each bank of a memory RNN. Default: 300.")
    dropout: float | None = Field(None, ge=0, lt=1, description=f"At most 0.1 within sublayers. {_BY_ARCHITECTURE}")

    lr: float = Field(1e-3, gt=0, description="Adam's peak learning rate; it then falls with the root of the step.")
    warmup_steps: int | None = Field(None, ge=0, description="Default: 4000, or a third of a shorter run.")
    label_smoothing: float = Field(0.1, ge=0, lt=1, description="Of the training loss.")
    batch_tokens: int | None = Field(None, gt=0, description=f"Target tokens in a batch. {_BY_ARCHITECTURE}")

    max_steps: int = Field(1_000_000, gt=0, description="Most runs stop earlier, by --patience.")
    checkpoint_interval: int | None = Field(
        None, gt=0, description="Steps between validations and saves. Default: a pass over the data, from 100 to 2000."
    )
    patience: int = Field(5, ge=0, description="Stop after this many checkpoints without a gain; 0 never does.")
    average: int = Field(8, gt=0, description="Average up to this many of the best checkpoints.")

    output: Location | None = Field(None, description="The model folder to write. Default: runs/base.")

    def filled_in(self) -> "TrainSettings":
        """With the architecture's value for each setting that has none."""
        preset = _ARCHITECTURES[self.arch].items()
        for key in {"heads", "layers", "cell", "slots"} - dict(preset).keys():
            if getattr(self, key) is not None:
                raise UsageError(f"--arch {self.arch} takes no --{key}. Leave it out.")
        settings = self.model_copy(update={key: value for key, value in preset if getattr(self, key) is None})
        if settings.width and settings.heads and (settings.width % 2 or settings.width % settings.heads):
            raise UsageError(f"--width must be even, and a multiple of the {settings.heads} heads.")
        return settings


@under_torchrun
def train(project: ProjectFile = None, **options: Any) -> Result:
    """Trains a model from scratch on the generic data. A project that names no model then uses this one.

    Runs `filter` and `prepare` if their results are missing. The same call resumes an interrupted run.
    """
    configuration, settings = configure(TrainSettings, project, options)
    settings = settings.filled_in()
    from ida_nmt.stages.scratch.run import Training

    return Training(configuration, settings).run()
