import pickle
from functools import reduce
from itertools import product
from operator import xor

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from messages import naming
from numpy.testing import assert_allclose

from irlc.games import alpha_beta, cfr, expectimax, exploitability, minimax, policy_value, sequence_form
from irlc.models.games import CHANCE, TurnBasedGame
from irlc.problems.turn_games import KuhnPoker, Nim, Node, TicTacToe, TreeGame

# Russell and Norvig's two-move example.
TEXTBOOK = TreeGame(Node(0, [Node(1, [3, 12, 8]), Node(1, [2, 4, 6]), Node(1, [14, 5, 2])]))
INFORMATION_SETS = [card + moves for moves in ("", "pb", "p", "b") for card in "JQK"]

trees = st.recursive(
    st.integers(-4, 4),
    lambda below: st.builds(Node, st.sampled_from([0, 1, CHANCE]), st.lists(below, min_size=1, max_size=3)),
    max_leaves=25,
)


def tree_value(node, opponent=min):
    if not isinstance(node, Node):
        return node
    return {0: max, 1: opponent, CHANCE: np.mean}[node.player](
        [tree_value(n, opponent) for n in node.children]
    )


class Lattice(TurnBasedGame):
    """Each move adds 0 to 3 to a sum, so many orders of moves meet, under different windows."""

    def __init__(self, seed):
        rng = np.random.default_rng(seed)
        self.payoffs, self.movers = rng.integers(20, size=19), rng.choice([0, 1] * 4 + [CHANCE], size=(6, 19))

    def initial_state(self):
        return 0, 0

    def player(self, state):
        return self.movers[state]

    def actions(self, state):
        return [2, 0, 3, 1]

    def next_state(self, state, action):
        return state[0] + 1, state[1] + action

    def is_terminal(self, state):
        return state[0] == 6

    def payoff(self, state):
        return self.payoffs[state[1]]


def test_the_textbook_tree():
    full, pruned, hopeful = minimax(TEXTBOOK), alpha_beta(TEXTBOOK), expectimax(TEXTBOOK)
    assert (full.value, full.action, full.nodes) == (3, 0, 13)
    assert (pruned.value, pruned.action, pruned.nodes) == (3, 0, 11)
    assert (hopeful.value, hopeful.action) == (pytest.approx(23 / 3), 0)
    assert expectimax(TEXTBOOK, opponent=lambda state: [1, 0, 0]).action == 2


@settings(derandomize=True, deadline=None, max_examples=60)
@given(trees)
def test_searches_agree_with_the_definition(root):
    game = TreeGame(root)
    assert_allclose([minimax(game).value, alpha_beta(game).value], tree_value(root), atol=1e-12)
    assert expectimax(game).value == pytest.approx(tree_value(root, np.mean), abs=1e-12)


def test_pruning_changes_nothing_when_states_recur():
    for game in map(Lattice, range(200)):
        full, pruned = minimax(game), alpha_beta(game)
        assert (pruned.value, pruned.action) == (full.value, full.action)


def test_tic_tac_toe():
    game = TicTacToe()
    full, pruned = minimax(game), alpha_beta(game)
    assert (full.value, full.nodes) == (0, 5478)  # The number of legal positions.
    assert pruned.value == 0
    assert pruned.nodes < 0.6 * full.nodes
    assert alpha_beta(game, "X........").action == 4  # Only the centre saves O.
    assert expectimax(game).value == pytest.approx(191 / 192)


def test_nim_follows_boutons_rule():
    for heaps in product(range(4), repeat=3):
        assert alpha_beta(Nim(heaps)).value == (1 if reduce(xor, heaps) else -1)


def test_a_limited_search_asks_the_heuristic_but_trusts_real_endings():
    game = TicTacToe()
    assert alpha_beta(game, depth=1, evaluate=lambda board: 0.5 * (board[4] == "X")).action == 4
    assert alpha_beta(game, "XX.OO....", depth=1, evaluate=lambda board: 0.5).value == 1


def betting(probabilities):
    return {name: {"p": 1 - p, "b": p} for name, p in zip(INFORMATION_SETS, probabilities, strict=True)}


def kuhn_equilibrium(a):
    return [a, 0, 3 * a, 0, a + 1 / 3, 1, 1 / 3, 0, 1, 0, 1 / 3, 1]


def test_uniform_play_of_kuhn_poker():
    assert policy_value(KuhnPoker(), betting([0.5] * 12)) == pytest.approx(1 / 8)
    assert exploitability(KuhnPoker(), betting([0.5] * 12)) == pytest.approx(11 / 24)


@pytest.mark.parametrize("a", [0, 0.2, 1 / 3])
def test_kuhns_equilibria_cannot_be_exploited(a):
    assert policy_value(KuhnPoker(), betting(kuhn_equilibrium(a))) == pytest.approx(-1 / 18)
    assert exploitability(KuhnPoker(), betting(kuhn_equilibrium(a))) == pytest.approx(0, abs=1e-12)


@pytest.mark.parametrize(("plus", "bound"), [(False, 2e-3), (True, 2e-4)])
def test_cfr_finds_one_of_kuhns_equilibria(plus, bound):
    policy, value, gap = cfr(KuhnPoker(), 1000, plus=plus)
    assert 0 <= gap < bound
    assert abs(value + 1 / 18) <= 2 * gap
    assert len(policy) == 12
    assert_allclose(
        [policy[name]["b"] for name in INFORMATION_SETS], kuhn_equilibrium(policy["J"]["b"]), atol=0.02
    )


def test_cfr_agrees_with_minimax_when_nothing_is_hidden():
    assert cfr(TEXTBOOK, 200).value == pytest.approx(3, abs=0.01)


def test_games_pickle():
    assert minimax(pickle.loads(pickle.dumps(TEXTBOOK))).value == 3


class Forgetful(KuhnPoker):
    def information_set(self, state):
        return self.player(state), state[self.player(state)]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: minimax(KuhnPoker()), "hides information"),
        (lambda: minimax(TEXTBOOK, depth=1), "evaluate"),
        (lambda: expectimax(TEXTBOOK, opponent=lambda state: [1, 1, 1]), "probabilities"),
        (lambda: cfr(Forgetful()), "forgotten"),
        (lambda: cfr(KuhnPoker(), 0), "iterations must be"),
        (lambda: exploitability(KuhnPoker(), {}), naming("policy", "information set")),
        (lambda: TicTacToe().next_state("X........", 0), naming("Cell 0", "free")),
        (lambda: Nim().next_state(((1, 2), 0), (0, 2)), "Cannot take"),
        (lambda: TreeGame(Node(0, [])), naming("node", "child")),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_a_tree_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(sequence_form, "MAX_NODES", 50)
    with pytest.raises(ValueError, match="more than 50 nodes"):
        cfr(KuhnPoker())
