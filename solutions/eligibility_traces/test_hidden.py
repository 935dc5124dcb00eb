from functools import partial

import numpy as np
import pytest
from gymnasium.spaces import Box, Discrete

import grader
from grader import inplace, lend
from irlc.models.features import TileCoder
from irlc.models.training import train
from irlc.problems.classics import CAR_HIGH, CAR_LOW
from irlc.rl import TDLambda, rules
from irlc.rl.recording import Episode, Playback, Script, random_episode

N_STATES, N_ACTIONS = 5, 3


assert_close = partial(grader.assert_close, rtol=1e-6)


def settings(rng):
    """α, γ and λ, no two alike."""
    return rng.uniform(0.1, 0.3), rng.uniform(0.85, 0.97), rng.uniform(0.55, 0.8)


def right_weights(m, lam):
    # λ^j is the weight that is left after j targets, and nothing is left after the last.
    return -np.diff([lam**j for j in range(m)] + [0.0])


def right_lambda_returns(V, states, rewards, terminated, gamma, lam):
    return np.array(rules.lambda_returns(rewards, [V[s] for s in states[1:]], gamma, lam, terminated))


def right_trace(z, x, gamma, lam, replacing):
    return rules.next_trace(np.asarray(z, float), np.asarray(x, float), gamma, lam, replacing)


def right_step(w, z, x, a, target, alpha, gamma, lam):
    z = right_trace(z, np.outer(np.arange(len(w)) == a, x), gamma, lam, True)
    return w + alpha * (target - w[a] @ x) * z, z


@pytest.mark.question("weights")
@pytest.mark.parametrize("m", [1, 2, 7, 30])
def test_weights(student, rng, m):
    """The weights for several numbers of steps."""
    lam = rng.uniform(0.6, 0.95)
    assert_close(student.lambda_weights(m, lam), right_weights(m, lam))


@pytest.mark.question("weights")
@pytest.mark.parametrize(("m", "lam"), [(6, 0.0), (5, 1.0)])
def test_weights_at_the_ends(student, m, lam):
    """λ = 0 and λ = 1."""
    assert_close(student.lambda_weights(m, lam), right_weights(m, lam))


def draw_case(rng, length, terminated, lam=None):
    """The arguments of `lambda_returns` and of both views."""
    states, rewards, _, _ = random_episode(rng, N_STATES, length)
    _, gamma, drawn_lam = settings(rng)
    return rng.normal(size=N_STATES), states, rewards, terminated, gamma, drawn_lam if lam is None else lam


@pytest.mark.question("lambda_returns")
@pytest.mark.parametrize(("length", "lam"), [(1, None), (9, None), (6, 0.0), (6, 1.0)])
def test_terminated_returns(student, rng, length, lam):
    """Episodes that terminated: one step, several, λ = 0 and λ = 1."""
    lend(student, lambda_weights=right_weights)
    case = draw_case(rng, length, True, lam)
    assert_close(student.lambda_returns(*case), right_lambda_returns(*case))


@pytest.mark.question("lambda_returns")
@pytest.mark.parametrize(("length", "lam"), [(1, None), (9, None), (6, 1.0)])
def test_truncated_returns(student, rng, length, lam):
    """Episodes that were truncated: one step, several, and λ = 1."""
    lend(student, lambda_weights=right_weights)
    case = draw_case(rng, length, False, lam)
    assert_close(student.lambda_returns(*case), right_lambda_returns(*case))


@pytest.mark.question("lambda_returns")
def test_returns_are_pure(student, rng):
    """The λ-returns are returned, and the table is left unchanged."""
    lend(student, lambda_weights=right_weights)
    V, *rest = draw_case(rng, 4, True)
    given = V.copy()
    assert_close(student.lambda_returns(inplace(given), *rest), right_lambda_returns(V, *rest))
    assert_close(given, V)


def check_trace(student, rng, shape, replacing):
    # Replacing traces never exceed 1, and some right ways of computing them rely on that.
    z = rng.permutation(np.linspace(0.1, 1 if replacing else 3, np.prod(shape))).reshape(shape)
    x = (rng.permutation(z.size) < 3).reshape(shape).astype(float)
    _, gamma, lam = settings(rng)
    given_z, given_x = z.copy(), x.copy()
    actual = student.next_trace(inplace(given_z), inplace(given_x), gamma, lam, replacing)
    assert_close(actual, right_trace(z, x, gamma, lam, replacing))
    assert_close([given_z, given_x], [z, x])


@pytest.mark.question("traces")
@pytest.mark.parametrize("shape", [(7,), (3, 4)])
def test_accumulating(student, rng, shape):
    """Accumulating traces in a vector and in a matrix, which are left unchanged."""
    check_trace(student, rng, shape, False)


@pytest.mark.question("traces")
@pytest.mark.parametrize("shape", [(7,), (3, 4)])
def test_replacing(student, rng, shape):
    """Replacing traces in a vector and in a matrix, which are left unchanged."""
    check_trace(student, rng, shape, True)


@pytest.mark.question("views")
@pytest.mark.parametrize(("length", "terminated"), [(2, True), (9, True), (8, False)])
def test_forward_view(student, rng, length, terminated):
    """The forward view of terminated and truncated episodes."""
    lend(student, lambda_returns=right_lambda_returns)
    V, states, *_ = case = draw_case(rng, length, terminated)
    errors = right_lambda_returns(*case) - V[states[:-1]]
    assert_close(student.forward_view(*case), errors[:, None] * np.eye(N_STATES)[states[:-1]])


@pytest.mark.question("views")
@pytest.mark.parametrize(("length", "terminated"), [(2, True), (9, True), (8, False)])
def test_backward_view(student, rng, length, terminated):
    """The backward view of terminated and truncated episodes."""
    lend(student, lambda_returns=right_lambda_returns, next_trace=right_trace)
    V, states, rewards, _, gamma, lam = case = draw_case(rng, length, terminated)
    deltas = right_lambda_returns(V, states, rewards, terminated, gamma, 0.0) - V[states[:-1]]
    # The visit at step j has faded k - j times by step k.
    age = np.subtract.outer(range(length), range(length))
    traces = np.tril((gamma * lam) ** age) @ np.eye(N_STATES)[states[:-1]]
    assert_close(student.backward_view(*case), deltas[:, None] * traces)


@pytest.mark.question("views")
def test_views_are_pure(student, rng):
    """The columns of both views have the same sums, and the table is left unchanged."""
    lend(student, lambda_returns=right_lambda_returns, next_trace=right_trace)
    V, states, *rest = draw_case(rng, 7, True)
    errors = right_lambda_returns(V, states, *rest) - V[states[:-1]]
    for view in (student.forward_view, student.backward_view):
        given = V.copy()
        sums = np.sum(view(inplace(given), states, *rest), axis=0)
        assert_close(sums, np.bincount(states[:-1], errors, N_STATES))
        assert_close(given, V)


class TablePlayback(Playback):
    """Tells its size as the tabular environments of the public tests do."""

    exposed = (*Playback.exposed, "n_states", "n_actions")
    n_states, n_actions = N_STATES, N_ACTIONS


def check_td_lambda(student, rng, *ending):
    lend(student, next_trace=right_trace)
    episode, V, (alpha, gamma, lam) = (
        random_episode(rng, N_STATES, *ending),
        rng.normal(size=N_STATES),
        settings(rng),
    )
    ours, theirs = (TablePlayback([episode], Discrete(N_STATES), Discrete(N_ACTIONS)) for _ in range(2))

    def policy(s):
        return (s + 1) % N_ACTIONS

    agent = TDLambda(ours, policy, lam=lam, gamma=gamma, alpha=alpha)
    agent.V.update(enumerate(V))
    train(ours, agent, episodes=1, progress=False)
    given = V.copy()
    assert_close(student.td_lambda_episode(theirs, policy, inplace(given), alpha, gamma, lam), agent.table())
    assert theirs.actions == ours.actions
    assert set(theirs.seeds) == {None}
    assert_close(given, V)


@pytest.mark.question("td_lambda")
@pytest.mark.parametrize(("length", "truncated"), [(2, False), (14, False), (7, True)])
def test_td_lambda(student, rng, length, truncated):
    """Episodes that reach a terminal state, one of them right at the time limit."""
    check_td_lambda(student, rng, length, True, truncated)


@pytest.mark.question("td_lambda")
@pytest.mark.parametrize("length", [2, 14])
def test_td_lambda_truncated(student, rng, length):
    """Episodes that a time limit cuts short."""
    check_td_lambda(student, rng, length, False, True)


@pytest.mark.question("sarsa_lambda")
@pytest.mark.parametrize(
    ("shape", "a", "scale"), [((3, 8), 0, 1), ((4, 4), 2, 1), ((2, 6), 1, 1), ((3, 5), 2, 0)]
)
def test_step(student, rng, shape, a, scale):
    """The new weights and traces, from random traces and from zeros. The arguments are left unchanged."""
    lend(student, next_trace=right_trace)
    w, z = rng.normal(size=shape), scale * rng.uniform(0.1, 1, size=shape)
    step = ((rng.permutation(shape[1]) < 3).astype(float), a, rng.normal(), *settings(rng))
    given_w, given_z = w.copy(), z.copy()
    assert_close(
        student.sarsa_lambda_step(inplace(given_w), inplace(given_z), *step), right_step(w, z, *step)
    )
    assert_close([given_w, given_z], [w, z])


def expected_episode(episode, actions, coder, w, alpha, gamma, lam):
    """The last weights, and the values that the actions taken are chosen from."""
    states, rewards, terminated, _ = episode
    z, X = np.zeros(w.shape), [coder.vector(s) for s in states]
    shown = [w @ X[0]]
    for k, r in enumerate(rewards):
        shown.append(w @ X[k + 1])
        target = rules.sarsa_target(r, shown[-1], actions[k + 1], gamma, terminated and k == len(rewards) - 1)
        w, z = right_step(w, z, X[k], actions[k], target, alpha, gamma, lam)
    return w, shown[:-1]


class ScriptedDrive(Playback):
    """Has a script per episode, so that it does not matter whether an action is chosen in terminal states."""

    exposed = (*Playback.exposed, "n_actions")
    n_actions = N_ACTIONS

    def __init__(self, episodes, actions):
        super().__init__(episodes, Box(np.float32(CAR_LOW), np.float32(CAR_HIGH)), Discrete(N_ACTIONS))
        self.scripts = [Script(row) for row in actions]

    def choose(self, q):
        return self.scripts[self._playing].choose(q)


def check_run(student, rng, endings):
    lend(student, next_trace=right_trace, sarsa_lambda_step=right_step)
    coder = TileCoder(CAR_LOW, CAR_HIGH, tiles=2, tilings=4)
    episodes = [
        Episode(list(rng.uniform(CAR_LOW, CAR_HIGH, size=(n + 1, 2))), rng.normal(size=n).tolist(), *flags)
        for n, *flags in endings
    ]
    actions = [rng.integers(N_ACTIONS, size=n + 1).tolist() for n, *_ in endings]
    w, (alpha, gamma, lam) = rng.normal(size=(N_ACTIONS, coder.size)), settings(rng)
    env, given = ScriptedDrive(episodes, actions), w.copy()
    actual, lengths = student.sarsa_lambda(
        env, coder, env.choose, inplace(given), len(episodes), alpha / 4, gamma, lam
    )
    assert_close(given, w)
    for episode, row, script in zip(episodes, actions, env.scripts, strict=True):
        w, shown = expected_episode(episode, row, coder, w, alpha / 4, gamma, lam)
        assert_close(script.shown[: len(shown)], shown)
    assert_close(actual, w)
    assert list(lengths) == [n for n, *_ in endings]
    assert env.actions == [a for row in actions for a in row[:-1]]
    assert set(env.seeds) == {None}


@pytest.mark.question("mountain_car")
@pytest.mark.parametrize("ending", [(12, True, False), (5, True, True), (12, False, True)])
def test_one_episode(student, rng, ending):
    """One recorded episode, terminated or truncated: the weights, its length, and the actions chosen."""
    check_run(student, rng, [ending])


@pytest.mark.question("mountain_car")
@pytest.mark.parametrize(
    "endings", [[(8, True, False), (5, True, False)], [(6, False, True), (1, True, False), (9, True, False)]]
)
def test_several_episodes(student, rng, endings):
    """Several recorded episodes in a row."""
    check_run(student, rng, endings)
