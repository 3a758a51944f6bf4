"""Times one `ida-nmt adapt` from start to end, and shows whether its memory stays flat.

python benchmarks/whole_run.py --project recipes/t5-small-en-fr/ida-nmt.toml [other flags of adapt]
"""

import json
import sys
import time

import numpy as np
from processes import IDA_NMT, watch

started = time.perf_counter()
output, memory = watch(IDA_NMT, "adapt", "--json", *sys.argv[1:])
seconds, result = time.perf_counter() - started, json.loads(output)

print(f"wall time: {seconds / 60:.1f} min")
print(f"training: {result['train_seconds'] / 60:.1f} min, {result['target_tokens']:,} target tokens")
print(f"validation: {result['validation_seconds'] / 60:.1f} min, {result['validation_seconds'] / seconds:.0%}")
print("peak GB in each tenth of the run:", *(f"{part.max():.2f}" for part in np.array_split(memory, 10)))
