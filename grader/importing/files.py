"""The files beside a notebook: which go to students, which stay with the tests, and which stay behind."""

import ast
import itertools
import re
from collections.abc import Collection, Iterable
from pathlib import Path, PurePosixPath
from typing import NamedTuple
from urllib.parse import unquote

from grader.authoring.secret_markers import as_text, find_markers, searchable
from grader.course.cells import as_python
from grader.course.config import HIDDEN_TESTS, MEGABYTE, MISTAKES, PUBLIC_TESTS, SHEET
from grader.course.module_names import script_name
from grader.course.notebook_stub import without_solutions
from grader.course.sources import files_in, name_from
from grader.errors import GraderError
from grader.importing.model import Conversion

MAX_FILES = 20_000
MAX_MEGABYTES = 1000
_OTHER_PROJECTS = ("course.toml", "assignment.toml", "pyvenv.cfg")
_READER = re.compile(r"open|(\w+)\.[\w.()]*\b(?:read_\w+|load|loadtxt|loadmat|genfromtxt|imread)")
_OURS = (SHEET, PUBLIC_TESTS, HIDDEN_TESTS, MISTAKES, "assignment.toml", "conftest.py")


class Files(NamedTuple):
    given: dict[str, bytes]
    secret: dict[str, bytes]


def named_in(text: str, names: Iterable[str]) -> list[str]:
    """The files that the text names, imports, or names the folder of, as in `"data/" + name`."""
    text = unquote(text)
    paths = {path.removeprefix("./") for path in re.findall(r"[\w./-]+", text)}
    folders = set(re.findall(r"""["'](?:\./)?([\w./-]+?)(?:["']|/[\w-]*["'{*%])""", text))
    modules = re.findall(r"^\s*(?:from +(\w+)|import +([\w, .]+))", text, re.MULTILINE)
    imported = {name for pair in modules for name in re.findall(r"\w+", " ".join(pair))}

    def is_named(path: PurePosixPath) -> bool:
        if str(path) in paths or (re.search(r"[^\w./-]", str(path)) and str(path) in text):
            return True
        if path.suffix == ".py" and path.parts[0].removesuffix(".py") in imported:
            return True
        return any(str(folder) in folders for folder in path.parents[:-1])

    return [name for name in names if is_named(PurePosixPath(name))]


def only_read(names: Collection[str], sources: Iterable[str]) -> list[str]:
    """The files that the code names only for `open` or a library to read, as in `pd.read_csv(name)`."""
    trees = [ast.parse(as_python(source)) for source in sources]
    nodes = [node for tree in trees for node in ast.walk(tree)]
    imported = {(node.asname or node.name).split(".")[0] for node in nodes if isinstance(node, ast.alias)}
    read = set()
    for node in nodes:
        match node:
            case ast.Call(function, [ast.Constant(str(name)) as literal, *others], keywords):
                reader = _READER.fullmatch(ast.unparse(function))
                modes = [*others[:1], *(keyword.value for keyword in keywords if keyword.arg == "mode")]
                is_reading = all(re.fullmatch("'[rbt]+'", ast.unparse(mode)) for mode in modes)
                if reader and (reader[1] in imported if reader[1] else is_reading):
                    read.add(name.removeprefix("./"))
                    literal.value = ""
    otherwise = named_in("\n".join(map(ast.unparse, trees)), names)
    return [name for name in names if name in read and name not in otherwise]


def files_of(conversion: Conversion, notebook: Path) -> Files:
    """Students get the files that otter lists, and those that the notebook's text or its solutions name."""
    home, remarks = notebook.resolve().parent, conversion.remarks

    def is_skipped(path: Path) -> bool:
        is_other = any((path / marker).exists() for marker in _OTHER_PROJECTS)
        return path.suffix in (".ipynb", ".pyc") or is_other or path.name == "nbgrader_config.py"

    def listed(entries: list[str]) -> list[str]:
        names = []
        for entry in entries:
            path = Path(home, entry)
            if not path.exists() or Path(entry).is_absolute() or ".." in Path(entry).parts:
                remarks.append(f"{entry} was not copied: it is not in the notebook's folder.")
            else:
                names += [name_from(home, file) for file in files_in(path)]
        return names

    beside = [name_from(home, path) for path in itertools.islice(files_in(home, is_skipped), MAX_FILES + 1)]
    if len(beside) > MAX_FILES:
        raise GraderError(
            f"{home} has over {MAX_FILES:,} files. Put the notebook and its data in a folder of their own."
        )
    given, secret = listed(conversion.given_files), listed(conversion.secret_files)
    shown = (c.text if c.cell_type == "code" else without_solutions(c, "A cell") for c in conversion.cells)
    tests = [test for question in conversion.questions for test in question.tests]
    texts = ["\n".join((*shown, *(test.visible or "" for test in tests)))]
    texts += [as_text((home / name).read_bytes()) for name in given if name.endswith(".py")]
    for text in texts:
        new = [name for name in named_in(text, beside) if name not in given and name not in secret]
        given += new
        texts += [as_text((home / name).read_bytes()) for name in new if name.endswith(".py")]
    whole = "\n".join((*(cell.text for cell in conversion.cells), *(test.source for test in tests)))
    secret = [name for name in dict.fromkeys((*secret, *named_in(whole, beside))) if name not in given]

    if left := [name for name in beside if name not in given and name not in secret]:
        more = f" and {len(left) - 10:,} more" * (len(left) > 10)
        remarks.append(f"Not copied, as the notebook does not name them: {', '.join(left[:10])}{more}.")
    if sum((home / name).stat().st_size for name in (*given, *secret)) > MAX_MEGABYTES * MEGABYTE:
        raise GraderError(f"The files that {notebook} names take more than {MAX_MEGABYTES:,} MB.")
    files = Files({}, {})
    for name in (*given, *secret):
        data = (home / name).read_bytes()
        if name in (*_OURS, notebook.name, script_name(notebook.name)):
            remarks.append(f"{name} was not copied: the assignment needs that name for itself.")
        elif name in given and any(next(find_markers(*part), None) for part in searchable({name: data})):
            files.secret[name] = data
            remarks.append(f"{name} has a marker of a solution or a hidden test, so students do not get it.")
        else:
            (files.given if name in given else files.secret)[name] = data
    return files
