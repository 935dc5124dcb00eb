"""How one student's course grade came about. It holds nothing that the student may not see."""

from collections.abc import Iterator
from fractions import Fraction

from grader.course.config import Course
from grader.reports.exports.common import decimal, who
from grader.reports.exports.standings import Standing
from grader.results.scores import Status


def explanation(course: Course, standing: Standing) -> Iterator[str]:
    grade, width = standing.grade, max(map(len, standing.states), default=0)
    yield f"{course.title}: {who(standing.person.id, standing.person.name)}"
    for title, category in course.grade.items():
        yield f"\n{title} ({'bonus of' if category.bonus else 'weight'} {category.weight:g})"
        for name in (name for name in category.assignments if name in standing.states):
            yield f"  {name:<{width}}  {_assignment(standing, name)}"
        if grade and title in grade.means:
            mean, weight = grade.means[title], grade.weights[title]
            gives = f"{_shown(mean * weight)} of {_shown(weight)} percentage points"
            yield f"  The mean, {_shown(100 * mean)}%, gives {gives}."
        elif grade:
            yield "  Nothing counts here." + " The other parts share its weight." * (not category.bonus)
    yield ""
    if grade is None:
        yield f"There is no course grade yet ({standing.remark})."
        return
    if course.late and course.late.slip_days:
        used = sum(grade.slip_days.values())
        yield f"Slip days: {used} of {course.late.slip_days} used{', where they gain most' * bool(used)}."
    parts = [grade.means[title] * weight for title, weight in grade.weights.items()]
    yield f"Sum: {' + '.join(map(_shown, parts))} = {_shown(sum(parts, Fraction(0)))}"
    capped = ", which is the most" * (sum(parts) > 100)
    if not standing.is_final:
        yield f"Course grade {standing.remark}: {_shown(grade.percent)}%{capped}"
    elif grade.letter:
        letter = f"{grade.letter}, which starts at {course.letters[grade.letter]:g}%"
        yield f"Course grade: {_shown(grade.percent)}%{capped}. That is {letter}."
    else:
        yield f"Course grade: {_shown(grade.percent)}%{capped}"


def _assignment(standing: Standing, name: str) -> str:
    state, work, own = standing.states[name], standing.work.get(name), standing.person.grades.get(name)
    if work is None:
        return state if f"{name}: {state}" in standing.waiting else f"{state}, so it does not count"
    spent = standing.grade.slip_days.get(name, 0) if standing.grade else 0
    notes = [state] * (state != Status.GRADED)
    if own and own.days_late and state == Status.GRADED:
        slip = f", {_count(spent, 'slip day')} used" if spent else ""
        penalty = (own.raw_score or 0) - float(work.points[spent])
        notes.append(f"{_count(own.days_late, 'day')} late{slip}, {_shown(penalty)} points deducted")
    notes += ["dropped"] * bool(standing.grade and name in standing.grade.dropped)
    score = f"{_shown(work.points[spent])} / {_shown(work.out_of)} = {_shown(100 * work.share(spent))}%"
    return f"{score:<24} {'; '.join(notes)}".rstrip()


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"


def _shown(number: Fraction | float) -> str:
    return decimal(float(number), 4)
