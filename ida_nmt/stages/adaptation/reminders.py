"""Made-up sentences that remind a model of its earlier domains, whose data is gone.

They are generic sentences with their content words replaced by words that were common in such a domain. That is
nonsense, but it draws the domain's terms and habits out of the model, which is then held to its own translations.
"""

import random
import re
from collections import Counter
from collections.abc import Iterable, Sequence

from ida_nmt.checkpoints.model import Model

# A domain's common words, as the ids of tokens in the model's vocabulary, each with its number of segments.
WordCounts = list[tuple[int, int]]

_WORD = re.compile(r"\w+")
_FEWEST_SEGMENTS = 3
_FUNCTION_WORDS = 60  # the commonest words of the generic sentences stay, and give some grammar
_LONGEST_FRAME = 160  # characters


def count_words(sources: Iterable[str], model: Model) -> WordCounts:
    """Only words that the vocabulary holds whole, so that these counts can spell nothing new."""
    counts = Counter(word for source in sources for word in dict.fromkeys(_WORD.findall(source)))
    words = [word for word, count in counts.items() if count >= _FEWEST_SEGMENTS]
    empty, *encoded = model.tokenizer.encode_sources(["", *words])
    tokens = Counter[int]()
    for word, ids in zip(words, encoded, strict=True):
        if len(ids) == len(empty) + 1 and model.pieces.source[ids[-2]] != "<unk>":
            tokens[ids[-2]] += counts[word]
    return sorted(tokens.items())


def reminder_sources(
    domains: Sequence[WordCounts], generic: Sequence[str], model: Model, size: int, seed: int
) -> list[str]:
    """Up to `size` sentences, about as many for each domain."""
    generator = random.Random(seed)
    frames = [sentence for sentence in generic if len(sentence) <= _LONGEST_FRAME]
    seen = Counter(word.lower() for frame in frames for word in _WORD.findall(frame))
    staying = {word for word, _ in seen.most_common(min(_FUNCTION_WORDS, len(seen) // 10))}

    def filled(frame: str, words: Sequence[str], weights: Sequence[int]) -> str:
        drawn = iter(generator.choices(words, weights, k=len(frame)))
        return _WORD.sub(lambda word: word[0] if word[0].lower() in staying else next(drawn), frame)

    sources: list[str] = []
    for counts in domains:
        words = {model.pieces.source[id_].lstrip("▁"): count for id_, count in counts}
        words = {word: count for word, count in words.items() if word.lower() not in staying}
        if words and frames:
            some = generator.choices(frames, k=size // len(domains))
            sources += [filled(frame, list(words), list(words.values())) for frame in some]
    return sources
