"""Direct methods: control by optimisation. README.md has the questions."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import Bounds, minimize

from irlc.models.control import ControlModel
from irlc.problems.mars import MarsLander
from irlc.problems.sky_crane import SkyCrane

Array = NDArray[np.float64]
Trajectory = tuple[Array, Array, Array]  # xx (N + 1, n), uu (N + 1, d), tt (N + 1,)
OfPath = Callable[[Array, Array, Array], Array]  # f(x, u, t) or c(x, u, t), at one point or at all rows
OfEnds = Callable[[float, float, Array, Array], float]  # cF(t0, tF, x0, xF)

SHORTEST_DURATION = 0.01


# %% cost
def trajectory_cost(c: OfPath, cF: OfEnds, xx: Array, uu: Array, tt: Array) -> float:
    """The Mayer term plus the Lagrange term, which is integrated by the trapezoid rule."""
    # BEGIN SOLUTION
    rates = c(xx, uu, tt)
    return cF(tt[0], tt[-1], xx[0], xx[-1]) + float(np.diff(tt) @ (rates[:-1] + rates[1:])) / 2
    # END SOLUTION


# %% admissible
def broken_bounds(model: ControlModel, xx: Array, uu: Array, tt: Array, tolerance: float) -> set[str]:
    """The names of the bounds that the trajectory exceeds by more than the tolerance."""
    # BEGIN SOLUTION
    values = {"x": xx, "u": uu, "x0": xx[0], "xF": xx[-1], "t0": tt[0], "tF": tt[-1]}
    return {
        name
        for name, box in model.bounds().items()
        if np.any(values[name] < box.low - tolerance) or np.any(values[name] > box.high + tolerance)
    }
    # END SOLUTION


# %% trapezoid
def trapezoid_defects(f: OfPath, xx: Array, uu: Array, tt: Array) -> Array:
    """By how much each interval breaks the trapezoid rule for x' = f(x, u, t). Shape (N, n)."""
    # BEGIN SOLUTION
    h, ff = np.diff(tt)[:, None], f(xx, uu, tt)
    return xx[1:] - xx[:-1] - h / 2 * (ff[:-1] + ff[1:])
    # END SOLUTION


# %% hermite_simpson
def hermite_simpson_defects(f: OfPath, xx: Array, uu: Array, tt: Array) -> Array:
    """By how much each interval breaks Simpson's rule for x' = f(x, u, t). Shape (N, n)."""
    # BEGIN SOLUTION
    h, ff = np.diff(tt)[:, None], f(xx, uu, tt)
    x_middle = (xx[:-1] + xx[1:]) / 2 + h / 8 * (ff[:-1] - ff[1:])
    f_middle = f(x_middle, (uu[:-1] + uu[1:]) / 2, (tt[:-1] + tt[1:]) / 2)
    return xx[1:] - xx[:-1] - h / 6 * (ff[:-1] + 4 * f_middle + ff[1:])
    # END SOLUTION


if __name__ == "__main__":
    import matplotlib.pyplot as plt

    from irlc.problems.pendulum import Pendulum

    pendulum, strides = Pendulum(), np.array([1, 2, 4, 8, 16, 32])
    truth = pendulum.simulate([2, 0], lambda x, t: [t], t0=0, tF=4, N=512)
    _, ax = plt.subplots()
    for name, defects in {"trapezoid": trapezoid_defects, "Hermite-Simpson": hermite_simpson_defects}.items():
        worst = [np.abs(defects(pendulum.f, *(rows[::s] for rows in truth))).max() for s in strides]
        ax.loglog(strides * 4 / 512, worst, "o-", label=name)
    ax.set(
        xlabel="interval length h (s)", ylabel="largest defect", title="The defects of a true pendulum path"
    )
    ax.legend()
    plt.show()


# %% unknowns
def pack(xx: Array, uu: Array, tF: float) -> Array:
    """The vector z: all the states, row after row, then all the controls, then tF."""
    # BEGIN SOLUTION
    return np.concatenate([xx.ravel(), uu.ravel(), [tF]])
    # END SOLUTION


def unpack(z: Array, n: int, d: int) -> Trajectory:
    """The xx, uu and tt that z stands for. The times are evenly spaced from 0 to tF."""
    # BEGIN SOLUTION
    knots = (len(z) - 1) // (n + d)
    states, controls = z[: knots * n], z[knots * n : -1]
    return states.reshape(knots, n), controls.reshape(knots, d), np.linspace(0, z[-1], knots)
    # END SOLUTION


def z_bounds(model: ControlModel, N: int) -> tuple[Array, Array]:
    """The lower and the upper bound on z, for N intervals."""
    # BEGIN SOLUTION
    box = model.bounds()
    x_low, x_high = np.tile(box["x"].low, (N + 1, 1)), np.tile(box["x"].high, (N + 1, 1))
    for row, name in ((0, "x0"), (N, "xF")):
        x_low[row] = np.maximum(x_low[row], box[name].low)
        x_high[row] = np.minimum(x_high[row], box[name].high)
    low = pack(x_low, np.tile(box["u"].low, (N + 1, 1)), max(box["tF"].low[0], SHORTEST_DURATION))
    high = pack(x_high, np.tile(box["u"].high, (N + 1, 1)), box["tF"].high[0])
    return low, high
    # END SOLUTION


# %% minimum_time
def solve(model: ControlModel, xx: Array, uu: Array, tF: float) -> Trajectory:
    """The cheapest admissible trajectory without trapezoid defects, searched from the guess (xx, uu, tF)."""
    f, c, cF = model.f, model.c, model.cF  # fetch these once: it is slow to do so in a loop
    # BEGIN SOLUTION
    n, d = xx.shape[1], uu.shape[1]
    x_unit, u_unit = np.maximum(np.abs(xx).max(axis=0), 1), np.maximum(np.abs(uu).max(axis=0), 1)
    units = pack(np.tile(x_unit, (len(xx), 1)), np.tile(u_unit, (len(uu), 1)), max(tF, 1))
    guess, (low, high) = pack(xx, uu, tF), z_bounds(model, len(xx) - 1)
    cost_unit = max(abs(trajectory_cost(c, cF, *unpack(guess, n, d))), 1)

    def objective(y: Array) -> float:
        return trajectory_cost(c, cF, *unpack(y * units, n, d)) / cost_unit

    def defects(y: Array) -> Array:
        return (trapezoid_defects(f, *unpack(y * units, n, d)) / x_unit).ravel()

    result = minimize(
        objective,
        guess / units,
        method="SLSQP",
        bounds=Bounds(low / units, high / units),
        constraints={"type": "eq", "fun": defects},
        options={"maxiter": 200, "ftol": 1e-7},
    )
    if not result.success:
        raise RuntimeError(f"SLSQP found no solution: {result.message}")
    return unpack(result.x * units, n, d)
    # END SOLUTION


if __name__ == "__main__":
    import matplotlib.pyplot as plt

    from irlc.plots.control import plot_trajectories
    from irlc.problems.double_integrator import DoubleIntegrator

    block, line = DoubleIntegrator(x0=(4, 0)), np.linspace([4, 0], [0, 0], 21)
    fastest = solve(block, line, np.zeros((21, 1)), 10)
    plot_trajectories(fastest, block).suptitle(
        f"Stopped after {fastest[2][-1]:.3f} s; the true optimum is 4 s"
    )
    plt.show()


# %% mars
def landing_guess(lander: MarsLander, N: int) -> tuple[Array, Array, float]:
    """A first guess (xx, uu, tF) with N intervals: glide straight to the pad, with the thrust that hovers."""
    # BEGIN SOLUTION
    fuel = lander.x0[4]
    xx = np.linspace(lander.x0, [0, 0, 0, 0, fuel / 2], N + 1)
    uu = np.column_stack([(lander.dry_mass + xx[:, 4]) * lander.g, np.zeros(N + 1)])
    return xx, uu, 40.0
    # END SOLUTION


def fly(model: ControlModel, xx: Array, uu: Array, tt: Array) -> Trajectory:
    """What really happens from xx[0], when the control follows straight lines between the rows of uu."""

    # BEGIN SOLUTION
    def policy(x: Array, t: float) -> list[float]:
        return [np.interp(t, tt, column) for column in uu.T]

    return model.simulate(xx[0], policy, tt[0], tt[-1])
    # END SOLUTION


if __name__ == "__main__":
    from irlc.plots.films import play
    from irlc.plots.landing import animate_landing

    lander = MarsLander()
    flight = fly(lander, *solve(lander, *landing_guess(lander, 12)))
    play(animate_landing(flight, lander), "landing")


# %% fuel
def fuel_burnt(lander: MarsLander, seconds: float, lateness: float) -> float:
    """Your prediction: the kilograms of fuel that a vertical landing of this duration burns."""
    # BEGIN SOLUTION
    *_, velocity, fuel = lander.x0
    delta_v = lander.g * seconds - velocity
    return (lander.dry_mass + fuel) * (1 - np.exp(-delta_v / lander.exhaust_speed))
    # END SOLUTION


if __name__ == "__main__":

    def land(seconds: float, lateness: float) -> str:
        lander = MarsLander(max_thrust=20000, x0=(0, 60 * seconds * (3 + lateness) / 6, 0, -60, 400))
        predicted = fuel_burnt(lander, seconds, lateness)

        def pilot(x: Array, t: float) -> list[float]:
            braking = 60 / seconds * (1 + lateness * (2 * t / seconds - 1))
            return [(lander.dry_mass + x[4]) * (lander.g + braking), 0]

        burnt = 400 - lander.simulate(lander.x0, pilot, 0, seconds).xx[-1, 4]
        return f"you predict {predicted:.1f} kg, and it burns {burnt:.1f} kg"

    for seconds, lateness in [(40, -0.5), (40, 0.5), (25, -0.5), (25, 0.5)]:
        print(f"{seconds} s, lateness {lateness:+}: {land(seconds, lateness)}")


# %% mesh
def hover_mesh(crane: SkyCrane) -> Array:
    """Your design: at most 41 increasing times from 0 to crane.tF, on which the crane's flight is planned."""
    # BEGIN SOLUTION
    # From each end to the middle, every interval is longer than the last by the same factor.
    offset = 1.5 * crane.tau
    half = np.geomspace(offset, offset + crane.tF / 2, 21) - offset
    return np.concatenate([half[:-1], crane.tF - half[::-1]])
    # END SOLUTION


if __name__ == "__main__":
    import matplotlib.pyplot as plt

    from irlc.plots.sky_crane import plot_mesh

    crane = SkyCrane(start=-20, end=15, tau=0.5, tF=60)
    plot_mesh(crane, hover_mesh(crane))
    plt.show()
