"""Translation as a training task."""

from collections import Counter
from collections.abc import Iterable, Iterator
from functools import partial

import numpy as np

from ida_nmt.checkpoints.folder import ModelFolder
from ida_nmt.corpus.pairs import Pair
from ida_nmt.models.transformer.network import Example, Transformer
from ida_nmt.training.batching import token_batches
from ida_nmt.training.gradient import Task
from ida_nmt.workspace.errors import IdaError
from ida_nmt.workspace.progress import log
from ida_nmt.workspace.streams import chunks

_ENCODING_CHUNK = 2000  # bounds the tokenizer's memory


def target_tokens(batch: Iterable[Example]) -> int:
    return sum(len(example.target) for example in batch)


def most_pairs_in(tokens: int) -> int:
    """A sample of this size fills `tokens` without repeats, unless its sentences are very short."""
    return max(1000, tokens // 5)


def translation_task(network: Transformer, label_smoothing: float = 0.0) -> Task[list[Example]]:
    return Task(
        network=network,
        summed_loss=partial(network, label_smoothing=label_smoothing),
        count=target_tokens,
        seed_dropout=network.compute.seed,
    )


def translation_batches(examples: Iterable[Example], tokens: int, seed: int) -> Iterator[list[Example]]:
    return token_batches(examples, size=lambda example: len(example.target), tokens=tokens, seed=seed)


def encode_pairs(name: str, pairs: Iterable[Pair], model: ModelFolder, max_subwords: int) -> list[Example]:
    """Leaves out pairs that are too long, and those that would teach the model to write <unk>."""
    tokenizer = model.tokenizer
    overhead = len(tokenizer.encode_sources([""], model.prefix)[0])  # the prefix and the end token
    limit = min(max_subwords, model.config.max_length - overhead)
    examples, dropped = [], Counter[str]()
    for chunk in chunks(pairs, _ENCODING_CHUNK):
        sources = tokenizer.encode_sources([pair.source for pair in chunk], model.prefix)
        targets = tokenizer.encode_targets([pair.target for pair in chunk])
        for source, target in zip(sources, targets, strict=True):
            if max(len(source) - overhead, len(target) - 1) > limit:
                dropped[f"over {limit} subwords"] += 1
            elif tokenizer.unknown_id in target:
                dropped["with target characters that the model lacks"] += 1
            else:
                examples.append(Example(np.array(source, np.int32), np.array(target, np.int32)))
    left_out = "".join(f"; {count:,} {reason} left out" for reason, count in dropped.items())
    if not examples:
        raise IdaError(f"{name}: no pair is usable{left_out}. Check the languages, or raise --max-subwords.")
    log.info("%s: %s pairs encoded%s", name, f"{len(examples):,}", left_out)
    return examples
