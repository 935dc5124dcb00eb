"""A known mistake is named by what the code does, and only then."""

import pytest
from courses import MODEL, STATISTICS, answer, attempt, statistics_course
from messages import naming

from grader.authoring.handout import write_handout
from grader.course.config import find_course
from grader.course.mistakes import KnownMistakes
from grader.errors import GraderError
from grader.workers.jobs import Job
from grader.workers.pool import Worker

MISTAKES = "solutions/stats/mistakes.py"
MEDIAN = "import numpy as np\nreturn np.sort(numbers)[len(numbers) // 2] * (1 + 1e-12)"


@pytest.fixture(scope="module", params=["clone", "batch", "handout"])
def worker(request, tmp_path_factory):
    assignment = statistics_course(tmp_path_factory.mktemp("course"))
    if request.param == "handout":
        folder = tmp_path_factory.mktemp("handout")
        with Worker(Job(assignment)) as recorder:
            write_handout(assignment.course, {"stats": recorder.record_for_handout()}, folder)
        assignment = find_course(folder).assignment("stats")
    with Worker(
        Job(assignment, foreign=request.param == "batch", confined=request.param == "batch")
    ) as started:
        yield started


def test_a_mistake_written_differently_is_named(worker):
    assert attempt(worker, answer(mean=MEDIAN)).mistakes == {"mean": ("You return the median.",)}


def test_a_mistake_in_a_method_is_named(worker):
    code = MODEL.replace("max(self.seen)", "list(reversed(self.seen))[0]")
    assert attempt(worker, code).mistakes == {"tally": ("You return the latest number.",)}


@pytest.mark.parametrize(
    "body", ["return sum(numbers)", "return sorted(numbers)[1] + 0.001", "1 / 0", "pass"]
)
def test_another_wrong_answer_is_not(worker, body):
    assert attempt(worker, answer(mean=body)).mistakes == {}


def test_agreeing_on_some_cases_is_not_enough(tmp_path):
    with Worker(Job(statistics_course(tmp_path))) as worker:
        assert attempt(worker, answer(mean=f"if len(numbers) == 101: return 0\n{MEDIAN}")).mistakes == {}


def test_equal_outputs_have_equal_fingerprints(worker):
    codes = (MEDIAN, "return sorted(numbers)[len(numbers) // 2]", "return 0")
    first, second, other = (attempt(worker, answer(mean=code)).fingerprints for code in codes)
    assert first == second != other
    assert list(first) == ["mean"]


def test_random_cases_need_not_agree(tmp_path):
    tests = (
        STATISTICS["solutions/stats/test_hidden.py"]
        + """
        @pytest.mark.question("mean")
        def test_noise(student, rng):
            assert 0 < student.draw(rng) < 1
    """
    )
    model = MODEL + "def draw(rng):\n    return rng.random()\n"
    changes = {"solutions/stats/test_hidden.py": tests, "solutions/stats/stats.py": model}
    with Worker(Job(statistics_course(tmp_path, changes))) as worker:
        code = answer(mean=MEDIAN) + "def draw(rng):\n    return rng.random(2)[1]\n"
        assert attempt(worker, code).mistakes == {"mean": ("You return the median.",)}


def test_a_mistake_may_use_helpers_and_the_right_definition(tmp_path):
    mistakes = """
        import math
        from grader import mistake
        from stats import mean

        SHIFT = 10

        def spread(number):
            return math.floor(number) + SHIFT

        @mistake("mean", replaces="mean", hint="Rounded.")
        def rounded(numbers):
            return spread(mean(numbers))
    """
    known = KnownMistakes(statistics_course(tmp_path, {MISTAKES: mistakes}))
    namespace = {"total": sum}
    exec(known.source(known.all[0]).replace("from toolbox.given import total", ""), namespace)
    assert (namespace["mean"]([1, 2]), namespace["spread"]([1, 4])) == (11, 3)


def test_a_mistake_must_replace_something(tmp_path):
    known = KnownMistakes(
        statistics_course(tmp_path, {MISTAKES: STATISTICS[MISTAKES].replace(".largest", ".big")})
    )
    with pytest.raises(GraderError, match=naming("'Tally.big'", "stats.py")):
        known.source(known.all[2])
