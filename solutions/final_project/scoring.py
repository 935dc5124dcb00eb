"""How the tests score a design. For your own experiments, try these:

    flight_time(Fleet(Pilot), PRACTICE)
    score([fly_shift(Courier, town) for town in PRACTICE], PRACTICE)

Where `errors` is a list, an agent's error goes there, and gives its town the worst result.
"""

from collections.abc import Callable, Collection, Mapping

import numpy as np

from irlc.problems.delivery import BATTERY, DEPOT, Shift, Town, par_times, random_towns, route_job
from irlc.problems.fleet import Fleet, Job, work

INSIDER = (1080.5, 1104.5, 1038.1, 1074.8, 1280.0, 1035.1)
PRACTICE = dict(zip(random_towns(len(INSIDER), seed=3), INSIDER, strict=True))
"""The towns of the public tests, each with what the insider earns there."""


def flight_time(pilots: Fleet, towns: Collection[Town], errors: list[Exception] | None = None) -> float:
    """The mean time for a round of all pads, as a multiple of par. A failed leg counts as a whole battery."""
    routes = {town: _random_route(town) for town in towns}
    rounds = work(pilots, [route_job(town, route) for town, route in routes.items()], errors)
    multiples = []
    for k, (town, route) in enumerate(routes.items()):
        durations = [leg.duration for leg in rounds.get(k, []) if leg.arrived]
        seconds = sum(durations) + BATTERY * (len(route) - len(durations))
        multiples.append(seconds / par_times(town.pads)[[DEPOT, *route[:-1]], route].sum())
    return float(np.mean(multiples))


def shifts_in(
    towns: Collection[Town],
    job: Callable[[Town], Job[Shift]],
    agents: Fleet,
    errors: list[Exception] | None = None,
) -> list[Shift]:
    """A shift in each town, all side by side. `job` is `autopilot_job` or `shift_job`."""
    return list(work(agents, [job(town) for town in towns], errors).values())


def score(shifts: Collection[Shift], insider: Mapping[Town, float]) -> float:
    """The earnings in percent of the insider's, averaged over its towns. One without a shift counts as 0."""
    return sum(100 * shift.earnings / insider[shift.town] for shift in shifts) / len(insider)


def mean_fare(shifts: Collection[Shift]) -> float:
    """What a delivery earns, on average. It tells how well the pads were chosen, whatever the speed."""
    deliveries = sum(stop.fare > 0 for shift in shifts for stop in shift.stops)
    return sum(shift.earnings for shift in shifts) / max(deliveries, 1)


def _random_route(town: Town) -> list[int]:
    return [*np.random.default_rng([town.seed, 3]).permutation(range(1, len(town.pads))), DEPOT]
