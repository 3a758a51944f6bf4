"""`extract`: the pairs of a corpus, exactly as every other command reads them."""

from collections.abc import Iterator
from typing import Any

from pydantic import Field

from ida_nmt.corpus.discovery import FileReport, corpus_files, read_corpus
from ida_nmt.stages.common import ProjectFile, Result
from ida_nmt.workspace.configuration import CommandSettings, configure
from ida_nmt.workspace.errors import IdaError, UsageError
from ida_nmt.workspace.project import Corpus
from ida_nmt.workspace.settings import Location
from ida_nmt.workspace.storage import write_lines


class ExtractSettings(CommandSettings):
    table = "extract"

    corpus: Corpus = Field((), description="The corpus to read.")
    output: Location | None = Field(None, description="The file to write. Default: standard output.")


def extracted(
    corpus: Any, reports: list[FileReport], project: ProjectFile = None, **options: Any
) -> Iterator[tuple[str, str]]:
    """As `extract`, but lazily, in flat memory; and pairs that go to `output` are not yielded."""
    configuration, settings = configure(ExtractSettings, project, options | {"corpus": corpus})
    entries, languages = configuration.project.with_read_options(settings.corpus), configuration.project.languages
    if settings.output in {path.resolve() for path in corpus_files(entries, languages)}:
        raise UsageError(f"{settings.output} is the corpus itself. Choose another --output.")

    def pairs() -> Iterator[tuple[str, str]]:
        yield from ((pair.source, pair.target) for pair in read_corpus(entries, languages, reports))
        if not any(report["read"] for report in reports):
            names = ", ".join(report["file"] for report in reports[:3])
            reasons = {reason.replace("_", " ") for report in reports for reason in report["skipped"]}
            cause = f"every unit was skipped ({', '.join(sorted(reasons))})" if reasons else "it is empty"
            raise IdaError(f"{names} holds no pairs: {cause}. Give a file with translations.")

    if settings.output is None:
        yield from pairs()
    else:
        write_lines(settings.output, map("\t".join, pairs()))


def extract(corpus: Any, project: ProjectFile = None, **options: Any) -> Result:
    """Reads a corpus without filtering it. The result holds its `pairs`, and under `files` what each file gave.

    With `output`, the pairs go to that file instead.
    """
    reports: list[FileReport] = []
    return {"pairs": list(extracted(corpus, reports, project, **options)), "files": reports}
