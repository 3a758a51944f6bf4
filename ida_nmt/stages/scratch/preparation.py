"""The passes of `prepare` over a corpus. Each streams it, chunk by chunk, through all cores."""

import pickle
import tempfile
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any, NamedTuple

from ida_nmt.corpus import shards
from ida_nmt.corpus.pairs import Pair
from ida_nmt.stages.scratch.masking import MOST_MASKS, Texts, masked, practice_pairs
from ida_nmt.text import pipeline
from ida_nmt.text.bpe import JOINER, Bpe, learn_merges, write_codes
from ida_nmt.text.moses import Moses, Options
from ida_nmt.text.pipeline import MosesTokenizer
from ida_nmt.text.protection import MASK, mask
from ida_nmt.text.special import SPECIAL_PIECES
from ida_nmt.text.truecase import Truecaser, inner_words, read_truecaser, write_truecaser
from ida_nmt.workspace.languages import Languages
from ida_nmt.workspace.progress import Progress
from ida_nmt.workspace.storage import write_json
from ida_nmt.workspace.streams import chunks
from ida_nmt.workspace.workers import on_all_cores

_CHUNK_PAIRS = 2000
_ROW_MULTIPLE = 8  # matrix products are faster with such a vocabulary


class _Tokenized(NamedTuple):
    """Pairs with a space between the tokens."""

    plain: list[Texts]
    trained: list[Texts]  # with their spans masked, and some more for practice


def _tokenize(sides: list[Moses], pairs: list[Texts]) -> tuple[bytes, list[Counter[str]]]:
    def tokenized(texts: Texts) -> Texts:
        return " ".join(sides[0].words(texts[0])), " ".join(sides[1].words(texts[1]))

    plain = list(map(tokenized, pairs))
    trained = [tokenized(own) if (own := masked(*raw)) else done for raw, done in zip(pairs, plain, strict=True)]
    trained += map(tokenized, practice_pairs(pairs))
    cased = [Counter(chain.from_iterable(inner_words(pair[side].split()) for pair in plain)) for side in (0, 1)]
    return pickle.dumps(_Tokenized(plain, trained)), cased


def _count_words(truecasers: list[Truecaser], chunk: bytes) -> tuple[Counter[str], Counter[str]]:
    """Of the words that BPE is learned from, and of those that the model is trained on."""
    plain, trained = pickle.loads(chunk)
    learned, used = Counter[str](), Counter[str]()
    for side, truecaser in enumerate(truecasers):
        learned.update(truecaser.everywhere(" ".join(pair[side] for pair in plain).split()))
        as_trained = truecaser.at_starts if side else truecaser.where_unknown
        used.update(chain.from_iterable(as_trained(pair[side].split()) for pair in trained))
    return learned, used


def _encode(tokenizer: MosesTokenizer, bpe: Bpe, count: int, chunk: bytes) -> tuple[list[bytes], list[shards.Block]]:
    plain, trained = pickle.loads(chunk)
    texts = []
    for side, truecaser in enumerate((tokenizer.source.truecaser, tokenizer.target.truecaser)):
        assert truecaser is not None
        lines = (" ".join(bpe.segment(truecaser.everywhere(pair[side].split()))) + "\n" for pair in plain)
        texts.append("".join(lines).encode())
    encoded = [
        (tokenizer.encode_source_words(source.split()), tokenizer.encode_target_words(target.split()))
        for source, target in trained
    ]
    return texts, shards.deal(encoded, count)


def _vocabulary(pieces: Counter[str]) -> dict[str, int]:
    """Every character can both end a word and go on, so that any word in a known alphabet can be written."""
    seen = "".join(piece.removesuffix(JOINER) for piece in pieces)
    characters = sorted({*seen, *seen.upper(), *seen.lower()})
    units = [*(mask(number) for number in range(1, MOST_MASKS + 1)), *characters]
    commonest_first = sorted(pieces, key=lambda piece: (-pieces[piece], piece))
    names = list(
        dict.fromkeys([*SPECIAL_PIECES, *commonest_first, *(unit + end for unit in units for end in ("", JOINER))])
    )
    names += [f"<pad{id_}>" for id_ in range(len(names), len(names) + -len(names) % _ROW_MULTIPLE)]
    return {name: id_ for id_, name in enumerate(names)}


class Preparation:
    """Fills `folder` from a corpus of `size` pairs."""

    def __init__(self, folder: Path, languages: Languages, size: int) -> None:
        self._folder, self._languages, self._size = folder, languages, size

    def run(self, pairs: Iterable[Pair], most_merges: int) -> dict[str, int]:
        with tempfile.TemporaryFile(dir=self._folder) as spool:
            truecasers = self._learn_case(pairs, spool)
            counts = self._learn_pieces(truecasers, spool, most_merges)
            self._write_encoded(spool)
        return {"pairs": self._size, **counts}

    def _pass(self, label: str, work: Callable[[Any], Any], jobs: Iterable[Any]) -> Iterator[Any]:
        with Progress(label, "pairs", self._size) as progress:
            for _, outcome in on_all_cores(work, jobs):
                yield outcome
                progress.advance(min(_CHUNK_PAIRS, self._size - progress.done))

    def _spooled(self, spool: IO[bytes]) -> Iterator[bytes]:
        spool.seek(0)
        return (pickle.load(spool) for _ in range(0, self._size, _CHUNK_PAIRS))

    def _learn_case(self, pairs: Iterable[Pair], spool: IO[bytes]) -> list[Truecaser]:
        write_json(self._folder / pipeline.OPTIONS_FILE, asdict(Options()))
        tokenize = partial(_tokenize, [Moses(language, Options()) for language in self._languages])
        totals = Counter[str](), Counter[str]()
        for chunk, cased in self._pass("tokenising", tokenize, chunks((pair[:2] for pair in pairs), _CHUNK_PAIRS)):
            pickle.dump(chunk, spool)
            for total, counts in zip(totals, cased, strict=True):
                total.update(counts)
        for name, total in zip(pipeline.TRUECASER_FILES, totals, strict=True):
            write_truecaser(self._folder / name, total)
        return [Truecaser(read_truecaser(self._folder / name)) for name in pipeline.TRUECASER_FILES]

    def _learn_pieces(self, truecasers: list[Truecaser], spool: IO[bytes], most_merges: int) -> dict[str, int]:
        learned, used = Counter[str](), Counter[str]()
        for some in self._pass("counting words", partial(_count_words, truecasers), self._spooled(spool)):
            learned.update(some[0])
            used.update(some[1])
        merges = []
        with Progress("learning BPE", "merges", most_merges) as progress:
            for some in chunks(islice(learn_merges(learned), most_merges), 100):
                merges += some
                progress.advance(len(some))
        codes = self._folder / pipeline.CODES_FILES[0]
        write_codes(codes, merges)
        self._bpe = Bpe(codes, atom=MASK)
        vocabulary = _vocabulary(self._bpe.count_pieces(used))
        for name in pipeline.VOCABULARY_FILES:
            write_json(self._folder / name, vocabulary)
        return {"merges": len(merges), "vocabulary": len(vocabulary)}

    def _write_encoded(self, spool: IO[bytes]) -> None:
        tokenizer = MosesTokenizer(pipeline.pipeline_files(self._folder), self._languages)
        # Each word of the corpus has been segmented once already.
        tokenizer.source.bpe = tokenizer.target.bpe = self._bpe
        encode = partial(_encode, tokenizer, self._bpe, shards.shard_count(self._size))
        sources, targets = ((self._folder / f"train.{language}").open("wb") for language in self._languages)
        with sources, targets:
            for texts, blocks in self._pass("encoding", encode, self._spooled(spool)):
                sources.write(texts[0])
                targets.write(texts[1])
                shards.append(self._folder, blocks)
