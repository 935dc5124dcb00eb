"""Direct collocation: optimise the states and the controls together, with the dynamics as constraints.

The result is a local optimum. `collocation_rules` has the equations, `transcription` makes them a nonlinear
program, and `_collocation_search` decides where IPOPT starts and whether to believe it.
"""

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike
from scipy.interpolate import PPoly

from irlc.control.collocation_rules import HERMITE_SIMPSON, Rule
from irlc.control.guesses import Guess, as_controls, as_path, resample
from irlc.models.aliases import Array, Indices
from irlc.models.box import Box
from irlc.models.checks import check_counts, require_positive
from irlc.models.control import ControlModel
from irlc.models.errors import ConvergenceError
from irlc.models.trajectory import SimulatedTrajectory, Trajectory, time_grid

if TYPE_CHECKING:
    from irlc.control._collocation_search import CollocationSearch

MAX_INTERVALS = 10_000
MAX_ROUNDS = 20


@dataclass(frozen=True, eq=False)
class CollocationSolution:
    """The optimal path at the rule's nodes, its cost, and the polynomials between the nodes.

    It is an open-loop controller: pass it to `model.simulate` or `ControlEnv.run`.
    """

    trajectory: Trajectory = field(repr=False)
    cost: float
    rule: Rule = field(repr=False)
    errors: Array = field(
        repr=False
    )  # estimated for each interval, relative to the size of each state and the cost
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
        """The planned control at time t, whatever the state."""
        return self.control(t)

    __call__ = policy


def direct_collocation(
    model: ControlModel,
    N: int,
    rule: Rule = HERMITE_SIMPSON,
    guess: Guess | None = None,
    restarts: int = 0,
    rng: np.random.Generator | None = None,
    *,
    tolerance: float | None = 0.01,
) -> CollocationSolution:
    """Solve the model on N equal intervals, and split those whose error is above the tolerance.

    The cost, too, is right to about that fraction.
    With `tolerance=None` the mesh stays as it is, however wrong the result.
    `guess` is any solver's plan, a path `(xx, uu, tt)` on any time grid, or controls of shape (N, m) or (m,).
    The default is a straight line from start to end. Each restart solves again from the guess with
    random waves added, and the cheapest result is returned. They are the same on every run unless `rng`
    is given. Raises InfeasibleError or ConvergenceError if no start leads to a solution.
    """
    check_counts(N=N)
    if N > MAX_INTERVALS:
        raise ValueError(f"N must be at most {MAX_INTERVALS:,}, but is {N}")
    check_counts(restarts=restarts, least=0)
    search, mesh = _search(model, rule), time_grid(0, 1, N)
    start = as_path(guess, model.state_size, model.control_size, search.line.tt)
    if start is None:
        uu, line = as_controls(guess, search.line.uu[0], N), resample(search.line, mesh)
        start = Trajectory(line.xx, np.vstack((uu, uu[-1])), line.tt)
    solution = _solution(search, *search.first(mesh, start, restarts, rng))
    return solution if tolerance is None else _settle_cost(search, solution, tolerance)


def refine_mesh(
    model: ControlModel, solution: CollocationSolution, tolerance: float = 1e-6, max_rounds: int = MAX_ROUNDS
) -> CollocationSolution:
    """Split the intervals whose estimated error is above the tolerance and solve again, until none is."""
    return _refine(_search(model, solution.rule), solution, tolerance, max_rounds)


def _search(model: ControlModel, rule: Rule) -> "CollocationSearch":
    from irlc.control._collocation_search import CollocationSearch  # loads CasADi

    return CollocationSearch(model, rule)


def _refine(
    search: "CollocationSearch", solution: CollocationSolution, tolerance: float, max_rounds: int
) -> CollocationSolution:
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
        solution = _split(search, solution, pieces)
        rounds += 1
    return solution


def _settle_cost(
    search: "CollocationSearch", solution: CollocationSolution, tolerance: float
) -> CollocationSolution:
    """Refine the mesh, and go on until halving its intervals hardly changes the cost.

    Small errors add up. Nor do they show what a better control could save, if the mesh allowed it.
    """
    solution = _refine(search, solution, tolerance, MAX_ROUNDS)
    for _ in range(MAX_ROUNDS):
        if solution.errors.sum() <= tolerance / 10:
            return solution
        pieces = 1 + (solution.errors > solution.errors.mean() / 10)
        if pieces.sum() > MAX_INTERVALS:
            break
        finer = _refine(search, _split(search, solution, pieces), tolerance, MAX_ROUNDS)
        # Halving removes at least three quarters of the error, down to what IPOPT can resolve.
        if abs(finer.cost - solution.cost) <= max(0.75 * tolerance, 1e-6) * search.cost_size(
            finer.trajectory
        ):
            return solution
        solution = finer
    raise ConvergenceError(f"with {len(solution.errors):,} intervals, the cost still depends on the mesh")


def _split(
    search: "CollocationSearch", solution: CollocationSolution, pieces: Indices
) -> CollocationSolution:
    """Solve again, with each interval cut into so many equal pieces."""
    mesh = np.interp(np.arange(pieces.sum() + 1), np.append(0, pieces.cumsum()), solution.mesh)
    tt = solution.rule.times(mesh)
    guess = Trajectory(solution.state(tt), solution.control(tt), tt)
    return _solution(search, *search.best((mesh - mesh[0]) / (mesh[-1] - mesh[0]), guess))


def _solution(search: "CollocationSearch", trajectory: Trajectory, cost: float) -> CollocationSolution:
    (xx, uu, tt), rule = trajectory, search.rule
    state = rule.interpolate(tt, search.slope_and_cost(xx, uu, tt)[0]).antiderivative()
    state.c[-1] = xx[: -1 : rule.stride]  # each piece starts from its own node
    lagrange = search.running_cost, cost - float(search.equations.cF(tt[0], tt[-1], xx[0], xx[-1]))
    trajectory = SimulatedTrajectory(xx, uu, tt).knowing(lagrange)
    solution = CollocationSolution(
        trajectory, cost, rule, np.empty(0), state, rule.interpolate(tt, uu), search.bounds["u"]
    )
    return replace(solution, errors=_estimate_errors(search, solution))


def _estimate_errors(search: "CollocationSearch", solution: CollocationSolution) -> Array:
    """Per interval, the worst of: ∫|x' - f| dt, the error of the integrated cost, and any breach of x_bound.

    All three are zero or tiny at the nodes, so they are measured at Gauss points in between.
    """
    points, weights = np.polynomial.legendre.leggauss(6)
    (xx, uu, tt), h = solution.trajectory, np.diff(solution.mesh)[:, None]
    t, dt = solution.mesh[:-1, None] + h * (points + 1) / 2, (h * weights / 2)[..., None]
    x, bound, units = solution.state(t), search.bounds["x"], search.units(solution.trajectory)
    f, c = search.slope_and_cost(x, solution.control(t), t)

    drift = (np.abs(solution._state(t, nu=1) - f) * dt).sum(axis=1)
    breach = np.maximum(bound.low - x, x - bound.high).max(axis=1)
    state_errors = (np.maximum(drift, breach) / units.size[: xx.shape[1]]).max(axis=1)
    missed_cost = (solution.rule.interpolate(tt, search.slope_and_cost(xx, uu, tt)[1])(t) - c) * dt
    return np.maximum(
        state_errors, np.abs(missed_cost.sum(axis=(1, 2))) / search.cost_size(solution.trajectory)
    )
