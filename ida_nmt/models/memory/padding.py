"""A batch of sentences, and the order in which an RNN reads their tokens."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from ida_nmt.models.transformer.packing import Ids


class Padded:
    def __init__(self, sentences: Sequence[Ids], device: torch.device) -> None:
        self._lengths, self._device = np.array([len(sentence) for sentence in sentences]), device
        real = np.arange(self._lengths.max()) < self._lengths[:, None]
        ids = np.zeros(real.shape, np.int64)
        ids[real] = np.concatenate(sentences)
        self.ids, self.real = (
            torch.from_numpy(ids).to(device),
            torch.from_numpy(real).to(device),
        )  # [sentences, longest]
        self.mask = torch.where(self.real, 0.0, -torch.inf)
        # How many sentences are still going at each step. The longest come first, so the batch only ever shrinks.
        self.sizes: list[int] = real.sum(0).tolist()

    @cached_property
    def order(self) -> Tensor:
        """[2, tokens]: the place of each token in the flattened batch, step by step, forwards and backwards."""
        longest_first = np.argsort(-self._lengths, kind="stable")
        sentences = np.concatenate([longest_first[:size] for size in self.sizes])
        steps = np.repeat(np.arange(len(self.sizes)), self.sizes)
        places = np.stack([steps, self._lengths[sentences] - 1 - steps])
        return torch.from_numpy(sentences * len(self.sizes) + places).to(self._device)
