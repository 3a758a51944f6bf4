"""Language tags, compared regardless of case, region and the choice of two or three letters."""

import re
from functools import lru_cache

Languages = tuple[str, str]  # source and target

_TAG = re.compile(r"([A-Za-z]{2,3})(?:[-_][A-Za-z0-9]{1,8})*(?:@\w+)?")  # gettext writes sr@latin


@lru_cache(1024)
def language_of(tag: str) -> str | None:
    """'fr' for 'FR-ca', 'fr_FR' or 'fra'; None for what is no language tag."""
    import langcodes

    # Tools make up regions, as in DA-01, so only the first part has to be a real code.
    parts = _TAG.fullmatch(tag)
    if parts is None or not langcodes.tag_is_valid(parts[1]):
        return None
    return langcodes.Language.get(parts[1]).prefer_macrolanguage().language


def subtags(tag: str) -> frozenset[str]:
    """What follows the language: {'hant', 'tw'} for zh_Hant-TW."""
    return frozenset(re.split("[-_@]", tag.lower())[1:])


def same_language(first: str, second: str) -> bool:
    return (language_of(first) or first.lower()) == (language_of(second) or second.lower())
