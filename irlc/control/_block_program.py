"""IPOPT on a nonlinear program that repeats one small block, as collocation repeats an interval.

Left to itself, CasADi takes longer to differentiate the whole program than IPOPT takes to solve it.
We differentiate the block once, and assemble the sparse Jacobian and Hessian by the chain rule.
"""

import casadi
import numpy as np
from numpy.typing import NDArray

from irlc.models.aliases import Array

OPTIONS: dict = {
    "print_time": False,
    "show_eval_warnings": False,
    "calc_lam_p": False,
    "no_nlp_grad": True,
    "ipopt": {
        "print_level": 0,
        "sb": "yes",  # no banner
        "max_iter": 1000,
        "acceptable_iter": 0,  # never settle for less than the tolerance
        "constr_viol_tol": 1e-8,
        "bound_relax_factor": 0.0,
    },
}


def block_solver(
    z: casadi.MX,
    block: casadi.Function,
    indices: NDArray[np.int_],
    data: Array,
    extra_cost: casadi.MX,
    linear_constraints: casadi.MX,
    ipopt_options: dict[str, float],
) -> casadi.Function:
    """A solver for z, where `block(z[indices[k]], data[:, k])` gives block k's cost and constraints.

    The objective is the sum of all the costs. The linear constraints come after those of the blocks.
    """
    N, size = indices.shape
    pattern = casadi.Sparsity.triplet(indices.size, z.numel(), range(indices.size), indices.ravel().tolist())
    select = casadi.MX(casadi.DM(pattern, 1))
    parts, known = (select @ z).reshape((size, N)), casadi.MX(data)

    def for_all_blocks(function: casadi.Function, *more: casadi.MX) -> list[casadi.MX]:
        return function.map(N).call([parts, known, *more])

    def diagonal(side_by_side: casadi.MX, pattern: casadi.Sparsity) -> casadi.MX:
        return casadi.sparsity_cast(side_by_side, casadi.kron(casadi.Sparsity.diag(N), pattern))

    # The block and its derivatives. A weight and multipliers make up its share of the Lagrangian.
    inputs = block.sx_in()
    c, g = block(*inputs)
    weight, multipliers = casadi.SX.sym("weight"), casadi.SX.sym("multipliers", g.numel())
    c_y, g_y = casadi.densify(casadi.gradient(c, inputs[0])), casadi.jacobian(g, inputs[0])
    L_yy, _ = casadi.hessian(weight * c + casadi.dot(multipliers, g), inputs[0])

    def objective(costs: casadi.MX) -> casadi.MX:
        return casadi.densify(casadi.sum2(costs) + extra_cost)

    def constraints(columns: casadi.MX) -> casadi.MX:
        return casadi.vertcat(casadi.vec(columns), linear_constraints)

    extra_hessian, extra_gradient = casadi.hessian(extra_cost, z)
    p = casadi.MX.sym("p", 0)  # CasADi's parameters, of which we have none

    costs, slopes = for_all_blocks(casadi.Function("gradient", inputs, [c, c_y]))
    gradient = select.T @ casadi.vec(slopes) + extra_gradient
    grad_f = casadi.Function("grad_f", [z, p], [objective(costs), casadi.densify(gradient)])

    columns, slopes = for_all_blocks(casadi.Function("jacobian", inputs, [g, g_y]))
    jacobian = casadi.vertcat(
        diagonal(slopes, g_y.sparsity()) @ select, casadi.jacobian(linear_constraints, z)
    )
    jac_g = casadi.Function("jac_g", [z, p], [constraints(columns), jacobian])

    lam_f, lam_g = casadi.MX.sym("lam_f"), casadi.MX.sym("lam_g", jacobian.size1())
    second = casadi.Function("hessian", [*inputs, weight, multipliers], [L_yy])
    (curvatures,) = for_all_blocks(second, lam_f, lam_g[: N * g.numel()].reshape((-1, N)))
    hessian = select.T @ diagonal(curvatures, L_yy.sparsity()) @ select + lam_f * extra_hessian
    hess_lag = casadi.Function("hess_lag", [z, p, lam_f, lam_g], [casadi.triu(hessian)])

    costs, columns = for_all_blocks(block)
    program = {"x": z, "f": objective(costs), "g": constraints(columns)}
    derivatives = {"grad_f": grad_f, "jac_g": jac_g, "hess_lag": hess_lag}
    return casadi.nlpsol(
        "blocks", "ipopt", program, OPTIONS | derivatives | {"ipopt": OPTIONS["ipopt"] | ipopt_options}
    )
