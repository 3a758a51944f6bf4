"""`evaluate`: scores the base and the adapted model on every test set, or scores a file of hypotheses."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import Field

from ida_nmt.corpus.discovery import read_corpus
from ida_nmt.corpus.pairs import Pair
from ida_nmt.corpus.splits import held_out
from ida_nmt.corpus.text_files import read_segments
from ida_nmt.report.spreadsheet import write_tsv
from ida_nmt.stages.adapt import AdaptSettings
from ida_nmt.stages.common import (
    DEFAULT_MAX_FORGETTING,
    DecodingSettings,
    ProjectFile,
    Result,
    open_base_model,
)
from ida_nmt.workspace.configuration import Configuration, configure
from ida_nmt.workspace.errors import IdaError, UsageError, suggest
from ida_nmt.workspace.progress import log
from ida_nmt.workspace.project import DOMAIN_MEAN, GENERIC, CorpusEntry, Project
from ida_nmt.workspace.settings import Location
from ida_nmt.workspace.storage import atomic_folder, exclusive, require_replaceable, write_lines, write_manifest

if TYPE_CHECKING:
    from ida_nmt.checkpoints.folder import ModelFolder
    from ida_nmt.scoring.comparison import ScoredSet

MANIFEST = "scores.json"


class EvaluateSettings(DecodingSettings):
    table = "evaluate"

    adapted: Location | None = Field(None, description="The model to compare with the base. Default: runs/adapted.")
    max_forgetting: float = Field(
        DEFAULT_MAX_FORGETTING, ge=0, description="The loss of generic BLEU that still counts as kept."
    )
    hypotheses: Location | None = Field(None, description="Score this file of translations, and run no model.")
    references: Location | None = Field(None, description="The references for --hypotheses.")
    test_set: str | None = Field(None, description="Or the project's test set that --hypotheses translates.")
    output: Location | None = Field(
        None, description="The folder for the scores and translations. Default: runs/evaluation."
    )


def _short_name(entry: CorpusEntry) -> str:
    """'news' for data/news/test, and 'newstest2014' for data/newstest2014."""
    path = entry.path or entry.source
    if path is None:
        return str(entry.sacrebleu).replace("/", "-")
    stem = path.name.split(".")[0].strip("*?")
    return path.parent.name if stem in ("test", "dev", "") else stem


def _named_test_sets(project: Project) -> Iterator[tuple[str, list[Pair]]]:
    for name, data in project.data.items():
        if name != GENERIC or not data.test:
            pairs = held_out(data, project.languages, "test", reports=[])["test"]
            yield f"{GENERIC}/held-out" if name == GENERIC else name, pairs
            continue
        names = [_short_name(entry) for entry in data.test]
        for number, (short, entry) in enumerate(zip(names, data.test, strict=True), 1):
            unique = short if names.count(short) == 1 else f"{short}-{number}"
            yield f"{GENERIC}/{unique}", list(read_corpus([entry], project.languages, reports=[]))


def _test_sets(project: Project) -> dict[str, list[Pair]]:
    sets = {}
    for name, pairs in _named_test_sets(project):
        if pairs:
            sets[name] = pairs
        else:
            log.warning("%s has no test pairs, so it is not scored.", name)
    if not sets:
        raise UsageError("There is no test data. Pass --domain NAME=CORPUS, or name some in ida-nmt.toml.")
    return sets


def _score_file(project: Project, settings: EvaluateSettings, file: Path) -> Result:
    from ida_nmt.scoring.comparison import ScoredSet, compare

    if (settings.references is None) == (settings.test_set is None):
        raise UsageError("Give --hypotheses either --references FILE or --test-set NAME.")
    name = settings.test_set or "test"
    sources = None
    if settings.references is not None:
        references = list(read_segments(settings.references, project.encoding))
    else:
        sets = _test_sets(project)
        if name not in sets:
            raise UsageError(f"There is no test set '{name}'. {suggest(name, sets)}")
        sources, references = [pair.source for pair in sets[name]], [pair.target for pair in sets[name]]
    hypotheses = list(read_segments(file, project.encoding))
    if len(hypotheses) != len(references) or not references:
        raise IdaError(
            f"{file} has {len(hypotheses):,} lines and {settings.references or name} has {len(references):,}. "
            "Give one translation for each reference."
        )
    scored = {name: ScoredSet(references, {"hypotheses": hypotheses}, sources)}
    return compare(scored, project.target_lang, settings.max_forgetting)


def _systems(configuration: Configuration, settings: EvaluateSettings) -> dict[str, "ModelFolder"]:
    from ida_nmt.checkpoints.folder import ModelFolder

    project = configuration.project
    base = open_base_model(project)
    folder = settings.adapted or configuration.table(AdaptSettings).folder(project)
    if settings.adapted is None and not folder.exists():
        log.warning("There is no adapted model in %s, so only the base is scored.", folder)
        return {"base": base}
    adapted = ModelFolder(str(folder), *project.languages, fallback_prefix=project.prefix)
    if base.weights_fingerprint not in (parent["weights"] for parent in adapted.manifest.get("lineage", [])):
        log.warning("%s is not known to descend from %s.", folder, base.name)
    return {"base": base, "adapted": adapted}


def _score_models(configuration: Configuration, settings: EvaluateSettings) -> tuple[Result, dict[str, "ScoredSet"]]:
    from ida_nmt.decoding.cache import CachedTranslator
    from ida_nmt.scoring.comparison import ScoredSet, compare

    project, decoding = configuration.project, settings.decoding()
    sets, systems = _test_sets(project), _systems(configuration, settings)
    hypotheses: dict[str, dict[str, Sequence[str]]] = {name: {} for name in sets}
    flagged: dict[str, dict[str, int]] = {system: {} for system in systems}
    for system, model in systems.items():
        translator = CachedTranslator(model, decoding, project.runs)
        for name, pairs in sets.items():
            lines = translator.translate([pair.source for pair in pairs], f"{name} ({system})")
            hypotheses[name][system], flagged[system][name] = lines, sum(bool(line.flags) for line in lines)

    scored = {
        name: ScoredSet(
            [pair.target for pair in pairs],
            hypotheses[name],
            [pair.source for pair in pairs],
            DOMAIN_MEAN if name in project.domains else GENERIC,
        )
        for name, pairs in sets.items()
    }
    result = compare(scored, project.target_lang, settings.max_forgetting)
    result["signatures"]["decoding"] = decoding.signature
    return result | {"flagged": flagged, "models": {system: model.name for system, model in systems.items()}}, scored


def _write_segments(folder: Path, sets: dict[str, "ScoredSet"], target_lang: str | None) -> None:
    from ida_nmt.scoring.regressions import Regression, worst_regressions

    flagged = []
    for name, scored in sets.items():
        for system, lines in scored.hypotheses.items():
            write_lines(folder / f"{system}.{name.replace('/', '.')}.{target_lang}", lines)
            flagged += [
                (system, name, number, "; ".join(flags), source, line)
                for number, (source, line) in enumerate(zip(scored.sources or (), lines, strict=True), 1)
                if (flags := getattr(line, "flags", ()))
            ]
    if sets:
        write_tsv(folder / "flagged.tsv", ("model", "set", "line", "flags", "source", "translation"), flagged)
    if any("adapted" in scored.hypotheses for scored in sets.values()):
        write_tsv(folder / "regressions.tsv", Regression._fields, worst_regressions(sets))


def evaluate(project: ProjectFile = None, **options: Any) -> Result:
    """Scores the base and the adapted model on every test set, and gives a verdict on forgetting."""
    configuration, settings = configure(EvaluateSettings, project, options)
    if settings.hypotheses is None and (settings.references or settings.test_set):
        raise UsageError("--references and --test-set go with --hypotheses FILE. Add it, or leave them out.")
    if settings.hypotheses is not None and settings.output is None:
        return _score_file(configuration.project, settings, settings.hypotheses)
    folder = settings.output or configuration.project.runs / "evaluation"
    require_replaceable(folder, MANIFEST)
    with exclusive(folder):
        if settings.hypotheses is None:
            result, sets = _score_models(configuration, settings)
        else:
            result, sets = _score_file(configuration.project, settings, settings.hypotheses), {}
        with atomic_folder(folder) as draft:
            write_manifest(draft / MANIFEST, result)
            _write_segments(draft, sets, configuration.project.target_lang)
    return result | {"output": str(folder)}
