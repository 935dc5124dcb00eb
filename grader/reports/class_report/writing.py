"""Writes the report's pages and feedback zips."""

from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from grader.course.config import Assignment
from grader.course.stubs import starter_code
from grader.lms.feedback_zips import write_feedback_zip
from grader.lms.handins import Lms, Receipt
from grader.reports.appeal import describe
from grader.reports.class_report import overview
from grader.reports.class_report.folder import replacing
from grader.reports.class_report.listings import Lister
from grader.reports.class_report.mistakes import common_mistakes
from grader.reports.class_report.students import Student, hand_ins, read_students
from grader.reports.feedback import question_feedback
from grader.reports.pages import grade_page, script, templates
from grader.reports.student_writing import DOCUMENTS, WritingReader
from grader.results.gradebook import Gradebook
from grader.results.gradebook.book import digest, now
from grader.results.gradebook.deadlines import show_time
from grader.results.gradebook.grades import AssignmentRecords
from grader.results.scores import Status
from grader.similarity.search import Overlap, find_similar, most_sharers
from grader.similarity.winnowing import Stub


class Written(NamedTuple):
    students: list[Student]
    concerns: int
    mistakes: int
    similar_sets: int
    stale: list[str]
    """Those who have no feedback page, as their result is out of date."""
    zips: list[str]
    unfinished: list[str]
    """Those left out of a zip, as they have no final score."""
    personal: list[str]
    """Those left out as they share a folder with someone whose page differs."""


class Pair(NamedTuple):
    page: str
    left: list[Student]
    right: list[Student]
    match: Overlap


class Similar(NamedTuple):
    hand_ins: list[list[Student]]
    pairs: list[Pair]


def write_report(book: Gradebook, assignment: Assignment, folder: Path) -> Written:
    book.add_class_files(folder)
    with book.transaction():
        records, strays = AssignmentRecords(book, assignment), book.strays(assignment)
        grades = records.grades()
        students = read_students(book, assignment, grades)
    stub, reader = starter_code(assignment), WritingReader(book, assignment)
    mistakes, concerns = common_mistakes(assignment, students, Stub(stub)), overview.concerns(students)
    similar = _similar(students, stub)
    pairs_of, decisions_of = defaultdict(list), defaultdict(list)
    for pair in (pair for circle in similar for pair in circle.pairs):
        for student in pair.left + pair.right:
            pairs_of[student.page].append(pair)
    for decision in records.decisions:
        decisions_of[decision.student].append((decision, describe(decision, records.calendar)))
    shared = {
        "assignment": assignment,
        "lister": Lister(stub),
        "show_time": show_time,
        "concerns_of": overview.concerns_of,
        "clock": lambda moment: show_time(records.calendar.local(moment)),
    }

    with replacing(folder) as draft:

        def write(name: str, template: str, **values: object) -> None:
            _save(draft / name, templates().get_template(f"report/{template}.html").render(shared | values))

        write(
            "index.html",
            "class",
            students=students,
            scores=overview.score_summary(assignment, grades),
            rates=overview.question_rates(assignment, grades),
            concerns=concerns,
            strays=strays,
            mistakes=mistakes,
            similar=similar,
            most_sharers=most_sharers(len(hand_ins(students))),
            pairs_of=pairs_of,
            written=now(),
            script=script("report/table.js"),
        )
        for pair in (pair for circle in similar for pair in circle.pairs):
            write(f"similar/{pair.page}", "pair", pair=pair)
        for student in students:
            writing = reader.read(student.grade, student.sources)
            write(
                f"students/{student.page}",
                "student",
                student=student,
                writing=writing,
                links={name: _attach(name, data, draft) for name, data in writing.files.items()},
                questions=question_feedback(assignment, student.grade, for_instructor=True),
                pairs=pairs_of[student.page],
                decisions=decisions_of[student.grade.student],
            )
        zips = _write_feedback(assignment, students, draft)
    stale = [grade.student for grade in grades if grade.stale]
    return Written(students, len(concerns) + len(strays), len(mistakes), len(similar), stale, *zips)


def _similar(students: list[Student], stub: str) -> list[Similar]:
    works = hand_ins(students)
    return [
        Similar(
            [works[member] for member in circle.members],
            [
                Pair(f"{number}-{index}.html", works[match.left], works[match.right], match)
                for index, match in enumerate(circle.matches, 1)
            ],
        )
        for number, circle in enumerate(find_similar([authors[0].sources for authors in works], stub), 1)
    ]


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
