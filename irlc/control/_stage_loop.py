"""A loop over the stages k = 0, ..., N - 1 that runs inside CasADi, since Python takes ten times as long."""

from collections.abc import Callable, Sequence
from functools import cached_property

import casadi
import numpy as np
from numpy.typing import ArrayLike

from irlc.models.aliases import Array

Shape = tuple[int, ...]  # of a number, a vector or a matrix


class StageLoop:
    """Calls `stage` on row k of each argument, and returns its results with a row for each k.

    The first `carried` results of a stage are the first arguments of the next, so those arguments are given
    for the first stage alone. `stage` runs once, on symbols: SX suits formulas, and MX products of matrices.
    """

    def __init__(
        self,
        stage: Callable[..., Sequence],
        arguments: Sequence[Shape],
        results: Sequence[Shape],
        carried: int = 0,
        symbol: type[casadi.SX | casadi.MX] = casadi.SX,
    ) -> None:
        self._formula, self._symbol = stage, symbol
        self._arguments, self._results, self._carried = arguments, results, carried
        self._loops: dict[int, casadi.Function] = {}

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"_stage": self._stage, "_formula": None}  # a local function cannot be pickled

    @cached_property
    def _stage(self) -> casadi.Function:
        inputs = [self._symbol.sym("argument", *shape) for shape in self._arguments]
        return casadi.Function("stage", inputs, [casadi.densify(result) for result in self._formula(*inputs)])

    def __call__(self, *arguments: ArrayLike) -> list[Array]:
        N = len(arguments[self._carried])  # type: ignore[arg-type]
        if N not in self._loops:
            self._loops[N] = (
                self._stage.mapaccum("loop", N, self._carried) if self._carried else self._stage.map(N)
            )
        # A buffer lets CasADi work on our own arrays. It stores a matrix column by column, hence `_flipped`.
        buffer, run = self._loops[N].buffer()
        inputs = [
            np.ascontiguousarray(_flipped(np.asarray(argument), shape), dtype=float)
            for argument, shape in zip(arguments, self._arguments, strict=True)
        ]
        outputs = [np.empty((N, *shape[::-1])) for shape in self._results]
        for i, array in enumerate(inputs):
            buffer.set_arg(i, array.data)
        for i, array in enumerate(outputs):
            buffer.set_res(i, array.data)
        run()
        return list(map(_flipped, outputs, self._results))


def _flipped(array: Array, shape: Shape) -> Array:
    return array.mT if len(shape) == 2 else array
