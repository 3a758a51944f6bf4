import re
import subprocess
import sys
from pathlib import Path

import pytest
from toy import write

import ida_nmt
from ida_nmt.stages.adapt import AdaptSettings
from ida_nmt.workspace.configuration import configure


def test_flags_beat_the_file_and_paths_start_where_they_are_written(tmp_path, monkeypatch):
    file = write(tmp_path / "sub/p.toml", '\ufeff[adapt]\r\nmix_ratio = "10:1"\r\nlr = 1\r\noutput = "out"\r\n')
    monkeypatch.chdir(tmp_path)
    configuration, settings = configure(AdaptSettings, file, {"lr": "2e-5", "fisher": "f", "seed": None})
    assert (settings.mix_ratio, settings.lr, settings.seed) == (10, 2e-5, 1)
    assert (settings.output, settings.fisher) == (tmp_path / "sub/out", tmp_path / "f")
    assert configuration.project.runs == tmp_path / "sub/runs"
    assert configure(AdaptSettings, None, {})[0].project.runs == tmp_path / "runs"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('modle = "x"', "unknown key 'modle'. Did you mean 'model'?"),
        ("[adapt]\newc_lamda = 1", "adapt: unknown key 'ewc_lamda'. Did you mean 'ewc_lambda'?"),
        ("[adpat]", "Did you mean 'adapt'?"),
        ('[domains.law]\ntrian = "x"', "domains.law: unknown key 'trian'. Did you mean 'train'?"),
        ('[domains]\nlaw = {train = {source = "x"}}', "both files"),
        ('[domains]\n"../law" = "x"', "cannot name a domain"),
        ('[domains]\nGeneric = "x"', "is taken"),
        ("[adapt]\nlr = -1", "adapt.lr: Input should be greater than 0, not -1."),
        ('[adapt]\nmix_ratio = "1:0"', "not a ratio"),
        ('[adapt]\nmax_forgetting = "none"', "or off"),
        ('source_lang = "English"', "not a language code"),
        ("\nmodel = x", "line 2"),
    ],
)
def test_mistakes_in_the_project_file(tmp_path, monkeypatch, error_of, text, message):
    monkeypatch.chdir(tmp_path)
    write(Path("ida-nmt.toml"), text)
    error = error_of("filter", status=2)
    assert "ida-nmt.toml" in error and message in error


def test_an_unknown_keyword_suggests_the_nearest():
    with pytest.raises(ida_nmt.UsageError, match="Did you mean 'max_steps'"):
        ida_nmt.adapt(max_step=3)


def test_init_writes_what_the_flags_say(project, cli, error_of):
    flags = "--model base --source-lang en --target-lang fr --generic data/generic"
    flags += " --domain ui=data/ui/train --domain ui=data/ui/dev --domain 'my app=data/ui'"
    assert "exists already" in error_of(f"init {flags}")
    cli(f"init {flags} --output other/p.toml")
    described = configure(AdaptSettings, "other/p.toml", {})[0].project
    assert Path(described.model) == Path("base").resolve()
    assert [entry.path.name for entry in described.domains["ui"].train] == ["train", "dev"]
    assert described.generic.test[0].path == Path("data/generic/test").resolve()
    assert described.domains["my app"].dev

    # The commented settings are valid, and are the defaults.
    text = re.sub(r"(?m)^# (\w+ = .*  # )", r"\1", Path("other/p.toml").read_text())
    settings = configure(AdaptSettings, write(Path("other/q.toml"), text), {})[1]
    assert "mix_ratio" in settings.model_fields_set
    assert settings.model_dump() == AdaptSettings().model_dump()


def test_the_command_line_starts_without_heavy_libraries():
    code = "import sys, ida_nmt_cli.main; print(sorted({'torch', 'ctranslate2', 'sacrebleu'} & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"
