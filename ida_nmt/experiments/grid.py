"""The runs of a sweep: every combination of the values that each series lists."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import product
from math import prod
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, create_model

from ida_nmt.stages.adapt import AdaptSettings
from ida_nmt.stages.fisher import FisherSettings
from ida_nmt.workspace.errors import UsageError
from ida_nmt.workspace.fingerprint import fingerprint
from ida_nmt.workspace.settings import Settings, as_list

MOST_RUNS = 1000
_LONGEST_NAME = 120


def _values(given: Any) -> Any:
    if isinstance(given, str):
        return [value.strip() for value in given.split(",")]
    return as_list(given)


Values = Annotated[tuple[Any, ...], BeforeValidator(_values), Field(min_length=1)] | None
_AXES: dict[str, Any] = {
    key: (Values, Field(None, description=field.description))
    for key, field in AdaptSettings.model_fields.items()
    if key not in ("output", "overwrite", "fisher", "only", "tensorboard")
} | {"fisher_steps": (Values, Field(None, description="Batches to average the Fisher information over."))}
Grid: Any = create_model("Grid", __base__=Settings, **_AXES)


class Series(Grid):
    """One curve of a plot."""

    figure: Annotated[str, Field(pattern=r"^\w[\w-]*$")] = "trade-off"


@dataclass(frozen=True)
class Run:
    """`options` are those in which it differs from the project's [adapt] table."""

    options: Mapping[str, Any]
    fisher_steps: int | None

    @property
    def name(self) -> str:
        """The same for equal runs in different series, which so share one folder."""
        settings = {**self.options, **({"fisher_steps": self.fisher_steps} if self.fisher_steps else {})}
        name = ",".join(f"{key}={shown(value)}" for key, value in sorted(settings.items())) or "default"
        return name if len(name) <= _LONGEST_NAME else f"{name[: _LONGEST_NAME - 9]}-{fingerprint(name)[:8]}"


def shown(value: Any) -> str:
    return re.sub(r"\.0$", "", str(value)).lower()


def axes_of(grid: Settings) -> dict[str, tuple[Any, ...]]:
    return {key: getattr(grid, key) for key in _AXES if getattr(grid, key) is not None}


def runs_of(axes: Mapping[str, tuple[Any, ...]], table: AdaptSettings) -> dict[str, Run]:
    """By a label that names the values which vary. Every value is checked here, before anything is trained."""
    if (count := prod(map(len, axes.values()))) > MOST_RUNS:
        raise UsageError(f"That grid has {count:,} runs, and the limit is {MOST_RUNS:,}. List fewer values.")
    runs = {}
    for values in product(*axes.values()):
        given = dict(zip(axes, values, strict=True))
        steps = FisherSettings.parse({"steps": given.pop("fisher_steps")}).steps if "fisher_steps" in given else None
        settings = table.overridden(given)
        checked = {key: getattr(settings, key) for key in given} | {"fisher_steps": steps}
        label = ", ".join(f"{key} {shown(checked[key])}" for key in axes if len(axes[key]) > 1)
        runs[label] = Run({key: checked[key] for key in given if checked[key] != getattr(table, key)}, steps)
    return runs
