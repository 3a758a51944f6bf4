"""`sweep`: a grid of `adapt` runs, and their Pareto frontier."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import Field

from ida_nmt.corpus.generic_text import require_generic_data
from ida_nmt.experiments.grid import Grid, Run, Series, axes_of, runs_of
from ida_nmt.experiments.runner import finish_all, open_folder, replacing_if_need_be
from ida_nmt.scoring.selection import choose_run, domain_mean, pareto_frontier
from ida_nmt.stages.adapt import AdaptSettings
from ida_nmt.stages.assessment import Assessment
from ida_nmt.stages.common import ProjectFile, Result, open_base_model
from ida_nmt.stages.evaluate import EvaluateSettings
from ida_nmt.stages.fisher import FisherSettings
from ida_nmt.workspace.configuration import CommandSettings, Configuration, configure
from ida_nmt.workspace.errors import NothingBetterError, UsageError, suggest
from ida_nmt.workspace.progress import log
from ida_nmt.workspace.project import AGREEMENT, GENERIC
from ida_nmt.workspace.settings import Location, OneOrMore
from ida_nmt.workspace.storage import write_lines, write_manifest

if TYPE_CHECKING:
    from ida_nmt.checkpoints.folder import ModelFolder

MANIFEST = "sweep.json"
_DEFAULT_AXES = {"mix_ratio": (0, 0.1, 0.25, 0.4, 1)}


class SweepSettings(Grid, CommandSettings):
    """Values that are given here, or as flags, hold for every series."""

    table = "sweep"

    series: dict[str, Series] = Field(default_factory=dict)
    select: Annotated[tuple[str, ...], OneOrMore] = Field((), description="Run this series alone. Repeat for more.")
    test: bool = Field(True, description="Also score every run on the test sets, with the settings of [evaluate].")
    overwrite: bool = Field(False, description="Replace the runs that were made from other inputs.")
    output: Location | None = Field(None, description="The folder for the runs and the report. Default: runs/sweep.")


def _planned(configuration: Configuration, settings: SweepSettings) -> list[tuple[Result, Run]]:
    """Each point of each series, with the run behind it."""
    for name in set(settings.select) - settings.series.keys():
        raise UsageError(f"The project file has no series '{name}'. {suggest(name, settings.series)}")
    common = axes_of(settings)
    if not settings.series and all(len(values) == 1 for values in common.values()):
        common = _DEFAULT_AXES | common
    return [
        ({"series": name, "figure": series.figure, "label": label, "run": run.name}, run)
        for name, series in (settings.series or {"sweep": Series()}).items()
        if name in settings.select or not settings.select
        for label, run in runs_of(axes_of(series) | common, configuration.table(AdaptSettings)).items()
    ]


def _dev_change(scores: Result) -> dict[str, float]:
    changes = {name: score - scores["base"][name] for name, score in scores["adapted"].items()}
    return {"domain": domain_mean(changes), "generic": changes[GENERIC if GENERIC in changes else AGREEMENT]}


class _Sweep:
    def __init__(self, configuration: Configuration, settings: SweepSettings, folder: Path) -> None:
        self.configuration, self.settings, self.folder = configuration, settings, folder
        project = configuration.project
        self.assessment = Assessment(project, configuration.table(EvaluateSettings)) if settings.test else None
        self.models: dict[str, ModelFolder] = {}
        self.results: dict[str, Result] = {}

    def finish(self, run: Run) -> None:
        from ida_nmt.checkpoints.folder import ModelFolder
        from ida_nmt.stages.adaptation.run import Adaptation

        configuration, output = self.configuration, self.folder / run.name
        if run.fisher_steps:
            own = {"steps": run.fisher_steps, "output": self.folder / f"fisher-{run.fisher_steps}"}
            tables = {**configuration.tables, "fisher": configuration.table(FisherSettings).overridden(own)}
            configuration = Configuration(configuration.project, tables)
        settings = configuration.table(AdaptSettings).overridden({**run.options, "output": output})
        try:
            result = replacing_if_need_be(
                lambda overwrite: Adaptation(configuration, settings.overridden({"overwrite": overwrite})).run(),
                self.settings.overwrite,
            )
        except NothingBetterError as error:
            log.warning("%s: nothing beat the base within the budget.", run.name)
            self.results[run.name] = error.result
            return
        self.results[run.name], self.models[run.name] = result, ModelFolder(str(output))
        if self.assessment:
            self.assessment.translate(run.name, self.models[run.name])

    def summary(self, points: list[Result]) -> Result:
        names = list(dict.fromkeys(point["run"] for point in points))
        scores = {name: self.results[name]["dev_bleu"] for name in names}
        dev = {name: _dev_change(scores[name]) for name in names if name in self.models}
        frontier = pareto_frontier({name: (point["domain"], point["generic"]) for name, point in dev.items()})
        budget = self.configuration.table(AdaptSettings).budget
        if budget is None:
            budget = self.configuration.table(EvaluateSettings).max_forgetting
        result = {
            "points": points,
            "runs": {name: self.results[name] | {"dev_change": dev.get(name)} for name in names},
            "frontier": frontier,
            "best": choose_run({name: scores[name] for name in dev}, budget),
            "max_forgetting": budget,
        }
        if self.assessment:
            self.assessment.translate("base", open_base_model(self.configuration.project))
            result = self.assessment.result() | result
        return result


def sweep(project: ProjectFile = None, **options: Any) -> Result:
    """Runs `adapt` with every combination of the settings that are given as lists, and compares the results.

    The same call resumes an interrupted sweep, and keeps the runs that are finished.
    """
    configuration, settings = configure(SweepSettings, project, options)
    planned = _planned(configuration, settings)
    if not configuration.project.generic.dev:
        require_generic_data(configuration.project)
    folder = settings.output or configuration.project.runs / "sweep"
    open_folder(folder, MANIFEST)
    from ida_nmt.report.page import Report
    from ida_nmt.scoring.regressions import sentence_changes

    work = _Sweep(configuration, settings, folder)
    finish_all({run.name: partial(work.finish, run) for _, run in planned}, folder)
    result = work.summary([point for point, _ in planned])
    best, assessment = result["best"], work.assessment
    changes = sentence_changes(assessment.scored_sets(), best) if best and assessment else {}
    models = {name: work.models[name] for name in result["runs"] if name in work.models}
    write_lines(folder / "report.html", [Report(result, models, changes).of_sweep(folder)])
    write_manifest(folder / MANIFEST, result)
    return result | {"output": str(folder), "report": str(folder / "report.html")}
