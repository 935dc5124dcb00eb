"""How good a policy `PPO` finds with its defaults, on three seeds. Arguments select problems by name.

The greedy policy is checked every 10,000 steps, and the best check counts. On a ControlEnv, the reference is
the cost of iLQR's plan, made with the model and played in the same environment.
"""

import sys
import time

import gymnasium as gym
import numpy as np
from timing import duration, print_row

from irlc import Box, ControlEnv, SymbolicQRCost
from irlc.control import ilqr
from irlc.models.agent import FixedPolicy
from irlc.models.training import train
from irlc.problems.car import Car
from irlc.problems.cart_pole import CartPole
from irlc.problems.pendulum import Pendulum
from irlc.rl.deep import PPO

CHECKS, STEPS = 6, 40


# A ControlEnv puts no price on xF_bound, so these state their goals as costs.
class SwingUp(Pendulum):
    def get_cost(self):
        return SymbolicQRCost(Q=np.diag([1, 0.1]), R=[[0.001]])

    def xF_bound(self):
        return Box.unbounded(2)


class Balance(CartPole):
    def get_cost(self):
        return SymbolicQRCost(Q=np.diag([1, 0.1, 10, 0.1]), R=[[0.1]])

    def x0_bound(self):
        return Box.point([0.5, 0, 0.3, 0])

    def xF_bound(self):
        return Box.unbounded(4)


class Parking(Car):
    def get_cost(self):
        return SymbolicQRCost(Q=np.zeros((4, 4)), R=np.eye(2), QF=np.eye(4), x_target=self.target)

    def xF_bound(self):
        return Box.unbounded(4)


def best_cost(env, seed, episodes):
    agent, costs = PPO(env, seed=seed), []
    for check in range(CHECKS):
        train(env, agent, steps=10_000, seed=CHECKS * seed + check, progress=False)
        exam = train(env, FixedPolicy(agent.greedy), episodes=episodes, seed=100, progress=False)
        costs.append(-exam.returns.mean())
    return min(costs)


def report(work, env, reference, episodes=1):
    start = time.process_time()
    costs = ", ".join(f"{best_cost(env, seed, episodes):.3g}" for seed in range(3))
    seconds = (time.process_time() - start) / 3
    idle = -train(
        env, FixedPolicy(lambda s: np.zeros(env.action_space.shape)), episodes=episodes, seed=100
    ).returns
    print_row(work, costs, reference, f"{idle.mean():.3g}", duration(seconds))


def on_model(work, model):
    tF = model.bounds()["tF"].high[0]
    env, plan = ControlEnv(model, tF / STEPS), ilqr(model, STEPS)
    env.reset(seed=100)
    report(work, env, f"{-sum(env.step(u)[1] for u in plan.uu):.3g}")


WORK = {
    "Pendulum-v1, mean of 20 episodes": lambda work: report(work, gym.make("Pendulum-v1"), "", episodes=20),
    "Swinging up a pendulum": lambda work: on_model(work, SwingUp()),
    "Balancing a cart-pole": lambda work: on_model(work, Balance()),
    "Parking a car": lambda work: on_model(work, Parking()),
}

if __name__ == "__main__":
    for work, run in WORK.items():
        if not sys.argv[1:] or any(word in work for word in sys.argv[1:]):
            run(work)
