"""Normalising and tokenising as Moses does, and the way back."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import lru_cache

from ida_nmt.workspace.languages import language_of

_UNTOKENIZED = re.compile(r"[^\W\d]{2}[,?!]$")
_MOST_UNTOKENIZED = 0.002
_MOST_CACHED = 10_000
_TIGHT = re.compile(r"(?<!\w)\w++(?:[/:@=_+*&']\w++)+")  # 10:30, km/h, R&D
_GERMAN_ELISION = re.compile(r"(?<=\w) (&apos;|') (?=[smn]\b)")


@dataclass(frozen=True)
class Options:
    normalize: bool = True
    tokenize: bool = True
    escape: bool = True
    split_hyphens: bool = False
    truecase: bool = False  # by the vocabulary, where there is no truecaser

    @classmethod
    def behind(cls, vocabulary: Collection[str]) -> "Options":
        """The steps that must have made the text of a vocabulary."""
        tokenize = sum(map(bool, map(_UNTOKENIZED.search, vocabulary))) <= _MOST_UNTOKENIZED * len(vocabulary)
        return cls(
            normalize=not any(mark in vocabulary for mark in "’“”„«»"),
            tokenize=tokenize,
            escape=not any(piece[0] in "\"'[]" or piece == "&" for piece in vocabulary if piece),
            split_hyphens="@-@" in vocabulary,
        )


class Moses:
    """Between raw text and the words of one language."""

    def __init__(self, language: str, options: Options) -> None:
        import sacremoses

        self._language, self._options = language_of(language) or language, options
        # sacremoses looks up each pattern, and builds a set of all letters, every time that it needs one.
        rules = sacremoses.MosesPunctNormalizer(self._language).substitutions
        self._normal_forms = [(re.compile(pattern).sub, replacement) for pattern, replacement in rules]
        self._tokenizer = sacremoses.MosesTokenizer(self._language)
        self._tokenizer.islower = lru_cache(_MOST_CACHED)(self._tokenizer.islower)
        self._tokenizer.isanyalpha = lru_cache(_MOST_CACHED)(self._tokenizer.isanyalpha)
        self._detokenizer = sacremoses.MosesDetokenizer(self._language)

    def __reduce__(self) -> tuple[object, ...]:
        return Moses, (self._language, self._options)

    def words(self, line: str) -> list[str]:
        options = self._options
        line += "\n"  # as in the sacremoses command, whose rule for a closing quotation mark depends on it
        for substitute, replacement in self._normal_forms if options.normalize else ():
            line = substitute(replacement, line)
        line = line.strip()
        if not options.tokenize:
            return line.split()
        return list(self._tokenizer.tokenize(line, options.split_hyphens, escape=options.escape))

    def text(self, words: Sequence[str], source: str) -> str:
        """What the `source` writes without spaces gets none."""
        line = " ".join(words)
        if not self._options.tokenize:
            return line
        if self._language == "de":
            line = _GERMAN_ELISION.sub(r"\1", line)
        line = self._detokenizer.detokenize(line.split(), unescape=self._options.escape)
        for tight in _TIGHT.findall(source):
            spaced = " ?".join(map(re.escape, re.split(r"([\W_])", tight)))
            line = re.sub(rf"\b{spaced}\b", lambda match: match[0].replace(" ", ""), line)
        return str(line)
