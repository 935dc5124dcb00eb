"""Every public algorithm of the library on a small input and on one at least ten times larger.

It shows time that grows faster than the job. Building the input is not timed. The small input gets the
best of three runs, and the large one a single run. Steps and update rules are timed inside the algorithms
that use them. Arguments select rows by name: `library_sweep.py ilqr MPC`.
"""

import gc
import sys
from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import NamedTuple

import gymnasium as gym
import numpy as np
from gymnasium.envs.toy_text.frozen_lake import FrozenLakeEnv
from timing import best_times, duration, print_row

from irlc import ControlEnv, control, dp, games, rl
from irlc.models.features import TileCoder
from irlc.models.games import NormalFormGame
from irlc.models.mdp import MDP
from irlc.models.training import train
from irlc.problems.bandits import ten_armed_testbed
from irlc.problems.car import Car
from irlc.problems.classics import CAR_HIGH, CAR_LOW, mountain_car
from irlc.problems.gridworld import Gridworld
from irlc.problems.lake import FrozenLake, random_lake
from irlc.problems.matrix_games import prisoners_dilemma
from irlc.problems.pendulum import Pendulum
from irlc.problems.prisoners import STRATEGIES, generous_tit_for_tat, grim_trigger
from irlc.problems.random_decision import RandomInvariantModel, RandomModel
from irlc.problems.turn_games import Nim, Node, TreeGame
from irlc.rl import deep


class Family(NamedTuple):
    """Algorithms that take the same input, `build(size)`, which `label` describes."""

    label: str
    sizes: tuple[int, int]
    build: Callable
    algorithms: dict[str, Callable]


def rng():
    return np.random.default_rng(2718)


def named(*functions):
    return {function.__name__: function for function in functions}


def dynamic_programming() -> Iterator[Family]:
    def first_action(model):
        return lambda x, k: "u0"

    def staged(states):
        return RandomModel(10, rng(), states, actions=4)

    def lake(side):
        return FrozenLake(50, random_lake(side, side, rng(), holes=0.12))

    any_model = named(dp.solve, dp.solve_robust, dp.action_values) | {
        "solve_sampled": lambda model: dp.solve_sampled(model, 100, rng()),
        "solve_fitted": lambda model: dp.solve_fitted(model, lambda x: [1, x[1], x[1] ** 2]),
        "evaluate_policy": lambda model: dp.evaluate_policy(model, first_action(model)),
        "reachable_states": lambda model: dp.reachable_states(model, model.start),
        "lookahead": lambda model: dp.lookahead(model, model.start, 0, 10),
    }
    yield Family("{:,} states, 10 stages", (50, 1000), staged, any_model)
    tabular = named(dp.solve, dp.tabulate, dp.solve_stationary) | {
        "solve_stationary, discount 0.98": partial(dp.solve_stationary, discount=0.98)
    }
    yield Family("{0}×{0} lake", (15, 150), lake, tabular)
    yield Family(
        "{:,} random states, 50 stages",
        (500, 20_000),
        lambda states: dp.tabulate(RandomInvariantModel(0, rng(), states)).table,
        {"backward_induction": lambda table: dp.backward_induction(table, 50)},
    )
    yield Family(
        "{:,} stages",
        (100, 10_000),
        lambda N: RandomInvariantModel(N, rng()),
        {"simulate": lambda model: dp.simulate(model, first_action(model), model.start, rng())},
    )
    yield Family(
        "{:,} outcomes",
        (10, 1000),
        lambda outcomes: RandomModel(1, rng(), outcomes=outcomes),
        {"expected_cost": lambda model: dp.expected_cost(model, model.start, "u0", 0, model.gN)},
    )
    yield Family(
        "{:,} actions", (10, 1000), lambda n: dict(enumerate(rng().random(n))), named(dp.best_actions)
    )


def nonlinear_control() -> Iterator[Family]:
    model, car, x0 = Pendulum(m=1.4, max_torque=8, tF=5), Car(target=(12, -5, -0.4, 0)), [2.5, 0]

    def push(x, t):
        return [np.sin(3 * t) - x[1]]

    def pid_loop(N):
        pid = control.PID(30, 5, 8, dt=0.02)
        return ControlEnv(model, 0.02, N / 50).run(lambda x, t: pid.step(x[0], 3))

    simulations = {
        "ControlModel.simulate": lambda N: model.simulate(x0, push, 0, N / 50, N),
        "PID in a ControlEnv": pid_loop,
    }
    for step in (control.euler_step, control.rk4_step):
        simulations[f"simulate_fixed_step, {step.__name__}"] = lambda N, step=step: (
            control.simulate_fixed_step(model, x0, push, 0, N / 50, N, step)
        )
    yield Family("pendulum, {:,} steps", (100, 2000), int, simulations)
    along_a_path = {
        name: partial(f, model)
        for name, f in named(control.trajectory_cost, control.violations, control.is_admissible).items()
    } | {
        "linearise": lambda path: control.linearise(model, *path),
        "DiscreteModel.linearise": lambda path: control.DiscreteModel(model, 0.02).linearise(*path),
    }
    yield Family("{:,} points", (100, 20_000), partial(model.simulate, x0, push, 0, 10), along_a_path)
    for name, problem in {"pendulum": model, "car": car}.items():
        optimisers = {
            "ilqr": partial(control.ilqr, problem),
            "direct_collocation": partial(control.direct_collocation, problem),
        }
        yield Family(name + ", {} steps", (40, 400), int, optimisers)
    coarse = cache(partial(control.direct_collocation, car, 10))
    refine = {"refine_mesh": lambda digits: control.refine_mesh(car, coarse(), 10.0**-digits)}
    yield Family("car, to 1e-{}", (4, 8), int, refine)


def linear_control() -> Iterator[Family]:
    def system(n):
        A, B = np.hsplit(rng().normal(size=(n, n + n // 4)) / np.sqrt(n), [n])
        return A, B, np.eye(n), np.eye(n // 4)

    def closed_loop(horizon):
        A, B, Q, R = system(8)
        mpc, x = control.MPC(A, B, Q, R, horizon, u_bound=(-0.2, 0.2)), np.zeros(8)
        for noise in rng().normal(0, 0.2, size=(100, 8)):
            x = A @ x + B @ mpc(x) + noise

    solvers = {
        "finite_horizon_lqr, 100 stages": lambda matrices: control.finite_horizon_lqr(*matrices, 100),
        "infinite_horizon_lqr": lambda matrices: control.infinite_horizon_lqr(*matrices),
        "continuous_lqr": lambda matrices: control.continuous_lqr(*matrices),
        "discretise_exactly": lambda matrices: control.discretise_exactly(*matrices[:2], dt=0.1),
    }
    yield Family("{} states", (8, 120), system, solvers)
    yield Family("8 states, horizon {}", (20, 200), int, {"MPC, built and run 100 steps": closed_loop})


def planning() -> Iterator[Family]:
    def lake(gamma, side):
        return MDP.from_table(FrozenLakeEnv(desc=random_lake(side, side, rng(), holes=0.12)).P, gamma)

    def uniform(mdp):
        return np.full(mdp.R.shape, 1 / 4)

    solvers = named(rl.solve_mdp, rl.value_iteration, rl.policy_iteration) | {
        "policy_evaluation": lambda mdp: rl.policy_evaluation(mdp, uniform(mdp)),
        "iterative_policy_evaluation": lambda mdp: rl.iterative_policy_evaluation(mdp, uniform(mdp)),
        "greedy_policy": lambda mdp: rl.greedy_policy(mdp, np.zeros(mdp.n_states)),
    }
    one_step = {
        "action_values": lambda mdp: rl.action_values(mdp, np.zeros(mdp.n_states)),
        "evaluation_sweep": lambda mdp: rl.evaluation_sweep(mdp, uniform(mdp), np.zeros(mdp.n_states)),
    }
    yield Family("{0}×{0} lake, γ = 0.98", (12, 120), partial(lake, 0.98), solvers | one_step)
    yield Family("{0}×{0} lake, γ = 1", (12, 120), partial(lake, 1), solvers)


def learning() -> Iterator[Family]:
    def trained(agent, *arguments, **settings):
        def run(job):
            env, steps = job
            train(env, agent(env, *arguments, seed=0, **settings), steps=steps, seed=0, progress=False)

        return {agent.__name__: run}

    def each(agents, *arguments, **settings):
        return {name: run for agent in agents for name, run in trained(agent, *arguments, **settings).items()}

    def cart_poles(copies):
        return gym.make_vec("CartPole-v1", copies)

    one_step = [rl.TD0, rl.Sarsa, rl.ExpectedSarsa, rl.QLearning, rl.DoubleQLearning, rl.DynaQ]
    tabular = each([*one_step, rl.MonteCarloPrediction]) | each(
        [rl.MonteCarloControl, rl.OffPolicyMonteCarloControl], epsilon=0.5
    )
    tabular |= each([rl.OffPolicyMonteCarloPrediction], lambda s: [0.2, 0.3, 0.3, 0.2])
    tabular |= each([rl.TDn], n=8) | each([rl.TDLambda, rl.SarsaLambda], lam=0.8)
    yield Family("{:,} cells and steps", (400, 10_000), lambda n: (Gridworld(n // 20, 20), n), tabular)
    bandits = [rl.EpsilonGreedyBandit, rl.UCBBandit, rl.GradientBandit]
    yield Family(
        "{:,} arms, 1,000 pulls", (10, 1000), lambda k: (ten_armed_testbed(arms=k), 1000), each(bandits)
    )
    coder = TileCoder(CAR_LOW, CAR_HIGH)
    linear = each([rl.LinearTD, rl.LinearSarsa], coder, lam=0.9) | each([rl.LinearQLearning], coder)
    yield Family("mountain car, {:,} steps", (500, 5000), lambda n: (mountain_car(), n), linear)
    pole, networks = gym.make("CartPole-v1"), each([deep.DQN, deep.Reinforce, deep.ActorCritic])
    yield Family("cart-pole, {:,} steps", (1000, 10_000), lambda n: (pole, n), networks)
    yield Family(
        "pendulum, {:,} steps", (2048, 20_480), lambda n: (gym.make("Pendulum-v1"), n), each([deep.PPO])
    )
    arms, grid = ten_armed_testbed(), Gridworld(6, 6)
    side_by_side = {
        "run_testbed": lambda runs: rl.run_testbed(arms, rl.UCBBandit(arms), runs=runs, steps=500, seed=0),
        "train_in_lockstep": lambda runs: rl.train_in_lockstep(
            grid, rl.Sarsa(grid), runs=runs, steps=500, seed=0, progress=False
        ),
    }
    yield Family("{:,} runs of 500 steps", (50, 5000), int, side_by_side)
    batched = {
        "train_in_parallel, 3 batches": lambda envs: deep.train_in_parallel(
            envs, deep.Reinforce(pole, batch_size=envs.num_envs, seed=0), episodes=3 * envs.num_envs, seed=0
        ),
        "greedy_returns": lambda envs: deep.greedy_returns(envs, deep.DQN(pole, seed=0), seed=0),
    }
    yield Family("{} cart-poles", (16, 512), cart_poles, batched)


def normal_form_games() -> Iterator[Family]:
    def general(n):
        return NormalFormGame(*rng().normal(size=(2, n, n)))

    def zero_sum(n):
        return NormalFormGame.zero_sum(rng().normal(size=(n, n)))

    def uniform(game):
        return [np.full(n, 1 / n) for n in game.n_actions]

    of_a_profile = named(games.expected_payoffs, games.deviation_gains, games.is_nash)
    of_a_player = named(games.action_payoffs, games.best_responses)
    algorithms = (
        named(games.pure_equilibria, games.iterated_dominance)
        | {name: lambda game, f=f: f(game, uniform(game)) for name, f in of_a_profile.items()}
        | {name: lambda game, f=f: f(game, 0, uniform(game)[1:]) for name, f in of_a_player.items()}
        | {
            "dominated_actions": partial(games.dominated_actions, player=0),
            "fictitious_play, 1,000 rounds": partial(games.fictitious_play, rounds=1000),
            "regret_matching, 1,000 rounds": partial(games.regret_matching, rounds=1000),
        }
    )
    yield Family("{0}×{0}", (12, 600), general, algorithms)
    mixed = {"iterated_dominance, mixed": partial(games.iterated_dominance, mixed=True)}
    yield Family("{0}×{0}", (12, 80), general, mixed)
    yield Family("{0}×{0}", (4, 13), general, named(games.extreme_equilibria))
    yield Family("{0}×{0}", (12, 600), general, named(games.lemke_howson))
    yield Family("{0}×{0}", (12, 250), zero_sum, named(games.solve_zero_sum))
    yield Family("{:,} actions", (10, 10_000), lambda n: rng().normal(size=n), named(games.match_regrets))
    repeated = {
        "play_match": partial(games.play_match, prisoners_dilemma(), generous_tit_for_tat, grim_trigger),
        "tournament": partial(games.tournament, prisoners_dilemma(), STRATEGIES, noise=0.02),
    }
    yield Family("{:,} rounds", (100, 2000), int, repeated)


def turn_based_games() -> Iterator[Family]:
    def tree(depth):
        payoffs = rng()

        def grow(left):
            return Node(left % 2, [grow(left - 1) for _ in range(3)]) if left else payoffs.normal()

        game = TreeGame(grow(depth))
        return game, games.cfr(game, 1).policy

    searches = named(games.minimax, games.alpha_beta, games.expectimax)
    yield Family("Nim, 4 heaps of {}", (3, 8), lambda sticks: Nim([sticks] * 4), searches)
    hidden = {
        "cfr, 100 iterations": lambda job: games.cfr(job[0], 100),
        "exploitability": lambda job: games.exploitability(*job),
        "policy_value": lambda job: games.policy_value(*job),
    }
    yield Family("3 moves, depth {}", (3, 8), tree, hidden)


AREAS = {
    "dp": [dynamic_programming],
    "control": [nonlinear_control, linear_control],
    "rl": [planning, learning],
    "games": [normal_form_games, turn_based_games],
}


def main():
    for area, topics in AREAS.items():
        for label, sizes, build, algorithms in (family for topic in topics for family in topic()):
            built = cache(build)
            for name, run in algorithms.items():
                if sys.argv[1:] and not any(word in f"{area}: {name}" for word in sys.argv[1:]):
                    continue
                cells = []
                for size, rounds in zip(sizes, (3, 1), strict=True):
                    job = partial(run, built(size))
                    gc.freeze()  # or one row pays for searching all that the others have built
                    (seconds,) = best_times({name: job}, rounds).values()
                    cells += [label.format(size), duration(seconds)]
                print_row(f"{area}: {name}", *cells)


if __name__ == "__main__":
    main()
