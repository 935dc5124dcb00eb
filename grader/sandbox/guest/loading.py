"""Running a submission's top-level statements, each whatever became of those before it."""

import builtins
import linecache
import marshal
import pickle
import sys
import types
from collections.abc import Callable
from pathlib import Path

from grader.sandbox.guest import shell

_MAX_DESCRIBED = 200


def load(
    module: types.ModuleType,
    name: str,
    path: str,
    program: bytes,
    announce: Callable[[int], None],
    describe: Callable[[BaseException], object],
) -> tuple[list[tuple[int, object]], list[tuple[int, str]], list[str]]:
    """The statements that failed, those that had a command left out, and the names of the functions."""
    statements, docstring, has_shell, live = marshal.loads(program)
    module.__name__, module.__file__, module.__doc__ = name, path, docstring
    sys.modules[name] = module
    namespace, folder = vars(module), Path(path).parent
    stand_in = shell.install(namespace, has_shell)
    if live:
        definitions, cells = pickle.loads(live)
        namespace.update(definitions)
        linecache.cache.update(cells)
    failures: list[tuple[int, object]] = []
    skipped: list[tuple[int, str]] = []
    for index, source, code, may_stop, ends_cell, in_event_loop in statements:
        if may_stop:
            announce(index)
        try:
            value = stand_in.execute(_from_file(code, str(folder / source)), namespace, in_event_loop)
            if ends_cell and value is not None:
                vars(builtins)["_"] = value
        except MemoryError:  # what it filled may still be full
            raise
        except BaseException as error:
            failures.append((index, describe(error) if len(failures) < _MAX_DESCRIBED else None))
        if len(skipped) < _MAX_DESCRIBED:
            skipped += [(index, command) for command in stand_in.skipped]
        stand_in.skipped.clear()
        if has_shell:  # `from IPython import get_ipython` gives one that knows of no shell
            namespace["get_ipython"] = stand_in.get_ipython
    return failures, skipped, [key for key, value in namespace.items() if type(value) is types.FunctionType]


def _from_file(code: types.CodeType, path: str) -> types.CodeType:
    constants = (_from_file(each, path) if type(each) is types.CodeType else each for each in code.co_consts)
    return code.replace(co_filename=path, co_consts=tuple(constants))
