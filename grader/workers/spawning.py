"""Starting a worker that has no job yet. This imports little, so that it can come before all else."""

import contextlib
import os
import subprocess
import tempfile
from pathlib import Path

from grader.sandbox.process.python import REPEATABLE, python_command

_waiting: "list[tuple[subprocess.Popen[bytes], Path]]" = []


def start_early() -> None:
    """Have one load while this process does. If it gets no job, it ends and cleans up by itself."""
    _waiting.append(spawn_worker())


def spawn_worker() -> "tuple[subprocess.Popen[bytes], Path]":
    """The process, and a temporary folder that is its own."""
    with contextlib.suppress(IndexError):
        return _waiting.pop()
    environment = {name: value for name, value in os.environ.items() if not name.startswith("PYTEST_")}
    folder = Path(tempfile.mkdtemp(prefix="grader-")).resolve()
    with (folder / "errors").open("wb") as errors:
        # In a session of its own, Ctrl-C cannot reach student code and be taken for its failure.
        process = subprocess.Popen(
            python_command("grader.workers.worker", str(folder)),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=errors,
            env=environment | REPEATABLE | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"},
            start_new_session=True,
        )
    return process, folder
