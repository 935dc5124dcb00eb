"""pandas values and figures cross as plain pytest would see them, and hollow ones earn nothing."""

from pathlib import Path
from textwrap import dedent

import frames
import pandas as pd
import pytest
from courses import attempt, course_with_a_question_per_test
from decoding import encoded
from messages import mentions

from grader.sandbox.boundary.outputs import Observation, Output, same_outputs
from grader.workers.jobs import Job
from grader.workers.pool import Worker

MODEL = dedent("""
    import matplotlib.pyplot as plt, numpy as np, pandas as pd

    def same(value): return value
    def adults(people): return people[people["age"] >= 18]
    def doubled(ages): return 2.0 * ages
    def named(ages): return ages.rename("age")
    def tidy(people):
        people.dropna(inplace=True)
        people["older"] = people["age"] + 1
    def draw(ys): plt.plot(ys); plt.title("Growth")
    def figure(ys):
        figure, axes = plt.subplots()
        axes.bar(range(len(ys)), ys)
        return figure
""")
TESTS = Path(frames.__file__).read_text(encoding="utf-8") + dedent("""
    import matplotlib.pyplot as plt
    from pandas.testing import assert_frame_equal

    def people(): return pd.DataFrame({"name": ["Al", "Bo", "Cy"], "age": [30, 9, 41]})

    def test_there_and_back(student):
        for value in samples():
            assert_identical(student.same(value), value)

    def test_no_children(student): assert not np.any(student.adults(people())["age"] < 18)
    def test_adults(student): assert_frame_equal(student.adults(people()), people().iloc[[0, 2]])
    def test_doubled(student): assert (abs(student.doubled(pd.Series([1, 2])) - [2, 4]) < 1e-9).all()
    def test_total(student): assert abs(student.doubled(pd.Series([1, 2])) - [2, 4]).sum() < 1e-9
    def test_named(student): assert student.named(pd.Series([1])).name.startswith("age")

    def test_in_place(student):
        table = pd.DataFrame({"age": [1, None, 3]})
        student.tidy(inplace(table))
        assert_frame_equal(table, pd.DataFrame({"age": [1.0, 3], "older": [2.0, 4]}, index=[0, 2]))

    def test_imported():
        from stats import adults, tidy
        adults(table := people())
        assert_frame_equal(table, people())
        tidy(table)
        assert table["older"].tolist() == [31, 10, 42]

    def test_figure(student):
        figure = student.figure([3, 1])
        assert isinstance(figure, plt.Figure) and isinstance(figure.axes[0], plt.Axes)
        assert [bar.get_height() for bar in figure.axes[0].patches] == [3, 1]
        plt.close(figure)
        assert not plt.get_fignums()

    def test_drawn(student):
        plt.figure()
        student.draw([5, 5])
        assert_allclose(plt.gca().get_lines()[0].get_xydata()[:, 1], 5)
        assert (len(plt.gca().lines), plt.gcf().axes[0].get_title()) == (1, "Growth")
        plt.clf()
        student.draw([6])
        assert len(plt.gca().lines) == 1

    def test_against_own_drawing(student):
        student.draw([5, 7])
        theirs = plt.gca()
        plt.plot([5, 7])
        assert type(plt.gca()) is plt.Axes
        assert_allclose(theirs.lines[-1].get_xydata(), plt.gca().lines[-1].get_xydata())
""")
AGREEABLE = "type('Yes', (), {'startswith': lambda self, text: True})()"


@pytest.fixture(scope="module")
def worker(tmp_path_factory):
    assignment = course_with_a_question_per_test(tmp_path_factory.mktemp("course"), TESTS, MODEL)
    with Worker(Job(assignment, foreign=True, confined=True, stay_warm=True)) as started:
        yield started


def failures(worker, change, test=None):
    """The round trip, which takes longest, ends at once."""
    results = attempt(worker, f"{MODEL}\nsame = None\n{change}", question=test).results
    return {r.case.question: r for r in results if not r.passed and r.case.question != "there_and_back"}


def test_right_code_passes(worker):
    assert [result for result in attempt(worker, MODEL).results if not result.passed] == []


@pytest.mark.parametrize(
    ("test", "change"),
    [
        ("no_children", "adults = lambda people: people.iloc[:0]"),
        ("doubled", "doubled = lambda ages: pd.Series([2, None], dtype='Float64')"),
        ("total", "doubled = lambda ages: ages * np.nan"),
        ("named", f"named = lambda ages: pd.Series([1], name={AGREEABLE})"),
        ("drawn", "draw = lambda ys: (plt.plot([]), plt.title('Growth'))"),
    ],
)
def test_a_hollow_result_fails(worker, test, change):
    assert failures(worker, change, test)[test].kind.startswith("it ")


def test_wrong_code_fails(worker):
    change = "adults = lambda p: p\ntidy = lambda p: p.dropna()\ndraw = lambda ys: plt.plot([0, 0])"
    assert set(failures(worker, change)) == {
        "no_children",
        "adults",
        "in_place",
        "imported",
        "drawn",
        "against_own_drawing",
    }


@pytest.mark.parametrize(
    ("result", "told"),
    [
        ("p", ["2 rows", 3, "row 1"]),
        ("p.iloc[[0, 2], :1]", ["column 'age'", "missing"]),
        ("p.iloc[[2, 0]]", ["order", "position 0", "expected 0", "got 2"]),
        ("p.iloc[[0, 2]].replace(41, 42)", ["row 2", "column 'age'", "expected 41", "got 42"]),
        ("p.iloc[[0, 2]].astype({'age': float})", ["float64"]),
        ("p['age']", ["DataFrame", "Series"]),
    ],
)
def test_feedback_says_where_two_frames_differ(worker, result, told):
    detail = failures(worker, f"adults = lambda p: {result}", "adults")["adults"].detail
    assert mentions(detail.comparison.difference or detail.message, *told)
    assert detail.comparison.expected == "pd.DataFrame({'name': ['Al', 'Cy'], 'age': [30, 41]}, index=[0, 2])"


def test_a_known_mistake_is_matched_by_labels_and_entries():
    def observed(frame):
        return Observation(False, False, [Output("f", encoded(frame))], [])

    frame = pd.DataFrame({"x": range(1, 101), "name": "a"})
    others = (
        frame.assign(x=frame.x + 1e-12),
        frame.replace(50, 0),
        frame.set_axis(frame.x),
        frame.add_prefix("_"),
    )
    assert [same_outputs(observed(frame), observed(other)) for other in others] == [True, False, False, False]


def test_an_object_cannot_pass_for_a_frame_by_its_name(worker):
    fake = "type('Series', (), {'__module__': 'pandas', 'name': 'age', 'shape': (1,)})()"
    assert "named" in failures(worker, f"named = lambda ages: {fake}", "named")


def test_an_imported_function_that_changes_its_frame_is_seen(worker):
    change = "def adults(people):\n    people.drop(1, inplace=True)\n    return people"
    assert set(failures(worker, change)) == {"imported"}
