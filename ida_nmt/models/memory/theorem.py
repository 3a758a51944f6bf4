"""Theorem 1 by Monte Carlo: new slots disturb a linear RNN's next state less than new hidden units do."""

import torch
from torch import Tensor

from ida_nmt.models.compute import Compute
from ida_nmt.models.memory.growth import fill_corners
from ida_nmt.models.memory.rnn import MemoryRnn


@torch.no_grad()
def draw_errors(trials: int, hidden: int, width: int, slots: int, new_slots: int, sigma: float, seed: int) -> Tensor:
    """[3, trials that meet the premise]: the squared errors from slots and from units, and their predicted ratio.

    A slot's value is `width` wide, and as many hidden units are added. Each trial is one direction of the cell.
    """
    generator = torch.Generator().manual_seed(seed)

    def normal(*shape: int) -> Tensor:
        return torch.randn(shape, generator=generator) * sigma

    def cell(hidden: int, slots: int, old: MemoryRnn | None = None) -> MemoryRnn:
        rnn = MemoryRnn("linear", Compute(), directions=trials, inputs=1, hidden=hidden, slots=slots, content=width)
        for weight in rnn.parameters():
            weight.copy_(normal(*weight.shape))
        fill_corners(rnn.state_dict(), old.state_dict() if old else {})
        return rnn

    old = cell(hidden, slots)
    more_slots, more_units = cell(hidden, slots + new_slots, old), cell(hidden + width, slots, old)
    more_units.keys[:, :, hidden:] = 0  # in the theorem, new units do not query the memory
    inputs, state = normal(trials, 1, 1), normal(trials, 1, hidden + width)

    def next_state(rnn: MemoryRnn) -> Tensor:
        return rnn.stepper()(rnn.project(inputs), (state[:, :, : rnn.hidden],))[0][:, 0, :hidden]

    errors = [(next_state(rnn) - next_state(old)).square().sum(1) for rnn in (more_slots, more_units)]
    # With p the new slots' share of attention, the content moves by p * (new content - old content).
    scores = (state[:, :, :hidden] @ more_slots.keys.mT)[:, 0]
    share = scores.softmax(1)[:, slots:].sum(1)
    spread = sum(part.softmax(1).square().sum(1) for part in scores.split([slots, new_slots], 1))
    return torch.stack([*errors, share.square() * spread])[:, share <= 0.5]
