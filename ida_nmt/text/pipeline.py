"""The WMT text pipeline as a tokenizer: Moses, truecasing, BPE and a vocabulary."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from ida_nmt.text.bpe import JOINER, Bpe
from ida_nmt.text.moses import Moses, Options
from ida_nmt.text.protection import MASK, mask
from ida_nmt.text.tokenizers import Tokenizer
from ida_nmt.text.truecase import Truecaser, capitalized, looks_truecased, read_truecaser
from ida_nmt.workspace.errors import UsageError
from ida_nmt.workspace.languages import Languages
from ida_nmt.workspace.storage import read_json

# Of each pair, the source's comes first. A joint model has only the first file of codes.
VOCABULARY_FILES = "vocab.src.0.json", "vocab.trg.0.json"
CODES_FILES = "bpe.codes", "bpe.target.codes"
TRUECASER_FILES = "truecase.source", "truecase.target"
OPTIONS_FILE = "pipeline.json"
PIPELINE_FILES = (*VOCABULARY_FILES, *CODES_FILES, *TRUECASER_FILES, OPTIONS_FILE)

_LEAST_FROM_CODES = 0.9
_FILLER = re.compile(r"<pad\d*>|</?s>")


def pipeline_files(folder: Path) -> dict[str, Path]:
    return {name: folder / name for name in PIPELINE_FILES if (folder / name).is_file()}


class WordTokenizer(Tokenizer):
    """Text that is split already: each word is a piece of the vocabulary."""

    writes_unknown = True

    def __init__(self, files: Mapping[str, Path]) -> None:
        self.source_ids, self.target_ids = (read_json(files[name]) for name in VOCABULARY_FILES)
        self._written = {id_: piece for piece, id_ in self.target_ids.items() if not _FILLER.fullmatch(piece)}
        self._readable, self._writable = (
            {
                char
                for piece in ids
                if piece != "<unk>" and not _FILLER.fullmatch(piece)
                for char in piece.removesuffix(JOINER)
            }
            for ids in (self.source_ids, self.target_ids)
        )

    def ids_of(self, pieces: Sequence[str], ids: Mapping[str, int]) -> list[int]:
        unknown, end = self.unknown_id, self.end_id
        # A literal "</s>" in the text must not end the sentence.
        return [*(unknown if (id_ := ids.get(piece, unknown)) == end else id_ for piece in pieces), end]

    def encode_sources(self, lines: Sequence[str]) -> list[list[int]]:
        return [self.ids_of(line.split(), self.source_ids) for line in lines]

    def encode_targets(self, lines: Sequence[str]) -> list[list[int]]:
        return [self.ids_of(line.split(), self.target_ids) for line in lines]

    def decode(self, ids: Sequence[int], source: str = "") -> str:
        return " ".join(self._written[id_] for id_ in ids if id_ in self._written)

    def read_back(self, text: str) -> str:
        return "".join(char for char in text if char in self._readable or char.isspace())

    def unwritable(self, text: str) -> set[str]:
        characters = set("".join(text.split()))
        return {char for char in characters if char not in self.target_ids or char + JOINER not in self.target_ids}

    def has_seen(self, character: str) -> bool:
        return character.lower() in self._writable or character in self._writable


class Side:
    """The pipeline of one language, from its words on."""

    def __init__(self, moses: Moses, truecaser: Truecaser | None, codes: Path | None, ids: Mapping[str, int]) -> None:
        self.moses, self.truecaser = moses, truecaser
        self.bpe = Bpe(codes, ids, MASK if mask(1) in ids else None) if codes else None
        inner = [piece.removesuffix(JOINER) for piece in ids if piece.endswith(JOINER) and len(piece) > len(JOINER) + 1]
        # With other codes, every word would still get some pieces, and the translations would only be bad.
        if self.bpe and sum(map(self.bpe.can_make, inner)) < _LEAST_FROM_CODES * len(inner):
            raise UsageError(f"{codes} did not make this model's vocabulary. Give the codes that it was trained with.")


class MosesTokenizer(Tokenizer):
    """`files` are by their names in `PIPELINE_FILES`; only the vocabularies must be there."""

    def __init__(self, files: Mapping[str, Path], languages: Languages) -> None:
        self._files, self._languages, self._plain = files, languages, WordTokenizer(files)
        self.source_ids, self.target_ids = self._plain.source_ids, self._plain.target_ids
        if stored := files.get(OPTIONS_FILE):
            self.options = Options(**read_json(stored))
        else:
            truecase = TRUECASER_FILES[0] not in files and all(map(looks_truecased, (self.source_ids, self.target_ids)))
            self.options = replace(Options.behind({*self.source_ids, *self.target_ids}), truecase=truecase)

    def pretokenized(self) -> Tokenizer:
        return self._plain

    def _side(self, index: int, ids: Mapping[str, int]) -> Side:
        codes = self._files.get(CODES_FILES[index]) or self._files.get(CODES_FILES[0])
        if any(piece.startswith("▁") and len(piece) > 1 for piece in ids):
            raise UsageError("This model reads SentencePiece pieces. It can only translate those, with --pretokenized.")
        if codes is None and any(piece.endswith(JOINER) for piece in ids):
            raise UsageError(
                "This model reads BPE pieces, and its folder holds no codes. Pass --bpe-codes, and --truecaser if it "
                "was trained with one; or translate text that is segmented already, with --pretokenized."
            )
        truecaser = None
        if (file := self._files.get(TRUECASER_FILES[index])) or self.options.truecase:
            truecaser = Truecaser(read_truecaser(file) if file else sorted(ids, key=ids.__getitem__))
        return Side(Moses(self._languages[index], self.options), truecaser, codes, ids)

    @cached_property
    def source(self) -> Side:
        return self._side(0, self.source_ids)

    @cached_property
    def target(self) -> Side:
        return self._side(1, self.target_ids)

    def encode_source_words(self, words: Sequence[str]) -> list[int]:
        side = self.source
        words = side.truecaser.where_unknown(words) if side.truecaser else words
        return self._plain.ids_of(side.bpe.segment(words) if side.bpe else words, self.source_ids)

    def encode_target_words(self, words: Sequence[str]) -> list[int]:
        side = self.target
        words = side.truecaser.at_starts(words) if side.truecaser else words
        return self._plain.ids_of(side.bpe.segment(words) if side.bpe else words, self.target_ids)

    def encode_sources(self, lines: Sequence[str]) -> list[list[int]]:
        return [self.encode_source_words(self.source.moses.words(line)) for line in lines]

    def encode_targets(self, lines: Sequence[str]) -> list[list[int]]:
        return [self.encode_target_words(self.target.moses.words(line)) for line in lines]

    def decode(self, ids: Sequence[int], source: str = "") -> str:
        words = self._plain.decode(ids).replace(f"{JOINER} ", "").removesuffix(JOINER).split()
        if self.target.truecaser:
            opening = re.search(r"\w+", source)
            words = capitalized(words, first=not (opening and opening[0].islower()))
        return self.target.moses.text(words, source)

    def read_back(self, text: str) -> str:
        """What is normalised, escaped or truecased counts as read: the model was trained on it in that form."""
        words = " ".join(self.source.moses.words(text))
        forms = (words, words.lower()) if self.source.truecaser else (words,)
        return text if any(self._plain.read_back(form) == form for form in forms) else self._plain.read_back(text)

    def unwritable(self, text: str) -> set[str]:
        return self._plain.unwritable(" ".join(self.target.moses.words(text))) if self.target.bpe else set()

    def has_seen(self, character: str) -> bool:
        return self._plain.has_seen(character)
