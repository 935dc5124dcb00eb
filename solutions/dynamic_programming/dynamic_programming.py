"""Dynamic programming: one algorithm for a shop, a frozen lake and Pacman."""

from collections.abc import Sequence

from irlc.models.decision import Action, DecisionModel, Noise, State, WithStates
from irlc.problems.lake import SMALL_LAKE, FrozenLake
from irlc.problems.pacman import THREE_GHOSTS, Pacman


# %% backup
def expected_cost(
    model: DecisionModel[State, Action, Noise], x: State, u: Action, k: int, J_next: dict[State, float]
) -> float:
    """Q_k(x, u) = E[g_k(x, u, w) + J_{k+1}(f_k(x, u, w))], where J_next[y] is J_{k+1}(y)."""
    # BEGIN SOLUTION
    return sum(p * (model.g(x, u, w, k) + J_next[model.f(x, u, w, k)]) for w, p in model.P(x, u, k).items())
    # END SOLUTION


# %% algorithm
def dynamic_programming(
    model: DecisionModel[State, Action, Noise],
) -> tuple[list[dict[State, float]], list[dict[State, Action]]]:
    """Return J and mu: the optimal cost J[k][x] for k = 0, ..., N, and a best action mu[k][x] for k < N."""
    # BEGIN SOLUTION
    N = model.N
    J: list[dict[State, float]] = [{} for _ in range(N + 1)]
    mu: list[dict[State, Action]] = [{} for _ in range(N)]
    J[N] = {x: model.gN(x) for x in model.S(N)}
    for k in reversed(range(N)):
        for x in model.S(k):
            Q = {u: expected_cost(model, x, u, k, J[k + 1]) for u in model.A(x, k)}
            mu[k][x] = min(Q, key=Q.__getitem__)
            J[k][x] = Q[mu[k][x]]
    return J, mu
    # END SOLUTION


if __name__ == "__main__":
    from irlc.problems.inventory import Inventory

    costs, orders = dynamic_programming(Inventory())
    for day in range(3):
        print(
            f"J_{day} =", {x: round(cost, 3) for x, cost in costs[day].items()}, f" mu_{day} =", orders[day]
        )


# %% inventory
class Shop(DecisionModel[int, int, int]):
    """x items are in stock on the morning of day k; u more are ordered and arrive at once; w are demanded."""

    def __init__(
        self,
        demand: Sequence[dict[int, float]],
        capacity: int,
        fee: float = 4.0,
        price: float = 1.0,
        holding: float = 0.5,
        shortage: float = 6.0,
        salvage: float = 0.25,
    ) -> None:
        super().__init__(N=len(demand))
        self.demand = demand  # demand[k] is {w: probability} on day k
        self.capacity = capacity
        self.fee, self.price = fee, price
        self.holding, self.shortage, self.salvage = holding, shortage, salvage

    def S(self, k: int) -> range:
        return range(self.capacity + 1)

    def A(self, x: int, k: int) -> Sequence[int]:
        return range(self.capacity - x + 1)  # the orders that fit in the shop

    def P(self, x: int, u: int, k: int) -> dict[int, float]:
        return self.demand[k]

    def f(self, x: int, u: int, w: int, k: int) -> int:
        return max(0, x + u - w)

    def g(self, x: int, u: int, w: int, k: int) -> float:
        """The cost of the order, of the items kept overnight, and of the demand that was not met."""
        # BEGIN SOLUTION
        order = self.fee + self.price * u if u > 0 else 0.0
        return order + self.holding * max(0, x + u - w) + self.shortage * max(0, w - x - u)
        # END SOLUTION

    def gN(self, x: int) -> float:
        """The cost of ending with x items."""
        # BEGIN SOLUTION
        return -self.salvage * x
        # END SOLUTION


if __name__ == "__main__":
    import matplotlib.pyplot as plt

    week = [{mean - 1: 0.25, mean: 0.5, mean + 1: 0.25} for mean in (1, 1, 2, 2, 4, 6, 3)]
    costs, orders = dynamic_programming(Shop(week, capacity=10))
    plt.imshow([[orders[day][x] for day in range(7)] for x in range(11)], origin="lower", aspect="auto")
    plt.colorbar(label="items ordered")
    plt.xticks(range(7), ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"])
    plt.ylabel("stock in the morning")
    plt.title("The best orders")
    plt.show()


# %% lake
OVER = -1  # the state after the agent has left a hole or a goal


class QuizLake(FrozenLake):
    """The ice of FrozenLake, but the goal pays on the step that leaves it. letters[x] lies on square x."""

    def __init__(self, N: int, tiles: Sequence[str] = SMALL_LAKE, step_cost: float = 0.0001) -> None:
        super().__init__(N, tiles, step_cost)

    def S(self, k: int) -> list[int]:
        return [*range(len(self.letters)), OVER]

    def f(self, x: int, u: int, w: int, k: int) -> int:
        """The next square, or OVER."""
        # BEGIN SOLUTION
        if x == OVER or self.letters[x] in "HG":
            return OVER
        return super().f(x, u, w, k)
        # END SOLUTION

    def g(self, x: int, u: int, w: int, k: int) -> float:
        """The cost of a step from x."""
        # BEGIN SOLUTION
        if x == OVER or self.letters[x] == "H":
            return 0.0
        return -1.0 if self.letters[x] == "G" else self.step_cost
        # END SOLUTION


# %% quiz
def quiz(
    square: int = 14, k: int = 35, N: int = 40, tiles: Sequence[str] = SMALL_LAKE, step_cost: float = 0.0001
) -> tuple[float, int]:
    """Return J_k(square) on this QuizLake, and a best action there."""
    # BEGIN SOLUTION
    J, mu = dynamic_programming(QuizLake(N, tiles, step_cost))
    return J[k][square], mu[k][square]
    # END SOLUTION


if __name__ == "__main__":
    import matplotlib.pyplot as plt

    from irlc.plots.maps import policy_map, value_map

    print("J_35(14) and the best action:", quiz())
    costs, moves = dynamic_programming(QuizLake(N=40))
    figure, (left, middle, right) = plt.subplots(1, 3, figsize=(10, 4), layout="constrained")
    value_map(costs[36], SMALL_LAKE, title="$J_{36}$", ax=left)
    value_map(costs[35], SMALL_LAKE, decimals=3, title="$J_{35}$", ax=middle)
    policy_map(moves[0], SMALL_LAKE, values=costs[0], title=r"$\mu_0$", ax=right)
    plt.show()


# %% reachable
def reachable_states(model: DecisionModel[State, Action, Noise], x0: State) -> list[set[State]]:
    """Return S_0, ..., S_N: the states that can be reached from x0 in exactly k stages."""
    # BEGIN SOLUTION
    S = [{x0}]
    for k in range(model.N):
        S.append(
            {
                model.f(x, u, w, k)
                for x in S[k]
                for u in model.A(x, k)
                for w, p in model.P(x, u, k).items()
                if p > 0
            }
        )
    return S
    # END SOLUTION


# %% pacman
def pacman_row(N: int, board: Sequence[str] = THREE_GHOSTS) -> tuple[float, int]:
    """Return the best probability of winning within N rounds, and the number of states in S_N."""
    # BEGIN SOLUTION
    game = Pacman(N, board)
    S = reachable_states(game, game.start)
    J, _ = dynamic_programming(WithStates(game, S))
    return -J[0][game.start], len(S[N])
    # END SOLUTION


if __name__ == "__main__":
    print(" N   win   |S_N|")
    for rounds in (1, 2, 3, 4, 6, 8):
        win, states = pacman_row(rounds)
        print(f"{rounds:2}  {win:z.2f}  {states:6}")


if __name__ == "__main__":
    import numpy as np

    from irlc.plots.films import play
    from irlc.plots.pacman import animate_games

    match = Pacman(N=16, board=["o  P  ", " ##o# ", "G    G"])
    costs, plan = dynamic_programming(WithStates(match, reachable_states(match, match.start)))
    print(f"On this board Pacman wins {-costs[0][match.start]:.0%} of his games.")
    play(animate_games(match, lambda x, k: plan[k][x], np.random.default_rng(), games=2), "pacman")


# %% repricing
def repriced(cost: float, k: int, N: int, scale: float, toll: float) -> tuple[float, bool]:
    """Predict the new J_k(x), which was `cost`, and whether the best actions are sure to stay the same."""
    # BEGIN SOLUTION
    return scale * cost + toll * (N - k), True
    # END SOLUTION


if __name__ == "__main__":
    import matplotlib.pyplot as plt

    class RepricedLake(FrozenLake):
        def g(self, x: int, u: int, w: int, k: int) -> float:
            return 4 * super().g(x, u, w, k) + 0.25

    (old, old_moves), (new, new_moves) = map(dynamic_programming, (FrozenLake(20), RepricedLake(20)))
    predicted = [repriced(old[k][14], k, 20, scale=4, toll=0.25)[0] for k in range(21)]
    plt.plot([J_k[14] for J_k in old], label="before")
    plt.plot([J_k[14] for J_k in new], label="after")
    plt.plot(predicted, "k.", label="your prediction")
    plt.xticks(range(0, 21, 5))
    plt.xlabel("stage $k$")
    plt.ylabel("$J_k(14)$")
    plt.title(
        f"Scale 4 and toll 0.25. First move from 14: {old_moves[0][14]} before, {new_moves[0][14]} after"
    )
    plt.legend()
    plt.show()


# %% crossing
def crossing_costs(k: int, N: int) -> tuple[float, float]:
    """What step k of N costs the robot if it ends on ice, and what it costs if it ends in a hole."""
    # BEGIN SOLUTION
    # Every step costs 1, a fall pays for the steps that it skips, and either way of failing costs N more.
    failure = N
    ice = 1 + failure if k == N - 1 else 1
    return ice, N - k + failure
    # END SOLUTION


if __name__ == "__main__":
    import numpy as np

    from irlc.plots.films import play
    from irlc.plots.maps import animate_walk
    from irlc.problems.priced_lake import PricedLake

    pond = PricedLake(["SFHFF", "FFFFF", "FHFHF", "FFFFG"], 0.3, [crossing_costs(k, 30) for k in range(30)])
    costs, moves = dynamic_programming(pond)
    path, dice = [pond.start], np.random.default_rng()
    while (k := len(path) - 1) < pond.N and pond.letters[path[k]] not in "HG":
        slides = pond.P(path[k], moves[k][path[k]], k)
        path.append(int(dice.choice(list(slides), p=list(slides.values()))))
    shades = [[costs[k][x] for x in pond.S(k)] for k in range(len(path))]
    captions = [f"Step {k} of 30: the robot expects to pay {costs[k][x]:.3g}" for k, x in enumerate(path)]
    play(animate_walk(path, pond.tiles, shades, captions, fps=3), "crossing")
