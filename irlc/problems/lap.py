"""A lap of the track under a sampled controller, quick enough for trying many gains."""

import math
from collections.abc import Callable, Iterable

import numpy as np

from irlc.models.aliases import Array
from irlc.models.checks import require_positive
from irlc.models.trajectory import HeldTrajectory, time_grid
from irlc.problems.car import Car, Track

Driver = Callable[[Array, float], Iterable[float]]  # (steering, acceleration) = driver(x, t)


def drive_lap(
    car: Car, track: Track, speed: float, driver: Driver, offset: float = 0.5, dt: float = 0.05
) -> HeldTrajectory:
    """Drive for `track.length / speed` seconds, to the nearest dt, holding each clipped control for dt.

    The car starts `offset` to the left of the centre line, parallel to it, at 80% of `speed`.
    """
    require_positive(speed=speed, dt=dt)
    steps = max(round(track.length / speed / dt), 1)
    x = 0.0, float(offset), 0.0, 0.8 * speed
    # Flat lists, since NumPy converts a list of rows more slowly.
    xx: list[float] = [*x]
    uu: list[float] = []
    for k in range(steps):
        u = driver(np.array(x), k * dt)
        # Unpacking an array entry by entry is slow.
        steering, acceleration = map(float, u.tolist() if isinstance(u, np.ndarray) else u)
        if math.isnan(steering) or math.isnan(acceleration):
            raise ValueError(f"the driver's control is ({steering}, {acceleration}) at t = {k * dt:g}")
        steering = _clip(steering, car.max_steering)
        acceleration = _clip(acceleration, car.max_acceleration)
        x = _roll(car, x, steering, acceleration, dt)
        xx += x
        uu += steering, acceleration
    states, controls = np.reshape(xx, (-1, 4)), np.reshape(uu + uu[-2:], (-1, 2))
    return HeldTrajectory(states, controls, time_grid(0, steps * dt, steps))


def _clip(value: float, limit: float) -> float:
    return value if -limit <= value <= limit else math.copysign(limit, value)


def _roll(
    car: Car, x: tuple[float, ...], steering: float, acceleration: float, dt: float
) -> tuple[float, float, float, float]:
    """The exact state after dt: with the wheel held, the car moves along an arc of a circle."""
    east, north, heading, speed = x
    net = acceleration - car.drag * speed
    if car.drag:
        gain = -net * math.expm1(-car.drag * dt) / car.drag
        distance = (acceleration * dt - gain) / car.drag
    else:
        gain, distance = net * dt, speed * dt + net * dt**2 / 2
    half_turn = distance * math.tan(steering) / car.wheelbase / 2
    chord = distance * math.sin(half_turn) / half_turn if half_turn else distance
    direction = heading + half_turn
    return (
        east + chord * math.cos(direction),
        north + chord * math.sin(direction),
        direction + half_turn,
        speed + gain,
    )
