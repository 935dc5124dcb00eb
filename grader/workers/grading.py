"""From a submission to its result, and the proof that the tests can be passed."""

from collections.abc import Iterable

from grader.course.config import Assignment
from grader.errors import GraderError
from grader.results.scores import Result, best_evaluation, score
from grader.submissions.model import Answer, Submission
from grader.verdicts import CaseResult, Evaluation
from grader.workers.jobs import Task
from grader.workers.pool import Worker


def grade(worker: Worker, submission: Submission, question: str | None = None) -> Result:
    assignment = worker.job.assignment
    best = best_evaluation(assignment, run_answers(worker, submission.answers, question))
    return score(assignment, submission.student, best, question)


def run_answers(worker: Worker, answers: Iterable[Answer], question: str | None = None) -> list[Evaluation]:
    return [worker.run(Task(answer, question)) for answer in answers]


def model_as_answer(assignment: Assignment) -> Answer:
    return Answer.of(assignment.file, assignment.model_answer())


def prove_model_answer(worker: Worker) -> Evaluation:
    assignment = worker.job.assignment
    evaluation = worker.run(Task(model_as_answer(assignment), is_model=True, diagnose=False))
    if failed := [result for result in evaluation.results if not result.passed]:
        lines = [*evaluation.notes, *map(one_line, failed[:5])]
        raise GraderError(
            f"{assignment.folder / assignment.file} fails its own tests, so nobody was graded.\n"
            + "\n".join(f"  {line}" for line in lines)
        )
    return evaluation


def one_line(result: CaseResult) -> str:
    """A failure for the instructor's eyes."""
    detail, comparison = result.detail, result.detail and result.detail.comparison
    compared = comparison and (
        comparison.difference or f"expected {comparison.expected}, got {comparison.actual}"
    )
    reasons = (result.verdict, result.kind, result.place, detail and detail.message, compared)
    return f"{result.case.id}: " + "; ".join(
        " ".join(str(reason).split())[:300] for reason in reasons if reason
    )
