"""Language tags, compared regardless of case, region and the choice of two or three letters."""

import langcodes


def language_of(tag: str) -> str | None:
    """'fr' for 'FR-ca', 'fr_FR' or 'fra'; None for what is no language tag."""
    tag = tag.partition("@")[0]  # gettext's variants, as in sr@latin
    if not langcodes.tag_is_valid(tag):
        return None
    return langcodes.Language.get(tag).prefer_macrolanguage().language


def same_language(first: str, second: str) -> bool:
    return (language_of(first) or first.lower()) == (language_of(second) or second.lower())
