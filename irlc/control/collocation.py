"""Direct collocation: optimise the states and the controls together, with the dynamics as constraints.

Solving needs CasADi, which is loaded on first use. The result is a local optimum.
"""

from contextlib import suppress
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import ArrayLike
from scipy.interpolate import PPoly

from irlc.control.collocation_guesses import straight_line, wavy
from irlc.control.collocation_rules import HERMITE_SIMPSON, Rule
from irlc.models.aliases import Array
from irlc.models.box import Box
from irlc.models.checks import check_counts, require_positive
from irlc.models.control import ControlModel
from irlc.models.errors import ConvergenceError, InfeasibleError
from irlc.models.trajectory import SimulatedTrajectory, Trajectory, as_trajectory, time_grid

MAX_INTERVALS = 10_000
# A local search can fail on a problem that has a solution. Before giving up, we try disturbed guesses
# that last this many times as long.
RESCUE_STRETCHES = [1.0, 10.0, 0.1, 100.0]


@dataclass(frozen=True, eq=False)
class CollocationSolution:
    """The optimal path at the rule's nodes, its cost, and the polynomials between the nodes."""

    trajectory: Trajectory = field(repr=False)
    cost: float
    rule: Rule = field(repr=False)
    errors: Array = field(repr=False)  # estimated for each interval, relative to 1 + the size of each state
    _state: PPoly = field(repr=False)
    _control: PPoly = field(repr=False)
    _u_bound: Box = field(repr=False)

    @property
    def mesh(self) -> Array:
        """The times at which the intervals begin and end."""
        return self.trajectory.tt[:: self.rule.stride]

    def state(self, t: ArrayLike) -> Array:
        """The planned state at one time or many. Outside [t0, tF] it is that of the nearer end."""
        return self._state(np.clip(t, *self.trajectory.tt[[0, -1]]))

    def control(self, t: ArrayLike) -> Array:
        """The planned control, likewise. It keeps to `u_bound` between the nodes too."""
        u = self._control(np.clip(t, *self.trajectory.tt[[0, -1]]))
        return u.clip(self._u_bound.low, self._u_bound.high)

    def policy(self, x: Array, t: float) -> Array:
        """The plan as an open-loop policy, for `model.simulate`."""
        return self.control(t)


def direct_collocation(
    model: ControlModel,
    N: int,
    rule: Rule = HERMITE_SIMPSON,
    guess: tuple[ArrayLike, ArrayLike, ArrayLike] | None = None,
    restarts: int = 0,
    rng: np.random.Generator | None = None,
) -> CollocationSolution:
    """Solve the model on N equal intervals, starting from `guess = (xx, uu, tt)` on any time grid.

    The default guess is a straight line from start to end. Each restart solves again from the guess with
    random waves added, and the cheapest result is returned. They are the same on every run unless `rng`
    is given. Raises InfeasibleError or ConvergenceError if no start leads to a solution.
    """
    if N > MAX_INTERVALS:
        raise ValueError(f"N must be at most {MAX_INTERVALS:,}, but is {N}")
    check_counts(restarts=restarts, least=0)
    start = (
        straight_line(model) if guess is None else as_trajectory(guess, model.state_size, model.control_size)
    )
    return _solve(model, time_grid(0, 1, N), rule, start, restarts, rng)


def refine_mesh(
    model: ControlModel, solution: CollocationSolution, tolerance: float = 1e-6, max_rounds: int = 20
) -> CollocationSolution:
    """Split the intervals whose estimated error is above the tolerance and solve again, until none is."""
    require_positive(tolerance=tolerance)
    rounds = 0
    while not solution.errors.max() <= tolerance:
        # An interval's error falls like h^(order + 1) where the path is smooth. Aim at half the tolerance.
        needed = np.ceil((2 * solution.errors / tolerance) ** (1 / (solution.rule.order + 1)))
        pieces = np.where(solution.errors <= tolerance, 1, np.fmin(needed, 5)).astype(int)
        if rounds >= max_rounds or pieces.sum() > MAX_INTERVALS:
            raise ConvergenceError(
                f"after {rounds} rounds and with {len(pieces):,} intervals (the limit is {MAX_INTERVALS:,}), "
                f"the error is {solution.errors.max():.1e}, above the tolerance {tolerance:.1e}"
            )
        mesh = np.interp(np.arange(pieces.sum() + 1), np.append(0, pieces.cumsum()), solution.mesh)
        tt = solution.rule.times(mesh)
        guess = Trajectory(solution.state(tt), solution.control(tt), tt)
        solution = _solve(model, (mesh - mesh[0]) / (mesh[-1] - mesh[0]), solution.rule, guess)
        rounds += 1
    return solution


def _solve(
    model: ControlModel,
    mesh: Array,
    rule: Rule,
    guess: Trajectory,
    restarts: int = 0,
    rng: np.random.Generator | None = None,
) -> CollocationSolution:
    from irlc.control.transcription import Transcription  # loads CasADi

    program, rng = Transcription(model, mesh, rule, typical=guess), rng or np.random.default_rng(0)
    optima: list[tuple[Trajectory, float]] = []
    failures = []
    for attempt, stretch in enumerate([1.0] * (1 + restarts) + RESCUE_STRETCHES):
        if optima and attempt > restarts:
            break
        start = wavy(guess, rng, stretch) if attempt else guess
        if attempt > restarts:
            # A free duration can shrink to zero before the dynamics are met, so meet them first.
            with suppress(ConvergenceError, InfeasibleError):
                start, _ = program.solve(start, keep_times=True)
        try:
            optima.append(program.solve(start))
        except (ConvergenceError, InfeasibleError) as failure:
            failures.append(failure)
    if not optima:
        raise failures[0]
    trajectory, cost = min(optima, key=lambda optimum: optimum[1])
    xx, uu, tt = trajectory
    state = rule.interpolate(tt, model.f(xx, uu, tt)).antiderivative()
    state.c[-1] = xx[: -1 : rule.stride]  # each piece starts from its own node
    lagrange = model.running_cost(), cost - model.cF(tt[0], tt[-1], xx[0], xx[-1])
    trajectory = SimulatedTrajectory(xx, uu, tt).with_lagrange(lagrange)
    solution = CollocationSolution(
        trajectory, cost, rule, np.empty(0), state, rule.interpolate(tt, uu), model.u_bound()
    )
    return replace(solution, errors=_estimate_errors(model, solution))


def _estimate_errors(model: ControlModel, solution: CollocationSolution) -> Array:
    """Per interval, the worst of: ∫|x' - f| dt, the error of the integrated cost, and any breach of x_bound.

    All three are zero or tiny at the nodes, so they are measured at Gauss points in between.
    """
    points, weights = np.polynomial.legendre.leggauss(6)
    (xx, uu, tt), h = solution.trajectory, np.diff(solution.mesh)[:, None]
    t, dt = solution.mesh[:-1, None] + h * (points + 1) / 2, (h * weights / 2)[..., None]
    x, u, bound, c = solution.state(t), solution.control(t), model.x_bound(), model.c

    drift = (np.abs(solution._state(t, nu=1) - model.f(x, u, t)) * dt).sum(axis=1)
    breach = np.maximum(bound.low - x, x - bound.high).max(axis=1)
    state_errors = (np.maximum(drift, breach) / (1 + np.abs(xx).max(axis=0))).max(axis=1)
    missed_cost = (solution.rule.interpolate(tt, c(xx, uu, tt)[:, None])(t) - c(x, u, t)[..., None]) * dt
    return np.maximum(state_errors, np.abs(missed_cost.sum(axis=(1, 2))) / (1 + abs(solution.cost)))
