"""Solving MDPs to 1e-8: `solve_mdp` against whichever of QuantEcon's methods is quickest on each.

Both sides get a model that is already built, and QuantEcon's compilation is left out. Its methods, and its
dense and sparse forms, are first tried once each; one that is slow is stopped early. Arguments select
problems by name: `planning_speed.py lake`.
"""

import sys
import time
from functools import partial

import gymnasium as gym
import numpy as np
from gymnasium.envs.toy_text.frozen_lake import FrozenLakeEnv, generate_random_map
from quantecon.markov import DiscreteDP
from scipy import sparse
from timing import best_times, print_rows

from irlc.models.mdp import MDP
from irlc.problems.gambler import Gambler
from irlc.problems.gridworld import Gridworld, JumpGridworld
from irlc.rl import solve_mdp

TOL = 1e-8
METHODS = [("mpi", 20), ("mpi", 5), ("mpi", 80), ("vi", None), ("pi", None)]


def lake(size, ice, gamma=0.99):
    return MDP.from_table(FrozenLakeEnv(desc=generate_random_map(size, ice, seed=1)).P, gamma)


def toy(name, **options):
    return MDP.from_table(gym.make(name, **options).unwrapped.P, 0.99)


def random_dense(S, A, gamma):
    rng = np.random.default_rng(1)
    return MDP(rng.dirichlet(np.ones(S), (S, A)), rng.normal(size=(S, A)), gamma)


def from_successors(successors, p, R, gamma):
    """Pair (s, a) leads to successors[s, a, k] with probability p[s, a, k]."""
    S, A, K = successors.shape
    entries = np.broadcast_to(p, (S, A, K)).ravel(), (np.arange(S * A).repeat(K), successors.ravel())
    return MDP(sparse.coo_array(entries, shape=(S * A, S)), R, gamma)


def random_sparse(S, A, K, gamma):
    rng = np.random.default_rng(1)
    successors, p = rng.integers(S, size=(S, A, K)), rng.dirichlet(np.ones(K), (S, A))
    return from_successors(successors, p, rng.normal(size=(S, A)), gamma)


def growth(S, gamma):
    """Choose tomorrow's capital, and consume the rest of today's output."""
    capital = np.linspace(1e-3, 2, S)
    consumption = capital[:, None] ** 0.65 - capital
    R = np.log(consumption, out=np.full((S, S), -np.inf), where=consumption > 0)
    return from_successors(np.tile(np.arange(S), (S, 1))[..., None], 1.0, R, gamma)


def queue(S, gamma):
    """Choose how fast to serve a queue. It mixes slowly, which is hard on sweeps."""
    service = np.array([0.2, 0.3, 0.35, 0.6])
    successors = np.clip(np.arange(S)[:, None, None] + [-1, 0, 1], 0, S - 1).repeat(4, axis=1)
    p = np.column_stack([service, 0.7 - service, np.full(4, 0.3)])
    return from_successors(successors, p, -np.arange(S)[:, None] / S - service**2, gamma)


def replacement(S, gamma):
    """Keep an engine, whose running cost grows with its mileage, or replace it."""
    mileage = np.arange(S)[:, None]
    successors = np.minimum(np.stack([mileage, 0 * mileage], axis=1) + np.arange(3), S - 1)
    R = np.hstack([-mileage / S, np.full((S, 1), -S / 20)])
    return from_successors(successors, [0.35, 0.6, 0.05], R, gamma)


def savings(n_wealth, n_income, gamma):
    """Choose tomorrow's wealth, while income follows a persistent Markov chain."""
    S = n_wealth * n_income
    wealth, income = np.linspace(0, 10, n_wealth), np.linspace(0.2, 1.5, n_income)
    consumption = (1.02 * wealth[:, None] + income).reshape(S, 1) - wealth
    R = np.log(consumption, out=np.full(consumption.shape, -np.inf), where=consumption > 0)
    chain = 0.8 * np.eye(n_income) + 0.2 / n_income
    successors = np.tile(np.arange(S).reshape(n_wealth, n_income), (S, 1, 1))
    return from_successors(successors, np.tile(chain, (n_wealth, 1))[:, None], R, gamma)


PROBLEMS = {
    "300×300 lake, 20% holes": lambda: lake(300, 0.8),
    "300×300 lake, 5% holes": lambda: lake(300, 0.95),
    "100×100 lake, γ = 0.9999": lambda: lake(100, 0.9, 0.9999),
    "30×30 lake": lambda: lake(30, 0.9),
    "8×8 lake": lambda: toy("FrozenLake8x8-v1"),
    "4×4 lake": lambda: toy("FrozenLake-v1"),
    "Cliff walking": lambda: toy("CliffWalking-v1"),
    "Taxi": lambda: toy("Taxi-v4"),
    "Taxi in the rain": lambda: toy("Taxi-v4", is_rainy=True),
    "Gambler, γ = 0.99": lambda: MDP.from_table(Gambler().P, 0.99),
    "Random dense, 10 states": lambda: random_dense(10, 3, 0.95),
    "Random dense, 200 states": lambda: random_dense(200, 10, 0.95),
    "Random dense, 1,000 states": lambda: random_dense(1000, 10, 0.99),
    "Random sparse, 1,000 states": lambda: random_sparse(1000, 5, 3, 0.95),
    "Random sparse, 50,000 states": lambda: random_sparse(50_000, 5, 5, 0.99),
    "Growth model, 500 states and actions": lambda: growth(500, 0.95),
    "Savings, 1,000 states, 200 actions": lambda: savings(200, 5, 0.96),
    "Engine replacement, 2,000 states, γ = 0.9999": lambda: replacement(2000, 0.9999),
    "100×100 gridworld": lambda: MDP.from_table(Gridworld(100, 100).P, 0.99),
    "5×5 gridworld with jumps": lambda: MDP.from_table(JumpGridworld().P, 0.9),
    "Queue, 5,000 states, γ = 0.999": lambda: queue(5000, 0.999),
}


def quantecon_models(mdp):
    """The same MDP in QuantEcon's forms. The end of the episode becomes one more state."""
    s, a = np.nonzero(mdp.available)
    P, R = sparse.csr_matrix(mdp.P)[s * mdp.n_actions + a], mdp.R[s, a]
    if mdp.episodic:
        P = sparse.bmat([[P, mdp.ending[s, a, None]], [None, np.ones((1, 1))]], format="csr")
        R, s, a = np.append(R, 0), np.append(s, mdp.n_states), np.append(a, 0)
    models = {"sparse": DiscreteDP(R, P, mdp.gamma, s, a)}
    if mdp.n_states * mdp.R.size <= 100 * P.nnz:
        models["dense"] = models["sparse"].to_product_form()
    return models


def seconds(run):
    start = time.process_time()
    result = run()
    return time.process_time() - start, result


def quantecon_contenders(mdp, V):
    """The methods that reach V in at most twice the time of the quickest."""
    finished, limit = {}, np.inf
    for form, model in quantecon_models(mdp).items():
        for method, k in METHODS:
            if method == "pi" and mdp.n_states > 20_000:  # one factorisation can take minutes
                continue
            # Its values are within epsilon / 2.
            solve = partial(model.solve, method, epsilon=2 * TOL, k=k)
            solve(max_iter=1)
            few, _ = seconds(partial(solve, max_iter=4))
            run = partial(solve, max_iter=int(min(10**6, 20 + 16 * limit / few)))
            elapsed, result = seconds(run)
            if abs(result.v[: mdp.n_states] - V).max() <= 2 * TOL:
                finished[f"QuantEcon {method}{f' (k = {k})' if k else ''}, {form}"] = elapsed, run
                limit = min(limit, elapsed)
    return {name: run for name, (elapsed, run) in finished.items() if elapsed <= 2 * limit + 1e-3}, limit


def main():
    for work, build in PROBLEMS.items():
        if sys.argv[1:] and not any(word in work for word in sys.argv[1:]):
            continue
        mdp = build()
        ours = partial(solve_mdp, mdp, tolerance=TOL)
        peers, elapsed = quantecon_contenders(mdp, ours().V)
        times = best_times({"irlc": ours, **peers}, rounds=int(np.clip(0.3 / elapsed, 2, 50)))
        quickest = min(peers, key=times.get)
        print_rows(work, {"irlc": times["irlc"], quickest: times[quickest]})


if __name__ == "__main__":
    main()
