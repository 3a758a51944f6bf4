"""Sockeye 3 and 2.3 models."""

from collections.abc import Iterator

from ida_nmt.checkpoints.family import PAPER_RECIPE, Tensors, WeightNames, layer_names
from ida_nmt.checkpoints.moses_folder import moses_family
from ida_nmt.models.transformer.config import Activation, TransformerConfig
from ida_nmt.text.special import START_ID
from ida_nmt.workspace.errors import IdaError
from ida_nmt.workspace.storage import Json

SOURCE, TARGET = "embedding_source.embedding.weight", "embedding_target.embedding.weight"
OUTPUT, OUTPUT_BIAS = "output_layer.weight", "output_layer.bias"
ACTIVATIONS: dict[str, Activation] = {"relu": "relu", "swish1": "swish", "gelu": "gelu"}
# What comes before and after each sublayer, by whether that is pre-norm: norm, dropout, residual.
SEQUENCES = {True: ("n", "dr"), False: ("", "drn")}
# By whether the two embeddings are tied, and whether the output layer is tied to the target's.
TYING = {
    (True, True): "src_trg_softmax",
    (True, False): "src_trg",
    (False, True): "trg_softmax",
    (False, False): "none",
}

_FEED_FORWARD = {"feed_forward.up": ["ff.ff1"], "feed_forward.down": ["ff.ff2"], "feed_forward.norm": ["pre_ff"]}
_ENCODER = _FEED_FORWARD | {
    "self_attention.qkv": ["self_attention.ff_in"],
    "self_attention.out": ["self_attention.ff_out"],
    "self_attention.norm": ["pre_self_attention"],
}
_DECODER = _FEED_FORWARD | {
    "self_attention.qkv": ["autoregr_layer.ff_in"],
    "self_attention.out": ["autoregr_layer.ff_out"],
    "self_attention.norm": ["pre_autoregr_layer"],
    "cross_attention.q": ["enc_attention.ff_q"],
    "cross_attention.kv": ["enc_attention.ff_kv"],
    "cross_attention.out": ["enc_attention.ff_out"],
    "cross_attention.norm": ["pre_enc_attention"],
}


def fixed_switches(width: int, heads: int) -> Json:
    """What all Sockeye Transformers have in common."""
    return {
        "width": width,
        "heads": heads,
        "head_width": width // heads,
        "biases": True,
        "attention_biases": False,
        "rms_norm": False,
        "norm_epsilon": 1e-6,
        "max_length": 1024,  # sinusoids reach past the lengths of training
        "embedding_scale": width**0.5,
        "query_scale": (width // heads) ** -0.5,
        "start_id": START_ID,
    }


def tying_of(config: Json) -> tuple[bool, bool]:
    name = config["weight_tying_type"] or "none"
    return "src" in name, "softmax" in name


def _sequences(stack: Json) -> tuple[str, str]:
    return stack["preprocess_sequence"], stack["postprocess_sequence"]


def _unsupported(config: Json) -> Iterator[str]:
    data, encoder, decoder = config["config_data"], config["config_encoder"], config["config_decoder"]
    stacks = encoder, decoder
    features = {
        "source factors": data.get("num_source_factors", 1) > 1,
        "target factors": data.get("num_target_factors", 1) > 1,
        "an SSRU decoder": "ssru" in decoder.get("decoder_type", ""),
        "LHUC": config.get("lhuc") or any(stack.get("use_lhuc") for stack in stacks),
        "gated feed-forward layers (GLU)": any(stack.get("use_glu") for stack in stacks),
        "learned positions or none": any(stack["positional_embedding_type"] != "fixed" for stack in stacks),
        "a length task": config.get("config_length_task"),
        "neural vocabulary selection": config.get("neural_vocab_selection"),
        "prepended text": data.get("eop_id", -1) != -1,
        "int8 weights": config.get("dtype") == "int8",
        f"the activation {encoder['act_type']}": encoder["act_type"] not in ACTIVATIONS,
        f"the sublayer sequence {_sequences(encoder)}": _sequences(encoder) not in SEQUENCES.values(),
    }
    alike = "model_size", "attention_heads", "act_type", "preprocess_sequence", "postprocess_sequence"
    features |= {f"another {key} in the decoder": encoder[key] != decoder[key] for key in alike}
    return (name for name, used in features.items() if used)


def _config(config: Json, tensors: Tensors) -> TransformerConfig:
    if features := ", ".join(_unsupported(config)):
        raise IdaError(f"This Sockeye model has {features}, which ida-nmt does not implement. Choose another.")
    encoder, decoder = config["config_encoder"], config["config_decoder"]
    shared, tied = tying_of(config)
    return TransformerConfig(
        **fixed_switches(encoder["model_size"], encoder["attention_heads"]),
        source_vocab_size=len(tensors[SOURCE]),
        target_vocab_size=len(tensors[OUTPUT]),
        encoder_layers=encoder["num_layers"],
        decoder_layers=decoder["num_layers"],
        encoder_ff_width=encoder["feed_forward_num_hidden"],
        decoder_ff_width=decoder["feed_forward_num_hidden"],
        activation=ACTIVATIONS[encoder["act_type"]],
        pre_norm=_sequences(encoder) == SEQUENCES[True],
        trained_length=config["config_data"]["max_seq_len_source"],
        shared_embeddings=shared,
        tied_output=tied,
        output_bias=True,
        dropout=encoder["dropout_prepost"],
        attention_dropout=encoder["dropout_attention"],
        activation_dropout=encoder["dropout_act"],
    )


def _weight_names(config: TransformerConfig) -> WeightNames:
    def with_norms(layer: WeightNames) -> WeightNames:
        side = "pre_" if config.pre_norm else "post_"
        return {
            ours: [f"{side}{name.removeprefix('pre_')}.layer_norm" if ours.endswith("norm") else name]
            for ours, (name,) in layer.items()
        }

    tables = {
        "source_embedding": [SOURCE],
        "target_embedding": [TARGET] * (not config.shared_embeddings),
        "output_weight": [OUTPUT] * (not config.tied_output),
        "output_bias": [OUTPUT_BIAS] * config.output_bias,
    }
    layers = layer_names(config, with_norms(_ENCODER), with_norms(_DECODER), final_norm="final_process.layer_norm")
    return {ours: parts for ours, parts in tables.items() if parts} | layers


SOCKEYE = moses_family(name="sockeye", recipe=PAPER_RECIPE, config=_config, weight_names=_weight_names)
