"""How the tests score a design. Use it for your own experiments, as in `flight_time(Pilot, PRACTICE)`."""

from collections.abc import Callable, Collection, Mapping
from typing import Any

import numpy as np

from irlc.problems.delivery import BATTERY, DEPOT, Shift, Town, fly_route, par_times, random_towns

INSIDER = (965.3, 1005.6, 999.5, 1114.4, 1017.1, 1020.2)
PRACTICE = dict(zip(random_towns(len(INSIDER), seed=3), INSIDER, strict=True))
"""The towns of the public tests, each with what the insider earns there."""


def flight_time(make_pilot: Callable[[], Any], towns: Collection[Town]) -> float:
    """The mean time for a round of all pads, as a multiple of par. A failed leg counts as a whole battery."""
    multiples = []
    for town in towns:
        route = [*np.random.default_rng([town.seed, 3]).permutation(range(1, len(town.pads))), DEPOT]
        seconds = sum(leg.duration if leg.arrived else BATTERY for leg in fly_route(make_pilot, town, route))
        multiples.append(seconds / par_times(town.pads)[[DEPOT, *route[:-1]], route].sum())
    return float(np.mean(multiples))


def score(work: Callable[[Any, Town], Shift], make_agent: Any, towns: Mapping[Town, float]) -> float:
    """The mean earnings, in percent of the insider's. `work` is `autopilot_shift` or `fly_shift`."""
    return float(np.mean([100 * work(make_agent, town).earnings / towns[town] for town in towns]))
