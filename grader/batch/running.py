"""A batch: take the download in, then run whatever has no result with the present tests.

The second step reads from the gradebook alone. So a regrade needs no download, and a batch that was
stopped leaves no state to repair: the next finds the same work undone.
"""

import collections
import contextlib
import threading
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple, Self

from filelock import FileLock, Timeout

from grader.batch.scheduling import Outcome, QueuedSubmission, Scheduler
from grader.course.config import Assignment
from grader.errors import GraderError
from grader.lms.downloads import read_download
from grader.lms.handins import Download, Lms, Stray
from grader.lms.roster import Roster, read_roster
from grader.results.gradebook.admission import admit
from grader.results.gradebook.book import Gradebook, pack
from grader.results.gradebook.drops import Drop
from grader.results.gradebook.early import unmatched_notes
from grader.results.gradebook.grades import AssignmentRecords
from grader.results.gradebook.moves import Move, note_moves
from grader.results.gradebook.records import Grade
from grader.results.gradebook.renaming import moved_to
from grader.workers.grading import model_as_answer

WRITE_EVERY = 0.25
"""Seconds. Waiting for the disk after each result would take longer than grading it."""

Progress = Callable[[Iterable[Outcome], int], Iterable[Outcome]]


class Summary(NamedTuple):
    grades: list[Grade]
    """Of those in the download, or of everyone if there was none."""
    others: list[Grade]
    """Of those whom only earlier batches had."""
    removed: list[str]
    moves: list[Move]
    ran: set[str]
    """The hashes of the submissions that were run."""
    failed: set[str]
    """Those of them that the grader failed on."""
    drops: list[Drop]
    lms: Lms | None
    strays: list[Stray]
    unmatched: list[str]
    """A sentence on each extension or excuse that names no one student yet."""


def run_batch(
    scheduler: Scheduler,
    source: Path | None = None,
    roster_file: Path | None = None,
    regrade: bool = False,
    progress: Progress = lambda outcomes, count: outcomes,
    on_wait: Callable[[], None] = lambda: None,
    json_file: Path | None = None,
) -> Summary:
    """Batches of one assignment take turns: `on_wait` is called if another is running.

    `json_file` is where the caller will write the grades.
    """
    assignment = scheduler.job.assignment
    course = assignment.course
    assignment.model_answer()  # a handout gets no gradebook
    if roster_file and not source:
        raise GraderError("A roster is matched against a download. Give SOURCE too.")
    if source and not source.exists():
        raise GraderError(f"There is no file or folder {source}.")
    roster = read_roster(roster_file) if roster_file else None
    with (
        Gradebook(course, create=source is not None) as book,
        exclusively(course.state / f"{assignment.name}.lock", on_wait),
    ):
        if moved := moved_to(book, course, assignment.name):
            raise GraderError(
                f"The grades under the name {assignment.name} are those of the assignment that is now in "
                f"{course.masters / moved}. Run: grader rename {assignment.name} {moved}. If that folder "
                "is only a copy, edit its tests or move it out of the course."
            )
        book.add_class_files(source, roster_file, json_file)
        if source and assignment.name not in book.assignments():
            scheduler.start()
        records = AssignmentRecords(book, assignment, may_be_empty=source is not None)
        download = _take_in(records, scheduler, source, roster, regrade) if source else None
        records = AssignmentRecords(book, assignment, records.suite) if download else records
        undone = _undone(records, scheduler, regrade)
        if undone:
            scheduler.start(len(undone))
            draws = _draws(assignment)
            queue = [*undone, *_model_to_draw(records, undone)] if draws else undone
            submissions = (QueuedSubmission(each, book.answers(each), draws) for each in queue)
            with _Recorder(records, scheduler) as recorder:
                for outcome in progress(scheduler.run(submissions), len(queue)):
                    recorder.add(outcome)
        with book.transaction(write=True):  # a mark may have been given meanwhile
            return _summary(AssignmentRecords(book, assignment, records.suite), download, set(undone))


@contextlib.contextmanager
def exclusively(path: Path, on_wait: Callable[[], None]) -> Iterator[None]:
    lock = FileLock(path)
    try:
        lock.acquire(timeout=0.1)
    except Timeout:
        on_wait()
        lock.acquire()
    try:
        yield
    finally:
        lock.release()


def _undone(records: AssignmentRecords, scheduler: Scheduler, regrade: bool) -> list[str]:
    """Equal work is run once, whoever hands it in."""
    confined = scheduler.job.confined
    return [s for s in records.latest_submissions() if regrade or not records.is_graded(s, confined)]


def _draws(assignment: Assignment) -> bool:
    if not assignment.manual_questions:
        return False
    from grader.testing.drawing import drawn_questions

    return bool(drawn_questions(assignment))


def _model_to_draw(records: AssignmentRecords, undone: list[str]) -> list[str]:
    """Markers see the model answer's figures too, so it is run like a submission that is nobody's."""
    model = pack([model_as_answer(records.assignment)])
    records.book.add_submissions([model])
    return [] if model.hash in undone else [model.hash]


def _take_in(
    records: AssignmentRecords, scheduler: Scheduler, source: Path, roster: Roster | None, regrade: bool
) -> Download:
    """The workers start as soon as it is clear that all are needed, and load while the files are read."""
    undone = set(_undone(records, scheduler, regrade))
    if len(undone) >= scheduler.size:
        scheduler.start(len(undone))

    def seen(submission: str) -> None:
        if not records.is_graded(submission, scheduler.job.confined):
            undone.add(submission)
            if len(undone) >= scheduler.size:
                scheduler.start(len(undone))

    # Without the earlier roster, a group's new work would not reach its members.
    remembered = [] if roster else records.book.roster(records.assignment)
    people = Roster(remembered).without_times() if remembered else roster
    download = read_download(records.assignment, source, people)
    admit(records, download, source, roster.people if roster else None, seen)
    return download


def _summary(records: AssignmentRecords, download: Download | None, ran: set[str]) -> Summary:
    grades, listed = records.grades(), set(records.hand_ins)
    if download:
        listed = {receipt.student for receipt in (*(h.receipt for h in download.hand_ins), *download.absent)}
    return Summary(
        grades=[grade for grade in grades if grade.student in listed],
        others=[grade for grade in grades if grade.student not in listed],
        removed=sorted(filter(records.is_removed, listed & records.hand_ins.keys())) if download else [],
        moves=note_moves(records, grades),
        ran=ran,
        failed=ran & records.failures.keys(),
        drops=records.drops_in(run) if records.drops and (run := records.sample_run()) else [],
        lms=download.lms if download else None,
        strays=download.strays if download else [],
        unmatched=unmatched_notes(records.unmatched),
    )


class _Recorder:
    """Writes results a few times a second, also while the batch waits for a slow submission."""

    def __init__(self, records: AssignmentRecords, scheduler: Scheduler) -> None:
        self._records, self._scheduler = records, scheduler
        self._waiting: collections.deque[Outcome] = collections.deque()
        self._done = threading.Event()
        self._error: Exception | None = None
        self._thread = threading.Thread(target=self._keep_writing, daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, kind: object, *details: object) -> None:
        self._done.set()
        self._thread.join()
        if self._error and kind is None:
            raise self._error

    def add(self, outcome: Outcome) -> None:
        if self._error:
            raise self._error
        self._waiting.append(outcome)

    def _keep_writing(self) -> None:
        try:
            is_last = False
            while not is_last:
                is_last = self._done.wait(WRITE_EVERY)
                if outcomes := [self._waiting.popleft() for _ in range(len(self._waiting))]:
                    self._write(outcomes)
        except Exception as error:
            self._error = error

    def _write(self, outcomes: list[Outcome]) -> None:
        book, assignment, suite = self._records.book, self._records.assignment, self._records.suite
        suite.add_opened(self._scheduler.opened_files())
        if name := suite.edited_since():  # a worker may have read either version
            raise GraderError(f"{name} changed while the batch was running. Run the batch again.")
        runs = {outcome.submission: outcome.evaluations for outcome in outcomes if outcome.evaluations}
        with book.transaction(write=True):
            book.add_suite(suite.hash, suite.parts)
            book.add_runs(assignment, suite.hash, self._scheduler.job.confined, runs)
            book.add_drawings(assignment, {o.submission: o.drawings for o in outcomes if o.drawings})
            book.add_failures(assignment, {o.submission: o.problem for o in outcomes if not o.evaluations})
