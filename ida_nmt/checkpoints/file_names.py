"""The files of a model folder."""

from pathlib import Path

from ida_nmt.text.pipeline import PIPELINE_FILES
from ida_nmt.workspace.errors import IdaError
from ida_nmt.workspace.storage import read_json

MANIFEST = "ida-nmt.json"
SOCKEYE_WEIGHTS = "params.best"
TEXT_FILES = (
    "tokenizer.json",
    "tokenizer_config.json",
    "special_tokens_map.json",
    "added_tokens.json",
    "spiece.model",
    "source.spm",
    "target.spm",
    "vocab.json",
    "target_vocab.json",
    "sentencepiece.bpe.model",
    *PIPELINE_FILES,
)


def weight_files(folder: Path) -> list[Path]:
    """A folder's weights, whole or in shards."""
    for name in "model.safetensors", "pytorch_model.bin", SOCKEYE_WEIGHTS, "model.bin":
        if (folder / name).is_file():
            return [folder / name]
        index = folder / f"{name}.index.json"
        if index.is_file():
            return [folder / Path(shard).name for shard in sorted(set(read_json(index)["weight_map"].values()))]
    raise IdaError(
        f"{folder} holds no model.safetensors, pytorch_model.bin or {SOCKEYE_WEIGHTS}. Give a complete model folder."
    )
