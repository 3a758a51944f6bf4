"""Encoded pairs on disk, in shards that are memory-mapped one at a time."""

import math
from collections.abc import Iterator, Sequence
from itertools import chain, count
from pathlib import Path
from typing import BinaryIO

import numpy as np
from numpy.typing import NDArray

Ids = NDArray[np.int32]
# The ids of some pairs, source and target in turn; and their lengths, as [pairs, 2].
Block = tuple[Ids, Ids]
_Shard = tuple[BinaryIO, BinaryIO]  # the files of those two

_SHARD_PAIRS = 1_000_000
_TYPE = np.dtype("<i4")
_ORDER_BLOCK = 10_000


def shard_count(pairs: int) -> int:
    return math.ceil(pairs / _SHARD_PAIRS)


def shard_files(folder: Path) -> list[Path]:
    return sorted(folder.glob("shard-*"))


def deal(pairs: Sequence[tuple[Sequence[int], Sequence[int]]], shards: int) -> list[Block]:
    """A block for each shard. Dealt like cards, every shard holds a cross-section of the corpus."""
    hands = (list(chain.from_iterable(pairs[start::shards])) for start in range(shards))
    return [(np.fromiter(chain.from_iterable(sides), _TYPE), np.fromiter(map(len, sides), _TYPE)) for sides in hands]


def append(folder: Path, blocks: Sequence[Block]) -> None:
    for number, block in enumerate(blocks):
        for kind, values in zip(("ids", "lengths"), block, strict=True):
            with (folder / f"shard-{number:05}.{kind}").open("ab") as file:
                file.write(values.tobytes())


class Shards:
    """The pairs in which neither side has more than `longest` ids.

    The files stay open, so that a run keeps its data if their folder is replaced.
    """

    def __init__(self, folder: Path, longest: int) -> None:
        paths, self._longest = sorted(folder.glob("shard-*.ids")), longest
        self._files = [(path.open("rb"), path.with_suffix(".lengths").open("rb")) for path in paths]
        self.pairs = self.too_long = self.target_tokens = 0
        for shard in self._files:
            lengths, usable = self._index(shard)
            self.pairs, self.too_long = self.pairs + len(usable), self.too_long + len(lengths) - len(usable)
            self.target_tokens += int(lengths[usable, 1].sum())

    def close(self) -> None:
        for file in chain.from_iterable(self._files):
            file.close()

    def _index(self, shard: _Shard) -> tuple[Ids, NDArray[np.intp]]:
        lengths = np.array(np.memmap(shard[1], _TYPE, "r")).reshape(-1, 2)
        return lengths, np.flatnonzero(lengths.max(1) <= self._longest)

    def shuffled_forever(self, seed: int) -> Iterator[tuple[Ids, Ids]]:
        """No pair comes again before all the others have come."""
        for epoch in count():
            generator = np.random.default_rng((seed, epoch))
            for number in generator.permutation(len(self._files)):
                yield from self._shuffled(self._files[number], generator)

    def _shuffled(self, shard: _Shard, generator: np.random.Generator) -> Iterator[tuple[Ids, Ids]]:
        lengths, usable = self._index(shard)
        ends, ids = lengths.cumsum().reshape(-1, 2), np.asarray(np.memmap(shard[0], _TYPE, "r"))
        generator.shuffle(usable)
        for rows in np.split(usable, range(_ORDER_BLOCK, len(usable), _ORDER_BLOCK)):
            for (middle, end), length in zip(ends[rows].tolist(), lengths[rows, 0].tolist(), strict=True):
                # Copies, so that a pair that waits for its batch does not keep the whole shard mapped.
                yield ids[middle - length : middle].copy(), ids[middle:end].copy()
