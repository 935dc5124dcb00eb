from operator import truediv

import dispatcher
import numpy as np
import pilot
import pytest
from insider import best_rate, insider_earnings, tours
from scoring import flight_time, mean_fare, score, shifts_in
from test_public import check_offset, check_tour, errors_of_identify, fleet_of, random_street

from grader import Goal, assert_meets, measure, once
from irlc.problems.delivery import MASSES, WINDS, autopilot_job, random_towns, shift_job

TOWNS = 18


@once
def towns_with_earnings(seed):
    return [(town, insider_earnings(town)) for town in random_towns(TOWNS, seed)]


def remark_on(errors):
    """What to add to the goal's name, which the student sees. An error in every town is raised."""
    if len(errors) == TOWNS:
        raise errors[0]
    return " (your code raised an error in at least one town)" if errors else ""


@pytest.mark.question("offset")
@pytest.mark.parametrize("case", range(2))
def test_offset(student, rng, case):
    """Other gains, masses and winds."""
    check_offset(student, *rng.uniform(1.2, 2.5, 2), *rng.uniform(*MASSES, 2), rng.uniform(*WINDS))


@pytest.mark.question("identify")
@pytest.mark.parametrize("whole_thrusts", [pytest.param(False, marks=pytest.mark.weight(5)), True])
def test_mass(student, rng, whole_thrusts):
    """The mass, from other logs."""
    error, _ = errors_of_identify(int(rng.integers(2**63)), 10, whole_thrusts)
    assert_meets(Goal("error of the mass", error, full=2, zero=15, unit="%"))


@pytest.mark.question("identify")
@pytest.mark.parametrize("whole_thrusts", [pytest.param(False, marks=pytest.mark.weight(5)), True])
def test_wind(student, rng, whole_thrusts):
    """The wind, from other logs."""
    _, error = errors_of_identify(int(rng.integers(2**63)), 10, whole_thrusts)
    assert_meets(Goal("error of the wind", error, full=0.3, zero=2, unit="m/s"))


@pytest.mark.question("pilot")
def test_rounds(student, rng, monkeypatch):
    """A round of all pads in each hidden town."""
    errors = []
    time = flight_time(fleet_of(pilot.Pilot, student, monkeypatch), random_towns(TOWNS, rng), errors)
    remark = remark_on(errors)
    measure("flight time", time, best="lowest", unit="× par")
    assert_meets(Goal(f"flight time{remark}", time, full=1.05, zero=1.8, unit="× par"))


def best_by(rate, fares, times, battery):
    """The pads and the flight time of the tour with the highest `rate(earnings, flight)`."""
    return max(tours(times, battery), key=lambda found: rate(fares[list(found[0])].sum(), found[1]))


@once
def streets(seed, battery, swap):
    """Streets in which it matters to mind the battery, the swap and the time; and one with many tours."""
    rng, found = np.random.default_rng(seed), []

    def rate(earnings, flight):
        return earnings / (flight + swap)

    for wrong_rate, wrong_battery in [
        (rate, 40),
        (truediv, battery),
        (lambda earnings, _: earnings, battery),
    ]:
        while True:
            fares, times = random_street(rng, 5)
            if best := best_rate(fares, times, battery, swap):
                pads, flight = best_by(wrong_rate, fares, times, wrong_battery)
                if flight > battery or rate(fares[list(pads)].sum(), flight) < 0.99 * best:
                    found.append((fares, times, battery, swap, best))
                    break
    fares, times = random_street(rng, 7)
    return [*found, (fares, times, 2 * battery, swap, best_rate(fares, times, 2 * battery, swap))]


@pytest.mark.question("tour")
@pytest.mark.weight(4)
@pytest.mark.parametrize(("battery", "swap"), [(7.0, 3.0), (8.0, 1.5), (9.5, 4.0), (11.0, 7.0)])
def test_streets(student, rng, battery, swap):
    """Random streets, with short and long batteries and swaps."""
    for street in streets(int(rng.integers(2**63)), battery, swap):
        check_tour(*street)


@pytest.mark.question("tour")
def test_exact_fit(student, rng):
    """Integers, and a best tour that uses the battery's last second."""
    fares, times = (np.ceil(values).astype(int) for values in random_street(rng, 4))
    _, battery = best_by(lambda earnings, flight: earnings / (flight + 5), fares, times, 100)
    check_tour(fares, times, int(battery), 5, best_rate(fares, times, battery, 5))


@pytest.mark.question("tour")
def test_nothing_fits(student, rng):
    """No pad is within the battery's reach."""
    fares, times = random_street(rng, 4)
    check_tour(fares, times, 0.95 * (times[0] + times[:, 0])[1:].min(), 4.0, best_rate=0)


@pytest.mark.question("dispatcher")
def test_shifts_with_the_autopilot(student, rng, monkeypatch):
    """A shift with the autopilot in each hidden town."""
    towns, errors = dict(towns_with_earnings(int(rng.integers(2**63)))), []
    shifts = shifts_in(towns, autopilot_job, fleet_of(dispatcher.Dispatcher, student, monkeypatch), errors)
    remark = remark_on(errors)
    percent = score(shifts, towns)
    measure("score with the autopilot", percent, best="highest")
    assert_meets(
        Goal(f"score{remark}", percent, full=87, zero=60),
        Goal("mean fare", mean_fare(shifts), full=14, zero=12),
    )


@pytest.mark.question("shift")
def test_shifts(student, rng, monkeypatch):
    """A whole shift in each hidden town."""
    towns, errors = dict(towns_with_earnings(int(rng.integers(2**63)))), []
    shifts = shifts_in(towns, shift_job, fleet_of(student.Courier, student, monkeypatch), errors)
    remark = remark_on(errors)
    percent = score(shifts, towns)
    measure("score", percent, best="highest")
    assert_meets(
        Goal(f"score{remark}", percent, full=90, zero=50),
        Goal("mean fare", mean_fare(shifts), full=14, zero=12),
    )
