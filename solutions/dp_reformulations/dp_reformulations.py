"""Seven variations on the DP algorithm, each of which returns later in the course."""

from collections.abc import Callable, Sequence
from functools import cache

import numpy as np

from irlc.models.decision import Action, DecisionModel, Noise, State


# %% evaluation
def evaluate_policy(
    model: DecisionModel[State, Action, Noise], policy: Callable[[State, int], Action]
) -> list[dict[State, float]]:
    """J[k][x] for k = 0, ..., N: the expected cost from x at stage k, when u = policy(x, k)."""
    # BEGIN SOLUTION
    J: list[dict[State, float]] = [{} for _ in range(model.N + 1)]
    J[model.N] = {x: model.gN(x) for x in model.S(model.N)}
    for k in reversed(range(model.N)):
        for x in model.S(k):
            u = policy(x, k)
            P = model.P(x, u, k)
            J[k][x] = sum(P[w] * (model.g(x, u, w, k) + J[k + 1][model.f(x, u, w, k)]) for w in P)
    return J
    # END SOLUTION


# %% stationary
def stationary_dp(
    model: DecisionModel[State, Action, Noise], gamma: float, tolerance: float = 1e-6
) -> tuple[dict[State, float], dict[State, Action]]:
    """J[x], within `tolerance` of the least discounted cost over an endless horizon, and the policy mu[x]."""
    # BEGIN SOLUTION
    J = dict.fromkeys(model.S(0), 0.0)

    def Q(x: State, u: Action) -> float:
        return sum(
            p * (model.g(x, u, w, 0) + gamma * J[model.f(x, u, w, 0)]) for w, p in model.P(x, u, 0).items()
        )

    while True:
        J_new = {x: min(Q(x, u) for u in model.A(x, 0)) for x in J}
        delta = max(abs(J_new[x] - J[x]) for x in J)
        J = J_new
        if gamma * delta / (1 - gamma) <= tolerance:
            return J, {x: min(model.A(x, 0), key=lambda u: Q(x, u)) for x in J}
    # END SOLUTION


# %% action_values
def action_values(model: DecisionModel[State, Action, Noise]) -> list[dict[State, dict[Action, float]]]:
    """Q[k][x][u] for k = 0, ..., N-1: the expected cost of taking u, and acting optimally afterwards."""
    # BEGIN SOLUTION
    Q: list[dict[State, dict[Action, float]]] = [{} for _ in range(model.N)]
    J_next = {x: model.gN(x) for x in model.S(model.N)}
    for k in reversed(range(model.N)):
        for x in model.S(k):
            Q[k][x] = {
                u: sum(
                    p * (model.g(x, u, w, k) + J_next[model.f(x, u, w, k)])
                    for w, p in model.P(x, u, k).items()
                )
                for u in model.A(x, k)
            }
        J_next = {x: min(Q_x.values()) for x, Q_x in Q[k].items()}
    return Q
    # END SOLUTION


def greedy(Q_k: dict[State, dict[Action, float]]) -> dict[State, Action]:
    """mu_k: for each state, an action of least cost. No model is needed."""
    # BEGIN SOLUTION
    return {x: min(Q_x, key=Q_x.__getitem__) for x, Q_x in Q_k.items()}
    # END SOLUTION


# %% robust
def robust_dp(
    model: DecisionModel[State, Action, Noise],
) -> tuple[list[dict[State, float]], list[dict[State, Action]]]:
    """J[k][x], the least cost that can be guaranteed, and an action mu[k][x] that guarantees it."""
    # BEGIN SOLUTION
    J: list[dict[State, float]] = [{} for _ in range(model.N + 1)]
    J[model.N] = {x: model.gN(x) for x in model.S(model.N)}
    mu: list[dict[State, Action]] = [{} for _ in range(model.N)]
    for k in reversed(range(model.N)):
        for x in model.S(k):
            worst = {}
            for u in model.A(x, k):
                possible = [w for w, p in model.P(x, u, k).items() if p > 0]
                worst[u] = max(model.g(x, u, w, k) + J[k + 1][model.f(x, u, w, k)] for w in possible)
            J[k][x], mu[k][x] = min(worst.values()), min(worst, key=worst.__getitem__)
    return J, mu
    # END SOLUTION


# %% sampled
def sampled_dp(
    model: DecisionModel[State, Action, Noise], draw: Callable[[State, Action, int], Noise], samples: int
) -> tuple[list[dict[State, float]], list[dict[State, Action]]]:
    """J and mu, with each expectation replaced by a mean over `samples` calls of draw(x, u, k)."""
    # BEGIN SOLUTION
    J: list[dict[State, float]] = [{} for _ in range(model.N + 1)]
    J[model.N] = {x: model.gN(x) for x in model.S(model.N)}
    mu: list[dict[State, Action]] = [{} for _ in range(model.N)]
    for k in reversed(range(model.N)):
        for x in model.S(k):
            mean = {}
            for u in model.A(x, k):
                drawn = [draw(x, u, k) for _ in range(samples)]
                mean[u] = sum(model.g(x, u, w, k) + J[k + 1][model.f(x, u, w, k)] for w in drawn) / samples
            J[k][x], mu[k][x] = min(mean.values()), min(mean, key=mean.__getitem__)
    return J, mu
    # END SOLUTION


if __name__ == "__main__":
    import matplotlib.pyplot as plt

    from irlc.problems.lake import FrozenLake

    def follow(mu: Sequence[dict[int, int]]) -> Callable[[int, int], int]:
        return lambda x, k: mu[k][x]

    lake, dice, counts = FrozenLake(N=20), np.random.default_rng(0), [1, 2, 4, 8, 16, 32]
    believed, real = [], []
    for count in counts:
        costs, moves = sampled_dp(lake, lambda x, u, k: int(dice.integers(-1, 2)), count)
        believed.append(-costs[0][0])
        real.append(-evaluate_policy(lake, follow(moves))[0][0])
    plt.semilogx(counts, believed, "o-", label="as the planner believes")
    plt.semilogx(counts, real, "o-", label="in truth")
    plt.xticks(counts, list(map(str, counts)))
    plt.minorticks_off()
    plt.xlabel("samples")
    plt.ylabel("chance of crossing the lake in 20 steps")
    plt.legend()
    plt.show()


# %% fitted
def fitted_dp(
    model: DecisionModel[State, Action, Noise],
    features: Callable[[State], np.ndarray],
    states: Sequence[Sequence[State]],
) -> list[np.ndarray]:
    """theta[k] for k = 0, ..., N-1, such that features(x) @ theta[k] fits the targets at states[k]."""
    # BEGIN SOLUTION
    theta: dict[int, np.ndarray] = {}

    def J(x: State, k: int) -> float:
        return model.gN(x) if k == model.N else float(features(x) @ theta[k])

    def Q(x: State, u: Action, k: int) -> float:
        return sum(
            p * (model.g(x, u, w, k) + J(model.f(x, u, w, k), k + 1)) for w, p in model.P(x, u, k).items()
        )

    for k in reversed(range(model.N)):
        targets = [min(Q(x, u, k) for u in model.A(x, k)) for x in states[k]]
        theta[k] = np.linalg.lstsq(np.array([features(x) for x in states[k]]), targets)[0]
    return [theta[k] for k in range(model.N)]
    # END SOLUTION


if __name__ == "__main__":
    import matplotlib.pyplot as plt

    from irlc.problems.inventory import Inventory

    def powers(degree: int) -> Callable[[int], np.ndarray]:
        return lambda x: (x / 30) ** np.arange(degree + 1)

    depot = Inventory(N=4, capacity=30, demand={4: 0.3, 8: 0.4, 12: 0.3})
    stock, chosen = np.arange(31), [0, 6, 12, 18, 24, 30]
    # With one feature for each state, the weights are the exact costs.
    plt.plot(fitted_dp(depot, lambda x: np.eye(31)[x], [range(31)] * depot.N)[0], "k.", label="exact")
    for degree in (1, 2, 4):
        weights = fitted_dp(depot, powers(degree), [chosen] * depot.N)
        plt.plot(np.polynomial.polynomial.polyval(stock / 30, weights[0]), label=f"degree {degree}")
    plt.title("Polynomials fitted at 6 of 31 states")
    plt.xlabel("stock")
    plt.ylabel("$J_0$")
    plt.legend()
    plt.show()


# %% lookahead
def lookahead(
    model: DecisionModel[State, Action, Noise],
    x: State,
    k: int,
    d: int,
    estimate: Callable[[State, int], float],
) -> tuple[float, Action]:
    """Plan d stages from x at stage k. Return the least expected cost, and a best first action."""

    # BEGIN SOLUTION
    def Q(y: State, u: Action, j: int) -> float:
        return sum(
            p * (model.g(y, u, w, j) + V(model.f(y, u, w, j), j + 1)) for w, p in model.P(y, u, j).items()
        )

    @cache
    def V(y: State, j: int) -> float:
        if j == model.N:
            return model.gN(y)
        if j == k + d:
            return estimate(y, j)
        return min(Q(y, u, j) for u in model.A(y, j))

    first = {u: Q(x, u, k) for u in model.A(x, k)}
    return min(first.values()), min(first, key=first.__getitem__)
    # END SOLUTION


if __name__ == "__main__":
    import matplotlib.pyplot as plt

    from irlc.problems.lake import FrozenLake

    lake, depths = FrozenLake(N=20), [1, 2, 3]

    def nearness(x: int, k: int) -> float:
        """Ice is better than a hole, and better still near the goal."""
        return 0.0 if lake.letters[x] in "HG" else -0.2 - 0.05 * sum(divmod(x, 4))

    def success(d: int, estimate: Callable[[int, int], float]) -> float:
        return -evaluate_policy(lake, lambda x, k: lookahead(lake, x, k, d, estimate)[1])[0][0]

    plt.plot(depths, [success(d, nearness) for d in depths], "o-", label="a rough estimate")
    plt.plot(depths, [success(d, lambda x, k: 0.0) for d in depths], "o-", label="an estimate of 0")
    plt.xticks(depths)
    plt.xlabel("depth")
    plt.ylabel("true chance of crossing the lake in 20 steps")
    plt.legend()
    plt.show()


# %% guarantee
def guaranteed_cost(distance: int, slip: float, step_cost: float, N: int) -> float:
    """Predict the robust J_0 of a square that is `distance` steps from the goal, on a lake without holes."""
    # BEGIN SOLUTION
    arrives = slip == 0 and distance <= N
    return distance * step_cost - 1 if arrives else N * step_cost
    # END SOLUTION


if __name__ == "__main__":
    import matplotlib.pyplot as plt

    from irlc.problems.lake import FrozenLake

    slips = [0, 0.001, 0.01, 0.1, 0.5]
    ponds = [FrozenLake(12, ["SFF", "FFF", "FFG"], step_cost=0.02, slip=slip) for slip in slips]
    plt.bar(list(map(str, slips)), [robust_dp(pond)[0][0][0] for pond in ponds], label="robust $J_0$")
    plt.plot([guaranteed_cost(4, slip, 0.02, 12) for slip in slips], "ko", label="your prediction")
    plt.axhline(0, color="k", linewidth=0.8)
    plt.title("Four squares from the goal, with 12 steps that cost 0.02 each")
    plt.xlabel("slip")
    plt.ylabel("guaranteed cost")
    plt.legend()
    plt.show()


# %% hunch
def hunch(distances: Sequence[float]) -> float:
    """Estimate the cost of a game in progress, from the steps to each pellet that is left, nearest first."""
    # BEGIN SOLUTION
    # A pellet counts for more than any distance, and the result stays between a win's -1 and a loss's 0.
    return -1 + 0.1 * len(distances) + 0.005 * distances[0]
    # END SOLUTION


if __name__ == "__main__":
    from irlc.plots.films import play
    from irlc.plots.pacman import animate_games
    from irlc.problems.hunch import HunchPlayer
    from irlc.problems.pacman import Pacman

    game = Pacman(45, ["G   o   o", " ### ### ", "  o P    ", " ### ### ", "o   o   G"])
    dice = np.random.default_rng()
    play(animate_games(game, HunchPlayer(game, hunch).policy(dice), dice), "hunch")
