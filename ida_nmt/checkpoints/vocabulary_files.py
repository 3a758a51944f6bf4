"""Adds tokens to the files of a tokenizer.

They go in as ordinary pieces. As "added tokens" they would be decoded with a space after them: cœ ur.
"""

import struct
from collections.abc import Callable, Sequence
from pathlib import Path

import sentencepiece

from ida_nmt.workspace.storage import Json, read_json, write_json

# The log probability of a new piece. Its character has no other segmentation, so any value serves.
_SCORE = -15.0


def tokenizer_config(folder: Path) -> Json:
    path = folder / "tokenizer_config.json"
    return read_json(path) if path.exists() else {}


def edit_json(path: Path, change: Callable[[Json], Json]) -> None:
    """Lays the keys that `change` returns over a file, if it exists."""
    if path.is_file():
        content = read_json(path)
        write_json(path, content | change(content))


def renumber_special_tokens(folder: Path, moved: Callable[[int], object]) -> None:
    special = tokenizer_config(folder).get("added_tokens_decoder", {})
    renumbered = {str(moved(int(id_))): token for id_, token in special.items()}
    edit_json(folder / "tokenizer_config.json", lambda _: {"added_tokens_decoder": renumbered})


def extend_tokenizer_json(path: Path, characters: Sequence[str]) -> int:
    """Returns the first new id."""
    content = read_json(path)
    pieces = content["model"]["vocab"]
    # Ids are places in this list, so tokens that are numbered past its end have to take their places first.
    added = {token["id"]: token["content"] for token in content["added_tokens"]}
    new = [*((added[id_], 0.0) for id_ in sorted(added) if id_ >= len(pieces)), *((new, _SCORE) for new in characters)]
    if isinstance(pieces, dict):  # BPE
        pieces |= {piece: id_ for id_, (piece, _) in enumerate(new, len(pieces))}
    else:
        pieces += new
    write_json(path, content)
    return len(pieces) - len(characters)


def extend_sentencepiece(path: Path, characters: Sequence[str]) -> int:
    """Returns the first new id. Characters that the model has are passed over."""
    model = sentencepiece.SentencePieceProcessor(model_proto=path.read_bytes())
    with path.open("ab") as file:
        for character in characters:
            if model.piece_to_id(character) == model.unk_id():
                # A protobuf message may be continued: this is one more `pieces {piece: ..., score: ...}`.
                text = character.encode()
                piece = bytes([0x0A, len(text)]) + text + b"\x15" + struct.pack("<f", _SCORE)
                file.write(bytes([0x0A, len(piece)]) + piece)
    return len(model)
