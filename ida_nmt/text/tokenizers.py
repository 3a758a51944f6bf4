"""The subword tokenizers of hub models."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from pathlib import Path


class Tokenizer(ABC):
    """Ids end with the end token; sources start with the model's prefix."""

    source_ids: Mapping[str, int]
    target_ids: Mapping[str, int]
    # What every translation is made to start with.
    forced_pieces: Sequence[str] = ()
    writes_unknown = False

    @property
    def end_id(self) -> int:
        return self.target_ids["</s>"]

    @property
    def unknown_id(self) -> int:
        return self.target_ids["<unk>"]

    def target_id(self, piece: str) -> int:
        """That of <unk> if there is no such piece."""
        return self.target_ids.get(piece, self.unknown_id)

    def has_seen(self, character: str) -> bool:
        """Whether a character that is `unwritable` is so only in some places of a word."""
        return False

    def pretokenized(self) -> "Tokenizer":
        """The tokenizer for text that has been through the user's own pipeline."""
        return self

    @abstractmethod
    def encode_sources(self, lines: Sequence[str]) -> list[list[int]]: ...

    @abstractmethod
    def encode_targets(self, lines: Sequence[str]) -> list[list[int]]: ...

    @abstractmethod
    def decode(self, ids: Sequence[int], source: str = "") -> str:
        """The `source` of a translation may settle what the ids leave open."""

    @abstractmethod
    def read_back(self, text: str) -> str:
        """What is left of a source once it is encoded: normalised, and without what the vocabulary lacks."""

    @abstractmethod
    def unwritable(self, text: str) -> set[str]:
        """The characters that a target needs, once normalised, and that the vocabulary lacks."""


class JsonTokenizer(Tokenizer):
    """One vocabulary for both languages, from a `tokenizer.json`."""

    def __init__(self, path: Path, prefix: str = "") -> None:
        import tokenizers

        self._prefix = prefix.rstrip() + " " if prefix else ""
        self._tokenizer = tokenizers.Tokenizer.from_file(str(path))
        self._tokenizer.no_truncation()
        self._tokenizer.no_padding()
        self.source_ids = self.target_ids = self._tokenizer.get_vocab()
        added = self._tokenizer.get_added_tokens_decoder()
        self._control_ids = {id_ for id_, token in added.items() if token.special}

    def encode_sources(self, lines: Sequence[str]) -> list[list[int]]:
        return self.encode_targets([self._prefix + line for line in lines])

    def encode_targets(self, lines: Sequence[str]) -> list[list[int]]:
        # A literal "</s>" in the text must not end the sentence.
        return [
            [*(self.unknown_id if id_ in self._control_ids else id_ for id_ in encoding.ids), self.end_id]
            for encoding in self._tokenizer.encode_batch_fast(list(lines), add_special_tokens=False)
        ]

    def decode(self, ids: Sequence[int], source: str = "") -> str:
        return str(self._tokenizer.decode(list(ids), skip_special_tokens=True)).strip()

    def read_back(self, text: str) -> str:
        return self.decode(self.encode_targets([text])[0])

    def unwritable(self, text: str) -> set[str]:
        normalizer = self._tokenizer.normalizer
        plain = normalizer.normalize_str(text) if normalizer else text
        return {char for char in plain if not char.isspace() and self._tokenizer.token_to_id(char) is None}


class _Pieces:
    """One language's sentencepiece model, and the ids that the network knows its pieces by."""

    def __init__(self, path: Path, ids: dict[str, int] | None) -> None:
        import sentencepiece

        self.model = sentencepiece.SentencePieceProcessor(model_proto=path.read_bytes())
        self.ids = ids or {self.model.id_to_piece(id_): id_ for id_ in range(len(self.model))}

    def encode(self, lines: Sequence[str], start: Sequence[str] = ()) -> list[list[int]]:
        unknown = self.ids["<unk>"]
        return [
            [self.ids.get(piece, unknown) for piece in (*start, *pieces, "</s>")]
            for pieces in self.model.encode(list(lines), out_type=str)
        ]

    def split(self, text: str) -> list[tuple[str, bool]]:
        """The text of each piece, and whether the network knows it."""
        return [(piece.replace("▁", " "), piece in self.ids) for piece in self.model.encode(text, out_type=str)]


class SentencePieceTokenizer(Tokenizer):
    """Marian keeps a model for each language and numbers the pieces itself; T5 keeps one, with its own ids."""

    def __init__(
        self,
        source_model: Path,
        target_model: Path,
        source_ids: dict[str, int] | None = None,
        target_ids: dict[str, int] | None = None,
        prefix: str = "",
    ) -> None:
        self._source, self._target = _Pieces(source_model, source_ids), _Pieces(target_model, target_ids)
        self.source_ids, self.target_ids = self._source.ids, self._target.ids
        self._text = {id_: piece for piece, id_ in self._target.ids.items() if piece not in ("</s>", "<unk>", "<pad>")}
        prefix = prefix.strip()
        is_token = prefix.startswith(">>") and prefix in self._source.ids
        self._prefix = [prefix] if is_token else self._source.model.encode(prefix, out_type=str)

    def encode_sources(self, lines: Sequence[str]) -> list[list[int]]:
        return self._source.encode(lines, self._prefix)

    def encode_targets(self, lines: Sequence[str]) -> list[list[int]]:
        return self._target.encode(lines)

    def decode(self, ids: Sequence[int], source: str = "") -> str:
        pieces = [self._text[id_] for id_ in ids if id_ in self._text]
        # Pieces copied from the source are strangers to the target model, which leaves their space marks in.
        return str(self._target.model.decode_pieces(pieces)).replace("▁", " ").strip() if pieces else ""

    def read_back(self, text: str) -> str:
        return "".join(piece for piece, known in self._source.split(text) if known).strip()

    def unwritable(self, text: str) -> set[str]:
        unknown = {char for piece, known in self._target.split(text) if not known for char in piece.strip()}
        return unknown - self._target.ids.keys()


class LanguageCodeTokenizer(Tokenizer):
    """Opens each side with its language's code, as M2M100 and NLLB expect. `codes` has the ids of all codes."""

    def __init__(self, plain: Tokenizer, codes: Mapping[str, int], source_code: str, target_code: str) -> None:
        self._plain, self.forced_pieces = plain, [target_code]
        self.source_ids = self.target_ids = {**plain.source_ids, **codes}
        self._source_code, self._target_code = codes[source_code], codes[target_code]
        self._unwritten = {*codes.values(), self.target_id("<s>")}

    def encode_sources(self, lines: Sequence[str]) -> list[list[int]]:
        return [[self._source_code, *ids] for ids in self._plain.encode_sources(lines)]

    def encode_targets(self, lines: Sequence[str]) -> list[list[int]]:
        return [[self._target_code, *ids] for ids in self._plain.encode_targets(lines)]

    def decode(self, ids: Sequence[int], source: str = "") -> str:
        return self._plain.decode([id_ for id_ in ids if id_ not in self._unwritten])

    def read_back(self, text: str) -> str:
        return self._plain.read_back(text)

    def unwritable(self, text: str) -> set[str]:
        return self._plain.unwritable(text)
