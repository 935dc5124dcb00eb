"""Dynamic programming, control, reinforcement learning and games.

The names that a control model needs can be imported from here. Each is loaded when it is first
used, so that `import irlc` does not wait for SymPy or Gymnasium.
"""

from typing import TYPE_CHECKING

from irlc.models.lazy import lazy_exports

if TYPE_CHECKING:
    from irlc.models.box import Box as Box
    from irlc.models.control import ControlModel as ControlModel
    from irlc.models.control_env import ControlEnv as ControlEnv
    from irlc.models.controller import Sampled as Sampled
    from irlc.models.controller import SampledController as SampledController
    from irlc.models.cost import MinimumTime as MinimumTime
    from irlc.models.cost import SymbolicCost as SymbolicCost
    from irlc.models.cost import SymbolicQRCost as SymbolicQRCost
    from irlc.models.trajectory import Trajectory as Trajectory

__getattr__, __dir__, __all__ = lazy_exports(
    __name__,
    {
        ".models.box": ["Box"],
        ".models.control": ["ControlModel"],
        ".models.control_env": ["ControlEnv"],
        ".models.controller": ["Sampled", "SampledController"],
        ".models.cost": ["MinimumTime", "SymbolicCost", "SymbolicQRCost"],
        ".models.trajectory": ["Trajectory"],
    },
)
