"""A ReLU feed-forward block that skips the units that did not fire.

In a trained T5, about 4% of the hidden units are positive for a token. Five of the block's six matrix
products (all but the first) touch only those, so sparse kernels give the same result in far less time.
"""

import warnings
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import embedding_bag

# The share of active units above which dense CPU products win.
_BREAK_EVEN = {torch.float32: 0.14, torch.bfloat16: 0.09}


def active_units(hidden: Tensor) -> Tensor | None:
    """Flat indices of the positive cells of [rows, units], or None where dense products are faster."""
    if hidden.device.type != "cpu":
        return None
    # Read as integers, floats keep their sign; numpy has no bf16.
    as_integers = hidden.detach().view(torch.int32 if hidden.element_size() == 4 else torch.int16)
    positive = as_integers.numpy() > 0
    if np.count_nonzero(positive) > _BREAK_EVEN[hidden.dtype] * hidden.numel():
        return None
    # numpy searches a dense mask far faster than a sparse one, so the groups of eight without a hit go first.
    groups = np.packbits(positive)
    hit = np.flatnonzero(groups != 0)
    within = np.flatnonzero(np.unpackbits(groups[hit]).view(bool))
    return torch.from_numpy(hit[within >> 3] * 8 + (within & 7))


def _starts(lines: Tensor, count: int) -> Tensor:
    """Where each of `count` lines begins among cells sorted by line, and where the last one ends."""
    return torch.searchsorted(lines, torch.arange(count + 1, dtype=lines.dtype))


def _product(starts: Tensor, columns: Tensor, values: Tensor, dense: Tensor) -> Tensor:
    """A compressed-row sparse matrix times a dense one. The bag kernel beats `torch.sparse` at this."""
    return embedding_bag(
        columns,
        dense.detach().to(values.dtype),
        starts,
        mode="sum",
        per_sample_weights=values,
        include_last_offset=True,
    )


class SparseReluBlock(torch.autograd.Function):
    """`(relu(hidden) * scale) @ down.T`, given `hidden = x @ up.T + up_bias` and the `cells` that count."""

    @staticmethod
    def forward(
        ctx: Any,
        x: Tensor,
        up: Tensor,
        up_bias: Tensor | None,
        down: Tensor,
        hidden: Tensor,
        cells: Tensor,
        scale: float,
    ) -> Tensor:
        rows = cells // hidden.shape[1]
        units = cells - rows * hidden.shape[1]
        values = hidden.flatten().index_select(0, cells)
        starts = _starts(rows, len(x))
        unit_outputs = down.T.contiguous()  # [units, width]
        ctx.save_for_backward(x, up, unit_outputs, rows, units, values, starts)
        ctx.scale, ctx.has_bias = scale, up_bias is not None
        return _product(starts, units, values, unit_outputs).float().mul_(scale)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        x, up, unit_outputs, rows, units, values, starts = ctx.saved_tensors
        grad = grad * ctx.scale
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # "CSR support is in beta"
            pattern = torch.sparse_csr_tensor(starts, units, values.float(), (len(x), len(up)), check_invariants=False)
        grad_hidden = torch.sparse.sampled_addmm(pattern, grad, unit_outputs.T, beta=0).values()
        rounded = grad_hidden.to(values.dtype)

        # The weights' gradients need the same cells sorted by unit.
        sorted_units, order = units.int().sort(stable=True)
        by_unit = _starts(sorted_units, len(up)), rows.index_select(0, order)
        return (
            _product(starts, units, rounded, up),
            _product(*by_unit, rounded.index_select(0, order), x),
            torch.zeros(len(up)).index_add_(0, units, grad_hidden) if ctx.has_bias else None,
            _product(*by_unit, values.index_select(0, order), grad).float().T,
            None,
            None,
            None,
        )
