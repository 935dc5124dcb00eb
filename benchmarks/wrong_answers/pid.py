"""Discretisation and PID control. README.md has the questions."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import expm

from irlc.problems.car import Car, Track
from irlc.problems.lap import drive_lap

Array = NDArray[np.float64]
Gains = tuple[float, float, float]  # Kp, Ki, Kd


# %% discretise
def discretise_euler(A: Array, B: Array, dt: float) -> tuple[Array, Array]:
    """The matrices Ad and Bd of one Euler step on x' = A x + B u."""
    n = A.shape[0]
    Ad = np.eye(n) + dt * A
    Bd = dt * B
    return Ad, Bd


def discretise_exactly(A: Array, B: Array, dt: float) -> tuple[Array, Array]:
    """The matrices Ad and Bd that are exact when u is held for dt. A may be singular."""
    n, d = B.shape
    M = np.zeros((n + d, n + d))
    M[:n, :n] = A
    M[:n, n:] = B
    E = expm(M * dt)
    return E[:n, :n], E[:n, n:]


# %% sampled
def run_sampled(
    Ad: Array, Bd: Array, x0: Array, controller: Callable[[Array], Array], N: int
) -> tuple[Array, Array]:
    """N steps of x_{k+1} = Ad x_k + Bd controller(x_k). Returns xx (N + 1, n) and uu (N, d)."""
    xs = [x0]
    us = []
    x = x0
    for _ in range(N):
        u = controller(x)
        x = Ad @ x + Bd @ u
        xs.append(x)
        us.append(u)
    return np.array(xs), np.array(us)


def loop_growth(Ad: Array, Bd: Array, K: Array) -> float:
    """The spectral radius of the loop that u = -K x closes. Below 1, the loop is stable."""
    closed = Ad - Bd @ K
    eigenvalues = np.linalg.eigvals(closed)
    return max(abs(eigenvalues))


# %% pid
class PID:
    """A controller of one quantity y, to be stepped every dt seconds."""

    def __init__(self, Kp: float, Ki: float, Kd: float, dt: float) -> None:
        self.Kp, self.Ki, self.Kd, self.dt = Kp, Ki, Kd, dt
        self.integral = 0.0
        self.previous: float | None = None  # the last measurement, once there is one

    def step(self, y: float, target: float) -> float:
        """The control to hold until the next measurement."""
        error = target - y
        self.integral += self.dt * error
        derivative = 0.0
        if self.previous is not None:
            derivative = -(y - self.previous) / self.dt
        self.previous = y
        p_term = self.Kp * error
        i_term = self.Ki * self.integral
        d_term = self.Kd * derivative
        return p_term + i_term + d_term


# %% anti_windup
class LimitedPID:
    """A PID controller whose output stays in [u_min, u_max], and whose integral does not wind up."""

    def __init__(self, Kp: float, Ki: float, Kd: float, dt: float, u_min: float, u_max: float) -> None:
        self.Kp, self.Ki, self.Kd, self.dt = Kp, Ki, Kd, dt
        self.u_min, self.u_max = u_min, u_max
        self.integral = 0.0
        self.previous: float | None = None

    def step(self, y: float, target: float) -> float:
        """The control to hold until the next measurement."""
        e = target - y
        new_integral = self.integral + self.dt * e
        D = 0.0 if self.previous is None else (self.previous - y) / self.dt
        u = self.Kp * e + self.Ki * new_integral + self.Kd * D
        too_high = u > self.u_max and e > 0
        too_low = u < self.u_min and e < 0
        if not (too_high or too_low):
            self.integral = new_integral
        self.previous = y
        return min(max(u, self.u_min), self.u_max)


# %% tuning
def place_poles(m: float, b: float, k: float, omega: float) -> Gains:
    """The gains that put all three poles of m y'' + b y' + k y = u, under PID control, at -omega."""
    # compare with m (s + omega)^3
    Kd = 3 * m * omega - b
    Kp = 3 * m * omega**2 - k
    Ki = m * omega**3
    return Kp, Ki, Kd


# %% resting
def resting_position(m: float, b: float, k: float, push: float, gains: Gains, target: float) -> float:
    """Where m y'' + b y' + k y = u + push settles under PID control. The loop is stable."""
    if gains[1] > 0:
        return target
    error = (k * target - push) / (k + gains[0])
    return target - error


# %% largest_ki
def largest_ki(m: float, b: float, k: float, Kp: float, Kd: float) -> float:
    """The Ki above which PID control of m y'' + b y' + k y = u is unstable."""
    omega_squared = (k + Kp) / m
    return (b + Kd) * omega_squared


# %% driver
def drive(x: Array, track: Track, speed: float, steering: LimitedPID, throttle: LimitedPID) -> Array:
    """The car's control (steering angle, acceleration), to follow the centre line at this speed."""
    offset = track.offset(x)
    v = x[3]
    delta = steering.step(offset, 0)
    a = throttle.step(v, speed)
    return np.array([delta, a])


# %% any_car
def car_gains(wheelbase: float, speed: float) -> tuple[Gains, Gains]:
    """The gains of the steering controller and those of the throttle controller, for dt = 0.05."""
    mass = wheelbase / speed**2
    steering_gains = place_poles(mass, 0, 0, 3.0)
    throttle_gains = (2.0, 1.0, 0.0)
    return steering_gains, throttle_gains


def run_lap(car: Car, track: Track, speed: float, offset: float = 0.5) -> tuple[Array, Array, Array]:
    """Given: (xx, uu, tt) of a lap with your gains, your LimitedPID and your driver."""
    steering_gains, throttle_gains = car_gains(car.wheelbase, speed)
    steering, throttle = (
        LimitedPID(*steering_gains, 0.05, -0.5, 0.5),
        LimitedPID(*throttle_gains, 0.05, -3, 3),
    )
    return drive_lap(car, track, speed, lambda x, t: drive(x, track, speed, steering, throttle), offset)
