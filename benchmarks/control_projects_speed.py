"""An environment's step, and control problems of the size of a student's project. Needs CVXPY and OSQP.

Before a row is timed, both sides must agree on the answer.
"""

import dataclasses
import itertools
from functools import cache

import cvxpy as cp
import gymnasium
import numpy as np
import osqp
import sympy as sym
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.integrate import solve_ivp
from timing import best_times, print_rows

from irlc import Box, ControlEnv, ControlModel, SymbolicQRCost
from irlc.control import MPC, DiscreteModel, discretise_exactly, linearise
from irlc.problems.car import Car
from irlc.problems.pendulum import Pendulum

rng = np.random.default_rng(0)


def compare(work, contenders, atol, rounds=3):
    answers = [run() for run in contenders.values()]
    for answer in answers[1:]:
        assert_allclose(answer, answers[0], atol=atol)
    print_rows(work, best_times(contenders, rounds))


def environment_step():
    """The two do not agree, since Gymnasium takes a single Euler step."""
    torques = rng.uniform(-2, 2, (2000, 1))

    def episodes(env):
        for seed, episode in enumerate(np.split(torques, 10)):
            env.reset(seed=seed)
            for u in episode:
                env.step(u)

    class Anywhere(Pendulum):
        def x0_bound(self):
            return Box([-np.pi, -1], [np.pi, 1])

    ours = ControlEnv(Anywhere(m=1 / 3, g=15, max_torque=2), 0.05, tF=10)  # the same pendulum
    theirs = gymnasium.make("Pendulum-v1").unwrapped
    times = best_times({"ours": lambda: episodes(ours), "Gymnasium": lambda: episodes(theirs)}, 9)
    print_rows("`ControlEnv.step`, pendulum", {name: time / len(torques) for name, time in times.items()})


@dataclasses.dataclass
class Quadrotor(ControlModel):
    """x = (position, velocity, roll, pitch, yaw, their rates), and u holds the four rotors' thrusts."""

    mass: float = 0.8

    def sym_f(self, x, u, t=None):
        (roll, pitch, yaw), (p, q, r) = x[6:9], x[9:]
        up = sym.rot_axis3(-yaw) * sym.rot_axis2(-pitch) * sym.rot_axis1(-roll) * sym.Matrix([0, 0, 1])
        turn = q * sym.sin(roll) + r * sym.cos(roll)
        return [
            *x[3:6],
            *(sum(u) / self.mass * up - sym.Matrix([0, 0, 9.81])),
            *(p + turn * sym.tan(pitch), q * sym.cos(roll) - r * sym.sin(roll), turn / sym.cos(pitch)),
            *(20 * (u[1] - u[3]) - 0.8 * q * r, 20 * (u[2] - u[0]) + 0.8 * p * r, u @ [1, -1, 1, -1]),
        ]

    def get_cost(self):
        return SymbolicQRCost(np.eye(12), np.eye(4))

    def u_bound(self):
        return Box(0, 3, (4,))

    def x0_bound(self):
        return Box.point(np.zeros(12))


def osqp_mpc(A, B, d, Q, R, H, x_target, u_target, u_bound, x_bound):
    """The sparse program, straight in OSQP and warm. A, B, d and the targets have an entry for each stage."""
    n, m = B.shape[1:]
    W = sparse.csc_matrix(sparse.kron(sparse.eye(H), sparse.block_diag([R, Q])))
    low, high = (np.tile(np.r_[u, x], H) for u, x in zip(u_bound, x_bound, strict=True))
    varies, solver = np.ptp(A, axis=0).any(), None

    def constraints(k):
        E = np.zeros((H, n, H, m + n))
        j = np.arange(H)
        E[j, :, j, :m], E[j, :, j, m:], E[j[1:], :, j[:-1], m:] = -B[k : k + H], np.eye(n), -A[k + 1 : k + H]
        return np.vstack([E.reshape(H * n, -1), np.eye(H * (m + n))])

    pattern = sparse.csc_matrix(sum(abs(constraints(k)) for k in (0, 1, 7)))
    entries = pattern.indices, np.repeat(np.arange(pattern.shape[1]), np.diff(pattern.indptr))

    def control(x, k):
        nonlocal solver
        e = d[k : k + H].flatten()
        e[:n] += A[k] @ x
        q = -W @ np.hstack([u_target[k : k + H], x_target[k + 1 : k + H + 1]]).ravel()
        vectors = {"q": q, "l": np.r_[e, low], "u": np.r_[e, high]}
        if solver is None:
            solver, pattern.data = osqp.OSQP(), constraints(k)[entries]
            solver.setup(P=W, A=pattern, **vectors, eps_abs=1e-6, eps_rel=1e-6, verbose=False, max_iter=10**5)
        else:
            solver.update(**vectors, **({"Ax": constraints(k)[entries]} if varies else {}))
        return solver.solve(raise_error=True).x[:m]

    return control


def cvxpy_mpc(A, B, d, Q, R, H, x_target, u_target, u_bound, x_bound):
    """The same with parameters, so that CVXPY compiles it only once. Q and R are diagonal."""
    n, m = B.shape[1:]
    X, U = cp.Variable((H + 1, n)), cp.Variable((H, m))
    x0, aim, hold, push = (cp.Parameter(shape) for shape in (n, (H, n), (H, m), (H, n)))
    varies = np.ptp(A, axis=0).any()
    AB = [cp.Parameter((n, n + m)) for _ in range(H * varies)]
    Z = cp.hstack([X[:-1], U])
    moved = cp.vstack([AB[j] @ Z[j] for j in range(H)]) if varies else Z @ np.hstack([A[0], B[0]]).T
    limits = [np.clip(np.tile(limit, (H, 1)), -1e3, 1e3) for limit in (*u_bound, *x_bound)]
    rules = [X[0] == x0, X[1:] == moved + push, limits[0] <= U, limits[1] >= U]
    cost = cp.sum_squares((X[1:] - aim) @ np.sqrt(Q)) + cp.sum_squares((U - hold) @ np.sqrt(R))
    problem = cp.Problem(cp.Minimize(cost), [*rules, limits[2] <= X[1:], limits[3] >= X[1:]])

    def control(x, k):
        x0.value, aim.value = x, x_target[k + 1 : k + H + 1]
        hold.value, push.value = u_target[k : k + H], d[k : k + H]
        for j, matrices in enumerate(AB, start=k):
            matrices.value = np.hstack([A[j], B[j]])
        problem.solve(solver="CLARABEL", canon_backend="SCIPY")
        return U.value[0]

    return control


def closed_loop(work, plant, x0, steps, A, B, d, Q, R, H, x_target, u_target, u_bound, x_bound):
    """Each contender builds its controller, and flies or drives the nonlinear plant with it."""

    def ours():
        terms = {"d": d, "x_target": x_target, "u_target": u_target, "u_bound": u_bound, "x_bound": x_bound}
        return MPC(A, B, Q, R, H, QN=Q, **terms).control

    def peer(build):
        stages = len(x_target)
        stacks = [np.broadcast_to(M, (stages, *M.shape[-rank:])) for M, rank in ((A, 2), (B, 2), (d, 1))]
        held = np.broadcast_to(u_target, (stages, len(R)))
        return lambda: build(*stacks, Q, R, H, x_target, held, u_bound, x_bound)

    def run(build):
        control, x = build(), x0
        for k in range(steps):
            x = plant.f(x, control(x, k))
        return x

    builders = {"ours": ours, "OSQP, warm": peer(osqp_mpc), "CVXPY (Clarabel)": peer(cvxpy_mpc)}
    compare(work, {name: lambda build=build: run(build) for name, build in builders.items()}, atol=1e-3)


def quadrotor():
    model, dt, H, steps = Quadrotor(), 0.05, 30, 200
    hover, t = np.full(4, model.mass * 9.81 / 4), dt * np.arange(steps + H + 1)
    A, B, d = discretise_exactly(*linearise(model, np.zeros(12), hover), dt=dt)
    eight = np.column_stack([2 * np.sin(t), np.sin(2 * t), np.full(len(t), 3), np.zeros((len(t), 9))])
    tilt = np.r_[np.full(6, np.inf), 0.3, 0.3, np.full(4, np.inf)]
    Q, bounds = np.diag([20.0] * 3 + [1] * 9), ((np.zeros(4), np.full(4, 3)), (-tilt, tilt))
    work = f"MPC flies a quadrotor along an eight: 12 states, horizon {H}, {steps} steps"
    closed_loop(
        work, DiscreteModel(model, dt), np.zeros(12), steps, A, B, d, Q, np.eye(4), H, eight, hover, *bounds
    )


def slalom():
    model, dt, H, steps = Car(), 0.05, 40, 200
    plant, weave = DiscreteModel(model, dt), lambda x, t: [0.4 * np.sin(1.5 * t), 0.8]
    xx, uu, _ = model.simulate([0, 0, 0.1, 8], weave, 0, dt * (steps + H), steps + H)
    speed = np.array([np.inf, np.inf, np.inf, 8.5])
    bounds = (model.u_bound().low, model.u_bound().high), (-speed, speed)
    work = f"MPC with time-varying matrices drives a slalom: 4 states, horizon {H}, {steps} steps"
    start = np.array([-3.0, 2, 0, 6])
    closed_loop(work, plant, start, steps, *plant.linearise(xx, uu), np.eye(4), np.eye(2), H, xx, uu, *bounds)


@dataclasses.dataclass
class Arm(ControlModel):
    """A hanging chain of equal links with a mass at each tip. x holds the links' angles, then their rates."""

    links: int
    g: float

    def sym_f(self, x, u, t=None):
        q, v, every = x[: self.links], x[self.links :], range(self.links)
        load = sym.Matrix(self.links, self.links, lambda i, j: self.links - max(i, j))
        M = sym.Matrix(self.links, self.links, lambda i, j: load[i, j] * sym.cos(q[i] - q[j]))
        swing = [sum(load[i, j] * sym.sin(q[i] - q[j]) * v[j] ** 2 for j in every) for i in every]
        force = sym.Matrix([u[i] - swing[i] - load[i, i] * self.g * sym.sin(q[i]) for i in every])
        return [*v, *M.LUsolve(force)]

    def get_cost(self):
        return SymbolicQRCost(np.eye(2 * self.links), np.eye(self.links))

    def u_bound(self):
        return Box.unbounded(self.links)

    def x0_bound(self):
        return Box.point(np.zeros(2 * self.links))


def arm(links):
    """From equations that no cache holds to 10 s of motion. The peer compiles them with `lambdify`."""
    gravities, tt, x0 = (
        (9.81 + 1e-12 * i for i in itertools.count()),
        np.linspace(0, 10, 501),
        np.zeros(2 * links),
    )

    def pd(x, t):
        return 60 * (np.sin(t) - x[:links]) - 12 * x[links:]

    def compiled(g):
        x, u = (np.array(sym.symbols(f"{name}:{size}")) for name, size in (("x", 2 * links), ("u", links)))
        return sym.lambdify([x, u], Arm(links, g).sym_f(x, u), "math", cse=True, docstring_limit=0)

    def with_scipy(f):
        return solve_ivp(lambda t, x: f(x, pd(x, t)), (0, 10), x0, "LSODA", tt, rtol=1e-11, atol=1e-11).y.T

    def ours(g):
        return Arm(links, g).simulate(x0, pd, 0, 10).xx

    peer, work, once = "`lambdify` and `solve_ivp`", f"Simulate an arm of {links} links", cache(compiled)
    first = {"ours": lambda: ours(next(gravities)), peer: lambda: with_scipy(compiled(next(gravities)))}
    compare(f"{work}, from a new model", first, atol=1e-7)
    compare(f"{work}, again", {"ours": lambda: ours(9.81), peer: lambda: with_scipy(once(9.81))}, atol=1e-7)


if __name__ == "__main__":
    environment_step()
    quadrotor()
    slalom()
    arm(5)
