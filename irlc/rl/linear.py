"""Semi-gradient methods with linear values over binary features, such as those of a `TileCoder`.

A value is the sum of the active features' weights. α is shared among those features, so it means what it does
for a table: the fraction of the error that one update removes. The book writes that step size as α/8 for
eight tilings.
"""

from collections.abc import Callable
from typing import Protocol

import gymnasium as gym
import numpy as np

from irlc.models.aliases import Array, Indices, Seed
from irlc.models.checks import fraction
from irlc.rl.learner import ControlAgent, Predictor, bounded_error, constant_step
from irlc.rl.rules import next_trace, q_learning_target, sarsa_target, td_target


class Features(Protocol):
    size: int

    def __call__(self, s: np.ndarray) -> Indices:
        """The indices, all different and below `size`, at which the feature vector x(s) is 1."""


class _Weights:
    """Weights w, their traces z, and the update w ← w + α δ z. With λ = 0, z is x and need not be stored."""

    def __init__(self, shape: tuple[int, ...], gamma: float, lam: float, replacing: bool) -> None:
        self.w, self.z = np.zeros(shape), np.zeros(shape)
        self.gamma, self.lam, self.replacing = gamma, fraction("lam", lam), replacing

    def update(self, active: tuple[Indices | int, ...], target: float, alpha: float) -> None:
        weights = self.w[active]
        step = alpha / len(weights) * bounded_error(target - weights.sum())
        if self.lam == 0:
            self.w[active] = weights + step
            return
        x = np.zeros(self.w.shape)
        x[active] = 1.0
        self.z = next_trace(self.z, x, self.gamma, self.lam, self.replacing)
        self.w += step * self.z

    def clear_traces(self) -> None:
        if self.lam > 0:
            self.z.fill(0.0)


class LinearTD(Predictor[np.ndarray]):
    """Semi-gradient TD(λ) for V(s) = w·x(s). The default, λ = 0, is TD(0)."""

    def __init__(
        self,
        env: gym.Env,
        features: Features,
        policy: Callable[[np.ndarray], int] | None = None,
        *,
        lam: float = 0.0,
        replacing: bool = False,
        gamma: float = 1.0,
        alpha: float = 0.1,
        seed: Seed = None,
    ) -> None:
        super().__init__(env, policy, gamma, constant_step(alpha), seed)
        self.features = features
        self._weights = _Weights((features.size,), gamma, lam, replacing)

    @property
    def w(self) -> Array:
        return self._weights.w

    def value(self, s: np.ndarray) -> float:
        return float(self.w[self.features(s)].sum())

    def begin_episode(self) -> None:
        self._weights.clear_traces()

    def learn(
        self, s: np.ndarray, a: int, r: float, s_next: np.ndarray, terminated: bool, truncated: bool
    ) -> None:
        target = td_target(r, self.value(s_next), self.gamma, terminated)
        self._weights.update((self.features(s),), target, self._step_size(None))


class LinearControlAgent(ControlAgent[np.ndarray]):
    """Q(s, a) = w[a]·x(s): one row of weights per action."""

    def __init__(
        self,
        env: gym.Env,
        features: Features,
        *,
        gamma: float = 1.0,
        alpha: float = 0.1,
        epsilon: float = 0.1,
        seed: Seed = None,
    ) -> None:
        super().__init__(env, gamma, constant_step(alpha), epsilon, seed)
        self.features = features
        self._weights = _Weights((self.n_actions, features.size), gamma, 0.0, False)

    @property
    def w(self) -> Array:
        return self._weights.w

    def action_values(self, s: np.ndarray) -> list[float]:
        return self.w.take(self.features(s), axis=1).sum(axis=1).tolist()

    def begin_episode(self) -> None:
        super().begin_episode()
        self._weights.clear_traces()

    def _update(self, s: np.ndarray, a: int, target: float) -> None:
        self._weights.update((a, self.features(s)), target, self._step_size(None))


class LinearSarsa(LinearControlAgent):
    """Semi-gradient Sarsa(λ). The default, λ = 0, is one-step Sarsa."""

    def __init__(
        self,
        env: gym.Env,
        features: Features,
        *,
        lam: float = 0.0,
        replacing: bool = True,
        gamma: float = 1.0,
        alpha: float = 0.1,
        epsilon: float = 0.1,
        seed: Seed = None,
    ) -> None:
        super().__init__(env, features, gamma=gamma, alpha=alpha, epsilon=epsilon, seed=seed)
        self._weights = _Weights(self.w.shape, gamma, lam, replacing)

    def learn(
        self, s: np.ndarray, a: int, r: float, s_next: np.ndarray, terminated: bool, truncated: bool
    ) -> None:
        q_next = self.action_values(s_next)
        a_next = self._choose_next(s_next, terminated or truncated)
        self._update(s, a, sarsa_target(r, q_next, a_next, self.gamma, terminated))


class LinearQLearning(LinearControlAgent):
    """Semi-gradient Q-learning. Off-policy learning with features may diverge: that raises an error."""

    def learn(
        self, s: np.ndarray, a: int, r: float, s_next: np.ndarray, terminated: bool, truncated: bool
    ) -> None:
        self._update(s, a, q_learning_target(r, self.action_values(s_next), self.gamma, terminated))
