"""Times `ida-nmt train` beside Sockeye 3, Sockeye 2 and EOLE, each in its own process.

    source scripts/install_peers.sh sockeye3 sockeye2 eole
    python benchmarks/scratch_speed.py data/en-fr/europarl en fr

All train a pre-norm Transformer of base size with tied embeddings, dropout 0.1, label smoothing and Adam, on the text
that `prepare` makes of the corpus. Rates count target tokens without padding, and leave out the first updates.
"""

import argparse
import json
import os
import re
import subprocess
import tempfile
import time
from pathlib import Path

import torch
from processes import IDA_NMT, watch

import ida_nmt

WARM_UPDATES = 2
SOCKEYE = """
--use-cpu --num-layers 6 --transformer-model-size 512 --num-embed 512 --transformer-attention-heads 8
--transformer-feed-forward-num-hidden 2048 --weight-tying-type src_trg_softmax --shared-vocab --max-seq-len 100
--batch-type max-word --batch-sentences-multiple-of 1 --bucket-width 4 --decode-and-evaluate 0
"""


def watch_updates(command: list[object], pattern: str, updates: int) -> float:
    """Tokens a second, from the times at which a peer reports its updates. It is stopped before it saves."""
    process = subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    seen, lines = [], []
    with process:
        for line in process.stdout:
            lines.append(line)
            if report := re.search(pattern, line):
                seen.append((time.perf_counter(), int(report[1])))
            if len(seen) == updates:
                process.kill()
                return sum(tokens for _, tokens in seen[WARM_UPDATES:]) / (seen[-1][0] - seen[WARM_UPDATES - 1][0])
    raise RuntimeError("".join(lines[-20:]))


def time_sockeye(version: int, texts: list[Path], work: Path, batch: int, updates: int, *options: str) -> float:
    script, (source, target) = Path(__file__).with_name("sockeye_steps.py"), texts
    data = ["-s", source, "-t", target, "-vs", source, "-vt", target, "-o", tempfile.mkdtemp(dir=work)]
    vocabulary = source.with_name("vocab.src.0.json")
    data += ["--source-vocab", vocabulary, "--target-vocab", vocabulary, "--overwrite-output"]
    limits = ["--batch-size", batch, "--max-updates", 4000]
    command = [os.environ[f"SOCKEYE{version}_PYTHON"], script, *data, *SOCKEYE.split(), *limits, *options]
    return watch_updates(command, r"update of (\d+) tokens", updates)


def time_eole(texts: list[Path], work: Path, batch: int, updates: int, **options: object) -> float:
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
        "training": {"model_path": str(work / "eole"), "batch_type": "tokens", "batch_size": batch, "num_workers": 0}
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
    return watch_updates(command, r"bsz: +\d+/ *(\d+)/", updates)


def time_ours(project: Path, batch: int, updates: int, precision: str) -> float:
    output = Path(tempfile.mkdtemp(dir=project.parent))
    limits = "--batch-tokens", batch, "--max-steps", updates, "--warmup-steps", 4000
    watch(
        IDA_NMT, "train", "--project", project, "--output", output, *limits, "--device", "cpu", "--precision", precision
    )
    steps = [each for each in map(json.loads, (output / "metrics.jsonl").read_text().splitlines()) if "loss" in each]
    tokens, seconds = (steps[-1][key] - steps[WARM_UPDATES - 1][key] for key in ("target_tokens", "train_seconds"))
    return tokens / seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("corpus", type=Path, help="a folder with train.SOURCE and train.TARGET")
    parser.add_argument("languages", nargs=2)
    parser.add_argument("--batch-tokens", type=int, default=2048)
    parser.add_argument("--updates", type=int, default=8)
    parser.add_argument("--only", default="", help="run only the rows whose names match this pattern")
    arguments = parser.parse_args()
    sizes = arguments.batch_tokens, arguments.updates
    print(f"{torch.cpu.get_capabilities()['cpu_name']}, {torch.get_num_threads()} threads")
    with tempfile.TemporaryDirectory() as scratch:
        work = Path(scratch)
        for language in arguments.languages:
            (work / f"dev.{language}").write_text("1, 2, 3\n")
        (project := work / "ida-nmt.toml").write_text(
            "source_lang = '{}'\ntarget_lang = '{}'\nfilter.preset = 'none'\n".format(*arguments.languages)
            + f"generic = {{train = '{arguments.corpus.resolve() / 'train'}', dev = 'dev', test = 'dev'}}"
        )
        print(prepared := ida_nmt.prepare(project))
        texts = [Path(prepared["output"], f"train.{language}") for language in arguments.languages]
        rows = {
            "ida-nmt, bf16": lambda: time_ours(project, *sizes, "bf16"),
            "Sockeye 3, fp32": lambda: time_sockeye(3, texts, work, *sizes),
            "Sockeye 3, bf16": lambda: time_sockeye(3, texts, work, *sizes, "--dtype", "bfloat16"),
            "Sockeye 2, fp32": lambda: time_sockeye(2, texts, work, *sizes),
            "EOLE, fp32": lambda: time_eole(texts, work, *sizes),
            "EOLE, bf16": lambda: time_eole(texts, work, *sizes, compute_dtype="bf16", use_amp=False),
            "ida-nmt, fp32": lambda: time_ours(project, *sizes, "fp32"),
        }
        rates = {}
        for name, run in rows.items():
            if re.search(arguments.only, name):
                rates[name] = run()
                print(f"{name:20} {rates[name]:6.0f} target tokens/s", flush=True)
    best = {}
    for name, rate in sorted(rates.items(), key=lambda row: row[1]):
        best[name.split(",")[0]] = rate
    ours = best.pop("ida-nmt", 0)
    for peer, rate in best.items():
        print(f"against the best of {peer}: {ours / rate:.2f}x")


if __name__ == "__main__":
    main()
