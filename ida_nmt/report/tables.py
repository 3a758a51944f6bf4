"""Results as rows of cells, and as plain-text tables."""

from collections.abc import Mapping, Sequence
from typing import Any

from ida_nmt.workspace.project import AGREEMENT, DOMAIN_MEAN, GENERIC

Rows = list[list[str]]  # the first is the header

_METRIC_NAMES = {"bleu": "BLEU", "chrf": "chrF"}
_LAST = {"read": -1, "kept": 1, "trained": 2}


def as_text(rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join([name.ljust(widths[0]), *map(str.rjust, cells, widths[1:])]) for name, *cells in rows)


def _with_interval(scores: Mapping[str, Any], metric: str, sign: str = "") -> str:
    low, high = scores[f"{metric}_interval"]
    return f"{scores[metric]:{sign}.2f} [{low:{sign}.2f}, {high:{sign}.2f}]"


def count_rows(counts: Mapping[str, Mapping[str, int]]) -> Rows:
    """From what was read, through what each rule dropped, to what is left."""
    keys = sorted(dict.fromkeys(key for corpus in counts.values() for key in corpus), key=lambda key: _LAST.get(key, 0))
    rows = [[key, *(f"{corpus[key]:,}" if key in corpus else "" for corpus in counts.values())] for key in keys]
    return [["Pairs", *counts], *rows]


def filter_summary(result: Mapping[str, Any]) -> str:
    return f"{as_text(count_rows(result['counts']))}\n\nWrote {result['output']}."


def adapt_summary(result: Mapping[str, Any]) -> str:
    base, adapted = result["dev_bleu"]["base"], result["dev_bleu"]["adapted"]
    rows = [
        [name, f"{base[name]:.2f}", f"{score:.2f}", f"{score - base[name]:+.2f}"] for name, score in adapted.items()
    ]
    table = as_text([["dev BLEU, greedy", "base", "adapted", "change"], *rows])
    step, share = result["chosen"]["step"], result["chosen"]["share"]
    weights = f"step {step}" if share == 1 else f"{share:.0%} of the way from the base to step {step}"
    return f"{table}\n\nSaved {weights} in {result['output']}."


def train_summary(result: Mapping[str, Any]) -> str:
    *others, last = result["averaged"]
    weights = f"the average of steps {', '.join(map(str, others))} and {last}" if others else f"step {last}"
    bleu = "too high to translate" if result["dev_bleu"] is None else f"dev BLEU, greedy, {result['dev_bleu']:.2f}"
    return f"Dev perplexity {result['dev_perplexity']:.2f}; {bleu}.\nSaved {weights} in {result['output']}."


def verdict_sentence(result: Mapping[str, Any]) -> str:
    gain = result["change"].get(DOMAIN_MEAN)
    domains = f"Domain BLEU changed by {_with_interval(gain, 'bleu', '+')}. " if gain else ""
    if not result["forgetting_measured"]:
        agreement = result.get(AGREEMENT, {}).get("adapted")
        return (
            f"Verdict: inconclusive. {domains}Forgetting was not measured: there are too few generic test pairs."
        ) + ("" if agreement is None else f" On general text, the model agrees with the base at {agreement:.1f} BLEU.")
    change = _with_interval(result["change"][GENERIC], "bleu", "+")
    relation = {"kept": "stays within", "lost": "lies beyond", "inconclusive": "straddles"}[result["verdict"]]
    return (
        f"Verdict: {result['verdict']}. {domains}Generic BLEU changed by {change}; "
        f"the interval {relation} the allowed loss of {result['max_forgetting']:g}."
    )


def _survival_rows(result: Mapping[str, Any]) -> Rows:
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


def _set_names(result: Mapping[str, Any]) -> list[str]:
    """The domains and their mean, then the generic sets and theirs."""
    return sorted(result["lines"], key=lambda name: (name.split("/")[0] == GENERIC, name in (DOMAIN_MEAN, GENERIC)))


def score_rows(result: Mapping[str, Any]) -> list[Rows]:
    scores, changes = result["scores"], result.get("changes", {})
    headers = ["change [95% interval]"] if len(changes) == 1 else [f"change, {system}" for system in changes]
    parts = []
    for metric, title in _METRIC_NAMES.items():
        rows = [[title, "lines", *scores, *headers]]
        for name in _set_names(result):
            if changes:
                cells = [f"{system[name][metric]:.2f}" for system in scores.values()]
                cells += [_with_interval(change[name], metric, "+") for change in changes.values()]
            else:
                cells = [_with_interval(system[name], metric) for system in scores.values()]
            rows.append([name, f"{result['lines'][name]:,}", *cells])
        parts.append(rows)
    return [rows for rows in (*parts, _survival_rows(result)) if len(rows) > 1]


def _signatures(result: Mapping[str, Any]) -> str:
    return "\n".join(f"{key}: {signature}" for key, signature in result.get("signatures", {}).items())


def score_tables(result: Mapping[str, Any]) -> str:
    parts = [*map(as_text, score_rows(result)), _signatures(result)]
    parts += [verdict_sentence(result)] if "change" in result else []
    return "\n\n".join(parts + ([f"Wrote {result['report']}."] if "report" in result else []))


def point_name(point: Mapping[str, Any]) -> str:
    return ", ".join(filter(None, (point["series"], point["label"])))


def sweep_rows(result: Mapping[str, Any]) -> list[Rows]:
    """On dev, and on the test sets if they were scored."""
    dev = [["Change on dev", "domains", "generic", "steps", "frontier"]]
    for point in result["points"]:
        run = result["runs"][point["run"]]
        cells = [f"{run['dev_change'][key]:+.2f}" if run["dev_change"] else "no model" for key in ("domain", "generic")]
        dev.append([point_name(point), *cells, f"{run['steps']:,}", "yes" * (point["run"] in result["frontier"])])
    if "changes" not in result:
        return [dev]
    names, tested = _set_names(result), [point for point in result["points"] if point["run"] in result["changes"]]

    def cell(scores: Mapping[str, Any], name: str, metric: str) -> str:
        return _with_interval(scores, metric, "+") if name in (DOMAIN_MEAN, GENERIC) else f"{scores[metric]:+.2f}"

    return [dev] + [
        [
            [f"Change in test {title}", *names],
            ["(base)", *(f"{result['scores']['base'][name][metric]:.2f}" for name in names)],
            *(
                [point_name(point), *(cell(result["changes"][point["run"]][name], name, metric) for name in names)]
                for point in tested
            ),
        ]
        for metric, title in _METRIC_NAMES.items()
    ]


def sweep_sentence(result: Mapping[str, Any]) -> str:
    best, budget = result["best"], f"the allowed loss of {result['max_forgetting']:g}"
    if best is None:
        return f"On dev, no run beat the base within {budget}."
    point = next(point for point in result["points"] if point["run"] == best)
    sentence = f"On dev, the best run within {budget} is “{point_name(point)}” (folder {best})"
    change = result.get("changes", {}).get(best, {})
    effects = [
        f"{title} BLEU by {_with_interval(change[name], 'bleu', '+')}"
        for name, title in ((DOMAIN_MEAN, "domain"), (GENERIC, "generic"))
        if name in change
    ]
    return sentence + (f"; on test it changes {' and '.join(effects)}." if effects else ".")


def sweep_summary(result: Mapping[str, Any]) -> str:
    parts = [*map(as_text, sweep_rows(result)), _signatures(result), sweep_sentence(result)]
    return "\n\n".join(filter(None, [*parts, f"Wrote {result['report']}."]))
