"""iLQR, nonlinear MPC and collocation against IPOPT, on the same problems written directly in CasADi.

A row says so if the two sides end at different minima. The peer takes as many RK4 steps per stage as we do.
"""

import time
from dataclasses import dataclass, replace

import casadi
import numpy as np
import sympy as sym
from timing import best_times, print_rows

from irlc import Box, ControlModel, SymbolicQRCost
from irlc.control import NonlinearMPC, direct_collocation, ilqr, rk4_step

rng = np.random.default_rng(0)
QUIET = {"print_level": 0, "sb": "yes"}
WARM = {"warm_start_init_point": "yes", "mu_init": 1e-5}
WARM |= {"warm_start_bound_push": 1e-6, "warm_start_mult_bound_push": 1e-6}


@dataclass
class Problem(ControlModel):
    """`slope(lib, x, u, g)` is written once, for either SymPy or CasADi. The weights are diagonals."""

    name: str
    slope: object
    x0: list
    target: list
    Q: list
    R: list
    QF: float
    u_max: object
    tF: float
    x_max: object = np.inf
    u_target: float = 0.0
    g: float = 9.82

    def sym_f(self, x, u, t=None):
        return self.slope(sym, x, u, self.g)

    def get_cost(self):
        u_target, QF = np.full(len(self.R), self.u_target), self.QF * np.eye(len(self.Q))
        return SymbolicQRCost(np.diag(self.Q), np.diag(self.R), QF, self.target, u_target)

    def u_bound(self):
        return Box(self.u_target - np.array(self.u_max), self.u_target + np.array(self.u_max), [len(self.R)])

    def x_bound(self):
        return Box(np.negative(self.x_max), self.x_max, [len(self.Q)])

    def x0_bound(self):
        return Box.point(self.x0)

    def tF_bound(self):
        return Box.point(self.tF)

    def unseen(self):
        """Much the same problem, but with equations that no cache holds."""
        return replace(self, g=self.g + 1e-9 * rng.random())

    def in_casadi(self):
        """f, c and c_F."""
        x, u = casadi.SX.sym("x", len(self.Q)), casadi.SX.sym("u", len(self.R))
        f = casadi.vertcat(*self.slope(casadi, casadi.vertsplit(x), casadi.vertsplit(u), self.g))
        error, effort = (x - self.target) ** 2, (u - self.u_target) ** 2
        c, cF = casadi.dot(self.Q, error) + casadi.dot(self.R, effort), self.QF * casadi.sum1(error)
        return [casadi.Function("f", *parts) for parts in (([x, u], [f]), ([x, u], [c / 2]), ([x], [cF / 2]))]


def pendulum(lib, x, u, g):
    return [x[1], g * lib.sin(x[0]) + u[0] / 2]


def cart_pole(lib, x, u, g):
    sin, cos = lib.sin(x[2]), lib.cos(x[2])
    push = (u[0] + 0.3 * sin * (0.5 * x[3] ** 2 - g * cos)) / (1 + 0.3 * sin**2)
    return [x[1], push, x[3], 2 * (g * sin - push * cos)]


def car(lib, x, u, g):
    return [x[3] * lib.cos(x[2]), x[3] * lib.sin(x[2]), x[3] * lib.tan(u[0]) / 2.5, u[1] - g / 100 * x[3]]


def arm(lib, x, u, g):
    """Unit masses on unit links, with absolute angles from hanging and a motor at each joint."""
    k = len(u)
    q, w, torque = x[:k], x[k:], [*u, 0]
    M = [[(k - max(i, j)) * lib.cos(q[i] - q[j]) for j in range(k)] for i in range(k)]
    whirl = [sum((k - max(i, j)) * lib.sin(q[i] - q[j]) * w[j] ** 2 for j in range(k)) for i in range(k)]
    force = [torque[i] - torque[i + 1] - whirl[i] - g * (k - i) * lib.sin(q[i]) - w[i] / 10 for i in range(k)]
    if lib is sym:
        return [*w, *sym.Matrix(M).LUsolve(sym.Matrix(force))]
    return [*w, casadi.solve(casadi.blockcat(M), casadi.vertcat(*force))]


def quadrotor(lib, x, u, g):
    """Position, velocity, Euler angles and body rates, under the thrusts of four rotors."""
    (sr, sp, sy), (cr, cp, cy) = ([wave(angle) for angle in x[6:9]] for wave in (lib.sin, lib.cos))
    (p, q, r), lift = x[9:], sum(u)
    acceleration = [lift * (cr * sp * cy + sr * sy), lift * (cr * sp * sy - sr * cy), lift * cr * cp - g]
    turning = [p + (q * sr + r * cr) * sp / cp, q * cr - r * sr, (q * sr + r * cr) / cp]
    spin = [20 * (u[1] - u[3]) - q * r, 20 * (u[2] - u[0]) + p * r, u[0] - u[1] + u[2] - u[3]]
    return [*x[3:6], *acceleration, *turning, *spin]


def racing_car(lib, x, u, g):
    """Position, heading, body velocities and yaw rate, on tyres that saturate."""
    _, _, heading, forward, sideways, yaw = x
    front = 0.5 * g * lib.sin(1.3 * lib.atan(6 * (u[0] - lib.atan((sideways + 1.2 * yaw) / forward))))
    rear = -0.5 * g * lib.sin(1.3 * lib.atan(7 * lib.atan((sideways - 1.3 * yaw) / forward)))
    sin, cos, across = lib.sin(heading), lib.cos(heading), front * lib.cos(u[0])
    body = [u[1] - front * lib.sin(u[0]) + sideways * yaw, rear + across - forward * yaw]
    return [
        forward * cos - sideways * sin,
        forward * sin + sideways * cos,
        yaw,
        *body,
        0.7 * across - 0.75 * rear,
    ]


def crane(lib, x, u, g):
    """A gantry that moves a load on a rope of changing length."""
    _, _, length, a, b, vx, vy, hoist, va, vb = x
    sa, ca, sb, cb = lib.sin(a), lib.cos(a), lib.sin(b), lib.cos(b)
    swing_a = (2 * length * va * vb * sb - 2 * hoist * va * cb - u[0] * ca - g * sa) / (length * cb)
    swing_b = (u[0] * sa * sb - u[1] * cb - 2 * hoist * vb - g * ca * sb) / length - va**2 * sb * cb
    return [vx, vy, hoist, va, vb, *u, swing_a, swing_b]


def reaching(k):
    goal, Q = [np.pi / 2] * k + [0] * k, [1] * k + [0.1] * k
    return Problem(f"arm of {k} links", arm, [0] * 2 * k, goal, Q, [0.01] * k, 100, 100, 2)


inf = np.inf
PENDULUM = Problem("pendulum", pendulum, [np.pi, 0], [0, 0], [10, 1], [0.1], 20, 15, 1.5)
CART_POLE = Problem(
    "cart-pole on a rail",
    cart_pole,
    [0, 0, 0.6, 0],
    [0] * 4,
    [1, 0.1, 10, 0.1],
    [0.01],
    10,
    10,
    1.2,
    [1.5, inf, inf, inf],
)
CAR = Problem(
    "car with a speed limit",
    car,
    [0, 0, 0, 1],
    [25, 4, 0, 0],
    [1, 1, 1, 0.1],
    [1, 1],
    5,
    [0.5, 3],
    3,
    [inf, inf, inf, 5],
)
QUADROTOR = Problem(
    "quadrotor", quadrotor, [0] * 12, [3, 2, 1] + [0] * 9, [1] * 12, [1] * 4, 50, 2, 3, u_target=9.82 / 4
)
RACING_CAR = Problem(
    "racing car",
    racing_car,
    [0, 0, 0, 15, 0, 0],
    [0, 4, 0, 20, 0, 0],
    [0, 5, 1, 0.5, 1, 1],
    [10, 0.2],
    0,
    [0.4, 4],
    3,
)
CRANE = Problem(
    "crane",
    crane,
    [0, 0, 3] + [0] * 7,
    [6, 4, 2] + [0] * 7,
    [1] * 10,
    [1] * 3,
    100,
    1,
    8,
    [inf] * 3 + [0.1] * 2 + [inf] * 5,
)


def shooting(problem, N, substeps, symbol, options=QUIET):
    """IPOPT on the very problem that `ilqr` solves, with x0 as its parameter. Also returns the bounds."""
    (f, c, cF), n, m, dt = problem.in_casadi(), len(problem.Q), len(problem.R), problem.tF / N
    x, u = f.sx_in()
    x_next = x
    for _ in range(substeps):
        x_next = rk4_step(lambda x, t: f(x, u), x_next, 0, dt / substeps)
    Z, x0 = symbol.sym("z", m + n, N), symbol.sym("x0", n)
    stages = casadi.Function("stage", [x, u], [x_next, dt * c(x, u)]).map(N)
    reached, costs = stages(casadi.horzcat(x0, Z[m:, :-1]), Z[:m, :])
    J, defects = casadi.sum2(costs) + cF(Z[m:, -1]), casadi.vec(reached - Z[m:, :])
    program = {"x": casadi.vec(Z), "p": x0, "f": J, "g": defects}
    u, x = problem.u_bound(), problem.x_bound()
    low, high = (casadi.DM(np.tile(np.r_[pair], N)) for pair in ((u.low, x.low), (u.high, x.high)))
    solver = casadi.nlpsol("peer", "ipopt", program, {"print_time": False, "ipopt": options})
    return lambda **start: solver(lbx=low, ubx=high, lbg=0, ubg=0, **start)


def hermite_simpson(problem, N):
    (f, c, cF), n, h = problem.in_casadi(), len(problem.Q), problem.tF / N
    Z = casadi.SX.sym("z", n + len(problem.R), 2 * N + 1)
    X, F, C = Z[:n, :], f(Z[:n, :], Z[n:, :]), c(Z[:n, :], Z[n:, :])
    (x0, x1, x2), (f0, f1, f2) = ([V[:, i : 2 * N - 1 + i : 2] for i in range(3)] for V in (X, F))
    defects = casadi.vertcat(x1 - (x0 + x2) / 2 - h / 8 * (f0 - f2), x2 - x0 - h / 6 * (f0 + 4 * f1 + f2))
    J = h / 6 * C @ np.r_[1, np.tile([4, 2], N)[:-1], 1] + cF(X[:, -1])
    u, x = problem.u_bound(), problem.x_bound()
    low, high = (np.tile(np.r_[pair], 2 * N + 1) for pair in ((x.low, u.low), (x.high, u.high)))
    low[:n] = high[:n] = problem.x0
    program = {"x": casadi.vec(Z), "f": J, "g": casadi.vec(defects)}
    solver = casadi.nlpsol("peer", "ipopt", program, {"print_time": False, "ipopt": QUIET})
    guess = np.tile(np.r_[problem.x0, np.full(len(problem.R), problem.u_target)], 2 * N + 1)
    return float(solver(x0=guess, lbx=low, ubx=high, lbg=0, ubg=0)["f"])


def compare(work, ours, peer, theirs, rounds=2):
    """Each contender returns its cost."""
    costs = {}
    contenders = {"ours": lambda: costs.update(ours=ours()), peer: lambda: costs.update(theirs=theirs())}
    times = best_times(contenders, rounds)
    if not np.isclose(costs["ours"], costs["theirs"], rtol=1e-4):
        times[peer + " (ends at {theirs:.4g}, we at {ours:.4g})".format(**costs)] = times.pop(peer)
    print_rows(work, times)


def first_call(problem, N, rounds=2):
    """From the equations to the solution. CasADi gets there soonest with MX, which builds one stage only."""
    substeps = ilqr(problem, N).substeps
    guess = np.tile(np.r_[np.full(len(problem.R), problem.u_target), problem.x0], N)
    compare(
        f"iLQR, first call, {problem.name}, {N} stages",
        lambda: ilqr(problem.unseen(), N).cost,
        "IPOPT",
        lambda: float(shooting(problem, N, substeps, casadi.MX)(x0=guess, p=problem.x0)["f"]),
        rounds,
    )


def solved_again(problem, N):
    built = shooting(problem, N, ilqr(problem, N).substeps, casadi.SX)
    guess = np.tile(np.r_[np.full(len(problem.R), problem.u_target), problem.x0], N)
    work, peer = f"iLQR, solved again, {problem.name}, {N} stages", "IPOPT, already built"
    compare(work, lambda: ilqr(problem, N).cost, peer, lambda: float(built(x0=guess, p=problem.x0)["f"]))


def collocation(problem, N):
    work = f"Collocation, first call, {problem.name}, {N} intervals"
    compare(
        work,
        lambda: direct_collocation(problem.unseen(), N).cost,
        "IPOPT",
        lambda: hermite_simpson(problem, N),
    )


def closed_loop(problem, H, steps=50):
    """A step of MPC under disturbances. IPOPT starts from its last plan and multipliers, shifted."""
    mpc, bound = NonlinearMPC(problem, H, dt=problem.tF / H), problem.x_bound()
    plan = mpc.plan(problem.x0)
    peer, start = shooting(problem, H, plan.substeps, casadi.SX, QUIET | WARM), {}
    answer, seconds = peer(x0=np.hstack((plan.uu, plan.xx[1:])).ravel(), p=problem.x0), np.zeros(2)
    for _ in range(steps):
        x = (plan.xx[1] + rng.normal(0, 0.003, len(problem.Q))).clip(bound.low, bound.high)
        t0, plan, t1 = time.process_time(), mpc.plan(x), time.process_time()
        for name in ("x", "lam_x", "lam_g"):
            rows = answer[name].full().reshape(H, -1)
            start[f"{name}0"] = np.vstack((rows[1:], rows[-1])).ravel()
        answer = peer(p=x, **start)
        seconds += t1 - t0, time.process_time() - t1
        assert np.isclose(plan.cost, float(answer["f"]), rtol=1e-3, atol=1e-6), "the two sides disagree"
    times = dict(zip(("ours", "IPOPT, warm"), seconds / steps, strict=True))
    print_rows(f"One step of nonlinear MPC, {problem.name}, horizon {H}", times)


if __name__ == "__main__":
    projects = [QUADROTOR, RACING_CAR, CRANE]
    for problem in (PENDULUM, *projects):
        first_call(problem, 60)
    for problem in projects:
        collocation(problem, 40)
    for problem in (PENDULUM, CART_POLE, CAR, *projects, reaching(3)):
        closed_loop(problem, 30)
    for problem, N in ((PENDULUM, 60), (PENDULUM, 1000), (CAR, 60), (CRANE, 60)):
        solved_again(problem, N)
    for links in (3, 4):
        first_call(reaching(links), 60, rounds=1)
