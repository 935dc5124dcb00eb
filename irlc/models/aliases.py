"""Names for the types that all areas share."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
Indices = NDArray[np.intp]
Mask = NDArray[np.bool_]
Seed = int | np.random.Generator | None

# Gymnasium's format for an MDP: table[s][a] lists (probability, s', reward, terminated).
TransitionTable = Mapping[int, Mapping[int, Sequence[tuple[float, int, float, bool]]]]
