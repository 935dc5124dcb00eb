"""How fast a class is graded, against a fresh pytest for each submission. Linux only.

    python benchmarks/grading_speed.py [light] [scaling] [student] [course] [--peers BIN]

All times are wall-clock times of whole commands, with confinement on and an empty gradebook. BIN is the bin
folder of an environment with otter-grader, nbgrader, ipykernel, NumPy, SciPy and SymPy.
"""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from subprocess import PIPE
from typing import NamedTuple

import light_course
import psutil
from timing import duration, print_row

from grader.course.config import Assignment, find_course
from grader.course.mistakes import KnownMistakes

HERE = Path(__file__).resolve().parent
GRADER = [str(Path(sys.executable).with_name("grader"))]
CORES = sorted(os.sched_getaffinity(0))


def timed(command: list[object], cwd: Path, cores: int, env: dict[str, str] | None = None) -> float:
    start = time.perf_counter()
    done = subprocess.run(
        list(map(str, command)),
        cwd=cwd,
        env=os.environ | {"OPENBLAS_NUM_THREADS": "1"} | (env or {}),
        capture_output=True,
        preexec_fn=lambda: os.sched_setaffinity(0, CORES[:cores]),
    )
    assert done.returncode == 0 or (done.returncode == 1 and b" passed" in done.stdout), done
    return time.perf_counter() - start


def pytest_time(assignment: Assignment, submission: Path, cores: int = 1, *more: str) -> float:
    """With no plugin but the one that gives the fixtures, and no configuration: pytest at its quickest."""
    env = {"SUBMISSION": str(submission), "PYTHONPATH": str(HERE), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    options = ["-q", "-pplain_pytest", "-pno:cacheprovider", f"--rootdir={assignment.folder}", *more]
    options.append("--import-mode=append")  # or the model answer's files would come before the submission's
    return timed([sys.executable, "-m", "pytest", *options], assignment.folder, cores, env)


def batch_command(assignment: Assignment, folder: Path, cores: int) -> list[object]:
    for stored in assignment.course.root.glob("gradebook.sqlite*"):
        stored.unlink()
    return [*GRADER, "batch", assignment.name, folder, "--jobs", cores, "--json", folder.with_suffix(".json")]


def batch_time(assignment: Assignment, folder: Path, cores: int = 1) -> float:
    seconds = timed(batch_command(assignment, folder, cores), assignment.course.root, cores)
    results = json.loads(folder.with_suffix(".json").read_text())["results"]
    full = [result["score"] == result["max_score"] for result in results]
    assert full == [student % 3 != 0 for student in range(len(results))], "the scores are not as planned"
    return seconds


def light(assignment: Assignment, folder: Path, peers: Path | None) -> None:
    print("\n| Grader | Time per submission, one core | Against ours |\n|---|---|---|")
    files = sorted(folder.glob("*/light.py"))
    ours, theirs = [], []
    for turn in range(3):  # in turns, so that a change in the machine's load hits both
        ours.append(batch_time(assignment, folder) / len(files))
        theirs.append(sum(pytest_time(assignment, file) for file in files[15 * turn : 15 * turn + 15]) / 15)
    times = {"`grader batch`": sorted(ours)[1], "a fresh pytest each": sorted(theirs)[1]}
    if peers:
        import peer_graders

        times |= peer_graders.times(peers, folder.with_name("peers"), timed)
    for name, seconds in times.items():
        print(f"| {name} | {duration(seconds)} | {seconds / sorted(ours)[1]:.0f}× |", flush=True)


def scaling(assignment: Assignment, folder: Path) -> None:
    large = folder.with_name("large")
    light_course.write_class(large, 3000)
    print("\n| Class | One core | Two cores | Gain |\n|---|---|---|---|")
    for size, source in ((300, folder), (3000, large)):
        rounds = range(3 if size == 300 else 1)
        one, two = (min(batch_time(assignment, source, cores) for _ in rounds) for cores in (1, 2))
        print(f"| {size} | {duration(one)} | {duration(two)} | {one / two:.2f}× |", flush=True)
    command = list(map(str, batch_command(assignment, large, 1)))
    process, peak = psutil.Popen(command, cwd=assignment.course.root, stdout=subprocess.DEVNULL), 0
    while process.poll() is None:
        try:
            peak = max(peak, sum(p.memory_info().rss for p in (process, *process.children(recursive=True))))
        except psutil.Error:
            continue
        time.sleep(0.05)
    print(
        f"\nPeak resident memory of all processes together, 3,000 submissions, one job: {peak / 2**20:.0f} MB"
    )


def time_to_score(assignment: Assignment) -> float:
    """The search for the faulty line comes afterwards."""
    start, command = time.perf_counter(), [*GRADER, "grade", assignment.name]
    with subprocess.Popen(
        command, cwd=assignment.course.root, stdout=PIPE, stderr=PIPE, text=True
    ) as process:
        next(line for line in process.stdout or () if line.startswith(("Score:", "Estimated score:")))
        seconds = time.perf_counter() - start
        process.communicate()
    return seconds


def write_answer(folder: Path, sources: dict[str, str], draft: int = 0) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name, code in sources.items():
        (folder / name).write_text(f"{code}\nDRAFT = {draft}\n", encoding="utf-8")


class StudentTime(NamedTuple):
    seconds: float
    ratio: float
    """Over plain pytest's time on the same tests."""

    def __str__(self) -> str:
        return f"{duration(self.seconds)}, {self.ratio:.2f}"


def student_time(assignment: Assignment, sources: dict[str, str], is_first: bool = False) -> StudentTime:
    turns = []
    for draft in range(3):
        if is_first:
            shutil.rmtree(assignment.course.state / "models", ignore_errors=True)
        write_answer(assignment.workspace, sources, draft)
        with tempfile.TemporaryDirectory() as copy:  # away from the workspace's own test_public.py
            write_answer(Path(copy), sources, draft)
            turns.append((time_to_score(assignment), pytest_time(assignment, Path(copy, assignment.file), 2)))
    ours, theirs = map(min, zip(*turns, strict=True))
    return StudentTime(ours, ours / theirs)


def student(assignments: list[Assignment], scratch: Path) -> None:
    print("\n| Assignment | Handout, right | Handout, one mistake | Clone, first time | Clone, later |")
    print("|---|---|---|---|---|")
    rows = []
    for assignment in assignments:
        known, folder = KnownMistakes(assignment), scratch / f"handout-{assignment.name}"
        timed([*GRADER, "build", assignment.name], assignment.course.root, 2)
        timed([*GRADER, "handout", folder, assignment.name], assignment.course.root, 2)
        handout = find_course(folder).assignment(assignment.name)
        right, wrong = assignment.model_answers(), known.sources(known.all[0])
        row = (
            student_time(handout, right),
            student_time(handout, wrong),
            student_time(assignment, wrong, is_first=True),
            student_time(assignment, wrong),
        )
        print_row(assignment.name, *row)
        rows.append([each.ratio for each in row])
    print_row("Geometric mean", *(f"{statistics.geometric_mean(c):.2f}" for c in zip(*rows, strict=True)))


def course(assignments: list[Assignment], scratch: Path, size: int) -> None:
    print(f"\n| Assignment | In the student's code | Batch of {size} | A fresh pytest each | Ratio |")
    print("|---|---|---|---|---|")
    ratios = []
    for assignment in assignments:
        known, folder = KnownMistakes(assignment), scratch / assignment.name
        for number in range(size):
            mistake = known.all[number // 3 % len(known.all)]
            sources = assignment.model_answers() if number % 3 else known.sources(mistake)
            write_answer(folder / f"s{number:04}", sources, number)
        # Copies, so that pytest leaves nothing in the class's folder. Two of the six are wrong.
        samples = [
            Path(shutil.copytree(folder / f"s{number:04}", scratch / f"{assignment.name}-{number}"))
            / assignment.file
            for number in (0, 1, 2, size // 6 * 3, 4, 5)
        ]
        pytest_time(assignment, samples[1], 1, "-pown_code_time")
        own = float(samples[1].parent.with_suffix(".seconds").read_text())
        times = [pytest_time(assignment, file) for file in samples[:3]]
        ours = batch_time(assignment, folder) / size
        theirs = statistics.mean(times + [pytest_time(assignment, file) for file in samples[3:]])
        ratios.append(theirs / ours)
        print_row(assignment.name, duration(own), duration(ours), duration(theirs), f"{ratios[-1]:.1f}×")
    print(f"\nThe geometric mean of the ratios is {statistics.geometric_mean(ratios):.1f}.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["light", "scaling", "student", "course"])
    parser.add_argument("--peers", type=Path)
    parser.add_argument("--only", nargs="*", help="the course's assignments to time")
    parser.add_argument("--size", type=int, default=150, help="the class for the course's assignments")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        light_course.write_course(scratch / "light")
        light_course.write_class(scratch / "class", 300)
        assignment = find_course(scratch / "light").assignment("light")
        pytest_time(assignment, scratch / "class" / "s0001" / "light.py")  # both sides get compiled tests
        shutil.copytree(HERE.parent / "solutions", scratch / "real" / "solutions")
        shutil.copy(HERE.parent / "course.toml", scratch / "real")
        real = find_course(scratch / "real")
        if "light" in options.parts:
            light(assignment, scratch / "class", options.peers)
        if "scaling" in options.parts:
            scaling(assignment, scratch / "class")
        chosen = [real.assignment(name) for name in options.only] if options.only else None
        if "student" in options.parts:
            timed([*GRADER, "build"], assignment.course.root, 2)
            ratios = [
                str(student_time(assignment, {assignment.file: light_course.submission(number)}))
                for number in (1, 0)
            ]
            print(f"\nThe light assignment, right and with one mistake: {' and '.join(ratios)}")
            student(chosen or real.assignments(), scratch)
        if "course" in options.parts:
            course(chosen or real.assignments(), scratch, options.size)


if __name__ == "__main__":
    main()
