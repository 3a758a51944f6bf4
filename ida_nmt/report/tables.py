"""Results as plain-text tables."""

from collections.abc import Mapping, Sequence
from typing import Any

from ida_nmt.workspace.project import DOMAIN_MEAN, GENERIC

_METRIC_NAMES = {"bleu": "BLEU", "chrf": "chrF"}


def _table(rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join([name.ljust(widths[0]), *map(str.rjust, cells, widths[1:])]) for name, *cells in rows)


def _with_interval(scores: Mapping[str, Any], metric: str, sign: str = "") -> str:
    low, high = scores[f"{metric}_interval"]
    return f"{scores[metric]:{sign}.2f} [{low:{sign}.2f}, {high:{sign}.2f}]"


def filter_summary(result: Mapping[str, Any]) -> str:
    counts = result["counts"]
    rows = [[key, *(f"{corpus[key]:,}" for corpus in counts.values())] for key in next(iter(counts.values()))]
    return f"{_table([['', *counts], *rows])}\n\nWrote {result['output']}."


def adapt_summary(result: Mapping[str, Any]) -> str:
    base, adapted = result["dev_bleu"]["base"], result["dev_bleu"]["adapted"]
    rows = [
        [name, f"{base[name]:.2f}", f"{score:.2f}", f"{score - base[name]:+.2f}"] for name, score in adapted.items()
    ]
    table = _table([["dev BLEU, greedy", "base", "adapted", "change"], *rows])
    step, share = result["chosen"]["step"], result["chosen"]["share"]
    weights = f"step {step}" if share == 1 else f"{share:.0%} of the way from the base to step {step}"
    return f"{table}\n\nSaved {weights} in {result['output']}."


def verdict_sentence(result: Mapping[str, Any]) -> str:
    if not result["forgetting_measured"]:
        return "Verdict: inconclusive. Forgetting was not measured: the generic test data is missing or too small."
    change = _with_interval(result["change"][GENERIC], "bleu", "+")
    relation = {"kept": "stays within", "lost": "lies beyond", "inconclusive": "straddles"}[result["verdict"]]
    return (
        f"Verdict: {result['verdict']}. Generic BLEU changed by {change}; "
        f"the interval {relation} the allowed loss of {result['max_forgetting']:g}."
    )


def _survival_rows(result: Mapping[str, Any]) -> list[list[str]]:
    systems = result["survival"]
    rows = [["Intact", "lines", *systems]]
    for name, kinds in next(iter(systems.values())).items():
        for kind, counts in kinds.items():
            if counts["segments"]:
                shares = [f"{sets[name][kind]['share']:.1%}" for sets in systems.values()]
                rows.append([f"{name}: {kind}", f"{counts['segments']:,}", *shares])
        flagged = [sets[name] for sets in result.get("flagged", {}).values()]
        if any(flagged):
            rows.append([f"{name}: lines flagged", f"{result['lines'][name]:,}", *map(str, flagged)])
    return rows


def score_tables(result: Mapping[str, Any]) -> str:
    scores, change = result["scores"], result.get("change")
    # The domains and their mean, then the generic sets and theirs.
    names = sorted(result["lines"], key=lambda name: (name.split("/")[0] == GENERIC, name in (DOMAIN_MEAN, GENERIC)))
    parts = []
    for metric, title in _METRIC_NAMES.items():
        rows = [[title, "lines", *scores, *(["change [95% interval]"] if change else [])]]
        for name in names:
            if change:
                cells = [f"{system[name][metric]:.2f}" for system in scores.values()]
                cells.append(_with_interval(change[name], metric, "+"))
            else:
                cells = [_with_interval(system[name], metric) for system in scores.values()]
            rows.append([name, f"{result['lines'][name]:,}", *cells])
        parts.append(_table(rows))
    if len(rows := _survival_rows(result)) > 1:
        parts.append(_table(rows))
    parts.append("\n".join(f"{key}: {signature}" for key, signature in result["signatures"].items()))
    if change:
        parts.append(verdict_sentence(result))
    return "\n\n".join(parts)
