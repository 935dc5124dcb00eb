"""A policy, checked, and the Markov chain that it makes of an MDP."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from irlc.markov.graph import trapped_states
from irlc.models.aliases import Array
from irlc.models.mdp import MDP, Matrix


def checked_policy(mdp: MDP, policy: ArrayLike) -> np.ndarray:
    pi = np.asarray(policy)
    S, A = mdp.R.shape
    if pi.shape == (S,) and pi.dtype.kind in "iu" and pi.min() >= 0 and pi.max() < A:
        pi = pi.astype(np.intp)
        forbidden = ~mdp.available[np.arange(S), pi]
    elif pi.shape == (S, A) and pi.min() >= 0 and np.allclose(pi.sum(axis=1), 1, rtol=0, atol=1e-6):
        pi = pi / pi.sum(axis=1, keepdims=True, dtype=float)
        forbidden = ((pi > 0) & ~mdp.available).any(axis=1)
    else:
        raise ValueError(
            f"A policy must be {S} integer actions from 0 to {A - 1}, "
            f"or probabilities of shape {(S, A)} whose rows add up to 1."
        )
    if forbidden.any():
        raise ValueError(f"The policy takes a forbidden action in state {forbidden.argmax()}.")
    return pi


def policy_weights(mdp: MDP, policy: np.ndarray) -> sparse.csr_array:
    """The matrix with π(a|s) in row s, column s A + a."""
    S, A = mdp.R.shape
    s, a = (np.arange(S), policy) if policy.ndim == 1 else np.nonzero(policy)
    probabilities = np.ones(S) if policy.ndim == 1 else policy[s, a]
    return sparse.csr_array((probabilities, (s, s * A + a)), shape=(S, S * A))


def policy_steps(mdp: MDP, policy: np.ndarray) -> tuple[Matrix, Array, Array]:
    """γ P_π, what each of its rows lacks of 1, and r_π. With γ = 1, coming to rest ends the episode."""
    weights = policy_weights(mdp, policy)
    P, r, ending = mdp.gamma * (weights @ mdp.P), weights @ mdp.R.ravel(), weights @ mdp.ending.ravel()
    if mdp.gamma < 1:
        return P, (1 - mdp.gamma) + mdp.gamma * ending, r
    trapped = trapped_states(P, ends=ending > 0)
    if (endless := trapped & (r != 0)).any():
        raise ValueError(
            f"With gamma = 1 the total reward does not exist: a policy keeps returning to state "
            f"{endless.argmax()}, where its reward is {r[endless][0]:g}, and the episode never ends."
        )
    return sparse.diags_array(1.0 - trapped, format="csr") @ P, ending + trapped, r
