"""Trains toy models with the real Sockeye, whose Pythons are named by SOCKEYE3_PYTHON and SOCKEYE2_PYTHON.

Run as a script, it renews the samples in tests/stored/, which the rest of the suite reads without Sockeye.
"""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import toy

import ida_nmt

STORED = Path(__file__).with_name("stored")
SIZES = """
--use-cpu --num-layers 1:2 --transformer-model-size 32 --num-embed 32 --transformer-attention-heads 4
--transformer-feed-forward-num-hidden 48 --max-seq-len 39 --batch-size 500 --initial-learning-rate 0.01
--learning-rate-warmup 60 --max-updates 500 --checkpoint-interval 500 --decode-and-evaluate 0 --no-bucketing
--transformer-dropout-attention 0 --transformer-dropout-act 0 --transformer-dropout-prepost 0.02
"""


def run(version, module, *arguments, stdin=None):
    command = [os.environ[f"SOCKEYE{version}_PYTHON"], "-m", f"sockeye.{module}", *map(str, arguments)]
    done = subprocess.run(command, input=stdin, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-3000:]
    return done.stdout.splitlines()


def translate(version, model, segmented):
    options = ["--use-cpu", "--beam-size", "1", "--batch-size", "40", "--max-output-length", "39"]
    return run(version, "translate", "--models", model, *options, stdin="".join(f"{line}\n" for line in segmented))


def prepare(root):
    """The text to train on, with few enough merges to split words."""
    toy.write_prose_corpora(root / "data")
    project = toy.write(root / "ida-nmt.toml", toy.SCRATCH_PROJECT)
    return Path(ida_nmt.prepare(project, merges=42)["output"])


def train(version, prepared, model, options=""):
    """Also stores, beside the model, some segmented sources and Sockeye's translations of them."""
    source, target = prepared / "train.en", prepared / "train.fr"
    data = "-s", source, "-t", target, "-vs", source, "-vt", target
    run(version, "train", *data, "-o", model, *SIZES.split(), *options.split())
    segmented = source.read_text().splitlines()[:40]
    toy.write_pairs(model / "greedy", list(zip(segmented, translate(version, model, segmented), strict=True)))
    return model


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        prepared = prepare(Path(scratch))
        for version in 2, 3:
            model, kept = train(version, prepared, Path(scratch, str(version))), STORED / f"sockeye{version}"
            kept.mkdir(parents=True, exist_ok=True)
            for name in "version", "params.best", "vocab.src.0.json", "vocab.trg.0.json", "greedy.en", "greedy.fr":
                shutil.copyfile(model / name, kept / name)
            lines = (model / "config").read_text().splitlines(keepends=True)
            toy.write(kept / "config", "".join(line for line in lines if "intgemm" not in line))  # a local path
        for name in "bpe.codes", "truecase.source", "truecase.target":
            shutil.copyfile(prepared / name, STORED / name)
