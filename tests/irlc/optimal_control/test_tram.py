import matplotlib.pyplot as plt
import numpy as np
import pytest

from irlc.control import MPC
from irlc.models.rounded_weights import semidefinite
from irlc.plots.docking import animate_docking
from irlc.plots.tram import animate_ride
from irlc.problems.bounded_linear import ImperfectPlant, trolley
from irlc.problems.tram import Tram

TRAM = Tram(distance=100, acceleration=1, horizon=3)
TUNING = {"Q": [[1, 2], [2, 5]], "R": 0.5, "QN": [[3, 1], [1, 9]], "max_speed": 6}


def bang_bang(x):
    return np.array([9.0 if x[0] < -50 else -9.0])


def test_full_power_and_full_braking_is_the_fastest_ride():
    ride = TRAM.ride(bang_bang)
    assert (ride.arrival, ride.overshoot) == (TRAM.fastest, 0) == (20, 0)


def test_a_tram_that_never_brakes_never_arrives():
    ride = TRAM.ride(lambda x: np.ones(1))
    assert (ride.arrival, ride.overshoot) == (np.inf, 50**2 / 2 - 100)


@pytest.mark.parametrize("max_speed", [6, np.inf])
@pytest.mark.parametrize("R", [0.5, 1e-7])
def test_the_autopilot_is_mpc(max_speed, R):
    Q, _, QN, _ = TUNING.values()
    speed_limit = [-np.inf, -max_speed], [np.inf, max_speed]
    mpc = MPC(trolley().A, trolley().B, Q, R, 3, QN=QN, u_bound=(-1, 1), x_bound=speed_limit)
    np.testing.assert_allclose(
        TRAM.ride(TRAM.autopilot(Q, R, QN, max_speed)).xx, TRAM.ride(mpc).xx, atol=1e-6
    )


def test_an_imperfect_plant_has_a_wind_and_a_weak_motor():
    plant = ImperfectPlant(trolley(), wind=np.array([0.0, 0.1]))
    np.testing.assert_allclose(plant(np.array([1, 2]), [1]), [3.4, 2.9])


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"Q": -np.eye(2)}, "Q must be positive semidefinite"),
        ({"QN": np.tri(2)}, "QN must be symmetric"),
        ({"R": 1e-12}, "R must be at least"),
        ({"max_speed": np.nan}, "speed limit"),
        ({"max_speed": None}, "speed limit"),
    ],
)
def test_a_bad_tuning_is_named(change, cause):
    with pytest.raises(ValueError, match=cause):
        TRAM.autopilot(**TUNING | change)


def test_a_square_in_single_precision_counts_as_semidefinite():
    for c in np.random.default_rng(0).normal(size=(20, 3)).astype(np.float32):
        W = semidefinite("Q", np.outer(c, c), 3)
        np.testing.assert_allclose(W, np.outer(c, c), atol=1e-5)
        assert np.linalg.eigvalsh(W)[0] > -1e-14


def test_the_film_follows_the_tram():
    film = animate_ride(TRAM, TRAM.ride(bang_bang))
    film.draw(10)
    assert (film.frames, film.figure.axes[0].lines[-1].get_xdata()) == (21, [-50])
    plt.close("all")


def test_the_docking_film_marks_a_crash():
    xx = np.array([[-2, 1, 1, 0], [-1, 1, 1, 0], [1, 1, 3, 0]])
    film = animate_docking({"too fast": (xx, [[0, 0], [2, 0]])})
    capsule = film.figure.axes[0].lines[-1]
    assert capsule.get_marker() == "X"
    film.draw(1)
    assert (capsule.get_marker(), capsule.get_xydata().tolist()) == ("o", [[-2, 1], [-1, 1]])
    plt.close("all")
