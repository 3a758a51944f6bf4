"""The sizes of a memory network."""

from dataclasses import asdict, dataclass, replace
from typing import Any, Literal

# The linear cell serves Theorem 1 alone.
Cell = Literal["lstm", "gru", "linear"]


@dataclass(frozen=True, kw_only=True)
class Column:
    """A whole network. Only a progressive network has more than one, with one for each domain."""

    vocab_size: int
    hidden: int
    slots: tuple[int, ...]  # the size of each block, oldest first; none for a plain RNN


@dataclass(frozen=True, kw_only=True)
class MemoryConfig:
    cell: Cell
    width: int  # of a slot's value, and of the layer before the output
    embedding_width: int
    labels: int = 0  # of a classifier; a model without any writes text
    columns: tuple[Column, ...]
    dropout: float
    trained_length: int

    max_length = 1024
    frozen_id = None

    @property
    def source_vocab_size(self) -> int:
        return self.columns[-1].vocab_size

    target_vocab_size = source_vocab_size

    def switches(self) -> dict[str, Any]:
        return asdict(self)

    def with_dropout(self, rate: float) -> "MemoryConfig":
        return replace(self, dropout=rate)

    def grown(self, *, words: int = 0, hidden: int = 0, slots: int = 0, column: bool = False) -> "MemoryConfig":
        """With this many more in the last column, or in a new one like it."""
        last = self.columns[-1]
        blocks = (*last.slots, slots) if slots else last.slots
        new = Column(vocab_size=last.vocab_size + words, hidden=last.hidden + hidden, slots=blocks)
        return replace(self, columns=(*self.columns[: None if column else -1], new))
