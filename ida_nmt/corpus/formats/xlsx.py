"""Excel workbooks."""

import warnings
from collections.abc import Iterator
from contextlib import closing
from io import BytesIO
from itertools import islice
from typing import Any

from ida_nmt.corpus.formats.reader import NotThisCorpusError, Unit
from ida_nmt.corpus.formats.table import HEAD_ROWS, Row, TableReader, filled
from ida_nmt.corpus.text_files import open_bytes
from ida_nmt.workspace.errors import IdaError, UsageError, suggest


def _rows(sheet: Any) -> Iterator[Row]:
    from openpyxl.utils.escape import unescape

    sheet.reset_dimensions()  # some writers state a wrong size, which would cut the sheet short
    for number, values in enumerate(sheet.iter_rows(values_only=True), 1):
        yield number, ["" if value is None else unescape(str(value)) for value in values]


class XlsxFile(TableReader):
    def units(self) -> Iterator[Unit]:
        import openpyxl

        # The block also turns whatever openpyxl raises on a damaged workbook into one clear error.
        with open_bytes(self.path) as stream:
            with warnings.catch_warnings(action="ignore"):  # about styles and extensions, which are not read
                workbook = openpyxl.load_workbook(BytesIO(stream.read()), read_only=True, data_only=True)
            with closing(workbook):
                for sheet in self._sheets(workbook.worksheets):
                    self.name = f"{self.path}, sheet {sheet.title}"
                    yield from self.table_units(_rows(sheet))
        self.name = str(self.path)

    def _sheets(self, sheets: list[Any]) -> list[Any]:
        """The one that was asked for; or all whose header names the languages; or the only one with a table."""
        if (wanted := self.options.sheet) is not None:
            by_name = {str(number): sheet for number, sheet in enumerate(sheets, 1)}
            by_name |= {sheet.title.casefold(): sheet for sheet in sheets}
            if wanted.casefold() not in by_name:
                raise UsageError(f"{self.name} has no sheet '{wanted}'. {suggest(wanted, (s.title for s in sheets))}")
            return [by_name[wanted.casefold()]]
        named, tables = [], []
        for sheet in sheets:
            head = list(islice(filled(_rows(sheet)), HEAD_ROWS))
            if any(sum(map(bool, cells)) > 1 for _, cells in head):
                tables.append(sheet)
            try:
                named += [sheet] if self.header_layout(head) else []
            except NotThisCorpusError:  # a sheet for other languages
                continue
        if not named and len(tables) > 1:
            titles = ", ".join(sheet.title for sheet in tables)
            raise IdaError(f"No sheet of {self.name} names both languages. Choose one of {titles} with --sheet.")
        for sheet in tables if named else ():
            self.skipped["other_sheet"] += sheet not in named
        self.skipped = +self.skipped
        return named or tables or sheets[:1]
