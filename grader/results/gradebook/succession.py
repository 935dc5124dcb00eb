"""What follows from a student's latest hand-in having taken the place of earlier ones."""

from collections.abc import Iterator

from grader.lms.handins import Lms, Receipt
from grader.results.gradebook.deadlines import show_time
from grader.results.gradebook.records import Decision, DecisionKind, StoredHandIn


def succession_flags(history: list[StoredHandIn], needs_time: bool) -> Iterator[str]:
    """`needs_time` if there is a deadline, and no time was set by hand."""
    latest, receipt = history[-1], history[-1].receipt
    if receipt.draft:
        yield f"Moodle lists it as {receipt.draft!r}. It is graded as if it had been submitted."
    if not latest.submission:
        return
    others = [each.receipt for each in history if each.submission and not each.is_same_work(latest)]
    unreadable = [each.receipt for each in history if each.problem]
    if any(_is_older(receipt, other) for other in others + unreadable) or _has_returned(history):
        yield "This hand-in is older than one in an earlier batch, which it replaces."
    times = [each.receipt.handed_in for each in history if each.receipt.handed_in]
    is_outdated = receipt.handed_in is None or receipt.handed_in in (other.handed_in for other in others)
    if needs_time and receipt.lms is Lms.MOODLE and times and is_outdated:
        yield (
            f"The work has changed since it was handed in at {show_time(times[-1])}, and may be late. "
            "Give a new grading worksheet as --roster."
        )


def without_outdated_time(
    decided: dict[tuple[DecisionKind, str], Decision], history: list[StoredHandIn]
) -> dict[tuple[DecisionKind, str], Decision]:
    """A time that was set by hand does not pass to other work for which the LMS gives a new time."""
    corrected, latest = decided.get((DecisionKind.HANDED_IN, "")), history[-1]
    if corrected and corrected.submission and latest.receipt.handed_in:
        work = work_of(corrected, history)
        times = {each.receipt.handed_in for each in history if each.is_same_work(work)}
        if latest.receipt.handed_in not in times:
            return {key: decision for key, decision in decided.items() if decision is not corrected}
    return decided


def has_changed_after(decision: Decision, history: list[StoredHandIn]) -> bool:
    return not work_of(decision, history).is_same_work(history[-1])


def work_of(decision: Decision, history: list[StoredHandIn]) -> StoredHandIn:
    """The hand-in that a decision was about. If its upload was not stored then, it is the first that was."""
    same = [each for each in history if each.submission == decision.submission]
    before = [each for each in same if each.at and decision.at and each.at <= decision.at]
    work = (before[-1:] or same or [StoredHandIn(history[-1].receipt, decision.submission)])[0]
    return next((each for each in same if each.contents and each.is_same_work(work)), work)


def _is_older(receipt: Receipt, other: Receipt) -> bool:
    if receipt.handed_in and other.handed_in:
        is_comparable = bool(receipt.handed_in.tzinfo) == bool(other.handed_in.tzinfo)
        return is_comparable and receipt.handed_in < other.handed_in
    if receipt.file_id and other.file_id:
        return receipt.file_id < other.file_id
    return receipt.lms is other.lms and other.late and not receipt.late


def _has_returned(history: list[StoredHandIn]) -> bool:
    """Whether other work had replaced this very work, and nothing shows that it was handed in anew."""
    latest = history[-1]
    first = next(index for index, each in enumerate(history) if each.is_same_work(latest))
    return any(
        each.submission and not each.is_same_work(latest) and not _is_older(each.receipt, latest.receipt)
        for each in history[first:]
    )
