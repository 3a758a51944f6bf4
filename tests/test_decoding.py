import dataclasses

import pytest
import torch
import toy
import transformers
from test_transformer import PAIRS, TINY, load_oracle

from ida_nmt import IdaError
from ida_nmt.checkpoints.folder import ModelFolder
from ida_nmt.decoding import cache
from ida_nmt.decoding.engine import Decoding, Engine
from ida_nmt.decoding.translator import RAN_ON, SPLIT, Translator
from ida_nmt.models.transformer.network import Example

EXACT = Decoding(beam_size=1, compute_type="float32")


@pytest.mark.parametrize("name", TINY)
def test_the_exported_model_scores_as_ours_does(tiny_models, name):
    model = ModelFolder(str(tiny_models[name]), "en", "fr")
    source, target = toy.sentences(toy.GENERIC, 1, 0)[0]
    example = Example(*model.tokenizer.encode_sources([source]), *model.tokenizer.encode_targets([target]))
    logits = model.network().eval().logits([example])
    if model.config.frozen_id is not None:
        logits[:, model.config.frozen_id] = -torch.inf
    expected = logits.log_softmax(-1)[range(len(example.target)), example.target]
    sides = zip(model.pieces, (example.source, example.target[:-1]), strict=True)
    tokens = [[[pieces[id_] for id_ in ids]] for pieces, ids in sides]
    (scored,) = Engine(model, EXACT)._decode._ct2.score_batch(*tokens)
    assert scored.log_probs == pytest.approx(expected.tolist(), abs=1e-3)


@pytest.mark.parametrize("name", ["google-t5/t5-small", "google/flan-t5-small"])
def test_real_t5_translates_as_transformers_does(name):
    model, sources = ModelFolder(name, "en", "fr"), [source for source, _ in PAIRS]
    tokenizer = transformers.AutoTokenizer.from_pretrained(model.path)
    inputs = tokenizer([model.prefix + source for source in sources], padding=True, return_tensors="pt")
    expected = load_oracle(model.path).generate(**inputs, max_new_tokens=60)
    assert Translator(model, EXACT).translate(sources) == tokenizer.batch_decode(expected, skip_special_tokens=True)


def test_order_blank_lines_and_thread_count_are_kept(toy_project):
    model, threads = ModelFolder(str(toy_project / "base")), torch.get_num_threads()
    weights = model.weights()
    translator = Translator(model, Decoding(beam_size=4), weights)
    lines = [source for source, _ in toy.sentences(toy.GENERIC, 150, 7)]
    lines[3:3] = ["", "  "]
    together = translator.translate(lines)
    assert together[3:5] == ["", ""]
    assert together[:20] == [translator.translate([line])[0] for line in lines[:20]]
    assert torch.get_num_threads() == threads
    assert all(torch.equal(tensor, weights[name]) for name, tensor in model.weights().items())


def test_nothing_is_cut_silently(tiny_models):
    model = ModelFolder(str(tiny_models["marian"]), "en", "fr")
    (long,) = Translator(model, EXACT).translate(["the cat " * 40])
    assert {SPLIT, RAN_ON} <= set(long.flags)  # random weights never stop
    translator = Translator(model, dataclasses.replace(EXACT, pretokenized=True))
    with pytest.raises(IdaError, match=r"input, line 2: .* more than the model's 64"):
        translator.translate(["the cat", "the cat " * 40])
    assert translator.translate(["the cat sees the dog " * 5])[0].flags == (RAN_ON,)


def test_the_cache_serves_only_the_same_model_text_and_decoding(toy_project, tiny_models, tmp_path, monkeypatch):
    started = []
    monkeypatch.setattr(cache, "Translator", lambda *args: started.append(args) or Translator(*args))
    trained, untrained = (
        ModelFolder(str(toy_project / "base")),
        ModelFolder(str(tiny_models["marian"]), "en", "fr"),
    )
    prefixed = ModelFolder(str(toy_project / "base"), prefix="red")
    calls = [(trained, EXACT, "the cat"), (untrained, EXACT, "the cat"), (prefixed, EXACT, "the cat")]
    calls += [(trained, EXACT, "the dog"), (trained, Decoding(beam_size=2), "the cat")]
    results = [cache.CachedTranslator(model, how, tmp_path).translate([line], "x") for model, how, line in calls * 2]
    assert len(started) == len(calls)
    assert results[: len(calls)] == results[len(calls) :]
