"""The folders of `memory run`: a classifier or a dialogue model, with its words."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from ida_nmt.checkpoints.file_names import MANIFEST, require_own_files
from ida_nmt.checkpoints.memory_rnn import config_as_json, config_from_json
from ida_nmt.checkpoints.tensors import read_tensors, write_tensors
from ida_nmt.models.memory.classifier import Classifier
from ida_nmt.models.memory.growth import build
from ida_nmt.models.memory.seq2seq import Seq2Seq
from ida_nmt.text.words import Vocabulary
from ida_nmt.workspace.errors import IdaError, UsageError, first_line, suggest
from ida_nmt.workspace.storage import Json, read_json, read_manifest, write_json, write_manifest

_KIND, _WORDS, _WEIGHTS = "memory-words", "words.json", "model.safetensors"


@dataclass(frozen=True)
class WordModel:
    network: Classifier | Seq2Seq
    vocabulary: Vocabulary
    labels: Sequence[str]  # none for dialogue
    domains: Sequence[str]  # in the order of training

    @classmethod
    def load(cls, folder: Path) -> Self:
        manifest = read_manifest(folder / MANIFEST) or {}
        if manifest.get("family") != _KIND:
            raise IdaError(f"{folder} is no model from `ida-nmt memory run`. Give a folder under runs/memory/models.")
        require_own_files(folder)
        network = build(config_from_json(read_json(folder / "config.json")))
        try:
            network.load_state_dict(read_tensors(folder / _WEIGHTS))
        except RuntimeError as error:
            raise IdaError(f"The weights in {folder} do not fit its config ({first_line(error)}) Restore it.") from None
        return cls(network, Vocabulary(read_json(folder / _WORDS)["words"]), manifest["labels"], manifest["domains"])

    def save(self, folder: Path, details: Json) -> None:
        write_json(folder / "config.json", config_as_json(self.network.config, _KIND))
        write_json(folder / _WORDS, {"words": self.vocabulary.words})
        write_tensors(folder / _WEIGHTS, {name: weight.cpu() for name, weight in self.network.state_dict().items()})
        write_manifest(folder / MANIFEST, {"family": _KIND, "labels": self.labels, "domains": self.domains} | details)

    def turn_to(self, domain: str | None) -> None:
        """A progressive network answers with the column of the domain. Other models need no domain."""
        if len(self.network.config.columns) == 1:
            return
        if domain not in self.domains:
            raise UsageError(f"A progressive network needs a --domain. {suggest(domain or '', self.domains)}")
        self.network.depth = self.domains.index(domain) + 1
