"""The linear-quadratic regulator without an end: one gain K, u = -K x, and the cost-to-go x'P x.

P solves an algebraic Riccati equation. Both solvers work in natural units, and correct P by what is left of
the equation until that changes nothing. Where rounding keeps changing it, they take more digits, or raise.
"""

import decimal
import warnings
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice, pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.linalg import solve_continuous_are, solve_continuous_lyapunov

from irlc.control._decimals import as_decimals, in_floats, solve
from irlc.control._doubling import riccati_limit
from irlc.control.matrices import Stages, checked_problem, natural_units
from irlc.models.aliases import Array
from irlc.models.arrays import checked_array
from irlc.models.errors import ConvergenceError

TOLERANCE = 1e-8  # by which a correction may change K and P, relative to the size of their entries
MAX_CORRECTIONS = 8
MAX_STATES_IN_DECIMALS = 100  # which takes a few seconds
STABILITY_MARGIN = 1e-8  # rounding cannot tell a pole this close to the unit circle from one on it
NO_SOLUTION = (
    "Found no optimal gain that stabilises the system. "
    "(A, B) must be stabilisable, and Q must see every mode of A on the boundary of stability; "
    "if both hold, the problem is too ill-conditioned for double precision."
)

Estimates = Iterator[tuple[Array, Array]]  # ever better K and P


class Regulator(NamedTuple):
    """The gain K, the cost-to-go matrix P, and the eigenvalues of the closed loop A - BK."""

    K: Array
    P: Array
    poles: NDArray[np.complex128]

    def __call__(self, x: ArrayLike, t: float = 0.0) -> Array:
        """The control u = -K x."""
        return -self.K @ checked_array("The state", x, self.K.shape[1:])


def infinite_horizon_lqr(A: ArrayLike, B: ArrayLike, Q: ArrayLike, R: ArrayLike) -> Regulator:
    """The stabilising gain that minimises the sum of x'Qx + u'Ru, for x_{k+1} = A x + B u.

    P is the limit of the Riccati recursion. Raises `ConvergenceError` if there is no such gain.
    """
    problem = checked_problem(A, B, Q, R)
    regulator = _settle(_discrete_estimates, problem, natural_units(*problem))
    if np.abs(regulator.poles).max() >= 1 - STABILITY_MARGIN:
        raise ConvergenceError(NO_SOLUTION)
    return regulator


def _discrete_estimates(A: Array, B: Array, Q: Array, R: Array) -> Estimates:
    """P = Q + K'RK + (A - BK)'P (A - BK), where K = (R + B'PB)⁻¹ B'PA."""
    # A definite start leads to the stabilising solution, even if Q overlooks an unstable mode.
    P = np.eye(len(A), dtype=A.dtype)
    while True:
        H = R + B.T @ P @ B
        K = _gain(H, B.T @ P @ A)
        yield K, P
        closed = A - B @ K
        residual = Q + K.T @ R @ K + closed.T @ P @ closed - P
        P = P + in_floats(
            riccati_limit, closed, B @ solve(H, B.T), residual
        )  # P's error obeys a recursion too


def continuous_lqr(A: ArrayLike, B: ArrayLike, Q: ArrayLike, R: ArrayLike) -> Regulator:
    """The stabilising gain that minimises the integral of x'Qx + u'Ru, for dx/dt = A x + B u.

    Raises `ConvergenceError` if there is no such gain.
    """
    A, B, Q, R = checked_problem(A, B, Q, R)
    # The poles are among these eigenvalues, and the fastest gives time its natural unit.
    rate = np.abs(np.linalg.eigvals(np.block([[A, -B @ np.linalg.solve(R, B.T)], [-Q, -A.T]]))).max() or 1.0
    problem = A / rate, B / rate, Q / rate, R / rate
    euler_step = np.eye(len(A)) + problem[0] / 2
    K, P, poles = _settle(_continuous_estimates, problem, natural_units(euler_step, *problem[1:]))
    if poles.real.max() >= -1e-13:
        raise ConvergenceError(NO_SOLUTION)
    return Regulator(K, P, poles * rate)


def _continuous_estimates(A: Array, B: Array, Q: Array, R: Array) -> Estimates:
    """0 = Q + K'RK + (A - BK)'P + P (A - BK), where K = R⁻¹ B'P. The corrections are Newton's."""
    P = in_floats(solve_continuous_are, A, B, Q, R)
    while True:
        K = _gain(R, B.T @ P)
        yield K, P
        closed = A - B @ K
        residual = Q + K.T @ R @ K + closed.T @ P + P @ closed
        correction = in_floats(solve_continuous_lyapunov, closed.T, -residual)
        P = P + (correction + correction.T) / 2


def _gain(H: Array, right: Array) -> Array:
    if H.dtype != object and np.linalg.cond(H / np.sqrt(np.outer(H.diagonal(), H.diagonal()))) > 1e8:
        raise np.linalg.LinAlgError("controls that all but duplicate each other need more digits")
    return solve(H, right)


def _settle(
    estimates: Callable[..., Estimates], problem: tuple[Array, ...], units: tuple[Array, Array]
) -> Regulator:
    """The first estimate that agrees with the one before, in floats or else with more digits."""
    (A, B, Q, R), (x, u) = problem, units
    A, B, Q, R, *_ = Stages(A, B, Q, R, np.zeros_like(B.T), Q).in_units(x, u)
    for number in (np.asarray, as_decimals) if len(A) <= MAX_STATES_IN_DECIMALS else (np.asarray,):
        # SciPy reports a singular equation by a ValueError. What it only warns of, the corrections reveal.
        with suppress(ArithmeticError, ValueError), warnings.catch_warnings(action="ignore"):
            with decimal.localcontext(decimal.Context(prec=40)):
                found = ((K.astype(float), P.astype(float)) for K, P in estimates(*map(number, (A, B, Q, R))))
                settled = next((b for a, b in islice(pairwise(found), MAX_CORRECTIONS) if _agree(a, b)), None)
            if settled:
                K, P = settled
                poles = np.linalg.eigvals(A - B @ K).astype(complex)
                return Regulator(K * x / u[:, None], P * np.outer(x, x), poles)
    raise ConvergenceError(NO_SOLUTION)


def _agree(old: tuple[Array, Array], new: tuple[Array, Array]) -> bool:
    K, P = new
    sizes = np.abs(K).max(axis=1, keepdims=True), np.sqrt(np.abs(np.outer(P.diagonal(), P.diagonal())))
    rounding = 1e-20  # in natural units, of an entry that should be zero
    return all(
        (np.abs(a - b) <= TOLERANCE * size + rounding).all()
        for a, b, size in zip(old, new, sizes, strict=True)
    )
