"""What earlier releases stored still opens, and what later ones store is refused."""

import json
import re
import tarfile
from pathlib import Path

import pytest
import stored_project
import toy

import ida_nmt
from ida_nmt.workspace.storage import FORMAT_VERSION


@pytest.fixture(params=range(1, FORMAT_VERSION + 1), autouse=True)
def sample(request, tmp_path, monkeypatch):
    with tarfile.open(stored_project.STORED / f"format-{request.param}.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    monkeypatch.chdir(tmp_path)


def test_every_model_answers_as_it_did():
    assert stored_project.answers() == json.loads(Path("answers.json").read_text())


def test_stored_results_are_used_as_they_are(cli):
    stderr = cli("train --arch small --layers 1").stderr + cli("adapt").stderr + cli("export").stderr
    assert re.findall(r"Using \S+/(\w+),", stderr) == ["filtered", "prepared", "filtered", "fisher"]
    assert stderr.count("nothing to do") == 3
    assert "Training seed" not in cli("memory run recipe.toml").stderr


def test_an_interrupted_run_resumes_and_a_model_is_adapted_again(cli):
    assert "Resuming from step" in cli("adapt --output runs/interrupted").stderr
    assert "Fisher information that" in cli("adapt --model runs/adapted --max-steps 2").stderr
    assert set(ida_nmt.evaluate(beam_size=1)["scores"]) == {"base", "generation-1", "adapted"}


@pytest.mark.parametrize(
    ("name", "command"),
    [
        ("ida-nmt.toml", "adapt"),
        ("recipe.toml", "memory run recipe.toml"),
        ("runs/filtered/filter.json", "adapt"),
        ("runs/prepared/prepared.json", "train"),
        ("runs/fisher/fisher.json", "adapt"),
        ("runs/adapted/ida-nmt.json", "export"),
        ("runs/adapted/fisher/fisher.json", "adapt --model runs/adapted"),
        ("runs/interrupted.partial/run.json", "adapt --output runs/interrupted"),
        ("runs/export/ctranslate2/ida-nmt.json", "translate --model runs/export/ctranslate2"),
        (f"{stored_project.WORD_MODEL}/ida-nmt.json", f"memory predict first.tsv --model {stored_project.WORD_MODEL}"),
    ],
)
def test_a_newer_format_is_refused(error_of, name, command):
    path = Path(name)
    if path.suffix == ".toml":
        toy.write(path, "format_version = 99\nnew_key = 1\n" + re.sub("format_version.*", "", path.read_text()))
    else:
        toy.write(path, json.dumps(json.loads(path.read_text()) | {"format_version": 99}))
    assert f"{name} has format version 99" in error_of(command)
