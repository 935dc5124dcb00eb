"""No test says that a written answer is missing, so the last step names it."""

import pytest
from courses import answer, statistics_course, write

from grader.course.config import find_course
from grader.reports.terminal import show_assignment
from grader.workers.workspace import grade_one

SETTINGS = "solutions/stats/assignment.toml"


@pytest.mark.parametrize("points", [0, 3])
def test_a_written_answer_that_gives_points_is_named_before_handing_in(tmp_path, capsys, points):
    statistics_course(tmp_path)
    with (tmp_path / SETTINGS).open("a") as settings:
        settings.write(f"\n[questions.reasoning]\npoints = {points}\nmanual = true\n")
    assignment = find_course(tmp_path).assignment("stats")
    write(assignment.workspace, {assignment.file: answer()})
    show_assignment(assignment, grade_one(assignment))
    next_step = capsys.readouterr().out.splitlines()[-1]
    assert "submit" in next_step
    assert ("reasoning" in next_step) == bool(points)
