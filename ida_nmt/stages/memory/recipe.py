"""A recipe for `memory run`: the data, the model, and the tables to fill."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, ValidationInfo, model_validator

from ida_nmt.corpus.labelled import DIALOGUE_COLUMNS, LABELLED_COLUMNS
from ida_nmt.workspace.errors import suggest
from ida_nmt.workspace.machine import PrecisionName
from ida_nmt.workspace.project import Encoding, check_domain_names
from ida_nmt.workspace.settings import Location, OneOrMore, Settings, from_root

SEQUENTIAL = "F", "EWC", "progressive"
_KINDS = (*SEQUENTIAL, "source", "target", "multi-task", "in-domain")
_OPTIONS = {"F": {"M", "H", "V", "frozen"}, "EWC": {"M", "H", "V", "frozen"}, "progressive": {"V"}}
NO_MEMORY = "no-memory"
PAPER_METHODS = (
    *("source+no-memory", "target+no-memory", "source", "target", "multi-task"),
    *("F", "F+M", "F+M+V", "F+H", "F+H+V", "EWC", "progressive"),
)


@dataclass(frozen=True)
class Method:
    """A row of a table, as in F+M+V."""

    kind: str
    options: frozenset[str] = frozenset()

    @classmethod
    def parse(cls, name: str) -> Self:
        spellings = {word.lower(): word for word in (*_KINDS, *_OPTIONS["F"], NO_MEMORY)}
        kind, *options = (spellings.get(word.strip().lower(), word) for word in name.split("+"))
        if kind not in _KINDS:
            raise ValueError(f"'{name}' is no method. {suggest(kind, _KINDS)}")
        allowed = _OPTIONS.get(kind, set()) | {NO_MEMORY}
        for option in set(options) - allowed:
            raise ValueError(f"'{kind}' does not take '{option}'. {suggest(option, allowed)}")
        if "M" in options and NO_MEMORY in options:
            raise ValueError(f"'{name}' adds slots to a model without memory. Leave one of the two out.")
        if "frozen" in options and not {"M", "H", "V"} & set(options):
            raise ValueError(f"'{name}' has nothing left to train. Add +M, +H or +V.")
        return cls(kind, frozenset(options))

    def __str__(self) -> str:
        return "+".join([self.kind, *sorted(self.options)])


def _method_name(name: str) -> str:
    return str(Method.parse(name))


MethodName = Annotated[str, AfterValidator(_method_name)]


class Domain(Settings):
    train: Location
    dev: Location | None = None  # split off the training data, if missing
    test: Location | None = None
    genre: str | None = None  # for files that hold several, as MultiNLI's do


def _folder_or_file(value: Any, info: ValidationInfo) -> Any:
    if not isinstance(value, str):
        return value
    if not (path := from_root(value, info)).is_dir():
        return {"train": path}
    found = {split: sorted(path.glob(f"{split}.*")) for split in ("train", "dev", "test")}
    if not found["train"] or any(len(files) > 1 for files in found.values()):
        raise ValueError(f"{path} should hold one train.* file, and at most one dev.* and test.*. Or name the files.")
    return {split: files[0] for split, files in found.items() if files}


class ModelSettings(Settings):
    cell: Literal["lstm", "gru"] = "lstm"
    hidden: int = Field(default=300, gt=0)
    slots: int = Field(default=300, gt=0)
    new_slots: int = Field(default=500, gt=0)
    dropout: float = Field(default=0.1, ge=0, lt=1)
    most_words: int | None = Field(default=None, gt=0)  # that a domain brings to the vocabulary
    sentence_words: int = Field(default=50, gt=0, le=1000)


class TrainingSettings(Settings):
    epochs: int = Field(default=10, gt=0)
    batch_size: int = Field(default=32, gt=0)
    lr: float = Field(default=3e-4, gt=0)
    patience: int = Field(default=3, ge=0)
    ewc_lambda: float = Field(default=1e-3, gt=0)
    fisher_steps: int = Field(default=100, gt=0)
    precision: PrecisionName = "auto"
    most_pairs: int | None = Field(default=None, gt=0)  # of a domain's training data


class Table(Settings):
    domains: Annotated[tuple[str, ...], OneOrMore, Field(min_length=1)]
    methods: Annotated[tuple[MethodName, ...], OneOrMore, Field(min_length=1)] = PAPER_METHODS
    reference: MethodName = "F+M+V"


class Recipe(Settings):
    task: Literal["classification", "dialogue"]
    vectors: Location | None = None
    columns: tuple[str, ...] | None = None
    encoding: Encoding | None = None
    seeds: Annotated[tuple[Annotated[int, Field(ge=0)], ...], OneOrMore, Field(min_length=1)] = (1,)
    runs: Location = Field(default=Path("runs"), validate_default=True)
    model: ModelSettings = ModelSettings()
    training: TrainingSettings = TrainingSettings()
    domains: Annotated[
        dict[str, Annotated[Domain, BeforeValidator(_folder_or_file)]],
        AfterValidator(check_domain_names),
        Field(min_length=1),
    ]
    tables: Annotated[dict[str, Table], AfterValidator(check_domain_names)] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.columns and len(self.columns) != len(self._usual_columns):
            raise ValueError(f"for {self.task}, columns takes the names of: {', '.join(self._usual_columns)}.")
        for name, table in self.tables.items():
            for domain in set(table.domains) - self.domains.keys():
                raise ValueError(
                    f"tables.{name} names no known domain with '{domain}'. {suggest(domain, self.domains)}"
                )
            if len(set(table.domains)) < len(table.domains):
                raise ValueError(f"tables.{name} names a domain twice. Give the second visit a name of its own.")
        return self

    @property
    def _usual_columns(self) -> tuple[str, ...]:
        return LABELLED_COLUMNS if self.task == "classification" else DIALOGUE_COLUMNS

    @property
    def column_names(self) -> tuple[str, ...]:
        return self.columns or self._usual_columns

    @property
    def all_tables(self) -> dict[str, Table]:
        """Without any, it is Algorithm 1 over all the domains, in their order."""
        return self.tables or {"results": Table(domains=tuple(self.domains), methods=("F+M+V",))}
