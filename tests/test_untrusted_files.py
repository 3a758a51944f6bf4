"""No model folder or corpus makes us run its code, or read other files."""

import json
import shutil
import zipfile
from pathlib import Path

import openpyxl
import pytest
import toy
from sockeye_models import STORED

import ida_nmt

LANGUAGES = {"source_lang": "en", "target_lang": "fr"}


@pytest.fixture
def secret(tmp_path):
    return toy.write(tmp_path / "elsewhere/secret", "SECRET")


@pytest.mark.parametrize("name", ["generation_config.json", "added_tokens.json", "fisher/fisher.json"])
def test_a_link_out_of_a_model_folder_is_refused(project, error_of, secret, name):
    (link := Path("base", name)).parent.mkdir(exist_ok=True)
    link.unlink(missing_ok=True)
    link.symlink_to(secret)
    assert f"{name} links to a file outside" in error_of("export --format hf")


def test_links_to_the_folder_and_within_it_are_followed(project):
    Path("base/model.safetensors").rename("base/weights.00001")
    Path("base/model.safetensors").symlink_to("weights.00001")
    Path("link").symlink_to("base")
    assert ida_nmt.translate("the cat sees the dog", model="link") == ["le chat voit le chien"]


def test_an_index_names_no_shard_outside_its_folder(project, error_of):
    Path("base/model.safetensors").rename("outside.safetensors")
    index = {"weight_map": {"model.shared.weight": "../outside.safetensors"}}
    toy.write(Path("base/model.safetensors.index.json"), json.dumps(index))
    assert "base/outside.safetensors" in error_of("translate", stdin="the cat")


def test_code_that_a_config_names_is_not_run(project):
    toy.write(Path("base/custom.py"), "open('ran', 'w')")
    for name, key in ("config.json", "AutoModelForSeq2SeqLM"), ("tokenizer_config.json", "AutoTokenizer"):
        config = json.loads(Path("base", name).read_text()) | {"auto_map": {key: "custom.Custom"}}
        toy.write(Path("base", name), json.dumps(config))
    assert ida_nmt.translate("the cat sees the dog") == ["le chat voit le chien"]
    ida_nmt.export(format="hf", output="out")
    assert not Path("ran").exists() and not Path("out/custom.py").exists()


def test_a_sockeye_config_builds_no_object(tmp_path):
    model = shutil.copytree(STORED / "sockeye3", tmp_path / "model")
    toy.write(model / "config", f"!!python/object/apply:os.mkdir ['{tmp_path / 'ran'}']")
    with pytest.raises(ida_nmt.IdaError, match="damaged"):
        ida_nmt.translate("a", model=model, pretokenized=True)
    assert not (tmp_path / "ran").exists()


def read_or_refused(path):
    try:
        return str(ida_nmt.extract(path, **LANGUAGES)["pairs"])
    except ida_nmt.IdaError as error:
        return str(error)


BODIES = {
    "tmx": '<tmx><body><tu><tuv lang="en"><seg>a</seg></tuv><tuv lang="fr"><seg>{}</seg></tuv></tu></body></tmx>',
    "xlf": '<xliff version="1.2"><file source-language="en" target-language="fr"><body><trans-unit>'
    "<source>a</source><target>{}</target></trans-unit></body></file></xliff>",
    "xml": '<dataset><doc><src lang="en"><seg>a</seg></src><ref lang="fr"><seg>{}</seg></ref></doc></dataset>',
}


@pytest.mark.parametrize("ending", BODIES)
def test_xml_reads_no_other_file_and_does_not_swell(tmp_path, secret, ending):
    def read(declarations, text):
        return read_or_refused(toy.write(tmp_path / f"a.{ending}", declarations + BODIES[ending].format(text)))

    assert read("", "plain") == "[('a', 'plain')]"
    dtd = toy.write(tmp_path / "other.dtd", '<!ENTITY e "SECRET">')
    for doctype in f'[<!ENTITY e SYSTEM "{secret}">]', f'SYSTEM "{dtd}"', f'[<!ENTITY % p SYSTEM "{dtd}">%p;]':
        for text in "b &e;", 'b <x id="&e;"/>':
            assert "SECRET" not in read(f"<!DOCTYPE x {doctype}>", text)
    included = f'b <i:include xmlns:i="http://www.w3.org/2001/XInclude" parse="text" href="{secret}"/>'
    assert "SECRET" not in read("", included)
    laughs = '<!ENTITY e0 "ha">' + "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(8))
    for text in "b &e8;", 'b <x id="&e8;"/>':
        assert "line 1" in read(f"<!DOCTYPE x [{laughs}]>", text)


def test_a_workbook_reads_no_other_file(tmp_path, secret):
    workbook = openpyxl.Workbook()
    for row in ["English", "French"], ["a", "PLACE"]:
        workbook.active.append(row)
    workbook.save(tmp_path / "plain.xlsx")
    doctype = f'<!DOCTYPE x [<!ENTITY e SYSTEM "{secret}">]>'.encode()
    with zipfile.ZipFile(tmp_path / "plain.xlsx") as plain, zipfile.ZipFile(tmp_path / "a.xlsx", "w") as crafted:
        for name in plain.namelist():
            content = plain.read(name)
            crafted.writestr(name, doctype + content.replace(b"PLACE", b"b &e;") if b"PLACE" in content else content)
    assert "PLACE" in read_or_refused(tmp_path / "plain.xlsx")
    assert not {"SECRET", "PLACE"} & set(read_or_refused(tmp_path / "a.xlsx").replace("'", " ").split())


def test_a_catalog_that_holds_a_path_is_not_taken_for_that_file(tmp_path):
    other = toy.write(tmp_path / "other.po", 'msgid "a"\nmsgstr "SECRET"\n')
    assert "SECRET" in read_or_refused(other)
    assert "SECRET" not in read_or_refused(toy.write(tmp_path / "a.po", str(other)))
