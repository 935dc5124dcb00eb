"""IPython's syntax as Python that calls `get_ipython()`, which `sandbox.guest.shell` answers.

Lines keep their numbers. IPython is slow to import, so it is asked only about text that Python refuses.
"""

import ast
import re
import sys
from collections.abc import Iterator
from pathlib import PureWindowsPath

from grader.sandbox.guest import shell
from grader.submissions.model import Answer

_TRANSFORMER = "IPython.core.inputtransformer2"
# IPython reads a statement anew for each magic in it, and its patterns are slow on long lines.
_MAX_LINE = 2000
_MAX_WORK = 2_000_000  # characters

_CELL_MAGIC = re.compile(r"(?:\s*+#.*+\n)*+\s*+%%(\w++|!)(?!\?)(.*+)\n?")
_PROMPT = re.compile(r"^[ \t]*+(>>>|In \[)", re.MULTILINE)
_FIRST_INDENT = re.compile(r"^([ \t]*+)[^\s#]", re.MULTILINE)
_AUTOMAGIC = re.compile(rf"(?:{'|'.join(sorted(shell.AUTOMAGICS))}) ++[^=,(\s]")
_MAGIC_LINE = re.compile(r"(?:^|=)[ \t]*+(?:%++[a-z]|![ \t]*+[\w./])", re.MULTILINE)
# How a script holds a cell with a cell magic: Colab's is commented out, and an editor's runs to the next.
_COLAB_CELL = re.compile(
    r"^(# Commented out IPython magic to ensure Python compatibility\.\n)((?:.++\n?)++)", re.MULTILINE
)
_EDITOR_CELL = re.compile(r"^(# %%(?!\w).*+\n\s*+)(%%\w(?:.*+\n?)(?:(?!# %%).*+\n?)*+)", re.MULTILINE)


def preload_for(answer: Answer) -> bool:
    """Import IPython's transformer if this answer is the first that may need it, and say whether it was."""
    if _TRANSFORMER in sys.modules or not any(_MAGIC_LINE.search(source.text) for source in answer.sources):
        return False
    Translator().in_cell("%matplotlib inline")  # its tokenizer compiles patterns on first use
    return True


def cell_as_python(text: str, answer_file: str) -> str:
    """A cell without its cell magics, indentation and prompts. Its statements are left to `Translator`."""
    head, tail = "", ""
    for _ in range(shell.MAX_NESTING):
        if not (magic := _CELL_MAGIC.match(text)):
            break
        name, line, text = magic[1], magic[2].strip(), text[magic.end() :]
        head += "\n" * magic.string.count("\n", 0, magic.start(1))
        if name in shell.RUN_THEIR_BODY:
            head += f"get_ipython().enter_cell({name!r}, {line!r})\n"
            tail += "\n\nget_ipython().leave_cell()"
            continue
        head += _call(name, line, text) + "\n"
        # A cell that writes the answer's own file is the answer.
        if name not in shell.WRITE_THEIR_BODY or PureWindowsPath(shell.target(line)[0]).name != answer_file:
            text = ""
    if (first := _FIRST_INDENT.search(text)) and first[1]:
        text = "\n".join(line.removeprefix(first[1]) for line in text.split("\n"))
    return head + _without_prompts(text) + tail


def script_as_python(text: str) -> str:
    """A script whose cell magics are calls, as Jupyter exports them."""
    text = _COLAB_CELL.sub(lambda cell: cell[1] + _uncommented(cell[2]), text)
    return _EDITOR_CELL.sub(lambda cell: cell[1] + _as_call(cell[2]), text)


class Translator:
    """Translates the statements of one answer that have magics, shell lines or requests for help."""

    def __init__(self) -> None:
        self._work = 0

    def in_script(self, text: str) -> str:
        return self._transformed(text) if _MAGIC_LINE.search(text) else text

    def in_cell(self, text: str) -> str:
        is_automagic = _AUTOMAGIC.match(text) and "\n" not in text.strip()
        return self._transformed(f"%{text}" if is_automagic else text)

    def _transformed(self, text: str) -> str:
        from IPython.core.inputtransformer2 import TransformerManager

        lines = [f"{line}\n" for line in text.split("\n")]
        manager, has_changed = TransformerManager(), max(map(len, lines)) <= _MAX_LINE
        while has_changed and self._work <= _MAX_WORK:
            self._work += len(text)
            try:
                has_changed, new = manager.do_one_token_transform(lines)
            except Exception:  # broken code fails its tokenizer in many ways
                break
            if joined := len(lines) - len(new):  # a continued line has become one
                after = next(i for i, line in enumerate(new) if line != lines[i]) + 1
                new[after:after] = ["\n"] * joined
            lines = new
        return "".join(lines).removesuffix("\n")


def shell_calls(statement: ast.stmt) -> Iterator[tuple[int, str, list[str]]]:
    """Each `get_ipython().method(...)` with plain strings in it, as (line, method, strings)."""
    for node in ast.walk(statement):
        match node:
            case ast.Call(ast.Attribute(ast.Call(ast.Name("get_ipython")), method), arguments):
                texts = [a.value for a in arguments if isinstance(a, ast.Constant) and type(a.value) is str]
                if len(texts) == len(arguments):
                    yield node.lineno, method, texts


def cell_magic(statement: ast.stmt) -> tuple[str, str, str] | None:
    """The name, the line and the body, if this statement is a cell magic."""
    match next(shell_calls(statement), None) if isinstance(statement, ast.Expr) else None:
        case (_, "run_cell_magic", [name, line, body]):
            return name, line, body
    return None


def needs_shell(statement: ast.stmt) -> bool:
    """Whether it uses `get_ipython`, other than in a `try`, which is how a script asks where it runs."""
    nodes: list[ast.AST] = [statement]
    for node in nodes:
        if isinstance(node, ast.Name) and node.id == "get_ipython":
            return True
        if not isinstance(node, ast.Try):
            nodes += ast.iter_child_nodes(node)
    return False


def _call(name: str, line: str, body: str) -> str:
    body += "\n" * (not body.endswith("\n"))
    return f"get_ipython().run_cell_magic({name!r}, {line!r}, {body!r})"


def _as_call(cell: str) -> str:
    if not (magic := _CELL_MAGIC.match(cell)):
        return cell
    return _call(magic[1], magic[2].strip(), cell[magic.end() :]) + "\n" * cell.count("\n")


def _uncommented(cell: str) -> str:
    if not cell.startswith("# %%"):
        return re.sub(r"(?m)^( *+)# (?=%[a-z])", r"\1", cell)
    comments = re.split(r"(?m)^(?!#)", cell, maxsplit=1)[0]  # the student may have uncommented the rest
    return _as_call(re.sub(r"(?m)^# ?", "", comments)) + cell[len(comments) :]


def _without_prompts(text: str) -> str:
    lines = [f"{line}\n" for line in text.split("\n")]
    # Only a cell that begins with a prompt was pasted from a terminal: a later one may be in a docstring.
    if not _PROMPT.match(text.lstrip("\n")) or max(map(len, lines)) > _MAX_LINE:
        return text
    from IPython.core.inputtransformer2 import classic_prompt, ipython_prompt

    blank = len(text) - len(text.lstrip("\n"))
    return "\n" * blank + "".join(ipython_prompt(classic_prompt(lines[blank:]))).removesuffix("\n")
