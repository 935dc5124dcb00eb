"""What students receive: a course of its own, with nothing secret in it.

Only an assignment's first release holds the files that they edit, so a later one can be unpacked or pulled
over their work. Their own commands then correct those files: see `grader.updates`.
"""

import zipfile
from collections.abc import Iterator
from pathlib import Path

from grader.authoring.build import student_files
from grader.authoring.install import FileChanges, install, install_first_stubs
from grader.authoring.leaks import find_leaks
from grader.authoring.leftovers import unedited_first_stubs
from grader.authoring.scaffold import TEMPLATES
from grader.course.config import Assignment, Course, settings_as_toml
from grader.course.explanations import packed_explanations
from grader.course.libraries import handout_requirements
from grader.course.releases import is_released
from grader.course.stubs import MANIFEST, stubs_of
from grader.course.text_files import as_toml, read_text
from grader.course.visibility import GRADER, Visibility
from grader.errors import GraderError
from grader.sandbox.process.temporary import TemporaryFolder
from grader.saving import draft_of

_INSTALLED = ".installed"
"""What pip installs of a handout: for each package, one that forwards to it."""
_INSTRUCTORS_PARTS = (GRADER / "bundled", GRADER / "gradescope", GRADER / "importing", TEMPLATES)


def write_handout(course: Course, recorded: dict[str, dict[str, bytes]], folder: Path) -> FileChanges:
    """`recorded` has, for each assignment to hand out, what `record_for_handout` gives."""
    _check_target(course, folder)
    assignments = [course.assignment(name) for name in recorded]
    shared = _shared_files(course)
    own = {a.name: student_files(a) | packed_explanations(a) | recorded[a.name] for a in assignments}
    everything = shared | {
        f"assignments/{name}/{path}": data for name in own for path, data in own[name].items()
    }
    if leaks := list(find_leaks(course, everything)):
        raise GraderError(
            "No handout was written, since it would leak:\n" + "\n".join(f"  {leak}" for leak in leaks)
        )

    total = install(shared, folder)
    for assignment in assignments:
        files, edited = own[assignment.name], (*assignment.answer_files, assignment.notebook)
        editable = {name: files[name].decode() for name in edited if name in files}
        given = {name: data for name, data in files.items() if name not in editable}
        home, is_first = folder / "assignments" / assignment.name, not is_released(assignment, folder)
        changes = install(given, home, stubs_of(assignment), editable=editable)
        if is_first:
            total.written.extend(install_first_stubs(home))
        total.written.extend(changes.written)
        total.kept.extend(changes.kept)
    # What was there before goes to students too, such as a model answer that someone tried in it.
    present = {path.relative_to(folder).as_posix(): path.read_bytes() for path in _files_in(folder)}
    out_already = unedited_first_stubs(folder)
    others = {n: d for n, d in present.items() if d != everything.get(n) and folder / n not in out_already}
    if others and (leaks := list(find_leaks(course, others))):
        raise GraderError(
            f"Do not hand out {folder}. Remove these from it, and run this again:\n"
            + "\n".join(f"  {leak}" for leak in leaks)
        )
    return total


def write_zip(course: Course, recorded: dict[str, dict[str, bytes]], path: Path) -> None:
    """The handout's files lie at its top, so that it unpacks over an earlier one."""
    if any(path.is_relative_to(course.root / name) for name in ("solutions", "assignments")):
        raise GraderError(f"{path} lies among the course's assignments. Name another place for it.")
    with TemporaryFolder() as temporary:
        write_handout(course, recorded, folder := temporary / "handout")
        with draft_of(path) as draft, zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED) as archive:
            for file in sorted(file for file in folder.rglob("*") if file.is_file()):
                archive.write(file, file.relative_to(folder))


def _check_target(course: Course, folder: Path) -> None:
    advice = "Name a new folder for the handout, such as ../handout."
    if folder.is_file():
        raise GraderError(f"{folder} is a file. {advice}")
    if (folder / "solutions").exists():
        raise GraderError(f"{folder} holds solutions/. {advice}")
    if any(folder.is_relative_to(course.root / name) for name in ("solutions", "assignments")):
        raise GraderError(f"{folder} lies among the course's assignments. {advice}")
    if folder.is_relative_to(course.terms):
        raise GraderError(f"{folder} lies among the earlier terms. {advice}")
    is_handout = (folder / MANIFEST).is_file() and (folder / "course.toml").is_file()
    # A new repository may have a README and a licence.
    if not is_handout and any(not p.name.startswith((".", "README", "LICEN")) for p in folder.glob("*")):
        raise GraderError(f"{folder} holds other files, which students would get too. {advice}")


def record_for_handout(assignment: Assignment) -> dict[str, bytes]:
    from grader.workers.jobs import Job
    from grader.workers.pool import Worker

    with Worker(Job(assignment, stay_warm=True)) as worker:
        return worker.record_for_handout()


def _shared_files(course: Course) -> dict[str, bytes]:
    files = {
        path.relative_to(GRADER.parent).as_posix(): path.read_bytes()
        for path in _files_in(GRADER)
        if not any(map(path.is_relative_to, _INSTRUCTORS_PARTS))
    }
    for root, provided in Visibility(course).provided_paths():
        files |= {path.relative_to(root).as_posix(): path.read_bytes() for path in _files_in(provided)}
    texts = {
        "course.toml": settings_as_toml(course),
        "pyproject.toml": _project(course),
        "Makefile": f"{read_text(TEMPLATES / 'environment.mk')}\n{read_text(TEMPLATES / 'student.mk')}",
        "run.py": read_text(TEMPLATES / "handout" / "run.py.txt"),
        "README.md": read_text(TEMPLATES / "handout" / "README.md").replace("TITLE", course.title),
        ".gitignore": read_text(TEMPLATES / "course" / "gitignore"),
    }
    for package in ("grader", *Visibility(course).roots):
        texts[f"{_INSTALLED}/{package}/__init__.py"] = read_text(TEMPLATES / "handout" / "forward.py.txt")
    return files | {name: text.encode() for name, text in texts.items()}


def _files_in(path: Path) -> Iterator[Path]:
    for file in [path] if path.is_file() else sorted(path.rglob("*")):
        parts = file.relative_to(path).parts
        if file.is_file() and not any(part == "__pycache__" or part.startswith(".") for part in parts):
            yield file


def _project(course: Course) -> str:
    return f"""\
[build-system]
requires = ["hatchling>=1.25"]
build-backend = "hatchling.build"

[project]
name = "course-handout"
version = "1"
requires-python = ">=3.11"
dependencies = {as_toml([*handout_requirements(), *course.requires])}

[project.scripts]
grader = "grader.__main__:main"

[tool.hatch.build.targets.wheel]
bypass-selection = true
force-include = {{ "{_INSTALLED}" = "/" }}
"""
