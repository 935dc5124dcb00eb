"""The file that `--json` writes."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from grader.results.scores import Result

if TYPE_CHECKING:  # a student's commands do not load the gradebook
    from grader.results.gradebook import Grade


def write_json(results: Iterable[Result], path: Path) -> None:
    _write([_entry(result) for result in results], path)


def write_grades(grades: Iterable["Grade"], path: Path) -> None:
    _write([_entry(grade) | _bookkeeping(grade) for grade in grades], path)


def _write(entries: list[dict[str, object]], path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(msgspec.json.format(msgspec.json.encode({"results": entries})) + b"\n")


def _entry(result: Result) -> dict[str, object]:
    """Of the tests, only what the student may see: such a file is easily passed on."""
    entry = {name: getattr(result, name) for name in Result.__struct_fields__}
    if evaluation := entry.pop("evaluation"):
        entry |= {"file": evaluation.answer, "notes": evaluation.notes, "mistakes": evaluation.mistakes}
        entry["tests"] = [
            {
                "question": r.case.question,
                "label": r.case.label,
                "hidden": r.case.hidden,
                "verdict": r.verdict,
            }
            for r in evaluation.results
        ]
    return entry


def _bookkeeping(grade: "Grade") -> dict[str, object]:
    return {
        "name": grade.receipt.name,
        "group": grade.receipt.group,
        "raw_score": grade.raw_score,
        "penalty": grade.penalty,
        "days_late": grade.days_late,
        "marked_by_hand": list(grade.marks),
        "comments": grade.comments,
        "flags": grade.flags,
        "stale": grade.stale,
    }
