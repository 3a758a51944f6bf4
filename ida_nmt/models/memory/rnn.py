"""An RNN that reads a key-value memory at each step:

    attention = softmax(keys @ previous state);  content = attention @ values
    state = cell(previous state, [input, content])

Each direction has its own weights and bank, and all directions step together, as one batched product.
"""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor, nn

from ida_nmt.models.compute import Compute
from ida_nmt.models.memory.config import Cell
from ida_nmt.models.memory.padding import Padded

# The hidden state, and an LSTM's cell state: each [directions, sentences, hidden].
State = tuple[Tensor, ...]

_GATES = {"lstm": 4, "gru": 3, "linear": 1}


class _GradientAtTheEnd(torch.autograd.Function):
    """Zeros, to add to all the products of `weight`. Their gradient gives that of `weight`, in one product."""

    @staticmethod
    def forward(ctx: Any, weight: Tensor, inputs: list[Tensor], rows: int) -> Tensor:
        ctx.inputs = inputs  # filled as the steps are taken
        return weight.new_zeros(()).expand(len(weight), rows, weight.shape[2])

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None, None]:
        return torch.cat(ctx.inputs, 1).mT @ grad, None, None


def _product(weight: Tensor, sizes: Sequence[int]) -> Callable[[Tensor], Tensor]:
    """`x @ weight`, for steps of these sizes. Autograd would write a whole weight gradient at each of them."""
    constant = weight.detach().contiguous()
    if not (weight.requires_grad and torch.is_grad_enabled()):
        return lambda x: torch.bmm(x.to(weight.dtype), constant)
    inputs: list[Tensor] = []
    zeros = iter(_GradientAtTheEnd.apply(weight, inputs, sum(sizes)).split(list(sizes), 1))

    def product(x: Tensor) -> Tensor:
        x = x.to(weight.dtype)
        inputs.append(x.detach())
        return torch.baddbmm(next(zeros), x, constant)

    return product


class MemoryRnn(nn.Module):
    """Gates are in torch's order. Whatever can grow has an axis of its own, and grows at that axis's end."""

    def __init__(
        self, cell: Cell, compute: Compute, *, directions: int, inputs: int, hidden: int, slots: int, content: int
    ) -> None:
        super().__init__()
        self.cell, self.compute, self.hidden, self.slots = cell, compute, hidden, slots

        def per_gate(*width: int) -> nn.Parameter:
            return nn.Parameter(torch.empty(directions, _GATES[cell], hidden, *width))

        self.input_weight, self.state_weight, self.input_bias = per_gate(inputs), per_gate(hidden), per_gate()
        if cell == "gru":  # this one lies inside the reset gate
            self.candidate_bias = nn.Parameter(torch.empty(directions, 1, hidden))
        if slots:
            self.content_weight = per_gate(content)
            self.keys = nn.Parameter(torch.empty(directions, slots, hidden))
            self.values = nn.Parameter(torch.empty(directions, slots, content))

    def forward(self, inputs: Tensor, batch: Padded) -> Tensor:
        """[sentences, longest, inputs] to [sentences, longest, directions, hidden], with zeros for padding."""
        directions = len(self.input_weight)
        order, step = batch.order[:directions], self.stepper(batch.sizes)
        projected = self.project(inputs.flatten(0, 1).index_select(0, order.flatten()).unflatten(0, order.shape))
        state, outputs = self.start(batch.sizes[0]), []
        for some in projected.split(batch.sizes, 1):
            if some.shape[1] < state[0].shape[1]:
                state = tuple(part[:, : some.shape[1]] for part in state)
            state = step(some, state)
            outputs.append(state[0])
        places = order * directions + torch.arange(directions, device=order.device)[:, None]
        padded = inputs.new_zeros(batch.ids.numel() * directions, self.hidden)
        padded = padded.index_copy(0, places.flatten(), torch.cat(outputs, 1).flatten(0, 1))
        return padded.view(*batch.ids.shape, directions, self.hidden)

    def start(self, sentences: int) -> State:
        zeros = self.input_weight.new_zeros(len(self.input_weight), sentences, self.hidden)
        return (zeros, zeros) if self.cell == "lstm" else (zeros,)

    def project(self, inputs: Tensor) -> Tensor:
        """The inputs' part of the gates, for any number of steps at once: [directions, tokens, gates * hidden]."""
        dtype = self.compute.dtype
        return (inputs.to(dtype) @ self.input_weight.flatten(1, 2).to(dtype).mT) + self.input_bias.flatten(1)[:, None]

    def stepper(self, sizes: Sequence[int] = ()) -> Callable[[Tensor, State], State]:
        """From projected inputs and a state to the next state. For a gradient, it needs the `sizes` of all steps."""
        dtype, from_state = self.compute.dtype, self.state_weight.flatten(1, 2)
        if not self.slots:
            recur = _product(from_state.mT.to(dtype), sizes)
            return lambda projected, state: self._cell(projected, recur(state[0]), state)
        # The keys ride along in the product with the state. Folding the values into the content's weight would
        # save a product, but at the paper's size it adds 60% to the arithmetic.
        recur = _product(torch.cat([from_state, self.keys], 1).mT.to(dtype), sizes)
        read = _product(self.values.to(dtype), sizes)
        from_content = _product(self.content_weight.flatten(1, 2).mT.to(dtype), sizes)

        def step(projected: Tensor, state: State) -> State:
            recurrent, scores = recur(state[0]).split([projected.shape[2], self.slots], 2)
            return self._cell(projected + from_content(read(scores.softmax(2))), recurrent, state)

        return step

    def _cell(self, fed: Tensor, recurrent: Tensor, state: State) -> State:
        if self.cell == "lstm":
            keep_new, keep_old, candidate, show = (fed + recurrent).chunk(4, 2)
            memory = torch.addcmul(keep_old.sigmoid() * state[1], keep_new.sigmoid(), candidate.tanh())
            return show.sigmoid() * memory.tanh(), memory
        if self.cell == "gru":
            (gates, candidate), (old_gates, old) = (part.split(2 * self.hidden, 2) for part in (fed, recurrent))
            reset, keep = (gates + old_gates).sigmoid().chunk(2, 2)
            return (torch.addcmul(candidate, reset, old + self.candidate_bias).tanh().lerp(state[0], keep),)
        return (fed + recurrent,)

    def attention(self, states: Tensor, batch: Padded) -> Tensor:
        """[directions, tokens, slots], given what `forward` returned."""
        previous = states.new_zeros(states.shape).movedim(2, 0)
        previous[0, :, 1:] = states[:, :-1, 0]
        previous[1:, :, :-1] = states[:, 1:, 1:].movedim(2, 0)
        return (previous[:, batch.real] @ self.keys.mT).softmax(2)
