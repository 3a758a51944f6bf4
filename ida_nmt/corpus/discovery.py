"""From the corpora that a project names to the files that hold them."""

import glob
from collections.abc import Iterable, Iterator
from pathlib import Path

from ida_nmt.corpus.pairs import Pair
from ida_nmt.corpus.plain import COMPRESSIONS, AlignedFiles
from ida_nmt.corpus.po import PoFile
from ida_nmt.workspace.errors import IdaError
from ida_nmt.workspace.project import CorpusEntry

Reader = AlignedFiles | PoFile
Languages = tuple[str, str]


def _prefix_of(path: Path, language: str) -> str | None:
    """'train' for train.en or train.EN.gz."""
    for compression in COMPRESSIONS:
        ending = f".{language}{compression}".lower()
        if path.name.lower().endswith(ending):
            return path.name[: -len(ending)]
    return None


def _is_po(path: Path) -> bool:
    return path.suffix.lower() == ".po"


def _readers_among(files: Iterable[Path], languages: Languages) -> list[Reader]:
    """Files of other kinds or languages are passed over, but half a pair of files is an error."""
    readers: list[Reader] = []
    sides: dict[Path, dict[str, list[Path]]] = {}
    for path in sorted(files):
        if _is_po(path):
            readers.append(PoFile(path, languages[1]))
        for language in languages:
            if prefix := _prefix_of(path, language):
                sides.setdefault(path.with_name(prefix), {each: [] for each in languages})[language].append(path)
    for stem, found in sides.items():
        for language, paths in found.items():
            if not paths:
                raise IdaError(f"There is no file {stem}.{language}, plain or compressed. Add it, or check the path.")
            if len(paths) > 1:
                raise IdaError(f"{paths[0]} and {paths[1]} are the same side of one corpus. Remove one.")
        readers.append(AlignedFiles(found[languages[0]][0], found[languages[1]][0]))
    return readers


def _files_in(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    found = (file for file in path.rglob("*") if file.is_file())
    return [file for file in found if not any(part.startswith(".") for part in file.relative_to(path).parts)]


def _readers_at(path: Path, languages: Languages) -> list[Reader]:
    siblings = path.parent.glob(f"{glob.escape(path.name)}.*")
    files = [
        file
        for file in siblings
        if any(_prefix_of(file, language) == path.name for language in languages)
        or (_is_po(file) and file.stem == path.name)
    ]
    if path.is_file() and not _is_po(path) and not files:
        raise IdaError(f"{path} is not a PO file. For line-aligned text, give the path without the language ending.")
    if _is_po(path) and path.is_file():
        files = [path]
    if not files:
        matches = [path] if path.exists() else map(Path, glob.glob(str(path), recursive=True))  # noqa: PTH207
        files = list({file for match in matches for file in _files_in(match)})
    readers = _readers_among(files, languages)
    if not readers:
        raise IdaError(
            f"There is no corpus at {path}: no {path.name}.{languages[0]} with {path.name}.{languages[1]}, "
            "no PO file, and no folder of them. Check the path."
        )
    return readers


def find_readers(corpus: Iterable[CorpusEntry], languages: Languages) -> list[Reader]:
    readers: list[Reader] = []
    for entry in corpus:
        if entry.path is not None:
            readers += _readers_at(entry.path, languages)
            continue
        assert entry.source is not None and entry.target is not None
        for path in entry.source, entry.target:
            if not path.is_file():
                raise IdaError(f"There is no file {path}. Check the path.")
        readers.append(AlignedFiles(entry.source, entry.target))
    return readers


def corpus_files(corpus: Iterable[CorpusEntry], languages: Languages) -> list[Path]:
    return [path for reader in find_readers(corpus, languages) for path in reader.files]


def read_corpus(corpus: Iterable[CorpusEntry], languages: Languages) -> Iterator[Pair]:
    for reader in find_readers(corpus, languages):
        yield from reader
