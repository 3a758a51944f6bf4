"""Pairs of sentences in one language: labelled ones, or an utterance and its reply."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import zip_longest
from pathlib import Path
from typing import NamedTuple

from ida_nmt.corpus.discovery import find_readers
from ida_nmt.corpus.formats.reader import NotThisCorpusError
from ida_nmt.corpus.pairs import Pair
from ida_nmt.workspace.errors import IdaError, UsageError
from ida_nmt.workspace.project import CorpusEntry

LABELLED_COLUMNS = "sentence1", "sentence2", "gold_label"  # as in MultiNLI
DIALOGUE_COLUMNS = "utterance", "reply"
_GENRE, _NO_AGREEMENT = "genre", "-"


class Record(NamedTuple):
    first: str
    second: str
    label: str = ""


def _read(path: Path, first: str, second: str, encoding: str | None) -> list[Pair]:
    if not path.is_file():
        raise IdaError(f"There is no file {path}. Check the path.")
    entry = CorpusEntry(path=path, columns=(first, second), encoding=encoding)
    (reader,) = find_readers(entry, ("und", "mul"))  # columns that are named need no languages
    reader.keeps_halves = True  # to skip a row would put later predictions beside the wrong sentences
    return list(reader)


class RecordFiles:
    """Reads any table or JSON file that has `columns`. One that holds many genres is parsed once."""

    def __init__(self, columns: Sequence[str], encoding: str | None = None) -> None:
        self._columns, self._encoding = columns, encoding
        self._beside_first = lru_cache(6)(self._read_beside_first)

    def _read_beside_first(self, path: Path, column: str) -> list[Pair]:
        try:
            return _read(path, self._columns[0], column, self._encoding)
        except (UsageError, NotThisCorpusError):
            if tuple(self._columns) == DIALOGUE_COLUMNS and column != _GENRE and ".json" not in path.name.lower():
                return _read(path, "1", "2", self._encoding)  # dialogue needs no header
            raise IdaError(
                f"{path} has no columns {self._columns[0]} and {column}. Name them so in its header, or set `columns`."
            ) from None

    def read(self, path: Path, genre: str | None = None) -> list[Record]:
        names = [*self._columns[1:], *([_GENRE] if genre else [])]
        records = []
        for cells in zip_longest(*(self._beside_first(path, name) for name in names)):
            if not all(cell and cell.source and cell.target and cell.line == cells[0].line for cell in cells):
                line = min(cell.line for cell in cells if cell)
                listed = ", ".join([self._columns[0], *names])
                raise IdaError(f"{path}, line {line}: one of {listed} is empty. Fill it in, or delete the row.")
            second, *rest = (cell.target for cell in cells)
            if genre is None or rest.pop().casefold() == genre.casefold():
                records.append(Record(cells[0].source, second, *map(str.casefold, rest)))
        if not (records := [record for record in records if record.label != _NO_AGREEMENT]):
            raise IdaError(f"{path} holds no pairs{f' of the genre {genre}' if genre else ''}. Check it.")
        return records
