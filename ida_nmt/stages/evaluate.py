"""`evaluate`: scores the base and the adapted models on every test set, or scores a file of hypotheses."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import Field

from ida_nmt.corpus.text_files import read_segments
from ida_nmt.report.spreadsheet import write_tsv
from ida_nmt.stages.adapt import AdaptSettings
from ida_nmt.stages.assessment import Assessment, ScoringSettings, read_test_sets
from ida_nmt.stages.common import ProjectFile, Result, open_base_model, supplied_files
from ida_nmt.stages.generations import generations
from ida_nmt.workspace.atomic import atomic_folder, exclusive, require_replaceable
from ida_nmt.workspace.configuration import Configuration, configure
from ida_nmt.workspace.errors import IdaError, UsageError, suggest
from ida_nmt.workspace.progress import log
from ida_nmt.workspace.project import Project
from ida_nmt.workspace.settings import Location, OneOrMore
from ida_nmt.workspace.storage import write_lines, write_manifest

if TYPE_CHECKING:
    from ida_nmt.checkpoints.model import Model

MANIFEST = "scores.json"


class EvaluateSettings(ScoringSettings):
    table = "evaluate"

    adapted: Annotated[tuple[Location, ...], OneOrMore] = Field(
        (), description="A model to compare with the base; repeat for more. Default: runs/adapted and its descendants."
    )
    only: Annotated[tuple[str, ...], OneOrMore] = Field((), description="Score this domain alone. Repeat for more.")
    hypotheses: Location | None = Field(None, description="Score this file of translations, and run no model.")
    references: Location | None = Field(None, description="The references for --hypotheses.")
    test_set: str | None = Field(None, description="Or the project's test set that --hypotheses translates.")
    output: Location | None = Field(
        None, description="The folder for scores, translations and report. Default: runs/evaluation, runs/report.html."
    )


def _score_file(project: Project, settings: EvaluateSettings, file: Path) -> Result:
    from ida_nmt.scoring.comparison import ScoredSet, compare

    if (settings.references is None) == (settings.test_set is None):
        raise UsageError("Give --hypotheses either --references FILE or --test-set NAME.")
    name = settings.test_set or "test"
    sources = None
    if settings.references is not None:
        references = list(read_segments(settings.references, project.encoding))
    else:
        sets = read_test_sets(project)
        if name not in sets:
            raise UsageError(f"There is no test set '{name}'. {suggest(name, sets)}")
        sources, references = [pair.source for pair in sets[name]], [pair.target for pair in sets[name]]
    hypotheses = list(map(settings.as_scored, read_segments(file, project.encoding)))
    if len(hypotheses) != len(references) or not references:
        raise IdaError(
            f"{file} has {len(hypotheses):,} lines and {settings.references or name} has {len(references):,}. "
            "Give one translation for each reference."
        )
    scored = {name: ScoredSet(list(map(settings.as_scored, references)), {"hypotheses": hypotheses}, sources)}
    return compare(scored, project.target_lang, settings.max_forgetting)


def _systems(configuration: Configuration, settings: EvaluateSettings) -> dict[str, "Model"]:
    """The last model is `adapted`, and any before it are `generation-1` and so on."""
    from ida_nmt.checkpoints.exported import open_model

    project = configuration.project
    systems: dict[str, Model] = {"base": open_base_model(project)}
    first = configuration.table(AdaptSettings).first_folder(project)
    folders = settings.adapted or generations(first, project)
    if not folders:
        log.warning("There is no model in %s that was adapted from this one, so only the base is scored.", first.parent)
    for number, folder in enumerate(folders, 1):
        model = open_model(
            str(folder), *project.languages, fallback_prefix=project.prefix, supplied=supplied_files(project)
        )
        if systems["base"].weights_fingerprint not in (each["weights"] for each in model.manifest.get("lineage", [])):
            if not settings.adapted:
                raise IdaError(
                    f"{folder} was not adapted from {systems['base'].name} as it is now. Run `ida-nmt adapt "
                    f"--overwrite`, name its base with --model, or compare the two anyway with --adapted {folder}."
                )
            log.warning("%s is not known to descend from %s.", folder, systems["base"].name)
        systems["adapted" if number == len(folders) else f"generation-{number}"] = model
    return systems


def _score_models(configuration: Configuration, settings: EvaluateSettings, folder: Path) -> tuple[Result, str]:
    """Fills `folder`; returns the scores and the report."""
    from ida_nmt.report.page import Report
    from ida_nmt.scoring.regressions import Change, sentence_changes, worst_regressions

    project = configuration.project.only(settings.only)
    assessment, systems = Assessment(project, settings), _systems(configuration, settings)
    for system, model in systems.items():
        assessment.translate(system, model)
        for name in assessment.sets:
            path = folder / f"{system}.{name.replace('/', '.')}.{project.target_lang}"
            write_lines(path, assessment.translations[system][name])
    result = assessment.result() | {"models": {system: model.name for system, model in systems.items()}}
    write_tsv(folder / "flagged.tsv", ("model", "set", "line", "flags", "source", "translation"), assessment.flagged())
    changes = sentence_changes(assessment.scored_sets(), "adapted") if "adapted" in systems else {}
    if changes:
        write_tsv(folder / "regressions.tsv", Change._fields, worst_regressions(changes))
    adapted = {system: model for system, model in systems.items() if system != "base"}
    return result, Report(result, adapted, changes).of_evaluation(folder)


def evaluate(project: ProjectFile = None, **options: Any) -> Result:
    """Scores the base and the adapted models on every test set, and gives a verdict on forgetting."""
    configuration, settings = configure(EvaluateSettings, project, options)
    if settings.hypotheses is None and (settings.references or settings.test_set):
        raise UsageError("--references and --test-set go with --hypotheses FILE. Add it, or leave them out.")
    if settings.hypotheses is not None and settings.output is None:
        return _score_file(configuration.project, settings, settings.hypotheses)
    folder = settings.output or configuration.project.runs / "evaluation"
    require_replaceable(folder, MANIFEST)
    report = (settings.output or configuration.project.runs) / "report.html"
    with exclusive(folder):
        with atomic_folder(folder) as draft:
            if settings.hypotheses is None:
                result, page = _score_models(configuration, settings, draft)
            else:
                result, page = _score_file(configuration.project, settings, settings.hypotheses), None
            write_manifest(draft / MANIFEST, result)
            report.unlink(missing_ok=True)  # it must never stand beside the scores of another run
        if page is None:
            return result | {"output": str(folder)}
        write_lines(report, [page])
    return result | {"output": str(folder), "report": str(report)}
