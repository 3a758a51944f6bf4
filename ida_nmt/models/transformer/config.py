"""The switches by which the model families differ."""

from dataclasses import asdict, dataclass, replace
from typing import Any, Literal

Activation = Literal["relu", "swish", "gelu", "gelu_tanh"]
# Stored results hold fingerprints of configs. These switches enter one only where they are not at their default.
_LISTED_IF_USED = ("attention_biases", "fairseq_positions", "trained_length", "forced_tokens")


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
    attention_biases: bool = True  # where there are biases at all
    pre_norm: bool
    rms_norm: bool
    norm_epsilon: float

    # Relative positions add a learned bias to attention; absolute ones add sinusoids to the embeddings.
    relative_buckets: int = 0
    relative_max_distance: int = 0
    fairseq_positions: bool = False
    max_length: int
    trained_length: int | None = None  # the longest source in training, if that is known

    embedding_scale: float = 1.0
    query_scale: float = 1.0
    output_scale: float = 1.0
    shared_embeddings: bool
    tied_output: bool
    output_bias: bool = False

    start_id: int
    # A target id that is never predicted and whose embedding never moves.
    frozen_id: int | None = None
    # This many tokens open each target, such as a language code. The decoder is given them, so they carry no loss.
    forced_tokens: int = 0

    dropout: float
    attention_dropout: float
    activation_dropout: float
    final_dropout: float = 0.0

    def with_dropout(self, rate: float) -> "TransformerConfig":
        """In place of each rate that the model uses."""
        others = ("attention_dropout", "activation_dropout", "final_dropout")
        used: dict[str, Any] = {key: rate for key in others if getattr(self, key)}
        return replace(self, dropout=rate, **used)

    def switches(self) -> dict[str, Any]:
        values = asdict(self).items()
        return {key: value for key, value in values if key not in _LISTED_IF_USED or value != getattr(type(self), key)}
