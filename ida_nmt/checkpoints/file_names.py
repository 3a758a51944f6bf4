"""The files of a model folder."""

from pathlib import Path

from ida_nmt.text.pipeline import PIPELINE_FILES
from ida_nmt.workspace.errors import IdaError
from ida_nmt.workspace.storage import read_json

MANIFEST = "ida-nmt.json"
# Where in a model folder its own Fisher information lies.
CARRIED = "fisher"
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


def require_own_files(folder: Path) -> None:
    """A link to any file on this machine would have it read, and perhaps copied into the adapted model."""
    homes = [home := folder.resolve()]
    if home.parent.name == "snapshots":  # the hub's cache keeps the files of all snapshots apart from them
        homes += [parent / "blobs" for parent in home.parents[1:3]]
    for path in *folder.iterdir(), *folder.glob(f"{CARRIED}/*"):
        if path.is_file() and not any(map(path.resolve().is_relative_to, homes)):
            raise IdaError(f"{path} links to a file outside the model's folder. Put a copy of that file in its place.")


def weight_files(folder: Path) -> list[Path]:
    """A folder's weights, whole or in shards."""
    for name in "model.safetensors", "pytorch_model.bin", SOCKEYE_WEIGHTS, "model.bin":
        if (folder / name).is_file():
            return [folder / name]
        index = folder / f"{name}.index.json"
        if index.is_file() and (shards := read_json(index).get("weight_map", {}).values()):
            return [folder / Path(shard).name for shard in sorted(set(shards))]
    raise IdaError(
        f"{folder} holds no model.safetensors, pytorch_model.bin or {SOCKEYE_WEIGHTS}. Give a complete model folder."
    )
