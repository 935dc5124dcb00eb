import pickle

import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from messages import naming
from numpy.testing import assert_allclose
from scipy import sparse

from irlc.models.agent import FixedPolicy
from irlc.models.mdp import MDP
from irlc.models.training import train
from irlc.problems.gambler import Gambler
from irlc.problems.gridworld import Gridworld, JumpGridworld
from irlc.rl.planning import solve_mdp

P = np.array([[[0.5, 0.5], [1, 0]], [[0, 1], [0.25, 0.75]]])
R = np.array([[1.0, 2], [3, 4]])


def test_the_forms_of_P_and_R_agree():
    rows = P.reshape(4, 2)
    for form in (P, P.tolist(), rows, sparse.csr_matrix(rows), sparse.coo_array(rows), P.astype("float32")):
        assert_allclose(MDP(form, R, 0.9).P, rows)
    assert_allclose(MDP(P, np.tile([4, 8], (2, 2, 1)), 0.9).R, [[6, 4], [8, 7]])


def test_terminal_states_end_the_episode_and_leave_the_arguments_alone():
    rows, rewards = sparse.csr_array(P.reshape(4, 2)), R.copy()
    mdp = pickle.loads(pickle.dumps(MDP(rows, rewards, 1, terminal=[1])))
    assert_allclose(mdp.P, [[0.5, 0], [1, 0], [0, 0], [0, 0]])
    assert_allclose(mdp.ending, [[0.5, 0], [1, 1]])
    assert_allclose(mdp.R, [[1, 2], [0, 0]])
    assert mdp.terminal.tolist() == [False, True]
    assert_allclose(rows.toarray(), P.reshape(4, 2))
    assert_allclose(rewards, R)


def test_a_large_model_is_checked_and_pruned_like_a_small_one():
    ring = np.roll(np.eye(300), 1, axis=1)[:, None]
    mdp = MDP(ring, 2 * ring, 1, terminal=[299])
    assert sparse.issparse(mdp.P)
    assert_allclose(solve_mdp(mdp).V, 2 * np.arange(300)[::-1])
    ring[7, 0, :2] = -1, 1
    with pytest.raises(ValueError, match=r"non-negative.*state 7"):
        MDP(ring, np.ones((300, 1)), 0.5)


def test_an_absorbing_state_is_terminal_only_without_reward():
    absorbing = [[[0, 1]], [[0, 1]]]
    assert MDP(absorbing, [[1], [0]], 0.5).terminal.tolist() == [False, True]
    assert_allclose(solve_mdp(MDP(absorbing, [[1], [1]], 0.5)).V, [2, 2])


def test_a_table_merges_repeats_and_forbids_missing_actions():
    table = {
        0: {1: [(0.25, 1, 4, False), (0.25, 1, 0, False), (0.5, 0, 2, True)]},
        1: {0: [(1, 0, -1, False)]},
    }
    mdp = MDP.from_table(table, 1)
    assert_allclose(mdp.R, [[-np.inf, 2], [-1, -np.inf]])
    assert_allclose(mdp.P, [[0, 0], [0, 0.5], [1, 0], [0, 0]])
    assert_allclose(solve_mdp(mdp).V, [3, 2])


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: MDP(P, R, 1.1), "gamma"),
        (lambda: MDP(P, R, np.nan), "gamma"),
        (lambda: MDP(P, R[0], 1), "^R .*shape"),
        (lambda: MDP(P[:1], R, 1), "^P .*shape"),
        (lambda: MDP(0.9 * P, R, 1), naming("probabilities", "state 0", "action 0")),
        (lambda: MDP(np.nan * P, R, 1), "probabilities"),
        (lambda: MDP(2 * P - 0.5, R, 1), "non-negative.*state 0, action 1"),
        (lambda: MDP(P, [[0, 0], [np.nan, 0]], 1), "finite.*state 1, action 0"),
        (lambda: MDP(P, [[0, 0], [-np.inf, -np.inf]], 1), naming("State 1", "action")),
        (lambda: MDP(P, R, 1, terminal=[2]), naming("terminal", "states")),
        (lambda: MDP(P, R, 1, terminal=[False, True]), naming("terminal", "states")),
        (lambda: MDP.from_table({}, 1), naming("table", "states")),
        (lambda: MDP.from_table({0: {1: [(1, 0, 0, True)]}}, 1), naming("actions", "[1]")),
        (lambda: MDP.from_table({0: {0: [(1, 1, 0, True)]}}, 1), "unknown state"),
        (lambda: MDP.from_table({0: {0: [(1, 0, np.inf, True)]}}, 1), naming("reward", "range")),
        (lambda: MDP.from_table({0: {0: []}}, 1), "probabilities"),
        (lambda: Gambler(p_heads=2), "p_heads"),
        (lambda: Gambler(goal=10**6), "goal"),
        (lambda: Gridworld(0, 3), "height"),
        (lambda: Gridworld(10**5, 10**5), "at most"),
        (lambda: Gridworld(terminal=[16]), "terminal cells"),
    ],
)
def test_bad_input_is_named(build, message):
    with pytest.raises(ValueError, match=message):
        build()


@pytest.mark.parametrize("make", [Gambler, Gridworld, JumpGridworld])
def test_environments_pass_gymnasiums_checker(make):
    check_env(pickle.loads(pickle.dumps(make())), skip_render_check=True)


@pytest.mark.parametrize("env", [Gambler(0.4, 20), Gridworld(3, 5, terminal=[7])])
def test_playing_the_plan_earns_its_value(env):
    plan = solve_mdp(MDP.from_table(env.P, 1))
    returns = train(env, FixedPolicy(plan.policy.__getitem__), episodes=4000, seed=0).returns
    assert returns.mean() == pytest.approx(env.initial_state_distrib @ plan.V, abs=4 * returns.std() / 63)
