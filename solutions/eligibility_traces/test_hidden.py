from functools import partial

import numpy as np
import pytest
from gymnasium.spaces import Box, Discrete

import grader
from grader import Goal, assert_meets, inplace, lend, measure, once
from irlc.models.features import TileCoder
from irlc.models.training import train
from irlc.problems.classics import CAR_HIGH, CAR_LOW
from irlc.problems.valley import FeatureError, drive, fit_drive
from irlc.rl import TDLambda, rules
from irlc.rl.recording import Episode, Playback, Script, random_episode

N_STATES, N_ACTIONS = 5, 3
TABLE_SPACES = Discrete(N_STATES), Discrete(N_ACTIONS)
CAR_SPACES = Box(np.float32(CAR_LOW), np.float32(CAR_HIGH)), Discrete(N_ACTIONS)


assert_close = partial(grader.assert_close, rtol=1e-4, atol=1e-4)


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
@pytest.mark.weight(3)
def test_leading_weights(student, rng):
    """All the weights but the last."""
    for m in (2, 7, 30):
        lam = rng.uniform(0.6, 0.95)
        assert_close(student.lambda_weights(m, lam)[: m - 1], right_weights(m, lam)[:-1])


@pytest.mark.question("weights")
@pytest.mark.weight(2)
def test_weights(student, rng):
    """All the weights, the last included."""
    for m in (2, 7, 30):
        lam = rng.uniform(0.85, 0.95)
        assert_close(student.lambda_weights(m, lam), right_weights(m, lam))


@pytest.mark.question("weights")
def test_weights_at_the_ends(student, rng):
    """A single step, and λ = 0 and λ = 1 as floats and as integers."""
    for m, lam in [(1, rng.uniform(0.6, 0.95)), (6, 0.0), (5, 1.0), (4, 0), (7, 1)]:
        assert_close(student.lambda_weights(m, lam), right_weights(m, lam))


def draw_case(rng, length, ending, lam=None):
    """The arguments of `lambda_returns` and of both views.

    With the ending "either" the last state's value is 0, so that a slip at the end does not show. With the
    others, the table ends in a further state that is never visited.
    """
    states, rewards, _, _ = random_episode(rng, N_STATES, length)
    V, (_, gamma, drawn_lam) = rng.normal(size=N_STATES), settings(rng)
    V = np.append(V[:-1], 0 if ending == "either" else rng.uniform([1, 3], [2, 4]))
    return V, states, rewards, ending != "truncated", gamma, drawn_lam if lam is None else lam


def with_integers(rng, case):
    V, states, rewards, terminated, _, lam = case
    return V, states, rng.integers(1, 9, len(rewards)).tolist(), terminated, 1, lam


def check_returns(student, *cases):
    lend(student, lambda_weights=right_weights)
    for case in cases:
        assert_close(student.lambda_returns(*case), right_lambda_returns(*case))


def check_pure(function, V, *rest):
    given = V.copy()
    assert np.size(function(inplace(given), *rest)) > 1
    assert_close(given, V)


@pytest.mark.question("lambda_returns")
@pytest.mark.weight(6)
def test_returns(student, rng):
    """The recursion, for a λ between the ends, for λ = 0 and for λ = 1."""
    check_returns(student, *(draw_case(rng, 9, "either", lam) for lam in (None, 0.0, 1.0)))


@pytest.mark.question("lambda_returns")
@pytest.mark.weight(2)
@pytest.mark.parametrize("ending", ["terminated", "truncated"])
def test_last_state(student, rng, ending):
    """The last state's value, in an episode that terminated and in one that was truncated."""
    check_returns(student, draw_case(rng, 9, ending), draw_case(rng, 6, ending, 1.0))


@pytest.mark.question("lambda_returns")
def test_unusual_returns(student, rng):
    """An episode of one step, and one whose rewards are integers."""
    check_returns(student, draw_case(rng, 1, "either"), with_integers(rng, draw_case(rng, 5, "either")))


@pytest.mark.question("lambda_returns")
def test_returns_are_pure(student, rng):
    """The table is left unchanged."""
    lend(student, lambda_weights=right_weights)
    check_pure(student.lambda_returns, *draw_case(rng, 4, "terminated"))


def draw_traces(rng, shape, replacing):
    # Replacing traces never exceed 1, and some right ways of computing them rely on that.
    z = rng.permutation(np.linspace(0.1, 1 if replacing else 3, np.prod(shape))).reshape(shape)
    x = (rng.permutation(z.size) < 3).reshape(shape).astype(float)
    return z, x, *settings(rng)[1:], replacing


@pytest.mark.question("traces")
@pytest.mark.weight(4)
@pytest.mark.parametrize("replacing", [False, True])
def test_traces(student, rng, replacing):
    """Accumulating and replacing traces in a vector."""
    case = draw_traces(rng, (7,), replacing)
    assert_close(student.next_trace(*case), right_trace(*case))


@pytest.mark.question("traces")
@pytest.mark.parametrize(("shape", "dtype"), [((3, 4), float), ((7,), int)])
def test_unusual_traces(student, rng, shape, dtype):
    """Both kinds of trace in a matrix, and with marks that are integers."""
    for replacing in (False, True):
        z, x, *rest = draw_traces(rng, shape, replacing)
        assert_close(student.next_trace(z, x.astype(dtype), *rest), right_trace(z, x, *rest))


@pytest.mark.question("traces")
def test_traces_are_pure(student, rng):
    """The traces and the marks are left unchanged."""
    for replacing in (False, True):
        z, x, *rest = draw_traces(rng, (7,), replacing)
        given_z, given_x = z.copy(), x.copy()
        assert np.shape(student.next_trace(inplace(given_z), inplace(given_x), *rest)) == z.shape
        assert_close([given_z, given_x], [z, x])


def right_forward(V, states, *rest):
    return (right_lambda_returns(V, states, *rest) - V[states[:-1]])[:, None] * np.eye(len(V))[states[:-1]]


def right_backward(V, states, rewards, terminated, gamma, lam):
    deltas = right_lambda_returns(V, states, rewards, terminated, gamma, 0.0) - V[states[:-1]]
    # The visit at step j has faded k - j times by step k.
    age = np.subtract.outer(range(len(rewards)), range(len(rewards)))
    return deltas[:, None] * (np.tril((gamma * lam) ** age) @ np.eye(len(V))[states[:-1]])


VIEWS = {"forward_view": right_forward, "backward_view": right_backward}


def check_view(student, view, *cases):
    lend(student, lambda_returns=right_lambda_returns, next_trace=right_trace)
    for case in cases:
        assert_close(getattr(student, view)(*case), VIEWS[view](*case))


@pytest.mark.question("views")
@pytest.mark.weight(5)
@pytest.mark.parametrize("view", VIEWS)
def test_view(student, rng, view):
    """The forward view, and the backward view."""
    check_view(student, view, draw_case(rng, 2, "either"), draw_case(rng, 9, "either"))


@pytest.mark.question("views")
@pytest.mark.weight(2)
@pytest.mark.parametrize("view", VIEWS)
def test_view_of_the_last_state(student, rng, view):
    """Each view of an episode that terminated, and of one that was truncated."""
    check_view(student, view, draw_case(rng, 9, "terminated"), draw_case(rng, 8, "truncated"))


@pytest.mark.question("views")
def test_views_of_integers(student, rng):
    """Both views of an episode whose rewards are integers."""
    for view in VIEWS:
        check_view(student, view, with_integers(rng, draw_case(rng, 5, "either")))


@pytest.mark.question("views")
def test_views_are_pure(student, rng):
    """Both views leave the table unchanged."""
    lend(student, lambda_returns=right_lambda_returns, next_trace=right_trace)
    for view in VIEWS:
        check_pure(getattr(student, view), *draw_case(rng, 7, "terminated"))


class TablePlayback(Playback):
    """Tells its size as the tabular environments of the public tests do."""

    exposed = (*Playback.exposed, "n_states", "n_actions")
    n_states, n_actions = N_STATES, N_ACTIONS


def playback(episode):
    return TablePlayback([episode], *TABLE_SPACES)


def policy(s):
    return (s + 1) % N_ACTIONS


@once
def right_td_lambda(episode, V, alpha, gamma, lam):
    env = playback(episode)
    agent = TDLambda(env, policy, lam=lam, gamma=gamma, alpha=alpha)
    agent.V.update(enumerate(V))
    train(env, agent, episodes=1, progress=False)
    return agent.table()


def draw_episode(rng, start, length, *flags):
    """Returns to its first state after two steps, and stays there for a third."""
    states, *rest = random_episode(rng, N_STATES, length, *flags)
    first = [start, (start + int(rng.integers(1, 4))) % (N_STATES - 1), start, start][:length]
    return Episode(first + states[len(first) :], *rest)


def check_td_lambda(student, rng, episode, last_value):
    lend(student, next_trace=right_trace)
    case = np.append(rng.normal(size=N_STATES - 1), last_value), *settings(rng)
    assert_close(student.td_lambda_episode(playback(episode), policy, *case), right_td_lambda(episode, *case))


@pytest.mark.question("td_lambda")
@pytest.mark.weight(6)
def test_td_lambda(student, rng):
    """An episode that returns to its states, and whose last state has the value 0."""
    check_td_lambda(student, rng, draw_episode(rng, 0, 7), 0.0)


@pytest.mark.question("td_lambda")
@pytest.mark.parametrize("ending", [(3, True, False), (3, False, True), (2, True, True)])
def test_td_lambda_at_the_end(student, rng, ending):
    """The last state's value, in episodes that terminate, are truncated, or both at once."""
    check_td_lambda(student, rng, draw_episode(rng, 0, *ending), rng.uniform(1, 2))


@pytest.mark.question("td_lambda")
def test_td_lambda_conventions(student, rng):
    """The policy acts from the first state on, the reset has no seed, and the table is left unchanged."""
    lend(student, next_trace=right_trace)
    episode, V = draw_episode(rng, 2, 3), rng.normal(size=N_STATES)
    env, given = playback(episode), V.copy()
    student.td_lambda_episode(env, policy, inplace(given), *settings(rng))
    assert env.actions == [policy(s) for s in episode.states[:-1]]
    assert set(env.seeds) == {None}
    assert_close(given, V)


@pytest.mark.question("overshoot")
def test_largest_step(student, rng):
    """The prediction agrees with TD(λ), for short and long stays."""
    for n in (1, int(rng.integers(2, 5)), int(rng.integers(5, 12))):
        alpha, gamma, lam = settings(rng)
        episode = Episode([0] * n + [1], [0.0] * (n - 1) + [1.0])
        # The value changes only once, in proportion to α.
        value = right_td_lambda(episode, np.zeros(N_STATES), alpha, gamma, lam)[0]
        assert_close(student.largest_step(n, gamma, lam), alpha / value, rtol=5e-3)


def draw_step(rng, shape, a, scale=1):
    w, z = rng.normal(size=shape), scale * rng.uniform(0.1, 1, size=shape)
    return w, z, (rng.permutation(shape[1]) < 3).astype(float), a, rng.normal(), *settings(rng)


@pytest.mark.question("sarsa_lambda")
@pytest.mark.parametrize(
    "part", [pytest.param(1, marks=pytest.mark.weight(3)), pytest.param(0, marks=pytest.mark.weight(5))]
)
def test_step(student, rng, part):
    """The new traces, and the new weights."""
    lend(student, next_trace=right_trace)
    for case in [((3, 8), 0), ((4, 4), 2), ((2, 6), 1), ((3, 5), 2, 0)]:
        step = draw_step(rng, *case)
        assert_close(student.sarsa_lambda_step(*step)[part], right_step(*step)[part])


@pytest.mark.question("sarsa_lambda")
def test_step_with_integers(student, rng):
    """Features and a target that are integers."""
    lend(student, next_trace=right_trace)
    w, z, x, a, _, *rest = draw_step(rng, (3, 5), 1)
    step = w, z, x.astype(int), a, int(rng.integers(4, 9)), *rest
    assert_close(student.sarsa_lambda_step(*step), right_step(*step))


@pytest.mark.question("sarsa_lambda")
def test_step_is_pure(student, rng):
    """The weights and traces that are passed in are left unchanged."""
    lend(student, next_trace=right_trace)
    w, z, *rest = draw_step(rng, (3, 5), 1)
    given_w, given_z = w.copy(), z.copy()
    assert len(student.sarsa_lambda_step(inplace(given_w), inplace(given_z), *rest)) == 2
    assert_close([given_w, given_z], [w, z])


@once
def expected_episode(episode, actions, w, alpha, gamma, lam):
    """The last weights, and the values that the actions taken are chosen from."""
    states, rewards, terminated, _ = episode
    z, X = np.zeros(w.shape), [CODER.vector(s) for s in states]
    shown = [w @ X[0]]
    for k, r in enumerate(rewards):
        shown.append(w @ X[k + 1])
        target = rules.sarsa_target(r, shown[-1], actions[k + 1], gamma, terminated and k == len(rewards) - 1)
        w, z = right_step(w, z, X[k], actions[k], target, alpha, gamma, lam)
    return w, np.array(shown[:-1])


class ScriptedDrive(Playback):
    """Has a script per episode, so that it does not matter whether an action is chosen in terminal states."""

    exposed = (*Playback.exposed, "n_actions")
    n_actions = N_ACTIONS

    def __init__(self, episodes, actions):
        super().__init__(episodes, *CAR_SPACES)
        self.scripts = [Script(row) for row in actions]

    def choose(self, q):
        return self.scripts[self._playing].choose(q)


CODER = TileCoder(CAR_LOW, CAR_HIGH, tiles=3, tilings=4)


def draw_run(rng, endings, last_weight):
    """Episodes, their actions and first weights. Each ends in a corner, whose tiles no other state shares."""
    middle = np.add(CAR_LOW, CAR_HIGH) / 2
    episodes = [
        Episode(np.vstack([rng.uniform(CAR_LOW, middle, (n, 2)), CAR_HIGH]), rng.normal(size=n), *flags)
        for n, *flags in endings
    ]
    # Every action differs from the one before it.
    actions = [(rng.integers(1, N_ACTIONS, n + 1).cumsum() % N_ACTIONS).tolist() for n, *_ in endings]
    w = rng.normal(size=(N_ACTIONS, CODER.size))
    w[:, CODER(CAR_HIGH)] *= last_weight
    return episodes, actions, w


def check_run(student, rng, endings, last_weight):
    lend(student, next_trace=right_trace, sarsa_lambda_step=right_step)
    (episodes, actions, w), (alpha, gamma, lam) = draw_run(rng, endings, last_weight), settings(rng)
    env = ScriptedDrive(episodes, actions)
    actual, _ = student.sarsa_lambda(env, CODER, env.choose, w, len(episodes), alpha / 4, gamma, lam)
    assert env.actions == [a for row in actions for a in row[:-1]]
    for episode, row, script in zip(episodes, actions, env.scripts, strict=True):
        w, shown = expected_episode(episode, row, w, alpha / 4, gamma, lam)
        assert_close(script.shown[: len(shown)], shown)
    assert_close(actual, w)


@pytest.mark.question("mountain_car")
@pytest.mark.weight(7)
def test_one_episode(student, rng):
    """One recorded episode, whose last state has the value 0: the actions and the weights."""
    check_run(student, rng, [(7, True, False)], 0)


@pytest.mark.question("mountain_car")
@pytest.mark.parametrize("ending", [(2, True, False), (2, False, True), (2, True, True)])
def test_last_step(student, rng, ending):
    """The last state's value, in episodes that terminate, are truncated, or both at once."""
    check_run(student, rng, [ending], 1)


@pytest.mark.question("mountain_car")
@pytest.mark.weight(3)
def test_several_episodes(student, rng):
    """Several recorded episodes in a row."""
    check_run(student, rng, [(3, False, True), (1, True, False), (2, True, False)], 0)


@pytest.mark.question("mountain_car")
def test_run_conventions(student, rng):
    """The episodes' lengths are returned, no reset has a seed, and the first weights are left unchanged."""
    lend(student, next_trace=right_trace, sarsa_lambda_step=right_step)
    lengths = rng.permutation([1, 2, 3]).tolist()
    episodes, actions, w = draw_run(rng, [(n, True, False) for n in lengths], 1)
    env, given = ScriptedDrive(episodes, actions), w.copy()
    assert list(student.sarsa_lambda(env, CODER, env.choose, inplace(given), 3, *settings(rng))[1]) == lengths
    assert set(env.seeds) == {None}
    assert_close(given, w)


def draw_valley(rng, quarter):
    """The four valleys take both numbers from the middles of different quarters, so that seeds are alike."""
    steepness, strength = (np.array([quarter, [2, 0, 3, 1][quarter]]) + rng.uniform(0.4, 0.6, 2)) / 4
    gravity = float(0.002 * 10**steepness)
    return gravity, gravity * float(0.04 + 0.03 * strength)


known_drive = once(drive)


@pytest.mark.question("features")
@pytest.mark.parametrize("quarter", range(4))
def test_features(student, rng, quarter):
    """The learned values are close to the true ones, from gentle valleys to steep ones."""
    gravity, engine = draw_valley(rng, quarter)
    try:
        error = fit_drive(student.features, *known_drive(gravity, engine), gravity).error
    except FeatureError as fault:
        raise AssertionError(str(fault)) from None
    measure("error of the values", error, best="lowest")
    assert_meets(Goal("error", error, full=0.12, zero=0.45))
