"""What a student is told about single statements. However many there are, each is named."""

from collections.abc import Iterable
from typing import NamedTuple

MAX_IN_FULL = 30


class Note(NamedTuple):
    source: str
    line: int
    text: str

    def __str__(self) -> str:
        return f"{self.source}, line {self.line}: {self.text}".encode(errors="replace").decode()


def told(notes: Iterable[Note]) -> list[str]:
    """The first in full, and one more that lists the places of the rest."""
    notes = list(dict.fromkeys(notes))
    texts = [str(note) for note in notes[:MAX_IN_FULL]]
    if rest := notes[MAX_IN_FULL:]:
        where = places((note.source, note.line) for note in rest)
        texts.append(f"{len(rest):,} more statements failed, were left out or repeat a definition: {where}.")
    return texts


def places(lines: Iterable[tuple[str, int]]) -> str:
    """As in `a.py, lines 3-5, 9; b.py, line 1`."""
    by_source: dict[str, set[int]] = {}
    for source, line in lines:
        by_source.setdefault(source, set()).add(line)
    return "; ".join(
        f"{source}, line{'s' * (len(numbers) > 1)} {_runs(numbers)}" for source, numbers in by_source.items()
    )


def _runs(numbers: set[int]) -> str:
    firsts = sorted(n for n in numbers if n - 1 not in numbers)
    lasts = sorted(n for n in numbers if n + 1 not in numbers)
    return ", ".join(str(a) if a == b else f"{a}-{b}" for a, b in zip(firsts, lasts, strict=True))


def shell_note(command: str) -> str:
    shown = " ".join(command.split())
    shown = shown[:80] + "..." * (len(shown) > 80)
    why = "the grader does not run this magic"
    if command.startswith("!"):
        why = "graded code has no shell"
    elif command.startswith("%cd "):
        why = "graded code has only the folders that you hand in"
    return f"`{shown}` is left out when graded, as {why}."
