"""Right answers to `simulation`, in a few styles each, from which the generated students choose."""

# In the order of the sheet.
STYLES = {
    "elastic_f": [
        """
        theta, omega, r, v = x
        angular = (g * sym.sin(theta) - 2 * v * omega) / r + u[0] / (m * r**2)
        radial = r * omega**2 - g * sym.cos(theta) - k / m * (r - l)
        return [omega, angular, v, radial]
        """,
        """
        theta, omega, r, v = x
        torque = m * g * r * sym.sin(theta) + u[0]
        force = m * r * omega**2 - m * g * sym.cos(theta) - k * (r - l)
        return [omega, (torque - 2 * m * r * v * omega) / (m * r**2), v, force / m]
        """,
    ],
    "holding_torque": [
        "return -m * g * l * np.sin(theta)",
        "lever = l * np.sin(theta)\nreturn -m * g * lever",
    ],
    "largest_angle": [
        "return np.arcsin(min(1.0, max_torque / (m * g * l)))",
        "ratio = max_torque / (m * g * l)\nif ratio >= 1:\n    return np.pi / 2\nreturn np.arcsin(ratio)",
    ],
    "euler_step": ["return x + dt * f(x, t)", "slope = f(x, t)\nreturn x + slope * dt"],
    "rk4_step": [
        """
        k1 = f(x, t)
        k2 = f(x + dt / 2 * k1, t + dt / 2)
        k3 = f(x + dt / 2 * k2, t + dt / 2)
        k4 = f(x + dt * k3, t + dt)
        return x + dt / 6 * (k1 + 2 * k2 + 2 * k3 + k4)
        """,
        """
        half = 0.5 * dt
        k1 = f(x, t)
        k2 = f(x + half * k1, t + half)
        k3 = f(x + half * k2, t + half)
        k4 = f(x + dt * k3, t + dt)
        return x + (k1 + 2 * k2 + 2 * k3 + k4) * dt / 6
        """,
        """
        k1 = dt * f(x, t)
        k2 = dt * f(x + k1 / 2, t + dt / 2)
        k3 = dt * f(x + k2 / 2, t + dt / 2)
        k4 = dt * f(x + k3, t + dt)
        return x + k1 / 6 + k2 / 3 + k3 / 3 + k4 / 6
        """,
    ],
    "simulate": [
        """
        def closed_loop(x, t):
            return f(x, policy(x, t), t)

        tt = np.linspace(t0, tF, N + 1)
        xx = [x0]
        for t in tt[:-1]:
            xx.append(step(closed_loop, xx[-1], t, (tF - t0) / N))
        return np.array(xx), np.array([policy(x, t) for x, t in zip(xx, tt)]), tt
        """,
        """
        dt = (tF - t0) / N
        tt = t0 + dt * np.arange(N + 1)
        xx = np.zeros((N + 1, len(x0)))
        xx[0] = x0
        for i in range(N):
            xx[i + 1] = step(lambda x, t: f(x, policy(x, t), t), xx[i], tt[i], dt)
        uu = np.array([policy(xx[i], tt[i]) for i in range(N + 1)])
        return xx, uu, tt
        """,
    ],
    "energy_drift": [
        """
        def spring(x, u, t):
            return np.array([x[1], -k / m * x[0]])

        xx, _, _ = simulate(step, spring, np.array([1.0, 0.0]), lambda x, t: np.zeros(1), 0, tF, N)
        energy = (k * xx[:, 0] ** 2 + m * xx[:, 1] ** 2) / 2
        return energy / energy[0]
        """,
        """
        A = np.array([[0, 1], [-k / m, 0]])
        start = np.array([1.0, 0.0])
        xx = simulate(step, lambda x, u, t: A @ x, start, lambda x, t: np.zeros(1), 0, tF, N)[0]
        return xx[:, 0] ** 2 + m / k * xx[:, 1] ** 2
        """,
    ],
    "euler_growth": ["return 1 + z**2", "return abs(1 + 1j * z) ** 2"],
    "rk4_growth": [
        "return 1 - z**6 / 72 + z**8 / 576",
        "return (1 - z**2 / 2 + z**4 / 24) ** 2 + (z - z**3 / 6) ** 2",
    ],
    "longest_safe_steps": ["return 0.0, np.sqrt(8 * m / k)", "return 0, 2 * np.sqrt(2) / np.sqrt(k / m)"],
    "final_errors": [
        """
        ends = [simulate(step, f, x0, policy, 0, tF, N)[0][-1] for N in step_counts]
        return np.array([np.linalg.norm(end - exact) for end in ends])
        """,
        """
        distances = []
        for N in step_counts:
            xx, uu, tt = simulate(step, f, x0, policy, 0, tF, N)
            distances.append(np.linalg.norm(xx[-1] - exact))
        return np.array(distances)
        """,
    ],
    "observed_order": [
        "slope, _ = np.polyfit(np.log(step_counts), np.log(errors), 1)\nreturn -slope",
        "return -np.polyfit(np.log(step_counts), np.log(errors), deg=1)[0]",
    ],
    "swing_up_torque": [
        """
        gap = m * g * l * (1 - sym.cos(theta)) - m * (l * omega) ** 2 / 2
        return 10 * l / g * gap * omega
        """,
        """
        energy = m * l**2 * omega**2 / 2 + m * g * l * (1 + sym.cos(theta))
        return 10 * np.sqrt(l / g) * (2 * m * g * l - energy) * sym.sign(omega)
        """,
        """
        shortfall = 1 - sym.cos(theta) - l * omega**2 / (2 * g)
        return max_torque * sym.tanh(4 * shortfall) * sym.tanh(5 * omega)
        """,
    ],
}

# Right too, and like nobody else's, so that a copy shows.
UNUSUAL = {
    "rk4_step": """
        tableau = [(0.0, 1 / 6), (0.5, 1 / 3), (0.5, 1 / 3), (1.0, 1 / 6)]
        slope = np.zeros(len(x))
        total = np.zeros(len(x))
        for node, weight in tableau:
            slope = f(x + node * dt * slope, t + node * dt)
            total = total + weight * slope
        return x + dt * total
        """,
    "simulate": """
        history = [(np.array(x0, dtype=float), float(t0))]
        width = (tF - t0) / N
        while len(history) <= N:
            state, now = history[-1]
            state = step(lambda y, s: f(y, policy(y, s), s), state, now, width)
            history.append((state, t0 + len(history) * width))
        states = np.vstack([entry[0] for entry in history])
        controls = np.vstack([policy(*entry) for entry in history])
        return states, controls, np.array([entry[1] for entry in history])
        """,
    "observed_order": """
        across = np.log(step_counts) - np.mean(np.log(step_counts))
        down = np.log(errors) - np.mean(np.log(errors))
        return -float(np.sum(across * down) / np.sum(across * across))
        """,
}

# mistakes.py does not have this one: the third slope starts from k1.
UNKNOWN_MISTAKE = {"rk4_step": STYLES["rk4_step"][0].replace("dt / 2 * k2", "dt / 2 * k1")}
