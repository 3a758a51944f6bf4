"""`translate` and `evaluate` at beam 4, and how soon a command answers."""

import subprocess
import time
from collections.abc import Iterator
from dataclasses import replace
from statistics import median

from bench import LANGUAGES, T5, Bench, Row, write_pairs
from processes import IDA_NMT, Measured, measure, ours, peer, watched


def decoding(bench: Bench) -> Iterator[Row]:
    """Each process from start to end, loading included. The peers of `evaluate` also run `sacrebleu`."""
    pairs = [pair for corpus in ("ted", "law", "emea") for pair in bench.pairs(corpus, "test", 200)]
    project = bench.project({"test": pairs[:300]}, {"test": pairs[300:]}, model=T5)
    write_pairs(project / "all", pairs)
    sources, references, served = project / "all.en", project / "all.de", project / "served"
    ours("export", cwd=project, output=served)

    def scored(measured: Measured) -> Measured:
        (project / "out").write_text(measured.output, encoding="utf-8")
        return measure(IDA_NMT.with_name("sacrebleu"), references, "-i", project / "out", "-b", "-m", "bleu", "chrf")

    from_export, from_hub = (ours("translate", sources, cwd=project, model=model) for model in (served, T5))
    evaluation = ours("evaluate", cwd=project)
    peers = {
        "`generate`": (from_hub, peer("generate", T5, sources, 16)),
        "stock CTranslate2": (from_export, peer("stock_ctranslate2", served, sources, "default")),
        "CTranslate2, a replica a core": (from_export, peer("stock_ctranslate2", served, sources, "replicas")),
    }
    for name, (own, theirs) in peers.items():
        scores = [scored(each) for each in (own, theirs)]
        note = "BLEU {} and {}".format(*(each.output.split()[1].strip(",") for each in scores))
        yield Row.of_times(f"`translate`, {len(pairs)} lines", name, own, theirs, note)
        if "replica" not in name:
            yield Row.of_times(
                "`evaluate`", name, evaluation, replace(theirs, seconds=theirs.seconds + scores[1].seconds)
            )


def start_up(bench: Bench) -> Iterator[Row]:
    """Medians of seven."""
    served = bench.work / "served"
    ours("export", model=T5, output=served, **LANGUAGES)
    for words in "--help", "adapt --help":
        runs = [ours(words) for _ in range(7)]
        yield Row(f"`{words}`", "", "s", median(run.seconds for run in runs), None, runs[0].gigabytes)
    times, pipes = [], {"stdin": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    for _ in range(7):
        started = time.perf_counter()
        with watched(IDA_NMT, "translate", "--model", served, **pipes) as (process, measured):
            process.stdin.write("Please save the file before you close the window.\n")
            process.stdin.close()
            assert "Datei" in process.stdout.readline()
            times.append(time.perf_counter() - started)
    yield Row("first line of `translate`, from an export", "", "s", median(times), None, measured.gigabytes)


RACES = {"race-decoding": decoding, "race-start": start_up}
