"""Every command, timed whole, on a small and a large input. The gradebook's also have gradebook_kills.py."""

import subprocess
import tempfile
import time
from pathlib import Path

import light_course
from grading_speed import GRADER, timed, write_answer
from timing import duration, print_row

from grader.course.config import find_course
from grader.workers.jobs import Job
from grader.workers.pool import Worker
from grader.workers.workspace import grade_path


def row(work: str, cwd: Path, *arguments: object, rounds: int = 3) -> None:
    seconds = min(timed([*GRADER, *arguments], cwd, 2) for _ in range(rounds))
    print_row(f"`{arguments[0]}`", work, duration(seconds))


def watch_delay(root: Path, name: str) -> None:
    """From a save to the score on the screen, less the time that a warm worker takes for the tests."""
    assignment = find_course(root).assignment(name)
    with subprocess.Popen([*GRADER, "watch", name], cwd=root, stdout=subprocess.PIPE, text=True) as watcher:
        scores = (line for line in watcher.stdout or () if line.startswith("Watching"))
        next(scores)
        delays = []
        for draft in range(7):
            start = time.perf_counter()
            (assignment.workspace / assignment.file).write_text(
                f"{assignment.model_answer()}DRAFT = {draft}\n"
            )
            next(scores)
            delays.append(time.perf_counter() - start)
            time.sleep(0.3)
        watcher.terminate()
    with Worker(Job(assignment)) as worker:
        own = []
        for _ in range(4):
            start = time.perf_counter()
            grade_path(worker, assignment.workspace)
            own.append(time.perf_counter() - start)
    print_row(
        "`watch`",
        f"`{name}`, from a save to the score; the tests take {duration(min(own))}",
        duration(sorted(delays)[3]),
    )


def course_commands(scratch: Path) -> None:
    root = scratch / "course"
    row("", scratch, "--help")
    row("17 assignments", scratch, "init", root, rounds=1)
    row("17 untouched stubs", root, "grade")
    row("17 assignments, unchanged", root, "build")
    row("one question", root, "hint", "lqr", next(iter(find_course(root).assignment("lqr").questions)))
    watch_delay(root, "simulation")
    for assignment in find_course(root).assignments():
        write_answer(assignment.workspace, assignment.model_answers())
    row("17 solved assignments", root, "grade", rounds=1)
    row("`simulation`", root, "submit", "simulation")
    row("`simulation`, 5 seeds", root, "verify", "simulation", rounds=1)
    row("`simulation`", root, "handout", scratch / "one", "simulation", rounds=1)
    row("17 assignments", root, "handout", scratch / "all", rounds=1)
    row("`simulation`", root, "gradescope", "simulation", "--out", scratch / "autograder.zip")
    row("", root, "new", "extra", rounds=1)


def class_commands(scratch: Path, size: int) -> None:
    root, work = scratch / f"light{size}", f"{size:,} students"
    light_course.write_course(root)
    light_course.write_class(root / "class", size)
    row(work, root, "batch", "light", "class", rounds=1)
    row(f"{work}, unchanged", root, "batch", "light", "class")
    row(work, root, "override", "light", "s0000", "euler", 1, "--reason", "A benchmark")
    row(work, root, "explain", "light", "s0000")
    row(work, root, "export", "light", "--out", "grades.csv")
    row(work, root, "report", "light", "--out", "report", rounds=1)


if __name__ == "__main__":
    print("| Command | Input | Time |\n|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        course_commands(Path(folder))
        for students in (300, 3000):
            class_commands(Path(folder), students)
