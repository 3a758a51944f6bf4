"""Rows of cells, from whatever file: finds the header and the two columns."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice

from ida_nmt.corpus.formats.dates import date_number
from ida_nmt.corpus.formats.headers import language_named, names_a_date, side_named
from ida_nmt.corpus.formats.reader import NotThisCorpusError, Reader, Unit
from ida_nmt.corpus.spans import find_spans, without_spans
from ida_nmt.workspace.errors import IdaError, UsageError
from ida_nmt.workspace.languages import same_language

Row = tuple[int, Sequence[str]]  # with its line number

HEAD_ROWS = 200
_MOST_ROWS_TO_HEADER = 20
_FAILED_FORMULAS = {"#DIV/0!", "#N/A", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!", "#ERROR!", "#SPILL!"}


@dataclass(frozen=True)
class Layout:
    sources: list[int]
    targets: list[int]
    header_line: int = 0
    date: int | None = None


def filled(rows: Iterable[Row]) -> Iterator[Row]:
    return (row for row in rows if any(cell.strip() for cell in row[1]))


def used_width(cells: Sequence[str]) -> int:
    return max((index for index, cell in enumerate(cells, 1) if cell.strip()), default=0)


def _cell(cells: Sequence[str], index: int) -> str:
    return cells[index] if index < len(cells) else ""


def _column_index(name: str) -> int | None:
    """For 3 or C."""
    if name.isdecimal():
        return int(name) - 1 if int(name) else None
    return ord(name.upper()) - ord("A") if len(name) == 1 and name.isascii() and name.isalpha() else None


class TableReader(Reader):
    def named_columns(self, names: Sequence[str]) -> tuple[list[int], list[int]] | None:
        """The source and target columns, if these names are a header."""
        if self.options.columns:
            folded = [name.strip().casefold() for name in names]
            source, target = (name.casefold() for name in self.options.columns)
            return ([folded.index(source)], [folded.index(target)]) if {source, target} <= set(folded) else None
        tags = {index: tag for index, name in enumerate(names) if (tag := language_named(name, self.languages))}
        roles = [[index for index, name in enumerate(names) if side_named(name) == side] for side in (0, 1)]
        # One language may go by its role alone, as in Source,French.
        for side, language in enumerate(self.languages):
            if len(roles[side]) == 1 and not any(same_language(tag, language) for tag in tags.values()):
                tags[roles[side][0]] = language
        if len(set(tags.values())) < 2:
            return None
        sides = self.sides(set(tags.values()))
        sources, targets = ([index for index in sorted(tags) if sides.get(tags[index]) == side] for side in (0, 1))
        for columns in sources, targets:
            if len({tags[index] for index in columns}) < len(columns):
                listed = " and ".join(repr(names[index]) for index in columns)
                raise IdaError(f"{self.name} has the columns {listed} in one language. Choose with --columns.")
        return sources, targets

    def header_layout(self, head: Sequence[Row]) -> Layout | None:
        """Titles and notes may stand above the header."""
        for line, cells in head[:_MOST_ROWS_TO_HEADER]:
            if columns := self.named_columns(cells):
                date = next((index for index, name in enumerate(cells) if names_a_date(name)), None)
                return Layout(*columns, line, date)
        return None

    def _numbered_layout(self, head: Sequence[Row], columns: tuple[str, str]) -> Layout:
        source, target = map(_column_index, columns)
        width = max(used_width(cells) for _, cells in head)
        if source is None or target is None or source == target or max(source, target) >= width:
            raise UsageError(
                f"{self.name} has no columns {' and '.join(columns)}. Its first row is: "
                f"{', '.join(cell[:30] for cell in head[0][1][:20])}."
            )

        def is_name(cell: str) -> bool:
            return side_named(cell) is not None or language_named(cell, self.languages) is not None

        line, cells = next(row for row in head if used_width(row[1]) > 1)
        return Layout([source], [target], line * all(is_name(_cell(cells, index)) for index in (source, target)))

    def _layout_by_content(self, head: Sequence[Row]) -> Layout:
        """Without a header, the columns are told by their language; two that cannot be are taken in order."""
        from ida_nmt.corpus.language_id import language_id

        rows = [cells for _, cells in head if sum(bool(cell.strip()) for cell in cells) > 1]
        used = sorted({index for cells in rows for index, cell in enumerate(cells) if cell.strip()})
        advice = "Add a header row that names the languages, or pass --columns, as in --columns 1,2."
        if not used:
            raise NotThisCorpusError(f"{self.name} has only one column of text. Give a file with both sides.")
        texts = {index: " ".join(_cell(cells, index)[:300] for cells in rows) for index in used}
        prose = {index: without_spans(text, find_spans(text)) for index, text in texts.items()}
        # Columns of labels and remarks are in some language too, but hold far less text.
        least = max(map(len, prose.values())) / 5
        found = {index: language_id().surely(text) if len(text) > least else None for index, text in prose.items()}
        sources, targets = (
            [index for index in used if same_language(found[index] or "", language)] for language in self.languages
        )
        if len(sources) == len(targets) == 1 and sources != targets:
            return Layout(sources, targets)
        if len(used) != 2:
            raise NotThisCorpusError(f"{self.name} has {len(used)} columns, and which to read is unclear. {advice}")
        if all(found.values()) and all(map(language_id().knows, self.languages)):
            seen = " and ".join(str(language) for language in found.values())
            raise NotThisCorpusError(f"The columns of {self.name} look like {seen}. If they are right: {advice}")
        swapped = sources == used[1:] or targets == used[:1]
        return Layout([used[swapped]], [used[not swapped]])

    def layout(self, head: Sequence[Row]) -> Layout:
        if layout := self.header_layout(head):
            return layout
        columns = self.options.columns
        return self._numbered_layout(head, columns) if columns else self._layout_by_content(head)

    def table_units(self, rows: Iterable[Row]) -> Iterator[Unit]:
        rows = filled(rows)
        head = list(islice(rows, HEAD_ROWS))
        if not head:
            return
        layout = self.layout(head)
        for line, cells in self.checked(chain(head, rows), head, layout):
            if line > layout.header_line:
                yield from self.row_units(cells, layout, line)
            elif line < layout.header_line:
                yield "above_header"

    def checked(self, rows: Iterable[Row], head: Sequence[Row], layout: Layout) -> Iterable[Row]:
        """For formats in which a row can be damaged."""
        return rows

    def row_units(self, cells: Sequence[str], layout: Layout, line: int) -> Iterator[Unit]:
        def texts(columns: list[int]) -> list[str]:
            found = (_cell(cells, index) for index in columns)
            return [text for text in found if text.strip() and text not in _FAILED_FORMULAS] or [""]

        changed = 0 if layout.date is None else date_number(_cell(cells, layout.date))
        source = texts(layout.sources)[0]
        for target in texts(layout.targets):
            yield self.unit(source, target, line, changed)
