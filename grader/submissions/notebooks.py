"""A notebook's code cells as plain Python. Cell metadata, ids, outputs and the kernel's name are ignored."""

import json
import re
from pathlib import PurePosixPath

from grader.course.config import Assignment
from grader.course.stubs import stub_of
from grader.errors import UnreadableError
from grader.submissions.model import Answer, Source, check_length
from grader.submissions.repair import syntax_error

MAX_CELLS = 2000
_RUN_THEIR_BODY = frozenset({"time", "timeit", "capture", "prun", "px", "python", "python3"})
_CELL_MAGIC = re.compile(r"(?:\s*+#.*+\n)*+\s*+%%(\w+)(.*)")
_TIMED = re.compile(r"(\s*+(?:[\w, ]++=\s*+)?)%time\s+(.*)")
_IPYTHON = re.compile(r"(\s*+)(?:(?:[\w, ]++=\s*+)?[%!?]|[\w.]++\?++\s*+$|(?:pip|conda|cd|ls) )")
_DEFINITION = re.compile(r"^[ \t]*+(?:def|class) (\w++).*:[ \t]*+\n\s++\S", re.MULTILINE)


def read_notebook(assignment: Assignment, name: str, text: str) -> Answer:
    cells = _cells(name, text)
    check_length(name, sum(len(code) for kind, code in cells if kind == "code"))
    sources, notes = [], []
    files = {}
    for number, (kind, code) in enumerate(cells, 1):
        if kind != "code":
            continue
        if magic := _CELL_MAGIC.match(code):
            body = code[magic.end() :]
            target = PurePosixPath(magic[2].strip().replace("\\", "/"))
            if magic[1] == "writefile" and target.name == assignment.file:
                pass  # the cell is the answer itself
            elif magic[1] == "writefile" and re.fullmatch(r"\w[\w.-]*", str(target)):
                files[target.name] = body.removeprefix("\n").encode()
                continue
            elif magic[1] not in _RUN_THEIR_BODY:
                notes.append(f"Cell {number} was left out: %%{magic[1]} does not hold Python code.")
                continue
            code = "\n" * magic[0].count("\n") + body  # lines keep their numbers
        sources.append(Source(f"{assignment.notebook}, cell {number}", plain_python(code)))

    asked = set(_DEFINITION.findall(stub_of(assignment)))
    for number, (kind, code) in enumerate(cells, 1):
        # The sheet's own examples are fenced; code typed into the wrong kind of cell is not.
        if kind != "code" and (found := asked.intersection(_DEFINITION.findall(code.split("```")[0]))):
            notes.append(
                f"Cell {number} defines {', '.join(sorted(found))}, but it is a {kind.capitalize()} cell, "
                "and only code cells count. Change its type to Code."
            )
    return Answer(assignment.notebook, tuple(sources), files, tuple(notes))


def plain_python(code: str) -> str:
    """Without line magics and shell lines. Only a line that Python refuses is touched."""
    lines = code.split("\n")
    first = next((line for line in lines if line.strip()), "")
    if indent := first[: len(first) - len(first.lstrip())]:  # IPython forgives an indented cell
        lines = [line.removeprefix(indent) for line in lines]
    suspects = [index for index, line in enumerate(lines) if _IPYTHON.match(line)]
    for _ in suspects[:100]:
        error = syntax_error("\n".join(lines))
        if error is None:
            break
        index = (error.lineno or 0) - 1
        # After a real syntax error, the parser no longer points at the magics.
        for suspect in [index] if index in suspects else [i for i in suspects if i > index]:
            lines[suspect] = _without_magic(lines[suspect])
        if index not in suspects:
            break
    return "\n".join(lines)


def _without_magic(line: str) -> str:
    if timed := _TIMED.fullmatch(line):
        return timed[1] + timed[2]
    magic = _IPYTHON.match(line)
    return f"{magic[1]}pass" if magic else line


def _cells(name: str, text: str) -> list[tuple[str, str]]:
    try:
        raw = json.loads(text)  # not validated: duplicate or missing ids must not cost a grade
        if "worksheets" in raw:
            import nbformat

            raw = nbformat.reads(text, as_version=4)
        cells = [(str(cell["cell_type"]), "".join(cell.get("source") or "")) for cell in raw["cells"]]
    except Exception as error:  # damaged JSON fails in many ways
        raise UnreadableError(f"{name} is not a notebook that can be opened: {str(error)[:100]}") from None
    if len(cells) > MAX_CELLS:
        raise UnreadableError(f"{name} has more than {MAX_CELLS} cells.")
    return [(kind, code.encode(errors="replace").decode().replace("\r\n", "\n")) for kind, code in cells]
