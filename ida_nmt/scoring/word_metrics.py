"""The measures of Asghar et al. (2020): accuracy, BLEU-2 and W2V-Sim."""

from collections.abc import Callable, Mapping, Sequence
from statistics import fmean

import numpy as np
from sacrebleu.metrics import BLEU

from ida_nmt.scoring.bootstrap import RESAMPLES, Estimate
from ida_nmt.scoring.metrics import Metric, Scorer, Statistics
from ida_nmt.text.words import Vectors


class _SentenceMean:
    def __init__(self, measure: Callable[[str, str], float]) -> None:
        self._measure = measure

    def statistics(self, hypotheses: Sequence[str], references: Sequence[str]) -> Statistics:
        return np.array([(self._measure(*both), 1) for both in zip(hypotheses, references, strict=True)], np.float64)

    def score(self, summed: Statistics) -> float:
        return float(summed[0] / summed[1])


def accuracy() -> Scorer:
    """In percent."""
    return _SentenceMean(lambda label, gold: 100 * (label == gold))


def bleu2() -> Scorer:
    """Corpus BLEU up to bigrams, of text that is split into words already."""
    return Metric(BLEU(max_ngram_order=2, tokenize="none", force=True))


def vector_similarity(vectors: Vectors) -> Scorer:
    """The cosine of two sentences' mean word vectors; 0 if one has no word with a vector."""

    def cosine(*sentences: str) -> float:
        first, second = (np.sum([vectors[word] for word in text.split() if word in vectors], 0) for text in sentences)
        lengths = np.linalg.norm(first) * np.linalg.norm(second)
        return float(first @ second / lengths) if lengths else 0.0

    return _SentenceMean(cosine)


def over_seeds(estimates: Sequence[Estimate]) -> Estimate:
    """The mean of runs with different seeds. Each resample also draws seeds, the same ones for every system."""
    drawn = np.random.default_rng(0).integers(len(estimates), size=(len(estimates), RESAMPLES))
    resampled = np.array([estimate.resampled for estimate in estimates])
    return Estimate(fmean(each.value for each in estimates), np.take_along_axis(resampled, drawn, 0).mean(0))


def one_tailed_p(difference: Estimate) -> float:
    """The share of resamples in which the difference vanishes or has the other sign."""
    return float((1 + np.sum(difference.resampled * difference.value <= 0)) / (1 + len(difference.resampled)))


def average_forgetting(stages: Sequence[Mapping[str, float]], domains: Sequence[str]) -> float:
    """Over all domains but the last: the best score since the domain was learned, less the final one."""
    return fmean(
        max(stage[domain] for stage in stages[index:-1]) - stages[-1][domain]
        for index, domain in enumerate(domains[:-1])
    )
