import numpy as np
from dispatcher import best_tour
from pilot import identify

from grader import mistake
from irlc.problems.delivery import DEPOT, DRAG, DT, G


@mistake(
    "offset",
    replaces="offset",
    hint="On the target, PD control gives only the assumed weight. What would hold the rest, and the wind?",
)
def reaches_the_target(kp, kd, assumed_mass, mass, wind):
    return 0.0, 0.0


@mistake(
    "offset",
    replaces="offset",
    hint="Both signs are wrong. A heavy drone hangs below its target, and the wind carries it downwind.",
)
def target_minus_position(kp, kd, assumed_mass, mass, wind):
    return -DRAG * wind / kp, (mass - assumed_mass) * G / kp


@mistake(
    "offset",
    replaces="offset",
    hint="The wind is a speed, not a force. It pushes a drone at rest with DRAG times that speed.",
)
def wind_as_a_force(kp, kd, assumed_mass, mass, wind):
    return wind / kp, (assumed_mass - mass) * G / kp


@mistake(
    "identify",
    replaces="identify",
    hint="Your mass leaves out the drag. The air also slows a drone that climbs or sinks.",
)
def no_vertical_drag(xx, uu):
    change = np.diff(xx, axis=0)
    lift = change[:, 3] + G * DT
    mass = DT * uu[:, 1] @ lift / (lift @ lift)
    return mass, np.mean(mass * change[:, 2] - DT * uu[:, 0] + DRAG * change[:, 0]) / (DRAG * DT)


@mistake(
    "identify", replaces="identify", hint="You return the wind's force. Divide it by DRAG to get its speed."
)
def force_of_the_wind(xx, uu):
    mass, wind = identify(xx, uu)
    return mass, DRAG * wind


@mistake("identify", replaces="identify", hint="Return the mass first, and then the wind.")
def wind_first(xx, uu):
    return identify(xx, uu)[::-1]


@mistake(
    "pilot",
    replaces="Pilot.thrust",
    hint="Two shapes do not fit. The state has four entries, and the target two: the position is x[:2].",
)
def whole_state_as_position(self, x, target):
    return target - x


@mistake(
    "pilot", replaces="Pilot.thrust", hint="`thrust` gives None. Return the thrust that you have computed."
)
def thrust_not_returned(self, x, target):
    return None


@mistake(
    "tour",
    replaces="best_tour",
    hint="Your tour leaves no battery for the flight back to the depot, and does not count its time.",
)
def no_way_home(fares, times, battery, swap):
    times = np.array(times)
    times[:, DEPOT] = 0
    return best_tour(fares, times, battery, swap)


@mistake(
    "tour",
    replaces="best_tour",
    hint="Your tour earns most in all, not most per second. Divide by its flight time plus the swap.",
)
def largest_total(fares, times, battery, swap):
    return best_tour(fares, times, battery, 1e6)


@mistake(
    "tour",
    replaces="best_tour",
    hint="Your rate leaves out the swap, which every tour pays once. That favours short tours.",
)
def free_swap(fares, times, battery, swap):
    return best_tour(fares, times, battery, 0)


@mistake(
    "tour",
    replaces="best_tour",
    hint="Your tour runs backwards. times[i, j] is the flight from i to j, and the way back may differ.",
)
def backwards(fares, times, battery, swap):
    return best_tour(fares, times, battery, swap)[::-1]


@mistake(
    "dispatcher",
    replaces="Dispatcher.choose",
    hint="At the depot you choose the depot. Begin with a pad, even before you know any fare.",
)
def stays_at_the_depot(self, stop):
    return DEPOT


@mistake(
    "dispatcher",
    replaces="Dispatcher.choose",
    hint="`choose` gives None. Return the next pad in every branch.",
)
def pad_not_returned(self, stop):
    return None


@mistake(
    "shift",
    replaces="Courier.act",
    hint="In flight, `stop` is None. Ask the dispatcher only at a stop, and remember its answer.",
)
def dispatches_in_flight(self, x, stop):
    return self.pilot.thrust(x, self.pads[self.dispatcher.choose(stop)])


@mistake(
    "shift",
    replaces="Courier.act",
    hint="`act` gives None. Return the pilot's thrust, at a stop and in flight.",
)
def act_returns_nothing(self, x, stop):
    return None
