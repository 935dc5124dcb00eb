from dataclasses import replace

import numpy as np
import scipy.linalg
from mpc import (
    clipped_lqr,
    condensed_cost,
    inequalities,
    plan,
    prediction_matrices,
    receding_horizon,
    shortest_stable_horizon,
    unbounded_gain,
)

from grader import mistake
from irlc.models.quadratic_program import solve_qp


@mistake("prediction", replaces="prediction_matrices", hint="`A**k` works entry by entry. Use matrix powers.")
def entrywise_powers(A, B, H):
    G = np.block([[A ** (i - j) @ B if j <= i else 0 * B for j in range(H)] for i in range(H)])
    return np.vstack([A**k for k in range(1, H + 1)]), G


@mistake("prediction", replaces="prediction_matrices", hint="Your F starts with I, but X starts with x_1.")
def starts_at_identity(A, B, H):
    return np.vstack([np.linalg.matrix_power(A, k) for k in range(H)]), prediction_matrices(A, B, H)[1]


@mistake(
    "prediction", replaces="prediction_matrices", hint="Your G has one A too many: u_0 reaches x_1 as B."
)
def one_power_too_many(A, B, H):
    return prediction_matrices(A, A @ B, H)


@mistake("cost", replaces="condensed_cost", hint="You weigh x_H with Q. The last state has the weight QN.")
def no_terminal_weight(problem, H, x0):
    return condensed_cost(replace(problem, QN=problem.Q), H, x0)


@mistake("cost", replaces="condensed_cost", hint="Your J0 lacks the cost of x_0, which is not part of X.")
def first_state_is_free(problem, H, x0):
    M, c, J0 = condensed_cost(problem, H, x0)
    return M, c, J0 - x0 @ problem.Q @ x0


@mistake("cost", replaces="condensed_cost", hint="Your c is twice too large: the 2 is already in 2cᵀU.")
def doubled_slope(problem, H, x0):
    M, c, J0 = condensed_cost(problem, H, x0)
    return M, 2 * c, J0


@mistake("bounds", replaces="inequalities", hint="You bound G U, but the states are F x_0 + G U.")
def no_free_response(problem, H, x0):
    return inequalities(problem, H, 0 * x0)


@mistake("bounds", replaces="inequalities", hint="When you turn ≥ into ≤, the right side changes sign too.")
def lower_limits_not_negated(problem, H, x0):
    D, e = inequalities(problem, H, x0)
    return D, e * np.repeat([1, -1], len(e) // 2)


@mistake(
    "bounds", replaces="inequalities", hint="Your limits are in the order of `np.repeat`, not that of U."
)
def repeated_entries(problem, H, x0):
    F, G = prediction_matrices(problem.A, problem.B, H)
    bounded = np.vstack([np.eye(G.shape[1]), G])
    low = np.concatenate([np.repeat(problem.u_low, H), np.repeat(problem.x_low, H) - F @ x0])
    high = np.concatenate([np.repeat(problem.u_high, H), np.repeat(problem.x_high, H) - F @ x0])
    return np.vstack([bounded, -bounded]), np.concatenate([high, -low])


@mistake("plan", replaces="plan", hint="Your cost lacks the constant J0.")
def no_constant(problem, H, x0):
    uu, cost = plan(problem, H, x0)
    return uu, cost - condensed_cost(problem, H, x0)[2]


@mistake("plan", replaces="plan", hint="Your cost has cᵀU where it needs 2cᵀU.")
def single_slope(problem, H, x0):
    M, c, J0 = condensed_cost(problem, H, x0)
    U = solve_qp(M, c, *inequalities(problem, H, x0))
    return U.reshape(H, -1), U @ M @ U + c @ U + J0


@mistake("plan", replaces="plan", hint="Your rows mix different steps. U holds all of u_0, then all of u_1.")
def reshaped_by_columns(problem, H, x0):
    uu, cost = plan(problem, H, x0)
    return uu.reshape(-1, H).T, cost


@mistake(
    "receding", replaces="receding_horizon", hint="You step with the model. The plant gives the next state."
)
def ignores_the_plant(problem, H, x0, N, plant):
    return receding_horizon(problem, H, x0, N, problem.step)


@mistake(
    "receding", replaces="receding_horizon", hint="You always plan from x0. Plan from the current state."
)
def stale_state(problem, H, x0, N, plant):
    xx, uu = [x0], []
    for k in range(N):
        uu.append(plan(problem, H, x0)[0][0])
        xx.append(plant(xx[k], uu[k]))
    return np.array(xx), np.array(uu)


@mistake("receding", replaces="receding_horizon", hint="Your xx lacks the last state, x_N.")
def no_last_state(problem, H, x0, N, plant):
    xx, uu = receding_horizon(problem, H, x0, N, plant)
    return xx[:-1], uu


@mistake(
    "receding",
    replaces="receding_horizon",
    hint="Your xx takes the type of x0, so an integer x0 cuts off its decimals.",
)
def integer_states(problem, H, x0, N, plant):
    xx, uu = np.array([x0] * (N + 1)), []
    for k in range(N):
        uu.append(plan(problem, H, xx[k])[0][0])
        xx[k + 1] = plant(xx[k], uu[k])
    return xx, np.array(uu)


@mistake(
    "stability", replaces="unbounded_gain", hint="Your K has the wrong sign. The minus belongs to u = -Kx."
)
def negative_gain(problem, H):
    return -unbounded_gain(problem, H)


@mistake("stability", replaces="shortest_stable_horizon", hint="You never try H = longest itself.")
def stops_short(problem, longest):
    return shortest_stable_horizon(problem, longest - 1)


@mistake(
    "docking", replaces="clipped_lqr", hint="You record the clipped control, but apply the unclipped one."
)
def clipped_too_late(problem, x0, N, plant):
    xx, uu = clipped_lqr(replace(problem, u_low=-np.inf, u_high=np.inf), x0, N, plant)
    return xx, np.clip(uu, problem.u_low, problem.u_high)


@mistake(
    "docking", replaces="clipped_lqr", hint="K = R⁻¹BᵀP is for continuous time. Use the sheet's formula."
)
def continuous_gain(problem, x0, N, plant):
    P = scipy.linalg.solve_discrete_are(problem.A, problem.B, problem.Q, problem.R)
    xx, uu = [x0], []
    for k in range(N):
        uu.append(
            np.clip(-np.linalg.solve(problem.R, problem.B.T @ P @ xx[k]), problem.u_low, problem.u_high)
        )
        xx.append(plant(xx[k], uu[k]))
    return np.array(xx), np.array(uu)


@mistake("docking", replaces="worst_violation", hint="You look only at the upper bounds.")
def upper_bounds_only(problem, xx):
    return max(0, np.max(xx - problem.x_high))


@mistake(
    "docking", replaces="worst_violation", hint="For a path within its bounds you give a negative number."
)
def negative_violation(problem, xx):
    return np.maximum(xx - problem.x_high, problem.x_low - xx).max()


@mistake("bounds", replaces="inequalities", hint="You bound x_0 as well. Nothing can be done about it.")
def bounded_start(problem, H, x0):
    D, e = inequalities(problem, H, x0)
    return np.pad(D, ((0, 2 * len(x0)), (0, 0))), np.r_[e, problem.x_high - x0, x0 - problem.x_low]


@mistake(
    "terminal",
    replaces="horizon_with_terminal_cost",
    hint="You expect any terminal cost to make H = 1 enough. But a few stages' cost sees only those stages.",
)
def one_step_will_do(needed, stages):
    return 1


@mistake(
    "terminal",
    replaces="horizon_with_terminal_cost",
    hint="You expect no change. But the terminal cost tells the plan of trouble beyond its horizon.",
)
def no_help(needed, stages):
    return needed


@mistake("terminal", replaces="horizon_with_terminal_cost", hint="A plan needs at least one control: H ≥ 1.")
def no_horizon_at_all(needed, stages):
    return needed - stages


@mistake(
    "last_chance",
    replaces="least_distance",
    hint="That is the distance that stopping takes. A short plan need not stop: it need only last H steps.",
)
def stopping_distance(speed, thrust, H):
    return speed**2 / (2 * thrust)


@mistake(
    "last_chance",
    replaces="least_distance",
    hint="You look only at x_H. In a long plan, the capsule is nearest to the hull earlier, when it stops.",
)
def only_the_last_state(speed, thrust, H):
    return speed * H - thrust * H**2 / 2


@mistake("last_chance", replaces="least_distance", hint="You let the capsule coast, but a plan may brake.")
def coasting(speed, thrust, H):
    return speed * H


@mistake(
    "tram",
    replaces="tune",
    hint="With the trolley's weights, the plan sees no reason to brake until the platform is in its horizon.",
)
def trolley_weights(tram):
    return np.eye(2), np.eye(1), np.zeros((2, 2)), np.inf


@mistake("tram", replaces="tune", hint="LQR's P assumes brakes of any strength, so the tram brakes too late.")
def hopeful_terminal_cost(tram):
    P = scipy.linalg.solve_discrete_are([[1, 1], [0, 1]], [[0.5], [1]], np.eye(2), np.eye(1))
    return np.eye(2), np.eye(1), P, np.inf


@mistake("tram", replaces="tune", hint="A tram that can always stop within its horizon is safe, but slow.")
def crawling(tram):
    return np.eye(2), np.eye(1), np.eye(2), tram.acceleration * tram.horizon
