"""Hides from the model what it must not change, and puts it back into the translation.

Each span becomes a mask such as X1X, which translation models copy as they copy a name.
"""

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from ida_nmt.corpus.spans import Span, find_spans, tag_partners, tags_survive
from ida_nmt.text.alphabet import Alphabet

MASK = re.compile(r"X(\d{1,4})X")
_SPACED_MASK = re.compile(rf"( ?){MASK.pattern}( ?)")
_OPENS, _CLOSES = "([\"'«“‘’", ".,;:!?)]\"'»”’"


def mask(number: int) -> str:
    return f"X{number}X"


def _replace_all(text: str, replacements: Mapping[str, str]) -> str:
    """In one pass, longest first; a word only where it stands whole."""
    if not replacements:
        return text
    patterns = (
        rf"\b{re.escape(old)}\b" if old.isalpha() else re.escape(old) for old in sorted(replacements, key=len)[::-1]
    )
    return re.sub("|".join(patterns), lambda match: replacements[match[0]], text)


class Slot(NamedTuple):
    """What one mask stands for. Where the source has no space beside it, the translation gets none."""

    text: str
    key: str
    positional: bool
    tight_left: bool
    tight_right: bool


@dataclass(frozen=True)
class Protected:
    """A sentence as the model reads it. Tags at its ends, `before` and `after`, need no mask."""

    before: str
    texts: Sequence[str]  # between the slots, and at both ends
    slots: Sequence[Slot]
    after: str
    spellings: Mapping[str, str]

    @property
    def masked(self) -> str:
        return self.masked_as(range(1, len(self.slots) + 1))

    def masked_as(self, numbers: Sequence[int | None]) -> str:
        """A slot without a number shows its own text."""
        parts = [self.texts[0]]
        for number, slot, text in zip(numbers, self.slots, self.texts[1:], strict=True):
            parts += [slot.text if number is None else " " * slot.tight_left + mask(number) + " " * slot.tight_right]
            parts.append(text)
        return "".join(parts).strip()

    def restore(self, translation: str) -> str | None:
        """None unless each mask came once, and in an order that keeps the tags nested and each %s in its place."""
        order = [int(number) - 1 for number in MASK.findall(translation)]
        if sorted(order) != list(range(len(self.slots))):
            return None
        if any(first > second for first, second in pairwise(i for i in order if self.slots[i].positional)):
            return None
        tags = (find_spans(" ".join(self.slots[index].text for index in each)) for each in (sorted(order), order))
        if not tags_survive(*tags):
            return None

        def unmask(match: re.Match[str]) -> str:
            slot = self.slots[int(match[2]) - 1]
            return match[1] * (not slot.tight_left) + slot.text + match[3] * (not slot.tight_right)

        return self.before + _SPACED_MASK.sub(unmask, self._respelled(translation)) + self.after

    def assemble(self, translate: Callable[[str], str]) -> str:
        """The slots in their old order, with each stretch of text between them translated alone."""
        texts = [text.replace(text.strip(), self._respelled(translate(text.strip())), 1) for text in self.texts]
        middle = "".join(slot.text + text for slot, text in zip(self.slots, texts[1:], strict=True))
        return self.before + texts[0] + middle + self.after

    def _respelled(self, translation: str) -> str:
        # A plain hyphen does not show which of the source's hyphens it was.
        return _replace_all(translation, {new: old for old, new in self.spellings.items() if new not in ("", "-")})


def _peel(text: str, spans: list[Span]) -> tuple[int, int]:
    """The part of `text` inside the tags at its ends. A tag stays in if its partner does."""
    first, last, start, end = 0, len(spans), 0, len(text)
    while first < last and spans[first].kind == "tag" and not text[start : spans[first].start].strip():
        start, first = spans[first].end, first + 1
    while first < last and spans[last - 1].kind == "tag" and not text[spans[last - 1].end : end].strip():
        end, last = spans[last - 1].start, last - 1
    partners, inside = tag_partners(spans), set(spans[first:last])
    for span in spans[:first]:
        if partners.get(span) in inside:
            start = min(start, span.start)
    for span in spans[last:]:
        if partners.get(span) in inside:
            end = max(end, span.end)
    inner = text[start:end]
    return start + len(inner) - len(inner.lstrip()), start + max(len(inner.rstrip()), len(inner) - len(inner.lstrip()))


def _merged(text: str, spans: list[Span]) -> list[Span]:
    """Neighbours share a mask, since the fewer masks, the surer the copy. Placeholders apart may change places."""
    runs: list[Span] = []
    for span in spans:
        last = runs[-1] if runs else None
        gap = text[last.end : span.start] if last else ""
        if last and (not gap or (gap.isspace() and last.kind == span.kind != "placeholder")):
            kind = "tag" if "tag" in (last.kind, span.kind) else last.kind
            runs[-1] = Span(last.start, span.end, kind, last.key + span.key, last.positional or span.positional)
        else:
            runs.append(span)
    return runs


def _slot(text: str, span: Span) -> Slot:
    def is_tight(neighbour: str, free: str, inner_side: bool) -> bool:
        if not neighbour.strip():
            return False
        return neighbour.isalnum() or (span.kind == "tag" and (inner_side or neighbour not in free))

    content = text[span.start : span.end]
    left = is_tight(text[max(span.start - 1, 0) : span.start], _OPENS, content.startswith("</"))
    right = is_tight(text[span.end : span.end + 1], _CLOSES, "</" not in content and not content.endswith("/>"))
    return Slot(content, span.key, span.positional, left, right)


def protect(text: str, alphabet: Alphabet | None) -> Protected:
    """Without an `alphabet`, every character counts as readable."""
    markup = find_spans(text)
    start, end = _peel(text, markup)
    # The text between the markup is respelled, so the spans are laid out anew on `body`.
    body, place = "", start
    spans: list[Span] = []
    spellings: dict[str, str] = {}
    for span in [*(each for each in markup if start <= each.start < end), None]:
        plain = text[place : span.start if span else end]
        spellings |= (plainer := alphabet.spellings(plain) if alphabet else {})
        plain = _replace_all(plain, plainer)
        done, at_risk = 0, alphabet.at_risk(plain) if alphabet else ()
        for first, last in sorted([*at_risk, *(match.span() for match in MASK.finditer(plain))]):
            if last > done:
                first, done = max(first, done), last
                spans.append(Span(len(body) + first, len(body) + last, "literal", plain[first:last]))
        body += plain
        if span:
            spans.append(span._replace(start=len(body), end=len(body) + span.end - span.start))
            body, place = body + text[span.start : span.end], span.end
    runs = _merged(body, spans)
    edges = [0, *(edge for run in runs for edge in run[:2]), len(body)]
    texts = [body[first:last] for first, last in zip(edges[::2], edges[1::2], strict=True)]
    return Protected(text[:start], texts, [_slot(body, run) for run in runs], text[end:], spellings)


def protect_pair(source: str, target: str, alphabet: Alphabet | None) -> tuple[str, str]:
    """Both sides as the model is trained on them.

    Only spans that both sides have are masked: a mask on one side would teach the model to drop or invent masks.
    """
    ours = protect(source, alphabet)
    if not ours.slots and not ours.spellings and "<" not in target:
        return ours.masked, target
    theirs = protect(target, alphabet)
    wanted = Counter(slot.key for slot in theirs.slots)
    free: dict[str, list[int]] = {}
    numbers: list[int | None] = []
    count = 0
    for slot in ours.slots:
        if shared := wanted[slot.key] > 0:
            count += 1
            wanted[slot.key] -= 1
            free.setdefault(slot.key, []).append(count)
        numbers.append(count if shared else None)
    masked = theirs.masked_as([free[slot.key].pop(0) if free.get(slot.key) else None for slot in theirs.slots])
    # The target keeps the accents that a source would lose: the model has to learn to write them.
    accented = {new: old for old, new in theirs.spellings.items() if old.isalpha()}
    return ours.masked_as(numbers), _replace_all(masked, accented)
