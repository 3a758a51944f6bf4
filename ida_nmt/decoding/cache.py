"""Translations of whole dev and test sets, kept so that no model translates one twice."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from ida_nmt.checkpoints.model import Model
from ida_nmt.decoding.engine import Decoding
from ida_nmt.decoding.translator import Translation, Translator
from ida_nmt.workspace.storage import cached


class CachedTranslator:
    def __init__(self, model: Model, decoding: Decoding, runs: Path) -> None:
        self.model, self.decoding, self._folder = model, decoding, runs / "cache"

    @cached_property
    def _translator(self) -> Translator:
        return Translator(self.model, self.decoding)

    def translate(self, lines: Sequence[str], name: str) -> list[Translation]:
        model, decoding = self.model, self.decoding
        inputs = model.fingerprint, model.text.languages, decoding.signature(model), decoding.device, lines
        stored = cached(
            self._folder, inputs, lambda: [(line, line.flags) for line in self._translator.translate(lines, name)]
        )
        return [Translation(*line) for line in stored]
