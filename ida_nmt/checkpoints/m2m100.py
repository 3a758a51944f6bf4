"""Hugging Face M2M100 and NLLB folders. Their prefix is the two language codes, as in `eng_Latn fra_Latn`."""

import re
from collections.abc import Sequence
from pathlib import Path

import langcodes

from ida_nmt.checkpoints.bart_like import SHARED, bart_like_family, common_switches
from ida_nmt.checkpoints.family import NewTokens, Tensors, TextSetup, is_tied
from ida_nmt.checkpoints.vocabulary_files import (
    edit_json,
    extend_sentencepiece,
    extend_tokenizer_json,
    renumber_special_tokens,
    tokenizer_config,
)
from ida_nmt.models.transformer.config import TransformerConfig
from ida_nmt.text.tokenizers import JsonTokenizer, LanguageCodeTokenizer, SentencePieceTokenizer, Tokenizer
from ida_nmt.workspace.errors import IdaError, UsageError, suggest
from ida_nmt.workspace.languages import language_of, subtags
from ida_nmt.workspace.storage import Json, read_json

_PIECES = "sentencepiece.bpe.model"
_NLLB_CODE = re.compile(r"[a-z]{3}_[A-Z][a-z]{3}")
# M2M100's files need not list its languages. Their ids follow those of the pieces, in this order.
_M2M100_CODES = {
    "m2m100": (
        "af am ar ast az ba be bg bn br bs ca ceb cs cy da de el en es et fa ff fi fr fy ga gd gl gu ha he hi hr "
        "ht hu hy id ig ilo is it ja jv ka kk km kn ko lb lg ln lo lt lv mg mk ml mn mr ms my ne nl no ns oc or pa "
        "pl ps pt ro ru sd si sk sl so sq sr ss su sv sw ta th tl tn tr uk ur uz vi wo xh yi yo zh zu "
    ),
    "wmt21": "en ha is ja cs ru zh de",
}


def _config(config: Json, tensors: Tensors) -> TransformerConfig:
    return TransformerConfig(
        **common_switches({"activation_function": "relu", "scale_embedding": True} | config),
        target_vocab_size=config["vocab_size"],
        pre_norm=True,
        fairseq_positions=True,
        shared_embeddings=True,
        tied_output=is_tied(tensors, "lm_head.weight", to=SHARED),
        forced_tokens=1,
    )


def _is_nllb(folder: Path) -> bool:
    return not (folder / "vocab.json").exists()


def _language_ids(folder: Path) -> dict[str, int]:
    if _is_nllb(folder):
        added = read_json(folder / "tokenizer.json")["added_tokens"]
        return {token["content"]: token["id"] for token in added if _NLLB_CODE.fullmatch(token["content"])}
    codes = _M2M100_CODES[tokenizer_config(folder).get("language_codes", "m2m100")].split()
    return {f"__{code}__": id_ for id_, code in enumerate(codes, len(read_json(folder / "vocab.json")))}


def _chosen_codes(prefix: str, known: dict[str, int]) -> list[str]:
    codes = [f"__{code}__" if f"__{code}__" in known else code for code in prefix.split()]
    if len(codes) != 2:
        raise UsageError("This model's --prefix is its codes for the two languages, as in 'eng_Latn fra_Latn'.")
    for code in set(codes) - known.keys():
        raise UsageError(f"This model has no language code '{code}'. {suggest(code, known)}")
    return codes


def _tokenizer(setup: TextSetup) -> Tokenizer:
    folder = setup.folder
    codes = _language_ids(folder)
    return LanguageCodeTokenizer(_plain_tokenizer(folder), codes, *_chosen_codes(setup.prefix, codes))


def _plain_tokenizer(folder: Path) -> Tokenizer:
    if _is_nllb(folder):
        return JsonTokenizer(folder / "tokenizer.json")
    ids = read_json(folder / "vocab.json")
    return SentencePieceTokenizer(folder / _PIECES, folder / _PIECES, ids, ids)


def _code_for(tag: str, codes: Sequence[str]) -> str:
    related = [code for code in codes if language_of(code.strip("_")) == language_of(tag)]
    if len(related) > 1:  # by the script that the tag names, or the usual one for its language and region
        script = langcodes.Language.get(tag.split("@")[0]).maximize().script or ""
        related = [code for code in related if script.lower() in subtags(code)] or related
    if len(related) != 1:
        found = f"several codes for {tag}: {', '.join(related)}" if related else f"no code for {tag}"
        raise IdaError(f"This model has {found}. Give its codes for both languages with --prefix.")
    return related[0]


def _prefix(folder: Path, source: str, target: str) -> str:
    codes = list(_language_ids(folder))
    return f"{_code_for(source, codes)} {_code_for(target, codes)}"


def _describe(folder: Path, setup: TextSetup) -> None:
    """Makes the pair the default in transformers."""
    ids = _language_ids(folder)
    source, target = _chosen_codes(setup.prefix, ids)
    edit_json(
        folder / "tokenizer_config.json", lambda _: {"src_lang": source.strip("_"), "tgt_lang": target.strip("_")}
    )
    edit_json(folder / "generation_config.json", lambda _: {"forced_bos_token_id": ids[target]})


def _add_tokens(folder: Path, characters: Sequence[str]) -> NewTokens:
    count = len(characters)
    if _is_nllb(folder):
        first = extend_tokenizer_json(folder / "tokenizer.json", characters)
        (folder / _PIECES).unlink(missing_ok=True)  # it cannot number pieces after the language codes
        edit_json(folder / "config.json", lambda old: {"vocab_size": max(old["vocab_size"], first + count)})
        return NewTokens(first_id=first)

    first = len(read_json(folder / "vocab.json"))

    def moved(id_: int) -> int:
        return id_ + count * (id_ >= first)

    extend_sentencepiece(folder / _PIECES, characters)
    edit_json(folder / "vocab.json", lambda _: {character: id_ for id_, character in enumerate(characters, first)})
    edit_json(folder / "config.json", lambda old: {"vocab_size": old["vocab_size"] + count})
    edit_json(folder / "added_tokens.json", lambda old: {token: moved(id_) for token, id_ in old.items()})
    renumber_special_tokens(folder, moved)
    return NewTokens(first_id=first, inserted=True)


M2M100 = bart_like_family(
    name="m2m_100",
    config=_config,
    tokenizer=_tokenizer,
    add_tokens=_add_tokens,
    prefix=_prefix,
    describe=_describe,
)
