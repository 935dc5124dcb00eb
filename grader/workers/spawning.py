"""Starting a worker that has no job yet. This imports little, so that it can come before all else."""

import contextlib
import os
import subprocess
from pathlib import Path

from grader.errors import MachineError
from grader.sandbox.process.python import REPEATABLE, python_command
from grader.sandbox.process.temporary import TemporaryFolder

_waiting: "list[tuple[subprocess.Popen[bytes], TemporaryFolder]]" = []


def start_early() -> None:
    """Have one load while this process does. If it gets no job, it ends and cleans up by itself."""
    with contextlib.suppress(MachineError):  # it shows again when a worker is needed
        _waiting.append(spawn_worker("pytest"))


def spawn_worker(*imports: str) -> "tuple[subprocess.Popen[bytes], TemporaryFolder]":
    """The process, and a temporary folder that is its own. It loads `imports` before it reads its job."""
    with contextlib.suppress(IndexError):
        return _waiting.pop()
    with contextlib.ExitStack() as on_failure:
        try:
            folder = TemporaryFolder()
            process = _spawn(on_failure.enter_context(folder), imports)
        except OSError as error:
            raise MachineError.of(error) from None
        on_failure.pop_all()
    return process, folder


def _spawn(folder: Path, imports: tuple[str, ...]) -> "subprocess.Popen[bytes]":
    environment = {name: value for name, value in os.environ.items() if not name.startswith("PYTEST_")}
    with (folder / "errors").open("wb") as errors:
        # In a session of its own, Ctrl-C cannot reach student code and be taken for its failure.
        return subprocess.Popen(
            python_command("grader.workers.worker", str(folder), *imports),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=errors,
            env=environment | REPEATABLE | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"},
            start_new_session=True,
        )
