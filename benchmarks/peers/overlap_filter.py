"""The one rule of Hasler et al. that OpusFilter lacks."""

from collections import Counter

import opusfilter


class OverlapFilter(opusfilter.FilterABC):
    score_direction = opusfilter.CLEAN_LOW

    def score(self, pairs):
        for pair in pairs:
            sources, targets = (Counter(text.casefold().split()) for text in pair)
            yield (sources & targets).total() / max(min(sources.total(), targets.total()), 1)

    def accept(self, score):
        return score <= 0.7
