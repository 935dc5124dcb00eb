"""From a model and a guess to a checked solution. `ilqr` does this once, and `NonlinearMPC` at each stage."""

from contextlib import suppress

import numpy as np

from irlc.control._barrier import Barrier, allowance
from irlc.control._ilqr_search import ILQRSearch
from irlc.control._scales import Scales
from irlc.control.guesses import Guess, as_controls, as_path, middling_control, resample, target_control
from irlc.control.ilqr_iteration import Descent
from irlc.control.ilqr_passes import Expansion, LocalPolicy, backward_pass
from irlc.control.ilqr_problem import GridProblem
from irlc.control.ilqr_solution import ILQRSolution
from irlc.control.integrators import Step, rk4_step
from irlc.control.matrices import checked_count, require_room
from irlc.control.to_casadi import equations_of
from irlc.models.aliases import Array
from irlc.models.checks import require_positive
from irlc.models.control import ControlModel
from irlc.models.errors import ConvergenceError, InfeasibleError
from irlc.models.trajectory import Trajectory

# What the first barrier adds to the cost, as a fraction: more when the search has further to go.
COLD_GAP, PLAN_GAP, WARM_GAP = 0.1, 1e-3, 5e-10
PATH_ERROR = 1e-3  # allowed in the sum of all stages' errors, as a fraction of each state's size
STAGE_ERROR = 0.5  # a stage that is further off than this does not resemble the model
MAX_SUBSTEPS = 1024


class Planner:
    """Solves a model, as it is now, over N stages."""

    def __init__(
        self, model: ControlModel, N: int, step: Step | None, tolerance: float, max_iterations: int
    ) -> None:
        self.N, self._max_iterations = checked_count("N", N), checked_count("max_iterations", max_iterations)
        require_positive(tolerance=tolerance)
        self._step, self._tolerance, self.bounds = step, tolerance, model.bounds()
        x, u, xF = self.bounds["x"], self.bounds["u"], self.bounds["xF"]
        self.n, self.m = n, m = len(x.low), len(u.low)
        require_room(N, 4 * (n + m) ** 2)

        low, high = np.full((2, N + 1, n + m), [[[-np.inf]], [[np.inf]]])
        low[1:, :n], high[1:, :n], low[:-1, n:], high[:-1, n:] = x.low, x.high, u.low, u.high
        low[N, :n], high[N, :n] = self._end = np.maximum(x.low, xF.low), np.minimum(x.high, xF.high)
        if np.any(low > high):
            raise InfeasibleError("No final state lies within both x_bound and xF_bound.")
        self._barrier = Barrier(low, high, n)
        self._widths = np.concatenate((x.high - x.low, u.high - u.low))
        self._equations, self._u_target = equations_of(model), target_control(model)

    def require_within_bounds(self, x0: Array) -> None:
        bound = self.bounds["x"]
        if np.any(np.abs(x0 - x0.clip(bound.low, bound.high)) > allowance(np.abs(x0))):
            raise InfeasibleError(f"The initial state {x0} lies outside x_bound.")

    def checked_guess(self, guess: Guess | None, tt: Array) -> Trajectory | Array | None:
        if guess is None:
            return None
        return as_path(guess, self.n, self.m, tt) or as_controls(guess, self._u_target, self.N)

    @np.errstate(all="ignore")  # a trial step may overflow, and is then rejected
    def solve(self, x0: Array, tt: Array, guess: Trajectory | Array | None) -> ILQRSolution:
        """Start afresh, from a path or from N controls."""
        u = self._u_target.clip(self.bounds["u"].low, self.bounds["u"].high)
        line = Trajectory(np.array([x0, x0.clip(*self._end)]), np.array([u, u]), tt[[0, -1]])
        self._scales = Scales(self._equations, np.hstack((line.xx, line.uu)), line.tt, self._widths)
        problem = GridProblem(self._equations, x0, tt, self._step or rk4_step, substeps=1)
        if guess is not None:
            return self._solve_from(problem, guess)
        try:
            return self._solve_from(problem, np.tile(u, (self.N, 1)))
        except ConvergenceError:
            # Under a constant control, an unstable system may fall further than it can be brought back.
            # And with its control at a bound, a tank may run dry.
            u = middling_control(self.bounds["u"], self._u_target)
            with suppress(ConvergenceError):
                return self._solve_from(problem, line._replace(uu=np.array([u, u])))
            raise

    @np.errstate(all="ignore")
    def solve_again(self, x0: Array, tt: Array, elapsed: int) -> ILQRSolution:
        """Start from the last solution, which began `elapsed` stages earlier."""
        # The new plan begins like the rest of the old one, and ends as that one ended, for the same terminal
        # cost shapes it. So the stages that it lacks go in the middle.
        k, (zz, policy, substeps) = np.arange(self.N), self._last
        rows = np.minimum(k + elapsed, np.maximum(k, self.N // 2))
        problem = GridProblem(self._equations, x0, tt, self._step or rk4_step, substeps)
        zz = self._follow(problem, zz[np.append(rows, -1)], policy.K[rows], WARM_GAP)
        self._barrier.carry_over(rows)
        descent = Descent(problem, self._barrier, zz, policy.V_x[rows])
        return self._converge(ILQRSearch(descent, self._scales, WARM_GAP, self._tolerance))

    def checked(self, solution: ILQRSolution) -> ILQRSolution:
        """The last solution, once its sum is checked against the integral that it stands for.

        The sum takes c at the start of each stage, so a plan can hop over an obstacle or miss a beat.
        """
        if self._step:  # the caller chose the discrete-time problem
            return solution
        (zz, _, substeps), sizes = self._last, self._last_sizes
        problem = GridProblem(self._equations, solution.xx[0], solution.tt, rk4_step, substeps)
        pieces = 2 * substeps + 3  # an odd number is off the beat of most periodic costs
        integral = problem.integral(zz, pieces)
        if integral - solution.cost > max(sizes.total, 0.1 * sizes.variation):
            raise ConvergenceError(
                f"Stages of {solution.dt:g} s are too long for this cost: the plan costs "
                f"{solution.cost:.3g} at their starts, but about {integral:.3g} in between. "
                "Take more and shorter stages."
            )
        return solution

    def _solve_from(self, problem: GridProblem, guess: Trajectory | Array) -> ILQRSolution:
        n, N = self.n, self.N
        self._barrier.forget()
        if isinstance(guess, Trajectory):
            zz = np.hstack(resample(guess, np.linspace(0, 1, N + 1))[:2])
            return self._converge(self._start(problem, zz, None, PLAN_GAP))
        zz, no_feedback = np.zeros((N + 1, n + self.m)), np.zeros((N, self.m, n))
        zz[:-1, n:], gap = guess, PLAN_GAP if np.ptp(guess, axis=0).any() else COLD_GAP
        return self._converge(self._start(problem, zz, no_feedback, gap))

    def _start(self, problem: GridProblem, zz: Array, K: Array | None, gap: float) -> ILQRSearch:
        """A search near zz, with enough substeps to be stable. K keeps it there, by default by LQR."""
        while True:
            path = self._follow(problem, zz, self._tracking_gains(problem, zz) if K is None else K, gap)
            if self._is_stable(problem, path):
                return ILQRSearch(
                    Descent(problem, self._barrier, path, None), self._scales, gap, self._tolerance
                )
            problem = self._finer(problem)

    def _converge(self, search: ILQRSearch) -> ILQRSolution:
        """Iterate, and add substeps, until the path is both optimal and accurate."""
        for iteration in range(1, self._max_iterations + 1):
            converged = search.iterate()
            problem, zz, policy = search.descent.problem, search.descent.zz, search.outcome.policy
            if converged or iteration == self._max_iterations:
                search.require_digits()
            if converged:
                while not self._is_accurate(problem, search):
                    problem = self._finer(problem)
                if problem is search.descent.problem:
                    self._last: tuple[Array, LocalPolicy, int] = zz, policy, problem.substeps
                    self._last_sizes = search.rough_sizes
                    return self._solution(problem, zz, policy.K, iteration)
                self._barrier.carry_over(np.arange(self.N))
                search = self._start(problem, zz, policy.K, WARM_GAP)
            elif iteration % 10 == 0 and not self._is_stable(problem, zz):
                # The search would exploit an unstable step, and might never converge.
                self._barrier.forget()
                search = self._start(self._finer(problem), zz, None, COLD_GAP)
        raise search.failure(f"iLQR did not converge in {self._max_iterations} iterations.")

    def _solution(self, problem: GridProblem, zz: Array, K: Array, iterations: int) -> ILQRSolution:
        xx, uu, tt = zz[:, : self.n].copy(), zz[:-1, self.n :].copy(), problem.tt
        cost, dt = problem.cost(zz), float(tt[-1] - tt[0]) / self.N
        facts = cost, iterations, problem.substeps, self.bounds["u"]
        return ILQRSolution(xx, uu, tt, K.copy(), *facts, dt=dt, t0=float(tt[0]))

    def _follow(self, problem: GridProblem, zz: Array, K: Array, gap: float) -> Array:
        """The path from x0 that K keeps near zz. Its controls stay strictly inside their bounds."""
        bound, zero = self.bounds["u"], np.zeros((self.N, self.m))
        margin = gap / 10 * np.minimum(self._scales.expected[self.n :], self._widths[self.n :])
        return problem.forward_pass(zz, K, zero, zero + bound.low + margin, zero + bound.high - margin)

    def _tracking_gains(self, problem: GridProblem, zz: Array) -> Array:
        """LQR gains around a guess. With its controls alone, an unstable system would soon leave it."""
        _, sizes = self._scales.measure(zz, problem.tt)
        weights = np.tile(np.diag(sizes.z**-2), (self.N + 1, 1, 1))
        policy = backward_pass(Expansion(problem.linearise(zz), np.zeros_like(zz), weights))
        return policy.K if policy else np.zeros((self.N, self.m, self.n))

    def _is_stable(self, problem: GridProblem, zz: Array) -> bool:
        """Whether each stage answers a change of the state roughly as the model does, until zz runs away."""
        if self._step:  # there are no substeps to add, so only the answer is judged
            return True
        near = np.abs(zz - zz[0]) < 1e6 * self._scales.expected
        sizes = self._scales.measure(np.where(near, zz, zz[0]), problem.tt)[1].z[: self.n]
        _, response = problem.errors(zz, sizes)
        return np.isfinite(response[0]).all() and not (np.abs(response) > STAGE_ERROR * sizes).any()

    def _is_accurate(self, problem: GridProblem, search: ILQRSearch) -> bool:
        """Whether the path obeys the model. Of a `step` that the caller chose, we ask only a likeness."""
        rough = search.rough_sizes.z[: self.n]
        error, response = map(np.abs, problem.errors(search.descent.zz, rough))
        error = error.max(axis=0) / STAGE_ERROR if self._step else error.sum(axis=0) / PATH_ERROR
        return bool((error <= search.sizes.z[: self.n]).all() and not (response > STAGE_ERROR * rough).any())

    def _finer(self, problem: GridProblem) -> GridProblem:
        dt = problem.tt[1] - problem.tt[0]
        if self._step:
            raise ConvergenceError(
                f"One step of {dt:g} s is too long for this model. Raise N, or leave out `step`."
            )
        if problem.substeps >= MAX_SUBSTEPS:
            raise ConvergenceError(
                f"{MAX_SUBSTEPS:,} RK4 steps cannot follow the model over a stage of {dt:g} s. Either it is "
                "too stiff for so few stages, or it is not smooth, or its state is not finite for long."
            )
        return GridProblem(self._equations, problem.x0, problem.tt, rk4_step, 2 * problem.substeps)
