"""A model as far as text is concerned: its languages and its tokenizer. This needs no torch."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from contextlib import AbstractContextManager
from functools import cached_property
from pathlib import Path
from shutil import copyfile
from typing import NamedTuple

from ida_nmt.checkpoints.family import Tensors, TextSetup
from ida_nmt.checkpoints.file_names import MANIFEST, TEXT_FILES, weight_files
from ida_nmt.checkpoints.hub import locate
from ida_nmt.checkpoints.m2m100 import M2M100
from ida_nmt.checkpoints.marian import MARIAN
from ida_nmt.checkpoints.memory_rnn import MEMORY_RNN
from ida_nmt.checkpoints.native import NATIVE
from ida_nmt.checkpoints.sockeye import SOCKEYE
from ida_nmt.checkpoints.t5 import T5
from ida_nmt.text.alphabet import Alphabet
from ida_nmt.text.tokenizers import Tokenizer
from ida_nmt.workspace.errors import IdaError, UsageError, first_line
from ida_nmt.workspace.fingerprint import fingerprint, fingerprint_files
from ida_nmt.workspace.languages import same_language
from ida_nmt.workspace.storage import Json, read_manifest

FAMILIES = {family.name: family for family in (T5, MARIAN, M2M100, SOCKEYE, NATIVE, MEMORY_RNN)}


class Pieces(NamedTuple):
    """The name of each token, by id."""

    source: list[str]
    target: list[str]


class Limits(NamedTuple):
    source_vocab_size: int
    target_vocab_size: int
    max_length: int
    trained_length: int | None


class Model(ABC):
    """The languages and the prefix default to those stored with an adapted model.

    `fallback_prefix` serves a model that stores none, in place of the one that its family would work out.
    `supplied` are text files, by name, for a folder that lacks them.
    """

    limits: Limits

    def __init__(
        self,
        name: str,
        source_lang: str | None = None,
        target_lang: str | None = None,
        prefix: str | None = None,
        *,
        fallback_prefix: str | None = None,
        supplied: Mapping[str, Path] | None = None,
    ) -> None:
        self.name, self.path = name, locate(name)
        self.manifest = read_manifest(self.path / MANIFEST) or {}
        kind = self._read_kind()
        if kind not in FAMILIES:
            raise IdaError(f"{name} is a '{kind}' model. Give one of these kinds: {', '.join(FAMILIES)}.")
        self.family = FAMILIES[kind]

        source_lang = source_lang or self.manifest.get("source_lang")
        target_lang = target_lang or self.manifest.get("target_lang")
        if not source_lang or not target_lang:
            raise UsageError(f"Say which languages {name} is to translate, with --source-lang and --target-lang.")
        self.source_lang, self.target_lang = source_lang, target_lang
        self.prefix = self._own_prefix(fallback_prefix) if prefix is None else prefix
        files = dict(supplied or {}) if self.family is SOCKEYE else {}
        files |= {file: self.path / file for file in TEXT_FILES if (self.path / file).is_file()}
        self.text = TextSetup(self.path, files, (source_lang, target_lang), self.prefix)
        self.limits = self._read_limits()

    @abstractmethod
    def _read_kind(self) -> str: ...

    @abstractmethod
    def _read_limits(self) -> Limits: ...

    @abstractmethod
    def as_ctranslate2(self, weights: Tensors | None = None) -> AbstractContextManager[Path]:
        """A folder that CTranslate2 loads, with `weights` in place of the model's own."""

    def _own_prefix(self, fallback: str | None) -> str:
        if self.manifest and all(
            same_language(self.manifest[key], getattr(self, key)) for key in ("source_lang", "target_lang")
        ):
            return str(self.manifest["prefix"])
        if fallback is not None:
            return fallback
        return self.family.prefix(self.path, self.source_lang, self.target_lang)

    @cached_property
    def tokenizer(self) -> Tokenizer:
        try:
            tokenizer = self.family.tokenizer(self.text)
            if "</s>" not in tokenizer.source_ids or "</s>" not in tokenizer.target_ids:
                raise ValueError("its vocabulary has no </s>")
            return tokenizer
        except IdaError:
            raise
        except Exception as error:  # `tokenizers` raises plain Exceptions
            raise IdaError(
                f"Cannot load the tokenizer of {self.name} ({first_line(error)}). Give a complete model folder."
            ) from error

    @cached_property
    def pieces(self) -> Pieces:
        def named(ids: Mapping[str, int], size: int) -> list[str]:
            names = {id_: piece for piece, id_ in ids.items()}
            return [names.get(id_, f"<spare row {id_}>") for id_ in range(size)]

        return Pieces(
            named(self.tokenizer.source_ids, self.limits.source_vocab_size),
            named(self.tokenizer.target_ids, self.limits.target_vocab_size),
        )

    @cached_property
    def alphabet(self) -> Alphabet:
        return Alphabet(self.tokenizer, self.added_characters)

    @property
    def added_characters(self) -> str:
        return str(self.manifest.get("added_characters", ""))

    @cached_property
    def weights_fingerprint(self) -> str:
        return fingerprint_files(weight_files(self.path))

    @property
    def _switches(self) -> Json:
        return self.limits._asdict()

    @cached_property
    def fingerprint(self) -> str:
        """Of everything that decides what the model makes of a text."""
        files = fingerprint_files(self.text.files.values())
        return fingerprint(self.weights_fingerprint, files, self._switches, self.prefix)

    @property
    def identity(self) -> Json:
        """What a manifest must hold for the model to translate."""
        return {
            "family": self.family.name,
            "source_lang": self.source_lang,
            "target_lang": self.target_lang,
            "prefix": self.prefix,
            "added_characters": self.added_characters,
        }

    def save_text_files(self, folder: Path) -> None:
        for name, path in self.text.files.items():
            copyfile(path, folder / name)
        self.family.describe(folder, self.text)
