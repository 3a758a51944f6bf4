"""What the name of a column, or a JSON key, says that it holds."""

import re
from contextlib import suppress
from functools import cache, lru_cache

from ida_nmt.workspace.languages import Languages, language_of

_SOURCE = {"source", "src", "original", "msgid", "input"}
_TARGET = {"target", "tgt", "trg", "translation", "translated", "msgstr", "reference", "output"}
_FILLERS = {"text", "segment", "sentence", "string", "term", "content", "value", "lang", "language", "words"}
_DATE = re.compile(r"(?:last)?(?:change[d]?|modified|updated|edited)?(?:date|at|on|time)?|timestamp")
_WORD = re.compile(r"[^\W_]+")
_CAMEL_CASE = re.compile(r"(?<=[a-z])(?=[A-Z][a-z])")
_LONGEST_NAME = 60


def _words(name: str) -> list[str]:
    return _WORD.findall(_CAMEL_CASE.sub(" ", name).casefold()) if len(name) <= _LONGEST_NAME else []


@cache
def _language_names(languages: Languages) -> dict[str, str]:
    """The names of the two languages, and of common ones, in English, in themselves and in the two."""
    import langcodes

    ours = [language_of(language) or language for language in languages]
    common = "ar bg ca cs da de el en es et fi fr he hi hr hu it ja ko lt lv nl pl pt ro ru sk sl sv th tr uk vi zh"
    return {
        langcodes.Language.get(code).display_name(written_in).casefold(): code
        for code in [*common.split(), *ours]
        for written_in in (code, *ours, "en")
    }


def _region(words: list[str]) -> str | None:
    """'CA' for Canada or ca, and 'Hans' for Simplified."""
    text = " ".join(words)
    if script := {"simplified": "Hans", "traditional": "Hant", "uk": "GB"}.get(text):
        return script
    if all(re.fullmatch(r"[a-z]{2}|\d{2,3}|han[st]|latn|cyrl|arab|deva|jpan|hang", word) for word in words):
        return "-".join(words).upper()
    import langcodes

    with suppress(LookupError):
        return langcodes.Language.find_name("territory", text).territory
    return None


@lru_cache(4096)
def language_named(name: str, languages: Languages) -> str | None:
    """'fr-CA' for fr_CA, 'French (Canada)' or 'Target text: FR-CA'. A sentence that mentions a language is none."""
    words = [word for word in _words(name) if word not in _SOURCE | _TARGET | _FILLERS]
    names = _language_names(languages)
    for length in 2, 1:
        first = " ".join(words[:length])
        # Nearly any three letters are some language's code, and id is Indonesian's.
        is_code = language_of(first) in names.values()
        if code := names.get(first) or (language_of(first) if is_code else None):
            rest = [word for word in words[length:] if word != code or is_code]  # as in "French (fr)"
            region = _region(rest) if rest else ""
            return None if region is None else f"{code}-{region}".rstrip("-")
    return None


@lru_cache(4096)
def side_named(name: str) -> int | None:
    """0 for 'Source text', 1 for 'Target' or 'Translation'."""
    words = set(_words(name)) - (_FILLERS - {"lang", "language"})
    return next((side for side, names in enumerate((_SOURCE, _TARGET)) if words and words <= names), None)


def names_a_date(name: str) -> bool:
    return bool(_words(name)) and bool(_DATE.fullmatch("".join(_words(name))))
