"""Text from files, plain or compressed, a piece at a time."""

import codecs
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import chain
from pathlib import Path
from typing import IO

import webencodings

from ida_nmt.corpus.pairs import MAX_SEGMENT_LENGTH, segment, too_long
from ida_nmt.workspace.errors import IdaError

COMPRESSIONS = ("", ".gz", ".bz2", ".xz", ".zst")
# A line of a table, or a JSON record, holds several segments.
MAX_RECORD_LENGTH = 10 * MAX_SEGMENT_LENGTH
_CHUNK_BYTES = 2**16


@contextmanager
def open_bytes(path: Path) -> Iterator[IO[bytes]]:
    from xopen import xopen

    try:
        with xopen(path, "rb", threads=0) as stream:
            yield stream
    except FileNotFoundError:
        raise IdaError(f"There is no file {path}. Check the path.") from None
    except IdaError:
        raise
    except Exception as error:  # each decompressor has errors of its own
        raise IdaError(f"Cannot read {path} ({error}). Check that the file is whole.") from error


def declared_encoding(path: Path, declaration: re.Pattern[bytes]) -> str | None:
    """For formats that name their encoding near the start."""
    with open_bytes(path) as stream:
        found = declaration.search(stream.read(_CHUNK_BYTES))
    # A declaration that could be read as ASCII is not in UTF-16, whatever it says; templates say CHARSET.
    return found[1].decode() if found and not found[1].lower().startswith((b"utf-16", b"charset")) else None


def decode_chunks(stream: IO[bytes], name: object, encoding: str | None = None) -> Iterator[str]:
    """A byte-order mark wins over `encoding`. Nothing is guessed."""
    try:
        codec = webencodings.Encoding(encoding or "utf-8", codecs.lookup(encoding or "utf-8"))
    except LookupError:
        raise IdaError(f"{name} claims to be in '{encoding}', which is no encoding. Correct that.") from None
    decoder, line = webencodings.IncrementalDecoder(codec, errors="strict"), 1
    advice = f"not {codec.name.upper()} text. Save the file as UTF-8, or name its encoding, as in --encoding cp1252."
    # read1 returns what a pipe has ready, without waiting for more.
    for raw in chain(iter(partial(getattr(stream, "read1", stream.read), _CHUNK_BYTES), b""), [b""]):
        try:
            text = decoder.decode(raw, final=not raw)
        except UnicodeDecodeError as error:
            line += error.object[: error.start].count(b"\n")
            raise IdaError(f"{name}, line {line}: {advice}") from None
        if text.count("\0") > len(text) / 4:  # UTF-16 without a mark passes for UTF-8 full of zeros
            raise IdaError(f"{name}, line {line}: {advice}")
        line += text.count("\n")
        if text:
            yield text


def read_chunks(path: Path, encoding: str | None = None) -> Iterator[str]:
    with open_bytes(path) as stream:
        yield from decode_chunks(stream, path, encoding)


def split_lines(chunks: Iterable[str], name: object) -> Iterator[str]:
    """Only LF ends a line, or CR in a file without LF: the other separators of Unicode would misalign a corpus."""
    rest, end, count = "", "", 0
    for chunk in chunks:
        rest += chunk
        end = end or ("\n" if "\n" in rest else "\r" if rest.count("\r") > 100 else "")
        if end:
            *lines, rest = rest.split(end)
            count += len(lines)
            yield from lines
        if len(rest) > MAX_RECORD_LENGTH:
            raise too_long(name, count + 1)
    if rest:
        yield from rest.removesuffix("\r").split(end or "\r")


def decode_segments(chunks: Iterable[str], name: object) -> Iterator[str]:
    return (segment(line, name, number) for number, line in enumerate(split_lines(chunks, name), 1))


def read_segments(path: Path, encoding: str | None = None) -> Iterator[str]:
    """One for each line."""
    return decode_segments(read_chunks(path, encoding), path)


def find_all(pattern: re.Pattern[str], chunks: Iterable[str]) -> set[str]:
    """The distinct matches of a short pattern that ends with a delimiter."""
    found, tail = set(), ""
    for chunk in chunks:
        found.update(pattern.findall(tail + chunk))
        tail = (tail + chunk)[-1000:]
    return found
