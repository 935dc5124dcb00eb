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
    # BEGIN SOLUTION
    return np.eye(len(A)) + dt * A, dt * B
    # END SOLUTION


def discretise_exactly(A: Array, B: Array, dt: float) -> tuple[Array, Array]:
    """The matrices Ad and Bd that are exact when u is held for dt. A may be singular."""
    # BEGIN SOLUTION
    n, d = B.shape
    flow = expm(dt * np.block([[A, B], [np.zeros((d, n + d))]]))
    return flow[:n, :n], flow[:n, n:]
    # END SOLUTION


# %% sampled
def run_sampled(
    Ad: Array, Bd: Array, x0: Array, controller: Callable[[Array], Array], N: int
) -> tuple[Array, Array]:
    """N steps of x_{k+1} = Ad x_k + Bd controller(x_k). Returns xx (N + 1, n) and uu (N, d)."""
    # BEGIN SOLUTION
    xx, uu = [x0], []
    for _ in range(N):
        uu.append(controller(xx[-1]))
        xx.append(Ad @ xx[-1] + Bd @ uu[-1])
    return np.array(xx), np.array(uu)
    # END SOLUTION


def loop_growth(Ad: Array, Bd: Array, K: Array) -> float:
    """The spectral radius of the loop that u = -K x closes. Below 1, the loop is stable."""
    # BEGIN SOLUTION
    return np.abs(np.linalg.eigvals(Ad - Bd @ K)).max()
    # END SOLUTION


if __name__ == "__main__":
    import matplotlib.pyplot as plt

    block = np.array([[0.0, 1.0], [0.0, 0.0]]), np.array([[0.0], [1.0]])
    periods = np.linspace(0.01, 1.2, 120)
    ax = plt.figure().add_subplot()
    for name, discretise in {"Euler": discretise_euler, "exact": discretise_exactly}.items():
        growth = [loop_growth(*discretise(*block, dt), np.array([[4.0, 2.0]])) for dt in periods]
        ax.plot(periods, growth, label=name)
    ax.axhline(1, color="grey", linestyle=":")
    ax.set(
        xlabel="sampling period (s)",
        ylabel="growth per step",
        title="How slowly may u = -4p - 2v be sampled?",
    )
    ax.legend()
    plt.show()


# %% pid
class PID:
    """A controller of one quantity y, to be stepped every dt seconds."""

    def __init__(self, Kp: float, Ki: float, Kd: float, dt: float) -> None:
        self.Kp, self.Ki, self.Kd, self.dt = Kp, Ki, Kd, dt
        self.integral = 0.0
        self.previous: float | None = None  # the last measurement, once there is one

    def step(self, y: float, target: float) -> float:
        """The control to hold until the next measurement."""
        # BEGIN SOLUTION
        error = target - y
        self.integral += self.dt * error
        derivative = 0.0 if self.previous is None else -(y - self.previous) / self.dt
        self.previous = y
        return self.Kp * error + self.Ki * self.integral + self.Kd * derivative
        # END SOLUTION


if __name__ == "__main__":
    import matplotlib.pyplot as plt

    from irlc import ControlEnv
    from irlc.problems.oscillator import HarmonicOscillator

    spring, ax = ControlEnv(HarmonicOscillator(), 0.02, tF=10), plt.figure().add_subplot()
    for name, gains in {"P": (4, 0, 0), "PD": (4, 0, 3), "PID": (4, 2, 3)}.items():
        pid = PID(*gains, 0.02)
        xx, _, tt = spring.run(lambda x, t, pid=pid: pid.step(x[0], 1), [0, 0])
        ax.plot(tt, xx[:, 0], label=name)
    ax.axhline(1, color="grey", linestyle=":")
    ax.set(xlabel="time (s)", ylabel="position (m)", title="Pulling a spring to p = 1")
    ax.legend()
    plt.show()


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
        # BEGIN SOLUTION
        error = target - y
        integral = self.integral + self.dt * error
        derivative = 0.0 if self.previous is None else -(y - self.previous) / self.dt
        self.previous = y
        u = self.Kp * error + self.Ki * integral + self.Kd * derivative
        winding_up = (u > self.u_max and error > 0) or (u < self.u_min and error < 0)
        if not winding_up:
            self.integral = integral
        return min(max(u, self.u_min), self.u_max)
        # END SOLUTION


if __name__ == "__main__":
    import matplotlib.pyplot as plt

    from irlc import ControlEnv

    # The engine gives at most 3 m/s², whether or not the controller knows it.
    road, ax = ControlEnv(Car(), 0.1, tF=40), plt.figure().add_subplot()
    for name, limit in {"clipping only": np.inf, "anti-windup": 3}.items():
        cruise = LimitedPID(1, 0.3, 0, 0.1, -limit, limit)
        xx, _, tt = road.run(lambda x, t, cruise=cruise: [0, cruise.step(x[3], 20)])
        ax.plot(tt, xx[:, 3], label=name)
    ax.axhline(20, color="grey", linestyle=":")
    ax.set(xlabel="time (s)", ylabel="speed (m/s)", title="Cruise control with a weak engine")
    ax.legend()
    plt.show()


# %% tuning
def place_poles(m: float, b: float, k: float, omega: float) -> Gains:
    """The gains that put all three poles of m y'' + b y' + k y = u, under PID control, at -omega."""
    # BEGIN SOLUTION
    return 3 * m * omega**2 - k, m * omega**3, 3 * m * omega - b
    # END SOLUTION


# %% resting
def resting_position(m: float, b: float, k: float, push: float, gains: Gains, target: float) -> float:
    """Where m y'' + b y' + k y = u + push settles under PID control. The loop is stable."""
    # BEGIN SOLUTION
    Kp, Ki, _ = gains
    return target if Ki else (Kp * target + push) / (k + Kp)
    # END SOLUTION


if __name__ == "__main__":
    import matplotlib.pyplot as plt
    from scipy import signal

    ax = plt.figure().add_subplot()
    for name, (Kp, Ki, Kd) in {"P": (2, 0, 0), "PD": (8, 0, 4), "PID": (8, 4, 4)}.items():
        loop = [Kp - 0.5, Ki], [1, 1 + Kd, 1 + Kp, Ki]  # m = b = k = 1, a target of 1 and a push of -0.5
        (curve,) = ax.plot(*signal.step(loop, T=np.linspace(0, 12, 300)), label=name)
        ax.plot(12, resting_position(1, 1, 1, -0.5, (Kp, Ki, Kd), 1), "o", color=curve.get_color())
    ax.axhline(1, color="grey", linestyle=":", label="target")
    ax.set(xlabel="time (s)", ylabel="position (m)", title="Your predictions are the dots")
    ax.legend()
    plt.show()


# %% largest_ki
def largest_ki(m: float, b: float, k: float, Kp: float, Kd: float) -> float:
    """The Ki above which PID control of m y'' + b y' + k y = u is unstable."""
    # BEGIN SOLUTION
    return (b + Kd) * (k + Kp) / m
    # END SOLUTION


if __name__ == "__main__":
    import matplotlib.pyplot as plt
    from scipy import signal

    m, b, k, Kp, Kd = 2, 1, 4, 8, 3
    _, axes = plt.subplots(3, sharex=True, layout="constrained")
    for ax, share in zip(axes, (0.8, 1, 1.2), strict=True):
        Ki = share * largest_ki(m, b, k, Kp, Kd)
        ax.plot(*signal.step(([Kp, Ki], [m, b + Kd, k + Kp, Ki]), T=np.linspace(0, 20, 500)))
        ax.set(ylabel="position (m)", title=f"Ki = {Ki:.3g}, which is {share:.0%} of your prediction")
    ax.set(xlabel="time (s)")
    plt.show()


# %% driver
def drive(x: Array, track: Track, speed: float, steering: LimitedPID, throttle: LimitedPID) -> Array:
    """The car's control (steering angle, acceleration), to follow the centre line at this speed."""
    # BEGIN SOLUTION
    return np.array([steering.step(float(track.offset(x)), 0.0), throttle.step(x[3], speed)])
    # END SOLUTION


# %% any_car
def car_gains(wheelbase: float, speed: float) -> tuple[Gains, Gains]:
    """The gains of the steering controller and those of the throttle controller, for dt = 0.05."""
    # BEGIN SOLUTION
    # The offset behaves like a mass of wheelbase / speed², pushed by the steering angle.
    return place_poles(wheelbase / speed**2, 0, 0, 3.5), (3.0, 2.0, 0.0)
    # END SOLUTION


def run_lap(car: Car, track: Track, speed: float, offset: float = 0.5) -> tuple[Array, Array, Array]:
    """Given: (xx, uu, tt) of a lap with your gains, your LimitedPID and your driver."""
    steering_gains, throttle_gains = car_gains(car.wheelbase, speed)
    steering, throttle = (
        LimitedPID(*steering_gains, 0.05, -0.5, 0.5),
        LimitedPID(*throttle_gains, 0.05, -3, 3),
    )
    return drive_lap(car, track, speed, lambda x, t: drive(x, track, speed, steering, throttle), offset)


if __name__ == "__main__":
    from irlc.plots.driving import animate_lap
    from irlc.plots.films import play

    car, oval = Car(wheelbase=2.5), Track(radius=15)
    play(animate_lap(run_lap(car, oval, speed=10), car, oval), "lap")
