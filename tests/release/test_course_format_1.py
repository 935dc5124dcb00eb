"""A course that release 0.1's `grader init` copied still works. Never regenerate its archive."""

import shutil
from pathlib import Path

import pytest
from courses import results_in, run_grader

from grader.course.config import find_course

SAMPLE = {"finite_horizon", "mdp_planning", "simulation", "mpc"}
"""The first two lend helpers in the way that 0.1 did."""


@pytest.fixture
def course(tmp_path):
    shutil.unpack_archive(Path(__file__).with_name("course-1.tar.xz"), tmp_path, filter="data")
    return find_course(tmp_path / "course")


@pytest.mark.parametrize("is_sample", [True, pytest.param(False, marks=pytest.mark.slow)])
def test_the_model_answers_get_full_marks(course, tmp_path, is_sample):
    solved = [assignment for assignment in course.assignments() if (assignment.name in SAMPLE) == is_sample]
    for assignment in solved:
        shutil.copy(assignment.folder / assignment.file, assignment.workspace)
    run_grader("grade", "--json", tmp_path / "results.json", cwd=course.root)
    results = results_in(tmp_path / "results.json")
    assert [results[a.name]["score"] for a in solved] == [a.max_score for a in solved]
    assert (len(results), sum(result["max_score"] for result in results.values())) == (16, 338)
