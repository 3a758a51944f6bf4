"""The peer of training_speed.py: one pass of Seq2SeqTrainer over encoded pairs. Prints target tokens a second."""

import json
import sys
import tempfile
import time
from pathlib import Path

import transformers

folder, pairs, precision, batch_size = *sys.argv[1:4], int(sys.argv[4])
examples = json.loads(Path(pairs).read_text())
# Grouping by length at its best: the whole set sorted, on both sides' lengths. One extra batch warms up.
examples.sort(key=lambda example: -len(example["input_ids"]) - len(example["labels"]))
warm_up = examples[:batch_size]


class Clock(transformers.TrainerCallback):
    def __init__(self) -> None:
        self.step_ends: list[float] = []

    def on_step_end(self, *arguments: object, **options: object) -> None:
        self.step_ends.append(time.perf_counter())


model, clock = transformers.AutoModelForSeq2SeqLM.from_pretrained(folder), Clock()
model.config.use_cache = False
with tempfile.TemporaryDirectory() as output:
    transformers.Seq2SeqTrainer(
        model=model,
        args=transformers.Seq2SeqTrainingArguments(
            output_dir=output,
            use_cpu=True,
            bf16=precision == "bf16",
            optim="adamw_torch_fused",
            per_device_train_batch_size=batch_size,
            train_sampling_strategy="sequential",
            num_train_epochs=1,
            save_strategy="no",
            logging_strategy="no",
            report_to="none",
            disable_tqdm=True,
            dataloader_pin_memory=False,
        ),
        train_dataset=warm_up + examples,
        data_collator=transformers.DataCollatorForSeq2Seq(transformers.AutoTokenizer.from_pretrained(folder), model),
        callbacks=[clock],
    ).train()
print(sum(len(example["labels"]) for example in examples) / (clock.step_ends[-1] - clock.step_ends[0]))
