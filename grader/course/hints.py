"""A question's hints, given out one at a time."""

import msgspec

from grader.course.config import Assignment
from grader.saving import save


def reveal_hint(assignment: Assignment, question: str) -> tuple[str, ...]:
    """The hints shown so far, and one more."""
    hints = assignment.question(question).hints
    path = assignment.course.state / "hints.json"
    try:
        counts = msgspec.json.decode(path.read_bytes(), type=dict[str, int])
    except (FileNotFoundError, msgspec.DecodeError):
        counts = {}
    key = f"{assignment.name}/{question}"
    counts[key] = min(counts.get(key, 0) + 1, len(hints))
    path.parent.mkdir(exist_ok=True)
    save(path, msgspec.json.encode(counts))
    return hints[: counts[key]]
