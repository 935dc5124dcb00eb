"""Checking the facts that a message gives, whatever its wording."""

import re


def naming(*facts):
    """A pattern for one line with these facts in this order. `1` is not found in `10`, `1.5` or `s1`."""
    return ".*".join(_whole(str(fact)) for fact in facts)


def mentions(text, *facts):
    return re.search(naming(*facts), text) is not None


def _whole(fact):
    start = r"(?<!\d\.)" * fact[0].isdigit() + r"\b" * fact[0].isalnum()
    end = r"\b" * fact[-1].isalnum() + r"(?!\.\d)" * fact[-1].isdigit()
    return start + re.escape(fact) + end
