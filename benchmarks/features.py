"""Each feature through the CLI and the Python API, on an input and on one ten times as large."""

import json
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from bench import LANGUAGES, T5, Bench, write_pairs, write_tmx
from processes import measure, ours

# The clock starts once the package is imported, as it is in a program that calls it many times.
PROGRAM = """
import json, pathlib, sys, time
import ida_nmt
name, arguments, options = json.loads(sys.argv[1])
started = time.perf_counter()
getattr(ida_nmt, name)(*map(pathlib.Path, arguments), **options)
print(time.perf_counter() - started)
"""
UNFILTERED = {"filter": {"preset": "none"}}


@dataclass(frozen=True)
class Job:
    folder: Path
    arguments: tuple[str, ...] = ()
    options: dict = field(default_factory=dict)


@dataclass(frozen=True)
class Timing:
    feature: str
    sizes: str
    cli: list[float]
    api: list[float]
    gigabytes: list[float]


def init(bench: Bench, size: int) -> Job:
    corpus = write_pairs(bench.folder() / "corpus", bench.mixed(size))
    return Job(corpus.parent, (), {"model": T5, "domains": {"mixed": "corpus"}, **LANGUAGES})


def extract(bench: Bench, size: int) -> Job:
    return Job(write_tmx(bench.folder() / "a.tmx", bench.mixed(size)).parent, ("a.tmx",), {"output": "a", **LANGUAGES})


def filter_(bench: Bench, size: int) -> Job:
    return Job(bench.project({"train": bench.mixed(size)}))


def prepare(bench: Bench, size: int) -> Job:
    return Job(bench.project(generic={"train": bench.mixed(size)}, **UNFILTERED))


def train(bench: Bench, size: int) -> Job:
    ours("prepare", cwd=(folder := prepare(bench, 5000).folder), merges=8000)
    return Job(folder, (), {"arch": "small", "max_steps": size})


def adapting(bench: Bench, lines: int = 10) -> Path:
    def splits(corpus: str) -> dict:
        return {"train": bench.pairs(corpus, count=1500), "dev": bench.pairs(corpus, "dev", lines)}

    return bench.project(splits("ted"), splits("news"), model=T5, fisher={"steps": 1}, **UNFILTERED)


def fisher(bench: Bench, size: int) -> Job:
    return Job(adapting(bench), (), {"steps": size})


def adapt(bench: Bench, size: int) -> Job:
    return Job(adapting(bench, 2 * size), (), {"max_steps": size, "max_forgetting": "off"})


def sweep(bench: Bench, size: int) -> Job:
    options = {"mix_ratio": "0,1", "max_steps": size, "max_forgetting": "off", "carry_fisher": "false", "test": False}
    return Job(adapting(bench), (), options | {"checkpoint_interval": size})


def evaluate(bench: Bench, size: int) -> Job:
    domain, generic = ({"test": bench.pairs(corpus, "test", size // 2)} for corpus in ("ted", "news"))
    return Job(bench.project(domain, generic, model=T5))


def translate(bench: Bench, size: int) -> Job:
    return Job(
        bench.project({"test": bench.pairs("ted", "test", size)}, model=T5), ("domain-test.en",), {"output": "out"}
    )


def export(bench: Bench, size: int) -> Job:
    return Job(bench.project(model=T5))


def memory_run(bench: Bench, size: int) -> Job:
    """A dialogue model, for which translations stand in as replies."""
    folder = bench.folder()
    for name in "chat", "ted":
        lines = (json.dumps({"utterance": first, "reply": second}) for first, second in bench.pairs(name, count=size))
        (folder / f"{name}.jsonl").write_text("\n".join(lines))
    sizes = "model = {hidden = 64, slots = 50, new_slots = 50, most_words = 2000}\n"
    sizes += "training = {epochs = 1, fisher_steps = 5}\n"
    (folder / "recipe.toml").write_text(f"task = 'dialogue'\n{sizes}domains = {{a = 'chat.jsonl', b = 'ted.jsonl'}}")
    return Job(folder, ("recipe.toml",))


def memory_predict(bench: Bench, size: int) -> Job:
    if not (trained := bench.work / "trained").exists():
        ours("memory run recipe.toml", cwd=memory_run(bench, 500).folder, output=trained)
    corpus = write_pairs(bench.folder() / "in", bench.mixed(size))
    return Job(corpus.parent, ("in.en",), {"model": str(trained / "models/seed-1/a")})


def memory_theorem(bench: Bench, size: int) -> Job:
    return Job(bench.folder(), (), {"trials": size})


def timed(make: Callable[[Bench, int], Job], sizes: tuple[int, ...], unit: str, bench: Bench) -> Iterator[Timing]:
    """Each run has a folder of its own, so that none finds the results of another."""
    name = make.__name__.strip("_")
    timing = Timing(f"`{name.replace('_', ' ')}`", f"{' and '.join(f'{n:,}' for n in sizes)} {unit}", [], [], [])
    for size in sizes:
        job = make(bench, size)
        cli = ours(name.replace("_", " "), *job.arguments, cwd=job.folder, **job.options)
        job = make(bench, size)
        api = measure(sys.executable, "-c", PROGRAM, json.dumps([name, job.arguments, job.options]), cwd=job.folder)
        timing.cli.append(cli.seconds)
        timing.api.append(float(api.output.split()[-1]))
        timing.gigabytes.append(max(cli.gigabytes, api.gigabytes))
    yield timing


FEATURES = [
    (init, 10_000, "pairs"),
    (extract, 30_000, "TMX units"),
    (filter_, 25_000, "pairs"),
    (prepare, 7000, "pairs"),
    (train, 10, "steps"),
    (fisher, 4, "steps"),
    (adapt, 2, "steps"),
    (sweep, 1, "steps in each of 2 runs"),
    (evaluate, 30, "lines"),
    (translate, 30, "lines"),
    (memory_run, 500, "pairs a domain"),
    (memory_predict, 500, "lines"),
    (memory_theorem, 5000, "trials"),
]
RUNS = {f"feature-{make.__name__}": partial(timed, make, (size, 10 * size), unit) for make, size, unit in FEATURES}
RUNS["feature-export"] = partial(timed, export, (1,), "model")
