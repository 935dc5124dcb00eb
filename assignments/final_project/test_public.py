from itertools import pairwise
from numbers import Integral

import dispatcher
import numpy as np
import pilot
import pytest
from scoring import PRACTICE, flight_time, mean_fare, score, shifts_in

from grader import Goal, assert_close, assert_meets, measure, once
from irlc.problems.delivery import (
    BATTERY,
    DEPOT,
    G,
    Stop,
    autopilot_job,
    autopilot_shift,
    fly_route,
    limited,
    random_towns,
    shift_job,
    step,
)
from irlc.problems.fleet import Fleet

TOWN = next(iter(PRACTICE))
side_by_side = pytest.mark.hint(
    "The towns are flown side by side. If your agent does better alone, keep all its state in `self`."
)


def fleet_of(make_agent, student, monkeypatch):
    """Made through the student's module, so that it lives in their process, beside the agents."""
    monkeypatch.setattr(student, "fleet_of_the_tests", Fleet, raising=False)
    return student.fleet_of_the_tests(make_agent)


def check_speed(fleet):
    seconds = fleet.seconds_used()
    assert seconds <= 15, (
        f"Your code used {seconds:.0f} s of processor time here, and may use 15 s. "
        "The hidden test has three times as many towns, and ends after 60 s."
    )


@once
def final_position(kp, kd, assumed_mass, mass, wind):
    x = np.zeros(4)  # the target is the origin
    for _ in range(150):
        x = step(x, -kp * x[:2] - kd * x[2:] + (0, assumed_mass * G), mass, (wind, 0))
    return x[:2]


def check_offset(student, *setup):
    assert_close(student.offset(*setup), final_position(*setup), atol=1e-3)


@pytest.mark.question("offset")
@pytest.mark.parametrize(
    "setup",
    [(2.5, 2.0, 1.4, 1.7, 6.0), (1.2, 1.5, 1.5, 1.1, -4.0), (2, 3, 1, 2, 5)],
    ids=["heavy", "light", "integers"],
)
def test_offset(student, setup):
    """The prediction agrees with a flight of 75 seconds."""
    check_offset(student, *setup)


@once
def flight_logs(seed, count, whole_thrusts):
    """Logs of 20 to 60 steps, each with the true mass and wind."""
    rng, logs = np.random.default_rng(seed), []
    for town in random_towns(count, rng):
        N = rng.integers(20, 61)
        uu = rng.uniform((-8, 8), (8, 20), (N, 2)) + np.array([rng.uniform(-5, 5), 0])
        uu = uu.astype(int) if whole_thrusts else uu
        gusts, xx = rng.normal(size=(N, 2)), [rng.uniform(-8, 8, 4)]
        for u, gust in zip(uu, gusts - gusts.mean(axis=0), strict=True):
            xx.append(step(xx[-1], u, town.mass, gust + np.array([town.wind, 0])))
        logs.append((np.array(xx), uu, town.mass, town.wind))
    return logs


def errors_of_identify(seed, count, whole_thrusts):
    """The mean errors of the mass, in percent, and of the wind."""
    errors = []
    for xx, uu, true_mass, true_wind in flight_logs(seed, count, whole_thrusts):
        estimates = pilot.identify(xx, uu)
        assert np.shape(estimates) == (2,), "Return two numbers: the mass and the wind."
        mass, wind = np.array(estimates, dtype=float)
        errors.append((100 * abs(mass / true_mass - 1), abs(wind - true_wind)))
    return np.mean(errors, axis=0)


@pytest.mark.question("identify")
@pytest.mark.parametrize("whole_thrusts", [False, True], ids=["floats", "integers"])
def test_mass(student, whole_thrusts):
    """The mass, from six logs."""
    error, _ = errors_of_identify(0, 6, whole_thrusts)
    assert_meets(Goal("error of the mass", error, full=1, zero=15, unit="%"))


@pytest.mark.question("identify")
@pytest.mark.parametrize("whole_thrusts", [False, True], ids=["floats", "integers"])
def test_wind(student, whole_thrusts):
    """The wind, from six logs."""
    _, error = errors_of_identify(0, 6, whole_thrusts)
    assert_meets(Goal("error of the wind", error, full=0.15, zero=2, unit="m/s"))


@pytest.mark.question("identify")
def test_one_step(student):
    """One step without a gust gives both roughly."""
    x, u = np.array([0.0, 3.0, 0.0, 0.0]), np.array([0.0, 14.0])
    estimates = pilot.identify(np.array([x, step(x, u, 1.6, (-5, 0))]), np.array([u]))
    assert_close(estimates, (1.6, -5), rtol=0.1)


@pytest.mark.question("pilot")
def test_one_leg(student):
    """One pilot flies to one pad."""
    (leg,) = fly_route(pilot.Pilot, TOWN, [5])
    assert leg.arrived, f"The leg to {TOWN.pads[5].round(2)} fails in the state {leg.xx[-1].round(2)}."


@pytest.mark.question("pilot")
@side_by_side
def test_practice_rounds(student, monkeypatch):
    """A round of all pads in each of the six practice towns."""
    pilots = fleet_of(pilot.Pilot, student, monkeypatch)
    time = flight_time(pilots, PRACTICE)
    measure("flight time", time, best="lowest", unit="× par")
    check_speed(pilots)
    assert_meets(Goal("flight time", time, full=1.0, zero=1.8, unit="× par"))


def check_tour(fares, times, battery, swap, best_rate):
    """Any tour with the best rate is right."""
    tour = dispatcher.best_tour(fares, times, battery, swap)
    assert isinstance(tour, list | tuple | np.ndarray), f"Return a list of pads, not {tour!r}."
    tour = list(tour)
    assert all(isinstance(pad, Integral) and 0 < pad < len(fares) for pad in tour), (
        f"A tour lists whole numbers from 1 to {len(fares) - 1}, without the depot. Yours is {tour}."
    )
    assert len(set(tour)) == len(tour), f"The tour {tour} visits a pad twice."
    flight = sum(times[i, j] for i, j in pairwise([DEPOT, *tour, DEPOT]))
    assert flight <= battery, f"The tour {tour} flies for {flight:.4g} s on a battery of {battery:.4g} s."
    rate = fares[tour].sum() / (flight + swap) if tour else 0.0
    assert rate >= best_rate * (1 - 1e-4), (
        f"The tour {tour} earns {rate:.5g} per second, and the best one {best_rate:.5g}."
    )


def random_street(rng, pads):
    """Fares, and flight times that differ by direction and that no detour shortens."""
    times = rng.uniform(1, 6, (pads + 1, pads + 1)) * (1 - np.eye(pads + 1))
    for via in range(pads + 1):
        times = np.minimum(times, times[:, [via]] + times[via])
    return np.array([0, *rng.uniform(1, 20, pads)]), times


FARES = np.array([0, 6, 1, 9])
TIMES = np.array([[0, 2, 3, 4], [3, 0, 4, 2], [3, 4, 0, 5], [3, 4, 5, 0]])


@pytest.mark.question("tour")
def test_example(student):
    """The example, in which a poor pad is not worth its detour."""
    check_tour(FARES * 1.0, TIMES * 1.0, 20.0, 4.0, best_rate=15 / 11)


@pytest.mark.question("tour")
def test_short_battery(student):
    """The example with a battery of 6.5 s, which must last for the way home too."""
    check_tour(FARES * 1.0, TIMES * 1.0, 6.5, 4.0, best_rate=6 / 9)


@pytest.mark.question("tour")
@pytest.mark.parametrize(
    ("pads", "battery", "swap", "best_rate"),
    [
        (1, 12.0, 4.0, 1.44244),
        (4, 7.0, 4.0, 1.44430),
        (5, 10.0, 20.0, 1.76504),
        (6, 13.0, 8.0, 2.81592),
        (6, 40.0, 1.0, 6.48540),
        (7, 9.0, 4.0, 3.65973),
        (7, 14.0, 10.0, 3.18833),
        (7, 30.0, 25.0, 1.39676),
    ],
)
def test_streets(student, pads, battery, swap, best_rate):
    """Up to seven pads, with flight times that differ by direction."""
    check_tour(*random_street(np.random.default_rng([pads, int(battery)]), pads), battery, swap, best_rate)


@pytest.mark.question("tour")
def test_exact_fit(student):
    """Integers, and a tour that uses the battery's last second."""
    check_tour(FARES, TIMES, 7, 4, best_rate=15 / 11)


@pytest.mark.question("tour")
def test_nothing_fits(student):
    """No pad is within the battery's reach."""
    check_tour(FARES * 1.0, TIMES * 1.0, 4.5, 4.0, best_rate=0)


@pytest.mark.question("dispatcher")
def test_one_shift_with_the_autopilot(student):
    """One dispatcher works one shift."""
    assert autopilot_shift(dispatcher.Dispatcher, TOWN).earnings > 0, "The drone delivered nothing."


@pytest.mark.question("dispatcher")
@side_by_side
def test_practice_shifts_with_the_autopilot(student, monkeypatch):
    """A shift with the autopilot in each of the six practice towns."""
    dispatchers = fleet_of(dispatcher.Dispatcher, student, monkeypatch)
    shifts = shifts_in(PRACTICE, autopilot_job, dispatchers)
    percent = score(shifts, PRACTICE)
    measure("score with the autopilot", percent, best="highest")
    check_speed(dispatchers)
    assert_meets(
        Goal("score", percent, full=90, zero=60),
        Goal("mean fare", mean_fare(shifts), full=15, zero=12),
    )


@pytest.mark.question("shift")
def test_take_off(student):
    """One courier gives a thrust at the depot, and then in flight."""
    courier, x = student.Courier(TOWN.pads.copy()), np.array([*TOWN.pads[DEPOT], 0, 0])
    for stop in Stop(DEPOT, 0.0, 0.0, BATTERY, 0.0, False), None:
        x = step(x, limited(courier.act(x.copy(), stop)), TOWN.mass, (TOWN.wind, 0))
    assert x[1] > 0, "The drone hits the ground within two steps."


@pytest.mark.question("shift")
@side_by_side
def test_practice_shifts(student, monkeypatch):
    """A whole shift in each of the six practice towns."""
    couriers = fleet_of(student.Courier, student, monkeypatch)
    shifts = shifts_in(PRACTICE, shift_job, couriers)
    percent = score(shifts, PRACTICE)
    measure("score", percent, best="highest")
    check_speed(couriers)
    assert_meets(
        Goal("score", percent, full=93, zero=50),
        Goal("mean fare", mean_fare(shifts), full=15, zero=12),
    )
