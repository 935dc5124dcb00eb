"""Deadlines, extensions and the late policy."""

import math
from datetime import UTC, date, datetime, timedelta, tzinfo
from typing import NamedTuple

from grader.course.config import END_OF_DAY, Assignment, LatePolicy
from grader.errors import GraderError, choices
from grader.lms.handins import Lms, Receipt
from grader.results.gradebook.records import Decision, Grade

DAY = timedelta(days=1)


class Lateness(NamedTuple):
    handed_in: datetime | None
    deadline: datetime | None
    days: int = 0
    deduction: float = 0
    flags: tuple[str, ...] = ()


class Calendar:
    def __init__(self, assignment: Assignment) -> None:
        self._assignment = assignment
        self._policy = assignment.late or assignment.course.late
        self._zone = _zone(assignment)
        self.deadline = assignment.deadline and self.local(assignment.deadline)

    def local(self, moment: date) -> datetime:
        """On the course's clock. A day stands for its last minute."""
        if not isinstance(moment, datetime):
            moment = datetime.combine(moment, END_OF_DAY)
        if self._zone is None and moment.tzinfo is None:
            raise GraderError(
                f"{moment:%Y-%m-%d %H:%M} names no time zone. Add one to "
                f'{self._assignment.course.root / "course.toml"}, such as: timezone = "Europe/Copenhagen"'
            )
        return moment.astimezone(self._zone or UTC) if moment.tzinfo else moment.replace(tzinfo=self._zone)

    def extended(self, extension: Decision) -> datetime:
        if self.deadline is None:
            raise GraderError(f"{self._assignment.folder / 'assignment.toml'} has no `deadline` to extend.")
        return self.local(extension.time) if extension.time else self.deadline + extension.days * DAY

    def judge(self, receipt: Receipt, extension: Decision | None, corrected: Decision | None) -> Lateness:
        handed_in = corrected.time if corrected else receipt.handed_in
        handed_in = self.local(handed_in) if handed_in and self._zone else handed_in
        if self.deadline is None:
            return Lateness(handed_in, None, flags=("The LMS calls it late.",) * receipt.late)
        deadline = max(self.deadline, self.extended(extension)) if extension else self.deadline
        if handed_in is None:
            flag = "The LMS calls it late but gives no time, so nothing is deducted. See `grader handed-in`."
            return Lateness(None, deadline, flags=(flag,) * receipt.late)
        policy = self._policy or LatePolicy()
        # The deadline's own minute is in time: a student who reads 23:59 on the clock is not late.
        minute, due = (moment.replace(second=0, microsecond=0) for moment in (handed_in, deadline))
        if minute.timestamp() <= due.timestamp() + 60 * policy.grace_minutes:
            return Lateness(handed_in, deadline)
        days = max(1, math.ceil((minute - due) / DAY))  # by the clock, so summer time moves no boundary
        flags: tuple[str, ...] = () if self._policy else ("It is late, and the course has no late policy.",)
        if receipt.extension and not extension:
            flags += (f"It counts as late, but Moodle has {receipt.extension!r}. See `grader extend`.",)
        return Lateness(handed_in, deadline, days, self.deduction(days), flags)

    def deduction(self, days_late: int) -> float:
        policy = self._policy or LatePolicy()
        is_void = policy.zero_after_days is not None and days_late > policy.zero_after_days
        share = 1 if is_void else min(1, days_late * policy.percent_per_day / 100)
        return round(share * self._assignment.max_score, 9)


def untimed(assignment: Assignment, grades: list[Grade]) -> list[str]:
    """A warning, if a late policy cannot be applied to some. Canvas's late ones are flagged one by one."""
    found = [g for g in grades if g.evaluation and not g.handed_in and g.receipt.lms is not Lms.CANVAS]
    if not (found and assignment.deadline and (assignment.late or assignment.course.late)):
        return []
    remedy = " Give Moodle's grading worksheet as --roster." * (found[0].receipt.lms is Lms.MOODLE)
    return [f"The time is unknown for {len(found)} of the hand-ins, so they count as in time.{remedy}"]


def show_time(moment: datetime) -> str:
    return f"{moment:%Y-%m-%d %H:%M %Z}".strip()


def _zone(assignment: Assignment) -> tzinfo | None:
    course = assignment.course
    if not course.timezone:
        return assignment.deadline.tzinfo if assignment.deadline else None
    import zoneinfo

    try:
        return zoneinfo.ZoneInfo(course.timezone)
    except (zoneinfo.ZoneInfoNotFoundError, ValueError, OSError):
        known = sorted(zoneinfo.available_timezones())
        advice = choices(course.timezone, known)
        advice = advice if advice.startswith("Did") else 'Write it like "Europe/Copenhagen".'
        raise GraderError(
            f"{course.root / 'course.toml'}: there is no time zone {course.timezone!r}. {advice}"
        ) from None
