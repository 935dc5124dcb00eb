import numpy as np
from direct_methods import (
    broken_bounds,
    hermite_simpson_defects,
    landing_guess,
    pack,
    solve,
    trajectory_cost,
    trapezoid_defects,
    unpack,
    z_bounds,
)
from scipy.optimize import Bounds, minimize

from grader import mistake


@mistake("cost", replaces="trajectory_cost", hint="You leave out the Mayer term cF.")
def no_mayer(c, cF, xx, uu, tt):
    return np.trapezoid(c(xx, uu, tt), tt)


@mistake(
    "cost",
    replaces="trajectory_cost",
    hint="You use the first interval's length for all. The lengths differ.",
)
def even_cost(c, cF, xx, uu, tt):
    return cF(tt[0], tt[-1], xx[0], xx[-1]) + np.trapezoid(c(xx, uu, tt), dx=tt[1] - tt[0])


@mistake(
    "cost",
    replaces="trajectory_cost",
    hint="You use c at the left end of each interval only. Average both ends.",
)
def left_ends(c, cF, xx, uu, tt):
    return cF(tt[0], tt[-1], xx[0], xx[-1]) + np.diff(tt) @ c(xx, uu, tt)[:-1]


@mistake("admissible", replaces="broken_bounds", hint="You ignore the tolerance.")
def no_tolerance(model, xx, uu, tt, tolerance):
    return broken_bounds(model, xx, uu, tt, 0)


@mistake("admissible", replaces="broken_bounds", hint="You check the upper bounds only.")
def upper_only(model, xx, uu, tt, tolerance):
    values = {"x": xx, "u": uu, "x0": xx[0], "xF": xx[-1], "t0": tt[0], "tF": tt[-1]}
    return {name for name, box in model.bounds().items() if np.any(values[name] > box.high + tolerance)}


@mistake("admissible", replaces="broken_bounds", hint="You do not check the bounds on t0 and tF.")
def no_times(model, xx, uu, tt, tolerance):
    return broken_bounds(model, xx, uu, tt, tolerance) - {"t0", "tF"}


@mistake("admissible", replaces="broken_bounds", hint='The bound "x" holds at the first and last knots too.')
def inner_knots_only(model, xx, uu, tt, tolerance):
    values = {"x": xx[1:-1], "u": uu, "x0": xx[0], "xF": xx[-1], "t0": tt[0], "tF": tt[-1]}
    return {
        name
        for name, box in model.bounds().items()
        if np.any((values[name] < box.low - tolerance) | (values[name] > box.high + tolerance))
    }


@mistake(
    "trapezoid", replaces="trapezoid_defects", hint="These are Euler's defects: you use the left slope only."
)
def euler_defects(f, xx, uu, tt):
    return np.diff(xx, axis=0) - np.diff(tt)[:, None] * f(xx, uu, tt)[:-1]


@mistake(
    "trapezoid",
    replaces="trapezoid_defects",
    hint="You use the first interval's length for all. The lengths differ.",
)
def even_defects(f, xx, uu, tt):
    ff = f(xx, uu, tt)
    return np.diff(xx, axis=0) - (tt[1] - tt[0]) / 2 * (ff[:-1] + ff[1:])


@mistake(
    "trapezoid", replaces="trapezoid_defects", hint="Your defects have the opposite sign to the sheet's."
)
def flipped(f, xx, uu, tt):
    return -trapezoid_defects(f, xx, uu, tt)


@mistake(
    "trapezoid",
    replaces="trapezoid_defects",
    hint="Your defects lose their decimals when xx holds integers. Make the result an array of floats.",
)
def truncated_defects(f, xx, uu, tt):
    return trapezoid_defects(f, xx, uu, tt).astype(xx.dtype)


def simpson_defects(f, xx, uu, tt, bulge, t_middle):
    h, ff = np.diff(tt)[:, None], f(xx, uu, tt)
    x_middle = (xx[:-1] + xx[1:]) / 2 + bulge * h * (ff[:-1] - ff[1:])
    return np.diff(xx, axis=0) - h / 6 * (
        ff[:-1] + 4 * f(x_middle, (uu[:-1] + uu[1:]) / 2, t_middle) + ff[1:]
    )


@mistake(
    "hermite_simpson", replaces="hermite_simpson_defects", hint="Your middle state lacks the term with h/8."
)
def straight_middle(f, xx, uu, tt):
    return simpson_defects(f, xx, uu, tt, 0, (tt[:-1] + tt[1:]) / 2)


@mistake(
    "hermite_simpson",
    replaces="hermite_simpson_defects",
    hint="Your h/8 term has the wrong sign: it is f_k - f_{k+1}.",
)
def bulges_inwards(f, xx, uu, tt):
    return simpson_defects(f, xx, uu, tt, -1 / 8, (tt[:-1] + tt[1:]) / 2)


@mistake(
    "hermite_simpson",
    replaces="hermite_simpson_defects",
    hint="Your middle slope uses the time at the left end.",
)
def left_time(f, xx, uu, tt):
    return simpson_defects(f, xx, uu, tt, 1 / 8, tt[:-1])


@mistake(
    "hermite_simpson",
    replaces="hermite_simpson_defects",
    hint="Your defects lose their decimals when xx holds integers. Make the result an array of floats.",
)
def truncated_simpson_defects(f, xx, uu, tt):
    return hermite_simpson_defects(f, xx, uu, tt).astype(xx.dtype)


@mistake(
    "unknowns", replaces="pack", hint="You put each control beside its state. All the states come first."
)
def interleaved(xx, uu, tF):
    return np.append(np.hstack([xx, uu]), tF)


@mistake(
    "unknowns", replaces="unpack", hint="Your times stop one step short of tF. N + 1 knots have N intervals."
)
def stops_short(z, n, d):
    xx, uu, tt = unpack(z, n, d)
    return xx, uu, np.arange(len(tt)) * z[-1] / len(tt)


@mistake(
    "unknowns",
    replaces="z_bounds",
    hint="At the first and last knots you drop x_bound. Both bounds hold there.",
)
def ends_replace(model, N):
    box = model.bounds()
    sides = []
    for side, z in zip(("low", "high"), z_bounds(model, N), strict=True):
        x0, xF = getattr(box["x0"], side), getattr(box["xF"], side)
        z[: len(x0)], z[N * len(xF) : (N + 1) * len(xF)] = x0, xF
        sides.append(z)
    return tuple(sides)


@mistake(
    "minimum_time", replaces="solve", hint="You return the optimiser's y. Multiply it by the units first."
)
def still_scaled(model, xx, uu, tF):
    best_xx, best_uu, best_tt = solve(model, xx, uu, tF)
    x_unit, u_unit = (np.maximum(np.abs(rows).max(axis=0), 1) for rows in (xx, uu))
    return best_xx / x_unit, best_uu / u_unit, best_tt / max(tF, 1)


@mistake(
    "minimum_time",
    replaces="solve",
    hint="Your optimiser never hears of the defects, so it ignores the dynamics.",
)
def no_defects(model, xx, uu, tF):
    c, cF, sizes = model.c, model.cF, (xx.shape[1], uu.shape[1])
    result = minimize(
        lambda z: trajectory_cost(c, cF, *unpack(z, *sizes)),
        pack(xx, uu, tF),
        method="SLSQP",
        bounds=Bounds(*z_bounds(model, len(xx) - 1)),
    )
    return unpack(result.x, *sizes)


@mistake(
    "mars", replaces="landing_guess", hint="Your thrust carries the dry mass only. The fuel has weight too."
)
def weightless_fuel(lander, N):
    xx, uu, tF = landing_guess(lander, N)
    uu[:, 0] = lander.dry_mass * lander.g
    return xx, uu, tF


@mistake("mars", replaces="landing_guess", hint="Your guess has N knots. N intervals need N + 1.")
def one_knot_short(lander, N):
    return landing_guess(lander, N - 1)


@mistake(
    "mars",
    replaces="fly",
    hint="You hold each control until the next knot. It must follow a straight line there.",
)
def held_controls(model, xx, uu, tt):
    return model.simulate(xx[0], lambda x, t: uu[np.searchsorted(tt, t, side="right") - 1], tt[0], tt[-1])


@mistake(
    "fuel",
    replaces="fuel_burnt",
    hint="You pay for the braking only. The engine also carries the lander's weight for the whole time.",
)
def no_gravity(lander, seconds, lateness):
    return (lander.dry_mass + lander.x0[4]) * (1 - np.exp(lander.x0[3] / lander.exhaust_speed))


@mistake(
    "fuel",
    replaces="fuel_burnt",
    hint="You pay for hovering only. The engine must also take away the starting velocity.",
)
def no_braking(lander, seconds, lateness):
    return (lander.dry_mass + lander.x0[4]) * (1 - np.exp(-lander.g * seconds / lander.exhaust_speed))


@mistake(
    "fuel",
    replaces="fuel_burnt",
    hint="You keep the mass at its starting value. The lander grows lighter, and then needs less thrust.",
)
def constant_mass(lander, seconds, lateness):
    return (lander.dry_mass + lander.x0[4]) * (lander.g * seconds - lander.x0[3]) / lander.exhaust_speed


@mistake(
    "mesh",
    replaces="hover_mesh",
    hint="Even knots leave only two or three for each move, and spend the rest where the crane hovers.",
)
def even_mesh(crane):
    return np.linspace(0, crane.tF, 41)


@mistake(
    "mesh",
    replaces="hover_mesh",
    hint="Cosine spacing stretches with tF, but a move takes a few τ however long the flight is.",
)
def cosine_mesh(crane):
    return crane.tF * (1 - np.cos(np.linspace(0, np.pi, 41))) / 2
