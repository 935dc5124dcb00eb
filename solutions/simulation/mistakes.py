import numpy as np
import sympy as sym
from simulation import elastic_f, energy_drift, simulate

from grader import mistake


@mistake("elastic", replaces="elastic_f", hint="`np.sin` cannot take a symbol. Use `sym.sin`.")
def numpy_sine(x, u, m, l, g, k):
    return [x[1], (g * np.sin(x[0]) - 2 * x[3] * x[1]) / x[2] + u[0] / (m * x[2] ** 2), x[3], 0]


@mistake("elastic", replaces="elastic_f", hint="Your gravity pulls towards θ = 0, but θ = 0 is upright.")
def hanging_at_zero(x, u, m, l, g, k):
    theta, omega, r, v = x
    angular = (-g * sym.sin(theta) - 2 * v * omega) / r + u[0] / (m * r**2)
    return [omega, angular, v, r * omega**2 + g * sym.cos(theta) - k / m * (r - l)]


@mistake(
    "elastic",
    replaces="elastic_f",
    hint="You differentiate m r² θ' as if r were constant. Use the product rule.",
)
def constant_r(x, u, m, l, g, k):
    omega, _, v, radial = elastic_f(x, u, m, l, g, k)
    return [omega, g * sym.sin(x[0]) / x[2] + u[0] / (m * x[2] ** 2), v, radial]


@mistake("elastic", replaces="elastic_f", hint="`u / m * r**2` multiplies by r². Put brackets around m r².")
def missing_brackets(x, u, m, l, g, k):
    return elastic_f(x, [u[0] * x[2] ** 4], m, l, g, k)


@mistake("elastic", replaces="elastic_f", hint="Your spring's force is not divided by the mass.")
def force_for_acceleration(x, u, m, l, g, k):
    return elastic_f(x, u, m, l, g, k * m)


@mistake(
    "holding_torque", replaces="holding_torque", hint="Your torque lacks the length l, so it is a force."
)
def force_for_torque(theta, m, l, g):
    return -m * g * np.sin(theta)


@mistake(
    "holding_torque", replaces="holding_torque", hint="Your torque helps gravity instead of cancelling it."
)
def with_gravity(theta, m, l, g):
    return m * g * l * np.sin(theta)


@mistake(
    "holding_torque", replaces="largest_angle", hint="For a strong motor you take arcsin of more than 1."
)
def strong_motor(max_torque, m, l, g):
    return np.arcsin(max_torque / (m * g * l))


@mistake("euler", replaces="euler_step", hint="You return the change in x, not the new x.")
def change_only(f, x, t, dt):
    return dt * f(x, t)


@mistake("euler", replaces="euler_step", hint="You take the slope at the time t + dt, not at the start.")
def late_slope(f, x, t, dt):
    return x + dt * f(x, t + dt)


@mistake("euler", replaces="euler_step", hint="You add the whole slope, without multiplying it by dt.")
def no_dt(f, x, t, dt):
    return x + f(x, t)


@mistake("rk4", replaces="rk4_step", hint="All four slopes use the time at the start of the step.")
def frozen_time(f, x, t, dt):
    k1 = f(x, t)
    k2 = f(x + dt / 2 * k1, t)
    k3 = f(x + dt / 2 * k2, t)
    k4 = f(x + dt * k3, t)
    return x + dt / 6 * (k1 + 2 * k2 + 2 * k3 + k4)


@mistake("rk4", replaces="rk4_step", hint="Your k4 goes only half a step along k3. It must go a whole one.")
def short_last_stage(f, x, t, dt):
    k1 = f(x, t)
    k2 = f(x + dt / 2 * k1, t + dt / 2)
    k3 = f(x + dt / 2 * k2, t + dt / 2)
    k4 = f(x + dt / 2 * k3, t + dt)
    return x + dt / 6 * (k1 + 2 * k2 + 2 * k3 + k4)


@mistake("rk4", replaces="rk4_step", hint="You weigh the four slopes equally. The middle two count double.")
def plain_mean(f, x, t, dt):
    k1 = f(x, t)
    k2 = f(x + dt / 2 * k1, t + dt / 2)
    k3 = f(x + dt / 2 * k2, t + dt / 2)
    k4 = f(x + dt * k3, t + dt)
    return x + dt / 4 * (k1 + k2 + k3 + k4)


@mistake(
    "simulate",
    replaces="simulate",
    hint="You freeze the control over each step. Ask the policy at every slope.",
)
def frozen_control(step, f, x0, policy, t0, tF, N):
    tt, xx = np.linspace(t0, tF, N + 1), [x0]
    for t in tt[:-1]:
        u = policy(xx[-1], t)
        xx.append(step(lambda x, t, u=u: f(x, u, t), xx[-1], t, (tF - t0) / N))
    return np.array(xx), np.array([policy(x, t) for x, t in zip(xx, tt, strict=True)]), tt


@mistake("simulate", replaces="simulate", hint="Your uu lacks its last row, the control at tF.")
def last_control_missing(step, f, x0, policy, t0, tF, N):
    xx, uu, tt = simulate(step, f, x0, policy, t0, tF, N)
    return xx, uu[:-1], tt


@mistake(
    "simulate", replaces="simulate", hint="Your arrays stop one row short of tF. N steps join N + 1 points."
)
def last_row_missing(step, f, x0, policy, t0, tF, N):
    return tuple(rows[:-1] for rows in simulate(step, f, x0, policy, t0, tF, N))


@mistake(
    "simulate", replaces="simulate", hint="Your xx takes the type of x0, so integers cut off every state."
)
def integer_states(step, f, x0, policy, t0, tF, N):
    tt, xx = np.linspace(t0, tF, N + 1), np.array([x0] * (N + 1))
    for k in range(N):
        xx[k + 1] = step(lambda x, t: f(x, policy(x, t), t), xx[k], tt[k], (tF - t0) / N)
    return xx, np.array([policy(x, t) for x, t in zip(xx, tt, strict=True)]), tt


@mistake(
    "simulate", replaces="simulate", hint="Your steps have the length tF / N, which is right only if t0 = 0."
)
def ignores_t0(step, f, x0, policy, t0, tF, N):
    tt, xx = np.linspace(t0, tF, N + 1), [x0]
    for t in tt[:-1]:
        xx.append(step(lambda x, t: f(x, policy(x, t), t), xx[-1], t, tF / N))
    return np.array(xx), np.array([policy(x, t) for x, t in zip(xx, tt, strict=True)]), tt


@mistake(
    "energy", replaces="energy_drift", hint="You return the energy itself. Divide it by its starting value."
)
def not_relative(step, k, m, tF, N):
    return k / 2 * energy_drift(step, k, m, tF, N)


@mistake(
    "energy", replaces="euler_growth", hint="That is the growth of |w|. The energy goes with its square."
)
def amplitude(z):
    return np.sqrt(1 + z**2)


@mistake(
    "energy", replaces="rk4_growth", hint="You dropped the highest power of z. The factor must be exact."
)
def truncated(z):
    return 1 - z**6 / 72


@mistake(
    "safe_step",
    replaces="longest_safe_steps",
    hint="A short Euler step gains little energy, but does it gain none? Look at its growth factor.",
)
def short_euler_step(k, m):
    return 0.01 * np.sqrt(m / k), np.sqrt(8 * m / k)


@mistake(
    "safe_step",
    replaces="longest_safe_steps",
    hint="z = 2 is Euler's limit for a state that decays. A spring oscillates: look at its growth factor.",
)
def limit_for_decay(k, m):
    return 2 * np.sqrt(m / k), np.sqrt(8 * m / k)


@mistake(
    "safe_step",
    replaces="longest_safe_steps",
    hint="You return z. A stiffer spring needs a shorter step: z = Δ √(k/m).",
)
def z_for_step(k, m):
    return 0.0, np.sqrt(8)


@mistake("order", replaces="observed_order", hint="You return the slope. The order is minus the slope.")
def slope_for_order(step_counts, errors):
    return np.polyfit(np.log(step_counts), np.log(errors), 1)[0]


@mistake(
    "order", replaces="observed_order", hint="You use the first and last points only. Fit a line to all."
)
def end_points(step_counts, errors):
    return np.log(errors[0] / errors[-1]) / np.log(step_counts[-1] / step_counts[0])


@mistake(
    "order",
    replaces="final_errors",
    hint="You take the largest entry of the error, not its Euclidean length.",
)
def largest_entry(step, f, x0, policy, tF, exact, step_counts):
    return np.array(
        [np.abs(simulate(step, f, x0, policy, 0, tF, N)[0][-1] - exact).max() for N in step_counts]
    )


@mistake(
    "swing_up",
    replaces="swing_up_torque",
    hint="That is the holding torque. It cancels gravity at best, and adds no swing.",
)
def holds_still(theta, omega, m, l, g, max_torque):
    return -m * g * l * sym.sin(theta)


@mistake(
    "swing_up",
    replaces="swing_up_torque",
    hint="Your torque ignores the energy. It must add some below E*, and take some away above it.",
)
def always_pushing(theta, omega, m, l, g, max_torque):
    return max_torque * sym.sign(omega)


@mistake(
    "swing_up",
    replaces="swing_up_torque",
    hint="Full torque for a whole period overshoots E*. Ease off as the gap closes.",
)
def full_torque(theta, omega, m, l, g, max_torque):
    gap = m * g * l * (1 - sym.cos(theta)) - m * (l * omega) ** 2 / 2
    return max_torque * sym.sign(gap * omega)
