"""Cuts a paragraph into sentences, and joins their translations. Models drop sentences when given several."""

import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import sentencex

from ida_nmt.corpus.spans import Span, find_spans
from ida_nmt.workspace.languages import language_of

# Stand-ins for each character of a tag, so that offsets hold and no cut falls inside one.
_OPENING, _OTHER_TAG = "\ue000", "\ue001"
_BLOCK_TAG = re.compile(r"</?(?:p|div|li|[uod]l|d[dt]|t[dhr]|table|h[1-6]|blockquote|title)\b", re.IGNORECASE)
_BEFORE_SENTENCE = re.compile(rf"[\s{_OTHER_TAG}]*+")
_NO_TAGS = str.maketrans(_OPENING + _OTHER_TAG, "  ")
_NO_QUOTES = str.maketrans(dict.fromkeys("\"“”„«»‘’'()[]「」（）", " "))
_MAY_END_SENTENCE = re.compile(r"[^\w\s,'’\-()\"].*\w|。")
_FIRST_CHARACTER = re.compile(r"\s*+(?![;:,.])\W*+(\w)")
_FINAL_MARK = re.compile(r"[.!?…。！？؟।۔։።;][\s\"'”’“»)\]」』）]*$")
_ABBREVIATION = re.compile(r"(?:\b[A-Z][a-z]{0,2}|\b[a-z]|^\W*[\d.]+|^\W*[IVXivx]+)\.$")  # or a heading's number
_SHORT_BEFORE_NUMBER = re.compile(rf"{_ABBREVIATION.pattern}|\b[^\W\d]{{1,4}}\.$")
_LONG = 250  # characters
# Where an overlong sentence is cut, by preference.
_PAUSES = [re.compile(pattern) for pattern in (r"[.!?] ", r"[;:] |[；：]", r", |[，、]", " ", r"[^\ue000-\ue002]")]
_INSIDE_SPAN = "\ue002"


class Sentence(NamedTuple):
    text: str
    gap: str  # the space after it
    whole: bool = True


def _skeleton(text: str, spans: Sequence[Span], filler: str) -> str:
    pieces, place = [], 0
    for span in spans:
        tag = _OTHER_TAG if span.key.startswith("</") or span.key.endswith("/>") else _OPENING
        pieces += [text[place : span.start], (tag if span.kind == "tag" else filler) * (span.end - span.start)]
        place = span.end
    return "".join(pieces) + text[place:]


def _is_boundary(before: str, after: str, lenient: bool) -> bool:
    """The splitter also cuts before anything like a list number, and does not know every abbreviation."""
    opening = _FIRST_CHARACTER.match(after)
    if opening is None or (opening[1].islower() and not lenient):
        return False
    if after.lstrip().startswith("•"):
        return True
    abbreviation = _SHORT_BEFORE_NUMBER if opening[1].isdigit() or opening[1].islower() else _ABBREVIATION
    return bool(_FINAL_MARK.search(before)) and not abbreviation.search(before)


def _sentence_starts(skeleton: str, language: str, lenient: bool = False) -> Iterator[int]:
    """What stays long gets a second, lenient look, which also cuts within quotation marks and before lower case."""
    visible = skeleton.translate(_NO_TAGS)
    read = visible.translate(_NO_QUOTES) if lenient else visible
    start = place = 0
    for piece in sentencex.segment(language_of(language) or language, read):
        found = read.find(piece.strip(), place)
        if found < 0:
            continue
        place = found + len(piece.strip())
        while lenient and visible[place : place + 1].strip() and not read[place].strip():
            place += 1  # a closing mark
        cut = _BEFORE_SENTENCE.match(skeleton, place).end()  # type: ignore[union-attr]
        if cut > start and _is_boundary(visible[max(start, place - 40) : place], visible[cut : cut + 200], lenient):
            yield from _second_look(skeleton, start, cut, language, lenient)
            yield (start := cut)
    yield from _second_look(skeleton, start, len(skeleton), language, lenient)


def _second_look(skeleton: str, start: int, end: int, language: str, tried: bool) -> Iterator[int]:
    if end - start > _LONG and not tried:
        yield from (start + cut for cut in _sentence_starts(skeleton[start:end], language, lenient=True))


def _cut(text: str, starts: Sequence[int], whole: bool = True) -> list[Sentence]:
    pieces = (text[start:end] for start, end in pairwise(sorted({0, *starts, len(text)})))
    return [Sentence(piece.rstrip(), piece[len(piece.rstrip()) :], whole) for piece in pieces]


def split_sentences(text: str, language: str) -> list[Sentence]:
    """Their texts and gaps add up to `text`."""
    if not _MAY_END_SENTENCE.search(text):
        return _cut(text, [])
    spans = find_spans(text)
    blocks = [
        span.end if span.key.startswith("</") else span.start
        for span in spans
        if span.kind == "tag" and _BLOCK_TAG.match(span.key)
    ]
    return _cut(text, [*blocks, *_sentence_starts(_skeleton(text, spans, "X"), language)])


def split_to_fit(sentence: Sentence, fits: Callable[[str], bool]) -> list[Sentence]:
    """Halves a sentence at its best pause until each part fits."""
    if fits(sentence.text):
        return [sentence]
    skeleton = _skeleton(sentence.text, find_spans(sentence.text), _INSIDE_SPAN)
    length = len(skeleton)
    for pause in _PAUSES:
        # Only the last resort may cut near an end.
        margin = 0 if pause is _PAUSES[-1] else length // 5
        if cuts := [match.end() for match in pause.finditer(skeleton, margin, length - margin - 1)]:
            first, second = _cut(sentence.text, [min(cuts, key=lambda cut: abs(cut - length / 2))], whole=False)
            return split_to_fit(first, fits) + split_to_fit(second._replace(gap=second.gap + sentence.gap), fits)
    return [sentence]


def _ends_wide(text: str) -> bool:
    return bool(text) and unicodedata.east_asian_width(text[-1]) in "WF"


def join_sentences(sentences: Sequence[Sentence], translations: Sequence[str]) -> str:
    """Chinese and Japanese put no space between sentences, and other languages do."""
    parts = []
    for sentence, translation in zip(sentences, translations, strict=True):
        spaced = _ends_wide(sentence.text) and not sentence.gap
        parts += [translation, "" if _ends_wide(translation) else " " if spaced else sentence.gap]
    return "".join(parts).strip()
