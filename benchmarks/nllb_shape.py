"""A model of NLLB-600M's shape with random weights: its logits against transformers', and the memory of `adapt`.

    python benchmarks/nllb_shape.py

It needs 17 GB of memory and 25 GB of disk. The tokenizer and the text are the toy ones of the tests.
"""

import gc
import sys
import tempfile
from pathlib import Path

import torch
from processes import ours

from ida_nmt.checkpoints.folder import ModelFolder

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
import toy
from test_transformer import load_oracle, oracle_logits, random_batch

SHAPE = {"d_model": 1024, "vocab_size": 256_206, "init_std": 0.02} | {
    f"{stack}_{key}": value
    for stack in ("encoder", "decoder")
    for key, value in {"layers": 12, "attention_heads": 16, "ffn_dim": 4096}.items()
}
PROJECT = """
generic = {train = "train", dev = "dev", test = "dev"}
domains.own = {train = "train", dev = "dev", test = "dev"}
filter.preset = "none"
fisher.steps = 2
"""


@torch.no_grad()
def compare_logits(folder: Path) -> None:
    model = ModelFolder(str(folder), "en", "fr")
    batch, network = random_batch(model, 0, size=4), model.network().eval()
    expected, _ = oracle_logits(load_oracle(folder), batch)
    error = (network.logits(batch) - expected).abs().max()
    weights = sum(weight.numel() for weight in network.parameters())
    print(f"{weights:,} weights; logits up to {expected.abs().max():.1f} differ by at most {error:.1e}", flush=True)


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        work = Path(scratch)
        compare_logits(toy.write_m2m100(work / "model", nllb=True, **SHAPE))
        gc.collect()
        toy.write_pairs(work / "dev", [("cat", "chat")])
        toy.write_pairs(work / "train", toy.sentences(toy.GENERIC, 500, 0, lengths=(10, 40)))
        project = toy.write(work / "ida-nmt.toml", PROJECT)
        limits = {"max_steps": 3, "checkpoint_interval": 2, "max_forgetting": "off", "device": "cpu"}
        measured = ours("adapt", project=project, model=work / "model", source_lang="en", target_lang="fr", **limits)
        print(f"adapt, with Fisher information, EWC and distillation: {measured.gigabytes:.1f} GB at the peak")


if __name__ == "__main__":
    main()
