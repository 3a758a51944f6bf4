"""The results of `memory run` and `memory theorem`, as text."""

from collections.abc import Iterator, Mapping
from typing import Any

from ida_nmt.report.tables import as_text

Json = Mapping[str, Any]

DIGITS = {"accuracy": 1, "BLEU-2": 2, "W2V-Sim": 3}
_LEVELS = 0.05, 0.01


def _cell(cell: Json, digits: int) -> str:
    low, high = cell["interval"]
    difference = cell.get("difference", {"p": 1, "score": 0})
    arrows = ("↑" if difference["score"] > 0 else "↓") * sum(difference["p"] < level for level in _LEVELS)
    return f"{cell['score']:.{digits}f} [{low:.{digits}f}, {high:.{digits}f}]{arrows:2}"


def _tables(name: str, table: Json) -> Iterator[str]:
    for metric, columns in next(iter(table["rows"].values()))["scores"].items():
        rows = [[f"{name}: {metric}", *columns, "forgetting", "weights"]]
        for method, row in table["rows"].items():
            forgetting = f"{row['forgetting'][metric]:.{DIGITS[metric]}f}" if "forgetting" in row else ""
            cells = (_cell(cell, DIGITS[metric]) for cell in row["scores"][metric].values())
            rows.append([method, *cells, forgetting, f"{row['weights']:,}"])
        yield as_text(rows)
    if len(table["rows"]) > 1 and table["reference"] in table["rows"]:
        yield f"↑ and ↓: above and below {table['reference']}, at p < 0.05; doubled, at p < 0.01."


def run_summary(result: Json) -> str:
    parts = [part for name, table in result["tables"].items() for part in _tables(name, table)]
    seeds = len(result["seeds"])
    note = f"On {result['split']}, with 95% intervals over sentences" + (f" and {seeds} seeds." if seeds > 1 else ".")
    return "\n\n".join([*parts, f"{note} Wrote {result['output']}."])


def theorem_summary(result: Json) -> str:
    return (
        "Mean squared change of the next state: {memory_error:.4g} from new slots, {state_error:.4g} from new units.\n"
        "Their ratio is {ratio:.4g} ± {ratio_standard_error:.2g}; the formula gives {predicted_ratio:.4g}.\n"
        "{trials:,} trials met the premise, and {premise_failed:,} did not."
    ).format_map(result)
