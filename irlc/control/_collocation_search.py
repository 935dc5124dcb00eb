"""Where direct collocation starts IPOPT, and whether to believe the point at which IPOPT stops."""

import math
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache

import casadi
import numpy as np

from irlc.control._scales import Scales, Sizes
from irlc.control._stage_loop import StageLoop
from irlc.control.collocation_rules import Rule
from irlc.control.guesses import chirp, resample, straight_line, target_control, wavy
from irlc.control.to_casadi import Equations, equations_of
from irlc.control.transcription import StationaryPoint, Transcription, Units
from irlc.models.aliases import Array
from irlc.models.control import ControlModel
from irlc.models.errors import ConvergenceError, InfeasibleError
from irlc.models.trajectory import Trajectory

# A local search can fail on a problem that has a solution. Before giving up, we try disturbed guesses
# that last this many times as long.
RESCUE_STRETCHES = [1.0, 10.0, 0.1, 100.0]
MAX_CHECKS = 6
BRIEF_TRY = 200  # iterations, for a search that is one of several


class CollocationSearch:
    """Solves a model, as it is now, on any mesh."""

    def __init__(self, model: ControlModel, rule: Rule) -> None:
        self.rule, self.bounds, self.equations = rule, model.bounds(), equations_of(model)
        self.running_cost = model.running_cost()
        self.line = straight_line(self.bounds, target_control(model))
        self._widths = np.concatenate([self.bounds[name].high - self.bounds[name].low for name in "xu"])
        self._free_time = any(self.bounds[name].low < self.bounds[name].high for name in ("t0", "tF"))
        self._scales: dict[tuple[float, float], Scales] = {}

    def first(
        self, mesh: Array, guess: Trajectory, restarts: int, rng: np.random.Generator | None
    ) -> tuple[Trajectory, float]:
        """Like `best`, from a guess that may be far from any minimum.

        Where a control such as a heading is free of charge, each node can settle in a valley of its own, and
        IPOPT's first steps decide which. So it first gets a try in the model's own units, with a light cost
        that keeps those steps short.
        """
        if not _steers_for_free(self.equations):
            return self.best(mesh, guess, restarts, rng)
        rows = np.hstack((guess.xx, guess.uu))
        own = Units(0 * rows[0], np.abs(rows).max(axis=0, initial=1), 0, max(np.ptp(guess.tt), 1), 100)
        program = Transcription(self.equations, self.bounds, mesh, self.rule, own, max_iter=BRIEF_TRY)
        found = []
        for start in (guess, _shaken(guess, 1e-3 * own.size, self.rule.times(mesh))):
            with suppress(ConvergenceError, InfeasibleError):
                found.append(self._confirmed(program.solve(start), mesh, own))
        return self.best(mesh, guess, restarts, rng, found)

    def best(
        self,
        mesh: Array,
        guess: Trajectory,
        restarts: int = 0,
        rng: np.random.Generator | None = None,
        found: Sequence[StationaryPoint] = (),
    ) -> tuple[Trajectory, float]:
        """The cheapest of the minima found so far or from the guess and its restarts, and its cost."""
        units, options = self.units(guess, rough=True), {"max_iter": BRIEF_TRY} if found else {}
        program = Transcription(self.equations, self.bounds, mesh, self.rule, units, **options)
        rng = rng or np.random.default_rng(0)
        optima, failures = list(found), []

        def attempt(start: Trajectory) -> None:
            try:
                optima.append(self._confirmed(program.solve(start), mesh, units))
            except (ConvergenceError, InfeasibleError) as failure:
                failures.append(failure)

        attempt(_shaken(guess, 1e-3 * units.size, self.rule.times(mesh)))
        if not optima:
            attempt(guess)
        for _ in range(restarts):
            attempt(wavy(guess, units.size, rng))
        for stretch in RESCUE_STRETCHES:
            if optima:
                break
            start = wavy(guess, units.size, rng, stretch)
            # A free duration can shrink to zero before the dynamics are met, so meet them first.
            with suppress(ConvergenceError, InfeasibleError):
                start = program.solve(start, keep_times=True).trajectory
            attempt(start)
        if not optima:
            raise failures[0]
        best = min(optima, key=lambda optimum: optimum.cost)
        return best.trajectory, best.cost

    def units(self, path: Trajectory, rough: bool = False) -> Units:
        """The sizes on a path. A rough path leaves most variables at rest, so they get the expected sizes."""
        (xx, uu, tt), (actual, expected) = path, self._measure(path)
        size = expected.z if rough else np.maximum(actual.z, 0.01 * expected.z)
        cost = max(expected.variation if rough else expected.cost, self._free_time * expected.total)
        return Units(np.append(xx[0], uu[0]), size, tt[0], tt[-1] - tt[0], cost)

    def cost_size(self, path: Trajectory) -> float:
        """What to measure an error in the cost against. Here nodes that crowd into a transient weigh less."""
        xx, uu, tt = path
        running = np.trapezoid(np.abs(self.slope_and_cost(xx, uu, tt)[1][:, 0]), tt)
        total = running + abs(float(self.equations.cF(tt[0], tt[-1], xx[0], xx[-1])))
        return max(self._measure(path)[1]._replace(total=total).cost, self._free_time * total)

    def slope_and_cost(self, x: Array, u: Array, t: Array) -> list[Array]:
        """f, and c as a column, at the times t."""
        results = _slope_and_cost(self.equations)(x.reshape(t.size, -1), u.reshape(t.size, -1), t.ravel())
        return [result.reshape(*t.shape, -1) for result in results]

    def _confirmed(self, optimum: StationaryPoint, mesh: Array, used: Units) -> StationaryPoint:
        """IPOPT stops wherever the slope is small in the units that it was given.

        So solve again in the path's own units if those differ much, and from beside a possible saddle point.
        """
        used_share, is_minimum = 1.0, False
        for _ in range(MAX_CHECKS):
            path = self._unwrapped(optimum.trajectory)
            optimum, units = optimum._replace(trajectory=path), self.units(path)
            share, flat = self._least_share(path), self._may_be_flat(path)
            is_minimum = is_minimum or (optimum.curves_up and not flat)
            suited = used.cost < 1e3 * units.cost and (used.size < 1e3 * units.size).all()
            if is_minimum and suited and share > 1e-5 * used_share:
                return optimum
            # A small first barrier keeps IPOPT near its start. A small last one lets a cheap variable count.
            options = {"mu_init": 1e-5, "bound_push": 1e-5, "compl_inf_tol": max(1e-8 * share, 1e-20)}
            program = Transcription(self.equations, self.bounds, mesh, self.rule, units, **options)
            if is_minimum:
                optimum, used, used_share = program.solve(path), units, share
                continue
            shake, nodes = 0.03 * self.units(path, rough=True).size, self.rule.times(mesh)
            beside = [program.solve(_shaken(path, sign * shake, nodes)) for sign in (1, -1)]
            lowest = min(beside, key=lambda found: found.cost)
            is_minimum = lowest.cost > optimum.cost - 1e-7 * units.cost
            if not is_minimum:
                optimum, used, used_share = lowest, units, share
        raise ConvergenceError("IPOPT keeps stopping at points that are no minimum. Try another guess.")

    def _unwrapped(self, path: Trajectory) -> Trajectory:
        """The path without whole turns of a control, where f and c ignore them.

        IPOPT can leave a heading on another turn at each node, and the control would spin in between.
        """
        (xx, uu, tt), bound = path, self.bounds["u"]
        for i in np.flatnonzero(np.abs(np.diff(uu, axis=0)).max(axis=0) > np.pi):
            new = uu.copy()
            new[:, i] = np.unwrap(uu[:, i])
            middle = self.line.uu[0, i]
            new[:, i] -= math.tau * np.round((new[:, i].mean() - middle) / math.tau)
            before, after = (np.hstack(self.slope_and_cost(xx, rows, tt)) for rows in (uu, new))
            is_same = (np.abs(after - before) <= 1e-9 * np.abs(before).max(axis=0)).all()
            if is_same and (new == new.clip(bound.low, bound.high)).all():
                uu = new
        return Trajectory(xx, uu, tt)

    def _least_share(self, path: Trajectory) -> float:
        """The smallest share of the cost that any moving variable has."""
        actual, expected = self._measure(path)
        stakes = actual.stakes[(actual.stakes > 0) & (actual.z > 0.01 * expected.z)]
        return float((stakes / actual.variation).min(initial=1))

    def _may_be_flat(self, path: Trajectory) -> bool:
        """Whether some control is free of charge and at rest. IPOPT's barrier then bends an inflection up."""
        n, (_, expected) = self.equations.n, self._measure(path)
        return bool(((expected.stakes[n:] == 0) & (np.ptp(path.uu, axis=0) < 0.1 * expected.z[n:])).any())

    def _measure(self, path: Trajectory) -> tuple[Sizes, Sizes]:
        return self._scales_for(path.tt).measure(np.hstack((path.xx, path.uu)), path.tt)

    def _scales_for(self, tt: Array) -> Scales:
        """What sizes to expect depends on the duration."""
        if (ends := (tt[0], tt[-1])) not in self._scales:
            line = np.hstack((self.line.xx, self.line.uu))
            self._scales[ends] = Scales(self.equations, line, np.array(ends), self._widths)
        return self._scales[ends]


def _shaken(path: Trajectory, sizes: Array, fractions: Array) -> Trajectory:
    """The path with its controls disturbed. From a symmetric one, IPOPT would see only symmetric paths."""
    xx, uu, tt = resample(path, fractions)
    return Trajectory(xx, uu + sizes[xx.shape[1] :] * chirp(uu.shape), tt)


@lru_cache(maxsize=16)
def _steers_for_free(equations: Equations) -> bool:
    """Whether f is nonlinear in some control that the running cost ignores."""
    x, u, t = equations.f.sx_in()
    f, c = equations.f(x, u, t), equations.c(x, u, t)
    return any(not casadi.depends_on(c, u_i) and not casadi.is_linear(f, u_i) for u_i in casadi.vertsplit(u))


@lru_cache(maxsize=16)
def _slope_and_cost(equations: Equations) -> StageLoop:
    n, m = equations.n, equations.m
    return StageLoop(lambda *point: [equations.f(*point), equations.c(*point)], [(n,), (m,), ()], [(n,), ()])
