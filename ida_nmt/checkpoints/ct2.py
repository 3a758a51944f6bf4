"""Our Transformer's weights as a CTranslate2 model."""

from pathlib import Path
from typing import Any

import numpy as np
from ctranslate2 import specs
from numpy.typing import NDArray

from ida_nmt.checkpoints.model import Pieces
from ida_nmt.checkpoints.tensors import Weights
from ida_nmt.models.transformer.config import TransformerConfig
from ida_nmt.models.transformer.positions import sinusoids

_ACTIVATIONS = {
    "relu": specs.Activation.RELU,
    "swish": specs.Activation.SWISH,
    "gelu": specs.Activation.GELU,
    "gelu_tanh": specs.Activation.GELUTanh,
}
_NEVER = -1e4  # a logit that float16 can hold


class _Exporter:
    def __init__(self, config: TransformerConfig, weights: Weights) -> None:
        self.config, self.weights = config, dict(weights)
        self.weights.setdefault("target_embedding", weights["source_embedding"])
        self.weights.setdefault("output_weight", self.weights["target_embedding"])

    def array(self, name: str) -> NDArray[np.float32]:
        return self.weights[name].detach().numpy()

    def linear(self, spec: Any, name: str) -> None:
        spec.weight = self.array(f"{name}.weight")
        if f"{name}.bias" in self.weights:
            spec.bias = self.array(f"{name}.bias")

    def norm(self, spec: Any, name: str) -> None:
        spec.gamma = self.array(f"{name}.weight")
        if not self.config.rms_norm:
            spec.beta = self.array(f"{name}.bias")

    def attention(self, spec: Any, name: str, linears: tuple[str, ...]) -> None:
        self.norm(spec.layer_norm, f"{name}.norm")
        spec.queries_scale = self.config.query_scale
        for linear_spec, linear in zip(spec.linear, linears, strict=True):
            self.linear(linear_spec, f"{name}.{linear}")

    def stack(self, spec: Any, stack: str) -> None:
        config = self.config
        spec.scale_embeddings = config.embedding_scale != 1
        if config.pre_norm:
            self.norm(spec.layer_norm, f"{stack}.norm")
        if not config.relative_buckets:
            spec.position_encodings.encodings = sinusoids(config).numpy()
        for index, layer in enumerate(spec.layer):
            name = f"{stack}.layers.{index}"
            self.attention(layer.self_attention, f"{name}.self_attention", ("qkv", "out"))
            if config.relative_buckets:
                layer.self_attention.relative_attention_bias = self.array(f"{stack}.relative_bias")
                layer.self_attention.relative_attention_max_distance = np.int32(config.relative_max_distance)
            if stack == "decoder":
                self.attention(layer.attention, f"{name}.cross_attention", ("q", "kv", "out"))
            self.norm(layer.ffn.layer_norm, f"{name}.feed_forward.norm")
            self.linear(layer.ffn.linear_0, f"{name}.feed_forward.up")
            self.linear(layer.ffn.linear_1, f"{name}.feed_forward.down")
            if config.gated:
                self.linear(layer.ffn.linear_0_noact, f"{name}.feed_forward.gate")


def export_ct2(folder: Path, config: TransformerConfig, weights: Weights, pieces: Pieces, precision: str) -> None:
    """CTranslate2 converts `precision` to any other as it loads."""
    if precision != "float32":  # quantising overwrites its input
        weights = {name: tensor.clone() for name, tensor in weights.items()}
    spec = specs.TransformerSpec.from_config(
        (config.encoder_layers, config.decoder_layers),
        config.heads,
        pre_norm=config.pre_norm,
        activation=_ACTIVATIONS[config.activation],
        relative_attention_bias=bool(config.relative_buckets),
        ffn_glu=config.gated,
        rms_norm=config.rms_norm,
    )
    exporter = _Exporter(config, weights)
    exporter.stack(spec.encoder, "encoder")
    exporter.stack(spec.decoder, "decoder")
    spec.encoder.embeddings[0].weight = exporter.array("source_embedding")
    spec.decoder.embeddings.weight = exporter.array("target_embedding")
    spec.decoder.projection.weight = exporter.array("output_weight")
    if config.output_bias:
        spec.decoder.projection.bias = exporter.array("output_bias").copy()
        if config.frozen_id is not None:
            spec.decoder.projection.bias[config.frozen_id] = _NEVER
    if config.output_scale != 1:
        spec.decoder.scale_outputs = config.output_scale

    spec.register_source_vocabulary(pieces.source)
    spec.register_target_vocabulary(pieces.target)
    spec.config.bos_token = spec.config.decoder_start_token = pieces.target[config.start_id]
    spec.config.eos_token, spec.config.unk_token = "</s>", "<unk>"
    spec.config.layer_norm_epsilon = config.norm_epsilon
    spec.validate()
    spec.optimize(None if precision == "float32" else precision)
    spec.save(str(folder))
