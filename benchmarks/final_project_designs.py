"""What different designs score in the final project, and how much the draw of the towns matters.

Run `python benchmarks/final_project_designs.py [DRAWS]`. Each line sums up a design's results over that
many draws of hidden towns, and ends with its result in the public ones.
"""

import sys
from functools import partial
from pathlib import Path

import numpy as np

from irlc.problems.delivery import (
    BATTERY,
    DEPOT,
    DRAG,
    DT,
    MAX_THRUST,
    SWAP,
    G,
    autopilot_job,
    limited,
    par_times,
    random_towns,
    shift_job,
    step,
)
from irlc.problems.fleet import Fleet

sys.path.insert(0, str(Path(__file__).parents[1] / "solutions" / "final_project"))
from dispatcher import Dispatcher, best_tour
from insider import insider_earnings
from pilot import Pilot, identify
from scoring import PRACTICE, flight_time, mean_fare, score, shifts_in
from test_hidden import TOWNS


class PID:
    """Fixed gains around an average drone's weight. It integrates only within `near` metres of the target."""

    def __init__(self, kp, kd, ki, near=np.inf):
        self.gains, self.near, self.integral = (kp, kd, ki), near, np.zeros(2)

    def thrust(self, x, target):
        (kp, kd, ki), error = self.gains, target - x[:2]
        self.integral += DT * error * (np.hypot(*error) < self.near)
        return kp * error - kd * x[2:] + ki * self.integral + (0, 1.4 * G)


class Identifying:
    """Hovers for one step, and from then on steers by the identified model."""

    def __init__(self):
        self.xx, self.uu, self.mass, self.wind = [], [], 1.4, 0.0

    def thrust(self, x, target):
        self.xx.append(x)
        if 0 < len(self.uu) < 25:
            self.mass, self.wind = identify(np.array(self.xx), np.array(self.uu))
            decay = np.exp(-DRAG / self.mass * DT)
            glide = (1 - decay) * self.mass / DRAG
            self.design(np.array([[1, glide], [0, decay]]), np.array([DT - glide, 1 - decay]) / DRAG)
        hover = np.array([-DRAG * self.wind, self.mass * G])
        errors = np.array([x[:2] - target, x[2:]])  # a column for each axis
        self.uu.append(np.array(limited(self.steer(errors, hover) if self.uu else hover)))
        return self.uu[-1]


class ClippedLQR(Identifying):
    def __init__(self, speed_weight, price):
        super().__init__()
        self.Q, self.price = np.diag([1.0, speed_weight]), price

    def design(self, A, B):
        P = self.Q
        for _ in range(15):
            self.K = B @ P @ A / (self.price + B @ P @ B)
            P = self.Q + A.T @ P @ (A - np.outer(B, self.K))

    def steer(self, errors, hover):
        return hover - self.K @ errors


class BrakingLQR(ClippedLQR):
    """A stiff LQR whose pull is capped, so that the drone is never faster than it can brake."""

    def __init__(self):
        super().__init__(0.03, 1e-4)

    def steer(self, errors, hover):
        distance = np.hypot(*errors[0]) + 1e-9
        safe_speed = np.sqrt(1.6 * (MAX_THRUST - np.hypot(*hover)) / self.mass * distance)
        return hover - (min(self.K[0], self.K[1] * safe_speed / distance), self.K[1]) @ errors


class Observer:
    """Weighs the drone in its first step, and then cancels whatever force its model did not predict."""

    def __init__(self, braking=0.6, gain=1.3, stiffness=3.0):
        self.tuning, self.mass, self.force, self.predicted = (
            (braking, gain, stiffness),
            None,
            np.zeros(2),
            None,
        )

    def thrust(self, x, target):
        if self.predicted is None:
            self.predicted = x
            return np.array([0, 1.4 * G])
        if self.mass is None:
            self.mass = (1.4 * G * DT - DRAG * (x[1] - self.predicted[1])) / (
                x[3] - self.predicted[3] + G * DT
            )
            self.force[0] = self.mass * (x[2] - self.predicted[2]) / DT
        else:
            self.force += 0.2 * self.mass * (x[2:] - self.predicted[2:]) / DT
        (braking, gain, stiffness), error = self.tuning, target - x[:2]
        distance, spare = np.hypot(*error) + 1e-9, MAX_THRUST / self.mass - G
        velocity = error / distance * min(gain * distance, np.sqrt(2 * braking * spare * distance))
        u = limited(self.mass * (stiffness * (velocity - x[2:]) + (0, G)) + DRAG * x[2:] - self.force)
        self.predicted = step(x, u, self.mass, self.force / DRAG)
        return u


class Governor(Identifying):
    """Deadbeat control towards a point that lies at most `lead` metres ahead."""

    def __init__(self, lead=0.9):
        super().__init__()
        self.lead = lead

    def design(self, A, B):
        self.K = np.linalg.solve(np.column_stack([B, A @ B]), A @ A)[1]

    def steer(self, errors, hover):
        lead = self.lead * (MAX_THRUST / self.mass - G)
        errors[0] *= min(1, lead / (np.hypot(*errors[0]) + 1e-9))
        return hover - self.K @ errors


class Learner:
    """Keeps the mean fares and the pace. `pick` chooses among the pads from which the depot is in reach."""

    def __init__(self, pads, reserve=0.7):
        self.par, self.reserve, self.rng = par_times(pads), reserve, np.random.default_rng(0)
        self.paid, self.visits = np.zeros(len(pads)), np.zeros(len(pads))
        self.paces, self.pad, self.served = [1.0], DEPOT, set()

    def choose(self, stop):
        if stop.time and not stop.rescued:
            self.paces.append(stop.flight_time / self.par[self.pad, stop.pad])
        self.pad, self.served = stop.pad, self.served | {stop.pad} if stop.pad else {DEPOT}
        self.paid[stop.pad] += stop.fare
        self.visits[stop.pad] += 1
        self.times = self.par * np.median(self.paces)
        self.means = self.paid / np.maximum(self.visits, 1)
        fits = self.times[stop.pad] + self.times[:, DEPOT] + self.reserve <= stop.battery
        pads = [pad for pad in np.flatnonzero(fits) if pad not in self.served]
        return self.pick(pads, stop) if pads else DEPOT if stop.pad else 1


class Nearest(Learner):
    def pick(self, pads, stop):
        return min(pads, key=self.times[stop.pad].__getitem__)


class Postman(Learner):
    """Serves all pads equally often."""

    def pick(self, pads, stop):
        return min(pads, key=lambda pad: (self.visits[pad], self.times[stop.pad, pad]))


class Greedy(Learner):
    """The best fare per second of the next leg. `hope` is the worth of a pad that has not been tried."""

    def __init__(self, pads, hope=30.0, reserve=0.7):
        super().__init__(pads, reserve)
        self.hope = hope

    def pick(self, pads, stop):
        worth = np.where(self.visits, self.means, self.hope)
        return max(pads, key=lambda pad: worth[pad] / self.times[stop.pad, pad])


class NearestRich(Learner):
    """The nearest pad that is untried or has paid well, and home when there is none."""

    def pick(self, pads, stop):
        if rich := [pad for pad in pads if not self.visits[pad] or self.means[pad] > 5]:
            return min(rich, key=self.times[stop.pad].__getitem__)
        return DEPOT if stop.pad else pads[0]


class Touring(Learner):
    def pick(self, pads, stop):
        if stop.pad == DEPOT:
            self.plan = best_tour(self.worth(), self.times, BATTERY - self.reserve, SWAP)
        return next((pad for pad in self.plan if pad in pads), DEPOT if stop.pad else pads[0])


class Thompson(Touring):
    def worth(self):
        draw = self.means * (1 + 0.3 * self.rng.normal(size=len(self.par)) / np.sqrt(self.visits + 1e-9))
        return np.where(self.visits, draw, self.rng.uniform(20, 35, len(self.par)))


class ExploreThenCommit(Touring):
    def worth(self):
        return self.means if self.visits.all() else (self.visits == 0) * 1.0


class NeverExplores(Touring):
    def worth(self):
        return np.where(self.visits, self.means, 0.1)


class Lookahead(Learner):
    """At every stop, the Bellman equation over (pad, served, battery), with a price on time learnt by TD."""

    price = 2.5

    def pick(self, pads, stop):
        worth, times = np.where(self.visits, self.means, 30.0).tolist(), self.times.tolist()
        if stop.time > 60:
            self.price += 0.01 * (stop.fare - self.price * (stop.time - self.clock))
        self.clock = stop.time

        def best(here, left, battery):
            options = [(-self.price * times[here][DEPOT], DEPOT)] if here else []
            for pad in left:
                if times[here][pad] + times[pad][DEPOT] <= battery:
                    later = best(pad, left - {pad}, battery - times[here][pad])[0]
                    options.append((worth[pad] - self.price * times[here][pad] + later, pad))
            return max(options)

        return best(stop.pad, set(map(int, pads)), stop.battery - self.reserve)[1]


class Courier:
    def __init__(self, make_pilot, make_dispatcher, pads):
        self.pads, self.make_pilot = pads, make_pilot
        self.pilot, self.dispatcher = make_pilot(), make_dispatcher(pads)

    def act(self, x, stop):
        if stop:
            self.pilot = self.make_pilot() if stop.rescued else self.pilot
            self.target = self.pads[self.dispatcher.choose(stop)]
        return self.pilot.thrust(x, self.target)


PILOTS = {
    "MPC (model)": Pilot,
    "LQR with a braking curve": BrakingLQR,
    "reference governor": Governor,
    "disturbance observer": Observer,
    "clipped LQR, tuned": partial(ClippedLQR, 0.3, 0.04),
    "clipped LQR, Q = I, R = 1": partial(ClippedLQR, 1.0, 1.0),
    "PID, tuned": partial(PID, 3.0, 3.2, 1.0, near=1.5),
    "PID, plain": partial(PID, 2.0, 2.5, 0.5),
    "PD": partial(PID, 3.0, 3.0, 0.0),
}
DISPATCHERS = {
    "UCB (model)": Dispatcher,
    "Thompson sampling": Thompson,
    "explore, then commit": ExploreThenCommit,
    "lookahead": Lookahead,
    "nearest rich pad": NearestRich,
    "greedy, optimistic": Greedy,
    "greedy, ignores the battery": partial(Greedy, reserve=-100.0),
    "never explores": NeverExplores,
    "postman": Postman,
    "nearest pad": Nearest,
}
COURIERS = [
    *((pilot, "UCB (model)") for pilot in PILOTS),
    *(("MPC (model)", dispatcher) for dispatcher in list(DISPATCHERS)[1:]),
    ("disturbance observer", "Thompson sampling"),
    ("reference governor", "lookahead"),
    ("LQR with a braking curve", "explore, then commit"),
]


def main(count=5):
    draws = [PRACTICE]
    for seed in range(count):
        draws.append({town: insider_earnings(town) for town in random_towns(TOWNS, 1000 + seed)})

    def show(name, results):
        public, *hidden = results
        columns = np.mean(hidden), np.std(hidden), min(hidden), max(hidden), public
        print(f"  {name:50}" + "".join(f"{value:9.2f}" for value in columns), flush=True)

    def show_shifts(name, job, make):
        shifts = [shifts_in(towns, job, Fleet(make)) for towns in draws]
        show(name, map(score, shifts, draws))
        show("    its mean fare", map(mean_fare, shifts))

    print(" " * 52 + "".join(f"{name:>9}" for name in ("mean", "sd", "least", "largest", "public")))
    print("pilot: flight time, as a multiple of par")
    for name, make in PILOTS.items():
        show(name, [flight_time(Fleet(make), towns) for towns in draws])
    print("dispatcher: % of the insider's earnings")
    for name, make in DISPATCHERS.items():
        show_shifts(name, autopilot_job, make)
    print("shift: % of the insider's earnings")
    for pilot, dispatcher in COURIERS:
        make = partial(Courier, PILOTS[pilot], DISPATCHERS[dispatcher])
        show_shifts(f"{pilot} + {dispatcher}", shift_job, make)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
