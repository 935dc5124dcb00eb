"""Simulation, feedback control and trajectory optimisation.

Each name is loaded when it is first used, so that linear control does not wait for SymPy.
"""

from typing import TYPE_CHECKING

from irlc.models.lazy import lazy_exports

if TYPE_CHECKING:
    from irlc.control.collocation import CollocationSolution as CollocationSolution
    from irlc.control.collocation import direct_collocation as direct_collocation
    from irlc.control.collocation import refine_mesh as refine_mesh
    from irlc.control.collocation_rules import HERMITE_SIMPSON as HERMITE_SIMPSON
    from irlc.control.collocation_rules import TRAPEZOID as TRAPEZOID
    from irlc.control.discretisation import DiscreteModel as DiscreteModel
    from irlc.control.evaluation import is_admissible as is_admissible
    from irlc.control.evaluation import trajectory_cost as trajectory_cost
    from irlc.control.evaluation import violations as violations
    from irlc.control.ilqr_solution import ILQRSolution as ILQRSolution
    from irlc.control.infinite_lqr import Regulator as Regulator
    from irlc.control.infinite_lqr import continuous_lqr as continuous_lqr
    from irlc.control.infinite_lqr import infinite_horizon_lqr as infinite_horizon_lqr
    from irlc.control.integrators import euler_step as euler_step
    from irlc.control.integrators import rk4_step as rk4_step
    from irlc.control.integrators import simulate_fixed_step as simulate_fixed_step
    from irlc.control.iterative_lqr import ilqr as ilqr
    from irlc.control.linearisation import LinearSystem as LinearSystem
    from irlc.control.linearisation import discretise_exactly as discretise_exactly
    from irlc.control.linearisation import linearise as linearise
    from irlc.control.lqr import LQRSolution as LQRSolution
    from irlc.control.lqr import Plan as Plan
    from irlc.control.lqr import finite_horizon_lqr as finite_horizon_lqr
    from irlc.control.mpc import MPC as MPC
    from irlc.control.nonlinear_mpc import NonlinearMPC as NonlinearMPC
    from irlc.control.pid import PID as PID

__getattr__, __dir__, __all__ = lazy_exports(
    __name__,
    {
        ".collocation": ["CollocationSolution", "direct_collocation", "refine_mesh"],
        ".collocation_rules": ["HERMITE_SIMPSON", "TRAPEZOID"],
        ".discretisation": ["DiscreteModel"],
        ".evaluation": ["is_admissible", "trajectory_cost", "violations"],
        ".infinite_lqr": ["Regulator", "continuous_lqr", "infinite_horizon_lqr"],
        ".integrators": ["euler_step", "rk4_step", "simulate_fixed_step"],
        ".ilqr_solution": ["ILQRSolution"],
        ".iterative_lqr": ["ilqr"],
        ".linearisation": ["LinearSystem", "discretise_exactly", "linearise"],
        ".lqr": ["LQRSolution", "Plan", "finite_horizon_lqr"],
        ".mpc": ["MPC"],
        ".nonlinear_mpc": ["NonlinearMPC"],
        ".pid": ["PID"],
    },
)
