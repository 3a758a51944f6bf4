"""The report: one HTML page that needs no other file, no network and no script."""

from base64 import b64encode
from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

import jinja2
from matplotlib.figure import Figure

from ida_nmt.checkpoints.model import Model
from ida_nmt.report import plots, tables
from ida_nmt.report.plots import Point
from ida_nmt.scoring.regressions import Change, best_improvements, worst_regressions
from ida_nmt.scoring.selection import GENERAL, domain_mean
from ida_nmt.training.store import METRICS_FILE, read_events
from ida_nmt.workspace.project import AGREEMENT, DOMAIN_MEAN, GENERIC
from ida_nmt.workspace.streams import chunks

Json = Mapping[str, Any]

_SENTENCES_A_SET, _LOSS_POINTS = 4, 40
_TEMPLATES = jinja2.Environment(loader=jinja2.PackageLoader("ida_nmt.report", "."), autoescape=True)


def _curves(model: Model) -> dict[str, list[tuple[float, float]]]:
    events = list(read_events(model.path / METRICS_FILE))
    steps = [event for event in events if event["event"] == "step"]
    checkpoints = [event for event in events if event["event"] == "validation" and event["share"] in (0, 1)]
    return {
        "Training loss": [
            (some[-1]["step"], fmean(event["loss"] for event in some))
            for some in chunks(steps, len(steps) // _LOSS_POINTS + 1)
        ],
        "Dev BLEU, domain mean": [(event["step"], domain_mean(event["bleu"])) for event in checkpoints],
        "Dev BLEU, generic": [
            (event["step"], event["bleu"][name]) for event in checkpoints for name in GENERAL if name in event["bleu"]
        ],
    }


class Report:
    """`result` is that of `evaluate` or `sweep`, and `models` are its adapted systems."""

    def __init__(self, result: Json, models: Mapping[str, Model], changes: Mapping[str, Sequence[Change]]) -> None:
        self.result, self.models, self.changes = result, models, changes
        self._images: dict[str, list[str]] = {"trade_off": [], "training": []}

    def of_evaluation(self, folder: Path) -> str:
        """The plots also go to `folder`, as image files."""
        self._draw_trade_off(folder / "trade-off", [{"series": name, "run": name, "label": ""} for name in self.models])
        verdict = tables.verdict_sentence(self.result) if self.models else "Only the base model was scored."
        names = {name: name for name in self.models}
        return self._render(folder, verdict, names, tables.score_rows(self.result), "adapted")

    def of_sweep(self, folder: Path) -> str:
        points = [point for point in self.result["points"] if point["run"] in self.models]
        for figure in dict.fromkeys(point["figure"] for point in points):
            self._draw_trade_off(folder / figure, [point for point in points if point["figure"] == figure])
        names = {point["run"]: tables.point_name(point) for point in points[::-1]}
        verdict, rows = tables.sweep_sentence(self.result), tables.sweep_rows(self.result)
        return self._render(folder, verdict, names, rows, self.result["best"])

    def _add_image(self, kind: str, figure: Figure, stem: Path) -> None:
        self._images[kind].append(b64encode(plots.save(figure, stem)).decode())

    def _point(self, point: Json, domain: str) -> Point:
        result, run = self.result, point["run"]
        on_frontier = run in result.get("frontier", ())
        if "changes" not in result:  # a sweep without test scores
            return Point(point["label"], **result["runs"][run]["dev_change"], on_frontier=on_frontier)
        ours, general = result["changes"][run][domain], result["changes"][run].get(GENERIC)
        if general is None:
            return Point(point["label"], ours["bleu"], result[AGREEMENT][run] - 100, on_frontier=on_frontier)
        intervals = ours["bleu_interval"], general["bleu_interval"]
        return Point(point["label"], ours["bleu"], general["bleu"], *intervals, on_frontier)

    def _draw_trade_off(self, stem: Path, points: Sequence[Json]) -> None:
        result, sets = self.result, self.result.get("lines", {})
        if not points or (sets and (DOMAIN_MEAN not in sets or (GENERIC not in sets and AGREEMENT not in result))):
            return

        def curves(domain: str) -> plots.Curves:
            series = dict.fromkeys(point["series"] for point in points)
            return {
                name: [self._point(point, domain) for point in points if point["series"] == name] for name in series
            }

        title, budget = "Change in BLEU: generic", result["max_forgetting"]
        plotted = result if sets else result["runs"][points[0]["run"]]["dev_bleu"]["base"]
        if AGREEMENT in plotted:
            title, budget = "Change in agreement with the base", None
        overall = {"domain mean" if sets else "domain mean, on dev": curves(DOMAIN_MEAN)}
        self._add_image("trade_off", plots.trade_off(overall, title, budget), stem)
        domains = [name for name in sets if name != DOMAIN_MEAN and name.split("/")[0] != GENERIC]
        if len(domains) > 1:
            figure = plots.trade_off({name: curves(name) for name in domains}, title, budget)
            self._add_image("trade_off", figure, stem.with_name(f"{stem.name}-by-domain"))

    def _render(
        self, folder: Path, verdict: str, names: Mapping[str, str], scores: Sequence[tables.Rows], chosen: str | None
    ) -> str:
        trained = {
            names[run]: _curves(model) for run, model in self.models.items() if (model.path / METRICS_FILE).exists()
        }
        if trained:
            titles = next(iter(trained.values()))
            panels = {title: {name: curves[title] for name, curves in trained.items()} for title in titles}
            self._add_image("training", plots.training_curves(panels), folder / "training")
        data = self.models[chosen].manifest.get("data") if chosen and chosen in self.models else None
        return _TEMPLATES.get_template("page.html").render(
            verdict=verdict,
            scores=scores,
            images=self._images,
            is_sweep="frontier" in self.result,
            chosen=names.get(chosen or ""),
            funnel=data and tables.count_rows(data),
            sentences={
                "Most improved": list(best_improvements(self.changes, _SENTENCES_A_SET)),
                "Most degraded": list(worst_regressions(self.changes, _SENTENCES_A_SET)),
            },
            notes=self.result.get("models", {}) | self.result.get("signatures", {}),
        )
