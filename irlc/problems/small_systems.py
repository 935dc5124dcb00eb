"""Small discrete-time systems x_{k+1} = f(x_k, u_k), on which to try a trajectory optimiser."""

from dataclasses import dataclass

import numpy as np

from irlc.models.aliases import Array


def toy(x: Array, u: Array) -> Array:
    """One state and one control."""
    return x**2 + u


def wide(x: Array, u: Array) -> Array:
    """Three states and two controls."""
    return np.array([x[0] * x[1] + u[0], x[2] + u[1], x[0] + u[0]])


@dataclass
class Linear:
    """A system on which one full step of iLQR reaches the optimum."""

    A: Array
    B: Array

    def __call__(self, x: Array, u: Array) -> Array:
        return self.A @ x + self.B @ u


@dataclass
class Wavy:
    """A nonlinear system of any size, whose state stays bounded. C is (n, n), and D is (n, m)."""

    C: Array
    D: Array

    def __call__(self, x: Array, u: Array) -> Array:
        return 0.8 * x + np.sin(self.C @ x + self.D @ u)


@dataclass
class Bent:
    """The larger the bend, the smaller the controls for which a linear model holds."""

    bend: float

    def __call__(self, x: Array, u: Array) -> Array:
        return x + u + self.bend * u**3
