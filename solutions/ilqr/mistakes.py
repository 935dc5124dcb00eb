import numpy as np
from ilqr import (
    backward_pass,
    forward_pass,
    line_search,
    linearise,
    pendulum_step,
    rollout,
    swing_up,
    total_cost,
)

from grader import mistake


@mistake("rollout", replaces="rollout", hint="Your states leave out x0. N controls join N + 1 states.")
def no_first_state(f, x0, uu):
    return rollout(f, x0, uu)[1:]


@mistake(
    "rollout",
    replaces="rollout",
    hint="Your states lose their decimals when x0 holds integers. Make the array one of floats.",
)
def truncated_states(f, x0, uu):
    xx = np.tile(x0, (len(uu) + 1, 1))
    for k, u in enumerate(uu):
        xx[k + 1] = f(xx[k], u)
    return xx


@mistake("rollout", replaces="total_cost", hint="You charge the last state with both Q and QN.")
def last_state_twice(weights, xx, uu):
    return total_cost(weights, xx, uu) + xx[-1] @ weights[0] @ xx[-1]


@mistake("rollout", replaces="total_cost", hint="Your total leaves out the terminal cost.")
def no_terminal_cost(weights, xx, uu):
    return total_cost(weights, xx, uu) - xx[-1] @ weights[2] @ xx[-1]


@mistake(
    "linearise", replaces="linearise", hint="Your A is transposed. Nudging x_j gives column j, not row j."
)
def transposed(f, xx, uu):
    A, B = linearise(f, xx, uu)
    return A.mT, B


@mistake("linearise", replaces="linearise", hint="You divide by h, but the two points are 2h apart.")
def doubled(f, xx, uu):
    A, B = linearise(f, xx, uu)
    return 2 * A, 2 * B


@mistake(
    "linearise", replaces="linearise", hint="You linearise stage k at x_{k+1}. The step starts from x_k."
)
def at_the_next_state(f, xx, uu):
    return linearise(f, np.roll(xx, -1, axis=0), uu)


@mistake("backward", replaces="backward_pass", hint="Your l points uphill: l = -H⁻¹g, while K = +H⁻¹G.")
def uphill(A, B, weights, xx, uu, mu):
    K, l = backward_pass(A, B, weights, xx, uu, mu)
    return K, -l


@mistake("backward", replaces="backward_pass", hint="Your g lacks R ū: the old control has a cost too.")
def old_controls_are_free(A, B, weights, xx, uu, mu):
    return backward_pass(A, B, weights, xx, 0 * uu, mu)


@mistake("backward", replaces="backward_pass", hint="Your μ has no effect. Add μI to H.")
def no_regularisation(A, B, weights, xx, uu, mu):
    return backward_pass(A, B, weights, xx, uu, 0.0)


@mistake("backward", replaces="backward_pass", hint="You add μ to every entry of H. Add it to the diagonal.")
def broadcast_regularisation(A, B, weights, xx, uu, mu):
    Q, R, QN = weights
    # The same slope R ū, under the curvature R + μ.
    return backward_pass(A, B, (Q, R + mu, QN), xx, np.linalg.solve(R + mu, R @ uu.T).T, 0.0)


@mistake("forward", replaces="forward_pass", hint="Your α scales the feedback too. It multiplies only l.")
def scaled_feedback(f, xx, uu, K, l, alpha):
    return forward_pass(f, xx, uu, alpha * K, l, alpha)


@mistake(
    "forward", replaces="forward_pass", hint="Your feedback has the wrong sign: it is -K (new x - old x)."
)
def reversed_feedback(f, xx, uu, K, l, alpha):
    return forward_pass(f, xx, uu, -K, l, alpha)


@mistake(
    "forward",
    replaces="forward_pass",
    hint="Your feedback does nothing. Are the new states and the old ones the same array?",
)
def no_feedback(f, xx, uu, K, l, alpha):
    return forward_pass(f, xx, uu, 0 * K, l, alpha)


@mistake(
    "forward",
    replaces="forward_pass",
    hint="Your new path loses its decimals when the old one holds integers. Make its arrays of floats.",
)
def truncated_path(f, xx, uu, K, l, alpha):
    new_xx, new_uu = xx.copy(), uu.copy()
    for k in range(len(uu)):
        new_uu[k] = uu[k] + alpha * l[k] - K[k] @ (new_xx[k] - xx[k])
        new_xx[k + 1] = f(new_xx[k], new_uu[k])
    return new_xx, new_uu


@mistake("line_search", replaces="line_search", hint="You accept an equal cost. It must be strictly lower.")
def accepts_a_tie(f, weights, xx, uu, K, l):
    paths = (forward_pass(f, xx, uu, K, l, 0.5**i) for i in range(10))
    return next((path for path in paths if total_cost(weights, *path) <= total_cost(weights, xx, uu)), None)


@mistake("line_search", replaces="line_search", hint="You stop at α = 1/256. The tenth trial is 1/512.")
def nine_trials(f, weights, xx, uu, K, l):
    paths = (forward_pass(f, xx, uu, K, l, 0.5**i) for i in range(9))
    return next((path for path in paths if total_cost(weights, *path) < total_cost(weights, xx, uu)), None)


@mistake("line_search", replaces="line_search", hint="When no trial lowers the cost you return the last one.")
def returns_the_last_trial(f, weights, xx, uu, K, l):
    return line_search(f, weights, xx, uu, K, l) or forward_pass(f, xx, uu, K, l, 0.5**9)


def iterate(f, weights, x0, uu, iterations, after_success, after_failure, relinearise=True):
    xx, mu = rollout(f, x0, uu), 1.0
    costs, jacobians = [total_cost(weights, xx, uu)], linearise(f, xx, uu)
    for _ in range(iterations):
        jacobians = linearise(f, xx, uu) if relinearise else jacobians
        path = line_search(f, weights, xx, uu, *backward_pass(*jacobians, weights, xx, uu, mu))
        (xx, uu), mu = path or (xx, uu), mu * (after_success if path else after_failure)
        costs.append(total_cost(weights, xx, uu))
    return xx, uu, np.array(costs)


@mistake("ilqr", replaces="ilqr", hint="You linearise only once. Each new path needs its own A and B.")
def linearised_once(f, weights, x0, uu, iterations):
    return iterate(f, weights, x0, uu, iterations, 0.1, 10, relinearise=False)


@mistake(
    "ilqr",
    replaces="ilqr",
    hint="Your μ moves the wrong way. It falls after a success, and rises after a failure.",
)
def regularisation_reversed(f, weights, x0, uu, iterations):
    return iterate(f, weights, x0, uu, iterations, 10, 0.1)


@mistake("ilqr", replaces="ilqr", hint="After a failed line search you try the same again. Raise μ.")
def no_retreat(f, weights, x0, uu, iterations):
    return iterate(f, weights, x0, uu, iterations, 0.1, 1)


@mistake("swing_up", replaces="pendulum_step", hint="Your new angle uses the old velocity. Use the new one.")
def plain_euler(x, u, m, l, dt):
    return np.array([x[0] + dt * x[1], pendulum_step(x, u, m, l, dt)[1]])


@mistake(
    "swing_up", replaces="pendulum_step", hint="You divide the torque by m l. The moment of inertia is m l²."
)
def length_not_squared(x, u, m, l, dt):
    return pendulum_step(x, u * l, m, l, dt)


@mistake("swing_up", replaces="swing_up", hint="Your final gains are regularised. Compute them with μ = 0.")
def regularised_gains(m, l, dt, N, weights, iterations):
    xx, uu, _ = swing_up(m, l, dt, N, weights, iterations)
    A, B = linearise(lambda x, u: pendulum_step(x, u, m, l, dt), xx, uu)
    return xx, uu, backward_pass(A, B, weights, xx, uu, 1.0)[0]


def verdict(ratio):
    return "same" if ratio == 1 else "more" if ratio > 1 else "fewer"


@mistake("swings", replaces="swings", hint="The mass matters too: it sets the torque that a path needs.")
def mass_ignored(mass, states, torque):
    return verdict(torque / states)


@mistake(
    "swings",
    replaces="swings",
    hint="Four times the mass needs four times the torque, but J does not charge for torque in proportion.",
)
def mass_not_squared(mass, states, torque):
    return verdict(torque * mass / states)


@mistake("swings", replaces="swings", hint="Torque is dear only beside the states. Their weights matter too.")
def states_ignored(mass, states, torque):
    return verdict(torque * mass**2)


@mistake(
    "swings",
    replaces="swings",
    hint="You have it backwards. Pumping is a way to save torque, so it pays when torque is dear.",
)
def backwards(mass, states, torque):
    return verdict(states / (torque * mass**2))


@mistake(
    "tuning",
    replaces="tune",
    hint="Fixed weights cannot suit torques from 0.06 to 1500 N m. Scale yours with max_torque.",
)
def weights_of_the_demo(m, l, max_torque):
    return 7 * m * 9.82 * l / max_torque * np.sqrt(l / 9.82), (0.1 * np.eye(2), np.eye(1), 1000 * np.eye(2))


@mistake(
    "tuning",
    replaces="tune",
    hint="Your units are right, but so large a Q makes the pendulum hurry, and that takes torque.",
)
def every_unit_alike(m, l, max_torque):
    Q = np.diag([1, l / 9.82])
    return 7 * m * 9.82 * l / max_torque * np.sqrt(l / 9.82), (Q, np.eye(1) / max_torque**2, Q)
