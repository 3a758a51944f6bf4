import json
import shutil
from pathlib import Path

import pytest
import toy
from safetensors.torch import load_file

import ida_nmt
from ida_nmt.stages.scratch.run import Training
from ida_nmt.training.store import RunStore

SHORT = {"max_steps": 30, "checkpoint_interval": 10, "dropout": 0.1}


def test_a_new_model_takes_and_gives_raw_text(scratch, cli):
    assert json.loads(Path("runs/base/ida-nmt.json").read_text())["result"]["dev_bleu"] > 80
    lines = ["The cat, sees the red house.", "", "The dog <b>eats</b> %s bread, ½.", "Small bird 3 eats bread."]
    done = cli("translate", stdin="\n".join(lines)).stdout.splitlines()
    assert [done[0], done[1], done[3]] == ["Le chat, voit le rouge maison.", "", "Petit oiseau 3 mange pain."]
    assert all(span in done[2] for span in ("<b>", "</b>", "%s", "½"))
    assert "nothing to do" in cli("train").stderr


def test_the_headline_commands_adapt_it(scratch, cli):
    for command in (
        "filter",
        "fisher",
        "adapt --max-steps 200 --lr 5e-3 --checkpoint-interval 200 --mix-ratio 0 --ewc-lambda 1e-4",
    ):
        cli(command)
    scores = json.loads(cli("evaluate --json").stdout)["scores"]
    assert scores["adapted"]["ui"]["bleu"] > scores["base"]["ui"]["bleu"] + 20
    assert "züg" in Path("runs/evaluation/adapted.ui.fr").read_text("utf-8")


def test_a_resumed_run_equals_an_unbroken_one(scratch, monkeypatch):
    unbroken = ida_nmt.train(output="unbroken", **SHORT)
    save = RunStore.save_state

    def interrupted(store, trainer):
        if trainer.counters.step == 20:
            raise KeyboardInterrupt
        save(store, trainer)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(RunStore, "save_state", interrupted)
        ida_nmt.train(output="resumed", **SHORT)
    with pytest.raises(ida_nmt.IdaError, match="--seed was 1"):
        ida_nmt.train(output="resumed", seed=2, **SHORT)
    assert ida_nmt.train(output="resumed", **SHORT)["target_tokens"] == unbroken["target_tokens"] > 0
    assert Path("resumed/model.safetensors").read_bytes() == Path("unbroken/model.safetensors").read_bytes()


def test_early_stopping_and_averaging(scratch, monkeypatch):
    # Five checkpoints, the last two without a gain; and then the averages of the best two and three.
    perplexities, kept, save = iter([9, 5, 4, 6, 7, 3, 3.5]), {}, RunStore.add_checkpoint

    def keeping(store, checkpoints, weights, *arguments, **changes):
        kept[store.step] = weights["source_embedding"].clone()
        save(store, checkpoints, weights, *arguments, **changes)

    monkeypatch.setattr(Training, "_perplexity", lambda self: next(perplexities))
    monkeypatch.setattr(RunStore, "add_checkpoint", keeping)
    result = ida_nmt.train(output="out", checkpoint_interval=2, patience=2, average=3)
    assert (result["steps"], result["averaged"]) == (10, [4, 6])
    assert load_file("out/model.safetensors")["source_embedding"].allclose((kept[4] + kept[6]) / 2, atol=1e-6)


def test_prepared_data_keeps_its_settings_and_follows_the_data(scratch, cli):
    assert "nothing to do" in cli("train").stderr
    cli("prepare --merges 60")
    assert "training data differs" in cli("train", 1).stderr
    assert json.loads(Path("runs/prepared/prepared.json").read_text())["most_merges"] == 60
    toy.write_pairs(Path("data/generic/train"), toy.prose(toy.GENERIC, 500, 1))
    assert "training data differs" in cli("train", 1).stderr
    assert json.loads(Path("runs/prepared/prepared.json").read_text())["most_merges"] == 70


def test_mistakes(scratch, error_of):
    assert "multiple of the 5 heads" in error_of("train --heads 5", 2)
    assert "translates en to fr, not en to de" in error_of("translate --target-lang de", stdin="a")
    shutil.rmtree("runs")
    assert "No model is set" in error_of("translate", 2, stdin="a")
    Path("ida-nmt.toml").unlink()
    assert "needs generic training data" in error_of("prepare --source-lang en --target-lang fr", 2)
