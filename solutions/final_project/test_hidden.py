from operator import truediv

import dispatcher
import numpy as np
import pilot
import pytest
from insider import best_rate, insider_earnings, tours
from scoring import flight_time, score
from test_public import check_offset, check_tour, errors_of_identify, random_street

from grader import Goal, assert_meets, measure, once
from irlc.problems.delivery import MASSES, WINDS, autopilot_shift, fly_shift, random_towns

TOWNS = 18
WORST_TIME = 4.0  # about what a round takes when every leg fails


@once
def towns_with_earnings(seed):
    return [(town, insider_earnings(town)) for town in random_towns(TOWNS, seed)]


def mean_over(towns, result, after_an_error):
    """An error costs only its town. Also returns what to add to the goal's name, which the student sees."""
    results, errors = [], []
    for town in towns:
        try:
            results.append(result(town))
        except Exception as error:
            errors.append(error)
    if not results:
        raise errors[0]
    remark = " (your code raised an error in at least one town)" if errors else ""
    return np.mean(results + [after_an_error] * len(errors)), remark


def hidden_score(work, make_agent, rng):
    towns = dict(towns_with_earnings(int(rng.integers(2**63))))
    return mean_over(towns, lambda town: score(work, make_agent, {town: towns[town]}), after_an_error=0)


@pytest.mark.question("offset")
@pytest.mark.parametrize("case", range(2))
def test_offset(student, rng, case):
    """Other gains, masses and winds."""
    check_offset(student, *rng.uniform(1.2, 2.5, 2), *rng.uniform(*MASSES, 2), rng.uniform(*WINDS))


@pytest.mark.question("identify")
@pytest.mark.parametrize("whole_thrusts", [pytest.param(False, marks=pytest.mark.weight(5)), True])
def test_mass(student, rng, whole_thrusts):
    """The mass, from other logs."""
    error, _ = errors_of_identify(rng, 10, whole_thrusts)
    assert_meets(Goal("error of the mass", error, full=2, zero=15, unit="%"))


@pytest.mark.question("identify")
@pytest.mark.parametrize("whole_thrusts", [pytest.param(False, marks=pytest.mark.weight(5)), True])
def test_wind(student, rng, whole_thrusts):
    """The wind, from other logs."""
    _, error = errors_of_identify(rng, 10, whole_thrusts)
    assert_meets(Goal("error of the wind", error, full=0.3, zero=2, unit="m/s"))


@pytest.mark.question("pilot")
def test_rounds(student, rng):
    """A round of all pads in each hidden town."""
    make_pilot = pilot.Pilot
    time, remark = mean_over(
        random_towns(TOWNS, rng), lambda town: flight_time(make_pilot, [town]), WORST_TIME
    )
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
def test_shifts_with_the_autopilot(student, rng):
    """A shift with the autopilot in each hidden town."""
    earnings, remark = hidden_score(autopilot_shift, dispatcher.Dispatcher, rng)
    measure("score with the autopilot", earnings, best="highest")
    assert_meets(Goal(f"score{remark}", earnings, full=87, zero=60))


@pytest.mark.question("shift")
def test_shifts(student, rng):
    """A whole shift in each hidden town."""
    earnings, remark = hidden_score(fly_shift, student.Courier, rng)
    measure("score", earnings, best="highest")
    assert_meets(Goal(f"score{remark}", earnings, full=90, zero=65))
