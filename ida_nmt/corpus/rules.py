"""The filter's presets, and a judge that applies one."""

from collections.abc import Callable, Iterable, Sequence, Set
from functools import partial
from itertools import starmap
from typing import NamedTuple

from ida_nmt.corpus import domain_rules, paper_rules
from ida_nmt.corpus.language_id import language_id
from ida_nmt.corpus.pairs import text_key
from ida_nmt.corpus.profile import Profile, Side, Sides
from ida_nmt.workspace.languages import Languages
from ida_nmt.workspace.progress import log
from ida_nmt.workspace.project import Preset

Texts = Sequence[tuple[str, str]]


class _Check(NamedTuple):
    """For each of many pairs, `faults` gives 0, or the number from 1 of the reason to drop it."""

    reasons: Sequence[str]
    faults: Callable[[Sequence[Sides]], Iterable[int]]


def _each(reason: str, rule: Callable[..., bool], *arguments: object) -> _Check:
    return _Check([reason], partial(starmap, partial(rule, *arguments)))


def _is_empty(source: Side, target: Side) -> bool:
    return not source.text or not target.text


def _is_held_out(keys: Set[str], source: Side, target: Side) -> bool:
    return text_key(source.text) in keys or text_key(target.text) in keys


def _checks_of(preset: Preset, languages: Languages, sample: Texts) -> list[_Check]:
    if preset == "none":
        return []
    for language in languages:
        if not language_id().knows(language):
            log.warning("LangID does not know '%s', so that side's language is not checked.", language)
    if preset == "paper":
        return [
            _each("length_ratio", paper_rules.lengths_differ),
            _each("overlap", paper_rules.overlaps),
            _Check(["language"], partial(paper_rules.in_other_languages, languages)),
        ]
    profile = Profile(sample)
    return [
        _each("placeholders", domain_rules.markup_differs),
        _each("untranslated", domain_rules.is_untranslated, profile),
        _Check(["swapped", "language"], partial(domain_rules.language_faults, languages, profile)),
        _each("cut_off", domain_rules.is_cut_off, profile),
        _each("too_long", domain_rules.is_far_too_long, profile),
    ]


class Judge:
    """Names the first rule that a pair breaks.

    `sample` is of the corpus to be judged, and `held_out` are the keys of the texts in all dev and test sets.
    """

    def __init__(self, preset: Preset, languages: Languages, sample: Texts, held_out: Set[str]) -> None:
        self._checks = [_each("in_dev_or_test", _is_held_out, held_out)] if held_out else []
        self._checks += [_each("empty", _is_empty), *_checks_of(preset, languages, sample)]
        self.reasons = [reason for check in self._checks for reason in check.reasons]

    def __call__(self, texts: Texts) -> list[str | None]:
        verdicts: list[str | None] = [None] * len(texts)
        passing = {index: (Side(source), Side(target)) for index, (source, target) in enumerate(texts)}
        for check in self._checks:
            for index, fault in zip(list(passing), check.faults(list(passing.values())), strict=True):
                if fault:
                    verdicts[index] = check.reasons[fault - 1]
                    del passing[index]
        return verdicts
