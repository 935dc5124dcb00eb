"""Deep Q-learning (Mnih et al., 2015), and double DQN (van Hasselt et al., 2016)."""

from collections.abc import Sequence

import gymnasium as gym

from irlc.models.aliases import Seed
from irlc.models.checks import check_counts, fraction
from irlc.rl.deep.agent import DeepAgent, Observation
from irlc.rl.deep.gradients import dqn_targets, squared_error_gradient
from irlc.rl.deep.replay import Batch, ReplayBuffer
from irlc.rl.learner import count_actions


class DQN(DeepAgent):
    """Q-learning with a network for Q, replayed experience, and a delayed copy of Q for the targets.

    The defaults suit small problems such as CartPole. alpha is Adam's step size.

    epsilon, exploration_steps: ε falls in a straight line from 1 to `epsilon` over so many steps.
    warm_up: the steps that are only stored before learning begins.
    update_every: the steps between gradient updates, each on `batch_size` of the last `capacity` steps.
    target_every: the gradient updates between copies of `network` into `target`.
    double: let `network` choose the next action and `target` value it, which curbs overestimation.
    """

    def __init__(
        self,
        env: gym.Env,
        *,
        hidden: Sequence[int] = (64, 64),
        gamma: float = 0.99,
        alpha: float = 0.01,
        epsilon: float = 0.3,
        exploration_steps: int = 3000,
        capacity: int = 100_000,
        batch_size: int = 128,
        warm_up: int = 500,
        update_every: int = 8,
        target_every: int = 10,
        double: bool = False,
        seed: Seed = None,
    ) -> None:
        self.n_actions = count_actions(env)
        super().__init__(env, [*hidden, self.n_actions], gamma, alpha, seed)
        check_counts(
            exploration_steps=exploration_steps,
            batch_size=batch_size,
            warm_up=warm_up,
            update_every=update_every,
            target_every=target_every,
        )
        self.epsilon, self.exploration_steps = fraction("epsilon", epsilon), exploration_steps
        self.batch_size, self.warm_up, self.double = batch_size, warm_up, double
        self.update_every, self.target_every = update_every, target_every
        self.target = self.network.copy()
        self.replay = ReplayBuffer(capacity, self.network.sizes[0])

    def act(self, s: Observation) -> int:
        still_to_fall = max(0.0, 1 - self.replay.added / self.exploration_steps)
        if self._random.random() < self.epsilon + (1 - self.epsilon) * still_to_fall:
            return self._random.randrange(self.n_actions)
        return self.greedy(s)

    def learn(
        self, s: Observation, a: int, r: float, s_next: Observation, terminated: bool, truncated: bool
    ) -> None:
        # A time limit is not stored: the state that it cuts off keeps its value.
        self.replay.add(self.vector(s), a, r, self.vector(s_next), terminated)
        if self.replay.added >= self.warm_up and self.replay.added % self.update_every == 0:
            self.update(self.replay.sample(self.batch_size, self._rng))

    def update(self, batch: Batch) -> None:
        """One gradient step on the loss of these transitions."""
        s, a, r, s_next, terminated = batch
        chooser = self.network(s_next) if self.double else None
        targets = dqn_targets(r, self.target(s_next), self.gamma, terminated, chooser)
        self.optimiser.descend(squared_error_gradient(self.network, s, a, targets))
        if self.optimiser.steps % self.target_every == 0:
            self.target.theta = self.network.theta
