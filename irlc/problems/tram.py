"""A tram that must stop at its platform, though its controller looks only a few seconds ahead."""

from collections.abc import Callable
from dataclasses import dataclass
from numbers import Real
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from irlc.models.aliases import Array
from irlc.models.arrays import checked_weight
from irlc.models.checks import check_counts, require_positive
from irlc.models.quadratic_program import solve_qp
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

        def policy(x: Array) -> Array:
            return (
                solve_qp(cost[2:, 2:], cost[2:, :2] @ x, limited[:, 2:], limits - limited[:, :2] @ x)[:1]
                - x[1]
            )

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
