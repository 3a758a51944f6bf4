"""Rewrites quotation marks and apostrophes in the way that some sample text writes them.

Generic data is there to keep a model as it is. But where its typography is not the model's, mixing it in
teaches the new marks within a few steps. That changes most general output, and lifts the generic dev score
by enough to hide real forgetting.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

_MARK = re.compile(r"""["«»“”„]|(?<=[^\W\d])['’](?=[^\W\d])""")
_USUAL_ROLE = {"«": "open", "„": "open", "“": "open", "»": "close", "”": "close"}
# A sample has a habit if it holds this many marks of a role, and most of them take one form.
_FEWEST_MARKS = 20


def _role(before: str, mark: str, after: str) -> str | None:
    """`before` and `after` are the neighbouring characters, or empty at the ends of the line."""
    if mark in "'’":
        return "apostrophe"
    free_before, free_after = not before.strip() or before in "([", not after.strip() or after in ".,;:!?)]"
    if free_before != free_after:
        return "open" if free_before else "close"
    return _USUAL_ROLE.get(mark)


def _marks(text: str) -> Iterator[tuple[str, int, int]]:
    """The role and span of each mark. A quotation mark's span takes in the space on its inner side."""
    for match in _MARK.finditer(text):
        start, end = match.span()
        before, after = text[start - 1 : start] if start else "", text[end : end + 1]
        if role := _role(before, match[0], after):
            yield role, start - (role == "close" and before.isspace()), end + (role == "open" and after.isspace())


class Typography:
    def __init__(self, sample: Iterable[str]) -> None:
        forms: dict[str, Counter[str]] = defaultdict(Counter)
        for text in sample:
            for role, start, end in _marks(text):
                forms[role][text[start:end]] += 1
        self.habits = {
            role: form
            for role, counts in forms.items()
            for form, count in counts.items()
            if counts.total() >= _FEWEST_MARKS and 2 * count > counts.total()
        }
        if not {"open", "close"} <= self.habits.keys():  # half a habit would give unmatched marks
            self.habits = {role: form for role, form in self.habits.items() if role == "apostrophe"}

    def apply(self, text: str) -> str:
        for role, start, end in reversed(list(_marks(text))):
            if role in self.habits:
                text = text[:start] + self.habits[role] + text[end:]
        return text
