"""The filter's presets, and a judge that applies one."""

from collections.abc import Callable, Sequence, Set
from functools import partial
from typing import Literal

from ida_nmt.corpus import domain_rules, paper_rules
from ida_nmt.corpus.language_id import language_id
from ida_nmt.corpus.pairs import text_key
from ida_nmt.corpus.profile import Profile, Side
from ida_nmt.workspace.languages import Languages
from ida_nmt.workspace.progress import log

Preset = Literal["default", "paper", "none"]
Rule = Callable[[Side, Side], bool]
Texts = Sequence[tuple[str, str]]


def _is_empty(source: Side, target: Side) -> bool:
    return not source.text or not target.text


def _is_held_out(keys: Set[str], source: Side, target: Side) -> bool:
    return text_key(source.text) in keys or text_key(target.text) in keys


def _rules_of(preset: Preset, languages: Languages, sample: Texts) -> dict[str, Rule]:
    if preset == "none":
        return {}
    for language in languages:
        if not language_id().knows(language):
            log.warning("LangID does not know '%s', so that side's language is not checked.", language)
    if preset == "paper":
        return {
            "length_ratio": paper_rules.lengths_differ,
            "overlap": paper_rules.overlaps,
            "language": partial(paper_rules.is_other_language, languages),
        }
    profile = Profile(sample)
    return {
        "placeholders": domain_rules.markup_differs,
        "untranslated": partial(domain_rules.is_untranslated, profile),
        "swapped": partial(domain_rules.is_swapped, languages),
        "language": partial(domain_rules.is_foreign, languages, profile),
        "cut_off": partial(domain_rules.is_cut_off, profile),
        "too_long": partial(domain_rules.is_far_too_long, profile),
    }


class Judge:
    """Names the first rule that a pair breaks.

    `sample` is of the corpus to be judged, and `held_out` are the keys of the texts in all dev and test sets.
    """

    def __init__(self, preset: Preset, languages: Languages, sample: Texts, held_out: Set[str]) -> None:
        self.rules: dict[str, Rule] = {"in_dev_or_test": partial(_is_held_out, held_out)} if held_out else {}
        self.rules |= {"empty": _is_empty} | _rules_of(preset, languages, sample)

    def __call__(self, texts: Texts) -> list[str | None]:
        pairs = ((Side(source), Side(target)) for source, target in texts)
        return [next((name for name, rule in self.rules.items() if rule(*pair)), None) for pair in pairs]
