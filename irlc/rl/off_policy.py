"""Off-policy Monte Carlo: learning about a target policy π from the episodes of a behaviour policy b.

Each return is weighted by how much likelier its actions are under π than under b (Sutton and Barto, 5.5-5.7).
A truncated episode has no complete return, so the last state's value stands in for the rest.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence

import gymnasium as gym

from irlc.models.agent import State
from irlc.models.aliases import Seed
from irlc.models.checks import check_probabilities
from irlc.rl.learner import visits_to_count
from irlc.rl.prediction import TabularPredictor
from irlc.rl.rules import discounted_returns, epsilon_greedy_probabilities, importance_weights, move_towards
from irlc.rl.tabular import TabularControlAgent


class OffPolicyMonteCarloPrediction(TabularPredictor[State]):
    """Estimates V of `target` while following `behaviour`, which by default is uniform.

    Both map a state to the probability of each action. With `weighted`, V(s) is Σ ρ G / Σ ρ (5.6). Without,
    it is the mean of ρ G (5.5), which is unbiased for first visits, but can have an infinite variance.
    """

    def __init__(
        self,
        env: gym.Env,
        target: Callable[[State], Sequence[float]],
        behaviour: Callable[[State], Sequence[float]] | None = None,
        *,
        weighted: bool = True,
        first_visit: bool = True,
        gamma: float = 1.0,
        initial: float = 0.0,
        seed: Seed = None,
    ) -> None:
        super().__init__(env, gamma=gamma, initial=initial, seed=seed)
        self.target, self.behaviour = target, behaviour
        self.weighted, self.first_visit = weighted, first_visit
        self.total_weight: defaultdict[State, float] = defaultdict(float)

    def begin_episode(self) -> None:
        self._steps: list[tuple[State, float, float]] = []

    def act(self, s: State) -> int:
        return self._random.choices(range(self.n_actions), self._b(s))[0]

    def learn(self, s: State, a: int, r: float, s_next: State, terminated: bool, truncated: bool) -> None:
        pi, b = self.target(s), self._b(s)
        check_probabilities(pi, self.n_actions, s)
        if any(p > 0 and q == 0 for p, q in zip(pi, b, strict=True)):
            raise ValueError(f"In state {s!r}, the behaviour policy never tries an action of the target's.")
        self._steps.append((s, r, pi[a] / b[a]))
        if not (terminated or truncated):
            return
        states, rewards, ratios = map(list, zip(*self._steps, strict=True))
        returns = discounted_returns(rewards, self.gamma, 0.0 if terminated else self.V[s_next])
        samples = list(zip(returns, importance_weights(ratios), strict=True))
        for state, (G, rho) in visits_to_count(states, samples, self.first_visit):
            sample, weight = (G, rho) if self.weighted else (rho * G, 1)
            if weight > 0:
                self.total_weight[state] += weight
                self.V[state] = move_towards(self.V[state], sample, weight / self.total_weight[state])

    def _b(self, s: State) -> Sequence[float]:
        b = [1 / self.n_actions] * self.n_actions if self.behaviour is None else self.behaviour(s)
        check_probabilities(b, self.n_actions, s)
        return b


class OffPolicyMonteCarloControl(TabularControlAgent[State]):
    """Learns Q of the greedy policy while acting ε-greedily, by weighted importance sampling.

    Only the steps from an episode's last exploring action on are learned from, so long episodes teach little.
    """

    def __init__(
        self,
        env: gym.Env,
        *,
        gamma: float = 1.0,
        epsilon: float = 0.1,
        initial: float = 0.0,
        seed: Seed = None,
    ) -> None:
        super().__init__(env, gamma=gamma, epsilon=epsilon, initial=initial, seed=seed)
        self.total_weight: defaultdict[tuple[State, int], float] = defaultdict(float)

    def begin_episode(self) -> None:
        super().begin_episode()
        self._steps: list[tuple[State, int, float, float]] = []

    def learn(self, s: State, a: int, r: float, s_next: State, terminated: bool, truncated: bool) -> None:
        self._steps.append((s, a, r, epsilon_greedy_probabilities(self.Q[s], self.epsilon)[a]))
        if not (terminated or truncated):
            return
        G, rho = 0.0 if terminated else max(self.Q[s_next]), 1.0
        for state, action, reward, b in reversed(self._steps):
            G = reward + self.gamma * G
            self.total_weight[state, action] += rho
            q = self.Q[state]
            q[action] = move_towards(q[action], G, rho / self.total_weight[state, action])
            if action != self.greedy(state):
                break
            rho /= b
