import json
import random
from pathlib import Path

import pytest
from test_formats import tmx, tu
from toy import write, write_pairs

import ida_nmt
from ida_nmt.corpus import paper_rules
from ida_nmt.corpus.language_id import language_id
from ida_nmt.corpus.profile import Side

GOOD = ("The children are playing in the garden.", "Les enfants jouent dans le grand jardin.")
PLANTED = {
    "empty": (GOOD[0], ""),
    "length_ratio": (GOOD[0], "Les enfants jouent dehors."),
    "overlap": (GOOD[0], GOOD[0]),
    "language": (GOOD[0], "Die Kinder spielen draußen im großen Garten."),
}


def lines(path):
    return Path(path).read_text().splitlines()


@pytest.mark.parametrize("copies", [1, 700], ids=["one process", "several processes"])
def test_the_papers_rules(tmp_path, monkeypatch, cli, copies):
    monkeypatch.chdir(tmp_path)
    kept = [(f"{number} {GOOD[0]}", f"{number} {GOOD[1]}") for number in range(copies)]
    write_pairs(tmp_path / "raw", [pair for good in kept for pair in (good, *PLANTED.values())])
    result = cli("filter raw --output clean --preset paper --source-lang en --target-lang fr --json")
    counts = json.loads(result.stdout)["counts"]["corpus"]
    assert counts == {"read": 5 * copies, "kept": copies} | dict.fromkeys(PLANTED, copies)
    assert list(zip(lines("clean.en"), lines("clean.fr"), strict=True)) == kept
    rejects = [json.loads(line) for line in lines("clean.rejects.jsonl")[:4]]
    assert {each["reason"]: (each["source"], each["target"]) for each in rejects} == PLANTED
    assert [each["line"] for each in rejects] == [2, 3, 4, 5]


def test_the_limits_themselves_pass():
    def lengths_differ(*texts):
        return paper_rules.lengths_differ(*map(Side, texts))

    def is_copy(*texts):
        return paper_rules.overlaps(*map(Side, texts))

    assert not lengths_differ("a b", "a b c") and lengths_differ("a b c", "a b c d e")
    ten = "a b c d e f g h i j"
    assert not is_copy(ten, "a b c d e f g x y z") and is_copy(ten, "a b c d e f g h y z")


def test_dev_and_test_are_neither_filtered_nor_trained_on(project):
    leaked = lines("data/generic/test.en")[0]
    write_pairs(Path("data/ui/train"), [GOOD, (leaked.upper() + "!", "fuite")])
    write_pairs(Path("data/ui/test"), [PLANTED["overlap"][::-1], PLANTED["language"][::-1]])
    counts = ida_nmt.filter()["counts"]["ui"]
    assert (counts["in_dev_or_test"], counts["kept"]) == (2, 0)
    assert ida_nmt.evaluate(beam_size=1)["lines"]["ui"] == 2


def test_a_corpus_is_never_filtered_onto_itself(project, error_of):
    before = lines("data/ui/train.en")
    assert "the corpus itself" in error_of("filter data/ui/train --output data/ui/train", status=2)
    assert "left alone" in error_of("filter --output data")
    assert lines("data/ui/train.en") == before


def reasons(folder, corpus, target_lang="fr"):
    """By source and target, why each rejected pair went."""
    ida_nmt.filter(corpus=corpus, output=folder / "out", source_lang="en", target_lang=target_lang)
    rejects = map(json.loads, lines(folder / "out.rejects.jsonl"))
    return {(each["source"], each["target"]): each["reason"] for each in rejects}


def test_the_default_rules(tmp_path):
    clean = [
        GOOD,
        ("OK", "OK"),
        ("Microsoft Office", "Microsoft Office"),
        ("Undo", "Annuler la saisie"),
        ("Copy %s to %d", "Vers %2$d, copier %1$s"),
        ("Open in Disks", "Ouvrir dans Disques"),
    ]
    noise = {
        ("Delete %s now?", "Supprimer maintenant ?"): "placeholders",
        ("We could not open the door.", "We could not open the door."): "untranslated",
        ("Nous avons fermé la porte.", "We have closed the door."): "swapped",
        ("The birds are singing in the trees.", "Die Vögel singen in den Bäumen."): "language",
        ("The train to the coast leaves early in the morning.", "Le train pour la"): "cut_off",
        GOOD: "duplicate",
    }
    assert reasons(tmp_path, write_pairs(tmp_path / "raw", [*noise, *clean])) == noise


def test_a_language_without_spaces(tmp_path):
    clean = [
        ("The file could not be saved.", "ファイルを保存できませんでした。"),
        ("Cancel", "キャンセル"),
        ("Please enter your name and your address.", "名前と住所を入力してください。"),
    ]
    noise = {
        ("The meeting will be held in the large room on Monday morning.", "会議は"): "cut_off",
        ("今日はとても良い天気ですね。", "The weather is very nice today."): "swapped",
    }
    path = write(tmp_path / "a.tsv", "en\tja\n" + "".join(f"{a}\t{b}\n" for a, b in [*clean, *noise]))
    assert reasons(tmp_path, path, "ja") == noise


def test_of_conflicting_translations_the_newest_wins(tmp_path):
    dated = {"Enregistrer": "20240101", "Sauvegarder": "20250101", "Sauver": "20230101"}
    units = (tu({"en": "Save", "fr": text}, f' changedate="{day}T120000Z"') for text, day in dated.items())
    assert reasons(tmp_path, write(tmp_path / "a.tmx", tmx(*units))) == {
        ("Save", "Enregistrer"): "superseded",
        ("Save", "Sauver"): "superseded",
    }


def test_language_scores_of_many_texts_are_py3langids_of_each():
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    oracle, generator = LanguageIdentifier.from_model_file(MODEL_FILE), random.Random(0)
    words = ["the", "ÉTÉ", "Straße", "日本語です", "привет", "aaaaaaaa", "l'eau", "12", "e\u0301", "😀", "", "mother"]
    texts = [" ".join(generator.choices(words, k=generator.randrange(9))) for _ in range(300)]
    labels = list(oracle.nb_classes)
    for text, scores in zip(texts, language_id().scores(texts), strict=True):
        expected = dict(oracle.rank(text))
        if max(expected.values()) < -1e30:
            assert not scores.any()
            continue
        best = {label: scores[column] for column, label in sorted(enumerate(labels), key=lambda each: scores[each[0]])}
        assert best == pytest.approx(expected, rel=1e-4)
