"""Between iLQR's iterations: when to tighten the barrier, to leave a saddle point, or to stop."""

import numpy as np

from irlc.control._barrier import MAX_STRENGTH, ROUNDING
from irlc.control._scales import Scales
from irlc.control.guesses import chirp
from irlc.control.ilqr_iteration import LEAST_MU, Descent, diagonal
from irlc.models.errors import ConvergenceError

MAX_RETREATS = 3


class ILQRSearch:
    """Runs a descent, with a barrier that starts at the fraction `gap` of the cost."""

    def __init__(self, descent: Descent, scales: Scales, gap: float, tolerance: float) -> None:
        zz, problem = descent.zz, descent.problem
        if not np.isfinite(zz.sum() + problem.cost(zz)):
            raise ConvergenceError("The guess leads to a state or a cost that is not finite. Try another.")
        self.descent, self._barrier, self._scales, self._tolerance = (
            descent,
            descent.barrier,
            scales,
            tolerance,
        )
        self._measured, self._shaken, self._retreats, self._first_gap = zz, False, 0, gap
        self.sizes, self.rough_sizes = scales.measure(zz, problem.tt)
        self._barrier.start(zz, self.rough_sizes, gap)
        self._J_size = self.sizes.cost + self._barrier.penalty(zz)

    def iterate(self) -> bool:
        """Take one step. Returns whether the search has converged."""
        descent, size, tolerance = self.descent, self._J_size, self._tolerance
        try:
            self.outcome = outcome = descent.iterate(self.rough_sizes, size, tolerance)
        except ConvergenceError as error:
            raise self.failure(str(error)) from None
        saving = outcome.policy.saving / size
        if saving > 0.01 or (np.abs(descent.zz - self._measured) > 0.1 * self.sizes.z).any():
            self._measure()

        jammed, gap = outcome.alpha < 0.1 and descent.mu > 50 * LEAST_MU, min(saving, 0.01) / 10
        if jammed and gap > max(10 * self._barrier.gap, self._first_gap) and self._retreats < MAX_RETREATS:
            # A narrow barrier gives no warning of a bound ahead, so each step would end at the next one.
            # A search that began with a wide barrier has had its warning.
            self._barrier.loosen(descent.zz, self.rough_sizes, self._J_size, gap)
            self._retreats, descent.mu = self._retreats + 1, 0.0
            return False
        if outcome.saddle and saving <= tolerance:  # it may be a level valley, which a trace of μ cures
            descent.mu = max(descent.mu, LEAST_MU)
        if outcome.saddle and saving <= (1e-18 if self._shaken else 1e-4):
            # No slope leads off a saddle point if the path is symmetric, as a hanging pendulum's is.
            self._shaken = self._shake(harm=1e-4 * self.rough_sizes.cost)
            return False
        # A damped step saves little even far from the minimum.
        if outcome.mu > LEAST_MU or outcome.left > min(max(self._barrier.gap, tolerance), 0.01) * size:
            return False
        return self._tighten() and outcome.exact and self._is_stationary() and not self._leave_plateau()

    def failure(self, what: str) -> ConvergenceError:
        if miss := self._barrier.miss(self.descent.zz, self.sizes):
            what += f" A state misses its bound by {miss:.3g}: the problem may be infeasible."
        return ConvergenceError(f"{what} Another guess may help.")

    def require_digits(self) -> None:
        """Q_uu = c_uu + BᵀV_xx B is noise if the terms of that sum are vastly larger than the sum."""
        B, policy = np.abs(self.outcome.expansion.f_z[..., self.descent.n :]), self.outcome.policy
        if ((B * (np.abs(policy.V_xx) @ B)).sum(axis=1) > 1e12 * diagonal(policy.Q_uu)).any():
            raise ConvergenceError(
                "Rounding has swamped iLQR's gains. Is there an unstable mode that the control cannot reach?"
            )

    def _measure(self) -> None:
        self._measured = zz = self.descent.zz
        self.sizes, self.rough_sizes = self._scales.measure(zz, self.descent.problem.tt)
        self._J_size = self.sizes.cost + self._barrier.penalty(zz)

    def _tighten(self) -> bool:
        """Tighten the barrier. Returns whether it was tight already."""
        barrier, zz = self._barrier, self.descent.zz
        loose = barrier.loose(self.outcome.policy, self.sizes, self._J_size, self._tolerance)
        missed = bool(barrier.miss(zz, self.sizes))
        if not (missed or loose.any()):
            return True
        barrier.tighten(zz, self.rough_sizes, self._J_size, self._tolerance, loose, missed)
        if barrier.strength > MAX_STRENGTH:
            raise self.failure("iLQR cannot meet the bounds.")
        return False

    def _is_stationary(self) -> bool:
        """Each control's step must be short too, so that a cheap control counts beside a dear one."""
        policy, rounding = self.outcome.policy, ROUNDING * self.rough_sizes.cost + self.sizes.rounding
        short = np.abs(policy.l) <= self._tolerance**0.5 * self.sizes.z[self.descent.n :]
        futile = diagonal(policy.Q_uu) * policy.l**2 <= rounding
        return bool(policy.saving <= self._tolerance * self._J_size and (short | futile).all())

    def _leave_plateau(self) -> bool:
        """Where J may be flat, second derivatives cannot tell a minimum from an inflection, as in x³."""
        curved = diagonal(self.outcome.expansion.c_zz)[:, self.descent.n :].any(axis=0).all()
        if (curved and not self.outcome.mu) or not self._shake(harm=-self._tolerance * self._J_size):
            return False
        self._barrier.start(self.descent.zz, self.rough_sizes, gap=1e-3)
        return True

    def _shake(self, harm: float) -> bool:
        """Disturb the controls as much as changes J by less than `harm`. Returns whether it could."""
        policy = self.outcome.policy
        shake = self.rough_sizes.z[self.descent.n :] * chirp(policy.l.shape)
        for amplitude in (-0.25) ** np.arange(1, 12):
            zz, change = self.descent.forward_pass(policy.K, amplitude * shake)
            if change < harm:
                self.descent.move_to(zz)
                self._measure()
                return True
        return False
