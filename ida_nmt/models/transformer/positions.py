"""The two ways in which the families tell positions apart."""

import math

import torch
from torch import Tensor

from ida_nmt.models.transformer.config import TransformerConfig


def sinusoids(config: TransformerConfig) -> Tensor:
    """[max length, width]: all the sines, then all the cosines."""
    # fairseq counts positions from 2, and its slowest rate is exactly 1/10000.
    first, span = (2, config.width - 2) if config.fairseq_positions else (0, config.width)
    rates = 10000 ** -(torch.arange(0, config.width, 2, dtype=torch.float64) / span)
    angles = torch.arange(first, first + config.max_length, dtype=torch.float64)[:, None] * rates
    return torch.cat([angles.sin(), angles.cos()], 1).float()


def relative_buckets(length: int, *, buckets: int, max_distance: int, causal: bool) -> Tensor:
    """[query, key] bucket numbers: one for each small distance, then logarithmically wider ones."""
    ahead = torch.arange(length) - torch.arange(length)[:, None]
    if causal:
        distance, side = (-ahead).clamp(min=0), torch.zeros_like(ahead)
    else:
        buckets //= 2
        distance, side = ahead.abs(), (ahead > 0) * buckets
    exact = buckets // 2
    growth = (distance.clamp(min=exact) / exact).log() / math.log(max_distance / exact)
    wide = (exact + (growth * (buckets - exact)).long()).clamp(max=buckets - 1)
    return side + torch.where(distance < exact, distance, wide)
