import matplotlib.pyplot as plt
import numpy as np
import pytest

from irlc.models.mdp import MDP
from irlc.plots.planning import animate_policy, animate_sweeps
from irlc.problems.thin_ice import ThinIce, checked_rewards
from irlc.rl import solve_mdp


def solved(risk):
    pond = ThinIce(4, risk, step=-1, fall=-50, goal=7)
    return pond, solve_mdp(MDP.from_table(pond.P, gamma=1))


@pytest.mark.parametrize(("risk", "value"), [(0, -2 + 7), (0.05, 0.95 * 5 - 0.05 * 51), (0.5, -6 + 7)])
def test_the_start_is_worth_the_better_way(risk, value):
    assert solved(risk)[1].V[0] == pytest.approx(value)


@pytest.mark.parametrize(
    ("design", "cause"),
    [(None, "four"), ((1, 2, 3), "four"), ((0, np.inf, 1, 0.9), "finite"), ((0, 0, 1, 1), "gamma")],
)
def test_a_bad_design_is_named(design, cause):
    with pytest.raises(ValueError, match=cause):
        checked_rewards(design)


def test_an_odd_detour_is_refused():
    with pytest.raises(ValueError, match="even"):
        ThinIce(5, 0.1, -1, -1, 0)


def walked(film):
    """The square of the walker in each frame."""
    squares = []
    for k in range(film.frames):
        film.draw(k)
        ((column, row),) = film.figure.axes[0].lines[-1].get_xydata()
        squares.append(3 * row + column)
    plt.close(film.figure)
    return squares


@pytest.mark.parametrize(("risk", "squares"), [(0, [0, 3, 6]), (1, [0, 1, 2, 5, 8, 7, 6])])
def test_a_policy_walks_to_its_end(risk, squares):
    pond, plan = solved(risk)
    assert walked(animate_policy(pond, plan.policy, pond.tiles)) == squares


def test_the_walker_waits_for_the_sweeps():
    pond, plan = solved(0)
    assert walked(animate_sweeps({0: np.zeros(9), 9: plan.V}, pond, plan.policy, pond.tiles)) == [
        0,
        0,
        0,
        3,
        6,
    ]
