"""Hugging Face Marian folders, such as the OPUS-MT models."""

from collections.abc import Sequence
from pathlib import Path

from ida_nmt.checkpoints.bart_like import SHARED, TARGET, bart_like_family, common_switches
from ida_nmt.checkpoints.family import NewTokens, Tensors, TextSetup, is_tied
from ida_nmt.checkpoints.vocabulary_files import (
    edit_json,
    extend_sentencepiece,
    renumber_special_tokens,
    tokenizer_config,
)
from ida_nmt.models.transformer.config import TransformerConfig
from ida_nmt.text.tokenizers import SentencePieceTokenizer, Tokenizer
from ida_nmt.workspace.errors import IdaError
from ida_nmt.workspace.languages import language_of, same_language
from ida_nmt.workspace.storage import Json, read_json


def _config(config: Json, tensors: Tensors) -> TransformerConfig:
    shared = config.get("share_encoder_decoder_embeddings", True)
    target_embedding = SHARED if shared else TARGET
    return TransformerConfig(
        **common_switches(config),
        target_vocab_size=len(tensors[target_embedding]),
        pre_norm=False,
        shared_embeddings=shared,
        tied_output=is_tied(tensors, "lm_head.weight", to=target_embedding),
        output_bias=True,
        # The pad row is the decoder's start vector. Left free, it drifts through the tied output layer.
        frozen_id=config["pad_token_id"],
    )


def _tokenizer(setup: TextSetup) -> Tokenizer:
    folder = setup.folder
    ids = read_json(folder / "vocab.json")
    separate = tokenizer_config(folder).get("separate_vocabs")
    target_ids = read_json(folder / "target_vocab.json") if separate else ids
    return SentencePieceTokenizer(folder / "source.spm", folder / "target.spm", ids, target_ids, setup.prefix)


def _add_tokens(folder: Path, characters: Sequence[str]) -> NewTokens:
    separate = bool(tokenizer_config(folder).get("separate_vocabs"))
    for name in ("target.spm",) if separate else ("source.spm", "target.spm"):
        extend_sentencepiece(folder / name, characters)
    vocabulary, config = folder / ("target_vocab.json" if separate else "vocab.json"), read_json(folder / "config.json")
    size = config["decoder_vocab_size" if separate else "vocab_size"]
    pad, grown = config["pad_token_id"], size + len(characters)
    # Converters to Marian and CTranslate2 expect <pad> to stay last.
    first = pad if pad == size - 1 and not separate else size
    edit_json(vocabulary, lambda _: {character: first + place for place, character in enumerate(characters)})
    edit_json(
        folder / "config.json", lambda _: {"decoder_vocab_size": grown} | ({} if separate else {"vocab_size": grown})
    )
    if first == pad:
        _move_pad(folder, pad, grown - 1)
    return NewTokens(first_id=first, inserted=True, target_only=separate)


def _move_pad(folder: Path, old: int, new: int) -> None:
    def moved(value: object) -> object:
        return list(map(moved, value)) if isinstance(value, list) else new if value == old else value

    ids = ("pad_token_id", "decoder_start_token_id", "bad_words_ids")
    for name in "config.json", "generation_config.json":
        edit_json(folder / name, lambda config: {key: moved(config[key]) for key in ids if key in config})
    edit_json(folder / "vocab.json", lambda _: {"<pad>": new})
    renumber_special_tokens(folder, moved)


def _excludes(declared: str | None, language: str) -> bool:
    """Whether a model's declared languages rule this one out. Names of groups (ROMANCE, gem, mul) cannot."""
    codes = (declared or "").split("+")
    single = all(len(language_of(code) or "") == 2 for code in codes)
    return single and not any(same_language(code, language) for code in codes)


def _prefix(folder: Path, source: str, target: str) -> str:
    declared = tokenizer_config(folder)
    sources, targets = declared.get("source_lang"), declared.get("target_lang")
    codes = [token[2:-2] for token in read_json(folder / "vocab.json") if token[:2] + token[-2:] == ">><<"]
    if _excludes(sources, source) or (not codes and _excludes(targets, target)):
        raise IdaError(f"This model translates {sources} to {targets}, not {source} to {target}. Choose another.")
    if not codes:
        return ""
    related = [code for code in codes if same_language(code, target)]
    exact = [code for code in related if code.lower() == target.lower().replace("-", "_")]
    best = exact or [code for code in related if "_" not in code] or related
    if not best:
        raise IdaError(f"This model has no language token for {target}. Choose another, or give one with --prefix.")
    if len(best) > 1:
        tokens = ", ".join(f">>{code}<<" for code in best)
        raise IdaError(f"This model has several language tokens for {target}: {tokens}. Pick one with --prefix.")
    return f">>{best[0]}<<"


MARIAN = bart_like_family(
    name="marian",
    config=_config,
    tokenizer=_tokenizer,
    add_tokens=_add_tokens,
    prefix=_prefix,
)
