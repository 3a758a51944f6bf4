"""TMX 1.1 to 1.4."""

import re
from collections.abc import Iterator

from ida_nmt.corpus.formats.dates import date_number
from ida_nmt.corpus.formats.inline import inline_text
from ida_nmt.corpus.formats.reader import Unit
from ida_nmt.corpus.formats.xml_stream import Element, XmlReader, line_of, local_name

_XML_LANG = "{http://www.w3.org/XML/1998/namespace}lang"
_LANGUAGE = re.compile(r"""<(?:\w+:)?tuv\s(?:[^>]{0,900}?[\s:])?lang\s*=\s*["']([^"'>]{1,40})["']""")


def _date(element: Element) -> str | None:
    return element.get("changedate") or element.get("creationdate")


class TmxFile(XmlReader):
    def units(self) -> Iterator[Unit]:
        self.require_root("tmx", "TMX")
        tags = self.language_tags(_LANGUAGE)
        sides = self.sides(tags) if tags else {}
        for unit in self.elements("tu"):
            variants: tuple[list[Element], list[Element]] = [], []
            for variant in unit:  # asking lxml for children by name would take a third of the time
                side = sides.get(variant.get(_XML_LANG) or variant.get("lang") or "")
                if side is not None and local_name(variant) == "tuv":
                    variants[side].append(variant)
            sources, targets = variants
            if not sources or not targets:
                yield "untranslated" if sources else "no_source" if targets else "other_language"
                continue
            source = self._text(sources[0])
            for target in targets:
                changed = date_number(
                    target.get("changedate") or unit.get("changedate") or _date(target) or _date(unit)
                )
                yield self.unit(source, self._text(target), line_of(unit), changed)

    def _text(self, variant: Element) -> str:
        for child in variant:
            if local_name(child) == "seg":
                return inline_text(child, self.name)
        return ""
