"""Language identification, by py3langid's model, for many texts at a time."""

from collections.abc import Sequence
from functools import cache
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from ida_nmt.workspace.languages import language_of

Scores = NDArray[np.float32]

# The lead in log probability, and the length, from which a whole text's language is beyond doubt.
_SURE_LEAD, _SURE_LENGTH = 20, 100
_BETWEEN_TEXTS = b"\xff"  # no UTF-8 holds it, so no n-gram does


class LanguageId:
    def __init__(self) -> None:
        from py3langid.langid import MODEL_FILE, LanguageIdentifier

        model = LanguageIdentifier.from_model_file(MODEL_FILE)
        self._as_bytes, self._priors, self._weights = model._encode, model.nb_pc, model.nb_ptc.astype(np.float32)
        # An automaton over bytes. Each of its states stands for an n-gram, which may be a feature.
        self._next_states, self._rows = np.asarray(model.tk_nextmove), np.asarray(model.tk_row).astype(np.intp) << 8
        self._features = np.asarray(model.tk_output)
        self.languages = [language_of(label) or label for label in model.nb_classes]
        self.columns = cache(self._columns)

    def knows(self, language: str) -> bool:
        return bool(self.columns(language))

    def _columns(self, language: str) -> list[int]:
        """Where its scores are. A language with several scripts or standards has several."""
        return [index for index, each in enumerate(self.languages) if each == language_of(language)]

    def _states(self, letters: NDArray[np.uint8]) -> NDArray[np.uint32]:
        """The state after each byte. Each round looks one byte further back, for the n-grams that may be longer."""
        states = self._next_states[self._rows[0] + letters]
        places = np.flatnonzero(states[:-1]) + 1
        while len(places):
            longer = self._next_states[self._rows[states[places - 1]] + letters[places]]
            changed = places[longer != states[places]]
            states[places] = longer
            places = changed + 1  # the last byte is a separator, which never changes
        return states

    def scores(self, texts: Sequence[str]) -> Scores:
        """[texts, columns] of log probabilities, up to a constant; all equal for a text without a feature."""
        encoded = [self._as_bytes(text) + _BETWEEN_TEXTS for text in texts]
        features = self._features[self._states(np.frombuffer(b"".join(encoded), np.uint8))]
        owners, size = np.repeat(np.arange(len(texts)), list(map(len, encoded))), len(self._weights)
        cells, counts = np.unique((owners * size + features)[features >= 0], return_counts=True)
        found, strengths = cells % size, np.log1p(counts, dtype=np.float32)
        scores = np.zeros((len(texts), len(self.languages)), np.float32)
        edges = np.searchsorted(cells, np.arange(len(texts) + 1) * size)
        for row, (start, end) in zip(scores, pairwise(edges.tolist()), strict=True):
            np.dot(strengths[start:end], self._weights.take(found[start:end], 0), out=row)
        return scores + self._priors * (np.diff(edges) > 0)[:, None]

    def surely(self, text: str) -> str | None:
        scores = self.scores([text])[0]
        best = self.languages[int(scores.argmax())]
        lead = scores.max() - np.delete(scores, self.columns(best)).max()
        letters = sum(map(str.isalpha, text))
        return best if lead > _SURE_LEAD and len(text.encode()) > _SURE_LENGTH and 2 * letters > len(text) else None


@cache
def language_id() -> LanguageId:
    return LanguageId()
