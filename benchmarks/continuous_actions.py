"""How good a policy `PPO` finds with its defaults. Arguments select problems by name.

The cost is that of the greedy policy at the end of training. On a ControlEnv, the reference is the cost of
iLQR's plan, made with the model and played in the same environment.
"""

import sys
import time

import gymnasium as gym
import numpy as np
from timing import duration, print_row

from irlc import Box, ControlEnv, ControlModel, SymbolicQRCost
from irlc.control import ilqr
from irlc.models.agent import FixedPolicy
from irlc.models.training import train
from irlc.problems.car import Car
from irlc.problems.cart_pole import CartPole
from irlc.problems.oscillator import HarmonicOscillator
from irlc.problems.pendulum import Pendulum
from irlc.rl.deep import PPO

TRAINING_STEPS, STEPS = 200_000, 40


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


class FreePendulum(Pendulum):
    def xF_bound(self):
        return Box.unbounded(2)


class Linear(ControlModel):
    """x' = A x + B u with |u| ≤ `limit`. Q, R and QF list the diagonals of the cost's matrices."""

    def __init__(self, A, B, Q, R, QF, x0, tF, limit=np.inf):
        self.A, self.B, self.x0, self.tF = np.array(A), np.array(B), x0, tF
        self.Q, self.R, self.QF, self.limits = np.diag(Q), np.diag(R), np.diag(QF), np.full(len(R), limit)

    def sym_f(self, x, u, t=None):
        return list(self.A @ x + self.B @ u)

    def get_cost(self):
        return SymbolicQRCost(Q=self.Q, R=self.R, QF=self.QF)

    def u_bound(self):
        return Box(-self.limits, self.limits)

    def x0_bound(self):
        return Box.point(self.x0)

    def tF_bound(self):
        return Box.point(self.tF)


SLIDING = [[0, 1], [0, 0]]
UNSTABLE = Linear([[2]], [[1]], Q=[1], R=[1], QF=[1], x0=[1], tF=4)
WAGON = Linear(SLIDING, [[0], [1e-3]], Q=[0.01, 1], R=[1e-6], QF=[1, 10], x0=[100, 0], tF=40)
REED = Linear([[0, 1], [-1e4, 0]], [[0], [1e5]], Q=[1e6, 100], R=[1e8], QF=[0, 0], x0=[1e-3, 0], tF=0.1)
DOCKING = Linear(SLIDING, [[0], [1]], Q=[0, 0], R=[0], QF=[1, 1], x0=[5, 0], tF=4, limit=1)
COUPLED = Linear(
    A=[[0, 1, 0, 0], [0.5, 0, 1, 0], [0, 0, 0, 1], [1, 0, -1, 0]],
    B=[[0, 0, 0.3], [1, 0, 0], [0, 0, 1], [0, 0.1, 0]],
    Q=[1, 1, 1, 1],
    R=[1, 0.01, 1],
    QF=[1, 1, 1, 1],
    x0=[1, 0, -2, 0],
    tF=5,
)


def final_cost(env, seed, episodes):
    agent = PPO(env, seed=seed)
    train(env, agent, steps=TRAINING_STEPS, seed=seed, progress=False)
    return -train(env, FixedPolicy(agent.greedy), episodes=episodes, seed=100, progress=False).returns.mean()


def report(work, env, reference, episodes=1, seeds=3):
    start = time.process_time()
    costs = ", ".join(f"{final_cost(env, seed, episodes):.3g}" for seed in range(seeds))
    seconds = (time.process_time() - start) / seeds
    idle = -train(
        env, FixedPolicy(lambda s: np.zeros(env.action_space.shape)), episodes=episodes, seed=100
    ).returns
    print_row(work, costs, reference, f"{idle.mean():,.4g}", duration(seconds))


def on_model(work, model, seeds=3):
    tF = model.bounds()["tF"].high[0]
    env, plan = ControlEnv(model, tF / STEPS), ilqr(model, STEPS)
    env.reset(seed=100)
    report(work, env, f"{-sum(env.step(u)[1] for u in plan.uu):.3g}", seeds=seeds)


WORK = {
    "Pendulum-v1, mean of 20 episodes": lambda work: report(work, gym.make("Pendulum-v1"), "", episodes=20),
    "Swinging up a pendulum": lambda work: on_model(work, SwingUp(), seeds=10),
    "Balancing a cart-pole": lambda work: on_model(work, Balance()),
    "Parking a car": lambda work: on_model(work, Parking()),
    "`Pendulum` with its own cost": lambda work: on_model(work, FreePendulum()),
    "`HarmonicOscillator`, unbounded": lambda work: on_model(work, HarmonicOscillator()),
    "x' = 2x + u, unbounded": lambda work: on_model(work, UNSTABLE),
    "A wagon, unbounded forces near 1,000": lambda work: on_model(work, WAGON),
    "A reed, unbounded forces near 0.0001": lambda work: on_model(work, REED),
    "Docking, with a terminal cost only": lambda work: on_model(work, DOCKING),
    "Two masses, three unbounded controls": lambda work: on_model(work, COUPLED),
}

if __name__ == "__main__":
    for work, run in WORK.items():
        if not sys.argv[1:] or any(word in work for word in sys.argv[1:]):
            run(work)
