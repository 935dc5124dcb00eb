"""Makes `plt.gca()` in a test give the axes that the student's code has drawn on.

A figure that the test opens or draws on stays in the tests' process, since it may hold the expected values.
"""

import functools
import sys
from collections.abc import Callable
from typing import Any, ClassVar

from grader.sandbox.boundary.proxies import Remote
from grader.sandbox.guest import figures

_READING = ("gca", "gcf", "get_fignums")
_CLEARING = ("close", "clf", "cla")


class Follower:
    """Follows one test."""

    _latest: ClassVar["Follower | None"] = None

    def __init__(self, conversation: Any, is_library: Callable[[str], bool]) -> None:
        self._conversation, self._is_library = conversation, is_library
        self._figure_at_call: Any = None
        Follower._latest = None
        if pyplot := sys.modules.get(figures.PYPLOT):
            _install(pyplot)  # before the test can patch it
            figures.close_all()

    def after_call(self) -> None:
        if pyplot := sys.modules.get(figures.PYPLOT):
            _install(pyplot)
            Follower._latest, self._figure_at_call = self, _current_figure()

    def _is_asked_by_test(self, caller: str) -> bool:
        return not (self._conversation.closed or caller.startswith("grader.") or self._is_library(caller))

    def _is_students_turn(self) -> bool:
        """Whether the test has drawn nothing, and has opened no figure since it last called the student."""
        own = _current_figure()
        return own is None or (own is self._figure_at_call and not any(axes.has_data() for axes in own.axes))

    def _answer(self, name: str, own: Callable[..., object], arguments: tuple[Any, ...]) -> object:
        def ask() -> object:
            return self._conversation.ask("pyplot", self._conversation.module, name, *arguments, label=name)

        if name in _READING:
            return ask() if self._is_students_turn() else own(*arguments)
        if arguments and isinstance(arguments[0], Remote):
            return ask()
        if (arguments == ("all",)) or (not arguments and self._is_students_turn()):
            ask()
        return own(*arguments)


def _current_figure() -> Any:
    pyplot = sys.modules[figures.PYPLOT]
    return pyplot.gcf() if pyplot.get_fignums() else None


@functools.cache
def _install(pyplot: Any) -> None:
    def following(name: str, own: Callable[..., object]) -> Callable[..., object]:
        @functools.wraps(own)
        def function(*arguments: object, **keywords: object) -> object:
            follower, caller = Follower._latest, sys._getframe(1).f_globals.get("__name__", "")
            # `plt.plot` calls `gca` too, and must get the test's own axes.
            if follower is None or not follower._is_asked_by_test(caller):
                return own(*arguments, **keywords)
            return follower._answer(name, own, (*arguments, *keywords.values()))

        return function

    for name in (*_READING, *_CLEARING):
        setattr(pyplot, name, following(name, getattr(pyplot, name)))
