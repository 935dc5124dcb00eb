"""The libraries' classes for which a handle answers `isinstance`."""

import functools
import sys

# Each family's base class, and the modules whose subclasses of it count.
_FAMILIES = {
    ("torch.nn", "Module"): ("torch.nn",),
    ("torch.optim", "Optimizer"): ("torch.optim",),
    ("torch.optim.lr_scheduler", "LRScheduler"): ("torch.optim.lr_scheduler",),
    ("torch.distributions", "Distribution"): ("torch.distributions",),
    ("torch.utils.data", "Dataset"): ("torch.utils.data",),
    ("torch.utils.data", "DataLoader"): ("torch.utils.data",),
    ("matplotlib.artist", "Artist"): tuple(
        f"matplotlib.{name}"
        for name in ("figure", "axes", "lines", "patches", "collections", "image", "legend", "text")
    ),
}


def library_class(module: str, name: str) -> type | None:
    """The class of that name, if it is one of these and its library is loaded."""
    kind = vars(sys.modules[module]).get(name) if module in sys.modules else None
    bases = (getattr(sys.modules[home], base) for (home, base), found in _FAMILIES.items() if module in found)
    return kind if isinstance(kind, type) and issubclass(kind, tuple(bases)) else None


@functools.cache
def nearest_library_class(kind: type) -> tuple[str, str] | None:
    places = ((base, module) for base in kind.__mro__ for modules in _FAMILIES.values() for module in modules)
    return next(((m, base.__name__) for base, m in places if library_class(m, base.__name__) is base), None)
