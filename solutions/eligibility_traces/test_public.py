from functools import partial
from itertools import cycle
from zlib import crc32

import numpy as np
import pytest

import grader
from grader import Goal, assert_meets, inplace, once
from irlc.models.features import TileCoder
from irlc.problems.table_env import TableEnv
from irlc.problems.valley import FeatureError, drive, fit_drive

assert_close = partial(grader.assert_close, rtol=1e-4, atol=1e-4)


@pytest.mark.question("weights")
@pytest.mark.parametrize(
    ("m", "lam", "expected"), [(4, 0.5, [0.5, 0.25, 0.125, 0.125]), (3, 0.8, [0.2, 0.16, 0.64])]
)
def test_weights(student, m, lam, expected):
    """The sheet's example, and one in which λ and 1 - λ differ."""
    assert_close(student.lambda_weights(m, lam), expected)


@pytest.mark.question("weights")
def test_weights_at_the_ends(student):
    """A single step, and λ = 0 and λ = 1 as floats and as integers."""
    assert_close(student.lambda_weights(1, 0.9), [1])
    for number in (float, int):
        assert_close(student.lambda_weights(3, number(0)), [1, 0, 0])
        assert_close(student.lambda_weights(3, number(1)), [0, 0, 1])


def example(terminated, lam=0.5):
    return np.array([8.0, 16.0, 32.0]), [0, 1, 0, 2], [1.0, 2.0, 4.0], terminated, 0.5, lam


# A truncated episode with integer rewards, in which γ and λ differ. It never visits state 4.
UNEVEN = np.array([1.5, -2.0, 0.5, 3.0, 7.0]), [2, 0, 2, 1, 3], [1, -2, 3, 2], False, 0.8, 0.25


@pytest.mark.question("lambda_returns")
@pytest.mark.parametrize(("terminated", "expected"), [(True, [6.25, 5, 4]), (False, [7.25, 9, 20])])
def test_lambda_returns(student, terminated, expected):
    """The sheet's example, terminated and truncated."""
    assert_close(student.lambda_returns(*example(terminated)), expected)


@pytest.mark.question("lambda_returns")
def test_uneven_returns(student):
    """An episode in which γ and λ differ, and whose rewards are integers."""
    assert_close(student.lambda_returns(*UNEVEN), [1.6672, -1.164, 2.68, 4.4])


@pytest.mark.question("lambda_returns")
def test_returns_at_the_ends(student):
    """λ = 0 gives the TD(0) targets, and λ = 1 the returns. A single step has only one target."""
    assert_close(student.lambda_returns(*example(True, 0.0)), [9, 6, 4])
    assert_close(student.lambda_returns(*example(True, 1.0)), [3, 4, 4])
    assert_close(student.lambda_returns(np.array([1.0, 2.5]), [0, 1], [3], False, 1, 0.5), [5.5])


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
    z, x = np.array([2.0, 1.0, 0.0]), np.array([1.0, 0.0, 0.0])
    assert_close(student.next_trace(inplace(z), inplace(x), 0.5, 0.5, replacing), expected)
    assert np.array_equal([z, x], [[2, 1, 0], [1, 0, 0]]), "The arrays that were passed in have been changed."


@pytest.mark.question("traces")
def test_matrix_of_traces(student):
    """Both kinds of trace in a matrix, with two marks that are integers."""
    z, x = np.array([[1.0, 0.5, 0.25], [0.0, 1.0, 0.75]]), np.array([[0, 0, 0], [1, 1, 0]])
    assert_close(student.next_trace(z, x, 0.5, 0.8, False), [[0.4, 0.2, 0.1], [1, 1.4, 0.3]])
    assert_close(student.next_trace(z, x, 0.5, 0.8, True), [[0.4, 0.2, 0.1], [1, 1, 0.3]])


@pytest.mark.question("views")
def test_forward_view(student):
    """The forward view in the sheet's example."""
    assert_close(student.forward_view(*example(True)), [[-1.75, 0, 0], [0, -11, 0], [-4, 0, 0]])


@pytest.mark.question("views")
def test_backward_view(student):
    """The backward view in the sheet's example."""
    assert_close(student.backward_view(*example(True)), [[1, 0, 0], [-2.5, -10, 0], [-4.25, -1, 0]])


@pytest.mark.question("views")
def test_uneven_views(student):
    """Both views of a truncated episode in which γ and λ differ, and whose rewards are integers."""
    forward = [[0, 0, 1.1672, 0, 0], [-2.664, 0, 0, 0, 0], [0, 0, 2.18, 0, 0], [0, 6.4, 0, 0, 0]]
    backward = [[0, 0, 1.7, 0, 0], [-3.1, 0, -0.62, 0, 0], [0.18, 0, 0.936, 0, 0], [0.256, 6.4, 1.3312, 0, 0]]
    assert_close(student.forward_view(*UNEVEN), forward)
    assert_close(student.backward_view(*UNEVEN), backward)


@pytest.mark.question("views")
def test_views_are_pure(student):
    """Both views leave the table unchanged."""
    check_pure(student.forward_view)
    check_pure(student.backward_view)


class UnseededEnv(TableEnv):
    exposed = ("unwrapped", "observation_space", "action_space", "n_states", "n_actions")

    def reset(self, *, seed=None, options=None):
        if seed is not None:
            raise ValueError("Call env.reset() without a seed. A seed would restart the random numbers.")
        return super().reset()


def corridor(time_limit=None):
    """0 → 1 → 2, and each step pays 1."""
    return UnseededEnv({s: {0: [(1.0, min(s + 1, 2), 1.0, s >= 1)]} for s in range(3)}, [1, 0, 0], time_limit)


def ring(time_limit):
    """Three states, from state 1 on. Action a leads 1 + a states further round, and pays 1 + s - 2a."""
    P = {s: {a: [(1.0, (s + 1 + a) % 3, 1 + s - 2 * a, False)] for a in range(3)} for s in range(3)}
    return UnseededEnv(P, [0, 1, 0], time_limit)


@pytest.mark.question("td_lambda")
@pytest.mark.parametrize(
    ("time_limit", "expected"), [(None, [2.125, 2.5, 8]), (1, [2.5, 4, 8]), (2, [2.125, 2.5, 8])]
)
def test_td_lambda(student, time_limit, expected):
    """The sheet's corridor: whole, cut short after one step, and terminated right at a time limit."""
    V = np.array([2.0, 4.0, 8.0])
    actual = student.td_lambda_episode(corridor(time_limit), lambda s: 0, inplace(V), 0.5, 0.5, 0.5)
    assert_close(actual, expected)
    assert np.array_equal(V, [2, 4, 8]), "The table that was passed in has been changed."


@pytest.mark.question("td_lambda")
def test_traces_accumulate(student):
    """Five steps between the states 1, 0, 1, 0, 1, 0, which pay 0, 1, 0, 1, 0. α, γ and λ all differ."""
    V = student.td_lambda_episode(ring(5), lambda s: s % 2, np.array([1.5, -2.0, 0.5]), 0.1, 0.8, 0.25)
    assert_close(V, [1.26409, -1.20713, 0.5])


# The experiments' results, as checksums of their first three digits, so that you cannot read them here.
STAYS = {
    (1, 0.9, 0.8): 2212294583,
    (2, 0.9, 0.5): 900027690,
    (4, 1, 0.9): 1599810536,
    (9, 0.8, 0.95): 1103783581,
}


@pytest.mark.question("overshoot")
def test_largest_step(student):
    """The prediction agrees with TD(λ), for stays of 1, 2, 4 and 9 steps."""
    predictions = {stay: float(student.largest_step(*stay)) for stay in STAYS}
    wrong = {stay: x for stay, x in predictions.items() if crc32(f"{x:.3g}".encode()) != STAYS[stay]}
    assert not wrong, f"The experiment disagrees with these predictions for (n, γ, λ): {wrong}"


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


@pytest.mark.question("sarsa_lambda")
def test_uneven_step(student):
    """A step in which α, γ and λ all differ, and whose features and target are integers."""
    w, z = np.array([[0.5, -1, 2], [1.5, 0.25, -3]]), np.array([[0.5, 0, 1], [0.25, 1, 0.75]])
    w, z = student.sarsa_lambda_step(w, z, np.array([1, 1, 0]), 1, 4, 0.1, 0.8, 0.25)
    assert_close(z, [[0.1, 0, 0.2], [1, 1, 0.15]])
    assert_close(w, [[0.5225, -1, 2.045], [1.725, 0.475, -2.96625]])


# A single grid with one tile for each of the states 0, 1 and 2.
ONE_PER_STATE = TileCoder(0, 2, tiles=2, tilings=1)


@pytest.mark.question("mountain_car")
@pytest.mark.parametrize(
    ("time_limit", "expected", "lengths"),
    [(2, [2.125, 2.5, 8], [2]), (None, [2, 1.75, 8], [2, 2]), (1, [2.5, 4, 8], [1])],
)
def test_corridor(student, time_limit, expected, lengths):
    """The sheet's corridor: one episode that terminates at a time limit, two, and one that is cut short."""
    w = np.array([[2.0, 4.0, 8.0]])
    new_w, actual_lengths = student.sarsa_lambda(
        corridor(time_limit), ONE_PER_STATE, lambda q: 0, inplace(w), len(lengths), 0.5, 0.5, 0.5
    )
    assert_close(new_w, [expected])
    assert list(actual_lengths) == lengths
    assert np.array_equal(w, [[2, 4, 8]]), "The weights that were passed in have been changed."


@pytest.mark.question("mountain_car")
def test_next_action_is_taken(student):
    """Two steps in a single state that pays -4, with `choose` returning 0, 1 and 2."""
    env = UnseededEnv({0: {a: [(1.0, 0, -4.0, False)] for a in range(3)}}, [1], time_limit=2)
    actions = cycle([0, 1, 2])
    w = np.array([[2.0, 0.0, 0.0], [4.0, 0.0, 0.0], [8.0, 0.0, 0.0]])
    w, _ = student.sarsa_lambda(env, ONE_PER_STATE, lambda q: next(actions), w, 1, 0.5, 0.5, 0.5)
    assert_close(w, [[-0.5, 0, 0], [2, 0, 0], [8, 0, 0]])


@pytest.mark.question("mountain_car")
def test_two_grids(student):
    """Two truncated episodes with two grids of tiles: the values that `choose` is given, and the weights."""
    actions, shown = cycle([1, 2, 0, 1, 0, 2, 1, 0]), []

    def choose(q):
        shown.append(q)
        return next(actions)

    coder, w = TileCoder(0, 2, 1, 2), np.array([[0.5, -1, 2, 1], [1.5, 0, -3, 2], [1, 2, -1, 0.5]])
    w, lengths = student.sarsa_lambda(ring(3), coder, choose, w, 2, 0.1, 0.8, 0.25)
    assert_close(shown[:4], [[1.5, 3.5, 1.5], [2.5, -1.5, 0], [2.5, -1.85, 0], [1.5, 2.76, 1.4]])
    assert_close(shown[4], [1.5708, 2.76566, 1.41416])
    assert_close(w[0], [0.77361, -1, 2.0708, 1.20281])
    assert_close(w[1:], [[1.13283, 0.09423, -3, 1.72706], [0.91416, 1.79947, -1.08584, 0.29947]])
    assert list(lengths) == [3, 3]


known_drive = once(drive)


@pytest.mark.question("features")
@pytest.mark.parametrize(("gravity", "share"), [(0.002, 0.04), (0.002, 0.07), (0.02, 0.04), (0.02, 0.07)])
def test_features(student, gravity, share):
    """The learned values are close to the true ones, in the gentlest and the steepest valley."""
    try:
        error = fit_drive(student.features, *known_drive(gravity, share * gravity), gravity).error
    except FeatureError as fault:
        raise AssertionError(str(fault)) from None
    assert_meets(Goal("error", error, full=0.12, zero=0.45))
