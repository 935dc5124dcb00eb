"""The finite-horizon decision problem: model an electric taxi, and find out what a policy costs."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from irlc.models.decision import Action, DecisionModel, Noise, State


# %% dynamics
def available_actions(x: int, capacity: int) -> list[str]:
    """A(x): those of "drive", "charge" and "wait" that are available with x units in the battery."""
    actions = ["wait"]
    if x < capacity:
        actions.append("charge")
    if x > 0:
        actions.append("drive")
    return actions


def next_charge(x: int, u: str, w: int, capacity: int) -> int:
    """f(x, u, w): the units in the battery an hour later."""
    if u == "charge":
        x = x + w
        if x > capacity:
            x = capacity
    elif u == "drive":
        if w == 0:
            w = 1
        x = x - w
        if x < 0:
            x = 0
    return x


# %% costs
def hour_cost(x: int, u: str, w: int, capacity: int, price: float, fare: float, tow: float) -> float:
    """g(x, u, w), in an hour when a unit of electricity costs `price`."""
    cost = 0
    if u == "charge":
        room = capacity - x
        units = min(w, room)
        cost = price * units
    if u == "drive":
        if w > x:
            return tow
        cost = -fare * w
    return cost


def refill_cost(x: int, capacity: int, night_price: float) -> float:
    """g_N(x): the cost of filling the battery after the shift."""
    missing = capacity - x
    return missing * night_price


# %% noise
def disturbance(u: str, demand: float) -> dict[int, float]:
    """P(w | u) as {w: probability}, in an hour when a customer turns up with probability `demand`."""
    if u == "wait":
        return {0: 1.0}
    if u == "charge":
        return {2: 0.25, 4: 0.75}
    probs = {}
    probs[0] = 1 - demand
    probs[1] = demand / 2
    probs[2] = demand / 3
    probs[3] = demand / 6
    return probs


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
    running = 0
    last = None
    for w in P:
        running += P[w]
        if running > r:
            return w
        if P[w] > 0:
            last = w
    return last


def rollout(
    model: DecisionModel[State, Action, Noise],
    policy: Callable[[State, int], Action],
    x0: State,
    r: Sequence[float],
) -> tuple[list[State], list[Action], float]:
    """Play u_k = policy(x_k, k), picking w_k with r[k]. Return the states, the actions and the total cost."""
    x = x0
    states = [x0]
    controls = []
    total = 0
    for k in range(model.N):
        u = policy(x, k)
        w = pick(model.P(x, u, k), r[k])
        total += model.g(x, u, w, k)
        x = model.f(x, u, w, k)
        states.append(x)
        controls.append(u)
    total += model.gN(x)
    return states, controls, total


# %% estimate
def estimate_cost(
    model: DecisionModel[State, Action, Noise],
    policy: Callable[[State, int], Action],
    x0: State,
    R: np.ndarray,
) -> tuple[float, float]:
    """The mean total cost of one rollout for each row of R, and the standard error of that mean."""
    costs = []
    for row in R:
        result = rollout(model, policy, x0, row)
        costs.append(result[2])
    n = len(costs)
    mean = sum(costs) / n
    squares = 0
    for c in costs:
        squares += (c - mean) ** 2
    s = np.sqrt(squares / (n - 1))
    return mean, s / np.sqrt(n)


# %% exact
def state_distributions(
    model: DecisionModel[State, Action, Noise], policy: Callable[[State, int], Action], x0: State
) -> list[dict[State, float]]:
    """d_0, ..., d_N, where d_k[x] is the probability that the policy is in state x at stage k."""
    dists = [{x0: 1.0}]
    for k in range(model.N):
        new = {}
        for x, px in dists[k].items():
            u = policy(x, k)
            for w, pw in model.P(x, u, k).items():
                if pw == 0:
                    continue
                y = model.f(x, u, w, k)
                if y not in new:
                    new[y] = 0
                new[y] += px * pw
        dists.append(new)
    return dists


def policy_cost(
    model: DecisionModel[State, Action, Noise], policy: Callable[[State, int], Action], x0: State
) -> float:
    """The exact expected total cost of the policy from x0."""
    d = state_distributions(model, policy, x0)
    J = 0
    for k in range(model.N):
        for x in d[k]:
            u = policy(x, k)
            noise = model.P(x, u, k)
            for w in noise:
                if noise[w] > 0:
                    J += d[k][x] * noise[w] * model.g(x, u, w, k)
    for x in d[model.N]:
        J += d[model.N][x] * model.gN(x)
    return J


# %% tuning
def threshold_policy(level: int) -> Callable[[int, int], str]:
    """The policy that charges when the battery holds `level` units or fewer, and otherwise drives."""

    def policy(x, k):
        if x <= level:
            return "charge"
        return "drive"

    return policy


def best_threshold(taxi: Taxi, x0: int) -> tuple[int, float]:
    """The level, from 0 to taxi.capacity - 1, whose policy has the least expected cost; and that cost."""
    best_level = 0
    best_cost = float("inf")
    for level in range(taxi.capacity):
        cost = policy_cost(taxi, threshold_policy(level), x0)
        if cost < best_cost:
            best_level = level
            best_cost = cost
    return best_level, best_cost


# %% safe_level
def safe_level(trips: dict[int, float], demand: float) -> int:
    """Predict the lowest level whose policy is never towed. trips[w] of the customers want length w."""
    longest = max(trips.keys())
    return longest - 1


# %% schedule
def charging_levels(demand: Sequence[float], prices: Sequence[float], capacity: int) -> list[int]:
    """A level for each hour, from 0 to capacity - 1. In hour k the taxi charges if x <= levels[k]."""
    dearness = 16.7 * np.array(demand) + 3.5 * np.array(prices)
    schedule = [2] * len(demand)
    for hour in range(len(demand) - 2):
        saving = dearness[hour + 1 : hour + 6].mean() - dearness[hour]
        schedule[hour] = int(np.clip(round(3 + 0.6 * saving), 2, capacity - 3))
    return schedule


def schedule_cost(taxi: Taxi, levels: Sequence[int]) -> float:
    """The expected cost of a shift that starts with a full battery, and has a level for each hour."""
    return policy_cost(taxi, lambda x, k: "charge" if x <= levels[k] else "drive", taxi.capacity)
