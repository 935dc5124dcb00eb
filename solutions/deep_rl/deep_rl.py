"""Deep RL: DQN with replay and a target network, and REINFORCE."""

from collections.abc import Callable

import gymnasium as gym
import numpy as np

from irlc.models.agent import Agent
from irlc.models.network import Adam, Network

# %% dqn_target


def dqn_targets(r: np.ndarray, q_next: np.ndarray, terminated: np.ndarray, gamma: float) -> np.ndarray:
    """The targets y, of shape (n,). r and terminated have shape (n,), and q_next has (n, actions)."""
    # BEGIN SOLUTION
    return r + gamma * np.where(terminated, 0, q_next.max(axis=1))
    # END SOLUTION


# %% dqn_loss


def dqn_loss(q: np.ndarray, a: np.ndarray, y: np.ndarray) -> tuple[float, np.ndarray]:
    """The loss L, and ∂L/∂q in the shape of q, which is (n, actions). a and y have shape (n,)."""
    # BEGIN SOLUTION
    taken = np.arange(len(q)), a
    errors = y - q[taken]
    d_q = np.zeros(q.shape)
    d_q[taken] = -2 * errors / len(q)
    return float(np.mean(errors**2)), d_q
    # END SOLUTION


# %% replay


class ReplayBuffer:
    """The latest `capacity` transitions."""

    def __init__(self, capacity: int, seed: int | None = None) -> None:
        self.capacity = capacity
        self.rng = np.random.default_rng(seed)
        self.transitions: list[tuple] = []

    def __len__(self) -> int:
        return len(self.transitions)

    def add(self, s: np.ndarray, a: int, r: float, s_next: np.ndarray, terminated: bool) -> None:
        """Store a transition, and forget the oldest if there are now too many."""
        # BEGIN SOLUTION
        self.transitions.append((s, a, r, s_next, terminated))
        if len(self.transitions) > self.capacity:
            del self.transitions[0]
        # END SOLUTION

    def sample(self, n: int) -> tuple[np.ndarray, ...]:
        """n random transitions, as the five arrays (s, a, r, s_next, terminated)."""
        # BEGIN SOLUTION
        chosen = [self.transitions[k] for k in self.rng.integers(len(self), size=n)]
        return tuple(np.array(column) for column in zip(*chosen, strict=True))
        # END SOLUTION


# %% target_network


class DQNAgent(Agent):
    """Acts ε-greedily on Q(s, ·) = network(s), and learns from replayed transitions."""

    def __init__(
        self,
        network: Network,
        gamma: float = 0.99,
        alpha: float = 0.01,
        epsilon: float = 0.3,
        capacity: int = 50_000,
        batch_size: int = 128,
        update_every: int = 8,
        target_every: int = 80,
        seed: int | None = None,
    ) -> None:
        self.network, self.target = network, network.copy()
        self.optimiser = Adam(network, alpha)
        self.replay = ReplayBuffer(capacity, seed)
        self.gamma, self.epsilon, self.batch_size = gamma, epsilon, batch_size
        self.update_every, self.target_every = update_every, target_every
        self.rng = np.random.default_rng(seed).spawn(1)[0]
        self.steps = 0

    def greedy(self, s: np.ndarray) -> int:
        return int(self.network(s).argmax())

    def act(self, s: np.ndarray) -> int:
        explore = self.rng.random() < self.epsilon
        return int(self.rng.integers(self.network.sizes[-1])) if explore else self.greedy(s)

    def learn(
        self, s: np.ndarray, a: int, r: float, s_next: np.ndarray, terminated: bool, truncated: bool
    ) -> None:
        """Store the step; then update the network, and after that the target network, if each is due."""
        self.steps += 1
        # BEGIN SOLUTION
        self.replay.add(s, a, r, s_next, terminated)
        if self.steps % self.update_every == 0 and len(self.replay) >= self.batch_size:
            states, actions, rewards, next_states, ended = self.replay.sample(self.batch_size)
            y = dqn_targets(rewards, self.target(next_states), ended, self.gamma)
            q, backward = self.network.forward(states)
            _, d_q = dqn_loss(q, actions, y)
            self.optimiser.descend(backward(d_q))
        if self.steps % self.target_every == 0:
            self.target = self.network.copy()
        # END SOLUTION


if __name__ == "__main__":
    import matplotlib.pyplot as plt

    from irlc.models.agent import FixedPolicy
    from irlc.models.training import train
    from irlc.plots.balancing import animate_balancing
    from irlc.plots.films import play
    from irlc.plots.learning_curves import plot_learning_curves

    env, agent = gym.make("CartPole-v1"), DQNAgent(Network([4, 64, 64, 2], seed=0), seed=0)
    exams: list[list[np.ndarray]] = []

    def watched(s: np.ndarray) -> int:
        exams[-1].append(s)
        return agent.greedy(s)

    for seed in range(25):
        train(env, agent, steps=1000, seed=seed, progress=False)
        exams.append([])
        train(env, FixedPolicy(watched), episodes=1, seed=0, progress=False)
    plot_learning_curves({"DQN, acting greedily": list(map(len, exams))}, xlabel="Thousands of steps")
    plt.show()
    play(animate_balancing({"DQN at first": exams[0], "DQN at its best": max(exams, key=len)}), "dqn")

# %% target_lag


def predicted_q(steps: int, target_every: int, gamma: float) -> float:
    """Q after so many steps with a pole that never falls, if both networks start at 0."""
    # BEGIN SOLUTION
    return sum(gamma**k for k in range(steps // target_every))
    # END SOLUTION


if __name__ == "__main__":
    import matplotlib.pyplot as plt

    for every in (100, 300):
        network, s, values = Network([1, 1]), np.zeros(1), []
        network.theta = [0, 0]
        agent = DQNAgent(network, gamma=0.9, alpha=0.1, batch_size=1, update_every=1, target_every=every)
        for _ in range(1800):
            agent.learn(s, 0, 1.0, s, False, False)
            values.append(agent.network(s)[0])
        plt.plot(values, label=f"DQN with target_every={every}")
        copies = range(every, 1801, every)
        (dots,) = plt.plot(copies, [predicted_q(steps, every, 0.9) for steps in copies], "k.")
    dots.set_label("Your predictions")
    plt.gca().set(xlabel="Steps", ylabel="Q, with γ = 0.9")
    plt.legend()
    plt.show()

# %% policy


def softmax(h: np.ndarray) -> np.ndarray:
    """π, in the shape of the preferences h: (actions,) for one state, or (n, actions) for several."""
    # BEGIN SOLUTION
    weights = np.exp(h - h.max(axis=-1, keepdims=True))
    return weights / weights.sum(axis=-1, keepdims=True)
    # END SOLUTION


def play_episode(env: gym.Env, policy: Network, rng: np.random.Generator) -> tuple[np.ndarray, ...]:
    """The arrays (states, actions, rewards) of one episode, each of length T, with actions drawn from π."""
    # BEGIN SOLUTION
    steps, ended = [], False
    s, _ = env.reset()
    while not ended:
        pi = softmax(policy(s))
        a = int(rng.choice(len(pi), p=pi))
        s_next, r, terminated, truncated, _ = env.step(a)
        steps.append((s, a, r))
        s, ended = s_next, terminated or truncated
    return tuple(np.array(column) for column in zip(*steps, strict=True))
    # END SOLUTION


# %% policy_gradient


def policy_gradient(
    policy: Network, states: np.ndarray, actions: np.ndarray, rewards: np.ndarray, gamma: float, b: float
) -> np.ndarray:
    """One episode's estimate of ∇J, in the shape of policy.theta, with the baseline b."""
    # BEGIN SOLUTION
    T = len(rewards)
    G = np.zeros(T + 1)
    for t in reversed(range(T)):
        G[t] = rewards[t] + gamma * G[t + 1]
    weights = gamma ** np.arange(T) * (G[:T] - b)
    h, backward = policy.forward(states)
    d_log_pi = np.eye(h.shape[1])[actions] - softmax(h)
    return backward(weights[:, None] * d_log_pi)
    # END SOLUTION


# %% reinforce


def reinforce(
    policy: Network,
    play: Callable[[Network], tuple[np.ndarray, ...]],
    episodes: int,
    gamma: float,
    alpha: float,
) -> tuple[Network, list[float]]:
    """The trained policy, and each episode's undiscounted sum of rewards.

    `play(policy)` gives the (states, actions, rewards) of a new episode.
    """
    optimiser = Adam(policy, alpha)
    # BEGIN SOLUTION
    b, totals = 0.0, []
    for _ in range(episodes):
        states, actions, rewards = play(policy)
        optimiser.descend(-policy_gradient(policy, states, actions, rewards, gamma, b))
        G_0 = sum(gamma**t * r for t, r in enumerate(rewards))
        b += 0.1 * (G_0 - b)
        totals.append(float(sum(rewards)))
    return policy, totals
    # END SOLUTION


if __name__ == "__main__":
    import matplotlib.pyplot as plt

    from irlc.plots.balancing import animate_balancing
    from irlc.plots.films import play
    from irlc.plots.learning_curves import plot_learning_curves

    env, rng = gym.make("CartPole-v1"), np.random.default_rng(0)
    env.reset(seed=0)
    untrained = Network([4, 2], rng)
    trained, totals = reinforce(untrained.copy(), lambda pi: play_episode(env, pi, rng), 200, 0.99, 0.05)
    plot_learning_curves({"REINFORCE, mean of 10 episodes": totals}, window=10)
    plt.show()
    before, after = (play_episode(env, pi, rng)[0] for pi in (untrained, trained))
    play(animate_balancing({"Untrained": before, "After 200 episodes": after}), "reinforce")

# %% baseline


def baseline(states: np.ndarray, rewards: np.ndarray, spots: int) -> np.ndarray:
    """The table b[t, s], of shape (days, spots). The earlier trips' states and rewards are (trips, days)."""
    # BEGIN SOLUTION
    days_left = np.arange(states.shape[1], 0, -1)
    G = rewards[:, ::-1].cumsum(axis=1)[:, ::-1]
    # The return per day left hardly depends on the day, so all days and nearby spots can share their data.
    nearness = np.exp(-np.square(np.subtract.outer(np.arange(spots), states.ravel())) / 2)
    return np.outer(days_left, nearness @ (G / days_left).ravel() / nearness.sum(axis=1))
    # END SOLUTION


if __name__ == "__main__":
    import matplotlib.pyplot as plt

    from irlc.plots.baselines import plot_baseline
    from irlc.problems.fishing import Coast

    plot_baseline(Coast.wave(spots=15, days=12, east=0.55, waves=1.0, shift=0.1), baseline)
    plt.show()
