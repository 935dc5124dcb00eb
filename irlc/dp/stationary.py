"""The stationary problem: J(x) = min over u of E[g(x, u, w) + γ J(f(x, u, w))], with no horizon."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Generic, NamedTuple

import numpy as np
from scipy import sparse

from irlc.dp.table import check_discount
from irlc.dp.tabulation import tabulate
from irlc.markov import _sweeps
from irlc.markov.graph import lasting_rows
from irlc.markov.process import Process
from irlc.markov.undiscounted import NoTotalError
from irlc.models.aliases import Mask
from irlc.models.checks import require_positive
from irlc.models.decision import Action, DecisionModel, Noise, State
from irlc.models.errors import ConvergenceError, InfeasibleError


class StationarySolution(NamedTuple, Generic[State, Action]):
    """J[x] and mu[x], which hold at every stage."""

    J: Mapping[State, float]
    mu: Mapping[State, Action]
    iterations: int

    def policy(self, x: State, k: int) -> Action:
        return self.mu[x]


def solve_stationary(
    model: DecisionModel[State, Action, Noise],
    start: State | None = None,
    discount: float = 1.0,
    tolerance: float = 1e-9,
    max_iterations: int = 100_000,
) -> StationarySolution[State, Action]:
    """The best policy of a time-invariant model for an endless horizon; the model's N is ignored.

    It is found by policy iteration (see `irlc.markov`), and J is within `tolerance` of the optimum. Without
    a discount, a total cost exists only if the costs stop, so J is the cost of the best policy that *comes
    to rest*: that ends among states where it can stay at no cost, and pays their g_N. ConvergenceError
    means that the cost drifts for ever.

    J is ∞ where no policy avoids an infinite cost. For `start`, or for all states, that raises
    InfeasibleError.
    """
    check_discount(discount)
    require_positive(tolerance=tolerance)
    tabulation = tabulate(model, start)
    table, states = tabulation.table, list(tabulation.index)
    # An action is safe if some policy after it avoids infinite costs for ever. The other states are doomed.
    safe = lasting_rows(table.P, table.row_state, table.g < np.inf)
    doomed = ~np.logical_or.reduceat(safe, table.rows.first)
    if doomed.all() or (start is not None and doomed[0]):
        raise InfeasibleError(f"From {states[0]!r}, no policy avoids an infinite cost.")
    process = _only(safe, doomed, table.process(discount))
    try:
        V, rows, iterations, _ = _sweeps.solve(process, tolerance, max_iterations, -table.gN)
    except NoTotalError as error:
        fault = "cost falls without limit" if error.unbounded else "costs never stop"
        raise ConvergenceError(f"From state {states[error.state]!r} the {fault}. Give a discount.") from None
    everywhere = np.ones(len(V), dtype=bool)
    J = tabulation.values(np.where(doomed, np.inf, 0 - V), everywhere)
    return StationarySolution(J, tabulation.choices(rows - table.rows.first, everywhere), iterations)


def _only(safe: Mask, doomed: Mask, process: Process) -> Process:
    """The process with only its safe actions. They reach no doomed state, so it may end there."""
    if safe.all():
        return process
    ends = doomed[process.rows.state]
    r = np.where(safe, process.r, np.where(ends, 0, -np.inf))
    return replace(process, P=sparse.diags_array(1.0 * safe) @ process.P, r=r, ending=(~safe).astype(float))
