"""Small equations, policies and steps on which to try a simulator."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from irlc.models.aliases import Array

Slope = Callable[[Array, float], Array]  # f(x, t)


@dataclass
class LinearSlope:
    """f(x, t) = A x."""

    A: Array

    def __call__(self, x: Array, t: float) -> Array:
        return self.A @ x


@dataclass
class WavySlope:
    """f(x, t) = sin(A x) + b cos(2 s) - 0.6 s x, where s = pace × t. With no pace, the time plays no part."""

    A: Array
    b: Array
    pace: float = 1.0

    def __call__(self, x: Array, t: float) -> Array:
        s = self.pace * t
        return np.sin(self.A @ x) + self.b * np.cos(2 * s) - 0.6 * s * np.asarray(x)


@dataclass
class DrivenSystem:
    """f(x, u, t) = drift(x, t) + B u."""

    drift: Slope
    B: Array

    def __call__(self, x: Array, u: Array, t: float) -> Array:
        return self.drift(x, t) + self.B @ u


@dataclass
class RampPolicy:
    """u = tanh(K x) + 2 t."""

    K: Array

    def __call__(self, x: Array, t: float) -> Array:
        return np.tanh(self.K @ x) + 2 * t


def tamed_step(f: Slope, x: Array, t: float, dt: float) -> Array:
    """A method of order 1 that moves no entry by more than 10, however steep the slope."""
    return x + 10 * np.tanh(dt / 10 * f(x, t))


def midpoint_step(f: Slope, x: Array, t: float, dt: float) -> Array:
    """A method of order 2 that follows the slope in the middle of the step."""
    return x + dt * f(x + dt / 2 * f(x, t), t + dt / 2)


def heun_step(f: Slope, x: Array, t: float, dt: float) -> Array:
    """A method of order 2 that follows the mean of the slopes at the two ends of the step."""
    slope = f(x, t)
    return x + dt / 2 * (slope + f(x + dt * slope, t + dt))
