"""XLIFF 1.2 and 2.x, with the dialects of Trados, memoQ and Phrase."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime

from ida_nmt.corpus.formats.dates import date_number
from ida_nmt.corpus.formats.inline import inline_text
from ida_nmt.corpus.formats.reader import Skip, Unit
from ida_nmt.corpus.formats.xml_stream import Element, XmlReader, line_of
from ida_nmt.workspace.languages import same_language

_LANGUAGE = re.compile(r"""(?:-language|srcLang|trgLang)\s*=\s*["']([^"'>]{1,40})["']""")
_LANGUAGE_ATTRIBUTES = ("source-language", "srcLang"), ("target-language", "trgLang")
# Attributes, without their namespace, by which the standard and the tools hold a unit back.
_HELD_BACK: dict[tuple[str, str], Skip] = {
    (attribute, value): reason
    for reason, attribute, values in list[tuple[Skip, str, str]](
        [
            ("locked", "locked", "true locked yes 1"),
            ("untranslated", "state", "new needs-translation"),
            ("fuzzy", "state", "initial needs-adaptation needs-l10n"),
            ("fuzzy", "state", "needs-review-translation needs-review-adaptation needs-review-l10n"),
            ("fuzzy", "conf", "Draft RejectedTranslation RejectedSignOff"),
            ("fuzzy", "status", "NotStarted PartiallyEdited PreTranslated MachineTranslated Rejected"),
        ]
    )
    for value in values.split()
}
_UNCONFIRMED_MATCHES = ("fuzzy-match", "mt-suggestion", "tm-suggestion")


def _inherited(element: Element, *attributes: str) -> str | None:
    lineage = (element, *element.iterancestors())
    return next((value for each in lineage for value in map(each.get, attributes) if value), None)


def _held_back(*elements: Element | None) -> Skip | None:
    for element in elements:
        for attribute, value in () if element is None else element.items():
            if reason := _HELD_BACK.get((str(attribute).rpartition("}")[2], str(value))):
                return reason
            if value in _UNCONFIRMED_MATCHES and element is not None and not element.get("state"):
                return "fuzzy"
    return None


def _marked_segments(element: Element | None) -> dict[str | None, Element]:
    marks = () if element is None else element.iter("{*}mrk")
    return {mark.get("mid"): mark for mark in marks if mark.get("mtype") == "seg"}


def _trados_date(details: Element | None) -> int:
    for value in () if details is None else details.iterfind("{*}value[@key='modified_on']"):
        with suppress(ValueError):
            return date_number(datetime.strptime(value.text or "", "%m/%d/%Y %H:%M:%S").isoformat())
    return 0


class XliffFile(XmlReader):
    def units(self) -> Iterator[Unit]:
        self.require_root("xliff", "XLIFF")
        tags = self.language_tags(_LANGUAGE)
        if len(tags) == 1 and any(same_language(tag, language) for tag in tags for language in self.languages):
            # The target language is optional: it is taken to be the other one.
            tags |= {language for language in self.languages if not any(same_language(language, tag) for tag in tags)}
        sides = self.sides(tags) if tags else {}
        for element in self.elements("trans-unit", "segment"):
            source, target = (_inherited(element, *names) for names in _LANGUAGE_ATTRIBUTES)
            source_side = sides.get(source) if source else 0
            if source_side is None or (target and sides.get(target) != 1 - source_side):
                yield "other_language"
            elif _inherited(element, "translate") == "no":
                yield "locked"
            else:
                yield from self._segments(element, swapped=bool(source_side))

    def _segments(self, unit: Element, swapped: bool) -> Iterator[Unit]:
        target = unit.find("{*}target")
        sources, targets = _marked_segments(unit.find("{*}seg-source")), _marked_segments(target)
        details = {each.get("id"): each for each in unit.iterfind("{*}seg-defs/{*}seg")}
        if not sources or (target is not None and not targets and len(sources) == 1):
            sources, targets = {None: unit.find("{*}source")}, {None: target}  # type: ignore[dict-item]
        for key, source in sources.items():
            texts = [inline_text(side, self.name) for side in (source, targets.get(key))]
            # Trados writes segment 5_x0020_a as "5 a" in one of the two places.
            detail = details.get(key, details.get((key or "").replace("_x0020_", " ")))
            if texts[1].strip() and (reason := _held_back(detail, unit, target)):
                yield reason
                continue
            changed = _trados_date(detail) or date_number(_inherited(unit, "date"))
            yield self.unit(texts[swapped], texts[not swapped], line_of(unit), changed)
