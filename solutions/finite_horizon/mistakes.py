import numpy as np
from finite_horizon import (
    hour_cost,
    next_charge,
    pick,
    policy_cost,
    rollout,
    state_distributions,
    threshold_policy,
)

from grader import mistake


@mistake(
    "dynamics",
    replaces="next_charge",
    hint="Cruising without a customer is free in your model. It uses one unit.",
)
def free_cruising(x, u, w, capacity):
    return x if w == 0 else next_charge(x, u, w, capacity)


@mistake("dynamics", replaces="next_charge", hint="Your battery can hold more than its capacity.")
def overcharges(x, u, w, capacity):
    return x + w if u == "charge" else next_charge(x, u, w, capacity)


@mistake("dynamics", replaces="next_charge", hint="Your battery goes below 0 on a trip that is too long.")
def negative_charge(x, u, w, capacity):
    return x - max(1, w) if u == "drive" else next_charge(x, u, w, capacity)


@mistake(
    "costs", replaces="hour_cost", hint="Your fares are positive. Money that you receive is a negative cost."
)
def fare_as_cost(x, u, w, capacity, price, fare, tow):
    return hour_cost(x, u, w, capacity, price, -fare, tow)


@mistake(
    "costs", replaces="hour_cost", hint="You pay for all w units, also those that do not fit in the battery."
)
def pays_for_the_offer(x, u, w, capacity, price, fare, tow):
    return price * w if u == "charge" else hour_cost(x, u, w, capacity, price, fare, tow)


@mistake(
    "costs",
    replaces="hour_cost",
    hint="You are towed after a trip of exactly x units. Only a longer trip strands you.",
)
def towed_too_soon(x, u, w, capacity, price, fare, tow):
    return tow if u == "drive" and w == x else hour_cost(x, u, w, capacity, price, fare, tow)


@mistake(
    "noise",
    replaces="disturbance",
    hint="1/2, 1/3 and 1/6 are shares of the customers. A customer must also turn up.",
)
def unscaled_trips(u, demand):
    return {
        "wait": {0: 1.0},
        "charge": {2: 1 / 4, 4: 3 / 4},
        "drive": {0: 1 - demand, 1: 1 / 2, 2: 1 / 3, 3: 1 / 6},
    }[u]


@mistake(
    "noise",
    replaces="disturbance",
    hint="When you drive, you leave out w = 0: the chance that nobody turns up.",
)
def always_a_customer(u, demand):
    return {
        "wait": {0: 1.0},
        "charge": {2: 1 / 4, 4: 3 / 4},
        "drive": {1: demand / 2, 2: demand / 3, 3: demand / 6},
    }[u]


@mistake(
    "rollout",
    replaces="pick",
    hint="You compare r with each probability on its own. Compare it with the running total.",
)
def no_running_total(P, r):
    return next((w for w, p in P.items() if p > r), [w for w, p in P.items() if p > 0][-1])


@mistake("rollout", replaces="rollout", hint="Your total leaves out the terminal cost.")
def no_terminal_cost(model, policy, x0, r):
    states, actions, cost = rollout(model, policy, x0, r)
    return states, actions, cost - model.gN(states[-1])


@mistake(
    "rollout", replaces="rollout", hint="You call g with the next state. The cost of stage k depends on x_k."
)
def cost_after_moving(model, policy, x0, r):
    states, actions, cost = [x0], [], 0.0
    for k in range(model.N):
        u = policy(states[k], k)
        w = pick(model.P(states[k], u, k), r[k])
        states.append(model.f(states[k], u, w, k))
        actions.append(u)
        cost += model.g(states[-1], u, w, k)
    return states, actions, cost + model.gN(states[-1])


@mistake(
    "estimate",
    replaces="estimate_cost",
    hint="You return the spread s of single rollouts. The standard error is s/√n.",
)
def spread_of_one_rollout(model, policy, x0, R):
    costs = [rollout(model, policy, x0, r)[2] for r in R]
    return np.mean(costs), np.std(costs, ddof=1)


@mistake(
    "estimate",
    replaces="estimate_cost",
    hint="Your s² divides by n, as numpy.std does by default. Divide by n - 1.",
)
def divides_by_n(model, policy, x0, R):
    costs = [rollout(model, policy, x0, r)[2] for r in R]
    return np.mean(costs), np.std(costs) / np.sqrt(len(costs))


@mistake(
    "exact",
    replaces="state_distributions",
    hint="When two ways lead to the same state, you keep only the last probability. Add them.",
)
def overwrites(model, policy, x0):
    d = [{x0: 1.0}]
    for k in range(model.N):
        steps = [(x, policy(x, k), chance) for x, chance in d[k].items()]
        d.append(
            {model.f(x, u, w, k): chance * p for x, u, chance in steps for w, p in model.P(x, u, k).items()}
        )
    return d


@mistake("exact", replaces="policy_cost", hint="Your expected cost leaves out the terminal cost.")
def no_expected_terminal_cost(model, policy, x0):
    d_N = state_distributions(model, policy, x0)[-1]
    return policy_cost(model, policy, x0) - sum(chance * model.gN(x) for x, chance in d_N.items())


@mistake(
    "tuning",
    replaces="threshold_policy",
    hint="Your policy drives when x equals the level. It must charge then too.",
)
def strictly_below(level):
    return lambda x, k: "charge" if x < max(level, 1) else "drive"


@mistake(
    "tuning",
    replaces="best_threshold",
    hint="You choose the level of greatest cost. The most negative cost is best.",
)
def greatest_cost(taxi, x0):
    costs = [policy_cost(taxi, threshold_policy(level), x0) for level in range(taxi.capacity)]
    return int(np.argmax(costs)), max(costs)


@mistake("tuning", replaces="best_threshold", hint="You never try level 0.")
def skips_level_zero(taxi, x0):
    costs = {level: policy_cost(taxi, threshold_policy(level), x0) for level in range(1, taxi.capacity)}
    return min(costs, key=costs.get), min(costs.values())


@mistake(
    "safe_level",
    replaces="safe_level",
    hint="Your level is safe, but not the lowest. At the level itself the policy still charges.",
)
def one_too_careful(trips, demand):
    return max(trips)


@mistake(
    "safe_level", replaces="safe_level", hint="You plan for the average trip. A rare long one tows you too."
)
def average_trip(trips, demand):
    return round(sum(w * share for w, share in trips.items()))


@mistake(
    "schedule",
    replaces="charging_levels",
    hint="You use one level for all hours. Charge more readily in the hours that are bargains.",
)
def ignores_the_clock(demand, prices, capacity):
    return [2] * len(demand)


@mistake(
    "schedule",
    replaces="charging_levels",
    hint="You look only at the price. An hour at the charger also loses that hour's fares.",
)
def chases_low_prices(demand, prices, capacity):
    return [capacity - 3 if price < np.mean(prices) else 2 for price in prices]
