import math
import pickle

import numpy as np
import pytest
from gymnasium.envs.toy_text import FrozenLakeEnv
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from messages import naming
from numpy.testing import assert_allclose
from pytest import approx
from scipy.sparse.csgraph import shortest_path

from irlc import dp
from irlc.models.errors import InfeasibleError
from irlc.problems.inventory import Inventory
from irlc.problems.lake import LARGE_LAKE, FrozenLake, random_lake
from irlc.problems.pacman import LOST, WON, Pacman
from irlc.problems.random_decision import RandomModel, RandomPolicy
from irlc.problems.shortest_path import ShortestPath


class LakeOneByOne(FrozenLake):
    transitions = None


class PacmanOneByOne(Pacman):
    transitions = None


@pytest.mark.parametrize("kind", [FrozenLake, LakeOneByOne])
@pytest.mark.parametrize("tiles", [LARGE_LAKE, ("FFHFG", "FSFFH", "GFFFF"), ("F", "S", "G")])
@pytest.mark.parametrize("slip", [0, 0.2, 2 / 3])
def test_the_lake_is_gymnasiums(kind, tiles, slip):
    env = FrozenLakeEnv(
        desc=[list(row) for row in tiles], success_rate=1 - slip, reward_schedule=(0.99, -0.01, -0.01)
    )
    table = dp.tabulate(kind(0, tiles, step_cost=0.01, slip=slip)).table
    P, g = np.zeros(table.P.shape), np.zeros(len(table.g))
    for row in range(len(g)):
        for p, y, reward, _ in env.P[row // 4][row % 4]:
            P[row, y] += p
            g[row] -= p * reward
    assert_allclose(table.P.toarray(), P, atol=1e-15)
    assert_allclose(table.g, g, atol=1e-15)


@pytest.mark.parametrize("shape", [(1, 2), (6, 1), (5, 8)])
def test_a_random_lake_can_be_crossed(shape):
    lake = FrozenLake(sum(shape) - 2, random_lake(*shape, np.random.default_rng(0), holes=1), slip=0)
    assert lake.shape == shape
    assert dp.solve(lake).J[0][lake.start] == -1


def test_shortest_paths_match_scipy():
    rng = np.random.default_rng(0)
    lengths = rng.uniform(1, 9, (40, 40)) * (rng.random((40, 40)) < 0.06)
    model = ShortestPath({(x, y): lengths[x, y] for x, y in np.argwhere(lengths).tolist()}, target=0)
    expected = shortest_path(lengths)[:, 0]
    assert np.isinf(expected).any()
    assert dict(dp.solve(model).J[0]) == approx({x: expected[x] for x in model.S(0)})


def test_a_path_has_at_most_N_edges():
    edges = {("a", "b"): 4, ("b", "c"): -3, ("c", "d"): 1, ("a", "c"): 2}
    assert [dp.solve(ShortestPath(edges, "d", N), "a").J[0]["a"] for N in (2, 3, 9)] == [3, 2, 2]
    with pytest.raises(InfeasibleError):
        dp.solve(ShortestPath(edges, "d", 1), "a")


def test_one_hub_does_not_pad_every_state():
    edges = {(0, x): x for x in range(1, 30_000)} | {(x, -1): 1 / x for x in range(1, 30_000)}
    assert dp.solve(ShortestPath(edges, -1, N=2)).J[0][0] == 2


def check_both_forms_agree(N, board):
    start = Pacman(N, board).start
    fast, slow = dp.solve(Pacman(N, board), start), dp.solve(PacmanOneByOne(N, board), start)
    assert [dict(J_k) for J_k in fast.J] == [approx(dict(J_k)) for J_k in slow.J]


@settings(derandomize=True, deadline=None, max_examples=40, database=None)
@given(st.permutations("Poo##G  "), st.sampled_from([" ", "G"]))
def test_pacman_in_bulk_and_one_by_one(cells, extra):
    text = "".join(cells) + extra
    board = [text[:3], text[3:6], text[6:]]
    try:
        Pacman(0, board)
    except ValueError:
        assume(False)
    check_both_forms_agree(5, board)


def test_pacman_on_a_board_too_large_for_64_bits():
    board = ["PoGoooooooooooooooooooooooooooooooG", "o" * 35]
    game = Pacman(3, board)
    assert game.start > 2**64
    check_both_forms_agree(3, board)


def outcomes(game, x, u):
    return {game.f(x, u, w, 0): p for w, p in game.P(x, u, 0).items()}


@pytest.mark.parametrize(
    ("board", "u", "result"),
    [("Po G", "east", WON), ("oPG ", "east", LOST), ("oP G", "east", LOST), ("oPG", "stay", LOST)],
)
def test_a_round_of_pacman(board, u, result):
    game = Pacman(1, [board])
    assert set(outcomes(game, game.start, u)) == {result}


def test_the_last_pellet_wins_even_under_a_ghost():
    game = Pacman(2, ["PoG"])
    (x,) = outcomes(game, game.start, "stay")
    assert game.draw(x) == ["PG "]
    assert set(outcomes(game, x, "east")) == {WON}


def test_ghosts_turn_back_only_in_a_dead_end():
    game = Pacman(4, ["Po#G  "])
    x, seen = game.start, []
    for _ in range(4):
        (x,) = outcomes(game, x, "stay")
        seen += game.draw(x)
    assert seen == ["Po# G ", "Po#  G", "Po# G ", "Po#G  "]


def test_pacman_pickles_without_its_cache():
    game = Pacman(4)
    fresh = pickle.dumps(game)
    dp.solve_robust(game, game.start)
    assert pickle.dumps(game) == fresh
    assert pickle.loads(fresh).draw(game.start) == list(game.board)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: FrozenLake(-1), naming("N", -1)),
        (lambda: FrozenLake(1, "SFG"), naming("map", "rows")),
        (lambda: FrozenLake(1, ["SF", "G"]), "one length"),
        (lambda: FrozenLake(1, []), naming("map", "rows")),
        (lambda: FrozenLake(1, ["SXG"]), "'X'"),
        (lambda: FrozenLake(1, ["FG"]), "one start"),
        (lambda: FrozenLake(1, slip=2), "between 0 and 1"),
        (lambda: FrozenLake(1, step_cost=math.nan), "finite"),
        (lambda: random_lake(1, 1, np.random.default_rng(0)), "no room"),
        (lambda: random_lake(2, 2, np.random.default_rng(0), holes=10), "between 0 and 1"),
        (lambda: Inventory(capacity=-1), "whole numbers"),
        (lambda: Inventory(demand={0.5: 1}), "whole numbers"),
        (lambda: ShortestPath({(0, 1): 1}, 2), "target 2"),
        (lambda: Pacman(1, ["P.G"]), r"'\.'"),
        (lambda: Pacman(1, ["P G"]), "one pellet"),
        (lambda: Pacman(1, ["PoGGGGGGG"]), "at most 6"),
        (lambda: Pacman(1, ["Po#G"]), "walled in"),
        (lambda: Pacman(1).draw(WON), "over"),
        (lambda: RandomModel(1, np.random.default_rng(0), actions=0), naming("actions", 0)),
    ],
)
def test_bad_problems(make, message):
    with pytest.raises(ValueError, match=message):
        make()


def test_a_random_policy_keeps_to_its_choices_among_the_available_actions():
    rng = np.random.default_rng(0)
    model = RandomModel(6, rng)
    policy, pairs = RandomPolicy(model, rng), [(x, k) for k in range(model.N) for x in model.S(k)]
    chosen = [policy(x, k) for x, k in pairs]
    assert all(u in model.A(x, k) for u, (x, k) in zip(chosen, pairs, strict=True))
    assert len(set(chosen)) > 1
    assert chosen == [policy(x, k) for x, k in pairs]


def test_pellet_distances_do_not_depend_on_earlier_questions():
    game = Pacman(4, ["oP G", " #o ", "o   "])
    for x in set().union(*dp.reachable_states(game, game.start)) - {WON, LOST}:
        assert game.pellet_distances(x) == Pacman(4, game.board).pellet_distances(x)
