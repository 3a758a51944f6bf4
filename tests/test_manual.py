"""The manual agrees with the product."""

import re
import runpy
import shlex
import subprocess
import sys
from pathlib import Path

import click
import pytest
from ida_nmt_cli.main import main
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import ida_nmt
from ida_nmt.training.store import read_events

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), *sorted(ROOT.glob("recipes/*/README.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def test_the_reference_is_current():
    script = runpy.run_path(ROOT / "scripts/write_reference.py")
    assert script["PAGE"].read_text() == script["reference"](), "run scripts/write_reference.py"


@each_page
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


@each_page
def test_the_commands_and_tests_that_a_page_names_exist(page):
    text = page.read_text().replace("\\\n", " ")
    for line in re.findall(r"(?:^|\| )ida-nmt ([a-z][^#\n|<>]*)", text, re.MULTILINE):
        command, words = main, shlex.split(line)
        while isinstance(command, click.Group):
            command = command.get_command(click.Context(command), words.pop(0))
        command.make_context("ida-nmt", words)
    tests = "".join(path.read_text() for path in ROOT.glob("tests/*.py"))
    assert [name for name in re.findall(r"`(test_\w{12,})`", text) if f"def {name}(" not in tests] == []


def test_the_python_page_runs(project):
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.DOTALL)
    done = subprocess.run([sys.executable, "-c", "\n".join(blocks)], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert re.search("^(kept|lost|inconclusive)$", done.stdout, re.MULTILINE)


@pytest.mark.parametrize(
    ("words", "answer"),
    [
        ("ida-nmt ad", "plain,adapt"),
        ("ida-nmt adapt --mix", "plain,--mix-ratio"),
        ("ida-nmt export --format c", "plain,ctranslate2"),
        ("ida-nmt translate --model ru", "file,ru"),
    ],
)
def test_shell_completion(words, answer, capsys, monkeypatch):
    monkeypatch.setenv("_IDA_NMT_COMPLETE", "bash_complete")
    monkeypatch.setenv("COMP_WORDS", words)
    monkeypatch.setenv("COMP_CWORD", str(words.count(" ")))
    with pytest.raises(SystemExit):
        main(prog_name="ida-nmt")
    assert capsys.readouterr().out.split() == [answer]


def test_tensorboard_shows_what_the_metrics_hold(project):
    ida_nmt.adapt(max_steps=6, checkpoint_interval=3, max_forgetting="off", tensorboard=True)
    board = EventAccumulator("runs/tensorboard/adapted").Reload()
    losses = [event["loss"] for event in read_events(Path("runs/adapted/metrics.jsonl")) if "loss" in event]
    assert [point.value for point in board.Scalars("train/loss")] == pytest.approx(losses)
    assert [point.step for point in board.Scalars("dev/bleu/ui")] == [0, 3, 6]
