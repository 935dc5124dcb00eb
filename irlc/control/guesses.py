"""Where the optimisers start. Any plan can serve, whichever solver made it and on whatever grid."""

from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike

from irlc.control.lqr import Plan
from irlc.models.aliases import Array
from irlc.models.arrays import checked_array
from irlc.models.box import Box
from irlc.models.control import ControlModel
from irlc.models.trajectory import Trajectory, as_trajectory, as_vector

# For a final time without an upper bound. Too long is safer than too short, which tends to shrink to zero.
OPEN_DURATION = 10.0


class HasTrajectory(Protocol):
    @property
    def trajectory(self) -> Trajectory: ...


Guess = HasTrajectory | Plan | tuple[ArrayLike, ArrayLike, ArrayLike] | ArrayLike


def as_path(guess: Guess | None, n: int, m: int, tt: Array) -> Trajectory | None:
    """The guess's path, or None if it has no states. A plan without times is spread from tt[0] to tt[-1]."""
    parts = getattr(guess, "trajectory", guess)
    if isinstance(parts, Plan):
        parts = parts.xx, np.vstack((parts.uu, parts.uu[-1])), np.linspace(tt[0], tt[-1], len(parts.xx))
    if isinstance(parts, tuple | list) and len(parts) == 3 and max(map(np.ndim, parts)) == 2:
        return as_trajectory((parts[0], parts[1], parts[2]), n, m)
    return None


def as_controls(guess: Guess | None, default: Array, N: int) -> Array:
    """The N rows of a guess that consists of controls: one for all stages, or one for each."""
    uu = default if guess is None else checked_array("guess", guess, default.shape, N)  # type: ignore[arg-type]
    return np.broadcast_to(uu, (N, len(default)))


def target_control(model: ControlModel) -> Array:
    """The cost's `u_target`, or zero."""
    m, target = model.control_size, model.get_cost().u_target
    return np.zeros(m) if target is None else as_vector("u_target", target, m)


def middling_control(bound: Box, u_target: Array) -> Array:
    """Each control at its target if it has one, and otherwise midway between its bounds."""
    limits = np.array([bound.low, bound.high])
    middle = np.where(np.isfinite(limits).all(axis=0), limits, 0).mean(axis=0)
    return np.where(u_target != 0, u_target, middle).clip(bound.low, bound.high)


def straight_line(bounds: dict[str, Box], u_target: Array) -> Trajectory:
    """From an allowed start to the nearest allowed end, with a middling control and duration."""

    def nearest(name: str, value: ArrayLike) -> Array:
        return np.clip(value, bounds[name].low, bounds[name].high)

    x0 = nearest("x0", nearest("x", nearest("xF", 0.0)))
    u = middling_control(bounds["u"], u_target)
    earliest, latest = bounds["tF"].low[0], bounds["tF"].high[0]
    t0 = nearest("t0", 0.0 if latest > 0 else latest - OPEN_DURATION)[0]
    earliest = max(earliest, t0)
    tF = (earliest + latest) / 2 if np.isfinite(latest) else earliest + OPEN_DURATION
    return Trajectory(np.array([x0, nearest("xF", x0)]), np.array([u, u]), np.array([t0, tF]))


def resample(trajectory: Trajectory, fractions: Array) -> Trajectory:
    """The trajectory at these fractions of its duration, with straight lines between its rows."""
    xx, uu, tt = trajectory
    times = tt[0] + fractions * (tt[-1] - tt[0])
    xx, uu = (np.column_stack([np.interp(times, tt, column) for column in rows.T]) for rows in (xx, uu))
    return Trajectory(xx, uu, times)


def wavy(guess: Trajectory, sizes: Array, rng: np.random.Generator, stretch: float = 1.0) -> Trajectory:
    """The guess plus a few random sine waves that vanish at both ends, lasting `stretch` times as long.

    `sizes` holds the height of the waves for each state, and then for each control.
    """
    fractions = np.linspace(0, 1, max(50, len(guess.tt)))
    waves = np.sin(np.pi * np.outer(fractions, np.arange(1, 5))) / 2
    xx, uu, tt = resample(guess, fractions)
    dx, du = (waves @ rng.normal(0, part, (4, len(part))) for part in np.split(sizes, [xx.shape[1]]))
    return Trajectory(xx + dx, uu + du, tt[0] + stretch * (tt - tt[0]))


def chirp(shape: tuple[int, ...]) -> Array:
    """A fixed disturbance between -1 and 1 that has some of every frequency, and no symmetry."""
    count = np.prod(shape)
    return np.cos(np.arange(count) ** 2 / count).reshape(shape)
