"""A copy of a model with more characters in its vocabulary, or more slots in its memory."""

from collections.abc import Mapping
from pathlib import Path

import torch
from torch import Tensor

from ida_nmt.checkpoints.folder import ModelFolder
from ida_nmt.checkpoints.memory_rnn import config_as_json
from ida_nmt.checkpoints.tensors import Weights
from ida_nmt.models.memory import growth
from ida_nmt.models.memory.config import MemoryConfig
from ida_nmt.text.alphabet import without_accents
from ida_nmt.workspace.atomic import atomic_folder
from ida_nmt.workspace.storage import Json, write_json

_TABLES = ("source_embedding", "target_embedding", "output_weight", "output_bias")
_SPELLED_OUT = str.maketrans({"œ": "oe", "Œ": "OE", "æ": "ae", "Æ": "AE", "ø": "o", "Ø": "O", "ß": "ss", "ł": "l"})
# Chosen by t5-small's dev loss before any training. The usual start, at the mean row, gives five times the loss.
_UNKNOWN_SHARE, _PLAIN_SHARE, _RARITY_POWER = 0.9, 0.2, 0.04


class _Grown(ModelFolder):
    """It stands in for its base, so it is no generation of its own."""

    def __init__(self, base: ModelFolder, folder: Path) -> None:
        self._base = base
        super().__init__(str(folder), base.source_lang, base.target_lang, base.prefix)

    @property
    def ancestry(self) -> list[Json]:
        return self._base.ancestry


class WithMoreSlots(_Grown):
    """A memory RNN with a new block of slots in each bank, kept in `folder`."""

    def __init__(self, base: ModelFolder, slots: int, seed: int, folder: Path) -> None:
        assert isinstance(base.config, MemoryConfig)
        self._config = base.config.grown(slots=slots)
        # With the seed of the base's training, new slots would start as other weights did.
        network = growth.grown(base.weights(), self._config, seed + sum(self._config.columns[0].slots))
        with atomic_folder(folder) as draft:
            base.save(draft, network.state_dict(), {})
            write_json(draft / "config.json", config_as_json(self._config))
        super().__init__(base, folder)

    def padded(self, fisher: Weights) -> dict[str, Tensor]:
        return growth.padded(self._base.padded(fisher), self._config)


class GrownModel(_Grown):
    """`base` with a token for each of the characters counted in `needed`, kept in `folder`."""

    def __init__(self, base: ModelFolder, needed: Mapping[str, int], folder: Path) -> None:
        self._base, self._needed = base, needed
        with atomic_folder(folder) as draft:
            strangers = "".join(character for character in needed if not base.tokenizer.has_seen(character))
            base.save_description(draft, {"added_characters": base.added_characters + strangers})
            self._tokens = base.family.add_tokens(draft, list(needed))
            weights = base.weights()
            base.save_weights(draft, weights | {name: self._grown(weights[name]) for name in self._tables(weights)})
        super().__init__(base, folder)

    def padded(self, fisher: Weights) -> dict[str, Tensor]:
        zeros = {name: torch.zeros(len(self._needed), fisher[name].shape[1]) for name in self._tables(fisher)}
        return dict(fisher) | {name: self._with_rows(fisher[name], rows) for name, rows in zeros.items()}

    def _tables(self, weights: Weights) -> list[str]:
        return [name for name in weights if name.rpartition(".")[2] in _TABLES[self._tokens.target_only :]]

    def _with_rows(self, table: Tensor, rows: Tensor) -> Tensor:
        first, rows = self._tokens.first_id, rows.repeat_interleave(torch.tensor(self._tokens.rows_each), 0)
        return torch.cat([table[:first], rows, table[first if self._tokens.inserted else first + len(rows) :]])

    def _grown(self, table: Tensor) -> Tensor:
        """The base learned to write <unk> just where these characters belong, so their rows start near that one.

        A share of the plain letter's row tells them apart, and the rarer a character, the fainter its start.
        """
        tokenizer, mean, most = self._base.tokenizer, table.mean(0), max(self._needed.values())
        rows = []
        for character, count in self._needed.items():
            plain = without_accents(character).translate(_SPELLED_OUT)
            like = table[tokenizer.target_id(plain)]
            direction = _UNKNOWN_SHARE * (table[tokenizer.unknown_id] - mean) + _PLAIN_SHARE * (like - mean)
            rows.append(mean + (count / most) ** _RARITY_POWER * direction)
        return self._with_rows(table, torch.stack(rows))
