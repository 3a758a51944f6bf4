"""SacreBLEU's BLEU and chrF, from sentence statistics that are computed once and can be summed in any way."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np
from numpy.typing import NDArray
from sacrebleu.metrics import BLEU, CHRF

from ida_nmt.workspace.languages import language_of

Statistics = NDArray[np.float64]

# SacreBLEU's usual tokenizer splits on spaces, which these languages do without.
_TOKENIZERS = {"zh": "zh"} | dict.fromkeys(("ja", "th", "km", "lo", "my", "bo"), "char")


class Scorer(Protocol):
    def statistics(self, hypotheses: Sequence[str], references: Sequence[str]) -> Statistics: ...

    def score(self, summed: Statistics) -> float: ...


class Metric:
    def __init__(self, metric: BLEU | CHRF) -> None:
        self._metric = metric

    def statistics(self, hypotheses: Sequence[str], references: Sequence[str]) -> Statistics:
        """[sentences, statistics]"""
        if len(hypotheses) != len(references):  # SacreBLEU would score the shorter length without a word
            raise ValueError(f"{len(hypotheses)} hypotheses for {len(references)} references")
        return np.array(self._metric._extract_corpus_statistics(hypotheses, [references]), dtype=np.float64)

    def score(self, summed: Statistics) -> float:
        return float(self._metric._compute_score_from_stats(summed.tolist()).score)

    @property
    def signature(self) -> str:
        return str(self._metric.get_signature())


def bleu(target_lang: str | None) -> Metric:
    return Metric(BLEU(tokenize=_TOKENIZERS.get(language_of(target_lang or "") or "", "13a"), force=True))


def chrf() -> Metric:
    return Metric(CHRF())
