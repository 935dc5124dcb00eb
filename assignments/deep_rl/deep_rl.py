"""Deep RL: DQN with replay and a target network, and REINFORCE."""

from collections.abc import Callable

import gymnasium as gym
import numpy as np

from irlc.models.agent import Agent
from irlc.models.network import Adam, Network

# %% dqn_target


def dqn_targets(r: np.ndarray, q_next: np.ndarray, terminated: np.ndarray, gamma: float) -> np.ndarray:
    """The targets y, of shape (n,). r and terminated have shape (n,), and q_next has (n, actions)."""
    # TODO: replace the next line with your code.
    raise NotImplementedError("TODO: dqn_targets")


# %% dqn_loss


def dqn_loss(q: np.ndarray, a: np.ndarray, y: np.ndarray) -> tuple[float, np.ndarray]:
    """The loss L, and ∂L/∂q in the shape of q, which is (n, actions). a and y have shape (n,)."""
    # TODO: replace the next line with your code.
    raise NotImplementedError("TODO: dqn_loss")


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
        # TODO: replace the next line with your code.
        raise NotImplementedError("TODO: add")

    def sample(self, n: int) -> tuple[np.ndarray, ...]:
        """n random transitions, as the five arrays (s, a, r, s_next, terminated)."""
        # TODO: replace the next line with your code.
        raise NotImplementedError("TODO: sample")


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
        # TODO: replace the next line with your code.
        raise NotImplementedError("TODO: learn")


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
    # TODO: replace the next line with your code.
    raise NotImplementedError("TODO: predicted_q")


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
    # TODO: replace the next line with your code.
    raise NotImplementedError("TODO: softmax")


def play_episode(env: gym.Env, policy: Network, rng: np.random.Generator) -> tuple[np.ndarray, ...]:
    """The arrays (states, actions, rewards) of one episode, each of length T, with actions drawn from π."""
    # TODO: replace the next line with your code.
    raise NotImplementedError("TODO: play_episode")


# %% policy_gradient


def policy_gradient(
    policy: Network, states: np.ndarray, actions: np.ndarray, rewards: np.ndarray, gamma: float, b: float
) -> np.ndarray:
    """One episode's estimate of ∇J, in the shape of policy.theta, with the baseline b."""
    # TODO: replace the next line with your code.
    raise NotImplementedError("TODO: policy_gradient")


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
    # TODO: replace the next line with your code.
    raise NotImplementedError("TODO: reinforce")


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
    # TODO: replace the next line with your code.
    raise NotImplementedError("TODO: baseline")


if __name__ == "__main__":
    import matplotlib.pyplot as plt

    from irlc.plots.baselines import plot_baseline
    from irlc.problems.fishing import Coast

    plot_baseline(Coast.wave(spots=15, days=12, east=0.55, waves=1.0, shift=0.1), baseline)
    plt.show()
