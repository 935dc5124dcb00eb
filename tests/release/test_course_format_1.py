"""A course that release 0.1's `grader init` copied still works. Never regenerate its archive."""

import shutil
from pathlib import Path

import pytest
from courses import results_in, run_grader

from grader.course.config import find_course


@pytest.fixture
def course(tmp_path):
    shutil.unpack_archive(Path(__file__).with_name("course-1.tar.xz"), tmp_path, filter="data")
    return find_course(tmp_path / "course")


def test_the_model_answers_get_full_marks(course, tmp_path):
    for assignment in course.assignments():
        shutil.copy(assignment.folder / assignment.file, assignment.workspace)
    run_grader("grade", "--json", tmp_path / "results.json", cwd=course.root)
    results = results_in(tmp_path / "results.json").values()
    assert [result["score"] for result in results] == [result["max_score"] for result in results]
    assert (len(results), sum(result["score"] for result in results)) == (16, 338)
