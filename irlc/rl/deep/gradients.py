"""The learning rules of deep RL, as pure functions. Row k of each array is step k of a batch."""

import numpy as np

from irlc.models.aliases import Indices
from irlc.models.network import Floats, Network
from irlc.rl.rules import td_target


def dqn_targets(
    r: Floats, q_next: Floats, gamma: float, terminated: np.ndarray, chooser: Floats | None = None
) -> Floats:
    """r + γ max_a' Q(s', a'; θ_target), where `q_next` holds the target network's values.

    For double DQN, `chooser` holds the online network's values of s', and these choose a'.
    """
    a_next = (q_next if chooser is None else chooser).argmax(axis=1)
    return td_target(r, q_next[np.arange(len(a_next)), a_next], gamma, terminated)


def squared_error_gradient(network: Network, s: Floats, a: Indices | int, targets: Floats) -> Floats:
    """∇_θ of the mean of (target - Q(s, a; θ))². The targets are constants: no gradient passes through them.

    A network for V(s) has the single output a = 0.
    """
    q, backward = network.forward(s)
    steps = np.arange(len(q))
    d_q = np.zeros(q.shape, q.dtype)
    d_q[steps, a] = 2 / len(q) * (q[steps, a] - targets)
    return backward(d_q)


def softmax(preferences: Floats) -> Floats:
    """Probabilities in proportion to exp(preference), along the last axis."""
    # With actions on the first axis, NumPy reduces over them far faster.
    h = np.ascontiguousarray(preferences.T)
    weights = np.exp(h - h.max(axis=0))
    return (weights / weights.sum(axis=0)).T


def policy_gradient(network: Network, s: Floats, a: Indices, weights: Floats) -> Floats:
    """Σ_k weight_k ∇_θ log π(a_k | s_k), where π is the softmax of the network's outputs.

    With the weights γᵗ (G_t - b(s_t)) of one episode, its expectation is ∇J, for any baseline b.
    """
    preferences, backward = network.forward(s)
    # ∂ log π(a) / ∂ preference_b = [a = b] - π(b)
    d_log_pi = -softmax(preferences)
    d_log_pi[np.arange(len(a)), a] += 1
    return backward(weights[:, None] * d_log_pi)


def gaussian_log_density(a: Floats, mu: Floats, log_sigma: Floats) -> Floats:
    """log π(a | s), less a constant, for independent normal actions with means μ(s) and deviations σ."""
    return (-0.5 * ((a - mu) / np.exp(log_sigma)) ** 2 - log_sigma).sum(axis=-1)


def gaussian_score(a: Floats, mu: Floats, log_sigma: Floats) -> tuple[Floats, Floats]:
    """∂ log π / ∂μ and ∂ log π / ∂ log σ."""
    sigma = np.exp(log_sigma)
    return (a - mu) / sigma**2, ((a - mu) / sigma) ** 2 - 1


def clipped_weights(rho: Floats, advantages: Floats, clip: float) -> Floats:
    """The weight of each step's ∇ log π in the gradient of min(ρ A, clip(ρ, 1 - ε, 1 + ε) A).

    With ρ = π / π_old it is ρ A, but 0 for an action whose probability has changed enough already.
    """
    return np.where(np.sign(advantages) * (rho - 1) > clip, 0, rho * advantages)


def imitation_gradient(network: Network, s: Floats, a: Floats, low: Floats, high: Floats) -> Floats:
    """∇_θ of the mean of ½ |μ(s; θ) - a|², for actions that have been clipped to [low, high].

    For an action on a bound, μ should lie 1 or more beyond it, so that noise seldom takes it off the bound.
    """
    mu, backward = network.forward(s)
    targets = np.select([a <= low, a >= high], [np.minimum(mu, a - 1), np.maximum(mu, a + 1)], a)
    return backward((mu - targets) / len(s))
