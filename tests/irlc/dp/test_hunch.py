"""The Pacman who plays by a hunch."""

import math

import numpy as np
import pytest

from irlc import dp
from irlc.problems.hunch import HunchPlayer
from irlc.problems.pacman import Pacman


def test_he_takes_the_actions_that_a_lookahead_finds_best():
    game = Pacman(9, ["oP G", " #o ", "    "])

    def hunch(distances):
        return -1 + 0.1 * len(distances) + 0.01 * distances[0]

    def estimate(y, j):
        return game.gN(y) if y < 0 else hunch(game.pellet_distances(y))

    player = HunchPlayer(game, hunch)
    for x in dp.reachable_states(game, game.start)[3]:
        assert dp.lookahead(game, x, 3, 1, estimate).action in player.best_actions(x)


def test_without_a_preference_he_wanders():
    # He steps east or stays, and then takes the win that he sees.
    game = Pacman(3, ["P o"])
    player = HunchPlayer(game, lambda distances: -0.5)
    policy = player.policy(np.random.default_rng(0))
    assert {policy(game.start, 0) for _ in range(30)} == {"east", "stay"}
    assert player.chance_of_winning() == pytest.approx(1 / 2 + 1 / 4)


@pytest.mark.parametrize(("slope", "actions"), [(1e-16, {"east", "stay"}), (1e-10, {"east"})])
def test_only_rounding_makes_a_tie(slope, actions):
    game = Pacman(3, ["P o"])
    player = HunchPlayer(game, lambda distances: -0.5 + slope * distances[0])
    assert set(player.best_actions(game.start)) == actions


@pytest.mark.parametrize("cost", [math.nan, math.inf])
def test_a_hunch_must_be_finite(cost):
    with pytest.raises(ValueError, match="finite"):
        HunchPlayer(Pacman(3, ["P o"]), lambda distances: cost).chance_of_winning()
