"""The definitions that a notebook's kernel holds now, as a submission. No notebook file is needed."""

import ast
import contextlib
import io
import linecache
import marshal
import types

import cloudpickle

from grader.course.config import Assignment
from grader.course.mistakes import bound_names
from grader.course.stubs import stub_of
from grader.errors import UnreadableError
from grader.sandbox.guest.handles import student_globals
from grader.submissions.files import read_submission
from grader.submissions.model import Answer, Source, Submission


class _ModuleGlobals(dict[str, object]):
    """Makes the functions share their globals with the student's module, as those of a file do."""

    def __reduce__(self) -> tuple[object, tuple[()]]:
        return student_globals, ()


class _Pickler(cloudpickle.Pickler):
    def reducer_override(self, value: object) -> object:
        if isinstance(value, types.CodeType):  # cloudpickle would drop the name of its cell
            return marshal.loads, (marshal.dumps(value),)
        return super().reducer_override(value)


def live_submission(assignment: Assignment, namespace: dict[str, object]) -> Submission:
    asked = {
        name
        for node in ast.parse(stub_of(assignment)).body
        if not isinstance(node, ast.If)
        for name in bound_names(node)
    }
    definitions, notes = {}, []
    for name in sorted(asked & namespace.keys()):
        try:
            _pickled(namespace[name], namespace)
            definitions[name] = namespace[name]
        except Exception as error:  # whatever the objects that it refers to raise
            notes.append(f"{name} cannot be checked here, as it uses a global that cannot be copied: {error}")
    # IPython keeps each cell's text in the line cache, without a modification time.
    cells = [
        Source(name, "".join(entry[2]))
        for name, entry in list(linecache.cache.items())
        if len(entry) == 4 and entry[1] is None
    ]
    files = {}
    with contextlib.suppress(UnreadableError):
        files = read_submission(assignment, assignment.workspace).answers[0].files
    answer = Answer(assignment.notebook, tuple(cells), files, tuple(notes), _pickled(definitions, namespace))
    return Submission(assignment.name, (answer,))


def _pickled(value: object, namespace: dict[str, object]) -> bytes:
    buffer = io.BytesIO()
    pickler = _Pickler(buffer)
    pickler.globals_ref[id(namespace)] = _ModuleGlobals()
    pickler.dump(value)
    return buffer.getvalue()
