import numpy as np
from pid import car_gains, discretise_exactly, place_poles, run_sampled
from scipy.linalg import expm

from grader import mistake


@mistake(
    "discretise",
    replaces="discretise_euler",
    hint="Your Euler Ad lacks the identity: x_k itself is carried over.",
)
def no_identity(A, B, dt):
    return dt * A, dt * B


@mistake(
    "discretise",
    replaces="discretise_exactly",
    hint="`np.exp` works entry by entry. Use the matrix exponential.",
)
def entrywise(A, B, dt):
    n, d = B.shape
    flow = np.exp(dt * np.block([[A, B], [np.zeros((d, n + d))]]))
    return flow[:n, :n], flow[:n, n:]


@mistake("discretise", replaces="discretise_exactly", hint="Your Ad is exact, but your Bd is still Euler's.")
def euler_input(A, B, dt):
    return discretise_exactly(A, B, dt)[0], dt * B


@mistake(
    "discretise", replaces="discretise_exactly", hint="Your Bd inverts A, which fails when A is singular."
)
def inverts_A(A, B, dt):
    Ad = expm(dt * A)
    return Ad, np.linalg.pinv(A) @ (Ad - np.eye(len(A))) @ B


@mistake(
    "sampled", replaces="run_sampled", hint="You call the controller twice per step, which upsets its memory."
)
def asks_twice(Ad, Bd, x0, controller, N):
    xx, uu = [x0], []
    for _ in range(N):
        uu.append(controller(xx[-1]))
        xx.append(Ad @ xx[-1] + Bd @ controller(xx[-1]))
    return np.array(xx), np.array(uu)


@mistake("sampled", replaces="run_sampled", hint="Your xx does not begin with x0. N steps join N + 1 states.")
def no_start(Ad, Bd, x0, controller, N):
    xx, uu = run_sampled(Ad, Bd, x0, controller, N)
    return xx[1:], uu


@mistake(
    "sampled", replaces="run_sampled", hint="Your xx takes the type of x0, so integers cut off every state."
)
def integer_states(Ad, Bd, x0, controller, N):
    xx, uu = np.array([x0] * (N + 1)), []
    for k in range(N):
        uu.append(controller(xx[k]))
        xx[k + 1] = Ad @ xx[k] + Bd @ uu[k]
    return xx, np.array(uu)


@mistake(
    "sampled",
    replaces="loop_growth",
    hint="You take the largest real part. In discrete time, take the modulus.",
)
def real_part(Ad, Bd, K):
    return np.linalg.eigvals(Ad - Bd @ K).real.max()


@mistake("sampled", replaces="loop_growth", hint="`Bd * K` multiplies entry by entry. Use `@`.")
def entrywise_product(Ad, Bd, K):
    return np.abs(np.linalg.eigvals(Ad - Bd * K)).max()


@mistake("sampled", replaces="loop_growth", hint="You close the loop with u = +Kx. The feedback is u = -Kx.")
def positive_feedback(Ad, Bd, K):
    return np.abs(np.linalg.eigvals(Ad + Bd @ K)).max()


@mistake(
    "pid", replaces="PID.step", hint="Your D differentiates the error, so a jump of the target gives a kick."
)
def derivative_kick(self, y, target):
    error = target - y
    self.integral += self.dt * error
    derivative = 0.0 if self.previous is None else (error - self.previous) / self.dt
    self.previous = error
    return self.Kp * error + self.Ki * self.integral + self.Kd * derivative


@mistake("pid", replaces="PID.step", hint="Your integral adds up the errors without multiplying them by dt.")
def sum_for_integral(self, y, target):
    self.integral += target - y
    derivative = 0.0 if self.previous is None else -(y - self.previous) / self.dt
    self.previous = y
    return self.Kp * (target - y) + self.Ki * self.integral + self.Kd * derivative


@mistake(
    "pid",
    replaces="PID.step",
    hint="You treat a previous measurement of 0 as none at all. Test with `is None`.",
)
def zero_is_none(self, y, target):
    self.integral += self.dt * (target - y)
    derivative = -(y - self.previous) / self.dt if self.previous else 0.0
    self.previous = y
    return self.Kp * (target - y) + self.Ki * self.integral + self.Kd * derivative


def unclipped(self, y, target):
    """The control before clipping, and the integral that goes with it."""
    integral = self.integral + self.dt * (target - y)
    derivative = 0.0 if self.previous is None else -(y - self.previous) / self.dt
    self.previous = y
    return self.Kp * (target - y) + self.Ki * integral + self.Kd * derivative, integral


@mistake(
    "anti_windup", replaces="LimitedPID.step", hint="You clip the output, but the integral still winds up."
)
def clips_only(self, y, target):
    u, self.integral = unclipped(self, y, target)
    return min(max(u, self.u_min), self.u_max)


@mistake(
    "anti_windup",
    replaces="LimitedPID.step",
    hint="You freeze the integral at a limit even when the error would pull the output back in.",
)
def always_frozen(self, y, target):
    u, integral = unclipped(self, y, target)
    if self.u_min <= u <= self.u_max:
        self.integral = integral
    return min(max(u, self.u_min), self.u_max)


@mistake("anti_windup", replaces="LimitedPID.step", hint="Your integral still winds up at the lower limit.")
def upper_only(self, y, target):
    u, integral = unclipped(self, y, target)
    if not (u > self.u_max and target > y):
        self.integral = integral
    return min(max(u, self.u_min), self.u_max)


@mistake(
    "tuning",
    replaces="place_poles",
    hint="You ignore b and k, which already do part of the work of Kd and Kp.",
)
def free_mass(m, b, k, omega):
    return place_poles(m, 0, 0, omega)


@mistake(
    "tuning",
    replaces="place_poles",
    hint="You match (s + ω)³. The polynomial begins with m s³, so match m (s + ω)³.",
)
def unit_mass(m, b, k, omega):
    return place_poles(1, b, k, omega)


@mistake("tuning", replaces="place_poles", hint="Your gains are right, but their order must be Kp, Ki, Kd.")
def wrong_order(m, b, k, omega):
    Kp, Ki, Kd = place_poles(m, b, k, omega)
    return Kp, Kd, Ki


@mistake(
    "resting",
    replaces="resting_position",
    hint="At the target, P and D give no force. Without I, what holds the spring and the push there?",
)
def always_on_target(m, b, k, push, gains, target):
    return target


@mistake(
    "resting",
    replaces="resting_position",
    hint="You leave an error even with I. The integral keeps growing for as long as there is one.",
)
def ignores_integral(m, b, k, push, gains, target):
    return (gains[0] * target + push) / (k + gains[0])


@mistake(
    "resting",
    replaces="resting_position",
    hint="You leave out the push. Without I, only an error can make the controller resist it.",
)
def ignores_push(m, b, k, push, gains, target):
    return target if gains[1] else gains[0] * target / (k + gains[0])


@mistake(
    "largest_ki",
    replaces="largest_ki",
    hint="Positive coefficients do not make a cubic stable. Try a large Ki in `np.roots`.",
)
def no_limit(m, b, k, Kp, Kd):
    return np.inf


@mistake(
    "largest_ki",
    replaces="largest_ki",
    hint="Your limit does not depend on m. The polynomial begins with m s³.",
)
def limit_without_mass(m, b, k, Kp, Kd):
    return (b + Kd) * (k + Kp)


@mistake("largest_ki", replaces="largest_ki", hint="You ignore b and k, which add to Kd and Kp.")
def limit_for_free_mass(m, b, k, Kp, Kd):
    return Kd * Kp / m


@mistake(
    "driver",
    replaces="drive",
    hint="You steer away from the line. The controller already negates the offset.",
)
def steers_away(x, track, speed, steering, throttle):
    return np.array([steering.step(-track.offset(x), 0.0), throttle.step(x[3], speed)])


@mistake(
    "driver",
    replaces="drive",
    hint="You steer by the north coordinate, which is the offset on the first straight only.",
)
def north_for_offset(x, track, speed, steering, throttle):
    return np.array([steering.step(x[1], 0.0), throttle.step(x[3], speed)])


@mistake("driver", replaces="drive", hint="Your throttle measures x[2], the heading. The speed is x[3].")
def heading_for_speed(x, track, speed, steering, throttle):
    return np.array([steering.step(track.offset(x), 0.0), throttle.step(x[2], speed)])


@mistake("any_car", replaces="car_gains", hint="Your mass is upside down: m y'' = δ needs m = L / v².")
def mass_upside_down(wheelbase, speed):
    return place_poles(speed**2 / wheelbase, 0, 0, 3), car_gains(wheelbase, speed)[1]


@mistake(
    "any_car",
    replaces="car_gains",
    hint="These are P controllers: nothing damps the weaving, and drag leaves an error.",
)
def proportional_only(wheelbase, speed):
    return (0.1, 0, 0), (1, 0, 0)


@mistake(
    "any_car",
    replaces="car_gains",
    hint="Your steering suits one car. Scale its gains with L / v², the mass in m y'' = δ.",
)
def one_car_only(wheelbase, speed):
    return car_gains(2.5, 10)
