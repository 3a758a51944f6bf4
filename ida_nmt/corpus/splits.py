"""Dev and test sets: the ones that a project names, or ones split off its training data."""

import hashlib
from collections.abc import Iterable
from typing import Literal

from ida_nmt.corpus.discovery import FileReport, read_corpus
from ida_nmt.corpus.pairs import Pair, text_key
from ida_nmt.workspace.languages import Languages
from ida_nmt.workspace.project import DataSets, Project

Split = Literal["dev", "test"]

# Each split owns a range of hash values, so a sentence that was once trained on never moves into one.
_SHARE = 0.05
_ORDER: tuple[Split, ...] = "test", "dev"
_MOST_PAIRS = {"test": 3000, "dev": 1000}


def hash_position(source: str) -> float:
    """A place in [0, 1) that depends on the sentence alone."""
    return int.from_bytes(hashlib.blake2b(text_key(source).encode(), digest_size=8).digest()) / 2**64


def split_off(pairs: Iterable[Pair]) -> dict[Split, list[Pair]]:
    """The distinct sources lowest in each split's range, each with its newest translation."""
    chosen: dict[Split, dict[float, Pair]] = {split: {} for split in _ORDER}
    for pair in pairs:
        position = hash_position(pair.source)
        if position >= _SHARE * len(_ORDER) or not (pair.source and pair.target):
            continue
        split = _ORDER[int(position / _SHARE)]
        if pair.changed >= chosen[split].get(position, pair).changed:
            chosen[split][position] = pair
        if len(chosen[split]) > 2 * _MOST_PAIRS[split]:
            chosen[split] = dict(sorted(chosen[split].items())[: _MOST_PAIRS[split]])
    return {split: [pair for _, pair in sorted(some.items())[: _MOST_PAIRS[split]]] for split, some in chosen.items()}


def held_out(
    data: DataSets, languages: Languages, *splits: Split, reports: list[FileReport] | None = None
) -> dict[Split, list[Pair]]:
    """Exactly as read: dev and test sets are never filtered."""
    named = {
        split: list(read_corpus(corpus, languages, reports)) for split in splits if (corpus := getattr(data, split))
    }
    rest = {} if len(named) == len(splits) else split_off(read_corpus(data.train, languages))
    return {split: (rest | named)[split] for split in splits}


def held_out_keys(project: Project, reports: list[FileReport] | None = None) -> set[str]:
    """Of both sides of every dev and test set: what no training data may hold."""
    return {
        text_key(text)
        for data in project.data.values()
        for pairs in held_out(data, project.languages, "dev", "test", reports=reports).values()
        for pair in pairs
        for text in (pair.source, pair.target)
        if text
    }
