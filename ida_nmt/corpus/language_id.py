"""Language identification, by py3langid."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from ida_nmt.workspace.languages import language_of

Scores = NDArray[np.float32]

# The lead in log probability, and the length, from which a whole text's language is beyond doubt.
_SURE_LEAD, _SURE_LENGTH = 20, 100


class LanguageId:
    def __init__(self) -> None:
        from py3langid.langid import MODEL_FILE, LanguageIdentifier

        self._identifier = LanguageIdentifier.from_model_file(MODEL_FILE)
        self.languages = [language_of(label) or label for label in self._identifier.nb_classes]
        self.columns = cache(self._columns)

    def knows(self, language: str) -> bool:
        return bool(self.columns(language))

    def _columns(self, language: str) -> list[int]:
        """Where its scores are. A language with several scripts or standards has several."""
        return [index for index, each in enumerate(self.languages) if each == language_of(language)]

    def scores(self, text: str) -> Scores:
        """Log probabilities, up to a constant. The public `rank` sorts them, which takes as long again."""
        return self._identifier._decide(text)

    def surely(self, text: str) -> str | None:
        scores = self.scores(text)
        best = self.languages[int(scores.argmax())]
        lead = scores.max() - np.delete(scores, self.columns(best)).max()
        letters = sum(map(str.isalpha, text))
        return best if lead > _SURE_LEAD and len(text.encode()) > _SURE_LENGTH and 2 * letters > len(text) else None


@cache
def language_id() -> LanguageId:
    return LanguageId()
