"""The generic pairs that a model rehearses: the project's translations, or its own of general text (self-replay)."""

import heapq
from functools import cached_property
from itertools import chain
from typing import TYPE_CHECKING

from ida_nmt.corpus.generic_text import generic_text, require_generic_data
from ida_nmt.corpus.mixing import sample
from ida_nmt.corpus.pairs import Pair, text_key
from ida_nmt.corpus.splits import hash_position, held_out_keys
from ida_nmt.stages.filter import Filtered
from ida_nmt.workspace.errors import IdaError
from ida_nmt.workspace.fingerprint import fingerprint
from ida_nmt.workspace.project import GENERIC, Project

if TYPE_CHECKING:
    from ida_nmt.checkpoints.folder import ModelFolder
    from ida_nmt.decoding.translator import Translation

# About as many lines as a default run gets to.
_MOST_LINES = {"cpu": 8_000, "cuda": 400_000}
_HELD_BACK_SHARE, _MOST_HELD_BACK = 0.2, 500
_FEWEST_LINES = 50


def text_parts(project: Project, device: str = "cpu") -> tuple[list[str], list[str], list[str]]:
    """The general text in three parts: to rehearse, and to measure drift on in `adapt` and in `evaluate`."""
    require_generic_data(project)
    reserved = held_out_keys(project)
    usable = (line for line in generic_text(project) if line and text_key(line) not in reserved)
    # The sample is taken by hash, so that the same lines are held back whatever its size.
    by_hash = heapq.nsmallest(_MOST_LINES[device], ((hash_position(line), line) for line in usable))
    lines = list(dict(by_hash).values())
    if len(lines) < _FEWEST_LINES:
        raise IdaError(f"The generic text has {len(lines)} usable lines. Give at least {_FEWEST_LINES}, or thousands.")
    held = min(int(len(lines) * _HELD_BACK_SHARE), _MOST_HELD_BACK)
    return lines[held:], lines[0:held:2], lines[1:held:2]


class Replay:
    def __init__(self, project: Project, model: "ModelFolder", filtered: Filtered | None, device: str) -> None:
        self._project, self._model, self._device = project, model, device
        self._filtered = filtered if project.generic.train else None
        self.uses_text = bool(project.generic.text or not project.generic.train)

    @cached_property
    def _parts(self) -> tuple[list[str], list[str], list[str]]:
        return text_parts(self._project, self._device)

    @property
    def fingerprint(self) -> str:
        return fingerprint(self._filtered and self._filtered.fingerprint(GENERIC), self.uses_text and self._parts[0])

    def sample(self, size: int, seed: int) -> list[Pair]:
        given = self._filtered.pairs(GENERIC) if self._filtered else ()
        own = self.translated(self._parts[0]) if self.uses_text else []
        return sample(chain(given, (Pair(line, target) for line, target in own if not target.flags)), size, seed)

    def drift_set(self) -> list[Pair]:
        """Lines that are not rehearsed, with the model's own translations as their references."""
        return [Pair(line, target) for line, target in self.translated(self._parts[1])]

    def translated(self, lines: list[str], name: str = "the generic text") -> list[tuple[str, "Translation"]]:
        from ida_nmt.decoding.cache import CachedTranslator
        from ida_nmt.decoding.engine import Decoding

        translator = CachedTranslator(self._model, Decoding(beam_size=1, device=self._device), self._project.runs)
        return list(zip(lines, translator.translate(lines, name), strict=True))
