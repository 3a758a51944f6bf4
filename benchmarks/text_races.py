"""The commands that need no model: `filter`, `extract` and the bootstrap."""

import json
import os
import random
from collections.abc import Iterator
from pathlib import Path

from bench import LANGUAGES, Bench, Row, write_pairs, write_tmx
from processes import IDA_NMT, PEERS, measure, ours


def filtering(bench: Bench) -> Iterator[Row]:
    """The paper's rules, on both sides with py3langid."""
    corpus = write_pairs(bench.work / "in", bench.mixed(150_000))
    rules = [
        {"LengthRatioFilter": {"threshold": 1.5001, "unit": "word"}},
        {"OverlapFilter": {}, "module": "overlap_filter"},
        {"LangidFilter": {"languages": ["en", "de"]}},
    ]
    files = {"inputs": ["in.en", "in.de"], "outputs": ["theirs.en", "theirs.de"], "n_jobs": os.cpu_count()}
    steps = {"steps": [{"type": "filter", "parameters": files | {"filters": rules}}]}
    (bench.work / "steps.yaml").write_text(json.dumps(steps))
    # Without the limit on BLAS, its workers are ten times as slow.
    environment = os.environ | {"PYTHONPATH": str(PEERS), "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    command = Path(os.environ["OPUSFILTER_PYTHON"]).with_name("opusfilter")
    theirs = measure(command, "steps.yaml", cwd=bench.work, env=environment)
    own = ours("filter", corpus, preset="paper", output=bench.work / "ours", **LANGUAGES)
    kept = ((bench.work / f"{name}.en").read_bytes().count(b"\n") for name in ("ours", "theirs"))
    yield Row.of_times("`filter`, 150,000 pairs", "OpusFilter", own, theirs, "keeps {:,} and {:,}".format(*kept))


def tmx(bench: Bench) -> Iterator[Row]:
    file = write_tmx(bench.work / "memory.tmx", bench.mixed(300_000))
    theirs = measure(os.environ["TOOLKIT_PYTHON"], PEERS / "toolkit_tmx.py", file)
    own = ours("extract", file, **LANGUAGES)
    note = "{:,} and {:,} lines".format(*(each.output.count("\n") for each in (own, theirs)))
    yield Row.of_times("`extract`, 300,000 TMX units", "translate-toolkit", own, theirs, note)


def bootstrap(bench: Bench) -> Iterator[Row]:
    """Two systems, BLEU and chrF, 1,000 resamples. The systems are the references with some words left out."""
    references, draw = [target for _, target in bench.pairs("news", "test")], random.Random(0)
    for name, share in ("references", 1), ("base", 0.7), ("adapted", 0.8):
        lines = (" ".join(word for word in line.split() if draw.random() < share) for line in references)
        (bench.work / name).write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
    script = """
from pathlib import Path
from ida_nmt.scoring.comparison import ScoredSet, compare
references, base, adapted = (Path(name).read_text().split("\\n")[:-1] for name in ("references", "base", "adapted"))
print(compare({"test": ScoredSet(references, {"base": base, "adapted": adapted})}, "de", 0.5))
"""
    own = measure(IDA_NMT.with_name("python"), "-c", script, cwd=bench.work)
    flags = "-i", "base", "adapted", "-m", "bleu", "chrf", "--paired-bs", "-f", "text"
    theirs = measure(IDA_NMT.with_name("sacrebleu"), "references", *flags, cwd=bench.work)
    yield Row.of_times(f"paired bootstrap, {len(references):,} lines", "`sacrebleu --paired-bs`", own, theirs)


RACES = {"race-filter": filtering, "race-tmx": tmx, "race-bootstrap": bootstrap}
