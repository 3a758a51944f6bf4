"""The text of a TMX or XLIFF segment, with its inline codes as tags that the text pipeline protects."""

import html
import re
from collections import Counter

from ida_nmt.corpus.formats.xml_stream import Element, line_of, local_name
from ida_nmt.corpus.pairs import MAX_NESTING, too_deep
from ida_nmt.corpus.spans import find_spans, without_spans
from ida_nmt.workspace.errors import IdaError

_ENCLOSING = {"g", "pc", "hi"}
# Codes that hold no text of the segment, by the XLIFF 1.2 tag that stands for them.
_STANDALONE = dict.fromkeys(("x", "ph", "it", "ut"), "x") | {"bx": "bx", "sc": "bx", "ex": "ex", "ec": "ex"}
_NOT_IN_ID = re.compile(r"[^\w.:-]")


def _is_markup(code: str) -> bool:
    spans = find_spans(code)
    return bool(spans) and not without_spans(code, spans)


class _Segment:
    def __init__(self, file: str) -> None:
        self.file, self.parts, self.has_text = file, list[str](), False
        self._unnamed = Counter[str]()

    def add_text(self, text: str | None) -> None:
        if text:
            self.parts.append(text)
            self.has_text = self.has_text or not text.isspace()

    def add_content(self, element: Element, depth: int = 0) -> None:
        if depth > MAX_NESTING:
            raise too_deep(self.file, line_of(element))
        self.add_text(element.text)
        for child in element:
            self._add_child(child, depth + 1)
            self.add_text(child.tail)

    def _id(self, code: Element, name: str) -> str:
        """In TMX, `x` pairs a code with the other language's, and `i` only with its own end."""
        given = next(filter(None, map(code.get, ("x", "startRef", "rid", "id"))), "")
        self._unnamed[name] += not given
        return _NOT_IN_ID.sub("_", given)[:100] or str(self._unnamed[name])

    def _add_child(self, child: Element, depth: int) -> None:
        name = local_name(child)
        if not name:
            self._add_entity(child)
        elif name in _ENCLOSING:
            self.parts.append(f'<g id="{self._id(child, "g")}">')
            self.add_content(child, depth)
            self.parts.append("</g>")
        elif name in _STANDALONE or name in ("bpt", "ept"):
            native = "".join(map(str, child.itertext())).strip()
            if _is_markup(native):  # such as <b> or %s
                self.parts.append(native)
            elif name in _STANDALONE:
                self.parts.append(f'<{_STANDALONE[name]} id="{self._id(child, name)}"/>')
            else:
                self.parts.append(f'<g id="{self._id(child, "g")}">' if name == "bpt" else "</g>")
        elif name == "cp":  # a character that XML forbids
            self.parts.append(" ")
        elif child.get("mtype") not in ("x-sdl-deleted", "x-mq-tc") or child.get("{MQXliff}tctype") == "ins":
            self.add_content(child, depth)  # an annotation, unless it is a tracked deletion

    def _add_entity(self, entity: Element) -> None:
        text = entity.text or ""
        if html.unescape(text) == text:
            raise IdaError(f"{self.file}, line {line_of(entity)}: the entity {text} is not expanded. Write it out.")
        self.add_text(html.unescape(text))


def inline_text(element: Element | None, file: str) -> str:
    """Empty if the segment holds nothing but codes."""
    if element is None:
        return ""
    if not len(element):
        return element.text or ""
    segment = _Segment(file)
    segment.add_content(element)
    return "".join(segment.parts) if segment.has_text else ""
