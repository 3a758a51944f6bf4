"""What an `adapt` run trains on, and for how long."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from ida_nmt.checkpoints.family import Recipe
from ida_nmt.checkpoints.file_names import CARRIED
from ida_nmt.checkpoints.fisher_file import read_fisher_manifest
from ida_nmt.checkpoints.folder import ModelFolder
from ida_nmt.checkpoints.growth import GrownModel, WithMoreSlots
from ida_nmt.corpus.mixing import mix, sample
from ida_nmt.corpus.pairs import Pair
from ida_nmt.corpus.typography import Typography
from ida_nmt.models.networks import Network
from ida_nmt.models.transformer.network import Example
from ida_nmt.stages.adapt import AdaptSettings
from ida_nmt.stages.adaptation.reminders import WordCounts, count_words, reminder_sources
from ida_nmt.stages.filter import Filtered
from ida_nmt.stages.replay import Replay
from ida_nmt.training.distillation import Distillation
from ida_nmt.training.loop import Schedule
from ida_nmt.training.translation import (
    Texts,
    as_the_model_reads,
    encode_pairs,
    missing_characters,
    most_pairs_in,
    target_tokens,
    translation_batches,
)
from ida_nmt.workspace.progress import log
from ida_nmt.workspace.project import GENERIC

# A default run sees no more target tokens than this: about half an hour of t5-small on two slow cores.
_MOST_TOKENS = {"cpu": 800_000, "cuda": 40_000_000}
# Decoding a token takes about a third as long as training on one. This spacing, with the base's
# validation and a few interpolations on top, keeps validation under a quarter of the run.
_TRAINED_PER_VALIDATED_TOKEN = 2.5
_MOST_CHECKPOINTS = 20
_REMINDER_PASSES = 2  # over the domain data, before a reminder repeats
_MOST_REMINDERS = {"cpu": 2_000, "cuda": 50_000}


def with_family_defaults(settings: AdaptSettings, recipe: Recipe) -> AdaptSettings:
    keys = ("lr", "decay", "label_smoothing", "dropout", "ewc_lambda")
    return settings.model_copy(update={key: getattr(recipe, key) for key in keys if getattr(settings, key) is None})


@dataclass(frozen=True)
class Plan:
    settings: AdaptSettings
    teacher: ModelFolder  # the base, with any characters that the targets need
    model: ModelFolder  # and with any new slots
    domain: list[Example]
    generic: list[Example]
    reminders: list[Example]
    word_counts: list[WordCounts]  # of the earlier domains and of these
    steps: int
    pairs: dict[str, int]  # how many are trained on, by corpus

    def batches(self) -> Iterator[list[Example]]:
        settings = self.settings
        stream = mix(self.domain, self.generic, settings.mix_ratio, settings.seed, self.reminders)
        return translation_batches(stream, settings.batch_tokens, settings.seed)

    def distillation(self, student: Network) -> Distillation | None:
        settings, model = self.settings, self.teacher
        if not self.generic or (not settings.distill and settings.replay_weight == 1):
            return None
        teacher = model.network().to(student.output_weight.device)
        teacher.compute.dtype = student.compute.dtype
        # The base writes <unk> for the characters that were added since, and their new rows are only a guess.
        ignored = {model.tokenizer.unknown_id, *map(model.tokenizer.target_id, model.added_characters)}
        ignored |= {model.config.frozen_id} - {None}  # type: ignore[arg-type]
        return Distillation(
            teacher, settings.distill, settings.replay_weight, sorted(ignored), student.compute.checkpointing
        )

    def schedule(self, validation_tokens: int) -> Schedule:
        settings = self.settings
        assert settings.lr is not None
        tokens = self.steps * settings.batch_tokens * settings.accumulate
        affordable = int(tokens / (_TRAINED_PER_VALIDATED_TOKEN * validation_tokens))
        checkpoints = min(max(affordable, 1), _MOST_CHECKPOINTS)
        return Schedule(
            steps=self.steps,
            checkpoint_interval=settings.checkpoint_interval or math.ceil(self.steps / checkpoints),
            lr=settings.lr,
            warmup_steps=settings.warmup_steps,
            warmup_share=self.model.family.recipe.warmup_share if settings.warmup_steps is None else 0,
            decay=bool(settings.decay),
            max_seconds=settings.max_minutes and 60 * settings.max_minutes,
            accumulate=settings.accumulate,
            seed=settings.seed,
        )


@dataclass(frozen=True)
class TrainingData:
    domains: Sequence[str]
    filtered: Filtered
    replay: Replay


def _training_texts(
    settings: AdaptSettings, model: ModelFolder, data: TrainingData, typography: Typography, reachable: int
) -> dict[str, list[Texts]]:
    """No more than `reachable` domain pairs, and as many generic ones, are held: a run could not get to more."""
    filtered = data.filtered
    sizes = {
        name: min(filtered.manifest["counts"][name]["kept"], settings.domain_pairs or math.inf) for name in data.domains
    }
    share = min(1.0, reachable / max(sum(sizes.values()), 1))
    texts = {
        name: as_the_model_reads(sample(filtered.pairs(name), math.ceil(size * share), settings.seed), model)
        for name, size in sizes.items()
    }
    if settings.mix_ratio:
        wanted = math.ceil(settings.mix_ratio * settings.upsample * sum(map(len, texts.values())))
        seed = settings.seed if settings.sample_seed is None else settings.sample_seed
        generic = as_the_model_reads(data.replay.sample(min(wanted, reachable), seed), model)
        if settings.keep_typography and typography.habits:
            log.info("Generic targets take the base's marks: %s", " ".join(map(repr, typography.habits.values())))
            generic = [(source, typography.apply(target)) for source, target in generic]
        texts[GENERIC] = generic
    return texts


def _able_to_write(model: ModelFolder, texts: dict[str, list[Texts]], folder: Path) -> ModelFolder:
    missing = missing_characters((each for some in texts.values() for each in some), model)
    if not missing:
        return model
    shown = " ".join(character for character in missing if character.isprintable())[:80]
    log.info("Adding %d characters that the targets need and the vocabulary lacks: %s", len(missing), shown)
    return GrownModel(model, missing, folder)


def _reminders(
    settings: AdaptSettings, base: ModelFolder, replay: Replay, texts: dict[str, list[Texts]], most: int
) -> tuple[list[Texts], list[WordCounts]]:
    """Of the base's earlier domains; and their word counts, with those of the new ones added."""
    earlier = (read_fisher_manifest(base.path / CARRIED, base) or {}).get("word_counts", [])
    sources = {name: [source for source, _ in some] for name, some in texts.items()}
    generic = sources.pop(GENERIC, [])
    size = min(most, math.ceil(_REMINDER_PASSES * settings.mix_ratio * sum(map(len, sources.values()))))
    made_up = reminder_sources(earlier, generic, base, size, settings.seed)
    translated = replay.translated(made_up, "reminders of earlier domains") if made_up else []
    reminders = as_the_model_reads((Pair(*pair) for pair in translated if not pair[1].flags), base)
    return reminders, earlier + [count_words(some, base) for some in sources.values()]


def make_plan(
    settings: AdaptSettings, base: ModelFolder, data: TrainingData, typography: Typography, device: str, work: Path
) -> Plan:
    recipe, ratio = base.family.recipe, settings.mix_ratio
    step_tokens = settings.batch_tokens * settings.accumulate
    most_steps = settings.max_steps or math.ceil(_MOST_TOKENS["cuda" if settings.max_minutes else device] / step_tokens)
    texts = _training_texts(settings, base, data, typography, most_pairs_in(most_steps * step_tokens))
    model = _able_to_write(base, texts, work / "grown")
    examples = {name: encode_pairs(name, some, model, settings.max_subwords) for name, some in texts.items()}
    pairs = {name: len(some) for name, some in examples.items()}
    generic = [example._replace(rehearsed=True) for example in examples.pop(GENERIC, [])]
    domain = [example for some in examples.values() for example in some]
    made_up, word_counts = _reminders(settings, base, data.replay, texts, _MOST_REMINDERS[device])
    encoded = encode_pairs("reminders", made_up, model, settings.max_subwords) if made_up else []
    reminders = [example._replace(rehearsed=True) for example in encoded]

    rehearsed_length = sum(target_tokens(some) / len(some) for some in (generic, reminders) if some)
    tokens_a_pass = target_tokens(domain) + ratio * len(domain) * rehearsed_length
    steps = settings.max_steps or min(math.ceil(recipe.passes * tokens_a_pass / step_tokens), most_steps)
    passes = steps * step_tokens / tokens_a_pass
    repeats = f", and each generic pair {passes * ratio * len(domain) / len(generic):.1f} times" if generic else ""
    log.info("Up to %s steps: each domain pair is seen %.1f times%s.", f"{steps:,}", passes, repeats)
    slots = settings.grow_slots
    student = WithMoreSlots(model, slots, settings.seed, work / "slots") if slots else model
    return Plan(settings, model, student, domain, generic, reminders, word_counts, steps, pairs)
