"""A model folder, opened for one language pair."""

import dataclasses
import shutil
from functools import cached_property
from pathlib import Path

import torch
from torch import Tensor

from ida_nmt.checkpoints.family import Json
from ida_nmt.checkpoints.hub import TEXT_FILES, locate
from ida_nmt.checkpoints.marian import MARIAN
from ida_nmt.checkpoints.t5 import T5
from ida_nmt.checkpoints.tensors import Weights, read_tensors, weight_files, write_tensors
from ida_nmt.models.transformer.network import Transformer
from ida_nmt.text.alphabet import Alphabet
from ida_nmt.text.tokenizers import Tokenizer
from ida_nmt.workspace.errors import IdaError, UsageError, first_line
from ida_nmt.workspace.fingerprint import fingerprint, fingerprint_files
from ida_nmt.workspace.languages import same_language
from ida_nmt.workspace.storage import read_json, read_manifest, write_json, write_manifest

MANIFEST = "ida-nmt.json"
FAMILIES = {family.name: family for family in (T5, MARIAN)}


class ModelFolder:
    """The languages and the prefix default to those stored with an adapted model.

    `fallback_prefix` serves a model that stores none, in place of the one that its family would work out.
    """

    def __init__(
        self,
        name: str,
        source_lang: str | None = None,
        target_lang: str | None = None,
        prefix: str | None = None,
        *,
        fallback_prefix: str | None = None,
    ) -> None:
        self.name, self.path = name, locate(name)
        if not (self.path / "config.json").is_file():
            raise IdaError(f"{name} holds no config.json. Give a Hugging Face T5 or Marian model.")
        self._their_config = read_json(self.path / "config.json")
        kind = self._their_config.get("model_type")
        if kind not in FAMILIES:
            raise IdaError(f"{name} is a '{kind}' model. Give one of these kinds: {', '.join(FAMILIES)}.")
        self.family = FAMILIES[kind]
        self.manifest = read_manifest(self.path / MANIFEST) or {}

        source_lang = source_lang or self.manifest.get("source_lang")
        target_lang = target_lang or self.manifest.get("target_lang")
        if not source_lang or not target_lang:
            raise UsageError(f"Say which languages {name} is to translate, with --source-lang and --target-lang.")
        self.source_lang, self.target_lang = source_lang, target_lang
        self.prefix = self._own_prefix(fallback_prefix) if prefix is None else prefix
        try:
            self.config = self.family.config(self._their_config, self._their_tensors())
        except KeyError as missing:
            raise IdaError(f"{name} lacks {missing}. Give a complete {kind} translation model.") from None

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
            return self.family.tokenizer(self.path)
        except Exception as error:  # `tokenizers` raises plain Exceptions
            raise IdaError(
                f"Cannot load the tokenizer of {self.name} ({first_line(error)}). Give a complete model folder."
            ) from error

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
    def ancestry(self) -> list[Json]:
        """The lineage of a model that is made from this one."""
        own = {"model": self.name, "weights": self.weights_fingerprint, "domains": self.manifest.get("domains", [])}
        return [*self.manifest.get("lineage", []), own]

    @cached_property
    def fingerprint(self) -> str:
        """Of everything that decides what the model makes of a text."""
        files = fingerprint_files(self._present(TEXT_FILES))
        return fingerprint(self.weights_fingerprint, files, dataclasses.asdict(self.config), self.prefix)

    def _present(self, names: tuple[str, ...]) -> list[Path]:
        return [self.path / name for name in names if (self.path / name).is_file()]

    def _their_tensors(self) -> dict[str, Tensor]:
        tensors: dict[str, Tensor] = {}
        for path in weight_files(self.path):
            tensors |= read_tensors(path)
        for name, aliases in self.family.aliases.items():
            found = [tensors[alias] for alias in (name, *aliases) if alias in tensors]
            if found:
                tensors[name] = found[0]
        return tensors

    def weights(self) -> dict[str, Tensor]:
        """A fresh fp32 copy under our names, with tied tensors once."""
        theirs = self._their_tensors()
        shapes = {name: tensor.shape for name, tensor in Transformer(self.config).state_dict().items()}
        try:
            return {
                ours: torch.cat([theirs[part] for part in parts]).float().view(shapes[ours])
                for ours, parts in self.family.weight_names(self.config).items()
            }
        except (KeyError, RuntimeError) as error:
            raise IdaError(
                f"The weights of {self.name} do not fit its config.json ({first_line(error)}). Fetch it again."
            ) from error

    def network(self, *, dropout: float | None = None) -> Transformer:
        """`dropout` replaces each rate that the model uses."""
        config = self.config
        if dropout is not None:
            rates = ("attention_dropout", "activation_dropout", "final_dropout")
            used: Json = {rate: dropout for rate in rates if getattr(config, rate)}
            config = dataclasses.replace(config, dropout=dropout, **used)
        network = Transformer(config)
        network.load_state_dict(self.weights(), strict=False)  # tied tensors come under one name only
        return network

    def weights_of(self, network: Transformer) -> dict[str, Tensor]:
        """What `weights` would give for this network; on a CPU, not a copy."""
        state = network.state_dict()
        return {name: state[name].cpu() for name in self.family.weight_names(self.config)}

    def save(self, folder: Path, weights: Weights, details: Json) -> None:
        """Fills `folder` with a descendant of this model, in the format that this one came in."""
        self.save_weights(folder, weights)
        self.save_description(folder, details)

    def save_weights(self, folder: Path, weights: Weights) -> None:
        theirs: dict[str, Tensor] = {}
        for ours, parts in self.family.weight_names(self.config).items():
            tensor = weights[ours][None] if ours == "output_bias" else weights[ours]
            theirs |= {name: part.clone() for name, part in zip(parts, tensor.chunk(len(parts)), strict=True)}
        write_tensors(folder / "model.safetensors", theirs)

    def save_description(self, folder: Path, details: Json) -> None:
        precision = {key: "float32" for key in ("dtype", "torch_dtype") if key in self._their_config}
        write_json(folder / "config.json", self._their_config | precision)
        for path in self._present((*TEXT_FILES, "generation_config.json")):
            shutil.copyfile(path, folder / path.name)
        identity = {
            "family": self.family.name,
            "source_lang": self.source_lang,
            "target_lang": self.target_lang,
            "prefix": self.prefix,
            "added_characters": self.added_characters,
            "lineage": self.ancestry,
        }
        write_manifest(folder / MANIFEST, identity | details)
