import json
import random
from pathlib import Path

import pytest
import sacrebleu
import toy

import ida_nmt
from ida_nmt.corpus.labelled import DIALOGUE_COLUMNS, LABELLED_COLUMNS, Record, RecordFiles
from ida_nmt.scoring import word_metrics
from ida_nmt.stages.memory.recipe import PAPER_METHODS, Recipe
from ida_nmt.text.words import read_vectors, split_words
from ida_nmt.training.loop import Trainer
from ida_nmt.workspace.configuration import read_toml

WORDS = {"pets": ["cat", "dog", "bird", "fish"], "tools": ["saw", "axe", "nail", "file"]}
SETTINGS = """
vectors = "vectors.txt"
model = {hidden = 12, slots = 4, new_slots = 6}
training = {epochs = 4, batch_size = 16, lr = 0.02, fisher_steps = 3, patience = 0, precision = "fp32"}
"""
GENRES = "\n".join(f'domains.{name} = {{train = "pairs.jsonl", genre = "{name}"}}' for name in WORDS)


def labelled(count):
    """As MultiNLI has them. The label depends on a word of the genre."""
    generator = random.Random(0)
    for index in range(count):
        genre, place = generator.choice(list(WORDS)), generator.randrange(4)
        label = "-" if index == 5 else ("entailment", "neutral")[place % 2]
        yield {
            "genre": genre,
            "sentence1": f"Item {index}.",
            "sentence2": f"A {WORDS[genre][place]}.",
            "gold_label": label,
        }


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    generator = random.Random(0)
    lines = (
        " ".join([word, *(f"{generator.gauss():.3f}" for _ in range(8))]) for some in WORDS.values() for word in some
    )
    toy.write(Path("vectors.txt"), "\n".join(lines))
    toy.write(Path("pairs.jsonl"), "\n".join(map(json.dumps, labelled(500))))


def recipe(methods, task="classification", domains=GENRES):
    table = f"tables.t = {{domains = {list(WORDS)}, methods = {list(methods)}}}"
    return toy.write(Path("recipe.toml"), f'task = "{task}"{SETTINGS}{domains}\n{table}')


def test_every_row_of_the_papers_table(cli, error_of, monkeypatch):
    recipe([*PAPER_METHODS, "in-domain", "f+v+m+Frozen"])
    rows = json.loads(cli("memory run recipe.toml --json").stdout)["tables"]["t"]["rows"]
    scores = {
        method: {name: cell["score"] for name, cell in row["scores"]["accuracy"].items()}
        for method, row in rows.items()
    }
    assert scores["source"]["pets"] == scores["in-domain"]["pets"] == scores["progressive"]["pets"] == 100
    assert scores["F+M+V"]["tools"] == scores["multi-task"]["tools"] == scores["F+M+V+frozen"]["tools"] == 100
    assert max(scores[method]["tools"] for method in ("source", "F", "F+M", "EWC")) < 80  # they lack the words
    assert rows["F"]["scores"]["accuracy"]["tools"]["difference"]["p"] < 0.05
    assert rows["progressive"]["forgetting"] == {"accuracy": 0}
    assert (
        rows["source+no-memory"]["weights"] < rows["F"]["weights"] < rows["F+M"]["weights"] < rows["F+M+V"]["weights"]
    )
    assert sum(rows["F+M"]["attention"]["pets"]) == pytest.approx(1) and len(rows["F+M"]["attention"]["pets"]) == 2
    assert {"t-stages.png", "t-attention.svg"} <= {path.name for path in Path("runs/memory").iterdir()}

    toy.write(Path("new.csv"), "My pairs\n\nFirst;Second\nItem;A saw.\nItem;An axe\n")
    predict = "memory predict new.csv --columns first,second --model"
    assert cli(f"{predict} {rows['F+M+V']['model']}").stdout == "entailment\nneutral\n"
    toy.write(Path("gap.csv"), "first,second\nItem,\nItem,An axe\n")
    assert "line 2" in error_of(f"{predict} {rows['F']['model']}".replace("new", "gap"))
    assert "needs a --domain" in error_of(f"{predict} {rows['progressive']['model']}", 2)
    assert ida_nmt.memory_predict([("Item", "A dog.")], model=rows["progressive"]["model"], domain="pets") == [
        "neutral"
    ]

    with monkeypatch.context() as patch:
        patch.delattr(Trainer, "_step")
        assert "F+M+V+frozen" in cli("memory run recipe.toml").stdout
    text = recipe(["F", "EWC"]).read_text()
    toy.write(Path("recipe.toml"), text.replace("patience", "ewc_lambda = 5, patience"))
    assert "ewc lambda differs" in error_of("memory run recipe.toml")
    assert cli("memory run recipe.toml --overwrite").stderr.count("Training ") == 1


def test_a_stage_sees_no_data_but_its_own():
    first = Path(ida_nmt.memory_run(recipe(["source"]))["tables"]["t"]["rows"]["source"]["model"])
    assert "saw" not in (first / "words.json").read_text()
    kept = [record for record in labelled(500) if record["genre"] == "pets" or "1" in record["sentence1"]]
    toy.write(Path("pairs.jsonl"), "\n".join(map(json.dumps, kept)))
    second = Path(ida_nmt.memory_run("recipe.toml", output="other")["tables"]["t"]["rows"]["source"]["model"])
    assert (first / "model.safetensors").read_bytes() == (second / "model.safetensors").read_bytes()


def test_dialogue(cli):
    for name, words in WORDS.items():
        lines = (f"Number {index}: {words[index % 4]}?\tYes, a {words[index % 4]}.\n" for index in range(400))
        toy.write(Path(f"{name}.tsv"), "".join(lines))
    recipe(["F", "F+M+V"], "dialogue", "\n".join(f'domains.{name} = "{name}.tsv"' for name in WORDS))
    rows = ida_nmt.memory_run("recipe.toml")["tables"]["t"]["rows"]
    for metric in "BLEU-2", "W2V-Sim":
        assert rows["F+M+V"]["scores"][metric]["tools"]["score"] > rows["F"]["scores"][metric]["tools"]["score"]
    toy.write(Path("asked.txt"), "Number 7: axe?\n\n")
    assert cli(f"memory predict asked.txt --beam-size 3 --model {rows['F+M+V']['model']}").stdout == "yes , a axe .\n\n"


def test_files_in_other_forms_give_the_same_records():
    expected = RecordFiles(LABELLED_COLUMNS).read(Path("pairs.jsonl"), "pets")
    rows = [["Genre", "Sentence1", "sentence2", "gold_label"], *(list(record.values()) for record in labelled(500))]
    for name, separator in ("multinli.txt", "\t"), ("pairs.csv", ";"):
        toy.write(Path(name), "\ufeff" + "\r\n\r\n".join(map(separator.join, rows)).replace("neutral", "Neutral"))
        assert RecordFiles(LABELLED_COLUMNS).read(Path(name), "pets") == expected
    for text in "Hi\tHello\n", "reply,utterance\nHello,Hi\n":
        assert RecordFiles(DIALOGUE_COLUMNS).read(toy.write(Path("d.csv"), text)) == [Record("Hi", "Hello")]
    with pytest.raises(ida_nmt.IdaError, match="line 3: one of"):
        RecordFiles(["a", "b", "c"]).read(toy.write(Path("gap.csv"), "a,b,c\nw,x,y\nw,x,\nw,z,y\n"))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("'F'", "'F+X'", "does not take 'X'"),
        ("'F'", "'EWD'", "is no method"),
        ("'F'", "'F+frozen'", "nothing left to train"),
        ("'tools']", "'tool']", "Did you mean 'tools'"),
        ("hidden", "hiden", "Did you mean 'hidden'"),
    ],
)
def test_mistakes_in_a_recipe(error_of, old, new, message):
    toy.write(path := recipe(["F"]), path.read_text().replace(old, new))
    assert message in error_of("memory run recipe.toml", 2)


def test_the_recipes_are_valid():
    for path in (recipes := list(Path(__file__).parents[1].glob("recipes/asghar2020/*.toml"))):
        assert next(iter(Recipe.parse(read_toml(path), file=path).tables.values())).methods == PAPER_METHODS
    assert len(recipes) == 4


def test_words_vectors_and_measures():
    assert split_words("He DIDN’T say 'it's'.") == ["he", "did", "n't", "say", "'", "it", "'s", "'", "."]
    vectors = read_vectors(toy.write(Path("v.txt"), "3 2\na 1 0\n. . . 5 5\nb 0 1\nc 1 1\n"), {"a", "b", "."})
    assert {word: list(vector) for word, vector in vectors.items()} == {"a": [1, 0], "b": [0, 1]}
    similarity = word_metrics.vector_similarity(vectors).statistics(["a b", "x"], ["a", "a"])
    assert similarity[:, 0] == pytest.approx([0.5**0.5, 0])
    texts, metric = (["a b c d", "e f"], ["a b x d e", "e f"]), word_metrics.bleu2()
    expected = sacrebleu.BLEU(max_ngram_order=2).corpus_score(texts[0], [texts[1]]).score
    assert metric.score(metric.statistics(*texts).sum(0)) == pytest.approx(expected)
    stages = [{"a": 5, "b": 9}, {"a": 6, "b": 7}, {"a": 2, "b": 8}]
    assert word_metrics.average_forgetting(stages, "abc") == (4 - 1) / 2


def test_a_memory_rnn_translates_and_grows_slots(cli, error_of):
    toy.write_corpora(Path("data"), toy.prose, toy.GENERIC | {"dog": "oiseau", "red": "vert", "small": "ü"})
    project = toy.SCRATCH_PROJECT.replace('"small"', '"memory-rnn"').replace("layers = 1", "slots = 5")
    toy.write(Path("ida-nmt.toml"), project)
    assert json.loads(cli("train --lr 0.02 --max-steps 250 --json").stdout)["dev_bleu"] > 70
    cli("adapt --grow-slots 4 --max-steps 100 --lr 0.01 --checkpoint-interval 100 --mix-ratio 0.05 --ewc-lambda 1e-4")
    assert json.loads(Path("runs/adapted/config.json").read_text())["columns"][0]["slots"] == [5, 4]
    result = json.loads(cli("evaluate --json").stdout)
    assert result["change"]["ui"]["bleu"] > 15 and "ctranslate2" not in result["signatures"]["decoding"]
    assert cli("translate", stdin="The cat, sees the dog.").stdout == "Le chat, voit le oiseau.\n"
    assert "carries" in cli("adapt --model runs/adapted --grow-slots 2 --max-steps 2 --max-forgetting off").stderr
    assert "is an RNN" in error_of("export", 2)
    assert "takes no --heads" in error_of("train --heads 2", 2)
