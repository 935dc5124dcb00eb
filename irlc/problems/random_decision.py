"""Decision problems drawn at random, to test algorithms on."""

from collections.abc import Collection
from typing import Generic

import numpy as np

from irlc.models.checks import check_counts
from irlc.models.decision import Action, DecisionModel, Noise, State

Place = tuple[int, int]


class RandomModel(DecisionModel[Place, str, int]):
    """A problem in which S, A, P, f and g all change with the stage.

    States are pairs (k, i), a state has from 1 to `actions` actions, costs have either sign, and P
    sometimes lists a disturbance of probability 0. The first state is `start`.
    """

    start = (0, 0)

    def __init__(
        self, N: int, rng: np.random.Generator, states: int = 4, actions: int = 3, outcomes: int = 3
    ) -> None:
        super().__init__(N)
        check_counts(states=states, actions=actions, outcomes=outcomes)
        shape = (self._stage(N) + 1, states, actions, outcomes)
        self._action_count = rng.integers(1, actions + 1, size=shape[:2])
        self._action_count[:, 0] = actions
        weight = rng.uniform(0.1, 1, size=shape)
        weight[..., 1:] *= rng.random(size=weight[..., 1:].shape) > 0.2
        self._probability = weight / weight.sum(axis=-1, keepdims=True)
        self._next = rng.integers(states, size=shape)
        self._cost = rng.normal(size=shape)
        self._final_cost = rng.normal(size=states)
        self._actions = {f"u{j}": j for j in range(actions)}

    def _stage(self, k: int) -> int:
        return k

    def S(self, k: int) -> Collection[Place]:
        return [(self._stage(k), i) for i in range(len(self._final_cost))]

    def A(self, x: Place, k: int) -> Collection[str]:
        return list(self._actions)[: self._action_count[self._stage(k), x[1]]]

    def P(self, x: Place, u: str, k: int) -> dict[int, float]:
        return dict(enumerate(self._probability[self._stage(k), x[1], self._actions[u]].tolist()))

    def f(self, x: Place, u: str, w: int, k: int) -> Place:
        return self._stage(k + 1), self._next.item(self._stage(k), x[1], self._actions[u], w)

    def g(self, x: Place, u: str, w: int, k: int) -> float:
        return self._cost.item(self._stage(k), x[1], self._actions[u], w)

    def gN(self, x: Place) -> float:
        return self._final_cost.item(x[1])


class RandomInvariantModel(RandomModel):
    """The same, but every stage is like the first: states are pairs (0, i)."""

    time_invariant = True

    def _stage(self, k: int) -> int:
        return 0


class RandomPolicy(Generic[State, Action]):
    """u = policy(x, k), with one available action drawn beforehand for each state and stage."""

    def __init__(self, model: DecisionModel[State, Action, Noise], rng: np.random.Generator) -> None:
        def drawn(actions: list[Action]) -> Action:
            return actions[rng.integers(len(actions))]

        self._mu = [{x: drawn(list(model.A(x, k))) for x in model.S(k)} for k in range(model.N)]

    def __call__(self, x: State, k: int) -> Action:
        return self._mu[k][x]
