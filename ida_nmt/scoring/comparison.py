"""Every system on every test set, with the means and the changes, in the shape of `evaluate --json`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ida_nmt.scoring.bootstrap import RESAMPLES, Estimate, mean, paired_estimates, verdict
from ida_nmt.scoring.metrics import bleu, chrf
from ida_nmt.scoring.survival import survival_counts
from ida_nmt.workspace.project import GENERIC

# On fewer sentences, a bootstrap interval says too little to rest a verdict on.
MIN_SENTENCES_FOR_VERDICT = 50
Table = dict[str, dict[str, Estimate]]  # by set, then by metric


@dataclass(frozen=True)
class ScoredSet:
    references: Sequence[str]
    hypotheses: Mapping[str, Sequence[str]]  # by system
    sources: Sequence[str] | None = None
    mean_in: str | None = None  # the row of means that this set counts towards


def _as_json(table: Table) -> dict[str, dict[str, Any]]:
    return {
        name: {metric: estimate.value for metric, estimate in row.items()}
        | {f"{metric}_interval": list(estimate.interval) for metric, estimate in row.items()}
        for name, row in table.items()
    }


def compare(sets: Mapping[str, ScoredSet], target_lang: str | None, budget: float) -> dict[str, Any]:
    """With a `base`, the result holds each other system's change from it; with `adapted`, the verdict too."""
    metrics = {"bleu": bleu(target_lang), "chrf": chrf()}
    tables: dict[str, Table] = {}
    groups: dict[str, list[str]] = {}
    for seed, (name, scored) in enumerate(sets.items()):
        if scored.mean_in:
            groups.setdefault(scored.mean_in, []).append(name)
        for key, metric in metrics.items():
            statistics = {
                system: metric.statistics(lines, scored.references) for system, lines in scored.hypotheses.items()
            }
            for system, estimate in paired_estimates(metric, statistics, seed).items():
                tables.setdefault(system, {}).setdefault(name, {})[key] = estimate
    for table in tables.values():
        for group, names in groups.items():
            table[group] = {key: mean(table[name][key] for name in names) for key in metrics}

    lines = {name: len(scored.references) for name, scored in sets.items()}
    lines |= {group: sum(lines[name] for name in names) for group, names in groups.items()}
    result: dict[str, Any] = {
        "scores": {system: _as_json(table) for system, table in tables.items()},
        "survival": {
            system: {
                name: survival_counts(scored.sources, scored.hypotheses[system])
                for name, scored in sets.items()
                if scored.sources is not None
            }
            for system in tables
        },
        "lines": lines,
        "signatures": {key: metric.signature for key, metric in metrics.items()}
        | {"bootstrap": f"paired|resamples:{RESAMPLES}|level:95%"},
    }
    changes = {
        system: {name: {key: row[key] - tables["base"][name][key] for key in metrics} for name, row in table.items()}
        for system, table in tables.items()
        if system != "base" and "base" in tables
    }
    if changes:
        result["changes"] = {system: _as_json(change) for system, change in changes.items()}
    if change := changes.get("adapted"):
        measured = lines.get(GENERIC, 0) >= MIN_SENTENCES_FOR_VERDICT
        result |= {
            "change": _as_json(change),
            "max_forgetting": budget,
            "forgetting_measured": measured,
            "verdict": verdict(change[GENERIC]["bleu"] if measured else None, budget),
        }
    return result
