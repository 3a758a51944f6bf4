"""Hugging Face Marian folders, such as the OPUS-MT models."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from torch import Tensor

from ida_nmt.checkpoints.family import Family, Json, NewTokens, Recipe, WeightNames, activation_named, is_tied
from ida_nmt.checkpoints.vocabulary_files import edit_json, extend_sentencepiece, tokenizer_config
from ida_nmt.models.transformer.config import TransformerConfig
from ida_nmt.text.tokenizers import SentencePieceTokenizer, Tokenizer
from ida_nmt.workspace.errors import IdaError
from ida_nmt.workspace.languages import language_of, same_language
from ida_nmt.workspace.storage import read_json

_SHARED = "model.shared.weight"
_SOURCE, _TARGET = "model.encoder.embed_tokens.weight", "model.decoder.embed_tokens.weight"


def _config(config: Json, tensors: Mapping[str, Tensor]) -> TransformerConfig:
    width, heads = config["d_model"], config["encoder_attention_heads"]
    if config["decoder_attention_heads"] != heads:
        raise IdaError("This model's encoder and decoder differ in their number of heads. Choose another.")
    shared = config.get("share_encoder_decoder_embeddings", True)
    target_embedding = _SHARED if shared else _TARGET
    return TransformerConfig(
        source_vocab_size=config["vocab_size"],
        target_vocab_size=len(tensors[target_embedding]),
        width=width,
        heads=heads,
        head_width=width // heads,
        encoder_layers=config["encoder_layers"],
        decoder_layers=config["decoder_layers"],
        encoder_ff_width=config["encoder_ffn_dim"],
        decoder_ff_width=config["decoder_ffn_dim"],
        activation=activation_named(config.get("activation_function", "gelu")),
        biases=True,
        pre_norm=False,
        rms_norm=False,
        norm_epsilon=1e-5,
        max_length=config.get("max_position_embeddings", 1024),
        embedding_scale=width**0.5 if config.get("scale_embedding") else 1.0,
        query_scale=(width // heads) ** -0.5,
        shared_embeddings=shared,
        tied_output=is_tied(tensors, "lm_head.weight", to=target_embedding),
        output_bias=True,
        start_id=config["decoder_start_token_id"],
        # The pad row is the decoder's start vector. Left free, it drifts through the tied output layer.
        frozen_id=config["pad_token_id"],
        dropout=config.get("dropout", 0.1),
        attention_dropout=config.get("attention_dropout", 0.0),
        activation_dropout=config.get("activation_dropout", 0.0),
    )


def _weight_names(config: TransformerConfig) -> WeightNames:
    names = {"output_bias": ["final_logits_bias"], "source_embedding": [_SHARED]}
    if not config.shared_embeddings:
        names |= {"source_embedding": [_SOURCE], "target_embedding": [_TARGET]}
    if not config.tied_output:
        names["output_weight"] = ["lm_head.weight"]
    encoder = {
        "self_attention.qkv": ["self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj"],
        "self_attention.out": ["self_attn.out_proj"],
        "self_attention.norm": ["self_attn_layer_norm"],
        "feed_forward.up": ["fc1"],
        "feed_forward.down": ["fc2"],
        "feed_forward.norm": ["final_layer_norm"],
    }
    decoder = encoder | {
        "cross_attention.q": ["encoder_attn.q_proj"],
        "cross_attention.kv": ["encoder_attn.k_proj", "encoder_attn.v_proj"],
        "cross_attention.out": ["encoder_attn.out_proj"],
        "cross_attention.norm": ["encoder_attn_layer_norm"],
    }
    stacks = ("encoder", config.encoder_layers, encoder), ("decoder", config.decoder_layers, decoder)
    return names | {
        f"{stack}.layers.{layer}.{ours}.{kind}": [f"model.{stack}.layers.{layer}.{part}.{kind}" for part in parts]
        for stack, depth, modules in stacks
        for layer in range(depth)
        for ours, parts in modules.items()
        for kind in ("weight", "bias")
    }


def _tokenizer(folder: Path) -> Tokenizer:
    ids = read_json(folder / "vocab.json")
    separate = tokenizer_config(folder).get("separate_vocabs")
    target_ids = read_json(folder / "target_vocab.json") if separate else ids
    return SentencePieceTokenizer(folder / "source.spm", folder / "target.spm", ids, target_ids)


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
    special = tokenizer_config(folder).get("added_tokens_decoder", {})
    renumbered = {str(moved(int(id_))): token for id_, token in special.items()}
    edit_json(folder / "tokenizer_config.json", lambda _: {"added_tokens_decoder": renumbered})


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


MARIAN = Family(
    name="marian",
    # The learning rate, the lack of warm-up and lambda are those of Hasler et al. (2021).
    recipe=Recipe(
        lr=2e-5, warmup_share=0.0, decay=False, label_smoothing=0.1, dropout=None, ewc_lambda=1e-5, passes=20
    ),
    config=_config,
    weight_names=_weight_names,
    aliases={_SHARED: [_SOURCE, _TARGET, "lm_head.weight"], _TARGET: ["lm_head.weight"]},
    tokenizer=_tokenizer,
    add_tokens=_add_tokens,
    prefix=_prefix,
)
