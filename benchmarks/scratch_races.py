"""`train` beside Sockeye 3, Sockeye 2 and EOLE, and `prepare` beside the commands that it replaces.

All train a pre-norm Transformer of base size with tied embeddings, dropout 0.1, label smoothing and Adam, on the text
that `prepare` makes. Rates count target tokens without padding, and leave out the first updates.
"""

import json
import os
import re
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from bench import LANGUAGES, Bench, Row, step_rate
from processes import IDA_NMT, PEERS, measure, ours, watched

WARM_UPDATES, UPDATES, BATCH_TOKENS = 2, 6, 2048
SOCKEYE = """
--use-cpu --num-layers 6 --transformer-model-size 512 --num-embed 512 --transformer-attention-heads 8
--transformer-feed-forward-num-hidden 2048 --weight-tying-type src_trg_softmax --shared-vocab --max-seq-len 100
--batch-type max-word --batch-sentences-multiple-of 1 --bucket-width 4 --decode-and-evaluate 0
"""


def watch_updates(command: list[object], pattern: str) -> tuple[float, float]:
    """Tokens a second, from the times at which a peer reports its updates, and GB. It is stopped before it saves."""
    seen, lines = [], []
    with watched(*command, stderr=subprocess.STDOUT) as (process, measured):
        for line in process.stdout:
            lines.append(line)
            if report := re.search(pattern, line):
                seen.append((time.perf_counter(), int(report[1])))
            if len(seen) == UPDATES:
                process.kill()
                break
        else:
            raise RuntimeError("".join(lines[-20:]))
    tokens, seconds = sum(tokens for _, tokens in seen[WARM_UPDATES:]), seen[-1][0] - seen[WARM_UPDATES - 1][0]
    return tokens / seconds, measured.gigabytes


def time_sockeye(version: int, texts: list[Path], work: Path) -> tuple[float, float]:
    script, (source, target) = PEERS / "sockeye_steps.py", texts
    data = ["-s", source, "-t", target, "-vs", source, "-vt", target, "-o", tempfile.mkdtemp(dir=work)]
    vocabulary = source.with_name("vocab.src.0.json")
    data += ["--source-vocab", vocabulary, "--target-vocab", vocabulary, "--overwrite-output"]
    limits = ["--batch-size", BATCH_TOKENS, "--max-updates", 4000]
    command = [os.environ[f"SOCKEYE{version}_PYTHON"], script, *data, *SOCKEYE.split(), *limits]
    return watch_updates(command, r"update of (\d+) tokens")


def time_eole(texts: list[Path], work: Path, **options: object) -> tuple[float, float]:
    pieces = list(json.loads(texts[0].with_name("vocab.src.0.json").read_bytes()))[4:]
    (work / "vocabulary").write_text("".join(f"{piece}\t1\n" for piece in pieces), encoding="utf-8")
    pairs = zip(*(path.read_bytes().splitlines(keepends=True) for path in texts), strict=True)
    sides = zip(*(pair for pair in pairs if all(len(line.split()) <= 100 for line in pair)), strict=True)
    texts = [work / path.name for path in texts]
    for path, lines in zip(texts, sides, strict=True):
        path.write_bytes(b"".join(lines))
    sizes = {"layers": 6, "hidden_size": 512, "heads": 8, "transformer_ff": 2048}
    embeddings = {"word_vec_size": 512, "position_encoding_type": "SinusoidalInterleaved"}
    config = {
        "data": {"corpus": {"path_src": str(texts[0]), "path_tgt": str(texts[1])}},
        **{"src_vocab": str(work / "vocabulary"), "share_vocab": True, "src_vocab_size": len(pieces) + 4},
        **{"save_data": str(work / "eole"), "overwrite": True, "report_every": 1},
        "model": {"architecture": "transformer", **sizes, "embeddings": embeddings}
        | {"share_embeddings": True, "share_decoder_embeddings": True},
        "training": {
            "model_path": str(work / "eole"),
            "batch_type": "tokens",
            "batch_size": BATCH_TOKENS,
            "num_workers": 0,
        }
        | {"bucket_size": 20_000, "optim": "adam", "learning_rate": 1e-4, "label_smoothing": 0.1, "max_grad_norm": 1}
        | {
            "normalization": "tokens",
            "dropout": [0.1],
            "attention_dropout": [0.1],
            "param_init_method": "xavier_uniform",
        }
        | options,
    }
    (work / "eole.yaml").write_text(json.dumps(config))
    command = [os.environ["EOLE_PYTHON"], "-m", "eole.bin.main", "train", "-config", work / "eole.yaml"]
    return watch_updates(command, r"bsz: +\d+/ *(\d+)/")


def training(bench: Bench) -> Iterator[Row]:
    """Each peer is at its faster precision: bf16 gains Sockeye 3 nothing, and Sockeye 2 has none."""
    project = bench.project(generic={"train": bench.mixed(15_000)}, filter={"preset": "none"})
    ours("prepare", cwd=project)
    texts = [project / f"runs/prepared/train.{language}" for language in LANGUAGES.values()]
    own = {}
    for precision in "bf16", "fp32":
        limits = {"batch_tokens": BATCH_TOKENS, "max_steps": UPDATES + 2, "warmup_steps": 4000}
        measured = ours("train", cwd=project, output=precision, device="cpu", precision=precision, **limits)
        own[precision] = step_rate(project / precision, WARM_UPDATES)[0], measured.gigabytes
    peers = {
        "Sockeye 3, fp32": time_sockeye(3, texts, bench.work),
        "Sockeye 2, fp32": time_sockeye(2, texts, bench.work),
        "EOLE, bf16": time_eole(texts, bench.work, compute_dtype="bf16", use_amp=False),
    }
    for precision, name in *(("bf16", name) for name in peers), ("fp32", "Sockeye 3, fp32"):
        rates, memory = zip(own[precision], peers[name], strict=True)
        yield Row(f"`train`, {precision}", name, "tokens/s", *rates, *memory)


# The two languages run side by side, which is faster on two cores than the commands' own -j 2.
STOCK_PREPARATION = """
set -e
both() { language=en bash -c "$1" & language=de bash -c "$1"; wait $!; }
both 'sacremoses -q -l $language normalize tokenize < runs/filtered/generic.$language > tokens.$language'
both 'sacremoses -q -l $language truecase -m truecaser.$language < tokens.$language > cased.$language'
cat cased.en cased.de | subword-nmt learn-bpe -s 32000 -o bpe.codes
both 'subword-nmt apply-bpe -c bpe.codes < cased.$language > train.$language'
"""


def preparation(bench: Bench) -> Iterator[Row]:
    """Both start from the same plain files. Ours also builds the vocabulary and the training shards."""
    project = bench.project(generic={"train": bench.mixed(70_000)})
    ours("filter", cwd=project, preset="none")
    own = ours("prepare", cwd=project)
    path = f"{IDA_NMT.parent}{os.pathsep}{os.environ['PATH']}"
    theirs = measure("bash", "-c", STOCK_PREPARATION, cwd=project, env=os.environ | {"PATH": path})
    differing = 0
    for name in "bpe.codes", "train.en", "train.de":
        lines = ((folder / name).read_bytes().split(b"\n") for folder in (project, project / "runs/prepared"))
        differing += sum(first != second for first, second in zip(*lines, strict=True))
    yield Row.of_times("`prepare`, 70,000 pairs", "sacremoses, subword-nmt", own, theirs, f"{differing} lines differ")


RACES = {"race-train": training, "race-prepare": preparation}
