"""Linear systems in discrete time with a quadratic cost and bounds: what MPC is for."""

from dataclasses import dataclass

import numpy as np

from irlc.models.aliases import Array


@dataclass(frozen=True, eq=False)
class BoundedProblem:
    """x_{k+1} = A x + B u, at the stage cost x'Qx + u'Ru and the terminal cost x'QN x.

    Each bound is a vector with an entry per control or per state, and is ±inf where there is no limit.
    """

    A: Array
    B: Array
    Q: Array
    R: Array
    QN: Array
    u_low: Array
    u_high: Array
    x_low: Array
    x_high: Array

    def step(self, x: Array, u: Array) -> Array:
        return self.A @ x + self.B @ u


@dataclass(frozen=True, eq=False)
class ImperfectPlant:
    """A `plant(x, u)` that differs from its model: a wind blows, and the motor gives only 80%."""

    model: BoundedProblem
    wind: Array | float = 0.0

    def __call__(self, x: Array, u: Array) -> Array:
        return self.model.step(x, 0.8 * np.asarray(u)) + self.wind


def trolley() -> BoundedProblem:
    """x = (position, velocity), once a second, with |u| <= 0.5, |velocity| <= 2 and no terminal cost."""
    u_max, x_max = np.array([0.5]), np.array([np.inf, 2.0])
    A, B = np.array([[1.0, 1.0], [0.0, 1.0]]), np.array([[0.5], [1.0]])
    return BoundedProblem(A, B, np.eye(2), np.eye(1), np.zeros((2, 2)), -u_max, u_max, -x_max, x_max)


def docking() -> BoundedProblem:
    """A capsule that must come to rest at the origin, on the hull of a station that fills the side p > 0.

    x = (p, q, p', q') in metres and seconds, once a second. Each of two thrusters gives at most 0.1 m/s².
    """
    A, B = np.eye(4) + np.eye(4, k=2), np.vstack([np.eye(2) / 2, np.eye(2)])
    Q, u_max = np.eye(4), np.full(2, 0.1)
    x_low, x_high = np.array([-np.inf, -np.inf, -1.5, -1.5]), np.array([0.0, np.inf, 1.5, 1.5])
    return BoundedProblem(A, B, Q, 10 * np.eye(2), Q, -u_max, u_max, x_low, x_high)
