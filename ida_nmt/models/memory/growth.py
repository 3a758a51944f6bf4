"""Larger networks from smaller ones. Every tensor grows at the ends of its axes, so the old one fills its corner."""

from bisect import bisect_left
from collections.abc import Mapping

import torch
from torch import Tensor

from ida_nmt.models.memory.classifier import Classifier
from ida_nmt.models.memory.config import MemoryConfig
from ida_nmt.models.memory.seq2seq import Seq2Seq

_MOST_HIDDEN = 100_000


def build(config: MemoryConfig) -> Classifier | Seq2Seq:
    return Classifier(config) if config.labels else Seq2Seq(config)


@torch.no_grad()
def fill_corners(larger: Mapping[str, Tensor], smaller: Mapping[str, Tensor]) -> None:
    for name, old in smaller.items():
        larger[name][tuple(map(slice, old.shape))] = old


def grown(weights: Mapping[str, Tensor], config: MemoryConfig, seed: int) -> Classifier | Seq2Seq:
    """A network of `config` that keeps all of `weights`. The rest starts as in a new one."""
    network = build(config)
    network.initialize(seed)
    fill_corners(dict(network.named_parameters()), weights)
    return network


def padded(values: Mapping[str, Tensor], config: MemoryConfig) -> dict[str, Tensor]:
    """Such as Fisher information, with zeros for what is new in a network of `config`."""
    zeros = {name: torch.zeros_like(weight) for name, weight in build(config).named_parameters()}
    fill_corners(zeros, values)
    return zeros


def freeze(network: Classifier | Seq2Seq, old: Mapping[str, Tensor]) -> None:
    """The weights that were there before get no gradient, so a fresh Adam leaves them as they are."""
    is_old = padded({name: torch.ones_like(weight) for name, weight in old.items()}, network.config)
    for name, weight in network.named_parameters():
        if weight.requires_grad:
            weight.register_hook((1 - is_old[name]).to(weight.device).mul)


def count_weights(config: MemoryConfig) -> int:
    with torch.device("meta"):
        return sum(weight.numel() for weight in build(config).parameters())


def hidden_units_like(config: MemoryConfig, slots: int) -> int:
    """How many more hidden units come nearest to the number of weights that these slots would add."""
    wanted = count_weights(config.grown(slots=slots))
    above = bisect_left(range(_MOST_HIDDEN), wanted, key=lambda units: count_weights(config.grown(hidden=units)))
    return min(max(above - 1, 0), above, key=lambda units: abs(count_weights(config.grown(hidden=units)) - wanted))
