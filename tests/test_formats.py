"""Bilingual files: whatever is written in a format must be read back from it."""

import csv
import gzip
import io
import json
import os
import random
from pathlib import Path
from xml.sax.saxutils import escape

import openpyxl
import polib
import pytest
from sacrebleu import utils as sacrebleu_utils
from toy import write

import ida_nmt
from ida_nmt import IdaError

PIECES = ["word", "été", "R&D", "a < b", '"so"', "l'eau", "x;y", "1,5", "|", "日本語", "%s", "{n}", "\\n", "😀", "=1"]


def random_pairs(seed):
    draw = random.Random(seed)
    return [
        tuple(f"{start} " + " ".join(draw.choices(PIECES, k=draw.randint(1, 6))) for start in (f"S{line}", f"T{line}"))
        for line in range(draw.randint(3, 40))
    ]


def tmx(*units):
    return f'<?xml version="1.0"?>\n<tmx version="1.4"><header/><body>\n{"".join(units)}</body></tmx>\n'


def tu(texts, attributes=""):
    variants = "".join(f'<tuv xml:lang="{tag}"><seg>{text}</seg></tuv>' for tag, text in texts.items())
    return f"<tu{attributes}>{variants}</tu>\n"


def xliff_1(*units):
    return (
        '<xliff version="1.2" xmlns="urn:oasis:names:tc:xliff:document:1.2">'
        f'<file source-language="en-US" target-language="fr"><body>\n{"".join(units)}</body></file></xliff>'
    )


def trans_unit(source, target, attributes=""):
    return f'<trans-unit id="1"{attributes}><source>{source}</source><target>{target}</target></trans-unit>\n'


def xliff_2(pairs):
    units = "".join(
        f'<unit id="u"><segment><source>{escape(a)}</source><target>{escape(b)}</target></segment></unit>\n'
        for a, b in pairs
    )
    return (
        '<xliff version="2.0" xmlns="urn:oasis:names:tc:xliff:document:2.0" srcLang="en" trgLang="FR">'
        f'<file id="f">{units}</file></xliff>'
    )


def wmt_xml(pairs):
    source, target = (
        "".join(f'<seg id="{number}">{escape(text)}</seg>\n' for number, text in enumerate(side))
        for side in zip(*pairs, strict=True)
    )
    return f'<dataset><doc><src lang="en"><p>{source}</p></src><ref lang="fr"><p>{target}</p></ref></doc></dataset>'


def po(pairs):
    catalog = polib.POFile()
    catalog.metadata = {"Content-Type": "text/plain; charset=UTF-8"}
    catalog.extend(polib.POEntry(msgid=source, msgstr=target) for source, target in pairs)
    return str(catalog)


def table(rows, separator):
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows(rows)
    return text.getvalue()


def workbook(**sheets):
    book, content = openpyxl.Workbook(), io.BytesIO()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(content)
    return content.getvalue()


def records(pairs):
    return [{"id": 7, "translation": {"fr": target, "en": source}} for source, target in pairs]


def titled(pairs):
    return [["Export of 2 May"], [], ["Key", "French (France)", "ENGLISH"], *(["k", b, a] for a, b in pairs)]


WRITERS = {
    "a.tmx": lambda pairs: tmx(*(tu({"FR-fr": escape(b), "de": "-", "EN": escape(a)}) for a, b in pairs)),
    "a.xlf": lambda pairs: xliff_1(*(trans_unit(escape(a), escape(b)) for a, b in pairs)),
    "a.xliff": xliff_2,
    "a.xml": wmt_xml,
    "a.po": po,
    "bare.tsv": lambda pairs: "".join(f"{a}\t{b}\n" for a, b in pairs),
    "excel.tsv": lambda pairs: table(titled(pairs), "\t"),
    "a.csv": lambda pairs: table([("source", "target"), *pairs], ","),
    "titled.CSV": lambda pairs: table(titled(pairs), ";"),
    "a.xlsx": lambda pairs: workbook(Notes=[["Read me"]], Memory=titled(pairs)),
    "a.jsonl": lambda pairs: "".join(json.dumps(record) + "\n" for record in records(pairs)),
    "a.json": lambda pairs: json.dumps(records(pairs), indent=1, ensure_ascii=False),
}


@pytest.fixture
def extract(tmp_path):
    def run(name, content, **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return ida_nmt.extract(tmp_path / name, **{"source_lang": "en", "target_lang": "fr"} | options)

    return run


@pytest.mark.parametrize("name", WRITERS)
def test_what_is_written_is_read(extract, name):
    for seed in range(12):
        pairs = random_pairs(seed)
        content = WRITERS[name](pairs)
        if isinstance(content, str):
            content = content.encode(["utf-8", "utf-8-sig", "utf-16"][seed % 3])
        assert extract(name, content)["pairs"] == pairs
        assert extract(f"{name}.gz", gzip.compress(content))["pairs"] == pairs


@pytest.mark.parametrize("name", ["a.tmx", "a.xlf", "a.xliff", "a.xml", "a.json", "a.xlsx"])
def test_a_cut_off_file_is_never_read_in_part(extract, name):
    content = WRITERS[name](random_pairs(1))
    for cut in random.Random(0).sample(range(1, len(content) - 1), 25):
        with pytest.raises(IdaError, match=name):
            extract(name, content[:cut])


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.tmx", tmx(tu({"en": "a", "fr": "b"}), tu({"en": "R&D", "fr": "c"})), "line 4: the XML is damaged"),
        ("a.csv", 'en,fr\na,b\nc,"d', "line 3: a quoted cell is cut off"),
        ("a.csv", "en,fr\na,b\nc,d,e\n", "line 3: 3 cells"),
        ("a.csv", "fr\nOui, merci\nNon\n", "only one column"),
        ("a.jsonl", '{"en": "a", "fr": "b"}\n{"en": "a", "f', "line 2: the JSON is damaged"),
        ("a.tsv", "en\tfr\nsummer\tété\n".encode("cp1252"), "line 2: not UTF-8.*--encoding"),
        ("a.tmx", tmx(tu({"en": "a", "de": "b"})), "has no fr text"),
        ("a.tmx", tmx(tu({"en": "a" * 100_001, "fr": "b"})), "line 3: a segment has over 100,000"),
        ("a.tmx", tmx(tu({"en": "<hi>" * 40 + "a" + "</hi>" * 40, "fr": "b"})), "line 3: nested over 32"),
        ("a.tsv", "en\tfr\n" + "{" * 40 + "\tb", "line 2: nested over 32"),
        ("a.jsonl", '{"en": "a", "fr": ' + "[" * 100_000, "line 1: nested over"),
    ],
    ids=range(11),
)
def test_bad_files_name_the_place_and_the_cause(extract, name, content, message):
    with pytest.raises(IdaError, match=message):
        extract(name, content)


def test_regions_are_never_merged_unasked(extract):
    content = tmx(tu({"en": "mail", "fr-FR": "e-mail"}), tu({"en": "shop", "FR-ca": "magasiner"}))
    with pytest.raises(IdaError, match="holds FR-ca and fr-FR"):
        extract("a.tmx", content)
    assert extract("a.tmx", content, target_lang="fr_CA")["pairs"] == [("shop", "magasiner")]
    assert len(extract("a.tmx", content, merge_regions=True)["pairs"]) == 2


def test_inline_codes_stay_and_breaks_become_a_space(extract):
    text = 'R&amp;D&#x1E;one\ntwo <bpt i="1">&lt;b&gt;</bpt>bold<ept i="1">&lt;/b&gt;</ept> R&amp;D'
    assert extract("a.tmx", tmx(tu({"en": text, "fr": "x"})))["pairs"] == [("R&D one two <b>bold</b> R&D", "x")]
    coded = 'a <g id="1">b</g><x id="2"/>'
    assert extract("a.xlf", xliff_1(trans_unit(coded, coded)))["pairs"] == [(coded, coded)]


def test_skipped_units_are_counted_by_reason(extract):
    fuzzy = trans_unit("c", "d").replace("<target>", '<target state="needs-review-translation">')
    units = trans_unit("a", "b"), trans_unit("e", ""), trans_unit("f", "g", ' translate="no"'), fuzzy
    (report,) = extract("a.xlf", xliff_1(*units))["files"]
    assert (report["read"], report["skipped"]) == (1, {"untranslated": 1, "locked": 1, "fuzzy": 1})


def test_sheets_columns_and_encodings_can_be_chosen(extract):
    book = workbook(Old=[["x", "y", "z"], ["1", "2", "3"]], New=[["x", "y", "z"], ["4", "5", "6"]])
    with pytest.raises(IdaError, match="Old, New with --sheet"):
        extract("a.xlsx", book)
    assert extract("a.xlsx", book, sheet="new", columns="z,x")["pairs"] == [("6", "4")]
    assert extract("a.csv", "1;summer;été\n".encode("cp1252"), columns="B,3", encoding="cp1252")["pairs"] == [
        ("summer", "été")
    ]


def test_entities_are_not_fetched(extract, tmp_path):
    secret = write(tmp_path / "secret.txt", "hidden")
    declared = f'<!DOCTYPE tmx [<!ENTITY e SYSTEM "{secret.as_uri()}">]>\n<tmx'
    with pytest.raises(IdaError, match="the entity &e; is not expanded"):
        extract("a.tmx", tmx(tu({"en": "a &e;", "fr": "b"})).replace("<tmx", declared))


def test_sgml(extract, tmp_path):
    def sgml(kind, *texts):
        segments = "".join(f'<seg id="{number}">{text}</seg>\n' for number, text in enumerate(texts))
        return f'<{kind}>\n<doc docid="d">\n{segments}</doc>\n</{kind}>\n'

    write(tmp_path / "t-ref.fr.sgm", sgml("refset", "R&D", "b"))
    assert extract("t-src.en.sgm", sgml("srcset", "1 < 2", "a"))["pairs"] == [("1 < 2", "R&D"), ("a", "b")]
    with pytest.raises(IdaError, match="the other file lacks segment 1"):
        extract("t-src.en.sgm", sgml("srcset", "a"))


def test_sacrebleu_names(tmp_path, monkeypatch):
    english, french = write(tmp_path / "src", "Hello\n"), write(tmp_path / "ref", "Bonjour\n")
    monkeypatch.setattr(sacrebleu_utils, "get_source_file", lambda name, pair: english)
    monkeypatch.setattr(sacrebleu_utils, "get_reference_files", lambda name, pair: [french])
    assert ida_nmt.extract("sacrebleu:wmt14", source_lang="en", target_lang="fr")["pairs"] == [("Hello", "Bonjour")]
    with pytest.raises(IdaError, match="has no en-ja"):
        ida_nmt.extract("sacrebleu:wmt14", source_lang="en", target_lang="ja")


def test_the_command(tmp_path, cli, error_of):
    path = write(tmp_path / "a.tmx", tmx(tu({"en": "a\tb", "fr": "é"}), tu({"en": "c", "fr": ""})))
    flags = "--source-lang en --target-lang fr"
    result = cli(f"extract {path} {flags}")
    assert result.stdout == "a b\té\n"
    assert "1 pairs read, 1 skipped (1 untranslated)" in result.stderr
    assert "the corpus itself" in error_of(f"extract {path} {flags} --output {path}", status=2)


SAMPLES = Path(os.environ.get("IDA_NMT_SAMPLES", Path(__file__).parents[2] / "shared/data/formats"))


@pytest.mark.skipif(not SAMPLES.is_dir(), reason="needs the sample files of other tools, in IDA_NMT_SAMPLES")
@pytest.mark.parametrize(
    ("name", "languages", "count"),
    [
        ("dgt-utf16.tmx", "en fr", 19),
        ("mymemory.tmx", "en ru", 113),
        ("translate-toolkit.tmx", "en ca", 259),
        ("omegat-1.1.tmx", "en fr", 5),
        ("lisa-inline-utf16.tmx", "en fr", 7),
        ("symfony-1.2.fr.xlf", "en fr", 116),
        ("trados-1.2.sdlxliff", "en fr", 14),
        ("matecat-2.0.xlf", "en ja", 14),
        ("oasis-2.0.xlf", "en fr", 2),
        ("gnome-calculator.fr.po", "en fr", 786 + 2 - 1),  # with plurals, without the credits
        ("polib-latin9.po", "en fr", 5),
        ("polib-utf8.po", "en es", 732 + 19),
        ("newsdiscussdev2015-enfr", "en fr", 1500),
        ("wmt-sample-src-ref-first-docs.xml", "en ha", 317),
        ("alma-first500.is-en.jsonl", "is en", 500),
        ("alma-array.is-en.json", "is en", 1000),
        ("paracrawl-v7-first500.en-fr.tsv", "en fr", 500),
    ],
)
def test_files_of_other_tools(name, languages, count):
    source, target = languages.split()
    assert len(ida_nmt.extract(SAMPLES / name, source_lang=source, target_lang=target)["pairs"]) == count
