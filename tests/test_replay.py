"""Distillation, self-replay, and domains that arrive one after another."""

import json
import shutil
from contextlib import suppress
from pathlib import Path

import pytest
import torch
import toy
from test_commands import lines, snapshot
from test_transformer import random_batch

import ida_nmt
from ida_nmt.checkpoints.folder import ModelFolder
from ida_nmt.corpus.generic_text import generic_text
from ida_nmt.corpus.pairs import text_key
from ida_nmt.stages.replay import text_parts
from ida_nmt.training import distillation
from ida_nmt.training.store import read_events
from ida_nmt.workspace.project import Project

LAW = {"the": "le", "and": "et", "red": "rouge", "bread": "pain", "bird": "ecran", "eats": "ouvre"}


def manifest(folder):
    return json.loads(Path(folder, "ida-nmt.json").read_text())


def add_law():
    for split, count in ("train", 600), ("dev", 60), ("test", 60):
        toy.write_pairs(Path("data/law", split), toy.sentences(LAW, count, split))


@pytest.mark.parametrize(("share", "weight", "smoothing"), [(0.7, 2, 0), (1, 1, 0.1), (0, 3, 0.1)])
def test_distillation_is_cross_entropy_against_the_blended_target(tiny_models, monkeypatch, share, weight, smoothing):
    monkeypatch.setattr(distillation, "_LIKELIEST", 10_000)
    model = ModelFolder(str(tiny_models["t5"]), "en", "fr")
    teacher, student = model.network(), model.network().eval()
    student.source_embedding.data *= 1.2
    batch = [each._replace(rehearsed=bool(index % 2)) for index, each in enumerate(random_batch(model, 0))]
    actual = student(batch, smoothing, distillation.Distillation(teacher, share, weight, [2]).targets(batch))

    expected = 0
    for example in batch:
        logits = student.logits([example])
        target = torch.eye(logits.shape[1])[torch.as_tensor(example.target).long()]
        if example.rehearsed:
            target = target.lerp(teacher.logits([example]).index_fill(1, torch.tensor([2]), -1e9).softmax(-1), share)
        loss = torch.nn.functional.cross_entropy(logits, target, reduction="sum", label_smoothing=smoothing)
        expected += loss * (weight if example.rehearsed else 1)
    torch.testing.assert_close(actual, expected, rtol=1e-4, atol=0)
    ours, theirs = (torch.autograd.grad(loss, student.decoder.norm.weight)[0] for loss in (actual, expected))
    assert (ours - theirs).norm() < 1e-3 * theirs.norm()


def test_source_text_alone_curbs_forgetting(project, error_of):
    options = {"generic": {"text": "data/generic/train.en"}, "max_forgetting": "off", "checkpoint_interval": 60}
    replayed = ida_nmt.adapt(**options)["dev_bleu"]
    plain = ida_nmt.adapt(mix_ratio=0, ewc_lambda=0, output="plain", **options)["dev_bleu"]
    assert replayed["base"]["agreement"] == pytest.approx(100)
    assert replayed["adapted"]["agreement"] > plain["adapted"]["agreement"] + 10
    scores = ida_nmt.evaluate(adapted=["plain", "runs/adapted"], beam_size=1)["scores"]
    assert scores["adapted"]["generic"]["bleu"] > scores["generation-1"]["generic"]["bleu"] + 10

    result = ida_nmt.evaluate(generic=options["generic"], beam_size=1)
    assert result["verdict"] == "inconclusive" and 0 < result["agreement"]["adapted"] < 100
    assert "has 0 usable lines" in error_of("fisher --generic-text data/ui/dev.en")


def test_rehearsed_text_holds_nothing_that_is_measured(project):
    generic = {"text": ["data/generic/train.en", "data/generic/test.en"], "test": "data/generic/test"}
    parts = text_parts(Project(source_lang="en", target_lang="fr", generic=generic))
    keys = [set(map(text_key, part)) for part in (*parts, lines("data/generic/test.en"))]
    assert all(keys) and len(set.union(*keys)) == sum(map(len, keys))


def test_the_built_in_sample_is_large_and_varied():
    sample = list(generic_text(Project(source_lang="en-GB", target_lang="de")))
    assert len(set(sample)) > 2000
    assert len({word for line in sample for word in text_key(line).split()}) > 6000


def test_a_new_domain_needs_no_data_of_the_earlier_ones(project, cli):
    add_law()
    cli("adapt --checkpoint-interval 60")
    first = snapshot("runs/adapted")
    shutil.move("data/ui", "away")
    later = "adapt --model runs/adapted --domain law=data/law --checkpoint-interval 60"
    assert "Fisher information that" in cli(f"{later} --ewc-lambda 1 --mix-ratio 0").stderr
    cli(f"{later} --ewc-lambda 0 --mix-ratio 0 --output unprotected")
    cli(f"{later} --ewc-lambda 0 --output reminded")
    carried = Path("runs/adapted/fisher/fisher.json")
    stored = carried.read_text()
    carried.write_text(stored.replace("word_counts", "unknown"))
    assert "reminders:" not in cli(f"{later} --ewc-lambda 0 --output not-reminded").stderr
    carried.write_text(stored)
    assert snapshot("runs/adapted") == first
    assert [each["domains"] for each in manifest("runs/adapted-2")["lineage"]] == [[], ["all"], ["ui"]]

    shutil.move("away", "data/ui")
    result = ida_nmt.evaluate(beam_size=1)
    assert [Path(name).name for name in result["models"].values()] == ["base", "adapted", "adapted-2"]
    assert list(result["changes"]) == ["generation-1", "adapted"]
    others = ida_nmt.evaluate(adapted=["unprotected", "not-reminded", "reminded"], beam_size=1)["scores"]
    _, unprotected, not_reminded, reminded = (scores["ui"]["bleu"] for scores in others.values())
    assert result["scores"]["adapted"]["ui"]["bleu"] > unprotected + 5
    assert reminded > not_reminded + 5
    assert "adapted-2" in cli("translate", stdin="the cat").stderr
    cli("adapt --max-steps 2 --max-forgetting off --overwrite")
    assert "adapted-2" not in cli("translate", stdin="the cat").stderr


def test_one_customers_model_owes_nothing_to_another_and_holds_no_text(project, error_of):
    add_law()
    options = {"max_steps": 5, "max_forgetting": "off"}
    ida_nmt.adapt(domains={"ui": "data/ui", "law": "data/law"}, only="ui", output="one", **options)
    ida_nmt.adapt(domains={"ui": "data/ui"}, output="alone", runs="elsewhere", **options)
    assert manifest("one")["domains"] == ["ui"] and "law" not in json.dumps(manifest("one"))
    assert manifest("one")["data"]["ui"] == manifest("alone")["data"]["ui"]
    stored = b"".join(snapshot("one").values())
    assert not any(line.encode() in stored for side in ("en", "fr") for line in lines(f"data/ui/train.{side}")[:100])
    assert "Did you mean 'ui'" in error_of("adapt --only uii", status=2)


def test_stopping_when_generic_quality_drops(project):
    # With a warm-up, the model forgets by degrees, and some checkpoints come before the budget is spent.
    plain = {"mix_ratio": 0, "ewc_lambda": 0, "warmup_steps": 30, "patience": 0}
    with suppress(ida_nmt.NothingBetterError):  # whether one of those beats the base is chance
        ida_nmt.adapt(stop_on_forgetting=True, max_forgetting=30, checkpoint_interval=2, **plain)
    (metrics,) = Path("runs").glob("adapted*/metrics.jsonl")
    base, *earlier, last = (event for event in read_events(metrics) if event["event"] == "validation")
    assert earlier and last["step"] < 60 and {each["share"] for each in (*earlier, last)} == {1}
    assert last["bleu"]["generic"] < base["bleu"]["generic"] - 30 <= min(each["bleu"]["generic"] for each in earlier)


def test_balanced_subsampling(project):
    ida_nmt.adapt(domain_pairs=50, mix_ratio=1, upsample=2, max_steps=2, max_forgetting="off")
    assert {name: each["trained"] for name, each in manifest("runs/adapted")["data"].items()} == {
        "ui": 50,
        "generic": 100,
    }
