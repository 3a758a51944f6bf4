"""Whether placeholders, tags and numbers come through translation. BLEU hardly notices when they do not."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from typing import Any

from ida_nmt.corpus.spans import Span, find_spans, keys_of, tags_survive, without_spans

KINDS = ("placeholders", "tags", "numbers")
_THOUSANDS = re.compile(r"(?<=\d)[.,'’\s](?=\d{3}(?!\d))")
_DIGITS = re.compile(r"\d+")


def _numbers(text: str, spans: list[Span]) -> Counter[str]:
    """Runs of digits, so that 1,234.5 and 1 234,5 are alike."""
    runs = _DIGITS.findall(_THOUSANDS.sub("", without_spans(text, spans)))
    return Counter("".join(str(unicodedata.digit(digit)) for digit in run).lstrip("0") for run in runs)


def survival(source: str, translation: str) -> dict[str, bool]:
    """For each kind that the source has, whether all of it is intact. URLs and paths count as placeholders."""
    ours, theirs = find_spans(source), find_spans(translation)
    intact = {}
    if placeholders := keys_of(ours, "placeholder", "literal"):
        intact["placeholders"] = placeholders == keys_of(theirs, "placeholder", "literal")
    if keys_of(ours, "tag"):
        intact["tags"] = tags_survive(ours, theirs)
    if numbers := _numbers(source, ours):
        intact["numbers"] = numbers <= _numbers(translation, theirs)
    return intact


def survival_counts(sources: Sequence[str], translations: Sequence[str]) -> dict[str, Any]:
    """By kind: how many segments have it, how many of them are intact, and that as a share."""
    results = list(map(survival, sources, translations))
    found = {kind: [result[kind] for result in results if kind in result] for kind in KINDS}
    return {
        kind: {"segments": len(some), "intact": sum(some), "share": sum(some) / len(some) if some else None}
        for kind, some in found.items()
    }
