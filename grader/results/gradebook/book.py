"""Reading and writing the gradebook's tables. All its SQL is here."""

import getpass
import hashlib
import os
import zlib
from collections.abc import Collection, Iterable
from contextlib import AbstractContextManager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple, Self

import msgspec
from msgspec import Struct, field
from msgspec.structs import replace

from grader.course.config import Assignment, Course
from grader.errors import GraderError
from grader.lms.handins import Person, Receipt, Stray
from grader.results.gradebook.database import Database, encode, storable
from grader.results.gradebook.records import (
    Decision,
    Grade,
    Run,
    Snapshot,
    StoredDrawing,
    StoredHandIn,
    StoredUpload,
)
from grader.submissions.model import Answer
from grader.verdicts import Drawing, Evaluation


class _StoredAnswer(Struct, frozen=True):
    answer: Answer = field(name="work")
    files: dict[str, str]
    """By hash, so that a data file that everyone hands in is kept once."""


class Packed(NamedTuple):
    """A submission, ready to be stored."""

    hash: str
    answers: str
    files: dict[str, bytes]


class RunKey(NamedTuple):
    id: int
    suite: str
    confined: bool


class Revision(NamedTuple):
    """How far the gradebook has got: the number of an assignment's batches, and two tables' last ids."""

    batches: int
    decision: int
    drawing: int


Students = Collection[str] | None
"""None stands for all."""


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]


def pack(answers: Iterable[Answer]) -> Packed:
    stored = []
    contents: dict[str, bytes] = {}
    for answer in answers:
        hashes = {name: digest(content) for name, content in sorted(answer.files.items())}
        contents |= {hashes[name]: content for name, content in answer.files.items()}
        stored.append(_StoredAnswer(replace(answer, files={}), hashes))
    text = encode(stored)
    return Packed(digest(text.encode()), text, contents)


def now() -> datetime:
    return datetime.now(UTC)


def user_name() -> str:
    with suppress(KeyError, OSError):  # a container's user may have no name
        return getpass.getuser()
    return ""


class Gradebook:
    def __init__(self, course: Course, create: bool = False) -> None:
        if not course.gradebook.exists():
            if not create:
                raise GraderError(f"{course.root} has no gradebook yet. Run: grader batch ASSIGNMENT SOURCE")
            _keep_out_of_git(course)
        self._course, self._database = course, Database(course.gradebook)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._database.close()

    def transaction(self, write: bool = False) -> AbstractContextManager[object]:
        return self._database.transaction(write)

    def assignments(self) -> set[str]:
        """The names of those that have had a batch."""
        return {name for (name,) in self._rows("SELECT DISTINCT assignment FROM batches")}

    def answer(self, grade: Grade) -> Answer | None:
        """The code that earned this grade, without the files beside it."""
        answers = self.answers(grade.submission, with_files=False) if grade.submission else []
        graded = (
            answer for answer in answers if grade.evaluation is None or answer.name == grade.evaluation.answer
        )
        return next(graded, None)

    def answers(self, submission: str, with_files: bool = True) -> list[Answer]:
        ((text,),) = self._rows("SELECT forms FROM submissions WHERE hash = ?", submission)
        return [
            replace(answer.answer, files={name: self.file(key) for name, key in answer.files.items()})
            if with_files and answer.files
            else answer.answer
            for answer in _ANSWERS.decode(text)
        ]

    def upload(self, key: str) -> StoredUpload:
        return msgspec.json.decode(self.file(key), type=StoredUpload)

    def file(self, key: str) -> bytes:
        return self._rows("SELECT content FROM files WHERE hash = ?", key)[0][0]

    def strays(self, assignment: Assignment) -> list[Stray]:
        """What was no student's in the latest download."""
        query = "SELECT strays FROM batches WHERE assignment = ? ORDER BY id DESC LIMIT 1"
        rows = self._rows(query, assignment.name)
        return msgspec.json.decode(rows[0][0], type=list[Stray]) if rows else []

    def roster(self, assignment: Assignment) -> list[Person]:
        """The latest that a batch of this assignment was given."""
        query = "SELECT roster FROM batches WHERE assignment = ? AND roster NOT NULL ORDER BY id DESC LIMIT 1"
        rows = self._rows(query, assignment.name)
        return msgspec.json.decode(rows[0][0], type=list[Person]) if rows else []

    def hand_ins(self, assignment: Assignment, only: Students = None) -> dict[str, list[StoredHandIn]]:
        """Each student's hand-ins, the latest last."""
        query = "SELECT receipt, submission, problem, at, upload, contents FROM hand_ins"
        hand_ins: dict[str, list[StoredHandIn]] = {}
        rows = self._rows_of(query, assignment, _student_in("receipt"), only)
        for receipt, submission, problem, at, *upload in rows:
            hand_in = StoredHandIn(
                _RECEIPT.decode(receipt), submission, problem, datetime.fromisoformat(at), *upload
            )
            hand_ins.setdefault(hand_in.receipt.student, []).append(hand_in)
        return hand_ins

    def run_keys(
        self, assignment: Assignment, only: Collection[str | None] | None = None
    ) -> dict[str, list[RunKey]]:
        """Each submission's runs, the latest last."""
        query = "SELECT submission, id, suite, confined FROM runs"
        keys: dict[str, list[RunKey]] = {}
        for submission, *key in self._rows_of(query, assignment, "submission", only):
            keys.setdefault(submission, []).append(RunKey(*key))
        return keys

    def run(self, key: RunKey) -> Run:
        ((submission, at, evaluations),) = self._rows(
            "SELECT submission, at, attempts FROM runs WHERE id = ?", key.id
        )
        return Run(
            submission,
            key.suite,
            _EVALUATIONS.decode(zlib.decompress(evaluations)),
            datetime.fromisoformat(at),
        )

    def failures(self, assignment: Assignment) -> dict[str, str]:
        """By submission, how the grader failed on it, unless it has since succeeded."""
        query = "SELECT submission, problem FROM failures WHERE assignment = ?"
        return dict(self._rows(query, assignment.name))

    def latest_suite(self, name: str, by: datetime | None = None) -> str | None:
        """The hash of this assignment's tests that ran last, or last before that time."""
        query = "SELECT suite FROM runs WHERE assignment = ? AND at <= ? ORDER BY id DESC LIMIT 1"
        rows = self._rows(query, name, (by or datetime.max).isoformat())
        return rows[0][0] if rows else None

    def class_files(self) -> set[str]:
        """The downloads, rosters, sheets and exports in the course that commands have been given."""
        return {name for (name,) in self._rows("SELECT name FROM class_files")}

    def suite_parts(self, suite: str) -> dict[str, str]:
        ((parts,),) = self._rows("SELECT parts FROM suites WHERE hash = ?", suite)
        return msgspec.json.decode(parts, type=dict[str, str])

    def decisions(self, assignment: Assignment, only: Students = None, after: int = 0) -> list[Decision]:
        """All that were ever made, the latest last. Those for the whole class are always among them."""
        query, wanted = "SELECT decision FROM decisions", None if only is None else [*only, None]
        rows = self._rows_of(query, assignment, _student_in("decision"), wanted, after)
        return [_DECISION.decode(text) for (text,) in rows]

    def snapshots(self, assignment: Assignment, only: Students = None) -> list[Snapshot]:
        rows = self._rows_of("SELECT score FROM scores", assignment, _student_in("score"), only)
        return [_SNAPSHOT.decode(text) for (text,) in rows]

    def drawing(self, assignment: Assignment, submission: str | None) -> StoredDrawing:
        rows = self._rows_of("SELECT drawing FROM drawings", assignment, "submission", [submission])
        return msgspec.json.decode(rows[-1][0], type=StoredDrawing) if rows else StoredDrawing()

    def revision(self, assignment: Assignment) -> Revision:
        query = """SELECT (SELECT count(*) FROM batches WHERE assignment = ?),
            (SELECT ifnull(max(id), 0) FROM decisions), (SELECT ifnull(max(id), 0) FROM drawings)"""
        return Revision(*self._rows(query, assignment.name)[0])

    def news(self, assignment: Assignment, since: Revision) -> tuple[set[str], set[str]]:
        """The students who have a new decision, and the submissions that have a new drawing."""
        where = "WHERE id > ? AND +assignment = ?"  # the + keeps SQLite from going through an index
        decided = f"SELECT {_student_in('decision')} FROM decisions {where}"
        drawn = f"SELECT submission FROM drawings {where}"
        return (
            {student for (student,) in self._rows(decided, since.decision, assignment.name) if student},
            {submission for (submission,) in self._rows(drawn, since.drawing, assignment.name)},
        )

    def add_class_files(self, *paths: Path | None) -> None:
        """No result depends on these from now on."""
        root = self._course.root
        places = {Path(form(path)) for path in paths if path for form in (os.path.abspath, os.path.realpath)}
        names = {storable(place.relative_to(root).as_posix()) for place in places if root in place.parents}
        if new := names - self.class_files():
            self._write("INSERT OR IGNORE INTO class_files VALUES (?)", ((name,) for name in new))

    def add_submissions(self, submissions: list[Packed]) -> None:
        with self.transaction(write=True):
            self._write("INSERT OR IGNORE INTO submissions VALUES (?, ?)", (s[:2] for s in submissions))
            self.add_files(file for submission in submissions for file in submission.files.items())

    def add_files(self, files: Iterable[tuple[str, bytes]]) -> None:
        """Each with its hash."""
        self._write("INSERT OR IGNORE INTO files VALUES (?, ?)", files)

    def add_batch(
        self,
        assignment: Assignment,
        source: str,
        hand_ins: Iterable[StoredHandIn],
        strays: list[Stray],
        roster: list[Person] | None,
    ) -> None:
        when = (assignment.name, now().isoformat())
        with self.transaction(write=True):
            batch = (*when, storable(source), encode(strays), encode(roster) if roster else None)
            self._write("INSERT INTO batches VALUES (NULL, ?, ?, ?, ?, ?)", [batch])
            rows = (
                (*when, encode(e.receipt), e.submission, storable(e.problem), e.upload, e.contents)
                for e in hand_ins
            )
            self._write("INSERT INTO hand_ins VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)", rows)

    def add_contents(self, assignment: Assignment, hand_in: StoredHandIn) -> None:
        """To this student's hand-ins of this submission that format 1 stored."""
        statement = """UPDATE hand_ins SET contents = ? WHERE assignment = ? AND submission = ?
            AND contents IS NULL AND json_extract(receipt, '$.student') = ?"""
        self._write(
            statement, [(hand_in.contents, assignment.name, hand_in.submission, hand_in.receipt.student)]
        )

    def add_suite(self, suite: str, parts: dict[str, str]) -> None:
        self._write("INSERT OR IGNORE INTO suites VALUES (?, ?)", [(suite, encode(parts))])

    def add_runs(
        self, assignment: Assignment, suite: str, confined: bool, runs: dict[str, list[Evaluation]]
    ) -> None:
        name, at = assignment.name, now().isoformat()
        rows = [
            (name, at, submission, suite, confined, zlib.compress(encode(evaluations).encode(), 1))
            for submission, evaluations in runs.items()
        ]
        with self.transaction(write=True):
            self._write("INSERT INTO runs VALUES (NULL, ?, ?, ?, ?, ?, ?)", rows)
            solved = ((name, submission) for submission in runs)
            self._write("DELETE FROM failures WHERE assignment = ? AND submission = ?", solved)

    def amend_run(self, key: RunKey, evaluations: list[Evaluation]) -> None:
        """For advice that is found later. The verdicts must be those that are stored."""
        packed = zlib.compress(encode(evaluations).encode(), 1)
        self._write("UPDATE runs SET attempts = ? WHERE id = ?", [(packed, key.id)])

    def add_drawings(self, assignment: Assignment, drawings: dict[str, tuple[Drawing, ...]]) -> None:
        """By submission, those of its answers."""
        with self.transaction(write=True):
            for submission, own in drawings.items():
                hashes: dict[str, list[str]] = {}
                for question, pictures in (item for drawing in own for item in drawing.figures.items()):
                    hashes.setdefault(question, []).extend(map(digest, pictures))
                    self.add_files((digest(picture), picture) for picture in pictures)
                stored = encode(StoredDrawing(hashes, tuple(note for each in own for note in each.notes)))
                self._write(
                    "INSERT INTO drawings VALUES (NULL, ?, ?, ?)", [(assignment.name, submission, stored)]
                )

    def add_failures(self, assignment: Assignment, problems: dict[str, str]) -> None:
        rows = ((assignment.name, submission, storable(text)) for submission, text in problems.items())
        self._write("INSERT OR REPLACE INTO failures VALUES (?, ?, ?)", rows)

    def add_decisions(self, assignment: Assignment, decisions: Iterable[Decision]) -> None:
        at, by = now(), user_name()
        rows = ((assignment.name, encode(d if d.at else replace(d, at=at, by=d.by or by))) for d in decisions)
        self._write("INSERT INTO decisions VALUES (NULL, ?, ?)", rows)

    def add_snapshots(self, assignment: Assignment, snapshots: Iterable[Snapshot]) -> None:
        rows = ((assignment.name, encode(snapshot)) for snapshot in snapshots)
        self._write("INSERT INTO scores VALUES (NULL, ?, ?)", rows)

    def rename(self, old: str, assignment: Assignment) -> None:
        query = "SELECT t.name FROM sqlite_master t, pragma_table_info(t.name) c WHERE c.name = 'assignment'"
        with self.transaction(write=True):
            for (table,) in self._rows(query):
                statement = f"UPDATE OR REPLACE {table} SET assignment = ? WHERE assignment = ?"
                self._write(statement, [(assignment.name, old)])

    def _rows(self, query: str, *values: object) -> list:
        with self._database.transaction() as connection:
            return connection.execute(query, values).fetchall()

    def _rows_of(
        self,
        query: str,
        assignment: Assignment,
        column: str,
        only: Collection[str | None] | None,
        after: int = 0,
    ) -> list:
        """An assignment's rows past an id, in order: all, or those with one of some values in a column."""
        if only is None:
            return self._rows(f"{query} WHERE assignment = ? AND +id > ? ORDER BY id", assignment.name, after)
        query = (
            f"{query.replace('SELECT', 'SELECT id,', 1)} WHERE assignment = ? AND {column} IS ? AND +id > ?"
        )
        with self.transaction():
            rows = [row for value in set(only) for row in self._rows(query, assignment.name, value, after)]
        return [row[1:] for row in sorted(rows)]

    def _write(self, statement: str, rows: Iterable[tuple[object, ...]]) -> None:
        with self._database.transaction(write=True) as connection:
            connection.executemany(statement, rows)


def _student_in(column: str) -> str:
    return f"json_extract({column}, '$.student')"


def _keep_out_of_git(course: Course) -> None:
    path = course.root / ".gitignore"
    present = path.read_bytes() if path.exists() else b""
    wanted = (f"/{course.gradebook.name}*", ".grader/")
    if lacking := [line for line in wanted if line.encode() not in present.split()]:
        with path.open("a", encoding="utf-8") as file:
            file.write("\n" * (present[-1:] not in b"\n") + "".join(f"{line}\n" for line in lacking))


_ANSWERS = msgspec.json.Decoder(list[_StoredAnswer])
_RECEIPT = msgspec.json.Decoder(Receipt)
_EVALUATIONS = msgspec.json.Decoder(list[Evaluation])
_DECISION = msgspec.json.Decoder(Decision)
_SNAPSHOT = msgspec.json.Decoder(Snapshot)
