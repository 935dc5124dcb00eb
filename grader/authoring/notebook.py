"""An assignment as a notebook: each section of the sheet, then its code, its check and its plots."""

import ast
import re

from grader.course.cells import from_script
from grader.course.config import Assignment
from grader.course.sheet import HOW_TO, check_cell, file_cell, other_files_cell, package_cell, sections_of
from grader.errors import GraderError, choices

_CELL_MARKER = re.compile(r"^# %%[ \t]*(.*?)[ \t]*\n", re.MULTILINE)


def make_notebook(assignment: Assignment, sheet: str, stub: str) -> str:
    from nbformat import v4, validate, writes

    code = question_code(assignment, stub)
    introduction, *sections = sections_of(sheet)
    cells = [("markdown", introduction), ("markdown", HOW_TO)]
    if assignment.other_answers:
        cells.append(("markdown", other_files_cell(assignment.other_answers)))
    if assignment.package:
        cells.append(("code", package_cell(assignment.package)))
    if "__file__" in stub:
        cells.append(("code", file_cell(assignment.file)))
    cells += _code_cells(code.pop(""), None)
    waiting = list(assignment.questions)

    def add_questions(count: int) -> None:
        for question in waiting[:count]:
            is_tested = not assignment.questions[question].manual
            check = check_cell(assignment.name, question)
            # By this line, markers find the answer.
            marker = "" if is_tested or question not in code else f"# %% {question}\n"
            cells.extend(_code_cells(marker + code.get(question, ""), check if is_tested else None))
        del waiting[:count]

    for section in sections:
        cells.append(("markdown", section))
        named = [index for index, question in enumerate(waiting) if f"`{question}`" in section.split("\n")[0]]
        add_questions(max(named, default=-1) + 1)
    add_questions(len(waiting))

    make = {"markdown": v4.new_markdown_cell, "code": v4.new_code_cell}
    notebook = v4.new_notebook(
        cells=[make[kind](text.strip("\n"), id=f"cell-{n}") for n, (kind, text) in enumerate(cells, 1)],
        metadata={
            "kernelspec": {"display_name": "Python 3", "language": "python", "name": "python3"},
            "language_info": {"name": "python"},
        },
    )
    validate(notebook)
    return f"{writes(notebook)}\n"


def question_code(assignment: Assignment, source: str, file: str = "") -> dict[str, str]:
    """The code after each `# %% question` line. That before the first is under the empty name."""
    if from_script(source):  # a master notebook, where `# %%` means nothing
        return {"": source}
    head, *rest = _CELL_MARKER.split(source)
    code = {"": head}
    for question, text in zip(rest[::2], rest[1::2], strict=True):
        if question not in assignment.questions:
            raise GraderError(
                f"{assignment.folder / (file or assignment.file)}: `# %% {question}` names no question. "
                + choices(question, assignment.questions)
            )
        code[question] = code.get(question, "") + text
    return code


def _code_cells(code: str, check: str | None) -> list[tuple[str, str]]:
    """The definitions, then the check, then each block that shows the student's results."""
    lines = code.split("\n")
    shows = [node for node in ast.parse(code).body if ast.unparse(node).startswith("if __name__ ==")]
    blocks = ["\n".join(lines[node.lineno - 1 : node.end_lineno]) for node in shows]
    for node in reversed(shows):
        del lines[node.lineno - 1 : node.end_lineno]
    return [("code", text) for text in ("\n".join(lines), check, *blocks) if text and text.strip()]
