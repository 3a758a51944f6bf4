"""The commands from end to end, on the toy project."""

import json
import shutil
from pathlib import Path

import huggingface_hub
import pytest
import sacrebleu
import torch
import toy
import transformers
from safetensors.torch import load_file, save_file

import ida_nmt
from ida_nmt.training.loop import Trainer
from ida_nmt.training.store import RunStore
from ida_nmt.workspace.atomic import exclusive


def lines(path):
    return Path(path).read_text().splitlines()


def snapshot(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def events(folder, kind):
    return [event for event in map(json.loads, lines(f"{folder}/metrics.jsonl")) if event["event"] == kind]


def test_the_four_headline_commands(project, cli):
    cli("filter")
    cli("fisher --steps 20")
    adapted = cli("adapt --mix-ratio 1 --ewc-lambda 1e-5 --json")
    assert "steps 20" in adapted.stderr
    result, steps = json.loads(adapted.stdout), events("runs/adapted", "step")
    assert [event["step"] for event in steps] == list(range(1, 61))
    assert 60 * 190 < result["target_tokens"] <= 60 * 200
    assert result["train_seconds"] == steps[-1]["train_seconds"]
    assert not Path("runs/adapted.partial").exists()

    scores = json.loads(cli("evaluate --json").stdout)["scores"]
    assert scores["base"]["generic"]["bleu"] > 80
    assert scores["adapted"]["ui"]["bleu"] > scores["base"]["ui"]["bleu"] + 20
    expected = sacrebleu.corpus_bleu(lines("runs/evaluation/adapted.ui.fr"), [lines("data/ui/test.fr")])
    assert scores["adapted"]["ui"]["bleu"] == pytest.approx(expected.score)
    assert "Verdict: " in cli("evaluate").stdout
    assert cli("translate data/ui/test.en").stdout.splitlines() == lines("runs/evaluation/adapted.ui.fr")

    tokenizer = transformers.AutoTokenizer.from_pretrained("runs/adapted")
    inputs = tokenizer(lines("data/ui/test.en"), padding=True, return_tensors="pt")
    generated = transformers.AutoModelForSeq2SeqLM.from_pretrained("runs/adapted").generate(**inputs, max_length=30)
    ours = ida_nmt.translate(Path("data/ui/test.en"), beam_size=1, compute_type="float32")
    assert tokenizer.batch_decode(generated, skip_special_tokens=True) == ours


def test_mixing_and_ewc_each_curb_forgetting(project):
    def generic_bleu(name, **options):
        return ida_nmt.adapt(output=name, max_forgetting="off", **options)["dev_bleu"]["adapted"]["generic"]

    plain = generic_bleu("plain", mix_ratio=0, ewc_lambda=0)
    assert not Path("runs/fisher").exists()
    assert generic_bleu("mixed", mix_ratio="1:1", ewc_lambda=0) > plain + 10
    assert generic_bleu("ewc", mix_ratio=0, ewc_lambda=10) > plain + 10


def test_an_interpolation_is_saved_when_every_checkpoint_forgets(project):
    result = ida_nmt.adapt(mix_ratio=0, ewc_lambda=0, max_forgetting=30, checkpoint_interval=60)
    share, dev = result["chosen"]["share"], result["dev_bleu"]
    assert share < 1 and dev["base"]["generic"] - dev["adapted"]["generic"] <= 30
    ida_nmt.adapt(mix_ratio=0, ewc_lambda=0, max_forgetting="off", checkpoint_interval=60, output="whole")
    base, whole, saved = (load_file(f"{name}/model.safetensors") for name in ("base", "whole", "runs/adapted"))
    torch.testing.assert_close(saved, {name: base[name] + share * (whole[name] - base[name]) for name in base})


def test_nothing_better_exits_3_and_another_budget_needs_no_retraining(project, cli, monkeypatch):
    failed = cli("adapt --lr 1e-12 --max-steps 2 --json", status=3)
    assert json.loads(failed.stdout)["target_tokens"] > 0
    assert not Path("runs/adapted").exists()
    monkeypatch.delattr(Trainer, "_step")
    assert "no better than the base" in cli("adapt --lr 1e-12 --max-steps 2 --max-forgetting off").stderr


def test_early_stopping_and_the_clock(project):
    options = {"lr": 1e-12, "max_forgetting": "off", "max_steps": 100_000}
    assert ida_nmt.adapt(checkpoint_interval=2, patience=2, **options)["steps"] == 6
    timed = ida_nmt.adapt(checkpoint_interval=100_000, max_minutes=0.005, output="timed", **options)
    *_, before_last, last = [{"train_seconds": 0}, *events("timed", "step")]
    assert before_last["train_seconds"] < 0.3 <= last["train_seconds"] == timed["train_seconds"]


@pytest.mark.parametrize("moment", ["training", "saving"])
def test_a_resumed_run_equals_an_unbroken_one(project, monkeypatch, cli, error_of, moment):
    ida_nmt.adapt(output="unbroken", max_forgetting="off")
    step, commit = Trainer._step, RunStore.commit

    def interrupted_step(trainer, learners):
        if moment == "training" and trainer.counters.step == 40:
            raise KeyboardInterrupt
        return step(trainer, learners)

    def interrupted_commit(store, **changes):
        if changes.get("counters", {}).get("step") == 60:
            raise KeyboardInterrupt
        commit(store, **changes)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Trainer, "_step", interrupted_step)
        patch.setattr(RunStore, "commit", interrupted_commit)
        ida_nmt.adapt()
    assert not Path("runs/adapted").exists()
    assert "interrupted run with other inputs (--lr was 0.002)" in error_of("adapt --lr 1e-3")
    assert "Resuming from step 30" in cli("adapt --max-forgetting off").stderr
    assert Path("runs/adapted/model.safetensors").read_bytes() == Path("unbroken/model.safetensors").read_bytes()
    losses = [[event["loss"] for event in events(folder, "step")] for folder in ("runs/adapted", "unbroken")]
    assert losses[0] == losses[1]


def test_a_finished_model_is_never_replaced_unasked(project, cli, error_of):
    cli("adapt")
    before = snapshot("runs/adapted")
    assert "nothing to do" in cli("adapt").stderr
    assert "--seed was 1" in error_of("adapt --seed 2")
    assert "holds the model to adapt" in error_of(
        "adapt --model runs/adapted --output runs/adapted --overwrite", status=2
    )
    assert "left alone" in error_of("adapt --output data --overwrite")
    assert "not finite" in error_of("adapt --lr 1e30 --overwrite")
    assert "not finite" in error_of("adapt --lr 1e39 --max-steps 1 --max-forgetting off --overwrite")
    assert snapshot("runs/adapted") == before
    cli("adapt --seed 2 --overwrite")
    assert snapshot("runs/adapted") != before


def test_changed_data_is_never_served_a_stale_result(project, cli, error_of):
    cli("fisher --steps 3")
    fisher = snapshot("runs/fisher")
    toy.write_pairs(Path("data/ui/train"), toy.sentences({"file": "fichier", "opens": "ouvre"}, 50, 1))
    assert "filtered was made; making it again" in cli("adapt --max-steps 2 --max-forgetting off").stderr
    assert set(Path("runs/filtered/ui.en").read_text().split()) == {"file", "opens"}

    toy.write_pairs(Path("data/generic/train"), toy.sentences(toy.GENERIC, 500, 2))
    assert "the training data differs" in error_of("adapt --max-steps 2 --max-forgetting off")
    assert "making it again" in cli("adapt --max-steps 2 --max-forgetting off --overwrite").stderr
    assert snapshot("runs/fisher") != fisher


def test_a_fisher_file_from_other_weights(project, cli, error_of, tiny_models):
    cli(["fisher", "--model", str(tiny_models["marian"])])
    before = snapshot("runs/fisher")
    assert "from other weights" in error_of("adapt")
    assert "from other weights" in error_of("adapt --fisher runs/fisher/fisher.safetensors")
    assert snapshot("runs/fisher") == before


def test_missing_and_misaligned_files(project, cli, error_of):
    cli("filter")
    before = snapshot("runs/filtered")
    toy.write(Path("data/ui/train.fr"), "le fichier\n")
    assert "has 600 lines but" in error_of("filter")
    Path("data/ui/train.fr").unlink()
    assert "ui/train.fr" in error_of("adapt")
    assert snapshot("runs/filtered") == before
    assert "no project file" in error_of("adapt --project nowhere.toml")
    assert "no file" in error_of("translate nowhere.en")


def test_unusable_models(project, error_of, monkeypatch):
    def unreachable(*args, **options):
        raise ConnectionError("no route\nand many more lines")

    monkeypatch.setattr(huggingface_hub, "snapshot_download", unreachable)
    monkeypatch.setattr(huggingface_hub, "model_info", unreachable)
    assert "hub did not supply it (no route)" in error_of("adapt --model some/model")
    assert "no model folder" in error_of("adapt --model ./nowhere")
    assert "no config.json" in error_of("adapt --model data")
    assert "translates en to fr, not fr to en" in error_of("adapt --source-lang fr --target-lang en")
    shutil.copytree("base", "broken")
    weights = load_file("base/model.safetensors")
    save_file({name: tensor * torch.nan for name, tensor in weights.items()}, "broken/model.safetensors")
    assert "mean of nan" in error_of("fisher --model broken")
    Path("broken/model.safetensors").write_bytes(b"cut short")
    assert "is damaged" in error_of("fisher --model broken")


def test_two_runs_cannot_share_an_output(project, error_of):
    with exclusive(Path("runs/adapted").resolve()):
        assert "Another run" in error_of("adapt")


def test_flags_alone_without_generic_data(project, cli, error_of):
    Path("ida-nmt.toml").unlink()
    flags = "--model base --source-lang en --target-lang fr --domain ui=data/ui/train"
    other = error_of(f"adapt {flags} --source-lang fr --target-lang en", status=2)
    assert "general fr text" in other and "--generic-text FILE" in other and "sacrebleu:" in other
    cli(f"filter {flags} --preset none")
    cli(f"adapt {flags} --mix-ratio 0 --ewc-lambda 0 --max-forgetting off --max-steps 2")
    assert "Forgetting was not measured" in cli(f"evaluate {flags} --beam-size 1").stdout


def test_several_generic_sets_and_no_adapted_model(project):
    result = ida_nmt.evaluate(generic={"test": ["data/generic/test", "data/ui/dev"]})
    scores = result["scores"]["base"]
    assert list(result["scores"]) == ["base"]
    assert scores["generic"]["bleu"] == (scores["generic/generic"]["bleu"] + scores["generic/ui"]["bleu"]) / 2


def test_scoring_a_file_of_hypotheses(project, cli, error_of):
    for references in "--references data/ui/test.fr", "--test-set ui":
        scores = json.loads(cli(f"evaluate --hypotheses data/ui/test.fr {references} --json").stdout)["scores"]
        assert [each["bleu"] for each in scores["hypotheses"].values()] == [pytest.approx(100)]
        assert "has 600 lines and" in error_of(f"evaluate --hypotheses data/ui/train.fr {references}")


def test_translate(project, cli, error_of):
    Path("ida-nmt.toml").unlink()
    text = "the cat sees the dog\r\n\nthe bird eats\u2028the bread"
    printed = cli("translate --model base --block-lines 2", stdin=text).stdout
    assert printed == "le chat voit le chien\n\nle oiseau mange le pain\n"
    cli("translate --model base --output out.fr", stdin=text)
    assert "line 2" in error_of("translate --model base --output out.fr", stdin="the cat\n" + "dog " * 30_000)
    assert Path("out.fr").read_text() == printed
    assert ida_nmt.translate("the cat sees the dog", model="base") == ["le chat voit le chien"]
