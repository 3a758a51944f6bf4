"""Heat maps of a `memory run`: each domain's score after each stage, and its attention on each block of slots."""

from collections.abc import Mapping, Sequence
from math import ceil
from pathlib import Path
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.figure import Figure

from ida_nmt.report.memory_tables import DIGITS
from ida_nmt.report.plots import STYLE, save

Matrix = Sequence[Sequence[float]]  # a row for each domain


@mpl.rc_context(STYLE)  # type: ignore[arg-type]
def _heat_maps(panels: Mapping[str, Matrix], domains: Sequence[str], across: str, digits: int) -> Figure:
    columns, side = min(len(panels), 4), 1.6 + 0.45 * len(domains)
    rows = ceil(len(panels) / columns)
    figure = Figure(figsize=(side * columns + 0.6, 0.85 * side * rows), layout="constrained")
    low, high = np.min(list(panels.values())), np.max(list(panels.values()))
    for number, (title, matrix) in enumerate(panels.items(), 1):
        axes = figure.add_subplot(rows, columns, number, title=title, xlabel=across)
        axes.imshow(matrix, cmap="Blues", vmin=low, vmax=high, aspect="auto")
        axes.set_xticks(range(len(domains)), domains, rotation=30, ha="right")
        axes.set_yticks(range(len(domains)), domains if number % columns == 1 % columns else [""] * len(domains))
        for (row, column), value in np.ndenumerate(matrix):
            colour = "white" if value > (low + high) / 2 else "black"
            axes.text(column, row, f"{value:.{digits}f}", ha="center", va="center", color=colour)
    figure.supylabel("Tested on", fontsize="medium")
    return figure


def draw_table(table: Mapping[str, Any], folder: Path, name: str) -> None:
    domains, stem = table["domains"], name.replace(".", "-")
    rows = {method: row for method, row in table["rows"].items() if "by_stage" in row}
    if not rows:
        return
    metric = next(iter(next(iter(rows.values()))["by_stage"]))
    digits = DIGITS[metric]
    scores = {
        f"{method}: forgets {row['forgetting'][metric]:.{digits}f}": [
            [stage[domain] for stage in row["by_stage"][metric]] for domain in domains
        ]
        for method, row in rows.items()
    }
    save(_heat_maps(scores, domains, f"{metric} after training on", digits), folder / f"{stem}-stages")
    attention = {
        method: [[100 * share for share in row["attention"][domain]] for domain in domains]
        for method, row in rows.items()
        if len(row["attention"][domains[0]]) == len(domains)
    }
    if attention:
        save(_heat_maps(attention, domains, "% of attention on the slots of", 0), folder / f"{stem}-attention")
