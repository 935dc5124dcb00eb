"""Planning in a known Markov decision process."""

import numpy as np

from irlc.models.mdp import Table


# %% lookahead
def action_values(P: Table, V: np.ndarray, gamma: float) -> np.ndarray:
    """Q of shape (S, A): the expected reward of each action, plus the discounted value of what follows."""

    def worth(outcomes):
        return sum(p * (r if done else r + gamma * V[s2]) for p, s2, r, done in outcomes)

    return np.array([[worth(P[s][a]) for a in range(len(P[0]))] for s in range(len(P))])


# %% sweeps
def evaluation_sweep(P: Table, pi: np.ndarray, V: np.ndarray, gamma: float) -> np.ndarray:
    """New values from the Bellman equation of the policy that takes a in s with probability pi[s, a]."""
    Q = action_values(P, V, gamma)
    return np.array([sum(pi[s, a] * Q[s, a] for a in P[s]) for s in range(len(P))])


def optimality_sweep(P: Table, V: np.ndarray, gamma: float) -> np.ndarray:
    """New values from the Bellman optimality equation."""
    return np.array([max(row) for row in action_values(P, V, gamma)])


# %% evaluation
def policy_chain(P: Table, policy: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """P_π of shape (S, S), over the steps that continue the episode, and r_π of shape (S,)."""
    S = len(P)
    chosen = [P[s][policy[s]] for s in range(S)]
    r_pi = np.array([sum(p * r for p, _, r, _ in outcomes) for outcomes in chosen])
    P_pi = np.zeros((S, S))
    for s, outcomes in enumerate(chosen):
        for p, s2, _, done in outcomes:
            if not done:
                P_pi[s, s2] += p
    return P_pi, r_pi


def evaluate_policy(P: Table, policy: np.ndarray, gamma: float) -> np.ndarray:
    """The exact values of taking action policy[s] in each state s."""
    chain, rewards = policy_chain(P, policy)
    return np.linalg.solve(np.eye(len(P)) - gamma * chain, rewards)


# %% improvement
def improve_policy(
    P: Table, policy: np.ndarray, V: np.ndarray, gamma: float, tol: float = 1e-9
) -> np.ndarray:
    """A new policy that is greedy for V, but keeps any action that is within `tol` of the best."""
    rows = action_values(P, V, gamma)
    gains = [max(q) - q[a] for q, a in zip(rows, policy, strict=True)]
    return np.array([np.argmax(rows[s]) if gains[s] > tol else policy[s] for s in range(len(P))])


# %% policy_iteration
def policy_iteration(P: Table, policy: np.ndarray, gamma: float) -> tuple[np.ndarray, np.ndarray]:
    """An optimal policy and its values, starting from the given policy."""
    while True:
        V = evaluate_policy(P, policy, gamma)
        better = improve_policy(P, policy, V, gamma)
        if all(better == policy):
            return better, V
        policy = better


# %% value_iteration
def value_iteration(P: Table, gamma: float, epsilon: float) -> tuple[np.ndarray, np.ndarray, int]:
    """A greedy policy, values within ε of V*, and the number of sweeps from V = 0 that this took."""
    V, sweeps = np.zeros(len(P)), 0
    while True:
        V_new = optimality_sweep(P, V, gamma)
        delta = max(abs(new - old) for new, old in zip(V_new, V, strict=True))
        V = V_new
        sweeps += 1
        if gamma * delta / (1 - gamma) <= epsilon:
            break
    greedy = np.array([np.argmax(q) for q in action_values(P, V, gamma)])
    return greedy, V, sweeps


# %% gambler
def optimal_actions(P: Table, V: np.ndarray, gamma: float, tol: float = 1e-9) -> list[list[int]]:
    """For each state, all the actions whose value is within `tol` of the best, in increasing order."""
    table = action_values(P, V, gamma)
    return [[a for a, value in enumerate(q) if value >= max(q) - tol] for q in table]


# %% stake
def predict_stake(p_heads: float, capital: int, goal: int) -> int:
    """A stake that gives the gambler the best chance of reaching her goal."""
    if p_heads < 0.5:
        return min(capital, goal - capital)
    return 1


# %% rewards
def design_rewards(detour: int, max_risk: float) -> tuple[float, float, float, float]:
    """(step, fall, goal, gamma), so that the robot crosses the ice just when the risk is below max_risk."""
    return 0.0, 0.0, 1.0, (1 - max_risk) ** (1 / detour)
