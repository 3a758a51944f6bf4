"""A model of NLLB-600M's shape with random weights: its logits against transformers', and the memory of `adapt`.

    python benchmarks/nllb_shape.py data/en-fr/news data/en-fr/law

It needs 17 GB of memory and 25 GB of disk. The tokenizer is the toy one of the tests, which cuts text into far more
pieces than NLLB's, so the batches are full and their sentences long.
"""

import gc
import sys
import tempfile
from pathlib import Path

import torch
from processes import IDA_NMT, watch

from ida_nmt.checkpoints.folder import ModelFolder

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
import toy
from test_transformer import load_oracle, oracle_logits, random_batch

SHAPE = {"d_model": 1024, "vocab_size": 256_206, "init_std": 0.02} | {
    f"{stack}_{key}": value
    for stack in ("encoder", "decoder")
    for key, value in {"layers": 12, "attention_heads": 16, "ffn_dim": 4096}.items()
}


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
        lines = (
            f"{name} = {{train = '{Path(corpus, 'train').resolve()}', dev = 'dev', test = 'dev'}}"
            for name, corpus in zip(("generic", "domains.own"), sys.argv[1:], strict=True)
        )
        project = toy.write(work / "ida-nmt.toml", "\n".join([*lines, "fisher.steps = 2", "filter.preset = 'none'"]))
        _, memory = watch(
            *(IDA_NMT, "adapt", "--project", project, "--model", work / "model", "--source-lang", "en"),
            *("--target-lang", "fr", "--max-steps", 3, "--max-forgetting", "off", "--device", "cpu"),
        )
        print(f"adapt, with Fisher information, EWC and distillation: {max(memory):.1f} GB at the peak")


if __name__ == "__main__":
    main()
