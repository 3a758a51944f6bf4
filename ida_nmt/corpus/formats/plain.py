"""Line-aligned text."""

from collections.abc import Iterator
from itertools import zip_longest
from pathlib import Path

from ida_nmt.corpus.formats.reader import Reader, Unit
from ida_nmt.corpus.pairs import Pair
from ida_nmt.corpus.text_files import read_segments
from ida_nmt.workspace.errors import IdaError
from ida_nmt.workspace.languages import Languages
from ida_nmt.workspace.project import ReadOptions


class AlignedFiles(Reader):
    """A line with one side blank stays a pair, so that a test set keeps its line numbers."""

    def __init__(self, source: Path, target: Path, languages: Languages, options: ReadOptions) -> None:
        super().__init__(source, languages, options)
        self.files = source, target

    def _lines(self) -> list[Iterator[str]]:
        return [read_segments(path, self.options.encoding) for path in self.files]

    def units(self) -> Iterator[Unit]:
        for number, (source, target) in enumerate(zip_longest(*self._lines()), 1):
            if not source and not target:  # also past the end of one file, where it misaligns nothing
                yield "no_text"
            elif source is not None and target is not None:
                yield Pair(source, target, self.name, number)
            else:
                sources, targets = (sum(1 for _ in lines) for lines in self._lines())
                raise IdaError(
                    f"{self.files[0]} has {sources:,} lines but {self.files[1]} has {targets:,}. "
                    "Realign them, one segment on each line."
                )
