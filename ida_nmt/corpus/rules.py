"""The filter's rules. Each says whether a pair is noise."""

from collections import Counter
from collections.abc import Callable
from typing import Literal

from ida_nmt.corpus.discovery import Languages
from ida_nmt.workspace.languages import language_of
from ida_nmt.workspace.progress import log

Preset = Literal["paper", "none"]
Rule = Callable[[str, str], bool]

MAX_LENGTH_RATIO = 1.5
MAX_OVERLAP = 0.7


def is_empty(source: str, target: str) -> bool:
    return not source or not target


def lengths_differ(source: str, target: str) -> bool:
    shorter, longer = sorted((len(source.split()), len(target.split())))
    return longer > MAX_LENGTH_RATIO * shorter


def is_copy(source: str, target: str) -> bool:
    """Overlap is the share of the shorter side's words that the other side has too."""
    sources, targets = Counter(source.casefold().split()), Counter(target.casefold().split())
    return (sources & targets).total() > MAX_OVERLAP * min(sources.total(), targets.total())


def wrong_language_rule(languages: Languages) -> Rule:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    identifier = LanguageIdentifier.from_model_file(MODEL_FILE)
    accepted = [
        {label for label in identifier.labels if language_of(label) == language_of(language)} for language in languages
    ]
    for language, labels in zip(languages, accepted, strict=True):
        if not labels:
            log.warning("LangID does not know '%s', so that side's language is not checked.", language)

    def is_wrong_language(source: str, target: str) -> bool:
        sides = zip((source, target), accepted, strict=True)
        return any(labels and identifier.classify(text)[0] not in labels for text, labels in sides)

    return is_wrong_language


def rules_of(preset: Preset, languages: Languages) -> dict[str, Rule]:
    """By name, cheapest first."""
    rules: dict[str, Rule] = {"empty": is_empty}
    if preset == "paper":
        rules |= {
            "length_ratio": lengths_differ,
            "overlap": is_copy,
            "language": wrong_language_rule(languages),
        }
    return rules
