"""The unit of every corpus."""

import re
import unicodedata
from typing import NamedTuple

# Control characters, and all that any tool might take for the end of a line.
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029]+")
_NOT_A_WORD = re.compile(r"[\W_]+")


class Pair(NamedTuple):
    source: str
    target: str
    file: str = ""
    line: int = 0


def one_line(text: str) -> str:
    return _CONTROL.sub(" ", text).strip()


def source_key(source: str) -> str:
    """Equal for sources that differ only in letter case, spacing or punctuation."""
    folded = unicodedata.normalize("NFKC", source).casefold()
    return _NOT_A_WORD.sub(" ", folded).strip() or folded
