"""The gradebook under 50 kills at random moments, and what it costs. Linux only.

    python benchmarks/gradebook_kills.py [kills] [times] [--seed N]

Of each command, both the wall-clock time and the CPU time of all its processes are given.
"""

import argparse
import collections
import contextlib
import random
import resource
import shutil
import sqlite3
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator
from pathlib import Path

import light_course
from timing import best_times, duration

from grader.batch.running import run_batch
from grader.batch.scheduling import LocalScheduler, Outcome, QueuedSubmission
from grader.course.config import Assignment, find_course
from grader.lms.downloads import read_download
from grader.results.gradebook import Gradebook, read_grades
from grader.workers.jobs import Job

GRADER = str(Path(sys.executable).with_name("grader"))
KILLS = 50
SIZE = 150


def timed(assignment: Assignment, verb: str, *arguments: object) -> tuple[float, float]:
    def cpu() -> float:
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    start, before = time.perf_counter(), cpu()
    command = [GRADER, verb, assignment.name, *map(str, arguments)]
    subprocess.run(command, cwd=assignment.course.root, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - start, cpu() - before


def stored_runs(assignment: Assignment) -> set[tuple[str, str]]:
    """Also checks that the file is whole, and that nothing was run twice."""
    with contextlib.closing(sqlite3.connect(assignment.course.gradebook)) as connection:
        assert connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        assert not connection.execute("PRAGMA foreign_key_check").fetchall()
        runs = connection.execute("SELECT submission, suite FROM runs").fetchall()
    assert len(runs) == len(set(runs)), "a rerun did not resume"
    return set(runs)


def count_stale(assignment: Assignment, marked: set[str]) -> int:
    """Every score must be right for the code that is kept with it, and every mark must be there."""
    with Gradebook(assignment.course) as book:
        grades = read_grades(book, assignment)
        assert len(grades) == SIZE
        drafts = {}
        for grade in grades:
            work = book.answer(grade)
            assert work, f"{grade.student} lost their grade"
            drafts[grade.student] = int(work.sources[0].text.split("draft_")[1].split()[0])
            earned = {
                name: 4 * (name != light_course.wrong_in(drafts[grade.student])) for name in grade.questions
            }
            assert grade.score == sum(
                (earned | {"torque": 1} if grade.student in marked else earned).values()
            )
    rounds = {drafts[grade.student] // 1000 for grade in grades if not grade.stale}
    assert len(rounds) <= 1, "grades of two downloads pass as fresh"
    return sum(bool(grade.stale) for grade in grades)


def kills(assignment: Assignment, folder: Path, rng: random.Random) -> None:
    """Each round changes every submission or the tests, and kills the batch until it gets to the end."""
    light_course.write_class(folder, SIZE)
    length, _ = timed(assignment, "batch", folder)
    marked: set[str] = set()
    moments: collections.Counter[str] = collections.Counter()
    for round_ in range(1, 1000):
        marked.add(student := f"s{rng.randrange(SIZE):04}")
        timed(assignment, "override", student, "torque", 1, "--reason", "Seen by hand")
        if round_ % 3:
            for number, path in enumerate(sorted(folder.glob("*/light.py"))):
                path.write_text(light_course.submission(1000 * round_ + number))
        else:
            with (assignment.folder / "test_hidden.py").open("a") as tests:
                tests.write(f"# round {round_}\n")
        while moments.total() < KILLS:
            before = stored_runs(assignment)
            command = [GRADER, "batch", assignment.name, str(folder)]
            process = subprocess.Popen(command, cwd=assignment.course.root, stdout=subprocess.DEVNULL)
            with contextlib.suppress(subprocess.TimeoutExpired):
                assert process.wait(rng.uniform(0, length)) == 0
                break
            process.kill()
            process.wait()
            count_stale(assignment, marked)
            after = stored_runs(assignment)
            assert after >= before, "a result was lost"
            moments["after some results" if after > before else "before any result"] += 1
        timed(assignment, "batch", folder)
        assert count_stale(assignment, marked) == 0
        stored_runs(assignment)
        if moments.total() == KILLS:
            break
    print(f"{KILLS} kills in {round_} regrades of {SIZE} submissions: {dict(moments)}.")
    print("No result or mark was lost, no score was wrong, and no stored result was run again.")


class Replay(LocalScheduler):
    """Gives results that are ready, which leaves the coordinator's own work to be timed."""

    outcomes: dict[str, Outcome]

    def start(self, count: int | None = None) -> None:
        pass

    def run(self, submissions: Iterable[QueuedSubmission]) -> Iterator[Outcome]:
        return (self.outcomes[queued.submission] for queued in submissions)


def own_cost(assignment: Assignment, folder: Path) -> float:
    """CPU seconds of a batch, less those of the tests and of reading the download."""
    replay = Replay(Job(assignment))
    with Gradebook(assignment.course) as book:
        keys = book.run_keys(assignment)
        replay.outcomes = {name: Outcome(name, book.run(own[-1]).evaluations) for name, own in keys.items()}

    def batch() -> None:
        assignment.course.gradebook.unlink()
        run_batch(replay, folder)

    def read() -> None:
        for hand_in in read_download(assignment, folder).hand_ins:
            hand_in.load()

    best = best_times({"batch": batch, "read": read}, rounds=3)
    return best["batch"] - best["read"]


def times(assignment: Assignment, folder: Path) -> None:
    print("\n| Class | First batch | Unchanged | One mark | Gradebook, per submission | File |")
    print("|---|---|---|---|---|---|")
    for size in (300, 3000):
        shutil.rmtree(folder, ignore_errors=True)
        assignment.course.gradebook.unlink(missing_ok=True)
        light_course.write_class(folder, size)
        first = timed(assignment, "batch", folder)
        rerun = min(timed(assignment, "batch", folder) for _ in range(3))
        mark = timed(assignment, "override", "s0001", "gain", 1, "--reason", "Seen by hand")
        cells = [f"{duration(wall)} ({duration(cpu)} CPU)" for wall, cpu in (first, rerun, mark)]
        cells.append(duration(own_cost(assignment, folder) / size))
        cells.append(f"{assignment.course.gradebook.stat().st_size / 2**20:.1f} MB")
        print(f"| {size} | {' | '.join(cells)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["kills", "times"])
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        light_course.write_course(scratch / "course")
        assignment = find_course(scratch / "course").assignment("light")
        if "kills" in options.parts:
            kills(assignment, scratch / "class", random.Random(options.seed))
        if "times" in options.parts:
            times(assignment, scratch / "class")


if __name__ == "__main__":
    main()
