"""What the films of Pacman and the taxi show, and the parts of the problems that they and the designs use."""

import math

import matplotlib.pyplot as plt
import numpy as np
import pytest

from irlc import dp
from irlc.plots.pacman import animate_games
from irlc.plots.taxi import animate_shift
from irlc.problems.lake import SMALL_LAKE, FrozenLake
from irlc.problems.pacman import Pacman
from irlc.problems.priced_lake import PricedLake


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


@pytest.mark.parametrize(
    ("board", "action", "column", "pellets", "ending"),
    [("P o", "east", 2, 0, "wins"), ("oP G", "stay", 1, 1, "caught"), ("Po", "stay", 0, 1, "up")],
)
def test_pacman_plays_to_the_end(board, action, column, pellets, ending):
    film = animate_games(Pacman(3, [board]), lambda x, k: action, np.random.default_rng(0))
    ax = film.figure.axes[0]
    assert tuple(ax.patches[0].center) == (column, 0)
    assert len(ax.lines[-1].get_xdata()) == pellets
    assert ax.texts[0].get_text().endswith(ending)
    film.draw(0)
    assert tuple(ax.patches[0].center) == (board.index("P"), 0)


def test_pacman_cannot_walk_into_a_wall():
    with pytest.raises(ValueError, match="north"):
        animate_games(Pacman(3, ["Po"]), lambda x, k: "north", np.random.default_rng(0))


def test_the_scene_after_a_round_is_that_of_the_next_state():
    game = Pacman(3)
    for x in dp.reachable_states(game, game.start)[2] - {-1, -2}:
        for u in game.A(x, 0):
            for w in game.P(x, u, 0):
                if (y := game.f(x, u, w, 0)) >= 0:
                    assert game.scene_after(x, u, w) == game.scene(y)


def test_pellet_distances_go_round_walls():
    game = Pacman(1, ["P#o#o", " # ##", "o  ##"])
    assert game.pellet_distances(game.start) == (2, 6, math.inf)


def test_the_taxi_draws_its_battery_up_to_the_present():
    film = animate_shift([0.5, 0.9], [1, 2], 10, [4, 8, 5], ["charge", "drive"])
    first, second = film.figure.axes[1].lines[:2]
    assert second.get_xydata().tolist() == [[1, 8], [2, 5]]
    film.draw(film.frames // 4)
    assert first.get_xydata().tolist() == [[0, 4], [0.5, 6]]
    assert len(second.get_xdata()) == 0


@pytest.mark.parametrize(("states", "action", "cause"), [([4], "wait", "states"), ([4, 4], "fly", "fly")])
def test_a_shift_that_makes_no_sense_is_refused(states, action, cause):
    with pytest.raises(ValueError, match=cause):
        animate_shift([0.5], [1], 10, states, [action])


def test_to_charge_for_every_failure_is_to_pay_for_success():
    costs = [(0, 1)] * 9 + [(1, 1)]
    failure = dp.solve(PricedLake(SMALL_LAKE, 0.3, costs)).J[0][0]
    assert failure == pytest.approx(1 + dp.solve(FrozenLake(10, slip=0.3)).J[0][0])


@pytest.mark.parametrize("costs", [[(1, math.nan)], [(1, 2, 3)], [1]])
def test_a_priced_lake_needs_pairs_of_finite_costs(costs):
    with pytest.raises(ValueError, match="pair"):
        PricedLake(SMALL_LAKE, 0.3, costs)
