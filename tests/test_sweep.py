import json
import random
from functools import partial
from pathlib import Path

import pytest
import toy

import ida_nmt
from ida_nmt.experiments import runner, sweep
from ida_nmt.scoring.selection import pareto_frontier
from ida_nmt.stages.adapt import AdaptSettings
from ida_nmt.training.loop import Trainer
from ida_nmt.workspace.atomic import exclusive
from ida_nmt.workspace.configuration import configure

SERIES = """
[sweep]
max_steps = 20
[sweep.series]
plain = {mix_ratio = 0, ewc_lambda = 0}
EWC = {mix_ratio = 0, ewc_lambda = [10, 0.0]}
Fisher = {figure = "fisher", mix_ratio = 0, ewc_lambda = 10, fisher_steps = 2}
"""


def test_a_sweep_shares_runs_resumes_and_equals_adapt(project, cli, error_of, monkeypatch):
    toy.write(Path("ida-nmt.toml"), toy.PROJECT + SERIES)
    cli("sweep --select plain --no-test")
    result = json.loads(cli("sweep --json").stdout)
    plain, strong, again, short = (point["run"] for point in result["points"])
    assert plain == again and len(result["runs"]) == 3
    assert result["changes"][strong]["generic"]["bleu"] > result["changes"][plain]["generic"]["bleu"]
    assert plain in result["frontier"] and {strong, short} & set(result["frontier"])
    assert json.loads(Path("runs/sweep/fisher-2/fisher.json").read_text())["settings"]["steps"] == 2
    assert {"trade-off.png", "fisher.svg", "report.html"} <= {path.name for path in Path("runs/sweep").iterdir()}

    ida_nmt.adapt(mix_ratio=0, ewc_lambda=10, max_steps=20)
    weights = [Path(folder, "model.safetensors").read_bytes() for folder in ("runs/adapted", f"runs/sweep/{strong}")]
    assert weights[0] == weights[1]

    with monkeypatch.context() as patch:
        patch.delattr(Trainer, "_step")
        assert ida_nmt.sweep()["changes"] == result["changes"]
    toy.write(Path("ida-nmt.toml"), toy.PROJECT.replace("2e-3", "1e-3") + SERIES)
    assert "--lr was 0.002" in error_of("sweep --select plain")
    assert ida_nmt.sweep(select="plain", overwrite=True, test=False)["runs"][plain] != result["runs"][plain]


def test_lists_as_flags_and_a_run_that_gives_no_model(project, cli):
    printed = cli("sweep --lr 1e-12,2e-3 --max-steps 30 --no-test").stdout
    assert "no model" in printed and "“sweep, lr 0.002”" in printed


def test_a_run_that_another_process_has_taken_is_waited_for(tmp_path, monkeypatch):
    claim, finished = exclusive(tmp_path / "first.claim"), []
    claim.__enter__()
    monkeypatch.setattr(runner.time, "sleep", lambda seconds: seconds and claim.__exit__(None, None, None))
    runner.finish_all({name: partial(finished.append, name) for name in ("first", "second")}, tmp_path)
    assert finished == ["second", "first"]


def test_mistakes_show_before_anything_is_trained(project, error_of):
    assert "lr: Input should be greater than 0" in error_of("sweep --lr 1e-3,-1", status=2)
    many = ",".join(map(str, range(1, 41)))
    assert "1,600 runs" in error_of(f"sweep --seed {many} --upsample {many}", status=2)
    assert not Path("runs").exists()


@pytest.mark.parametrize("seed", range(10))
def test_the_frontier_is_a_staircase_above_all_other_points(seed):
    draw = random.Random(seed)
    points = {str(name): (draw.randint(0, 9), draw.randint(0, 9)) for name in range(20)}
    frontier = sorted({points[name] for name in pareto_frontier(points)})
    assert [y for _, y in frontier] == sorted({y for _, y in frontier}, reverse=True)
    assert all(any(x <= a and y <= b for a, b in frontier) for x, y in points.values())


@pytest.mark.parametrize("recipe", sorted(Path(__file__).parents[1].glob("recipes/hasler2021/*.toml")), ids=str)
def test_the_recipes_are_valid(recipe):
    planned = sweep._planned(*configure(sweep.SweepSettings, recipe, {}))
    table = configure(AdaptSettings, recipe, {})[1]
    assert any(not (each := table.overridden(run.options)).mix_ratio and not each.ewc_lambda for _, run in planned)
