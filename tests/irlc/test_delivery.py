"""The delivery drone's physics, the rules of a shift, and their pictures."""

import runpy
from dataclasses import replace
from itertools import cycle
from pathlib import Path
from types import SimpleNamespace

import matplotlib.pyplot as plt
import numpy as np
import pytest
from scipy.integrate import solve_ivp

from irlc.plots.delivery import animate_shift, plot_legs, plot_stops
from irlc.problems.delivery import (
    BATTERY,
    DRAG,
    DT,
    FARES,
    MASSES,
    MAX_THRUST,
    REACH,
    RESCUE,
    SHIFT,
    SLOW,
    SWAP,
    G,
    Town,
    autopilot_shift,
    fly_route,
    fly_shift,
    limited,
    par_times,
    random_towns,
    route_job,
    shift_job,
    step,
)
from irlc.problems.fleet import Fleet, work

TOWN = Town(np.array([(0.0, 3), (4, 6), (-3, 7)]), np.array([0.0, 10, 2]), gust=0)
PROJECT = Path(__file__).parents[2] / "solutions" / "final_project"


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


def pd(x, target):
    return 3 * (target - x[:2]) - 3 * x[2:] + (0, TOWN.mass * G)


def dispatcher_of(*pads):
    def make(_):
        route = cycle(pads)
        return SimpleNamespace(choose=lambda stop: next(route))

    return make


def courier_of(*route):
    def make(pads):
        targets, heading = cycle(route), []

        def act(x, stop):
            if stop:
                heading.append(pads[next(targets)])
            return pd(x, heading[-1])

        return SimpleNamespace(act=act)

    return make


def constant(u):
    return lambda *_: SimpleNamespace(act=lambda x, stop: u, thrust=lambda x, target: u)


@pytest.mark.parametrize(
    ("asked", "given"), [((3, 12), (3, 12)), ((-30, 40), (-0.6 * MAX_THRUST, 0.8 * MAX_THRUST))]
)
def test_a_step_solves_the_equation_of_motion(asked, given):
    mass, wind, x = 1.3, np.array([5.0, -1.0]), np.array([1, 8, -3, 2])

    def f(t, x):
        return [*x[2:], *((given + DRAG * (wind - x[2:])) / mass - (0, G))]

    exact = solve_ivp(f, (0, DT), x, rtol=1e-11, atol=1e-12).y[:, -1]
    np.testing.assert_allclose(step(x, asked, mass, wind), exact, atol=1e-8)


@pytest.mark.parametrize(
    "u", [None, 3.0, (1, 2, 3), [[1], [2]], [[1], 2], (np.nan, 0), (0, np.inf), ("1", "2"), (1j, 0)]
)
def test_a_bad_thrust_is_refused(u):
    with pytest.raises(ValueError, match="two finite numbers"):
        fly_shift(constant(u), TOWN)


def test_a_number_that_changes_as_it_is_read_keeps_to_the_limit():
    values = iter([1.0, 1000.0])

    class Fickle:
        def __float__(self):
            return next(values)

    assert limited([0, Fickle()]) == (0, 1)


@pytest.mark.parametrize("pad", [0, -1, 3, 1.0, None, [1]])
def test_a_bad_pad_is_refused(pad):
    with pytest.raises(ValueError, match="next pad"):
        autopilot_shift(dispatcher_of(pad), TOWN)


def test_a_town_needs_a_fare_for_each_pad():
    with pytest.raises(ValueError, match="shape"):
        replace(TOWN, fares=np.zeros(2))


def test_random_towns_cover_the_masses_and_the_places_of_the_best_pad():
    towns = random_towns(9, seed=0)
    assert np.histogram([town.mass for town in towns], 9, MASSES)[0].tolist() == [1] * 9
    places = [town.fares[par_times(town.pads)[0].argsort()].argmax() for town in towns]
    assert sorted(places) == list(range(1, 10))
    for town in towns:
        assert town.fares[0] == 0
        assert sorted(town.fares[1:]) == sorted(FARES)
        assert 2 * par_times(town.pads)[0].max() < 0.6 * BATTERY


def test_a_leg_ends_at_the_first_slow_step_within_reach():
    legs = fly_route(lambda: SimpleNamespace(thrust=pd), TOWN, [1, 2])
    for leg, target in zip(legs, TOWN.pads[1:], strict=True):
        there = (np.hypot(*(leg.xx[:, :2] - target).T) <= REACH) & (np.hypot(*leg.xx[:, 2:].T) <= SLOW)
        assert leg.arrived
        assert np.flatnonzero(there).tolist() == [len(leg.uu)]
    np.testing.assert_array_equal(legs[1].xx[0], legs[0].xx[-1])


def test_after_a_failed_leg_the_route_goes_on_from_its_target():
    first, second = fly_route(constant((0, 0)), TOWN, [1, 2])
    assert not first.arrived
    assert first.xx[-1, 1] < 0 < first.xx[-2, 1]
    assert second.xx[0].tolist() == [4, 6, 0, 0]


@pytest.mark.parametrize(("work", "agent_of"), [(autopilot_shift, dispatcher_of), (fly_shift, courier_of)])
def test_a_pad_pays_once_in_a_tour_and_counts_at_its_mean(work, agent_of):
    shift = work(agent_of(1, 2, 1, 0), TOWN)
    tour = shift.stops[1:5]
    assert [(stop.pad, stop.fare > 0) for stop in tour] == [(1, True), (2, True), (1, False), (0, False)]
    flown = np.cumsum([stop.flight_time for stop in tour])
    assert [stop.battery for stop in tour] == pytest.approx([*(BATTERY - flown[:3]), BATTERY])
    assert tour[-1].time == pytest.approx(flown[-1] + SWAP)
    assert shift.earnings == 10 * len(shift.stops[1::4]) + 2 * len(shift.stops[2::4])
    assert SHIFT - 5 < shift.stops[-1].time <= SHIFT + SWAP
    assert shift.stops == work(agent_of(1, 2, 1, 0), TOWN).stops


def test_fares_have_the_stated_mean_and_spread():
    shifts = [autopilot_shift(dispatcher_of(1, 0), replace(TOWN, seed=seed)) for seed in range(40)]
    fares = [stop.fare for shift in shifts for stop in shift.stops if stop.pad == 1]
    assert (np.mean(fares), np.std(fares)) == pytest.approx((10, 3), abs=0.25)


@pytest.mark.parametrize(("u", "seconds"), [((0, 0), 1.0), ((0, TOWN.mass * G), BATTERY)])
def test_the_ground_and_an_empty_battery_lead_to_a_rescue(u, seconds):
    shift = fly_shift(constant(u), TOWN)
    assert shift.stops[1] == (0, 0, seconds, BATTERY, seconds + RESCUE, True)
    assert shift.legs[1].xx[0].tolist() == [0, 3, 0, 0]
    assert (shift.earnings, shift.rescues) == (0, len(shift.stops) - 1)


def test_the_autopilot_too_is_rescued_when_the_battery_is_empty():
    rescue = next(stop for stop in autopilot_shift(dispatcher_of(1, 2), TOWN).stops if stop.rescued)
    assert rescue.time == pytest.approx(BATTERY + RESCUE)


def test_an_agent_cannot_move_the_drone_or_the_pads():
    def make(pads):
        def act(x, stop):
            pads[1], x[:] = (0, 3), (4, 6, 0, 0)
            return 0, TOWN.mass * G

        return SimpleNamespace(act=act)

    assert fly_shift(make, TOWN).earnings == 0


def test_a_shift_beside_others_is_the_same_as_alone():
    towns, make = [replace(TOWN, gust=1.0, seed=seed) for seed in range(3)], courier_of(1, 2, 0)
    shifts = work(Fleet(make), [shift_job(town) for town in towns])
    assert [shift.stops for shift in shifts.values()] == [fly_shift(make, town).stops for town in towns]


@pytest.mark.parametrize("buffer", [[0, 0], np.zeros(2)])
def test_agents_may_answer_in_one_buffer(buffer):
    def thrust(x, target):
        buffer[:] = pd(x, target)
        return buffer

    rounds = work(Fleet(lambda: SimpleNamespace(thrust=thrust)), [route_job(TOWN, [pad]) for pad in (1, 2)])
    assert [leg.arrived for (leg,) in rounds.values()] == [True, True]


@pytest.mark.parametrize(
    ("fault", "error"),
    [(lambda: 1 / 0, ZeroDivisionError), (lambda: next(iter(())), StopIteration), (lambda: None, ValueError)],
)
def test_an_error_can_be_made_to_end_only_its_own_shift(fault, error):
    def jobs():
        return [shift_job(town) for town in (TOWN, random_towns(1, seed=0)[0], TOWN)]

    def make(pads):
        return courier_of(1, 0)(pads) if len(pads) == 3 else SimpleNamespace(act=lambda x, stop: fault())

    errors = []
    assert list(work(Fleet(make), jobs(), errors)) == [0, 2]
    assert list(map(type, errors)) == [error]
    with pytest.raises(error):
        work(Fleet(make), jobs())


def test_the_practice_towns_have_the_insiders_true_earnings():
    insider_earnings = runpy.run_path(str(PROJECT / "insider.py"))["insider_earnings"]
    for town, stated in runpy.run_path(str(PROJECT / "scoring.py"))["PRACTICE"].items():
        assert stated == pytest.approx(insider_earnings(town), abs=0.05)


def test_the_plots_show_each_step_and_each_stop():
    legs = fly_route(lambda: SimpleNamespace(thrust=pd), TOWN, [1, 2])
    lines = [line.get_xydata() for line in plot_legs(legs, TOWN).axes[0].lines]
    assert all(any(np.array_equal(line, leg.xx[:, :2]) for line in lines) for leg in legs)
    shift = autopilot_shift(dispatcher_of(1, 0), TOWN)
    times = plot_stops(shift).axes[0].lines[0].get_xdata()
    assert list(times) == [stop.time for stop in shift.stops]


@pytest.mark.parametrize("agent", [courier_of(1, 2, 0), constant((0, 0)), constant((0, 26))])
def test_the_film_ends_with_the_earnings_so_far(agent):
    shift = fly_shift(agent, TOWN)
    film = animate_shift(shift)
    for frame in range(film.frames):
        film.draw(frame)
    times, earned = film.figure.axes[1].lines[0].get_data()
    assert earned[-1] == sum(TOWN.fares[stop.pad] for stop in shift.stops if stop.time <= times[-1])


def test_a_shift_with_the_autopilot_has_no_film():
    with pytest.raises(ValueError, match="plot_stops"):
        animate_shift(autopilot_shift(dispatcher_of(1, 0), TOWN))
