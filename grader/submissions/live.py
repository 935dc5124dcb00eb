"""The definitions that a notebook's kernel holds now, as a submission. No notebook file is needed."""

import ast
import contextlib
import io
import linecache
import marshal
import re
import types
from typing import Any

import cloudpickle

from grader.course.cells import TEST, from_script
from grader.course.config import PUBLIC_TESTS, Assignment
from grader.course.mistakes import bound_names
from grader.course.stubs import stub_of
from grader.course.text_files import read_text
from grader.errors import UnreadableError
from grader.sandbox.guest.handles import student_globals
from grader.submissions.files import first_holds_work, read_submission
from grader.submissions.model import Answer, Source, Submission
from grader.submissions.notes import told
from grader.submissions.program import Program
from grader.submissions.rebinding import rebindings

_IPYTHONS = {"In", "Out", "exit", "quit", "open", "get_ipython", "grader"}
"""A kernel has these names, and they are not the student's."""


class _ModuleGlobals(dict[str, object]):
    """Makes the functions share their globals with the student's module, as those of a file do."""

    def __reduce__(self) -> tuple[object, tuple[()]]:
        return student_globals, ()


class _Pickler(cloudpickle.Pickler):
    def reducer_override(self, value: object) -> object:
        if isinstance(value, types.CodeType):  # cloudpickle would drop the name of its cell
            return marshal.loads, (marshal.dumps(value),)
        if isinstance(value, types.MethodType) and value.__name__ == "get_ipython":
            return eval, ("get_ipython",)  # the stand-in's
        return super().reducer_override(value)


def live_submission(assignment: Assignment, namespace: dict[str, Any], question_code: str) -> Submission:
    """`question_code` is the part of the stub that is being checked."""
    definitions, notes = {}, []
    asked = _asked(stub_of(assignment))
    if assignment.master and (tests := assignment.folder / PUBLIC_TESTS).is_file():
        asked |= set(re.findall(r"\b[^\W\d_]\w*", read_text(tests))) - _IPYTHONS  # a gap may hide a name
    for name in sorted(asked & namespace.keys()):
        try:
            _pickled(namespace[name], namespace)
            definitions[name] = namespace[name]
        except Exception as error:  # whatever the objects that it refers to raise
            notes.append(f"{name} cannot be checked here, as it uses a global that cannot be copied: {error}")
    # IPython keeps each cell's text in the line cache, without a modification time.
    cells = {
        name: entry for name, entry in list(linecache.cache.items()) if len(entry) == 4 and entry[1] is None
    }
    saved: tuple[Answer, ...] = ()
    with contextlib.suppress(UnreadableError):
        saved = read_submission(assignment, assignment.workspace).answers
    if not any(cell.role == TEST for cell in from_script(stub_of(assignment))):  # those run in their places
        notes += _when_graded(assignment, saved, namespace.get("_ih", []), _asked(question_code))
    beside = dict(saved[0].files) if saved else {}
    for source in saved[0].sources if saved else ():
        if source.name in assignment.other_answers:
            beside[source.name] = source.text.encode()
    answer = Answer(
        assignment.notebook,
        tuple(Source(name, "".join(entry[2])) for name, entry in cells.items()),
        beside,
        tuple(notes),
        _pickled((definitions, cells), namespace),
    )
    return Submission(assignment.name, (answer,))


def _asked(stub: str) -> set[str]:
    return {
        name for node in ast.parse(stub).body if not isinstance(node, ast.If) for name in bound_names(node)
    }


def _when_graded(
    assignment: Assignment, saved: tuple[Answer, ...], history: list[str], asked: set[str]
) -> list[str]:
    """Notes on how the saved notebook will run. Until it holds work, the cells run so far stand for it."""
    notebook = next((answer for answer in saved if answer.name == assignment.notebook), None)
    if notebook and first_holds_work(assignment, notebook):
        program = Program(notebook.without(assignment.other_answers))
        notes = program.notes
    else:
        numbers = {text: number for number, text in enumerate(history)}  # a cell may have run many times
        cells = tuple(Source(f"Cell [{number}]", history[number]) for number in sorted(numbers.values()))
        program, notes = Program(Answer(assignment.notebook, cells)), []
    about_statements = told([*rebindings(program.statements, asked), *notes, *program.shell_notes])
    return [*program.answer.notes, *about_statements]


def _pickled(value: object, namespace: dict[str, object]) -> bytes:
    buffer = io.BytesIO()
    pickler = _Pickler(buffer)
    pickler.globals_ref[id(namespace)] = _ModuleGlobals()
    pickler.dump(value)
    return buffer.getvalue()
