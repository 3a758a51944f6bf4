"""Beam search for the sequence-to-sequence model."""

from collections.abc import Sequence

import torch
from torch import Tensor

from ida_nmt.models.memory.rnn import MemoryRnn
from ida_nmt.models.memory.seq2seq import Encoded, Seq2Seq
from ida_nmt.models.transformer.packing import Ids
from ida_nmt.text.special import END_ID, PAD_ID, START_ID, UNKNOWN_ID


class _Decoder:
    """An RNN that keeps its state from one token to the next."""

    def __init__(self, rnn: MemoryRnn, rows: int) -> None:
        self._rnn, self._step, self.state = rnn, rnn.stepper(), rnn.start(rows)

    def __call__(self, inputs: Tensor) -> Tensor:
        self.state = self._step(self._rnn.project(inputs.transpose(0, 1)), self.state)
        return self.state[0].transpose(0, 1)


@torch.no_grad()
def beam_search(network: Seq2Seq, sources: Sequence[Ids], beams: int, most_tokens: int) -> list[list[list[int]]]:
    """For each source its hypotheses, best first by mean log probability. A finished one has the end token."""
    count, device = len(sources), network.device
    mask, states, summaries = network.eval().read(sources)
    encoded = Encoded(
        mask.repeat_interleave(beams, 0),
        *([each.repeat_interleave(beams, 0) for each in part] for part in (states, summaries)),
    )
    decoders = [_Decoder(column.decoder, count * beams) for column in network.active]
    ids = torch.full((count * beams, 1), START_ID, device=device)
    scores = torch.full((count, beams), -torch.inf, device=device).index_fill_(1, torch.tensor(0, device=device), 0)
    finished = torch.zeros(count * beams, dtype=torch.bool, device=device)
    for step in range(most_tokens):
        log_probs = (network.decode(ids[:, -1:], encoded, decoders)[:, 0] @ network.output_weight.T).log_softmax(1)
        log_probs[:, [PAD_ID, UNKNOWN_ID, START_ID, *([] if step else [END_ID])]] = -torch.inf
        log_probs[finished] = -torch.inf
        log_probs[finished, PAD_ID] = 0  # a finished hypothesis goes on only with padding, at no cost
        size = log_probs.shape[1]
        scores, best = (scores.view(-1, 1) + log_probs).view(count, -1).topk(beams)
        rows = (best // size + beams * torch.arange(count, device=device)[:, None]).flatten()
        ids = torch.cat([ids[rows], best.view(-1, 1) % size], 1)
        finished = finished[rows] | (ids[:, -1] == END_ID)
        if finished.all():
            break
        for decoder in decoders:
            decoder.state = tuple(part[:, rows] for part in decoder.state)
    ids = ids[:, 1:].unflatten(0, (count, beams))
    ranks = (scores / (ids != PAD_ID).sum(2)).argsort(1, descending=True)
    return [
        [[id_ for id_ in beam[rank] if id_ != PAD_ID] for rank in order]
        for beam, order in zip(ids.tolist(), ranks.tolist(), strict=True)
    ]
