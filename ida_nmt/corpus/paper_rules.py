"""The filter rules of Hasler et al. (2021), which were made for web text."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from ida_nmt.corpus.language_id import language_id
from ida_nmt.corpus.profile import Side, Sides
from ida_nmt.workspace.languages import Languages

MAX_LENGTH_RATIO = 1.5
MAX_OVERLAP = 0.7


def lengths_differ(source: Side, target: Side) -> bool:
    shorter, longer = sorted((len(source.text.split()), len(target.text.split())))
    return longer > MAX_LENGTH_RATIO * shorter


def overlaps(source: Side, target: Side) -> bool:
    """Overlap is the share of the shorter side's words that the other side has too."""
    sources, targets = source.text.casefold().split(), target.text.casefold().split()
    shared, most = set(sources).intersection(targets), MAX_OVERLAP * min(len(sources), len(targets))
    if sum(map(shared.__contains__, sources)) <= most:  # as for nearly all pairs, and far quicker to find
        return False
    return (Counter(sources) & Counter(targets)).total() > most


def in_other_languages(languages: Languages, pairs: Sequence[Sides]) -> list[bool]:
    identifier, wrong = language_id(), np.zeros(len(pairs), bool)
    for side, language in enumerate(languages):
        if columns := identifier.columns(language):
            wrong |= ~np.isin(identifier.scores([pair[side].text for pair in pairs]).argmax(1), columns)
    return wrong.tolist()
