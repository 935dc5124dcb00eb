"""What iLQR returns."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from irlc.models.aliases import Array
from irlc.models.box import Box
from irlc.models.controller import SampledController, checked_stage
from irlc.models.trajectory import HeldTrajectory, Trajectory, as_vector


@dataclass(frozen=True, eq=False)
class ILQRSolution(SampledController):
    """A locally optimal path, with u_k held from tt[k] to tt[k + 1], and the gains that keep to it.

    It is a controller: pass it to `model.simulate` or `ControlEnv.run`.
    """

    xx: Array  # (N + 1, n)
    uu: Array  # (N, m)
    tt: Array  # (N + 1,)
    K: Array  # (N, m, n)
    cost: float  # dt Σ c(x_k, u_k, t_k) + c_F, which iLQR minimises. `trajectory_cost` gives the integral
    iterations: int
    substeps: int  # of the integrator, in each stage
    u_bound: Box
    dt: float = field(kw_only=True)
    t0: float = field(kw_only=True)

    def control(self, x: ArrayLike, k: int) -> Array:
        """The control at stage k in a state x near xx[k]."""
        k = checked_stage(k, len(self.uu))
        error = as_vector("x", x, self.xx.shape[1]) - self.xx[:-1][k]
        return (self.uu[k] - self.K[k] @ error).clip(self.u_bound.low, self.u_bound.high)

    @property
    def trajectory(self) -> Trajectory:
        """The path as the plots take it, with the last control repeated at the final time."""
        return HeldTrajectory(self.xx, np.vstack((self.uu, self.uu[-1])), self.tt)
