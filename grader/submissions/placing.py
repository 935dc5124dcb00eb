"""Which question each of an answer's statements belongs to."""

from msgspec.structs import replace

from grader.course.cells import read_cells
from grader.course.config import Assignment
from grader.course.text_files import read_text
from grader.submissions.model import Answer
from grader.submissions.notebooks import in_cells
from grader.submissions.program import Program, Statement
from grader.submissions.sections import Sections, stated_questions


def in_stated_cells(assignment: Assignment, answer: Answer) -> Answer:
    """A master notebook's script as its cells, each with the question that the master states."""
    if (cells := in_cells(assignment, answer)) is answer:
        return answer
    path = assignment.folder / assignment.master
    stated = stated_questions(assignment, (c.metadata for c in read_cells(read_text(path), path).cells)) or ()
    by_name = {f"{assignment.notebook}, cell {number}": name for number, name in enumerate(stated, 1)}
    return replace(cells, sources=tuple(replace(s, question=by_name.get(s.name)) for s in cells.sources))


def with_questions(assignment: Assignment, program: Program) -> list[tuple[str, Statement]]:
    """The first answer file's statements, each with its question."""
    sections, question, starts = Sections(assignment), "", {}
    split = sections.of_code_cell if program.answer.name == assignment.notebook else sections.of_code
    for source in program.answer.without(assignment.other_answers).sources:
        is_stated = source.question is not None
        parts = (
            sections.of_code(source.text, source.question or "")
            if is_stated
            else split(source.text, question)
        )
        starts[source.name] = list(parts)
        question = starts[source.name][-1].question
    placed, question = [], ""
    for statement in (statement for statement in program.statements if not statement.file):
        for section in starts.get(statement.source.name, ()):
            question = section.question if section.first_line <= statement.node.lineno else question
        placed.append((question, statement))
    return placed
