"""Small automatic changes to the model answer. One that the hidden tests let through may show a hole."""

import ast
from collections.abc import Iterator
from typing import NamedTuple

from grader.authoring.notebook import question_code
from grader.course.config import Assignment
from grader.course.stubs import solution_regions
from grader.suspects.edits import COMMONEST, Scope, statements_in
from grader.suspects.expression_edits import edits_within


class Mutant(NamedTuple):
    file: str
    line: int
    before: str
    after: str
    source: str
    question: str | None
    """The question whose tests are the likeliest to catch it."""

    def __str__(self) -> str:
        return f"{self.file}, line {self.line}: `{self.before}` changed to `{self.after}`"


def mutants(assignment: Assignment) -> Iterator[Mutant]:
    for file, source in assignment.model_answers().items():
        yield from sorted(_mutants_of(assignment, file, source), key=lambda mutant: mutant.line)


def _mutants_of(assignment: Assignment, file: str, source: str) -> Iterator[Mutant]:
    lines = source.split("\n")
    code = question_code(assignment, source, file)
    written = {line for region in solution_regions(assignment, file) for line in region}
    tree = ast.parse(source)
    for slot, statement in list(statements_in(tree)):
        for edit in edits_within(slot, statement, Scope()):
            if edit.rarity <= COMMONEST and edit.line in written:
                question = next((name for name in code if name and lines[edit.line - 1] in code[name]), None)
                before = ast.unparse(edit.slot.node)
                with edit.applied():
                    after = ast.unparse(edit.slot.node)
                    yield Mutant(file, edit.line, before, after, ast.unparse(tree), question)
