import numpy as np
from lqr import cart_pole_matrices, lqr, riccati_step, rollout, stationary_lqr, tracking_lqr

from grader import mistake


@mistake("riccati", replaces="riccati_step", hint="You invert R + BᵀQB. It is R + BᵀP_next B.")
def stage_weight_in_the_inverse(A, B, Q, R, P_next):
    K = np.linalg.solve(R + B.T @ Q @ B, B.T @ P_next @ A)
    return K, Q + A.T @ P_next @ (A - B @ K)


@mistake("riccati", replaces="riccati_step", hint="Your K has the wrong sign. The minus belongs to u = -Kx.")
def negative_gain(A, B, Q, R, P_next):
    K, P = riccati_step(A, B, Q, R, P_next)
    return -K, P


@mistake("riccati", replaces="riccati_step", hint="Your P lacks the cost Q of the stage itself.")
def no_stage_cost(A, B, Q, R, P_next):
    K, P = riccati_step(A, B, Q, R, P_next)
    return K, P - Q


@mistake("riccati", replaces="riccati_step", hint="`1 / M` inverts each entry. You need the matrix inverse.")
def entrywise_inverse(A, B, Q, R, P_next):
    K = 1 / (R + B.T @ P_next @ B) @ B.T @ P_next @ A
    return K, Q + A.T @ P_next @ (A - B @ K)


@mistake("recursion", replaces="lqr", hint="Your results are in the order computed. Index 0 must be stage 0.")
def never_reversed(A, B, Q, R, QN):
    K, P = lqr(A, B, Q, R, QN)
    return K[::-1], P[::-1]


@mistake("recursion", replaces="lqr", hint="You go backwards through P, but forwards through A, B, Q and R.")
def matrices_forwards(A, B, Q, R, QN):
    return lqr(A[::-1], B[::-1], Q[::-1], R[::-1], QN)


@mistake("recursion", replaces="lqr", hint="Every one of your steps starts from QN. Stage k needs P[k + 1].")
def always_terminal(A, B, Q, R, QN):
    K, P = zip(*(riccati_step(*stage, QN) for stage in zip(A, B, Q, R, strict=True)), strict=True)
    return np.array(K), np.array([*P, QN])


@mistake("recursion", replaces="lqr", hint="Your P lacks its last entry, P[N] = QN.")
def no_terminal_matrix(A, B, Q, R, QN):
    K, P = lqr(A, B, Q, R, QN)
    return K, P[:-1]


@mistake(
    "recursion", replaces="lqr", hint="Your P takes the type of QN, so an integer QN cuts off its decimals."
)
def integer_matrices(A, B, Q, R, QN):
    K, P = np.zeros(B.mT.shape), np.array([QN] * (len(B) + 1))
    for k in reversed(range(len(B))):
        K[k], P[k] = riccati_step(A[k], B[k], Q[k], R[k], P[k + 1])
    return K, P


@mistake("rollout", replaces="rollout", hint="Your xx lacks the last state. N controls join N + 1 states.")
def no_last_state(A, B, K, x0):
    xx, uu = rollout(A, B, K, x0)
    return xx[:-1], uu


@mistake(
    "rollout",
    replaces="rollout",
    hint="Your xx takes the type of x0, so an integer x0 cuts off its decimals.",
)
def integer_states(A, B, K, x0):
    xx = np.array([x0] * (len(K) + 1))
    for k in range(len(K)):
        xx[k + 1] = A[k] @ xx[k] - B[k] @ (K[k] @ xx[k])
    return xx, np.array([-K[k] @ xx[k] for k in range(len(K))])


@mistake("rollout", replaces="rollout", hint="You apply u = +Kx. The policy is u = -Kx.")
def positive_feedback(A, B, K, x0):
    xx = [x0]
    for k in range(len(K)):
        xx.append((A[k] + B[k] @ K[k]) @ xx[k])
    return np.array(xx), np.array([K[k] @ xx[k] for k in range(len(K))])


@mistake("rollout", replaces="total_cost", hint="Your total leaves out the terminal cost.")
def no_terminal_cost(Q, R, QN, xx, uu):
    return sum(xx[k] @ Q[k] @ xx[k] + uu[k] @ R[k] @ uu[k] for k in range(len(uu)))


@mistake("rollout", replaces="total_cost", hint="You add the terminal cost at every stage. It is paid once.")
def terminal_cost_in_the_loop(Q, R, QN, xx, uu):
    return sum(xx[k] @ Q[k] @ xx[k] + uu[k] @ R[k] @ uu[k] + xx[-1] @ QN @ xx[-1] for k in range(len(uu)))


@mistake("infinite", replaces="stationary_lqr", hint="When the steps run out you return a P. Raise an error.")
def quiet_failure(A, B, Q, R, tolerance=1e-10, max_steps=10_000):
    K, P = None, Q
    for _ in range(max_steps):
        old, (K, P) = P, riccati_step(A, B, Q, R, P)
        if np.abs(P - old).max() <= tolerance * np.abs(old).max():
            break
    return K, P


@mistake("infinite", replaces="stationary_lqr", hint="Your tolerance is absolute. Scale it by the size of P.")
def absolute_tolerance(A, B, Q, R, tolerance=1e-10, max_steps=10_000):
    P = Q
    for _ in range(max_steps):
        old, (K, P) = P, riccati_step(A, B, Q, R, P)
        if np.abs(P - old).max() <= tolerance:
            return K, P
    raise RuntimeError


@mistake("infinite", replaces="spectral_radius", hint="You use A + BK, but u = -Kx gives A - BK.")
def wrong_closed_loop(A, B, K):
    return np.abs(np.linalg.eigvals(A + B @ K)).max()


@mistake("infinite", replaces="spectral_radius", hint="Take the moduli first, and then the largest of them.")
def modulus_of_the_largest(A, B, K):
    return abs(np.linalg.eigvals(A - B @ K).max())


@mistake("tracking", replaces="tracking_lqr", hint="Your l has the wrong sign: compare u = -Kz with l - Kx.")
def negative_offset(A, B, d, Q, R, reference):
    K, l = tracking_lqr(A, B, d, Q, R, reference)
    return K, -l


@mistake("tracking", replaces="tracking_lqr", hint="Your policy ignores the drift d.")
def no_drift(A, B, d, Q, R, reference):
    return tracking_lqr(A, B, 0 * d, Q, R, reference)


@mistake("tracking", replaces="tracking_lqr", hint="Your weight measures x + r, so you follow -r.")
def mirrored_reference(A, B, d, Q, R, reference):
    return tracking_lqr(A, B, d, Q, R, -reference)


@mistake(
    "balance",
    replaces="cart_pole_matrices",
    hint="Your θ'' has only gθ/l from θ. The cart's acceleration depends on θ too, and adds to that.",
)
def fixed_pivot(M, m, l, g):
    A, B = cart_pole_matrices(M, m, l, g)
    A[3, 2] = g / l
    return A, B


@mistake("balance", replaces="balancing_gain", hint="Your discrete B lacks the factor dt.")
def unscaled_force(M, m, l, g, dt, Q, R):
    A, B = cart_pole_matrices(M, m, l, g)
    return stationary_lqr(np.eye(4) + dt * A, B, Q, R)[0]


@mistake("balance", replaces="balancing_gain", hint="Your discrete A is dt·A. A step also keeps x: I + dt·A.")
def no_identity(M, m, l, g, dt, Q, R):
    A, B = cart_pole_matrices(M, m, l, g)
    return stationary_lqr(dt * A, dt * B, Q, R)[0]


@mistake("balance", replaces="balancing_gain", hint="`1 + dt * A` adds 1 to every entry. Use `np.eye(4)`.")
def one_for_identity(M, m, l, g, dt, Q, R):
    A, B = cart_pole_matrices(M, m, l, g)
    return stationary_lqr(1 + dt * A, dt * B, Q, R)[0]


@mistake(
    "expensive",
    replaces="radius_when_control_is_expensive",
    hint="You expect no control at all. But an unstable state would then have an infinite cost.",
)
def never_acts(a):
    return abs(a)


@mistake(
    "expensive",
    replaces="radius_when_control_is_expensive",
    hint="You expect a barely stable loop. Its state would linger and need control all along, at a price.",
)
def barely_stable(a):
    return min(abs(a), 1)


@mistake(
    "first_push",
    replaces="first_push",
    hint="You push an upright pole's cart towards its goal. Which way does the pole then fall?",
)
def straight_to_the_goal(position, angle):
    return "right" if angle > 0 or position < 0 else "left"


@mistake(
    "first_push",
    replaces="first_push",
    hint="You push against every error, like a spring. But a push to the left tips the pole to the right.",
)
def against_the_error(position, angle):
    return "left" if position + angle > 0 else "right"


@mistake(
    "crane",
    replaces="crane_weights",
    hint="With Q = I and R = 1, one newton costs as much as one metre, so the motor hardly pushes.",
)
def unit_weights(crane):
    return np.eye(4), np.eye(1)


@mistake(
    "crane",
    replaces="crane_weights",
    hint="You charge only for the load's position and the force. Nothing asks the load not to swing.",
)
def free_swing(crane):
    return np.diag([0, 0, 1 / crane.distance**2, 0]), np.array([[1 / crane.max_force**2]])


@mistake("crane", replaces="crane_weights", hint="Speed costs nothing in your Q, so the load overshoots.")
def free_speed(crane):
    swing = np.array([1, 0, -1, 0]) / (crane.cable * crane.max_swing)
    Q = np.diag([0, 0, 1 / crane.distance**2, 0]) + np.outer(swing, swing)
    return Q, np.array([[1 / crane.max_force**2]])
