import shutil
from pathlib import Path

import pytest
import toy
from click.testing import CliRunner
from ida_nmt_cli.main import main

import ida_nmt


@pytest.fixture(scope="session")
def tiny_models(tmp_path_factory):
    """Random weights in every layout that we load, with real sentencepiece tokenizers."""
    return toy.write_tiny_models(tmp_path_factory.mktemp("models"))


@pytest.fixture(scope="session")
def toy_project(tmp_path_factory, tiny_models):
    """A Marian model that has learned the toy language, and a domain in which it has more to learn."""
    root = tmp_path_factory.mktemp("toy")
    toy.write_corpora(root / "data")
    ida_nmt.adapt(
        model=tiny_models["marian"],
        source_lang="en",
        target_lang="fr",
        domains={"all": root / "data/generic"},
        generic={"dev": root / "data/ui/dev"},
        runs=root / "pretraining",
        output=root / "base",
        project=toy.write(root / "pretraining.toml", '[filter]\npreset = "none"'),
        **{"mix_ratio": 0, "ewc_lambda": 0, "max_forgetting": "off", "dropout": 0, "dev_lines": 20},
        **{"lr": 3e-3, "decay": True, "warmup_steps": 30, "max_steps": 500, "batch_tokens": 200},
        checkpoint_interval=500,
        precision="fp32",
    )
    toy.write(root / "ida-nmt.toml", toy.PROJECT)
    return root


@pytest.fixture(scope="session")
def scratch_project(tmp_path_factory):
    """A project with no model of its own, in which `train` has made one from cased and punctuated text."""
    root = tmp_path_factory.mktemp("scratch")
    toy.write_prose_corpora(root / "data")
    ida_nmt.train(toy.write(root / "ida-nmt.toml", toy.SCRATCH_PROJECT))
    return root


@pytest.fixture
def scratch(scratch_project, tmp_path, monkeypatch):
    """A fresh copy of that project, as the current folder."""
    monkeypatch.chdir(shutil.copytree(scratch_project, tmp_path / "scratch"))
    return Path()


@pytest.fixture
def project(toy_project, tmp_path, monkeypatch):
    """A fresh copy of the toy project, as the current folder."""
    for name in "data", "base":
        shutil.copytree(toy_project / name, tmp_path / name)
    shutil.copy(toy_project / "ida-nmt.toml", tmp_path)
    monkeypatch.chdir(tmp_path)
    return Path()


@pytest.fixture
def cli():
    def run(command, status=0, stdin=None):
        result = CliRunner().invoke(main, command, input=stdin, catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return run


@pytest.fixture
def error_of(cli):
    """Runs a command that must fail, and returns its message after checking that it is one last line."""

    def run(command, status=1, stdin=None):
        result = cli(command, status, stdin)
        assert result.stdout == ""
        assert result.stderr.count("Error: ") == 1
        message = result.stderr.splitlines()[-1]
        assert message.startswith("Error: ")
        return message

    return run
