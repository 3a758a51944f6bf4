"""`adapt` and `fisher`, beside transformers' Seq2SeqTrainer."""

import json
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from bench import T5, Bench, Row, step_rate
from processes import measure, ours, peer

WARM_UP, STEPS = 3, 15
CORPUS = {"short": "chat", "long": "law"}
TRAINER = "`Seq2SeqTrainer`"
# What the peer does too: every weight, the model's own dropout, plain cross-entropy. EWC comes on top.
LIKE_THE_PEER = {"mix_ratio": 0, "dropout": 0.1, "label_smoothing": 0}
NOTHING_ELSE = {"max_forgetting": "off", "carry_fisher": False, "device": "cpu"}


def model_work(*arguments: object) -> str:
    return measure(sys.executable, Path(__file__).with_name("model_work.py"), *arguments).output.strip()


def tokens_a_second(shape: str, length: str, precision: str, bench: Bench) -> Iterator[Row]:
    model = model_work("folder", shape, bench.work / "model")
    train, generic = bench.pairs(CORPUS[length], count=3000), bench.pairs("news", count=2000)
    tables = {"filter": {"preset": "none"}, "fisher": {"steps": 1}}
    project = bench.project({"train": train}, {"train": generic}, model=model, **tables)

    def our_rate(**options: object) -> tuple[float, float]:
        limits = {"max_steps": STEPS, "checkpoint_interval": STEPS, "output": bench.folder()}
        measured = ours("adapt", cwd=project, precision=precision, **NOTHING_ELSE, **limits, **options)
        return step_rate(limits["output"], WARM_UP)[0], measured.gigabytes

    before = our_rate(**LIKE_THE_PEER)
    work = json.loads(model_work("encode", model, project / "domain-train", precision))
    theirs = peer("seq2seq_trainer", model, project / "domain-train.json", precision)
    rate, memory = max(before, our_rate(**LIKE_THE_PEER))  # the peer, too, has its best run counted
    their_rate, size = max(json.loads(theirs.output.splitlines()[-1]))
    note = f"{rate * work['flop_a_token'] / work['peak']:.0%} of {work['peak'] / 1e9:.0f} GFLOP/s; peer batch {size}"
    job = f"`adapt`, {shape}, {length}, {precision}"
    yield Row(job, TRAINER, "tokens/s", rate, their_rate, memory, theirs.gigabytes, note)
    if (shape, length, precision) == ("T5", "long", "bf16"):
        rate, memory = our_rate()
        yield Row(f"{job}, default method", TRAINER, "tokens/s", rate, their_rate, memory, theirs.gigabytes)


def time_to_bleu(bench: Bench) -> Iterator[Row]:
    """The peer's clock stops at its best epoch. Ours times a whole new run, of the fewest steps that match it."""
    domain = {"train": bench.pairs("chat", count=1500), "dev": bench.pairs("chat", "dev", 300)}
    generic = {"train": bench.pairs("news"), "dev": bench.pairs("news", "dev")}
    theirs = peer("fine_tuning", T5, bench.project(domain) / "domain")
    epochs = json.loads(theirs.output.splitlines()[-1])
    goal, seconds = max(epochs, key=lambda epoch: epoch[0])
    assert goal > 10, "the peer's translations do not line up with the references"
    methods = {
        "plain": (None, {"mix_ratio": 0, "ewc_lambda": 0, "max_forgetting": "off"}, (30, 60, 120)),
        "default method": (generic, {}, (60, 120, 240)),
    }
    for name, (rehearsed, options, lengths) in methods.items():
        for steps in lengths:
            project = bench.project(domain, rehearsed or {"dev": [("1, 2, 3", "1, 2, 3")]}, model=T5)
            measured = ours("adapt --json", cwd=project, max_steps=steps, **options)
            if (bleu := json.loads(measured.output)["dev_bleu"]["adapted"]["domain"]) >= goal:
                break
        note = f"{bleu:.1f} BLEU in {steps} steps, against {goal:.1f}" + ", NOT REACHED" * (bleu < goal)
        job = f"raw files to the peer's best dev BLEU, {name}"
        yield Row(job, TRAINER, "s", measured.seconds, seconds, measured.gigabytes, theirs.gigabytes, note)


def fisher_step(bench: Bench) -> Iterator[Row]:
    """Loading and saving drop out of the difference between two runs."""
    pairs = {"train": bench.pairs("law", count=3000)}
    project, size = bench.project(pairs, pairs, model=T5, filter={"preset": "none"}), {"batch_tokens": 1024}
    ours("filter", cwd=project)
    short, long = (ours("fisher", cwd=project, steps=steps, **size) for steps in (4, 34))
    training = ours("adapt", cwd=project, max_steps=STEPS, mix_ratio=0, **NOTHING_ELSE, **size)
    seconds = (long.seconds - short.seconds) / 30, step_rate(project / "runs/adapted", WARM_UP)[1]
    yield Row("`fisher`, a step", "our training step", "s", *seconds, long.gigabytes, training.gigabytes)


SETTINGS = [(shape, length, "bf16") for shape in ("T5", "Marian") for length in CORPUS]
SETTINGS += [("T5", "long", "fp32"), ("Marian", "short", "fp32")]
RACES = {f"race-adapt-{'-'.join(each)}": partial(tokens_a_second, *each) for each in SETTINGS}
RACES |= {"race-bleu": time_to_bleu, "race-fisher": fisher_step}
