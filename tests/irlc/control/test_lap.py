import matplotlib.pyplot as plt
import numpy as np
import pytest
from numpy.testing import assert_allclose

from irlc import ControlEnv
from irlc.plots.driving import animate_lap
from irlc.problems.car import Car, Track
from irlc.problems.lap import drive_lap

SMALL = Track(straight=5, radius=2)


def swerving(x, t):
    """Straight at first, and later beyond the limits of both controls."""
    return 0.8 * np.sin(3 * t), 4 * np.cos(2 * t) - 0.1 * x[3]


@pytest.mark.parametrize("drag", [0, 0.1, 2])
def test_a_lap_is_what_the_general_solver_gives(drag):
    car = Car(wheelbase=3, drag=drag)
    lap = drive_lap(car, SMALL, 10, swerving, offset=-0.3, dt=0.1)
    expected = ControlEnv(car, 0.1, tF=2.3).run(swerving, [0, -0.3, 0, 8])
    for actual_part, expected_part in zip(lap, expected, strict=True):
        assert_allclose(actual_part, expected_part, atol=1e-8)


def test_bad_input_is_named():
    with pytest.raises(ValueError, match="speed"):
        drive_lap(Car(), SMALL, 0, swerving)
    with pytest.raises(ValueError, match=r"control.*nan"):
        drive_lap(Car(), SMALL, 10, lambda x, t: (np.nan, 0))


def test_the_film_shows_the_car_where_it_is():
    car = Car()
    lap = drive_lap(car, SMALL, 10, swerving)
    film = animate_lap(lap, car, SMALL, frames=3)
    for frame, (east, north, heading, _) in ((0, lap.xx[0]), (2, lap.xx[-1])):
        trail, body, *_ = film.draw(frame)
        assert_allclose(trail.get_xydata()[-1], [east, north])
        assert body.get_path().contains_point(
            (east + car.wheelbase * np.cos(heading), north + car.wheelbase * np.sin(heading))
        )
    plt.close(film.figure)
