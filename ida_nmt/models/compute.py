"""How a network does its arithmetic: the precision of matrix products, dropout, and what it keeps for the gradient."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.utils.checkpoint import checkpoint


class Compute:
    """Shared by all modules of one network. Weights stay fp32 whatever `dtype` is."""

    def __init__(self) -> None:
        self.dtype = torch.float32
        self.checkpointing = False
        self._bits = np.random.SFC64(0)

    def seed(self, *seed: int) -> None:
        self._bits = np.random.SFC64(seed)

    def run(self, layer: Callable[..., Tensor], *inputs: Any) -> Tensor:
        """With gradient checkpointing, the layer keeps no activations, and is run again for its gradient."""
        if not self.checkpointing:
            return layer(*inputs)
        state = self._bits.state

        def with_the_same_dropout(*inputs: Any) -> Tensor:
            self._bits.state = state
            return layer(*inputs)

        return checkpoint(with_the_same_dropout, *inputs, use_reentrant=False, preserve_rng_state=False)

    def keep_mask(self, like: Tensor, rate: float) -> Tensor:
        """Zeros with probability `rate`, else ones."""
        mask = torch.empty(like.shape, dtype=like.dtype, device=like.device)
        if like.device.type != "cpu":
            generator = torch.Generator(like.device).manual_seed(self._bits.random_raw())
            return mask.bernoulli_(1 - rate, generator=generator)
        # Torch's CPU sampler takes ten times as long as cutting raw random words into 16-bit numbers.
        draws = self._bits.random_raw(like.numel() // 4 + 1).view(np.int16)[: like.numel()]
        return torch.ge(torch.from_numpy(draws).view(like.shape), int(rate * 2**16) - 2**15, out=mask)

    def dropout(self, x: Tensor, rate: float) -> Tensor:
        if not rate:
            return x
        # The scale stays a Python number: in a bf16 mask, 1/0.9 would be rounded by 0.2%.
        return (x * self.keep_mask(x, rate)).mul_(1 / (1 - rate))

    def add_dropped(self, residual: Tensor, x: Tensor, rate: float) -> Tensor:
        """`residual + dropout(x)` in one pass."""
        x = x.to(residual.dtype)
        if not rate:
            return residual + x
        return torch.addcmul(residual, x, self.keep_mask(x, rate), value=1 / (1 - rate))
