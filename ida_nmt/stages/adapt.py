"""`adapt`: fine-tunes a model on the domains, within a budget for forgetting."""

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, WrapValidator

from ida_nmt.stages.common import DEFAULT_MAX_FORGETTING, ProjectFile, Result, TrainingSettings
from ida_nmt.stages.launch import under_torchrun
from ida_nmt.workspace.configuration import configure
from ida_nmt.workspace.project import Project
from ida_nmt.workspace.settings import Location, OneOrMore


def _parse_ratio(value: Any) -> Any:
    if not isinstance(value, str) or ":" not in value:
        return value
    try:
        generic, domain = map(float, value.split(":"))
        return generic / domain
    except (ValueError, ZeroDivisionError):
        raise ValueError(f"'{value}' is not a ratio. Write 10 or 10:1.") from None


def _parse_budget(value: Any, check: Any) -> Any:
    try:
        return check("off" if value is False else value)
    except ValueError:
        raise ValueError(f"give BLEU points from 0 up, or off, not {value!r}.") from None


Ratio = Annotated[float, Field(ge=0, le=10_000), BeforeValidator(_parse_ratio)]
Budget = Annotated[Annotated[float, Field(ge=0, strict=False)] | Literal["off"], WrapValidator(_parse_budget)]
_BY_FAMILY = "Default: by model family."


class AdaptSettings(TrainingSettings):
    table = "adapt"

    only: Annotated[tuple[str, ...], OneOrMore] = Field((), description="Use this domain alone. Repeat for more.")
    domain_pairs: int | None = Field(None, gt=0, description="Sample at most this many pairs of each domain.")

    mix_ratio: Ratio = Field(0.4, description="Generic sentences for each domain sentence, as 10 or 10:1; 0 is off.")
    upsample: int = Field(20, gt=0, description="How often the domain data repeats before the generic sample does.")
    sample_seed: int | None = Field(None, ge=0, description="Seeds the generic sample alone. Default: --seed.")
    distill: float = Field(
        0.7, ge=0, le=1, description="The share of a generic target that is the base's distribution; 0 is off."
    )
    replay_weight: float = Field(2.0, gt=0, description="How much a generic token counts, beside a domain token.")
    keep_typography: bool = Field(
        True, description="Give the generic targets the quotation marks and apostrophes that the base writes."
    )
    ewc_lambda: float | None = Field(None, ge=0, description=f"The strength of EWC; 0 is off. {_BY_FAMILY}")
    fisher: Location | None = Field(None, description="A Fisher folder to use as it is. Default: runs/fisher.")
    carry_fisher: bool = Field(True, description="Store Fisher information with the model, for adapting it again.")
    max_forgetting: Budget = Field(
        DEFAULT_MAX_FORGETTING,
        description="The dev BLEU that the generic data, and each domain, may lose; off keeps the best checkpoint.",
    )
    stop_on_forgetting: bool = Field(
        False, description="Stop at the first checkpoint over that budget, and try no interpolation."
    )

    grow_slots: int | None = Field(None, gt=0, description="Add this many slots to each bank of a memory RNN.")

    lr: float | None = Field(None, gt=0, description=f"Adam's peak learning rate. {_BY_FAMILY}")
    warmup_steps: int | None = Field(None, ge=0, description=f"Steps over which the rate rises. {_BY_FAMILY}")
    decay: bool | None = Field(None, description=f"Lower the rate to zero in a straight line. {_BY_FAMILY}")
    label_smoothing: float | None = Field(None, ge=0, lt=1, description=f"Of the training loss. {_BY_FAMILY}")
    dropout: float | None = Field(None, ge=0, lt=1, description=f"Replaces the model's own rates. {_BY_FAMILY}")
    batch_tokens: int = Field(1024, gt=0, description="Target tokens in a batch.")

    max_steps: int | None = Field(None, gt=0, description="Default: by the size of the data and the device.")
    checkpoint_interval: int | None = Field(
        None, gt=0, description="Steps between validations and saves. Default: by what validation costs."
    )
    patience: int = Field(3, ge=0, description="Stop after this many checkpoints without a gain; 0 never does.")
    dev_lines: int = Field(400, gt=0, description="Validate on this many lines a domain, and 3x as many generic ones.")

    output: Location | None = Field(
        None, description="The model folder to write. Default: runs/adapted, or its next generation."
    )

    def first_folder(self, project: Project) -> Path:
        return self.output or project.runs / "adapted"

    @property
    def budget(self) -> float | None:
        return None if self.max_forgetting == "off" else self.max_forgetting


@under_torchrun
def adapt(project: ProjectFile = None, **options: Any) -> Result:
    """Fine-tunes the model on the domains, with generic data mixed in and EWC, and saves the best result.

    Runs `filter` and `fisher` if their results are missing. The same call resumes an interrupted run.
    """
    configuration, settings = configure(AdaptSettings, project, options)
    from ida_nmt.stages.adaptation.run import Adaptation

    return Adaptation(configuration, settings).run()
