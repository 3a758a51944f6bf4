"""Translation as a training task."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import partial

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from ida_nmt.checkpoints.folder import ModelFolder
from ida_nmt.corpus.pairs import Pair
from ida_nmt.corpus.words import text_length
from ida_nmt.models.networks import Network
from ida_nmt.models.transformer.loss import Targets
from ida_nmt.models.transformer.network import Example
from ida_nmt.text.protection import protect_pair
from ida_nmt.text.sentences import split_sentences
from ida_nmt.training.batching import token_batches
from ida_nmt.training.distillation import Distillation
from ida_nmt.training.gradient import Task
from ida_nmt.workspace.errors import IdaError
from ida_nmt.workspace.progress import log
from ida_nmt.workspace.streams import chunks

Texts = tuple[str, str]

_ENCODING_CHUNK = 2000  # bounds the tokenizer's memory
# Sentences are paired off only if none differs from its partner in length by more than this factor.
_MOST_UNEVEN = 2
# Tokenizers flatten 10⁶ to 106 and 1½ to 11/2.
_FLATTENED_NUMBER = re.compile(r"\d[²³¹⁰⁴-⁹⁻¼-¾⅐-⅞]")


def target_tokens(batch: Iterable[Example]) -> int:
    return sum(len(example.target) for example in batch)


def most_pairs_in(tokens: int) -> int:
    """A sample of this size fills `tokens` without repeats, unless its sentences are very short."""
    return max(1000, tokens // 5)


def _summed_loss(
    network: Network, smoothing: float, distillation: Distillation | None, batch: Sequence[Example]
) -> Tensor:
    return network(batch, smoothing, distillation and distillation.targets(batch))


def translation_task(
    network: Network, label_smoothing: float = 0.0, distillation: Distillation | None = None
) -> Task[Example]:
    loss = partial(_summed_loss, network, label_smoothing, distillation)
    seed, frugal = network.compute.seed, network.compute.checkpointing
    return Task(network=network, summed_loss=loss, count=target_tokens, seed_dropout=seed, frugal=frugal)


def translation_batches(examples: Iterable[Example], tokens: int, seed: int) -> Iterator[list[Example]]:
    return token_batches(examples, size=lambda example: len(example.target), tokens=tokens, seed=seed)


@torch.no_grad()
def perplexity(network: Network, batches: Iterable[Sequence[Example]]) -> float:
    network.eval()
    loss, tokens = 0.0, 0
    for batch in batches:
        logits = network.logits(batch)
        references = Targets.of([example.target for example in batch], logits.device).ids[:, 0]
        loss, tokens = loss + float(F.cross_entropy(logits, references, reduction="sum")), tokens + len(references)
    return math.exp(min(loss / tokens, 100))


def _sentence_pairs(pair: Pair, model: ModelFolder) -> list[Texts]:
    """A paragraph sentence by sentence, as it will be translated, if its sides line up."""
    sources = split_sentences(pair.source, model.source_lang)
    targets = split_sentences(pair.target, model.target_lang) if len(sources) > 1 else []
    if len(sources) == len(targets):
        texts = [(source.text, target.text) for source, target in zip(sources, targets, strict=True)]
        lengths = [sorted(map(text_length, both)) for both in texts]
        if all(longer <= _MOST_UNEVEN * shorter for shorter, longer in lengths):
            return texts
    return [(pair.source, pair.target)]


def as_the_model_reads(pairs: Iterable[Pair], model: ModelFolder) -> list[Texts]:
    protected = (protect_pair(*texts, model.alphabet) for pair in pairs for texts in _sentence_pairs(pair, model))
    return [texts for texts in protected if all(texts)]


def missing_characters(texts: Iterable[Texts], model: ModelFolder) -> dict[str, int]:
    """What the targets need and the vocabulary lacks, commonest first."""
    seen, missing = Counter[str](), Counter[str]()
    for _, target in texts:
        seen.update(target)
    for character, count in sorted(seen.items()):
        missing.update(dict.fromkeys(sorted(model.tokenizer.unwritable(character)), count))
    return dict(missing.most_common())


def encode_pairs(name: str, texts: Sequence[Texts], model: ModelFolder, max_subwords: int) -> list[Example]:
    """Leaves out pairs that are too long, and those that would teach the model to write <unk> or a wrong number."""
    tokenizer = model.tokenizer
    overhead = len(tokenizer.encode_sources([""])[0])  # the prefix and the end token
    limit = min(max_subwords, model.config.max_length - overhead)
    examples, dropped = [], Counter[str]()
    for chunk in chunks(texts, _ENCODING_CHUNK):
        sources = tokenizer.encode_sources([source for source, _ in chunk])
        targets = tokenizer.encode_targets([target for _, target in chunk])
        for (_, text), source, target in zip(chunk, sources, targets, strict=True):
            if max(len(source) - overhead, len(target) - 1) > limit:
                dropped[f"over {limit} subwords"] += 1
            elif tokenizer.unknown_id in target or _FLATTENED_NUMBER.search(text):
                dropped["with target characters that the model cannot write"] += 1
            else:
                examples.append(Example(np.array(source, np.int32), np.array(target, np.int32)))
    left_out = "".join(f"; {count:,} {reason} left out" for reason, count in dropped.items())
    if not examples:
        raise IdaError(f"{name}: no pair is usable{left_out}. Check the languages, or raise --max-subwords.")
    log.info("%s: %s pairs encoded%s", name, f"{len(examples):,}", left_out)
    return examples
