"""Against Sockeye 3.1.34 and Sockeye 2.3.24 themselves. scripts/check_sockeye.sh installs them, and runs this."""

import os
import subprocess
from pathlib import Path

import pytest
import sockeye_models as real
import toy
from test_sockeye import EXACT, assert_gives_its_own_output

import ida_nmt

pytestmark = pytest.mark.skipif("SOCKEYE3_PYTHON" not in os.environ, reason="run scripts/check_sockeye.sh")
UNTIED = "--weight-tying-type none --transformer-activation-type swish1"
POST_NORM = "--transformer-preprocess= --transformer-postprocess drn --weight-tying-type src_trg"


@pytest.fixture(scope="module")
def prepared(tmp_path_factory):
    return real.prepare(tmp_path_factory.mktemp("sockeye"))


def assert_sockeye_agrees(model, segmented):
    ours = ida_nmt.translate(segmented, model=model, **EXACT)
    assert real.translate(3, model, segmented) == ours
    assert len(set(ours)) > len(ours) / 2


@pytest.mark.parametrize("version", [3, 2])
@pytest.mark.parametrize("options", ["", UNTIED, POST_NORM], ids=["default", "untied", "post-norm"])
def test_train_there_adapt_here_serve_there(prepared, tmp_path, version, options):
    model = real.train(version, prepared, tmp_path / "model", options)
    assert_gives_its_own_output(model)
    truecasers = [prepared / "truecase.source", prepared / "truecase.target"]
    shared = {"project": prepared.parents[1] / "ida-nmt.toml", "runs": tmp_path / "runs"}
    flags = {"model": model, "bpe_codes": prepared / "bpe.codes", "truecaser": truecasers}
    adapted = ida_nmt.adapt(**shared, **flags, max_forgetting="off", dev_lines=10)["output"]
    assert ida_nmt.export(**shared, format="sockeye")["model"] == adapted
    assert_sockeye_agrees(tmp_path / "runs/export/sockeye", (model / "greedy.en").read_text().splitlines())


def test_sockeye_runs_a_model_that_we_trained(scratch):
    ida_nmt.export(format="sockeye", output="served")
    segmented = Path("runs/prepared/train.en").read_text().splitlines()[:40]
    assert_sockeye_agrees(Path("served"), segmented)
    assert real.translate(3, "served", segmented) == ida_nmt.translate(segmented, model="runs/base", **EXACT)


@pytest.mark.parametrize(
    ("options", "feature"),
    [
        ("--decoder ssru_transformer", "SSRU"),
        ("--lhuc all", "LHUC"),
        ("-sf {0} -vsf {0} --source-factors-combine sum", "source factors"),
    ],
)
def test_other_features_are_refused_by_name(prepared, tmp_path, options, feature):
    source = toy.write(tmp_path / "text", "a b c\n" * 600)
    data = "-s", source, "-t", source, "-vs", source, "-vt", source, "-o", tmp_path / "model"
    real.run(3, "train", *data, *real.SIZES.split(), "--max-updates", 1, *options.format(source).split())
    with pytest.raises(ida_nmt.IdaError, match=feature):
        ida_nmt.translate("a", model=tmp_path / "model", pretokenized=True)


def test_the_recipe(tmp_path):
    toy.write_prose_corpora(tmp_path / "data")
    gentle = toy.SCRATCH_PROJECT.replace("lr = 2e-3", "lr = 1e-4").replace("forgetting = 100", 'forgetting = "off"')
    toy.write(tmp_path / "ida-nmt.toml", gentle)
    command = ["bash", Path(__file__).parents[1] / "recipes/sockeye/run.sh", "en", "fr", *real.SIZES.split()]
    done = subprocess.run(command, input="The bird, sees the cat.\n", cwd=tmp_path, capture_output=True, text=True)
    assert done.stdout == "Le oiseau, voit le chat.\n", done.stderr[-3000:]
