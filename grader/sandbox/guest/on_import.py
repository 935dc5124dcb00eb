"""Adapting a library when it is imported, so that code which never imports it pays nothing."""

import importlib.machinery
import sys
from collections.abc import Callable, Sequence
from types import ModuleType
from typing import Any

Adapt = Callable[[Any], None]


def after_import(name: str, adapt: Adapt) -> None:
    """Call `adapt` with that module: now if it is loaded, and otherwise as soon as it is."""
    if name in sys.modules:
        adapt(sys.modules[name])
    else:
        sys.meta_path.insert(0, _Adapter(name, adapt))


class _Adapter:
    def __init__(self, name: str, adapt: Adapt) -> None:
        self._name, self._adapt = name, adapt

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: object = None
    ) -> importlib.machinery.ModuleSpec | None:
        if name != self._name or not (spec := importlib.machinery.PathFinder.find_spec(name, path)):
            return None
        loader: Any = spec.loader
        execute = loader.exec_module

        def execute_and_adapt(module: ModuleType) -> None:
            execute(module)
            self._adapt(module)

        loader.exec_module = execute_and_adapt
        return spec
