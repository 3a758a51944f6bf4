"""From the corpora that a project names to the files that hold them, and on to their pairs."""

import glob
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from ida_nmt.corpus.formats.delimited import DelimitedFile
from ida_nmt.corpus.formats.json_records import JsonFile
from ida_nmt.corpus.formats.plain import AlignedFiles
from ida_nmt.corpus.formats.po import PoFile
from ida_nmt.corpus.formats.reader import NotThisCorpusError, Reader
from ida_nmt.corpus.formats.tmx import TmxFile
from ida_nmt.corpus.formats.wmt import SgmlFiles, WmtXmlFile, sacrebleu_reader
from ida_nmt.corpus.formats.xliff import XliffFile
from ida_nmt.corpus.formats.xlsx import XlsxFile
from ida_nmt.corpus.pairs import Pair
from ida_nmt.corpus.text_files import COMPRESSIONS
from ida_nmt.workspace.errors import IdaError
from ida_nmt.workspace.languages import Languages, same_language, subtags
from ida_nmt.workspace.progress import log
from ida_nmt.workspace.project import CorpusEntry

FileReport = dict[str, Any]

_FORMATS: dict[str, type[Reader]] = {
    ".tmx": TmxFile,
    **dict.fromkeys((".xlf", ".xliff", ".sdlxliff", ".mqxliff", ".mxliff"), XliffFile),
    ".po": PoFile,
    **dict.fromkeys((".csv", ".tsv", ".tab"), DelimitedFile),
    **dict.fromkeys((".xlsx", ".xlsm"), XlsxFile),
    **dict.fromkeys((".json", ".jsonl", ".ndjson"), JsonFile),
    ".xml": WmtXmlFile,
}
_XML_ROOTS: dict[str, type[Reader]] = {"tmx": TmxFile, "xliff": XliffFile}
_SIDE = re.compile(r"(?P<stem>.+?)\.(?P<tag>[^.]+)(?:\.sgml?|\.txt)?", re.IGNORECASE)
_ROLE = re.compile(r"[-.](?:src|ref)$")


def _uncompressed(path: Path) -> Path:
    return path.with_suffix("") if path.suffix.lower() in COMPRESSIONS else path


def _is_sgml(path: Path) -> bool:
    return _uncompressed(path).suffix.lower() in (".sgm", ".sgml")


def _side_of(path: Path, languages: Languages) -> tuple[Path, int, bool] | None:
    """For train.fr.gz or test-ref.FR.sgm: the prefix, which side it is, and whether its region is the one asked for."""
    name = _uncompressed(path)
    parts = None if name.suffix.lower() in _FORMATS else _SIDE.fullmatch(name.name)
    if parts is None:
        return None
    sides = [
        (subtags(parts["tag"]) == subtags(language), side)
        for side, language in enumerate(languages)
        if same_language(parts["tag"], language)
    ]
    if not sides:
        return None
    exact, side = max(sides)
    return path.with_name(_ROLE.sub("", parts["stem"]) if _is_sgml(path) else parts["stem"]), side, exact


def _two_files(source: Path, target: Path, languages: Languages, entry: CorpusEntry) -> Reader:
    return (SgmlFiles if _is_sgml(source) else AlignedFiles)(source, target, languages, entry)


def _one_file(path: Path, languages: Languages, entry: CorpusEntry) -> Reader:
    kind = _FORMATS.get(_uncompressed(path).suffix.lower(), DelimitedFile)
    if kind is WmtXmlFile:
        kind = _XML_ROOTS.get(WmtXmlFile(path, languages, entry).root_name(), kind)
    return kind(path, languages, entry)


def _readers_among(files: Iterable[Path], languages: Languages, entry: CorpusEntry) -> list[Reader]:
    """Files of other kinds or languages are passed over, but half a pair of files is an error."""
    readers: list[Reader] = []
    sides: dict[Path, tuple[dict[Path, bool], dict[Path, bool]]] = {}
    for path in sorted(files):
        if _uncompressed(path).suffix.lower() in _FORMATS:
            readers.append(_one_file(path, languages, entry))
        elif found := _side_of(path, languages):
            stem, side, exact = found
            sides.setdefault(stem, ({}, {}))[side][path] = exact
    for stem, both in sides.items():
        chosen = []
        for language, candidates in zip(languages, both, strict=True):
            paths = [path for path, exact in candidates.items() if exact] or list(candidates)
            if not paths:
                raise IdaError(
                    f"{next(iter(both[0] | both[1]))} holds one side only, and there is no file "
                    f"{stem}.{language}, plain or compressed. Add it, or check the path."
                )
            if len(paths) > 1:
                raise IdaError(f"{paths[0]} and {paths[1]} are the same side of one corpus. Name the two files.")
            chosen.append(paths[0])
        readers.append(_two_files(chosen[0], chosen[1], languages, entry))
    return readers


def _files_in(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    found = (file for file in path.rglob("*") if file.is_file())
    hidden = (".", "~$")  # Excel keeps ~$name.xlsx while name.xlsx is open
    return [file for file in found if not any(part.startswith(hidden) for part in file.relative_to(path).parts)]


def _files_with_prefix(prefix: Path, languages: Languages) -> list[Path]:
    """Line-aligned files come before a bilingual one, from which they were probably made."""
    siblings = [file for file in prefix.parent.glob(f"{glob.escape(prefix.name)}[-.]*") if file.is_file()]
    aligned = [file for file in siblings if (side := _side_of(file, languages)) and side[0] == prefix]
    return aligned or [file for file in siblings if _uncompressed(file).with_suffix("") == prefix]


def _readers_at(path: Path, languages: Languages, entry: CorpusEntry) -> list[Reader]:
    files = _files_with_prefix(path, languages)
    if path.is_file():
        suffix, side = _uncompressed(path).suffix.lower(), _side_of(path, languages)
        if suffix in _FORMATS or (suffix == ".txt" and not side):  # Excel calls its TSV .txt
            return [_one_file(path, languages, entry)]
        files = files or (_files_with_prefix(side[0], languages) if side else [])
        if not files:
            raise IdaError(
                f"{path} is in no format that is read for {'-'.join(languages)}. Give {', '.join(_FORMATS)}, or "
                f"two line-aligned files that end in .{languages[0]} and .{languages[1]}."
            )
    if not files:
        matches = [path] if path.exists() else map(Path, glob.glob(str(path), recursive=True))  # noqa: PTH207
        files = list({file for match in matches for file in _files_in(match)})
    readers = _readers_among(files, languages, entry)
    if not readers:
        raise IdaError(
            f"There is no corpus at {path}: no {path.name}.{languages[0]} with {path.name}.{languages[1]}, "
            "no bilingual file, and no folder of them. Check the path."
        )
    return readers


def find_readers(entry: CorpusEntry, languages: Languages) -> list[Reader]:
    if entry.sacrebleu is not None:
        return [sacrebleu_reader(entry.sacrebleu, languages)]
    if entry.path is not None:
        return _readers_at(entry.path, languages, entry)
    assert entry.source is not None and entry.target is not None
    for path in entry.source, entry.target:
        if not path.is_file():
            raise IdaError(f"There is no file {path}. Check the path.")
    return [_two_files(entry.source, entry.target, languages, entry)]


def corpus_files(corpus: Iterable[CorpusEntry], languages: Languages) -> list[Path]:
    return [path for entry in corpus for reader in find_readers(entry, languages) for path in reader.files]


def read_corpus(
    corpus: Iterable[CorpusEntry], languages: Languages, reports: list[FileReport] | None = None
) -> Iterator[Pair]:
    """With `reports`, what each file gave is added to them, and logged."""
    for entry in corpus:
        readers, others = find_readers(entry, languages), []
        for reader in readers:
            try:
                yield from reader
            except NotThisCorpusError as error:
                others.append(error)
                if reader.read or len(others) == len(readers):
                    raise others[-1 if reader.read else 0] from None
                if reports is not None:
                    log.warning("Passed over: %s", error)
                    reports.append(reader.report | {"passed_over": str(error)})
                continue
            if reports is not None:
                reports.append(reader.report)
                reasons = ", ".join(f"{count:,} {reason}" for reason, count in reader.skipped.most_common())
                skipped = f"{reader.skipped.total():,} skipped" + f" ({reasons.replace('_', ' ')})" * bool(reasons)
                log.info("%s: %s pairs read, %s", reader.name, f"{reader.read:,}", skipped)
