"""Dates and times as people, spreadsheets and LMSs write them. What is ambiguous is a ValueError."""

import re
import unicodedata
from collections.abc import Iterable
from datetime import UTC, date, datetime, time, timedelta, timezone

from grader.lms.calendar_words import clock_word, month_among
from grader.lms.values import folded

_CLOCK = re.compile(
    r"(?:(?<=\d)T|(?<![\d:./+-]))(?P<hour>\d\d?)[:.h](?P<minute>\d\d)(?:[:.](?P<second>\d\d)(?:[.,]\d+)?)?"
    r"\s*(?P<after>[^\d+-]*?)\s*(?P<zone>Z|UTC|GMT)?(?:(?P<sign>[+-])(?P<h>\d\d?):?(?P<m>\d\d)?)?$",
    re.IGNORECASE,
)
_YEAR_FIRST = re.compile(r"(\d{4})[-/.] ?(\d\d?)[-/.] ?(\d\d?)|(\d{4})(\d\d)(\d\d)")
_YEAR_LAST = re.compile(r"(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{4}|\d\d)")
_DATE = re.compile(r"(?P<before>\D*)(?P<numbers>\d(?:.*\d)?)(?P<after>\D*)")
_UNITS = re.compile(r"(?<=\d) ?(?:([年月년월])|[日일])")
_FILLERS = frozenset({"a", "alle", "as", "at", "den", "kl", "klo", "las", "om", "um", "г", "р"})
"""Words before a clock time that say nothing. Any other, such as CET or noon, must not be passed over."""
_YEARS = range(1970, 2200)
"""A year outside these is a slip, or that of another calendar."""


def parse_time(text: str, day_first: bool | None = None) -> datetime | date:
    """A date alone stays a date. `day_first` says how to read 02/03/2026."""
    day, clock = _split(text)
    when = None
    try:
        if day and (when := _parse_day(day, day_first)):
            half = _half(_words(day["after"]), _words(clock["after"] if clock else ""))
            if clock:
                hour = hour_of_day(int(clock["hour"]), half)
                moment = time(hour, int(clock["minute"]), int(clock["second"] or 0))
                return datetime.combine(when, moment, _zone(clock))
            when = None if half else when
    except _Ambiguous:
        raise ValueError(f"{text!r} may have the day or the month first. Write it as 2026-03-31") from None
    except ValueError:
        when = None
    if when is None:
        raise ValueError(f"{text!r} is not a date and time. Write one such as 2026-03-31 23:59")
    return when


def puts_day_first(texts: Iterable[str]) -> bool | None:
    """The order that a column's dates prove, by a day above 12. None if they prove none, or both."""
    days = filter(None, (_split(text)[0] for text in texts))
    matches = [match for day in days if (match := _YEAR_LAST.fullmatch(day["numbers"]))]
    orders = {int(m[1]) > 12 for m in matches if max(int(m[1]), int(m[3])) > 12}
    return orders.pop() if len(orders) == 1 else None


def hour_of_day(hour: int, half: str | None) -> int:
    """`half` starts with a or p on a 12-hour clock."""
    if not half:
        return hour
    if not 1 <= hour <= 12:
        raise ValueError(f"there is no hour {hour} on a 12-hour clock")
    return hour % 12 + 12 * (half[0] in "pP")


class _Ambiguous(ValueError):
    pass


def _split(text: str) -> tuple[re.Match[str] | None, re.Match[str] | None]:
    """The date and the clock."""
    text = _UNITS.sub(lambda unit: "-" if unit[1] else " ", unicodedata.normalize("NFKC", text[:100]))
    text = " ".join(text.split())
    clock = _CLOCK.search(text, 1)
    return _DATE.fullmatch(text[: clock.start()] if clock else text), clock


def _words(text: str) -> tuple[str, ...]:
    """Folded. "p. m." is one word."""
    joined = re.sub(r"(?<!\w)(\w)\. (?=\w\.)", r"\1.", text)
    return tuple(filter(None, map(folded, re.split(r"[\s,،()'’/-]+", joined))))


def _half(before: tuple[str, ...], after: tuple[str, ...]) -> str | None:
    """Whether the words around a clock say "am" or "pm". Those before it may also name the weekday."""
    halves = {clock_word(word) for word in before if word not in _FILLERS} - {"weekday"}
    halves |= {clock_word(word) for word in after if word not in ("h", "uhr")}
    if not halves <= {"am"} and halves != {"pm"}:
        raise ValueError("some words are not understood")
    return halves.pop() if halves else None


def _parse_day(day: re.Match[str], day_first: bool | None) -> date | None:
    text = day["numbers"]
    if match := _YEAR_FIRST.fullmatch(text):
        year, *rest = filter(None, match.groups())
        return date(_year(year), *map(int, rest))
    if match := _YEAR_LAST.fullmatch(text):
        first, second = int(match[1]), int(match[3])
        if match[2] == "." or first > 12 or first == second:
            day_first = True
        elif second > 12:
            day_first = False
        if day_first is None:
            raise _Ambiguous
        return date(_year(match[4]), *((second, first) if day_first else (first, second)))
    beside = (*_words(day["before"]), *_words(day["after"]))
    match re.split(r"(\d+)", text)[1:-1]:
        case [first_number, between, last_number]:
            # The month stands between the day and the year, or else before both.
            words = tuple(word for word in _words(between) if word not in ("st", "nd", "rd", "th"))
            month = month_among(words or _words(day["before"])[-1:], beside)
        case [first_number, between, number, _, last_number] if _words(between) == ("thang",):
            month = int(number)  # Vietnamese months have numbers for names
        case _:
            return None
    year, number = (first_number, last_number) if len(first_number) == 4 else (last_number, first_number)
    return date(_year(year), month, int(number)) if month else None


def _year(text: str) -> int:
    if (year := int(text) + 2000 * (len(text) == 2)) not in _YEARS:
        raise ValueError(f"{year} is not a year")
    return year


def _zone(clock: re.Match[str]) -> timezone | None:
    if not clock["sign"]:
        return UTC if clock["zone"] else None
    offset = timedelta(hours=int(clock["h"]), minutes=int(clock["m"] or 0))
    return timezone(-offset if clock["sign"] == "-" else offset)
