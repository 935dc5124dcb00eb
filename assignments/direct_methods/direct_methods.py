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
    # TODO: replace the next line with your code.
    raise NotImplementedError("TODO: trajectory_cost")


# %% admissible
def broken_bounds(model: ControlModel, xx: Array, uu: Array, tt: Array, tolerance: float) -> set[str]:
    """The names of the bounds that the trajectory exceeds by more than the tolerance."""
    # TODO: replace the next line with your code.
    raise NotImplementedError("TODO: broken_bounds")


# %% trapezoid
def trapezoid_defects(f: OfPath, xx: Array, uu: Array, tt: Array) -> Array:
    """By how much each interval breaks the trapezoid rule for x' = f(x, u, t). Shape (N, n)."""
    # TODO: replace the next line with your code.
    raise NotImplementedError("TODO: trapezoid_defects")


# %% hermite_simpson
def hermite_simpson_defects(f: OfPath, xx: Array, uu: Array, tt: Array) -> Array:
    """By how much each interval breaks Simpson's rule for x' = f(x, u, t). Shape (N, n)."""
    # TODO: replace the next line with your code.
    raise NotImplementedError("TODO: hermite_simpson_defects")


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
    # TODO: replace the next line with your code.
    raise NotImplementedError("TODO: pack")


def unpack(z: Array, n: int, d: int) -> Trajectory:
    """The xx, uu and tt that z stands for. The times are evenly spaced from 0 to tF."""
    # TODO: replace the next line with your code.
    raise NotImplementedError("TODO: unpack")


def z_bounds(model: ControlModel, N: int) -> tuple[Array, Array]:
    """The lower and the upper bound on z, for N intervals."""
    # TODO: replace the next line with your code.
    raise NotImplementedError("TODO: z_bounds")


# %% minimum_time
def solve(model: ControlModel, xx: Array, uu: Array, tF: float) -> Trajectory:
    """The cheapest admissible trajectory without trapezoid defects, searched from the guess (xx, uu, tF)."""
    f, c, cF = model.f, model.c, model.cF  # fetch these once: it is slow to do so in a loop
    # TODO: replace the next line with your code.
    raise NotImplementedError("TODO: solve")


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
    # TODO: replace the next line with your code.
    raise NotImplementedError("TODO: landing_guess")


def fly(model: ControlModel, xx: Array, uu: Array, tt: Array) -> Trajectory:
    """What really happens from xx[0], when the control follows straight lines between the rows of uu."""

    # TODO: replace the next line with your code.
    raise NotImplementedError("TODO: fly")


if __name__ == "__main__":
    from irlc.plots.films import play
    from irlc.plots.landing import animate_landing

    lander = MarsLander()
    flight = fly(lander, *solve(lander, *landing_guess(lander, 12)))
    play(animate_landing(flight, lander), "landing")


# %% fuel
def fuel_burnt(lander: MarsLander, seconds: float, lateness: float) -> float:
    """Your prediction: the kilograms of fuel that a vertical landing of this duration burns."""
    # TODO: replace the next line with your code.
    raise NotImplementedError("TODO: fuel_burnt")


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
    # TODO: replace the next line with your code.
    raise NotImplementedError("TODO: hover_mesh")


if __name__ == "__main__":
    import matplotlib.pyplot as plt

    from irlc.plots.sky_crane import plot_mesh

    crane = SkyCrane(start=-20, end=15, tau=0.5, tF=60)
    plot_mesh(crane, hover_mesh(crane))
    plt.show()
