"""The SQLite file: its format, its transactions, and its failures as messages."""

import contextlib
import json
import os
import sqlite3
import threading
from collections.abc import Iterator
from pathlib import Path

import msgspec

from grader.errors import GraderError

APPLICATION_ID = 0x47524144
PATIENCE = 60
"""Seconds to wait for another command's transaction."""

# Step n takes a file from format n to n + 1. A released step never changes: append another.
MIGRATIONS: list[tuple[str, ...]] = [
    (
        f"PRAGMA application_id = {APPLICATION_ID}",
        "CREATE TABLE files (hash TEXT PRIMARY KEY, content BLOB NOT NULL)",
        "CREATE TABLE submissions (hash TEXT PRIMARY KEY, forms TEXT NOT NULL)",
        "CREATE TABLE suites (hash TEXT PRIMARY KEY, parts TEXT NOT NULL)",
        """CREATE TABLE batches (
            id INTEGER PRIMARY KEY, assignment TEXT NOT NULL, at TEXT NOT NULL,
            source TEXT NOT NULL, strays TEXT NOT NULL, roster TEXT)""",
        """CREATE TABLE hand_ins (
            id INTEGER PRIMARY KEY, assignment TEXT NOT NULL, at TEXT NOT NULL,
            receipt TEXT NOT NULL, submission TEXT REFERENCES submissions, problem TEXT NOT NULL)""",
        """CREATE TABLE runs (
            id INTEGER PRIMARY KEY, assignment TEXT NOT NULL, at TEXT NOT NULL,
            submission TEXT NOT NULL REFERENCES submissions, suite TEXT NOT NULL REFERENCES suites,
            confined INTEGER NOT NULL, attempts BLOB NOT NULL)""",
        "CREATE INDEX runs_by_assignment ON runs (assignment, submission, suite, confined)",
        """CREATE TABLE failures (
            assignment TEXT NOT NULL, submission TEXT NOT NULL REFERENCES submissions, problem TEXT NOT NULL,
            PRIMARY KEY (assignment, submission))""",
        "CREATE TABLE decisions (id INTEGER PRIMARY KEY, assignment TEXT NOT NULL, decision TEXT NOT NULL)",
        "CREATE TABLE scores (id INTEGER PRIMARY KEY, assignment TEXT NOT NULL, score TEXT NOT NULL)",
    ),
    (
        "ALTER TABLE hand_ins ADD COLUMN upload TEXT REFERENCES files",
        "ALTER TABLE hand_ins ADD COLUMN contents TEXT",
        "CREATE TABLE class_files (name TEXT PRIMARY KEY)",
        """CREATE TABLE drawings (
            id INTEGER PRIMARY KEY, assignment TEXT NOT NULL,
            submission TEXT NOT NULL REFERENCES submissions, drawing TEXT NOT NULL)""",
        "CREATE INDEX drawings_by_submission ON drawings (assignment, submission)",
        "CREATE INDEX hand_ins_by_student ON hand_ins (assignment, json_extract(receipt, '$.student'))",
        "CREATE INDEX decisions_by_student ON decisions (assignment, json_extract(decision, '$.student'))",
        "CREATE INDEX scores_by_student ON scores (assignment, json_extract(score, '$.student'))",
    ),
]

_ADVICE = {
    "FULL": "The disk is full. Nothing recorded is lost: make room, and run the command again.",
    "IOERR": "The disk may be full. Nothing recorded is lost: make room, and run the command again.",
    "BUSY": "Another program holds it. Close that, and run the command again.",
    "CORRUPT": "Restore it from a backup, or move it away to start anew.",
    "NOTADB": "Restore it from a backup, or move it away to start anew.",
}


class Database:
    """It keeps SQLite's rollback journal: unlike a write-ahead log, that works on a network disk."""

    def __init__(self, path: Path, read_only: bool = False) -> None:
        self.path = path
        if not (read_only or path.exists()):  # it holds grades and hidden tests' details
            os.close(os.open(path, os.O_CREAT | os.O_WRONLY, 0o660))
        self._turn, self._is_open = threading.RLock(), False
        address = f"{path.absolute().as_uri()}?mode=ro" if read_only else path
        with _explained(path):
            self._connection = sqlite3.connect(
                address, uri=read_only, timeout=PATIENCE, isolation_level=None, check_same_thread=False
            )
        try:
            self._format() if read_only else self._migrate()
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        with self._turn:
            self._connection.close()

    @contextlib.contextmanager
    def transaction(self, write: bool = False) -> Iterator[sqlite3.Connection]:
        """All or nothing, on one state of the file. Inside another transaction it is part of that."""
        connection = self._connection
        with self._turn:
            if self._is_open:
                yield connection
                return
            try:
                self._is_open = True
                with _explained(self.path):
                    connection.execute("BEGIN IMMEDIATE" if write else "BEGIN")
                    with connection:
                        yield connection
            finally:
                self._is_open = False

    def _migrate(self) -> None:
        if self._format() < len(MIGRATIONS):
            with self.transaction(write=True) as connection:
                for step in MIGRATIONS[self._format() :]:  # another command may have come first
                    for statement in step:
                        connection.execute(statement)
                connection.execute(f"PRAGMA user_version = {len(MIGRATIONS)}")

    def _format(self) -> int:
        with self.transaction() as connection:
            (application,) = connection.execute("PRAGMA application_id").fetchone()
            (version,) = connection.execute("PRAGMA user_version").fetchone()
            has_tables = connection.execute("SELECT 1 FROM sqlite_master").fetchone()
        if has_tables and application != APPLICATION_ID:
            raise GraderError(f"{self.path} is another program's database. Move it away.")
        if version > len(MIGRATIONS):
            raise GraderError(
                f"{self.path} has format {version}, and this grader knows up to {len(MIGRATIONS)}. "
                "Upgrade the grader."
            )
        return version


@contextlib.contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except sqlite3.DatabaseError as error:
        code = getattr(error, "sqlite_errorname", "_").split("_")[1]
        raise GraderError(f"{path}: {error}. {_ADVICE.get(code, '')}".strip()) from None


def encode(value: object) -> str:
    """JSON. Half a surrogate pair, which a student's text or file name can hold, becomes a question mark."""
    try:
        return msgspec.json.encode(value).decode()
    except UnicodeEncodeError:
        return storable(json.dumps(msgspec.to_builtins(value), ensure_ascii=False))


def storable(text: str) -> str:
    return text.encode(errors="replace").decode()
