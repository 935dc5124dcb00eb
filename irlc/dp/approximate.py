"""DP when the disturbances, the states or the stages are too many to enumerate."""

from collections import Counter
from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import cache, partial
from typing import Generic, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from irlc.dp.exact import minimise
from irlc.dp.least_squares import Fit, least_squares
from irlc.dp.recursion import (
    Solution,
    actions,
    backward_pass,
    check_start,
    disturbances,
    expected_cost,
    forward_pass,
)
from irlc.models.checks import check_counts
from irlc.models.decision import Action, DecisionModel, ModelWrapper, Noise, State


def solve_sampled(
    model: DecisionModel[State, Action, Noise],
    samples: int,
    rng: np.random.Generator,
    draw: Callable[[State, Action, int, np.random.Generator], Noise] | None = None,
    start: State | None = None,
) -> Solution[State, Action]:
    """The DP algorithm with each expectation replaced by a mean over `samples` new disturbances.

    They come from P or, if given, from the simulator `draw(x, u, k, rng)`; P then serves only to explore
    from `start`. A minimum of noisy means is biased low: use `evaluate_policy` for the policy's real cost.
    """
    check_counts(samples=samples)

    def counts(x: State, u: Action, k: int) -> dict[Noise, int]:
        if draw is not None:
            return Counter(draw(x, u, k, rng) for _ in range(samples))
        P = disturbances(model, x, u, k)
        p = np.fromiter(P.values(), dtype=float)
        return {w: n for w, n in zip(P, rng.multinomial(samples, p / p.sum()).tolist(), strict=True) if n}

    def mean_cost(x: State, u: Action, k: int, J_next: Callable[[State], float]) -> float:
        total = sum(
            n * (model.g(x, u, w, k) + J_next(model.f(x, u, w, k))) for w, n in counts(x, u, k).items()
        )
        return total / samples

    return minimise(model, mean_cost, start)


class Decision(NamedTuple, Generic[Action]):
    action: Action
    cost: float


def lookahead(
    model: DecisionModel[State, Action, Noise],
    x: State,
    k: int,
    depth: int,
    estimate: Callable[[State, int], float] = lambda x, k: 0.0,
    *,
    assume: Callable[[State, Action, int], Noise] | None = None,
) -> Decision[Action]:
    """d-step rollout: the best first action, and its cost, when planning `depth` stages from x at stage k.

    `estimate(x, k + depth)` stands for the cost beyond. A plan that reaches stage N stops there, with g_N.
    With `assume`, the plan takes the model to be deterministic, with w = assume(x, u, k), as MPC does.
    """
    if depth < 1 or not 0 <= k < model.N:
        raise ValueError(
            f"Planning needs depth ≥ 1 and 0 ≤ k < N = {model.N}, not depth {depth} and k = {k}."
        )
    if assume is not None:
        check_start(model, x, k)
        model = _Deterministic(model, assume)
    end, choices = min(k + depth, model.N), partial(actions, model)

    def final_cost(y: State) -> float:
        return model.gN(y) if end == model.N else estimate(y, end)

    states = forward_pass(model, x, range(k, end), choices)
    J, mu = backward_pass(states, choices, partial(expected_cost, model), final_cost, first_stage=k)
    return Decision(mu[0][x], J[0][x])


def most_likely(model: DecisionModel[State, Action, Noise]) -> Callable[[State, Action, int], Noise]:
    """An `assume` for `lookahead`: the disturbance of greatest probability, or the first of several."""

    def assume(x: State, u: Action, k: int) -> Noise:
        P = disturbances(model, x, u, k)
        return max(P, key=P.__getitem__)

    return assume


class _Deterministic(ModelWrapper[State, Action, Noise]):
    def __init__(
        self, model: DecisionModel[State, Action, Noise], assume: Callable[[State, Action, int], Noise]
    ) -> None:
        super().__init__(model)
        self.assume = assume

    def P(self, x: State, u: Action, k: int) -> dict[Noise, float]:
        return {self.assume(x, u, k): 1.0}


@dataclass(frozen=True)
class FittedSolution(Generic[State, Action, Noise]):
    """J_k(x) ≈ features(x) · weights[k] for k < N. The terminal cost is known, so it is not fitted."""

    model: DecisionModel[State, Action, Noise]
    features: Callable[[State], ArrayLike]
    fits: dict[int, Fit]

    @property
    def weights(self) -> list[NDArray]:
        return [self.fits[k].weights for k in range(self.model.N)]

    def J(self, x: State, k: int) -> float:
        if not 0 <= k <= self.model.N:
            raise ValueError(f"Stage {k} is not between 0 and N = {self.model.N}.")
        return self.model.gN(x) if k == self.model.N else self.fits[k](self.features(x))

    def policy(self, x: State, k: int) -> Action:
        return lookahead(self.model, x, k, 1, self.J).action


def solve_fitted(
    model: DecisionModel[State, Action, Noise],
    features: Callable[[State], ArrayLike],
    states: Callable[[int], Collection[State]] | None = None,
) -> FittedSolution[State, Action, Noise]:
    """Fit weights[k], by least squares, to the targets min over u of E[g_k + J̃_{k+1}(f_k)].

    The targets are computed at `states(k)`, by default all of S_k. If they leave the weights undetermined,
    the shortest vector of weights is taken.
    """
    fitted = FittedSolution(model, features, {})
    for k in reversed(range(model.N)):
        sample = list((states or model.S)(k))
        J_next = cache(partial(fitted.J, k=k + 1))
        Q = [[expected_cost(model, x, u, k, J_next) for u in actions(model, x, k)] for x in sample]
        targets = np.array([np.min(Q_x) for Q_x in Q])
        design = np.array([features(x) for x in sample], dtype=float)
        if design.ndim != 2 or not (np.isfinite(design).all() and np.isfinite(targets).all()):
            raise ValueError(
                f"Fitting stage {k} needs states, each with a finite vector of features and cost."
            )
        fitted.fits[k] = least_squares(design, targets)
    return fitted
