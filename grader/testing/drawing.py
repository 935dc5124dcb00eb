"""The figures that an answer draws for the questions that are marked by hand.

The answer runs once more for this, in a process of its own, so no test can notice it.
"""

import ast
import contextlib
import functools
import itertools

from msgspec.structs import replace

from grader.course.config import Assignment
from grader.sandbox.failures import Stopped
from grader.sandbox.guest import figures
from grader.sandbox.process.launch import Launcher
from grader.sandbox.process.watchdog import Watchdog
from grader.submissions.model import Answer
from grader.submissions.placing import in_stated_cells, with_questions
from grader.submissions.program import Program, Statement
from grader.testing.student_process import LOADING, StudentProcess
from grader.verdicts import Drawing

_PNG = b"\x89PNG\r\n\x1a\n"


def drawn_questions(assignment: Assignment) -> set[str]:
    """Those marked by hand in whose part the model answer calls something, beyond defining it."""
    if not (manual := set(assignment.manual_questions)):
        return set()
    program = Program(in_stated_cells(assignment, Answer.of(assignment.file, assignment.model_answer())))
    return manual & {
        question
        for question, statement in with_questions(assignment, program)
        if not isinstance(statement.node, ast.FunctionDef | ast.ClassDef)
        and any(isinstance(node, ast.Call) for node in ast.walk(statement.node))
    }


def draw(assignment: Assignment, answer: Answer, launcher: Launcher, watchdog: Watchdog) -> Drawing:
    """Other questions' `__main__` blocks may be slow, so they run only if a name is lacking without them."""
    answer = in_stated_cells(assignment, answer)
    drawing = _draw(assignment, answer, launcher, watchdog, is_all_main=False)
    is_lacking = any("NameError" in note for note in drawing.notes)
    return _draw(assignment, answer, launcher, watchdog, is_all_main=True) if is_lacking else drawing


def _draw(
    assignment: Assignment, answer: Answer, launcher: Launcher, watchdog: Watchdog, is_all_main: bool
) -> Drawing:
    wanted = drawn_questions(assignment)
    others = (*assignment.other_answers, *assignment.package_files)
    program = Program(replace(answer, files=answer.files | assignment.given_files()), others)
    placed = with_questions(assignment, program)
    while placed and placed[-1][0] not in wanted:
        placed.pop()
    if not placed:
        return Drawing()
    statements = [_order(placed[0][1], "figures.begin()")]
    for question, own in itertools.groupby(placed, key=lambda pair: pair[0]):
        part = [statement for _, statement in own]
        name = "__main__" if is_all_main or question in wanted else assignment.module
        statements.append(
            _order(part[0], f"__name__ = {name!r}; figures.draw_for({question * (question in wanted)!r})")
        )
        for statement in part:
            statements.append(statement)
            if statement.ends_cell or statement is part[-1]:
                statements.append(_order(statement, "figures.show()"))
    program.statements[:] = statements + [statement for statement in program.statements if statement.file]

    student = StudentProcess(assignment, program, launcher, watchdog, loads={assignment.file})
    found: dict[str, list[bytes]] = {question: [] for question in wanted}
    try:
        conversation = student.converse(LOADING + 1)
        with watchdog.watching(student.pid), contextlib.suppress(Exception, Stopped):
            for question, picture in conversation.ask("figures", None):
                if type(picture) is bytes and picture.startswith(_PNG):
                    found[question].append(picture)
    finally:
        student.stop()
    return Drawing({name: own[: figures.MAX_FIGURES] for name, own in found.items() if own}, student.notes)


def _order(beside: Statement, code: str) -> Statement:
    """A statement of ours for the student's process, which leaves no `figures` among their names."""
    node = ast.Pass(lineno=beside.node.lineno, end_lineno=beside.node.end_lineno, col_offset=0)
    return Statement(
        beside.source,
        node,
        _compiled(code.replace("figures.", f"__import__('sys').modules[{figures.__name__!r}].", 1)),
    )


_compiled = functools.cache(functools.partial(compile, filename="<figures>", mode="exec"))
