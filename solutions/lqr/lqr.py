"""The linear-quadratic regulator: dynamic programming in closed form. README.md has the questions."""

import numpy as np
from numpy.typing import NDArray

from irlc.problems.crane import Crane

Array = NDArray[np.floating]


# %% riccati
def riccati_step(A: Array, B: Array, Q: Array, R: Array, P_next: Array) -> tuple[Array, Array]:
    """The gain K (m, n) and the cost-to-go matrix P (n, n), one stage before P_next."""
    # BEGIN SOLUTION
    K = np.linalg.solve(R + B.T @ P_next @ B, B.T @ P_next @ A)
    P = Q + A.T @ P_next @ (A - B @ K)
    return K, (P + P.T) / 2
    # END SOLUTION


# %% recursion
def lqr(A: Array, B: Array, Q: Array, R: Array, QN: Array) -> tuple[Array, Array]:
    """The gains K (N, m, n) and cost-to-go matrices P (N + 1, n, n). A[k] is A_k, and so for B, Q and R."""
    # BEGIN SOLUTION
    N, n, m = B.shape
    K, P = np.zeros((N, m, n)), np.zeros((N + 1, n, n))
    P[N] = QN
    for k in reversed(range(N)):
        K[k], P[k] = riccati_step(A[k], B[k], Q[k], R[k], P[k + 1])
    return K, P
    # END SOLUTION


if __name__ == "__main__":
    import matplotlib.pyplot as plt

    A, B = np.array([[[1.0, 1.0], [0.0, 1.0]]] * 12), np.array([[[0.5], [1.0]]] * 12)
    K, _ = lqr(A, B, np.array([np.eye(2)] * 12), np.ones((12, 1, 1)), 10 * np.eye(2))
    plt.figure()
    plt.plot(K[:, 0], "o-", label=["on the position", "on the velocity"])
    plt.gca().set(xlabel="stage k", ylabel="gain", title="The gain varies only near the end")
    plt.legend()
    plt.show()


# %% rollout
def rollout(A: Array, B: Array, K: Array, x0: Array) -> tuple[Array, Array]:
    """The states xx (N + 1, n) and controls uu (N, m) under u_k = -K_k x_k."""
    # BEGIN SOLUTION
    xx, uu = [x0], []
    for k in range(len(K)):
        uu.append(-K[k] @ xx[k])
        xx.append(A[k] @ xx[k] + B[k] @ uu[k])
    return np.array(xx), np.array(uu)
    # END SOLUTION


def total_cost(Q: Array, R: Array, QN: Array, xx: Array, uu: Array) -> float:
    """The cost J of these states and controls."""
    # BEGIN SOLUTION
    stages = sum(xx[k] @ Q[k] @ xx[k] + uu[k] @ R[k] @ uu[k] for k in range(len(uu)))
    return stages + xx[-1] @ QN @ xx[-1]
    # END SOLUTION


# %% infinite
def stationary_lqr(
    A: Array, B: Array, Q: Array, R: Array, tolerance: float = 1e-10, max_steps: int = 10_000
) -> tuple[Array, Array]:
    """The K and P to which the Riccati recursion settles. Raises RuntimeError if it does not."""
    # BEGIN SOLUTION
    P = Q
    for _ in range(max_steps):
        K, earlier = riccati_step(A, B, Q, R, P)
        if np.abs(earlier - P).max() <= tolerance * np.abs(P).max():
            return K, earlier
        P = earlier
    raise RuntimeError(f"The Riccati recursion has not settled after {max_steps} steps.")
    # END SOLUTION


def spectral_radius(A: Array, B: Array, K: Array) -> float:
    """The largest modulus among the eigenvalues of the closed loop under u = -K x."""
    # BEGIN SOLUTION
    return np.abs(np.linalg.eigvals(A - B @ K)).max()
    # END SOLUTION


# %% expensive
def radius_when_control_is_expensive(a: float) -> float:
    """The limit of |a - K| as R grows, for x_{k+1} = a x_k + u_k with Q = 1 and its stationary gain K."""
    # BEGIN SOLUTION
    return abs(a) if abs(a) < 1 else 1 / abs(a)
    # END SOLUTION


if __name__ == "__main__":
    import matplotlib.pyplot as plt

    prices, one = np.geomspace(0.01, 10_000, 25), np.eye(1)
    plt.figure()
    for a in (0.8, 1.5, -3.0):
        gains = np.array([stationary_lqr(a * one, one, one, R * one)[0][0, 0] for R in prices])
        (curve,) = plt.semilogx(prices, np.abs(a - gains), label=f"a = {a}")
        plt.axhline(radius_when_control_is_expensive(a), color=curve.get_color(), linestyle=":")
    plt.gca().set(xlabel="R", ylabel="|a - K|", title="The experiment, and your predictions (dotted)")
    plt.legend()
    plt.show()


# %% tracking
def tracking_lqr(A: Array, B: Array, d: Array, Q: Array, R: Array, reference: Array) -> tuple[Array, Array]:
    """K (N, m, n) and l (N, m) of the policy u_k = l_k - K_k x that best follows reference (N + 1, n)."""
    # BEGIN SOLUTION
    N, (n, m) = len(reference) - 1, B.shape
    A_z = np.block([[A, d[:, None]], [np.zeros(n), 1]])
    B_z = np.vstack([B, np.zeros(m)])
    errors = [np.column_stack([np.eye(n), -r]) for r in reference]  # x - r = error @ z
    Q_z = np.array([error.T @ Q @ error for error in errors])
    K_z, _ = lqr(np.array([A_z] * N), np.array([B_z] * N), Q_z[:N], np.array([R] * N), Q_z[N])
    return K_z[:, :, :n], -K_z[:, :, n]
    # END SOLUTION


if __name__ == "__main__":
    import matplotlib.pyplot as plt

    A, B, gravity = np.array([[1, 0.1], [0, 1]]), np.array([[0.005], [0.1]]), np.array([-0.0491, -0.982])
    heights = np.repeat([0.0, 2.0, 0.5, 3.0], 30)
    reference = np.column_stack([heights, 0 * heights])
    K, l = tracking_lqr(A, B, gravity, np.diag([1.0, 0.0]), np.array([[1e-3]]), reference)
    path = [np.zeros(2)]
    for k in range(len(K)):
        path.append(A @ path[k] + B @ (l[k] - K[k] @ path[k]) + gravity)
    plt.figure()
    plt.plot(heights, "k:", label="reference")
    plt.plot(np.array(path)[:, 0], label="drone")
    plt.gca().set(xlabel="stage k", ylabel="height (m)", title="The drone moves before the reference does")
    plt.legend()
    plt.show()


# %% balance
def cart_pole_matrices(M: float, m: float, l: float, g: float) -> tuple[Array, Array]:
    """A (4, 4) and B (4, 1) with x' ≈ A x + B u near the upright rest, for x = (p, p', θ, θ')."""
    # BEGIN SOLUTION
    A = np.array([[0, 1, 0, 0], [0, 0, -m * g / M, 0], [0, 0, 0, 1], [0, 0, (M + m) * g / (M * l), 0]])
    B = np.array([[0], [1 / M], [0], [-1 / (M * l)]])
    return A, B
    # END SOLUTION


def balancing_gain(M: float, m: float, l: float, g: float, dt: float, Q: Array, R: Array) -> Array:
    """The stationary gain (1, 4) for Euler steps of length dt."""
    # BEGIN SOLUTION
    A, B = cart_pole_matrices(M, m, l, g)
    return stationary_lqr(np.eye(4) + dt * A, dt * B, Q, R)[0]
    # END SOLUTION


if __name__ == "__main__":
    from irlc.plots.animation import animate_cart_pole
    from irlc.plots.films import play
    from irlc.problems.cart_pole import CartPole

    model = CartPole(cart_mass=1.0, pole_mass=0.3, l=0.5, g=9.82)
    K = balancing_gain(1.0, 0.3, 0.5, 9.82, 0.02, np.diag([5.0, 1.0, 5.0, 1.0]), np.eye(1))
    run = model.simulate([-1, 0, 0.4, 0], lambda x, t: -K @ x, t0=0, tF=4)
    play(animate_cart_pole(run, model, fps=12), "cart_pole")


# %% first_push
def first_push(position: float, angle: float) -> str:
    """Which way the balancing controller first pushes the cart: "left" or "right". One argument is 0."""
    # BEGIN SOLUTION
    return "right" if position + angle > 0 else "left"
    # END SOLUTION


if __name__ == "__main__":
    import matplotlib.pyplot as plt

    from irlc.plots.control import plot_trajectories
    from irlc.problems.cart_pole import CartPole

    model, runs = CartPole(cart_mass=1.0, pole_mass=0.3, l=0.5, g=9.82), {}
    K = balancing_gain(1.0, 0.3, 0.5, 9.82, 0.02, np.eye(4), np.eye(1))
    for position, angle in [(1, 0), (0, 0.1)]:
        name = f"p = {position}, θ = {angle}: you said {first_push(position, angle)}"
        runs[name] = model.simulate([position, 0, angle, 0], lambda x, t: -K @ x, t0=0, tF=4)
    plot_trajectories(runs, model)
    plt.show()


# %% crane
def crane_weights(crane: Crane) -> tuple[Array, Array]:
    """Q (4, 4) and R (1, 1), for x = (p, p', q, q'), whose stationary gain meets this crane's goals."""
    # BEGIN SOLUTION
    speed = np.sqrt(crane.acceleration * crane.distance)
    swing = np.array([1, 0, -1, 0]) / crane.cable
    Q = np.diag([0, 0, 1 / crane.distance**2, 1 / speed**2]) + np.outer(swing, swing) / crane.max_swing**2
    return Q, np.array([[1 / crane.max_force**2]])
    # END SOLUTION


if __name__ == "__main__":
    import matplotlib.pyplot as plt

    from irlc.plots.crane import animate_move, plot_move
    from irlc.plots.films import play

    crane = Crane(load_mass=1000, cable=8, distance=20, max_force=3000)
    K, _ = stationary_lqr(*crane.matrices(), *crane_weights(crane))
    plot_move(crane, crane.move(K))
    plt.show()
    play(animate_move(crane, crane.move(K)), "crane")
