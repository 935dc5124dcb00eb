"""Ending a term: its gradebook goes into `terms/`, and the next gets a new seed."""

import contextlib
import re
import shutil
import tomllib
from pathlib import Path

from filelock import FileLock, Timeout

from grader.course.config import PUBLIC_SEEDS, Course, draw_seed
from grader.course.releases import RELEASED_STUBS
from grader.course.sources import declared_files, files_in, other_files
from grader.course.text_files import read_text
from grader.errors import GraderError
from grader.results.gradebook import Gradebook
from grader.results.gradebook.book import now
from grader.results.gradebook.deadlines import Calendar
from grader.saving import save


def start_term(course: Course, ended: str) -> Path:
    """Gives the archive. The gradebook moves last, so a run that was stopped can simply be repeated."""
    archive = course.terms / ended
    if not re.fullmatch(r"\w[\w.-]{0,59}", ended):
        raise GraderError(f"{ended!r} cannot name a folder. Name the term that has ended, as in 2027-spring.")
    if (archive / course.gradebook.name).exists():
        raise GraderError(f"{archive} holds a term already. Choose another name.")
    if any(course.terms.glob("[!.]*")) and not (archive.exists() or course.is_archived(archive)):
        raise GraderError(f"{course.terms} holds other files, and is needed for the archive. Rename it.")
    settings = _with_new_seed(course)
    with contextlib.ExitStack() as held:
        for name in course.names() if course.gradebook.exists() else ():
            try:
                held.enter_context(FileLock(course.state / f"{name}.lock", timeout=0))
            except Timeout:
                raise GraderError(f"A batch of {name} is running. Wait for it to end.") from None
        with Gradebook(course) as book:  # opening it undoes any write that was cut off
            class_files = book.class_files()
            if not book.assignments():
                raise GraderError("The gradebook has had no batch, so there is no term to end.")
        _copy_course(course, archive, class_files)
        save(course.root / "course.toml", settings.encode())
        for path in course.state.glob("*.seed"):
            shutil.move(path, archive / course.state.name / path.name)
        for path in course.masters.glob(f"*/{RELEASED_STUBS}"):  # the new class has had no release
            (kept := archive / path.relative_to(course.root)).parent.mkdir(parents=True, exist_ok=True)
            shutil.move(path, kept)
        shutil.move(course.gradebook, archive / course.gradebook.name)
    # The old downloads and reports that still lie in the course remain no part of its tests.
    if left := [course.root / name for name in class_files if (course.root / name).exists()]:
        with Gradebook(course, create=True) as book:
            book.add_class_files(*left)
    return archive


def past_deadlines(course: Course) -> list[str]:
    """The assignments in which all of the new class's work would be late."""
    return [a.name for a in course.assignments() if (due := Calendar(a).deadline) and due < now()]


def _copy_course(course: Course, archive: Path, class_files: set[str]) -> None:
    """Grades follow from the points, deadlines and tests too, so the archive is a course of its own."""
    paths = {course.root / "course.toml", *files_in(course.masters)}
    for assignment in course.assignments():
        paths |= {
            *declared_files(assignment, class_files).values(),
            *other_files(assignment, class_files).values(),
        }
    (archive / course.state.name).mkdir(parents=True, exist_ok=True)
    (course.terms / ".gitignore").write_text("*\n", encoding="utf-8")
    for path in paths:
        if path.is_relative_to(course.root) and ".." not in path.parts:
            copy = archive / path.relative_to(course.root)
            if path != course.root / "course.toml" or not copy.exists():  # a stopped run has the old seed
                copy.parent.mkdir(parents=True, exist_ok=True)
                save(copy, path.read_bytes())


def _with_new_seed(course: Course) -> str:
    """The text of course.toml. One without a secret seed may be public, and gets none."""
    path = course.root / "course.toml"
    text = read_text(path)
    if course.seed in PUBLIC_SEEDS:
        return text
    seed = draw_seed()
    edited = re.sub(r"""(?m)^([ \t]*["']?seed["']?[ \t]*=[ \t]*)[-+\w]+""", rf"\g<1>{seed}", text, count=1)
    if tomllib.loads(edited) != tomllib.loads(text) | {"seed": seed}:
        raise GraderError(
            f"The seed in {path} cannot be replaced. Write it as `seed = NUMBER`, on the first line."
        )
    return edited
