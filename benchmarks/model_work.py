"""What the races need torch for. It runs apart, so that its threads and memory are gone before a clock starts."""

import json
import shutil
import sys
import time
from pathlib import Path

import torch
from bench import LANGUAGES, T5

from ida_nmt.checkpoints.folder import ModelFolder
from ida_nmt.corpus.text_files import read_segments
from ida_nmt.training.hardware import fast_fp32_products
from ida_nmt.training.translation import encode_pairs, target_tokens
from ida_nmt.workspace.machine import reusing_memory


def folder(shape: str, path: str) -> Path:
    """t5-small; or random weights in the shape of OPUS-MT, with t5-small's pieces so that sentences are as long."""
    t5 = ModelFolder(T5, *LANGUAGES.values())
    if shape == "T5":
        return t5.path
    sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
    import toy

    sizes = {"layers": 6, "attention_heads": 8, "ffn_dim": 2048}
    config = {f"{stack}_{key}": value for stack in ("encoder", "decoder") for key, value in sizes.items()}
    config |= {"vocab_size": 59_514, "d_model": 512, "max_position_embeddings": 512, "init_std": 0.02}
    marian = toy.write_marian(Path(path), languages=tuple(LANGUAGES.values()), **config)
    pieces = t5.pieces.source[1:]
    pieces += [f"unused{number}" for number in range(config["vocab_size"] - len(pieces) - 1)] + ["<pad>"]
    (marian / "vocab.json").write_text(json.dumps({piece: id_ for id_, piece in enumerate(pieces)}))
    for name in "source.spm", "target.spm":
        shutil.copyfile(t5.path / "spiece.model", marian / name)
    return marian


def peak(precision: str) -> float:
    """FLOP a second, in the best of many large products."""
    matrix, best = torch.randn(2048, 2048).to(torch.bfloat16 if precision == "bf16" else torch.float32), 0.0
    with reusing_memory(), fast_fp32_products():
        for _ in range(30):
            started = time.perf_counter()
            matrix @ matrix.T
            best = max(best, 2 * 2048**3 / (time.perf_counter() - started))
    return best


def encode(name: str, prefix: str, precision: str) -> str:
    """Writes the pairs as ids, for the peer. A weight of a dense product takes 6 FLOP for each token that meets it."""
    model = ModelFolder(name, *LANGUAGES.values())
    texts = list(zip(*(read_segments(Path(f"{prefix}.{each}")) for each in LANGUAGES.values()), strict=True))
    examples = encode_pairs("sample", texts, model, 100)
    encoded = [{"input_ids": each.source.tolist(), "labels": each.target.tolist()} for each in examples]
    Path(f"{prefix}.json").write_text(json.dumps(encoded))
    sources = sum(len(each.source) for each in examples) / target_tokens(examples)
    flop = sum(
        6 * weight.numel() * (sources if name.startswith("encoder") or ".kv." in name else 1)
        for name, weight in model.weights().items()
    )
    return json.dumps({"flop_a_token": flop, "peak": peak(precision)})


if __name__ == "__main__":
    print({"folder": folder, "encode": encode}[sys.argv[1]](*sys.argv[2:]))
