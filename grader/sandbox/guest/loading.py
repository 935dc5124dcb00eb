"""Running a submission's top-level statements, each whatever became of those before it."""

import builtins
import functools
import importlib.machinery
import importlib.util
import linecache
import marshal
import pickle
import sys
import threading
import types
from collections.abc import Callable
from pathlib import Path
from typing import Any

from grader.sandbox.guest import figures, shell

_MAX_DESCRIBED = 200


class Loader:
    """The answer's files run in the order in which they import each other, as under plain Python."""

    def __init__(
        self,
        first: types.ModuleType,
        announce: Callable[[int], None],
        describe: Callable[[BaseException], object],
        run: Callable[[int, dict[str, Any], Callable[[], object]], object],
    ) -> None:
        self._first, self._announce, self._describe, self._run = first, announce, describe, run
        self._loaded: dict[str, types.ModuleType] = {}
        """By what comes before the names that they define: nothing for the first, else as in `ops.`"""
        self._failures: list[tuple[int, object]] = []
        self._skipped: list[tuple[int, str]] = []
        self._running: int | None = None

    def load(
        self, name: str, folder: str, file: str, program: bytes, wanted: list[str]
    ) -> tuple[list[tuple[int, object]], list[tuple[int, str]], list[str]]:
        """The statements that failed, those that had a command left out, and the names of the functions."""
        first, others, self._has_shell, self._live, self._before_each_cell = marshal.loads(program)
        self._folder, self._name = Path(folder), name
        self._waiting = {name: (file, *first)} | others
        self._first.__name__, self._first.__file__ = name, str(self._folder / file)
        if not self._loaded:  # a notebook with test cells comes in several parts
            self._shell = shell.install(vars(self._first), self._has_shell)
        if others or "/" in file:
            self._import([name, *wanted])
        else:
            sys.modules[name] = self._first
            self.exec_module(self._first)
        functions = [
            f"{prefix}{key}"
            for prefix, module in self._loaded.items()
            for key, value in vars(module).items()
            if type(value) is types.FunctionType
        ]
        return self._failures, self._skipped, functions

    def located(self, owner: object, name: str) -> tuple[object, str]:
        """Tests reach the other files through the first: its attribute `ops.mul` is `mul` in `ops`."""
        module, _, attribute = name.rpartition(".")
        return (
            (importlib.import_module(module), attribute) if module and owner is self._first else (owner, name)
        )

    def value_of(self, name: str) -> object:
        """What such a name is bound to, or None. This runs none of the student's code."""
        module, _, attribute = name.rpartition(".")
        return getattr(sys.modules.get(module) if module else self._first, "__dict__", {}).get(attribute)

    def aliases(self, name: str) -> list[str]:
        """The names under which the answer's other files have imported this function or class."""
        helper, (owner, _) = self.value_of(name), self.located(self._first, name)
        return [
            f"{prefix}{key}"
            for prefix, module in self._loaded.items()
            for key, value in vars(module).items()
            if value is helper and callable(helper) and module is not owner
        ]

    def find_spec(self, name: str, *context: object) -> importlib.machinery.ModuleSpec | None:
        if name not in self._waiting or threading.current_thread() is not threading.main_thread():
            return None  # only the main thread may announce statements
        path = str(self._folder / self._waiting[name][0])
        loader: Any = importlib.machinery.SourceFileLoader(name, path)
        loader.create_module = lambda spec: self._first if name == self._name else None
        loader.exec_module = self.exec_module
        return importlib.util.spec_from_file_location(name, path, loader=loader)

    def exec_module(self, module: types.ModuleType) -> None:
        _, statements, module.__doc__ = self._waiting.pop(module.__name__)
        self._loaded["" if module is self._first else f"{module.__name__}."] = module
        namespace, importing = vars(module), self._running
        if self._live and module is self._first:
            definitions, cells = pickle.loads(self._live)
            namespace.update(definitions)
            linecache.cache.update(cells)
        cell = failed = None
        for index, source, code, may_stop, ends_cell, in_event_loop in statements:
            if self._before_each_cell is not None:
                if source == failed:
                    continue
                if source != cell:
                    self._begin_cell(namespace)
                cell = source
            self._running = index
            if may_stop:
                self._announce(index)
            try:
                code = from_file(code, str(self._folder / source))
                execute = functools.partial(self._shell.execute, code, namespace, in_event_loop)
                value = self._run(index, namespace, execute)
                if ends_cell and value is not None:
                    vars(builtins)["_"] = value
            except MemoryError:  # what it filled may still be full
                raise
            except BaseException as error:
                failed, is_told = source, len(self._failures) < _MAX_DESCRIBED
                self._failures.append((index, self._describe(error) if is_told else None))
            if len(self._skipped) < _MAX_DESCRIBED:
                self._skipped += [(index, command) for command in self._shell.skipped]
            self._shell.skipped.clear()
            if self._has_shell:  # `from IPython import get_ipython` gives one that knows of no shell
                namespace["get_ipython"] = self._shell.get_ipython
        self._running = importing
        if importing is not None:
            self._announce(importing)

    def _begin_cell(self, namespace: dict[str, Any]) -> None:
        """As in Jupyter, where the notebook is the main module and each cell has figures of its own."""
        namespace["__name__"], sys.modules["__main__"] = "__main__", self._first
        figures.close_all()
        exec(self._before_each_cell, namespace)

    def _import(self, names: list[str]) -> None:
        for name in self._waiting:  # a library of the same name gives way
            sys.modules.pop(name, None)
        sys.meta_path.insert(0, self)
        for name in names:
            importlib.import_module(name)
        self._waiting.clear()


def from_file(code: types.CodeType, path: str) -> types.CodeType:
    constants = (from_file(each, path) if type(each) is types.CodeType else each for each in code.co_consts)
    return code.replace(co_filename=path, co_consts=tuple(constants))
