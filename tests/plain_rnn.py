"""The slides' equations, one step at a time on torch's own cells: the oracle of the tests, and the benchmark's peer."""

import torch
from torch import nn


class PlainMemoryRnn(nn.Module):
    """One direction of `fast`, with a copy of its weights."""

    def __init__(self, fast, direction):
        super().__init__()
        own = {name: weight[direction].detach().clone() for name, weight in fast.named_parameters()}
        inputs = torch.cat([own["input_weight"], own["content_weight"]], 2).flatten(0, 1)
        self.cell = {"lstm": nn.LSTMCell, "gru": nn.GRUCell}[fast.cell](inputs.shape[1], fast.hidden)
        state_bias = torch.zeros(len(inputs))
        if fast.cell == "gru":
            state_bias[-fast.hidden :] = own["candidate_bias"]
        weights = inputs, own["state_weight"].flatten(0, 1), own["input_bias"].flatten(), state_bias
        self.cell.load_state_dict(dict(zip(("weight_ih", "weight_hh", "bias_ih", "bias_hh"), weights, strict=True)))
        self.keys, self.values = nn.Parameter(own["keys"]), nn.Parameter(own["values"])

    def forward(self, inputs):
        """[sentences, steps, inputs] to the states and the attention at each step."""
        hidden = memory = inputs.new_zeros(len(inputs), self.cell.hidden_size)
        states, attention = [], []
        for x in inputs.unbind(1):
            attention.append((hidden @ self.keys.T).softmax(1))
            x = torch.cat([x, attention[-1] @ self.values], 1)
            if isinstance(self.cell, nn.LSTMCell):
                hidden, memory = self.cell(x, (hidden, memory))
            else:
                hidden = self.cell(x, hidden)
            states.append(hidden)
        return torch.stack(states, 1), attention
