"""The page on which one answer is marked, and the requests that it makes."""

import binascii
import functools
from collections.abc import Callable
from typing import Any

import flask
from msgspec import Struct
from msgspec.structs import replace
from werkzeug.exceptions import NotFound

from grader.course.stubs import starter_code
from grader.marking import pdf
from grader.marking.answers import ClassAnswers, StudentAnswer
from grader.marking.display import Display, code_lines
from grader.marking.prose import rendered
from grader.marking.rubric import Rubric, edit_rubric, replace_item, rubric_of
from grader.marking.saving import Conflicts, Marking, marking_of, save
from grader.marking.selection import Selection, reusable_comments
from grader.marking.site import marker, page, received, reply, site
from grader.marking.work import Part, Work, figures_first
from grader.reports.class_report.listings import Lister
from grader.reports.feedback import question_feedback
from grader.results.gradebook.rubrics import mark_doubts
from grader.results.gradebook.succession import work_of
from grader.results.scores import score_questions

routes = flask.Blueprint("answer", __name__)
QUESTION = "/<name>/mark/<question>"
MODEL = "model"
"""In place of a student's alias."""
_lister = functools.lru_cache(maxsize=8)(Lister)


class _Save(Struct):
    seen: dict[str, str]
    marking: Marking


@routes.get(f"{QUESTION}/next")
def next_due(name: str, question: str) -> Any:
    arguments = flask.request.args
    with site().answers(name) as answers:
        found = answers.next_due(question, marker(), arguments.get("after", ""), "help" in arguments)
        if found is None:
            return flask.redirect(flask.url_for("class.question", name=name, question=question))
        return _answer_page(answers, question, found)


@routes.get(f"{QUESTION}/<alias>")
def show(name: str, question: str, alias: str) -> bytes:
    with site().answers(name) as answers:
        return _answer_page(answers, question, _answer(answers, question, alias))


@routes.post(f"{QUESTION}/<alias>")
def mark(name: str, question: str, alias: str) -> flask.Response:
    """The reply is sent once the mark is on the disk."""
    request = received(_Save)
    with site().answers(name, write=True) as answers:
        try:
            save(answers, question, alias, request.seen, request.marking, marker())
        except Conflicts as found:
            return reply(409, conflicts=found.by_alias)
        # Taken now: a moment later they might stand for another marker's decision.
        seen = answers.versions(question, request.seen)
    with site().answers(name) as answers:
        return reply(seen=seen, **_news(answers, question, _answer(answers, question, alias)))


@routes.post(f"{QUESTION}/<alias>/here")
def here(name: str, question: str, alias: str) -> flask.Response:
    with site().answers(name) as answers:
        return reply(**_news(answers, question, _answer(answers, question, alias)))


@routes.post(f"{QUESTION}/rubric")
def rubric(name: str, question: str) -> flask.Response:
    new = received(Rubric)
    with site().answers(name, write=True) as answers:
        edit_rubric(answers, question, new, marker())
    return reply(message="The rubric is saved, and every mark follows it.")


@routes.post(f"{QUESTION}/lost-item")
def lost_item(name: str, question: str) -> flask.Response:
    form = flask.request.form
    with site().answers(name, write=True) as answers:
        replace_item(answers, question, form["lost"], form["successor"], marker())
    return reply(message="The marks are changed.")


@routes.get(f"{QUESTION}/<alias>/upload")
def upload(name: str, question: str, alias: str) -> bytes:
    with site().answers(name) as answers:
        answer = _answer(answers, question, alias)
        work = answers.reader.read(answer.hand_in)
        display = _display(answers, answer, work)
        files = answers.reader.files(answer.hand_in)
        downloads = {file.key: display.file_name(name) for name, file in files.items()}
        blocks = display.of_parts([part for part in work.parts if part.kind == "code" or not part.is_given])
        return page(
            "upload",
            assignment=answers.assignment,
            question=question,
            alias=alias,
            blocks=blocks,
            downloads=downloads,
        )


@routes.get(f"{QUESTION}/<alias>/tests")
def tests(name: str, question: str, alias: str) -> bytes:
    with site().answers(name) as answers:
        results = _automatic_results(answers, _answer(answers, question, alias))
        return page("tests", assignment=answers.assignment, question=question, **results)


@routes.get(f"{QUESTION}/<alias>/file/<key>")
def file(name: str, question: str, alias: str, key: str) -> flask.Response:
    """A picture, a page of a PDF, or a download. Even opened by itself, none of these can run."""
    with site().answers(name) as answers:
        part, file_name = _file(answers, question, alias, key)
        try:
            data = part.content.read() if part.content else b""
        except binascii.Error:
            flask.abort(404, "This picture is damaged.")
    number = flask.request.args.get("page", type=int)
    if number == 0:
        count = pdf.page_count(data)
        response = reply(pages=count, shown=min(count, pdf.MAX_PAGES))
    elif number:
        response = flask.Response(pdf.page_picture(data, number), content_type="image/png")
    else:
        response = flask.Response(data, content_type=part.media_type or "application/octet-stream")
        plain_name = file_name.rpartition("/")[2].encode("ascii", "replace").decode()
        response.headers.set("Content-Disposition", "attachment", filename=" ".join(plain_name.split()))
    response.headers["Content-Security-Policy"] = (
        "sandbox; default-src 'none'; style-src 'unsafe-inline'; img-src data:"
    )
    response.headers["Cache-Control"] = "private, max-age=3600"
    return response


def _file(answers: ClassAnswers, question: str, alias: str, key: str) -> tuple[Part, str]:
    names: Callable[[str], str]
    if alias == MODEL:
        parts, names = answers.reader.model().parts, str
    else:
        answer = _answer(answers, question, alias)
        work = answers.reader.read(answer.hand_in)
        uploaded = [
            Part("file", name, content=file) for name, file in answers.reader.files(answer.hand_in).items()
        ]
        earlier = marked.parts if (marked := _marked_work(answers, answer)) else []
        parts, names = [*work.parts, *uploaded, *earlier], _display(answers, answer, work).file_name
    for part in parts:
        if part.content and part.content.key == key:
            return part, "picture" if part.where or not part.file else names(part.file)
    raise NotFound("The work has no such file.")


def _answer(answers: ClassAnswers, question: str, alias: str) -> StudentAnswer:
    return answers.of(question).get(alias) or flask.abort(404, "The gradebook has no such student.")


def _display(answers: ClassAnswers, answer: StudentAnswer | None, work: Work) -> Display:
    hidden = answer.hand_in.receipt if answer and marker().hides_names else None
    return Display(_lister(starter_code(answers.assignment)), (part.file for part in work.parts), hidden)


def _news(answers: ClassAnswers, question: str, answer: StudentAnswer) -> dict[str, object]:
    """What an open page keeps up with. Asking for it tells the others where this marker is."""
    team, place = site().team, (answers.assignment.name, question, answer.fingerprint)
    team.arrive(marker(), *place)
    return {
        "rubric": rubric_of(answers, question),
        "progress": answers.progress(question),
        "share": answers.progress(question, marker()) if marker() in team.sharing(question) else None,
        "others": team.others_at(marker()).get(place, []),
    }


def _answer_page(answers: ClassAnswers, question: str, answer: StudentAnswer) -> bytes:
    assignment, reader = answers.assignment, answers.reader
    settings, work = assignment.questions[question], reader.read(answer.hand_in)
    excerpt, display = reader.excerpt(work, question), _display(answers, answer, work)
    places, identical = code_lines(excerpt), answers.identical(question, answer)
    twins = [other for other in identical if other.likeness == answer.likeness]
    precedent = next((other for other in identical if not other.is_due), None) if answer.is_due else None
    earlier = (marked := _marked_work(answers, answer)) and reader.excerpt(marked, question)
    model = reader.model()
    state = {
        **_addresses(answers, question, answer),
        **_news(answers, question, answer),
        "points": settings.points,
        "manual": settings.manual,
        "alias": answer.alias,
        "seen": {each.alias: each.version for each in (answer, *twins)},
        "marking": marking_of(answer, settings, places),
        "code": [place.code for place in places],
        "comments": reusable_comments(answers, question),
    }
    if precedent:
        theirs = code_lines(reader.excerpt(reader.read(precedent.hand_in), question))
        state["precedent"] = marking_of(precedent, settings, theirs)
    return page(
        "answer",
        assignment=assignment,
        question=question,
        answer=answer,
        state=state,
        work=work,
        display=display,
        blocks=display.of_excerpt(excerpt),
        is_unchanged=earlier and earlier.fingerprint == excerpt.fingerprint,
        earlier=earlier and display.of_parts([*earlier.own, *earlier.elsewhere]),
        doubts=list(mark_doubts(answer.mark, settings)) if answer.mark else [],
        twins=twins,
        is_alone="alone" in flask.request.args,
        precedent=precedent,
        model=_display(answers, None, model).of_parts(
            figures_first(p for p in model.parts if p.question == question)
        ),
        asked=rendered(reader.asked(question)),
        **_automatic_results(answers, answer),
    )


def _marked_work(answers: ClassAnswers, answer: StudentAnswer) -> Work | None:
    """The earlier work that the mark or comment was given for, if other work has come in since."""
    if not (answer.is_outdated and (decision := answer.mark or answer.comment)):
        return None
    return answers.reader.read(work_of(decision, answers.records([answer.student]).hand_ins[answer.student]))


def _automatic_results(answers: ClassAnswers, answer: StudentAnswer) -> dict[str, object]:
    """Without the marks by hand, and without the notes, which name the student's files."""
    grade = tested = answers.records([answer.student]).grade(answer.student)
    if evaluation := grade.evaluation:
        scores = score_questions(answers.assignment, evaluation)
        tested = replace(grade, evaluation=replace(evaluation, notes=()), questions=scores)
    feedback = question_feedback(answers.assignment, tested, for_instructor=True)
    return {"graded": grade, "result": tested, "feedback": [q for q in feedback if q.name in grade.automatic]}


def _addresses(answers: ClassAnswers, question: str, answer: StudentAnswer) -> dict[str, str | None]:
    arguments, selection = flask.request.args, Selection.of(flask.request.args)
    before, after = selection.neighbours(answers.stacks(question), answer)
    kept = {**selection.arguments, "help": arguments.get("help")}
    address = functools.partial(flask.url_for, name=answers.assignment.name, question=question)
    show: Callable[..., str] = functools.partial(address, ".show")
    return {
        "address": show(alias=answer.alias, alone=arguments.get("alone"), **kept),
        "before": show(alias=before.alias, **kept) if before else None,
        "after": show(alias=after.alias, **kept) if after else None,
        "next": address(".next_due", after=answer.alias, help=kept["help"]),
        "save": address(".mark", alias=answer.alias),
        "here": address(".here", alias=answer.alias),
    }
