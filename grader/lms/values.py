"""Numbers and times as people, spreadsheets and LMSs write them. What is ambiguous is a ValueError."""

import functools
import math
import re
import unicodedata
from collections.abc import Iterable
from datetime import UTC, date, datetime, time, timedelta, timezone

_LANGUAGES = "bg ca cs da de el es et eu fi fr gl hr hu id is it lt lv ms nb nl nn pl pt ro ru sk sl sv tr uk"
_CLOCK = re.compile(
    r"(?:[\sT,]+|\s+(?:at|kl\.?)\s+)(?P<hour>\d\d?)[:.](?P<minute>\d\d)(?:[:.](?P<second>\d\d)(?:[.,]\d+)?)?"
    r"\s*(?:(?P<half>[ap])\.?m\.?)?\s*(?P<zone>Z|UTC|GMT)?(?:(?P<sign>[+-])(?P<h>\d\d?):?(?P<m>\d\d)?)?$",
    re.IGNORECASE,
)
_YEAR_FIRST = re.compile(r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)|(\d{4})(\d\d)(\d\d)")
_YEAR_LAST = re.compile(r"(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{4}|\d\d)")
_WORDED = re.compile(
    r"(?:[^\W\d][^\d\s]*\s+)?"  # the day of the week
    r"(?:(?P<day>\d\d?)(?:st|nd|rd|th|er)?[-. ]+(?:de )?(?P<month>[^\W\d]+)"
    r"|(?P<month_first>[^\W\d]+)\.? (?P<day_last>\d\d?)(?:st|nd|rd|th)?)"
    r"[-., ]+(?:de )?(?P<year>\d{4}|\d\d)"
)


def folded(text: str) -> str:
    """Its letters and digits, without case or accents."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", text).casefold()))


def parse_number(text: str) -> float:
    plain = unicodedata.normalize("NFKC", text).replace("−", "-")
    if re.fullmatch(r"[-+]?[1-9]\d{0,2},\d{3}", plain):
        raise ValueError(f"{text!r} may have a decimal comma or a thousands separator. Write it with a dot")
    if not re.fullmatch(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?", plain):
        raise ValueError(f"{text!r} is not a number. Write one such as 8.5")
    if not math.isfinite(number := float(plain.replace(",", "."))):
        raise ValueError(f"{text!r} is too large")
    return number


def parse_time(text: str, day_first: bool | None = None) -> datetime | date:
    """A date alone stays a date. `day_first` says how to read 02/03/2026."""
    day, clock = _split(text)
    try:
        when = _parse_day(day, day_first)
        if when and clock:
            hour = hour_of_day(int(clock["hour"]), clock["half"])
            moment = time(hour, int(clock["minute"]), int(clock["second"] or 0))
            return datetime.combine(when, moment, _zone(clock))
    except _Ambiguous:
        raise ValueError(f"{text!r} may have the day or the month first. Write it as 2026-03-31") from None
    except ValueError:
        when = None
    if when is None:
        raise ValueError(f"{text!r} is not a date and time. Write one such as 2026-03-31 23:59")
    return when


def puts_day_first(texts: Iterable[str]) -> bool | None:
    """The order that a column's dates prove, by a day above 12. None if they prove none, or both."""
    matches = [match for text in texts if (match := _YEAR_LAST.fullmatch(_split(text)[0]))]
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


def _split(text: str) -> tuple[str, re.Match[str] | None]:
    text = " ".join(unicodedata.normalize("NFKC", text[:100]).split())
    clock = _CLOCK.search(text)
    return text[: clock.start()] if clock else text, clock


def _parse_day(text: str, day_first: bool | None) -> date | None:
    if match := _YEAR_FIRST.fullmatch(text):
        return date(*(int(part) for part in match.groups() if part))
    if match := _YEAR_LAST.fullmatch(text):
        first, second = int(match[1]), int(match[3])
        if match[2] == "." or first > 12 or first == second:
            day_first = True
        elif second > 12:
            day_first = False
        if day_first is None:
            raise _Ambiguous
        return date(_year(match[4]), *((second, first) if day_first else (first, second)))
    if match := _WORDED.fullmatch(text):
        month = _month(match["month"] or match["month_first"])
        return date(_year(match["year"]), month, int(match["day"] or match["day_last"])) if month else None
    return None


def _month(word: str) -> int | None:
    """By its name, or the first three letters of that or more. English goes before the other languages."""
    start = folded(word)
    for languages in ("en", _LANGUAGES) if len(start) >= 3 else ():
        if months := {month for name, month in _month_names(languages) if name.startswith(start)}:
            return months.pop() if len(months) == 1 else None
    return None


@functools.cache
def _month_names(languages: str) -> set[tuple[str, int]]:
    from babel.dates import get_month_names

    return {
        (folded(name), month)
        for language in languages.split()
        for width in ("wide", "abbreviated")
        for context in ("format", "stand-alone")
        for month, name in get_month_names(width, context, language).items()
    }


def _year(text: str) -> int:
    return int(text) + 2000 * (len(text) == 2)


def _zone(clock: re.Match[str]) -> timezone | None:
    if not clock["sign"]:
        return UTC if clock["zone"] else None
    offset = timedelta(hours=int(clock["h"]), minutes=int(clock["m"] or 0))
    return timezone(-offset if clock["sign"] == "-" else offset)
