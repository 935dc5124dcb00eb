"""Turning a time-invariant model into a table, and arrays back into mappings by state."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import compress, islice
from typing import Generic, TypeVar

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from irlc.dp.recursion import actions, check_size, check_start, disturbances, refuse_unlisted
from irlc.dp.table import Table
from irlc.models.decision import Action, DecisionModel, Noise, State, Transitions
from irlc.models.rounding import without_residue

Entry = TypeVar("Entry")

BATCH = 8192  # states asked about at a time
MAX_OUTCOMES = 20_000_000


class ByState(Mapping[State, Entry]):
    """A read-only {state: value} that looks each value up when asked. `present` marks the states it holds."""

    def __init__(self, index: Mapping[State, int], value: Callable[[int], Entry], present: NDArray) -> None:
        self._index, self._value, self._present = index, value, present

    def __getitem__(self, x: State) -> Entry:
        i = self._index[x]
        if not self._present[i]:
            raise KeyError(x)
        return self._value(i)

    def __iter__(self) -> Iterator[State]:
        return compress(self._index, self._present.tolist())

    def __len__(self) -> int:
        return int(np.count_nonzero(self._present))

    def __repr__(self) -> str:
        return repr(dict(self))


@dataclass(frozen=True)
class Tabulation(Generic[State, Action]):
    """A model as a table. State x is number index[x], and row i of the table is the action `action[i]`."""

    table: Table
    index: Mapping[State, int]
    action: NDArray

    def values(self, J: NDArray, present: NDArray) -> Mapping[State, float]:
        return ByState(self.index, J.item, present)

    def choices(self, mu: NDArray, present: NDArray) -> Mapping[State, Action]:
        return ByState(self.index, partial(self._chosen, mu), present)

    def _chosen(self, mu: NDArray, i: int) -> Action:
        return self.action.item(self.table.first_row[i] + mu[i])

    def reachable(self, N: int) -> Iterator[NDArray]:
        """For k = 0, ..., N, a mask of the states that can follow state number 0 after exactly k stages."""
        leads_from, row_state = self.table.P.T, self.table.row_state
        mask = np.arange(len(self.index)) == 0
        yield mask
        for _ in range(N):
            mask = leads_from @ mask[row_state] > 0
            yield mask


def is_time_invariant(model: DecisionModel[State, Action, Noise]) -> bool:
    return _promises(model, "time_invariant", rules={"S", "A", "P", "f", "g"})


def _promises(model: object, name: str, rules: set[str]) -> bool:
    """Whether `name` is set, and no subclass has changed the rules since, which might have made it untrue."""
    for owner in (model, *type(model).__mro__):
        if name in vars(owner):
            return bool(getattr(model, name))
        if rules & vars(owner).keys():
            break
    return False


def tabulate(
    model: DecisionModel[State, Action, Noise], start: State | None = None, depth: int | None = None
) -> Tabulation[State, Action]:
    """The table of a time-invariant model: all of S, or the states reachable from `start`, which is number 0.

    With a `depth`, the search stops after that many stages, and the states first met there stay put.
    """
    if not is_time_invariant(model):
        raise ValueError(f"{type(model).__name__} must set time_invariant = True, if its rules ignore k.")
    if start is None:
        check_size(len(model.S(0)))
        layer = list(dict.fromkeys(model.S(0)))
    else:
        check_start(model, start)
        layer = [start]
    index = {x: i for i, x in enumerate(layer)}
    expand = partial(_transitions, model)
    if _promises(model, "transitions", rules={"A", "P", "f", "g"}):
        expand = model.transitions  # type: ignore[attr-defined]

    parts, outcomes, stage = [], 0, 0
    while layer and stage != depth:
        known = len(index)
        for i in range(0, len(layer), BATCH):
            part = expand(layer[i : i + BATCH])
            parts.append(part._replace(next_state=_number(part.next_state, index)))
            check_size(len(index))
            _check_outcomes(outcomes := outcomes + len(part.probability))
        layer = list(islice(reversed(index), len(index) - known))[::-1]
        stage += 1
        if layer and start is None:
            refuse_unlisted(layer[0], 1)
    if layer:
        one = np.ones(len(layer), dtype=int)
        parts.append(
            Transitions(one, np.full(len(one), None), 0 * one, one, one, len(index) - one.cumsum()[::-1])
        )

    whole = Transitions(*map(np.concatenate, zip(*parts, strict=True)))
    row_start = np.concatenate([[0], whole.outcome_count.cumsum()])
    P = sparse.csr_array(
        (whole.probability, whole.next_state, row_start), shape=(len(whole.action), len(index))
    )
    table = Table(P, whole.expected_cost, whole.action_count, [model.gN(x) for x in index])
    return Tabulation(table, index, whole.action)


def _check_outcomes(outcomes: int) -> None:
    if outcomes > MAX_OUTCOMES:
        raise ValueError(f"The table has over {MAX_OUTCOMES:,} outcomes. Try lookahead or solve_fitted.")


def _number(states: NDArray, index: dict[State, int]) -> NDArray:
    """The number of each state. Those not yet in `index` are added to it."""
    distinct, position = (
        (states, slice(None)) if states.dtype == object else np.unique(states, return_inverse=True)
    )
    listed = distinct.tolist()
    try:
        return np.fromiter(map(index.__getitem__, listed), int, len(listed))[position]
    except KeyError:
        return np.array([index.setdefault(x, len(index)) for x in listed])[position]


def _transitions(model: DecisionModel[State, Action, Noise], states: Sequence[State]) -> Transitions:
    """What a model's own `transitions` would return, one outcome at a time."""
    action_count, action, cost, outcome_count, next_state = [], [], [], [], []
    probability: list[float] = []
    for x in states:
        available = actions(model, x, 0)
        action_count.append(len(available))
        for u in available:
            P, mean, size = disturbances(model, x, u, 0), 0.0, 0.0
            for w, p in P.items():
                term = p * model.g(x, u, w, 0)
                mean, size = mean + term, size + abs(term)
                next_state.append(model.f(x, u, w, 0))
            probability += P.values()
            action.append(u)
            cost.append(without_residue(mean, size))
            outcome_count.append(len(P))
        _check_outcomes(len(probability))
    return Transitions(
        np.array(action_count),
        np.fromiter(action, dtype=object),
        np.array(cost, dtype=float),
        np.array(outcome_count),
        np.fromiter(probability, dtype=float),
        np.fromiter(next_state, dtype=object),
    )
