"""Words and numbers as people, spreadsheets and LMSs write them. What is ambiguous is a ValueError."""

import math
import re
import unicodedata

_NO_LETTER = re.compile(r"[^\w\u0900-\u0eff]|_")
"""In the scripts from Hindi to Thai, a mark is a vowel and not an accent."""


def folded(text: str) -> str:
    """Its letters and digits, without case or accents."""
    return _NO_LETTER.sub("", unicodedata.normalize("NFKD", text).casefold())


def group_spelling(group: str) -> str:
    """Without case, spaces, dots and dashes. `Team 1.2` is not `Team 12`, nor `C++` `C`, nor `Å` `A`."""
    text = re.sub(r"[\s_.-]+", " ", unicodedata.normalize("NFKC", group).casefold())
    return re.sub(r"(?<!\d) | (?!\d)", "", text)


def parse_number(text: str) -> float:
    plain = unicodedata.normalize("NFKC", text).replace("−", "-")
    if re.fullmatch(r"[-+]?[1-9]\d{0,2},\d{3}", plain):
        raise ValueError(f"{text!r} may have a decimal comma or a thousands separator. Write it with a dot")
    if not re.fullmatch(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?", plain):
        raise ValueError(f"{text!r} is not a number. Write one such as 8.5")
    if not math.isfinite(number := float(plain.replace(",", "."))):
        raise ValueError(f"{text!r} is too large")
    return number
