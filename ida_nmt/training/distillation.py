"""Distillation: on rehearsed pairs, the model learns what the base would say, and not only the reference."""

from collections.abc import Sequence

import torch

from ida_nmt.models.networks import Network
from ida_nmt.models.transformer.loss import Targets
from ida_nmt.models.transformer.network import Example

_LIKELIEST = 24  # tokens of the base's distribution; the rest hold next to none of its mass


class Distillation:
    """A rehearsed token counts `weight` times, and `share` of its target is the `teacher`'s distribution.

    The teacher's `ignored` tokens are left out of that distribution.
    """

    def __init__(
        self, teacher: Network, share: float, weight: float, ignored: Sequence[int], frugal: bool = False
    ) -> None:
        self.teacher, self._share, self._weight = teacher.eval().requires_grad_(False), share, weight
        self._ignored = list(ignored)
        # To save memory, this table is converted anew for each batch.
        self._output_weight = teacher.output_weight.to(torch.float32 if frugal else teacher.compute.dtype)

    @torch.no_grad()
    def targets(self, batch: Sequence[Example]) -> Targets:
        references = Targets.of([example.target for example in batch], self._output_weight.device)
        if not any(example.rehearsed for example in batch):
            return references
        lengths = torch.tensor([len(example.target) for example in batch])
        rows = torch.tensor([example.rehearsed for example in batch]).repeat_interleave(lengths).nonzero()[:, 0]
        rows = rows.to(references.ids.device)
        references.weights[rows] = self._weight * (1 - self._share)
        if not self._share:
            return references
        states = self.teacher.final_states([example for example in batch if example.rehearsed])
        dtype = self.teacher.compute.dtype
        logits = (states.to(dtype) @ self._output_weight.to(dtype).T)[: len(rows)]
        if self.teacher.output_bias is not None:
            logits += self.teacher.output_bias
        logits[:, self._ignored] = -torch.inf
        values, likeliest = logits.topk(min(_LIKELIEST, logits.shape[1] - len(self._ignored)), sorted=False)
        ids = references.ids.repeat(1, 1 + likeliest.shape[1])
        weights = torch.nn.functional.pad(references.weights, (0, likeliest.shape[1]))
        ids[rows, 1:] = likeliest
        weights[rows, 1:] = values.softmax(-1, dtype=torch.float32) * (self._weight * self._share)
        return Targets(ids, weights)
