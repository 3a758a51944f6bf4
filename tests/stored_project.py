"""A tiny project with every kind of stored result, and what its models answer.

Run as a script with the release that brings a new format version, it adds that version's sample to tests/stored/.
"""

import contextlib
import json
import shutil
import tempfile
from pathlib import Path
from unittest import mock

import toy

import ida_nmt
from ida_nmt.stages.adaptation.run import Adaptation
from ida_nmt.workspace.storage import FORMAT_VERSION

STORED = Path(__file__).with_name("stored")
TABLES = """
[fisher]
steps = 2

[prepare]
merges = 70

[train]
width = 16
dropout = 0
lr = 2e-2
batch_tokens = 400
max_steps = 500
precision = "fp32"

[adapt]
max_steps = 20
batch_tokens = 200
max_forgetting = "off"
precision = "fp32"
"""
RECIPE = """
task = "dialogue"
model = {hidden = 8, slots = 3, new_slots = 2}
training = {epochs = 3, lr = 0.02, fisher_steps = 1, precision = "fp32"}
domains = {first = "first.tsv", second = "second.tsv"}
"""
MODELS = ["runs/base", "runs/adapted", "runs/rnn", "runs/export/ctranslate2", "runs/export/sockeye", "runs/marian"]
WORD_MODEL = "runs/memory/models/seed-1/first,second=F+M+V"
SOURCES = ["the cat sees the bird", "small dog eats red bread"]


def answers():
    """In the project's folder."""
    translations = {name: ida_nmt.translate(SOURCES, model=name, compute_type="float32") for name in MODELS}
    return translations | {WORD_MODEL: ida_nmt.memory_predict(SOURCES, model=WORD_MODEL)}


def write_recipe(folder):
    for name, words in ("first", toy.GENERIC), ("second", toy.DOMAIN):
        toy.write(folder / f"{name}.tsv", "".join("\t".join(pair) + "\n" for pair in toy.sentences(words, 150, 0)))
    return toy.write(folder / "recipe.toml", RECIPE)


def fill(scratch):
    for name, words in ("generic", toy.GENERIC), ("ui", toy.GENERIC | {"bread": "züg"}):
        for split, count in ("train", 250), ("dev", 10), ("test", 10):
            toy.write_pairs(Path("data", name, split), toy.prose(words, count, name + split))
    ida_nmt.init(source_lang="en", target_lang="fr", generic="data/generic", domains={"ui": "data/ui"})
    described = Path("ida-nmt.toml").read_text().partition("[adapt]")[0]
    toy.write(Path("ida-nmt.toml"), described + TABLES.lstrip())
    ida_nmt.filter(preset="none")
    ida_nmt.train(arch="small", layers=1)
    ida_nmt.train(arch="memory-rnn", slots=4, max_steps=200, output="runs/rnn")
    ida_nmt.adapt()
    for kind in "ctranslate2", "sockeye":
        ida_nmt.export(format=kind)
    with mock.patch.object(Adaptation, "_conclude"):
        ida_nmt.adapt(output="runs/interrupted")

    ida_nmt.memory_run(write_recipe(Path()))
    marian = toy.write_marian(scratch / "marian", shake=False, d_model=16, encoder_ffn_dim=16, decoder_ffn_dim=16)
    plain = {"mix_ratio": 0, "ewc_lambda": 0, "lr": 1e-2, "dropout": 0, "max_steps": 600, "checkpoint_interval": 600}
    ida_nmt.adapt(model=marian, domains={"first": "first.tsv"}, runs=scratch, output="runs/marian", **plain)
    toy.write(Path("answers.json"), json.dumps(answers()))
    for path in [*Path().rglob("*.png"), *Path().rglob("*.svg"), *Path().rglob(".*.lock")]:
        path.unlink()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        (root := Path(scratch, "project")).mkdir()
        with contextlib.chdir(root):
            fill(Path(scratch))
        shutil.make_archive(STORED / f"format-{FORMAT_VERSION}", "xztar", root)
