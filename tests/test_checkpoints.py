import json
import shutil
from pathlib import Path

import pytest
import torch
import toy
import transformers
from safetensors.torch import load_file
from test_transformer import TINY, assert_same_logits, load_oracle, random_batch

from ida_nmt import IdaError
from ida_nmt.checkpoints.folder import ModelFolder
from ida_nmt.workspace.fingerprint import fingerprint


def assert_same_weights(first, second):
    assert first.keys() == second.keys()
    assert all(torch.equal(first[name], second[name]) for name in first)


@pytest.mark.parametrize("name", TINY)
def test_changed_weights_survive_saving_for_us_and_for_transformers(tiny_models, name, tmp_path):
    model = ModelFolder(str(tiny_models[name]), "en", "fr")
    weights = {key: tensor + torch.randn_like(tensor) / 50 for key, tensor in model.weights().items()}
    model.save(tmp_path, weights, {})
    saved = ModelFolder(str(tmp_path))
    assert (saved.source_lang, saved.target_lang, saved.prefix) == ("en", "fr", model.prefix)
    assert saved.manifest["lineage"][0]["weights"] == model.weights_fingerprint
    assert_same_weights(saved.weights(), weights)
    assert_same_logits(saved, random_batch(saved, 0))
    assert (tmp_path / "model.safetensors").stat().st_mode == (tmp_path / "config.json").stat().st_mode


def test_pickled_sharded_and_half_precision_folders(tiny_models, tmp_path):
    model = ModelFolder(str(tiny_models["marian"]), "en", "fr")
    oracle = load_oracle(model.path)
    pickled, sharded, half = (
        shutil.copytree(model.path, tmp_path / name, ignore=shutil.ignore_patterns("*.safetensors")) for name in "abc"
    )
    torch.save(oracle.state_dict(), pickled / "pytorch_model.bin")
    oracle.save_pretrained(sharded, max_shard_size="100KB")
    assert len(list(sharded.glob("*.safetensors"))) > 1
    for folder in pickled, sharded:
        assert_same_weights(ModelFolder(str(folder), "en", "fr").weights(), model.weights())

    oracle.half().save_pretrained(half)
    (tmp_path / "saved").mkdir()
    ModelFolder(str(half), "en", "fr").save(tmp_path / "saved", model.weights(), {})
    assert load_oracle(tmp_path / "saved").dtype == torch.float32


def test_a_pickle_cannot_run_code(tiny_models, tmp_path):
    class Touches:
        def __reduce__(self):
            return Path.touch, (tmp_path / "touched",)

    shutil.copy(tiny_models["t5"] / "config.json", tmp_path)
    torch.save({"shared.weight": Touches()}, tmp_path / "pytorch_model.bin")
    with pytest.raises(IdaError, match="more than tensors"):
        ModelFolder(str(tmp_path), "en", "fr")
    assert not (tmp_path / "touched").exists()


def test_weights_that_do_not_fit_the_config(tiny_models, tmp_path):
    folder = shutil.copytree(tiny_models["t5"], tmp_path / "model")
    config = json.loads((folder / "config.json").read_text())
    toy.write(folder / "config.json", json.dumps(config | {"num_layers": 5}))
    with pytest.raises(IdaError, match="do not fit"):
        ModelFolder(str(folder), "en", "fr").weights()


def test_a_newer_format_is_refused(tiny_models, tmp_path):
    folder = shutil.copytree(tiny_models["t5"], tmp_path / "model")
    toy.write(folder / "ida-nmt.json", '{"format_version": 2}')
    with pytest.raises(IdaError, match="Upgrade ida-nmt"):
        ModelFolder(str(folder), "en", "fr")


def test_t5_prefix(tiny_models, tmp_path):
    path = str(tiny_models["t5"])
    assert ModelFolder(path, "EN-gb", "fr_CA").prefix == "translate English to French: "
    with pytest.raises(IdaError, match=r"no fr-en translation task \(it lists en-fr\)"):
        ModelFolder(path, "fr", "en")
    model = ModelFolder(path, "fr", "en", "into English: ")
    model.save(tmp_path, model.weights(), {})
    assert ModelFolder(str(tmp_path)).prefix == "into English: "
    assert load_file(tmp_path / "model.safetensors").keys() == load_file(model.path / "model.safetensors").keys()


def test_marian_language_tokens(tiny_models, tmp_path):
    with pytest.raises(IdaError, match="translates en to fr, not en to de"):
        ModelFolder(str(tiny_models["marian"]), "en", "de")
    codes = [">>fra<<", ">>pt<<", ">>pt_BR<<", ">>srp_Cyrl<<", ">>srp_Latn<<"]
    path = str(toy.write_marian(tmp_path / "multi", codes, ("eng", "ine")))
    for target, prefix in ("fr", ">>fra<<"), ("pt", ">>pt<<"), ("pt-br", ">>pt_BR<<"), ("pt-PT", ">>pt<<"):
        assert ModelFolder(path, "en", target).prefix == prefix
    for pair, message in (
        (("en", "it"), "no language token"),
        (("en", "sr"), "several"),
        (("de", "fr"), "not de"),
    ):
        with pytest.raises(IdaError, match=message):
            ModelFolder(path, *pair)

    model, oracle = ModelFolder(path, "en", "fr"), transformers.AutoTokenizer.from_pretrained(path)
    source, target = "the cat opens ☃ the file", "le chat ouvre le fichier"
    expected = oracle(f">>fra<< {source}", text_target=target)
    assert model.tokenizer.encode_sources([source]) == [expected.input_ids]
    assert model.tokenizer.encode_targets([target]) == [expected.labels]
    assert model.tokenizer.decode(expected.labels) == target


def test_a_literal_end_token_does_not_end_the_sentence(tiny_models):
    for name in "google-t5/t5-small", str(tiny_models["t5"]), str(tiny_models["marian"]):
        tokenizer = ModelFolder(name, "en", "fr").tokenizer
        (ids,) = tokenizer.encode_sources(["the </s> cat"])
        assert ids.index(tokenizer.end_id) == len(ids) - 1


@pytest.mark.parametrize(("name", "codes"), [("m2m100", ("en", "fr")), ("nllb", ("eng_Latn", "fra_Latn"))])
def test_language_codes_are_placed_as_transformers_places_them(tiny_models, name, codes):
    model, (source, target) = ModelFolder(str(tiny_models[name]), "en-GB", "fra"), ("the cat", "le chat ouvre")
    oracle = transformers.AutoTokenizer.from_pretrained(model.path, src_lang=codes[0], tgt_lang=codes[1])
    expected = oracle(source, text_target=target)
    assert model.tokenizer.encode_sources([source]) == [expected.input_ids]
    assert model.tokenizer.encode_targets([target]) == [expected.labels]
    assert model.tokenizer.decode(expected.labels) == target


def test_nllb_codes_by_script(tiny_models):
    path = str(tiny_models["nllb"])
    for tag, code in ("zh", "zho_Hans"), ("zh-TW", "zho_Hant"), ("ar", "arb_Arab"), ("ar-Latn", "arb_Latn"):
        assert ModelFolder(path, "en", tag).prefix == f"eng_Latn {code}"
    with pytest.raises(IdaError, match="no code for de"):
        ModelFolder(path, "en", "de")
    with pytest.raises(IdaError, match="Did you mean 'fra_Latn'"):
        _ = ModelFolder(path, "en", "fr", "eng_Latn fra_Latm").tokenizer


@pytest.mark.parametrize(
    ("name", "stored"), [("t5", "b91155764730b10c78b56e5d44f5586c"), ("marian", "2774195dc8bc6f70df449f27d3bfbec5")]
)
def test_configs_keep_the_fingerprints_that_stored_results_hold(tiny_models, name, stored):
    """Taken with release 0.1.0. Were they to change, its runs would pass for runs from another model."""
    assert fingerprint(ModelFolder(str(tiny_models[name]), "en", "fr").config.switches()) == stored
