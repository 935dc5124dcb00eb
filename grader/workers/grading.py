"""From a submission to its result, and the proof that the tests can be passed."""

from collections.abc import Callable, Iterable

from msgspec.structs import replace

from grader.course.config import Assignment
from grader.errors import GraderError
from grader.results.scores import Result, best_evaluation, score
from grader.submissions.model import Answer, Submission
from grader.verdicts import CaseResult, Evaluation, scoring
from grader.workers.jobs import Task
from grader.workers.pool import Worker

OnScore = Callable[[Result], object]
_MODEL_FAILS = (
    "The model answer fails some of these tests, so this score may be too low. Run: grader verify {}"
)


def grade(
    worker: Worker, submission: Submission, question: str | None = None, on_score: OnScore | None = None
) -> Result:
    """With `on_score`, which gets the result at once, the faulty lines are searched for afterwards."""
    assignment = worker.job.assignment
    best = best_evaluation(assignment, run_answers(worker, submission.answers, question))
    if worker.model and not worker.model.has_passed:
        best = replace(best, notes=(_MODEL_FAILS.format(assignment.name), *best.notes))
    result = score(assignment, submission.student, best, question)
    if on_score is None:
        return result
    on_score(result)
    return replace(result, evaluation=with_suspects(worker, submission.answers, best))


def with_suspects(worker: Worker, answers: Iterable[Answer], evaluation: Evaluation) -> Evaluation:
    answer = next(answer for answer in answers if answer.name == evaluation.answer)
    return replace(evaluation, suspects=worker.find_suspects(answer, evaluation))


def run_answers(worker: Worker, answers: Iterable[Answer], question: str | None = None) -> list[Evaluation]:
    return [worker.run(Task(answer, question)) for answer in answers]


def model_as_answer(assignment: Assignment) -> Answer:
    return Answer.of_files(assignment.model_answers())


def prove_model_answer(worker: Worker) -> Evaluation:
    assignment = worker.job.assignment
    evaluation = worker.run(Task(model_as_answer(assignment), is_model=True, diagnose=False))
    if failed := [result for result in evaluation.results if not result.passed]:
        lines = [*evaluation.notes, *map(one_line, failed[:5])]
        first, *rest = assignment.edited_files
        others = "".join(f" with {file}" for file in rest)
        raise GraderError(
            f"{assignment.folder / first}{others} fails its own tests, so nobody was graded.\n"
            + "\n".join(f"  {line}" for line in lines)
        )
    if questions := _unearned_questions(worker):
        raise GraderError(
            f"The tests of {questions[0]!r} in {assignment.folder} never reach the student's code: "
            "an empty file passes them. Nobody was graded. A test must check what `student` returns."
        )
    return evaluation


def _unearned_questions(worker: Worker) -> list[str]:
    """Those that ask nothing of an answer. A test may still depend on it through a fixture or a cache."""
    if not (worker.model and worker.model.unreached):
        return []
    nothing = Task(Answer.of(worker.job.assignment.file, ""), diagnose=False)
    counted = scoring(worker.cases())
    passed = {r.case.question for r in worker.run(nothing).results if r.passed and r.case in counted}
    return sorted(passed & worker.model.unreached)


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
