"""A new course, and a new assignment in one."""

import importlib.util
import re
import shutil
import sys
from collections.abc import Collection
from pathlib import Path

from grader.authoring.build import build
from grader.course.config import Course, draw_seed, find_course
from grader.course.module_names import is_module_name
from grader.course.text_files import read_text
from grader.course.visibility import GRADER
from grader.errors import GraderError

TEMPLATES = Path(__file__).with_name("templates")


def init_course(folder: Path, empty: bool, names: Collection[str] = ()) -> Course:
    if folder.exists() and (
        not folder.is_dir() or any(path.name not in (".git", ".venv") for path in folder.iterdir())
    ):
        raise GraderError(f"{folder} is not empty. Name a new folder for the course.")
    # A wheel carries the bundled course inside the package. A checkout is that course.
    bundled = next(
        (path for path in (GRADER / "bundled", GRADER.parent) if (path / "solutions").is_dir()), None
    )
    if bundled is None and not empty:
        raise GraderError("This copy of the grader has no bundled course. Use --empty.")
    seed = f"seed = {draw_seed()}"
    if bundled and not empty:
        source = find_course(bundled)
        if names and str(folder) in source.names():  # or that one would be left out, unnoticed
            raise GraderError(f"{folder} is an assignment. Name the folder first: grader init DIR {folder}")
        chosen = {source.assignment(name).name for name in names or source.names()}
        clutter = shutil.ignore_patterns("__pycache__", ".*")
        for name in chosen:
            shutil.copytree(source.masters / name, folder / "solutions" / name, ignore=clutter)
        settings = re.sub(r"(?m)^seed\b.*", seed, read_text(bundled / "course.toml"))
    else:
        (folder / "solutions").mkdir(parents=True)
        settings = f'title = "My course"\n{seed}\nrequires = []\npreload = []\nprovided = []\n'
    (folder / "course.toml").write_text(settings, encoding="utf-8")
    shutil.copyfile(TEMPLATES / "course" / "gitignore", folder / ".gitignore")
    makefile = "GRADER ?= grader\n\n" + read_text(TEMPLATES / "student.mk").replace(" $(READY)", "")
    (folder / "Makefile").write_text(makefile, encoding="utf-8")
    course = find_course(folder)
    build(course)
    return course


def new_assignment(course: Course, name: str) -> Path:
    """A small working assignment, to be edited into a real one."""
    folder = course.root / "solutions" / name
    if course.is_handout:
        raise GraderError(f"{course.root} is a handout. Add assignments to the course that it was made from.")
    if not is_module_name(name) or name.startswith(("_", "test_")) or name in ("mistakes", "conftest"):
        raise GraderError(
            f"{name!r} cannot name an assignment: use letters, digits and underscores, as for a module."
        )
    if name in sys.stdlib_module_names or getattr(importlib.util.find_spec(name), "origin", None):
        raise GraderError(f"{name}.py would hide Python's own module {name}. Choose another name.")
    if folder.exists():
        raise GraderError(f"{folder} exists already.")
    folder.mkdir(parents=True)
    for template in (TEMPLATES / "assignment").iterdir():
        target = folder / template.name.removesuffix(".txt").replace("NAME", name)
        target.write_text(read_text(template).replace("NAME", name), encoding="utf-8")
    build(course, [name])
    return folder
