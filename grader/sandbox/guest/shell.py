"""A stand-in for IPython's shell: what `get_ipython()` gives a notebook's code.

It runs the magics that can change a result, passes over those that only show something, and records the rest.
"""

import ast
import builtins
import contextlib
import importlib
import inspect
import io
import json
import os
import re
import sys
import types
from collections.abc import Callable, Container, Iterator
from pathlib import Path
from typing import Any

MAX_NESTING = 10
"""Of cell magics in one cell."""
WRITE_THEIR_BODY = frozenset({"writefile", "file"})
_KEEP_NAMES = frozenset({"timeit", "px", "python", "python3"})
"""In IPython, their body cannot rebind the notebook's names."""
RUN_THEIR_BODY = frozenset({"time", "capture", "prun"}) | _KEEP_NAMES
_HONOURED = frozenset({"run", "time", "timeit", "prun", "env", "set_env", "cd", "pwd", "pylab", "autoreload"})
_ONLY_SHOW = frozenset({
    "aimport", "autoawait", "autosave", "colors", "config", "gui", "history", "load_ext", "lsmagic",
    "matplotlib", "pdb", "pdef", "pdoc", "pinfo", "pinfo2", "pprint", "precision", "psearch", "psource",
    "reload_ext", "who", "whos", "xmode",
})  # fmt: skip
_COMMANDS = frozenset({"cat", "conda", "cp", "ls", "mamba", "mkdir", "mv", "pip", "rm", "rmdir", "uv"})
AUTOMAGICS = _HONOURED | _ONLY_SHOW | _COMMANDS
"""The magics that are recognised without their `%`, on a line that is not Python."""

_TIMING_OPTIONS = re.compile(r"(?:\s*(?:-[nrpslTDv]\s*\S+|-[a-z]+|--[\w-]+)(?=\s|$))*\s*")
_WORD = re.compile(r"""\"[^"]*"|'[^']*'|\S+""")
_PYLAB = """
import numpy, matplotlib
from matplotlib import pylab, mlab, pyplot
np, plt = numpy, pyplot
from matplotlib.pylab import *
from numpy import *
"""


def left_out(method: str, arguments: list[str], own_magics: Container[str]) -> str:
    """The command as it was typed, if this call to the shell has no effect here that it has in IPython."""
    match method, arguments:
        case "system" | "getoutput", [command]:
            return f"!{command}"
        case "run_line_magic", [name, line] if name not in _HONOURED | _ONLY_SHOW and name not in own_magics:
            return f"%{name} {line}"
        case "run_line_magic", ["cd", line] if re.match(r"""["']?([/~]|\w:|$)""", line):
            return f"%cd {line}"
        case "run_cell_magic", [name, line, _] if name not in RUN_THEIR_BODY | WRITE_THEIR_BODY:
            return "" if name in own_magics else f"%%{name} {line}"
    return ""


def target(line: str) -> tuple[str, bool]:
    """The file that `%%writefile` names, and whether it appends."""
    words = _words(line)
    names = [word for word in words if word not in ("-a", "--append")]
    return " ".join(names).replace("\\", "/").removeprefix("./"), len(names) < len(words)


def display(*values: object, **options: object) -> None:
    for value in values:
        print(repr(value))


class _Lines(list[str]):
    """What `!command` gives, for a command that prints nothing."""

    s = n = ""


class Shell:
    def __init__(self, namespace: dict[str, Any]) -> None:
        self.user_ns = self.user_global_ns = namespace
        self.config: dict[str, object] = {}
        self.skipped: list[str] = []
        """The commands that were left out, as they were typed."""
        self._home = Path.cwd()
        self._own: dict[str, Callable[..., object]] = {}
        self._cells: list[contextlib.ExitStack] = []
        self._reloads = False
        self._loop: Any = None

    def get_ipython(self) -> "Shell":
        return self

    def execute(self, code: types.CodeType, namespace: dict[str, Any], in_event_loop: bool = False) -> object:
        """Run compiled code that may await at its top level, and give its value."""
        awaits = code.co_flags & inspect.CO_COROUTINE
        if not (awaits or in_event_loop):
            return eval(code, namespace)
        import asyncio

        async def run() -> object:
            return await eval(code, namespace) if awaits else eval(code, namespace)

        if self._loop is None:  # one for all cells, since a task may be awaited in a later one
            self._loop = asyncio.new_event_loop()
        asyncio.set_event_loop(self._loop)
        return self._loop.run_until_complete(run())

    def system(self, command: str) -> None:
        self._skip(left_out("system", [command], ()))

    def getoutput(self, command: str) -> list[str]:
        self.system(command)
        return _Lines()

    def magic(self, command: str) -> object:
        """How older versions of Jupyter export a line magic."""
        name, _, line = command.removeprefix("%").partition(" ")
        return self._line_magic(name, line, sys._getframe(1))

    def run_line_magic(self, name: str, line: str) -> object:
        return self._line_magic(name, line, sys._getframe(1))

    def run_cell_magic(self, name: str, line: str, body: str) -> object:
        if self._skip(left_out("run_cell_magic", [name, line, body], self._own)):
            return None
        if name in self._own:
            return self._own[name](line, body)
        if name in WRITE_THEIR_BODY:
            self._write(self._expanded(line, self.user_ns), body)
            return None
        with self._cell_magic(name, line):
            return self.run_cell(body)

    def enter_cell(self, name: str, line: str) -> None:
        """With `leave_cell`, a cell magic whose body is run statement by statement."""
        self._cells.append(contextlib.ExitStack())
        self._cells[-1].enter_context(self._cell_magic(name, line))

    def leave_cell(self) -> None:
        if self._cells:
            self._cells.pop().close()

    def run_cell(self, text: str, **options: object) -> object:
        return self._run(text, self.user_ns)

    ex = ev = run_cell

    def register_magic_function(
        self, function: Callable[..., object], magic_kind: str = "line", magic_name: str | None = None
    ) -> None:
        self._own[magic_name or function.__name__] = function

    def show_usage(self) -> None:
        """A bare `?` only shows something."""

    def _skip(self, command: str) -> bool:
        if command and len(self.skipped) < 100:
            self.skipped.append(command[:200])
        return bool(command)

    def _line_magic(self, name: str, line: str, caller: types.FrameType) -> object:
        if self._skip(left_out("run_line_magic", [name, line], self._own)):
            return None
        if name in self._own:
            return self._own[name](line)
        names = caller.f_globals
        if caller.f_locals is not names or name in _KEEP_NAMES:
            names = {**names, **caller.f_locals}
        match name:
            case "time" | "timeit" | "prun":
                value = self._run(_TIMING_OPTIONS.sub("", line, count=1), names)
                return value if name == "time" else None
            case "run":
                self._run_file(_words(self._expanded(line, names)))
            case "env" | "set_env":
                variable, *value = re.split(r"\s*=\s*|\s+", self._expanded(line, names).strip(), maxsplit=1)
                if not value:
                    return os.environ[variable] if variable else dict(os.environ)
                os.environ[variable] = value[0]
            case "cd":
                folder = Path(" ".join(w for w in _words(self._expanded(line, names)) if w != "-q")).resolve()
                is_here = folder.is_relative_to(self._home) and folder.is_dir()
                os.chdir(folder) if is_here else self._skip(f"%cd {line}")
            case "pwd":
                return str(Path.cwd())
            case "pylab":
                exec(
                    _PYLAB.partition("from matplotlib.pylab")[0] if "--no-import-all" in line else _PYLAB,
                    names,
                )
            case "autoreload":
                self._reloads = line.strip() not in ("0", "off")
        return None

    @contextlib.contextmanager
    def _cell_magic(self, name: str, line: str) -> Iterator[None]:
        with contextlib.ExitStack() as stack:
            if name in _KEEP_NAMES:
                stack.callback(self.user_ns.update, dict(self.user_ns))
            if name in ("timeit", "prun"):  # the rest of the line sets the scene
                self.run_cell(_TIMING_OPTIONS.sub("", line, count=1))
            if name == "capture" and (variables := [w for w in _words(line) if not w.startswith("-")]):
                from IPython.utils.capture import CapturedIO

                output = stack.enter_context(contextlib.redirect_stdout(io.StringIO()))
                errors = stack.enter_context(contextlib.redirect_stderr(io.StringIO()))
                stack.callback(self.user_ns.update, {variables[0]: CapturedIO(output, errors)})
            yield

    def _run(self, text: str, names: dict[str, Any]) -> object:
        """Run a cell, and give the value of its last expression."""
        try:
            body = ast.parse(text).body
        except SyntaxError:
            from IPython.core.inputtransformer2 import TransformerManager

            body = ast.parse(TransformerManager().transform_cell(text)).body
        value = None
        for node in body:
            value = self.execute(compile_statement(node, ast.PyCF_ALLOW_TOP_LEVEL_AWAIT), names)
        return value

    def _run_file(self, words: list[str]) -> None:
        options = ""
        while words and words[0].startswith("-"):
            options += words.pop(0)
        if "m" in options:
            import runpy

            self._adopt(runpy.run_module(words[0], run_name="__main__", alter_sys=True))
            return
        path = Path(words[0].replace("\\", "/"))
        path = path if path.is_file() or path.suffix else path.with_suffix(".py")
        source = path.read_bytes()
        if path.suffix == ".ipynb":
            self._run_notebook(source)
        elif path.suffix == ".ipy":
            self.run_cell(source.decode())
        else:
            names = self.user_ns if "i" in options else {}
            with self._as_program(path, words, names, path.stem if "n" in options else "__main__"):
                exec(compile(source, str(path.resolve()), "exec"), names)

    def _run_notebook(self, content: bytes) -> None:
        """As in the answer itself, a cell that fails takes no other with it."""
        errors = []
        for cell in json.loads(content)["cells"]:
            try:
                if cell["cell_type"] == "code":
                    self.run_cell("".join(cell["source"]))
            except Exception as error:
                errors.append(error)
        if errors:
            raise errors[0]

    @contextlib.contextmanager
    def _as_program(self, path: Path, argv: list[str], names: dict[str, Any], name: str) -> Iterator[None]:
        own = {key: self.user_ns[key] for key in ("__name__", "__file__")}
        before, sys.argv = sys.argv, argv
        names.update(__name__=name, __file__=str(path.resolve()))
        sys.path.insert(0, folder := str(path.resolve().parent))
        try:
            with contextlib.suppress(SystemExit):
                yield
        finally:  # what it had defined before an error stays defined
            self._adopt(names)
            self.user_ns.update(own)
            sys.argv = before
            sys.path.remove(folder)

    def _adopt(self, names: dict[str, Any]) -> None:
        self.user_ns.update({name: value for name, value in names.items() if not name.startswith("__")})

    def _write(self, line: str, body: str) -> None:
        name, appends = target(line)
        path = Path(name).resolve()
        if not path.is_relative_to(self._home):
            raise PermissionError(f"graded code cannot write {name}, which is outside its folder")
        path.parent.mkdir(parents=True, exist_ok=True)  # a `!mkdir` before it was left out
        with path.open("a" if appends else "w", encoding="utf-8") as file:
            file.write(body)
        importlib.invalidate_caches()
        module = sys.modules.get(path.stem)
        if self._reloads and module and module.__spec__ and module.__spec__.origin == str(path):
            importlib.reload(module)

    def _expanded(self, line: str, names: dict[str, Any]) -> str:
        """With values for `$name` and `{expression}`, or as it is if one has none."""
        if "$" in line or "{" in line:
            from IPython.utils.text import DollarFormatter

            with contextlib.suppress(Exception):
                return DollarFormatter().vformat(line, [], dict(names))
        return line


def install(namespace: dict[str, Any], has_shell: bool) -> Shell:
    """Add the names that IPython builds in."""
    shell = Shell(namespace)
    vars(builtins).update({"display": display} | ({"get_ipython": shell.get_ipython} if has_shell else {}))
    return shell


def compile_statement(node: ast.stmt, flags: int) -> types.CodeType:
    """An expression's code gives its value, which a notebook keeps."""
    if isinstance(node, ast.Expr):
        return compile(ast.Expression(node.value), "", "eval", flags, dont_inherit=True)
    return compile(ast.Module([node], []), "", "exec", flags, dont_inherit=True)


def _words(line: str) -> list[str]:
    return [word.strip("\"'") for word in _WORD.findall(line)]
