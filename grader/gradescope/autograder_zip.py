"""Gradescope's autograder.zip: two scripts, this grader, and one assignment with all that it needs."""

import importlib.metadata
import stat
import sys
import zipfile
from pathlib import Path

import msgspec
from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from grader.batch.portable_course import PortableCourse, grader_code
from grader.course.config import Assignment
from grader.course.libraries import grader_distribution, is_from_an_index, library_versions, needed_by
from grader.course.text_files import read_text
from grader.errors import GraderError
from grader.gradescope.container import SETTINGS, Container
from grader.gradescope.results_file import not_graded
from grader.results.scores import Status
from grader.saving import draft_of

_TEMPLATES = Path(__file__).with_name("templates")
_SCRIPTS = ("setup.sh", "run_autograder")
_UNFINISHED = "The grader did not finish. Please tell the course's staff."


def write_autograder(assignment: Assignment, container: Container, path: Path) -> None:
    portable = PortableCourse(assignment)
    requirements = _requirements(assignment, portable)
    versions = library_versions((), requirements)
    texts = {name: read_text(_TEMPLATES / name) for name in _SCRIPTS} | {
        "python-version": "{}.{}\n".format(*sys.version_info),
        "requirements.txt": "".join(f"{requirement}\n" for requirement in requirements),
        # An index has no build with a local label, such as +cpu.
        "constraints.txt": "".join(f"{n}=={v.partition('+')[0]}\n" for n, v in sorted(versions.items())),
    }
    files = {name: text.encode() for name, text in texts.items()} | {
        SETTINGS: msgspec.json.format(msgspec.json.encode(container)),
        "unfinished.json": not_graded(Status.GRADER_FAILED, _UNFINISHED),
        **grader_code(),
        **{f"course/{name}": data for name, data in portable.files.items()},
    }
    path.parent.mkdir(parents=True, exist_ok=True)
    with draft_of(path) as draft, zipfile.ZipFile(draft, "w") as archive:
        for name, data in files.items():
            entry = zipfile.ZipInfo(name)  # with no date, the same course gives the same zip
            entry.create_system = 3  # Unix, or unzip would ignore the mode
            entry.external_attr = (stat.S_IFREG | (0o755 if name in _SCRIPTS else 0o644)) << 16
            archive.writestr(entry, data, zipfile.ZIP_DEFLATED)


def _requirements(assignment: Assignment, portable: PortableCourse) -> list[str]:
    """What is installed with the grader, what the course requires, and what its tests import."""
    suppliers = importlib.metadata.packages_distributions()
    tops = {name.split(".")[0] for name in assignment.course.provided}
    carried = {canonicalize_name(name) for top in tops for name in suppliers.get(top, ())}

    lines = [
        str(need) for library in (grader_distribution(), *sorted(carried)) for need in needed_by(library)
    ]
    lines += assignment.course.requires
    lines += sorted(name for module in portable.imports for name in suppliers.get(module, ()))
    try:
        parsed = [Requirement(line) for line in dict.fromkeys(lines)]
    except InvalidRequirement as error:
        raise GraderError(f"{assignment.course.root / 'course.toml'}: `requires`: {error}") from None
    wanted = [requirement for requirement in parsed if canonicalize_name(requirement.name) not in carried]
    with_address = {canonicalize_name(requirement.name) for requirement in wanted if requirement.url}
    for name in library_versions((), map(str, wanted)):
        if canonicalize_name(name) not in with_address:
            _refuse_unpublished(importlib.metadata.distribution(name))
    return list(map(str, wanted))


def _refuse_unpublished(library: importlib.metadata.Distribution) -> None:
    if not is_from_an_index(library):
        raise GraderError(
            f"{library.name} was not installed from a package index, so Gradescope cannot install it. In "
            f'course.toml, name its modules in `provided`, or add "{library.name} @ URL" to `requires`.'
        )
