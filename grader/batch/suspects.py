"""Searching a graded class's code for faulty lines. The stored runs gain them, and no verdict changes."""

from collections.abc import Callable, Iterable

from grader.results.gradebook.book import Gradebook, RunKey
from grader.results.gradebook.grades import AssignmentRecords
from grader.submissions.model import Answer
from grader.verdicts import Evaluation
from grader.workers.grading import with_suspects
from grader.workers.jobs import Job
from grader.workers.pool import Pool, Worker

Searched = tuple[RunKey, list[Evaluation]]


def search_class(
    job: Job, size: int, progress: Callable[[Iterable[Searched], int], Iterable[Searched]]
) -> int:
    """Gives how many submissions it searched. Each is searched once for each version of the tests."""

    def search(worker: Worker, item: tuple[RunKey, list[Answer], list[Evaluation]]) -> Searched:
        key, answers, evaluations = item
        return key, [with_suspects(worker, answers, evaluation) for evaluation in evaluations]

    with Gradebook(job.assignment.course) as book:
        records = AssignmentRecords(book, job.assignment)
        keys = {s: records.key(s) for s in records.latest_submissions() if records.is_graded(s, job.confined)}
        due = {s: key for s, key in keys.items() if key and any(map(_is_due, book.run(key).evaluations))}
        if due:
            items = ((key, book.answers(s), list(book.run(key).evaluations)) for s, key in due.items())
            with Pool(job, min(size, len(due))) as pool:
                for key, evaluations in progress(pool.map(search, items), len(due)):
                    book.amend_run(key, evaluations)
        return len(due)


def _is_due(evaluation: Evaluation) -> bool:
    return evaluation.suspects is None and any(
        r.is_searchable and not r.case.hidden for r in evaluation.results
    )
