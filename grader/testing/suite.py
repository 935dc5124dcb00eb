"""The pytest plugin: collects an assignment's tests once, then runs any of them as often as asked."""

import contextlib
import copy
import functools
import gc
import hashlib
import inspect
import os
import sys
import threading
import unittest
import warnings
from collections.abc import Callable, Generator, Iterator
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pytest

from grader.course.config import HIDDEN_TESTS, PUBLIC_TESTS, Assignment
from grader.errors import GraderError
from grader.sandbox.boundary import inspecting
from grader.sandbox.boundary.conversation import Conversation
from grader.sandbox.boundary.imported import resolved
from grader.sandbox.guest import autograd
from grader.sandbox.guest.randomness import fix_randomness, own_randomness, tame_entropy
from grader.sandbox.process.watchdog import Watchdog
from grader.testing import pytest_internals
from grader.testing.collection import MARKERS, Test, read_tests
from grader.testing.explain import COMPARED, Compared
from grader.testing.fixtures import fixtures_of
from grader.testing.model_guard import guard_model_answer
from grader.testing.open_files import offsets, open_descriptors
from grader.testing.patching import Patches
from grader.testing.student_module import Access, AnswerImporter, StudentModule

_UNUSED_PLUGINS = (
    "cacheprovider doctest faulthandler junitxml pastebin setuponly setupplan stepwise "
    "threadexception unraisableexception"
)
_THREAD_STACK = 2**19
"""A test's threads queue for the one channel, so a thousand may be alive at once, all within `memory_mb`."""


class Suite:
    tests: list[Test]

    def __init__(self, assignment: Assignment, watchdog: Watchdog, serve: Callable[["Suite"], None]) -> None:
        """`serve` is called once the tests are collected, and runs them through `run`."""
        self._assignment, self._watchdog, self._serve = assignment, watchdog, serve
        self._problem: GraderError | None = None
        self.access: Access | None = None
        self.student = StudentModule(lambda: self.access)
        self._importer = AnswerImporter(assignment, lambda: self.access)
        self._patches = Patches()
        self._given_paths = functools.cache(functools.partial(_given_paths, assignment))
        self.seed = 0
        self._error: BaseException | None = None
        self.reporting = False
        """Whether to make pytest's own reports, which take longer than most tests."""
        self.compared: Compared | None = None

    def main(self, folder: Path, json_report: Path | None) -> None:
        home = self._assignment.folder
        files = [
            str(home / name)
            for name in (PUBLIC_TESTS, *self._assignment.hidden_test_files)
            if (home / name).is_file()
        ]
        if not files:
            raise GraderError(f"{home} has neither {PUBLIC_TESTS} nor {HIDDEN_TESTS}.")
        (settings := folder / "pytest.ini").write_text("[pytest]\n", encoding="utf-8")
        options = [
            "-qs",
            "--import-mode=importlib",
            "--tb=short",
            "-Wignore",
            f"-c={settings}",
        ]
        options += [f"--rootdir={home}", f"--confcutdir={self._assignment.course.root}"]
        options += [f"--basetemp={folder / 'tests'}", *(f"-pno:{name}" for name in _UNUSED_PLUGINS.split())]
        if json_report:
            options += ["-ppytest_jsonreport.plugin", "--json-report", f"--json-report-file={json_report}"]
        self._importer.install()
        guard_model_answer(self._assignment)
        inspecting.install()
        tame_entropy()
        self._patches.watch_seeds()
        self._seed_collection("conftest.py")
        self._descriptors = open_descriptors()
        status = pytest.main([*options, *files], plugins=[self])
        if self._problem or not hasattr(self, "tests"):
            raise self._problem or GraderError(f"pytest could not collect the tests in {home} ({status!r}).")

    def run(self, test: Test, access: Access, seed: int) -> BaseException | None:
        """Run one test. None means that its set-up, its body and its tear-down all ended well."""
        self.access, self.compared, self._error = access, None, None
        self.seed = stable_hash(test.case.id, seed if test.case.hidden else None)
        fix_randomness(self.seed)
        item = test.item
        access.question = test.case.question
        access.takes_student = "student" in item.fixturenames
        if test.parameters:
            item.callspec.params.update(copy.deepcopy(test.parameters))
        conversation = access.conversation
        self._patches.follow(conversation)
        conversation.follow_paths(self._given_paths(access.scratch.path))
        conversation.changes.are_shown = test.checks_an_argument
        conversation.sharing.is_on = test.relies_on_sharing
        self._leave_scopes(item)
        if self._importer.is_used and not self._phase(
            item, "setup", lambda: self._bind_imports(item, access), False
        ):
            return self._error
        if isinstance(item.instance, unittest.TestCase) and not self.reporting:
            self._take_results(item)
        stack_bytes = threading.stack_size(_THREAD_STACK)
        if test.is_plain and not self.reporting:
            self._run_plain(item)
        else:
            pytest_internals.prepare_to_rerun(item)
            self._hooks[item.path].pytest_runtest_protocol(item=item, nextitem=item.parent)
        threading.stack_size(stack_bytes)
        item.funcargs = {}
        if not conversation.failure:  # the test may have undone a patch of the student's dictionary
            self._phase(item, "teardown", lambda: _send_last_edits(conversation), False)
        self._importer.forget_new_modules()
        if isinstance(self._error, pytest.FixtureLookupError):
            raise GraderError(
                f"{item.path}: {item.name} asks for {self._error.argname!r}, which is no fixture."
            )
        return self._error

    @property
    def imports_answer(self) -> bool:
        return self._importer.is_used

    @property
    def imported_answers(self) -> set[str]:
        return self._importer.imported

    def run_script(self, file: str, text: str, arguments: list[str]) -> tuple[int, str, str]:
        assert self.access
        return self.access.run_script(file, text, arguments)

    def shared_folder(self) -> Iterator[Path]:
        assert self.access
        with self.access.scratch.shared_folder() as folder:
            yield folder

    def release(self) -> None:
        """Free whatever the last test holds, which may be all the memory that there is."""
        self.access = self.compared = self._error = sys.last_value = sys.last_traceback = None
        gc.collect()

    def rewind_files(self) -> None:
        """A file that a test module keeps open has one position for all forks."""
        for descriptor, offset in self._offsets.items():
            os.lseek(descriptor, offset, os.SEEK_SET)

    def finish(self) -> None:
        """After one submission's tests."""
        self._leave_scopes(None)

    @contextlib.contextmanager
    def apart(self, name: str) -> Iterator[None]:
        """Around what must come out the same whichever test asks: it gets no student, and its own seed."""
        access, self.access = self.access, None
        try:
            with own_randomness(stable_hash(name, self._assignment.course.seed)):
                yield
        finally:
            self.access = access

    def pytest_configure(self, config: pytest.Config) -> None:
        for marker in MARKERS:
            config.addinivalue_line("markers", marker)

        config.pluginmanager.register(fixtures_of(self), "grader fixtures")

    @pytest.hookimpl(wrapper=True)
    def pytest_fixture_setup(self, fixturedef: pytest.FixtureDef[object]) -> Generator[None, object, object]:
        if fixturedef.scope == "function" or self.access is None:
            return (yield)
        with self.access.conversation.wider_fixture(fixturedef.argname):
            self._importer.bind(self.access)
            result = yield
        self._importer.bind(self.access)
        return result

    def pytest_internalerror(self, excrepr: object) -> None:
        self._problem = GraderError(f"The grader failed.\n{excrepr}")

    def pytest_collectstart(self, collector: pytest.Collector) -> None:
        if isinstance(collector, pytest.Module):
            self._seed_collection(collector.path.name)

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if not report.passed:
            lines = [line for line in report.longreprtext.split("\n") if line.startswith("E ")]
            cause = "\n".join(line[1:].rstrip() for line in lines) or report.longreprtext
            self._problem = GraderError(
                f"{self._assignment.folder / report.nodeid} cannot be loaded:\n{cause}"
            )

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> bool:
        try:
            if not self._problem:
                self._session = session
                if not any("caplog" in getattr(item, "fixturenames", ()) for item in session.items):
                    session.config.pluginmanager.unregister(name="logging-plugin")  # it slows every test
                self._hooks = {item.path: item.ihook for item in session.items}
                self.tests = read_tests(self._assignment, session.items)
                self._importer.find_bindings()
                inspecting.serve(self._importer.test_namespaces())
                autograd.preload()
                self._patches.install()
                self._offsets = offsets(open_descriptors() - self._descriptors)
                self._serve(self)
        except GraderError as problem:
            self._problem = problem
        return True

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item, nextitem: pytest.Item) -> bool:
        hooks = self._hooks[item.path]
        if self._phase(item, "setup", functools.partial(hooks.pytest_runtest_setup, item=item)):
            self._phase(item, "call", functools.partial(hooks.pytest_runtest_call, item=item))
        self._phase(
            item, "teardown", functools.partial(hooks.pytest_runtest_teardown, item=item, nextitem=nextitem)
        )
        return True

    @pytest.hookimpl(tryfirst=True)
    def pytest_assertrepr_compare(self, op: str, left: object, right: object) -> list[str]:
        self.compared = Compared(op, left, right)
        return [COMPARED]

    def pytest_runtest_makereport(self, call: pytest.CallInfo[None]) -> None:
        # The `subtests` fixture swallows a failure, and only reports it.
        if call.excinfo:
            self._error = self._error or call.excinfo.value

    def _seed_collection(self, file: str) -> None:
        """A file may draw its parameters as it is imported, and every worker must get the same ones."""
        fix_randomness(stable_hash(file, None if file == PUBLIC_TESTS else self._assignment.course.seed))

    def _bind_imports(self, item: pytest.Function, access: Access) -> None:
        if not access.takes_student:
            access.conversation.follow_plain_pytest()
        code = getattr(inspect.unwrap(item.function), "__code__", None)
        self._importer.bind(access, code.co_names if code else ())
        if hasattr(item, "callspec"):
            item.callspec.params.update({name: resolved(v) for name, v in item.callspec.params.items()})

    def _take_results(self, item: Any) -> None:
        """unittest tells its outcomes to the item, which otherwise keeps them for pytest's slow reports."""

        def fail(error: BaseException) -> None:
            self._error = self._error or error

        item.failfast = True
        item.addError = item.addFailure = item.addExpectedFailure = lambda test, info, *_: fail(info[1])
        item.addSubTest = lambda test, subtest, info: fail(info[1]) if info else None
        item.addSkip = lambda test, reason: fail(pytest.skip.Exception(reason))
        item.addUnexpectedSuccess = lambda *details: fail(pytest.fail.Exception("Unexpected success"))

    def _run_plain(self, item: pytest.Function) -> None:
        """Call the test without pytest's set-up and tear-down, which take longer than a light test does."""
        item.funcargs = {"student": self.student}
        if "rng" in item.fixturenames:
            item.funcargs["rng"] = np.random.default_rng(self.seed)
        item.funcargs |= item.callspec.params if hasattr(item, "callspec") else {}
        pytest_internals.explain_comparisons(lambda *sides: self.pytest_assertrepr_compare(*sides)[0])
        with warnings.catch_warnings(action="ignore"):
            self._phase(item, "call", functools.partial(pytest_internals.call, item))

    def _phase(
        self,
        item: pytest.Item,
        when: Literal["setup", "call", "teardown"],
        run: Callable[[], None],
        report: bool = True,
    ) -> bool:
        def interruptibly() -> None:
            self._patches.begin_phase()
            self._watchdog.interruptible = True
            try:
                run()
            finally:
                self._watchdog.interruptible = False

        if self.reporting and report:
            call = pytest.CallInfo.from_call(interruptibly, when)
            item.ihook.pytest_runtest_logreport(
                report=item.ihook.pytest_runtest_makereport(item=item, call=call)
            )
        else:
            try:
                interruptibly()
            except BaseException as error:
                self._error = self._error or error
        return self._error is None

    def _leave_scopes(self, item: pytest.Item | None) -> None:
        """Tear down the wider fixtures that `item` does not share. A failure has no test to count against."""
        with contextlib.suppress(BaseException):
            pytest_internals.leave_scopes(self._session, item)


def _given_paths(assignment: Assignment, scratch: Path) -> dict[str, str]:
    """A test names a data file by its place beside the tests, and the student's process has a copy."""
    places = {place for name in assignment.given_files() for place in (Path(name), *Path(name).parents)}
    return {str(assignment.folder / place): str(scratch / place) for place in places}


def _send_last_edits(conversation: Conversation) -> None:
    if conversation.sharing.is_edited():
        conversation.ask("nothing", None)


def stable_hash(*parts: object) -> int:
    return int.from_bytes(hashlib.sha256(repr(parts).encode()).digest()[:16])
