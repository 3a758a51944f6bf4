"""`translate`: one line out for each line in."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from pydantic import Field

from ida_nmt.corpus.pairs import one_line
from ida_nmt.corpus.plain import read_lines
from ida_nmt.stages.adapt import AdaptSettings
from ida_nmt.stages.common import DecodingSettings, ProjectFile
from ida_nmt.workspace.configuration import configure
from ida_nmt.workspace.errors import UsageError
from ida_nmt.workspace.progress import log
from ida_nmt.workspace.settings import Location
from ida_nmt.workspace.storage import atomic_file
from ida_nmt.workspace.streams import chunks

Text = str | Path | Iterable[str]


class TranslateSettings(DecodingSettings):
    table = "translate"

    block_lines: int = Field(2000, gt=0, description="Lines read and sorted by length at a time; 1 answers at once.")
    output: Location | None = Field(None, description="The file to write. Default: standard output.")


def translations(text: Text, project: ProjectFile = None, **options: Any) -> Iterator[str]:
    """As `translate`, but lazily, in flat memory; and lines that go to `output` are not yielded."""
    configuration, settings = configure(TranslateSettings, project, options)
    if isinstance(text, Path) and text.resolve() == settings.output:
        raise UsageError(f"{text} is the input. Choose another --output.")
    from ida_nmt.checkpoints.folder import ModelFolder
    from ida_nmt.decoding.translator import Translator

    described = configuration.project
    adapted = configuration.table(AdaptSettings).folder(described)
    name = str(adapted) if options.get("model") is None and adapted.exists() else described.required("model")
    languages = described.source_lang, described.target_lang
    model = ModelFolder(name, *languages, options.get("prefix"), fallback_prefix=described.prefix)
    log.info("Translating %s to %s with %s.", model.source_lang, model.target_lang, name)
    translator = Translator(model, settings.decoding())

    def translated() -> Iterator[str]:
        lines = read_lines(text) if isinstance(text, Path) else map(one_line, [text] if isinstance(text, str) else text)
        start = 1
        for block in chunks(lines, settings.block_lines):
            yield from translator.translate(block, str(text) if isinstance(text, Path) else "input", start)
            start += len(block)

    if settings.output is None:
        yield from translated()
        return
    with atomic_file(settings.output) as draft, draft.open("w", encoding="utf-8", newline="\n") as file:
        file.writelines(f"{line}\n" for line in translated())


def translate(text: Text, project: ProjectFile = None, **options: Any) -> list[str]:
    """Translates a segment, an iterable of them, or the lines of the file at a `Path`.

    Without `model`, it takes the project's adapted model if there is one, and else its base model.
    With `output`, the translations go to that file and the list is empty.
    """
    return list(translations(text, project, **options))
