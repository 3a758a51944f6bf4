"""The one path from raw text to raw text, for validation, `evaluate` and `translate`."""

import re
from collections.abc import Iterable, Sequence
from typing import Self

from ida_nmt.checkpoints.family import Tensors
from ida_nmt.checkpoints.model import Model
from ida_nmt.corpus.spans import choice_branches, find_spans, is_choice
from ida_nmt.corpus.words import text_length
from ida_nmt.decoding.engine import Decoding, Engine, Hypothesis
from ida_nmt.text.protection import Protected, protect
from ida_nmt.text.sentences import Sentence, join_sentences, split_sentences, split_to_fit
from ida_nmt.workspace.errors import IdaError

# Models are trained on few sentences longer than this, and skip parts of those.
_MOST_SUBWORDS = 200
_RETRY_BEAM = 12
# A translation under this share of the source's length has left something out, if the source is long enough to tell.
_SHORTEST_SHARE, _LONG_ENOUGH = 0.5, 40
_LETTER = re.compile(r"[^\W\d_]")

PIECEWISE = "translated in pieces, because the model did not keep its placeholders or tags"
SPLIT = "a sentence was too long for the model, and was translated in parts"
RAN_ON = "the translation ran on, and was stopped at the length limit"
TOO_SHORT = "the translation is far shorter than its source"


class Translation(str):
    """A translated line. `flags` say why it needs a look, if it does."""

    flags: tuple[str, ...]

    def __new__(cls, text: str, flags: Iterable[str] = ()) -> Self:
        translation = super().__new__(cls, text)
        translation.flags = tuple(dict.fromkeys(flags))
        return translation


def _flaws(source: str, hypothesis: Hypothesis) -> list[str]:
    if not hypothesis.finished:
        return [RAN_ON]
    length = text_length(source)
    short = length >= _LONG_ENOUGH and text_length(hypothesis.text) < _SHORTEST_SHARE * length
    return [TOO_SHORT] if short or not hypothesis.text else []


def _best(sentence: Protected, beam: Sequence[Hypothesis]) -> Translation | None:
    """The first hypothesis that keeps the spans and has no flaw; failing that, the first that keeps the spans."""
    flawed = None
    for hypothesis in beam:
        if (restored := sentence.restore(hypothesis.text)) is not None:
            translation = Translation(restored, _flaws(sentence.masked, hypothesis))
            if not translation.flags:
                return translation
            flawed = flawed or translation
    return flawed


class Translator:
    """Translates with the model's own weights, or with `weights` in their place."""

    def __init__(self, model: Model, decoding: Decoding, weights: Tensors | None = None) -> None:
        self.model, self.decoding = model, decoding
        self.engine = Engine(model, decoding, weights)
        # Half the model's positions leave room for a translation that is longer than its source.
        self._most_subwords = min(model.limits.trained_length or _MOST_SUBWORDS, model.limits.max_length // 2)

    def translate(self, lines: Sequence[str], name: str = "input", start: int = 1) -> list[Translation]:
        """One translation for each line. Blank lines stay blank."""
        label = f"translating {name}"
        if not self.decoding.pretokenized:
            return self._paragraphs(lines, label)
        for number, line in enumerate(lines, start):
            if (length := self._subwords(line)) > self.model.limits.max_length:
                raise IdaError(
                    f"{name}, line {number}: {length:,} subwords are more than the model's "
                    f"{self.model.limits.max_length:,}. Split the line, or leave out --pretokenized."
                )
        beams = self.engine.search([line for line in lines if line.strip()], label, self.decoding.beam_size)
        return [
            Translation(beams[line][0].text, _flaws(line, beams[line][0])) if line.strip() else Translation("")
            for line in lines
        ]

    def _subwords(self, text: str) -> int:
        return len(self.engine.tokenizer.encode_sources([text])[0])

    def _fits(self, text: str) -> bool:
        return self._subwords(protect(text, self.model.alphabet).masked) <= self._most_subwords

    def _split(self, line: str) -> list[Sentence]:
        sentences = split_sentences(line, self.model.source_lang)
        return [part for sentence in sentences for part in split_to_fit(sentence, self._fits)]

    def _paragraphs(self, lines: Sequence[str], label: str) -> list[Translation]:
        prepared = self._with_choices_translated(lines, label)
        paragraphs = [self._split(line) for line in prepared]
        done = self._sentences({sentence.text: None for paragraph in paragraphs for sentence in paragraph}, label)
        translations = []
        for line, paragraph in zip(prepared, paragraphs, strict=True):
            parts = [done[sentence.text] for sentence in paragraph]
            flags = [*line.flags, *(flag for part in parts for flag in part.flags)]
            flags += [SPLIT for sentence in paragraph if not sentence.whole]
            translations.append(Translation(join_sentences(paragraph, parts), flags))
        return translations

    def _with_choices_translated(self, lines: Sequence[str], label: str) -> list[Translation]:
        """The branches of an ICU plural or select are messages of their own. Around them, it is one placeholder."""
        places = [
            (index, start, end)
            for index, line in enumerate(lines)
            for span in filter(is_choice, find_spans(line))
            for start, end in (choice_branches(line, span.start) or ([], 0))[0]
        ]
        results = [Translation(line) for line in lines]
        if not places:
            return results
        # In a branch, # stands for the number.
        branches = [re.sub(r"(?<![{&])#", "{#}", lines[index][start:end].strip()) for index, start, end in places]
        for (index, start, end), branch in reversed(list(zip(places, self._paragraphs(branches, label), strict=True))):
            line, old = results[index], lines[index][start:end]
            new = old.replace(old.strip(), branch.replace("{#}", "#"), 1)
            results[index] = Translation(line[:start] + new + line[end:], line.flags + branch.flags)
        return results

    def _sentences(self, texts: Iterable[str], label: str) -> dict[str, Translation]:
        done: dict[str, Translation] = {}
        waiting: dict[str, Protected] = {}
        for text in texts:
            sentence = protect(text, self.model.alphabet)
            if any(map(_LETTER.search, sentence.texts)):
                waiting[text] = sentence
            else:
                done[text] = Translation(text)
        for beam_size in dict.fromkeys((self.decoding.beam_size, max(_RETRY_BEAM, self.decoding.beam_size))):
            beams = self.engine.search([sentence.masked for sentence in waiting.values()], label, beam_size)
            for text, sentence in list(waiting.items()):
                if (best := _best(sentence, beams[sentence.masked])) is not None:
                    done[text] = best
                    if not best.flags:
                        del waiting[text]
        return done | self._in_pieces({text: waiting[text] for text in waiting if text not in done}, label)

    def _in_pieces(self, sentences: dict[str, Protected], label: str) -> dict[str, Translation]:
        """The last resort, which cannot lose a span but knows nothing of word order."""
        pieces = [text.strip() for sentence in sentences.values() for text in sentence.texts if _LETTER.search(text)]
        beams = self.engine.search(pieces, label, self.decoding.beam_size)
        return {
            text: Translation(
                sentence.assemble(lambda piece: beams[piece][0].text if piece in beams else piece), [PIECEWISE]
            )
            for text, sentence in sentences.items()
        }
