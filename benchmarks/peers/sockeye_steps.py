"""`sockeye-train`, version 2 or 3, which prints the target tokens of each update once it is done."""

import sys

from sockeye import train, training

trainer = getattr(training, "GluonEarlyStoppingTrainer", None) or training.EarlyStoppingTrainer
step = trainer._step


def reporting_step(self, batch):
    outcome = step(self, batch)
    tokens = (batch.labels["target_label"] != 0).sum()
    if "mxnet" in sys.modules:
        sys.modules["mxnet"].nd.waitall()  # it computes in the background
        tokens = tokens.asscalar()
    print(f"update of {int(tokens)} tokens", flush=True)
    return outcome


trainer._step = reporting_step
train.main()
