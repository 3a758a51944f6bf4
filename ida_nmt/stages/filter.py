"""`filter`: drops noisy training pairs."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import Field

from ida_nmt.corpus.discovery import FileReport, corpus_files, read_corpus
from ida_nmt.corpus.formats.plain import AlignedFiles
from ida_nmt.corpus.pairs import Pair
from ida_nmt.corpus.splits import held_out_keys
from ida_nmt.stages.common import ProjectFile, Result
from ida_nmt.stages.reuse import as_in_the_file, settings_to_remake
from ida_nmt.workspace.atomic import atomic_files, atomic_folder, exclusive, require_replaceable
from ida_nmt.workspace.configuration import CommandSettings, Configuration, configure
from ida_nmt.workspace.errors import IdaError, UsageError
from ida_nmt.workspace.fingerprint import fingerprint, fingerprint_files
from ida_nmt.workspace.languages import Languages
from ida_nmt.workspace.progress import log
from ida_nmt.workspace.project import Corpus, CorpusEntry, Preset, Project, ReadOptions
from ida_nmt.workspace.settings import Location
from ida_nmt.workspace.storage import read_manifest, write_manifest

MANIFEST = "filter.json"


class FilterSettings(CommandSettings):
    table = "filter"

    corpus: Corpus = Field((), description="Filter this corpus alone, in place of the project's training data.")
    preset: Preset = Field(
        "default",
        description="default: for translation memories; paper: Hasler et al.'s, for web text; none: no rules.",
    )
    output: Location | None = Field(
        None, description="The folder for a project (default: runs/filtered), or the prefix for a corpus."
    )


def _output_files(prefix: Path, languages: Languages) -> list[Path]:
    return [Path(f"{prefix}.{ending}") for ending in (*languages, "rejects.jsonl")]


@dataclass(frozen=True)
class Filtered:
    """A project's filtered training data."""

    folder: Path
    languages: Languages
    manifest: Result

    def pairs(self, name: str) -> Iterator[Pair]:
        counts = self.manifest["counts"][name]
        if not counts["read"]:
            raise IdaError(f"The training data of {name} holds no pairs. See why with `ida-nmt extract`.")
        if not counts["kept"]:
            raise IdaError(
                f"The filter kept none of the {counts['read']:,} pairs of {name}. See the reasons in "
                f"{self.folder / name}.rejects.jsonl; check the languages, or run `ida-nmt filter --preset none`."
            )
        source, target, _ = _output_files(self.folder / name, self.languages)
        try:
            yield from AlignedFiles(source, target, self.languages, ReadOptions())
        finally:
            if not self.is_intact(name):
                raise IdaError(f"Another run has put other data in {self.folder}. Give each run its own --runs.")

    def fingerprint(self, name: str) -> str:
        return str(self.manifest["outputs"][name])

    def is_intact(self, name: str) -> bool:
        try:
            return _output_fingerprint(self.folder / name, self.languages) == self.fingerprint(name)
        except FileNotFoundError:
            return False


def _output_fingerprint(prefix: Path, languages: Languages) -> str:
    return fingerprint_files(_output_files(prefix, languages)[:2])


def _input_fingerprint(project: Project) -> str:
    def of_entry(entry: CorpusEntry) -> str:
        options = entry.model_dump(include=set(ReadOptions.model_fields))
        return fingerprint(fingerprint_files(corpus_files([entry], project.languages)), options)

    files = {
        name: {split: list(map(of_entry, corpus)) for split, corpus in data} for name, data in project.data.items()
    }
    return fingerprint(files, project.languages)


def _filter_project(configuration: Configuration, preset: Preset, folder: Path) -> Result:
    from ida_nmt.corpus.filtering import write_filtered

    project, languages = configuration.project, configuration.project.languages
    training = {name: data.train for name, data in project.data.items() if data.train}
    if not training:
        raise UsageError("There is no training data. Pass --domain NAME=CORPUS, or name some in ida-nmt.toml.")
    require_replaceable(folder, MANIFEST)
    inputs = _input_fingerprint(project)
    reports: list[FileReport] = []
    reserved = held_out_keys(project, reports)
    with exclusive(folder), atomic_folder(folder) as draft:
        counts = {
            name: write_filtered(
                name,
                read_corpus(corpus, languages, reports),
                preset,
                languages,
                reserved,
                _output_files(draft / name, languages),
            )
            for name, corpus in training.items()
        }
        outputs = {name: _output_fingerprint(draft / name, languages) for name in training}
        manifest = {"preset": preset, "counts": counts, "files": reports, "inputs": inputs, "outputs": outputs}
        write_manifest(draft / MANIFEST, manifest | as_in_the_file(configuration.table(FilterSettings)))
    return manifest


def _filter_corpus(project: Project, settings: FilterSettings) -> Result:
    from ida_nmt.corpus.filtering import write_filtered

    corpus, languages = project.with_read_options(settings.corpus), project.languages
    if settings.output is None:
        raise UsageError("Say where the filtered corpus goes, with --output PREFIX.")
    paths = _output_files(settings.output, languages)
    if set(paths) & {path.resolve() for path in corpus_files(corpus, languages)}:
        raise UsageError(f"{settings.output} is the corpus itself. Choose another --output.")
    with exclusive(settings.output), atomic_files(paths) as drafts:
        reports: list[FileReport] = []
        pairs = read_corpus(corpus, languages, reports)
        counts = write_filtered("corpus", pairs, settings.preset, languages, set(), drafts)
    return {"counts": {"corpus": counts}, "files": reports}


def filter(project: ProjectFile = None, **options: Any) -> Result:
    """Drops noisy training pairs, and keeps the rejects with their reasons."""
    configuration, settings = configure(FilterSettings, project, options)
    output = settings.output or configuration.project.runs / "filtered"
    if settings.corpus:
        done = _filter_corpus(configuration.project, settings)
    else:
        done = _filter_project(configuration, settings.preset, output)
    return {"output": str(output), "preset": settings.preset, "counts": done["counts"], "files": done["files"]}


def ensure_filtered(configuration: Configuration) -> Filtered:
    """The stored result, whatever its preset, if its inputs are unchanged; else a new one."""
    project, settings = configuration.project, configuration.table(FilterSettings)
    folder = settings.output or project.runs / "filtered"
    if (stored := read_manifest(folder / MANIFEST)) is not None:
        filtered = Filtered(folder, project.languages, stored)
        is_current = stored["inputs"] == _input_fingerprint(project) and all(map(filtered.is_intact, stored["outputs"]))
        remake = settings_to_remake(folder, stored, {"preset": stored["preset"]}, settings, is_current=is_current)
        if remake is None:
            return filtered
        settings = remake
    manifest = _filter_project(configuration, settings.preset, folder)
    for name, counts in manifest["counts"].items():
        log.info("%s: the %s filter kept %s", name, settings.preset, "{kept:,} of {read:,} pairs".format_map(counts))
    return Filtered(folder, project.languages, manifest)
