"""LQR and MPC against their peers. Needs python-control, QuantEcon and CVXPY.

Before a row is timed, both sides must agree on the answer.
"""

import copy

import control
import cvxpy as cp
import daqp
import numpy as np
import quantecon
from numpy.testing import assert_allclose
from timing import best_times, print_rows

from irlc.control import MPC, discretise_exactly, finite_horizon_lqr, infinite_horizon_lqr

rng = np.random.default_rng(0)


def compare(work, contenders, calls=1, rounds=5):
    times = best_times(contenders, rounds)
    print_rows(work, {name: seconds / calls for name, seconds in times.items()})


def lqr(n, m):
    A, B, Q, R = rng.normal(size=(n, n)), rng.normal(size=(n, m)), np.eye(n), np.eye(m)
    A /= abs(np.linalg.eigvals(A)).max()

    def quantecon_finite():
        problem = quantecon.LQ(R, Q, A, B, T=200, Rf=Q)
        for _ in range(200):
            problem.update_values()
            problem.P = (problem.P + problem.P.T) / 2  # without this, its rounding errors take over
        return problem.F

    finite = {"ours": lambda: finite_horizon_lqr(A, B, Q, R, 200, QN=Q).K[0], "QuantEcon": quantecon_finite}
    infinite = {
        "ours": lambda: infinite_horizon_lqr(A, B, Q, R).K,
        "python-control": lambda: control.dlqr(A, B, Q, R)[0],
        "QuantEcon": lambda: quantecon.LQ(R, Q, A, B).stationary_values()[1],
    }
    for work, contenders in [("LQR, 200 stages", finite), ("LQR, infinite horizon", infinite)]:
        for solve in contenders.values():
            assert_allclose(solve(), contenders["ours"](), atol=1e-7)
        compare(f"{work}, {n} states", contenders, rounds=9)


def masses_on_springs(count):
    """A row of masses between two walls, with a force on every second one."""
    springs = np.eye(count, k=1) + np.eye(count, k=-1) - 2 * np.eye(count)
    A = np.block([[np.zeros((count, count)), np.eye(count)], [springs, np.zeros((count, count))]])
    return discretise_exactly(A, np.eye(2 * count)[:, count::2], dt=0.25)[:2]


def cvxpy_mpc(A, B, H, u_max, x_max, **options):
    """A parametrised problem, so that CVXPY compiles it only once."""
    n, m = B.shape
    x0, X, U = cp.Parameter(n), cp.Variable((H + 1, n)), cp.Variable((H, m))
    bounds = [-u_max <= U, u_max >= U, X[1:] >= -x_max, X[1:] <= x_max]
    dynamics = [X[0] == x0, X[1:] == X[:-1] @ A.T + U @ B.T]
    problem = cp.Problem(cp.Minimize(cp.sum_squares(X) + cp.sum_squares(U)), dynamics + bounds)

    def step(x):
        x0.value = x
        problem.solve(warm_start=True, **options)
        return U.value[0]

    return step


def daqp_mpc(A, B, H, u_max, x_max):
    """The textbook's condensed problem in a warm DAQP workspace, with no checks."""
    n, m = B.shape
    powers = [np.linalg.matrix_power(A, k) for k in range(H + 1)]
    F = np.vstack(powers[1:])
    G = np.block([[powers[i - j] @ B * (j <= i) for j in range(H)] for i in range(H)])
    limit = np.r_[np.full(H * m, u_max), np.full(H * n, x_max)]
    shift, slope, solver = np.vstack((np.zeros((H * m, n)), F)), G.T @ F, daqp.Model()
    solver.setup(G.T @ G + np.eye(H * m), np.zeros(H * m), G, limit, -limit)

    def step(x):
        free = shift.dot(x)
        solver.update(f=slope.dot(x), bupper=limit - free, blower=-limit - free)
        return solver.solve()[0][:m]

    return step


def mpc(masses, H, u_max=0.5, x_max=5.0):
    A, B = masses_on_springs(masses)
    n, m = B.shape
    Q = np.eye(n)
    ours = MPC(A, B, Q, np.eye(m), H, QN=Q, u_bound=(-u_max, u_max), x_bound=(-x_max, x_max))
    steps = {
        "ours": ours,
        "raw DAQP, warm": daqp_mpc(A, B, H, u_max, x_max),
        "CVXPY (OSQP)": cvxpy_mpc(A, B, H, u_max, x_max, solver="OSQP", eps_abs=1e-6, eps_rel=1e-6),
        "CVXPY (Clarabel)": cvxpy_mpc(A, B, H, u_max, x_max, solver="CLARABEL"),
    }
    # A closed loop under disturbances. Only steps with an active bound count: the others cost us no solve.
    pilot, unbounded, x, states = copy.deepcopy(ours), MPC(A, B, Q, np.eye(m), H, QN=Q), np.zeros(n), []
    while len(states) < 130:
        x = A @ x + B @ pilot(x) + rng.uniform(-0.3, 0.3, n)
        if abs(unbounded.plan(x).uu).max() > u_max:
            states.append(x)
    warm_up, unseen = states[:30], states[30:]
    for step in steps.values():
        assert_allclose([step(x) for x in warm_up], [pilot(x) for x in warm_up], atol=1e-3)
    # One round only, since a second would let a solver profit from having seen the states.
    loops = {name: lambda step=step: [step(x) for x in unseen] for name, step in steps.items()}
    compare(f"One MPC step with active bounds, {n} states, horizon {H}", loops, len(unseen), rounds=1)


if __name__ == "__main__":
    for n, m in [(2, 1), (12, 3), (100, 20)]:
        lqr(n, m)
    for masses, H in [(1, 10), (6, 50), (12, 80)]:
        mpc(masses, H)
