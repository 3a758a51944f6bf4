import json
from pathlib import Path

import pytest
from toy import write_pairs

import ida_nmt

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
    from ida_nmt.corpus.rules import is_copy, lengths_differ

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
