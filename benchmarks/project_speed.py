"""Problems of the size that a student's project has, from the user's model to the answer, against QuantEcon.

QuantEcon takes arrays, so its time includes the loop that fills them from the same model. Its compilation is
left out. The rows marked "from arrays" time the two solvers alone. Arguments select rows by name.
"""

import sys
from functools import partial
from itertools import product
from math import exp, factorial

import numpy as np
import quantecon.game_theory as gt
from quantecon.markov import DiscreteDP
from quantecon.markov import backward_induction as quantecon_induction
from quantecon.optimize import minmax
from scipy import sparse
from timing import best_times, print_rows

from irlc import dp, games
from irlc.markov import _sweeps
from irlc.models.decision import DecisionModel
from irlc.models.games import NormalFormGame
from irlc.problems.inventory import Inventory
from irlc.problems.lake import FrozenLake, random_lake


def poisson(mean, most):
    p = {n: exp(-mean) * mean**n / factorial(n) for n in range(most)}
    return p | {most: 1 - sum(p.values())}


class CarRental(DecisionModel):
    """Move up to five cars overnight between two lots of 20, at each of which the net demand is random."""

    time_invariant = True

    def __init__(self, N):
        super().__init__(N)
        first, second = poisson(3, 6), poisson(4, 6)
        self.demand = {(a - 3, b - 3): first[a] * second[b] for a, b in product(first, second)}

    def S(self, k):
        return list(product(range(21), repeat=2))

    def A(self, x, k):
        return range(-min(5, x[1]), min(5, x[0]) + 1)

    def P(self, x, u, k):
        return self.demand

    def f(self, x, u, w, k):
        return min(20, max(0, x[0] - u - w[0])), min(20, max(0, x[1] + u - w[1]))

    def g(self, x, u, w, k):
        return 2 * abs(u) + 10 * (max(0, w[0] - x[0] + u) + max(0, w[1] - x[1] - u))


class TwoQueues(DecisionModel):
    """One server chooses between two queues of up to 70 customers, and changing over costs."""

    time_invariant = True

    def S(self, k):
        return list(product(range(71), range(71), range(2)))

    def A(self, x, k):
        return (0, 1)

    def P(self, x, u, k):
        return {"first": 0.22, "second": 0.25, "served": 0.53}

    def f(self, x, u, w, k):
        first = x[0] + (w == "first") - (w == "served" and u == 0)
        second = x[1] + (w == "second") - (w == "served" and u == 1)
        return min(70, max(0, first)), min(70, max(0, second)), u

    def g(self, x, u, w, k):
        return x[0] + 2 * x[1] + 20 * (u != x[2])


class Battery(DecisionModel):
    """Charge or sell from a battery of 200 units, while the price wanders over 25 levels."""

    time_invariant = True

    def S(self, k):
        return list(product(range(201), range(25)))

    def A(self, x, k):
        return range(-min(4, x[0]), min(4, 200 - x[0]) + 1)

    def P(self, x, u, k):
        return {-1: 0.3, 0: 0.4, 1: 0.3}

    def f(self, x, u, w, k):
        return x[0] + u, min(24, max(0, x[1] + w))

    def g(self, x, u, w, k):
        return (10 + x[1]) * (u if u > 0 else 0.9 * u) + 0.1 * u * u


def quantecon_model(model, discount):
    index = {x: i for i, x in enumerate(model.S(0))}
    states, actions, rewards, rows, columns, probabilities = [], [], [], [], [], []
    for x, i in index.items():
        for a, u in enumerate(model.A(x, 0)):
            cost = 0.0
            for w, p in model.P(x, u, 0).items():
                cost += p * model.g(x, u, w, 0)
                rows.append(len(rewards))
                columns.append(index[model.f(x, u, w, 0)])
                probabilities.append(p)
            states.append(i)
            actions.append(a)
            rewards.append(-cost)
    P = sparse.csr_matrix((probabilities, (rows, columns)), shape=(len(rewards), len(index)))
    return DiscreteDP(rewards, P.toarray() if len(index) <= 100 else P, discount, states, actions)


def stationary(work, model, discount=0.999):
    """Against the quicker of QuantEcon's policy iteration and its modified form."""
    peer, process = quantecon_model(model, discount), dp.tabulate(model).table.process(discount)
    J = np.array(list(dp.solve_stationary(model, discount=discount).J.values()))

    def solve(peer, method):
        # Its policy iteration goes round among tied actions until it runs out of iterations.
        return peer.solve(method, epsilon=2e-9, max_iter=60 if method == "pi" else 3000)

    for method in ("pi", "mpi"):
        np.testing.assert_allclose(-solve(peer, method).v, J, rtol=1e-9, atol=1e-8)
    times = best_times({method: partial(solve, peer, method) for method in ("pi", "mpi")}, 2)
    method = min(times, key=times.get)
    from_model = {
        "irlc": lambda: dp.solve_stationary(model, discount=discount),
        f"QuantEcon {method}": lambda: solve(quantecon_model(model, discount), method),
    }
    from_arrays = {
        "irlc": lambda: _sweeps.solve(process, 1e-9, 10**5),
        f"QuantEcon {method}": lambda: solve(peer, method),
    }
    rounds = 30 if len(J) < 100 else 4
    print_rows(f"{work}, γ = {discount}", best_times(from_model, rounds))
    print_rows("… from arrays", best_times(from_arrays, rounds))


def finite_horizon(work, model):
    def theirs():
        return -quantecon_induction(quantecon_model(model, 1 - 1e-15), model.N)[0][0]

    np.testing.assert_allclose(list(dp.solve(model).J[0].values()), theirs(), rtol=1e-9, atol=1e-9)
    print_rows(work, best_times({"irlc": lambda: dp.solve(model), "QuantEcon": theirs}, 4))


def one_equilibrium(work, n):
    """QuantEcon gets the cap on each path's length that its authors advise for random games."""
    payoffs = np.random.default_rng(n).normal(size=(5, 2, n, n))
    contenders = {
        "irlc": lambda: [games.lemke_howson(NormalFormGame(A, B)) for A, B in payoffs],
        "QuantEcon, capped": lambda: [
            gt.lemke_howson(gt.NormalFormGame([gt.Player(A), gt.Player(B.T)]), capping=10) for A, B in payoffs
        ],
    }
    print_rows(work, {name: seconds / 5 for name, seconds in best_times(contenders, 3).items()})


def blotto(work, soldiers):
    """Each side splits its soldiers over three fields, and the side that takes more fields wins."""
    splits = np.array(
        [(a, b, soldiers - a - b) for a in range(soldiers + 1) for b in range(soldiers + 1 - a)]
    )
    A = np.sign(np.sign(splits[:, None] - splits).sum(axis=2)).astype(float)
    contenders = {
        "irlc": lambda: games.solve_zero_sum(NormalFormGame.zero_sum(A)),
        "QuantEcon": lambda: minmax(A),
    }
    np.testing.assert_allclose([solve()[0] for solve in contenders.values()], 0, atol=1e-8)
    print_rows(work, best_times(contenders, 3))


WORK = {
    "Textbook inventory": lambda work: stationary(work, Inventory()),
    "Inventory of 20 items": lambda work: stationary(work, Inventory(0, 20, poisson(4, 10))),
    "Inventory of 200 items": lambda work: stationary(work, Inventory(0, 200, poisson(4, 10))),
    "40×40 lake": lambda work: stationary(work, FrozenLake(0, random_lake(40, 40, np.random.default_rng(3)))),
    "Car rental, 441 states": lambda work: stationary(work, CarRental(0), 0.99),
    "Two queues, 10,082 states": lambda work: stationary(work, TwoQueues(0)),
    "Battery, 5,025 states, 720 hours": lambda work: finite_horizon(work, Battery(720)),
    "One equilibrium, 200×200": lambda work: one_equilibrium(work, 200),
    "One equilibrium, 600×600": lambda work: one_equilibrium(work, 600),
    "Colonel Blotto, 351×351": lambda work: blotto(work, 25),
}

if __name__ == "__main__":
    for work, run in WORK.items():
        if not sys.argv[1:] or any(word in work for word in sys.argv[1:]):
            run(work)
