"""Sees a top-level assignment use a forbidden routine. The use counts for the questions that read it."""

import types
from collections.abc import Callable, Container

from grader.sandbox.guest.use_watch import FORBID, Computed, UseWatch


class TopLevel:
    def __init__(self, module: types.ModuleType) -> None:
        self.computed: Computed = {}
        self._watch = UseWatch(module, lambda name: None, self.computed)
        self._assignments: Container[int] = ()

    def forbid(self, assignments: Container[int], *settings: object) -> None:
        """The statements to watch, then what any of the questions forbids, as `UseWatch` takes it."""
        self._assignments = assignments
        self._watch.perform(self.run, (FORBID, None, *settings))

    def run(self, statement: int, namespace: dict[str, object], execute: Callable[[], object]) -> object:
        if statement not in self._assignments:
            return execute()
        before = dict(namespace)
        result, uses = self._watch.uses_in(execute)
        for name, value in namespace.items() if uses else ():
            if before.get(name, before) is not value:
                self.computed[name, id(value)] = value, uses
        return result
