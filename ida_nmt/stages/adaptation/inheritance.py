"""What an adapted model passes on, so that it can take a new domain without the data of its earlier ones."""

from pathlib import Path

import torch

from ida_nmt.checkpoints.file_names import CARRIED
from ida_nmt.checkpoints.fisher_file import write_fisher
from ida_nmt.checkpoints.folder import ModelFolder
from ida_nmt.checkpoints.tensors import Weights
from ida_nmt.corpus.mixing import shuffled_forever
from ida_nmt.stages.adaptation.plan import Plan
from ida_nmt.training.fisher import estimate_fisher
from ida_nmt.training.translation import translation_batches, translation_task

_MOST_STEPS, _BATCH_TOKENS = 50, 256
# Generic data is rehearsed again in every generation. Of earlier domains there are only reminders.
_DOMAIN_WEIGHT = 2


def carry_fisher(folder: Path, plan: Plan, inherited: Weights) -> None:
    """Adds to the model in `folder` the Fisher information that it was trained under, plus that of its domains.

    With it go the counts from which reminders of all those domains are made.
    """
    settings, model = plan.settings, ModelFolder(str(folder))
    task = translation_task(settings.placed(model.network()))
    batches = translation_batches(shuffled_forever(plan.domain, settings.seed), _BATCH_TOKENS, settings.seed)
    steps = min(_MOST_STEPS, plan.steps)
    own, _ = estimate_fisher(task, batches, steps)
    total = {name: inherited[name].add(own[name], alpha=_DOMAIN_WEIGHT).to(torch.bfloat16) for name in own}
    details = {"model": "the adapted model", "domain_steps": steps, "word_counts": plan.word_counts}
    write_fisher(folder / CARRIED, total, model, details)
