"""Translates a file in one call of CTranslate2, in int8 at beam 4: with its default threads, or a replica a core."""

import os
import sys
from pathlib import Path

import ctranslate2
import tokenizers

folder, file, threads = sys.argv[1:]
tokenizer = tokenizers.Tokenizer.from_file(f"{folder}/tokenizer.json")
replicas = {"inter_threads": len(os.sched_getaffinity(0)), "intra_threads": 1} if threads == "replicas" else {}
lines = [f"translate English to German: {line}" for line in Path(file).read_text().split("\n")[:-1]]
results = ctranslate2.Translator(folder, compute_type="int8", **replicas).translate_batch(
    [encoding.tokens for encoding in tokenizer.encode_batch(lines)], beam_size=4, max_batch_size=32
)
for result in results:
    print(tokenizer.decode(list(map(tokenizer.token_to_id, result.hypotheses[0]))))
