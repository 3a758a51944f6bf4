"""Lower-cased words, as GloVe has them: a vocabulary that grows, and their vectors."""

import re
from collections import Counter
from collections.abc import Container, Iterable, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ida_nmt.corpus.text_files import read_chunks, split_lines
from ida_nmt.text.special import END_ID, SPECIAL_PIECES, UNKNOWN_ID
from ida_nmt.workspace.errors import IdaError

Vectors = dict[str, NDArray[np.float32]]

_WORD = re.compile(r"\w+?(?=n't\b)|n't\b|(?<=\w)'(?:s|m|d|re|ve|ll)\b|\w++|\S")


def split_words(text: str) -> list[str]:
    return _WORD.findall(text.lower().replace("’", "'"))


class Vocabulary:
    def __init__(self, words: Sequence[str] = SPECIAL_PIECES) -> None:
        self.words, self._ids = list(words), {word: id_ for id_, word in enumerate(words)}

    def extended(self, texts: Iterable[str], most: int | None, with_vectors: Container[str]) -> "Vocabulary":
        """With the `most` commonest words of `texts`. One that comes once and has no vector teaches <unk> instead."""
        counts = Counter(word for text in texts for word in split_words(text))
        common = [word for word, count in counts.most_common() if count > 1 or word in with_vectors][:most]
        return Vocabulary([*self.words, *(word for word in common if word not in self._ids)])

    def encode(self, text: str, most_words: int) -> list[int]:
        return [*(self._ids.get(word, UNKNOWN_ID) for word in split_words(text)[:most_words]), END_ID]

    def decode(self, ids: Iterable[int]) -> str:
        return " ".join(self.words[id_] for id_ in ids if id_ != END_ID)


def read_vectors(path: Path, wanted: Container[str]) -> Vectors:
    """From the text format of GloVe, or of word2vec, which starts with a line of two counts."""
    vectors: Vectors = {}
    width = 0
    for number, line in enumerate(split_lines(read_chunks(path), path), 1):
        if not line.strip() or (number == 1 and re.fullmatch(r"\d+ \d+\s*", line)):
            continue
        width = width or len(line.split()) - 1
        word, _, numbers = line.partition(" ")
        # Some of GloVe's words have spaces in them.
        if word in wanted and word not in vectors and len(values := numbers.split()) <= width:
            try:
                vectors[word] = np.array(values, np.float32).reshape(width)
            except ValueError:
                raise IdaError(f"{path}, line {number}: this is not a word and {width} numbers. Correct it.") from None
    if not vectors or not width:
        raise IdaError(
            f"{path} has a vector for none of the words. Give a text file with a word and its numbers a line."
        )
    return vectors
