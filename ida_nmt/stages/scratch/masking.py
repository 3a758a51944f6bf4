"""Training pairs with masks, from which a new model learns to copy them."""

import re
from collections.abc import Sequence

from ida_nmt.corpus.spans import find_spans
from ida_nmt.text.protection import mask, protect_pair

Texts = tuple[str, str]

MOST_MASKS = 32  # that have a token of their own
_PRACTICE_SHARE = 0.02
_NAME_OR_NUMBER = re.compile(r"(?<= )(?:\d+|[A-Z][^\W\d]{2,})(?=[ ,.])")


def masked(source: str, target: str) -> Texts | None:
    """The pair as it will be translated, if it has a placeholder, tag or the like."""
    if not find_spans(source):
        return None
    texts = protect_pair(source, target, None)
    return texts if all(texts) else None


def practice_pairs(pairs: Sequence[Texts]) -> list[Texts]:
    """Most corpora have too few spans to learn from, so a few pairs come again with their names and numbers masked."""
    made: list[Texts] = []
    for source, target in pairs:
        if len(made) >= _PRACTICE_SHARE * len(pairs):
            break
        shared = [word for word in _NAME_OR_NUMBER.findall(source) if word in _NAME_OR_NUMBER.findall(target)]
        if shared := [word for word in shared if source.count(word) == target.count(word) == 1]:
            # The numbers vary, so that each mask is seen even where no sentence has several.
            for number, word in enumerate(shared, 1 + len(made) % 4):
                source, target = source.replace(word, mask(number)), target.replace(word, mask(number))
            made.append((source, target))
    return made
