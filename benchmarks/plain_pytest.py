"""The baseline: a pytest plugin that gives a course's tests the student's module by a plain import."""

import importlib.util
import os
import sys
import zlib
from pathlib import Path

import numpy as np
import pytest

import grader

sys.path.insert(0, str(Path(os.environ["SUBMISSION"]).parent))  # for an answer of several files
grader.inplace = lambda value: value  # without a boundary, every argument is shared
as_loaded = {}


def pytest_configure(config):
    for marker in ("question", "weight", "hint", "stochastic", "may_be_empty"):
        config.addinivalue_line("markers", marker)


@pytest.fixture(scope="session")
def student():
    spec = importlib.util.spec_from_file_location("submission", os.environ["SUBMISSION"])
    module = sys.modules["submission"] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    as_loaded.update(vars(module))
    return module


def pytest_runtest_teardown():
    if as_loaded:
        vars(sys.modules["submission"]).update(as_loaded)  # take back the helpers that the test lent


@pytest.fixture
def rng(request):
    return np.random.default_rng(zlib.crc32(request.node.name.encode()))
