import hashlib

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import grader
from grader import Goal, assert_meets, inplace
from irlc.problems.bonus_testbed import standard_regrets


def assert_close(actual, expected):
    largest = np.abs(expected)[np.isfinite(expected)].max(initial=1)
    grader.assert_close(actual, expected, rtol=0, atol=1e-4 * largest)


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
    assert_close(N, [0, 3])


@pytest.mark.question("epsilon_greedy")
@pytest.mark.parametrize(
    ("Q", "epsilon", "expected"),
    [
        ([1, 3, 3, 2], 0.4, [0.1, 0.4, 0.4, 0.1]),
        ([-2, -1], 0.2, [0.1, 0.9]),
        ([0, 0], 0.0, [0.5, 0.5]),
    ],
)
def test_probabilities(student, Q, epsilon, expected):
    """The probability of each arm."""
    assert_close(student.epsilon_greedy_probabilities(np.array(Q, dtype=float), epsilon), expected)


@pytest.mark.question("epsilon_greedy")
@pytest.mark.hint("Only equal estimates tie. Compare them with ==, and not with `np.isclose`.")
def test_near_tie(student):
    """A tiny lead is still a lead."""
    assert_close(student.epsilon_greedy_probabilities(np.array([0, 1e-10]), 0.2), [0.1, 0.9])


@pytest.mark.question("epsilon_greedy")
def test_probabilities_of_integers(student):
    """Estimates that are integers."""
    assert_close(student.epsilon_greedy_probabilities(np.array([1, 3, 3, 2]), 0.4), [0.1, 0.4, 0.4, 0.1])


def draw(student, Q, epsilon, rng):
    arm = student.epsilon_greedy(Q, epsilon, rng)
    assert np.ndim(arm) == 0 and arm in range(len(Q)), "Return the number of one arm, as an integer."
    return int(arm)


def arms_drawn(student, Q, epsilon, rng):
    """The arms of at least 12 draws, which go on until three arms have come up."""
    arms = set()
    # One of three equally likely arms is missing from 45 draws once in 28 million runs.
    for draws in range(1, 46):
        arms.add(draw(student, Q, epsilon, rng))
        if draws >= 12 and len(arms) >= 3:
            break
    return sorted(arms)


def check_frequencies(student, Q, rng):
    """Wald's sequential test, of how often ε = 0.5 draws an arm below the best, the best, and one above."""
    best = Q.argmax()
    right = 0.5 * np.array([best, 1, len(Q) - 1 - best]) / len(Q) + [0, 0.5, 0]
    wrong = np.array([[0.13, 0.74, 0.13], [0.36, 0.28, 0.36], [0.45, 0.5, 0.05], [0.05, 0.5, 0.45]])
    evidence, counts, log_odds = np.log(wrong / right), np.zeros(3, dtype=int), 0.0
    # Draw until the likeliest wrong shares are ruled out, or proved. A right answer fails once in two
    # million runs, and one with those wrong shares passes once in a thousand.
    while -7 < log_odds < 16:
        counts[1 + np.sign(draw(student, Q, 0.5, rng) - best)] += 1
        log_odds = max((evidence @ counts).tolist())
    if log_odds > 0:
        pytest.fail(
            f"Of {counts.sum()} draws, {counts[0]} were below the best arm, {counts[1]} on it and "
            f"{counts[2]} above it. The shares should be near {right.round(2).tolist()}."
        )


@pytest.mark.question("epsilon_greedy")
@pytest.mark.hint("Exploring picks among all k arms. `rng.integers(k)` gives 0 to k - 1, and never k.")
@pytest.mark.parametrize(
    ("Q", "epsilon", "expected"), [([1, 3, 2], 1.0, [0, 1, 2]), ([3, 1, 3, 2, 0, 3], 0.0, [0, 2, 5])]
)
def test_which_arms(student, rng, Q, epsilon, expected):
    """With ε = 1 every arm comes up, and with ε = 0 every best arm and no other."""
    assert arms_drawn(student, np.array(Q, dtype=float), epsilon, rng) == expected


@pytest.mark.question("epsilon_greedy")
@pytest.mark.hint("Explore with probability ε, and then draw the arm with a new random number.")
def test_frequencies(student, rng):
    """With ε = 0.5, half of the draws go to the best of 41 arms, and a quarter to either side of it."""
    check_frequencies(student, np.eye(41)[20], rng)


@pytest.mark.question("epsilon_greedy")
@pytest.mark.hint("Draw from the generator `rng` that you are given, and from nothing else.")
def test_uses_the_generator(student):
    """Equal generators give equal arms, and different generators do not."""
    Q = np.arange(40.0) % 2
    first, second = (
        [student.epsilon_greedy(Q, 0.5, np.random.default_rng(s)) for s in range(16)] for _ in "12"
    )
    assert first == second
    assert len(set(first)) > 1


@pytest.mark.question("ucb")
def test_scores(student):
    """The sheet's example."""
    Q, N = np.array([1.0, 2.0]), np.array([1, 4])
    assert_close(student.ucb_scores(Q, N, 6, 2.0), [3.677132, 3.338566])


@pytest.mark.question("ucb")
@pytest.mark.parametrize(("c", "expected"), [(0.5, 1), (1.5, 2), (4.0, 0)])
def test_choice(student, c, expected):
    """As c grows, the choice moves from the best estimate to the least tried arm."""
    assert student.ucb(np.array([-3.0, -1.0, -1.5]), np.array([1, 16, 3]), 21, c) == expected


@pytest.mark.question("ucb")
def test_scores_of_integers(student):
    """The sheet's example, typed as integers."""
    assert_close(student.ucb_scores(np.array([1, 2]), np.array([1, 4]), 6, 2), [3.677132, 3.338566])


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
def test_softmax_far_apart(student):
    """Preferences that lie 2000 apart."""
    assert_close(student.softmax(np.array([-1000.0, 1000.0, 1000.0])), [0, 0.5, 0.5])


@pytest.mark.question("gradient")
def test_gradient_step(student):
    """The sheet's example."""
    H = np.log([1, 3])
    assert_close(student.gradient_step(inplace(H), 0, 5.0, 1.0, 0.1), [0.3, np.log(3) - 0.3])
    assert_array_equal(H, np.log([1, 3]), "Leave H unchanged, both here and in `softmax`.")


@pytest.mark.question("gradient")
def test_gradient_step_of_integers(student):
    """Preferences that are integers, and a last arm that pays less than the baseline."""
    assert_close(student.softmax(np.array([2, 2, 2, 2])), [0.25] * 4)
    assert_close(student.gradient_step(np.array([2, 2, 2, 2]), 3, 1, 3, 0.5), [2.25, 2.25, 2.25, 1.25])


@pytest.mark.question("regret")
@pytest.mark.parametrize(
    ("q_star", "actions", "expected"),
    [
        ([1, 4, 2], [0, 1, 2, 2], [3, 3, 5, 7]),
        ([[1, 2], [5, 2], [0, 3]], [0, 1, 1], [1, 4, 4]),
        ([-0.5, -1.25, -3], [1, 2, 1], [0.75, 3.25, 4]),
        ([[-1, -2.5], [-4, -0.25]], [1, 0], [1.5, 5.25]),
    ],
)
def test_regret(student, q_star, actions, expected):
    """The sheet's examples, and fixed and drifting values with as many pulls as arms."""
    assert_close(student.cumulative_regret(np.array(q_star), np.array(actions)), expected)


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


@pytest.mark.question("play")
def test_defaults(student):
    """By default the estimates start at 0 and are means. Each pull pays something new."""
    payouts, seen = [0.5, -1.25, 3.75, 2.5], []

    def choose(Q, N, t):
        seen.append([*Q])
        return [0, 2, 2, 1][len(seen) - 1]

    unpaid = iter(payouts)
    actions, rewards = student.play(lambda a: next(unpaid, np.nan), choose, 3, 4)
    assert_close(actions, [0, 2, 2, 1])
    assert_close(rewards, payouts)
    assert_close(seen, [[0, 0, 0], [0.5, 0, 0], [0.5, 0, -1.25], [0.5, 0, 1.25]])


def digest(value):
    """Stands in for a number, so that this file does not give the prediction away."""
    return hashlib.sha256(f"{value:.3f}".encode()).hexdigest()[:8]


@pytest.mark.question("slope")
def test_slope(student):
    """Your prediction for three bandits, to three decimals."""
    for q_star, epsilon, expected in [
        ([1, 4, 2, 0], 0.2, "627f1fba"),
        ([-1.5, -0.5, -4.0], 0.5, "7d40da9b"),
        ([2.5, 0.5, 3.0, 1.0, 0.0], 0.05, "7eb552b2"),
    ]:
        slope = student.predict_slope(np.array(q_star), epsilon)
        if digest(float(slope)) != expected:
            pytest.fail(f"With the true values {q_star} and ε = {epsilon}, the slope is not {slope:.3f}.")


def bonus_goals(regrets):
    return (
        Goal("mean regret", regrets.mean(), full=0.9, zero=1.15),
        Goal("disasters", 100 * np.mean(regrets > 2.5), full=4, zero=8, unit="%"),
    )


@pytest.mark.question("bonus")
def test_bonus(student):
    """The mean regret and the disasters in 1,500 bandits, with σ = 0.01, 1 and 100."""
    assert_meets(*bonus_goals(standard_regrets(student.exploration_bonus)))
