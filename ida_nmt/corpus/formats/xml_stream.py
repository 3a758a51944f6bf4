"""XML, one unit at a time in flat memory. No DTD or external entity is ever fetched."""

import re
from collections.abc import Iterator
from typing import Any, TypeAlias

from lxml import etree

from ida_nmt.corpus.formats.reader import NotThisCorpusError, Reader
from ida_nmt.corpus.text_files import declared_encoding, find_all, read_chunks
from ida_nmt.workspace.errors import IdaError

Element: TypeAlias = etree._Element

# SDLXLIFF puts the whole original document between two units.
MAX_BETWEEN_UNITS = 100_000_000
_DECLARATION = re.compile(rb"""\A\s*<\?xml[^>]*encoding\s*=\s*["']([\w.:-]+)""")
_ROOT = re.compile(r"(?:\s++|<\?.*?\?>|<!--.*?-->|<!DOCTYPE[^\[>]*+(?:\[.*?\])?\s*>)*+<(?:\w+:)?([\w.-]+)", re.DOTALL)
# XML forbids these, but CAT tools write them. A parser in recovery mode would damage the text that follows.
_CONTROL_REFERENCE = re.compile(r"&#(?:x0*1?[0-9a-fA-F]|0*(?:[12]?[0-9]|3[01])|x[fF]{3}[eEfF]);")
_CONTROLS = bytes(code for code in range(32) if code not in b"\t\n\r")
_TO_TABS = bytes.maketrans(_CONTROLS, b"\t" * len(_CONTROLS))


def local_name(element: Element) -> str:
    return tag.rpartition("}")[2] if isinstance(tag := element.tag, str) else ""


def line_of(element: Element) -> int:
    return element.sourceline or 0


class _NoOtherFiles(etree.Resolver):
    """Without this, `collect_ids=False` has libxml2 load the DTD that a file names."""

    def resolve(self, url: str | None, public_id: str | None, context: Any) -> Any:
        return self.resolve_string("", context)


class XmlReader(Reader):
    def _chunks(self) -> Iterator[str]:
        return read_chunks(self.path, declared_encoding(self.path, _DECLARATION) or self.options.encoding)

    def root_name(self) -> str:
        root = _ROOT.match(next(self._chunks(), ""))
        return root[1].lower() if root else ""

    def require_root(self, name: str, kind: str) -> None:
        if self.root_name() != name:
            raise NotThisCorpusError(f"{self.name} is not {kind}: it does not start with <{name}>. Export it again.")

    def language_tags(self, pattern: re.Pattern[str]) -> set[str]:
        """Found ahead of parsing, because the choice among regions depends on all of them."""
        return find_all(pattern, self._chunks())

    def _cleaned(self) -> Iterator[bytes]:
        rest, started = "", False
        for chunk in self._chunks():
            text, rest = (rest + chunk if started else chunk.lstrip()), ""
            started = True
            cut = text.find("&", -12)  # a reference may go on in the next chunk
            if cut >= 0:
                cut = text.rfind("&")
                text, rest = text[:cut], text[cut:]
            yield _CONTROL_REFERENCE.sub("\t", text).encode().translate(_TO_TABS)
        yield _CONTROL_REFERENCE.sub("\t", rest).encode().translate(_TO_TABS)

    def elements(self, *names: str) -> Iterator[Element]:
        """Each with its ancestors, and only until the next is drawn."""
        parser = etree.XMLPullParser(
            tag=[f"{{*}}{name}" for name in names],
            encoding="utf-8",
            resolve_entities=False,
            no_network=True,
            huge_tree=True,
            remove_comments=True,
            remove_pis=True,
            collect_ids=False,
        )
        parser.resolvers.add(_NoOtherFiles())
        since_unit = line = 0
        try:
            for chunk in self._cleaned():
                parser.feed(chunk)
                since_unit += len(chunk)
                element = None
                for _, element in parser.read_events():
                    yield element
                if element is not None:
                    since_unit, line = 0, line_of(element)
                    _forget_before(element)
                if since_unit > MAX_BETWEEN_UNITS:
                    raise IdaError(
                        f"{self.name}, after line {line}: no unit ends within {MAX_BETWEEN_UNITS:,} bytes. "
                        "Export it again, without embedded files."
                    )
            parser.close()
        except etree.XMLSyntaxError as error:
            problem = re.sub(r",? (?:use XML_PARSE|line \d+, column).*", "", error.msg, flags=re.DOTALL).strip()
            raise IdaError(
                f"{self.name}, line {error.lineno}: the XML is damaged or cut off ({problem}). Export it again."
            ) from None


def _forget_before(element: Element) -> None:
    while (parent := element.getparent()) is not None:
        del parent[: parent.index(element)]
        element = parent
