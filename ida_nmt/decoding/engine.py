"""Search, by CTranslate2: sentences in, hypotheses out."""

import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import ctranslate2

from ida_nmt.checkpoints.family import Tensors
from ida_nmt.checkpoints.model import Model
from ida_nmt.workspace.errors import UsageError, first_line
from ida_nmt.workspace.machine import usable_threads
from ida_nmt.workspace.progress import Progress, log
from ida_nmt.workspace.streams import ahead, fill

# Source tokens times beams in one batch.
_BATCH_TOKENS = {"cpu": 2048, "cuda": 16384}


@dataclass(frozen=True, kw_only=True)
class Decoding:
    """Scores are comparable only where the signatures are equal."""

    beam_size: int
    compute_type: str = "auto"
    device: str = "cpu"
    pretokenized: bool = False

    @property
    def precision(self) -> str:
        if self.compute_type != "auto":
            return self.compute_type
        return "int8" if self.device == "cpu" else "float32"  # T5 overflows in float16

    @property
    def signature(self) -> str:
        search = f"ctranslate2:{ctranslate2.__version__}|precision:{self.precision}|beam:{self.beam_size}"
        return f"{search}|text:{'as-is' if self.pretokenized else 'protected'}"


def has_gpu() -> bool:
    return bool(ctranslate2.get_cuda_device_count())


class Hypothesis(NamedTuple):
    text: str
    finished: bool  # or else stopped at the length limit


class Engine:
    """Runs the model's own weights, or `weights` in their place."""

    def __init__(self, model: Model, decoding: Decoding, weights: Tensors | None = None) -> None:
        self.model, self.decoding = model, decoding
        self.tokenizer = model.tokenizer.pretokenized() if decoding.pretokenized else model.tokenizer
        self.tokenizer.encode_sources([""])  # fails now if a part of the text pipeline is missing
        with model.as_ctranslate2(weights) as path:
            folder = str(path)
            try:
                self._start(folder, decoding.device)
            except (RuntimeError, ValueError) as error:
                if decoding.device == "cpu":
                    raise UsageError(f"{first_line(error)} Choose another --compute-type.") from error
                # CTranslate2 and torch may be built for different versions of CUDA.
                log.warning("CTranslate2 cannot use the GPU (%s); decoding on the CPU.", first_line(error))
                self._start(folder, "cpu")

    def _start(self, folder: str, device: str) -> None:
        threads = usable_threads()
        self._ct2 = ctranslate2.Translator(
            folder,
            device=device,
            compute_type=self.decoding.precision,
            inter_threads=threads if device == "cpu" else 1,  # a replica a core beats threads within one
            intra_threads=1,
            max_queued_batches=-1,
        )
        if torch := sys.modules.get("torch"):
            torch.set_num_threads(threads)  # the two share OpenMP, which is now set to one thread
        self._ct2.translate_batch([["</s>"]], max_decoding_length=1)

    def search(self, texts: Sequence[str], label: str, beam_size: int) -> dict[str, list[Hypothesis]]:
        """The whole beam of each distinct text, best first."""
        tokenizer, distinct = self.tokenizer, list(dict.fromkeys(texts))
        sources = tokenizer.encode_sources(distinct)
        beams = {}
        with Progress(label, "sentences", len(distinct)) as progress:
            for index, beam in self._decode(sources, beam_size):
                text = distinct[index]
                beams[text] = [Hypothesis(tokenizer.decode(ids, text), ids[-1:] == [tokenizer.end_id]) for ids in beam]
                progress.advance()
        return beams

    def _decode(self, sources: list[list[int]], beam_size: int) -> Iterator[tuple[int, list[list[int]]]]:
        longest_first = sorted(range(len(sources)), key=lambda index: -len(sources[index]))
        replicas = self._ct2.num_translators
        # A small job is still spread over all the replicas.
        tokens = min(_BATCH_TOKENS[self._ct2.device] // beam_size, sum(map(len, sources)) // replicas + 1)
        batches = fill(longest_first, lambda index: len(sources[index]), tokens)
        jobs = ((batch, self._submit([sources[index] for index in batch], beam_size)) for batch in batches)
        # Queued batches cannot be cancelled, so a long queue would hold up Ctrl-C.
        for batch, results in ahead(jobs, 2 * replicas):
            for index, result in zip(batch, results, strict=True):
                yield index, [list(map(self.tokenizer.target_id, pieces)) for pieces in result.result().hypotheses]

    def _submit(self, sources: list[list[int]], beam_size: int) -> Any:
        pieces, forced = self.model.pieces.source, list(self.tokenizer.forced_pieces)
        return self._ct2.translate_batch(
            [[pieces[id_] for id_ in source] for source in sources],
            [forced] * len(sources) if forced else None,
            beam_size=beam_size,
            num_hypotheses=beam_size,
            max_input_length=0,
            max_decoding_length=min(3 * max(map(len, sources)) + 16, self.model.limits.max_length),
            disable_unk=not self.tokenizer.writes_unknown,  # it would leave a hole in a word
            return_end_token=True,
            asynchronous=True,
        )
