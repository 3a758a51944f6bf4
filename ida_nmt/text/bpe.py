"""Byte pair encoding (Sennrich et al. 2016), with the codes and the segments of subword-nmt."""

import heapq
import re
import sys
from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from functools import cache
from itertools import pairwise
from pathlib import Path

from subword_nmt.apply_bpe import encode

from ida_nmt.corpus.text_files import read_chunks, split_lines
from ida_nmt.workspace.errors import IdaError
from ida_nmt.workspace.storage import write_lines

Merge = tuple[str, str]

JOINER = "@@"
_WORD_END, _HEADER = "</w>", "#version: 0.2"
_LEAST_COUNT = 2
_LONGEST_WORD = 200  # segmenting takes quadratic time, so a longer one is cut first
_MOST_CACHED = 500_000


def _merged(word: Sequence[str], first: str, second: str) -> list[str]:
    symbols: list[str] = []
    waiting = False
    for symbol in word:
        if waiting and symbol == second:
            symbols[-1], waiting = first + second, False
        else:
            symbols.append(symbol)
            waiting = symbol == first
    return symbols


def learn_merges(counts: Mapping[str, int]) -> Iterator[Merge]:
    """The commonest pair of symbols, again and again; of equals, the last in the alphabet.

    These are subword-nmt's merges. It scans its table for each one, where this keeps a heap.
    """

    @cache
    def backwards(symbol: str) -> str:
        return "".join(chr(sys.maxunicode - 1 - ord(char)) for char in symbol) + chr(sys.maxunicode)

    def entry(pair: Merge) -> tuple[int, str, Merge]:
        return -totals[pair], backwards(pair[0]) + backwards(pair[1]), pair

    words = [[*word[:-1], word[-1] + _WORD_END] for word in counts]
    weights = list(counts.values())
    totals: dict[Merge, int] = defaultdict(int)
    places: dict[Merge, set[int]] = defaultdict(set)  # the words that hold a pair, or once did
    for index, word in enumerate(words):
        for pair in pairwise(word):
            totals[pair] += weights[index]
            places[pair].add(index)
    heap = sorted(map(entry, totals))
    while heap and -heap[0][0] >= _LEAST_COUNT:
        listed, _, best = heapq.heappop(heap)
        if -listed != totals[best]:  # it has become rarer since
            heapq.heappush(heap, entry(best))
            continue
        yield best
        joined, grown = "".join(best), set()
        for index in places.pop(best):
            old, weight = words[index], weights[index]
            new = words[index] = _merged(old, *best)
            if len(new) < len(old):
                for pair in pairwise(old):
                    totals[pair] -= weight
                for pair in pairwise(new):
                    totals[pair] += weight
                    if joined in pair:
                        places[pair].add(index)
                        grown.add(pair)
        for pair in grown:
            heapq.heappush(heap, entry(pair))


def write_codes(path: Path, merges: Iterable[Merge]) -> None:
    write_lines(path, [_HEADER, *map(" ".join, merges)])


class Bpe:
    """Given a `vocabulary`, a piece outside it is split again. A match of `atom` is never split."""

    def __init__(self, codes: Path, vocabulary: Container[str] | None = None, atom: re.Pattern[str] | None = None):
        lines = [line.strip(" \r\n") for line in split_lines(read_chunks(codes, None), codes)]
        # Without a header, the end of a word is a symbol of its own; but not for fastBPE, whose lines end in a count.
        has_header = lines[:1] == [_HEADER]
        self._version = (0, 2) if has_header or (lines and len(lines[0].split(" ")) == 3) else (0, 1)
        self._ranks: dict[Merge, int] = {}
        for number, line in enumerate(lines, 1):
            if line and not line.startswith("#version:"):
                if not (merge := re.fullmatch(r"([^ ]+) ([^ ]+)(?: \d+)?", line)):
                    raise IdaError(f"{codes}, line {number}: this is no BPE merge. Give the output of learn-bpe.")
                self._ranks.setdefault((merge[1], merge[2]), number)
        self._parts = {first + second: (first, second) for first, second in reversed(self._ranks)}
        self._vocabulary, self._atom = vocabulary, atom
        self._cache: dict[str, list[str]] = {}

    def segment(self, words: Iterable[str]) -> list[str]:
        cached = self._cache
        return [piece for word in words for piece in cached.get(word) or self._segment_word(word)]

    def can_make(self, piece: str) -> bool:
        """For a piece inside a word, without its joiner."""
        return len(piece) == 1 or piece in self._parts or bool(self._atom and self._atom.fullmatch(piece))

    def count_pieces(self, counts: Mapping[str, int]) -> Counter[str]:
        pieces = Counter[str]()
        for word, count in counts.items():
            for piece in self.segment([word]):
                pieces[piece] += count
        return pieces

    def _segment_word(self, word: str) -> list[str]:
        if len(self._cache) >= _MOST_CACHED:
            self._cache.clear()
        parts, start = [], 0
        for atom in self._atom.finditer(word) if self._atom else ():
            parts += [*self._split(word[start : atom.start()]), atom[0]]
            start = atom.end()
        *inner, last = parts + self._split(word[start:])
        pieces = self._cache[word] = [*(part + JOINER for part in inner), last]
        return pieces

    def _split(self, text: str) -> list[str]:
        blocks = (text[start : start + _LONGEST_WORD] for start in range(0, len(text), _LONGEST_WORD))
        tables = self._ranks, self._parts, self._vocabulary
        return [part for block in blocks for part in encode(block, *tables, JOINER, self._version, cache={})]
