"""Translates a file with transformers' `generate`: beam 4, bf16, in batches sorted by length."""

import sys
from pathlib import Path

import torch
import transformers

name, file, size = sys.argv[1], Path(sys.argv[2]), int(sys.argv[3])
tokenizer = transformers.AutoTokenizer.from_pretrained(name)
model = transformers.AutoModelForSeq2SeqLM.from_pretrained(name, dtype=torch.bfloat16)
lines, done = file.read_text().split("\n")[:-1], {}
by_length = sorted(set(lines), key=len)
for start in range(0, len(by_length), size):
    batch = by_length[start : start + size]
    inputs = tokenizer([f"translate English to German: {line}" for line in batch], padding=True, return_tensors="pt")
    ids = model.generate(**inputs, num_beams=4, early_stopping=True, max_new_tokens=3 * inputs.input_ids.shape[1] + 16)
    done |= zip(batch, tokenizer.batch_decode(ids, skip_special_tokens=True), strict=True)
print(*map(done.get, lines), sep="\n")
