"""The command line's other decisions, as forms. They are the instructor's alone."""

from collections.abc import Mapping
from datetime import date

import flask
from werkzeug.utils import secure_filename

from grader.errors import GraderError
from grader.lms.times import parse_time
from grader.marking.site import instructor, reply, site
from grader.reports.appeal import describe
from grader.reports.class_summary import reported
from grader.results.gradebook import Decision, DecisionKind
from grader.results.gradebook.book import digest
from grader.results.gradebook.decisions import DecisionEditor
from grader.results.gradebook.early_editor import EarlyEditor
from grader.results.gradebook.grades import AssignmentRecords
from grader.results.gradebook.renaming import rename_assignment
from grader.results.gradebook.sheets import read_extensions, read_marks
from grader.saving import save

routes = flask.Blueprint("decide", __name__)
_OF_THE_WHOLE = {
    kind.name: kind
    for kind in (
        DecisionKind.COMMENT,
        DecisionKind.EXTENSION,
        DecisionKind.HANDED_IN,
        DecisionKind.EXCUSE,
        DecisionKind.REMOVAL,
    )
}
_EARLY = {kind.name: kind for kind in (DecisionKind.EXTENSION, DecisionKind.EXCUSE)}


@routes.before_request
def _for_the_instructor() -> None:
    instructor()


def student_of(records: AssignmentRecords, alias: str) -> str:
    found = (s for s in records.hand_ins if site().team.alias(records.assignment.name, s) == alias)
    return next(found, None) or flask.abort(404, "The gradebook has no such student.")


def version_of(records: AssignmentRecords, student: str) -> str:
    """It changes with their hand-ins, and with each decision on the whole of their or their group's work."""
    group = records.hand_ins[student][-1].receipt.group
    members = {
        s
        for s, history in records.hand_ins.items()
        if s == student or (group and history[-1].receipt.group == group)
    }
    decided = sum(d.student in members and not d.topic for d in records.decisions)
    return f"{len(records.hand_ins[student])}-{decided}"


@routes.post("/<name>/student/<alias>")
def student(name: str, alias: str) -> flask.Response:
    form = flask.request.form
    kind = _OF_THE_WHOLE.get(form["kind"]) or flask.abort(400, "There is no such decision.")
    reason = "" if kind is DecisionKind.COMMENT else _reason(form)
    with site().answers(name, write=True) as answers:
        editor = DecisionEditor(answers.records(), instructor().name)
        students = [student_of(editor.records, alias)]
        if form["version"] != version_of(editor.records, students[0]):
            raise GraderError(
                "This student's record has changed since the page showed it. Load the page again."
            )
        if "group" in form:
            students = editor.find(editor.records.hand_ins[students[0]][-1].receipt.group)
        if "undo" in form:
            return _record(editor, editor.withdrawals(students, kind, "", reason))
        return _record(editor, editor.about(students, _decision(editor, kind, form, reason)))


@routes.post("/<name>/by-name")
def by_name(name: str) -> flask.Response:
    """For a student whom the assignment may not know yet."""
    form = flask.request.form
    kind = _EARLY.get(form["kind"]) or flask.abort(400, "There is no such decision.")
    with site().answers(name, write=True) as answers:
        editor = EarlyEditor(answers.records(), instructor().name)
        if "undo" in form:
            return _record(editor, editor.withdrawals(editor.find(form["student"]), kind, "", _reason(form)))
        students = editor.find(form["student"].strip())
        return _record(editor, editor.about(students, _decision(editor, kind, form, _reason(form))))


@routes.post("/<name>/drop")
def drop(name: str) -> flask.Response:
    form = flask.request.form
    with site().answers(name, write=True) as answers:
        editor = DecisionEditor(answers.records(), instructor().name)
        return _record(editor, editor.drops(form["test"], _reason(form), "undo" in form))


@routes.post("/<name>/sheet")
def sheet(name: str) -> flask.Response:
    """A browser does not say where a file lies, so only the very same file counts as the same sheet."""
    form, file = flask.request.form, flask.request.files["file"]
    data, reason, skips = file.read(), form.get("reason", "").strip(), "skip" in form
    with site().answers(name, write=True) as answers:
        path = (
            answers.assignment.course.state
            / "sheets"
            / digest(data)
            / (secure_filename(file.filename or "") or "sheet")
        )
        path.parent.mkdir(parents=True, exist_ok=True)
        save(path, data)
        is_marks = form["kind"] == "marks"
        editor = (DecisionEditor if is_marks else EarlyEditor)(answers.records(), instructor().name)
        try:
            if is_marks:
                read = read_marks(editor, path, form.get("question") or None, reason, skips)
            else:
                read = read_extensions(editor, path, reason, skips)
        except GraderError as error:
            raise GraderError(str(error).replace(str(path), path.name)) from None
        finally:
            path.unlink()
            path.parent.rmdir()
        overwrites, calendar = "overwrite" in form, editor.records.calendar
        decisions = read.decisions + [conflict.proposed for conflict in read.conflicts if overwrites]
        notes = [f"Recorded {len(decisions)}. Already there: {read.unchanged}.", *read.notes]
        notes += [
            f"{'Overwritten' if overwrites else 'Not recorded'}: {where}, {new.student}. "
            f"The file has {describe(new, calendar)}, and the gradebook {describe(old, calendar)}."
            for where, new, old in read.conflicts
        ]
        return _record(editor, decisions, *(note.replace(str(path), path.name) for note in notes))


@routes.post("/.rename")
def rename() -> flask.Response:
    form = flask.request.form
    rename_assignment(site().book, form["old"], site().course().assignment(form["new"]))
    return reply(
        message=f"The grades of {form['old']} are now those of {form['new']}. Run: grader batch {form['new']}"
    )


def _decision(editor: DecisionEditor, kind: DecisionKind, form: Mapping[str, str], reason: str) -> Decision:
    if kind is DecisionKind.COMMENT:
        if not (text := form["text"].replace("\r\n", "\n").strip()):
            raise GraderError("The comment is empty.")
        return editor.comment("", text)
    if kind is DecisionKind.EXTENSION:
        try:
            days = float(form["days"]) if form.get("days") else None
        except ValueError:
            raise GraderError(f"{form['days']!r} is not a number of days.") from None
        return editor.extension(_time(form["time"]) if form.get("time") else None, days, reason)
    time = editor.records.calendar.local(_time(form["time"])) if kind is DecisionKind.HANDED_IN else None
    return Decision(kind=kind, time=time, reason=reason)


def _time(text: str) -> date:
    try:
        return parse_time(text, None)
    except ValueError as error:
        raise GraderError(f"{error}.") from None


def _reason(form: Mapping[str, str]) -> str:
    if not (reason := form.get("reason", "").strip()):
        raise GraderError("Give a reason, for whoever reads the history.")
    return reason


def _record(editor: DecisionEditor, decisions: list[Decision], *notes: str) -> flask.Response:
    moves = editor.record(decisions)
    lines = [f"{reported(old)} → {reported(new)} ({new.why})" for old, new in moves]
    moved = f"The score has moved: {lines[0]}" if len(lines) == 1 else f"{len(lines) or 'No'} scores moved."
    moved = moved if editor.records.hand_ins else "The first batch will match it to the students."
    return reply(message="\n".join([*(notes or ["Recorded."]), moved]))
