"""The linear-quadratic regulator without an end: one gain K, u = -K x, and the cost-to-go x'P x."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.linalg import solve_continuous_are

from irlc.control.matrices import checked_problem
from irlc.models.aliases import Array
from irlc.models.arrays import checked_array
from irlc.models.errors import ConvergenceError

TOLERANCE = 1e-13  # of the Riccati equation, relative to the size of its terms
STABILITY_MARGIN = 1e-8  # rounding cannot tell a pole this close to the boundary from one on it
NO_SOLUTION = (
    "Found no optimal gain that stabilises the system. "
    "(A, B) must be stabilisable, and Q must see every mode of A on the boundary of stability; "
    "if both hold, the problem is too ill-conditioned for double precision."
)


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
    A, B, Q, R = checked_problem(A, B, Q, R)
    try:
        with np.errstate(over="raise", invalid="raise"):
            K, P = _solve_riccati_equation(A, B, Q, R)
    except (FloatingPointError, np.linalg.LinAlgError) as error:
        raise ConvergenceError(NO_SOLUTION) from error
    poles = np.linalg.eigvals(A - B @ K).astype(complex)
    if np.abs(poles).max() >= 1 - STABILITY_MARGIN:
        raise ConvergenceError(NO_SOLUTION)
    return Regulator(K, P, poles)


def _solve_riccati_equation(A: Array, B: Array, Q: Array, R: Array) -> tuple[Array, Array]:
    """K and P. The error of a guess at P obeys a Riccati equation too, so each round solves for that."""
    # A definite guess leads to the stabilising solution, even if Q overlooks an unstable mode.
    P = np.eye(len(A)) * (Q.max() or R.max() * (np.abs(np.linalg.eigvals(A)).max() >= 1))
    for rounds in range(8):
        H = R + B.T @ P @ B
        K = np.linalg.solve(H, B.T @ P @ A)
        closed = A - B @ K
        residual = Q + K.T @ R @ K + closed.T @ P @ closed - P
        if rounds < 3:  # ask for accuracy in every entry, however small
            units = np.sqrt(np.abs(P.diagonal()))
            size = np.outer(units, units)
        else:  # settle for what rounding allows
            size = (np.abs(closed).T @ np.abs(P) @ np.abs(closed) + np.abs(P)).max()
        if np.all(np.abs(residual) <= TOLERANCE * size):
            return K, P
        P = P + _riccati_limit(closed, B @ np.linalg.solve(H, B.T), residual)
    raise ConvergenceError(NO_SOLUTION)


def _riccati_limit(A: Array, G: Array, P: Array) -> Array:
    """The limit of X <- P + A'X (I + GX)^-1 A from X = 0, by doubling.

    After i rounds, A, G and P describe 2^i steps of the recursion as if they were one.
    """
    identity = np.eye(len(A))
    for _ in range(40):
        W = np.linalg.inv(identity + G @ P)
        WA = W @ A
        A, G, P = A @ WA, G + A @ W @ G @ A.T, P + A.T @ P @ WA
        G, P = (G + G.T) / 2, (P + P.T) / 2
        if np.abs(A).max() < 1e-9:  # the next round would change P in proportion to A squared
            return P
    raise ConvergenceError(NO_SOLUTION)


def continuous_lqr(A: ArrayLike, B: ArrayLike, Q: ArrayLike, R: ArrayLike) -> Regulator:
    """The stabilising gain that minimises the integral of x'Qx + u'Ru, for dx/dt = A x + B u.

    Raises `ConvergenceError` if there is no such gain.
    """
    A, B, Q, R = checked_problem(A, B, Q, R)
    try:
        P = solve_continuous_are(A, B, Q, R)
    except np.linalg.LinAlgError as error:
        raise ConvergenceError(NO_SOLUTION) from error
    K = np.linalg.solve(R, B.T @ P)
    poles = np.linalg.eigvals(A - B @ K).astype(complex)
    if not poles.real.max() < -TOLERANCE * np.abs(poles).max():
        raise ConvergenceError(NO_SOLUTION)
    return Regulator(K, P, poles)
