"""One student's grade in full, for an instructor's eyes: hidden tests' details included."""

import math
from collections.abc import Iterable, Iterator
from datetime import datetime

from grader.reports.class_summary import reported
from grader.reports.feedback import Failure, points
from grader.reports.student_writing import WritingReader
from grader.reports.terminal import say
from grader.results.gradebook.deadlines import Calendar, show_time
from grader.results.gradebook.grades import AssignmentRecords
from grader.results.gradebook.records import Decision, DecisionKind, Grade
from grader.submissions.model import Source
from grader.verdicts import CaseResult, scoring


def show_explanation(records: AssignmentRecords, student: str, with_code: bool = False) -> None:
    grade = records.grade(student)
    say(f"{records.assignment.title}: {grade.receipt.name or student}", bold=True)
    say("This shows hidden tests. Do not pass it on to a student.", "yellow")
    for heading, text in _facts(records, grade):
        _row(heading, text, 2)
    for name in records.assignment.questions:
        _show_question(records, grade, name)
    say()
    if grade.raw_score is not None:
        terms = " + ".join(points(question.score) for question in grade.questions.values())
        say(f"Raw score: {terms} = {points(grade.raw_score)}")
    if grade.days_late:
        say(f"Late penalty: {points(grade.penalty)} (days late: {grade.days_late})")
        say(f"  {records.assignment.late_rule}")
    if grade.score is None:
        say(f"No score: {grade.status}. {grade.problem}", "red", bold=True)
    else:
        say(f"Score: {points(grade.score)} / {points(grade.max_score)}", bold=True)
    for flag in (*grade.flags, *[f"The result is stale, as {grade.stale}."] * bool(grade.stale)):
        say(f"To check: {flag}", "yellow")

    say("\nHistory", bold=True)
    for at, event in history(records, student):
        say(f"  {show_time(records.calendar.local(at))}  {event}")
    if with_code:
        _show_work(records, grade)


def _show_work(records: AssignmentRecords, grade: Grade) -> None:
    answer = records.book.answer(grade)
    graded = answer.sources if answer else ()
    writing = WritingReader(records.book, records.assignment).read(grade, graded)
    _show_sources(graded)
    if any(writing):
        say("\nAlso uploaded", bold=True)
    for name, data in writing.files.items():
        say(f"  {name}: {len(data):,} bytes. The student's page in `grader report` links to this file.")
    for name, cause in writing.left_out.items():
        say(f"  {name} was not stored. {cause}", "yellow")
    _show_sources(text.source for text in writing.texts)


def _show_sources(sources: Iterable[Source]) -> None:
    for source in sources:
        say("\n" + " ".join(source.name.split()), bold=True)
        say("\n".join(f"{n:>5}  {line}" for n, line in enumerate(source.text.rstrip().split("\n"), 1)))


def describe(decision: Decision, calendar: Calendar) -> str:
    what = f"{decision.kind} for {decision.topic}" if decision.topic else str(decision.kind)
    if decision.kind is DecisionKind.DROP:
        what = f"{decision.topic} {'counts again' if decision.withdrawn else 'dropped'}"
    elif decision.withdrawn:
        what += f", on {decision.place}: undone" if decision.place else ": undone"
    elif decision.kind is DecisionKind.MARK:
        what += f": {decision.score:g} / {decision.out_of:g}"
        what += f" [{'; '.join(rubric_lines(decision)) or 'no item applies'}]" if decision.rubric else ""
    elif decision.place:
        what += f", on {decision.place}: {decision.text}"
    elif decision.kind in (DecisionKind.COMMENT, DecisionKind.RUBRIC):
        what += f": {decision.text}"
    elif decision.time:
        what += f": {show_time(calendar.local(decision.time))}"
    elif decision.days:
        what += f": {decision.days:g} day{'s' * (decision.days != 1)}"
    return what + (f" ({decision.reason})" if decision.reason else "")


def rubric_lines(mark: Decision) -> list[str]:
    if mark.rubric is None:
        return []
    lines = [f"{item.points:+g} {item.text}" for item in mark.rubric.items]
    return lines + [f"{mark.rubric.adjustment:+g} adjustment"] * bool(mark.rubric.adjustment)


def _facts(records: AssignmentRecords, grade: Grade) -> Iterator[tuple[str, str]]:
    receipt, evaluation = grade.receipt, grade.evaluation
    ids = (f"{kind} {value}" for kind, value in receipt.ids.items() if value != grade.student)
    yield "student", ", ".join((grade.student, *ids))
    yield "group", receipt.group
    yield "handed in", show_time(grade.handed_in) if grade.handed_in else ""
    if grade.deadline:
        yield (
            "deadline",
            show_time(grade.deadline) + " (extended)" * (grade.deadline != records.calendar.deadline),
        )
    if evaluation and (run := records.run_of(records.hand_ins[grade.student])):
        yield "work", f"{evaluation.answer}, hash {run.submission[:12]}"
        yield "tests", f"hash {run.suite[:12]}, run {show_time(records.calendar.local(run.at))}"
        yield from (("note", note) for note in evaluation.notes)
    yield "comment", grade.comments.get("", "")


def _show_question(records: AssignmentRecords, grade: Grade, name: str) -> None:
    question = records.assignment.questions[name]
    earned = points(grade.questions[name].score) if name in grade.questions else "no mark"
    say(f"\n{name}: {earned} / {points(question.points)}  {question.title}".rstrip(), bold=True)
    if mark := grade.marks.get(name):
        tested = f" The tests give {points(grade.automatic[name])}." if name in grade.automatic else ""
        why = mark.reason or f"by {mark.by}"
        _row("by hand", f"{mark.score:g} / {mark.out_of:g} ({why}).{tested}", 2)
        _row("rubric", "\n".join(rubric_lines(mark)), 2)
    _row("comment", grade.comments.get(name, ""), 2)
    for comment in grade.line_comments:
        if comment.topic == name:
            _row("comment", f"{comment.place}: {comment.text}", 2)
    for hint in grade.evaluation.mistakes.get(name, ()) if grade.evaluation else ():
        _row("mistake", hint, 2)
    results = [r for r in grade.evaluation.results if r.case.question == name] if grade.evaluation else []
    counted = set(scoring([result.case for result in results]))
    weight = math.fsum(case.weight for case in counted)
    for result in results:
        share = question.points * result.case.weight / weight
        worth = (
            f"{points(share * result.credit)} / {points(share)}" if result.case in counted else "no points"
        )
        _show_case(result, worth)
    for result in grade.dropped:
        if result.case.question == name:
            _show_case(result, "dropped")


def _show_case(result: CaseResult, worth: str) -> None:
    say(
        f"  {worth:<13} {result.verdict}: {result.case.label} [{result.case.id}]",
        None if result.passed else "red",
    )
    if not result.passed:
        failure = Failure(result, 0)
        for heading, text in (("why", failure.headline), *failure.rows):
            _row(heading, text, 16)


def _row(heading: str, text: str, indent: int) -> None:
    if text:
        say(f"{'':{indent}}{heading:<10} " + text.replace("\n", "\n" + " " * (indent + 11)))


def history(records: AssignmentRecords, student: str) -> list[tuple[datetime, str]]:
    """A student's hand-ins, the decisions about them and their scores, in the order of time."""
    return sorted(_events(records, student), key=lambda pair: pair[0])


def _events(records: AssignmentRecords, student: str) -> Iterator[tuple[datetime, str]]:
    previous = None
    for hand_in in records.hand_ins[student]:
        if hand_in.at and not (
            previous and previous.is_same_work(hand_in) and previous.problem == hand_in.problem
        ):
            found = f"unreadable: {hand_in.problem}" if hand_in.problem else "nothing handed in"
            yield hand_in.at, f"took in work {hand_in.submission[:12]}" if hand_in.submission else found
        previous = hand_in
    for decision in records.decisions:
        if decision.at and decision.student in (student, ""):
            yield decision.at, f"{decision.by or 'instructor'}: {describe(decision, records.calendar)}"
    for snapshot in records.book.snapshots(records.assignment, [student]):
        if snapshot.at and snapshot.student == student:
            yield snapshot.at, f"score: {reported(snapshot)}" + (f" ({snapshot.why})" if snapshot.why else "")
