"""What Sockeye's folders and our own share: the vocabulary files and the text pipeline."""

from collections.abc import Sequence
from dataclasses import asdict
from functools import partial
from pathlib import Path

from ida_nmt.checkpoints.family import Family, NewTokens, Recipe, TextSetup
from ida_nmt.checkpoints.file_names import MANIFEST
from ida_nmt.checkpoints.vocabulary_files import edit_json
from ida_nmt.text.bpe import JOINER
from ida_nmt.text.pipeline import OPTIONS_FILE, VOCABULARY_FILES, MosesTokenizer
from ida_nmt.workspace.errors import IdaError
from ida_nmt.workspace.storage import read_json, read_manifest, write_json

_RECIPE = Recipe(lr=1e-3, warmup_share=0.05, decay=True, label_smoothing=0.1, dropout=None, ewc_lambda=0.05, passes=10)


def _tokenizer(setup: TextSetup) -> MosesTokenizer:
    return MosesTokenizer(setup.files, setup.languages)


def _describe(folder: Path, setup: TextSetup) -> None:
    """What was read off the vocabulary is stored, since added characters could change that reading."""
    write_json(folder / OPTIONS_FILE, asdict(_tokenizer(setup).options))


def _add_tokens(folder: Path, characters: Sequence[str]) -> NewTokens:
    source, known = (read_json(folder / name) for name in VOCABULARY_FILES)
    shared = source == known
    forms = [[form for form in (character, character + JOINER) if form not in known] for character in characters]
    first, pieces = len(known), [form for some in forms for form in some]
    for name in VOCABULARY_FILES[not shared :]:
        edit_json(folder / name, lambda _: {piece: id_ for id_, piece in enumerate(pieces, first)})
    return NewTokens(first_id=first, target_only=not shared, rows_each=list(map(len, forms)))


def _prefix(folder: Path, source: str, target: str) -> str:
    """These models have one pair, and this is asked only if it is unknown or another."""
    if own := read_manifest(folder / MANIFEST):
        raise IdaError(
            f"This model translates {own['source_lang']} to {own['target_lang']}, not {source} to {target}. "
            "Choose another."
        )
    return ""


moses_family = partial(
    Family, recipe=_RECIPE, aliases={}, tokenizer=_tokenizer, add_tokens=_add_tokens, prefix=_prefix, describe=_describe
)
