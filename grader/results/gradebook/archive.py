"""An earlier term's gradebook. It is only read, in whichever format it was left."""

from pathlib import Path

import msgspec

from grader.lms.handins import Receipt
from grader.results.gradebook.book import Gradebook
from grader.results.gradebook.database import Database


class ArchivedGradebook(Gradebook):
    """Only `latest_work` and `answers` hold for every format."""

    def __init__(self, path: Path) -> None:
        self._database = Database(path, read_only=True)

    def latest_work(self, assignment: str) -> list[tuple[Receipt, str]]:
        """Each student's latest hand-in that could be read, with its submission's hash."""
        query = "SELECT receipt, submission FROM hand_ins WHERE assignment = ? AND submission NOT NULL"
        rows = self._rows(f"{query} ORDER BY id", assignment)
        hand_ins = [(msgspec.json.decode(receipt, type=Receipt), submission) for receipt, submission in rows]
        return list({receipt.student: (receipt, submission) for receipt, submission in hand_ins}.values())
