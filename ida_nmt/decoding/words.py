"""Labels from a classifier, and replies from a dialogue model."""

from collections.abc import Iterator, Sequence

import torch

from ida_nmt.checkpoints.word_model import WordModel
from ida_nmt.corpus.labelled import Record
from ida_nmt.models.memory.classifier import Classifier, LabelledExample
from ida_nmt.models.memory.search import beam_search
from ida_nmt.workspace.streams import chunks

_BATCH_SIZE = 256


def encoded(model: WordModel, records: Sequence[Record]) -> list[LabelledExample]:
    """A label that the model lacks becomes -1."""
    most, labels = model.network.config.trained_length, {label: id_ for id_, label in enumerate(model.labels)}
    encode = model.vocabulary.encode
    return [
        LabelledExample(encode(first, most), encode(second, most), labels.get(label, -1))
        for first, second, label in records
    ]


def _batches(model: WordModel, records: Sequence[Record]) -> Iterator[tuple[list[int], list[LabelledExample]]]:
    examples = encoded(model, records)
    for indices in chunks(sorted(range(len(examples)), key=lambda index: len(examples[index].source)), _BATCH_SIZE):
        yield indices, [examples[index] for index in indices]


@torch.no_grad()
def predictions(model: WordModel, records: Sequence[Record], beam_size: int = 1) -> list[str]:
    network = model.network.eval()
    answers: dict[int, str] = {}
    for indices, batch in _batches(model, records):
        if isinstance(network, Classifier):
            found = [model.labels[label] for label in network.logits(batch).argmax(1).tolist()]
        else:
            beams = beam_search(network, [each.source for each in batch], beam_size, network.config.trained_length)
            found = [model.vocabulary.decode(beam[0]) for beam in beams]
        answers.update(zip(indices, found, strict=True))
    return [answers[index] for index in range(len(records))]


def attention_by_block(model: WordModel, records: Sequence[Record]) -> list[float]:
    """The share of the encoder's attention that each block of slots gets, over the first sentences' tokens."""
    network = model.network.eval()
    if not network.active[-1].sizes.slots:
        return []
    sums = [network.attention_by_block([each.source for each in batch]) for _, batch in _batches(model, records)]
    total = torch.stack(sums).sum(0)
    return (total / total.sum()).tolist()
