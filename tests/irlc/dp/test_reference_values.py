"""The figures of the lecture and of independent solvers."""

import json
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

from irlc import dp
from irlc.problems.inventory import Inventory
from irlc.problems.lake import DOWN, FrozenLake
from irlc.problems.pacman import Pacman

REFERENCE = json.loads(Path(__file__).with_name("reference.json").read_text())
OVER = -1


def on_squares(J):
    return [J[x] for x in range(16)]


def test_inventory():
    J, mu = dp.solve(Inventory())
    assert_allclose([list(J_k.values()) for J_k in J], REFERENCE["inventory"]["J"], atol=1e-12)
    assert [list(mu_k.values()) for mu_k in mu] == REFERENCE["inventory"]["policy"]


def test_lake_values_and_tied_actions():
    lake = FrozenLake(100)
    (J, mu), Q = dp.solve(lake), dp.action_values(lake)
    for steps, expected in REFERENCE["lake"]["J"].items():
        assert_allclose(on_squares(J[100 - int(steps)]), expected, atol=1e-12)
    for steps, expected in REFERENCE["lake"]["optimal_actions"].items():
        k = 100 - int(steps)
        assert [dp.best_actions(Q[k][x]) for x in range(16)] == expected
        assert all(mu[k][x] in expected[x] for x in range(16))


class PaysAtTheEnd(FrozenLake):
    def g(self, x, u, w, k):
        return 0 if self.letters[x] in "HG" else self.step_cost

    def gN(self, x):
        return -(x == 15)


class PaysOnLeaving(FrozenLake):
    def S(self, k):
        return range(OVER, 16)

    def f(self, x, u, w, k):
        return OVER if x == OVER or self.letters[x] in "HG" else super().f(x, u, w, k)

    def g(self, x, u, w, k):
        return 0 if x == OVER else {"H": 0, "G": -1}.get(self.letters[x], self.step_cost)


@pytest.mark.parametrize("step_cost", [0, 0.0001])
@pytest.mark.parametrize(("name", "kind"), [("paid_on_exit", PaysOnLeaving), ("terminal_cost", PaysAtTheEnd)])
def test_every_reading_of_the_quiz(name, kind, step_cost):
    expected, lake = REFERENCE["quiz"][f"{name}_c={step_cost}"], kind(40, step_cost=step_cost)
    J, mu = dp.solve(lake)
    for k in (0, 35, 36):
        assert_allclose(on_squares(J[k]), expected[f"J_{k}"], atol=1e-12)
    assert_allclose(list(dp.action_values(lake)[35][14].values()), expected["Q_35_square_14"], atol=1e-12)
    assert mu[35][14] == DOWN


@pytest.mark.parametrize("discount", [0.9, 0.99])
def test_discounted_lake(discount):
    expected = REFERENCE["discounted_lake"][f"gamma={discount}"]
    J, mu, _ = dp.solve_stationary(FrozenLake(0), discount=discount, tolerance=1e-11)
    assert_allclose(on_squares(J), np.negative(expected["V"]), atol=1e-10)
    assert all(mu[x] in expected["optimal_actions"][x] for x in range(16))


@pytest.mark.parametrize("N", [1, 2, 3, 4, 6, 8, 20])
def test_pacman_table(N):
    game = Pacman(N)
    J = dp.solve(game, game.start).J
    assert -J[0][game.start] == pytest.approx(REFERENCE["pacman"][str(N)][0], abs=1e-12)
    assert [len(J_k) for J_k in J[1:]] == [REFERENCE["pacman"][str(k)][1] for k in range(1, N + 1)]
