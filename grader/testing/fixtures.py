"""The fixtures that the grader gives every test."""

import subprocess
import types
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Protocol

import numpy as np
import pytest

from grader.testing.cell_tests import CellRunner, Cells
from grader.testing.student_module import Access, StudentModule

Script = Callable[..., "subprocess.CompletedProcess[str]"]


class Provider(Protocol):
    student: StudentModule
    seed: int
    access: Access | None

    def run_script(self, file: str, text: str, arguments: list[str]) -> tuple[int, str, str]: ...

    def shared_folder(self) -> Iterator[Path]: ...


def fixtures_of(provider: Provider) -> types.ModuleType:
    @pytest.fixture(scope="session")
    def student() -> StudentModule:
        return provider.student

    @pytest.fixture
    def rng() -> np.random.Generator:
        return np.random.default_rng(provider.seed)

    @pytest.fixture
    def tmp_path() -> Iterator[Path]:
        yield from provider.shared_folder()

    @pytest.fixture(scope="session")
    def script() -> Script:
        def run(
            file: str,
            input: str = "",  # noqa: A002
            args: Sequence[object] = (),
        ) -> "subprocess.CompletedProcess[str]":
            arguments = list(map(str, args))
            return subprocess.CompletedProcess(
                [file, *arguments], *provider.run_script(file, input, arguments)
            )

        return run

    cells = Cells()

    @pytest.fixture
    def cell(request: pytest.FixtureRequest) -> Iterator[CellRunner]:
        assert provider.access
        with cells.running(provider.access, request) as runner:
            yield runner

    plugin = types.ModuleType("fixtures")
    vars(plugin).update(student=student, rng=rng, tmp_path=tmp_path, script=script, cell=cell)
    return plugin
