"""Search over ids: by CTranslate2 for a Transformer, and by our own beam search for a memory RNN."""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import ctranslate2

from ida_nmt.checkpoints.family import Tensors
from ida_nmt.checkpoints.model import Model
from ida_nmt.text.tokenizers import Tokenizer
from ida_nmt.workspace.errors import UsageError, first_line
from ida_nmt.workspace.machine import usable_threads
from ida_nmt.workspace.progress import log
from ida_nmt.workspace.streams import ahead, fill

if TYPE_CHECKING:
    from ida_nmt.checkpoints.folder import ModelFolder

Sources = list[list[int]]
Beams = Iterator[tuple[int, list[list[int]]]]  # the index of a source, and its hypotheses, best first

# Source tokens times beams in one batch.
_BATCH_TOKENS = {"cpu": 2048, "cuda": 16384}


def _batches(sources: Sources, tokens: int) -> Iterator[tuple[list[int], Sources]]:
    longest_first = sorted(range(len(sources)), key=lambda index: -len(sources[index]))
    for batch in fill(longest_first, lambda index: len(sources[index]), tokens):
        yield batch, [sources[index] for index in batch]


def _most_tokens(sources: Sources, model: Model) -> int:
    return min(3 * max(map(len, sources)) + 16, model.limits.max_length)


class Ct2Search:
    def __init__(self, model: Model, tokenizer: Tokenizer, weights: Tensors | None, device: str, precision: str):
        self._model, self._tokenizer = model, tokenizer
        with model.as_ctranslate2(weights) as folder:
            try:
                self._start(folder, device, precision)
            except (RuntimeError, ValueError) as error:
                if device == "cpu":
                    raise UsageError(f"{first_line(error)} Choose another --compute-type.") from error
                # CTranslate2 and torch may be built for different versions of CUDA.
                log.warning("CTranslate2 cannot use the GPU (%s); decoding on the CPU.", first_line(error))
                self._start(folder, "cpu", precision)

    def _start(self, folder: Path, device: str, precision: str) -> None:
        threads = usable_threads()
        self._ct2 = ctranslate2.Translator(
            str(folder),
            device=device,
            compute_type=precision,
            inter_threads=threads if device == "cpu" else 1,  # a replica a core beats threads within one
            intra_threads=1,
            max_queued_batches=-1,
        )
        if torch := sys.modules.get("torch"):
            torch.set_num_threads(threads)  # the two share OpenMP, which is now set to one thread
        self._ct2.translate_batch([["</s>"]], max_decoding_length=1)

    def __call__(self, sources: Sources, beam_size: int) -> Beams:
        replicas = self._ct2.num_translators
        # A small job is still spread over all the replicas.
        tokens = min(_BATCH_TOKENS[self._ct2.device] // beam_size, sum(map(len, sources)) // replicas + 1)
        jobs = ((indices, self._submit(batch, beam_size)) for indices, batch in _batches(sources, tokens))
        # Queued batches cannot be cancelled, so a long queue would hold up Ctrl-C.
        for indices, results in ahead(jobs, 2 * replicas):
            for index, result in zip(indices, results, strict=True):
                yield index, [list(map(self._tokenizer.target_id, pieces)) for pieces in result.result().hypotheses]

    def _submit(self, sources: Sources, beam_size: int) -> Any:
        pieces, forced = self._model.pieces.source, list(self._tokenizer.forced_pieces)
        return self._ct2.translate_batch(
            [[pieces[id_] for id_ in source] for source in sources],
            [forced] * len(sources) if forced else None,
            beam_size=beam_size,
            num_hypotheses=beam_size,
            max_input_length=0,
            max_decoding_length=_most_tokens(sources, self._model),
            disable_unk=not self._tokenizer.writes_unknown,  # it would leave a hole in a word
            return_end_token=True,
            asynchronous=True,
        )


class RnnSearch:
    def __init__(self, model: "ModelFolder", weights: Tensors | None, device: str) -> None:
        self._model, self._device, self._network = model, device, model.network().to(device)
        self._network.load_state_dict(weights or {}, strict=False)

    def __call__(self, sources: Sources, beam_size: int) -> Beams:
        from ida_nmt.models.memory.search import beam_search

        for indices, batch in _batches(sources, _BATCH_TOKENS[self._device] // beam_size):
            beams = beam_search(self._network, batch, beam_size, _most_tokens(batch, self._model))  # type: ignore[arg-type]
            yield from zip(indices, beams, strict=True)
