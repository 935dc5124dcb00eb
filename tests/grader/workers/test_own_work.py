"""A second `grade` runs neither the model answer nor a known mistake again, unless the course has changed."""

import contextlib

import pytest
from courses import STATISTICS, answer, attempt, statistics_course, write

from grader.course.config import find_course
from grader.workers.jobs import Job
from grader.workers.own_work import own_worker
from grader.workers.pool import Pool

HIDDEN = "solutions/stats/test_hidden.py"
COUNTED = """
        from pathlib import Path
        from grader import once

        @once
        def expected():
            return float(Path({data!r}).read_text()) + true_mean([0])

        @pytest.mark.question("mean")
        def test_counted(student):
            with open({log!r}, "a") as log:
                log.write("x")
            assert student.mean([5, 5, 8]) == pytest.approx(expected())
"""
RIGHT = answer()
MEDIAN = answer(mean="return sorted(numbers)[len(numbers) // 2]")


class Course:
    def __init__(self, folder):
        self.data, self.log, self.root = folder / "expected.txt", folder / "runs", folder / "course"
        self.data.write_text("6")
        counted = COUNTED.format(data=str(self.data), log=str(self.log))
        statistics_course(self.root, {HIDDEN: STATISTICS[HIDDEN] + counted})

    @property
    def assignment(self):
        return find_course(self.root).assignment("stats")

    def run(self, worker, code):
        """The evaluation, and for how many answers the tests ran."""
        self.log.write_text("")
        return attempt(worker, code), len(self.log.read_text())

    def grade(self, code):
        with own_worker(self.assignment) as worker:
            return self.run(worker, code)


@pytest.fixture
def course(tmp_path):
    return Course(tmp_path)


def test_the_second_grade_is_the_first_without_the_other_answers(course):
    first, second = course.grade(MEDIAN), course.grade(MEDIAN)
    assert first[0].mistakes == {"mean": ("You return the median.",)}
    assert second[0] == first[0]
    assert (first[1], second[1]) == (3, 1)


def test_a_grade_that_is_stopped_after_the_score_is_remembered(course):
    with contextlib.suppress(KeyboardInterrupt), own_worker(course.assignment) as worker:
        course.run(worker, MEDIAN)
        raise KeyboardInterrupt
    assert course.grade(MEDIAN)[1] == 1


@pytest.mark.parametrize("file", ["data", "oracle"])
def test_a_change_to_what_the_tests_use_is_seen(course, file):
    course.grade(RIGHT)
    course.grade(MEDIAN)  # this stores more, and opens no data
    if file == "data":
        course.data.write_text("7")
    else:
        write(course.root, {"toolbox/oracle.py": "def true_mean(numbers):\n    return 1\n"})
    evaluation, _ = course.grade(RIGHT)
    assert not next(result for result in evaluation.results if "counted" in result.case.id).passed


def test_a_model_answer_that_fails_is_not_remembered(course):
    course.data.write_text("7")
    assert course.grade(answer(mean="return 7"))[1] == course.grade(answer(mean="return 7"))[1] > 1


def test_a_damaged_record_costs_only_time(course):
    first = course.grade(RIGHT)
    (course.root / ".grader/models/stats").write_bytes(b"\x83damaged")
    assert course.grade(RIGHT) == first


def test_the_workers_of_a_batch_run_each_known_mistake_once_between_them(course):
    with Pool(Job(course.assignment), 2) as pool:
        (first, first_runs), (second, second_runs) = (course.run(each, MEDIAN) for each in pool.workers)
    assert second == first
    assert (first_runs, second_runs) == (3, 2)
