"""The unit of every corpus."""

import re
import unicodedata
from itertools import accumulate
from typing import NamedTuple

from ida_nmt.corpus.spans import TAG
from ida_nmt.workspace.errors import IdaError

MAX_SEGMENT_LENGTH = 100_000
MAX_NESTING = 32

# Control characters, and all that any tool might take for the end of a line.
_CONTROL = "\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff"
_BREAK = re.compile(f"(?<! ) *+[{_CONTROL}][ {_CONTROL}]*+")
_NOT_A_WORD = re.compile(r"[\W_]+")


class Pair(NamedTuple):
    source: str
    target: str
    file: str = ""
    line: int = 0
    # When the translation was last changed, as the number YYYYMMDDhhmmss; 0 if the file does not say.
    changed: int = 0


def segment(text: str, file: object, line: int) -> str:
    """`text` as one line, with accents composed. Refuses what is past the limits."""
    if len(text) > MAX_SEGMENT_LENGTH:
        raise too_long(file, line)
    if text.count("{") > MAX_NESTING and max(accumulate((c == "{") - (c == "}") for c in text)) > MAX_NESTING:
        raise too_deep(file, line)
    if not text.isprintable():
        text = _BREAK.sub(" ", text)
    return unicodedata.normalize("NFC", text.strip())


def too_long(file: object, line: int) -> IdaError:
    return IdaError(f"{file}, line {line}: a segment has over {MAX_SEGMENT_LENGTH:,} characters. Split it.")


def too_deep(file: object, line: int) -> IdaError:
    return IdaError(f"{file}, line {line}: nested over {MAX_NESTING} deep. Flatten or remove that segment.")


def text_key(text: str) -> str:
    """Equal for texts that differ only in letter case, spacing, punctuation or tags."""
    folded = unicodedata.normalize("NFKC", text).casefold()
    return _NOT_A_WORD.sub(" ", TAG.sub(" ", folded) if "<" in folded else folded).strip() or folded
