"""The one decoding path of validation, `evaluate` and `translate`."""

import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import ctranslate2
import torch

from ida_nmt.checkpoints.ct2 import export_ct2
from ida_nmt.checkpoints.folder import ModelFolder
from ida_nmt.checkpoints.tensors import Weights
from ida_nmt.corpus.pairs import Pair
from ida_nmt.workspace.errors import IdaError, UsageError, first_line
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

    @property
    def precision(self) -> str:
        if self.compute_type != "auto":
            return self.compute_type
        return "int8" if self.device == "cpu" else "float32"  # T5 overflows in float16

    @property
    def signature(self) -> str:
        return f"ctranslate2:{ctranslate2.__version__}|precision:{self.precision}|beam:{self.beam_size}"


def _encode(model: ModelFolder, lines: Sequence[str], place: Callable[[int], str]) -> list[list[int]]:
    """Refuses a line that the model would have to cut. `place` says where the line of an index is."""
    sources = model.tokenizer.encode_sources(lines, model.prefix)
    for index, source in enumerate(sources):
        if len(source) > model.config.max_length:
            raise IdaError(
                f"{place(index)}: {len(source):,} subwords are more than the model's "
                f"{model.config.max_length:,}. Split the line into sentences."
            )
    return sources


def require_translatable(model: ModelFolder, pairs: Sequence[Pair]) -> None:
    _encode(model, [pair.source for pair in pairs], lambda index: f"{pairs[index].file}, line {pairs[index].line}")


class Translator:
    """Translates with the model's own weights, or with `weights` in their place."""

    def __init__(self, model: ModelFolder, decoding: Decoding, weights: Weights | None = None) -> None:
        self.model, self.decoding = model, decoding
        tokenizer = model.tokenizer
        with tempfile.TemporaryDirectory(prefix="ida-nmt-") as folder:
            special = {"end_id": tokenizer.end_id, "unknown_id": tokenizer.unknown_id}
            export_ct2(Path(folder), model.config, weights or model.weights(), **special)
            try:
                self._start(folder, decoding.device)
            except (RuntimeError, ValueError) as error:
                if decoding.device == "cpu":
                    raise UsageError(f"{first_line(error)} Choose another --compute-type.") from error
                # CTranslate2 and torch may be built for different versions of CUDA.
                log.warning("CTranslate2 cannot use the GPU (%s); decoding on the CPU.", first_line(error))
                self._start(folder, "cpu")

    def _start(self, folder: str, device: str) -> None:
        threads = torch.get_num_threads()
        self._engine = ctranslate2.Translator(
            folder,
            device=device,
            compute_type=self.decoding.precision,
            inter_threads=threads if device == "cpu" else 1,  # a replica a core beats threads within one
            intra_threads=1,
            max_queued_batches=-1,
        )
        torch.set_num_threads(threads)  # the two share OpenMP, which is now set to one thread
        self._engine.translate_batch([[str(self.model.tokenizer.end_id)]], max_decoding_length=1)

    def translate(self, lines: Sequence[str], name: str = "input", start: int = 1) -> list[str]:
        """One translation for each line. Blank lines stay blank."""
        sources = _encode(self.model, lines, lambda index: f"{name}, line {start + index}")
        translations, unfinished = [""] * len(lines), []
        wanted = [index for index, line in enumerate(lines) if line.strip()]
        with Progress(f"translating {name}", "lines", len(wanted)) as progress:
            for index, ids in self._decode(sources, wanted):
                translations[index] = self.model.tokenizer.decode(ids)
                if ids[-1:] != [self.model.tokenizer.end_id]:
                    unfinished.append(index + start)
                progress.advance()
        if unfinished:
            log.warning(
                "%s: %d of %d translations ran on and were stopped at the length limit, first at line %d.",
                *(name, len(unfinished), len(lines), min(unfinished)),
            )
        return translations

    def _decode(self, sources: list[list[int]], wanted: list[int]) -> Iterator[tuple[int, list[int]]]:
        longest_first = sorted(wanted, key=lambda index: -len(sources[index]))
        tokens = _BATCH_TOKENS[self._engine.device] // self.decoding.beam_size
        batches = fill(longest_first, lambda index: len(sources[index]), tokens)
        jobs = ((batch, self._submit([sources[index] for index in batch])) for batch in batches)
        # Queued batches cannot be cancelled, so a long queue would hold up Ctrl-C.
        for batch, results in ahead(jobs, 2 * self._engine.num_translators):
            for index, result in zip(batch, results, strict=True):
                yield index, [int(token) for token in result.result().hypotheses[0]]

    def _submit(self, sources: list[list[int]]) -> Any:
        config = self.model.config
        return self._engine.translate_batch(
            [[str(id_) for id_ in source] for source in sources],
            beam_size=self.decoding.beam_size,
            max_input_length=0,
            max_decoding_length=min(3 * max(map(len, sources)) + 16, config.max_length),
            suppress_sequences=None if config.frozen_id is None else [[str(config.frozen_id)]],
            return_end_token=True,
            asynchronous=True,
        )
