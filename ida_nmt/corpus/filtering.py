"""Filters a corpus of any size, on all cores, keeping its order."""

import hashlib
import json
import pickle
import tempfile
from array import array
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence, Set
from pathlib import Path
from typing import IO

import numpy as np
from numpy.typing import NDArray

from ida_nmt.corpus.mixing import sample
from ida_nmt.corpus.pairs import Pair
from ida_nmt.corpus.rules import Judge
from ida_nmt.workspace.languages import Languages
from ida_nmt.workspace.progress import Progress
from ida_nmt.workspace.project import Preset
from ida_nmt.workspace.streams import fill
from ida_nmt.workspace.workers import on_all_cores

_CHUNK_CHARACTERS = 200_000
_SAMPLE_PAIRS, _LONGEST_IN_SAMPLE = 20_000, 2000
_REPEATS = ("duplicate", "superseded")


class _Spool:
    """The corpus is parsed once, and then read back from a scratch file, in chunks."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self.chunks, self.pairs = file, 0, 0

    def passing(self, pairs: Iterable[Pair], progress: Progress) -> Iterator[Pair]:
        for chunk in fill(pairs, lambda pair: len(pair.source) + len(pair.target) + 50, _CHUNK_CHARACTERS):
            pickle.dump(list(map(tuple, chunk)), self._file)
            self.chunks, self.pairs = self.chunks + 1, self.pairs + len(chunk)
            progress.advance(len(chunk))
            yield from chunk

    def __iter__(self) -> Iterator[list[Pair]]:
        self._file.seek(0)
        return (list(map(Pair._make, pickle.load(self._file))) for _ in range(self.chunks))


def _judged(spool: _Spool, judge: Judge) -> Iterator[tuple[list[Pair], list[str | None]]]:
    return on_all_cores(judge, spool, lambda chunk: [pair[:2] for pair in chunk])


def _hash(text: str) -> int:
    return int.from_bytes(hashlib.blake2b(" ".join(text.split()).encode(), digest_size=8).digest(), signed=True)


def _repeats(rows: NDArray[np.int64]) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """Of rows of (source, target, date), those that repeat their source's newest row, and those that differ from it."""
    sources, targets, dates = rows.T
    order = np.lexsort((dates, sources))  # stable, so that of equal dates the later row is the newer
    in_order = sources[order]
    newest = np.empty_like(order)
    newest[order] = order[np.searchsorted(in_order, in_order, side="right") - 1]
    differs = targets != targets[newest]
    return (newest != np.arange(len(rows))) & ~differs, differs


def _verdicts(spool: _Spool, judge: Judge, names: list[str], progress: Progress) -> NDArray[np.uint8]:
    """For each pair, the place of its verdict in `names`. Only pairs that pass the rules can replace older ones."""
    codes, passed = bytearray(), array("q")
    for chunk, reasons in _judged(spool, judge):
        codes.extend(names.index(reason or "kept") for reason in reasons)
        for pair, reason in zip(chunk, reasons, strict=True) if _REPEATS[0] in names else ():
            if reason is None:
                passed.extend((_hash(pair.source), _hash(pair.target), pair.changed))
        progress.advance(len(chunk))
    verdicts = np.frombuffer(codes, np.uint8)
    if passed:
        places = np.flatnonzero(verdicts == names.index("kept"))
        for name, found in zip(_REPEATS, _repeats(np.frombuffer(passed, np.int64).reshape(-1, 3)), strict=True):
            verdicts[places[found]] = names.index(name)
    return verdicts


def write_filtered(
    name: str, pairs: Iterable[Pair], preset: Preset, languages: Languages, held_out: Set[str], paths: Sequence[Path]
) -> dict[str, int]:
    """`paths` take the kept sources, the kept targets and the rejects. Returns the counts, one for each rule."""
    with tempfile.TemporaryFile(dir=paths[0].parent) as scratch:
        spool = _Spool(scratch)
        with Progress(f"reading {name}", "pairs") as progress:
            usual = (pair[:2] for pair in spool.passing(pairs, progress) if len(pair[0] + pair[1]) < _LONGEST_IN_SAMPLE)
            judge = Judge(preset, languages, sample(usual, _SAMPLE_PAIRS, seed=0), held_out)
        names = ["kept", *judge.reasons, *(_REPEATS if preset == "default" else ())]
        with Progress(f"filtering {name}", "pairs", spool.pairs) as progress:
            verdicts = _verdicts(spool, judge, names, progress).tobytes()
        sources, targets, rejects = (path.open("w", encoding="utf-8", newline="\n") for path in paths)
        with sources, targets, rejects:
            for pair, code in zip((pair for chunk in spool for pair in chunk), verdicts, strict=True):
                if names[code] == "kept":
                    sources.write(pair.source + "\n")
                    targets.write(pair.target + "\n")
                else:
                    reject = {"reason": names[code], "file": pair.file, "line": pair.line}
                    rejects.write(
                        json.dumps(reject | {"source": pair[0], "target": pair[1]}, ensure_ascii=False) + "\n"
                    )
    counts = Counter(verdicts)
    return {"read": spool.pairs} | {name: counts[code] for code, name in enumerate(names)}
