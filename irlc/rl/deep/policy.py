"""Policy gradient methods: REINFORCE with a baseline, and actor-critic (Sutton and Barto, chapter 13).

Both climb ∇J = E[Σ_t γᵗ (G_t - V(s_t)) ∇ log π(a_t | s_t)], factor γᵗ included, and fit V to G.
They differ in the estimate G_t of Q(s_t, a_t): REINFORCE waits for the return, and actor-critic uses V.
"""

from abc import abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

import gymnasium as gym
import numpy as np

from irlc.models.aliases import Indices, Seed
from irlc.models.checks import check_counts, fraction
from irlc.models.network import Adam, Floats, Network
from irlc.rl.deep.agent import DeepAgent, Observation
from irlc.rl.deep.gradients import policy_gradient, softmax, squared_error_gradient
from irlc.rl.learner import count_actions
from irlc.rl.rules import discounted_returns, lambda_returns


class Segment(NamedTuple):
    """Successive steps of an episode, from its step number `start` on. `s` includes the state they end in."""

    s: Floats
    a: Indices
    r: list[float]
    terminated: bool
    start: int = 0


class PolicyGradient(DeepAgent):
    """A softmax policy `network`, and a second network, `critic`, for V."""

    baseline = True

    def __init__(
        self, env: gym.Env, hidden: Sequence[int], gamma: float, alpha: float, critic_alpha: float, seed: Seed
    ) -> None:
        self.n_actions = count_actions(env)
        super().__init__(env, [*hidden, self.n_actions], gamma, alpha, seed)
        for weights in self.network.layers[-1]:
            weights[:] = 0  # The first policy is uniform.
        self.critic = Network([*self.network.sizes[:-1], 1], self._rng)
        self.critic_optimiser = Adam(self.critic, critic_alpha)
        self._segments: list[Segment] = []
        self.begin_episode()

    @abstractmethod
    def targets(self, segment: Segment) -> list[float]:
        """G_t for each step of the segment."""

    def probabilities(self, s: Observation) -> Floats:
        """π(· | s)."""
        return softmax(self.network(self.vector(s)))

    def draw_actions(self, x: Floats) -> Indices:
        """An action for each row of input. With Gumbel noise, the argmax is a draw from the softmax."""
        preferences = self.network(x)
        return (preferences + self._rng.gumbel(size=preferences.shape)).argmax(axis=-1)

    def act(self, s: Observation) -> int:
        return int(self.draw_actions(self.vector(s)))

    def begin_episode(self) -> None:
        self._steps: list[tuple[Floats, int, float]] = []
        self._start = 0

    def _end_segment(self, s_next: Observation, terminated: bool) -> None:
        s, a, r = zip(*self._steps, strict=True)
        self._segments.append(
            Segment(np.array([*s, self.vector(s_next)]), np.array(a), list(r), terminated, self._start)
        )
        self._steps, self._start = [], self._start + len(a)

    def update(self, segments: Sequence[Segment]) -> None:
        """One gradient step for the policy, and one for the critic."""
        s = np.concatenate([segment.s[:-1] for segment in segments])
        a = np.concatenate([segment.a for segment in segments])
        t = np.concatenate([np.arange(len(segment.a)) + segment.start for segment in segments])
        G = np.concatenate([self.targets(segment) for segment in segments])
        advantages = G - self.critic(s)[:, 0] if self.baseline else G
        # A sum: dividing by the number of steps, which depends on the actions, would bias the gradient.
        self.optimiser.descend(-policy_gradient(self.network, s, a, self.gamma**t * advantages))
        self.critic_optimiser.descend(squared_error_gradient(self.critic, s, 0, G))

    def _learn_from_segments(self) -> None:
        self.update(self._segments)
        self._segments = []


class Reinforce(PolicyGradient):
    """Updates after every `batch_size` episodes, from their returns.

    alpha, critic_alpha: Adam's step sizes for the policy and for V.
    baseline: subtract V(s), which keeps the gradient's mean and shrinks its variance. With or without, V
        stands in for the rewards that a time limit cuts off.
    """

    def __init__(
        self,
        env: gym.Env,
        *,
        hidden: Sequence[int] = (32,),
        gamma: float = 0.99,
        alpha: float = 0.04,
        critic_alpha: float = 0.05,
        batch_size: int = 32,
        baseline: bool = True,
        seed: Seed = None,
    ) -> None:
        super().__init__(env, hidden, gamma, alpha, critic_alpha, seed)
        check_counts(batch_size=batch_size)
        self.batch_size, self.baseline = batch_size, baseline

    def targets(self, segment: Segment) -> list[float]:
        tail = 0.0 if segment.terminated else float(self.critic(segment.s[-1])[0])
        return discounted_returns(segment.r, self.gamma, tail)

    def learn(
        self, s: Observation, a: int, r: float, s_next: Observation, terminated: bool, truncated: bool
    ) -> None:
        self._steps.append((self.vector(s), a, r))
        if terminated or truncated:
            self._end_segment(s_next, terminated)
            if len(self._segments) == self.batch_size:
                self._learn_from_segments()


class ActorCritic(PolicyGradient):
    """Updates after every `update_every` steps, even in mid-episode, from the λ-returns of those steps.

    With `lam=0` and `update_every=1` this is one-step actor-critic: G_t - V(s_t) is then the TD error.
    """

    def __init__(
        self,
        env: gym.Env,
        *,
        hidden: Sequence[int] = (32,),
        gamma: float = 0.99,
        alpha: float = 0.005,
        critic_alpha: float = 0.02,
        lam: float = 0.9,
        update_every: int = 64,
        seed: Seed = None,
    ) -> None:
        super().__init__(env, hidden, gamma, alpha, critic_alpha, seed)
        check_counts(update_every=update_every)
        self.lam, self.update_every = fraction("lam", lam), update_every
        self._seen = 0

    def targets(self, segment: Segment) -> list[float]:
        v_next = self.critic(segment.s[1:])[:, 0].tolist()
        return lambda_returns(segment.r, v_next, self.gamma, self.lam, segment.terminated)

    def learn(
        self, s: Observation, a: int, r: float, s_next: Observation, terminated: bool, truncated: bool
    ) -> None:
        self._steps.append((self.vector(s), a, r))
        self._seen += 1
        due = self._seen % self.update_every == 0
        if terminated or truncated or due:
            self._end_segment(s_next, terminated)
        if due:
            self._learn_from_segments()
