"""The student's module as tests reach it: by the `student` fixture, or by importing the answer."""

import ast
import importlib.machinery
import inspect
import sys
from collections.abc import Callable, Container
from pathlib import Path
from typing import Any

import pytest

from grader.course.config import Assignment
from grader.course.mistakes import bound_names
from grader.course.stubs import stub_of
from grader.sandbox.boundary.conversation import Conversation
from grader.sandbox.boundary.proxies import Imported

_BOTH_WAYS = (
    "This test uses `student` and also imports the answer. Both give the student's code, so it may compare "
    "that with itself. Use one of the two, and keep reference code in the test's file or a withheld module."
)


class Access:
    """One test's use of the student's module."""

    def __init__(self, conversation: Conversation, keeps_own: Callable[[str], bool]) -> None:
        self.conversation, self._keeps_own = conversation, keeps_own
        self.uses: set[str] = set()
        self.kept: set[str] = set()
        """The helpers that the test offered to lend, and that stayed the student's own."""
        self.assigns = False
        """Whether it offered one by plain assignment, which may be meant to take chance out of it."""
        self._by_import: bool | None = None

    def look_up(self, name: str, by_import: bool) -> Any:
        self._check_way(by_import)
        self.uses.add(name)
        conversation = self.conversation
        try:
            if name.startswith("_"):
                return conversation.ask("getattr", conversation.module, name)
            return getattr(conversation.module, name)
        except AttributeError as error:
            error.undefined = name  # type: ignore[attr-defined]
            raise

    def lend(self, name: str, helper: object) -> None:
        if self._keeps_own(name):
            self.kept.add(name)
        else:
            self.conversation.replace(name, helper)

    def _check_way(self, by_import: bool) -> None:
        if self._by_import not in (None, by_import):
            self.conversation.failure = self.conversation.failure or pytest.fail.Exception(_BOTH_WAYS)
            raise self.conversation.failure
        self._by_import = by_import


class StudentModule:
    """Stands for the student's module in whichever test is running."""

    _current: Callable[[], Access | None]
    _by_import = False

    def __init__(self, current: Callable[[], Access | None]) -> None:
        vars(self)["_current"] = current

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        return self._access(name).look_up(name, self._by_import)

    def __setattr__(self, name: str, value: object) -> None:
        if inspect.isclass(value) or (inspect.isfunction(value) and not value.__closure__):
            self._access(name).assigns = True
            self._lend(name, value)
        else:
            self._access(name).conversation.replace(name, value)

    def __delattr__(self, name: str) -> None:
        delattr(self._access(name).conversation.module, name)

    def __repr__(self) -> str:
        return "student"

    def _lend(self, name: str, helper: object) -> None:
        self._access(name).lend(name, helper)

    def _access(self, name: str) -> Access:
        if (access := self._current()) is None:
            raise RuntimeError(
                f"the student's {name} can be used only in a test or a fixture, and not under @once"
            )
        return access


class _ImportedModule(StudentModule):
    """A test file keeps what it imports for all its tests, so each name is looked up anew at each use."""

    _by_import = True

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__") or name in ("pytest_plugins", "pytestmark"):
            raise AttributeError(name)
        look_up = super().__getattr__
        return look_up(name) if self._current() else Imported(name, lambda: look_up(name))

    def __setattr__(self, name: str, value: object) -> None:
        if name.startswith("__"):  # the import system's own notes
            vars(self)[name] = value
        else:
            super().__setattr__(name, value)


class AnswerImporter:
    """Gives the student's module for any import that would find the answer's file, under whatever name."""

    def __init__(self, assignment: Assignment, current: Callable[[], Access | None]) -> None:
        self._assignment, self._current = assignment, current
        self._files: Container[Path] = {
            (folder / assignment.file).resolve() for folder in (assignment.folder, assignment.workspace)
        }

    def install(self) -> None:
        sys.meta_path.insert(0, self)

    def find_spec(
        self, name: str, path: Any = None, target: Any = None
    ) -> importlib.machinery.ModuleSpec | None:
        if name.rpartition(".")[2] != self._assignment.module:
            return None
        found = importlib.machinery.PathFinder.find_spec(name, path)
        is_answer = found and found.origin and Path(found.origin).resolve() in self._files
        return importlib.machinery.ModuleSpec(name, self) if is_answer else None  # type: ignore[arg-type]

    def create_module(self, spec: importlib.machinery.ModuleSpec) -> object:
        return _ImportedModule(self._current)

    def exec_module(self, module: Any) -> None:
        statements = [
            node for node in ast.parse(stub_of(self._assignment)).body if not isinstance(node, ast.If)
        ]
        own = (node for node in statements if not isinstance(node, ast.Import | ast.ImportFrom))
        module.__all__ = sorted(name for node in own for name in bound_names(node) if name[0] != "_")
