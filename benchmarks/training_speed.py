"""Times `ida-nmt adapt` beside transformers' Seq2SeqTrainer on the same pairs, each run in its own process.

    python benchmarks/training_speed.py --project recipes/t5-small-en-fr/ida-nmt.toml

Both sides train all weights with the model's own dropout, plain cross-entropy, clipping and fused Adam.
Rates count target tokens without padding, and leave out loading, validation and one warm-up step.
"""

import argparse
import json
import sys
import tempfile
from pathlib import Path
from statistics import mean

import torch
import transformers
from processes import IDA_NMT, watch

from ida_nmt.checkpoints.folder import ModelFolder
from ida_nmt.corpus.mixing import sample
from ida_nmt.corpus.pairs import Pair
from ida_nmt.stages.adapt import AdaptSettings
from ida_nmt.stages.common import open_base_model
from ida_nmt.stages.filter import ensure_filtered
from ida_nmt.training.hardware import choose_dtype
from ida_nmt.training.translation import as_the_model_reads, encode_pairs, target_tokens
from ida_nmt.workspace.configuration import configure
from ida_nmt.workspace.project import GENERIC

# The project of our timed runs: the sampled pairs as they are, with as little as possible around the training.
PROJECT = """
generic = {train = "generic", dev = "dev", test = "dev"}
domains.sample = {train = "domain", dev = "dev", test = "dev"}
filter.preset = "none"
fisher.steps = 2
"""


def write_pairs(prefix: Path, pairs: list[Pair], model: ModelFolder) -> None:
    for side, language in enumerate((model.source_lang, model.target_lang)):
        Path(f"{prefix}.{language}").write_text("".join(f"{pair[side]}\n" for pair in pairs), encoding="utf-8")


def prepare(project: Path, size: int, work: Path) -> tuple[ModelFolder, int]:
    """Writes `size` domain pairs and as many generic ones; returns the model and our steps for one pass."""
    configuration, settings = configure(AdaptSettings, project, {})
    model, filtered = open_base_model(configuration.project), ensure_filtered(configuration)
    domain = sample((pair for name in configuration.project.domains for pair in filtered.pairs(name)), size, 1)
    generic = sample(filtered.pairs(GENERIC), size, 1)
    for name, pairs in ("domain", domain), ("generic", generic), ("dev", [Pair("1, 2, 3", "1, 2, 3")]):
        write_pairs(work / name, pairs, model)
    (work / "ida-nmt.toml").write_text(PROJECT)
    examples = encode_pairs("sample", as_the_model_reads(domain + generic, model), model, settings.max_subwords)
    encoded = [{"input_ids": list(map(int, each.source)), "labels": list(map(int, each.target))} for each in examples]
    (work / "pairs.json").write_text(json.dumps(encoded))
    return model, round(target_tokens(examples) / settings.batch_tokens)


def time_ours(work: Path, model: ModelFolder, steps: int, precision: str, ewc_lambda: float) -> tuple[float, float]:
    output = Path(tempfile.mkdtemp(dir=work))
    _, memory = watch(
        *(IDA_NMT, "adapt", "--project", work / "ida-nmt.toml", "--output", output, "--model", model.path),
        *("--source-lang", model.source_lang, "--target-lang", model.target_lang, "--prefix", model.prefix),
        *("--mix-ratio", 1, "--distill", 0, "--replay-weight", 1, "--no-carry-fisher", "--ewc-lambda", ewc_lambda),
        *("--dropout", model.config.dropout, "--label-smoothing", 0),
        *("--max-steps", steps + 1, "--checkpoint-interval", steps + 1, "--max-forgetting", "off"),
        *("--device", "cpu", "--precision", precision),
    )
    events = map(json.loads, (output / "metrics.jsonl").read_text().splitlines())
    first, *_, last = (event for event in events if event["event"] == "step")
    tokens, seconds = (last[key] - first[key] for key in ("target_tokens", "train_seconds"))
    return tokens / seconds, max(memory)


def time_peer(work: Path, model: ModelFolder, precision: str, batch_size: int) -> tuple[float, float]:
    script = Path(__file__).with_name("seq2seq_trainer.py")
    output, memory = watch(sys.executable, script, model.path, work / "pairs.json", precision, batch_size)
    return float(output.split()[-1]), max(memory)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--project", type=Path, required=True)
    parser.add_argument("--pairs", type=int, default=250, help="domain pairs; as many generic ones are added")
    parser.add_argument("--peer-batch-sizes", type=int, nargs="+", default=[8, 16, 32])
    parser.add_argument("--rounds", type=int, default=2, help="of our runs, with and without EWC in turn")
    parser.add_argument("--precision", choices=["auto", "bf16", "fp32"], default="auto")
    arguments = parser.parse_args()
    precision = "bf16" if choose_dtype(arguments.precision, torch.device("cpu")) == torch.bfloat16 else "fp32"
    print(
        f"{torch.cpu.get_capabilities()['cpu_name']}, {torch.get_num_threads()} threads, {precision}",
        end="; ",
    )
    print(f"torch {torch.__version__}, transformers {transformers.__version__}")
    rates: dict[str, list[float]] = {}

    def record(name: str, rate: float, peak: float) -> None:
        rates.setdefault(name, []).append(rate)
        print(f"{name:30} {rate:6.0f} target tokens/s  {peak:.2f} GB peak", flush=True)

    with tempfile.TemporaryDirectory() as scratch:
        work = Path(scratch)
        model, steps = prepare(arguments.project, arguments.pairs, work)
        for _ in range(arguments.rounds):
            record("adapt, EWC on", *time_ours(work, model, steps, precision, model.family.recipe.ewc_lambda))
            record("adapt, EWC off", *time_ours(work, model, steps, precision, 0))
        for size in arguments.peer_batch_sizes:
            record(f"Seq2SeqTrainer, batches of {size}", *time_peer(work, model, precision, size))

    ours, without_ewc = mean(rates.pop("adapt, EWC on")), mean(rates.pop("adapt, EWC off"))
    print(f"adapt with EWC against the peer's best: {ours / max(map(max, rates.values())):.2f}x")
    print(f"EWC's cost in time: {without_ewc / ours - 1:.1%}")


if __name__ == "__main__":
    main()
