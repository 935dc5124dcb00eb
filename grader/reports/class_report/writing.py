"""Writes the report's pages and feedback zips."""

import secrets
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from grader.course.config import Assignment
from grader.course.stubs import starter_code
from grader.lms.feedback_zips import write_feedback_zip
from grader.lms.handins import Lms, Receipt
from grader.reports.appeal import describe
from grader.reports.class_report import attention, overview
from grader.reports.class_report.folder import replacing
from grader.reports.class_report.leaderboards import leaderboards
from grader.reports.class_report.listings import Lister
from grader.reports.class_report.mistakes import common_mistakes
from grader.reports.class_report.similar import similar_sets
from grader.reports.class_report.students import Student, read_students
from grader.reports.class_report.table import student_table
from grader.reports.feedback import question_feedback
from grader.reports.pages import grade_page, script, templates
from grader.reports.student_writing import DOCUMENTS, WritingReader
from grader.results.gradebook import Decision, Gradebook
from grader.results.gradebook.book import digest, now
from grader.results.gradebook.deadlines import show_time
from grader.results.gradebook.grades import AssignmentRecords
from grader.results.scores import Status
from grader.similarity.references import read_allowed, read_origins
from grader.similarity.winnowing import Stub


class Written(NamedTuple):
    students: list[Student]
    concerns: int
    mistakes: int
    similar_sets: int
    not_compared: list[str]
    """Why code from outside the class could not be read."""
    stale: list[str]
    """Those who have no feedback page, as their result is out of date."""
    zips: list[str]
    unfinished: list[str]
    """Those left out of a zip, as they have no final score."""
    personal: list[str]
    """Those left out as they share a folder with someone whose page differs."""


def write_report(
    book: Gradebook,
    assignment: Assignment,
    folder: Path,
    compare: Sequence[Path] = (),
    ignore: Sequence[Path] = (),
) -> Written:
    """Submissions are compared with the code in `compare`. That in `ignore` counts as handed out."""
    origins, allowed = read_origins(assignment, compare), read_allowed(assignment, ignore)
    masters = assignment.course.masters.resolve()
    book.add_class_files(folder, *(p for p in (*compare, *ignore) if not p.resolve().is_relative_to(masters)))
    with book.transaction():
        records, strays = AssignmentRecords(book, assignment), book.strays(assignment)
        grades = records.grades()
        students = read_students(book, assignment, grades)
    stub, reader = starter_code(assignment), WritingReader(book, assignment)
    mistakes = common_mistakes(assignment, students, Stub(stub))
    concerns = attention.concerns(assignment, students, strays)
    similar = similar_sets(students, f"{stub}\n{allowed}", origins)
    pairs_of, decisions_of = defaultdict(list), defaultdict(list)
    for student, pair in (each for circle in similar for each in circle.pairs_by_student()):
        pairs_of[student.page].append(pair)
    for decision in records.decisions:
        decisions_of[decision.student].append((decision, _in_words(decision, records)))
    table = student_table(assignment, students, pairs_of)
    shared = {
        "assignment": assignment,
        "lister": Lister(stub),
        "show_time": show_time,
        "clock": lambda moment: show_time(records.calendar.local(moment)),
    }
    # A page's policy cannot name a file on disk, so the one script that is a file has a nonce.
    interactive = {"script": script("report/students.js"), "nonce": secrets.token_hex(16)}

    with replacing(folder) as draft:

        def write(name: str, template: str, **values: object) -> None:
            _save(draft / name, templates().get_template(f"report/{template}.html").render(shared | values))

        _save(draft / "students.js", table.as_script())
        write(
            "index.html",
            "class",
            students=students,
            table=table,
            scores=overview.score_summary(assignment, grades),
            rates=overview.question_rates(assignment, grades),
            leaderboards=leaderboards(students),
            concerns=concerns,
            mistakes=mistakes,
            similar=similar,
            origins=origins,
            ignored=ignore,
            pairs_of=pairs_of,
            written=now(),
            **interactive,
        )
        for pair in (pair for circle in similar for pair in circle.pairs):
            write(f"similar/{pair.page}", "pair", pair=pair)
        for student in students:
            writing = reader.read(student.grade, student.sources)
            write(
                f"students/{student.page}",
                "student",
                student=student,
                concerns=attention.concerns_of(assignment, student),
                writing=writing,
                links={name: _attach(name, data, draft) for name, data in writing.files.items()},
                questions=question_feedback(assignment, student.grade, for_instructor=True),
                pairs=pairs_of[student.page],
                decisions=decisions_of[student.grade.student],
                **interactive,
            )
        zips = _write_feedback(assignment, students, draft)
    stale = [grade.student for grade in grades if grade.stale]
    not_compared = [problem for origin in origins for problem in origin.problems]
    return Written(students, len(concerns), len(mistakes), len(similar), not_compared, stale, *zips)


def _in_words(decision: Decision, records: AssignmentRecords) -> str:
    if decision.topic in records.assignment.questions:
        decision = replace(decision, topic=f"“{records.assignment.question_title(decision.topic)}”")
    return describe(decision, records.calendar)


def _write_feedback(assignment: Assignment, students: list[Student], draft: Path) -> tuple[list[str], ...]:
    """The zips' names, and the two lists of who is left out of them.

    Only a final grade goes into a zip. The members of a group go in together, since they share a folder.
    """
    folders = defaultdict(list)
    for student in students:
        receipt = student.grade.receipt
        folders[receipt.lms, receipt.feedback_folder or student.page].append(student)
    packed: dict[Lms, list[tuple[Receipt, str]]] = defaultdict(list)
    unfinished: list[str] = []
    personal: list[str] = []
    for (lms, _), members in folders.items():
        final: dict[str, str] = {}
        for student in members:
            if not (grade := student.grade).stale:
                page = grade_page(assignment, grade, grade.receipt.group if members[1:] else student.name)
                _save(draft / "feedback" / student.page, page)
                final |= {grade.student: page} if grade.status is Status.GRADED else {}
        receipts = [student.grade.receipt for student in members if student.grade.receipt.feedback_folder]
        pages = [(receipt, final.get(receipt.student, "")) for receipt in receipts]
        unfinished += [receipt.student for receipt, page in pages if not page]
        personal += final if len({page for _, page in pages}) > 1 else []
        packed[lms] += pages if final else []
    paths = (write_feedback_zip(pages, draft) for pages in packed.values())
    return [path.name for path in paths if path], unfinished, personal


def _attach(name: str, data: bytes, draft: Path) -> str:
    """Write an uploaded file, under a name that no browser takes for a page or a program."""
    suffix = next(
        (end for end in (*DOCUMENTS, ".ipynb", ".txt", ".csv") if name.lower().endswith(end)), ".bin"
    )
    path = draft / "uploads" / f"{digest(data)}{suffix}"
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(data)
    return path.relative_to(draft).as_posix()


def _save(path: Path, page: str) -> None:
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(page.encode(errors="replace"))
