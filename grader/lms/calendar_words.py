"""What the words in a date mean, in any language that Babel knows."""

import functools
from collections.abc import Iterator
from typing import NamedTuple

from grader.lms.values import folded

_COMMON = (
    "en",
    "bg ca cs da de el es et eu fi fr gl hr hu id is it lt lv ms nb nl nn pl pt ro ru sk sl sv tr uk",
    "ar bn he hi ja ko sr sr_Latn th vi zh zh_Hant",
)
"""Tried in turn, before all the others, which take a second to load."""


class _Words(NamedTuple):
    months: set[tuple[str, int]]
    weekdays: set[str]
    halves: set[tuple[str, str]]


@functools.lru_cache(maxsize=1000)
def month_among(words: tuple[str, ...], beside: tuple[str, ...]) -> int | None:
    """By its name, or three letters of that or more. If languages disagree, a weekday `beside` it decides."""
    for languages in _tiers():
        for fits in (str.__eq__, _starts):
            found = [
                (month, any(name in beside for name in language.weekdays))
                for language in languages
                for name, month in language.months
                if any(fits(name, word) for word in words)
            ]
            if found:
                months = {month for month, has_weekday in found if has_weekday} or {m for m, _ in found}
                return months.pop() if len(months) == 1 else None
    return None


@functools.lru_cache(maxsize=1000)
def clock_word(word: str) -> str | None:
    """What a word beside a clock time is: "am", "pm" or "weekday"."""
    for languages in _tiers():
        if found := {kind for language in languages for name, kind in language.halves if name == word}:
            return found.pop() if len(found) == 1 else None
        if any(word in language.weekdays for language in languages):
            return "weekday"
    return None


def _starts(name: str, word: str) -> bool:
    return len(word) >= 3 and name.startswith(word)


def _tiers() -> Iterator[list[_Words]]:
    from babel.localedata import locale_identifiers

    for languages in _COMMON:
        yield list(map(_words_of, languages.split()))
    yield [_words_of(language) for language in locale_identifiers() if "_" not in language]


@functools.cache
def _words_of(language: str) -> _Words:
    from babel import Locale

    locale, words = Locale.parse(language), _Words(set(), set(), set())
    for context in ("format", "stand-alone"):
        for width in ("wide", "abbreviated"):
            words.months.update((folded(name), n) for n, name in locale.months[context][width].items())
            words.weekdays.update(map(folded, locale.days[context][width].values()))
            periods = locale.day_periods[context][width]
            words.halves.update((folded(periods[half]), half) for half in ("am", "pm") if half in periods)
    return words
