"""The filter rules of Hasler et al. (2021), which were made for web text."""

from collections import Counter

from ida_nmt.corpus.language_id import language_id
from ida_nmt.corpus.profile import Side
from ida_nmt.workspace.languages import Languages

MAX_LENGTH_RATIO = 1.5
MAX_OVERLAP = 0.7


def lengths_differ(source: Side, target: Side) -> bool:
    shorter, longer = sorted((len(source.text.split()), len(target.text.split())))
    return longer > MAX_LENGTH_RATIO * shorter


def overlaps(source: Side, target: Side) -> bool:
    """Overlap is the share of the shorter side's words that the other side has too."""
    sources, targets = Counter(source.text.casefold().split()), Counter(target.text.casefold().split())
    return (sources & targets).total() > MAX_OVERLAP * min(sources.total(), targets.total())


def is_other_language(languages: Languages, source: Side, target: Side) -> bool:
    identifier = language_id()
    return any(
        (columns := identifier.columns(language)) and identifier.scores(side.text).argmax() not in columns
        for language, side in zip(languages, (source, target), strict=True)
    )
