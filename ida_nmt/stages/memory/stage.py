"""One stage of Algorithm 1: grow the model before it, and train on the current domain's data alone."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np
import torch

from ida_nmt.checkpoints.file_names import weight_files
from ida_nmt.checkpoints.tensors import Weights, read_tensors, write_tensors
from ida_nmt.checkpoints.word_model import WordModel
from ida_nmt.corpus.labelled import Record
from ida_nmt.corpus.mixing import shuffled_forever
from ida_nmt.decoding.words import encoded, predictions
from ida_nmt.models.memory import growth
from ida_nmt.models.memory.seq2seq import Seq2Seq
from ida_nmt.models.transformer.network import Example
from ida_nmt.scoring.selection import out_of_patience
from ida_nmt.stages.memory.data import RecipeData
from ida_nmt.stages.memory.recipe import NO_MEMORY, Method, Recipe
from ida_nmt.stages.memory.start import Start
from ida_nmt.stages.resuming import ResumableRun
from ida_nmt.training.batching import token_batches
from ida_nmt.training.checkpointed import train_with_checkpoints
from ida_nmt.training.ewc import Ewc
from ida_nmt.training.fisher import estimate_fisher
from ida_nmt.training.gradient import Task
from ida_nmt.training.hardware import choose_dtype
from ida_nmt.training.loop import Schedule, Trainer
from ida_nmt.training.store import RunStore
from ida_nmt.training.translation import perplexity, translation_batches, translation_task
from ida_nmt.workspace.fingerprint import fingerprint, fingerprint_files
from ida_nmt.workspace.progress import log

_FISHER = "fisher.safetensors"
_DEV_BATCH_TOKENS = 2048


@dataclass(frozen=True)
class Stage:
    """Without a `parent`, a new model, which may learn several domains together."""

    seed: int
    domains: tuple[str, ...]
    method: Method
    parent: "Stage | None" = None

    @property
    def history(self) -> tuple[str, ...]:
        return (*self.parent.history, *self.domains) if self.parent else self.domains

    @property
    def name(self) -> str:
        suffix = f"={self.method}" if self.parent else f"={NO_MEMORY}" * (NO_MEMORY in self.method.options)
        return f"seed-{self.seed}/{(',' if self.parent else '+').join(self.history)}{suffix}"


def _best(checkpoints: list[dict[str, Any]]) -> dict[str, Any]:
    return max(checkpoints, key=lambda checkpoint: checkpoint["dev"])


class StageTraining:
    def __init__(self, stage: Stage, recipe: Recipe, data: RecipeData, models: Path, device: torch.device) -> None:
        self.stage, self.recipe, self.data, self.device = stage, recipe, data, device
        self.folder, self.parent_folder = models / stage.name, stage.parent and models / stage.parent.name
        self.train, self.dev = (
            [record for name in stage.domains for record in data.splits(name)[split]] for split in ("train", "dev")
        )

    def _inputs(self) -> dict[str, Any]:
        method, unused = self.stage.method, set()
        if method.kind != "EWC":
            unused.add("ewc_lambda")
        if not {"M", "H"} & method.options:
            unused.add("new_slots")
        return {
            **self.recipe.model.model_dump(exclude=unused),
            **self.recipe.training.model_dump(exclude=unused),
            "data": fingerprint(self.train, self.dev, self.data.labels),
            "vectors": self.data.vectors_fingerprint,
            "earlier_model": self.parent_folder and fingerprint_files(weight_files(self.parent_folder)),
        }

    def run(self, overwrite: bool) -> None:
        """Does nothing if its model is there, unless it is to `overwrite` it."""
        resumable, inputs = ResumableRun(self.folder, overwrite=overwrite, flags=()), self._inputs()
        with resumable.claimed() as store:
            if resumable.finished(inputs, {}):
                return
            log.info("Training %s.", self.stage.name)
            resumable.begin(inputs)
            parent = WordModel.load(self.parent_folder) if self.parent_folder else None
            start = Start(self.recipe.model, self.data, self.train, self.stage.method, self._seed)
            model = start.model(parent, self.stage.history)
            model.network.to(self.device).compute.dtype = choose_dtype(self.recipe.training.precision, self.device)
            if parent and "frozen" in self.stage.method.options:
                growth.freeze(model.network, parent.network.state_dict())
            has_penalty = self.parent_folder and self.stage.method.kind == "EWC"
            earlier = read_tensors(self.parent_folder / _FISHER) if self.parent_folder and has_penalty else {}
            fisher = growth.padded(earlier, model.network.config)
            best = self._train(model, store, fisher if earlier else None)
            model.network.load_state_dict(store.weights(best["step"]))
            with resumable.publishing() as draft:
                model.save(draft, {"inputs": inputs, "result": store.record["counters"] | {"best": best}})
                if has_penalty or not parent:  # the next stage will not have this one's data
                    own, _ = estimate_fisher(self._task(model), self._batches(model), self.recipe.training.fisher_steps)
                    write_tensors(draft / _FISHER, {name: fisher[name] + own[name] for name in own})

    @property
    def _seed(self) -> int:
        """The same for all methods, so that they differ in nothing else; but new weights never copy old ones."""
        return int(np.random.SeedSequence([self.stage.seed, len(self.stage.history)]).generate_state(1)[0])

    def _task(self, model: WordModel) -> Task[Any]:
        network = model.network
        if isinstance(network, Seq2Seq):
            return translation_task(network)
        return Task(network=network, summed_loss=network, count=len, unit="pairs", seed_dropout=network.compute.seed)

    def _examples(self, model: WordModel, records: list[Record]) -> list[Any]:
        examples = encoded(model, records)
        return examples if model.labels else [Example(*example[:2]) for example in examples]

    def _batches(self, model: WordModel) -> Iterator[list[Any]]:
        return token_batches(
            shuffled_forever(self._examples(model, self.train), self._seed),
            size=lambda _: 1,
            tokens=self.recipe.training.batch_size,
            seed=self._seed,
            length=lambda example: max(len(example.source), len(example.target)),
        )

    def _dev_score(self, model: WordModel) -> float:
        """Accuracy; or for dialogue, whose BLEU is too noisy to choose by, minus the perplexity."""
        if isinstance(model.network, Seq2Seq):
            return -perplexity(
                model.network, translation_batches(self._examples(model, self.dev), _DEV_BATCH_TOKENS, 0)
            )
        return fmean(
            label == record.label for label, record in zip(predictions(model, self.dev), self.dev, strict=True)
        )

    def _train(self, model: WordModel, store: RunStore, fisher: Weights | None) -> dict[str, Any]:
        """With a fresh optimiser. Returns the best epoch's checkpoint."""
        settings = self.recipe.training
        epoch = math.ceil(len(self.train) / settings.batch_size)
        schedule = Schedule(
            steps=epoch * settings.epochs, checkpoint_interval=epoch, lr=settings.lr, clip_norm=5, seed=self._seed
        )
        ewc = Ewc(model.network, fisher, settings.ewc_lambda) if fisher else None
        trainer = Trainer(self._task(model), self._batches(model), schedule, ewc)
        train_with_checkpoints(
            trainer,
            store,
            weights=lambda: {name: weight.cpu() for name, weight in model.network.state_dict().items()},
            validate=lambda _: {"dev": self._dev_score(model)},
            event="dev",
            worth_keeping=lambda checkpoints: [_best(checkpoints)["step"]],
            reason_to_stop=lambda checkpoints: out_of_patience(
                [each["dev"] for each in checkpoints], settings.patience
            ),
        )
        return _best(store.checkpoints)
