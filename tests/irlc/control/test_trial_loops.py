import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.integrate import odeint

from irlc.problems.trial_loops import (
    DrivenSystem,
    LinearSlope,
    RampPolicy,
    WavySlope,
    heun_step,
    midpoint_step,
    tamed_step,
)

A, B, X = np.array([[1, 2], [-3, 0.5]]), np.array([[1], [2]]), np.array([0.3, -0.2])


@pytest.mark.parametrize(("step", "order"), [(tamed_step, 1), (midpoint_step, 2), (heun_step, 2)])
def test_each_step_has_its_order(step, order):
    system, policy = DrivenSystem(WavySlope(A, np.ones(2)), B), RampPolicy(B.T)

    def slope(x, t):
        return system(x, policy(x, t), t)

    def error(dt):
        return np.linalg.norm(
            step(slope, X, 1, dt) - odeint(slope, X, [1, 1 + dt], rtol=1e-13, atol=1e-13)[1]
        )

    assert_allclose(np.log2(error(0.002) / error(0.001)), order + 1, atol=0.05)


@pytest.mark.parametrize("slope", [LinearSlope(A), WavySlope(A, np.ones(2), pace=0)])
def test_slopes_that_ignore_the_time(slope):
    assert_allclose(slope(X, 0), slope(X, 3))
