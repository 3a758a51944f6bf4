"""Truecasing, with the model files of Moses and sacremoses."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from ida_nmt.corpus.text_files import read_segments
from ida_nmt.workspace.errors import IdaError
from ida_nmt.workspace.storage import write_lines

_ENDS = {".", "?", "!"}
_ENDS_FOR_MOSES = _ENDS | {":"}
_BEFORE_THE_FIRST_WORD = {"(", "[", '"', "'", "&apos;", "&quot;", "&#91;", "&#93;"}
_COMMONEST_WORDS = 100
_ENTRY = re.compile(r"(\S+) \(([\d.]+)(?:/[\d.]+)?\)")


def inner_words(tokens: Sequence[str]) -> Iterator[str]:
    """The tokens whose case is their own, since they do not start a sentence."""
    first = True
    for token in tokens:
        if token in _BEFORE_THE_FIRST_WORD:
            continue
        if not first:
            yield token
        first = not first and token in _ENDS_FOR_MOSES


def write_truecaser(path: Path, counts: Mapping[str, int]) -> None:
    """`counts` are of `inner_words`; of equally common forms, the one counted first wins."""
    forms: dict[str, Counter[str]] = defaultdict(Counter)
    for word, count in counts.items():
        if word.lower() != word.upper():
            forms[word.lower()][word] = count

    def line(counted: Counter[str]) -> str:
        (best, most), *others = counted.most_common()
        return " ".join([f"{best} ({most}/{counted.total()})", *(f"{form} ({count})" for form, count in others)])

    write_lines(path, map(line, forms.values()))


def _sentence_starts(tokens: Sequence[str]) -> Iterator[int]:
    first = True
    for index, token in enumerate(tokens):
        if token not in _BEFORE_THE_FIRST_WORD:
            if first:
                yield index
            first = token in _ENDS


def capitalized(tokens: Sequence[str], *, first: bool) -> list[str]:
    """Undoes truecasing; for the first sentence only if `first`. A name such as iPhone stays as it is."""
    cased = list(tokens)
    for index in list(_sentence_starts(tokens))[not first :]:
        if cased[index].islower():
            cased[index] = cased[index][0].title() + cased[index][1:]
    return cased


def looks_truecased(ids: Mapping[str, int]) -> bool:
    """Of a vocabulary in the order of frequency. In text as it is written, a form such as The is near the top."""
    return not any(word.istitle() and ids.get(word.lower(), id_) < id_ < _COMMONEST_WORDS for word, id_ in ids.items())


def read_truecaser(path: Path) -> Iterator[str]:
    for number, line in enumerate(read_segments(path, None), 1):
        forms = [form for form, _ in _ENTRY.findall(line)]
        if line and not forms:
            raise IdaError(f"{path}, line {number}: this is no truecaser's entry. Give a Moses truecase model.")
        yield from forms


class Truecaser:
    """Of the `forms` of a word, the commonest comes first."""

    def __init__(self, forms: Iterable[str]) -> None:
        self._known = dict.fromkeys(forms)
        self._best = {form.lower(): form for form in reversed(self._known)}

    def everywhere(self, tokens: Sequence[str]) -> list[str]:
        """What the sacremoses command does: each word takes its commonest form, so US may become us."""
        return [self._best.get(token.lower(), token) for token in tokens]

    def at_starts(self, tokens: Sequence[str]) -> list[str]:
        """For targets, of which nothing may be lost: only the changes that `capitalized` undoes."""
        cased = list(tokens)
        for index in _sentence_starts(tokens):
            best = self._best.get(cased[index].lower(), "")
            if best[1:] == cased[index][1:] and best:
                cased[index] = best
        return cased

    def where_unknown(self, tokens: Sequence[str]) -> list[str]:
        """For sources, as Moses does: a form that was never seen, such as a shouted word, changes too."""
        best, known = self._best, self._known
        return [token if token in known else best.get(token.lower(), token) for token in self.at_starts(tokens)]
