"""What an `adapt` run trains on, and for how long."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from ida_nmt.checkpoints.family import Recipe
from ida_nmt.checkpoints.folder import ModelFolder
from ida_nmt.corpus.mixing import mix, sample
from ida_nmt.corpus.typography import Typography
from ida_nmt.models.transformer.network import Example
from ida_nmt.stages.adapt import AdaptSettings
from ida_nmt.stages.filter import Filtered
from ida_nmt.training.loop import Schedule
from ida_nmt.training.translation import encode_pairs, most_pairs_in, target_tokens, translation_batches
from ida_nmt.workspace.progress import log
from ida_nmt.workspace.project import GENERIC

# A default run sees no more target tokens than this: about half an hour of t5-small on two slow cores.
_MOST_TOKENS = {"cpu": 800_000, "cuda": 40_000_000}
# Decoding a token takes about a third as long as training on one. This spacing, with the base's
# validation and a few interpolations on top, keeps validation under a quarter of the run.
_TRAINED_PER_VALIDATED_TOKEN = 2.5
_MOST_CHECKPOINTS = 20


def with_family_defaults(settings: AdaptSettings, recipe: Recipe) -> AdaptSettings:
    keys = ("lr", "decay", "label_smoothing", "ewc_lambda")
    return settings.model_copy(update={key: getattr(recipe, key) for key in keys if getattr(settings, key) is None})


@dataclass(frozen=True)
class Plan:
    settings: AdaptSettings
    recipe: Recipe
    domain: list[Example]
    generic: list[Example]
    steps: int

    def batches(self) -> Iterator[list[Example]]:
        settings = self.settings
        stream = mix(self.domain, self.generic, settings.mix_ratio, settings.seed)
        return translation_batches(stream, settings.batch_tokens, settings.seed)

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
            warmup_share=self.recipe.warmup_share,
            decay=bool(settings.decay),
            max_seconds=settings.max_minutes and 60 * settings.max_minutes,
            accumulate=settings.accumulate,
            seed=settings.seed,
        )


def make_plan(
    settings: AdaptSettings, model: ModelFolder, filtered: Filtered, typography: Typography, device: str
) -> Plan:
    recipe, ratio = model.family.recipe, settings.mix_ratio
    step_tokens = settings.batch_tokens * settings.accumulate
    most_steps = settings.max_steps or math.ceil(_MOST_TOKENS["cuda" if settings.max_minutes else device] / step_tokens)
    # Pairs beyond this number could never be reached, so they are not encoded or held.
    reachable = most_pairs_in(most_steps * step_tokens)

    sizes = {name: counts["kept"] for name, counts in filtered.manifest["counts"].items() if name != GENERIC}
    share = min(1.0, reachable / max(sum(sizes.values()), 1))
    domain: list[Example] = []
    for name, size in sizes.items():
        pairs = sample(filtered.pairs(name), math.ceil(size * share), settings.seed)
        domain += encode_pairs(name, pairs, model, settings.max_subwords)

    generic: list[Example] = []
    tokens_a_pass = float(target_tokens(domain))
    if ratio:
        wanted = min(math.ceil(ratio * settings.upsample * len(domain)), reachable)
        pairs = sample(filtered.pairs(GENERIC), wanted, settings.seed)
        if settings.keep_typography and typography.habits:
            log.info("Generic targets take the base's marks: %s", " ".join(map(repr, typography.habits.values())))
            pairs = [pair._replace(target=typography.apply(pair.target)) for pair in pairs]
        generic = encode_pairs(GENERIC, pairs, model, settings.max_subwords)
        tokens_a_pass += ratio * len(domain) * target_tokens(generic) / len(generic)

    steps = settings.max_steps or min(math.ceil(recipe.passes * tokens_a_pass / step_tokens), most_steps)
    passes = steps * step_tokens / tokens_a_pass
    repeats = f", and each generic pair {passes * ratio * len(domain) / len(generic):.1f} times" if generic else ""
    log.info("Up to %s steps: each domain pair is seen %.1f times%s.", f"{steps:,}", passes, repeats)
    return Plan(settings, recipe, domain, generic, steps)
