"""Attention and feed-forward sublayers over packed tokens. The residual stream is always fp32."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ida_nmt.models.compute import Compute
from ida_nmt.models.transformer.config import Activation, TransformerConfig
from ida_nmt.models.transformer.packing import Packed
from ida_nmt.models.transformer.sparse_relu import SparseReluBlock, active_units

_ACTIVATIONS: dict[Activation, Callable[[Tensor], Tensor]] = {
    "relu": F.relu,
    "swish": F.silu,
    "gelu": F.gelu,
    "gelu_tanh": partial(F.gelu, approximate="tanh"),
}


@dataclass(frozen=True)
class Memory:
    """What the decoder reads from the encoder."""

    states: Tensor
    source: Packed


class Linear(nn.Module):
    def __init__(self, inputs: int, outputs: int, bias: bool, compute: Compute) -> None:
        super().__init__()
        self.compute = compute
        self.weight = nn.Parameter(torch.empty(outputs, inputs))
        self.bias = nn.Parameter(torch.empty(outputs)) if bias else None

    def forward(self, x: Tensor) -> Tensor:
        dtype = self.compute.dtype
        return F.linear(x.to(dtype), self.weight.to(dtype), None if self.bias is None else self.bias.to(dtype))


class _RmsNormalize(torch.autograd.Function):
    """Half the passes over memory that torch's own, unfused CPU version makes."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, epsilon: float) -> Tensor:
        length = torch.linalg.vector_norm(x, dim=1, keepdim=True)
        inverse_rms = (length.square() / x.shape[1] + epsilon).rsqrt()
        unit = x * inverse_rms
        ctx.save_for_backward(unit, weight, inverse_rms)
        return unit * weight

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, Tensor, None]:
        # With u = x / rms and g = grad * weight: dx = (g - u * mean(g * u)) / rms.
        unit, weight, inverse_rms = ctx.saved_tensors
        product = grad * unit
        grad_weight, overlap = product.sum(0), (product @ weight)[:, None]
        grad_x = torch.mul(grad, weight, out=product).addcmul_(unit, overlap, value=-1 / len(weight))
        return grad_x.mul_(inverse_rms), grad_weight, None


class RmsNorm(nn.RMSNorm):
    def forward(self, x: Tensor) -> Tensor:
        return _RmsNormalize.apply(x, self.weight, self.eps)


def make_norm(config: TransformerConfig) -> nn.Module:
    return (RmsNorm if config.rms_norm else nn.LayerNorm)(config.width, eps=config.norm_epsilon)


class Sublayer(nn.Module):
    """The norm, dropout and residual connection around `transform`."""

    transform: Callable[..., Tensor]

    def __init__(self, config: TransformerConfig, compute: Compute) -> None:
        super().__init__()
        self.config, self.compute = config, compute
        self.norm = make_norm(config)

    def linear(self, inputs: int, outputs: int) -> Linear:
        return Linear(inputs, outputs, self.config.biases, self.compute)

    def forward(self, x: Tensor, *context: object) -> Tensor:
        change = self.transform(self.norm(x) if self.config.pre_norm else x, *context)
        x = self.compute.add_dropped(x, change, self.config.dropout * self.training)
        return x if self.config.pre_norm else self.norm(x)


class Attention(Sublayer):
    def __init__(self, config: TransformerConfig, compute: Compute) -> None:
        super().__init__(config, compute)
        self.inner = config.heads * config.head_width
        self.out = self.linear(self.inner, config.width)

    def linear(self, inputs: int, outputs: int) -> Linear:
        return Linear(inputs, outputs, self.config.biases and self.config.attention_biases, self.compute)

    def split(self, x: Tensor, side: Packed, parts: int) -> tuple[Tensor, ...]:
        """Projections, each as [heads, sentences, longest, head width]."""
        padded = side.pad(x, parts * self.config.heads)
        return padded.chunk(parts) if parts > 1 else (padded,)

    def attend(self, query: Tensor, key: Tensor, value: Tensor, bias: Tensor, side: Packed) -> Tensor:
        scores = torch.add(bias, query @ key.mT, alpha=self.config.query_scale)
        weights = self.compute.dropout(scores.softmax(-1), self.config.attention_dropout * self.training)
        return self.out(side.unpad(weights.to(value.dtype) @ value))


class SelfAttention(Attention):
    def __init__(self, config: TransformerConfig, compute: Compute) -> None:
        super().__init__(config, compute)
        self.qkv = self.linear(config.width, 3 * self.inner)

    def transform(self, x: Tensor, side: Packed, bias: Tensor) -> Tensor:
        query, key, value = self.split(self.qkv(x), side, 3)
        return self.attend(query, key, value, bias, side)


class CrossAttention(Attention):
    def __init__(self, config: TransformerConfig, compute: Compute) -> None:
        super().__init__(config, compute)
        self.q = self.linear(config.width, self.inner)
        self.kv = self.linear(config.width, 2 * self.inner)

    def transform(self, x: Tensor, side: Packed, memory: Memory) -> Tensor:
        (query,) = self.split(self.q(x), side, 1)
        key, value = self.split(self.kv(memory.states), memory.source, 2)
        return self.attend(query, key, value, memory.source.key_mask, side)


class FeedForward(Sublayer):
    def __init__(self, config: TransformerConfig, compute: Compute, units: int) -> None:
        super().__init__(config, compute)
        self.up = self.linear(config.width, units)
        self.gate = self.linear(config.width, units) if config.gated else None
        self.down = self.linear(units, config.width)

    def transform(self, x: Tensor) -> Tensor:
        rate = self.config.activation_dropout * self.training
        x = x.to(self.compute.dtype)
        hidden = self.up(x)
        if self.config.activation == "relu" and self.gate is None:
            cells = active_units(hidden)
            if cells is not None:
                return self._sparse(x, hidden.detach(), cells, rate)
        hidden = _ACTIVATIONS[self.config.activation](hidden)
        if self.gate is not None:
            hidden = hidden * self.gate(x)
        return self.down(self.compute.dropout(hidden, rate))

    def _sparse(self, x: Tensor, hidden: Tensor, cells: Tensor, rate: float) -> Tensor:
        if rate:  # dropping a zero changes nothing, so only active units need a draw
            cells = cells[self.compute.keep_mask(cells, rate).bool()]
        weights = self.up.weight, self.up.bias, self.down.weight
        output = SparseReluBlock.apply(x, *weights, hidden, cells, 1 / (1 - rate))
        return output if self.down.bias is None else output + self.down.bias
