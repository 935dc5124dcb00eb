"""The files that a student uploads."""

import re
import zipfile
from pathlib import Path, PurePosixPath

from grader.course.config import SHOWN, Assignment
from grader.course.stubs import starter_code
from grader.errors import GraderError
from grader.saving import draft_of
from grader.submissions.files import holds_work, read_submission, source_text


def files_to_upload(assignment: Assignment) -> dict[str, bytes]:
    """The answers that hold work, and those of the files beside them that the code imports or names."""
    answers = read_submission(assignment, assignment.workspace).answers
    if not holds_work(answers[0], starter_code(assignment)):
        raise GraderError(
            f"{assignment.workspace / answers[0].name} is still the stub. Have you saved your work?"
        )
    names = [answer.name for answer in answers]
    names += [source.name for source in answers[0].sources if source.name in assignment.other_answers]
    packed = {name: (assignment.workspace / name).read_bytes() for name in names}
    given = assignment.given_files()
    others = {
        name: data
        for name, data in answers[0].files.items()
        if name not in given and (assignment.workspace / name).is_file()
    }
    code = [source.text for answer in answers for source in answer.sources]
    for text in code:
        for name in [name for name in others if _is_used(PurePosixPath(name), text)]:
            packed[name] = others.pop(name)
            if name.endswith((".py", ".ipy", ".ipynb")):
                code.append(source_text(packed[name]))
    return packed


def left_out(assignment: Assignment, packed: dict[str, bytes]) -> list[str]:
    """The student's own files and folders that are not uploaded."""
    beside = read_submission(assignment, assignment.workspace).answers[0].files
    others = beside.keys() - packed.keys() - assignment.given_files().keys()
    others = {name for name in others if not name.startswith(f"{SHOWN}/")}
    return sorted({re.sub("/.*", "/...", name) for name in others if (assignment.workspace / name).is_file()})


def write_zip(files: dict[str, bytes], path: Path) -> None:
    with draft_of(path) as draft, zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)


def _is_used(path: PurePosixPath, code: str) -> bool:
    top = re.escape(path.parts[0].removesuffix(".py"))
    if path.suffix == ".py":
        imports = rf"from +{top}\b|import +(\S+( as \w+)?, *)*{top}\b"
        if inner := "|".join(map(re.escape, path.with_suffix("").parts[1:])):  # `from .taxes import vat`
            imports += rf"|from +\.(\S* +import *\([^)]*|.*)\b({inner})\b"
        runs = rf"run\b.*\b{re.escape(path.stem)}\b"  # `%run helpers`, also as Jupyter exports it
        return path.name in code or bool(re.search(rf"\b({imports}|{runs})", code))
    return path.name in code or (len(path.parts) > 1 and bool(re.search(rf"""["']{top}["'/]""", code)))
