import json
import shutil
import subprocess
import sys
from pathlib import Path

import ctranslate2
import pytest
import torch
import toy
import transformers

import ida_nmt

LINES = ["The cat, sees the red house. Small bird 3 eats bread.", "", "The dog <b>eats</b> %s bread."]
SERVE = """
import json, sys, ida_nmt
print(json.dumps(ida_nmt.Translator(sys.argv[1]).translate(json.loads(sys.argv[2]))))
assert "torch" not in sys.modules
"""


@pytest.mark.parametrize("precision", ["int8", "float32"])
def test_a_moved_export_serves_the_whole_pipeline_without_torch(scratch, cli, precision, tmp_path):
    expected = ida_nmt.translate(LINES, compute_type=precision)
    cli(f"export --format ctranslate2 --compute-type {precision} --output served")
    moved = shutil.move("served", tmp_path / "moved")
    shutil.rmtree("runs")
    served = subprocess.run([sys.executable, "-c", SERVE, moved, json.dumps(LINES)], capture_output=True, text=True)
    assert served.returncode == 0, served.stderr
    assert json.loads(served.stdout) == expected == ida_nmt.translate(LINES, model=moved)
    assert ctranslate2.Translator(str(moved)).compute_type.startswith(precision)


@pytest.mark.parametrize("name", ["t5", "marian-deep", "m2m100", "nllb"])
def test_stock_ctranslate2_and_transformers_agree_on_the_exports(tiny_models, name, tmp_path):
    options = {"model": tiny_models[name], "source_lang": "en", "target_lang": "fr", "compute_type": "float32"}
    for kind in "hf", "ctranslate2":
        ida_nmt.export(format=kind, output=tmp_path / kind, **options)
    tokenizer = transformers.AutoTokenizer.from_pretrained(tmp_path / "hf")
    oracle = transformers.AutoModelForSeq2SeqLM.from_pretrained(tmp_path / "hf")
    source = tokenizer("translate English to French: " * (name == "t5") + "the cat sees the dog").input_ids
    banned = {"suppress_tokens": [tokenizer.pad_token_id], "forced_eos_token_id": None} if "marian" in name else {}
    (generated,) = oracle.generate(
        torch.tensor([source]), min_new_tokens=8, max_new_tokens=8, use_cache=False, **banned
    )
    expected = tokenizer.convert_ids_to_tokens(generated[1:])
    forced = {"m2m100": ["__fr__"], "nllb": ["fra_Latn"]}.get(name, [])
    assert expected[: len(forced)] == forced
    (result,) = ctranslate2.Translator(str(tmp_path / "ctranslate2")).translate_batch(
        [tokenizer.convert_ids_to_tokens(source)], [forced], beam_size=1, min_decoding_length=8, max_decoding_length=8
    )
    assert result.hypotheses[0] == expected
    lines = ["the cat sees the dog"]
    assert ida_nmt.Translator(tmp_path / "ctranslate2").translate(lines) == ida_nmt.translate(lines, **options)


def test_an_export_replaces_nothing_unasked_and_names_what_fits(project, cli, error_of):
    for _ in range(2):
        assert json.loads(cli("export --json").stdout)["output"].endswith("runs/export/ctranslate2")
    assert "--overwrite" in error_of("export --compute-type float32")
    assert "Choose ctranslate2 or hf" in error_of("export --format sockeye", 2)
    assert "holds the model to export" in error_of("export --output base", 2)
    assert "left alone" in error_of("export --output data")
    assert "can only translate" in error_of("adapt --model runs/export/ctranslate2")
    scores = json.loads(cli("evaluate --adapted runs/export/ctranslate2 --json").stdout)["scores"]
    assert scores["adapted"]["generic"]["bleu"] == pytest.approx(scores["base"]["generic"]["bleu"], abs=1)


def test_nllb_keeps_its_codes_from_training_to_export(tiny_models, project, cli):
    toy.write(Path("ida-nmt.toml"), toy.PROJECT.replace('"base"', f"'{tiny_models['nllb']}'"))
    cli("adapt --max-steps 20 --dev-lines 3 --max-forgetting off --gradient-checkpointing")
    cli("export")
    assert ida_nmt.Translator("runs/export/ctranslate2")._translator.engine.tokenizer.forced_pieces == ["fra_Latn"]
    tokenizer = transformers.AutoTokenizer.from_pretrained("runs/adapted")
    assert (tokenizer.src_lang, tokenizer.tgt_lang) == ("eng_Latn", "fra_Latn")
    forced = transformers.GenerationConfig.from_pretrained("runs/adapted").forced_bos_token_id
    assert tokenizer.convert_ids_to_tokens(forced) == "fra_Latn"
