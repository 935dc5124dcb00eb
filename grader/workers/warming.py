"""Doing in the worker what every fork would otherwise do for itself. None of this runs a test."""

import contextlib
import importlib
import sys
from collections.abc import Collection, Iterable
from pathlib import Path

import numpy as np

from grader.course.visibility import site_folders
from grader.sandbox.boundary import outputs
from grader.sandbox.guest import warm
from grader.testing.collection import Test
from grader.testing.explain import multiline_statements

_MAX_REHEARSED = 20_000
"""Bytes of one test's outputs."""


def libraries_since(loaded: Collection[str]) -> list[str]:
    """A module of the course's may keep state, so each fork imports those anew."""

    def is_installed(name: str) -> bool:
        file = getattr(sys.modules[name], "__file__", None)
        is_standard = name.partition(".")[0] in sys.stdlib_module_names
        return file is not None and (is_standard or any(map(Path(file).is_relative_to, site_folders())))

    return [name for name in list(sys.modules) if name not in loaded and is_installed(name)]


def warm_up(libraries: list[str], tests: list[Test], model: Iterable[outputs.Observation]) -> None:
    for name in (*libraries, "psutil"):
        with contextlib.suppress(ImportError):
            importlib.import_module(name)
    for file in {str(test.item.path) for test in tests}:
        multiline_statements(file)
    small = [seen for seen in model if sum(len(b"".join(o.raw)) for o in seen.outputs or ()) < _MAX_REHEARSED]
    # Python rewrites a function's bytecode during its first calls, which in a fork copies the page.
    for _ in range(10):
        np.testing.assert_allclose(np.random.default_rng(0).normal(size=2), 0, atol=10)
        outputs.fingerprint(small[:: 1 + len(small) // 20])
        outputs.Check.of(0, np.ones(2), np.zeros(2))
    warm.use_huge_pages()
