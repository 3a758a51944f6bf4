"""What all readers share: the count of what was skipped, and the choice among a file's language tags."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any, Literal

from ida_nmt.corpus.pairs import Pair, segment
from ida_nmt.workspace.errors import IdaError
from ida_nmt.workspace.languages import Languages, same_language, subtags
from ida_nmt.workspace.project import ReadOptions

Skip = Literal[
    "untranslated", "no_source", "no_text", "locked", "fuzzy", "obsolete", "credits", "other_language", "above_header"
]
Unit = Pair | Skip


class NotThisCorpusError(IdaError):
    """A file that holds no pairs in the languages wanted. In a folder, such a file is passed over."""


class Reader(ABC):
    keeps_halves = False  # pairs with one empty side

    def __init__(self, path: Path, languages: Languages, options: ReadOptions) -> None:
        self.path, self.languages, self.options = path, languages, options
        self.name = str(path)
        self.files: tuple[Path, ...] = (path,)
        self.read, self.skipped = 0, Counter[str]()

    @abstractmethod
    def units(self) -> Iterator[Unit]:
        """For each unit of the file, a pair or the reason to skip it."""

    def __iter__(self) -> Iterator[Pair]:
        self.read, self.skipped = 0, Counter()
        for unit in self.units():
            if isinstance(unit, str):
                self.skipped[unit] += 1
            else:
                self.read += 1
                yield unit

    @property
    def report(self) -> dict[str, Any]:
        return {"file": self.name, "read": self.read, "skipped": dict(self.skipped)}

    def unit(self, source: str, target: str, line: int, changed: int = 0) -> Unit:
        source, target = segment(source, self.name, line), segment(target, self.name, line)
        if (source and target) or (self.keeps_halves and (source or target)):
            return Pair(source, target, self.name, line, changed)
        return "untranslated" if source else "no_source" if target else "no_text"

    def sides(self, tags: Collection[str]) -> dict[str, int]:
        """Of all the language tags in the file, those of the source (0) and those of the target (1)."""
        source, target = (self._tags_of(language, tags) for language in self.languages)
        if not source or not target or source == target:
            missing = self.languages[bool(source)]
            raise NotThisCorpusError(
                f"{self.name} has no {missing} text (it has {', '.join(sorted(tags)[:30]) or 'no language tags'}). "
                "Correct the languages, or give a file with both sides."
            )
        return dict.fromkeys(source, 0) | dict.fromkeys(target, 1)

    def _tags_of(self, wanted: str, tags: Collection[str]) -> set[str]:
        related = {tag for tag in tags if same_language(tag, wanted)}
        variants, asked = {subtags(tag) for tag in related}, subtags(wanted)
        if not same_language(*self.languages):
            if self.options.merge_regions or len(variants - {frozenset()}) < 2:
                return related
        elif not any(asked <= variant for variant in variants):  # en-US to en-GB
            return set()
        fitting = {asked} & variants or {variant for variant in variants if asked <= variant}
        if len(fitting) != 1:
            flag = "--source-lang" if wanted == self.languages[0] else "--target-lang"
            raise IdaError(
                f"{self.name} holds {' and '.join(sorted(related))}. Choose one with {flag}, "
                "or take them all with --merge-regions."
            )
        return {tag for tag in related if subtags(tag) in fitting}
