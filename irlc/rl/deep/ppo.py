"""Policy gradients with continuous actions: proximal policy optimisation (Schulman et al., 2017).

It is actor-critic with a Gaussian policy. Each batch of steps serves for many gradient steps, and clipping
keeps the policy near the one that played them. To leave a local optimum, the policy also imitates the best
episode that a `Scout` has found, in the spirit of self-imitation learning (Oh et al., 2018).
"""

from collections.abc import Sequence
from copy import deepcopy
from typing import NamedTuple

import gymnasium as gym
import numpy as np

from irlc.models.aliases import Array, Seed
from irlc.models.checks import check_counts, fraction, require_positive
from irlc.models.network import Adam, Floats, Network
from irlc.rl.deep.agent import DeepAgent, Observation
from irlc.rl.deep.gradients import (
    clipped_weights,
    gaussian_log_density,
    gaussian_score,
    imitation_gradient,
    squared_error_gradient,
)
from irlc.rl.deep.probing import typical_size
from irlc.rl.deep.scaling import ReturnScale, Standardiser
from irlc.rl.deep.scout import Scout, Trial
from irlc.rl.discretisation import vector_box
from irlc.rl.rules import lambda_returns

MOST_DIVERGENCE = 0.03  # Kullback-Leibler, between the policy that played a batch and the one it teaches
LOOSE_BOUNDS = 100  # Bounds this many times wider than a typical action do not tell its size.
LARGEST_INPUT = 5.0
IMITATION_STEPS = 400
SIGMA_AFTER_IMITATION = 0.3  # at most: wider noise would miss a narrow optimum, and lead away from it again


class _Transition(NamedTuple):
    s: Floats
    t: int  # the step's number in its episode
    z: Floats  # the action as drawn, before it is scaled and clipped to the bounds
    r: float
    s_next: Floats
    terminated: bool
    truncated: bool


class PPO(DeepAgent):
    """A Gaussian policy for actions in a `Box`. `network` gives its mean, and `critic` estimates V.

    The critic also sees the step's number, since what a state is worth depends on the time that is left.

    update_every: the steps in a batch, which is gone through `epochs` times, `batch_size` steps at a time.
    clip: how far an action's probability may change, as a share, before it stops counting.
    action_scale: the size of a typical action. By default the bounds tell it. If they are missing or loose,
        it is measured in trial episodes of `env`.
    scouting: the share of episodes that search for a better optimum once the policy has stalled.
    """

    input_type = np.float64  # a state keeps its digits until it has been standardised

    def __init__(
        self,
        env: gym.Env,
        *,
        hidden: Sequence[int] = (64, 64),
        gamma: float = 0.99,
        alpha: float = 0.001,
        critic_alpha: float = 0.003,
        lam: float = 0.8,
        clip: float = 0.2,
        update_every: int = 1024,
        epochs: int = 10,
        batch_size: int = 128,
        action_scale: float | None = None,
        scouting: float = 0.75,
        seed: Seed = None,
    ) -> None:
        self.box = box = vector_box(env.action_space, "actions")
        super().__init__(env, [*hidden, len(box.low)], gamma, alpha, seed)
        check_counts(update_every=update_every, epochs=epochs, batch_size=batch_size)
        require_positive(clip=clip, action_scale=1 if action_scale is None else action_scale)
        self.lam, self.clip = fraction("lam", lam), clip
        self.scout = Scout(self.gamma, scouting, update_every, self._rng)
        self.update_every, self.epochs, self.batch_size = update_every, epochs, batch_size
        low, high, rest = box.low.astype(float), box.high.astype(float), np.clip(0.0, box.low, box.high)
        probing_rng = self._rng.spawn(1)[0]
        for i, radius in enumerate((high / 2 - low / 2).tolist()):
            fallback = 1.0 if radius == np.inf else radius
            size = (
                action_scale
                or typical_size(env, box, rest, i, radius / LOOSE_BOUNDS, probing_rng)
                or fallback
            )
            if size < radius:
                low[i], high[i] = rest[i] - size, rest[i] + size
        self._centre, self._radius = (low + high) / 2, (high - low) / 2
        unit = np.where(high > low, self._radius, 1)
        self._z_bounds = (box.low - self._centre) / unit, (box.high - self._centre) / unit
        self._spread = Network([1, len(low)], self._rng)  # Its input is always 0, and its biases are log σ.
        for weights in (*self.network.layers[-1], self._spread.theta):
            weights[:] = 0  # The first policy is the standard normal, in every state.
        self.critic = Network([self.network.sizes[0] + 1, *hidden, 1], self._rng)
        self.critic_optimiser = Adam(self.critic, critic_alpha)
        self._spread_optimiser = Adam(self._spread, 3 * alpha)
        self._states, self._times = Standardiser(), Standardiser()
        self._returns: ReturnScale | None = None
        self._steps: list[_Transition] = []
        self._best_policy: tuple[Network, Standardiser] | None = None
        self.begin_episode()

    @property
    def log_sigma(self) -> Floats:
        return self._spread.layers[0][1]

    def begin_episode(self) -> None:
        self._episode: list[_Transition] = []
        self._opening = self.scout.opening()  # None in an ordinary episode

    def greedy_actions(self, x: Floats) -> Floats:
        """For each row of input, the mean of the best policy that the scout has tested, or of the latest."""
        network, states = self._best_policy or (self.network, self._states)
        return self._action(network(self._input(x, states)))

    def act(self, s: Observation) -> Floats:
        t = len(self._episode)
        if t == self.scout.longest:
            self._opening = None  # This episode may never end, and the agent must get back to learning.
        if self._opening is not None and t < len(self._opening):
            self._z = self._opening[t]
        else:
            self._z = self.network(self._input(self.vector(s)))
        if self._opening is None:
            self._z = self._z + np.exp(self.log_sigma) * self._rng.standard_normal(len(self._z))
        return self._action(self._z)

    def learn(
        self, s: Observation, a: Floats, r: float, s_next: Observation, terminated: bool, truncated: bool
    ) -> None:
        """The step must be the one that `act` has just chosen."""
        t = len(self._episode)
        step = _Transition(self.vector(s), t, self._z, r, self.vector(s_next), terminated, truncated)
        self._episode.append(step)
        if self._opening is None:  # The policy gradient holds only for actions drawn from the policy.
            self._steps.append(step)
        if len(self._steps) == self.update_every:
            self._update(self._steps)
            self._steps, self.scout.test_due = [], True
        if terminated or truncated:
            self._end_episode()

    def _end_episode(self) -> None:
        s, _, z, r, _, terminated, _ = map(np.array, zip(*self._episode, strict=True))
        episode = Trial(s, z.clip(*self._z_bounds), r, terminated[-1])
        self.scout.include(episode)
        if self.scout.best_test == -np.inf:  # No earlier test counts any more.
            self._best_policy = None
        if self._opening is not None and len(self._opening) == 0:
            is_best_policy, lesson = self.scout.judge(episode)
            if is_best_policy:
                self._best_policy = deepcopy((self.network, self._states))
            if lesson is not None:
                self._imitate(lesson)

    def _imitate(self, episode: Trial) -> None:
        x = self._input(episode.s)
        for _ in range(IMITATION_STEPS):
            k = self._rng.permutation(len(x))[: self.batch_size]
            self.optimiser.descend(imitation_gradient(self.network, x[k], episode.z[k], *self._z_bounds))
        self.log_sigma[:] = np.minimum(self.log_sigma, np.log(SIGMA_AFTER_IMITATION))
        self._steps = []  # Another policy played these.

    def _update(self, steps: Sequence[_Transition]) -> None:
        s, t, z, r, s_next, terminated, truncated = map(np.array, zip(*steps, strict=True))
        if self._returns is None and not r.any():
            return  # Nothing tells good from bad yet.
        returns = self._returns = self._returns or ReturnScale(r)
        v = returns.values(self.critic(self._critic_input(s, t))[:, 0])
        v_next = returns.values(self.critic(self._critic_input(s_next, t + 1))[:, 0])
        G = np.empty(len(s))
        for k in np.split(np.arange(len(s)), np.flatnonzero((terminated | truncated)[:-1]) + 1):
            G[k] = lambda_returns(r[k].tolist(), v_next[k].tolist(), self.gamma, self.lam, terminated[k[-1]])
        advantages = returns.compress(G) - returns.compress(v)
        advantages = (advantages - advantages.mean()) / (advantages.std() or 1)
        old_log_pi = gaussian_log_density(z, self.network(self._input(s)), self.log_sigma)

        self._restandardise(s, t)
        x, critic_x, targets = self._input(s), self._critic_input(s, t), returns.targets(G)
        near = True
        for _ in range(self.epochs):
            for k in np.array_split(self._rng.permutation(len(s)), max(1, len(s) // self.batch_size)):
                near = near and self._improve_policy(x[k], z[k], advantages[k], old_log_pi[k])
                self.critic_optimiser.descend(squared_error_gradient(self.critic, critic_x[k], 0, targets[k]))

    def _improve_policy(self, x: Floats, z: Floats, advantages: Floats, old_log_pi: Floats) -> bool:
        """One gradient step. False, and no step, if the policy is already far from the one that played."""
        mu, backward = self.network.forward(x)
        log_sigma, spread_backward = self._spread.forward(np.zeros((len(x), 1)))
        log_rho = gaussian_log_density(z, mu, log_sigma) - old_log_pi
        if np.mean(log_rho**2) / 2 > MOST_DIVERGENCE:
            return False
        weights = clipped_weights(np.exp(log_rho), advantages, self.clip)[:, None] / len(x)
        d_mu, d_log_sigma = gaussian_score(z, mu, log_sigma)
        self.optimiser.descend(-backward(weights * d_mu))
        self._spread_optimiser.descend(-spread_backward(weights * d_log_sigma))
        return True

    def _restandardise(self, s: Floats, t: np.ndarray) -> None:
        """Follow the states' centre and scale, and adjust the first layers so that what is learned stays."""
        centre, scale, learned = self._states.centre, self._states.scale, self._states.weight > 0
        # A good policy spends most of its time at the goal, but must still see the way there.
        self._states.include(s, covered=t <= t.max() / 4)
        self._times.include(t)
        for network in (self.network, self.critic) if learned else ():
            W, b = network.layers[0]
            b += (self._states.centre - centre) / scale @ W[: len(scale)]
            W[: len(scale)] *= (self._states.scale / scale)[:, None]

    def _action(self, z: Floats) -> Floats:
        # Clipping z first makes a scout's replay of an action exact, to the last digit.
        a = self._centre + self._radius * z.clip(*self._z_bounds)
        return a.astype(self.box.dtype).clip(self.box.low, self.box.high)

    def _input(self, s: Floats, states: Standardiser | None = None) -> Array:
        return (states or self._states)(s).clip(-LARGEST_INPUT, LARGEST_INPUT)

    def _critic_input(self, s: Floats, t: np.ndarray) -> Array:
        return np.column_stack([self._input(s), self._times(t)])
