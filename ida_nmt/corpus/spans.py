"""The parts of a segment that are not language: placeholders, tags, URLs and paths."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

Kind = Literal["tag", "placeholder", "literal"]


class Span(NamedTuple):
    start: int
    end: int
    kind: Kind
    # What must come again in a translation. For most spans this is their text.
    key: str
    # Filled in by its place among its like, as %s and {} are.
    positional: bool = False


# Every repeat is bounded or possessive, which keeps the search linear on any input.
_VALUE = r"""\s*+=\s*+(?:"[^"]{0,2000}+"|'[^']{0,2000}+'|[^\s"'<>]++)"""
_NAME = r"[A-Za-z_@:][\w:.-]*+"
# An attribute with a value tells a tag from words in angle brackets, such as <no name>.
_ATTRIBUTES = rf"(?:\s++{_NAME}(?!\s*+=)){{0,3}}+\s++{_NAME}{_VALUE}(?:\s++{_NAME}(?:{_VALUE})?+){{0,50}}+"
_TAG = rf"</?[A-Za-z][A-Za-z0-9_:.-]*+(?:{_ATTRIBUTES})?\s*+/?>|</?\d{{1,3}}/?>|<!--[^<]{{0,500}}?-->"

_SIZE = r"(?:\d{1,3}|\*)"
_PRINTF = (
    rf"%(?:(?P<position>\d{{1,2}})\$|(?P<field>\([\w.]{{1,80}}\)))?[-+#0']{{0,3}}{_SIZE}?(?:\.{_SIZE})?"
    r"(?P<conversion>(?:hh?|ll?|[zjtL])?[sdiufFeEgGxXocpr@])"
)
_NAMED = "|".join(
    [
        r"%[A-Za-z_][A-Za-z0-9_]{1,80}+%(?![A-Za-z0-9%])",  # %count%
        r"(?<!\d)%[A-Z][A-Z0-9_]++",  # %PRODUCTNAME, but not 95%CI
        r"(?<!\d)%(?![sd]|l+[diux]\b)[a-z]{3,}+",  # %value
        r"%L?[1-9](?=[A-Za-z]{2}|x%)",  # %1 before a word, where printf would take a letter
    ]
)
_OTHER_PLACEHOLDER = "|".join(
    [
        r"%L?[1-9](?!\d|[.,]\d)",  # Qt; Turkish writes 50% as %50
        r"%[-_^]?[A-Za-z](?![A-Za-z])|%%",  # strftime
        r"\{\{\{?[^{}]{0,200}+\}\}\}?|\{%[^{}]{0,200}?%\}|<%[^<>]{0,200}?%>",
        r"[$%#]?\{[^{}]{0,200}+\}|\$\([\w.]{1,80}\)",
        r"(?<![A-Z])\$[A-Za-z_][A-Za-z0-9_]*+(?:\$(?![A-Za-z_]))?",
        r"(?<![A-Z])\$[1-9](?!\w|[.,]\d|[ -](?:[mb]|tr)illion)",  # but not a sum of money
    ]
)

_IN_URL = r"""[^\s<>"()«»“”„\u3000-\u9fff\uff00-\uffef]"""
_IN_PATH = r"[A-Za-z0-9_.~+@%*À-ɏ-]"
_IN_WINDOWS_PATH = r"""[^\s\\:<>"'«»“”]"""
_NO_CLOSING_MARK = r"(?<![.,;:!?'’\]])"
_LITERAL = "|".join(
    [
        rf"(?<![A-Za-z])(?:[A-Za-z]{{2,12}}://|www\.|mailto:)(?:{_IN_URL}|\({_IN_URL}{{0,200}}+\))+{_NO_CLOSING_MARK}",
        r"(?<![A-Za-z0-9_.+-])[A-Za-z0-9_.+-]{1,64}+@[A-Za-z0-9-]{1,63}+(?:\.[A-Za-z0-9-]{1,63}+)++",
        rf"(?<![^\s(\[\"'`‘“«:=\u3000-\u9fff])(?:(?:~|\.\.?|/{_IN_PATH}++)(?:/{_IN_PATH}+)+/?|/(?:etc|usr|tmp|var)\b/?)"
        + _NO_CLOSING_MARK,
        rf"(?<![^\s(\[\"'`‘“«])(?:{_IN_PATH}++/)++[\w.-]{{1,80}}\.[a-z]{{1,5}}\b",  # src/main.py
        rf"(?:\b[A-Za-z]:|\\)\\(?:{_IN_WINDOWS_PATH}++(?: {_IN_WINDOWS_PATH}++){{0,2}}\\)*+{_IN_WINDOWS_PATH}*"
        + _NO_CLOSING_MARK,
        r"\\[nrt]|&(?!amp;|quot;|apos;)(?:[A-Za-z][A-Za-z0-9]{1,10}|#\d{1,7}|#[xX][0-9a-fA-F]{1,6});",
    ]
)
_CHOICE = r"\{\s*+(?P<variable>\w{1,80}+)\s*+,\s*+(?:plural|select|selectordinal)\s*+,"
_SPAN = re.compile(
    rf"(?P<tag>{_TAG})|(?P<choice>{_CHOICE})|{_NAMED}"
    # After a digit and before more letters, % is a percent sign: 50%ige, 5%de, 2 %-ige.
    rf"|(?!(?<=\d)%[A-Za-z]{{2}}|%-i[a-z]{{2}})(?P<printf>{_PRINTF})|{_OTHER_PLACEHOLDER}|(?P<literal>{_LITERAL})"
)
_MAY_HOLD_SPAN = re.compile(r"[<%{$&/\\@]|www\.")
_BRACE = re.compile("[{}]")
_TAG_PARTS = re.compile(r"<(/?)([\w:.-]+)")
TAG = re.compile(_TAG)


def choice_branches(text: str, start: int) -> tuple[list[tuple[int, int]], int] | None:
    """Where the branches of the ICU plural or select at `start` lie, and where it ends; None if it never does."""
    branches: list[tuple[int, int]] = []
    opened = []
    for brace in _BRACE.finditer(text, start):
        if brace[0] == "{":
            opened.append(brace.end())
            continue
        branch_start = opened.pop()
        if not opened:
            return branches, brace.end()
        if len(opened) == 1:
            branches.append((branch_start, brace.start()))
    return None


def is_choice(span: Span) -> bool:
    return span.key.endswith(", choice}")


def _spans(text: str) -> Iterator[Span]:
    place = unnumbered = 0
    while match := _SPAN.search(text, place):
        start, place = match.span()
        if match["choice"]:
            if choice := choice_branches(text, start):
                place = choice[1]
                yield Span(start, place, "placeholder", f"{{{match['variable']}, choice}}")
        elif match["printf"] and not match["field"]:
            # A translator may reorder "%s %d" as "%2$d %1$s", so both get the same keys.
            unnumbered += not match["position"]
            key = f"%{match['position'] or unnumbered}${match['conversion']}"
            yield Span(start, place, "placeholder", key, not match["position"])
        else:
            kind: Kind = "tag" if match["tag"] else "literal" if match["literal"] else "placeholder"
            yield Span(start, place, kind, match[0], match[0] == "{}" or match[0].startswith("{:"))


def find_spans(text: str) -> list[Span]:
    return list(_spans(text)) if _MAY_HOLD_SPAN.search(text) else []


def without_spans(text: str, spans: Iterable[Span]) -> str:
    """The language that is left."""
    pieces, place = [], 0
    for span in spans:
        pieces.append(text[place : span.start])
        place = span.end
    return " ".join([*pieces, text[place:]]).strip()


def keys_of(spans: Iterable[Span], *kinds: Kind) -> Counter[str]:
    return Counter(span.key for span in spans if span.kind in kinds)


def tag_partners(spans: Iterable[Span]) -> dict[Span, Span]:
    """For each tag that properly encloses something, the tag at the other end."""
    partners: dict[Span, Span] = {}
    opened: list[tuple[str, Span]] = []
    open_names = Counter[str]()
    for span in spans:
        parts = _TAG_PARTS.match(span.key) if span.kind == "tag" and not span.key.endswith("/>") else None
        if parts is None:
            continue
        name = parts[2].lower()
        if not parts[1]:
            opened.append((name, span))
            open_names[name] += 1
        while parts[1] and open_names[name]:  # tags that were opened on the way and never closed stay single
            other, opening = opened.pop()
            open_names[other] -= 1
            if other == name:
                partners |= {opening: span, span: opening}
                break
    return partners


def tags_survive(source: list[Span], target: list[Span]) -> bool:
    """The same tags, nested no worse."""
    return keys_of(source, "tag") == keys_of(target, "tag") and len(tag_partners(target)) >= len(tag_partners(source))
