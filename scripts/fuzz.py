"""Fuzzes one of our own parsers with atheris (pip install atheris). Further arguments go to libFuzzer.

    python scripts/fuzz.py mxnet|sgml|protection -max_total_time=120

A parser may answer or raise IdaError. Any other exception, a broken property or a slow input is a finding.
"""

import contextlib
import struct
import sys
import tempfile
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["ida_nmt"]):
    from ida_nmt.checkpoints.mxnet import read_mxnet
    from ida_nmt.corpus.formats.wmt import SgmlFiles
    from ida_nmt.corpus.pairs import segment
    from ida_nmt.text.alphabet import Alphabet
    from ida_nmt.text.pipeline import WordTokenizer, pipeline_files
    from ida_nmt.text.protection import protect, protect_pair
    from ida_nmt.text.sentences import split_sentences, split_to_fit
    from ida_nmt.workspace.errors import IdaError
    from ida_nmt.workspace.project import ReadOptions

WORK = Path(tempfile.mkdtemp())
ALPHABET = Alphabet(WordTokenizer(pipeline_files(Path(__file__).parents[1] / "tests/stored/sockeye3")))


def mxnet(data):
    (path := WORK / "params").write_bytes(data)
    assert sum(array.size for array in read_mxnet(path).values()) <= len(data)


def sgml(data):
    (path := WORK / "test.sgm").write_bytes(data)
    for pair in SgmlFiles(path, path, ("en", "fr"), ReadOptions()):
        assert pair.source == pair.target and len(pair.source.splitlines()) == 1


def protection(data):
    text = segment(data.decode(errors="ignore"), "input", 1)
    sentences = split_sentences(text, "en")
    parts = [part for sentence in sentences for part in split_to_fit(sentence, lambda text: len(text) < 40)]
    assert "".join(part.text + part.gap for part in parts) == text
    # A model that copies its input must give the text back, but for the spaces around a mask.
    protected = protect(text, None)
    restored = protected.restore(protected.masked)
    assert restored is not None and "".join(restored.split()) == "".join(text.split()), (text, restored)
    assert protected.assemble(str) == text
    protected = protect(text, ALPHABET)
    assert protected.restore(protected.masked) is not None, text
    protect_pair(text[: len(text) // 2], text[len(text) // 2 :], ALPHABET)


SEEDS = {
    mxnet: [struct.pack("<3Q I2i 2q 3i 2f 2Q 4s", 0x112, 0, 1, 0xF993FAC9, 0, 2, 1, 2, 1, 0, 0, 1, 2, 1, 4, b"name")],
    sgml: [b'<srcset>\n<doc docid="a">\n<seg id="1">R&D &amp; a < b</seg>\n<seg id=2>b</seg></doc></srcset>'],
    protection: [
        '<b>Delete %s</b> from <a href="x">C:\\Temp</a>? See https://example.org/a. It is ≥ 10⁶ µg, X1X.'.encode(),
        "{n, plural, one {# file} other {# naïve files}} %(name)s &amp; %2$d {{ x }} ${HOME}… <br/>\u00ad".encode(),
    ],
}
# Coverage does not see into regular expressions, so the fuzzer is told what they look for.
WORDS = "<b>|</b>|<p>|</p>|<br/>|<!--|-->|<x id='1'/>|%s|%1$s|{}|{a}|{n, plural,|X1X|X|&amp;|. |www.|/a/b|<seg>|</seg>"

if __name__ == "__main__":
    parser = {each.__name__: each for each in SEEDS}[sys.argv[1]]
    (corpus := WORK / "corpus").mkdir()
    for number, seed in enumerate(SEEDS[parser]):
        parser(seed)
        (corpus / str(number)).write_bytes(seed)

    (WORK / "words").write_text("".join(f'"{word}"\n' for word in WORDS.split("|")))

    def attempt(data):
        with contextlib.suppress(IdaError):
            parser(data)

    options = ["-timeout=2", f"-dict={WORK}/words", f"-artifact_prefix={WORK}/"]
    atheris.Setup([sys.argv[0], str(corpus), *options, *sys.argv[2:]], attempt)
    atheris.Fuzz()
