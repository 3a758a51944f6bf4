"""Where the time of a training step goes, by torch operation: the least of several runs of one batch.

python benchmarks/step_profile.py MODEL PREFIX    # English to German, with dropout 0.1 and EWC, in bf16
"""

import sys
import time
from collections import Counter

import torch
from bench import LANGUAGES
from torch.utils._python_dispatch import TorchDispatchMode

import ida_nmt
from ida_nmt.checkpoints.folder import ModelFolder
from ida_nmt.training.ewc import Ewc
from ida_nmt.training.hardware import place
from ida_nmt.training.learner import Learner
from ida_nmt.training.translation import encode_pairs, target_tokens, translation_batches, translation_task
from ida_nmt.workspace.machine import reusing_memory


class Stopwatch(TorchDispatchMode):
    """Torch's own profiler allocates as it goes, which makes the large copies look ten times as slow."""

    def __init__(self) -> None:
        super().__init__()
        self.calls: list[tuple[str, float]] = []

    def __torch_dispatch__(self, operation, types, arguments=(), options=None):
        started = time.perf_counter()
        outcome = operation(*arguments, **options or {})
        self.calls.append((operation.__name__.partition(".")[0], time.perf_counter() - started))
        return outcome


model = ModelFolder(sys.argv[1], *LANGUAGES.values())
examples = encode_pairs("sample", ida_nmt.extract(sys.argv[2], **LANGUAGES)["pairs"][:2000], model, 100)
batch, network = next(translation_batches(examples, 1024, 0)), place(model.network(dropout=0.1), "cpu", "bf16", False)
fisher = {name: torch.ones_like(weight) for name, weight in network.named_parameters()}
learner, runs, wholes = Learner(translation_task(network), 1.0, Ewc(network, fisher, 1e-3)), [], []
with reusing_memory():
    for _ in range(5):
        with Stopwatch() as watch:
            learner.update([batch], (0,), 0.0)
        runs.append(watch.calls)
        started = time.perf_counter()
        learner.update([batch], (0,), 0.0)
        wholes.append(time.perf_counter() - started)
seconds = Counter[str]()
for same_call in zip(*runs[1:], strict=True):  # the first run also sets up Adam
    seconds[same_call[0][0]] += min(spent for _, spent in same_call)
seconds["Python and numpy"] = min(wholes) - seconds.total()
print(f"{target_tokens(batch)} target tokens in {1000 * min(wholes):.0f} ms")
print(*(f"{1000 * spent:5.0f} ms  {name}" for name, spent in seconds.most_common(24)), sep="\n")
