"""A delivery drone in a town whose wind and fares it does not know, and three ways to put an agent to work.

The town is seen from the side. The state x = (across, up, velocity across, velocity up) is in metres and
seconds, and the control u is the thrust (across, up) in newtons. With the position p and the velocity v,

    mass · v' = u - mass · (0, G) + DRAG · (wind - v).

An agent is handed the pads' positions, the states and the `Stop`s. It never gets the `Town`.
"""

import array
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from irlc.models.aliases import Array, Seed
from irlc.models.checks import check_counts, require_not_negative, require_positive
from irlc.problems.fleet import NEW, Job, work_alone

G = 9.82
DRAG = 0.3  # N per m/s
MAX_THRUST = 26.0  # N
DT = 0.5  # s for which a thrust is held
REACH, SLOW = 0.3, 0.6  # a drone stops at a pad within this many m, and at no more than this many m/s

DEPOT = 0
SHIFT, BATTERY = 240.0, 16.0  # s of work, and s of flight on one battery
SWAP, RESCUE = 4.0, 15.0  # s lost to a new battery at the depot, and to being carried back there

MASSES, WINDS, PACES = (1.0, 1.8), (-8.0, 8.0), (0.85, 1.15)  # the ranges of `random_towns`
FARES = (40.0, 20.0, 10.0, 10.0, 1.0, 1.0, 1.0, 1.0, 1.0)  # the pads' mean fares, the best first
FARE_SPREAD = 0.3  # a fare's standard deviation, as a share of its mean


@dataclass(frozen=True, eq=False)
class Town:
    """All that decides a run. The same agent in the same town does the same again."""

    pads: Array  # (across, up) of each; the first is the depot
    fares: Array  # the mean fare of each pad; the depot's is 0
    mass: float = 1.4
    wind: float = 0.0  # the mean wind across, in m/s
    gust: float = 1.0  # each step adds normal noise of this deviation to the wind, across and up
    pace: float = 1.0  # the autopilot's mean flight time, as a multiple of par
    seed: int = 0

    def __post_init__(self) -> None:
        require_positive(mass=self.mass, pace=self.pace)
        require_not_negative(gust=self.gust)
        if np.ndim(self.fares) != 1 or np.shape(self.pads) != (len(self.fares), 2):
            raise ValueError(
                f"n pads need the shape (n, 2) and their fares (n,), "
                f"not {np.shape(self.pads)} and {np.shape(self.fares)}."
            )

    def winds(self) -> Iterator[list[float]]:
        """The wind (across, up) during each step."""
        rng = np.random.default_rng([self.seed, 0])
        while True:
            yield from rng.normal((self.wind, 0), self.gust, (100, 2)).tolist()


def random_towns(count: int, seed: Seed = None) -> list[Town]:
    """Towns whose masses, winds, paces and best pads cover their ranges evenly, so that no draw is easy."""
    check_counts(count=count)
    rng = np.random.default_rng(seed)
    ranges = MASSES, WINDS, PACES, (0, len(FARES))
    drawn = [
        low + (high - low) * (rng.permutation(count) + rng.random(count)) / count for low, high in ranges
    ]
    return [_random_town(rng, *values) for values in np.transpose(drawn).tolist()]


def _random_town(rng: np.random.Generator, mass: float, wind: float, pace: float, remoteness: float) -> Town:
    """The whole part of `remoteness` counts the pads that are nearer to the depot than the best one."""
    houses = 5.5 * np.array([-4, -3, -2, -1, 0, 1, 2, 3, 4]) + rng.uniform(-0.5, 0.5, 9)
    balconies = np.column_stack([houses, rng.permutation(np.linspace(6, 22, 9))])
    pads = np.vstack([(rng.choice([-2.75, 2.75]), 3.0), balconies])
    nearest_first, fares = par_times(pads)[DEPOT].argsort()[1:], np.zeros(len(pads))
    fares[nearest_first] = np.insert(rng.permutation(FARES[1:]), int(remoteness), FARES[0])
    return Town(pads, fares, mass, wind, pace=pace, seed=int(rng.integers(2**63)))


def par_times(pads: ArrayLike) -> Array:
    """Entry [i, j] is the time that a good pilot needs from pad i to pad j: 0.8 √distance seconds."""
    points = np.asarray(pads, dtype=float)
    return 0.8 * np.sqrt(np.linalg.norm(points[:, None] - points, axis=-1))


def step(x: Array, u: ArrayLike, mass: float, wind: Sequence[float]) -> Array:
    """The exact state after DT seconds. A thrust above MAX_THRUST is scaled down to it."""
    return np.array(_step(np.asarray(x).tolist(), limited(u), mass, wind))


def _step(x: list[float], u: tuple[float, float], mass: float, wind: Sequence[float]) -> list[float]:
    (across, up, v_across, v_up), (u_across, u_up) = x, u
    # Each velocity decays towards the one at which the forces balance.
    final_across, final_up = wind[0] + u_across / DRAG, wind[1] + (u_up - mass * G) / DRAG
    decay = math.exp(-DRAG / mass * DT)
    glide = (1 - decay) * mass / DRAG
    return [
        across + final_across * DT + (v_across - final_across) * glide,
        up + final_up * DT + (v_up - final_up) * glide,
        final_across + (v_across - final_across) * decay,
        final_up + (v_up - final_up) * decay,
    ]


def limited(u: ArrayLike) -> tuple[float, float]:
    """The thrust that the motors give when they are asked for u."""
    problem = "A thrust must be two finite numbers (across, up), not {!r}."
    try:
        across, up = array.array("d", u if type(u) is list else np.asarray(u).tolist())  # reads each once
    except (TypeError, ValueError, OverflowError):
        raise ValueError(problem.format(u)) from None
    length = math.hypot(across, up)
    if not math.isfinite(length):
        raise ValueError(problem.format(u))
    scale = MAX_THRUST / max(length, MAX_THRUST)
    return scale * across, scale * up


def _pad_reached(x: list[float], pads: list[list[float]]) -> int | None:
    if math.hypot(x[2], x[3]) > SLOW:
        return None
    position = x[:2]
    distances = [math.dist(pad, position) for pad in pads]
    return distances.index(min(distances)) if min(distances) <= REACH else None


def _at_rest(position: list[float]) -> list[float]:
    return [*position, 0.0, 0.0]


class Leg(NamedTuple):
    """A flight from one pad towards another."""

    xx: Array  # (N + 1, 4) states
    uu: Array  # (N, 2) thrusts that the motors gave
    arrived: bool

    @property
    def duration(self) -> float:
        return DT * len(self.uu)


def fly_route(make_pilot: Callable[[], Any], town: Town, route: Sequence[int]) -> list[Leg]:
    """Let `make_pilot().thrust(x, target)` fly from the depot to each pad of the route in turn.

    A leg fails on the ground, or after BATTERY seconds. A new pilot then starts at rest from its target.
    """
    return work_alone(make_pilot, route_job(town, route))


def route_job(town: Town, route: Sequence[int]) -> Job[list[Leg]]:
    """`fly_route`, as a job for a fleet."""
    pads, winds, legs = town.pads.astype(float).tolist(), town.winds(), []
    x = _at_rest(pads[DEPOT])
    yield (NEW,)
    for pad in route:
        xx, arrived = [x], False
        uu: list[tuple[float, float]] = []
        while not arrived and x[1] >= 0 and DT * len(uu) < BATTERY:
            uu.append(limited((yield "thrust", x, pads[pad])))
            xx.append(x := _step(x, uu[-1], town.mass, next(winds)))
            arrived = _pad_reached(x, pads) == pad
        legs.append(Leg(np.array(xx), np.array(uu), arrived))
        if not arrived:
            x = _at_rest(pads[pad])
            yield (NEW,)
    return legs


class Stop(NamedTuple):
    """What an agent is told at a pad. A shift begins with a stop at the depot."""

    pad: int
    fare: float  # what this stop paid: 0 at the depot, and at a pad already served on this battery
    flight_time: float  # s since the drone left its last stop
    battery: float  # s of flight left
    time: float  # s of the shift gone when the drone leaves
    rescued: bool  # whether it was carried here, to the depot


@dataclass
class Shift:
    """The record of a shift. With the autopilot it has no legs."""

    town: Town
    stops: list[Stop] = field(default_factory=lambda: [Stop(DEPOT, 0.0, 0.0, BATTERY, 0.0, False)])
    legs: list[Leg] = field(default_factory=list)  # legs[k] leaves stops[k]

    @property
    def earnings(self) -> float:
        """Each delivery counts at its pad's mean fare, so that a lucky payment changes no score."""
        return float(sum(self.town.fares[stop.pad] for stop in self.stops if stop.fare))

    @property
    def rescues(self) -> int:
        return sum(stop.rescued for stop in self.stops)


class _Rules:
    """The clock, the battery and the payments of a shift."""

    def __init__(self, town: Town) -> None:
        self.shift = Shift(town)
        self._served: set[int] = set()
        self._rng = np.random.default_rng([town.seed, 1])

    def end_leg(self, pad: int | None, seconds: float) -> bool:
        """Record the stop at `pad`, or a rescue if there is none. Returns whether the shift goes on."""
        last = self.shift.stops[-1]
        time = last.time + seconds
        if time > SHIFT:
            return False
        if pad is None or pad == DEPOT:
            self._served.clear()
            stop = Stop(DEPOT, 0.0, seconds, BATTERY, time + (RESCUE if pad is None else SWAP), pad is None)
        else:
            mean = 0.0 if pad in self._served else self.shift.town.fares[pad]
            self._served.add(pad)
            fare = self._rng.gamma(FARE_SPREAD**-2, mean * FARE_SPREAD**2)
            stop = Stop(pad, float(fare), seconds, last.battery - seconds, time, False)
        self.shift.stops.append(stop)
        return stop.time < SHIFT


def autopilot_shift(make_dispatcher: Callable[[Array], Any], town: Town) -> Shift:
    """A shift in which `make_dispatcher(pads).choose(stop)` names each next pad, and an autopilot flies.

    A flight takes `town.pace` times par, give or take up to 10%.
    """
    return work_alone(make_dispatcher, autopilot_job(town))


def autopilot_job(town: Town) -> Job[Shift]:
    """`autopilot_shift`, as a job for a fleet."""
    rules, times, rng = _Rules(town), town.pace * par_times(town.pads), np.random.default_rng([town.seed, 2])
    yield NEW, town.pads.tolist()
    while True:
        stop = rules.shift.stops[-1]
        pad = yield "choose", stop
        if not isinstance(pad, Integral) or pad == stop.pad or not 0 <= int(pad) < len(times):
            raise ValueError(
                f"At pad {stop.pad}, the next pad must be another whole number "
                f"from 0 to {len(times) - 1}, not {pad!r}."
            )
        seconds = float(times[stop.pad, int(pad)] * rng.uniform(0.9, 1.1))
        if not rules.end_leg(int(pad) if seconds <= stop.battery else None, min(seconds, stop.battery)):
            return rules.shift


def fly_shift(make_courier: Callable[[Array], Any], town: Town) -> Shift:
    """A shift in which `make_courier(pads).act(x, stop)` gives each thrust. In flight, `stop` is None.

    The drone stops at any pad that it reaches slowly, except that of its last stop. On the ground, or with
    an empty battery, it is rescued, and starts again at rest from the depot.
    """
    return work_alone(make_courier, shift_job(town))


def shift_job(town: Town) -> Job[Shift]:
    """`fly_shift`, as a job for a fleet."""
    pads, rules, winds = town.pads.astype(float).tolist(), _Rules(town), town.winds()
    x = _at_rest(pads[DEPOT])
    yield NEW, pads
    while True:
        stop = rules.shift.stops[-1]
        xx, pad = [x], None
        uu: list[tuple[float, float]] = []
        while pad is None and x[1] >= 0 and DT * len(uu) < stop.battery:
            uu.append(limited((yield "act", x, None if uu else stop)))
            xx.append(x := _step(x, uu[-1], town.mass, next(winds)))
            if (reached := _pad_reached(x, pads)) != stop.pad:
                pad = reached
        rules.shift.legs.append(Leg(np.array(xx), np.array(uu).reshape(-1, 2), pad is not None))
        if not rules.end_leg(pad, DT * len(uu)):
            return rules.shift
        if pad is None:
            x = _at_rest(pads[DEPOT])
