"""Searching what is about to be handed out for anything that must not be."""

import ast
import contextlib
import functools
import json
import re
from collections.abc import Iterator
from pathlib import PurePosixPath

from grader.authoring.secret_markers import as_text, find_markers, searchable
from grader.course.config import HIDDEN_TESTS, MISTAKES, Assignment, Course
from grader.course.notebook_stub import solutions_in
from grader.course.stubs import parse, solution_regions
from grader.course.text_files import read_text
from grader.course.visibility import Visibility
from grader.errors import GraderError

MIN_LENGTH = 40
"""Shorter code, such as `return x`, turns up anywhere by chance."""


def find_leaks(course: Course, files: dict[str, bytes]) -> Iterator[str]:
    found = list(_withheld_modules(course))
    seeds = {course.seed}
    for name in course.names():
        with contextlib.suppress(GraderError):  # next week's unfinished draft must not hold up this week's
            seeds.add((assignment := course.assignment(name)).course.seed)
            found += _secrets(assignment)
    secrets = {text: what for what, text in found if len(text) >= MIN_LENGTH}
    secrets |= {str(seed): "the course's seed" for seed in seeds if abs(seed) >= 10**6}
    for name, data in searchable(files):
        path = PurePosixPath(name)
        is_ours = path.parts[0] == "grader"
        if not is_ours and {HIDDEN_TESTS, MISTAKES, "solutions", ".git", course.gradebook.name} & set(
            path.parts
        ):
            yield f"{name} is the instructor's."
        if not is_ours:
            yield from find_markers(name, data)
        text = as_text(data)
        if path.suffix == ".ipynb":
            with contextlib.suppress(ValueError):  # a damaged notebook is searched as it stands
                text += "\n".join("".join(cell["source"]) for cell in json.loads(text).get("cells", []))
        text = _squeezed(text)
        yield from (f"{name} holds {what}." for secret, what in secrets.items() if secret in text)


def _secrets(assignment: Assignment) -> Iterator[tuple[str, str]]:
    if assignment.master:
        path = assignment.folder / assignment.master
        for place, text in solutions_in(read_text(path), path):
            yield f"the solution at solutions/{assignment.name}/{path.name}, {place}", _squeezed(text)
    for file in (file for file in assignment.answer_files if file in assignment.edited_files):
        lines = assignment.model_answer(file).split("\n")
        for region in solution_regions(assignment, file):
            where = f"solutions/{assignment.name}/{file}, line {region.start}"
            yield f"the solution at {where}", _squeezed("\n".join(lines[region.start : region.stop - 2]))
    for file, prefix in (*((name, "test") for name in assignment.hidden_test_files), (MISTAKES, "")):
        if (path := assignment.folder / file).is_file():
            for name, code in _marked_functions(read_text(path), str(path)):
                if name.startswith(prefix):
                    yield f"{name} from solutions/{assignment.name}/{file}", code


@functools.lru_cache(maxsize=256)  # `verify` asks about the whole course for each of its assignments
def _marked_functions(source: str, file: str) -> tuple[tuple[str, str], ...]:
    lines = source.split("\n")
    return tuple(
        (node.name, _squeezed("\n".join(lines[node.decorator_list[0].lineno - 1 : node.end_lineno])))
        for node in ast.walk(parse(source, file))
        if isinstance(node, ast.FunctionDef) and node.decorator_list
    )


def _withheld_modules(course: Course) -> Iterator[tuple[str, str]]:
    visibility = Visibility(course)
    provided = [path for _, path in visibility.provided_paths()]
    for top, root in visibility.roots.items():
        for path in (root / top).rglob("*.py"):
            if not any(path.is_relative_to(given) for given in provided):
                yield f"the withheld {path.relative_to(root).as_posix()}", _squeezed(read_text(path))


def _squeezed(code: str) -> str:
    """Without comments and layout, which a copy may change."""
    return re.sub(r"#.*|\s+", "", code)
