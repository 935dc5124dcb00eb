"""The finite-horizon decision problem: model an electric taxi, and find out what a policy costs."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from irlc.models.decision import Action, DecisionModel, Noise, State


# %% dynamics
def available_actions(x: int, capacity: int) -> list[str]:
    """A(x): those of "drive", "charge" and "wait" that are available with x units in the battery."""
    # TODO: replace the next line with your code.
    raise NotImplementedError("TODO: available_actions")


def next_charge(x: int, u: str, w: int, capacity: int) -> int:
    """f(x, u, w): the units in the battery an hour later."""
    # TODO: replace the next line with your code.
    raise NotImplementedError("TODO: next_charge")


# %% costs
def hour_cost(x: int, u: str, w: int, capacity: int, price: float, fare: float, tow: float) -> float:
    """g(x, u, w), in an hour when a unit of electricity costs `price`."""
    # TODO: replace the next line with your code.
    raise NotImplementedError("TODO: hour_cost")


def refill_cost(x: int, capacity: int, night_price: float) -> float:
    """g_N(x): the cost of filling the battery after the shift."""
    # TODO: replace the next line with your code.
    raise NotImplementedError("TODO: refill_cost")


# %% noise
def disturbance(u: str, demand: float) -> dict[int, float]:
    """P(w | u) as {w: probability}, in an hour when a customer turns up with probability `demand`."""
    # TODO: replace the next line with your code.
    raise NotImplementedError("TODO: disturbance")


class Taxi(DecisionModel[int, str, int]):
    """Your five functions as one model. The stage k picks the hour's demand and price."""

    def __init__(
        self,
        demand: Sequence[float] = (0.9, 0.9, 0.6, 0.4, 0.5, 0.7, 0.5, 0.4, 0.6, 0.9, 0.9, 0.7),
        prices: Sequence[float] = (3, 3, 2, 1, 1, 1, 1, 2, 3, 4, 4, 3),
        capacity: int = 10,
    ) -> None:
        super().__init__(N=len(demand))
        self.demand, self.prices, self.capacity = demand, prices, capacity

    def S(self, k: int) -> range:
        return range(self.capacity + 1)

    def A(self, x: int, k: int) -> list[str]:
        return available_actions(x, self.capacity)

    def P(self, x: int, u: str, k: int) -> dict[int, float]:
        return disturbance(u, self.demand[k])

    def f(self, x: int, u: str, w: int, k: int) -> int:
        return next_charge(x, u, w, self.capacity)

    def g(self, x: int, u: str, w: int, k: int) -> float:
        return hour_cost(x, u, w, self.capacity, self.prices[k], fare=10.0, tow=60.0)

    def gN(self, x: int) -> float:
        return refill_cost(x, self.capacity, night_price=1.5)


# %% rollout
def pick(P: Mapping[Noise, float], r: float) -> Noise:
    """The first w in P at which the running total of the probabilities exceeds r, where 0 <= r < 1."""
    # TODO: replace the next line with your code.
    raise NotImplementedError("TODO: pick")


def rollout(
    model: DecisionModel[State, Action, Noise],
    policy: Callable[[State, int], Action],
    x0: State,
    r: Sequence[float] | np.ndarray,
) -> tuple[list[State], list[Action], float]:
    """Play u_k = policy(x_k, k), picking w_k with r[k]. Return the states, the actions and the total cost."""
    # TODO: replace the next line with your code.
    raise NotImplementedError("TODO: rollout")


if __name__ == "__main__":
    from irlc.plots.films import play
    from irlc.plots.taxi import animate_shift

    # A driver who charges only when the battery is empty. Run it again for another shift.
    shift, luck = Taxi(), np.random.default_rng().random(12)
    battery, doings, total = rollout(shift, lambda x, k: "drive" if x > 0 else "charge", 10, luck)
    play(animate_shift(shift.demand, shift.prices, 10, battery, doings, f"Total cost {total:.1f}"), "rollout")


# %% estimate
def estimate_cost(
    model: DecisionModel[State, Action, Noise],
    policy: Callable[[State, int], Action],
    x0: State,
    R: np.ndarray,
) -> tuple[float, float]:
    """The mean total cost of one rollout for each row of R, and the standard error of that mean."""
    # TODO: replace the next line with your code.
    raise NotImplementedError("TODO: estimate_cost")


# %% exact
def state_distributions(
    model: DecisionModel[State, Action, Noise], policy: Callable[[State, int], Action], x0: State
) -> list[dict[State, float]]:
    """d_0, ..., d_N, where d_k[x] is the probability that the policy is in state x at stage k."""
    # TODO: replace the next line with your code.
    raise NotImplementedError("TODO: state_distributions")


def policy_cost(
    model: DecisionModel[State, Action, Noise], policy: Callable[[State, int], Action], x0: State
) -> float:
    """The exact expected total cost of the policy from x0."""
    # TODO: replace the next line with your code.
    raise NotImplementedError("TODO: policy_cost")


# %% tuning
def threshold_policy(level: int) -> Callable[[int, int], str]:
    """The policy that charges when the battery holds `level` units or fewer, and otherwise drives."""
    # TODO: replace the next line with your code.
    raise NotImplementedError("TODO: threshold_policy")


def best_threshold(taxi: Taxi, x0: int) -> tuple[int, float]:
    """The level, from 0 to taxi.capacity - 1, whose policy has the least expected cost; and that cost."""
    # TODO: replace the next line with your code.
    raise NotImplementedError("TODO: best_threshold")


if __name__ == "__main__":
    import matplotlib.pyplot as plt

    shift, levels = Taxi(), range(10)
    luck = np.random.default_rng(0).random((100, shift.N))
    means, errors = np.transpose([estimate_cost(shift, threshold_policy(n), 10, luck) for n in levels])
    best, least = best_threshold(shift, 10)
    chances = state_distributions(shift, threshold_policy(best), 10)

    figure, (left, right) = plt.subplots(1, 2, figsize=(10, 3.8), layout="constrained")
    left.plot(levels, [policy_cost(shift, threshold_policy(n), 10) for n in levels], label="exact")
    left.errorbar(levels, means, 2 * errors, fmt="o", label="100 rollouts, ± 2 standard errors")
    left.set(xlabel="level", ylabel="expected cost", title=f"Level {best} is best, and costs {least:.2f}")
    left.legend()
    image = right.imshow([[d_k.get(x, 0) for d_k in chances] for x in range(11)], origin="lower", vmax=0.5)
    right.set(xlabel="hour", ylabel="units in the battery", title=f"The battery under level {best}")
    plt.colorbar(image, label="probability", extend="max")
    plt.show()


# %% safe_level
def safe_level(trips: dict[int, float], demand: float) -> int:
    """Predict the lowest level whose policy is never towed. trips[w] of the customers want length w."""
    # TODO: replace the next line with your code.
    raise NotImplementedError("TODO: safe_level")


if __name__ == "__main__":
    import matplotlib.pyplot as plt

    class AirportTaxi(Taxi):
        """One customer in twenty goes to the airport, 6 units away. Only tows cost anything, 1 each."""

        def P(self, x: int, u: str, k: int) -> dict[int, float]:
            return {0: 0.2, 1: 0.6, 2: 0.16, 6: 0.04} if u == "drive" else super().P(x, u, k)

        def g(self, x: int, u: str, w: int, k: int) -> float:
            return float(u == "drive" and w > x)

        def gN(self, x: int) -> float:
            return 0.0

    predicted = safe_level({1: 0.75, 2: 0.2, 6: 0.05}, demand=0.8)
    tows = [policy_cost(AirportTaxi(), threshold_policy(n), 10) for n in range(10)]
    plt.bar_label(plt.bar(range(10), tows), fmt="{:.2g}")
    plt.plot(predicted, 0.05, "kv", label="your lowest safe level")
    plt.xticks(range(10))
    plt.title("Trips of length 1, 2 and, rarely, 6")
    plt.xlabel("level")
    plt.ylabel("expected tows in a shift")
    plt.legend()
    plt.show()


# %% schedule
def charging_levels(demand: Sequence[float], prices: Sequence[float], capacity: int) -> list[int]:
    """A level for each hour, from 0 to capacity - 1. In hour k the taxi charges if x <= levels[k]."""
    # TODO: replace the next line with your code.
    raise NotImplementedError("TODO: charging_levels")


def schedule_cost(taxi: Taxi, levels: Sequence[int]) -> float:
    """The expected cost of a shift that starts with a full battery, and has a level for each hour."""
    return policy_cost(taxi, lambda x, k: "charge" if x <= levels[k] else "drive", taxi.capacity)


if __name__ == "__main__":
    from irlc.plots.films import play
    from irlc.plots.taxi import animate_shift

    shift, luck = Taxi(), np.random.default_rng().random(12)
    plan = charging_levels(shift.demand, shift.prices, shift.capacity)
    print("Your levels:", *plan)
    print(
        f"They cost {schedule_cost(shift, plan):.1f}, and level 2 costs {schedule_cost(shift, [2] * 12):.1f}."
    )
    battery, doings, total = rollout(shift, lambda x, k: "charge" if x <= plan[k] else "drive", 10, luck)
    play(
        animate_shift(shift.demand, shift.prices, 10, battery, doings, f"Total cost {total:.1f}"), "schedule"
    )
