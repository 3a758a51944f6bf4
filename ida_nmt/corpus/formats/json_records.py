"""JSON lines and JSON arrays, with records as Hugging Face has them: {"translation": {"en": ..., "fr": ...}}."""

import json
import re
from collections.abc import Iterator

from ida_nmt.corpus.formats.reader import NotThisCorpusError, Unit
from ida_nmt.corpus.formats.table import Layout, TableReader
from ida_nmt.corpus.pairs import too_deep, too_long
from ida_nmt.corpus.text_files import MAX_RECORD_LENGTH, find_all, read_chunks
from ida_nmt.workspace.errors import IdaError

_SPACE = re.compile(r"\s*")
# A key with a text, which within a string would have a backslash before each quotation mark.
_KEY = re.compile(r'"([^"\\]{1,60})"\s{0,9}:\s{0,9}(?:"|null)')
_MOST_KEYS = 1000


class _Values:
    """The values of a stream of JSON, or of one array, without holding more than a record."""

    def __init__(self, chunks: Iterator[str], name: str) -> None:
        self._chunks, self._name = chunks, name
        self._text, self._place, self._line = "", 0, 1

    def _move_to(self, place: int) -> None:
        self._line += self._text.count("\n", self._place, place)
        self._place = place

    def _next_character(self) -> str:
        while True:
            if len(self._text) - self._place < MAX_RECORD_LENGTH and (more := next(self._chunks, "")):
                pieces = [self._text[self._place :], more]
                while sum(map(len, pieces)) < 2 * MAX_RECORD_LENGTH and (more := next(self._chunks, "")):
                    pieces.append(more)
                self._text, self._place = "".join(pieces), 0
            before = self._place
            self._move_to(_SPACE.match(self._text, before).end())  # type: ignore[union-attr]
            if self._place == before:
                return self._text[before : before + 1]

    def _take(self, character: str) -> bool:
        found = self._next_character() == character
        self._place += found
        return found

    def _damaged(self, problem: str) -> IdaError:
        return IdaError(
            f"{self._name}, line {self._line}: the JSON is damaged or cut off ({problem}). Export it again."
        )

    def __iter__(self) -> Iterator[tuple[int, object]]:
        decode, in_array = json.JSONDecoder(strict=False).raw_decode, self._take("[")
        while self._next_character() not in ("", "]"):
            try:
                value, end = decode(self._text, self._place)
            except RecursionError:
                raise too_deep(self._name, self._line) from None
            except ValueError as error:
                if len(self._text) - self._place >= MAX_RECORD_LENGTH and "Unterminated" in str(error):
                    raise too_long(self._name, self._line) from None
                raise self._damaged(str(error).partition(":")[0].removesuffix(" at")) from None
            yield self._line, value
            self._move_to(end)
            self._take(",")
        if in_array != self._take("]") or self._next_character():
            raise self._damaged("the array does not end where the file does")


class JsonFile(TableReader):
    def _chunks(self) -> Iterator[str]:
        return read_chunks(self.path, self.options.encoding)

    def units(self) -> Iterator[Unit]:
        keys = sorted(find_all(_KEY, self._chunks()))[:_MOST_KEYS]
        layout: Layout | None = None
        for line, record in _Values(self._chunks(), self.name):
            layout = layout or self.header_layout([(0, keys)])
            if layout is None:
                raise NotThisCorpusError(
                    f"The keys of {self.name} ({', '.join(keys[:10])}) do not name both languages. "
                    "Choose two with --columns SOURCE,TARGET."
                )
            if not isinstance(record, dict):
                raise IdaError(f"{self.name}, line {line}: a record is not a JSON object. Correct it there.")
            inner = next((value for key, value in record.items() if key.lower() == "translation"), None)
            fields = record | inner if isinstance(inner, dict) else record
            texts = [fields.get(keys[index]) for index in (*layout.sources, *layout.targets)]
            is_nested = not any(texts) and not inner and any(isinstance(each, list | dict) for each in fields.values())
            if is_nested or any(isinstance(text, list | dict) for text in texts):
                raise IdaError(
                    f'{self.name}, line {line}: the texts lie deeper than in {{"translation": {{"en": "..."}}}}. '
                    "Write one record for each pair."
                )
            cells = ["" if fields.get(key) is None else str(fields[key]) for key in keys]
            yield from self.row_units(cells, layout, line)
