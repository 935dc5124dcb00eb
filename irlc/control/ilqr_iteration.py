"""One iteration of iLQR: a backward pass with regularisation, and a forward pass with a line search.

It lowers J, which is the cost plus the barriers that keep the bounds.
"""

from typing import NamedTuple

import numpy as np

from irlc.control._barrier import Barrier
from irlc.control._scales import Sizes
from irlc.control.ilqr_passes import Expansion, LocalPolicy, backward_pass
from irlc.control.ilqr_problem import GridProblem
from irlc.models.aliases import Array
from irlc.models.errors import ConvergenceError

LEAST_MU = 1e-6  # regularisation that makes a flat direction solvable, and changes nothing else


class IterationResult(NamedTuple):
    expansion: Expansion
    policy: LocalPolicy
    mu: float  # the regularisation that the policy needed
    exact: bool  # whether it took in the second derivatives of the dynamics
    saddle: bool  # whether J was seen to curve down in some direction
    alpha: float  # the length of the step
    left: float  # about how much remains to be saved: little if the whole step saved what it promised


class Descent:
    """A path `zz`, and the iteration that improves it."""

    def __init__(self, problem: GridProblem, barrier: Barrier, zz: Array, V_x: Array | None) -> None:
        self.problem, self.barrier, self.zz, self.n = problem, barrier, zz, problem.n
        self.mu = 0.0  # a step is damped by the extra cost ½ μ δu², in units of the usual curvature
        self.V_x = V_x  # the gradient of the cost-to-go, which is kept near a minimum

    def iterate(self, sizes: Sizes, J_size: float, tolerance: float) -> IterationResult:
        old, old_mu, near_minimum = self.zz, self.mu, self.V_x is not None
        expansion = self.problem.expand(self.zz)
        policy, exact = self._backward_pass(expansion, sizes)
        alpha, change = self._line_search(policy, negligible=tolerance * J_size)

        mu, left = self.mu, np.inf
        if alpha >= 1:  # the expansion held, so trust it more
            self.mu = mu / 10 if mu > 2 * LEAST_MU else 0.0
            left = min(policy.saving, abs(change + policy.saving))
        elif alpha < 0.1:
            self.mu = max(10 * mu, LEAST_MU)

        dx = (self.zz - old)[1:, : self.n, None]
        self.V_x = policy.V_x + (policy.V_xx @ dx)[..., 0] if exact or policy.saving < 0.1 * J_size else None
        saddle = mu > max(old_mu, LEAST_MU) or (near_minimum and not exact)
        return IterationResult(expansion, policy, mu, exact, saddle, alpha, left)

    def forward_pass(self, K: Array, l: Array) -> tuple[Array, float]:
        """The path under δu = l - K δx, and how much it would change J."""
        zz = self.problem.forward_pass(self.zz, K, l, *self.barrier.reach(self.zz[:-1, self.n :]))
        change = self.problem.cost_change(self.zz, zz) + self.barrier.change(zz)
        return zz, change if np.isfinite(change + zz.sum()) else np.inf

    def move_to(self, zz: Array) -> None:
        self.barrier.move(self.zz, zz)
        self.zz = zz

    def _backward_pass(self, expansion: Expansion, sizes: Sizes) -> tuple[LocalPolicy, bool]:
        """Raise μ until the expansion has a minimum. Returns the policy, and whether it is exact."""
        usual = np.abs(diagonal(expansion.c_zz)[:, self.n :]).max(axis=0)
        usual = np.where(usual > 0, usual, sizes.cost / len(self.zz) / sizes.z[self.n :] ** 2)
        gradient, stiffness = self.barrier.derivatives()
        # Near a minimum, add the curvature of the dynamics. If all of it leaves no minimum, most of it
        # still steers out of a bent valley far sooner than none.
        shares = (0.0,) if self.V_x is None else (1.0, 0.7, 0.0)
        curvature = 0.0 if self.V_x is None else self.problem.curvature(self.zz, self.V_x)
        while self.mu < 1e20:
            for share in shares:
                c_zz = expansion.c_zz.copy("K")
                c_zz[:-1] += share * curvature
                diagonal(c_zz)[:] += stiffness
                diagonal(c_zz)[:, self.n :] += self.mu * usual
                if policy := backward_pass(Expansion(expansion.f_z, expansion.c_z + gradient, c_zz)):
                    return policy, share == 1
            self.mu = max(10 * self.mu, LEAST_MU)
        raise ConvergenceError("iLQR finds no step that lowers the cost.")

    def _line_search(self, policy: LocalPolicy, negligible: float) -> tuple[float, float]:
        """Take the longest of the steps α = 1, 1/2, 1/4, ... that saves enough. Returns α and J's change."""
        settled = policy.saving <= negligible  # rounding may hide such a saving, so doing no harm is enough
        resistance = None
        for alpha in (0.5**i for i in range(10)):
            zz, change = self.forward_pass(policy.K, alpha * policy.l)
            if change < (1e-3 * negligible if settled else -0.1 * alpha * policy.saving):
                # Off a saddle point, a step saves more than it promised, and a longer one more still.
                while not settled and 1 <= alpha < 1000 and change < -1.5 * alpha * policy.saving:
                    further, further_change = self.forward_pass(policy.K, 4 * alpha * policy.l)
                    if further_change >= change:
                        break
                    zz, change, alpha = further, further_change, 4 * alpha
                self.move_to(zz)
                break
            if alpha == 1:
                resistance = self.barrier.resistance(self._unclipped_step(policy, zz))
        if resistance is not None:  # the next step then knows of the bounds that cut this one short
            self.barrier.y = np.maximum(self.barrier.y, resistance)
        return 1.0 if settled else alpha, change

    def _unclipped_step(self, policy: LocalPolicy, zz: Array) -> Array:
        """The step to zz, with the controls that the policy asked for."""
        dz = zz - self.zz
        dz[:-1, self.n :] = policy.l - (policy.K @ dz[:-1, : self.n, None])[..., 0]
        return dz


def diagonal(matrices: Array) -> Array:
    """The diagonal of each matrix, as a view that can be written to."""
    return np.einsum("kii->ki", matrices)
