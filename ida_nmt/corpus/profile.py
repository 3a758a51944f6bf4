"""What is usual in one corpus, so that the filter can judge each pair by its own kind of text and its languages."""

import math
import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable
from functools import cached_property
from statistics import median

from ida_nmt.corpus.spans import find_spans, without_spans
from ida_nmt.corpus.words import text_length, words_of

_FINAL_MARK = re.compile(r"[.!?:…。！？：؟।۔։።;][\s\"'”’“»)\]」』）]*$")
_BREAKS_OFF = re.compile(r"(?:\w-|\b\w['’]|,|[(«][^()«»]*)$")
# Until a corpus has about this many pairs, it is taken to be like most others.
_PRIOR_PAIRS = 5


class Side:
    """One text of a pair, taken apart as far as the rules ask."""

    def __init__(self, text: str) -> None:
        self.text, self.spans = text, find_spans(text)
        self.prose = without_spans(text, self.spans)

    @cached_property
    def words(self) -> list[str]:
        return words_of(self.prose.casefold())

    @cached_property
    def length(self) -> int:
        return text_length(self.prose) + 4 * sum(span.kind != "tag" for span in self.spans) + 1

    @property
    def is_closed(self) -> bool:
        return bool(_FINAL_MARK.search(self.prose[-20:]))

    @property
    def breaks_off(self) -> bool:
        """At a comma, a hyphen or an elided word, or within brackets."""
        return bool(_BREAKS_OFF.search(self.text[-200:]))

    @property
    def last_word(self) -> str | None:
        """If the text ends in one."""
        return self.words[-1] if self.words and self.text[-1].isalpha() and self.text[-1] == self.prose[-1] else None


Sides = tuple[Side, Side]


def _log_ratio(source: Side, target: Side) -> float:
    return math.log(target.length / source.length)


def _usual_spread(source: Side) -> float:
    """Of the log ratio: the lengths of short texts vary more."""
    return math.sqrt(0.008 + 0.7 / source.length)


class Vocabulary(Counter[str]):
    """The words of one side."""

    @cached_property
    def _coverage(self) -> float:
        """The share of running words that are seen again."""
        return sum(count for count in self.values() if count > 1) / (self.total() + 500)

    def familiarity(self, words: list[str]) -> float:
        """From -1, where no word is known, to 1, where all are. Near 1 in a corpus too small to tell."""
        unknown = sum(self[word] <= 1 for word in words) / max(len(words), 1)
        return 1 - 2 * unknown * self._coverage**2


class Profile:
    """Learned from a sample that may itself be noisy."""

    def __init__(self, sample: Iterable[tuple[str, str]]) -> None:
        pairs = [(Side(source), Side(target)) for source, target in sample]
        pairs = [(source, target) for source, target in pairs if target.words and source.words != target.words]
        self._ratio = median([_log_ratio(*pair) for pair in pairs] + [0.0] * _PRIOR_PAIRS)
        # Targets of more than the usual length were not cut off, so they show how whole ones look.
        whole = [pair for pair in pairs if _log_ratio(*pair) >= self._ratio]
        deviations = [(_log_ratio(*pair) - self._ratio) / _usual_spread(pair[0]) for pair in whole]
        self._scale = max(median(deviations + [1.0] * _PRIOR_PAIRS) / 0.675, 0.5)
        closed = [target.is_closed for source, target in whole if source.is_closed]
        self.share_left_open = (closed.count(False) + 0.3) / (len(closed) + 10)

        self._in_sources = Vocabulary(word for source, _ in pairs for word in set(source.words))
        self._in_both = Counter(word for source, target in pairs for word in set(source.words) & set(target.words))
        self._in_targets = Vocabulary(word for _, target in pairs for word in target.words)
        self.vocabularies = self._in_sources, self._in_targets
        self._sorted_words = sorted(self._in_targets)
        usual = [target.words for source, target in pairs if self.length_deviation(source, target)[0] > -1]
        self._anywhere = Counter(word for words in usual for word in words)
        self._last = Counter(words[-1] for words in usual)
        self._share_last = (self._last.total() + 1) / (self._anywhere.total() + 10)

    def length_deviation(self, source: Side, target: Side) -> tuple[float, float]:
        """How much longer than usual the target is, in standard deviations; and one such deviation as a log ratio."""
        spread = self._scale * _usual_spread(source)
        return (_log_ratio(source, target) - self._ratio) / spread, spread

    def is_translated(self, word: str) -> bool | None:
        """Whether translators change this source word, or keep it; None if it was not seen."""
        seen = self._in_sources[word]
        return 2 * self._in_both[word] < seen if seen else None

    def log_odds_of_more(self, word: str) -> float:
        """That a target which ends in `word` should have gone on: it is one like "the", or half of one."""
        following = bisect_right(self._sorted_words, word)
        longer = [each for each in self._sorted_words[following : following + 20] if each.startswith(word)]
        commoner = sum(self._in_targets[each] for each in longer if each != f"{word}s")
        if self._in_targets[word] <= 2 and commoner >= self._in_targets[word]:
            return min(1.5 + math.log1p(commoner), 4.0) if commoner else 0.0
        return math.log((self._anywhere[word] * self._share_last + 0.5) / (self._last[word] + 0.5))
