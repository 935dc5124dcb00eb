"""Which of a student's files may be the answer, wherever it lies and whatever it has come to be called."""

import re
from collections import Counter
from collections.abc import Iterable

from grader.course.config import MEGABYTE, Assignment
from grader.errors import UnreadableError
from grader.submissions.listing import FileListing, is_zip, list_zip, open_zip, refuse_faults
from grader.submissions.naming import base_name, code_name, original_name

MAX_ZIPS = 20
MAX_NESTING = 3
MAX_CANDIDATES = 50
_DEFINED = re.compile(rb"(?:def|class) +(\w+)")


def by_name(assignment: Assignment, names: Iterable[str], exact: bool = False) -> list[str]:
    """The files that have the first answer file's name, or had it before an LMS or a browser changed it."""
    wanted = (base_name(assignment.file).lower(), assignment.notebook.lower())
    stems = re.compile("|".join(re.escape(name.rpartition(".")[0]) for name in wanted))
    found = sorted(n for n in names if stems.search(n.lower()) and _was_named(n, wanted))
    found = [name for name in found if not is_other_answer(assignment, name)]
    unchanged = [name for name in found if base_name(name).lower() in wanted]
    # In a copy of the whole course, the student's own is the one that `make grade` grades.
    workspace = f"/assignments/{assignment.name}/"
    own = [name for name in unchanged if f"/{home_of(assignment, name)}".endswith(workspace)]
    return own or (unchanged if exact else found)


def _was_named(path: str, wanted: tuple[str, ...]) -> bool:
    """The `-1` of `lab-1.ipynb` may be its own, and not the mark of a copy."""
    name = original_name(path).lower()
    own = ".".join(code_name(path) or ()).lower()
    return name in wanted or any(
        name == original_name(each) and re.match(rf"{re.escape(each.rpartition('.')[0])}(?!\d)", own)
        for each in wanted
    )


def home_of(assignment: Assignment, path: str) -> str:
    """The folder that stands for the assignment's own, if the first answer file lies at `path`."""
    folder, package = _folder(path), _folder(assignment.file)
    is_inside = _ends_in(folder, package) and not original_name(path).lower().endswith(".ipynb")
    return folder[: len(folder) - len(package)] if is_inside else folder


def is_other_answer(assignment: Assignment, path: str) -> bool:
    """Whether it has the name of an answer file but the first. If two share a name, the folders decide."""
    named = [f for f in assignment.answer_files if base_name(f).lower() == original_name(path).lower()]
    placed = [file for file in named if _ends_in(_folder(path), _folder(file))]
    return max(placed or named, key=len, default=assignment.file) != assignment.file


def copies_of(assignment: Assignment, file: str, home: str, names: Iterable[str], exact: bool) -> list[str]:
    """Those that may be this answer file: in its package or else, as an LMS keeps no folders, in `home`."""
    if exact:
        return [name for name in names if name == home + file]
    wanted = base_name(file).lower()
    named = sorted(name for name in names if original_name(name).lower() == wanted)
    placed = [name for name in named if _folder(name).lower() == (home + _folder(file)).lower()]
    is_unique = sum(base_name(each).lower() == wanted for each in assignment.answer_files) == 1
    return placed or [name for name in named if is_unique and _folder(name) == home]


def _folder(path: str) -> str:
    return path.removesuffix(base_name(path))


def _ends_in(folder: str, package: str) -> bool:
    return f"/{folder}".lower().endswith(f"/{package}".lower())


def by_content(assignment: Assignment, entries: FileListing, stub: str) -> list[str]:
    """The files of code that define at least half of what the stub does."""
    asked = {name.encode() for name in re.findall(r"^(?:def|class) (\w+)", stub, re.MULTILINE)}
    budget = assignment.submission_mb * MEGABYTE
    found = []
    for name, entry in sorted(entries.items()):
        if asked and code_name(name) and entry.size <= budget and not is_other_answer(assignment, name):
            budget -= entry.size
            if 2 * len(asked.intersection(_DEFINED.findall(entry.read()))) >= len(asked):
                found.append(name)
    return found


def unpacked(assignment: Assignment, entries: FileListing) -> FileListing:
    """Each zip that may hold the answer becomes a folder of its name. A zip of data stays a file."""
    entries = dict(entries)
    queue = [(name, 1) for name in sorted(entries) if is_zip(name)]
    if not queue:
        return entries
    sizes: Counter[int] = Counter()
    is_found = bool(by_name(assignment, entries))
    for count, (name, nesting) in enumerate(queue, 1):
        try:
            if count > MAX_ZIPS or nesting > MAX_NESTING:
                raise UnreadableError(
                    f"{name} is one of more than {MAX_ZIPS} zips, or over {MAX_NESTING} deep."
                )
            if entries[name].is_link:
                raise UnreadableError(f"{name} is a link, and links are not followed.")
            sizes[nesting] += entries[name].size
            check_size(assignment, sizes[nesting])
            inner = list_zip(open_zip(entries[name].read(), name))
        except UnreadableError:
            if is_found:
                continue
            raise
        holds_answer = bool(by_name(assignment, inner))
        if holds_answer or not is_found:
            refuse_faults(inner, name)
            del entries[name]
            entries |= {f"{name}/{path}": entry for path, entry in inner.items()}
            queue += [(f"{name}/{path}", nesting + 1) for path in sorted(inner) if is_zip(path)]
            is_found = is_found or holds_answer
    return entries


def check_size(assignment: Assignment, size: int) -> None:
    if size > assignment.submission_mb * MEGABYTE:
        raise UnreadableError(
            f"The submission takes {size / MEGABYTE:.1f} MB; the limit is {assignment.submission_mb:g} MB."
        )
