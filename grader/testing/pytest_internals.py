"""Every private name of pytest's that the grader uses. Check these before allowing a new major version."""

import ast
from collections.abc import Callable, Sequence

import pytest
from _pytest.assertion import rewrite
from _pytest.assertion import util as assertion_hooks
from _pytest.skipping import evaluate_skip_marks


def fixture_modules(item: pytest.Function, names: Sequence[str] = ()) -> set[str]:
    """The modules that define the test's fixtures and its set-up functions. Parameters are not counted."""
    definitions = item._fixtureinfo.name2fixturedefs
    modules = set()
    for name in names or item.fixturenames:
        module = definitions[name][-1].func.__module__ if name in definitions else "pytest"
        if module != "_pytest.python" or name.startswith("_xunit"):
            modules.add(module)
    return modules


def is_skipped(item: pytest.Function) -> bool:
    by_unittest = any(getattr(owner, "__unittest_skip__", False) for owner in (item.function, item.cls))
    return by_unittest or evaluate_skip_marks(item) is not None


def is_approx(value: object) -> bool:
    return type(value).__module__.startswith("_pytest.") and type(value).__name__.startswith("Approx")


def call(item: pytest.Function) -> None:
    """What `item.runtest` comes to without plugins, in a tenth of the time."""
    result = item.obj(**{name: item.funcargs[name] for name in item._fixtureinfo.argnames})
    if hasattr(result, "__await__") or hasattr(result, "__aiter__"):  # its body has not run
        pytest.fail("This test is `async`, and no plugin runs it. Use `asyncio.run` in a plain test.")


def prepare_to_rerun(item: pytest.Function) -> None:
    item._initrequest()


def leave_scopes(session: pytest.Session, item: pytest.Item | None) -> None:
    """Tear down the wider fixtures that `item` does not share."""
    if session._setupstate.stack:
        session._setupstate.teardown_exact(item)


def rewrite_asserts(module: ast.Module) -> None:
    rewrite.rewrite_asserts(module, b"")


def explain_comparisons(explain: Callable[[str, object, object], str]) -> None:
    """For a test that runs outside pytest's protocol, which would set this."""
    assertion_hooks._reprcompare = explain
