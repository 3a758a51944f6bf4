"""The text pipeline of new models, against sacremoses and subword-nmt."""

import io
import random
from collections import Counter
from itertools import islice
from pathlib import Path

import pytest
import sacremoses
import toy
from subword_nmt.apply_bpe import BPE
from subword_nmt.learn_bpe import learn_bpe

import ida_nmt
from ida_nmt.corpus import shards
from ida_nmt.stages.scratch import preparation
from ida_nmt.text.bpe import Bpe, learn_merges
from ida_nmt.text.moses import Options
from ida_nmt.text.pipeline import MosesTokenizer, pipeline_files

EXTRA = [
    ("The US told us: “It’s 10:30, Mr. Smith!”", "Les US nous ont dit : « Il est 10:30, M. Smith ! »"),
    ("Tell us (or them) about R&D at 50 km/h.", "Parlez-nous de la R&D à 50 km/h, s'il vous plaît."),
    ("Give us an iPhone. iPhone users pay <b>%s</b> [now]", "Donnez un iPhone. Les clients paient <b>%s</b> [là]"),
    ('He said "the cat."', 'Il dit "le chat."'),
    ("See https://example.org/a_b and the cat.", "Voir https://example.org/a_b et les us et us."),
]
PAIRS = toy.prose(toy.GENERIC, 400, 0) + EXTRA * 3


def prepare(root, **options):
    toy.write_pairs(root / "train", PAIRS)
    held = toy.write_pairs(root / "held", [("Held out", "Retenu")])
    project = toy.write(root / "p.toml", 'filter.preset = "none"')
    generic = {"train": root / "train", "dev": held, "test": held}
    result = ida_nmt.prepare(project, source_lang="en", target_lang="fr", generic=generic, **options)
    return Path(result["output"])


@pytest.fixture(scope="module")
def prepared(tmp_path_factory):
    return prepare(tmp_path_factory.mktemp("prepared"), merges=90)


@pytest.fixture(scope="module")
def tokenizer(prepared):
    return MosesTokenizer(pipeline_files(prepared), ("en", "fr"))


def stock_codes(lines, merges):
    learn_bpe(io.StringIO("".join(f"{line}\n" for line in lines)), codes := io.StringIO(), merges)
    return codes.getvalue()


def test_the_files_are_those_of_the_stock_tools(prepared, tmp_path):
    cased = []
    for side, (language, name) in enumerate((("en", "source"), ("fr", "target"))):
        normalizer, words = sacremoses.MosesPunctNormalizer(language), sacremoses.MosesTokenizer(language)
        tokens = [words.tokenize(normalizer.normalize(pair[side] + "\n")) for pair in PAIRS]
        truecaser = sacremoses.MosesTruecaser()
        truecaser.train(tokens, save_to=tmp_path / name)
        assert (prepared / f"truecase.{name}").read_bytes() == (tmp_path / name).read_bytes()
        cased.append([truecaser.truecase(" ".join(line), return_str=True) for line in tokens])
    codes = stock_codes(cased[0] + cased[1], 90)
    assert (prepared / "bpe.codes").read_text("utf-8") == codes
    bpe = BPE(io.StringIO(codes))
    for language, lines in zip(("en", "fr"), cased, strict=True):
        assert (prepared / f"train.{language}").read_text("utf-8").splitlines() == list(map(bpe.segment, lines))


@pytest.mark.parametrize("seed", range(8))
def test_merges_are_subword_nmts_even_with_ties_and_runs(seed):
    generator = random.Random(seed)
    words = ["".join(generator.choices("aabcé", k=generator.randint(1, 9))) for _ in range(400)]
    assert [" ".join(merge) for merge in learn_merges(Counter(words))] == stock_codes(words, 10**4).splitlines()[1:]


def test_chunks_and_workers_change_no_text_and_two_runs_agree(prepared, tmp_path, monkeypatch):
    monkeypatch.setattr(preparation, "_CHUNK_PAIRS", 50)
    first, second = (prepare(tmp_path / name, merges=90) for name in "ab")
    for path in first.iterdir():
        assert path.read_bytes() == (second / path.name).read_bytes()
    for name in "bpe.codes", "truecase.source", "train.fr":
        assert (first / name).read_bytes() == (prepared / name).read_bytes()


@pytest.mark.parametrize(
    "text",
    [
        "Les US nous ont dit, s'il vous plaît.",
        "iPhone et le chat. Le chien voit 10:30 à 50 km/h, la R&D.",
        "le chat en bas",
        "Le X1X voit X12X, et X2X-chat.",
        "Unseenwordsarespelled.",
    ],
)
def test_a_target_survives_the_round_trip(tokenizer, text):
    (ids,) = tokenizer.encode_targets([text])
    assert tokenizer.unknown_id not in ids
    assert tokenizer.decode(ids, source=text) == text


def test_a_mask_is_one_token_and_spans_are_masked_for_training(prepared, tokenizer):
    assert len(tokenizer.encode_sources(["X7X"])[0]) == 2
    stored = shards.Shards(prepared, 100)
    targets = [tokenizer.decode(target) for _, target in islice(stored.shuffled_forever(0), stored.pairs)]
    assert targets.count("Voir X1X et les us et us.") == 3
    assert not any("https" in target for target in targets)
    assert len(PAIRS) < stored.pairs < 1.03 * len(PAIRS)


def test_shards_give_every_pair_once_a_pass_in_a_new_order(tmp_path, monkeypatch):
    pairs = [([number] * (1 + number % 7), [number, 3]) for number in range(100)]
    for start in range(0, 100, 30):
        shards.append(tmp_path, shards.deal(pairs[start : start + 30], 4))
    monkeypatch.setattr(shards, "_ORDER_BLOCK", 8)
    stored, usable = shards.Shards(tmp_path, 6), [pair for pair in pairs if len(pair[0]) <= 6]
    assert (stored.pairs, stored.too_long, stored.target_tokens) == (len(usable), 14, 2 * len(usable))
    stream = ((source.tolist(), target.tolist()) for source, target in stored.shuffled_forever(1))
    first, second = (list(islice(stream, len(usable))) for _ in range(2))
    assert sorted(first) == sorted(second) == usable
    assert first != second


def test_the_steps_are_read_off_a_vocabulary():
    assert Options.behind({"the", ",", "&apos;s"}) == Options()
    assert Options.behind({"cat,", "'s", "’", "@-@"}) == Options(False, False, False, True)


def test_codes_of_other_tools_and_files_that_are_no_codes(tmp_path):
    for text in "#version: 0.2\r\nc a\r\nca t</w>\r\n", "c a 9\nca t</w> 7\n", "c a\nca t\ncat </w>\n":
        assert Bpe(toy.write(tmp_path / "codes", text)).segment(["cat", "cab"]) == ["cat", "ca@@", "b"]
    with pytest.raises(ida_nmt.IdaError, match="line 2: this is no BPE merge"):
        Bpe(toy.write(tmp_path / "codes", "a b\nthe cat sees me\n"))
