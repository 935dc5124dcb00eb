"""The finite-horizon decision problem.

At stage k = 0, ..., N-1 the state is x ∈ S_k. We choose an action u ∈ A_k(x), chance draws a disturbance
w ~ P_k(w | x, u), we pay g_k(x, u, w), and the next state is f_k(x, u, w). At stage N we pay g_N(x).
"""

from abc import ABC, abstractmethod
from collections.abc import Collection, Hashable, Mapping, Sequence
from typing import Generic, NamedTuple, TypeVar

from numpy.typing import NDArray

from irlc.models.checks import check_counts

State = TypeVar("State", bound=Hashable)
Action = TypeVar("Action", bound=Hashable)
Noise = TypeVar("Noise", bound=Hashable)


class DecisionModel(ABC, Generic[State, Action, Noise]):
    """Subclass this to state a problem. States, actions and disturbances may be any hashable values."""

    time_invariant = False
    """Set this in a class whose S, A, P, f and g ignore k: solvers then ask about each state only once.

    A subclass that overrides one of those methods must set it again.
    """

    def __init__(self, N: int) -> None:
        check_counts(N=N, least=0)
        self.N = int(N)

    def S(self, k: int) -> Collection[State]:
        """The states at stage k = 0, ..., N. Optional: without it, explore the model from a start state."""
        raise TypeError(f"{type(self).__name__} does not list its states: explore them from a start state.")

    @abstractmethod
    def A(self, x: State, k: int) -> Collection[Action]:
        """The actions available in state x at stage k. There is at least one."""

    @abstractmethod
    def P(self, x: State, u: Action, k: int) -> Mapping[Noise, float]:
        """The distribution of the disturbance, as {w: probability}."""

    @abstractmethod
    def f(self, x: State, u: Action, w: Noise, k: int) -> State:
        """The next state."""

    @abstractmethod
    def g(self, x: State, u: Action, w: Noise, k: int) -> float:
        """The cost of stage k."""

    def gN(self, x: State) -> float:
        """The terminal cost: none, unless overridden."""
        return 0.0


class ModelWrapper(DecisionModel[State, Action, Noise]):
    """The rules of `model`, without its S_k. A subclass changes some of them."""

    def __init__(self, model: DecisionModel[State, Action, Noise]) -> None:
        super().__init__(model.N)
        self.model = model

    def A(self, x: State, k: int) -> Collection[Action]:
        return self.model.A(x, k)

    def P(self, x: State, u: Action, k: int) -> Mapping[Noise, float]:
        return self.model.P(x, u, k)

    def f(self, x: State, u: Action, w: Noise, k: int) -> State:
        return self.model.f(x, u, w, k)

    def g(self, x: State, u: Action, w: Noise, k: int) -> float:
        return self.model.g(x, u, w, k)

    def gN(self, x: State) -> float:
        return self.model.gN(x)


class WithStates(ModelWrapper[State, Action, Noise]):
    """`model` with S_k = states[k], for k = 0, ..., N."""

    def __init__(
        self, model: DecisionModel[State, Action, Noise], states: Sequence[Collection[State]]
    ) -> None:
        super().__init__(model)
        if len(states) != model.N + 1:
            raise ValueError(f"N = {model.N} needs {model.N + 1} sets of states, not {len(states)}.")
        self.states = states

    def S(self, k: int) -> Collection[State]:
        return self.states[k]


class Transitions(NamedTuple):
    """A, P, f and g for a list of states, as flat arrays: state by state, then action by action.

    A time-invariant model may offer `transitions(states)`, which returns this, to spare solvers a Python
    call for every outcome. It is ignored in a subclass that overrides A, P, f or g.
    """

    action_count: NDArray  # one entry per state
    action: NDArray  # one entry per state-action pair
    expected_cost: NDArray
    outcome_count: NDArray
    probability: NDArray  # one entry per outcome
    next_state: NDArray
