"""Rubrics in the text of `assignment.toml`. The file's comments and layout are kept."""

from collections.abc import Sequence
from typing import Any

from msgspec.structs import replace

from grader.course.config import Assignment, RubricItem, check_rubric
from grader.course.text_files import read_text
from grader.saving import save


def settings_for_students(assignment: Assignment) -> str:
    """A rubric or an explanation says what a right answer holds, so the students' copy of the file has none.

    Nor has it the lines of comment in that question's table, which may say the same.
    """
    text = read_text(assignment.folder / "assignment.toml")
    if "rubric" not in text and "explanation" not in text:
        return text
    import tomlkit
    from tomlkit.items import Comment, Table

    document: Any = tomlkit.parse(text)
    for name in assignment.questions:
        table = document["questions"][name]
        is_telling = "rubric" in table or "explanation" in table
        for _, item in table.value.body if is_telling and isinstance(table, Table) else ():
            if isinstance(item, Comment):
                item.trivia.indent = item.trivia.comment = item.trivia.trail = ""
        for key in ("rubric", "deduct", "explanation"):
            document["questions"][name].pop(key, None)  # a table of dotted keys is stale after each change
    return tomlkit.dumps(document)


def save_rubric(assignment: Assignment, name: str, items: Sequence[RubricItem], deducts: bool) -> None:
    import tomlkit

    path = assignment.folder / "assignment.toml"
    question = replace(assignment.question(name), rubric=tuple(items), deduct=None)
    check_rubric(question, name)
    rubric = tomlkit.array()
    for item in items:
        entry = tomlkit.inline_table()
        entry.update(text=item.text, points=int(item.points) if item.points % 1 == 0 else item.points)
        entry.update({"id": item.key} if item.key != item.text else {})
        rubric.append(entry)
    document: Any = tomlkit.parse(read_text(path))
    table = document["questions"][name]
    table["rubric"] = rubric.multiline(True)
    if deducts != question.deducts or "deduct" in table:
        table["deduct"] = deducts
    save(path, tomlkit.dumps(document).encode())
