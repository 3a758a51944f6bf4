"""The switches by which the model families differ."""

from dataclasses import dataclass
from typing import Literal

Activation = Literal["relu", "swish", "gelu", "gelu_tanh"]


@dataclass(frozen=True, kw_only=True)
class TransformerConfig:
    source_vocab_size: int
    target_vocab_size: int
    width: int
    heads: int
    head_width: int
    encoder_layers: int
    decoder_layers: int
    encoder_ff_width: int
    decoder_ff_width: int

    activation: Activation
    gated: bool = False
    biases: bool
    pre_norm: bool
    rms_norm: bool
    norm_epsilon: float

    # Relative positions add a learned bias to attention; absolute ones add sinusoids to the embeddings.
    relative_buckets: int = 0
    relative_max_distance: int = 0
    max_length: int

    embedding_scale: float = 1.0
    query_scale: float = 1.0
    output_scale: float = 1.0
    shared_embeddings: bool
    tied_output: bool
    output_bias: bool = False

    start_id: int
    # A target id that is never predicted and whose embedding never moves.
    frozen_id: int | None = None

    dropout: float
    attention_dropout: float
    activation_dropout: float
    final_dropout: float = 0.0
