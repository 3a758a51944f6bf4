"""Hugging Face T5 folders: version 1.0, and the gated 1.1 that Flan-T5 builds on."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from ida_nmt.checkpoints.family import (
    Family,
    Json,
    NewTokens,
    Recipe,
    Tensors,
    TextSetup,
    WeightNames,
    activation_named,
    is_tied,
)
from ida_nmt.checkpoints.vocabulary_files import (
    edit_json,
    extend_sentencepiece,
    extend_tokenizer_json,
    tokenizer_config,
)
from ida_nmt.models.transformer.config import TransformerConfig
from ida_nmt.text.tokenizers import JsonTokenizer, SentencePieceTokenizer, Tokenizer
from ida_nmt.workspace.errors import IdaError
from ida_nmt.workspace.languages import language_of
from ida_nmt.workspace.storage import read_json, write_json


def _config(config: Json, tensors: Tensors) -> TransformerConfig:
    feed_forward = config.get("feed_forward_proj", "relu")
    activation = "gelu_new" if feed_forward == "gated-gelu" else feed_forward.removeprefix("gated-")
    scaled = config.get("scale_decoder_outputs", config.get("tie_word_embeddings", True))
    dropout = config.get("dropout_rate", 0.1)
    return TransformerConfig(
        source_vocab_size=config["vocab_size"],
        target_vocab_size=config["vocab_size"],
        width=config["d_model"],
        heads=config["num_heads"],
        head_width=config["d_kv"],
        encoder_layers=config["num_layers"],
        decoder_layers=config.get("num_decoder_layers") or config["num_layers"],
        encoder_ff_width=config["d_ff"],
        decoder_ff_width=config["d_ff"],
        activation=activation_named(config.get("dense_act_fn", activation)),
        gated=feed_forward.startswith("gated-"),
        biases=False,
        pre_norm=True,
        rms_norm=True,
        norm_epsilon=config.get("layer_norm_epsilon", 1e-6),
        relative_buckets=config.get("relative_attention_num_buckets", 32),
        relative_max_distance=config.get("relative_attention_max_distance", 128),
        max_length=1024,  # T5 has no position table; this bounds the quadratic cost of attention
        output_scale=config["d_model"] ** -0.5 if scaled else 1.0,
        shared_embeddings=True,
        tied_output=is_tied(tensors, "lm_head.weight", to="shared.weight"),
        start_id=config.get("decoder_start_token_id") or 0,
        dropout=dropout,
        attention_dropout=dropout,
        activation_dropout=dropout,
        final_dropout=dropout,
    )


def _weight_names(config: TransformerConfig) -> WeightNames:
    names = {"source_embedding": ["shared.weight"]}
    if not config.tied_output:
        names["output_weight"] = ["lm_head.weight"]
    attention = {"qkv": "qkv", "out": "o"}
    cross = {"q": "q", "kv": "kv", "out": "o"}
    feed_forward = ({"up": ["wi_0"], "gate": ["wi_1"]} if config.gated else {"up": ["wi"]}) | {"down": ["wo"]}
    for stack, depth in ("encoder", config.encoder_layers), ("decoder", config.decoder_layers):
        names[f"{stack}.norm.weight"] = [f"{stack}.final_layer_norm.weight"]
        names[f"{stack}.relative_bias"] = [f"{stack}.block.0.layer.0.SelfAttention.relative_attention_bias.weight"]
        sublayers: list[tuple[str, str, Mapping[str, str | list[str]]]] = [
            ("self_attention", "SelfAttention", attention),
            *([("cross_attention", "EncDecAttention", cross)] if stack == "decoder" else []),
            ("feed_forward", "DenseReluDense", feed_forward),
        ]
        for layer in range(depth):
            for place, (sublayer, module, linears) in enumerate(sublayers):
                ours, theirs = f"{stack}.layers.{layer}.{sublayer}", f"{stack}.block.{layer}.layer.{place}"
                names[f"{ours}.norm.weight"] = [f"{theirs}.layer_norm.weight"]
                for linear, parts in linears.items():
                    names[f"{ours}.{linear}.weight"] = [f"{theirs}.{module}.{part}.weight" for part in parts]
    return names


def _tokenizer(setup: TextSetup) -> Tokenizer:
    folder = setup.folder
    if (folder / "tokenizer.json").exists():
        return JsonTokenizer(folder / "tokenizer.json", setup.prefix)
    return SentencePieceTokenizer(folder / "spiece.model", folder / "spiece.model", prefix=setup.prefix)


def _add_tokens(folder: Path, characters: Sequence[str]) -> NewTokens:
    if (folder / "tokenizer.json").exists():
        first = extend_tokenizer_json(folder / "tokenizer.json", characters)
        (folder / "spiece.model").unlink(missing_ok=True)  # it cannot number pieces after the sentinel tokens
    else:
        # The sentinel tokens of pre-training follow the pieces. Translation has no use for them, so they make way.
        first = extend_sentencepiece(folder / "spiece.model", characters)
        no_sentinels = {"extra_ids": 0, "additional_special_tokens": [], "added_tokens_decoder": {}}
        write_json(folder / "tokenizer_config.json", tokenizer_config(folder) | no_sentinels)
        for name in "added_tokens.json", "special_tokens_map.json":
            (folder / name).unlink(missing_ok=True)
    edit_json(folder / "config.json", lambda old: {"vocab_size": max(old["vocab_size"], first + len(characters))})
    return NewTokens(first_id=first)


def _prefix(folder: Path, source: str, target: str) -> str:
    tasks = read_json(folder / "config.json").get("task_specific_params") or {}
    prefixes = {
        task.removeprefix("translation_").replace("_to_", "-"): str(options["prefix"])
        for task, options in tasks.items()
        if task.startswith("translation_")
    }
    pair = f"{language_of(source)}-{language_of(target)}"
    if pair not in prefixes:
        raise IdaError(
            f"This T5 model has no {pair} translation task (it lists {', '.join(prefixes) or 'none'}). "
            "Choose another model or, if it knows the pair, give its task prefix with --prefix."
        )
    return prefixes[pair]


T5 = Family(
    name="t5",
    recipe=Recipe(lr=3e-3, warmup_share=0.05, decay=True, label_smoothing=0.0, dropout=0.0, ewc_lambda=1e-3, passes=4),
    config=_config,
    weight_names=_weight_names,
    aliases={"shared.weight": ["encoder.embed_tokens.weight", "decoder.embed_tokens.weight"]},
    tokenizer=_tokenizer,
    add_tokens=_add_tokens,
    prefix=_prefix,
)
