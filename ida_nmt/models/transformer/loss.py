"""The output layer and cross-entropy in one step, so that the logits of a whole batch never exist in fp32."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from ida_nmt.models.transformer.packing import Ids

# Rows per matrix product: enough to keep it efficient.
_PRODUCT_ROWS = {torch.float32: 512, torch.bfloat16: 2048}
# Rows per softmax on a CPU: few enough to stay in cache.
_CPU_SOFTMAX_ROWS = 16


class Targets(NamedTuple):
    """For each position, some tokens and how much each counts. Both are [positions, tokens]."""

    ids: Tensor
    weights: Tensor

    @classmethod
    def of(cls, references: Sequence[Ids], device: torch.device) -> "Targets":
        ids = torch.from_numpy(np.concatenate(references)).to(device, torch.long)[:, None]
        return cls(ids, torch.ones(ids.shape, device=device))


def _loss_to_gradient(logits: Tensor, ids: Tensor, weights: Tensor, smoothing: float, banned: int | None) -> Tensor:
    """Returns the summed loss, and overwrites `logits` with its gradient, softmax minus the target."""
    if banned is not None:
        logits[:, banned] = -torch.inf
    log_probs = logits.log_softmax(-1, dtype=torch.float32)
    loss = (log_probs.gather(1, ids) * weights).sum() * (smoothing - 1)
    row_weights = weights.sum(1, keepdim=True)
    if banned is not None:
        log_probs[:, banned] = 0
    spread = smoothing / (logits.shape[1] - (banned is not None))
    if smoothing:
        loss -= spread * (log_probs.sum(1, keepdim=True) * row_weights).sum()
    gradient = torch.exp(log_probs, out=logits if logits.dtype == log_probs.dtype else log_probs)
    if smoothing:
        gradient -= spread
    gradient.mul_(row_weights).scatter_add_(1, ids, weights * (smoothing - 1))
    if banned is not None:
        gradient[:, banned] = 0
    logits.copy_(gradient)
    return loss


class OutputLoss(torch.autograd.Function):
    """Summed cross-entropy of `states @ weight.T + bias`; the gradients are taken chunk by chunk on the way.

    Rows past the last target are filler. `bias` is a constant.
    """

    @staticmethod
    def forward(
        ctx: Any,
        states: Tensor,
        weight: Tensor,
        bias: Tensor | None,
        targets: Targets,
        smoothing: float,
        banned: int | None,
    ) -> Tensor:
        weight = weight.to(states.dtype)
        bias = None if bias is None else bias.to(states.dtype)
        loss = states.new_zeros((), dtype=torch.float32)
        grad_states = torch.empty_like(states)
        grad_weight: Tensor | None = None
        chunk = _PRODUCT_ROWS[states.dtype]
        block = _CPU_SOFTMAX_ROWS if states.device.type == "cpu" else 512
        buffer = states.new_empty(min(chunk, len(states)), len(weight))
        for start in range(0, len(states), chunk):
            rows = slice(start, start + chunk)
            logits = torch.mm(states[rows], weight.T, out=buffer[: len(states[rows])])  # [chunk, vocabulary]
            if bias is not None:
                logits += bias
            real = len(targets.ids[rows])
            blocks = (tensor.split(block) for tensor in (logits[:real], targets.ids[rows], targets.weights[rows]))
            for some_logits, ids, weights in zip(*blocks, strict=True):
                loss += _loss_to_gradient(some_logits, ids, weights, smoothing, banned)
            logits[real:] = 0
            torch.mm(logits, weight, out=grad_states[rows])
            if grad_weight is None:
                grad_weight = (logits.T @ states[rows]).float()
            elif logits.dtype == grad_weight.dtype:
                grad_weight.addmm_(logits.T, states[rows])
            else:
                grad_weight += logits.T @ states[rows]
        ctx.gradients = grad_states, grad_weight
        return loss

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        grad_states, grad_weight = ctx.gradients
        del ctx.gradients  # lets autograd take over the buffers without copying them
        return grad_states.mul_(grad), grad_weight.mul_(grad), None, None, None, None
