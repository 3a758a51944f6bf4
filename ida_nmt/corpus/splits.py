"""Dev and test sets: the ones that a project names, or ones split off its training data."""

import hashlib
from collections.abc import Iterable
from typing import Literal

from ida_nmt.corpus.discovery import Languages, read_corpus
from ida_nmt.corpus.pairs import Pair, source_key
from ida_nmt.workspace.project import CorpusEntry, DataSets

Split = Literal["dev", "test"]

# Each split owns a range of hash values, so a sentence that was once trained on never moves into one.
_SHARE = 0.05
_RANGE_START = {"test": 0.0, "dev": _SHARE}
_MOST_PAIRS = {"test": 3000, "dev": 1000}


def hash_position(source: str) -> float:
    """A place in [0, 1) that depends on the sentence alone."""
    return int.from_bytes(hashlib.blake2b(source_key(source).encode(), digest_size=8).digest()) / 2**64


def split_off(pairs: Iterable[Pair], split: Split) -> list[Pair]:
    """The distinct sources lowest in the split's range."""
    start, most = _RANGE_START[split], _MOST_PAIRS[split]
    chosen: dict[float, Pair] = {}
    for pair in pairs:
        position = hash_position(pair.source)
        if start <= position < start + _SHARE and pair.source and pair.target:
            chosen.setdefault(position, pair)
            if len(chosen) > 2 * most:
                chosen = dict(sorted(chosen.items())[:most])
    return [pair for _, pair in sorted(chosen.items())[:most]]


def held_out(data: DataSets, split: Split, languages: Languages) -> list[Pair]:
    """Exactly as read: dev and test sets are never filtered."""
    named: tuple[CorpusEntry, ...] = getattr(data, split)
    return list(read_corpus(named, languages)) if named else split_off(read_corpus(data.train, languages), split)
