import hashlib

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import grader
from grader import Goal, assert_meets, inplace
from irlc.problems.bonus_testbed import optimist_regrets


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
    [([1, 3, 3, 2], 0.4, [0.1, 0.4, 0.4, 0.1]), ([-2, -1], 0.2, [0.1, 0.9]), ([0, 0], 0.0, [0.5, 0.5])],
)
def test_probabilities(student, Q, epsilon, expected):
    """The probability of each arm."""
    assert_close(student.epsilon_greedy_probabilities(np.array(Q, dtype=float), epsilon), expected)


@pytest.mark.question("epsilon_greedy")
def test_probabilities_of_integers(student):
    """Estimates that are integers."""
    assert_close(student.epsilon_greedy_probabilities(np.array([1, 3, 3, 2]), 0.4), [0.1, 0.4, 0.4, 0.1])


def draw(student, Q, epsilon, rng, draws):
    arms = [student.epsilon_greedy(np.array(Q, dtype=float), epsilon, rng) for _ in range(draws)]
    assert set(arms) <= set(range(len(Q))), "Return the number of an arm."
    return np.array(arms)


# A right answer fails each of the next two tests less than once in a million runs.
@pytest.mark.question("epsilon_greedy")
@pytest.mark.hint("Exploring picks among all k arms. `rng.integers(k)` gives 0 to k - 1, and never k.")
@pytest.mark.parametrize(
    ("Q", "epsilon", "expected"), [([1, 3, 2], 1.0, [0, 1, 2]), ([3, 1, 3, 3], 0.0, [0, 2, 3])]
)
def test_which_arms(student, rng, Q, epsilon, expected):
    """With ε = 1 every arm comes up, and with ε = 0 every best arm and no other."""
    assert np.unique(draw(student, Q, epsilon, rng, 40)).tolist() == expected


@pytest.mark.question("epsilon_greedy")
@pytest.mark.hint("Explore with probability ε, and then draw the arm with a new random number.")
def test_frequencies(student, rng):
    """With ε = 0.5, half of 200 draws go to the best of 41 arms, and a quarter to either side of it."""
    arms = draw(student, np.arange(41) == 20, 0.5, rng, 200)
    grader.assert_close(
        [np.mean(arms < 20), np.mean(arms == 20), np.mean(arms > 20)], [0.244, 0.512, 0.244], atol=0.18
    )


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


@pytest.mark.question("bonus")
@pytest.mark.parametrize(("k", "steps", "noise"), [(6, 600, 0.01), (10, 300, 100.0)])
def test_bonus(student, k, steps, noise):
    """1,000 bandits, with few arms and many pulls, and with many arms and few pulls."""
    bonus = student.exploration_bonus(np.arange(1.0, steps + 1), k, steps, noise)
    regrets = optimist_regrets(bonus, k, steps, noise, np.random.default_rng(0)) / (noise * k * np.log(steps))
    assert_meets(
        Goal("mean regret", regrets.mean(), full=0.9, zero=1.15),
        Goal("disasters", 100 * np.mean(regrets > 2.5), full=4, zero=8, unit="%"),
    )
