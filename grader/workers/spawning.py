"""Starting a worker that has no job yet. This imports little, so that it can come before all else."""

import contextlib
import os
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from grader.errors import MachineError
from grader.sandbox.process.python import REPEATABLE, python_command
from grader.sandbox.process.temporary import TemporaryFolder

if TYPE_CHECKING:
    from grader.workers.template import ForkedWorker, Template

WorkerProcess: TypeAlias = "subprocess.Popen[bytes] | ForkedWorker"
_waiting: list[tuple[WorkerProcess, TemporaryFolder]] = []


def start_early() -> None:
    """Have one load while this process does. If it gets no job, it ends and cleans up by itself."""
    with contextlib.suppress(MachineError):  # it shows again when a worker is needed
        _waiting.append(spawn_worker(None, "pytest"))


@contextlib.contextmanager
def template_for(workers: int) -> "Iterator[Template | None]":
    """What to fork so many workers from. One alone is quicker without: its student's side loads meanwhile."""
    from grader.sandbox.process.launch import can_fork
    from grader.workers.template import Template

    try:
        template = Template(_environment()) if workers > 1 and can_fork() else None
    except OSError as error:
        raise MachineError.of(error) from None
    with contextlib.closing(template) if template else contextlib.nullcontext():
        yield template


def spawn_worker(template: "Template | None", *imports: str) -> tuple[WorkerProcess, TemporaryFolder]:
    """The process, and a temporary folder that is its own. It loads `imports` before it reads its job."""
    with contextlib.suppress(IndexError):
        return _waiting.pop()
    with contextlib.ExitStack() as on_failure:
        try:
            folder = TemporaryFolder()
            process = _spawn(on_failure.enter_context(folder), template, imports)
        except OSError as error:
            raise MachineError.of(error) from None
        on_failure.pop_all()
    return process, folder


def _spawn(folder: Path, template: "Template | None", imports: tuple[str, ...]) -> WorkerProcess:
    with (folder / "errors").open("wb") as errors:
        if template and template.is_running:
            return template.fork(folder, errors)
        # In a session of its own, Ctrl-C cannot reach student code and be taken for its failure.
        return subprocess.Popen(
            python_command("grader.workers.worker", str(folder), *imports),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=errors,
            env=_environment(),
            start_new_session=True,
        )


def _environment() -> dict[str, str]:
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("PYTEST_")}
    return inherited | REPEATABLE | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
