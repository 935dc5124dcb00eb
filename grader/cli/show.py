"""`grader show`: the demos in a student's own answer, one question at a time."""

import ast
import contextlib
import functools
import importlib.util
import itertools
import linecache
import sys
import traceback
import types
from collections.abc import Iterator
from pathlib import Path
from unittest import mock

from grader.course.config import SHOWN, Assignment
from grader.errors import GraderError, choices
from grader.reports.terminal import say
from grader.sandbox.guest import shell
from grader.sandbox.guest.loading import from_file
from grader.submissions.files import read_submission
from grader.submissions.model import Answer
from grader.submissions.placing import in_stated_cells, with_questions
from grader.submissions.program import Program, Statement


def show_demos(assignment: Assignment, question: str | None) -> bool:
    """Run the definitions, then the `__main__` blocks, in this process. Whether every demo ended well."""
    if question is not None:
        assignment.question(question)
    answer = _last_saved(assignment)
    program = Program(in_stated_cells(assignment, answer), assignment.other_answers)
    placed = with_questions(assignment, program)
    demos = [(name, statement) for name, statement in placed if _is_demo(statement)]
    if not demos:
        raise GraderError(f'{answer.name} has no demo: code under `if __name__ == "__main__":`.')
    if question not in (None, *dict(demos)):
        raise GraderError(f"`{question}` has no demo. {choices(question or '', filter(None, dict(demos)))}")
    for note in program.notes:
        say(f"Note: {note}", "yellow")

    has_ended_well = True
    with _as_module(assignment, program) as variables:
        run = functools.partial(_run, placed, shell.install(variables, program.has_shell), variables)
        for _, statement in placed:
            if not _is_demo(statement):
                run(statement)
        variables["__name__"] = "__main__"
        for name, own in itertools.groupby(demos, key=lambda pair: pair[0]):
            if question in (None, name):
                say(f"{name}: {assignment.question_title(name)}" if name else assignment.title, bold=True)
                with _saving_figures(name or assignment.name):
                    for _, statement in own:
                        has_ended_well &= run(statement)
    return has_ended_well


def _last_saved(assignment: Assignment) -> Answer:
    """Of the `.py` file and the notebook, if both hold work."""
    answers = read_submission(assignment, assignment.workspace).answers
    return max(answers, key=lambda answer: (assignment.workspace / answer.name).stat().st_mtime)


def _is_demo(statement: Statement) -> bool:
    return isinstance(statement.node, ast.If) and ast.unparse(statement.node.test) == "__name__ == '__main__'"


@contextlib.contextmanager
def _as_module(assignment: Assignment, program: Program) -> Iterator[dict[str, object]]:
    module = types.ModuleType(assignment.module)
    module.__file__, module.__package__ = str(assignment.workspace / assignment.file), assignment.package
    sys.modules[assignment.module] = sys.modules["__main__"] = module
    sys.path[:0] = [str(assignment.workspace), str(assignment.course.root)]
    for source in program.sources:  # a cell is no file, and tracebacks quote from here
        linecache.cache[source.name] = (0, None, source.text.splitlines(keepends=True), source.name)
    with contextlib.chdir(assignment.workspace):
        yield vars(module)


def _run(
    placed: list[tuple[str, Statement]], stand_in: shell.Shell, variables: dict, statement: Statement
) -> bool:
    try:
        stand_in.execute(from_file(statement.code, statement.source.name), variables, statement.in_event_loop)
    except NotImplementedError as error:
        gap = traceback.extract_tb(error.__traceback__)[-1]
        owners = (
            f" in `{name}`"
            for name, each in placed
            if name
            and each.source.name == gap.filename
            and gap.lineno in range(each.node.lineno, (each.node.end_lineno or 0) + 1)
        )
        where = f"{Path(gap.filename).name}, line {gap.lineno}"
        say(f"First write `{gap.name}`{next(owners, '')} ({where}). This demo needs it.", "yellow")
    except Exception as error:
        report = traceback.TracebackException.from_exception(error)
        del report.stack[:2]  # the grader's own frames
        say("".join(report.format()).rstrip(), "red")
    else:
        return True
    return False


@contextlib.contextmanager
def _saving_figures(name: str) -> Iterator[None]:
    """`plt.show()` writes each figure to a file, and opens windows if there is a screen."""
    if not importlib.util.find_spec("matplotlib"):
        yield
        return
    import matplotlib.pyplot as plt

    numbers, open_windows = itertools.count(1), plt.show

    def show(*arguments: object, **options: object) -> None:
        for figure in map(plt.figure, plt.get_fignums()):
            path = Path(SHOWN, f"{name}-{next(numbers)}.png")
            path.parent.mkdir(exist_ok=True)
            figure.savefig(path)
            say(f"Figure: {path.resolve()}")
        if plt.get_fignums() and plt.gcf().canvas.required_interactive_framework:
            open_windows()
        plt.close("all")

    with mock.patch.object(plt, "show", show):
        yield
    show()
