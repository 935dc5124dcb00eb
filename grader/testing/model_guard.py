"""Keeps a test from reading or running an answer's file, which beside the tests is the model answer."""

import os
import sys
import traceback
from typing import Any

import pytest

from grader.course.config import Assignment
from grader.course.text_files import read_text
from grader.testing import auditing

_COMMANDS = ("subprocess.Popen", "os.system")
_ADVICE = "Import the answer, or use the `student` or `script` fixture. `inspect.getsource` gives their code."


def guard_model_answer(assignment: Assignment) -> None:
    files = {
        str((folder / file).resolve())
        for folder in (assignment.folder, assignment.workspace)
        for file in assignment.edited_files
    }
    names = tuple({os.path.basename(file) for file in files})  # noqa: PTH119

    def audit(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open":
            named = arguments[:1]
        elif event == "exec":
            named = (getattr(arguments[0], "co_filename", ""),)
        else:
            command = arguments[event != "os.system"]
            named = tuple(command) if isinstance(command, list | tuple) else (command,)
        for path in (os.fsdecode(each) for each in named if isinstance(each, str | bytes | os.PathLike)):
            is_answer = (
                any(name in path for name in names)
                if event in _COMMANDS
                else path.endswith(names) and os.path.realpath(path) in files
            )
            if is_answer and not _is_asked_by_grader():
                pytest.fail(f"The test uses {path}, which is not the student's file. {_ADVICE}")

    auditing.listen(("open", "exec", *_COMMANDS), audit)


def _is_asked_by_grader() -> bool:
    """It reads the model answer through `read_text` alone."""
    return any(frame.f_code is read_text.__code__ for frame, _ in traceback.walk_stack(sys._getframe()))
