"""Users' text comes through translation and training whole."""

import json
import random
from pathlib import Path

import pytest
import torch
import toy
import transformers
from test_transformer import TINY

import ida_nmt
from ida_nmt.checkpoints.folder import ModelFolder
from ida_nmt.checkpoints.growth import GrownModel
from ida_nmt.corpus.spans import find_spans
from ida_nmt.decoding.engine import Decoding
from ida_nmt.decoding.translator import PIECEWISE, Translator
from ida_nmt.models.transformer.network import Example
from ida_nmt.report.spreadsheet import write_tsv
from ida_nmt.scoring.survival import survival
from ida_nmt.text.protection import protect, protect_pair
from ida_nmt.text.sentences import join_sentences, split_sentences

SPANS = [
    *["%s", "%2$d", "%(name)s", "%.2f", "%1", "{0}", "{name}", "{{ user.name }}", "${HOME}", "%PRODUCTNAME"],
    *["<br/>", '<x id="1"/>', "</s>", "https://example.org/a?b=1&c=2", "/usr/share/doc", r"C:\Temp\a.txt"],
]
AT_RISK = ["≥", "±", "10⁶", "½", "µg", "™", "日本", "😀", "Łódź", "X1X", "~"]
WORDS = ["the", "file", "is", "open", "now,", "(see)", "naïve"]


@pytest.fixture(scope="module")
def t5():
    return ModelFolder("google-t5/t5-small", "en", "fr")


@pytest.fixture(scope="module")
def translate(t5):
    return Translator(t5, Decoding(beam_size=2)).translate


@pytest.mark.parametrize("span", SPANS)
def test_spans_are_found_whole(span):
    text = f"See {span}, please."
    assert [text[each.start : each.end] for each in find_spans(text)] == [span]


@pytest.mark.parametrize("text", ["50% of it, 5%de", "2 %-ige", "a < b and c > d", "and/or, mg/kg/day", "$5 million"])
def test_prose_holds_no_spans(text):
    assert find_spans(text) == []


def test_a_model_that_copies_gives_back_the_text(t5):
    """The tokenizer stands in for the model, so whatever it would lose must have been masked."""
    draw = random.Random(0)
    for _ in range(500):
        parts = draw.choices(SPANS + AT_RISK + WORDS * 4, k=draw.randint(1, 12))
        if draw.random() < 0.5:
            place = draw.randrange(len(parts))
            parts[place] = f"<b>{parts[place]}</b>"
        text = " ".join(parts)
        protected = protect(text, t5.alphabet)
        assert protected.restore(t5.tokenizer.read_back(protected.masked)) == text
        assert protected.assemble(lambda piece: piece) == text


def test_a_translation_that_breaks_the_spans_is_refused(t5):
    named = protect("Move {a} to {b} now", t5.alphabet)
    assert named.restore("Vers X2X, X1X") == "Vers {b}, {a}"
    assert [named.restore(broken) for broken in ("X1X", "X1X X2X X2X", "X1X X3X")] == [None] * 3
    for ordered in "Move %s to %d now", "A <b>bold</b> move":
        assert protect(ordered, t5.alphabet).restore("Vers X2X, X1X") is None


def test_training_sees_the_masks_of_translation(t5):
    source, target = protect_pair("Copy %1 to %2 now", "Vers %2, copier %1", t5.alphabet)
    assert (source, target) == (protect("Copy %1 to %2 now", t5.alphabet).masked, "Vers X2X, copier X1X")
    assert protect_pair("Take %d pills", "Prenez une pilule", t5.alphabet) == ("Take %d pills", "Prenez une pilule")


def test_sentences_add_up_to_their_paragraph():
    draw = random.Random(0)
    sentences = ["Dr. Lee came at 3 p.m. today.", "Is it <b>open</b>?", "See https://a.org/b.c?d=1 now!", "It rained."]
    for _ in range(50):
        chosen = draw.choices(sentences, k=draw.randint(1, 8))
        parts = split_sentences(" ".join(chosen), "en")
        assert [part.text for part in parts] == chosen
        assert join_sentences(parts, chosen) == " ".join(chosen)
    assert join_sentences(split_sentences("今日は雨です。明日は晴れです。", "ja"), ["Rain.", "Sun."]) == "Rain. Sun."


def test_real_translations_keep_every_span(translate):
    spans = SPANS + AT_RISK
    lines = translate([f"The value {span} was not found in the file." for span in spans])
    assert [span for span, line in zip(spans, lines, strict=True) if span not in line or "fichier" not in line] == []


def test_a_long_paragraph_comes_out_whole(translate):
    sentences = [f"The train leaves from platform {number} in the morning." for number in range(101, 131)]
    paragraph, blank = translate([" ".join(sentences), ""])
    assert (paragraph, paragraph.flags, blank) == (" ".join(translate(sentences)), (), "")
    assert all(str(number) in paragraph for number in range(101, 131))


def test_icu_branches_are_translated_in_place(translate):
    (line,) = translate(["You have {n, plural, one {# new message} other {# new messages}} today."])
    assert "{n, plural, one {# nouveau message} other {# nouveaux messages}}" in line and "Vous" in line


def test_a_model_that_cannot_copy_masks_is_flagged_and_loses_nothing(project, cli):
    result = cli("translate --json", stdin="the cat sees the dog\nthe cat sees the dog %s the bird eats the bread")
    assert json.loads(result.stdout) == {
        "translations": ["le chat voit le chien", "le chat voit le chien %s le oiseau mange le pain"],
        "flagged": [{"line": 2, "flags": [PIECEWISE]}],
    }
    assert "line 2: translated in pieces" in result.stderr


@pytest.mark.parametrize("name", [*TINY, "google-t5/t5-small"])
def test_a_grown_vocabulary_loads_in_transformers(tiny_models, tmp_path, name):
    base = ModelFolder(str(tiny_models.get(name, name)), "en", "fr")
    grown = GrownModel(base, {"œ": 9, "ï": 2}, tmp_path / "grown")
    text = "le chœt maïs"
    (ids,), (source,) = grown.tokenizer.encode_targets([text]), grown.tokenizer.encode_sources(["the cat"])
    tokenizer = transformers.AutoTokenizer.from_pretrained(grown.path)
    assert tokenizer(text_target=text)["input_ids"] == ids
    assert (
        tokenizer.decode(ids[base.config.forced_tokens :], skip_special_tokens=True)
        == grown.tokenizer.decode(ids)
        == text
    )
    oracle = transformers.AutoModelForSeq2SeqLM.from_pretrained(grown.path)
    expected = oracle(input_ids=torch.tensor([source]), labels=torch.tensor([ids])).logits[0]
    torch.testing.assert_close(grown.network().eval().logits([Example(source, ids)]), expected, atol=1e-3, rtol=1e-4)


def test_adapt_learns_to_write_a_character_that_the_base_lacks(project):
    for split, count in ("train", 600), ("dev", 60), ("test", 60):
        toy.write_pairs(Path("data/ui", split), toy.sentences(toy.DOMAIN | {"file": "œil"}, count, split))
    ida_nmt.adapt(max_steps=200, checkpoint_interval=200)
    assert "œil" in ida_nmt.translate("the small file sees the screen")[0].split()


def test_survival():
    assert survival("%s has 1,234.5 <b>MB</b>", "%s a 1 234,5 <b>Mo</b>") == dict.fromkeys(
        ("placeholders", "tags", "numbers"), True
    )
    assert survival("%s has 12 <b>MB</b>", "% s a 21 </b>Mo<b>") == dict.fromkeys(
        ("placeholders", "tags", "numbers"), False
    )


def test_spreadsheet_cells_stay_text(tmp_path):
    write_tsv(tmp_path / "a.tsv", ["a", "b"], [["=SUM(A1)", -1.5]])
    assert (tmp_path / "a.tsv").read_text("utf-8-sig") == "a\tb\n'=SUM(A1)\t-1.5\n"
