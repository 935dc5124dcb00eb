import pickle

import numpy as np
import pytest
from messages import naming
from numpy.testing import assert_allclose, assert_array_equal
from quantecon import markov
from scipy import sparse

from irlc import dp
from irlc.dp import _layouts
from irlc.problems.inventory import Inventory
from irlc.problems.lake import FrozenLake, random_lake
from irlc.problems.random_decision import RandomInvariantModel

pytestmark = pytest.mark.filterwarnings("ignore:infinite horizon")

# Between them, these use every layout of the backup and every storage of P.
MODELS = {
    "tiny": lambda rng: RandomInvariantModel(0, rng),
    "few ragged actions": lambda rng: RandomInvariantModel(0, rng, states=600, actions=4),
    "one action": lambda rng: RandomInvariantModel(0, rng, states=300, actions=1),
    "many actions": lambda rng: RandomInvariantModel(0, rng, states=40, actions=200, outcomes=2),
    "repeated rows": lambda rng: Inventory(0, 60, {0: 0.5, 7: 0.25, 20: 0.25}),
    "small grid": lambda rng: FrozenLake(0, random_lake(5, 4, rng)),
    "grid": lambda rng: FrozenLake(0, random_lake(20, 30, rng), step_cost=0.01),
    "stencil": lambda rng: FrozenLake(0, random_lake(130, 140, rng), step_cost=0.01, slip=0.3),
    "too irregular for a stencil": lambda rng: FrozenLake(0, random_lake(70, 80, rng, holes=0.5)),
}


@pytest.fixture(autouse=True, params=[0, np.inf], ids=["laid out", "plain"])
def both_forms(request, monkeypatch):
    monkeypatch.setattr(_layouts, "WORTHWHILE", request.param)


def with_costs(table, g, gN):
    return dp.Table(table.P, g, np.diff(table.first_row), gN)


@pytest.fixture(params=MODELS, scope="module")
def table(request):
    rng = np.random.default_rng(0)
    table = dp.tabulate(MODELS[request.param](rng)).table
    return with_costs(table, table.g, rng.normal(size=len(table.gN)))


@pytest.mark.parametrize("infinite", [False, True])
def test_each_layout_gives_the_plain_backup(table, infinite):
    gN = np.where(np.arange(len(table.gN)) % 7 == 0, np.inf, table.gN) if infinite else table.gN
    J, _ = dp.backward_induction(with_costs(table, table.g, gN), 1)
    assert_allclose(J[0], table.backup(gN)[0], atol=1e-12)


def check_policy(table, solution, discount=1.0):
    for J_k, mu_k, J_next in zip(solution.J, solution.mu, solution.J[1:], strict=False):
        assert ((mu_k >= 0) & (mu_k < np.diff(table.first_row))).all()
        Q = table.g + discount * (table.P @ J_next)
        assert_allclose(Q[table.first_row[:-1] + mu_k], J_k, atol=1e-12)


def test_matches_quantecon(table):
    discount = 0.7
    action = np.arange(len(table.g)) - table.first_row[table.row_state]
    peer = markov.DiscreteDP(-table.g, sparse.csr_matrix(table.P), discount, table.row_state, action)
    solution = dp.backward_induction(table, 4, discount)
    assert_allclose(solution.J, -markov.backward_induction(peer, 4, -table.gN)[0], atol=1e-12)
    check_policy(table, solution, discount)


@pytest.mark.parametrize("where", ["g", "gN", "last action"])
def test_infinite_costs_spread_without_nan(table, where):
    rng = np.random.default_rng(1)
    g, gN = table.g.copy(), table.gN.copy()
    if where == "last action":
        g[table.first_row[1:] - 1] = np.inf
    else:
        costs = {"g": g, "gN": gN}[where]
        costs[rng.random(len(costs)) < 0.2] = np.inf
    solution = dp.backward_induction(with_costs(table, g, gN), 3)
    expected = gN
    for _ in range(3):
        expected = np.minimum.reduceat(g + table.P @ expected, table.first_row[:-1])
    assert_allclose(solution.J[0], expected, atol=1e-12)
    check_policy(with_costs(table, g, gN), solution)


def test_the_first_of_tied_actions_wins(table):
    assert not dp.backward_induction(with_costs(table, 0 * table.g, None), 2).mu.any()


def test_pickles(table):
    copy = pickle.loads(pickle.dumps(table))
    assert_array_equal(dp.backward_induction(copy, 2).J, dp.backward_induction(table, 2).J)


@pytest.mark.parametrize("actions", [127, 128, 129, 300])
def test_the_last_of_many_actions_can_be_chosen(actions):
    table = dp.Table(np.ones((actions, 1)), -np.arange(actions), [actions])
    assert dp.backward_induction(table, 1).mu[0, 0] == actions - 1


def test_rows_that_differ_by_less_than_rounding_are_not_merged():
    rows = np.tile(np.eye(200)[:1], (200, 1))
    rows[1, 1] = 1e-30
    gN = np.r_[0, np.inf, np.zeros(198)]
    assert dp.backward_induction(dp.Table(rows, np.zeros(200), [1] * 200, gN), 1).J[0, :3].tolist() == [
        0,
        np.inf,
        0,
    ]


@pytest.mark.parametrize("form", [np.array, sparse.coo_array])
def test_from_actions(form):
    """Machine replacement: running a worn machine costs 3, and a new one costs 5."""
    run, replace = [[0.5, 0.5], [0, 1]], [[0, 0], [1, 0]]
    table = dp.Table.from_actions([form(np.array(run)), form(np.array(replace))], [[0, np.inf], [3, 5]])
    J, mu = dp.backward_induction(table, 3)
    assert_allclose(J, [[3.25, 6.5], [1.5, 5], [0, 3], [0, 0]])
    assert mu.tolist() == [[0, 1], [0, 1], [0, 0]]


def test_keeps_its_own_copies():
    P, g = sparse.csr_array(np.eye(2)), np.ones(2)
    table = dp.Table(P, g, [1, 1])
    P.data[:], g[:] = 7, 7
    assert dp.backward_induction(table, 2).J[0].tolist() == [2, 2]
    with pytest.raises(ValueError, match="read-only"):
        table.g[0] = 0


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"P": [[1, 0], [0.5, 0.4]]}, "state 1, action 0 sum to 0.9"),
        ({"P": [[1, 0], [0, 0]]}, "sum to 0"),
        ({"P": [[1, 0], [1.5, -0.5]]}, "negative"),
        ({"P": [[1, 0], [np.nan, 1]]}, "NaN"),
        ({"P": np.eye(3)}, naming("P", "(2, 2)", "(3, 3)")),
        ({"g": [[0], [0]]}, "g has shape"),
        ({"g": [0, np.nan]}, "NaN"),
        ({"gN": [0, -np.inf]}, "-inf"),
        ({"gN": [0]}, "gN has shape"),
        ({"action_count": [2, 0]}, "1 or more"),
        ({"action_count": [1.0, 1.0]}, "whole number"),
    ],
)
def test_bad_tables(change, message):
    with pytest.raises(ValueError, match=message):
        dp.Table(**{"P": np.eye(2), "g": [0, 0], "action_count": [1, 1]} | change)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda table: dp.backward_induction(table, -1), naming("N", -1)),
        (lambda table: dp.backward_induction(table, 2.5), naming("N", 2.5)),
        (lambda table: dp.backward_induction(table, 10**9), "solve_stationary"),
        (lambda table: dp.backward_induction(table, 1, discount=1.1), "discount"),
        (lambda table: dp.Table.from_actions([np.eye(2)], np.zeros((1, 2))), "m matrices"),
    ],
)
def test_bad_arguments(call, message):
    with pytest.raises(ValueError, match=message):
        call(dp.Table(np.eye(2), [0, 0], [1, 1]))
