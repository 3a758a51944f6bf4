"""A classifier of sentence pairs, as for natural language inference."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

from ida_nmt.models.compute import Compute
from ida_nmt.models.memory.config import MemoryConfig
from ida_nmt.models.memory.network import Dense, EncodingColumn, MemoryNetwork
from ida_nmt.models.memory.padding import Padded
from ida_nmt.models.transformer.packing import Ids


class LabelledExample(NamedTuple):
    source: Ids
    target: Ids
    label: int


class _Column(EncodingColumn):
    def __init__(self, config: MemoryConfig, compute: Compute, index: int) -> None:
        super().__init__(config, compute, index)
        self.compare = Dense((self.reads, 4, 2, self.sizes.hidden), (config.width,))
        self.output = Dense((self.reads, config.width), (config.labels,))


class Classifier(MemoryNetwork):
    def __init__(self, config: MemoryConfig) -> None:
        super().__init__(config, _Column)

    def forward(self, batch: Sequence[LabelledExample]) -> Tensor:
        """The summed loss."""
        labels = torch.tensor([example.label for example in batch], device=self.device)
        return F.cross_entropy(self.logits(batch), labels, reduction="sum")

    def logits(self, batch: Sequence[LabelledExample]) -> Tensor:
        sentences = Padded([example[side] for side in (0, 1) for example in batch], self.device)  # type: ignore[misc]
        features, hidden = [], []
        for column, states in zip(self.active, self.encode(sentences), strict=True):
            first, second = (states.flatten(2) + sentences.mask[:, :, None]).max(1).values.chunk(2)
            features.append(column.dropout(torch.cat([first, second, first * second, (first - second).abs()], 1)))
            hidden.append(column.dropout(column.compare(torch.cat(features, 1)).relu()))
        return self.active[-1].output(torch.cat(hidden, 1))
