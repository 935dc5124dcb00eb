"""Tabular control: learning action values Q while acting ε-greedily on them."""

from collections import defaultdict

import gymnasium as gym

from irlc.models.agent import State
from irlc.models.aliases import Array, Seed
from irlc.models.checks import check_counts, fraction
from irlc.rl.learner import (
    ControlAgent,
    StepSize,
    as_array,
    bounded_error,
    constant_step,
    initial_value,
    next_table_traces,
    state_ranges,
    visits_to_count,
)
from irlc.rl.rules import (
    discounted_returns,
    double_q_target,
    epsilon_greedy_probabilities,
    expected_sarsa_target,
    move_towards,
    q_learning_target,
    sample_average,
    sarsa_target,
)


class TabularControlAgent(ControlAgent[State]):
    """Keeps `Q[s][a]`, in plain lists: on a handful of numbers they are many times faster than arrays."""

    def __init__(
        self,
        env: gym.Env,
        *,
        gamma: float = 1.0,
        alpha: StepSize = 0.1,
        epsilon: float = 0.1,
        initial: float = 0.0,
        seed: Seed = None,
    ) -> None:
        super().__init__(env, gamma, alpha, epsilon, seed)
        self.initial = initial_value(initial)
        self.Q = self._new_table()
        self._ranges = state_ranges(env)
        self._prepare()
        self.begin_episode()

    def action_values(self, s: State) -> list[float]:
        return self.Q[s]

    def table(self) -> Array:
        """A copy of Q as an array, with one axis per part of the state and a last one for the action."""
        return as_array(self.Q, self._ranges, [self.initial] * self.n_actions)

    def _prepare(self) -> None:
        """Set up what a method keeps besides Q."""

    def _new_table(self) -> defaultdict[State, list[float]]:
        return defaultdict(([self.initial] * self.n_actions).copy)

    def _update(self, s: State, a: int, target: float) -> None:
        q = self.Q[s]
        q[a] = move_towards(q[a], target, self._step_size((s, a)))

    def _expected_target(self, r: float, s_next: State, terminated: bool) -> float:
        q_next = self.Q[s_next]
        pi_next = epsilon_greedy_probabilities(q_next, self.epsilon)
        return expected_sarsa_target(r, q_next, pi_next, self.gamma, terminated)


class Sarsa(TabularControlAgent[State]):
    """On-policy: learns the values of the ε-greedy policy itself, exploration included."""

    def learn(self, s: State, a: int, r: float, s_next: State, terminated: bool, truncated: bool) -> None:
        a_next = self._choose_next(s_next, terminated or truncated)
        self._update(s, a, sarsa_target(r, self.Q[s_next], a_next, self.gamma, terminated))


class ExpectedSarsa(TabularControlAgent[State]):
    """Sarsa with the mean over the next action in place of a sample of it."""

    def learn(self, s: State, a: int, r: float, s_next: State, terminated: bool, truncated: bool) -> None:
        self._update(s, a, self._expected_target(r, s_next, terminated))


class QLearning(TabularControlAgent[State]):
    """Off-policy: learns the optimal values, provided that every action keeps being tried."""

    def learn(self, s: State, a: int, r: float, s_next: State, terminated: bool, truncated: bool) -> None:
        self._update(s, a, q_learning_target(r, self.Q[s_next], self.gamma, terminated))


class DoubleQLearning(TabularControlAgent[State]):
    """Q-learning without the upward bias of a maximum over noisy values.

    A coin decides which of the two `tables` learns from a step. `Q` is their mean.
    """

    def _prepare(self) -> None:
        self.tables = (self._new_table(), self._new_table())

    def learn(self, s: State, a: int, r: float, s_next: State, terminated: bool, truncated: bool) -> None:
        coin = self._random.getrandbits(1)
        Q, other = self.tables[coin], self.tables[1 - coin]
        target = double_q_target(r, Q[s_next], other[s_next], self.gamma, terminated)
        Q[s][a] = move_towards(Q[s][a], target, self._step_size((coin, s, a)))
        self.Q[s][a] = (Q[s][a] + other[s][a]) / 2


class DynaQ(QLearning[State]):
    """Q-learning that follows each real step with `planning_steps` remembered ones.

    It picks a pair (s, a) that it has tried, and then any one of that pair's outcomes so far. The book keeps
    only the latest outcome, which is the same where steps are deterministic and misleads where they are not.
    """

    def __init__(
        self,
        env: gym.Env,
        *,
        planning_steps: int = 10,
        gamma: float = 1.0,
        alpha: StepSize = 0.1,
        epsilon: float = 0.1,
        initial: float = 0.0,
        seed: Seed = None,
    ) -> None:
        check_counts(planning_steps=planning_steps, least=0)
        super().__init__(env, gamma=gamma, alpha=alpha, epsilon=epsilon, initial=initial, seed=seed)
        self.planning_steps: int = planning_steps
        self.model: dict[tuple[State, int], list[tuple[float, State, bool]]] = {}
        self._tried: list[tuple[State, int]] = []

    def learn(self, s: State, a: int, r: float, s_next: State, terminated: bool, truncated: bool) -> None:
        super().learn(s, a, r, s_next, terminated, truncated)
        if (s, a) not in self.model:
            self._tried.append((s, a))
        self.model.setdefault((s, a), []).append((r, s_next, terminated))
        for _ in range(self.planning_steps):
            s, a = self._random.choice(self._tried)
            r, s_next, terminated = self._random.choice(self.model[s, a])
            super().learn(s, a, r, s_next, terminated, False)


class SarsaLambda(TabularControlAgent[State]):
    """Sarsa(λ): each TD error moves every pair (s, a) in proportion to its trace. α is a constant."""

    def __init__(
        self,
        env: gym.Env,
        *,
        lam: float,
        replacing: bool = True,
        gamma: float = 1.0,
        alpha: float = 0.1,
        epsilon: float = 0.1,
        initial: float = 0.0,
        seed: Seed = None,
    ) -> None:
        alpha = constant_step(alpha)
        super().__init__(env, gamma=gamma, alpha=alpha, epsilon=epsilon, initial=initial, seed=seed)
        self.lam, self.replacing = fraction("lam", lam), replacing

    def begin_episode(self) -> None:
        super().begin_episode()
        self.z: dict[tuple[State, int], float] = {}

    def learn(self, s: State, a: int, r: float, s_next: State, terminated: bool, truncated: bool) -> None:
        a_next = self._choose_next(s_next, terminated or truncated)
        delta = bounded_error(sarsa_target(r, self.Q[s_next], a_next, self.gamma, terminated) - self.Q[s][a])
        self.z = next_table_traces(self.z, (s, a), self.gamma, self.lam, self.replacing)
        step = self._step_size((s, a)) * delta
        for (state, action), z in self.z.items():
            self.Q[state][action] += step * z


class MonteCarloControl(TabularControlAgent[State]):
    """On-policy: after each episode, moves Q(s, a) towards the return after its first, or every, visit.

    A truncated episode has no complete return, so the last state's value stands in for the rest. Nothing is
    learned during an episode, so a policy that goes in circles needs a time limit.
    """

    def __init__(
        self,
        env: gym.Env,
        *,
        first_visit: bool = True,
        gamma: float = 1.0,
        alpha: StepSize = sample_average,
        epsilon: float = 0.1,
        initial: float = 0.0,
        seed: Seed = None,
    ) -> None:
        super().__init__(env, gamma=gamma, alpha=alpha, epsilon=epsilon, initial=initial, seed=seed)
        self.first_visit = first_visit

    def begin_episode(self) -> None:
        super().begin_episode()
        self._pairs: list[tuple[State, int]] = []
        self._rewards: list[float] = []

    def learn(self, s: State, a: int, r: float, s_next: State, terminated: bool, truncated: bool) -> None:
        self._pairs.append((s, a))
        if not (terminated or truncated):
            self._rewards.append(r)
            return
        returns = discounted_returns(
            [*self._rewards, self._expected_target(r, s_next, terminated)], self.gamma
        )
        for (state, action), G in visits_to_count(self._pairs, returns, self.first_visit):
            self._update(state, action, G)
