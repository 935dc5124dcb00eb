import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from grader import assert_close, inplace


@pytest.mark.question("estimates")
@pytest.mark.parametrize(("alpha", "expected"), [(None, [3, 5]), (0.5, [4, 5])])
def test_one_update(student, alpha, expected):
    """The sheet's example."""
    Q, N = np.array([2.0, 5.0]), np.array([3, 1])
    student.update_estimate(inplace(Q), inplace(N), 0, 6.0, alpha)
    assert_close(Q, expected)
    assert_close(N, [4, 1])


@pytest.mark.question("estimates")
def test_mean_forgets_the_start(student):
    """After the rewards 1, 2 and 6 the estimate is their mean, whatever it was at first."""
    Q, N = np.array([9.0, 9.0]), np.array([0, 0])
    for r in [1.0, 2.0, 6.0]:
        student.update_estimate(inplace(Q), inplace(N), 1, r)
    assert_close(Q, [9, 3])


@pytest.mark.question("epsilon_greedy")
@pytest.mark.parametrize(
    ("Q", "epsilon", "expected"),
    [([1, 3, 3, 2], 0.4, [0.1, 0.4, 0.4, 0.1]), ([-2, -1], 0.2, [0.1, 0.9]), ([0, 0], 0.0, [0.5, 0.5])],
)
def test_probabilities(student, Q, epsilon, expected):
    """The probability of each arm."""
    assert_close(student.epsilon_greedy_probabilities(np.array(Q, dtype=float), epsilon), expected)


@pytest.mark.question("epsilon_greedy")
@pytest.mark.hint("Exploring picks among all the arms, the best included. Exploiting breaks ties at random.")
def test_frequencies(student, rng):
    """In 600 draws, the arms come up about as often as they should."""
    arms = [student.epsilon_greedy(np.array([1.0, 3, 3, 2]), 0.4, rng) for _ in range(600)]
    assert set(arms) <= {0, 1, 2, 3}, "Return the number of an arm."
    # 0.11 is 5.5 standard deviations or more: a correct answer fails less than once in a million runs.
    assert_allclose([arms.count(a) / 600 for a in range(4)], [0.1, 0.4, 0.4, 0.1], atol=0.11)


@pytest.mark.question("ucb")
def test_scores(student):
    """The sheet's example."""
    Q, N = np.array([1.0, 2.0]), np.array([1, 4])
    assert_allclose(student.ucb_scores(Q, N, 6, 2.0), [3.677132, 3.338566], atol=1e-5)
    assert student.ucb(Q, N, 6, 2.0) == 0


@pytest.mark.question("ucb")
@pytest.mark.parametrize(("N", "t", "expected"), [([0, 0], 1, [np.inf, np.inf]), ([3, 0], 4, [7, np.inf])])
def test_untried_arms(student, N, t, expected):
    """An untried arm scores infinity, even at t = 1 and with c = 0."""
    assert_close(student.ucb_scores(np.array([7.0, -1.0]), np.array(N), t, 0.0), expected)


@pytest.mark.question("ucb")
def test_ucb_changes_nothing(student):
    """Choosing an arm leaves the estimates and counts unchanged."""
    Q, N = np.array([1.0, 2.0]), np.array([3, 0])
    student.ucb_scores(inplace(Q), inplace(N), 4, 2.0)
    assert student.ucb(inplace(Q), inplace(N), 4, 2.0) == 1
    assert_array_equal(Q, [1, 2], "Leave Q unchanged.")
    assert_array_equal(N, [3, 0], "Leave N unchanged.")


@pytest.mark.question("gradient")
@pytest.mark.parametrize("shift", [0, 1000, -1000])
def test_softmax(student, shift):
    """Adding a number to all the preferences changes nothing."""
    assert_close(student.softmax(np.log([1, 3]) + shift), [0.25, 0.75])


@pytest.mark.question("gradient")
def test_gradient_step(student):
    """The sheet's example."""
    H = np.log([1, 3])
    assert_close(student.gradient_step(inplace(H), 0, 5.0, 1.0, 0.1), [0.3, np.log(3) - 0.3])
    assert_array_equal(H, np.log([1, 3]), "Leave H unchanged, both here and in `softmax`.")


@pytest.mark.question("regret")
@pytest.mark.parametrize(
    ("q_star", "actions", "expected"),
    [([1, 4, 2], [0, 1, 2, 2], [3, 3, 5, 7]), ([[1, 2], [5, 2], [0, 3]], [0, 1, 1], [1, 4, 4])],
)
def test_regret(student, q_star, actions, expected):
    """The sheet's examples: fixed and drifting values."""
    assert_close(student.cumulative_regret(np.array(q_star, dtype=float), np.array(actions)), expected)


@pytest.mark.question("play")
@pytest.mark.parametrize(("initial", "alpha", "expected"), [(0, None, [0] * 5), (5, 0.5, [0, 1, 1, 1, 1])])
def test_greedy_play(student, initial, alpha, expected):
    """The sheet's example: only the optimist finds the better arm."""
    pays = [1.0, 3.0]
    actions, rewards = student.play(
        lambda a: pays[a], lambda Q, N, t: int(np.argmax(Q)), 2, 5, initial, alpha
    )
    assert_close(actions, expected)
    assert_close(rewards, [pays[a] for a in expected])


@pytest.mark.question("play")
def test_what_choose_sees(student):
    """`choose` sees t = 1, 2, 3, with the estimates and counts so far."""
    seen = []

    def choose(Q, N, t):
        seen.append([t, *Q, *N])
        return 1

    student.play(lambda a: 2.0, choose, 2, 3, 5, 0.5)
    assert_close(seen, [[1, 5, 5, 0, 0], [2, 5, 3.5, 0, 1], [3, 5, 2.75, 0, 2]])
