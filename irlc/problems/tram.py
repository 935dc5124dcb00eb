"""A tram that must stop at its platform, though its controller looks only a few seconds ahead."""

from collections.abc import Callable
from dataclasses import dataclass
from numbers import Real
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import nnls

from irlc.models.aliases import Array
from irlc.models.arrays import checked_weight
from irlc.models.checks import check_counts, require_positive
from irlc.models.rounded_weights import semidefinite


class Ride(NamedTuple):
    """The position and the speed at each second."""

    xx: Array
    arrival: float
    """The time at which the tram stops at the platform, or infinity."""

    @property
    def overshoot(self) -> float:
        return float(self.xx[:, 0].max(initial=0))


@dataclass(frozen=True)
class Tram:
    """x = (position, speed) in metres and seconds, once a second, with |u| <= acceleration.

    It starts at rest at -distance. It has stopped once it is within 1 m of 0, at no more than 0.5 m/s.
    """

    distance: float = 200.0
    acceleration: float = 0.8
    horizon: int = 3

    def __post_init__(self) -> None:
        require_positive(distance=self.distance, acceleration=self.acceleration)
        check_counts(horizon=self.horizon)

    @property
    def fastest(self) -> float:
        """The time of full power for half the way, and full braking for the rest."""
        return 2 * (self.distance / self.acceleration) ** 0.5

    def ride(self, policy: Callable[[Array], Array]) -> Ride:
        """Follow u = policy(x) until the tram has stopped, or for 2.5 times the fastest time."""
        position, speed = -self.distance, 0.0
        path = [(position, speed)]
        for second in range(1, round(2.5 * self.fastest) + 1):
            u = min(max(policy(np.array(path[-1])).item(), -self.acceleration), self.acceleration)
            position, speed = position + speed + u / 2, speed + u
            path.append((position, speed))
            if abs(position) <= 1 and abs(speed) <= 0.5:
                return Ride(np.array(path), second)
        return Ride(np.array(path), np.inf)

    def autopilot(
        self, Q: ArrayLike, R: ArrayLike, QN: ArrayLike, max_speed: float
    ) -> Callable[[Array], Array]:
        """The policy of MPC with these weights, the tram's horizon, and |speed| <= max_speed.

        Its unknowns are the next speeds. That suits only a tram, whose control is the change of its speed.
        """
        Q, R, QN, max_speed = checked_tuning(Q, R, QN, max_speed)
        # Each row below gives one quantity of the plan from (position, speed, next speeds).
        start, *rest = np.eye(2 + self.horizon)
        speeds = np.array(rest)
        positions = start + speeds.cumsum(axis=0) - (speeds[0] + speeds) / 2
        changes = np.diff(speeds, axis=0)
        states = np.stack([positions, speeds], axis=1)
        cost = np.einsum("kia,kij,kjb->ab", states, [*[Q] * self.horizon, QN], states)
        cost += R.item() * changes.T @ changes
        limited = np.vstack([changes, -changes, speeds[1:], -speeds[1:]])
        limits = np.repeat([self.acceleration, max_speed], 2 * self.horizon)

        # With next speeds = free x + shape z, the cost is z'z plus a constant, and rows z <= room.
        shape = np.linalg.inv(np.linalg.cholesky(cost[2:, 2:])).T
        free = -shape @ (shape.T @ cost[2:, :2])
        rows, used = limited[:, 2:] @ shape, limited[:, :2] + limited[:, 2:] @ free
        scales = np.isfinite(limits) / np.linalg.norm(rows, axis=1)  # 0 switches an infinite limit off
        limits, used = scales * np.nan_to_num(limits), scales[:, None] * used
        dual, goal = -np.vstack([scales * rows.T, limits]), np.eye(self.horizon + 1)[-1]

        def policy(x: Array) -> Array:
            """As in `solve_qp`, the shortest allowed z comes from non-negative least squares."""
            speed, room = free[:1] @ x, limits - used @ x
            if (excess := -room.min()) > 0:
                dual[-1] = room / -excess
                residual = goal - dual @ nnls(dual, goal, maxiter=50 * len(room))[0]
                speed -= excess * (shape[0] @ residual[:-1]) / residual[-1]
            return speed - x[1]

        return policy


def checked_tuning(
    Q: ArrayLike, R: ArrayLike, QN: ArrayLike, max_speed: float
) -> tuple[Array, Array, Array, float]:
    """Valid weights, and a positive speed limit, which may be infinite."""
    if not isinstance(max_speed, Real) or not float(max_speed) > 0:
        raise ValueError(f"The speed limit must be a positive number or np.inf, not {max_speed!r}.")
    Q, QN = semidefinite("Q", Q, 2), semidefinite("QN", QN, 2)
    R = checked_weight("R", R, 1, definite=True)
    if R.item() < 1e-8 * max(Q.max(), QN.max()):
        raise ValueError(
            "R must be at least 1e-8 times each entry of Q and QN, or rounding decides the plan."
        )
    return Q, R, QN, float(max_speed)
