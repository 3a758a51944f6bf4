"""Lengths and words that compare across scripts, with or without spaces."""

import re

_HAN = "\u3400-\u9fff\uf900-\ufaff\U00020000-\U0002ffff"
_SYLLABLES = "\u3040-\u30ff\uac00-\ud7af\u1200-\u137f"  # kana, Hangul, Ethiopic
_UNSPACED = _HAN + "\u3040-\u30ff\u0e00-\u0eff\u0f00-\u0fff\u1000-\u109f\u1780-\u17ff"
_HAN_CHAR, _SYLLABLE = re.compile(f"[{_HAN}]"), re.compile(f"[{_SYLLABLES}]")
_UNSPACED_CHAR = re.compile(f"[{_UNSPACED}]")
_DENSE = re.compile(f"[{_HAN}{_SYLLABLES}]")
# Python's \w leaves out the vowel signs of Indic scripts.
_WORD = re.compile(rf"[{_UNSPACED}]|(?:[^\W\d_{_UNSPACED}]|[\u0900-\u0963\u0970-\u0dff])+")
_SPACED_WORD = re.compile(r"[^\W\d_]+")
_BEYOND_EUROPE = re.compile("[\u0900-\u1dff\u3000-\U0010ffff]")


def text_length(text: str) -> int:
    """In letters: a Chinese character says about as much as three, and a syllable sign as two."""
    if not _DENSE.search(text):
        return len(text)
    return len(text) + 2 * len(_HAN_CHAR.findall(text)) + len(_SYLLABLE.findall(text))


def is_unspaced(text: str) -> bool:
    return not text.isascii() and bool(_UNSPACED_CHAR.search(text))


def words_of(text: str) -> list[str]:
    """Runs of letters. In a script without spaces, each character counts as a word."""
    return (_WORD if _BEYOND_EUROPE.search(text) else _SPACED_WORD).findall(text)
