"""The student's module as tests reach it: by the `student` fixture, or by importing the answer."""

import ast
import contextlib
import functools
import importlib.machinery
import inspect
import os
import sys
import types
from collections.abc import Callable, Container
from pathlib import Path
from typing import Any

import pytest

from grader.course.config import Assignment
from grader.course.mistakes import bound_names
from grader.course.module_names import module_of
from grader.course.stubs import stubs_of
from grader.sandbox.boundary.calls import Call
from grader.sandbox.boundary.conversation import Conversation
from grader.sandbox.boundary.imported import Imported, NoStudentError
from grader.sandbox.boundary.proxies import Method, is_asked_by_test, listed_names
from grader.sandbox.process.scratch import Scratch
from grader.submissions.program import Program
from grader.testing.probing import Probe

_BOTH_WAYS = (
    "This test uses `student` and also imports the answer. Both give the student's code, so it may compare "
    "that with itself. Use one of the two, and keep reference code in the test's file or a withheld module."
)


class Access:
    """One test's use of the student's module."""

    def __init__(
        self, conversation: Conversation, program: Program, scratch: Scratch, keeps_own: Callable[[str], bool]
    ) -> None:
        self.conversation, self.scratch = conversation, scratch
        self._program, self._keeps_own = program, keeps_own
        self.uses: set[str] = set()
        self.kept: set[str] = set()
        """The helpers that the test offered to lend, and that stayed the student's own."""
        self.assigned: set[str] = set()
        """Those that it offered by plain assignment, which may be meant to fake or to watch instead."""
        self.patched: set[str] = set()
        self.probe: Probe | None = None
        self.takes_student, self.question = False, ""
        self._by_import: bool | None = None
        self._is_passing = False

    @property
    def files(self) -> dict[str, bytes]:
        return self._program.files

    def look_up(self, name: str, by_import: bool) -> Any:
        # A test that takes `student` has only `import` to reach the other answer files with.
        self._check_way(by_import and not ("." in name and self.takes_student))
        self.uses.add(name)
        if name in self.conversation.functions:
            return Method(self.conversation.module, name)
        try:
            return getattr(self.conversation.module, name)
        except AttributeError as error:
            error.undefined = name  # type: ignore[attr-defined]
            raise

    def in_passing(self, imported: Imported) -> Any:
        """Its value, for a test that may well not use it."""
        before = self.uses, self._by_import
        self.uses, self._by_import, self._is_passing = set(), None, True
        try:
            return imported._grader_find()
        finally:
            self.uses, self._by_import, self._is_passing = *before, False

    def run_script(self, file: str, text: str, arguments: list[str]) -> tuple[int, str, str]:
        self.uses.add(file)
        path = str(self.scratch.path / file)
        done = self.conversation.ask("script", path, self._program.script(file), text, arguments, label=file)
        self.conversation.calls.append(Call("script", (file,), {"input": text, "args": arguments}))
        self.conversation.call_count += 1
        match done:
            case (int(status), str(out), str(err)):
                self.conversation.prints += out + err
                return status, out, err
        raise TypeError("the program's outcome is malformed")

    def lend(self, name: str, helper: object) -> None:
        if self._keeps_own(name):
            self.kept.add(name)
            return
        # Whether the student wrote `import ops` or `from ops import mul` must not matter.
        aliases = self.conversation.ask("aliases", name) if self._program.others else []
        for each in (*map(str, aliases), name):
            self.conversation.replace(each, helper)

    def _check_way(self, by_import: bool) -> None:
        if self._by_import not in (None, by_import):
            self.conversation.failure = self.conversation.failure or pytest.fail.Exception(_BOTH_WAYS)
            raise self.conversation.failure
        self._by_import = by_import
        if by_import and not self._is_passing:
            self.conversation.follow_plain_pytest()


class StudentModule:
    """Stands for the student's module in whichever test is running."""

    _current: Callable[[], Access | None]
    _qualified: Callable[[str], str]
    _by_import = False

    def __init__(self, current: Callable[[], Access | None], qualified: Callable[[str], str] = str) -> None:
        vars(self).update(_current=current, _qualified=qualified)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        return self._access(name).look_up(self._qualified(name), self._by_import)

    def __setattr__(self, name: str, value: object) -> None:
        access, qualified = self._access(name), self._qualified(name)
        is_plain = inspect.isclass(value) or (inspect.isfunction(value) and not value.__closure__)
        if is_plain and name not in access.patched:
            access.assigned.add(qualified)
            access.lend(qualified, access.probe.around(qualified, value) if access.probe else value)
        else:
            access.conversation.replace(qualified, value)

    def __delattr__(self, name: str) -> None:
        delattr(self._access(name).conversation.module, self._qualified(name))

    def __dir__(self) -> list[str]:
        if (access := self._current()) is None or not is_asked_by_test(sys._getframe(1)):
            return list(vars(self))
        module, _, _ = self._qualified("name").rpartition(".")
        return listed_names(access.conversation.ask("module", access.conversation.module, module))

    def __repr__(self) -> str:
        return "student"

    def _lend(self, name: str, helper: object) -> None:
        self._access(name).lend(self._qualified(name), helper)

    def _access(self, name: str) -> Access:
        if (access := self._current()) is None:
            raise NoStudentError(
                f"the student's {name} can be used only in a test or a fixture, and not under @once"
            )
        return access


class _ImportedModule(StudentModule, types.ModuleType):
    """A test file keeps what it imports for all its tests, so each name is looked up anew at each use."""

    _by_import = True

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__") or (name.startswith(("pytest", "_pytest")) and not self._current()):
            raise AttributeError(name)
        if importlib.machinery.PathFinder.find_spec(name, vars(self).get("__path__", [])):
            return importlib.import_module(f"{self.__name__}.{name}")
        look_up = super().__getattr__
        return look_up(name) if self._current() else Imported(name, lambda: look_up(name))

    def __setattr__(self, name: str, value: object) -> None:
        is_submodule = isinstance(value, types.ModuleType) and value.__name__ == f"{self.__name__}.{name}"
        if name.startswith("__") or is_submodule:  # the import system's own notes
            vars(self)[name] = value
        else:
            self._access(name).conversation.replace(self._qualified(name), value)


class AnswerImporter:
    """Gives the student's module for any import that would find an answer file, under whatever name."""

    def __init__(self, assignment: Assignment, current: Callable[[], Access | None]) -> None:
        self._assignment, self._current = assignment, current
        self._files = {
            (folder / file).resolve(): file
            for folder in (assignment.folder, assignment.workspace)
            for file in assignment.answer_files
        }
        self._names = {module_of(file).rpartition(".")[2] for file in assignment.answer_files}
        self._beside_tests = f"{assignment.folder}{os.sep}"
        self.imported: set[str] = set()
        self._modules: set[str] = set()
        self._bindings: list[tuple[dict[str, Any], str, Imported]] = []

    @property
    def is_used(self) -> bool:
        return bool(self.imported)

    def find_bindings(self) -> None:
        """Once the tests are collected: the variables of the course's modules that hold an imported name."""
        root, self._modules = str(self._assignment.course.root), set(sys.modules)
        for module in list(sys.modules.values()) if self.is_used else ():
            if type(module) is types.ModuleType and str(vars(module).get("__file__")).startswith(root):
                namespace = vars(module)
                self._bindings += [(namespace, key, v) for key, v in namespace.items() if type(v) is Imported]

    def test_namespaces(self) -> list[dict[str, Any]]:
        return [vars(module) for module in list(sys.modules.values()) if self._is_beside_tests(module)]

    def forget_new_modules(self) -> None:
        """A package or a helper that a test has imported for itself may hold that test's handles."""
        if not self.is_used or len(sys.modules) == len(self._modules):
            return
        for name in sys.modules.keys() - self._modules:
            if type(module := sys.modules[name]) is _ImportedModule or self._is_beside_tests(module):
                del sys.modules[name]
                parent, _, child = name.rpartition(".")
                getattr(sys.modules.get(parent), "__dict__", {}).pop(child, None)
        self._modules = set(sys.modules)

    def _is_beside_tests(self, module: object) -> bool:
        if type(module) is not types.ModuleType:
            return False
        place = vars(module).get("__file__") or next(iter(vars(module).get("__path__", ())), "")
        return str(place).startswith(self._beside_tests)

    def bind(self, access: Access, mentioned: Container[str] = ()) -> None:
        """Give those variables this student's classes and values. A function is looked up when called."""
        for namespace, key, imported in self._bindings:
            namespace[key] = imported
            # `student.total` is no use of the `total` that a package's `__init__.py` has imported.
            is_used = key in mentioned and not (access.takes_student and "__path__" in namespace)
            with contextlib.suppress(AttributeError):  # it fails the tests that use it
                value = imported._grader_find() if is_used else access.in_passing(imported)
                namespace[key] = imported if type(value) is Method else value

    def install(self) -> None:
        sys.meta_path.insert(0, self)

    def find_spec(
        self, name: str, path: Any = None, target: Any = None
    ) -> importlib.machinery.ModuleSpec | None:
        if name.rpartition(".")[2] not in self._names or name in sys.stdlib_module_names:
            return None
        if self._assignment.master and name == self._assignment.module:
            return importlib.machinery.ModuleSpec(name, self, loader_state=self._assignment.file)  # type: ignore[arg-type]
        # A stray copy elsewhere, such as in the course's root, must never run in this process.
        found = importlib.machinery.PathFinder.find_spec(name, path or [str(self._assignment.folder)])
        if not (found and found.origin and (file := self._files.get(Path(found.origin).resolve()))):
            return None
        spec = importlib.machinery.ModuleSpec(name, self, loader_state=file)  # type: ignore[arg-type]
        spec.submodule_search_locations = found.submodule_search_locations
        return spec

    def create_module(self, spec: importlib.machinery.ModuleSpec) -> object:
        self.imported.add(spec.loader_state)
        qualified = functools.partial(self._assignment.qualified, spec.loader_state)
        return _ImportedModule(self._current, qualified)

    def exec_module(self, module: Any) -> None:
        assignment = self._assignment
        sources = stubs_of(assignment) if assignment.course.is_handout else assignment.model_answers()
        source = sources[module.__spec__.loader_state]
        statements = [node for node in ast.parse(source).body if not isinstance(node, ast.If)]
        own = (node for node in statements if not isinstance(node, ast.Import | ast.ImportFrom))
        module.__all__ = sorted(name for node in own for name in bound_names(node) if name[0] != "_")
