"""Model-free control: Sarsa, Q-learning, double Q-learning and linear features."""

from collections.abc import Callable

import gymnasium as gym
import numpy as np

from irlc.problems.table_env import TableEnv

# Picks an action, given the values of all the actions in the current state.
Choose = Callable[[np.ndarray], int]

# %% policy


def epsilon_greedy(q: np.ndarray, epsilon: float) -> np.ndarray:
    """The probability of each action, given the action values q of one state."""
    m = len(q)
    winners = [a for a in range(m) if q[a] == max(q)]
    probs = np.ones(m) * epsilon / m
    for a in winners:
        probs[a] += (1 - epsilon) / len(winners)
    return probs


def sample_action(q: np.ndarray, epsilon: float, rng: np.random.Generator) -> int:
    """An action drawn from the ε-greedy policy."""
    return rng.choice(len(q), p=epsilon_greedy(q, epsilon))


# %% targets


def sarsa_target(r: float, q_next: np.ndarray, a_next: int, terminated: bool, gamma: float) -> float:
    """The target that uses the next action. `q_next` holds the action values Q(s', ·)."""
    if terminated:
        return r
    return r + gamma * q_next[a_next]


def expected_sarsa_target(
    r: float, q_next: np.ndarray, epsilon: float, terminated: bool, gamma: float
) -> float:
    """The target that averages over the ε-greedy policy's next action."""
    if terminated:
        return r
    pi = epsilon_greedy(q_next, epsilon)
    return r + gamma * np.dot(pi, q_next)


def q_learning_target(r: float, q_next: np.ndarray, terminated: bool, gamma: float) -> float:
    """The target that uses the best next action."""
    if terminated:
        return r
    return r + gamma * max(q_next)


# %% sarsa


def sarsa_episode(
    env: gym.Env, Q: np.ndarray, choose: Choose, alpha: float, gamma: float
) -> tuple[np.ndarray, float]:
    """The table after one episode of Sarsa, and the sum of the rewards. Q itself is left unchanged."""
    Q = Q.copy()
    total = 0
    s, _ = env.reset()
    a = choose(Q[s])
    while True:
        sp, r, term, trunc, _ = env.step(a)
        total += r
        ap = choose(Q[sp])  # next action, before the update
        Q[s, a] += alpha * (sarsa_target(r, Q[sp], ap, term, gamma) - Q[s, a])
        if term or trunc:
            break
        s, a = sp, ap
    return Q, total


# %% q_learning


def q_learning_episode(
    env: gym.Env, Q: np.ndarray, choose: Choose, alpha: float, gamma: float
) -> tuple[np.ndarray, float]:
    """The table after one episode of Q-learning, and the sum of the rewards. Q itself is left unchanged."""
    Qnew = np.array(Q)
    rewards = []
    s = env.reset()[0]
    over = False
    while not over:
        a = choose(Qnew[s])
        sp, r, term, trunc, _ = env.step(a)
        over = term or trunc
        td_error = q_learning_target(r, Qnew[sp], term, gamma) - Qnew[s, a]
        Qnew[s, a] += alpha * td_error
        rewards.append(r)
        s = sp
    return Qnew, sum(rewards)


# %% cliff


def learn(
    env: TableEnv, play_episode: Callable, choose: Choose, episodes: int, alpha: float, gamma: float
) -> tuple[np.ndarray, np.ndarray]:
    """The table after so many episodes, starting from zeros, and each episode's sum of rewards.

    `play_episode` is a function like `sarsa_episode`.
    """
    Q = np.zeros((env.n_states, env.n_actions))
    sums = np.zeros(episodes)
    for i in range(episodes):
        Q, sums[i] = play_episode(env, Q, choose, alpha, gamma)
    return Q, sums


def greedy_path(env: gym.Env, Q: np.ndarray, max_steps: int) -> list[int]:
    """The states of one greedy episode of at most `max_steps` steps, first and last included."""
    s, _ = env.reset()
    path = [s]
    for _ in range(max_steps):
        s, _, term, trunc, _ = env.step(np.argmax(Q[s]))
        path.append(s)
        if term or trunc:
            break
    return path


# %% double_q


def double_q_target(
    r: float, q_next: np.ndarray, other_q_next: np.ndarray, terminated: bool, gamma: float
) -> float:
    """The target for the table whose row at s' is `q_next`. The other table's row is `other_q_next`."""
    if terminated:
        return r
    a_star = np.argmax(q_next)
    return r + gamma * other_q_next[a_star]


def double_q_episode(
    env: gym.Env, Q: np.ndarray, choose: Choose, alpha: float, gamma: float, rng: np.random.Generator
) -> np.ndarray:
    """Both tables after one episode. Q has shape (2, states, actions), and is itself left unchanged."""
    QQ = Q.copy()
    s, _ = env.reset()
    while True:
        a = choose(QQ[0, s] + QQ[1, s])
        sp, r, term, trunc, _ = env.step(a)
        i = rng.integers(2)  # coin toss
        j = 1 - i
        y = double_q_target(r, QQ[i, sp], QQ[j, sp], term, gamma)
        QQ[i, s, a] += alpha * (y - QQ[i, s, a])
        if term or trunc:
            return QQ
        s = sp


# %% linear


def linear_update(w: np.ndarray, x: np.ndarray, a: int, target: float, alpha: float) -> np.ndarray:
    """The weights after moving Q(s, a) = w[a] · x towards the target. w itself is left unchanged."""
    w_new = w.copy()
    error = target - w[a] @ x
    w_new[a] += alpha * error * x
    return w_new


def linear_sarsa_episode(
    env: gym.Env, features: Callable, w: np.ndarray, choose: Choose, alpha: float, gamma: float
) -> tuple[np.ndarray, float]:
    """The weights after one episode of Sarsa with x(s) = `features(s)`, and the sum of the rewards.

    w has shape (actions, features), and is itself left unchanged.
    """
    score = 0
    s, _ = env.reset()
    x = features(s)
    a = choose(w @ x)
    while True:
        sp, r, term, trunc, _ = env.step(a)
        score += r
        xp = features(sp)
        ap = choose(w @ xp)
        y = sarsa_target(r, w @ xp, ap, term, gamma)
        w = linear_update(w, x, a, y, alpha)
        if term or trunc:
            return w, score
        x, a = xp, ap


# %% loop


def run_episode(env, values, choose, update, on_policy):
    """Play one episode with the actions `choose(values(s))`, and return the sum of the rewards."""
    state, promised, paid = env.reset()[0], None, []
    while True:
        action = choose(values(state)) if promised is None else promised
        new_state, reward, ended, cut, _ = env.step(action)
        paid.append(reward)
        promised = choose(values(new_state)) if on_policy and not ended else None
        update(state, action, reward, new_state, a_next=promised, terminated=ended)
        if ended or cut:
            return sum(paid)
        state = new_state


# %% ledge


def predict_ledge(length, fall, epsilon):
    """Where Q(0, 0) settles under Q-learning, and where under Sarsa."""
    stay = 1 - epsilon / 2
    later_cells = sum(stay**k * (stay + (1 - stay) * fall) for k in range(length - 1))
    return -length, -1 - later_cells


# %% tolls


def tolls(tiles, epsilon, fall):
    """The toll for a step from each square, of shape (rows, columns)."""
    cliffs = {(i, j) for i, row in enumerate(tiles) for j, letter in enumerate(row) if letter == "C"}
    charges = np.zeros((len(tiles), len(tiles[0])))
    for i, j in np.ndindex(charges.shape):
        drops = len(cliffs & {(i - 1, j), (i + 1, j), (i, j - 1), (i, j + 1)})
        charges[i, j] = drops * epsilon / 4 * (fall + 10)
    return charges
