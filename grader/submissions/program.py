"""A submission compiled statement by statement, so that one that fails takes no other with it."""

import ast
import contextlib
import functools
import inspect
import marshal
import re
from collections.abc import Container, Sequence
from pathlib import PurePath
from types import CodeType
from typing import NamedTuple

from grader.course.module_names import module_of
from grader.course.regions import UNWRITTEN
from grader.sandbox.guest import shell
from grader.submissions import ipython
from grader.submissions.compiling import Compiler
from grader.submissions.files import source_text
from grader.submissions.model import Answer, Source
from grader.submissions.notebooks import MAX_CELLS
from grader.submissions.notes import Note, shell_note
from grader.submissions.repair import Fault, repair
from grader.submissions.staging import MAX_FILES, joined

_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_CODING = re.compile(r"\A((?:.*+\n)??[ \t\f]*+#.*?coding[:=][ \t]*+)[-\w.]++")


class Statement(NamedTuple):
    source: Source
    node: ast.stmt
    code: CodeType
    ends_cell: bool = False
    in_event_loop: bool = False
    """IPython runs all of a cell there if any of it awaits."""
    file: str = ""
    """The file whose module it runs in, unless that is the first answer file."""

    @property
    def runs_nothing(self) -> bool:
        """Whether it only defines a function, and so can neither hang nor crash."""
        node = self.node
        if not isinstance(node, ast.FunctionDef) or node.decorator_list:
            return False
        annotations = (part.annotation for part in ast.iter_child_nodes(node.args) if type(part) is ast.arg)
        evaluated = (*node.args.defaults, *node.args.kw_defaults, *annotations, node.returns)
        return all(isinstance(value, ast.Constant | ast.Name | None) for value in evaluated)

    def packed(self, index: int) -> tuple[object, ...]:
        return index, self.source.name, self.code, not self.runs_nothing, self.ends_cell, self.in_event_loop

    def note(self, text: str) -> Note:
        return Note(self.source.name, self.node.lineno, text)


class Program:
    after_failure = "the rest was run"

    def __init__(self, answer: Answer, others: Sequence[str] = ()) -> None:
        """`others` are the other answer files, and the `__init__.py` of the packages that hold any."""
        self.answer = answer
        self.statements: list[Statement] = []
        self.sources = list(answer.sources)
        """With the cells that an exported notebook holds as strings."""
        self.notes: list[Note] = []
        self._is_notebook = answer.name.endswith(".ipynb")
        self.has_shell = self._is_notebook
        self._compiler, self._translator = Compiler(), ipython.Translator()
        self._file, self.others = "", others
        self._defined: dict[str, dict[str, Statement]] = {file: {} for file in ("", *others)}
        self._shell_calls: list[tuple[str, int, str, list[str]]] = []
        self._python: dict[str, bytes] = {}
        self._written: dict[str, bytes] = {}
        self.missing: list[str] = []
        """The answer files that were not handed in. Each is an empty module."""
        for source in () if answer.live else answer.without(others).sources:
            self._add(source, self._is_notebook)
        for file in others:
            self._add_other(file)
        self.span = range(len(self.statements))
        """The statements that `packed` holds."""

    @functools.cached_property
    def files(self) -> dict[str, bytes]:
        """What the code finds in its folder, its own source among it, which numba and `inspect` read.

        A file that a cell writes is there from the start, as it is for a student who has run that cell.
        """
        return joined(self.answer.files, self._written | self._python)

    def script(self, file: str) -> bytes:
        """A file to run as a program. A notebook stands in for the `.py` file of its name."""
        if file in self.files:
            return self.files[file]
        if PurePath(file).stem != PurePath(self.answer.name).stem:
            raise FileNotFoundError(f"{file} is not among the answer's files")
        return "\n".join(ast.unparse(statement.node) for statement in self._statements_of("")).encode()

    def packed(self, skipped: Container[int]) -> bytes:
        """What `sandbox.guest.loading` runs."""

        def module(file: str) -> tuple[list[tuple[object, ...]], str | None]:
            own = ((index, s) for index, s in enumerate(self.statements) if s.file == file)
            statements = [statement.packed(index) for index, statement in own if index not in skipped]
            return statements, self._docstring(file)

        others = {module_of(file): (file, *module(file)) for file in self.others}
        return marshal.dumps((module(""), others, self.has_shell, self.answer.live, None))

    @functools.cached_property
    def shell_notes(self) -> list[Note]:
        """On the shell lines and magics that have no effect when graded."""
        return [
            Note(source, line, shell_note(command))
            for source, line, method, arguments in self._shell_calls
            if (command := shell.left_out(method, arguments, own_magics=self._defined[""]))
        ]

    def _add_other(self, file: str) -> None:
        source = next((source for source in self.sources if source.name == file), None)
        if source is None:
            data = self.answer.files.get(file, self._written.get(file))
            self.missing += [file] * (data is None)
            source = Source(file, re.sub(r"\r\n?", "\n", source_text(data or b"")))
            self.sources.append(source)
        self._file = file
        self._compiler.begin_file()
        self._add(source, is_cell=False)

    def _add(self, source: Source, is_cell: bool) -> None:
        compiled, text, broken = self._compile(source, is_cell)
        if not is_cell or "def " in text:  # Python reads it as UTF-8 from now on
            self._python[source.name] = _CODING.sub(r"\1utf-8", text).encode(errors="replace")
        awaits = any(code.co_flags & inspect.CO_COROUTINE for _, code in compiled)
        names_shell = "get_ipython" in text
        for node, code in compiled:
            statement = Statement(source, node, code, is_cell and node is compiled[-1][0], awaits, self._file)
            magic = None
            if names_shell:
                magic = ipython.cell_magic(node)
                self.has_shell = self.has_shell or ipython.needs_shell(node)
            if magic and not is_cell and len(self.sources) <= MAX_CELLS:
                name, line, body = magic
                cell = Source(f"{source.name}, cell at line {node.lineno}", f"%%{name} {line}\n{body}")
                self.sources.append(cell)
                self._add(cell, is_cell=True)
            elif admitted := self._admit(statement, broken):
                self.statements.append(admitted)
                if names_shell:
                    self._shell_calls += [(source.name, *call) for call in ipython.shell_calls(node)]
                if magic and magic[0] in shell.WRITE_THEIR_BODY and len(self._written) < MAX_FILES:
                    name, appends = shell.target(magic[1])
                    if not appends:
                        self._written[name] = magic[2].encode(errors="replace")

    def _compile(
        self, source: Source, is_cell: bool
    ) -> tuple[list[tuple[ast.stmt, CodeType]], str, set[int]]:
        """The statements, the Python that they come from, and the lines with syntax errors."""
        if is_cell:
            text = ipython.cell_as_python(source.text, f"{PurePath(self.answer.name).stem}.py")
        else:
            text = ipython.script_as_python(source.text)
        with contextlib.suppress(SyntaxError):
            return self._compiler.statements(text), text, set()
        translate = self._translator.in_cell if is_cell else self._translator.in_script
        lines, parts, faults = repair(text, self._compiler, translate)
        compiled = []
        for part in parts:
            try:
                compiled += self._compiler.statements("\n".join(lines[part]), part.start + 1)
            except SyntaxError as error:  # the time for compiling has run out
                faults.append(Fault(part.start + 1, error.msg, "", range(part.start + 1, part.stop + 1)))
        for line, message, name, left_out in faults:
            inside = f" in {name}" if name else ""
            extent = f" Lines {left_out[0]} to {left_out[-1]} were left out." * (
                len(left_out) > 1 and not name
            )
            self.notes.append(Note(source.name, line, f"syntax error{inside}: {message}.{extent}"))
        return compiled, "\n".join(lines), {fault.line for fault in faults}

    def _admit(self, statement: Statement, broken: set[int]) -> Statement | None:
        """The last definition of a name counts, unless it is a left-over stub or a broken scratch copy."""
        if not isinstance(statement.node, _DEFINITIONS):
            return statement
        name = statement.node.name
        if earlier := self._defined[self._file].get(name):
            is_scratch = statement.node.lineno in broken and not _unwritten(earlier)
            ignored = is_scratch or _unwritten(statement) > _unwritten(earlier)
            if ignored or not statement.node.decorator_list:  # overloads repeat a name on purpose
                winner, loser = (earlier, statement) if ignored else (statement, earlier)
                where = f"{winner.source.name}, line {winner.node.lineno}"
                self.notes.append(
                    loser.note(f"{name} is defined more than once. The definition in {where} counts.")
                )
            if ignored:
                return None
        self._defined[self._file][name] = statement
        return statement

    def _statements_of(self, file: str) -> list[Statement]:
        return [statement for statement in self.statements if statement.file == file]

    def _docstring(self, file: str) -> str | None:
        return ast.get_docstring(ast.Module([s.node for s in self._statements_of(file)[:1]], []), clean=False)


def _unwritten(statement: Statement) -> int:
    lines = _lines(statement.source.text)[statement.node.lineno - 1 : statement.node.end_lineno]
    return sum(UNWRITTEN in line for line in lines)


@functools.lru_cache(maxsize=2)
def _lines(text: str) -> list[str]:
    return text.split("\n")
