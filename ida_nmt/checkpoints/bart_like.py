"""What Marian and M2M100 folders share: transformers lays both out as it does BART."""

from functools import partial

from ida_nmt.checkpoints.family import PAPER_RECIPE, Family, WeightNames, activation_named, layer_names
from ida_nmt.models.transformer.config import TransformerConfig
from ida_nmt.workspace.errors import IdaError
from ida_nmt.workspace.storage import Json

SHARED = "model.shared.weight"
SOURCE, TARGET = "model.encoder.embed_tokens.weight", "model.decoder.embed_tokens.weight"
_ALIASES = {SHARED: [SOURCE, TARGET, "lm_head.weight"], TARGET: ["lm_head.weight"]}

_ENCODER = {
    "self_attention.qkv": ["self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj"],
    "self_attention.out": ["self_attn.out_proj"],
    "self_attention.norm": ["self_attn_layer_norm"],
    "feed_forward.up": ["fc1"],
    "feed_forward.down": ["fc2"],
    "feed_forward.norm": ["final_layer_norm"],
}
_DECODER = _ENCODER | {
    "cross_attention.q": ["encoder_attn.q_proj"],
    "cross_attention.kv": ["encoder_attn.k_proj", "encoder_attn.v_proj"],
    "cross_attention.out": ["encoder_attn.out_proj"],
    "cross_attention.norm": ["encoder_attn_layer_norm"],
}


def common_switches(config: Json) -> Json:
    width, heads = config["d_model"], config["encoder_attention_heads"]
    if config["decoder_attention_heads"] != heads:
        raise IdaError("This model's encoder and decoder differ in their number of heads. Choose another.")
    return {
        "source_vocab_size": config["vocab_size"],
        "width": width,
        "heads": heads,
        "head_width": width // heads,
        "encoder_layers": config["encoder_layers"],
        "decoder_layers": config["decoder_layers"],
        "encoder_ff_width": config["encoder_ffn_dim"],
        "decoder_ff_width": config["decoder_ffn_dim"],
        "activation": activation_named(config.get("activation_function", "gelu")),
        "biases": True,
        "rms_norm": False,
        "norm_epsilon": 1e-5,
        "max_length": config.get("max_position_embeddings", 1024),
        "embedding_scale": width**0.5 if config.get("scale_embedding") else 1.0,
        "query_scale": (width // heads) ** -0.5,
        "start_id": config["decoder_start_token_id"],
        "dropout": config.get("dropout", 0.1),
        "attention_dropout": config.get("attention_dropout", 0.0),
        "activation_dropout": config.get("activation_dropout", 0.0),
    }


def weight_names(config: TransformerConfig) -> WeightNames:
    names = {"source_embedding": [SHARED]}
    if not config.shared_embeddings:
        names = {"source_embedding": [SOURCE], "target_embedding": [TARGET]}
    if not config.tied_output:
        names["output_weight"] = ["lm_head.weight"]
    if config.output_bias:
        names["output_bias"] = ["final_logits_bias"]
    return names | layer_names(config, _ENCODER, _DECODER, final_norm="layer_norm", root="model.")


bart_like_family = partial(Family, recipe=PAPER_RECIPE, weight_names=weight_names, aliases=_ALIASES)
