"""From pytest's collected items to the assignment's cases, in the order in which they always run."""

import collections
import contextlib
import copy
import difflib
import inspect
import math
import re
from typing import Any, NamedTuple, TypeGuard

import pytest

from grader.course.config import PUBLIC_TESTS, Assignment
from grader.errors import GraderError, choices
from grader.testing.argument_checks import asks_if_it_is_an_argument, checks_an_argument, relies_on_sharing
from grader.testing.case_digests import case_digests
from grader.testing.pytest_internals import fixture_modules, is_skipped
from grader.verdicts import Case

MARKERS = (
    "question(name): the question that this test belongs to",
    "weight(share): this test's share of the question's points, 1 by default",
    "hint(text): shown to the student when this test fails",
    "stochastic: the outputs depend on how random numbers are used, so known mistakes need not match them",
    "may_be_empty: a right result may be empty or masked where the model answer's holds numbers",
)
_SET_UP = {"tmp_path", "script", "cell"}
"""The grader's fixtures that need pytest's set-up."""


class Test(NamedTuple):
    case: Case
    item: pytest.Function
    hint: str
    is_stochastic: bool
    may_be_empty: bool
    checks_an_argument: bool
    relies_on_sharing: bool
    parameters: dict[str, object]
    """The mutable ones, as they were when collected."""
    is_plain: bool
    """It needs nothing of pytest but its parameters and the grader's two fixtures."""

    @property
    def is_cell(self) -> bool:
        """It runs at its question's place in the student's notebook."""
        return _is_cell(self.item)


def read_tests(assignment: Assignment, items: list[pytest.Item]) -> list[Test]:
    """Public tests come first. Their feedback shows prints, which could otherwise repeat a hidden input."""
    functions = [item for item in items if _counts(item)]
    siblings = collections.Counter(item.nodeid.split("[")[0] for item in functions)
    numbers: collections.Counter[str] = collections.Counter()
    tests = []
    for item, digests in zip(functions, case_digests(functions), strict=True):
        function = item.nodeid.split("[")[0]
        numbers[function] += 1
        label = (
            inspect.getdoc(item.function) or item.originalname.removeprefix("test_").replace("_", " ")
        ).strip()
        label = label.split("\n")[0]
        if siblings[function] > 1:
            label = f"{label.removesuffix('.')} (case {numbers[function]})"
        weight: Any = _argument(item, "weight", 1)
        is_number = isinstance(weight, int | float) and not isinstance(weight, bool)
        if not is_number or not (0 < weight < math.inf or (weight == 0 and _is_cell(item))):
            raise GraderError(f"{_where(item)} has the weight {weight!r}. A weight is a positive number.")
        is_hidden = item.path.name != PUBLIC_TESTS
        case = Case(item.nodeid, _question(assignment, item), is_hidden, label, weight, *digests)
        parameters = _mutable(item.callspec.params) if hasattr(item, "callspec") else {}
        marks = {mark.name for mark in item.iter_markers()}
        hint = str(_argument(item, "hint", ""))
        tests.append(
            Test(
                case,
                item,
                hint,
                "stochastic" in marks,
                "may_be_empty" in marks,
                checks_an_argument(item.function) or asks_if_it_is_an_argument(item.function),
                relies_on_sharing(item.function),
                parameters,
                _is_plain(item),
            )
        )

    tested = {test.case.question for test in tests}
    for name, question in assignment.questions.items():
        if name not in tested and not question.manual and not assignment.course.is_handout:
            raise GraderError(
                f"{assignment.folder / 'assignment.toml'}: the question {name!r} has no test. "
                f'Mark one with @pytest.mark.question("{name}"), or set `manual = true`.'
            )
        for pattern in () if assignment.course.is_handout else question.tests:
            if not any(_matches(item, pattern) for item in items):
                where = assignment.folder / "assignment.toml"
                raise GraderError(f"{where}: `tests` of {name!r} has {pattern!r}, which matches no test.")
    order = list(assignment.questions)
    return sorted(tests, key=lambda test: (test.case.hidden, order.index(test.case.question)))


def _mutable(parameters: dict[str, object]) -> dict[str, object]:
    """Copies of the values that can change and can be copied."""
    copies: dict[str, object] = {}
    memo: dict[int, object] = {}
    for name, value in parameters.items():
        is_fixed = type(value) is object or str(type(value).__module__).startswith("sympy.core")
        with contextlib.suppress(Exception):
            if not is_fixed and (duplicate := copy.deepcopy(value, memo)) is not value:
                copies[name] = duplicate
    return copies


def _is_cell(item: pytest.Function) -> bool:
    """A suite may have a `cell` of its own, as a fixture or a parameter."""
    return "cell" in item.fixturenames and fixture_modules(item, ["cell"]) == {"grader.testing.fixtures"}


def _is_plain(item: pytest.Function) -> bool:
    marks = {mark.name for mark in item.iter_markers()} - {"parametrize"}
    has_conftest = any(
        name.endswith("conftest.py") for name, _ in item.config.pluginmanager.list_name_plugin()
    )
    has_plugin = len(item.config.hook.pytest_pyfunc_call.get_hookimpls()) > 1
    ours = {marker.split(":")[0].split("(")[0] for marker in MARKERS}
    needs_fixtures = fixture_modules(item) - {"grader.testing.fixtures"} or _SET_UP & set(item.fixturenames)
    return marks <= ours and not (needs_fixtures or has_conftest or has_plugin or item.cls)


def _question(assignment: Assignment, item: pytest.Item) -> str:
    marked = _argument(item, "question", None)
    tested = {name: question for name, question in assignment.questions.items() if not question.manual}
    names = {name for name, question in tested.items() if any(_matches(item, p) for p in question.tests)}
    names |= {marked} if isinstance(marked, str) else set()
    if not names and len(tested) == 1 and not any(question.tests for question in tested.values()):
        names = set(tested)
    if len(names) > 1:
        raise GraderError(f"{_where(item)} belongs to several questions: {', '.join(sorted(names))}.")
    if not names:
        raise GraderError(
            f'{_where(item)} belongs to no question. Mark it with @pytest.mark.question("name"), '
            "or name it in a question's `tests`."
        )
    name = names.pop()
    if name not in assignment.questions:
        raise GraderError(
            f"{_where(item)} names the question {name!r}, which assignment.toml does not have. "
            + choices(name, assignment.questions)
        )
    if assignment.questions[name].manual:
        raise GraderError(f"{_where(item)} tests {name!r}, which assignment.toml says is marked by hand.")
    return name


def _matches(item: pytest.Item, pattern: str) -> bool:
    """A pattern that names a file, a class or a function takes in all that is beneath it."""
    return bool(
        re.fullmatch(re.escape(pattern).replace(r"\*", ".*") + r"(::.*|\[.*)?", item.nodeid, re.DOTALL)
    )


def _argument(item: pytest.Item, marker: str, default: object) -> object:
    mark = item.get_closest_marker(marker)
    return next(iter((*mark.args, *mark.kwargs.values())), None) if mark else default


def _counts(item: pytest.Item) -> TypeGuard[pytest.Function]:
    """A test that is skipped whatever the answer is none of the assignment's."""
    if not isinstance(item, pytest.Function):
        raise GraderError(f"{_where(item)} must be a pytest function or a unittest method.")
    ours = [marker.split(":")[0].split("(")[0] for marker in MARKERS]
    for mark in item.iter_markers():
        if mark.name not in ours and (close := difflib.get_close_matches(mark.name, ours, n=1, cutoff=0.8)):
            raise GraderError(f"{_where(item)} has the marker {mark.name!r}. Did you mean {close[0]!r}?")
    return not is_skipped(item)


def _where(item: pytest.Item) -> str:
    return f"{item.path}, line {(item.location[1] or 0) + 1}: {item.name.split('[')[0]}"
