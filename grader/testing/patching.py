"""What a test patches in its own process is patched in the student's too, before the next request."""

import builtins
import contextlib
import functools
import importlib
import itertools
import logging
import os
import pkgutil
import random
import sys
import types
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import pytest

from grader.sandbox.boundary.conversation import Conversation
from grader.sandbox.boundary.kinds import is_proxy
from grader.sandbox.guest.on_import import after_import
from grader.testing.student_module import StudentModule

_ABSENT = object()
_ALWAYS_WATCHED = ((sys, "stdin"), (sys, "argv"), (builtins, "input"), (builtins, "open"))
_IGNORE_ALL = ("ignore", None, Warning, None, 0)
_NEVER_SENT = ((sys, "stdout"), (sys, "stderr"))
"""If a test replaces these, it gets what the student's code has printed to each."""


class Patches:
    def __init__(self) -> None:
        self._originals: dict[tuple[Any, str], object] = {}
        self._sent: object = None
        self._seeded: set[str] = set()
        self._levels: dict[logging.Logger, int] = {}
        """As they were, of the loggers that this test has set up."""
        self._filters: object = None

    def install(self) -> None:
        """Once the tests are collected: whatever differs from now on is a patch."""
        self._environment, self._folder = dict(_environment()), os.getcwd()  # noqa: PTH109
        self._streams = sys.stdout, sys.stderr
        for owner, name in _ALWAYS_WATCHED:
            self._watch(owner, name)
        for method in ("setLevel", "addHandler"):
            _before(logging.Logger, method, lambda log, *a, **k: self._levels.setdefault(log, log.level))
        _before(pytest.MonkeyPatch, "setattr", self._on_monkeypatch)
        after_import("unittest.mock", self._watch_mock)

    def watch_seeds(self) -> None:
        """Before the tests are collected, which may import these by name."""
        _before(random, "seed", lambda *args, **kwargs: self._seeded.add("random"))
        _before(np.random, "seed", lambda *args, **kwargs: self._seeded.add("numpy"))

    def follow(self, conversation: Conversation) -> None:
        """From now until this test ends."""
        self._sent = [], {}, "", False, None, None
        self._levels.clear()
        self._filters = None
        self._seeded.clear()
        conversation.before_request.append(functools.partial(self._send, conversation))

    def begin_phase(self) -> None:
        """pytest has set its own filters of warnings by now."""
        self._filters = warnings.filters

    def _send(self, conversation: Conversation) -> None:
        if conversation.is_in_callback:
            return
        attributes = [
            (owner, name, value)
            for (owner, name), original in self._originals.items()
            if (value := vars(owner).get(name, _ABSENT)) is not original
            and value is not _ABSENT
            and conversation.offers(
                owner.__name__ if isinstance(owner, types.ModuleType) else owner.__module__
            )
        ]
        now, folder = _environment(), os.getcwd()  # noqa: PTH109
        changed = now.keys() | self._environment.keys() if now != self._environment else ()
        variables = {
            os.fsdecode(name): os.environ.get(os.fsdecode(name))
            for name in changed
            # pytest notes the test's id there, with its parameters.
            if now.get(name) != self._environment.get(name) and not os.fsdecode(name).startswith("PYTEST_")
        }
        folder = "" if folder == self._folder else folder
        # With `student`, the two sides' randomness stays apart, since the test's seed may be secret.
        seeded = self._seeded if conversation.is_plain_pytest else set()
        captures = (sys.stdout, sys.stderr) != self._streams
        listening = self._warning_filters(conversation), self._log_levels()
        state = (
            [(id(owner), name, id(value)) for owner, name, value in attributes],
            variables,
            folder,
            captures,
            *listening,
        )
        if state != self._sent or seeded:
            states = {
                name: (random.getstate if name == "random" else np.random.get_state)() for name in seeded
            }
            self._sent = state
            self._seeded.clear()
            conversation.ask("patch", None, attributes, variables, folder, states, captures, *listening)

    def _warning_filters(self, conversation: Conversation) -> list[tuple[object, ...]] | None:
        """The test's own, which stand before the grader's. None unless it looks at warnings."""
        filters = warnings.filters
        if self._filters is None or (filters is self._filters and filters and filters[0] == _IGNORE_ALL):
            return None
        return [
            (action, getattr(text, "pattern", ""), category, getattr(module, "pattern", module or ""), line)
            for action, text, category, module, line in itertools.takewhile(_IGNORE_ALL.__ne__, filters)
            if is_proxy(category) or conversation.has_class(category)
        ]

    def _log_levels(self) -> dict[str, int] | None:
        """Those that the test has set. None unless it looks at the log."""
        if not self._levels:
            return None
        levels = {logger.name: logger.level for logger, old in self._levels.items() if logger.level != old}
        return levels | {logging.root.name: logging.root.level}

    def _watch_mock(self, mock: Any) -> None:
        patcher = type(mock.patch.object(sys, "argv"))
        _before(patcher, "__enter__", lambda patch: self._watch(patch.getter(), patch.attribute))

    def _on_monkeypatch(
        self, patcher: object, target: Any, name: object = None, *rest: object, **named: object
    ) -> None:
        if isinstance(target, str):
            path, _, name = target.rpartition(".")
            target = pkgutil.resolve_name(path)
        self._watch(target, name)

    def _watch(self, owner: Any, name: object) -> None:
        if isinstance(owner, StudentModule):
            owner._access(str(name)).patched.add(str(name))
        if owner is builtins and name == "open" and self._sent:
            importlib.import_module("psutil")  # it reads files as it loads, and the watchdog may need it
        is_shared = type(owner) is types.ModuleType or (isinstance(owner, type) and not is_proxy(owner))
        if is_shared and isinstance(name, str) and (owner, name) not in _NEVER_SENT:
            self._originals.setdefault((owner, name), vars(owner).get(name, _ABSENT))


def _environment() -> Any:
    """`os.environ` would decode every entry, and this is asked before each request."""
    return getattr(os.environ, "_data", os.environ)


def _before(owner: Any, name: str, notice: Callable[..., object]) -> None:
    original = getattr(owner, name)

    @functools.wraps(original)
    def noticed(*args: object, **kwargs: object) -> object:
        with contextlib.suppress(Exception):  # the call itself will say what is wrong with it
            notice(*args, **kwargs)
        return original(*args, **kwargs)

    setattr(owner, name, noticed)
