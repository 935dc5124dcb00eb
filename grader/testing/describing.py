"""Puts together the details of one failed case. Whatever fails or overruns in here is only left out."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec.structs import replace

from grader.sandbox.boundary.calls import Call
from grader.sandbox.boundary.conversation import Conversation
from grader.sandbox.boundary.outputs import Check
from grader.sandbox.failures import Stopped
from grader.sandbox.process.watchdog import Watchdog
from grader.testing import explain, patterns
from grader.testing.cell_tests import CELL_FILE
from grader.testing.definitions import Definitions
from grader.testing.explain import Compared, Sides
from grader.testing.leftovers import leftovers
from grader.testing.showing import show_argument, show_call
from grader.testing.steps import CaseSteps, show_steps
from grader.verdicts import Detail, Verdict

_MAX_INTERPRETED = 2**20
"""Bytes of one test's outputs."""


class Description:
    def __init__(self, conversation: Conversation, definitions: Definitions, watchdog: Watchdog) -> None:
        self._conversation, self._definitions, self._watchdog = conversation, definitions, watchdog
        self._sides: Sides | None = None
        self._line = 0
        self._lacks_return = False
        self.detail = Detail()
        self.check: Check | None = None

    @property
    def has_result(self) -> bool:
        """Whether the test got as far as to judge something that the answer gave it."""
        return not self._lacks_return

    def read(self, error: BaseException, compared: Compared | None, home: Path) -> None:
        """Showing a student's value can take as long as checking it, so this runs under the test's limits."""
        if isinstance(error, Stopped) and error.verdict is Verdict.NOT_STARTED:
            return
        conversation = self._conversation
        with self._watchdog.may_interrupt():
            calls = list(map(self._show, conversation.calls))
            if left_out := conversation.call_count - len(calls):
                calls.insert(1, f"... {left_out} more ...")
            self.detail = Detail(calls=tuple(calls))
            if isinstance(error, Stopped) or hasattr(error, "student_error"):
                return
            lines = explain.lines_of_test(error, lambda file: file.startswith(CELL_FILE))
            lines = lines or explain.lines_of_test(error, lambda file: file.startswith(str(home)))
            check = explain.statement(*lines[0]) if lines else ""
            self.detail = Detail(f"{type(error).__name__}: {error}"[:2000], self.detail.calls, check)
            message, sides = explain.read_check(error, compared, conversation.returned)
            if lines[1:] and not (message or sides):  # nothing else says what the helper wanted
                check += f"\n{explain.statement(*lines[-1])}"
            self.detail = Detail(message[:2000], self.detail.calls, check, sides and explain.compare(sides))
            self._sides, self._line = sides, lines[0][1] if lines else 0
            self._lacks_return = bool(calls and conversation.returned is None) and (
                sides.actual is None if sides else "NoneType" in message
            )

    def interpret(self, error: BaseException, steps: CaseSteps, passed: Sequence[CaseSteps]) -> None:
        """After the test, on a clock of its own, so that it can change no verdict.

        `passed` has the calls of earlier cases of the question that passed.
        """
        conversation, sides = self._conversation, self._sides
        if getattr(error, "verdict", None) in (Verdict.NOT_STARTED, Verdict.LIMIT):
            return
        with self._watchdog.watching(None):
            with self._watchdog.may_interrupt():
                has_ended = not isinstance(error, Stopped) and not hasattr(error, "student_error")
                self.detail = replace(self.detail, steps=show_steps(steps, passed, has_ended, self._name_of))
            if conversation.recorder.size > _MAX_INTERPRETED:
                return
            with self._watchdog.may_interrupt():
                self.detail = replace(self.detail, pattern=next(filter(None, self._patterns()), ""))
                self.check = sides and Check.of(self._line, sides.actual, sides.expected)

    def _patterns(self) -> Iterator[str]:
        calls = self._conversation.calls
        if self._lacks_return:
            yield f"`{calls[-1].name}` returned None. Is a `return` missing, or is it never reached?"
        if self._sides is None or self._sides.operator != "==":
            return
        actual, expected, tolerance, _, original = self._sides
        for call in calls:
            for (name, before), after in zip(self._arguments(call), call.changeable, strict=False):
                is_checked = patterns.is_same(actual, after) and patterns.is_same(before, expected, tolerance)
                if is_checked and not patterns.is_same(before, after):
                    yield f"`{call.name}` changed its argument {name}. It should work on a copy."
        yield patterns.shared_slots(original, expected, tolerance)
        # The test may have made floats of the student's integers.
        yield patterns.pattern(
            actual if patterns.as_numbers(original) is None else original, expected, tolerance
        )
        numbers = patterns.as_numbers(actual)
        if numbers is not None and numbers.size > 1 and numbers.any():
            for name, before in self._arguments(calls[-1]) if calls else ():
                if patterns.is_same(actual, before):
                    yield f"This is the argument {name} just as it came in. Is your update stored?"
        if calls and (definition := self._definitions.behind(calls[-1])):
            yield from leftovers(definition)

    def _arguments(self, call: Call) -> list[tuple[str, object]]:
        """Each with its name, or else its number."""
        names = [f"`{name}`" for name in self._definitions.parameters(call)]
        names += [f"number {index + 1}" for index in range(len(names), len(call.args))]
        return [*zip(names, call.args, strict=False), *((f"`{k}`", v) for k, v in call.kwargs.items())]

    def _name_of(self, value: object) -> str:
        """The parameter by which the student's code got it."""
        arguments = (each for call in reversed(self._conversation.calls) for each in self._arguments(call))
        return next((name.strip("`") for name, each in arguments if each is value and name[0] == "`"), "")

    def _show(self, call: Call) -> str:
        is_provided = self._conversation.is_provided
        args = [show_argument(value, is_provided) for value in call.args]
        kwargs = {name: show_argument(value, is_provided) for name, value in call.kwargs.items()}
        return show_call(call.name, self._definitions.parameters(call), args, kwargs)
