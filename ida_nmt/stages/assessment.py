"""Models on a project's test sets: what `evaluate` and `sweep` share."""

import re
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import TYPE_CHECKING

from pydantic import Field

from ida_nmt.corpus.discovery import read_corpus
from ida_nmt.corpus.generic_text import has_generic_text
from ida_nmt.corpus.pairs import Pair
from ida_nmt.corpus.splits import held_out
from ida_nmt.stages.common import DEFAULT_MAX_FORGETTING, DecodingSettings, Result
from ida_nmt.stages.replay import text_parts
from ida_nmt.workspace.errors import UsageError
from ida_nmt.workspace.progress import log
from ida_nmt.workspace.project import AGREEMENT, DOMAIN_MEAN, GENERIC, CorpusEntry, Project

if TYPE_CHECKING:
    from ida_nmt.checkpoints.model import Model
    from ida_nmt.decoding.translator import Translation
    from ida_nmt.scoring.comparison import ScoredSet

_LOOSE_APOSTROPHE = re.compile(r"(?<=\w) ?’ (?=\w)")


class ScoringSettings(DecodingSettings):
    max_forgetting: float = Field(
        DEFAULT_MAX_FORGETTING, ge=0, description="The loss of generic BLEU that still counts as kept."
    )
    straighten_quotes: bool = Field(
        False, description="Score l ’ eau and l’ eau as l'eau, in translations and references alike."
    )

    def as_scored(self, line: str) -> str:
        return _LOOSE_APOSTROPHE.sub("'", line) if self.straighten_quotes else line


def _short_name(entry: CorpusEntry) -> str:
    """'news' for data/news/test, and 'newstest2014' for data/newstest2014."""
    path = entry.path or entry.source
    if path is None:
        return str(entry.sacrebleu).replace("/", "-")
    stem = path.name.split(".")[0].strip("*?")
    return path.parent.name if stem in ("test", "dev", "") else stem


def _named_test_sets(project: Project) -> Iterator[tuple[str, list[Pair]]]:
    for name, data in project.data.items():
        if name != GENERIC or not data.test:
            pairs = held_out(data, project.languages, "test", reports=[])["test"]
            yield f"{GENERIC}/held-out" if name == GENERIC else name, pairs
            continue
        names = [_short_name(entry) for entry in data.test]
        for number, (short, entry) in enumerate(zip(names, data.test, strict=True), 1):
            unique = short if names.count(short) == 1 else f"{short}-{number}"
            yield f"{GENERIC}/{unique}", list(read_corpus([entry], project.languages, reports=[]))


def read_test_sets(project: Project) -> dict[str, list[Pair]]:
    sets = {}
    for name, pairs in _named_test_sets(project):
        if pairs:
            sets[name] = pairs
        else:
            log.warning("%s has no test pairs, so it is not scored.", name)
    if not sets:
        raise UsageError("There is no test data. Pass --domain NAME=CORPUS, or name some in ida-nmt.toml.")
    return sets


class Assessment:
    def __init__(self, project: Project, settings: ScoringSettings) -> None:
        self.project, self.settings = project, settings
        self.sets, self._decoding = read_test_sets(project), settings.decoding()
        self.translations: dict[str, dict[str, list[Translation]]] = {}  # by system, then by set
        self._signatures: dict[str, None] = {}

    @cached_property
    def _sources(self) -> dict[str, list[str]]:
        """Without generic references, general text still shows how far a model has drifted from the base."""
        sources = {name: [pair.source for pair in pairs] for name, pairs in self.sets.items()}
        if sources.keys() <= self.project.domains.keys() and has_generic_text(self.project):
            sources[AGREEMENT] = text_parts(self.project)[2]
        return sources

    def translate(self, system: str, model: "Model") -> None:
        from ida_nmt.decoding.cache import CachedTranslator

        self._signatures[self._decoding.signature(model)] = None
        translator = CachedTranslator(model, self._decoding, self.project.runs)
        self.translations[system] = {
            name: translator.translate(lines, f"{name} ({system})") for name, lines in self._sources.items()
        }

    def scored_sets(self) -> dict[str, "ScoredSet"]:
        from ida_nmt.scoring.comparison import ScoredSet

        as_scored = self.settings.as_scored
        return {
            name: ScoredSet(
                [as_scored(pair.target) for pair in pairs],
                {system: list(map(as_scored, sets[name])) for system, sets in self.translations.items()},
                self._sources[name],
                DOMAIN_MEAN if name in self.project.domains else GENERIC,
            )
            for name, pairs in self.sets.items()
        }

    def flagged(self) -> Iterator[tuple[str, str, int, str, str, str]]:
        """System, set, line, flags, source and translation."""
        for system, sets in self.translations.items():
            for name in self.sets:
                for number, (source, line) in enumerate(zip(self._sources[name], sets[name], strict=True), 1):
                    if line.flags:
                        yield system, name, number, "; ".join(line.flags), source, line

    def result(self) -> Result:
        from ida_nmt.scoring.comparison import compare

        result = compare(self.scored_sets(), self.project.target_lang, self.settings.max_forgetting)
        result["signatures"]["decoding"] = (
            "; ".join(self._signatures) + "|quotes:straight" * self.settings.straighten_quotes
        )
        result["flagged"] = {
            system: {name: sum(bool(line.flags) for line in sets[name]) for name in self.sets}
            for system, sets in self.translations.items()
        }
        if AGREEMENT in self._sources:
            result[AGREEMENT] = self._agreement({system: sets[AGREEMENT] for system, sets in self.translations.items()})
        return result

    def _agreement(self, translations: Mapping[str, list["Translation"]]) -> dict[str, float]:
        from ida_nmt.scoring.metrics import bleu

        metric = bleu(self.project.target_lang)
        return {
            system: metric.score(metric.statistics(lines, translations["base"]).sum(0))
            for system, lines in translations.items()
        }
