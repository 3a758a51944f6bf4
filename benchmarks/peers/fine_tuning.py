"""Plain fine-tuning from raw files. Prints each epoch's greedy dev BLEU, with the seconds since the start."""

import json
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil
import sacrebleu
import transformers
from trainer_settings import arguments

name, prefix = sys.argv[1:]
tokenizer = transformers.AutoTokenizer.from_pretrained(name)
model = transformers.AutoModelForSeq2SeqLM.from_pretrained(name)
epochs = []


def read(split: str) -> list[tuple[str, str]]:
    sides = (Path(f"{prefix}-{split}.{language}").read_text().split("\n")[:-1] for language in ("en", "de"))
    return sorted(zip(*sides, strict=True), key=lambda pair: len(pair[0]))


def encoded(pairs: list[tuple[str, str]]) -> list[dict]:
    return [dict(tokenizer(f"translate English to German: {source}", text_target=target)) for source, target in pairs]


class Trainer(transformers.Seq2SeqTrainer):
    def _get_eval_sampler(self, dataset: list[dict]) -> range:
        """The dev set is sorted already, and grouping would shuffle it."""
        return range(len(dataset))


def score(outcome: transformers.EvalPrediction) -> dict[str, float]:
    lines = tokenizer.batch_decode(np.maximum(outcome.predictions, 0), skip_special_tokens=True)
    bleu = sacrebleu.corpus_bleu(lines, [[target for _, target in read("dev")]]).score
    epochs.append((bleu, time.time() - psutil.Process().create_time()))
    return {"bleu": bleu}


with tempfile.TemporaryDirectory() as output:
    training = {"learning_rate": 1e-3, "num_train_epochs": 3, "train_sampling_strategy": "group_by_length"}
    validation = {"eval_strategy": "epoch", "per_device_eval_batch_size": 64, "predict_with_generate": True}
    validation |= {"generation_num_beams": 1, "generation_max_length": 100, "save_total_limit": 1}
    Trainer(
        model=model,
        args=arguments(output, "bf16", 48, save_strategy="epoch", **training, **validation),
        train_dataset=encoded(read("train")),
        eval_dataset=encoded(read("dev")),
        data_collator=transformers.DataCollatorForSeq2Seq(tokenizer, model),
        compute_metrics=score,
    ).train()
print(json.dumps(epochs))
