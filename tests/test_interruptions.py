"""Every command that writes is stopped at random moments. IDA_NMT_ROUNDS=10 tries ten times as many."""

import json
import os
import random
import re
import shutil
import signal
import sys
import time
from pathlib import Path

import pytest
import stored_project
import toy
import victims
from victims import AfterSeconds, AtChange, FileLimit

import ida_nmt
from ida_nmt.training import loop
from ida_nmt.training.loop import Trainer
from ida_nmt.training.store import RunStore
from ida_nmt.workspace.atomic import SCRATCH_SUFFIX

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="forks, and sets limits")

SHORT = "--max-steps 12 --checkpoint-interval 4 --max-forgetting off"
# Each command, with its number of moments.
COMMANDS = {
    f"adapt {SHORT}": 16,
    f"adapt {SHORT} --seed 2 --output runs/old --overwrite": 4,
    "train --max-steps 12 --checkpoint-interval 4 --dropout 0.1 --output runs/new --runs fresh": 12,
    "filter": 4,
    "filter data/generic/train --preset none --output clean": 4,
    "prepare --merges 50": 4,
    "fisher": 4,
    "evaluate --adapted runs/old --beam-size 1": 2,
    f"sweep --mix-ratio 0,1 --no-test {SHORT}": 3,
    "export --output runs/old --overwrite": 4,
    "translate data/ui/test.en --output out.fr": 2,
    "extract data/ui/train --output pairs.tsv": 2,
    "init --output new.toml --source-lang en --target-lang fr --generic data/generic": 2,
    "memory run recipe.toml": 4,
}
ROUNDS = int(os.environ.get("IDA_NMT_ROUNDS", 1))
_IN_PROGRESS = re.compile(rf"\.partial/|{SCRATCH_SUFFIX}/")


def results(folder):
    """All that a user could take for finished, less the times that it holds."""
    found = {}
    for path in filter(Path.is_file, folder.rglob("*")):
        name = path.relative_to(folder).as_posix()
        if not _IN_PROGRESS.search(name) and path.suffix != ".lock":
            content = re.sub(rb'_seconds": [\d.e-]+', b"", path.read_bytes())
            is_marker = name.endswith(".json") and json.loads(path.read_bytes()) == {"format_version": 1}
            found |= {} if is_marker else {name: content}
    return found


def random_fault(generator, unbroken, written):
    stop, kind = generator.choice([signal.SIGKILL, signal.SIGKILL, signal.SIGINT, signal.SIGTERM]), generator.random()
    if kind < 0.5:
        return AtChange(stop, generator.randint(1, unbroken.changes))
    if kind < 0.8:
        return AfterSeconds(stop, generator.uniform(0.05, 0.9) * unbroken.seconds)
    return FileLimit(generator.randrange(max(map(len, written))), fatal=generator.random() < 0.6)


@pytest.mark.parametrize("command", COMMANDS, ids=lambda command: re.sub(r" (-|data).*", "", command))
def test_a_stop_at_any_moment_leaves_whole_results_and_the_command_resumes(command, scratch_project, tmp_path):
    start, work = shutil.copytree(scratch_project, tmp_path / "start"), tmp_path / "work"
    shutil.copytree(start / "runs/base", start / "runs/old")
    toy.write_pairs(start / "clean", [("an earlier", "result")])
    stored_project.write_recipe(start)
    unbroken = victims.run(shutil.copytree(start, work), command)
    assert unbroken.status == 0, unbroken.stderr
    before, after = results(start), results(work)
    written = [content for name, content in after.items() if before.get(name) != content]

    generator, stopped = random.Random(command), 0
    while stopped < COMMANDS[command] * ROUNDS:
        shutil.rmtree(work)
        shutil.copytree(start, work)
        faults = []
        while len(faults) < 3:  # a run that resumes may be stopped again
            faults.append(random_fault(generator, unbroken, written))
            outcome = victims.run(work, command, faults[-1])
            assert "Traceback" not in outcome.stderr, faults
            now = results(work)
            assert [name for name in now if now[name] not in (before.get(name), after.get(name))] == [], faults
            assert_no_mixture(now, before, after, faults)
            stopped += outcome.status != 0
            if outcome.status == 0 or now == after:
                break
        if not (command.startswith("init") and results(work) == after):
            resumed = victims.run(work, command)
            assert resumed.status == 0, (faults, resumed.stderr)
            assert not list(work.rglob("*.partial")), faults
        assert results(work) == after, faults


def assert_no_mixture(now, before, after, faults):
    """A model folder or the like is all old, all new or absent; and the sides of a corpus are of one age."""
    manifests = "ida-nmt.json", "filter.json", "prepared.json", "fisher.json", "scores.json"
    for folder in {name.rpartition("/")[0] + "/" for name in after if name.endswith(manifests)}:
        ours, old, new = ({k: v for k, v in each.items() if k.startswith(folder)} for each in (now, before, after))
        assert ours in ({}, old, new), (folder, faults)
    sides = [[each.get(name) for name in ("clean.en", "clean.fr")] for each in (now, before, after)]
    assert None in sides[0] or sides[0] in sides[1:], faults


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_ctrl_c_and_sigterm_lose_no_step(project, cli, monkeypatch, stop):
    cli("adapt --max-steps 8 --max-forgetting off --output unbroken")
    step = Trainer._step

    def signalled(trainer, learners):
        if trainer.counters.step == 4:
            signal.raise_signal(stop)
        return step(trainer, learners)

    with monkeypatch.context() as patch:
        patch.setattr(Trainer, "_step", signalled)
        before = signal.signal(signal.SIGINT, signal.default_int_handler)  # a job in the background ignores it
        assert "Interrupted" in cli("adapt --max-steps 8 --max-forgetting off", 128 + stop).stderr
        signal.signal(signal.SIGINT, before)
    assert "Resuming from step 5" in cli("adapt --max-steps 8 --max-forgetting off").stderr
    assert Path("runs/adapted/model.safetensors").read_bytes() == Path("unbroken/model.safetensors").read_bytes()


def test_a_signal_within_a_finaliser_is_not_lost(project, cli, monkeypatch):
    class Signalling:
        def __del__(self):
            signal.raise_signal(signal.SIGTERM)

    def slow(**options):
        Signalling()
        for _ in range(500):
            time.sleep(0.01)

    monkeypatch.setattr(ida_nmt, "fisher", slow)
    cli("fisher", 128 + signal.SIGTERM)


def test_the_workers_of_a_killed_run_end_with_it(project):
    toy.write_pairs(Path("large"), toy.sentences(toy.GENERIC, 10_000, 0))
    command = "filter --generic large"
    assert victims.run(project, command, victims.KillAfterFork()).status == -signal.SIGKILL
    assert victims.run(project, command).status == 0


def test_a_long_interval_is_saved_on_the_way_and_old_saves_are_pruned(scratch, cli, monkeypatch):
    monkeypatch.setattr(loop, "_SECONDS_BETWEEN_SAVES", 0)
    save, on_disk = RunStore.save_state, []

    def counting(store, trainer):
        save(store, trainer)
        on_disk.append([len(list(store.folder.glob(f"{kind}-*"))) for kind in ("state", "weights")])

    monkeypatch.setattr(RunStore, "save_state", counting)
    cli("train --max-steps 24 --checkpoint-interval 3 --average 2 --patience 0 --output out")
    assert len(on_disk) == 24 and max(on_disk) == [2, 2]
    assert [path.name for path in Path().glob("*out*") if path.suffix != ".lock"] == ["out"]


def test_a_kill_between_the_two_renames_loses_no_model(scratch, cli):
    command, model = "export --output served --overwrite", Path("served/model.bin")
    cli(command)
    whole, gone = model.read_bytes(), 0
    changes = victims.run(scratch, command).changes
    for count in range(changes - 15, changes):
        victims.run(scratch, command, AtChange(signal.SIGKILL, count))
        gone += not model.exists()
        assert "nothing to do" in cli("export --output served").stderr
        assert model.read_bytes() == whole and not list(Path().glob(f"*{SCRATCH_SUFFIX}"))
    assert gone
