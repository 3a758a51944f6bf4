"""What the classifier and the sequence-to-sequence model share: columns, each of which starts with an encoder.

Every layer of a column also reads the layer below it in the earlier columns, which are frozen. That is a progressive
network (Rusu et al. 2016); with one column, it is an ordinary one.
"""

import math
from collections.abc import Iterator, Sequence
from typing import Any, Self

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ida_nmt.models.compute import Compute
from ida_nmt.models.memory.config import MemoryConfig
from ida_nmt.models.memory.padding import Padded
from ida_nmt.models.memory.rnn import MemoryRnn
from ida_nmt.models.transformer.packing import Ids
from ida_nmt.text.special import UNKNOWN_ID

_EMBEDDING_DEVIATION = 0.4  # about that of GloVe


class Dense(nn.Module):
    """A linear layer whose inputs and outputs keep their axes, so that each axis can grow at its end."""

    def __init__(self, inputs: tuple[int, ...], outputs: tuple[int, ...]) -> None:
        super().__init__()
        self.inputs = math.prod(inputs)
        self.weight, self.bias = nn.Parameter(torch.empty(*outputs, *inputs)), nn.Parameter(torch.empty(outputs))

    def forward(self, x: Tensor) -> Tensor:
        return F.linear(x, self.weight.view(-1, self.inputs), self.bias.flatten())


class EncodingColumn(nn.Module):
    def __init__(self, config: MemoryConfig, compute: Compute, index: int) -> None:
        super().__init__()
        self.config, self.compute, self.sizes, self.reads = config, compute, config.columns[index], index + 1
        self.source_embedding = nn.Parameter(torch.empty(self.sizes.vocab_size, config.embedding_width))
        self.encoder = self.rnn(directions=2)

    def rnn(self, directions: int, more_inputs: int = 0) -> MemoryRnn:
        return MemoryRnn(
            self.config.cell,
            self.compute,
            directions=directions,
            inputs=self.reads * self.config.embedding_width + more_inputs,
            hidden=self.sizes.hidden,
            slots=sum(self.sizes.slots),
            content=self.config.width,
        )

    def dropout(self, x: Tensor) -> Tensor:
        return self.compute.dropout(x, self.config.dropout * self.training)

    def known(self, ids: Tensor) -> Tensor:
        return ids.where(ids < self.sizes.vocab_size, UNKNOWN_ID)

    def embed(self, ids: Tensor) -> Tensor:
        return self.dropout(F.embedding(self.known(ids), self.source_embedding))


class MemoryNetwork(nn.Module):
    """Built with unset weights. `depth` is the number of columns in use: that of the domain at hand."""

    def __init__(self, config: MemoryConfig, column: type[EncodingColumn]) -> None:
        super().__init__()
        self.config, self.compute, self.depth = config, Compute(), len(config.columns)
        self.columns = nn.ModuleList(column(config, self.compute, index) for index in range(self.depth))
        self.columns[:-1].requires_grad_(False)

    @property
    def active(self) -> list[Any]:
        return list(self.columns)[: self.depth]

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        self.columns[:-1].eval()
        return self

    @torch.no_grad()
    def initialize(self, seed: int) -> None:
        """Slots start as the rows of a linear layer do."""
        generator = torch.Generator().manual_seed(seed)
        for module in self.modules():
            for name, weight in module.named_parameters(recurse=False):
                if name == "source_embedding":
                    weight.normal_(std=_EMBEDDING_DEVIATION, generator=generator)
                    continue
                inputs = module.hidden if isinstance(module, MemoryRnn) else getattr(module, "inputs", weight.shape[-1])
                weight.uniform_(-(inputs**-0.5), inputs**-0.5, generator=generator)

    def embeddings(self, ids: Tensor) -> Iterator[Tensor]:
        """For each column, its own beside those of the earlier ones."""
        embedded = [column.embed(ids) for column in self.active]
        return (torch.cat(embedded[: column.reads], -1) for column in self.active)

    def encode(self, batch: Padded) -> list[Tensor]:
        """For each column, [sentences, longest, 2, hidden]."""
        return [column.encoder(x, batch) for column, x in zip(self.active, self.embeddings(batch.ids), strict=True)]

    @torch.no_grad()
    def attention_by_block(self, sentences: Sequence[Ids]) -> Tensor:
        """The encoder's attention on each block of slots, summed over the tokens."""
        batch, column = Padded(sentences, self.device), self.active[-1]
        by_slot = column.encoder.attention(self.encode(batch)[-1], batch).mean(0).sum(0)
        return torch.stack([block.sum() for block in by_slot.split(column.sizes.slots)])
