"""Search: sentences in, hypotheses out."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple, cast

import ctranslate2

from ida_nmt.checkpoints.family import Tensors
from ida_nmt.checkpoints.memory_rnn import MEMORY_RNN
from ida_nmt.checkpoints.model import Model
from ida_nmt.decoding.searches import Ct2Search, RnnSearch
from ida_nmt.workspace.progress import Progress

if TYPE_CHECKING:
    from ida_nmt.checkpoints.folder import ModelFolder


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

    def signature(self, model: Model) -> str:
        search = f"ctranslate2:{ctranslate2.__version__}|precision:{self.precision}"
        search = "torch|precision:float32" if model.family is MEMORY_RNN else search
        return f"{search}|beam:{self.beam_size}|text:{'as-is' if self.pretokenized else 'protected'}"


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
        self._decode = (
            RnnSearch(cast("ModelFolder", model), weights, decoding.device)
            if model.family is MEMORY_RNN
            else Ct2Search(model, self.tokenizer, weights, decoding.device, decoding.precision)
        )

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
