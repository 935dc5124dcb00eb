"""Grading one person's work where it lies: in `assignments/`, or at a path."""

import contextlib
from pathlib import Path

from grader.course.config import Assignment, Course
from grader.course.stubs import stubs_of
from grader.errors import GraderError, MissingError, UnreadableError
from grader.results.scores import QuestionScore, Result, Status, ungraded
from grader.submissions.files import ListedFile, gather, read_submission, student_name
from grader.submissions.model import Answer
from grader.submissions.notebooks import in_cells
from grader.workers.grading import OnScore, grade
from grader.workers.jobs import job_for_others
from grader.workers.own_work import own_worker
from grader.workers.pool import Worker, each_in_parallel


def zip_name(assignment: Assignment) -> str:
    return f"{assignment.name}-submission.zip"


def grade_one(
    assignment: Assignment,
    question: str | None = None,
    path: Path | None = None,
    unconfined: bool = False,
    pytest_json: Path | None = None,
    on_score: OnScore | None = None,
) -> Result:
    """The work at `path` is someone else's, and so is confined."""
    if question is not None:
        assignment.question(question)
    report = pytest_json and pytest_json.resolve()
    with (
        Worker(job_for_others(assignment, path, unconfined, report))
        if path
        else own_worker(assignment, report)
    ) as worker:
        return grade_path(worker, path or assignment.workspace, question, on_score)


def grade_path(
    worker: Worker, path: Path, question: str | None = None, on_score: OnScore | None = None
) -> Result:
    assignment = worker.job.assignment
    try:
        submission = read_submission(assignment, path)
    except MissingError as error:
        remedy = " `grader build` writes the stub." * (
            path == assignment.workspace and not assignment.course.is_handout
        )
        raise MissingError(f"{error}{remedy}") from None
    except UnreadableError as error:
        result = ungraded(assignment, student_name(path), Status.UNREADABLE, str(error))
        if on_score:
            on_score(result)
        return result
    return grade(worker, submission, question, on_score)


def grade_files(assignment: Assignment, files: dict[str, bytes]) -> Result:
    entries = {name: ListedFile(len(data), data.__bytes__) for name, data in files.items()}
    with own_worker(assignment) as worker:
        return grade(worker, gather(assignment, assignment.name, entries, "The upload"))


def grade_all(course: Course, searches: bool = False) -> list[tuple[Assignment, Result]]:
    def result_for(assignment: Assignment) -> Result:
        try:
            return grade_one(assignment, on_score=(lambda result: None) if searches else None)
        except MissingError as error:
            return ungraded(assignment, assignment.name, Status.UNREADABLE, str(error))

    assignments = course.assignments()
    begun = [assignment for assignment in assignments if not is_untouched(assignment)]
    results = dict(zip((a.name for a in begun), each_in_parallel(result_for, begun), strict=True))
    return [(a, results[a.name] if a.name in results else _stub_result(a)) for a in assignments]


def _stub_result(assignment: Assignment) -> Result:
    """A stub earns nothing, as `grader verify` proves, so nothing need run."""
    return Result(
        assignment=assignment.name,
        student=assignment.name,
        status=Status.GRADED,
        score=0.0,
        max_score=assignment.max_score,
        questions={name: QuestionScore(0.0, float(q.points)) for name, q in assignment.questions.items()},
        estimate=assignment.course.is_handout,
    )


def is_untouched(assignment: Assignment) -> bool:
    with contextlib.suppress(UnreadableError):
        answers = read_submission(assignment, assignment.workspace).answers
        texts = [source.text for answer in answers for source in answer.sources]
        stub = in_cells(assignment, Answer.of_files(stubs_of(assignment)))
        return texts == [source.text for source in stub.sources]
    return False


def current(course: Course) -> Assignment:
    """The assignment that the student last worked on, or else the first."""
    assignments = course.assignments()
    if not assignments:
        raise GraderError(f"{course.root} has no assignments yet.")

    def last_saved(assignment: Assignment) -> float:
        paths = (assignment.workspace / name for name in (*assignment.answer_files, assignment.notebook))
        return max((path.stat().st_mtime for path in paths if path.exists()), default=0)

    return max((a for a in assignments if not is_untouched(a)), key=last_saved, default=assignments[0])


def implied_assignment(course: Course, submission: Path | None) -> Assignment:
    """The assignment that a command without one is about."""
    if submission is None:
        return current(course)
    if not submission.exists():
        raise MissingError(f"There is no file or folder {submission}.")
    assignments = course.assignments()
    names = {path.name.lower() for path in (submission, *submission.glob("*"))}
    matching = [
        a for a in assignments if names & {n.lower() for n in (*a.file.split("/"), a.notebook, zip_name(a))}
    ]
    matching = matching or assignments
    if len(matching) != 1:
        raise GraderError(
            f"Say which assignment {submission} answers: grader grade ASSIGNMENT --submission PATH"
        )
    return matching[0]
