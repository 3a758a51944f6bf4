"""What a project names: a model, two languages and the data."""

import re
from collections.abc import Collection
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, ValidationInfo, model_validator

from ida_nmt.workspace.errors import UsageError, suggest
from ida_nmt.workspace.languages import language_of
from ida_nmt.workspace.settings import Location, OneOrMore, Settings, as_list, from_root

GENERIC = "generic"
DOMAIN_MEAN = "domain_mean"
# BLEU on general text against the base's own translations, where there are no references.
AGREEMENT = "agreement"
Preset = Literal["default", "paper", "none"]  # of the filter


def _check_encoding(name: str) -> str:
    try:
        "".encode(name)
    except LookupError:
        raise ValueError(f"'{name}' is not an encoding. Use one such as cp1252, latin-1 or shift_jis.") from None
    return name


Encoding = Annotated[str, AfterValidator(_check_encoding)]


def two_columns(value: Any) -> Any:
    columns = value.split(",") if isinstance(value, str) else value
    if not isinstance(columns, list | tuple) or len(columns) != 2:
        raise ValueError("give two columns, the source's and the target's, such as English,French or 3,4 or C,D.")
    return tuple(str(column).strip() for column in columns)


class ReadOptions(Settings):
    """For what a file leaves open. On a corpus they hold for that corpus; on the project, for all others."""

    encoding: Encoding | None = Field(
        default=None, description="Of files that do not state theirs, such as cp1252. Default: UTF-8."
    )
    sheet: Annotated[str, BeforeValidator(str)] | None = Field(
        default=None, description="The sheet of a workbook, by name or number. Default: all that name the languages."
    )
    columns: Annotated[tuple[str, str], BeforeValidator(two_columns)] | None = Field(
        default=None, description="The source and target column of a table, by name, number or letter, as in 3,4."
    )
    merge_regions: bool = Field(default=False, description="Read all regions of a language, such as fr-FR and fr-CA.")


class CorpusEntry(ReadOptions):
    """A prefix, file, folder or glob; two line-aligned files; or a test set of SacreBLEU."""

    path: Location | None = None
    source: Location | None = None
    target: Location | None = None
    sacrebleu: str | None = None

    @model_validator(mode="after")
    def _is_one_or_the_other(self) -> "CorpusEntry":
        ways = [way for way in (self.path, self.source, self.sacrebleu) if way is not None]
        if len(ways) != 1 or (self.source is None) != (self.target is None):
            raise ValueError('give a path, or both files as {source = "...", target = "..."}.')
        return self


def _entry(value: Any) -> Any:
    if isinstance(value, str) and value.startswith("sacrebleu:"):
        return {"sacrebleu": value.removeprefix("sacrebleu:")}
    return {"path": value} if isinstance(value, str | Path) else value


def _entries(value: Any) -> list[Any]:
    return list(map(_entry, as_list(value)))


Corpus = Annotated[tuple[CorpusEntry, ...], BeforeValidator(_entries)]


class DataSets(Settings):
    train: Corpus = ()
    dev: Corpus = ()
    test: Corpus = ()


class GenericData(DataSets):
    text: Corpus = ()  # sources alone, for the model to translate itself


def _bare_corpus(value: Any, info: ValidationInfo) -> Any:
    """A corpus alone is training data, unless it is a folder that holds its own train, dev and test."""
    is_entry = isinstance(value, dict) and value.keys() & {"path", "source", "sacrebleu"}
    if not is_entry and not isinstance(value, str | Path | list | tuple):
        return value
    splits: dict[str, list[Any]] = {split: [] for split in DataSets.model_fields}
    for entry in as_list(value):
        folder = from_root(entry, info) if isinstance(entry, str | Path) else None
        if folder is None or not any(folder.glob("train.*")):
            splits["train"].append(entry)
            continue
        for split, entries in splits.items():
            if any(folder.glob(f"{split}.*")):
                entries.append(folder / split)
    return splits


def _check_language(tag: str) -> str:
    if language_of(tag) is None:
        raise ValueError(f"'{tag}' is not a language code. Use one such as en, fr or pt-BR.")
    return tag


def check_domain_names(domains: dict[str, Any]) -> dict[str, Any]:
    taken = {GENERIC, DOMAIN_MEAN, AGREEMENT}
    for name in domains:  # they become file names and JSON keys
        if not re.fullmatch(r"\w[\w .-]*", name):
            raise ValueError(f"'{name}' cannot name a domain. Use letters, digits, spaces, '_', '-' and '.'.")
        if name.lower() in taken:
            raise ValueError(f"the name '{name}' is taken. Choose another.")
        taken.add(name.lower())
    return domains


def _folder_or_hub_name(value: Any, info: ValidationInfo) -> Any:
    if not isinstance(value, str | Path):
        return value
    path = from_root(value, info)
    is_folder = isinstance(value, Path) or path.exists() or not re.fullmatch(r"\w[\w.-]*(/[\w.-]+)?", value)
    return str(path) if is_folder else value


Data = Annotated[DataSets, BeforeValidator(_bare_corpus)]
Language = Annotated[str, AfterValidator(_check_language)]
OneOrTwo = Annotated[tuple[Location, ...], OneOrMore, Field(max_length=2)]
ModelName = Annotated[str, BeforeValidator(_folder_or_hub_name)]


class Project(ReadOptions):
    model: ModelName | None = Field(default=None, description="A model folder, or a name on the Hugging Face hub.")
    source_lang: Language | None = Field(default=None, description="The language to translate from, such as en.")
    target_lang: Language | None = Field(default=None, description="The language to translate into, such as fr.")
    prefix: str | None = Field(
        default=None, description="The task prefix or language token. Default: worked out from the model."
    )
    bpe_codes: OneOrTwo = Field(
        default=(), description="The BPE codes of a Sockeye model. Repeat if the target has its own."
    )
    truecaser: OneOrTwo = Field(
        default=(), description="The truecaser of a Sockeye model. Repeat if the target has its own."
    )
    runs: Location = Field(default=Path("runs"), validate_default=True, description="The folder for results.")
    generic: Annotated[GenericData, BeforeValidator(_bare_corpus)] = GenericData()
    domains: Annotated[dict[str, Data], AfterValidator(check_domain_names)] = Field(default_factory=dict)

    def required(self, key: str) -> str:
        value = getattr(self, key)
        if value is None:
            raise UsageError(f"No {key} is set. Pass --{key.replace('_', '-')}, or set it in ida-nmt.toml.")
        return str(value)

    @property
    def languages(self) -> tuple[str, str]:
        source, target = self.required("source_lang"), self.required("target_lang")
        if source.lower() == target.lower():
            raise UsageError(f"source_lang and target_lang are both {source}. Correct one of them.")
        return source, target

    @property
    def data(self) -> dict[str, DataSets]:
        """The domains and the generic data, by name."""
        generic = DataSets.model_construct(**{split: getattr(self.generic, split) for split in DataSets.model_fields})
        named = self.domains | ({GENERIC: generic} if any(corpus for _, corpus in generic) else {})
        return {
            name: data.model_copy(update={split: self.with_read_options(corpus) for split, corpus in data})
            for name, data in named.items()
        }

    def only(self, domains: Collection[str]) -> "Project":
        """Without the other domains; with all of them if none is named."""
        for name in set(domains) - self.domains.keys():
            raise UsageError(f"There is no domain '{name}'. {suggest(name, self.domains)}")
        kept = {name: data for name, data in self.domains.items() if name in domains or not domains}
        return self.model_copy(update={"domains": kept})

    def with_read_options(self, corpus: tuple[CorpusEntry, ...]) -> tuple[CorpusEntry, ...]:
        """Fills in the project's options where a corpus has none of its own."""
        keys = ReadOptions.model_fields.keys()
        return tuple(
            entry.model_copy(update={key: getattr(self, key) for key in keys - entry.model_fields_set})
            for entry in corpus
        )
