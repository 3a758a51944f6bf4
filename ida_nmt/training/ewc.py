"""Elastic weight consolidation (Kirkpatrick et al. 2017)."""

import torch
from torch import nn

from ida_nmt.checkpoints.tensors import Weights

# On a CPU, differences are taken this many weights at a time, so that they never leave the cache.
_CPU_SLICE = 2**18


class Ewc:
    """Pulls each weight towards the value that it has now, in proportion to its Fisher information.

    A `twin` of the network that never changes saves the memory for those values.
    """

    def __init__(self, network: nn.Module, fisher: Weights, strength: float, twin: nn.Module | None = None) -> None:
        self.strength = strength
        self._terms = [
            (weight, twin.get_parameter(name) if twin else weight.detach().clone(), fisher[name].to(weight.device))
            for name, weight in network.named_parameters()
        ]

    @torch.no_grad()
    def add_gradient(self) -> None:
        """The penalty, lambda/2 * F * (weight - anchor)^2, has the gradient lambda * F * (weight - anchor)."""
        for weight, anchor, fisher in self._terms:
            assert weight.grad is not None
            size = _CPU_SLICE if weight.device.type == "cpu" else weight.numel()
            slices = (tensor.view(-1).split(size) for tensor in (weight.grad, weight, anchor, fisher))
            for gradient, now, then, importance in zip(*slices, strict=True):
                gradient.addcmul_(importance, now - then, value=self.strength)
