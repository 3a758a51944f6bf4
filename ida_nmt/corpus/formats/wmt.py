"""The test sets of the WMT shared tasks: XML since 2021, SGML before, and both by their SacreBLEU names."""

import re
from collections.abc import Iterator
from contextlib import redirect_stdout
from io import StringIO
from pathlib import Path
from xml.sax.saxutils import unescape

from ida_nmt.corpus.formats.inline import inline_text
from ida_nmt.corpus.formats.plain import AlignedFiles
from ida_nmt.corpus.formats.reader import Reader, Unit
from ida_nmt.corpus.formats.xml_stream import XmlReader, line_of
from ida_nmt.corpus.text_files import read_chunks, split_lines
from ida_nmt.workspace.errors import IdaError, UsageError, first_line, suggest
from ida_nmt.workspace.languages import Languages, same_language
from ida_nmt.workspace.project import ReadOptions

_LANGUAGE = re.compile(r"""<(?:src|ref)\s(?:[^>]{0,900}?\s)?lang\s*=\s*["']([^"'>]{1,40})["']""")
_SGML_TAG = re.compile(r"<(/?)(seg|doc|srcset|refset|tstset)\b([^<>]{0,1000})>", re.IGNORECASE)
_SGML_ID = re.compile(r"""\b(?:doc)?id\s*=\s*["']?([^"'\s]+)""", re.IGNORECASE)


class WmtXmlFile(XmlReader):
    """Of several references, the first is read."""

    def units(self) -> Iterator[Unit]:
        self.require_root("dataset", "TMX, XLIFF or WMT XML")
        sides = self.sides(self.language_tags(_LANGUAGE))
        for document in self.elements("doc"):
            versions: list[dict[str, tuple[str, int]]] = [{}, {}]
            for version in document.iterchildren("src", "ref"):
                side = sides.get(version.get("lang", ""))
                if side is not None and not versions[side]:
                    for each in version.iter("seg"):
                        versions[side][each.get("id") or str(len(versions[side]))] = (
                            inline_text(each, self.name),
                            line_of(each),
                        )
            sources, targets = versions
            for key, (source, line) in sources.items():
                yield self.unit(source, targets.pop(key, ("", 0))[0], line)
            for _ in targets:
                yield "no_source"


class SgmlFiles(AlignedFiles):
    """Segments are matched by document and number. The files are not XML: & and < stand bare in them."""

    def units(self) -> Iterator[Unit]:
        sources, targets = (self._segments(path) for path in self.files)
        for path, ours, theirs in (self.files[0], sources, targets), (self.files[1], targets, sources):
            for document, number in sorted(ours.keys() - theirs.keys(), key=lambda key: ours[key][1]):
                raise IdaError(
                    f"{path}, line {ours[document, number][1]}: the other file lacks segment {number} of "
                    f"document {document}. Give the two files of one test set."
                )
        for key, (source, line) in sources.items():
            yield self.unit(source, targets[key][0], line)

    def _segments(self, path: Path) -> dict[tuple[str, str], tuple[str, int]]:
        text = "\n".join(split_lines(read_chunks(path, self.options.encoding), path))
        segments: dict[tuple[str, str], tuple[str, int]] = {}
        document, opened, line, place, last = "", None, 1, 0, ""
        for tag in _SGML_TAG.finditer(text):
            line, place = line + text.count("\n", place, tag.start()), tag.start()
            last, named = (tag[1] + tag[2]).lower(), _SGML_ID.search(tag[3])
            if (opened is None) == (last == "/seg"):
                raise IdaError(f"{path}, line {line}: <seg> and </seg> do not match up. Fetch the file again.")
            if opened is not None:
                key, start, first_line_number = opened
                content = unescape(text[start:place], {"&quot;": '"', "&apos;": "'"})
                segments.setdefault(key, (content, first_line_number))  # of several references, the first
                opened = None
            elif last == "seg":
                opened = (document, named[1] if named else str(len(segments))), tag.end(), line
            elif last == "doc":
                document = named[1] if named else str(len(segments))
        if not (last.startswith("/") and last.endswith("set")):
            raise IdaError(f"{path}, line {line}: the file is cut off before its closing tag. Fetch it again.")
        return segments


def sacrebleu_reader(name: str, languages: Languages) -> Reader:
    """SacreBLEU downloads the set once, to its own folder."""
    from sacrebleu.dataset import DATASETS
    from sacrebleu.utils import get_reference_files, get_source_file

    if name not in DATASETS:
        raise UsageError(f"SacreBLEU has no test set '{name}'. {suggest(name, DATASETS)}")
    known = list(DATASETS[name].langpairs)
    for order in 1, -1:  # a set that was made for the other direction serves too
        for pair in known:
            if all(map(same_language, pair.split("-", 1), languages[::order])):
                try:
                    with redirect_stdout(StringIO()):
                        files = get_source_file(name, pair), get_reference_files(name, pair)[0]
                except (Exception, SystemExit) as error:  # SacreBLEU exits on some download errors
                    raise IdaError(
                        f"SacreBLEU could not fetch {name} ({first_line(error)}). Check the connection."
                    ) from error
                source, target = map(Path, files[::order])
                return AlignedFiles(source, target, languages, ReadOptions())
    raise UsageError(f"SacreBLEU's {name} has no {'-'.join(languages)}. It has {', '.join(known)}.")
