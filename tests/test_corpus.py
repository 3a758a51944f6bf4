import bz2
import gzip
import lzma
import random
from collections import Counter
from itertools import islice

import pytest
from toy import GENERIC, sentences, write, write_pairs

from ida_nmt import IdaError
from ida_nmt.corpus.discovery import read_corpus
from ida_nmt.corpus.mixing import mix, sample
from ida_nmt.corpus.pairs import Pair
from ida_nmt.corpus.splits import split_off
from ida_nmt.workspace.project import DataSets

PAIRS = [("Open the file", "Ouvrir le fichier"), ("Blank", ""), ("Summer", "Été\u00a0!")]
CATALOG = r"""
msgid ""
msgstr "Language: fr_FR\nContent-Type: text/plain; charset=ISO-8859-15\n"

msgctxt "season"
msgid "Summer"
msgstr "Été"

msgid "one file"
msgid_plural "%d files"
msgstr[0] "un fichier"
msgstr[1] "%d fichiers"

#, fuzzy
msgid "Doubtful"
msgstr "Douteux"

msgid "Untranslated"
msgstr ""

msgid "translator-credits"
msgstr "Les traducteurs"

msgid "Two\nlines"
msgstr ""
"Deux\n"
"lignes"

#~ msgid "Old"
#~ msgstr "Vieux"
"""


def read(corpus, languages=("en", "fr")):
    return [pair[:2] for pair in read_corpus(DataSets(train=corpus).train, languages)]


@pytest.mark.parametrize(
    ("ending", "saved"),
    [
        (".gz", gzip.compress),
        (".bz2", bz2.compress),
        (".xz", lzma.compress),
        ("", lambda text: b"\xef\xbb\xbf" + text),
        ("", lambda text: text.replace(b"\n", b"\r\n")),
        ("", lambda text: text.replace(b"\n", b"\r")),
        ("", lambda text: text.decode().encode("utf-16")),
        ("", lambda text: text.rstrip()),
        ("", lambda text: text + b"\n \n"),
    ],
)
def test_ways_to_save_a_text_file(tmp_path, ending, saved):
    prefix = write_pairs(tmp_path / "train.v2", PAIRS)
    french = tmp_path / "train.v2.fr"
    content = saved(french.read_bytes())
    french.unlink()
    (tmp_path / f"train.v2.FR{ending}").write_bytes(content)
    assert read(prefix) == PAIRS


def test_only_a_line_feed_ends_a_line(tmp_path):
    prefix = write_pairs(tmp_path / "c", [("a\u2028b\x0cc\x85d\re\tf", "x"), ("g", "y")])
    assert read(prefix) == [("a b c d e f", "x"), ("g", "y")]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"a\nb\n", r"c\.en has 3 lines but .*c\.fr has 2"),
        ("a\n\nété\n".encode("latin-1"), r"c\.fr, line 3: not UTF-8"),
        ("a\n\nb\n".encode("utf-16-le"), r"c\.fr, line 1: not UTF-8"),
        (b"a\n" + b"x" * 200_000, "line 2: a segment has over 100,000"),
        (gzip.compress(b"a\n\nb\n")[:-6], "Cannot read"),
    ],
    ids=["short", "latin-1", "utf-16", "long", "cut"],
)
def test_bad_text_files(tmp_path, content, message):
    prefix = write_pairs(tmp_path / "c", PAIRS)
    (tmp_path / "c.fr").write_bytes(content)
    with pytest.raises(IdaError, match=message):
        read(prefix)


def test_ways_to_name_a_corpus(tmp_path):
    folder = tmp_path / "memories [old]"
    first, second = write_pairs(folder / "a", PAIRS[:1]), write_pairs(folder / "deep/b", PAIRS[2:])
    write(folder / "a.de", "Datei öffnen\n")
    write(folder / "._a.en", "left by macOS")
    both = [PAIRS[0], PAIRS[2]]
    assert read(folder) == read([first, second]) == read(tmp_path / "mem*") == both
    assert read({"source": folder / "a.en", "target": folder / "a.de"}) == [("Open the file", "Datei öffnen")]
    (folder / "deep/b.fr").unlink()
    with pytest.raises(IdaError, match=r"no file .*b\.fr"):
        read(folder)
    write(folder / "a.fr.gz", "")
    with pytest.raises(IdaError, match="same side"):
        read(first)


def test_po(tmp_path):
    path = tmp_path / "app.po"
    path.write_bytes(CATALOG.encode("iso-8859-15"))
    assert read(path) == [
        ("Summer", "Été"),
        ("one file", "un fichier"),
        ("%d files", "%d fichiers"),
        ("Two lines", "Deux lignes"),
    ]
    with pytest.raises(IdaError, match="translates into fr_FR, not de"):
        read(path, ("en", "de"))


@pytest.mark.parametrize("last", ['"lign', 'msgid "Two\\nlines"\n', 'msgstr[1] "%d fi'])
def test_a_cut_off_po_file_is_an_error(tmp_path, last):
    path = write(tmp_path / "app.po", CATALOG[: CATALOG.index(last) + len(last)])
    with pytest.raises(IdaError, match=r"app\.po, line \d+: the file ends inside a message"):
        read(path)


@pytest.mark.parametrize("size", [2000, 40_000])
def test_a_growing_memory_never_moves_a_training_pair_into_dev_or_test(size):
    pairs = [Pair(f"Sentence {number}.", "x") for number in range(size)]
    old, grown = pairs[: size * 3 // 4], random.Random(0).sample(pairs, size)
    dev, test = (set(split_off(old)[split]) for split in ("dev", "test"))
    assert dev and test and not dev & test
    trained = set(old) - dev - test
    assert not trained & {*split_off(grown)["dev"], *split_off(grown)["test"]}
    assert len(split_off(grown)["dev"]) == pytest.approx(min(size / 20, 1000), rel=0.3)
    shouted = [Pair(pair.source.upper().replace(".", " !"), "x") for pair in old]
    assert len(split_off(old + shouted)["test"]) == len(test)


@pytest.mark.parametrize("ratio", [0, 0.25, 1, 10, 100])
def test_mixing_keeps_the_ratio_and_repeats_evenly(ratio):
    domain, generic = range(-50, 0), range(700)
    drawn = Counter(islice(mix(domain, generic, ratio, seed=1), int(200 * (1 + ratio))))
    assert {drawn[item] for item in domain} == {4}
    counts = [drawn[item] for item in generic]
    assert sum(counts) == 200 * ratio
    assert max(counts) - min(counts) <= 1


def test_samples_follow_the_seed():
    pairs = list(dict.fromkeys(sentences(GENERIC, 500, 0)))
    assert sample(iter(pairs), 50, 1) == sample(iter(pairs), 50, 1) != sample(iter(pairs), 50, 2)
    assert sorted(sample(iter(pairs), 9999, 1)) == sorted(pairs)
