"""The files that `--json` and `--pytest-json` write."""

import contextlib
import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from grader.errors import GraderError
from grader.results.measures import means
from grader.results.scores import Result
from grader.saving import draft_of, save

if TYPE_CHECKING:  # a student's commands do not load the gradebook
    from grader.results.gradebook import Grade


def write_json(results: Iterable[Result], path: Path) -> None:
    _write([_entry(result) for result in results], path)


def write_grades(grades: Iterable["Grade"], path: Path) -> None:
    _write([_entry(grade) | _bookkeeping(grade) for grade in grades], path)


@contextlib.contextmanager
def pytest_report(path: Path | None) -> Iterator[Path | None]:
    """Where pytest may write its report. Its plugin fails in silence, so the report is checked."""
    if path is None:
        yield None
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    with draft_of(path) as draft:
        yield draft
        try:
            if draft != path:
                json.loads(draft.read_bytes())
        except ValueError:
            raise GraderError(f"pytest could not write {path}. Is the disk full?") from None


def _write(entries: list[dict[str, object]], path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    save(path, msgspec.json.format(msgspec.json.encode({"results": entries})) + b"\n")


def _entry(result: Result) -> dict[str, object]:
    """Of the tests, only what the student may see: such a file is easily passed on."""
    entry = {name: getattr(result, name) for name in Result.__struct_fields__}
    evaluation = entry.pop("evaluation")
    entry["suspects"] = [
        {"question": suspect.question, "file": suspect.place.source, "line": suspect.place.line}
        for suspect in (evaluation and evaluation.suspects) or ()
    ]
    if evaluation:
        entry |= {"file": evaluation.answer, "notes": evaluation.notes, "mistakes": evaluation.mistakes}
        entry["measures"] = {measure.name: measure.value for measure in means(evaluation.results)}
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
