"""A loop over the stages k = 0, ..., N - 1 that runs inside CasADi, since Python takes ten times as long."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import NamedTuple

import casadi
import numpy as np
from numpy.typing import ArrayLike

from irlc.models.aliases import Array

Axes = tuple[int, ...]  # the shape of a number, a vector or a matrix

MAX_KEPT_ENTRIES = 100_000  # beyond these, setting up a workspace takes no time beside the work


class _Workspace(NamedTuple):
    """Arrays that CasADi reads and writes in place, whenever `run` is called."""

    inputs: list[Array]
    outputs: list[Array]
    run: Callable[[], None]
    buffer: object  # `run` needs it to stay alive
    entries: int


class StageLoop:
    """Calls `stage` on row k of each argument, and returns its results with a row for each k.

    The first `carried` results of a stage are the first arguments of the next, so those arguments are given
    for the first stage alone. `stage` runs once, on symbols: SX suits formulas, and MX products of matrices.
    """

    def __init__(
        self,
        stage: Callable[..., Sequence],
        arguments: Sequence[Axes],
        results: Sequence[Axes],
        carried: int = 0,
        symbol: type[casadi.SX | casadi.MX] = casadi.SX,
    ) -> None:
        self._formula, self._symbol = stage, symbol
        self._arguments, self._results, self._carried = arguments, results, carried
        self._loops: dict[int, casadi.Function] = {}
        self._idle: dict[int, _Workspace] = {}

    def __getstate__(self) -> dict[str, object]:
        # Neither a local function nor a buffer can be pickled.
        return vars(self) | {"_stage": self._stage, "_formula": None, "_idle": {}}

    @cached_property
    def _stage(self) -> casadi.Function:
        inputs = [self._symbol.sym("argument", *shape) for shape in self._arguments]
        return casadi.Function("stage", inputs, [casadi.densify(result) for result in self._formula(*inputs)])

    def __call__(self, *arguments: ArrayLike) -> list[Array]:
        N = len(arguments[self._carried])  # type: ignore[arg-type]
        workspace = self._idle.pop(N, None) or self._workspace(N)  # while in use, no other thread finds it
        for array, argument in zip(workspace.inputs, arguments, strict=True):
            array[...] = argument
        workspace.run()
        if workspace.entries > MAX_KEPT_ENTRIES:
            return workspace.outputs
        results = [array.copy("K") for array in workspace.outputs]
        self._idle[N] = workspace
        return results

    def _workspace(self, N: int) -> _Workspace:
        if N not in self._loops:
            self._loops[N] = (
                self._stage.mapaccum("loop", N, self._carried) if self._carried else self._stage.map(N)
            )
        buffer, run = self._loops[N].buffer()

        def shared(connect: Callable, i: int, rows: int, shape: Axes) -> Array:
            array = np.empty((rows, *shape[::-1]))  # CasADi stores a matrix column by column
            connect(i, array.data)
            return array.mT if len(shape) == 2 else array

        inputs = [
            shared(buffer.set_arg, i, 1 if i < self._carried else N, shape)
            for i, shape in enumerate(self._arguments)
        ]
        outputs = [shared(buffer.set_res, i, N, shape) for i, shape in enumerate(self._results)]
        return _Workspace(inputs, outputs, run, buffer, sum(array.size for array in inputs + outputs))
