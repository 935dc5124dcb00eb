"""The trusted process: it holds one assignment's collected tests, and grades whatever it is sent."""

import contextlib
import gc
import importlib
import os
import pickle
import sys
import traceback
from pathlib import Path
from typing import IO, NoReturn

from grader.errors import GraderError, MachineError
from grader.sandbox.process.temporary import remove_abandoned, remove_marked


def main(folder: str, *imports: str) -> NoReturn:
    gc.disable()  # importing makes little garbage, and collecting it would take a fifth of the time
    tasks, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    with open(os.devnull, "r+b") as nothing:  # noqa: PTH123
        os.dup2(nothing.fileno(), 0)
        os.dup2(nothing.fileno(), 1)
    coordinator = os.getppid()
    try:
        for name in imports:
            importlib.import_module(name)
        _work(Path(folder), tasks, replies)
    except (GraderError, OSError) as error:
        with contextlib.suppress(OSError):
            pickle.dump(MachineError.of(error) if isinstance(error, OSError) else error, replies)
            replies.flush()
    except Exception:
        traceback.print_exc()
    if os.getppid() != coordinator:  # it was killed, and cannot clean up
        remove_marked(Path(folder))
        remove_abandoned(Path(folder).parent)
    os._exit(0)


def _work(folder: Path, tasks: IO[bytes], replies: IO[bytes]) -> None:
    from grader.sandbox.process.launch import ForkingLauncher, Restraint, SpawningLauncher, can_fork

    try:
        job = pickle.load(tasks)
    except EOFError:  # started early, and not needed after all
        remove_marked(folder)
        return
    assignment, course = job.assignment, job.assignment.course
    os.chdir(course.root)
    sys.path.insert(0, str(course.root))
    sys.path.append(str(assignment.folder))
    # The student's side starts first, and does its imports while this process does its own.
    preload = course.preload if job.foreign else ()
    is_free = job.foreign and job.user is None  # unless it is confined
    restraint = Restraint.LANDLOCK if job.confined else Restraint.NOTHING if is_free else Restraint.REFUSALS
    launcher = (
        ForkingLauncher(assignment, folder, preload, restraint, job.withheld, job.user)
        if can_fork()
        else SpawningLauncher(assignment, folder, preload, restraint)
    )
    try:
        launcher.warm()
        from grader.workers.file_log import log_files
        from grader.workers.service import Service

        if job.opened_log:
            log_files(job.opened_log, course, folder)
        Service(job, folder, launcher, tasks, replies).main()
    finally:
        launcher.close()
