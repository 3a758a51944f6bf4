"""A machine or a file that lets us down gives a clear message, and nothing is lost."""

import errno
import json
import os
import shutil
import signal
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
import toy
import victims
from test_interruptions import results
from victims import FileLimit, MemoryLimit

import ida_nmt
from ida_nmt.stages.adaptation import run as adaptation
from ida_nmt.stages.adaptation.validation import Validation
from ida_nmt.stages.scratch.run import Training
from ida_nmt.workspace import workers

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="forks, and sets limits")
ADAPT = "adapt --max-steps 12 --checkpoint-interval 4 --max-forgetting off"
TRAIN = "train --max-steps 12 --checkpoint-interval 4"


def weights(folder):
    return Path(folder, "model.safetensors").read_bytes()


def last_line(outcome):
    assert outcome.status == 1 and "Traceback" not in outcome.stderr, outcome.stderr
    return outcome.stderr.splitlines()[-1]


@on_linux
@pytest.mark.parametrize(
    "command",
    [
        f"{ADAPT} --output runs/old --overwrite",
        "fisher",
        "filter",
        "prepare",
        "evaluate",
        "export --format sockeye --output runs/old --overwrite",
        "export --output runs/old --overwrite",
    ],
)
def test_a_full_disk(scratch, command):
    shutil.copytree("runs/base", "runs/old")
    before = results(scratch)
    assert "Free some disk space" in last_line(victims.run(scratch, command, FileLimit(20_000)))
    assert results(scratch) == before


@pytest.mark.parametrize("command", ["adapt", "train --output runs/new", "filter", "fisher", "evaluate", "export"])
def test_an_unwritable_folder(scratch, command):
    before, folders = results(scratch), [Path("runs"), *filter(Path.is_dir, Path("runs").rglob("*"))]
    # The superuser may write anywhere, unless it gives up that right.
    as_a_user = ["setpriv", "--bounding-set=-dac_override"] if os.getuid() == 0 else []
    if as_a_user and (not shutil.which("setpriv") or subprocess.run([*as_a_user, "true"]).returncode):
        pytest.skip("cannot give up the superuser's rights")
    for folder in folders:
        folder.chmod(0o555)
    done = subprocess.run([*as_a_user, sys.executable, "-m", "ida_nmt_cli", *command.split()], capture_output=True)
    for folder in folders:
        folder.chmod(0o755)
    message = last_line(victims.Outcome(done.returncode, done.stderr.decode(), 0, 0))
    assert "runs" in message and os.strerror(errno.EACCES) in message
    assert results(scratch) == before


def flip_a_bit(path):
    content = bytearray(path.read_bytes())
    content[-5] ^= 1
    path.write_bytes(content)


def cut_short(path):
    path.write_bytes(path.read_bytes()[:50])


@pytest.fixture
def interrupted(scratch, cli, monkeypatch):
    """The working folder of a run that got to its last checkpoint; and an unbroken run."""
    cli(f"{TRAIN} --output unbroken")
    with monkeypatch.context() as patch:
        patch.setattr(Training, "_conclude", lambda *_: signal.default_int_handler(signal.SIGINT, None))
        cli(f"{TRAIN} --output out", 130)
    return Path("out.partial")


@pytest.mark.parametrize(
    ("name", "damage"),
    [
        ("state-12.safetensors", flip_a_bit),
        ("state-12.safetensors", Path.unlink),
        ("weights-12.safetensors", cut_short),
        ("run.json", cut_short),
    ],
)
def test_a_damaged_checkpoint_gives_way_to_the_one_before(interrupted, cli, name, damage):
    damage(interrupted / name)
    stderr = cli(f"{TRAIN} --output out").stderr
    assert f"{name} is damaged" in stderr and "Resuming from step 8" in stderr
    assert weights("out") == weights("unbroken")


def test_damage_that_no_save_escapes_is_named_and_nothing_is_deleted(interrupted, cli, error_of):
    flip_a_bit(interrupted / "weights-4.safetensors")
    before = results(interrupted)
    assert "weights-4.safetensors is damaged" in error_of(f"{TRAIN} --output out")
    assert results(interrupted) == before
    cli(f"{TRAIN} --output out --overwrite")
    assert weights("out") == weights("unbroken")


@pytest.mark.parametrize("name", ["model.safetensors", "config.json", "ida-nmt.json", "vocab.src.0.json"])
@pytest.mark.parametrize("content", [b"", b'{"format_version": 1, "model_type": "ida-nmt", "heads": 0}'])
def test_a_damaged_model(scratch, error_of, name, content):
    Path("runs/base", name).write_bytes(content)
    assert "runs/base" in error_of("translate", stdin="The cat.")


def test_a_damaged_cache_is_filled_again(scratch):
    scores = ida_nmt.evaluate()["scores"]
    for path, damage in zip(Path("runs/cache").iterdir(), [cut_short, flip_a_bit], strict=True):
        damage(path)
    assert ida_nmt.evaluate()["scores"] == scores


@on_linux
def test_running_out_of_memory(scratch):
    outcome = victims.run(scratch, "train --width 40000 --output big", MemoryLimit(2 * 2**30))
    assert "Out of memory" in last_line(outcome) and not Path("big").exists()


def test_memory_that_runs_out_in_validation_costs_no_step(project, cli, error_of, monkeypatch):
    cli(f"{ADAPT} --output unbroken")
    with monkeypatch.context() as patch:
        patch.setattr(Validation, "of_checkpoint", lambda *_: bytearray(2**60))
        assert "Out of memory" in error_of(ADAPT)
    assert "Resuming from step 4" in cli(f"{ADAPT} --gradient-checkpointing").stderr
    assert json.loads(Path("runs/adapted/ida-nmt.json").read_text())["result"]["steps"] == 12


@on_linux
def test_a_worker_that_the_kernel_kills(scratch, error_of, monkeypatch):
    before = results(scratch)
    monkeypatch.setattr(workers, "usable_cores", lambda: 2)
    monkeypatch.setattr(workers, "_start_worker", lambda _: os.kill(os.getpid(), signal.SIGKILL))
    toy.write_pairs(Path("large"), toy.sentences(toy.GENERIC, 10_000, 0))
    assert "worker process was killed" in error_of("filter --generic large")
    assert results(scratch).items() >= before.items()


@pytest.mark.parametrize("state", ["failing", "silent"])
def test_a_hub_that_is_down(project, tmp_path, state):
    over = threading.Event()

    class Hub(BaseHTTPRequestHandler):
        def do_GET(self):
            over.wait() if state == "silent" else self.send_error(503)

    cached = tmp_path / "hub/models--some--model"
    shutil.copytree("base", cached / "snapshots" / toy.write(cached / "refs/main", "0" * 40).read_text())
    script = """
import ida_nmt, ida_nmt.checkpoints.hub
ida_nmt.checkpoints.hub._PATIENCE_SECONDS = 0.5
print(*ida_nmt.translate("the cat sees the dog", model="some/model"))
from ida_nmt_cli.main import main
main(["adapt", "--model", "other/model"])
"""
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        threading.Thread(target=server.serve_forever).start()
        hub = {"HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}", "HF_HUB_CACHE": str(tmp_path / "hub")}
        try:
            environment = os.environ | hub | {"HF_HUB_OFFLINE": "0", "no_proxy": "127.0.0.1"}
            done = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True, timeout=60)
        finally:
            over.set()
            server.shutdown()
    assert done.stdout.decode().strip() == "le chat voit le chien"
    assert "hub did not supply it" in last_line(victims.Outcome(done.returncode, done.stderr.decode(), 0, 0))


def test_a_run_never_takes_the_data_of_another(project, error_of, monkeypatch):
    make_plan = adaptation.make_plan

    def after_another_run(*arguments):
        ida_nmt.filter(domains={"ui": "data/generic"})
        return make_plan(*arguments)

    monkeypatch.setattr(adaptation, "make_plan", after_another_run)
    assert "Another run has put other data" in error_of(ADAPT)


def test_training_keeps_its_data_when_that_is_prepared_again(scratch, cli, monkeypatch):
    cli(f"{TRAIN} --output unbroken")
    train = Training._train

    def after_another_run(*arguments):
        ida_nmt.prepare(merges=20)
        train(*arguments)

    monkeypatch.setattr(Training, "_train", after_another_run)
    cli(f"{TRAIN} --output out")
    assert weights("out") == weights("unbroken")


def test_a_base_that_is_replaced_during_a_run(scratch, error_of, monkeypatch):
    make_plan = adaptation.make_plan

    def after_another_run(*arguments):
        ida_nmt.train(max_steps=1, overwrite=True)
        return make_plan(*arguments)

    monkeypatch.setattr(adaptation, "make_plan", after_another_run)
    assert "replaced while they were in use" in error_of(ADAPT)


def test_an_edit_of_the_project_file_is_never_served_a_stale_result(project, cli):
    def steps_used(output):
        cli(f"{ADAPT} --output {output}")
        return json.loads(Path("runs/fisher/fisher.json").read_text())["settings"]["steps"]

    cli("fisher --steps 2")
    assert steps_used("first") == 2  # the flag won over the file
    toy.write(Path("ida-nmt.toml"), toy.PROJECT.replace("steps = 5", "steps = 3").replace('"none"', '"default"'))
    assert steps_used("second") == 3
    assert json.loads(Path("runs/filtered/filter.json").read_text())["preset"] == "default"


def test_a_model_from_another_base_is_not_scored_unasked(scratch, cli, error_of):
    cli(ADAPT)
    cli(f"{TRAIN} --overwrite")
    assert "was not adapted from" in error_of("evaluate")
    cli("evaluate --adapted runs/adapted --beam-size 1")
