"""One `adapt` run: check what is on disk, train, choose, save."""

import time
from dataclasses import asdict

from torch import Tensor

from ida_nmt.checkpoints.fisher_file import read_fisher
from ida_nmt.checkpoints.memory_rnn import MEMORY_RNN
from ida_nmt.checkpoints.tensors import Weights
from ida_nmt.corpus.generic_text import has_generic_text, require_generic_data
from ida_nmt.scoring.selection import Candidate, choose, out_of_patience, worth_keeping
from ida_nmt.stages.adapt import AdaptSettings
from ida_nmt.stages.adaptation.inheritance import carry_fisher
from ida_nmt.stages.adaptation.plan import Plan, TrainingData, make_plan, with_family_defaults
from ida_nmt.stages.adaptation.validation import Validation, dev_sets
from ida_nmt.stages.common import Result, open_base_model
from ida_nmt.stages.filter import ensure_filtered
from ida_nmt.stages.fisher import ensure_fisher
from ida_nmt.stages.generations import next_generation
from ida_nmt.stages.replay import Replay
from ida_nmt.stages.resuming import ResumableRun
from ida_nmt.training.checkpointed import train_with_checkpoints
from ida_nmt.training.ewc import Ewc
from ida_nmt.training.hardware import choose_device
from ida_nmt.training.loop import Trainer
from ida_nmt.training.translation import translation_task
from ida_nmt.workspace.configuration import Configuration
from ida_nmt.workspace.errors import NothingBetterError, UsageError
from ida_nmt.workspace.fingerprint import fingerprint
from ida_nmt.workspace.progress import log
from ida_nmt.workspace.project import AGREEMENT, GENERIC


def _candidates(checkpoints: list[Result]) -> list[Candidate]:
    return [Candidate(**checkpoint) for checkpoint in checkpoints]


class Adaptation:
    def __init__(self, configuration: Configuration, settings: AdaptSettings) -> None:
        self.configuration, self.project = configuration, configuration.project.only(settings.only)
        self.domains = [name for name, data in self.project.domains.items() if data.train]
        if not self.domains:
            raise UsageError("There is no domain to train on. Pass --domain NAME=CORPUS, or name one in ida-nmt.toml.")
        if settings.mix_ratio or (settings.budget is not None and not self.project.generic.dev):
            require_generic_data(self.project)
        self.device = choose_device(settings.device).type
        self.model = open_base_model(self.project)
        if settings.grow_slots and self.model.family is not MEMORY_RNN:
            raise UsageError("--grow-slots is for models from `train --arch memory-rnn`. Leave it out.")
        self.settings = with_family_defaults(settings, self.model.family.recipe)
        self.output = settings.output or next_generation(settings.first_folder(self.project), self.project)
        if self.model.path.resolve().is_relative_to(self.output):
            raise UsageError(f"{self.output} holds the model to adapt. Choose another --output.")
        self.resumable = ResumableRun(self.output, overwrite=settings.overwrite, flags=AdaptSettings.model_fields)

    def run(self) -> Result:
        settings = self.settings
        with self.resumable.claimed() as self.store:
            filtered = ensure_filtered(self.configuration)
            replay = Replay(self.configuration.project, self.model, filtered, self.device)
            sets = dev_sets(self.project, settings.dev_lines)
            if GENERIC not in sets and replay.uses_text and has_generic_text(self.project):
                sets = {AGREEMENT: replay.drift_set()} | sets
            domain_data = {name: filtered.fingerprint(name) for name in self.domains}
            budget = {"max_forgetting": settings.max_forgetting}  # it decides the choice, not the training
            inputs = settings.decisive("only", "fisher", *budget) | {
                "base_model": self.model.fingerprint,
                "training_data": fingerprint(domain_data, settings.mix_ratio and replay.fingerprint),
                "dev_data": fingerprint({name: [pair[:2] for pair in pairs] for name, pairs in sets.items()}),
            }
            self.resumable.check(inputs, budget)  # before any time goes into Fisher information
            fisher = None
            if settings.ewc_lambda:
                fisher = ensure_fisher(self.configuration, self.model, replay, settings.fisher, settings.device)
                inputs["fisher_information"] = fisher[1]["checksum"]
            if finished := self.resumable.finished(inputs, budget):
                return finished

            started = time.perf_counter()
            self.validation = Validation(self.model, sets, self.device, self.project.runs)
            self.base_seconds = time.perf_counter() - started
            if not self.resumable.begin(inputs):
                self.store.log("validation", asdict(self.validation.base))
            typography = self.validation.base_typography()
            data = TrainingData(self.domains, filtered, replay)
            plan = make_plan(settings, self.model, data, typography, self.device, self.store.folder)
            self.model = self.validation.model = plan.model  # from here on, with the grown vocabulary
            importance = fisher and self.model.padded(read_fisher(*fisher))
            self._train(plan, importance)
            funnel = {
                name: filtered.manifest["counts"].get(name, {}) | {"trained": plan.pairs[name]} for name in plan.pairs
            }
            return self._conclude(plan, importance, {"data": funnel, "inputs": inputs | budget})

    def _train(self, plan: Plan, importance: dict[str, Tensor] | None) -> None:
        settings, store = self.settings, self.store
        network = settings.placed(self.model.network(dropout=settings.dropout))
        distillation = plan.distillation(network)
        if importance and network.compute.checkpointing:  # memory is short, and F needs few digits
            importance.update((name, values.bfloat16()) for name, values in importance.items())
        # The anchor is taken here, before a resumed run replaces the base's weights.
        teacher = distillation.teacher if distillation and plan.teacher is plan.model else None
        ewc = Ewc(network, importance, settings.ewc_lambda or 0, teacher) if importance else None
        task = translation_task(network, settings.label_smoothing or 0, distillation)
        trainer = Trainer(task, plan.batches(), plan.schedule(self.validation.tokens), ewc)
        base = self.validation.base
        train_with_checkpoints(
            trainer,
            store,
            weights=lambda: self.model.weights_of(network),
            validate=lambda weights: asdict(self.validation.of_checkpoint(weights, store.step)),
            event="validation",
            worth_keeping=lambda checkpoints: [each.step for each in worth_keeping(_candidates(checkpoints), base)],
            reason_to_stop=lambda checkpoints: self._reason_to_stop(_candidates(checkpoints)),
            tensorboard=settings.board_folder(self.project, self.output),
        )

    def _reason_to_stop(self, checkpoints: list[Candidate]) -> str | None:
        settings, base = self.settings, self.validation.base
        if reason := out_of_patience([each.pooled_bleu for each in checkpoints], settings.patience):
            return reason
        budget = settings.budget if settings.stop_on_forgetting else None
        if budget is not None and any(each.worst_drop(base) > budget for each in checkpoints):
            return "the model has begun to forget"
        return None

    def _weights(self, step: int, share: float) -> Weights:
        checkpoint = self.store.weights(step)
        if share == 1:
            return checkpoint
        return {name: base.lerp_(checkpoint[name], share) for name, base in self.model.weights().items()}

    def _interpolate(self, step: int, share: float) -> Candidate | None:
        assert self.settings.budget is not None
        candidate = self.validation.of_interpolation(self._weights(step, share), step, share, self.settings.budget)
        self.store.log("validation", asdict(candidate) if candidate else {"step": step, "share": share, "bleu": None})
        return candidate

    def _conclude(self, plan: Plan, importance: Weights | None, details: Result) -> Result:
        base, counters = self.validation.base, self.store.record["counters"]
        started, checkpoint_seconds = time.perf_counter(), self.store.record.get("validation_seconds", 0)
        interpolate = None if self.settings.stop_on_forgetting else self._interpolate
        chosen = choose(_candidates(self.store.checkpoints), base, self.settings.budget, interpolate)
        result = {
            "steps": counters["step"],
            "target_tokens": counters["target_tokens"],
            "train_seconds": counters["train_seconds"],
            "validation_seconds": self.base_seconds + checkpoint_seconds + time.perf_counter() - started,
            "chosen": chosen and {"step": chosen.step, "share": chosen.share},
            "dev_bleu": {"base": base.bleu, "adapted": chosen and chosen.bleu},
        }
        if chosen is None:
            self.store.commit(ended=True)
            raise NothingBetterError(
                f"Nothing beat the base on the domains while losing at most {self.settings.budget:g} BLEU on each "
                "dev set, so no model was saved. Train longer, or raise --max-forgetting (which needs no retraining).",
                {"output": None, **result},
            )
        if chosen.domain_bleu <= base.domain_bleu:
            log.warning("The best checkpoint is no better than the base on the domains' dev sets.")
        details = details | {"domains": self.domains, "result": result}
        with self.resumable.publishing() as draft:
            self.model.save(draft, self._weights(chosen.step, chosen.share), details)
            if importance and self.settings.carry_fisher:
                carry_fisher(draft, plan, importance)
        return {"output": str(self.output), **result}
