import numpy as np
import pytest

from grader import assert_close, inplace
from irlc.models.features import TileCoder
from irlc.problems.classics import CAR_HIGH, CAR_LOW, mountain_car
from irlc.problems.table_env import TableEnv


@pytest.mark.question("weights")
@pytest.mark.parametrize(
    ("m", "lam", "expected"),
    [(4, 0.5, [0.5, 0.25, 0.125, 0.125]), (3, 0.0, [1, 0, 0]), (3, 1.0, [0, 0, 1]), (1, 0.9, [1])],
)
def test_weights(student, m, lam, expected):
    """The sheet's example, the two ends of λ, and a single step."""
    assert_close(student.lambda_weights(m, lam), expected)


def example(terminated, lam=0.5):
    return np.array([8.0, 16.0, 32.0]), [0, 1, 0, 2], [1.0, 2.0, 4.0], terminated, 0.5, lam


@pytest.mark.question("lambda_returns")
@pytest.mark.parametrize(("terminated", "expected"), [(True, [6.25, 5, 4]), (False, [7.25, 9, 20])])
def test_lambda_returns(student, terminated, expected):
    """The sheet's example, terminated and truncated."""
    assert_close(student.lambda_returns(*example(terminated)), expected)


@pytest.mark.question("lambda_returns")
@pytest.mark.parametrize(("lam", "expected"), [(0.0, [9, 6, 4]), (1.0, [3, 4, 4])])
def test_lambda_at_its_ends(student, lam, expected):
    """λ = 0 gives the TD(0) targets, and λ = 1 the returns."""
    assert_close(student.lambda_returns(*example(True, lam)), expected)


def check_pure(function):
    V, *rest = example(True)
    function(inplace(V), *rest)
    assert np.array_equal(V, [8, 16, 32]), "The table that was passed in has been changed."


@pytest.mark.question("lambda_returns")
def test_returns_are_pure(student):
    """The table is left unchanged."""
    check_pure(student.lambda_returns)


@pytest.mark.question("traces")
@pytest.mark.parametrize(("replacing", "expected"), [(False, [1.5, 0.25, 0]), (True, [1, 0.25, 0])])
def test_traces(student, replacing, expected):
    """The sheet's example, accumulating and replacing."""
    z = np.array([2.0, 1.0, 0.0])
    assert_close(student.next_trace(inplace(z), np.array([1.0, 0.0, 0.0]), 0.5, 0.5, replacing), expected)
    assert np.array_equal(z, [2, 1, 0]), "The traces that were passed in have been changed."


@pytest.mark.question("traces")
def test_matrix_of_traces(student):
    """Replacing traces in a matrix, with two marks."""
    z, x = np.array([[1.0, 0.5], [0.0, 1.0]]), np.array([[0.0, 0.0], [1.0, 1.0]])
    assert_close(student.next_trace(z, x, 1.0, 0.8, True), [[0.8, 0.4], [1, 1]])


@pytest.mark.question("views")
def test_forward_view(student):
    """The forward view in the sheet's example."""
    assert_close(student.forward_view(*example(True)), [[-1.75, 0, 0], [0, -11, 0], [-4, 0, 0]])


@pytest.mark.question("views")
def test_backward_view(student):
    """The backward view in the sheet's example."""
    assert_close(student.backward_view(*example(True)), [[1, 0, 0], [-2.5, -10, 0], [-4.25, -1, 0]])


@pytest.mark.question("views")
def test_views_agree(student):
    """If that episode was truncated, the columns of both views add up to (11.25, -7, 0)."""
    assert_close(np.sum(student.forward_view(*example(False)), axis=0), [11.25, -7, 0])
    assert_close(np.sum(student.backward_view(*example(False)), axis=0), [11.25, -7, 0])


@pytest.mark.question("views")
def test_views_are_pure(student):
    """Both views leave the table unchanged."""
    check_pure(student.forward_view)
    check_pure(student.backward_view)


class UnseededEnv(TableEnv):
    exposed = ("observation_space", "action_space", "n_states", "n_actions")

    def reset(self, *, seed=None, options=None):
        if seed is not None:
            raise ValueError("Call env.reset() without a seed. A seed would restart the random numbers.")
        return super().reset()


def corridor(time_limit=None):
    """0 → 1 → 2, and each step pays 1."""
    return UnseededEnv({s: {0: [(1.0, min(s + 1, 2), 1.0, s >= 1)]} for s in range(3)}, [1, 0, 0], time_limit)


@pytest.mark.question("td_lambda")
@pytest.mark.parametrize(("time_limit", "expected"), [(None, [2.125, 2.5, 8]), (1, [2.5, 4, 8])])
def test_td_lambda(student, time_limit, expected):
    """The sheet's corridor, whole and with a time limit of one step."""
    V = np.array([2.0, 4.0, 8.0])
    actual = student.td_lambda_episode(corridor(time_limit), lambda s: 0, inplace(V), 0.5, 0.5, 0.5)
    assert_close(actual, expected)
    assert np.array_equal(V, [2, 4, 8]), "The table that was passed in has been changed."


@pytest.mark.question("td_lambda")
def test_traces_accumulate(student):
    """Two steps in a single state that pays 4: the TD errors are 4 and 3, and the traces 1 and 1.25."""
    env = TableEnv({0: {0: [(1.0, 0, 4.0, False)]}}, [1], time_limit=2)
    assert_close(student.td_lambda_episode(env, lambda s: 0, np.zeros(1), 0.5, 0.5, 0.5), [3.875])


@pytest.mark.question("sarsa_lambda")
def test_step(student):
    """The sheet's example."""
    w, z = np.array([[1.0, 2.0], [3.0, 4.0]]), np.array([[1.0, 0.0], [1.0, 1.0]])
    new_w, new_z = student.sarsa_lambda_step(
        inplace(w), inplace(z), np.array([1.0, 0.0]), 1, 11.0, 0.5, 0.5, 0.5
    )
    assert_close(new_z, [[0.25, 0], [1, 0.25]])
    assert_close(new_w, [[2, 2], [7, 5]])
    assert np.array_equal([w, z], [[[1, 2], [3, 4]], [[1, 0], [1, 1]]]), "The arguments have been changed."


@pytest.mark.question("sarsa_lambda")
def test_first_step(student):
    """From zero traces, only the active features of the action taken change."""
    w, z = student.sarsa_lambda_step(
        np.ones((2, 3)), np.zeros((2, 3)), np.array([1.0, 0.0, 1.0]), 0, 4.0, 0.25, 1.0, 0.9
    )
    assert_close(z, [[1, 0, 1], [0, 0, 0]])
    assert_close(w, [[1.5, 1, 1.5], [1, 1, 1]])


# A single grid with one tile for each of the states 0, 1 and 2.
ONE_PER_STATE = TileCoder(0, 2, tiles=2, tilings=1)


@pytest.mark.question("mountain_car")
@pytest.mark.parametrize(
    ("time_limit", "expected", "lengths"),
    [(None, [2.125, 2.5, 8], [2]), (None, [2, 1.75, 8], [2, 2]), (1, [2.5, 4, 8], [1])],
)
def test_corridor(student, time_limit, expected, lengths):
    """The sheet's corridor: one episode, two, and one with a time limit of one step."""
    w = np.array([[2.0, 4.0, 8.0]])
    new_w, actual_lengths = student.sarsa_lambda(
        corridor(time_limit), ONE_PER_STATE, lambda q: 0, inplace(w), len(lengths), 0.5, 0.5, 0.5
    )
    assert_close(new_w, [expected])
    assert list(actual_lengths) == lengths
    assert np.array_equal(w, [[2, 4, 8]]), "The weights that were passed in have been changed."


@pytest.mark.question("mountain_car")
def test_next_action_is_taken(student):
    """Two steps in a single state that pays -4, with `choose` returning 0, 1 and 0."""
    env = TableEnv({0: {a: [(1.0, 0, -4.0, False)] for a in (0, 1)}}, [1], time_limit=2)
    actions = iter([0, 1])
    w = np.array([[2.0, 0.0, 0.0], [4.0, 0.0, 0.0]])
    w, _ = student.sarsa_lambda(env, ONE_PER_STATE, lambda q: next(actions, 0), w, 1, 0.5, 0.5, 0.5)
    assert_close(w, [[-1, 0, 0], [0, 0, 0]])


@pytest.mark.question("mountain_car")
@pytest.mark.stochastic
def test_climbs(student, rng):
    """After ten episodes the car typically reaches the goal in under 350 steps."""
    car, coder = mountain_car(time_limit=1000), TileCoder(CAR_LOW, CAR_HIGH)
    car.reset(seed=int(rng.integers(2**32)))
    w = np.zeros((3, coder.size))
    _, lengths = student.sarsa_lambda(car, coder, lambda q: int(np.argmax(q)), w, 21, 0.5 / 8, 1.0, 0.9)
    # This median is 158 ± 16 for a right answer, and was at most 250 in 10,000 runs.
    assert np.median(lengths[10:]) < 350
