"""Plots: the trade-off between the domains and general quality, and training curves."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from io import BytesIO
from itertools import cycle
from math import ceil
from pathlib import Path

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ida_nmt.workspace.atomic import atomic_file

Interval = tuple[float, float]

# Okabe and Ito's colours, which colour-blind readers can tell apart.
_COLOURS = "#0072B2", "#E69F00", "#009E73", "#CC79A7", "#D55E00", "#56B4E9", "#666666"
_MARKERS = "os^DvPX*"
STYLE = {
    "text.parse_math": False,  # names are the user's
    "svg.fonttype": "none",
    "svg.hashsalt": "ida-nmt",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "font.size": 9,
}


@dataclass(frozen=True)
class Point:
    """Changes from the base, in BLEU."""

    label: str
    domain: float
    generic: float
    domain_interval: Interval | None = None
    generic_interval: Interval | None = None
    on_frontier: bool = False


Curves = Mapping[str, Sequence[Point]]


def _draw_curves(axes: Axes, curves: Curves, budget: float | None, labels: bool) -> None:
    axes.axhline(0, color="black", linewidth=0.6)
    if budget is not None:
        axes.axhline(-budget, color="grey", linewidth=0.8, linestyle=":", label=f"allowed loss, {budget:g}")
    axes.plot([0], [0], "k*", markersize=10, label="base")
    for (name, points), colour, marker in zip(curves.items(), cycle(_COLOURS), cycle(_MARKERS)):
        # Matplotlib leaves a label that starts with _ out of the legend.
        axes.plot(
            *zip(*((p.domain, p.generic) for p in points), strict=True), color=colour, marker=marker, label=f" {name}"
        )
        for point in points:
            if point.domain_interval and point.generic_interval:
                axes.hlines(point.generic, *point.domain_interval, color=colour, alpha=0.25)
                axes.vlines(point.domain, *point.generic_interval, color=colour, alpha=0.25)
            if point.on_frontier:
                axes.plot(point.domain, point.generic, "o", markersize=13, fillstyle="none", color="black", mew=0.6)
            if labels:
                place = point.domain, point.generic
                axes.annotate(point.label, place, (7, 5), textcoords="offset points", fontsize=7, color=colour)
    axes.grid(alpha=0.2)


@mpl.rc_context(STYLE)  # type: ignore[arg-type]
def trade_off(panels: Mapping[str, Curves], generic_title: str, budget: float | None) -> Figure:
    """A panel for each title, which names its domains."""
    columns, alone = min(len(panels), 3), len(panels) == 1
    rows = ceil(len(panels) / columns)
    figure = Figure(figsize=(8.5, 4.6) if alone else (3.2 * columns + 1.8, 3.2 * rows), layout="constrained")
    for number, (title, curves) in enumerate(panels.items(), 1):
        axes = figure.add_subplot(rows, columns, number)
        _draw_curves(axes, curves, budget, labels=alone)
        axes.set(xlabel=f"Change in BLEU: {title}", ylabel=generic_title if number % columns == 1 % columns else "")
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside right upper", frameon=False)
    return figure


@mpl.rc_context(STYLE)  # type: ignore[arg-type]
def training_curves(panels: Mapping[str, Mapping[str, Sequence[tuple[float, float]]]]) -> Figure:
    """A panel for each title, with a line of (step, value) for each model."""
    figure = Figure(figsize=(11, 3 + 0.1 * max(map(len, panels.values()))), layout="constrained")
    for number, (title, lines) in enumerate(panels.items(), 1):
        axes = figure.add_subplot(1, len(panels), number, xlabel="Step", title=title)
        for (name, line), colour, style in zip(lines.items(), cycle(_COLOURS), cycle(["-", "--", ":"])):
            marker = "." if len(line) < 25 else ""
            axes.plot(*zip(*line, strict=True), color=colour, linestyle=style, marker=marker, label=f" {name}")
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside lower center", frameon=False, ncols=3)
    return figure


@mpl.rc_context(STYLE)  # type: ignore[arg-type]
def save(figure: Figure, stem: Path) -> bytes:
    """Writes `stem`.png and `stem`.svg, and returns the latter."""
    content = BytesIO()
    figure.savefig(content, format="svg", metadata={"Date": None, "Creator": None})
    with atomic_file(stem.with_suffix(".svg")) as draft:
        draft.write_bytes(content.getvalue())
    with atomic_file(stem.with_suffix(".png")) as draft:
        figure.savefig(draft, dpi=150)
    return content.getvalue()
