"""The default filter rules, which suit translation memories: they ask for evidence before they drop a pair."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from ida_nmt.corpus.language_id import language_id
from ida_nmt.corpus.profile import Profile, Side, Sides
from ida_nmt.corpus.spans import keys_of
from ida_nmt.corpus.words import is_unspaced, words_of
from ida_nmt.workspace.languages import Languages

# The thresholds were chosen on the dev sets of software, medical, legal and news text, with planted noise.
_FEWEST_WORDS = 3
_COPIED_SHARE = 0.9
# In LangID's log probability. It is unsure of short strings, so words that the corpus knows, or lacks, weigh in.
_SWAPPED_LEAD = 3.0
_FOREIGN_LEAD, _FAMILIARITY_WEIGHT = 7.0, 6.0
_CUT_OFF_LOG_ODDS = 1.3
_MOST_DEVIATIONS = 6
_LONGEST_CUT = 0.7  # the share of a target that is left, if the cut is to be found


def markup_differs(source: Side, target: Side) -> bool:
    """A translator may repeat a named placeholder, but not lose or invent one."""
    if not source.spans and not target.spans:
        return False
    placeholders = [keys_of(side.spans, "placeholder").keys() for side in (source, target)]
    return placeholders[0] != placeholders[1] or keys_of(source.spans, "tag") != keys_of(target.spans, "tag")


def _is_short(side: Side) -> bool:
    if is_unspaced(side.prose):
        return len(side.words) < 2 * _FEWEST_WORDS
    return sum(any(map(str.isalpha, token)) for token in side.prose.split(None, 20)) < _FEWEST_WORDS


def is_untranslated(profile: Profile, source: Side, target: Side) -> bool:
    """A copy of ordinary words. Names, codes and short strings are copied on purpose."""
    ours, theirs = set(source.words), set(target.words)
    if len(ours & theirs) < _COPIED_SHARE * max(len(ours), len(theirs)) or _is_short(source):
        return False
    words = words_of(source.prose)
    translated = [profile.is_translated(word.casefold()) for word in words]
    plain = [known is not False for word, known in zip(words, translated, strict=True) if word == word.lower()]
    if not plain:  # a title, or the name of a product
        return translated.count(True) >= max(2, len(words) / 2, 2 * translated.count(False))
    return any(plain) and sum(plain) + translated.count(True) >= max(2, len(words) / 2)


class _Leads(NamedTuple):
    """By how much LangID prefers another language to a side's own: the other side's, and the best of all."""

    swapped: float
    foreign: float


def _own_words(side: Side, shared: set[str]) -> str:
    """What both sides have is names and terms, which say nothing of the language around them."""
    text = side.prose.lower()
    if shared and not is_unspaced(text):
        text = " ".join(
            token
            for token in text.split()
            if (token not in shared if token.isalpha() else not shared.issuperset(words_of(token)))
        )
    return f" {text[:400]} " if text else ""


def _leads(own: str, other: str, texts: Sequence[str]) -> list[_Leads]:
    identifier = language_id()
    if not identifier.knows(own):
        return [_Leads(0, 0)] * len(texts)
    scores = identifier.scores(texts)
    mine = scores[:, identifier.columns(own)].max(1)
    theirs = scores[:, identifier.columns(other)].max(1) if identifier.knows(other) else mine
    return list(map(_Leads, (theirs - mine).tolist(), (scores.max(1) - mine).tolist()))


def _is_swapped(pair: Sides, leads: Sequence[_Leads]) -> bool:
    first, second = (each.swapped for each in leads)
    return first + second > _SWAPPED_LEAD and min(first, second) > -_SWAPPED_LEAD and not _is_short(pair[0])


def _is_foreign(profile: Profile, pair: Sides, leads: Sequence[_Leads]) -> bool:
    return any(
        lead.foreign > _FOREIGN_LEAD - _FAMILIARITY_WEIGHT
        and lead.foreign > _FOREIGN_LEAD + _FAMILIARITY_WEIGHT * vocabulary.familiarity(side.words)
        for side, vocabulary, lead in zip(pair, profile.vocabularies, leads, strict=True)
    ) and not all(map(_is_short, pair))


def language_faults(languages: Languages, profile: Profile, pairs: Sequence[Sides]) -> list[int]:
    """For each pair: 1 if its sides are swapped, 2 if one is in a third language, and else 0."""
    shared = [set(source.words).intersection(target.words) for source, target in pairs]
    leads = (
        _leads(languages[side], languages[1 - side], list(map(_own_words, (pair[side] for pair in pairs), shared)))
        for side in (0, 1)
    )
    return [
        1 if _is_swapped(pair, both) else 2 * _is_foreign(profile, pair, both)
        for pair, both in zip(pairs, zip(*leads, strict=True), strict=True)
    ]


def is_cut_off(profile: Profile, source: Side, target: Side) -> bool:
    """Adds up the log odds that the target's length, its last mark and its last word give."""
    deviation, spread = profile.length_deviation(source, target)
    if deviation >= 0 or _is_short(source):
        return False
    # Lengths of whole targets follow Student's t with 5 degrees of freedom; a cut falls anywhere.
    if_whole = 0.38 * (1 + deviation**2 / 5) ** -3 / spread
    if_cut = 0.5 * math.erfc((deviation - math.log(_LONGEST_CUT) / spread) / math.sqrt(2)) + 0.01
    log_odds = math.log(if_cut / if_whole)
    if target.is_closed:
        log_odds -= 3
    elif source.is_closed:
        log_odds -= math.log(profile.share_left_open)
    if target.breaks_off and not source.breaks_off:
        log_odds += 3
    elif target.last_word:
        log_odds += profile.log_odds_of_more(target.last_word)
    return log_odds > _CUT_OFF_LOG_ODDS


def is_far_too_long(profile: Profile, source: Side, target: Side) -> bool:
    return profile.length_deviation(source, target)[0] > _MOST_DEVIATIONS
