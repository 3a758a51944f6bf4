"""CSV and TSV."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice

from ida_nmt.corpus.formats.reader import Unit
from ida_nmt.corpus.formats.table import HEAD_ROWS, Layout, Row, TableReader, filled, used_width
from ida_nmt.corpus.pairs import too_long
from ida_nmt.corpus.text_files import read_chunks, split_lines
from ida_nmt.workspace.errors import IdaError

_SEPARATORS = "\t;,|"
_QUOTED = re.compile(r'"(?:[^"]|"")*+"')


def _usual_width(rows: Iterable[Sequence[str]]) -> tuple[int, int]:
    """The commonest number of cells above one, and how many rows have it."""
    widths = Counter(len(cells) for cells in rows if len(cells) > 1)
    return max(widths.items(), key=lambda item: (item[1], -item[0]), default=(1, 0))


class DelimitedFile(TableReader):
    def units(self) -> Iterator[Unit]:
        separator = self._separator()
        return self.table_units(self._rows(separator, quoted=separator != "\t" or self._uses_quotes()))

    def _lines(self) -> Iterator[str]:
        lines = (
            line.removesuffix("\r") for line in split_lines(read_chunks(self.path, self.options.encoding), self.name)
        )
        # Excel's note of the separator, and the fence around a table that was pasted from Markdown.
        return ("" if re.fullmatch(r"sep=.|```\w*", line[:20]) else line for line in lines)

    def _rows(self, separator: str, quoted: bool, strict: bool = True) -> Iterator[Row]:
        if not quoted:
            yield from enumerate((line.split(separator) for line in self._lines()), 1)
            return
        lines = (line.replace("\r", "\f") + "\n" for line in self._lines())  # csv would end the row at a CR
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
        line = 1
        try:
            for cells in reader:
                yield line, cells
                line = reader.line_num + 1
        except csv.Error as error:
            if "field limit" in str(error):
                raise too_long(self.name, line) from None
            raise IdaError(
                f"{self.name}, line {line}: a quoted cell is cut off, or has a bare quotation mark in it ({error}). "
                "Export the file again."
            ) from None

    def _separator(self) -> str:
        """The one that gives a header, or else the one that splits the most rows alike."""
        evenness = {}
        for separator in _SEPARATORS:
            head: list[Row] = []
            with suppress(IdaError):  # if the error is real, it comes again
                head.extend(islice(filled(self._rows(separator, separator != "\t", strict=False)), HEAD_ROWS))
            if self.header_layout(head):
                return separator
            alike = _usual_width(cells for _, cells in head)[1]
            # Tabs in text are rare, so they count double. A mark that splits only some rows is punctuation.
            evenness[separator] = 2 * alike if separator == "\t" else alike * (2 * alike > len(head))
        return max(evenness, key=evenness.__getitem__)

    def _uses_quotes(self) -> bool:
        """Spreadsheets quote cells in TSV as in CSV, but in most corpora a quotation mark is just text."""
        head = [cells for _, cells in islice(filled(self._rows("\t", quoted=False)), HEAD_ROWS)]
        width, _ = _usual_width(head)
        all_quoted = all(_QUOTED.fullmatch(cell) for cells in head for cell in cells if cell)
        stray = broken_across = needed = False
        for _, cells in self._rows("\t", quoted=False):
            for cell in cells:
                if '"' not in cell:
                    continue
                if _QUOTED.fullmatch(cell):
                    needed = needed or '""' in cell[1:-1]
                elif cell.lstrip()[0] != '"' and cell[-1] != '"' and '"' in cell.replace('""', ""):
                    return False  # no writer that quotes leaves one bare in the middle
                else:
                    stray, broken_across = True, broken_across or len(cells) != width
        if not broken_across:
            return not stray and (needed or all_quoted or self._quotes_commas(head))
        with suppress(IdaError):
            return all(True for _ in self._rows("\t", quoted=True))
        return False

    @staticmethod
    def _quotes_commas(head: Sequence[Sequence[str]]) -> bool:
        """Excel also quotes just those cells that hold a comma."""
        cells = [cell for cells in head for cell in cells]
        return all(("," in cell) == cell.startswith('"') for cell in cells) and any("," in cell for cell in cells)

    def checked(self, rows: Iterable[Row], head: Sequence[Row], layout: Layout) -> Iterator[Row]:
        header = dict(head).get(layout.header_line)
        width = len(header) if header else _usual_width(cells for _, cells in head)[0]
        last, all_whole = None, True
        for line, cells in rows:
            if line > layout.header_line:
                if len(cells) > width and used_width(cells) > width:
                    raise IdaError(
                        f"{self.name}, line {line}: {used_width(cells)} cells where the table has {width}. "
                        "Put quotation marks around text that holds the separator."
                    )
                all_whole = all_whole and (last is None or len(last[1]) >= width)
                last = line, cells
            yield line, cells
        # Some writers leave out empty cells at the end of a row, but hardly in the last row alone.
        if last and len(last[1]) < width and all_whole and not self._ends_with_line_break():
            raise IdaError(f"{self.name}, line {last[0]}: the file ends inside a row. Export it again.")

    def _ends_with_line_break(self) -> bool:
        chunk = ""
        for chunk in read_chunks(self.path, self.options.encoding):  # noqa: B007
            pass
        return chunk.endswith(("\n", "\r"))
