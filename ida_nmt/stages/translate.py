"""`translate`: one line out for each line in."""

from collections.abc import Iterable, Iterator
from io import BufferedIOBase
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, cast

from pydantic import Field

from ida_nmt.corpus.pairs import segment
from ida_nmt.corpus.text_files import decode_chunks, decode_segments, read_segments
from ida_nmt.stages.common import DecodingSettings, ProjectFile
from ida_nmt.stages.newest import open_newest_model
from ida_nmt.workspace.configuration import configure
from ida_nmt.workspace.errors import UsageError
from ida_nmt.workspace.progress import log
from ida_nmt.workspace.settings import Location
from ida_nmt.workspace.storage import write_lines
from ida_nmt.workspace.streams import chunks

if TYPE_CHECKING:
    from ida_nmt.decoding.translator import Translation

Text = str | Path | Iterable[str] | IO[bytes]


class TranslateSettings(DecodingSettings):
    table = "translate"

    block_lines: int = Field(2000, gt=0, description="Lines read and sorted by length at a time; 1 answers at once.")
    output: Location | None = Field(None, description="The file to write. Default: standard output.")


def segments(text: Text, encoding: str | None) -> Iterator[str]:
    if isinstance(text, Path):
        return read_segments(text, encoding)
    if isinstance(text, BufferedIOBase):
        return decode_segments(decode_chunks(cast(IO[bytes], text), "input", encoding), "input")
    lines = [text] if isinstance(text, str) else cast(Iterable[str], text)
    return (segment(line, "input", number) for number, line in enumerate(lines, 1))


def translations(text: Text, project: ProjectFile = None, **options: Any) -> Iterator["Translation"]:
    """As `translate`, but lazily, in flat memory; and lines that go to `output` are not yielded."""
    configuration, settings = configure(TranslateSettings, project, options)
    if isinstance(text, Path) and text.resolve() == settings.output:
        raise UsageError(f"{text} is the input. Choose another --output.")
    from ida_nmt.decoding.translator import Translator

    described, model = configuration.project, open_newest_model(configuration, options, settings.pretokenized)
    log.info("Translating %s to %s with %s.", model.source_lang, model.target_lang, model.name)
    translator = Translator(model, settings.decoding(model))

    def translated() -> Iterator["Translation"]:
        origin, start = str(text) if isinstance(text, Path) else "input", 1
        for block in chunks(segments(text, described.encoding), settings.block_lines):
            for number, line in enumerate(translator.translate(block, origin, start), start):
                if line.flags:
                    log.warning("%s, line %d: %s.", origin, number, "; ".join(line.flags))
                yield line
            start += len(block)

    if settings.output is None:
        yield from translated()
    else:
        write_lines(settings.output, translated())


def translate(text: Text, project: ProjectFile = None, **options: Any) -> list["Translation"]:
    """Translates a segment, an iterable of them, or the lines of the file at a `Path`.

    Each translation is a string with `flags`, which say why it needs a look, if it does.
    Without `model`, it takes the project's newest adapted model if there is one, and else its base model.
    With `output`, the translations go to that file and the list is empty.
    """
    return list(translations(text, project, **options))
