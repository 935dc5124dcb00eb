"""The rule by which a student's results show a known mistake.

Only the cases that the mistake fails can speak for it or against it, and only by what the test looks at.
The more else is wrong with the same function, the less likely a chance agreement must be.
"""

import enum
import re
from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

from msgspec import Struct

from grader.sandbox.boundary import outputs
from grader.sandbox.boundary.outputs import Observation, Rarity
from grader.sandbox.failures import StudentError


class Signature(Struct):
    """How one known mistake behaves, by the case's id."""

    question: str
    hint: str
    observations: dict[str, Observation] = {}
    telling: dict[str, bool] = {}
    """For a failed case, whether the outputs differ from the model answer's."""


class Agreement(enum.IntEnum):
    """Of the student with the mistake, on one case that the mistake fails."""

    CONTRADICTS = enum.auto()
    MASKED = enum.auto()
    """The student failed before the test came to where the mistake shows."""
    SILENT = enum.auto()
    """Both fail alike, as much other wrong code would."""
    ALIKE = enum.auto()
    """The same error in other words, or a simple value that the test drew from different outputs."""
    SAME = enum.auto()
    STRIKING = enum.auto()
    """The same, in a value that would hardly come by chance."""


class Match(NamedTuple):
    hint: str
    explains: frozenset[str]
    """The ids of the cases."""
    doubts: frozenset[str]
    """Failed cases of the same function that another mistake must explain, if this one is to be named."""


def match(seen: Mapping[str, Observation], signature: Signature) -> Match | None:
    """`seen` has the student's cases of the mistake's question, and `signature` has them all."""
    showing = [case for case in seen if not signature.observations[case].passed]
    found = {case: agreement(seen[case], signature, case) for case in showing if not seen[case].is_random}
    if max(found.values(), default=Agreement.SILENT) <= Agreement.SILENT:
        found = {case: agreement(seen[case], signature, case) for case in showing}
    counts = Counter(found.values())
    if counts[Agreement.CONTRADICTS]:
        return None

    explained = frozenset(case for case in found if found[case] > Agreement.MASKED)
    functions = {outputs.subject(seen[case]) for case in explained}
    others = [
        case
        for case, each in seen.items()
        if case in found or (outputs.subject(each) in functions and not each.is_random)
    ]
    failed = frozenset(case for case in others if not seen[case].passed) - explained
    # An error says more if it comes for just the same inputs than if it always does.
    is_selective = any(seen[case].passed for case in others)
    are_errors = all(outputs.raised(seen[case]) for case in explained)
    is_enough = is_selective and counts[Agreement.ALIKE] if are_errors else counts[Agreement.ALIKE] > 1
    if not (counts[Agreement.SAME] or counts[Agreement.STRIKING] or is_enough):
        return None
    # A wider bug may agree with the mistake on one case, and fail others that the mistake passes.
    is_certain = counts[Agreement.STRIKING] > (0 if failed <= found.keys() else 1)
    return Match(signature.hint, explained, frozenset() if is_certain else failed)


def best(matches: list[Match]) -> tuple[str, ...]:
    """The hints, less those of mistakes that explain only part of what another does."""
    explained = frozenset().union(*(each.explains for each in matches))
    sure = [each for each in matches if each.doubts <= explained]
    kept = (each for each in sure if not any(each.explains < other.explains for other in sure))
    return tuple(dict.fromkeys(each.hint for each in kept))


def agreement(seen: Observation, signature: Signature, case: str) -> Agreement:
    known = signature.observations[case]
    if seen.passed:
        return Agreement.CONTRADICTS
    ours, theirs = known.check, seen.check
    is_same_check = ours is not None and ours == theirs
    is_striking = is_same_check and ours is not None and ours.rarity is Rarity.RARE
    if outputs.same_outputs(seen, known):
        # If the mistake returns what the model answer does, it shows only in what it calls.
        if signature.telling[case] or (seen.callbacks and outputs.same_callbacks(seen, known)):
            return Agreement.STRIKING if is_striking else Agreement.SAME
        if not is_same_check:
            return Agreement.SILENT
    if seen.is_random:
        return Agreement.CONTRADICTS
    if ours and is_same_check:
        if ours.rarity is Rarity.PLAIN:
            return Agreement.SAME if outputs.same_last_output(seen, known) else Agreement.ALIKE
        return Agreement.STRIKING if is_striking else Agreement.SILENT
    our_error, their_error = outputs.raised(known), outputs.raised(seen)
    if our_error and their_error:
        is_same_call = outputs.subject(seen) == outputs.subject(known)
        return _errors(our_error, their_error, seen.is_own_raise) if is_same_call else Agreement.CONTRADICTS
    is_earlier = ours and (their_error or (theirs and theirs.line < ours.line))
    return Agreement.MASKED if is_earlier else Agreement.CONTRADICTS


def _errors(ours: StudentError, theirs: StudentError, is_own_raise: bool) -> Agreement:
    """A student words their own `raise` freely. The words of Python or a library tell causes apart."""
    if ours.kind != theirs.kind:
        return Agreement.CONTRADICTS
    words = [re.findall(r"[A-Za-z]+", error.text) for error in (ours, theirs)]
    if words[0] == words[1] and len(words[0]) > 3:
        return Agreement.SAME
    is_same_cause = ours.kind in ("KeyError", "IndexError", "ZeroDivisionError") or all(
        "NoneType" in each for each in words
    )
    return Agreement.ALIKE if is_own_raise or is_same_cause else Agreement.CONTRADICTS
