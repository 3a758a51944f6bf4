"""The models behind the rows of a table, and their scores."""

from collections.abc import Iterable
from functools import cache, partial
from pathlib import Path
from statistics import fmean

import numpy as np

from ida_nmt.checkpoints.word_model import WordModel
from ida_nmt.decoding.words import attention_by_block, predictions
from ida_nmt.experiments.runner import finish_all, replacing_if_need_be
from ida_nmt.models.memory.growth import count_weights
from ida_nmt.scoring import word_metrics
from ida_nmt.scoring.bootstrap import Estimate, mean, paired_estimates
from ida_nmt.scoring.metrics import Scorer, Statistics
from ida_nmt.stages.common import Result
from ida_nmt.stages.memory.data import RecipeData
from ida_nmt.stages.memory.recipe import NO_MEMORY, SEQUENTIAL, Method, Recipe, Table
from ida_nmt.stages.memory.stage import Stage, StageTraining
from ida_nmt.text.words import split_words
from ida_nmt.training.hardware import choose_device
from ida_nmt.workspace.fingerprint import fingerprint_files
from ida_nmt.workspace.machine import DeviceName
from ida_nmt.workspace.project import DOMAIN_MEAN
from ida_nmt.workspace.storage import cached


def stages_of(name: str, domains: tuple[str, ...], seed: int) -> list[Stage]:
    """In the order of training. All methods start from the same first model."""
    method = Method.parse(name)
    fresh = partial(Stage, seed, method=Method("source", method.options & {NO_MEMORY}))
    if method.kind == "in-domain":
        return [fresh((domain,)) for domain in domains]
    stages = [fresh({"target": domains[-1:], "multi-task": domains}.get(method.kind, domains[:1]))]
    for domain in domains[1:] if method.kind in SEQUENTIAL else ():
        stages.append(Stage(seed, (domain,), method, stages[-1]))
    return stages


def _described(estimate: Estimate) -> Result:
    return {"score": estimate.value, "interval": list(estimate.interval)}


class Sequences:
    def __init__(self, recipe: Recipe, folder: Path, split: str, device: DeviceName) -> None:
        self._recipe, self._split, self._device = recipe, split, choose_device(device)
        self._data, self._models, self._cache = RecipeData(recipe), folder / "models", folder / "cache"
        vectors = self._data.vectors
        self._metrics: dict[str, Scorer] = {"accuracy": word_metrics.accuracy()}
        if not self._data.labels:
            self._metrics = {"BLEU-2": word_metrics.bleu2()}
            self._metrics |= {"W2V-Sim": word_metrics.vector_similarity(vectors)} if vectors else {}
        self._trained: set[Stage] = set()
        self._outcomes: dict[tuple[Stage, str], Result] = {}
        self._statistics = cache(self._sentence_statistics)  # rows and tables share stages

    def finish(self, tables: Iterable[Table], overwrite: bool) -> None:
        needed: dict[Stage, dict[str, None]] = {}
        for seed in self._recipe.seeds:
            for table in tables:
                for stage in (stage for method in table.methods for stage in stages_of(method, table.domains, seed)):
                    needed.setdefault(stage, {}).update(dict.fromkeys(table.domains))
        finish_all(
            {stage.name: partial(self._finish, stage, needed[stage], overwrite) for stage in needed}, self._models
        )

    def _finish(self, stage: Stage, scored: Iterable[str], overwrite: bool) -> None:
        if stage.parent and stage.parent not in self._trained:
            self._finish(stage.parent, (), overwrite)
        replacing_if_need_be(StageTraining(stage, self._recipe, self._data, self._models, self._device).run, overwrite)
        self._trained.add(stage)
        for domain in scored:
            self._outcomes[stage, domain] = self._outcome(self._models / stage.name, domain)

    def _outcome(self, folder: Path, domain: str) -> Result:
        records = self._data.splits(domain)[self._split]
        files = fingerprint_files([folder / "model.safetensors", folder / "words.json"])

        def outcome() -> Result:
            model = WordModel.load(folder)
            model.turn_to(domain if domain in model.domains else model.domains[-1])
            model.network.to(self._device)
            return {
                "answers": predictions(model, records),
                "attention": attention_by_block(model, records),
                "weights": count_weights(model.network.config),
            }

        return dict(cached(self._cache, (files, domain, records), outcome))

    def _sentence_statistics(self, metric: str, stage: Stage, domain: str) -> Statistics:
        records = self._data.splits(domain)[self._split]
        references = [record.label or " ".join(split_words(record.second)) for record in records]
        return self._metrics[metric].statistics(self._outcomes[stage, domain]["answers"], references)

    def _final_scores(self, table: Table, metric: str, domain: str) -> dict[str, Estimate]:
        seeds, systems = self._recipe.seeds, {}
        for method in table.methods:
            for seed in seeds:
                stages = stages_of(method, table.domains, seed)
                stage = stages[table.domains.index(domain) if method.startswith("in-domain") else -1]
                systems[f"{method} {seed}"] = self._statistics(metric, stage, domain)
        estimates = paired_estimates(self._metrics[metric], systems, table.domains.index(domain))
        return {
            method: word_metrics.over_seeds([estimates[f"{method} {seed}"] for seed in seeds])
            for method in table.methods
        }

    def _course(self, table: Table, method: str) -> Result:
        """Of a method that takes the domains in turn: every domain's score after every stage, and the attention."""
        runs = [stages_of(method, table.domains, seed) for seed in self._recipe.seeds]

        def score(metric: str, stages: Iterable[Stage], domain: str) -> float:
            return fmean(self._metrics[metric].score(self._statistics(metric, each, domain).sum(0)) for each in stages)

        matrices = {
            metric: [
                {domain: score(metric, stages, domain) for domain in table.domains}
                for stages in zip(*runs, strict=True)
            ]
            for metric in self._metrics
        }
        attention = {
            domain: np.mean([self._outcomes[stages[-1], domain]["attention"] for stages in runs], 0).tolist()
            for domain in table.domains
        }
        forgetting = {metric: word_metrics.average_forgetting(rows, table.domains) for metric, rows in matrices.items()}
        return {"by_stage": matrices, "forgetting": forgetting, "attention": attention}

    def fill(self, table: Table) -> Result:
        rows: dict[str, Result] = {}
        for method in table.methods:
            last = stages_of(method, table.domains, self._recipe.seeds[0])[-1]
            weights = self._outcomes[last, table.domains[0]]["weights"]
            rows[method] = {"model": str(self._models / last.name), "weights": weights, "scores": {}}
            rows[method] |= self._course(table, method) if last.parent else {}
        for metric in self._metrics:
            scores = {domain: self._final_scores(table, metric, domain) for domain in table.domains}
            scores[DOMAIN_MEAN] = {method: mean(each[method] for each in scores.values()) for method in table.methods}
            for domain, estimates in scores.items():
                for method, estimate in estimates.items():
                    cell = rows[method]["scores"].setdefault(metric, {})[domain] = _described(estimate)
                    if method != table.reference and table.reference in estimates:
                        difference = estimate - estimates[table.reference]
                        cell["difference"] = _described(difference) | {"p": word_metrics.one_tailed_p(difference)}
        return {"domains": list(table.domains), "reference": table.reference, "rows": rows}
