"""Applies the rules to a stream of pairs, on all cores, in order."""

import json
import multiprocessing
import signal
import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Set
from concurrent.futures import ProcessPoolExecutor
from itertools import chain
from pathlib import Path

from threadpoolctl import threadpool_limits

from ida_nmt.corpus.discovery import Languages
from ida_nmt.corpus.pairs import Pair, source_key
from ida_nmt.corpus.rules import Preset, rules_of
from ida_nmt.workspace.machine import usable_cores
from ida_nmt.workspace.progress import Progress
from ida_nmt.workspace.streams import ahead, chunks

_CHUNK = 1000
Texts = list[tuple[str, str]]


class Judge:
    """Names the first rule that a pair breaks. `held_out` are the source keys of all dev and test sets."""

    def __init__(self, preset: Preset, languages: Languages, held_out: Set[str] = frozenset()) -> None:
        self._recipe = preset, languages, held_out
        self.rules = rules_of(preset, languages)
        if held_out:
            self.rules = {"in_dev_or_test": lambda source, _: source_key(source) in held_out} | self.rules

    def __reduce__(self) -> tuple[object, ...]:
        return Judge, self._recipe  # for systems that cannot fork: closures do not pickle

    def __call__(self, texts: Texts) -> list[str | None]:
        return [next((name for name, rule in self.rules.items() if rule(*pair)), None) for pair in texts]


_worker_judge: Judge


def _start_worker(judge: Judge) -> None:
    global _worker_judge
    _worker_judge = judge
    threadpool_limits(1)  # BLAS threads in every worker would fight over the cores
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent reports Ctrl-C


def _judge_in_worker(texts: Texts) -> list[str | None]:
    return _worker_judge(texts)


def judged(pairs: Iterable[Pair], judge: Judge) -> Iterator[tuple[Pair, str | None]]:
    rest = chunks(pairs, _CHUNK)
    first = next(rest, [])
    if len(first) < _CHUNK:  # not worth starting processes for
        yield from zip(first, judge([pair[:2] for pair in first]), strict=True)
        return
    workers = usable_cores()
    # Forking shares the LangID model, and works in scripts without a __main__ guard.
    context = multiprocessing.get_context("fork" if sys.platform == "linux" else None)
    with ProcessPoolExecutor(workers, context, _start_worker, (judge,)) as pool:
        jobs = ((chunk, pool.submit(_judge_in_worker, [pair[:2] for pair in chunk])) for chunk in chain([first], rest))
        for chunk, reasons in ahead(jobs, 2 * workers):
            yield from zip(chunk, reasons.result(), strict=True)


def write_filtered(name: str, pairs: Iterable[Pair], judge: Judge, paths: Iterable[Path]) -> dict[str, int]:
    """`paths` take the kept sources, the kept targets and the rejects. Returns the counts, one for each rule."""
    counts = Counter(dict.fromkeys(("read", "kept", *judge.rules), 0))
    sources, targets, rejects = (path.open("w", encoding="utf-8", newline="\n") for path in paths)
    with sources, targets, rejects, Progress(f"filtering {name}", "pairs") as progress:
        for pair, reason in judged(pairs, judge):
            counts["read"] += 1
            counts[reason or "kept"] += 1
            if reason is None:
                sources.write(pair.source + "\n")
                targets.write(pair.target + "\n")
            else:
                rejects.write(json.dumps({"reason": reason} | pair._asdict(), ensure_ascii=False) + "\n")
            if counts["read"] % _CHUNK == 0:
                progress.advance(_CHUNK)
    return dict(counts)
