"""What has to be known of a model family to load, prompt and tune it.

An exported model is served without torch, so no family imports it.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ida_nmt.models.memory.config import MemoryConfig
from ida_nmt.models.transformer.config import Activation, TransformerConfig
from ida_nmt.text.tokenizers import Tokenizer
from ida_nmt.workspace.errors import IdaError
from ida_nmt.workspace.languages import Languages
from ida_nmt.workspace.storage import Json

if TYPE_CHECKING:
    from torch import Tensor

Tensors = Mapping[str, "Tensor"]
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


# The learning rate, the lack of warm-up and lambda are those of Hasler et al. (2021).
PAPER_RECIPE = Recipe(
    lr=2e-5, warmup_share=0.0, decay=False, label_smoothing=0.1, dropout=None, ewc_lambda=1e-5, passes=20
)


@dataclass(frozen=True, kw_only=True)
class NewTokens:
    """Where the rows of new tokens belong."""

    first_id: int
    inserted: bool = False  # later rows move back; or else the new ones take the place of spare rows
    target_only: bool = False
    rows_each: Sequence[int] | int = 1  # how many tokens each character got


@dataclass(frozen=True)
class TextSetup:
    """What a tokenizer is made from."""

    folder: Path
    files: Mapping[str, Path]  # by name: those in the folder, and those that the user supplies
    languages: Languages
    prefix: str


@dataclass(frozen=True, kw_only=True)
class Family:
    name: str
    recipe: Recipe
    config: Callable[[Json, Tensors], TransformerConfig | MemoryConfig]
    weight_names: Callable[[Any], WeightNames]  # of such a config
    # Names under which a file may hold a tied tensor, if not under the first.
    aliases: dict[str, list[str]]
    tokenizer: Callable[[TextSetup], Tokenizer]
    # Adds a token for each character to the tokenizer and configuration files in a folder.
    add_tokens: Callable[[Path, Sequence[str]], NewTokens]
    # The prefix that asks the model in a folder for a language pair; raises if it has none.
    prefix: Callable[[Path, str, str], str]
    # Records in a folder that is being saved what other programs need to know of the text setup.
    describe: Callable[[Path, TextSetup], None] = lambda folder, setup: None


def activation_named(name: str) -> Activation:
    if name not in _ACTIVATIONS:
        raise IdaError(f"The activation '{name}' is not supported. Use a model with {', '.join(_ACTIVATIONS)}.")
    return _ACTIVATIONS[name]


def is_tied(tensors: Tensors, name: str, to: str) -> bool:
    """Decided from the tensors, because configs written by transformers 5 call untied models tied."""
    return name not in tensors or tensors[name].equal(tensors[to])


def layer_names(
    config: TransformerConfig, encoder: WeightNames, decoder: WeightNames, *, final_norm: str, root: str = ""
) -> WeightNames:
    """The names of both stacks' tensors, from those of one layer's modules."""
    modules: WeightNames = {}
    for stack, depth, layer in ("encoder", config.encoder_layers, encoder), ("decoder", config.decoder_layers, decoder):
        if config.pre_norm:
            modules[f"{stack}.norm"] = [f"{stack}.{final_norm}"]
        for place in (f"{stack}.layers.{index}" for index in range(depth)):
            modules |= {f"{place}.{ours}": [f"{place}.{part}" for part in parts] for ours, parts in layer.items()}
    return {
        f"{ours}.{kind}": [f"{root}{part}.{kind}" for part in parts]
        for ours, parts in modules.items()
        for kind in ("weight", "bias")
        if kind == "weight" or config.attention_biases or "attention" not in ours or ours.endswith("norm")
    }
