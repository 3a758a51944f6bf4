"""What has to be known of a model family to load, prompt and tune it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from ida_nmt.models.transformer.config import Activation, TransformerConfig
from ida_nmt.text.tokenizers import Tokenizer
from ida_nmt.workspace.errors import IdaError

Json = dict[str, Any]
# For each of our tensors, the family's tensors that are stacked to make it.
WeightNames = dict[str, list[str]]

_ACTIVATIONS: dict[str, Activation] = {
    "relu": "relu",
    "swish": "swish",
    "silu": "swish",
    "gelu": "gelu",
    "gelu_new": "gelu_tanh",
    "gelu_pytorch_tanh": "gelu_tanh",
}


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """The defaults for adapting a family's models."""

    lr: float
    warmup_share: float
    decay: bool
    label_smoothing: float
    dropout: float | None  # None keeps the model's own
    ewc_lambda: float
    passes: int


@dataclass(frozen=True, kw_only=True)
class NewTokens:
    """Where the rows of new tokens belong."""

    first_id: int
    inserted: bool = False  # later rows move back; or else the new ones take the place of spare rows
    target_only: bool = False


@dataclass(frozen=True, kw_only=True)
class Family:
    name: str
    recipe: Recipe
    config: Callable[[Json, Mapping[str, Tensor]], TransformerConfig]
    weight_names: Callable[[TransformerConfig], WeightNames]
    # Names under which a file may hold a tied tensor, if not under the first.
    aliases: dict[str, list[str]]
    tokenizer: Callable[[Path], Tokenizer]
    # Adds a token for each character to the tokenizer and configuration files in a folder.
    add_tokens: Callable[[Path, Sequence[str]], NewTokens]
    # The prefix that asks the model in a folder for a language pair; raises if it has none.
    prefix: Callable[[Path, str, str], str]


def activation_named(name: str) -> Activation:
    if name not in _ACTIVATIONS:
        raise IdaError(f"The activation '{name}' is not supported. Use a model with {', '.join(_ACTIVATIONS)}.")
    return _ACTIVATIONS[name]


def is_tied(tensors: Mapping[str, Tensor], name: str, to: str) -> bool:
    """Decided from the tensors, because configs written by transformers 5 call untied models tied."""
    return name not in tensors or torch.equal(tensors[name], tensors[to])
