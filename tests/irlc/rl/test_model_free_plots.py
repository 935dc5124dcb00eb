import matplotlib.pyplot as plt
import numpy as np
import pytest

from irlc.plots.cliff import FilmedCliff
from irlc.plots.random_walk import animate_race, plot_step_sizes, sample_walks
from irlc.problems.random_walk import RandomWalk


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


def test_the_race_shows_each_walk_and_the_values_after_it():
    walk = RandomWalk(3)
    walks, tables = sample_walks(walk, 2, seed=0), np.arange(15).reshape(3, 5)
    assert all(states[-1] in (0, 4) and sum(rewards) == (states[-1] == 4) for states, rewards in walks)
    race = animate_race(walks, {"TD": tables}, walk.true_values)
    race.draw(0)
    top, bottom = race.figure.axes
    assert list(top.lines[0].get_xdata()) == walks[0][0]
    assert list(bottom.lines[1].get_ydata()) == [6, 7, 8]
    with pytest.raises(ValueError, match="tables of TD"):
        animate_race(walks, {"TD": tables[1:]}, walk.true_values)


def test_each_method_gets_its_mean_error():
    ax = plot_step_sizes(np.arange(12).reshape(2, 2, 3), ["TD", "MC"], [0.1, 0.5, 1])
    assert [list(line.get_ydata()) for line in ax.lines] == [[3, 4, 5], [6, 7, 8]]
    with pytest.raises(ValueError, match="shape"):
        plot_step_sizes(np.zeros((2, 3, 2)), ["TD", "MC"], [0.1, 0.5, 1])


def test_the_cliff_is_coloured_by_the_values_that_were_shown():
    cliff = FilmedCliff()
    cliff.reset()
    cliff.step(cliff.greedy(np.array([-2.0, -5.0, -3.0, -4.0])))
    film = cliff.film([1])
    (ax,) = film.figure.axes
    assert film.frames == 2
    assert ax.images[0].get_array()[3, 0] == -2
    assert ax.lines[-1].get_xydata().tolist() == [[0, 2]]
    with pytest.raises(ValueError, match="1 episodes"):
        cliff.film([2])
