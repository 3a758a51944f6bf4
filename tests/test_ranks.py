"""Several processes under torchrun, on the CPU."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest
import torch
from safetensors.torch import load_file

ADAPT = "adapt --max-steps 6 --checkpoint-interval 6 --precision fp32 --max-forgetting off --dev-lines 5"


def start(command):
    launcher = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node", "2"]
    local = ["--standalone", "--local-addr", "127.0.0.1", "--rdzv-endpoint", "127.0.0.1:0"]
    arguments = [*launcher, *local, "-m", "ida_nmt_cli", *command.split(), "--device", "cpu", "--json"]
    environment = os.environ | {"GLOO_SOCKET_IFNAME": "lo"} if sys.platform == "linux" else None
    return psutil.Popen(arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, env=environment)


def on_two_ranks(command):
    output, log = (process := start(command)).communicate(timeout=300)
    assert process.returncode == 0, log
    return json.loads(output), log


def distance(first, second):
    first, second = load_file(first), load_file(second)
    return torch.cat([(first[name].float() - second[name].float()).flatten() for name in first]).norm()


def test_two_ranks_give_the_fisher_information_of_one(project, cli):
    one = json.loads(cli("fisher --precision fp32 --output one --json").stdout)  # of five steps: an odd number
    two, _ = on_two_ranks("fisher --precision fp32 --output two")
    assert two["raw_mean"] == pytest.approx(one["raw_mean"], rel=1e-5)
    torch.testing.assert_close(
        *(load_file(f"{name}/fisher.safetensors") for name in ("one", "two")), rtol=1e-3, atol=1e-4
    )


@pytest.mark.parametrize(
    "options",
    ["--accumulate 4", "--dropout 0 --batch-tokens 14 --accumulate 3"],
    ids=["whole batches, with dropout", "split batches, some of one sentence"],
)
def test_two_ranks_make_the_updates_of_one(project, cli, options):
    one = json.loads(cli(f"{ADAPT} {options} --output one --json").stdout)
    two, _ = on_two_ranks(f"{ADAPT} {options} --output two")
    assert two["target_tokens"] == one["target_tokens"]
    events = [map(json.loads, Path(name, "metrics.jsonl").read_text().splitlines()) for name in ("one", "two")]
    steps = [[(each["loss"], each["gradient_norm"]) for each in run if each["event"] == "step"] for run in events]
    torch.testing.assert_close(*map(torch.tensor, steps), rtol=1e-3, atol=0)
    moved = distance("one/model.safetensors", "base/model.safetensors")
    assert distance("one/model.safetensors", "two/model.safetensors") < 0.02 * moved


def test_training_resumes_after_a_rank_is_killed(scratch):
    command = "train --max-steps 150 --checkpoint-interval 20 --patience 0 --dropout 0.1 --output"
    on_two_ranks(f"{command} unbroken")
    process, deadline = start(f"{command} resumed"), time.monotonic() + 120
    while not Path("resumed.partial/state-40.safetensors").exists():
        assert process.poll() is None and time.monotonic() < deadline
        time.sleep(0.01)
    next(child for child in process.children() if child.environ().get("RANK") == "1").kill()
    process.communicate(timeout=120)
    assert process.returncode and not Path("resumed").exists()
    assert "Resuming from step" in on_two_ranks(f"{command} resumed")[1]
    assert Path("resumed/model.safetensors").read_bytes() == Path("unbroken/model.safetensors").read_bytes()
