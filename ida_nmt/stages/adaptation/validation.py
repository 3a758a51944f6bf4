"""Dev BLEU of the base, the checkpoints and their interpolations, all measured the same way."""

from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path

from ida_nmt.checkpoints.folder import ModelFolder
from ida_nmt.checkpoints.tensors import Weights
from ida_nmt.corpus.mixing import sample
from ida_nmt.corpus.pairs import Pair
from ida_nmt.corpus.splits import held_out
from ida_nmt.corpus.typography import Typography
from ida_nmt.decoding.cache import CachedTranslator
from ida_nmt.decoding.engine import Decoding
from ida_nmt.decoding.translator import Translation, Translator
from ida_nmt.scoring.metrics import Statistics, bleu
from ida_nmt.scoring.selection import GENERAL, Candidate, forgetting
from ida_nmt.workspace.errors import IdaError
from ida_nmt.workspace.progress import log
from ida_nmt.workspace.project import GENERIC, Project

# The budget turns on a few tenths of generic BLEU, so that score gets more lines than a domain's.
_GENERIC_LINES_FACTOR = 3


def dev_sets(project: Project, lines: int) -> dict[str, list[Pair]]:
    """A fixed sample of each dev set, the generic one first."""
    sets = {}
    for name, data in sorted(project.data.items(), key=lambda item: item[0] != GENERIC):
        pairs = [pair for pair in held_out(data, project.languages, "dev")["dev"] if pair.source and pair.target]
        if pairs:
            sets[name] = sample(pairs, lines * (_GENERIC_LINES_FACTOR if name == GENERIC else 1), seed=0)
        elif data.train or data.dev:
            raise IdaError(f"{name} has too few pairs for a dev set. Give it more data, or a dev corpus.")
    return sets


class Validation:
    """Greedy search keeps it cheap, and the base's translations are cached between runs."""

    def __init__(self, model: ModelFolder, sets: Mapping[str, list[Pair]], device: str, runs: Path) -> None:
        self.model, self.sets = model, sets
        self._decoding, self._metric = Decoding(beam_size=1, device=device), bleu(model.target_lang)
        pairs = [pair for some in sets.values() for pair in some]
        self.tokens = sum(map(len, model.tokenizer.encode_targets([pair.target for pair in pairs])))
        self._base_translator = partial(CachedTranslator, model, self._decoding, runs)  # none is kept in memory
        self.base = self._candidate(0, 0.0, dict(self._statistics(self._base_translator())))

    def base_typography(self) -> Typography:
        """How the base writes general text."""
        general = self.sets.keys() & GENERAL
        return Typography(line for name in general for line in self._translations(self._base_translator(), name))

    def of_checkpoint(self, weights: Weights, step: int) -> Candidate:
        return self._candidate(step, 1.0, dict(self._statistics(Translator(self.model, self._decoding, weights))))

    def of_interpolation(self, weights: Weights, step: int, share: float, budget: float) -> Candidate | None:
        """Gives up at the first set that is over the budget."""
        statistics = {}
        for name, summed in self._statistics(Translator(self.model, self._decoding, weights)):
            drop = forgetting(name, self.base.bleu[name], self._metric.score(summed))
            if drop > budget:
                log.info("step %d x %g: %s loses %.2f BLEU, over the budget", step, share, name, drop)
                return None
            statistics[name] = summed
        return self._candidate(step, share, statistics)

    def _statistics(self, translator: Translator | CachedTranslator) -> Iterator[tuple[str, Statistics]]:
        for name, pairs in self.sets.items():
            references = [pair.target for pair in pairs]
            yield name, self._metric.statistics(self._translations(translator, name), references).sum(0)

    def _translations(self, translator: Translator | CachedTranslator, name: str) -> list[Translation]:
        return translator.translate([pair.source for pair in self.sets[name]], f"{name} dev sample")

    def _candidate(self, step: int, share: float, statistics: dict[str, Statistics]) -> Candidate:
        scores = {name: self._metric.score(summed) for name, summed in statistics.items()}
        first, *others = (summed for name, summed in statistics.items() if name not in GENERAL)
        label = "base" if not step else f"step {step}" + (f" x {share:g}" if share < 1 else "")
        log.info("%s: dev BLEU %s", label, ", ".join(f"{name} {score:.2f}" for name, score in scores.items()))
        return Candidate(step, share, scores, self._metric.score(sum(others, first)))
