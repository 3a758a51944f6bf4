"""Trains on encoded pairs at three batch sizes. Prints the target tokens a second of each, with its size."""

import json
import sys
import tempfile
import time
from pathlib import Path

import transformers
from trainer_settings import arguments

TIMED_TOKENS = 6000

folder, pairs, precision = sys.argv[1:]
examples = json.loads(Path(pairs).read_text())
# Grouping by length at its best: the whole set sorted, on both sides' lengths.
examples.sort(key=lambda example: -len(example["input_ids"]) - len(example["labels"]))
mean_length = sum(len(example["labels"]) for example in examples) / len(examples)
model = transformers.AutoModelForSeq2SeqLM.from_pretrained(folder)
model.config.use_cache = False
collator = transformers.DataCollatorForSeq2Seq(transformers.AutoTokenizer.from_pretrained(folder), model)


class Clock(transformers.TrainerCallback):
    def __init__(self) -> None:
        self.step_ends: list[float] = []

    def on_step_end(self, *arguments: object, **options: object) -> None:
        self.step_ends.append(time.perf_counter())


def rate(batch_tokens: int) -> tuple[float, int]:
    """Over batches from all along the sorted set. The longest also comes first, untimed, to warm up."""
    size, steps, clock = round(batch_tokens / mean_length), round(TIMED_TOKENS / batch_tokens), Clock()
    starts = (int((step + 0.5) * len(examples) / steps - size / 2) for step in range(steps))
    timed = [example for start in starts for example in examples[start : start + size]]
    with tempfile.TemporaryDirectory() as output:
        options = {"train_sampling_strategy": "sequential", "num_train_epochs": 1, "save_strategy": "no"}
        transformers.Seq2SeqTrainer(
            model=model,
            args=arguments(output, precision, size, **options),
            train_dataset=timed[:size] + timed,
            data_collator=collator,
            callbacks=[clock],
        ).train()
    return sum(len(example["labels"]) for example in timed) / (clock.step_ends[-1] - clock.step_ends[0]), size


print(json.dumps([rate(batch_tokens) for batch_tokens in (2000, 1000, 500)]))
