"""General text without translations: the user's, or the built-in English sample."""

from collections.abc import Iterator
from pathlib import Path

from ida_nmt.corpus.discovery import read_corpus
from ida_nmt.corpus.text_files import read_segments
from ida_nmt.workspace.errors import UsageError
from ida_nmt.workspace.languages import language_of
from ida_nmt.workspace.progress import log
from ida_nmt.workspace.project import Project

_SAMPLE = Path(__file__).with_name("sample")


def _sample_files(project: Project) -> list[Path]:
    return sorted(_SAMPLE.glob(f"*.{language_of(project.languages[0])}"))


def has_generic_text(project: Project) -> bool:
    return bool(project.generic.text or _sample_files(project))


def require_generic_data(project: Project) -> None:
    if not (project.generic.train or has_generic_text(project)):
        raise UsageError(
            f"Guarding against forgetting needs general {project.source_lang} text, and the built-in sample is "
            "English. Pass --generic-text FILE (one sentence a line), --generic-text sacrebleu:wmt19 or another "
            "test set, or --generic CORPUS; or go without, with --mix-ratio 0 --ewc-lambda 0 --max-forgetting off."
        )


def generic_text(project: Project) -> Iterator[str]:
    for entry in project.generic.text:
        if entry.path is None:
            yield from (pair.source for pair in read_corpus([entry], project.languages))
        else:
            yield from read_segments(entry.path, entry.encoding or project.encoding)
    if not project.generic.text:
        log.info("The built-in English sample stands in for generic data.")
        for path in _sample_files(project):
            yield from read_segments(path)
