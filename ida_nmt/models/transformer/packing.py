"""Sentences packed end to end, and their padded view for attention.

Every layer but attention works on [rows, width], one row a token, so padding costs it nothing.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

Ids = Sequence[int] | NDArray[np.int32]


@dataclass(frozen=True)
class _Gather:
    """Picks rows by `index`, and zeroes the `holes`, which have no source."""

    index: Tensor
    holes: Tensor

    @classmethod
    def of(cls, index: Tensor) -> "_Gather":
        return cls(index.clamp(min=0), (index < 0).nonzero()[:, 0])

    def to(self, device: torch.device) -> "_Gather":
        return _Gather(self.index.to(device), self.holes.to(device))

    def __call__(self, x: Tensor) -> Tensor:
        return x.index_select(0, self.index).index_fill_(0, self.holes, 0)


class _Rearrange(torch.autograd.Function):
    """A one-to-one move of rows. Its gradient is the move back, far cheaper than autograd's scatter-add."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, there: _Gather, back: _Gather) -> Tensor:
        ctx.back = back
        return there(x)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None, None]:
        return ctx.back(grad), None, None


class Packed:
    """One side of a batch. Filler rows at the end round the row count up to a multiple of `multiple`."""

    def __init__(self, sentences: Sequence[Ids], device: torch.device, multiple: int = 1) -> None:
        lengths = torch.tensor([len(sentence) for sentence in sentences])
        self.device = device
        self.sentences, self.longest, self.tokens = len(sentences), int(lengths.max()), int(lengths.sum())
        self.rows = -(-self.tokens // multiple) * multiple
        real = torch.arange(self.longest) < lengths[:, None]  # [sentences, longest]
        self._slots = real.flatten().nonzero()[:, 0]  # where each token sits when padded
        self._gathers: dict[int, tuple[_Gather, _Gather]] = {}
        self.ids = self.fill(torch.from_numpy(np.concatenate(sentences)).long(), 0)
        self.positions = self.fill(self._slots % self.longest, 0)
        self.key_mask = torch.where(real, 0.0, -torch.inf)[:, None].to(device)  # [sentences, 1, longest]

    def fill(self, per_token: Tensor, filler: int) -> Tensor:
        return torch.nn.functional.pad(per_token, (0, self.rows - self.tokens), value=filler).to(self.device)

    def pad(self, x: Tensor, heads: int) -> Tensor:
        """[rows, heads * width] to [heads, sentences, longest, width]."""
        padded = _Rearrange.apply(x.reshape(self.rows * heads, -1), *self._moves(heads))
        return padded.view(heads, self.sentences, self.longest, -1)

    def unpad(self, x: Tensor) -> Tensor:
        """The inverse of `pad`."""
        to_padded, to_packed = self._moves(len(x))
        return _Rearrange.apply(x.flatten(0, 2), to_packed, to_padded).view(self.rows, -1)

    def _moves(self, heads: int) -> tuple[_Gather, _Gather]:
        if heads not in self._gathers:
            cells = self.sentences * self.longest
            places = (self._slots[:, None] + torch.arange(heads) * cells).flatten()
            to_padded = torch.full((heads * cells,), -1).index_copy_(0, places, torch.arange(len(places)))
            to_packed = torch.nn.functional.pad(places, (0, (self.rows - self.tokens) * heads), value=-1)
            self._gathers[heads] = (
                _Gather.of(to_padded).to(self.device),
                _Gather.of(to_packed).to(self.device),
            )
        return self._gathers[heads]
