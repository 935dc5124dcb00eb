from itertools import product
from types import SimpleNamespace

import numpy as np
import pytest
from gymnasium.spaces import Discrete

import grader
from grader import Goal, assert_meets, inplace, lend, measure, once
from irlc.models.training import train
from irlc.problems.cliffs import Cliffs, greedy, ledge, three_chasms
from irlc.problems.table_env import TableEnv
from irlc.rl import ExpectedSarsa, QLearning, rules
from irlc.rl.recording import Playback, Script, random_episode

N_STATES, N_ACTIONS = 5, 3
SPACES = Discrete(N_STATES), Discrete(N_ACTIONS)
# (length, terminated, truncated)
TERMINATED, TRUNCATED, BOTH = (6, True, False), (3, False, True), (2, True, True)


def assert_close(actual, expected):
    """With the sheet's tolerance."""
    grader.assert_close(actual, expected, rtol=0, atol=1e-4 * max(1, np.max(np.abs(expected))))


def sample(student, q, epsilon, rng, draws):
    return np.array([student.sample_action(np.array(q), epsilon, rng) for _ in range(draws)]).tolist()


def check_frequency(student, q, epsilon, rng):
    """Samples until the best action's frequency is near its probability, or too far from it for chance."""
    probability, actions = 1 - epsilon + epsilon / len(q), []
    while True:
        actions += sample(student, q, epsilon, rng, 80)
        frequency = actions.count(np.argmax(q)) / len(actions)
        # By Hoeffding's inequality, a right answer is that far off less than once in a million seeds.
        assert frequency == pytest.approx(probability, abs=2.7 / np.sqrt(len(actions)))
        if abs(frequency - probability) < 0.07:
            return


class TablePlayback(Playback):
    """Tells its size as the tabular environments of the public tests do."""

    exposed = (*Playback.exposed, "n_states", "n_actions")
    n_states, n_actions = N_STATES, N_ACTIONS


def replay(episode):
    return TablePlayback([episode], *SPACES)


def draw_episode(rng, length, terminated, truncated):
    """An episode whose first steps stay put, move on and come back, and actions for its states."""
    episode = random_episode(rng, N_STATES, length, terminated, truncated)
    episode.states[1] = episode.states[0]
    if length > 2:
        episode.states[2] = (episode.states[0] + 1) % (N_STATES - 1)
    # Rounded, so that single precision passes them on exactly.
    episode.rewards[:] = np.float32(episode.rewards).tolist()
    actions = rng.integers(N_ACTIONS, size=length + 1).tolist()
    actions[1:3] = 0, 2  # a change of action, and the one that Python takes for false
    if length > 3:
        # Both methods' targets then read a value that has changed, and one value changes twice.
        episode.states[3], actions[0], actions[3] = episode.states[0], 1, 0
    return episode, actions


def right_epsilon_greedy(q, epsilon):
    return np.array(rules.epsilon_greedy_probabilities(q, epsilon))


def right_sarsa_target(r, q_next, a_next, terminated, gamma):
    # A student who chooses no action in a terminal state may pass anything for it.
    return r if terminated else rules.sarsa_target(r, q_next, a_next, gamma, False)


def right_expected_sarsa_target(r, q_next, epsilon, terminated, gamma):
    return rules.expected_sarsa_target(r, q_next, right_epsilon_greedy(q_next, epsilon), gamma, terminated)


def right_q_learning_target(r, q_next, terminated, gamma):
    return r if terminated else rules.q_learning_target(r, q_next, gamma, False)


def right_double_q_target(r, q_next, other_q_next, terminated, gamma):
    return rules.double_q_target(r, q_next, other_q_next, gamma, terminated)


def right_linear_update(w, x, a, target, alpha):
    return w + alpha * (target - w[a] @ x) * np.outer(np.arange(len(w)) == a, x)


def right_run_episode(env, values, choose, update, on_policy):
    s, a, rewards, over = env.reset()[0], None, [], False
    while not over:
        a = choose(values(s)) if a is None else a
        s_next, r, terminated, truncated, _ = env.step(a)
        a_next = choose(values(s_next)) if on_policy else None
        update(s, a, r, s_next, a_next, terminated)
        rewards.append(r)
        s, a, over = s_next, a_next, terminated or truncated
    return sum(rewards)


def lend_helpers(student):
    lend(
        student,
        sarsa_target=right_sarsa_target,
        q_learning_target=right_q_learning_target,
        run_episode=right_run_episode,
    )


@pytest.mark.question("policy")
@pytest.mark.parametrize(("m", "ties", "level"), [(2, 1, 0), (6, 1, -9), (5, 3, 0), (4, 4, 0)])
def test_probabilities(student, rng, m, ties, level):
    """The probabilities, with one best action and with several."""
    q, epsilon = rng.normal(level, size=m), rng.uniform(0.05, 0.6)
    q[rng.choice(m, ties, replace=False)] = q.max() + 0.5
    assert_close(student.epsilon_greedy(q, epsilon), right_epsilon_greedy(q, epsilon))


@pytest.mark.question("policy")
@pytest.mark.parametrize("epsilon", [0, 1])
@pytest.mark.weight(0.25)
def test_whole_epsilon(student, rng, epsilon):
    """ε given as the integer 0 or 1."""
    q = rng.permutation([-2.0, 1.5, 1.5])
    assert_close(student.epsilon_greedy(q, epsilon), right_epsilon_greedy(q, epsilon))


@pytest.mark.question("policy")
def test_sampling(student, rng):
    """How often the best action is sampled."""
    lend(student, epsilon_greedy=right_epsilon_greedy)
    check_frequency(student, rng.normal(-9, size=40), 0.55, rng)


@pytest.mark.question("policy")
def test_exploring(student, rng):
    """With ε = 1 each action is sampled, the best included."""
    lend(student, epsilon_greedy=right_epsilon_greedy)
    assert set(sample(student, rng.normal(size=2), 1, rng, 21)) == {0, 1}


@pytest.mark.question("policy")
def test_sampled_ties(student, rng):
    """Without exploration, each of the best actions is sampled, and no other."""
    lend(student, epsilon_greedy=right_epsilon_greedy)
    assert set(sample(student, [-1.0, 2.0, 0.5, 2.0], 0, rng, 21)) == {1, 3}


@pytest.mark.question("policy")
def test_sampling_uses_rng(student, rng):
    """Equal generators give equal actions, and different ones do not."""
    lend(student, epsilon_greedy=right_epsilon_greedy)
    seed, q = int(rng.integers(2**32)), [0.0, 1.0] * 20
    first, again = (sample(student, q, 0.5, np.random.default_rng(seed), 12) for _ in range(2))
    assert first == again
    other = np.random.default_rng(seed + 1)
    assert any(sample(student, q, 0.5, other, 1) != [a] for a in first)


@pytest.mark.question("targets")
@pytest.mark.parametrize("terminated", [pytest.param(False, marks=pytest.mark.weight(2)), True])
def test_sarsa_target(student, rng, terminated):
    """Sarsa's target, with and without termination."""
    q_next = rng.normal(size=5)
    step = (rng.normal(), q_next, int(q_next.argsort()[1]), terminated, rng.uniform(0.5, 0.95))
    assert_close(student.sarsa_target(*step), right_sarsa_target(*step))


@pytest.mark.question("targets")
@pytest.mark.parametrize("terminated", [pytest.param(False, marks=pytest.mark.weight(2)), True])
def test_expected_sarsa_target(student, rng, terminated):
    """Expected Sarsa's target, with and without termination."""
    lend(student, epsilon_greedy=right_epsilon_greedy)
    step = (rng.normal(), rng.normal(size=5), rng.uniform(0.1, 0.4), terminated, rng.uniform(0.5, 0.95))
    assert_close(student.expected_sarsa_target(*step), right_expected_sarsa_target(*step))


@pytest.mark.question("targets")
@pytest.mark.parametrize("terminated", [pytest.param(False, marks=pytest.mark.weight(2)), True])
def test_q_learning_target(student, rng, terminated):
    """Q-learning's target, with and without termination."""
    lend(student, epsilon_greedy=right_epsilon_greedy)
    step = (rng.normal(), rng.normal(-9, size=5), terminated, rng.uniform(0.5, 0.95))
    assert_close(student.q_learning_target(*step), right_q_learning_target(*step))


@pytest.mark.question("targets")
@pytest.mark.weight(0.5)
def test_whole_reward(student, rng):
    """All three targets, with a reward and a discount that are integers."""
    lend(student, epsilon_greedy=right_epsilon_greedy)
    q_next = rng.normal(size=3)
    assert_close(student.sarsa_target(2, q_next, 2, False, 1), 2 + q_next[2])
    assert_close(student.expected_sarsa_target(2, q_next, 1, False, 1), 2 + q_next.mean())
    assert_close(student.q_learning_target(2, q_next, False, 1), 2 + q_next.max())


def watch_loop(student, rng, ending, on_policy):
    """Runs the loop with values that show the state and the number of updates so far."""
    episode, actions = draw_episode(rng, *ending)
    env, script, updates = replay(episode), Script(actions), []

    def update(s, a, r, s_next, a_next, terminated):
        updates.append((s, a, r, s_next, None if terminated else a_next, bool(terminated)))

    total = student.run_episode(
        env, lambda s: np.array([s, len(updates), 0.0]), script.choose, update, on_policy
    )
    return SimpleNamespace(
        episode=episode, actions=actions, env=env, shown=script.shown, updates=updates, total=total
    )


@pytest.mark.question("loop")
@pytest.mark.parametrize("on_policy", [True, False])
@pytest.mark.weight(4)
def test_updates(student, rng, on_policy):
    """Each step takes the chosen action, and goes to `update` with the right next action."""
    run = watch_loop(student, rng, TERMINATED, on_policy)
    (states, rewards, *_), actions = run.episode, run.actions[:-1]
    next_actions = [*actions[1:], None] if on_policy else [None] * len(actions)
    steps = zip(states[:-1], actions, rewards, states[1:], next_actions, strict=True)
    assert [update[:5] for update in run.updates] == list(steps)
    assert run.env.actions == actions


@pytest.mark.question("loop")
@pytest.mark.parametrize("on_policy", [True, False])
@pytest.mark.weight(1.5)
def test_order(student, rng, on_policy):
    """Each action is chosen once from its state's values, before or after the update."""
    run = watch_loop(student, rng, TERMINATED, on_policy)
    expected = [[s, max(k - on_policy, 0), 0] for k, s in enumerate(run.episode.states[:-1])]
    assert_close(run.shown[: len(expected)], expected)


@pytest.mark.question("loop")
@pytest.mark.parametrize(("ending", "on_policy"), [(TRUNCATED, True), (TRUNCATED, False), (BOTH, True)])
@pytest.mark.weight(0.75)
def test_endings(student, rng, ending, on_policy):
    """At a time limit the loop stops, and `update` hears whether the last state is terminal."""
    length, terminated, _ = ending
    run = watch_loop(student, rng, ending, on_policy)
    assert [update[5] for update in run.updates] == [False] * (length - 1) + [terminated]
    assert (run.updates[-1][4] is not None) == (on_policy and not terminated)


@pytest.mark.question("loop")
def test_total(student, rng):
    """The environment is reset without a seed, and the sum of the rewards is returned."""
    run = watch_loop(student, rng, (3, True, False), False)
    assert_close(run.total, sum(run.episode.rewards))
    assert set(run.env.seeds) == {None}


@once
def expected_episode(episode, actions, w, X, alpha, gamma, on_policy):
    """The last weights, and the values that each action is chosen from. X[s] is x(s): a table has X = I."""
    states, rewards, terminated, _ = episode
    shown = [w @ X[states[0]]]
    for k, r in enumerate(rewards):
        q_next, ends = w @ X[states[k + 1]], terminated and k == len(rewards) - 1
        if on_policy:
            target = rules.sarsa_target(r, q_next, actions[k + 1], gamma, ends)
        else:
            target = rules.q_learning_target(r, q_next, gamma, ends)
        w = right_linear_update(w, X[states[k]], actions[k], target, alpha)
        shown.append(q_next if on_policy else w @ X[states[k + 1]])
    # The last state needs an action only for Sarsa's target after truncation.
    return w, np.array(shown if on_policy and not terminated else shown[:-1])


def play(student, rng, method, ending):
    """One episode of a method: what the student's code did, and what it should have done."""
    lend_helpers(student)
    episode, actions = draw_episode(rng, *ending)
    alpha, gamma = rng.uniform(0.1, 0.4), rng.uniform(0.6, 0.95)
    X = rng.normal(size=(N_STATES, 4)) / 2 if method == "linear" else np.eye(N_STATES)
    w = rng.normal(size=(N_ACTIONS, X.shape[1]))
    w[1] += 3  # so that the actions 0 and 2 are not the greedy ones in a table
    expected, shown = expected_episode(episode, actions, w, X, alpha, gamma, method != "q_learning")
    env, script = replay(episode), Script(actions)
    if method == "linear":
        given = w.copy()
        actual, total = student.linear_sarsa_episode(
            env, lambda s: X[s], inplace(given), script.choose, alpha, gamma
        )
    else:
        play_episode = student.sarsa_episode if method == "sarsa" else student.q_learning_episode
        given, w, expected = w.T.copy(), w.T, expected.T
        actual, total = play_episode(env, inplace(given), script.choose, alpha, gamma)
    assert set(env.seeds) == {None}
    return SimpleNamespace(
        values=(actual, expected),
        total=(total, sum(episode.rewards)),
        shown=(script.shown[: len(shown)], shown),
        actions=(env.actions, actions[:-1]),
        given=(given, w),
    )


METHODS = [pytest.param(name, marks=pytest.mark.question(name)) for name in ("sarsa", "q_learning", "linear")]


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("ending", [pytest.param(TERMINATED, marks=pytest.mark.weight(3)), TRUNCATED, BOTH])
def test_learned_values(student, rng, method, ending):
    """The values after an episode that terminates, that is truncated, and that does both at once."""
    assert_close(*play(student, rng, method, ending).values)


@pytest.mark.parametrize("method", METHODS)
def test_choices(student, rng, method):
    """Each action is chosen once, from the values at the right moment, and is taken."""
    run = play(student, rng, method, (4, True, False))
    assert_close(*run.shown)
    assert_close(*run.actions)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.weight(0.75)
def test_total_and_copy(student, rng, method):
    """The sum of the rewards is returned, and the values that were passed in are left unchanged."""
    run = play(student, rng, method, (2, True, False))
    assert_close(*run.total)
    assert_close(*run.given)


def ladder(n, time_limit=None):
    """From the start, 1, action a climbs a states, up to the terminal state n - 1."""
    P = {s: {a: [(1.0, min(s + a, n - 1), -1.0, s + a >= n - 1)] for a in range(3)} for s in range(n)}
    return TableEnv(P, np.arange(n) == 1, time_limit)


def learn_by_pretending(student, rng, n, episodes):
    """The student's table and sums of rewards, each beside the right ones."""
    change, alpha, gamma = rng.normal(size=(n, 3)), rng.uniform(0.1, 0.4), rng.uniform(0.6, 0.95)

    def pretend(env, Q, choose, alpha, gamma):
        # As in a real episode, a table of integers would round the new values.
        new = Q.copy()
        new[:] = gamma * Q + alpha * change
        return new, Q.sum() + choose(Q[0])

    expected, expected_totals = np.zeros((n, 3)), np.zeros(episodes)
    for k in range(episodes):
        expected, expected_totals[k] = pretend(None, expected, lambda q: 2, alpha, gamma)
    Q, totals = student.learn(ladder(n), pretend, lambda q: 2, episodes, alpha, gamma)
    return SimpleNamespace(table=(Q, expected), totals=(totals, expected_totals))


@pytest.mark.question("cliff")
@pytest.mark.weight(3)
def test_learned_table(student, rng):
    """Each episode gets the previous one's table and the settings."""
    assert_close(*learn_by_pretending(student, rng, 9, 5).table)


@pytest.mark.question("cliff")
def test_totals(student, rng):
    """Each episode's sum of rewards is kept."""
    assert_close(*learn_by_pretending(student, rng, 7, 3).totals)


def climb(student, rng, max_steps, time_limit, stuck):
    """The student's path up the ladder, and the right one."""
    lend_helpers(student)
    best = rng.integers(1, 3, size=12)
    if stuck:
        best[4:] = 0
    Q = rng.uniform(-9, -8, size=(12, 3)) + 2 * np.eye(3)[best]
    expected = [1]
    while expected[-1] < 11 and len(expected) <= (time_limit or max_steps):
        expected.append(min(expected[-1] + best[expected[-1]], 11))
    return list(student.greedy_path(ladder(12, time_limit), Q, max_steps)), expected


@pytest.mark.question("cliff")
@pytest.mark.weight(2)
def test_greedy_actions(student, rng):
    """Between its two ends, the path follows the best actions."""
    actual, expected = climb(student, rng, 30, None, False)
    assert [s for s in actual if s not in (1, 11)] == expected[1:-1]


@pytest.mark.question("cliff")
@pytest.mark.parametrize(
    ("max_steps", "time_limit", "stuck"), [(30, None, False), (30, 3, False), (7, None, True)]
)
@pytest.mark.weight(0.4)
def test_greedy_path(student, rng, max_steps, time_limit, stuck):
    """Paths that end at a terminal state, at a time limit and at `max_steps`."""
    actual, expected = climb(student, rng, max_steps, time_limit, stuck)
    assert actual == expected


@once
def settled_on_the_ledge(length, fall, epsilon):
    """Q(0, 0) of each method. Expected Sarsa is Sarsa without its noise, so α = 1 settles exactly."""
    env, settled = ledge(length, fall), []
    for method in (QLearning, ExpectedSarsa):
        agent = method(env, alpha=1, epsilon=epsilon, seed=0)
        train(env, agent, episodes=200, seed=0, progress=False)
        settled.append(agent.Q[0][0])
    return settled


@pytest.mark.question("ledge")
@pytest.mark.parametrize("length", [3, 6])
def test_ledge(student, rng, length):
    """Both predictions agree with the experiment."""
    set_up = (length, int(rng.integers(30, 100)), rng.uniform(0.1, 0.3))
    assert_close(student.predict_ledge(*set_up), settled_on_the_ledge(*set_up))


def least_cost(world, epsilon):
    """Of any ε-greedy policy: the point at which expected Sarsa settles."""
    V, change = np.zeros(len(world.costs)), np.inf
    while change > 1e-6:
        Q = world.costs + V[world.successors]
        new = (1 - epsilon) * Q.min(axis=1) + epsilon * Q.mean(axis=1)
        new[world.goal] = 0
        V, change = new, np.abs(new - V).max()
    return V[world.start]


# The ranges of ε and of the fall.
RISKS = {
    "low": ((0.03, 0.05), (10, 21)),
    "middling": ((0.08, 0.12), (10, 31)),
    "high": ((0.08, 0.12), (100, 151)),
}


def tolls_case(seed):
    """A map, and for each risk ε, the fall and the world."""
    rng = np.random.default_rng(seed)
    tiles, risks = three_chasms(rng), {}
    for risk, (epsilons, falls) in RISKS.items():
        epsilon, fall = rng.uniform(*epsilons), int(rng.integers(*falls))
        risks[risk] = epsilon, fall, Cliffs(tiles, fall)
    return tiles, risks


# The same maps in every course: how forgiving a map is varies too much to leave it to the course's seed.
TOLLS_CASES = {seed: tolls_case(seed) for seed in range(5100, 5105)}


@once
def least_costs(seed):
    _, risks = TOLLS_CASES[seed]
    return {risk: float(least_cost(world, epsilon)) for risk, (epsilon, _, world) in risks.items()}


@pytest.mark.question("tolls")
@pytest.mark.parametrize("seed", TOLLS_CASES)
def test_tolls(student, seed):
    """The real cost on a new map, with a low, a middling and a high risk."""
    (tiles, risks), least, excess = TOLLS_CASES[seed], least_costs(seed), {}
    for risk, (epsilon, fall, world) in risks.items():
        cost = world.expected_cost(world.cheapest_actions(student.tolls(tiles, epsilon, fall)), epsilon)
        excess[risk] = max(0, 100 * (cost / least[risk] - 1))
    measure("excess cost", np.mean(list(excess.values())), best="lowest", unit="%")
    assert_meets(*(Goal(f"the excess cost at {risk} risk", excess[risk], 7, 17, "%") for risk in RISKS))


@pytest.mark.question("double_q")
@pytest.mark.parametrize(("terminated", "level"), [(False, 0), (False, -9), (True, 0)])
@pytest.mark.weight(2)
def test_double_q_target(student, rng, terminated, level):
    """The target when the tables disagree on the best action, with and without termination."""
    q_next, other = rng.normal(level, size=(2, 5))
    other[q_next.argmin()] = other.max() + 1
    step = (rng.normal(), q_next, other, terminated, rng.uniform(0.5, 0.95))
    assert_close(student.double_q_target(*step), right_double_q_target(*step))


def double_q_outcome(episode, actions, Q, coins, alpha, gamma):
    """The tables and the values shown to `choose`, if the coins fall this way."""
    states, rewards, terminated, _ = episode
    Q, shown = Q.copy(), []
    for k, i in enumerate(coins):
        s, a, s_next = states[k], actions[k], states[k + 1]
        shown.append(Q[:, s].sum(axis=0))
        ends = terminated and k == len(coins) - 1
        target = rules.double_q_target(rewards[k], Q[i, s_next], Q[1 - i, s_next], gamma, ends)
        Q[i, s, a] = rules.move_towards(Q[i, s, a], target, alpha)
    return Q, shown


@once
def double_q_outcomes(episode, actions, Q, alpha, gamma):
    """The same two arrays, with a row for each way in which the coins can fall."""
    ways = product((0, 1), repeat=len(episode.rewards))
    outcomes = [double_q_outcome(episode, actions, Q, coins, alpha, gamma) for coins in ways]
    return [np.array(part) for part in zip(*outcomes, strict=True)]


def play_double_q(student, rng, ending):
    """What the student's code did, beside what is right for the tosses that best explain its tables."""
    episode, actions = draw_episode(rng, *ending)
    Q, alpha, gamma = rng.normal(size=(2, N_STATES, N_ACTIONS)), rng.uniform(0.1, 0.4), rng.uniform(0.6, 0.95)
    env, script = replay(episode), Script(actions)
    actual = np.asarray(student.double_q_episode(env, Q, script.choose, alpha, gamma, rng))
    possible = zip(*double_q_outcomes(episode, actions, Q, alpha, gamma), strict=True)
    expected, shown = min(possible, key=lambda outcome: np.abs(outcome[0] - actual).max())
    return SimpleNamespace(
        values=(actual, expected),
        shown=(script.shown[: len(shown)], shown),
        actions=(env.actions, actions[:-1]),
    )


@pytest.mark.question("double_q")
@pytest.mark.parametrize(
    "ending", [pytest.param((3, True, False), marks=pytest.mark.weight(4)), (2, False, True), BOTH]
)
def test_double_q_episode(student, rng, ending):
    """Each step updates one table, in episodes that terminate, that are truncated, and that do both."""
    lend_helpers(student)
    for _ in range(3):
        assert_close(*play_double_q(student, rng, ending).values)


@pytest.mark.question("double_q")
@pytest.mark.weight(1.5)
def test_double_q_choices(student, rng):
    """Each action is chosen once, from the sum of the newest tables, and is taken."""
    lend_helpers(student)
    run = play_double_q(student, rng, (4, True, False))
    assert_close(*run.shown)
    assert_close(*run.actions)


@pytest.mark.question("double_q")
@pytest.mark.weight(0.5)
def test_double_q_copies(student, rng):
    """The tables that were passed in are left unchanged."""
    lend_helpers(student)
    episode, actions = draw_episode(rng, *BOTH)
    Q = rng.normal(size=(2, N_STATES, N_ACTIONS))
    given = Q.copy()
    student.double_q_episode(replay(episode), inplace(given), Script(actions).choose, 0.3, 0.9, rng)
    assert_close(given, Q)


def long_corridor(steps):
    """Every step pays 1."""
    P = {s: {0: [(1.0, min(s + 1, steps), 1.0, s + 1 >= steps)]} for s in range(steps + 1)}
    return TableEnv(P, np.arange(steps + 1) == 0)


# The student gets a copy, so these can serve every test.
LONG_CORRIDORS = {steps: long_corridor(steps) for steps in (30, 300)}


def coins(student, rng, steps):
    """Which table learned at each step of a long corridor."""
    zeros = np.zeros((2, steps + 1, 1))
    Q = np.asarray(student.double_q_episode(LONG_CORRIDORS[steps], zeros, greedy, 1, 1, rng))
    assert_close(Q[:, :-1, 0].sum(axis=0), np.ones(steps))
    return Q[1, :-1, 0]


@pytest.mark.question("double_q")
@pytest.mark.weight(2)
def test_fair_coin(student, rng):
    """A fair coin is tossed anew at each step."""
    lend_helpers(student)
    tosses = coins(student, rng, 300)
    # By Hoeffding's inequality, fair coins fail either check less than once in 100,000 seeds.
    assert tosses.mean() == pytest.approx(0.5, abs=0.15)
    assert np.mean(tosses[1:] != tosses[:-1]) == pytest.approx(0.5, abs=0.15)


@pytest.mark.question("double_q")
@pytest.mark.weight(1.5)
def test_coin_uses_rng(student, rng):
    """Equal generators give equal tosses, and different ones do not."""
    lend_helpers(student)
    seed = int(rng.integers(2**32))
    first, again, other = (
        coins(student, np.random.default_rng(k), 30).tolist() for k in (seed, seed, seed + 1)
    )
    assert first == again != other


@pytest.mark.question("linear")
@pytest.mark.parametrize(("n_actions", "size", "a"), [(2, 6, 0), (4, 4, 2), (3, 1, 1)])
@pytest.mark.weight(2)
def test_linear_update(student, rng, n_actions, size, a):
    """One update with real-valued features."""
    step = (rng.normal(size=(n_actions, size)), rng.normal(size=size), a, rng.normal(), rng.uniform(0.1, 0.4))
    assert_close(student.linear_update(*step), right_linear_update(*step))


@pytest.mark.question("linear")
@pytest.mark.weight(0.75)
def test_linear_update_is_pure(student, rng):
    """Whole-number features give the right weights too, and the given weights are left unchanged."""
    w, step = rng.normal(size=(2, 3)), (rng.integers(1, 4, size=3), 1, 2, rng.uniform(0.1, 0.4))
    given = w.copy()
    assert_close(student.linear_update(inplace(given), *step), right_linear_update(w, *step))
    assert_close(given, w)
