"""Sockeye's folders, from samples that the real Sockeye 3.1.34 and 2.3.24 made."""

import json
import random
import shutil
from pathlib import Path

import pytest
import toy
from sockeye_models import STORED
from test_checkpoints import assert_same_weights

import ida_nmt
from ida_nmt.checkpoints.folder import ModelFolder
from ida_nmt.checkpoints.mxnet import read_mxnet

EXACT = {"pretokenized": True, "beam_size": 1, "compute_type": "float32"}
PIPELINE = {"bpe_codes": STORED / "bpe.codes", "truecaser": [STORED / "truecase.source", STORED / "truecase.target"]}
VERSIONS = [STORED / "sockeye3", STORED / "sockeye2"]


def assert_gives_its_own_output(model):
    assert (
        ida_nmt.translate(model / "greedy.en", model=model, **EXACT) == (model / "greedy.fr").read_text().splitlines()
    )


@pytest.mark.parametrize("model", VERSIONS, ids=["3", "2"])
def test_segmented_and_raw_text(model, tmp_path):
    assert_gives_its_own_output(model)
    raw = {"model": model, "source_lang": "en", "target_lang": "fr"}
    assert ida_nmt.translate("The dog, sees the bird.", **raw, **PIPELINE) == ["Le chien, voit le oiseau."]
    without_truecaser = ida_nmt.translate("The dog, sees the bird.", **raw, bpe_codes=PIPELINE["bpe_codes"])
    assert without_truecaser == ["Le chien, voit le oiseau."]
    with pytest.raises(ida_nmt.UsageError, match="--bpe-codes"):
        ida_nmt.translate("The cat.", **raw)
    with pytest.raises(ida_nmt.UsageError, match="did not make this model's vocabulary"):
        ida_nmt.translate("The cat.", **raw, bpe_codes=toy.write(tmp_path / "codes", "#version: 0.2\nt h\n"))


@pytest.mark.parametrize("model", VERSIONS, ids=["3", "2"])
def test_an_adapted_model_is_a_sockeye_3_folder_with_its_pipeline(model, tmp_path, monkeypatch, cli):
    monkeypatch.chdir(tmp_path)
    toy.write_prose_corpora(Path("data"))
    files = [f"--truecaser={STORED}/truecase.{side}" for side in ("source", "target")]
    data = ["--source-lang", "en", "--target-lang", "fr", "--generic", "data/generic", "--domain", "ui=data/ui"]
    cli(["init", f"--model={model}", f"--bpe-codes={STORED}/bpe.codes", *files, *data])
    for command in "filter --preset none", "fisher --steps 5":
        cli(command)
    cli("adapt --lr 5e-3 --decay --max-steps 120 --batch-tokens 300 --max-forgetting off --mix-ratio 0")
    assert json.loads(cli("evaluate --json").stdout)["change"]["ui"]["bleu"] > 10
    assert "ü" in json.loads(Path("runs/adapted/ida-nmt.json").read_text())["added_characters"]
    assert Path("runs/adapted/version").read_text() == "3.1.34"
    lines = ["The dog, eats the bread."]
    assert ida_nmt.Translator("runs/adapted").translate(lines) == ida_nmt.translate(lines) != lines
    cli("adapt --model runs/adapted --max-steps 2 --max-forgetting off")
    assert "generation-1" in cli("evaluate").stdout


def test_our_model_survives_the_way_through_sockeyes_format(scratch, error_of):
    ida_nmt.export(format="sockeye", output="served")
    weights = ModelFolder("served").weights()
    assert not weights.pop("output_bias").any()
    assert_same_weights(weights, ModelFolder("runs/base").weights())
    assert ida_nmt.translate("The cat, sees.", model="served") == ida_nmt.translate("The cat, sees.")
    assert "Choose ctranslate2 or sockeye" in error_of("export --format hf", 2)


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("config", "decoder_type: transformer", "decoder_type: ssru_transformer", "an SSRU decoder"),
        ("config", "num_source_factors: 1", "num_source_factors: 2", "source factors"),
        ("config", "use_lhuc: false", "use_lhuc: true", "LHUC"),
        ("config", "type: fixed", "type: learned", "learned positions"),
        ("config", "lhuc: false", "lhuc: !!python/object/apply:os.getcwd []", "is damaged"),
        ("version", "3.1.34", "1.18.115", "from Sockeye 1.18.115"),
    ],
)
def test_what_is_not_implemented_is_refused_by_name(tmp_path, file, old, new, message):
    model = shutil.copytree(VERSIONS[0], tmp_path / "model")
    toy.write(model / file, (model / file).read_text().replace(old, new))
    with pytest.raises(ida_nmt.IdaError, match=message):
        ModelFolder(str(model), "en", "fr")


def test_damaged_mxnet_files_give_an_error_or_arrays(tmp_path):
    data, generator, path = (VERSIONS[1] / "params.best").read_bytes(), random.Random(0), tmp_path / "params"
    for cut in 8, 30, 70, len(data) // 2, len(data) - 1:
        path.write_bytes(data[:cut])
        with pytest.raises(ida_nmt.IdaError, match="cut short"):
            read_mxnet(path)
    refused = 0
    for _ in range(100):
        changed = bytearray(data)
        changed[generator.randrange(16, 64)] = generator.randrange(256)
        path.write_bytes(changed)
        try:
            read_mxnet(path)
        except ida_nmt.IdaError:
            refused += 1
    assert refused > 50
