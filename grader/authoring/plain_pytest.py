"""Running an assignment's tests on one of the author's answers with no boundary at all, to compare verdicts.

Tests that take `student`, `script` or `rng` are left out: plain pytest has no such fixtures.
"""

import contextlib
import importlib.util
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Collection
from importlib.machinery import ModuleSpec
from pathlib import Path

import pytest

from grader.course.config import PUBLIC_TESTS, Assignment
from grader.course.module_names import module_of
from grader.sandbox.process.python import REPEATABLE, python_command

_SECONDS = 120


def plain_verdicts(
    assignment: Assignment, sources: dict[str, str], cases: Collection[str]
) -> dict[str, bool]:
    """By each of these cases that ran, whether it passed."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        answers = {file: source.encode() for file, source in sources.items()}
        for file, data in (assignment.given_files() | answers).items():
            (folder / file).parent.mkdir(parents=True, exist_ok=True)
            (folder / file).write_bytes(data)
        (folder / "cases.json").write_text(json.dumps(list(cases)), encoding="utf-8")
        (folder / "answers.json").write_text(json.dumps(list(sources)), encoding="utf-8")
        (folder / "verdicts").touch()
        tests = [
            path
            for name in (PUBLIC_TESTS, *assignment.hidden_test_files)
            if (path := assignment.folder / name).is_file()
        ]
        arguments = folder, assignment.course.root, assignment.folder, *tests
        environment = os.environ | REPEATABLE | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTEST_ADDOPTS": ""}
        command = python_command(__name__, *map(str, arguments))
        with contextlib.suppress(subprocess.TimeoutExpired):  # the verdicts so far still count
            subprocess.run(
                command, cwd=folder, env=environment, capture_output=True, timeout=_SECONDS, check=False
            )
        verdicts: dict[str, bool] = {}
        for case, passed in map(json.loads, (folder / "verdicts").read_text(encoding="utf-8").splitlines()):
            verdicts[case] = passed and verdicts.get(case, True)
        return verdicts


def main(folder: str, course: str, home: str, *tests: str) -> None:
    sys.path.insert(0, course)
    sys.path.append(home)
    plugin = _Plugin(Path(folder))
    sys.meta_path.insert(0, plugin)
    options = [
        "-q",
        "--import-mode=importlib",
        "--tb=no",
        "-Wignore",
        "-pno:cacheprovider",
        f"-c={os.devnull}",
    ]
    pytest.main([*options, f"--rootdir={home}", f"--confcutdir={course}", *tests], [plugin])


class _Plugin:
    def __init__(self, folder: Path) -> None:
        files = json.loads((folder / "answers.json").read_bytes())
        self._answers = {module_of(file): folder / file for file in files}
        self._cases = set(json.loads((folder / "cases.json").read_bytes()))
        self._verdicts = (folder / "verdicts").open("a", encoding="utf-8", buffering=1)

    def find_spec(self, name: str, *context: object) -> ModuleSpec | None:
        path = self._answers.get(name)
        return importlib.util.spec_from_file_location(name, path) if path else None

    def pytest_collection_modifyitems(self, items: list[pytest.Function]) -> None:
        plain = (item for item in items if {"student", "script", "rng"}.isdisjoint(item.fixturenames))
        items[:] = [item for item in plain if item.nodeid in self._cases]

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.when == "call" or not report.passed:
            print(json.dumps([report.nodeid, report.passed]), file=self._verdicts)
