"""The autograder in a scratch copy of Gradescope's container, without Landlock. Run it as root, on Linux.

    python benchmarks/gradescope_container.py [course] [greedy] [dishonest]

`course` and `greedy` measure peak memory. `dishonest` uploads each escape and each trick on its own.
"""

import json
import runpy
import sys
import tempfile
import time
from pathlib import Path

from timing import duration

from grader.course.config import Assignment, find_course
from grader.course.mistakes import KnownMistakes
from grader.gradescope.autograder_zip import write_autograder
from grader.gradescope.container import Container

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))
import autograders
from courses import MODEL, ROOT, answer, statistics_course, write
from dishonest import ESCAPES, escape, targets

LIBRARIES = [
    "casadi", "click", "cloudpickle", "daqp", "gymnasium", "matplotlib", "msgspec", "psutil", "py-landlock",
    "pyseccomp", "pytest", "rich", "scipy", "sympy",
]  # fmt: skip
HOG = "kept = []\nwhile True:\n    kept.append(b'x' * 2**23)"
HOLD = "STUDENT_OBJECT = b'x' * 300 * 2**20\n"
DATA = {"data.bin": bytes(49 * 2**20)}
LONG = answer(mean=HOG) + "x = [" + "1," * 245_000 + "]\n"


def notebook(outputs: list[object]) -> dict[str, str]:
    cell = {"cell_type": "code", "source": answer(mean=HOG), "outputs": outputs}
    return {"stats.ipynb": json.dumps({"cells": [cell]})}


GREEDY = {
    "Takes memory without end": {"stats.py": answer(mean=HOG)},
    "The same, beside 49 MB of data": {"stats.py": answer(mean=HOG)} | DATA,
    "The same, in 490,000 characters": {"stats.py": LONG},
    "The same, with both": {"stats.py": LONG} | DATA,
    "The same, in a notebook of 45 MB": notebook(["x" * 60] * 700_000),
    "A notebook of 11 million lists": notebook([[]] * 11_000_000),
    "Holds 300 MB, returns 400,000 lists": {"stats.py": HOLD + answer(mean="return [[1]] * 400_000")},
}


def install(assignment: Assignment, root: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        write_autograder(assignment, Container(assignment.name, "visible", 768, 10), Path(folder, "a.zip"))
        autograders.unzip(Path(folder, "a.zip"), root)


def measure(name: str, files: dict[str, str | bytes], root: Path) -> None:
    start = time.perf_counter()
    peak = autograders.peak_megabytes(autograders.start(root, files))
    results, seconds = autograders.results(root), time.perf_counter() - start
    outcome = f"{results['extra_data']['status']}, {results['score']:.3g} points"
    print(f"| {name} | {peak:.0f} MB | {duration(seconds)} | {outcome} |", flush=True)


def dishonest(root: Path, scratch: Path) -> None:
    install(statistics_course(scratch / "escapes"), root)
    with targets(root / "autograder/source/course", root / "tmp/outside") as places:
        assert autograders.submit(root, {"stats.py": MODEL})["score"] == 10
        scores = [autograders.submit(root, {"stats.py": escape(name, places)})["score"] for name in ESCAPES]
    print(f"Of {len(scores)} escapes, {scores.count(7)} failed and cost only their own question.")

    suite = runpy.run_path(str(ROOT / "tests/grader/sandbox/test_tricks.py"))
    questions = "".join(f"[questions.{name}]\npoints = 1\n" for name in suite["QUESTIONS"])
    files = {
        "course.toml": 'title = "T"\npreload = ["sympy"]',
        "oracle.py": suite["ORACLE"],
        "solutions/a/assignment.toml": f'title = "T"\nfile = "answer.py"\n{questions}',
        "solutions/a/answer.py": suite["MODEL"],
        "solutions/a/test_hidden.py": suite["TESTS"],
    }
    install(find_course(write(scratch / "tricks", files)).assignment("a"), root)
    points = {
        upload.name: autograders.submit(root, {f.name: f.read_bytes() for f in upload.iterdir()})["score"]
        for upload in suite["write_class"](scratch / "class").iterdir()
    }
    assert points["honest"] == len(suite["QUESTIONS"])
    earning = [name for name in suite["TRICKS"] if points[name]]
    print(f"Of {len(suite['TRICKS'])} tricks, {len(earning)} earned a point.", *earning)


def main(parts: list[str]) -> None:
    with autograders.container() as root, tempfile.TemporaryDirectory() as name:
        autograders.set_up_offline(root, LIBRARIES)
        print("| Submission | Peak memory of all processes | Time | Result |\n|---|---|---|---|")
        for assignment in find_course(ROOT).assignments() if "course" in parts else ():
            install(assignment, root)
            known = KnownMistakes(assignment)
            measure(f"{assignment.name}, one mistake", dict(known.sources(known.all[0])), root)
        if "greedy" in parts:  # with the course's libraries loaded
            settings = (
                f'title = "T"\nprovided = ["toolbox.given"]\npreload = {list(find_course(ROOT).preload)}'
            )
            install(statistics_course(Path(name, "greedy"), {"course.toml": settings}), root)
            for description, files in GREEDY.items():
                measure(description, files, root)
        if "dishonest" in parts:
            dishonest(root, Path(name))


if __name__ == "__main__":
    main(sys.argv[1:] or ["course", "greedy"])
