"""Times a training step of the memory classifier at the paper's size, beside a plain loop over `nn.LSTMCell`.

    python benchmarks/memory_speed.py data/multinli/fiction/train.jsonl

Both have 300 units and 800 slots, the same weights and layers around the RNN, fused Adam, and the same batches of 32.
The plain one is tried on each sentence of the pairs in turn, and on both in one batch, in fp32 and under autocast.
"""

import argparse
import sys
import time
from itertools import islice
from pathlib import Path

import torch
from torch import nn

from ida_nmt.checkpoints.word_model import WordModel
from ida_nmt.corpus.labelled import LABELLED_COLUMNS, RecordFiles
from ida_nmt.corpus.mixing import shuffled_forever
from ida_nmt.decoding.words import encoded
from ida_nmt.models.memory import growth
from ida_nmt.models.memory.config import Column, MemoryConfig
from ida_nmt.text.words import Vocabulary
from ida_nmt.training.batching import token_batches
from ida_nmt.training.gradient import Task
from ida_nmt.training.hardware import choose_dtype
from ida_nmt.training.learner import Learner
from ida_nmt.workspace.machine import reusing_memory

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from plain_rnn import PlainMemoryRnn


class PlainEncoder(nn.Module):
    def __init__(self, fast: nn.Module, parts: int, dtype: torch.dtype) -> None:
        super().__init__()
        self.autocast = torch.autocast("cpu", torch.bfloat16, enabled=dtype == torch.bfloat16)
        self.directions, self.parts = nn.ModuleList(PlainMemoryRnn(fast, each) for each in (0, 1)), parts

    def forward(self, inputs: torch.Tensor, batch: object) -> torch.Tensor:
        outputs = []
        for x, real in zip(inputs.chunk(self.parts), batch.real.chunk(self.parts), strict=True):
            lengths = real.sum(1, keepdim=True)
            rows, steps = torch.arange(len(x))[:, None], torch.arange(lengths.max())
            back = rows, (lengths - 1 - steps).clamp(min=0)
            with self.autocast:
                both = self.directions[0](x[:, : len(steps)])[0], self.directions[1](x[back])[0][back]
            outputs.append(nn.functional.pad(torch.stack(both, 2), (0, 0, 0, 0, 0, x.shape[1] - len(steps))))
        return torch.cat(outputs).float()


def seconds_a_step(config: MemoryConfig, parts: int, dtype: torch.dtype, batches: list) -> tuple[float, float]:
    """With the loss of the first step."""
    network = growth.grown({}, config, seed=0)
    network.compute.dtype = dtype
    if parts:
        network.columns[0].encoder = PlainEncoder(network.columns[0].encoder, parts, dtype)
    learner = Learner(Task(network=network, summed_loss=network, count=len, seed_dropout=network.compute.seed), 5, None)
    with reusing_memory():
        loss, _ = learner.update(batches[:1], (0,), 3e-4)
        started = time.perf_counter()
        for batch in batches[1:]:
            learner.update([batch], (0,), 3e-4)
    return (time.perf_counter() - started) / (len(batches) - 1), loss


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("pairs", type=Path)
    parser.add_argument("--steps", type=int, default=32)
    arguments = parser.parse_args()
    records = RecordFiles(LABELLED_COLUMNS).read(arguments.pairs)
    vocabulary = Vocabulary().extended((text for record in records for text in record[:2]), None, ())
    column, labels = (
        Column(vocab_size=len(vocabulary.words), hidden=300, slots=(800,)),
        sorted({r.label for r in records}),
    )
    sizes = {"width": 300, "embedding_width": 300, "labels": len(labels), "dropout": 0.1, "trained_length": 50}
    config = MemoryConfig(cell="lstm", columns=(column,), **sizes)
    examples = encoded(WordModel(growth.build(config), vocabulary, labels, []), records)
    print(f"{torch.cpu.get_capabilities()['cpu_name']}, {torch.get_num_threads()} threads")
    for name, length in ("random batches", None), ("batches of like length", lambda each: max(map(len, each[:2]))):
        stream = token_batches(shuffled_forever(examples, 0), size=lambda _: 1, tokens=32, seed=0, length=length)
        batches = list(islice(stream, arguments.steps))
        best = {}
        for dtype in {torch.float32, choose_dtype("auto", torch.device("cpu"))}:
            (ours, loss), *plain = (seconds_a_step(config, parts, dtype, batches) for parts in (0, 1, 2))
            assert all(abs(theirs - loss) < 0.01 for _, theirs in plain)
            best[dtype] = ours, min(plain)[0]
            print(f"{name}, {dtype}: ours {1000 * ours:.0f} ms a step, plain {1000 * min(plain)[0]:.0f} ms", flush=True)
        ours, plain = map(min, zip(*best.values(), strict=True))
        print(f"{name}, each at its best: {plain / ours:.2f}x")


if __name__ == "__main__":
    main()
