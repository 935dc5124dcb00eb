"""A tram's ride as a film."""

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.artist import Artist

from irlc.plots.films import Film, film
from irlc.problems.tram import Ride, Tram


def animate_ride(tram: Tram, ride: Ride) -> Film:
    """The tram on its track and, below, its speed against the greatest from which it can still stop at 0."""
    positions, speeds = ride.xx.T
    figure, (track, plane) = plt.subplots(
        2, sharex=True, figsize=(7, 4), height_ratios=(1, 4), layout="constrained"
    )
    margin = 0.08 * tram.distance
    track.set(xlim=(positions.min() - margin, ride.overshoot + margin), ylim=(-1, 1))
    track.axis("off")
    track.axhline(-0.3, color="0.4")
    track.plot(0, 0.7, "v", color="C2", markersize=10)
    (car,) = track.plot([], [], marker=[(-5, -1), (0, -1), (0, 0), (-0.6, 1), (-5, 1)], markersize=70)

    gaps = tram.distance * np.linspace(0, 1) ** 2
    plane.plot(-gaps, np.sqrt(2 * tram.acceleration * gaps), "--", color="C3", label="last chance to brake")
    plane.axvline(0, color="C2", linestyle=":", label="platform")
    (trail,) = plane.plot(positions, speeds, ".-", label="tram")
    plane.set(xlabel="position (m)", ylabel="speed (m/s)")
    plane.legend(loc="lower center")

    def draw(k: int) -> list[Artist]:
        car.set_data([positions[k]], [0])
        trail.set_data(positions[: k + 1], speeds[: k + 1])
        title = f"t = {k} s, which is {k / tram.fastest:.2f} times the fastest ride"
        return [car, trail, track.set_title(title, loc="left")]

    return film(figure, draw, len(positions))
