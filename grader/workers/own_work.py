"""The worker for one's own work. It remembers what the model answer and the known mistakes did last time.

What it remembers goes stale by the gradebook's rule, and losing it costs only time. So it remembers nothing
where that rule cannot follow the tests' input.
"""

import contextlib
import hashlib
import os
from collections.abc import Iterator
from pathlib import Path

import msgspec

from grader.course.config import Assignment
from grader.saving import save
from grader.workers.jobs import Job
from grader.workers.pool import ModelRun, Worker


class _Remembered(msgspec.Struct):
    surroundings: bytes
    """A hash of the course's place and the environment variables, on which a `once` value may depend."""
    version: dict[str, str]
    model: ModelRun
    signatures: list[bytes]


@contextlib.contextmanager
def own_worker(assignment: Assignment, pytest_json: Path | None = None) -> Iterator[Worker]:
    job = Job(assignment, pytest_json=pytest_json)
    if assignment.course.is_handout:  # it has all that on record
        with Worker(job) as worker:
            yield worker
        return
    from grader.workers.opened_files import OpenedFiles

    with (
        OpenedFiles(assignment.course) as opened,
        Worker(msgspec.structs.replace(job, opened_log=opened.log)) as worker,
    ):
        from grader.results.gradebook.suite_version import SuiteVersion  # while the worker loads

        version, path = SuiteVersion(assignment), assignment.course.state / "models" / assignment.name
        before, surroundings = _read(path), _surroundings(assignment)
        if before and (before.surroundings != surroundings or version.changes_since(before.version)):
            before = None
        if before:
            worker.model, worker.signatures = before.model, list(before.signatures)
        try:
            yield worker
        finally:  # a student who has seen the score may well stop the search for the faulty line
            if worker.model and worker.model.has_passed:
                version.add_opened(opened.so_far())
                parts = version.parts | (before.version if before else {})
                now = _Remembered(surroundings, parts, worker.model, worker.signatures)
                if now != before and opened.is_complete and not version.edited_since():
                    _write(path, now)


def _surroundings(assignment: Assignment) -> bytes:
    return hashlib.sha256(ascii((assignment.course.root, sorted(os.environ.items()))).encode()).digest()


def _read(path: Path) -> _Remembered | None:
    try:
        return msgspec.msgpack.decode(path.read_bytes(), type=_Remembered)
    except (OSError, msgspec.DecodeError):
        return None


def _write(path: Path, remembered: _Remembered) -> None:
    with contextlib.suppress(OSError):
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        (path.parent / ".gitignore").write_text("*\n", encoding="utf-8")
        save(path, msgspec.msgpack.encode(remembered))
