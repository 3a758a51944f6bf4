import random

import numpy as np
import pytest
import sacrebleu
from sacrebleu.significance import PairedTest
from toy import GENERIC, sentences

from ida_nmt.scoring.bootstrap import Estimate, verdict
from ida_nmt.scoring.comparison import ScoredSet, compare
from ida_nmt.scoring.selection import Candidate, choose, out_of_patience, worth_keeping

REFERENCES = [target for _, target in sentences(GENERIC, 400, 0)]


def damaged(rate, seed=0):
    generator = random.Random(seed)
    return [" ".join(word if generator.random() > rate else "x" for word in line.split()) for line in REFERENCES]


def scored(base, adapted, mean_in, lines=None):
    return ScoredSet(REFERENCES[:lines], {"base": base[:lines], "adapted": adapted[:lines]}, mean_in=mean_in)


def test_scores_signatures_and_intervals_are_sacrebleus():
    base, adapted = damaged(0.3), damaged(0.2, 1)
    result = compare({"law": scored(base, adapted, "domain_mean")}, "fr", 0.5)
    for key, metric in ("bleu", sacrebleu.BLEU()), ("chrf", sacrebleu.CHRF()):
        ours = result["scores"]["adapted"]["law"]
        assert ours[key] == pytest.approx(metric.corpus_score(adapted, [REFERENCES]).score)
        assert result["signatures"][key] == str(metric.get_signature())
        _, theirs = PairedTest([("a", base), ("b", adapted)], {key: metric}, [REFERENCES], "bs")()
        low, high = ours[f"{key}_interval"]
        assert (high - low) / 2 == pytest.approx(list(theirs.values())[1][1].ci, rel=0.15)


def test_means_and_paired_changes():
    same, better = damaged(0.3), damaged(0.1)
    sets = {"a": scored(same, same, "domain_mean"), "b": scored(same, better, "domain_mean", 100)}
    change = compare(sets, "fr", 0.5)["change"]
    assert change["a"]["bleu_interval"] == [0, 0]
    assert change["domain_mean"]["bleu"] == pytest.approx(change["b"]["bleu"] / 2)
    assert change["domain_mean"]["bleu_interval"][0] > 0


def test_verdicts():
    for middle, expected in (0, "kept"), (-0.4, "inconclusive"), (-0.6, "inconclusive"), (-1, "lost"):
        assert verdict(Estimate(middle, np.linspace(middle - 0.3, middle + 0.3, 100)), 0.5) == expected
    same = damaged(0.3)
    assert compare({"generic/news": scored(same, same, "generic")}, "fr", 0.5)["verdict"] == "kept"
    assert compare({"generic/news": scored(same, same, "generic", 5)}, "fr", 0.5)["verdict"] == "inconclusive"
    assert compare({"law": scored(same, same, "domain_mean")}, "fr", 0.5)["verdict"] == "inconclusive"


def candidate(step, generic, law, it, share=1.0):
    return Candidate(step, share, {"generic": generic, "law": law, "it": it}, (3 * law + it) / 4)


BASE = candidate(0, 30, 30, 30)


def towards(checkpoints):
    def interpolate(step, share):
        (end,) = (each for each in checkpoints if each.step == step)
        return candidate(step, *(30 + share * (score - 30) for score in end.bleu.values()), share)

    return interpolate


@pytest.mark.parametrize(
    ("scores", "budget", "expected"),
    [
        ([(30, 32, 32), (29.6, 35, 35)], 0.5, (2, 1)),
        ([(30, 31, 31), (29.1, 38, 38)], 0.5, (2, 0.5)),
        ([(30, 36, 36), (29.1, 38, 38)], 0.5, (1, 1)),
        ([(30, 32, 32), (30, 60, 20)], 0.5, (1, 1)),
        ([(30, 29.9, 29.9)], 0.5, None),
        ([(10, 40, 40)], 0.5, None),
        ([(30, 32, 40), (10, 36, 30)], None, (2, 1)),
    ],
    ids=["best", "interpolated", "earlier", "a domain loses", "no gain", "no fit", "paper"],
)
def test_choice(scores, budget, expected):
    checkpoints = [candidate(step, *each) for step, each in enumerate(scores, 1)]
    chosen = choose(checkpoints, BASE, budget, towards(checkpoints))
    assert (chosen and (chosen.step, chosen.share)) == expected


@pytest.mark.parametrize("seed", range(30))
def test_the_chosen_checkpoint_is_never_one_that_was_pruned(seed):
    generator, checkpoints, kept = random.Random(seed), [], set()
    for step in range(1, 9):
        checkpoints.append(candidate(step, *(generator.randint(28, 33) for _ in range(3))))
        kept = (kept | {step}) & {each.step for each in worth_keeping(checkpoints, BASE)}
    for budget in None, 0, 0.5, 1, 5:
        chosen = choose(checkpoints, BASE, budget, towards(checkpoints))
        assert chosen is None or chosen.step in kept


def test_patience():
    checkpoints = [candidate(step, 30, law, 30) for step, law in enumerate([31, 33, 32, 33], 1)]
    assert [bool(out_of_patience([each.pooled_bleu for each in checkpoints], patience)) for patience in range(4)] == [
        False,
        True,
        True,
        False,
    ]


def test_without_references_the_budget_bounds_the_drift():
    def drifted(step, agreement, law):
        return Candidate(step, 1.0, {"agreement": agreement, "law": law}, law)

    checkpoints = [drifted(1, 90, 32), drifted(2, 70, 35), drifted(3, 50, 36)]
    assert [choose(checkpoints, drifted(0, 100, 30), budget, None).step for budget in (0, 0.5, 5)] == [2, 2, 3]
