import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.special import softmax
from test_public import arms_drawn, assert_close, bonus_goals, check_frequencies

import grader
from grader import assert_meets, inplace, measure, once
from irlc.problems.bandits import Bandit, ten_armed_testbed
from irlc.problems.bonus_testbed import standard_regrets
from irlc.rl.bandits import EpsilonGreedyBandit, preference_step, upper_confidence_bounds
from irlc.rl.rules import epsilon_greedy_probabilities
from irlc.rl.testbed import run_testbed


def reference_agent(k, initial, alpha):
    return EpsilonGreedyBandit(ten_armed_testbed(arms=k), initial=initial, alpha=alpha, seed=0)


def estimates_with_ties(rng, k, ties):
    Q = rng.normal(-3, 1, size=k)
    Q[rng.choice(k, ties, replace=False)] = Q.max() + 0.01
    return Q


@pytest.mark.question("estimates")
@pytest.mark.weight(2)
@pytest.mark.parametrize(("initial", "alpha"), [(0, None), (5, None), (5, 0.3)])
def test_estimates(student, rng, initial, alpha):
    """The estimates along 10 pulls, as means and with a constant step size."""
    Q, N, agent = np.full(3, float(initial)), np.zeros(3, dtype=int), reference_agent(3, initial, alpha)
    for a, r in zip(rng.permutation(np.arange(10) % 3).tolist(), rng.normal(size=10).tolist(), strict=True):
        student.update_estimate(inplace(Q), inplace(N), a, r, alpha)
        agent.learn(0, a, r, 0, True, False)
        assert_close(Q, agent.Q[:, 0])


@pytest.mark.question("estimates")
def test_counts(student, rng):
    """Each pull is counted, with and without a constant step size."""
    Q, N, arms = np.zeros(4), np.ones(4, dtype=int), rng.integers(4, size=4).tolist()
    for a, alpha in zip(arms, [None, 0.1] * 2, strict=True):
        student.update_estimate(inplace(Q), inplace(N), a, 1.0, alpha)
    assert_close(N, 1 + np.bincount(arms, minlength=4))


@pytest.mark.question("epsilon_greedy")
@pytest.mark.parametrize(("k", "ties"), [pytest.param(10, 1, marks=pytest.mark.weight(4)), (7, 3), (4, 4)])
def test_probabilities(student, rng, k, ties):
    """The probability of each arm, with one best arm and with several."""
    Q = estimates_with_ties(rng, k, ties)
    for epsilon in [rng.uniform(0.05, 0.4), 0.0, 1.0]:
        expected = epsilon_greedy_probabilities(Q.tolist(), epsilon)
        assert_close(student.epsilon_greedy_probabilities(Q, epsilon), expected)


@pytest.mark.question("epsilon_greedy")
def test_probabilities_of_integers(student, rng):
    """Estimates that are integers."""
    Q = rng.permutation(5)
    assert_close(student.epsilon_greedy_probabilities(Q, 0.3), epsilon_greedy_probabilities(Q.tolist(), 0.3))


@pytest.mark.question("epsilon_greedy")
def test_near_tie(student, rng):
    """A tiny lead is still a lead."""
    Q = rng.permutation(4) * 1e-10
    assert_close(student.epsilon_greedy_probabilities(Q, 0.3), epsilon_greedy_probabilities(Q.tolist(), 0.3))


@pytest.mark.question("epsilon_greedy")
@pytest.mark.weight(2)
@pytest.mark.parametrize(("k", "ties", "epsilon"), [(3, 1, 1.0), (9, 3, 0.0)])
@pytest.mark.hint("Exploring picks among all the arms, the best included. Exploiting breaks ties at random.")
def test_which_arms(student, rng, k, ties, epsilon):
    """With ε = 1 every arm comes up, and with ε = 0 every best arm and no other."""
    Q = np.array([-2.0, -1.0, -3.0]) + rng.normal() if ties == 1 else estimates_with_ties(rng, k, ties)
    expected = np.flatnonzero(epsilon_greedy_probabilities(Q.tolist(), epsilon))
    assert arms_drawn(student, Q, epsilon, rng) == expected.tolist()


@pytest.mark.question("epsilon_greedy")
@pytest.mark.weight(2)
@pytest.mark.hint("Explore with probability ε, and then draw the arm with a new random number.")
def test_frequencies(student, rng):
    """The best arm, those below it and those above it are drawn as often as they should be."""
    Q = rng.uniform(-3, -2, size=41)
    Q[rng.integers(19, 22)] = -1
    check_frequencies(student, Q, rng)


@pytest.mark.question("epsilon_greedy")
@pytest.mark.weight(3)
@pytest.mark.hint("Draw from the generator `rng` that you are given, and from nothing else.")
def test_uses_the_generator(student, rng):
    """Equal generators give equal arms, and different generators do not."""
    Q, seeds = estimates_with_ties(rng, 40, 20), rng.integers(2**32, size=20)
    first, second = ([student.epsilon_greedy(Q, 0.5, np.random.default_rng(s)) for s in seeds] for _ in "12")
    assert first == second
    assert len(set(first)) > 1


@pytest.mark.question("ucb")
@pytest.mark.parametrize(
    "N", [pytest.param([1, 2, 30, 7, 4], marks=pytest.mark.weight(5)), [3, 0, 1, 0, 9], [0, 0, 0, 0, 0]]
)
def test_scores(student, rng, N):
    """The scores when all, some and none of the arms have been tried."""
    Q, N = rng.normal(size=5), rng.permutation(N)
    for c in [rng.uniform(1.5, 3), 0.0]:
        t = int(N.sum()) + 1
        assert_close(student.ucb_scores(Q, N, t, c), upper_confidence_bounds(Q, N, t, c))


@pytest.mark.question("ucb")
def test_scores_of_integers(student, rng):
    """Estimates and a c that are integers."""
    Q, N = rng.integers(-5, 5, size=4), rng.permutation([1, 2, 3, 5])
    assert_close(student.ucb_scores(Q, N, 12, 2), upper_confidence_bounds(Q, N, 12, 2))


@pytest.mark.question("ucb")
def test_ucb_changes_nothing(student, rng):
    """Choosing an arm leaves the estimates and counts unchanged."""
    Q, N = rng.normal(size=4), rng.permutation([3, 0, 1, 5])
    given = Q.copy(), N.copy()
    scores = student.ucb_scores(*map(inplace, given), 10, 2.0)
    assert student.ucb(*map(inplace, given), 10, 2.0) == N.argmin()
    assert all(map(np.array_equal, given, (Q, N))), "Leave Q and N unchanged."
    assert_close(scores, upper_confidence_bounds(Q, N, 10, 2.0))


@pytest.mark.question("ucb")
@pytest.mark.weight(3)
def test_ucb_choices(student, rng):
    """Along 25 pulls, the chosen arm always has the highest score."""
    Q, N = rng.normal(size=5), np.ones(5, dtype=int)
    for t in range(6, 31):
        a, scores = student.ucb(Q, N, t, 3.0), upper_confidence_bounds(Q, N, t, 3.0)
        assert a in np.flatnonzero(scores >= scores.max() - 1e-4).tolist()
        N[scores.argmax()] += 1


@pytest.mark.question("gradient")
@pytest.mark.weight(2)
@pytest.mark.parametrize("offsets", [[0], [1000, -1000, np.linspace(-1000, 1000, 6)]])
def test_softmax(student, rng, offsets):
    """The softmax of ordinary and of extreme preferences."""
    for offset in offsets:
        H = rng.normal(size=6) + offset
        assert_close(student.softmax(H), softmax(H))


@pytest.mark.question("gradient")
@pytest.mark.weight(4)
@pytest.mark.parametrize("advantage", [2, -1.5])
def test_gradient_step(student, rng, advantage):
    """One step for each arm, with a reward above and below the baseline."""
    H, baseline, alpha = rng.normal(size=5), rng.uniform(3, 5), rng.uniform(0.1, 0.5)
    for a in range(5):
        expected = preference_step(H[:, None], np.array([a]), advantage, alpha)[:, 0]
        assert_close(student.gradient_step(H.copy(), a, baseline + advantage, baseline, alpha), expected)


@pytest.mark.question("gradient")
def test_gradient_step_changes_nothing(student, rng):
    """A step leaves H unchanged."""
    H = rng.normal(size=3)
    given = H.copy()
    assert np.shape(student.gradient_step(inplace(given), 1, 2.0, 0.5, 0.1)) == (3,)
    assert_array_equal(given, H, "Return a new array, and leave H unchanged.")


@pytest.mark.question("gradient")
def test_gradient_step_of_integers(student, rng):
    """Preferences, a reward and a baseline that are integers."""
    H = rng.integers(-1, 2, size=4)
    assert_close(student.softmax(H), softmax(H))
    assert_close(
        student.gradient_step(H, 2, 5, 3, 0.3), preference_step(H[:, None], np.array([2]), 2, 0.3)[:, 0]
    )


@pytest.mark.question("regret")
@pytest.mark.parametrize("drifting", [False, True])
@pytest.mark.parametrize(("T", "k"), [(25, 4), (6, 6)])
def test_regret(student, rng, drifting, T, k):
    """The regret of random pulls, with fixed and with drifting values."""
    q_star, actions = rng.normal(-2, 1, size=(T, k) if drifting else k), rng.integers(k, size=T)
    rows = q_star if drifting else [q_star] * T
    losses = [max(q) - q[a] for q, a in zip(rows, actions, strict=True)]
    assert_close(student.cumulative_regret(q_star, actions), np.cumsum(losses))


# The student's `update_estimate` changes its arguments, which a lent function cannot do. So these tests
# compare with that function's own results, and an error in it costs nothing here.
def own_estimates(student, k, initial, alpha, pulls):
    Q, N = np.full(k, float(initial)), np.zeros(k, dtype=int)
    for a, r in pulls:
        yield [*Q, *N]
        student.update_estimate(inplace(Q), inplace(N), a, r, alpha)


def correct_estimates(k, initial, alpha, pulls):
    agent = reference_agent(k, initial, alpha)
    for a, r in pulls:
        yield [*agent.Q[:, 0], *agent.N[:, 0]]
        agent.learn(0, a, r, 0, True, False)


class Script:
    """Chooses and pays as planned, and notes what it is told."""

    def __init__(self, rng, k, steps):
        self.arms, self.payouts = rng.integers(k, size=steps).tolist(), rng.normal(size=steps).tolist()
        self.times, self.estimates, self.pulled = [], [], []

    def choose(self, Q, N, t):
        assert len(self.times) < len(self.arms), "`choose` was called too often."
        self.times.append(t)
        self.estimates.append([*Q, *N])
        return self.arms[len(self.times) - 1]

    def pull(self, a):
        assert len(self.pulled) < len(self.arms), "`pull` was called too often."
        self.pulled.append(a)
        return self.payouts[len(self.pulled) - 1]


@pytest.mark.question("play")
def test_play_records(student, rng):
    """Each step chooses once and pulls that arm once, and both are recorded."""
    script = Script(rng, 4, 15)
    actions, rewards = student.play(script.pull, script.choose, 4, 15)
    assert_close(script.pulled, script.arms)
    assert_close(actions, script.arms)
    assert_close(rewards, script.payouts)


@pytest.mark.question("play")
def test_play_counts_from_one(student, rng):
    """`choose` is told the number of the pull."""
    script = Script(rng, 3, 7)
    student.play(script.pull, script.choose, 3, 7)
    assert_close(script.times, np.arange(1, 8))


@pytest.mark.question("play")
@pytest.mark.parametrize(("initial", "alpha"), [(-0.5, None), (4, 0.25)])
def test_play_learns(student, rng, initial, alpha):
    """`choose` sees the estimates and counts so far, for the given start and step size."""
    script = Script(rng, 3, 12)
    student.play(script.pull, script.choose, 3, 12, initial, alpha)
    pulls = list(zip(script.arms, script.payouts, strict=True))
    expected = list(correct_estimates(3, initial, alpha, pulls))
    assert np.shape(script.estimates) == np.shape(expected), "Call `choose` once per step, with Q and N."
    if not np.allclose(script.estimates, expected, rtol=0, atol=1e-4):
        assert_close(script.estimates, list(own_estimates(student, 3, initial, alpha, pulls)))
        assert script.estimates[-1] != script.estimates[0], "The estimates never change."


@once
def measured_slopes(seed):
    """Random bandits, each with an ε and the regret per pull once the best arm is known."""
    rng, found = np.random.default_rng(seed), []
    for k in (3, 4, 6):
        q_star, epsilon = rng.permutation(rng.uniform(0.7, 1.5, size=k).cumsum()) - 2, rng.uniform(0.25, 0.45)
        env = Bandit(q_star, noise=0.2)
        pulls = run_testbed(env, EpsilonGreedyBandit(env, epsilon=epsilon), runs=600, steps=600, seed=seed)
        # The standard error is below 0.7% of the slope.
        found.append((q_star, epsilon, pulls.regrets[:, 300:].mean()))
    return found


@pytest.mark.question("slope")
def test_slope(student, rng):
    """Your prediction against the experiment, in random bandits."""
    for q_star, epsilon, slope in measured_slopes(int(rng.integers(2**32))):
        grader.assert_close(student.predict_slope(q_star, epsilon), slope, rtol=0.05)


@pytest.mark.question("bonus")
def test_bonus(student, rng):
    """The mean regret and the disasters in the same 1,500 bandits, with other values of σ."""
    noises = rng.permutation(10 ** rng.uniform([-2, -0.5, 1.5], [-1.5, 0.5, 2]))
    regrets = standard_regrets(student.exploration_bonus, noises.tolist())
    measure("mean regret", regrets.mean(), best="lowest", unit="σ k ln T")
    assert_meets(*bonus_goals(regrets))
