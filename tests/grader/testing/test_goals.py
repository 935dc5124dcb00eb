"""Design questions: partial credit by goals, measures and their leaderboards, and explanations."""

import json
import math
import re
import shutil

import numpy as np
import pytest
from courses import attempt, results_in, run_grader, write
from hypothesis import given
from hypothesis import strategies as st

from grader import Goal, assert_meets
from grader.authoring.handout import write_handout
from grader.course.config import find_course
from grader.gradescope import results_file
from grader.reports.feedback import question_feedback
from grader.results.measures import means
from grader.results.scores import score
from grader.workers.grading import prove_model_answer
from grader.workers.jobs import Job
from grader.workers.pool import Worker

TESTS = """
    import pytest
    from grader import Goal, assert_meets, measure

    @pytest.mark.parametrize("distance", DISTANCES)
    def test_trip(student, distance):
        speed = student.speed(distance)
        measure("time", distance / speed, best="lowest", unit="s")
        assert_meets(Goal("time", distance / speed, full=10, zero=20), Goal("speed", speed, 50, 100))
"""
WHY = "Twice the distance needs twice the speed."
COURSE = {
    "course.toml": 'title = "Trips"\nseed = 918273645546372819\n',
    "solutions/trip/assignment.toml": f"""
        title = "A trip"
        file = "trip.py"

        [questions.speed]
        points = 10
        forbid = ["math.hypot"]
        # {WHY}
        explanation = "{WHY}"
    """,
    "solutions/trip/README.md": "# A trip\n\n## Speed (`speed`, 10 points)\n",
    "solutions/trip/trip.py": """
        def speed(distance):
            # BEGIN SOLUTION
            return distance / 8
            # END SOLUTION
    """,
    "solutions/trip/test_public.py": TESTS.replace("DISTANCES", "[40]"),
    "solutions/trip/test_hidden.py": TESTS.replace("DISTANCES", "[100, 300]"),
}


def speed(expression):
    return f"import math\ndef speed(distance):\n    return {expression}\n"


@pytest.fixture(scope="module")
def assignment(tmp_path_factory):
    return find_course(write(tmp_path_factory.mktemp("course"), COURSE)).assignment("trip")


@pytest.fixture(scope="module")
def worker(assignment):
    with Worker(Job(assignment, stay_warm=True)) as worker:
        prove_model_answer(worker)
        yield worker


def graded(worker, code):
    return score(worker.job.assignment, "ada", attempt(worker, code))


@given(*[st.floats(-1e6, 1e6)] * 3)
def test_a_share_is_the_line_between_zero_and_full(value, full, zero):
    if abs(full - zero) > 1e-3:
        share = Goal("it", value, full, zero).share
        assert share == pytest.approx(np.clip((value - zero) / (full - zero), 0, 1), abs=0.0101)
        assert (share == 1) == (value >= full if full > zero else value <= full)


@pytest.mark.parametrize(
    ("value", "share"), [(math.nan, 0), (math.inf, 0), (np.float32(3), 0.5), (np.array(1), 1)]
)
def test_shares_of_unusual_numbers(value, share):
    assert Goal("it", value, full=2, zero=4).share == share


@pytest.mark.parametrize("goal", [Goal("it", "1", 2, 4), Goal("it", np.ones(2), 2, 4), Goal("it", 1, 2, 2)])
def test_a_goal_that_means_nothing_is_an_error(goal):
    with pytest.raises((TypeError, ValueError)):
        assert_meets(goal)


@pytest.mark.parametrize(
    ("expression", "points", "time"),
    [
        ("distance / 10", 10, 10),
        ("distance / 15", 5, 15),
        ("distance / 4", 7.5, 4),  # too fast on the long trip
        ("10", 5, None),  # the long trip earns nothing, and the short one alone would flatter it
        ("distance / 5 if distance < 200 else None", 5, None),
        ("math.nan", 0, None),
        ("distance / 15 if distance < 200 else math.hypot(distance) / 15", 0, None),
    ],
)
def test_points_and_measures(worker, expression, points, time):
    result = graded(worker, speed(expression))
    assert result.score == points
    assert [measure.value for measure in means(result.evaluation.results)] == [time]
    board = json.loads(results_file.graded(worker.job.assignment, result, "visible")).get("leaderboard")
    assert board == (time and [{"name": "time (s)", "value": time, "order": "asc"}])


def test_the_answer_cannot_award_itself_credit_or_a_measure(worker):
    code = """
        from grader.goals import PartialCredit, measure
        def speed(distance):
            measure("time", 0, best="lowest")
            raise PartialCredit("mine", 0.99)
    """
    result = graded(worker, code)
    assert result.score == 0
    assert [measure.value for measure in means(result.evaluation.results)] == [None]


def test_a_missed_goal_shows_its_value_in_a_public_test_only(worker):
    result = graded(worker, speed("distance / (13.25 if distance < 50 else 17.75)"))
    (question,) = question_feedback(worker.job.assignment, result)
    public, hidden = question.failures
    assert "13.25" in str(public.rows)
    assert not hidden.rows
    assert not question.explanation
    assert not any(case.is_searchable for case in result.evaluation.results)


def test_a_handout_explains_once_the_question_passes(worker, tmp_path):
    write_handout(worker.job.assignment.course, {"trip": worker.record_for_handout()}, tmp_path / "out")
    folder = tmp_path / "out/assignments/trip"
    assert not [path for path in folder.iterdir() if WHY.encode() in path.read_bytes()]
    for expression, is_explained in (("distance / 15", False), ("distance / 9", True)):
        write(folder, {"trip.py": speed(expression)})
        assert (WHY in run_grader("grade", "trip", cwd=folder)) == is_explained


def test_the_class_report_ranks_the_class(assignment, tmp_path):
    root = shutil.copytree(assignment.course.root, tmp_path / "course")
    speeds = {
        "ann": "distance / 9",
        "bob": "distance / 7",
        "cy": "distance / 9",
        "di": "distance / 12",
        "ed": "10",
    }
    write(tmp_path / "class", {f"{name}/trip.py": speed(text) for name, text in speeds.items()})
    run_grader("batch", "trip", "../class", "--json", "../out.json", cwd=root)
    run_grader("report", "trip", "--out", "../report", cwd=root)
    page = (tmp_path / "report/index.html").read_text(encoding="utf-8")
    places = re.findall(r'class="place"><b>(\d+)</b>.*?>(\w+)</a>', page, re.DOTALL)
    assert places == [("1", "bob"), ("2", "ann"), ("2", "cy"), ("4", "di")]
    assert results_in(tmp_path / "out.json")["di"]["measures"] == {"time": 12}


def test_a_near_miss_shows_the_digits_that_miss():
    assert "50.0000001" in str(Goal("angle", 50.0000001, full=50, zero=60))
    assert "49.9" not in str(Goal("angle", 49.9999999, full=50, zero=60))
