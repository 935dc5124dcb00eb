"""Small courses, on subjects of their own, for testing the grader."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path
from textwrap import dedent

from grader.course.config import find_course
from grader.submissions.model import Answer, Source
from grader.workers.jobs import Task

ROOT = Path(__file__).resolve().parents[1]


def write(folder, files):
    for name, content in files.items():
        path = Path(folder, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else dedent(content).lstrip("\n").encode())
    return Path(folder)


def run_grader(*arguments, cwd, status=0, env=None, command=(sys.executable, "-P", "-m", "grader")):
    """Run the command line, check its exit status, and give all that it printed."""
    environment = {name: value for name, value in os.environ.items() if name != "MAKELEVEL"} | (env or {})
    done = subprocess.run(
        [*command, *map(str, arguments)],
        cwd=cwd,
        env=environment,
        capture_output=True,
        timeout=300,
        check=False,
    )
    output = (done.stdout + done.stderr).decode(errors="replace")
    assert done.returncode == status, output
    return output


def results_in(path):
    return {
        entry["student"]: entry for entry in json.loads(Path(path).read_text(encoding="utf-8"))["results"]
    }


def attempt(worker, code, files=None, **options):
    name = worker.job.assignment.file
    work = Answer(name, (Source(name, dedent(code).lstrip("\n")),), files or {})
    return worker.run(Task(work, **options))


MODEL = '''\
"""Descriptive statistics."""

from toolbox.given import total


# %% mean
def mean(numbers):
    """The arithmetic mean."""
    # BEGIN SOLUTION
    count = len(numbers)
    return total(number / count for number in numbers)
    # END SOLUTION


# %% spread
def spread(numbers):
    """The largest number less the smallest."""
    # BEGIN SOLUTION
    return max(numbers) - min(numbers)
    # END SOLUTION


if __name__ == "__main__":
    print("spread:", spread([1, 4]))


# %% tally
class Tally:
    def __init__(self):
        self.seen = []

    def add(self, number):
        # BEGIN SOLUTION
        self.seen.append(number)
        # END SOLUTION

    def largest(self):
        # BEGIN SOLUTION
        return max(self.seen)
        # END SOLUTION
'''

STATISTICS = {
    "course.toml": 'title = "Statistics"\nseed = 918273645546372819\nprovided = ["toolbox.given"]\n',
    "toolbox/__init__.py": "",
    "toolbox/given.py": "def total(numbers):\n    return sum(numbers)\n",
    "toolbox/oracle.py": (
        "import statistics\n\n\ndef true_mean(numbers):\n    return statistics.fmean(numbers)\n"
    ),
    "solutions/stats/assignment.toml": """
        title = "Descriptive statistics"
        file = "stats.py"

        [questions.mean]
        points = 4
        hints = ["What do you divide by?", "Use len."]

        [questions.spread]
        points = 3

        [questions.tally]
        points = 3
    """,
    "solutions/stats/README.md": """
        # Descriptive statistics

        ## The mean (`mean`, 4 points)
        $\\bar x = \\sum x_i / n$

        ## The spread (`spread`, 3 points)

        ## A tally (`tally`, 3 points)
    """,
    "solutions/stats/stats.py": MODEL,
    "solutions/stats/test_public.py": '''
        import pytest

        @pytest.mark.question("mean")
        def test_mean(student):
            """The mean of three numbers."""
            assert student.mean([1, 2, 6]) == pytest.approx(3)

        @pytest.mark.question("spread")
        def test_spread(student):
            """The spread of three numbers."""
            assert student.spread([2, 9, 4]) == 7

        @pytest.mark.question("tally")
        def test_tally(student):
            """The largest of two."""
            tally = student.Tally()
            tally.add(5)
            tally.add(2)
            assert tally.largest() == 5
    ''',
    "solutions/stats/test_hidden.py": '''
        import pytest
        from toolbox.oracle import true_mean

        @pytest.mark.question("mean")
        @pytest.mark.parametrize("count", [1, 13, 57, 101])
        def test_mean(student, rng, count):
            """The mean of random numbers."""
            numbers = rng.normal(size=count).tolist()
            assert student.mean(numbers) == pytest.approx(true_mean(numbers))

        @pytest.mark.question("spread")
        @pytest.mark.weight(2)
        def test_negative(student):
            """Negative numbers."""
            assert student.spread([-31337, -40404, -1]) == 40403

        @pytest.mark.question("spread")
        @pytest.mark.hint("One number has no spread.")
        def test_single(student):
            """One number."""
            assert student.spread([271828]) == 0

        @pytest.mark.question("tally")
        def test_tally(student):
            """The largest of several."""
            tally = student.Tally()
            for number in (3, 161803, 7):
                tally.add(number)
            assert tally.largest() == 161803
    ''',
    "solutions/stats/mistakes.py": """
        from grader import mistake

        @mistake("mean", replaces="mean", hint="You return the median.")
        def median(numbers):
            return sorted(numbers)[len(numbers) // 2]

        @mistake("spread", replaces="spread", hint="You take the list to be sorted.")
        def ends(numbers):
            return numbers[-1] - numbers[0]

        @mistake("tally", replaces="Tally.largest", hint="You return the latest number.")
        def latest(self):
            return self.seen[-1]
    """,
}


def statistics_course(folder, changes=None):
    """Write the course, with some files replaced, and give its one assignment."""
    return find_course(write(folder, STATISTICS | (changes or {}))).assignment("stats")


def answer(**bodies):
    """The model answer with the bodies of `mean` or `spread` replaced, each by the lines given."""
    code = MODEL
    for name, body in bodies.items():
        start = code.index("    # BEGIN SOLUTION", code.index(f"def {name}("))
        end = code.index("    # END SOLUTION\n", start) + len("    # END SOLUTION\n")
        lines = dedent(body).strip("\n").split("\n")
        code = code[:start] + "".join(f"    {line}\n" for line in lines) + code[end:]
    return code


HEAD = """\
import numpy as np
import pytest
from numpy.testing import assert_allclose
from grader import inplace, lend, once
pytestmark = pytest.mark.question("mean")
"""


def course_with(folder, hidden_tests, public_tests="", model=MODEL, questions=("mean",), settings=""):
    """The course with other tests. Unless they are marked otherwise, they test `mean`."""
    tables = "".join(f"[questions.{name}]\npoints = 1\n" for name in questions)
    if model != MODEL:
        # As in a real stub, the imports are given, and so are loaded once for all attempts.
        imports, rest = re.match(r"((?:import .*\n|\n)*)(?s:(.*))", dedent(model)).groups()
        model = f"{imports}# BEGIN SOLUTION\n{rest}\n# END SOLUTION\n"
    files = {
        "assignment.toml": f'title = "T"\nfile = "stats.py"\n{settings}\n{tables}',
        "stats.py": model,
        "test_hidden.py": HEAD + dedent(hidden_tests),
        "test_public.py": HEAD + dedent(public_tests),
        "mistakes.py": "",
    }
    return statistics_course(folder, {f"solutions/stats/{name}": text for name, text in files.items()})


def course_with_a_question_per_test(folder, public_tests, model):
    """`test_x` is the question `x`, so that an attempt can run it alone."""
    definition, tests = re.compile(r"^def test_(\w+)", re.MULTILINE), dedent(public_tests)
    marked = definition.sub(r'@pytest.mark.question("\1")\n\g<0>', tests)
    return course_with(folder, "", marked, model, questions=definition.findall(tests))


def passes(worker, code, **options):
    """By the test's name, whether this code passes it."""
    return {r.case.id.partition("::test_")[2]: r.passed for r in attempt(worker, code, **options).results}
