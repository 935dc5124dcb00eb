"""What is read from another tool's notebook, whichever tool it is."""

import dataclasses
from typing import Annotated, Literal

import msgspec

from grader.course.cells import Cell

Points = Annotated[float, msgspec.Meta(ge=0, le=1e9)]
TIMEOUT = 30
"""The seconds that nbgrader gives a cell."""


@dataclasses.dataclass
class TestCell:
    style: Literal["cell", "doctest", "function", "defines"]
    """How the `cell` fixture runs it."""
    source: str
    visible: str | None
    """What students see of it. None if that is no code."""
    points: float
    label: str = ""
    shows: str = ""
    hint: str = ""
    inherits: list[str] = dataclasses.field(default_factory=list)
    """The notebook's variables that hidden lines above were the last to set."""


@dataclasses.dataclass
class Question:
    name: str
    points: float
    tests: list[TestCell] = dataclasses.field(default_factory=list)
    """With none, it is marked by hand."""
    all_or_nothing: bool = False


@dataclasses.dataclass
class Conversion:
    tool: str
    cells: list[Cell] = dataclasses.field(default_factory=list)
    """Of the new master notebook."""
    questions: list[Question] = dataclasses.field(default_factory=list)
    timeout: float = TIMEOUT
    public_seeding: str = ""
    hidden_seeding: str = ""
    """Code to run before each cell."""
    given_files: list[str] = dataclasses.field(default_factory=list)
    secret_files: list[str] = dataclasses.field(default_factory=list)
    remarks: list[str] = dataclasses.field(default_factory=list)
    """What could not be carried over."""


def region(kind: str, lines: list[str], indent: str = "", prompts: list[str] | None = None) -> list[str]:
    """A solution region in a cell of this type. With `prompts` None, students get the usual gap."""
    comment = f"{indent}# {{}}" if kind == "code" else "<!-- {} -->"
    begin = comment.format("BEGIN SOLUTION" + " NO PROMPT" * (prompts == []))
    shown = [comment.format(f"PROMPT: {prompt}") for prompt in prompts or ()]
    return [begin, *lines, *shown, comment.format("END SOLUTION")]
