"""The two Bellman equations that all planning rests on.

    V^π(s) = Σ_a π(a|s) Q(s, a)    and    V*(s) = max_a Q(s, a),    where
    Q(s, a) = R(s, a) + γ Σ_s' P(s'|s, a) V(s')

A policy is an action for each state, of shape (S,), or the probabilities π(a|s), of shape (S, A).
"""

import numpy as np
from numpy.typing import ArrayLike

from irlc.markov.process import Process, StateRows
from irlc.models.aliases import Array
from irlc.models.mdp import MDP


def action_values(mdp: MDP, V: ArrayLike) -> Array:
    """Q(s, a), of shape (S, A), by looking one step ahead to V. A forbidden action has Q = -inf."""
    values = np.asarray(V, dtype=float)
    if values.shape != (mdp.n_states,) or not np.isfinite(values).all():
        raise ValueError(f"V must hold a finite value for each of the {mdp.n_states} states.")
    return mdp.R + (mdp.P @ (mdp.gamma * values)).reshape(mdp.R.shape)


def process_of(mdp: MDP) -> Process:
    """The MDP as `irlc.markov` takes it, with the pair (s, a) in row s A + a."""
    rows = StateRows(np.full(mdp.n_states, mdp.n_actions))
    return Process(mdp.P, mdp.R.ravel(), mdp.ending.ravel(), mdp.gamma, rows)
