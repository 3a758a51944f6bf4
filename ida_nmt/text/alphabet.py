"""What a tokenizer would do to each character of a source, and how to get the character past it."""

import re
import unicodedata
from collections.abc import Iterator
from functools import cache

from ida_nmt.text.tokenizers import Tokenizer

_INVISIBLE = "\u00ad\u200b\u2060\ufeff"
# Forms that only suit a character to its script or its place in a line: the plain form means the same.
_MERE_FORMS = ("<wide>", "<narrow>", "<noBreak>", "<initial>", "<medial>", "<final>", "<isolated>", "<small>")
_XML_ESCAPES = {"&quot;": '"', "&apos;": "'", "&amp;": "&"}
_XML_ESCAPE = re.compile("|".join(_XML_ESCAPES))
_WORD = re.compile(r"[^\W\d_]+")
_ODD_SPACE = re.compile("[\u00a0\u2007\u2009\u202f]")
_SPACED_ODDLY = re.compile(rf"(?<!\w)\w++(?:{_ODD_SPACE.pattern}(?:\w++|\S))++")
_SHORT_WORD = 3


def without_accents(text: str) -> str:
    return "".join(char for char in unicodedata.normalize("NFD", text) if not unicodedata.combining(char))


def _in_word(char: str) -> bool:
    """Letters without case are left out: their scripts often have no spaces to end a word."""
    return char.isdigit() or char.lower() != char.upper()


class Alphabet:
    """`added` are characters that were put into the vocabulary late, which the model cannot be trusted to copy."""

    def __init__(self, tokenizer: Tokenizer, added: str = "") -> None:
        self._tokenizer, self._added = tokenizer, added
        self._is_at_risk = cache(self._judge)

    def _judge(self, char: str) -> bool:
        if char.isspace() or unicodedata.category(char) == "Cf":
            return False
        plain = unicodedata.normalize("NFKC", char)
        if any(each in self._added for each in plain):
            return True
        seen = self._tokenizer.read_back(char)
        harmless = char in "…ﬀﬁﬂﬃﬄ" or unicodedata.decomposition(char).startswith(_MERE_FORMS)
        return seen != char and not (harmless and seen == plain)

    def _any_at_risk(self, text: str) -> bool:
        return any(map(self._is_at_risk, set(text)))

    def spellings(self, text: str) -> dict[str, str]:
        """Parts of `text` that the model should read, each with a plainer spelling that it can read."""
        plainer = {escape: _XML_ESCAPES[escape] for escape in _XML_ESCAPE.findall(text)}
        if text.isascii():
            return plainer
        plainer |= {char: "" for char in _INVISIBLE if char in text}
        if "…" in text and self._tokenizer.read_back("…") != "…":
            plainer["…"] = "..."
        plainer |= {words: _ODD_SPACE.sub(" ", words) for words in _SPACED_ODDLY.findall(text)}
        if self._any_at_risk(text):
            plainer |= {char: "-" for char in "‐‑" if char in text}
            for word in _WORD.findall(text):  # a word such as naïve; a name is better copied as it is
                if word.islower() and self._any_at_risk(word) and not self._any_at_risk(without_accents(word)):
                    plainer[word] = without_accents(word)
        return plainer

    def at_risk(self, text: str) -> Iterator[tuple[int, int]]:
        """The stretches that have to be hidden from the tokenizer: a symbol alone, a letter or digit with its word."""
        if not self._any_at_risk(text):
            return
        end = 0
        for index, char in enumerate(text):
            if index < end or not self._is_at_risk(char):
                continue
            start, done, end = index, end, index + 1
            while end < len(text) and (self._is_at_risk(text[end]) or unicodedata.category(text[end]) in ("Cf", "Mn")):
                end += 1
            if unicodedata.category(char)[0] in "LNM" or char in "™℠":
                while start > done and _in_word(text[start - 1]):
                    start -= 1
                if not char.isalpha() and text[start:index].islower() and index - start > _SHORT_WORD:
                    start = index  # a footnote mark on a word that needs translating
                while end < len(text) and _in_word(text[end]):
                    end += 1
            yield start, end
