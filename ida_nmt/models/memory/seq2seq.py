"""An attentional sequence-to-sequence model, for dialogue and translation.

The decoder attends after its RNN (Luong et al. 2015) and is not fed that result, so training needs one scan of it.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ida_nmt.models.compute import Compute
from ida_nmt.models.memory.config import MemoryConfig
from ida_nmt.models.memory.network import Dense, EncodingColumn, MemoryNetwork
from ida_nmt.models.memory.padding import Padded
from ida_nmt.models.transformer.loss import OutputLoss, Targets
from ida_nmt.models.transformer.network import Example
from ida_nmt.models.transformer.packing import Ids
from ida_nmt.text.special import START_ID

_ROW_MULTIPLE = 64  # bf16 kernels are compiled and cached per shape


class Encoded(NamedTuple):
    mask: Tensor  # [sentences, 1, longest]
    states: list[Tensor]  # for each column: [sentences, longest, 2 * hidden]
    summaries: list[Tensor]  # [sentences, 1, hidden]


class _Column(EncodingColumn):
    def __init__(self, config: MemoryConfig, compute: Compute, index: int) -> None:
        super().__init__(config, compute, index)
        hidden = self.sizes.hidden
        self.decoder = self.rnn(directions=1, more_inputs=hidden)
        self.query = Dense((hidden,), (2, hidden))
        self.combine = Dense((self.reads, 3, hidden), (config.width,))
        self.output_weight = nn.Parameter(torch.empty(self.sizes.vocab_size, self.reads * config.width))


class Seq2Seq(MemoryNetwork):
    """It offers training what the Transformer does."""

    output_bias = None

    def __init__(self, config: MemoryConfig) -> None:
        super().__init__(config, _Column)

    @property
    def output_weight(self) -> Tensor:
        return self.active[-1].output_weight

    def forward(self, batch: Sequence[Example], label_smoothing: float = 0.0, targets: Targets | None = None) -> Tensor:
        """The loss, summed over the target tokens; against `targets`, if they are to replace the references."""
        states = self.final_states(batch).to(self.compute.dtype)
        states = F.pad(states, (0, 0, 0, -len(states) % _ROW_MULTIPLE))
        targets = targets or Targets.of([example.target for example in batch], states.device)
        return OutputLoss.apply(states, self.output_weight, None, targets, label_smoothing, None)

    def logits(self, batch: Sequence[Example]) -> Tensor:
        """[target tokens, vocabulary], sentence after sentence."""
        return self.final_states(batch) @ self.output_weight.T

    def final_states(self, batch: Sequence[Example]) -> Tensor:
        target = Padded([np.append(START_ID, example.target)[:-1] for example in batch], self.device)
        scans = [partial(column.decoder, batch=target) for column in self.active]
        return self.decode(target.ids, self.read([example.source for example in batch]), scans)[target.real]

    def read(self, sources: Sequence[Ids]) -> Encoded:
        source = Padded(sources, self.device)
        states, lengths = self.encode(source), source.real.sum(1)[:, None, None]
        summaries = [each.sum((1, 2))[:, None] / lengths for each in states]
        return Encoded(source.mask[:, None], [each.flatten(2) for each in states], summaries)

    def decode(self, ids: Tensor, encoded: Encoded, scans: Sequence[Callable[[Tensor], Tensor]]) -> Tensor:
        """[sentences, steps, what the output layer reads]. `scans` run each column's decoder over those steps."""
        attended, hidden = [], []
        for column, embedded, scan, source, summary in zip(
            self.active, self.embeddings(ids), scans, encoded.states, encoded.summaries, strict=True
        ):
            states = scan(torch.cat([embedded, summary.expand(-1, ids.shape[1], -1)], 2)).flatten(2)
            context = (column.query(states) @ source.mT + encoded.mask).softmax(2) @ source
            attended += [states, context]
            # Luong's tanh saturates here while the model learns how common each word is, and then passes no gradient.
            hidden.append(column.dropout(F.layer_norm(column.combine(torch.cat(attended, 2)), [self.config.width])))
        return torch.cat(hidden, 2)
