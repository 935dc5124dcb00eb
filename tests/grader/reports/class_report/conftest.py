"""The class is graded once for all tests of its report."""

import csv
import shutil
from textwrap import dedent

import pytest
from class_reports import (
    CLASS,
    MARKUP,
    PEOPLE,
    decide,
    folder_of,
)
from courses import STATISTICS, run_grader, statistics_course, write

from grader.course.config import find_course
from grader.results.gradebook import DecisionKind


@pytest.fixture(scope="session")
def original(tmp_path_factory):
    """A course after a batch and a few decisions, with its report."""
    root = tmp_path_factory.mktemp("course")
    settings = "solutions/stats/assignment.toml"
    changes = {
        "course.toml": STATISTICS["course.toml"] + "[late]\npercent_per_day = 10\n",
        settings: "deadline = 2026-02-09T23:59:00Z\n" + dedent(STATISTICS[settings]),
        "download/notes.txt": "nobody's",
    }
    assignment = statistics_course(root, changes)
    with (root / "roster.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([["username", "name", "group"], *([*row, ""][:3] for row in PEOPLE)])
    for who, files in CLASS.items():
        write(root / "download" / folder_of(who), files)
    run_grader("batch", "stats", "download", "--roster", "roster.csv", "-j1", "--unconfined", cwd=root)
    decide(assignment, "bo", DecisionKind.MARK, topic="mean", score=3.5, out_of=4)
    decide(assignment, "bo", DecisionKind.COMMENT, topic="mean", text=f"Nearly. {MARKUP}")
    decide(assignment, "bo", DecisionKind.COMMENT, text="Come and see me.")
    (root / "output.txt").write_text(run_grader("report", "stats", "--out", "report", cwd=root))
    return root


@pytest.fixture
def assignment(original, tmp_path):
    """A copy to change."""
    shutil.copytree(original, tmp_path / "course")
    return find_course(tmp_path / "course").assignment("stats")
