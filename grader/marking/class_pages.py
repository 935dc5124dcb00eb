"""The pages that list assignments, questions, answers and students."""

import statistics
from collections.abc import Iterable
from typing import Any

import flask

from grader.marking.answers import StudentAnswer
from grader.marking.decision_forms import student_of, version_of
from grader.marking.rubric import rubric_of
from grader.marking.selection import Selection, state_of
from grader.marking.site import instructor, marker, page, reply, site
from grader.reports.appeal import describe, history
from grader.reports.pages import grade_page
from grader.results.gradebook import DecisionKind
from grader.results.gradebook.deadlines import show_time
from grader.results.gradebook.drops import function_of
from grader.results.gradebook.grades import in_force
from grader.results.gradebook.renaming import without_folder

routes = flask.Blueprint("class", __name__)


@routes.get("/")
def home() -> Any:
    course, book = site().course(), site().book
    lost = without_folder(book, course)
    names = sorted(book.assignments() - set(lost))
    waiting = sorted(set(course.names()) - set(names)) if marker().is_instructor else []
    if len(names) == 1 and not lost and not waiting:
        return flask.redirect(flask.url_for(".assignment", name=names[0]))
    assignments = sorted(map(course.assignment, names), key=lambda assignment: assignment.order)
    return page("home", course=course, assignments=assignments, waiting=waiting, lost=lost)


@routes.post("/.names")
def names() -> flask.Response:
    if site().team.must_hide_names:
        instructor()
    marker().hides_names = flask.request.form["hide"] == "yes"
    return reply(message="")


@routes.get("/<name>/")
def assignment(name: str) -> bytes:
    team = site().team
    with site().answers(name) as answers:
        records = answers.records()
        unmatched = [
            (decision, describe(decision, records.calendar))
            for standing in in_force(records.unmatched).values()
            for decision in standing.values()
        ]
        if not records.hand_ins:
            return page("before_batch", assignment=answers.assignment, unmatched=unmatched)
        manual = answers.assignment.manual_questions
        run = records.sample_run()
        cases = [result.case for result in run.evaluations[0].results] if run else []
        students = records.grades() if marker().is_instructor else []
        aliases = {student: team.alias(name, student) for student in records.hand_ins}
        return page(
            "assignment",
            assignment=answers.assignment,
            progress={question: answers.progress(question) for question in manual},
            shares={q: [(m, answers.progress(q, m)) for m in team.sharing(q)] for q in manual},
            grades=sorted(
                students,
                key=lambda g: (
                    aliases[g.student] if marker().hides_names else (g.receipt.name or g.student).casefold()
                ),
            ),
            aliases=aliases,
            unmatched=unmatched,
            removed=[
                history[-1].receipt
                for student, history in records.hand_ins.items()
                if records.is_removed(student)
            ],
            tests=list(dict.fromkeys(each for case in cases for each in (function_of(case.id), case.id))),
            drops=records.drops_in(run) if run else [],
        )


@routes.get("/<name>/mark/<question>/")
def question(name: str, question: str) -> bytes:
    team, selection = site().team, Selection.of(flask.request.args)
    with site().answers(name) as answers:
        stacks = answers.stacks(question)
        everyone = [answer for stack in stacks for answer in stack]
        by: dict[str, list[StudentAnswer]] = {each.name: [] for each in team.sharing(question)}
        for answer in everyone:
            if answer.mark:
                by.setdefault(answer.mark.by, []).append(answer)
        return page(
            "question",
            assignment=answers.assignment,
            question=question,
            state={"rubric": rubric_of(answers, question)},
            progress=answers.progress(question),
            shares={each.name: answers.progress(question, each) for each in team.sharing(question)},
            owners=answers.owners(question),
            mean=_mean(everyone),
            markers={name: (len(own), _mean(own)) for name, own in by.items()},
            distinct=len({answer.fingerprint for answer in everyone}),
            has_own=answers.next_due(question, marker()) is not None,
            has_any=answers.next_due(question, marker(), helps=True) is not None,
            selection=selection,
            stacks=[stack for stack in stacks if selection.has(stack[0])],
            state_of=state_of,
        )


@routes.get("/<name>/student/<alias>")
def student(name: str, alias: str) -> bytes:
    instructor()
    with site().answers(name) as answers:
        records = answers.records()
        found = student_of(records, alias)
        standing, calendar = records.standing.get(found, {}), records.calendar
        kinds = (DecisionKind.EXTENSION, DecisionKind.HANDED_IN, DecisionKind.EXCUSE)
        return page(
            "student",
            assignment=answers.assignment,
            alias=alias,
            grade=records.grade(found),
            is_removed=records.is_removed(found),
            standing={kind.name: describe(d, calendar) for kind in kinds if (d := standing.get((kind, "")))},
            version=version_of(records, found),
            history=[(show_time(calendar.local(at)), event) for at, event in history(records, found)],
            show_time=show_time,
        )


@routes.get("/<name>/student/<alias>/feedback")
def feedback(name: str, alias: str) -> bytes:
    instructor()
    with site().answers(name) as answers:
        records = answers.records()
        grade = records.grade(student_of(records, alias))
        addressee = "" if marker().hides_names else grade.receipt.name or grade.student
        return grade_page(answers.assignment, grade, addressee).encode(errors="replace")


def _mean(answers: Iterable[StudentAnswer]) -> float | None:
    scores = [answer.score for answer in answers if answer.score is not None]
    return statistics.fmean(scores) if scores else None
