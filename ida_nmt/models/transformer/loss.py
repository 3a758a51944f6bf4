"""The output layer and cross-entropy in one step, so that the logits of a whole batch never exist in fp32."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from ida_nmt.models.transformer.packing import Ids

# Rows per matrix product: enough to keep it efficient.
_PRODUCT_ROWS = {torch.float32: 512, torch.bfloat16: 2048}
# Rows per softmax on a CPU: few enough to stay in cache.
_CPU_SOFTMAX_ROWS = 32
_SMALLEST = torch.finfo(torch.float32).tiny


class Targets(NamedTuple):
    """For each position, some tokens and how much each counts. Both are [positions, tokens]."""

    ids: Tensor
    weights: Tensor

    @classmethod
    def of(cls, references: Sequence[Ids], device: torch.device) -> "Targets":
        ids = torch.from_numpy(np.concatenate(references)).to(device, torch.long)[:, None]
        return cls(ids, torch.ones(ids.shape, device=device))


def _loss_to_gradient(logits: Tensor, ids: Tensor, shares: Tensor, smoothing: float, banned: int | None) -> Tensor:
    """Returns each row's loss, and overwrites `logits` with its gradient, softmax minus the target.

    The `shares` of a row add up to 1.
    """
    scores, spread = logits.gather(1, ids).float(), smoothing / (logits.shape[1] - (banned is not None))
    expected = (scores * shares).sum(1) * (1 - smoothing)
    if smoothing:
        expected += spread * (logits.sum(1).float() - (0 if banned is None else logits[:, banned].float()))
    if banned is not None:
        logits[:, banned] = -torch.inf
    gradient = logits.softmax(-1, dtype=torch.float32)
    # One token's score and probability give the log of the softmax's divisor, without a pass over the row.
    # The floor caps the loss of a token at 87, and does not touch its gradient.
    log_divisor = scores[:, 0] - gradient.gather(1, ids[:, :1])[:, 0].clamp(min=_SMALLEST).log()
    if smoothing:
        gradient -= spread
    gradient.scatter_add_(1, ids, shares * (smoothing - 1))
    if banned is not None:
        gradient[:, banned] = 0
    logits.copy_(gradient)
    return log_divisor - expected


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
        # A row's weight scales its state and that state's gradient, which are far shorter than its logits.
        counts = targets.weights.sum(1, keepdim=True)
        shares = targets.weights / counts.clamp(min=_SMALLEST)
        scale = F.pad(counts, (0, 0, 0, len(states) - len(counts)))
        weighted, grad_states = (states * scale).to(states.dtype), torch.empty_like(states)
        losses: list[Tensor] = []
        grad_weight: Tensor | None = None
        chunk = _PRODUCT_ROWS[states.dtype]
        block = _CPU_SOFTMAX_ROWS if states.device.type == "cpu" else 512
        buffer = states.new_empty(min(chunk, len(states)), len(weight))
        for start in range(0, len(states), chunk):
            rows = slice(start, start + chunk)
            logits = torch.mm(states[rows], weight.T, out=buffer[: len(states[rows])])  # [chunk, vocabulary]
            real = len(shares[rows])
            blocks = (tensor.split(block) for tensor in (logits[:real], targets.ids[rows], shares[rows]))
            for some, ids, some_shares in zip(*blocks, strict=True):
                scores = some if bias is None else some.add_(bias)
                losses.append(_loss_to_gradient(scores, ids, some_shares, smoothing, banned))
            torch.mm(logits, weight, out=grad_states[rows])
            if grad_weight is None:
                grad_weight = logits.T @ weighted[rows]
            elif logits.dtype == torch.float32:
                grad_weight.addmm_(logits.T, weighted[rows])
            else:
                grad_weight = grad_weight.float().add_(logits.T @ weighted[rows])
        assert grad_weight is not None
        ctx.gradients = grad_states, scale, grad_weight.float()
        return torch.cat(losses) @ counts[:, 0]

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        grad_states, scale, grad_weight = ctx.gradients
        del ctx.gradients  # lets autograd take over the buffers without copying them
        return grad_states.mul_(scale * grad), grad_weight.mul_(grad), None, None, None, None
