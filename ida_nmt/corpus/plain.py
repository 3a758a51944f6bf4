"""Line-aligned text, plain or compressed."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import zip_longest
from pathlib import Path
from typing import IO

from xopen import xopen

from ida_nmt.corpus.pairs import Pair, one_line
from ida_nmt.workspace.errors import IdaError

COMPRESSIONS = ("", ".gz", ".bz2", ".xz")
MAX_LINE_BYTES = 100_000


def decode_lines(stream: IO[bytes], name: object) -> Iterator[str]:
    """Only LF ends a line: splitting on the other separators that Unicode knows would misalign a corpus."""
    for number, raw in enumerate(iter(partial(stream.readline, MAX_LINE_BYTES + 1), b""), 1):
        if number == 1 and b"\n" not in raw and b"\r" in raw.strip():
            raise IdaError(f"{name} ends its lines with CR alone. Save it with LF or CRLF line ends.")
        if len(raw) > MAX_LINE_BYTES:
            raise IdaError(f"{name}, line {number}: over {MAX_LINE_BYTES:,} bytes. Put one segment on each line.")
        try:
            text = raw.decode("utf-8-sig")
        except UnicodeDecodeError:
            text = None
        if text is None or "\0" in text:  # UTF-16 can pass for UTF-8 full of zeros
            raise IdaError(f"{name}, line {number}: not UTF-8 text. Save the file as UTF-8.")
        yield one_line(text)


def read_lines(path: Path) -> Iterator[str]:
    try:
        with xopen(path, "rb", threads=0) as stream:
            yield from decode_lines(stream, path)
    except FileNotFoundError:
        raise IdaError(f"There is no file {path}. Check the path.") from None
    except IdaError:
        raise
    except Exception as error:  # each decompressor has errors of its own
        raise IdaError(f"Cannot read {path} ({error}). Check that the file is whole.") from error


@dataclass(frozen=True)
class AlignedFiles:
    source: Path
    target: Path

    @property
    def files(self) -> tuple[Path, ...]:
        return self.source, self.target

    def __iter__(self) -> Iterator[Pair]:
        name = str(self.source)
        rows = enumerate(zip_longest(read_lines(self.source), read_lines(self.target)), 1)
        for number, (source, target) in rows:
            if source is not None and target is not None:
                yield Pair(source, target, name, number)
            elif source or target:  # blank lines at the end of one file misalign nothing
                sources, targets = (sum(1 for _ in read_lines(path)) for path in self.files)
                raise IdaError(
                    f"{self.source} has {sources:,} lines but {self.target} has {targets:,}. "
                    "Realign them, one segment on each line."
                )
