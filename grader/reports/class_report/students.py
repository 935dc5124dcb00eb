"""Each student's grade with their code, and the hand-ins that groups share."""

from typing import NamedTuple
from urllib.parse import quote

from grader.course.config import Assignment
from grader.reports.class_report.folder import page_names
from grader.results.gradebook import Grade, Gradebook
from grader.similarity.sources import with_modules
from grader.submissions.model import Source


class Student(NamedTuple):
    grade: Grade
    sources: tuple[Source, ...]
    page: str
    """The file name of their pages."""

    @property
    def name(self) -> str:
        return self.grade.receipt.name or self.grade.student

    @property
    def link(self) -> str:
        return quote(self.page, safe="")


def read_students(book: Gradebook, assignment: Assignment, grades: list[Grade]) -> list[Student]:
    names, given = page_names([grade.student for grade in grades]), assignment.given_files()
    students = []
    for grade in grades:
        sources: tuple[Source, ...] = ()
        if grade.submission:
            answers = book.answers(grade.submission)
            answer = next(
                (w for w in answers if grade.evaluation and w.name == grade.evaluation.answer), answers[0]
            )
            sources = with_modules(answer, given)
        students.append(Student(grade, sources, names[grade.student]))
    return students


def hand_ins(students: list[Student]) -> list[list[Student]]:
    """The authors of each piece of work: one student, or the members of a group who handed in the same."""
    authors: dict[object, list[Student]] = {}
    for student in students:
        if (grade := student.grade).submission:
            key = (grade.receipt.group, grade.submission) if grade.receipt.group else grade.student
            authors.setdefault(key, []).append(student)
    return list(authors.values())
