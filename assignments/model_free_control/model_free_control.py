"""Model-free control: one loop for Sarsa, Q-learning, double Q-learning and linear features."""

from collections.abc import Callable

import gymnasium as gym
import numpy as np

from irlc.problems.table_env import TableEnv

# Picks an action, given the values of all the actions in the current state.
Choose = Callable[[np.ndarray], int]

# %% policy


def epsilon_greedy(q: np.ndarray, epsilon: float) -> np.ndarray:
    """The probability of each action, given the action values q of one state."""
    # TODO: replace the next line with your code.
    raise NotImplementedError("TODO: epsilon_greedy")


def sample_action(q: np.ndarray, epsilon: float, rng: np.random.Generator) -> int:
    """An action drawn from the ε-greedy policy."""
    # TODO: replace the next line with your code.
    raise NotImplementedError("TODO: sample_action")


# %% targets


def sarsa_target(r: float, q_next: np.ndarray, a_next: int, terminated: bool, gamma: float) -> float:
    """The target that uses the next action. `q_next` holds the action values Q(s', ·)."""
    # TODO: replace the next line with your code.
    raise NotImplementedError("TODO: sarsa_target")


def expected_sarsa_target(
    r: float, q_next: np.ndarray, epsilon: float, terminated: bool, gamma: float
) -> float:
    """The target that averages over the ε-greedy policy's next action."""
    # TODO: replace the next line with your code.
    raise NotImplementedError("TODO: expected_sarsa_target")


def q_learning_target(r: float, q_next: np.ndarray, terminated: bool, gamma: float) -> float:
    """The target that uses the best next action."""
    # TODO: replace the next line with your code.
    raise NotImplementedError("TODO: q_learning_target")


# %% loop


def run_episode(env: gym.Env, values: Callable, choose: Choose, update: Callable, on_policy: bool) -> float:
    """Play one episode with the actions `choose(values(s))`, and return the sum of the rewards.

    After each step it calls `update(s, a, r, s_next, a_next, terminated)`. If `on_policy`, the next action is
    chosen before that call. Otherwise it is chosen afterwards, and `a_next` is None.
    """
    # TODO: replace the next line with your code.
    raise NotImplementedError("TODO: run_episode")


# %% sarsa


def sarsa_episode(
    env: gym.Env, Q: np.ndarray, choose: Choose, alpha: float, gamma: float
) -> tuple[np.ndarray, float]:
    """The table after one episode of Sarsa, and the sum of the rewards. Q itself is left unchanged."""
    # TODO: replace the next line with your code.
    raise NotImplementedError("TODO: sarsa_episode")


# %% q_learning


def q_learning_episode(
    env: gym.Env, Q: np.ndarray, choose: Choose, alpha: float, gamma: float
) -> tuple[np.ndarray, float]:
    """The table after one episode of Q-learning, and the sum of the rewards. Q itself is left unchanged."""
    # TODO: replace the next line with your code.
    raise NotImplementedError("TODO: q_learning_episode")


if __name__ == "__main__":
    from irlc.plots.cliff import FilmedCliff
    from irlc.plots.films import play

    # Every true value is negative, so a table of zeros makes even a greedy agent explore.
    cliff, table = FilmedCliff(), np.zeros((48, 4))
    for _ in range(50):
        table, _ = q_learning_episode(cliff, table, cliff.greedy, 1.0, 1.0)
    play(cliff.film(episodes=[1, 6, 15, 50]), "q_learning")

# %% cliff


def learn(
    env: TableEnv, play_episode: Callable, choose: Choose, episodes: int, alpha: float, gamma: float
) -> tuple[np.ndarray, np.ndarray]:
    """The table after so many episodes, starting from zeros, and each episode's sum of rewards.

    `play_episode` is a function like `sarsa_episode`.
    """
    # TODO: replace the next line with your code.
    raise NotImplementedError("TODO: learn")


def greedy_path(env: gym.Env, Q: np.ndarray, max_steps: int) -> list[int]:
    """The states of one greedy episode of at most `max_steps` steps, first and last included."""
    # TODO: replace the next line with your code.
    raise NotImplementedError("TODO: greedy_path")


if __name__ == "__main__":
    import matplotlib.pyplot as plt

    from irlc.plots.learning_curves import plot_learning_curves
    from irlc.problems.classics import cliff_walking

    rng = np.random.default_rng(0)
    figure, (top, bottom) = plt.subplots(2, height_ratios=(2, 3), figsize=(7, 7), layout="constrained")
    top.fill_between([0.5, 10.5], 2.5, 3.5, color="0.3")
    curves = {}
    for name, method in {"Sarsa": sarsa_episode, "Q-learning": q_learning_episode}.items():
        runs = [
            learn(cliff_walking(), method, lambda q: sample_action(q, 0.1, rng), 300, 0.5, 1.0)
            for _ in range(10)
        ]
        curves[name] = [totals for _, totals in runs]
        mean_table = np.mean([table for table, _ in runs], axis=0)
        rows, columns = np.divmod(greedy_path(cliff_walking(), mean_table, 30), 12)
        top.plot(columns, rows, "o-")
    top.set(
        title="Greedy paths of the mean tables", xlim=(-0.5, 11.5), ylim=(3.5, -0.5), xticks=[], yticks=[]
    )
    plot_learning_curves(curves, ylabel="Sum of rewards, 10 runs", window=30, ax=bottom).set_ylim(-120, 0)
    plt.show()

# %% ledge


def predict_ledge(length: int, fall: float, epsilon: float) -> tuple[float, float]:
    """Where Q(0, 0) settles under Q-learning, and where under Sarsa."""
    # TODO: replace the next line with your code.
    raise NotImplementedError("TODO: predict_ledge")


if __name__ == "__main__":
    import matplotlib.pyplot as plt

    from irlc.problems.cliffs import ledge

    predictions = predict_ledge(4, 20, 0.2)
    rng, env = np.random.default_rng(0), ledge(length=4, fall=20)
    _, ax = plt.subplots(layout="constrained")
    methods = {"Q-learning": q_learning_episode, "Sarsa": sarsa_episode}
    for (name, method), prediction in zip(methods.items(), predictions, strict=True):
        tables = [np.zeros((5, 2))]
        for _ in range(10_000):
            tables.append(method(env, tables[-1], lambda q: sample_action(q, 0.2, rng), 0.01, 1.0)[0])
        (line,) = ax.plot([table[0, 0] for table in tables], label=name)
        ax.axhline(prediction, color=line.get_color(), linestyle="--", label=f"{name}, your prediction")
    ax.set(xlabel="Episode", ylabel="Q(0, 0)")
    ax.legend()
    plt.show()

# %% tolls


def tolls(tiles: list[str], epsilon: float, fall: float) -> np.ndarray:
    """The toll for a step from each square, of shape (rows, columns)."""
    # TODO: replace the next line with your code.
    raise NotImplementedError("TODO: tolls")


if __name__ == "__main__":
    import matplotlib.pyplot as plt

    from irlc.plots.maps import policy_map
    from irlc.problems.cliffs import Cliffs, three_chasms
    from irlc.problems.grid import CLOCKWISE_MOVES

    tiles = three_chasms(seed=0)
    _, axes = plt.subplots(3, figsize=(5.5, 8.5), layout="constrained")
    for ax, (epsilon, fall) in zip(axes, [(0.03, 10), (0.1, 25), (0.12, 150)], strict=True):
        world, charges = Cliffs(tiles, fall), tolls(tiles, epsilon, fall)
        actions = world.cheapest_actions(charges)
        route = {s: actions[s] for s in world.walk(actions, 0, np.random.default_rng(0), steps=100)}
        title = f"ε = {epsilon}, fall = {fall}: the real cost is {world.expected_cost(actions, epsilon):.1f}"
        policy_map(route, tiles, values=charges, moves=CLOCKWISE_MOVES, title=title, ax=ax)
    plt.show()

# %% double_q


def double_q_target(
    r: float, q_next: np.ndarray, other_q_next: np.ndarray, terminated: bool, gamma: float
) -> float:
    """The target for the table whose row at s' is `q_next`. The other table's row is `other_q_next`."""
    # TODO: replace the next line with your code.
    raise NotImplementedError("TODO: double_q_target")


def double_q_episode(
    env: gym.Env, Q: np.ndarray, choose: Choose, alpha: float, gamma: float, rng: np.random.Generator
) -> np.ndarray:
    """Both tables after one episode. Q has shape (2, states, actions), and is itself left unchanged."""
    # TODO: replace the next line with your code.
    raise NotImplementedError("TODO: double_q_episode")


if __name__ == "__main__":
    import matplotlib.pyplot as plt

    from irlc.plots.learning_curves import plot_learning_curves
    from irlc.problems.maximisation_bias import MaximisationBias

    rng, casino = np.random.default_rng(0), MaximisationBias()
    casino.reset(seed=1)
    enters = np.zeros((2, 60, 200))
    for run in range(60):
        single, double = np.zeros((3, 8)), np.zeros((2, 3, 8))
        for episode in range(200):
            for i, row in enumerate([single[0], double[:, 0].sum(axis=0)]):
                enters[i, run, episode] = epsilon_greedy(row, 0.1)[::2].sum()
            single, _ = q_learning_episode(casino, single, lambda q: sample_action(q, 0.1, rng), 0.1, 1.0)
            double = double_q_episode(casino, double, lambda q: sample_action(q, 0.1, rng), 0.1, 1.0, rng)
    curves = {"Q-learning": list(enters[0]), "Double Q-learning": list(enters[1])}
    plot_learning_curves(curves, ylabel="Probability of entering the casino").set_ylim(0, 1)
    plt.show()

# %% linear


def linear_update(w: np.ndarray, x: np.ndarray, a: int, target: float, alpha: float) -> np.ndarray:
    """The weights after moving Q(s, a) = w[a] · x towards the target. w itself is left unchanged."""
    # TODO: replace the next line with your code.
    raise NotImplementedError("TODO: linear_update")


def linear_sarsa_episode(
    env: gym.Env, features: Callable, w: np.ndarray, choose: Choose, alpha: float, gamma: float
) -> tuple[np.ndarray, float]:
    """The weights after one episode of Sarsa with x(s) = `features(s)`, and the sum of the rewards.

    w has shape (actions, features), and is itself left unchanged.
    """
    # TODO: replace the next line with your code.
    raise NotImplementedError("TODO: linear_sarsa_episode")


if __name__ == "__main__":
    from gymnasium.wrappers import TransformObservation

    from irlc.models.features import TileCoder
    from irlc.plots.films import play
    from irlc.plots.hills import animate_drives
    from irlc.problems.classics import CAR_HIGH, CAR_LOW, mountain_car

    drives = [[]]

    def remember(s: np.ndarray) -> np.ndarray:
        drives[-1].append(s)
        return s

    car = TransformObservation(mountain_car(time_limit=1000), remember, None)
    car.reset(seed=0)
    coder = TileCoder(CAR_LOW, CAR_HIGH)
    weights = np.zeros((3, coder.size))
    for _ in range(90):
        drives.append([])
        weights, _ = linear_sarsa_episode(car, coder.vector, weights, lambda q: int(q.argmax()), 0.5 / 8, 1.0)
    play(animate_drives({"Episode 5": drives[5], "Episode 90": drives[90]}), "mountain_car")
