import daqp
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from irlc.models.errors import ConvergenceError, InfeasibleError
from irlc.models.quadratic_program import solve_qp


@settings(derandomize=True, deadline=None, max_examples=80)
@given(seed=st.integers(0, 10_000), n=st.integers(1, 12), rows=st.integers(1, 30), scale=st.integers(-6, 6))
def test_random_programs_match_daqp(seed, n, rows, scale):
    rng = np.random.default_rng(seed)
    root, c = rng.normal(size=(n, n + 1)), 5 * rng.normal(size=n)
    M, D, e = root @ root.T, rng.normal(size=(rows, n)), rng.normal(0.5, size=rows)
    expected, _, flag, _ = daqp.solve(M, c, D, e, primal_tol=1e-10)
    if flag == -1:
        with pytest.raises(InfeasibleError):
            solve_qp(10.0**scale * M, 10.0**scale * c, D, e)
    else:
        assert_allclose(solve_qp(10.0**scale * M, 10.0**scale * c, D, e), expected, rtol=1e-6, atol=1e-7)


def test_rows_that_say_nothing_are_ignored():
    assert_allclose(solve_qp([[1]], [-2], [[1], [0], [1], [1]], [np.inf, -1e-12, 1, 1]), [1])
    assert_allclose(solve_qp([[1]], [-2], np.zeros((0, 1)), []), [2])


@pytest.mark.parametrize(("D", "e"), [([[0]], [-1]), ([[1]], [-np.inf]), ([[1], [-1]], [1, -1.001])])
def test_an_empty_set_is_infeasible(D, e):
    with pytest.raises(InfeasibleError):
        solve_qp([[1]], [0], D, e)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"c": [[0], [0]]}, "shapes"),
        ({"e": [np.nan]}, "NaN"),
        ({"M": [[1, 1], [0, 1]]}, "symmetric"),
        ({"M": [[1, 2], [2, 1]]}, "positive definite"),
        ({"M": -np.eye(2)}, "positive definite"),
    ],
)
def test_bad_input_is_named(change, message):
    with pytest.raises(ValueError, match=message):
        solve_qp(**{"M": np.eye(2), "c": [0, 0], "D": [[1, 1]], "e": [1]} | change)


@settings(derandomize=True, deadline=None, max_examples=120)
@given(seed=st.integers(0, 10_000), n=st.integers(2, 25))
def test_a_set_of_one_point_is_feasible(seed, n):
    """Full braking at every step just keeps the position within its bound."""
    rng = np.random.default_rng(seed)
    reach, root = np.arange(n, 0, -1) - 0.5, rng.normal(size=(n, n + 1))
    D = np.vstack([np.eye(n), -np.eye(n), reach])
    e = np.append(np.full(2 * n, 0.3), -0.3 * reach.sum())
    order = rng.permutation(len(e))
    assert_allclose(solve_qp(root @ root.T, 50 * rng.normal(size=n), D[order], e[order]), -0.3, atol=1e-4)


@settings(max_examples=80)
@given(seed=st.integers(0, 10_000), n=st.integers(1, 8), rows=st.integers(1, 20))
def test_a_change_of_units_changes_no_answer(seed, n, rows):
    rng = np.random.default_rng(seed)
    root, c = rng.normal(size=(n, n + 1)), 5 * rng.normal(size=n)
    M, D, e = root @ root.T, rng.normal(size=(rows, n)), rng.normal(0.5, size=rows) * (rng.random(rows) < 0.8)
    sU, sD, sJ = (10 ** rng.uniform(-12, 12, size) for size in (n, rows, 1))
    changed = sJ * M / np.outer(sU, sU), sJ * c / sU, sD[:, None] * D / sU, sD * e
    expected, _, flag, _ = daqp.solve(M, c, D, e, primal_tol=1e-10)
    if flag == -1:
        with pytest.raises(InfeasibleError):
            solve_qp(*changed)
    else:
        assert_allclose(solve_qp(*changed) / sU, expected, rtol=1e-6, atol=1e-6)


@pytest.mark.parametrize("H", [20, 40, 55, 100])
@pytest.mark.parametrize(("x0", "first"), [(1, -0.79352812), (4.5, -1), (7, -1)])
def test_the_textbooks_mpc_of_an_unstable_system_is_right_or_refused(H, x0, first):
    G, F = np.tril(1.2 ** np.subtract.outer(range(H), range(H))), 1.2 ** np.arange(1, H + 1)
    program = G.T @ G + np.eye(H), G.T @ F * x0, np.vstack([np.eye(H), -np.eye(H)]), np.ones(2 * H)
    if H < 100:
        assert solve_qp(*program)[0] == pytest.approx(first, abs=1e-5)
    else:
        with pytest.raises(ConvergenceError, match="nearly"):
            solve_qp(*program)
