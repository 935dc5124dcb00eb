"""The store behind `grader.once`.

Only the model answer's run fills it, so what one student's code asks for saves the next no time.
"""

import copy
import hashlib
import inspect
import pickle
from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

_UNPICKLABLE = (pickle.PicklingError, TypeError, AttributeError)


class OnceCache:
    def __init__(
        self, shared: Path | None, computing: Callable[[str], AbstractContextManager[object]]
    ) -> None:
        """`computing` surrounds the computation of the value of that name."""
        self._shared, self._computing = shared, computing
        self.values: dict[str, bytes] = {}
        """Pickled, by the name of the call."""
        self.is_filling = False
        self._computed: dict[str, object] = {}

    def recall(self, call: tuple[Any, object, object], compute: Callable[[], object]) -> object:
        """A copy of the value."""
        name = _name_of(*call)
        if name not in self.values and name not in self._computed:
            with self._computing(name):
                if self.is_filling:
                    self.values[name] = self._fill(name, compute)
                else:
                    self._computed[name] = compute()
        return pickle.loads(self.values[name]) if name in self.values else copy.deepcopy(self._computed[name])

    def _fill(self, name: str, compute: Callable[[], object]) -> bytes:
        """The first worker to ask computes the value, while the others wait for it."""
        if self._shared is None:
            return _pickled(compute())
        from filelock import FileLock

        path = self._shared / name
        with FileLock(path.with_suffix(".lock")):
            if not path.exists():
                path.with_suffix(".part").write_bytes(_pickled(compute()))
                path.with_suffix(".part").replace(path)
            return path.read_bytes()


def _pickled(value: object) -> bytes:
    import cloudpickle

    try:
        return cloudpickle.dumps(copy.deepcopy(value))  # the pickle of a read-only array would be one too
    except _UNPICKLABLE as error:
        raise TypeError(f"a @once function must return something that can be copied: {error}") from None


def _name_of(function: Any, args: object, kwargs: object) -> str:
    """A function that is defined inside another depends on that one's variables too."""
    function = inspect.unwrap(function)
    enclosed = [cell.cell_contents for cell in getattr(function, "__closure__", None) or ()]
    line = getattr(getattr(function, "__code__", None), "co_firstlineno", 0)
    call = (
        function.__module__,
        function.__qualname__,
        line,
        [v for v in enclosed if not callable(v)],
        args,
        kwargs,
    )
    try:
        pickled = pickle.dumps(call)
    except _UNPICKLABLE as error:
        raise TypeError(f"the arguments of a @once function must be plain values: {error}") from None
    if b"__generator_ctor" in pickled:
        raise TypeError("a @once function cannot take a generator, which only its first call would advance")
    return hashlib.sha256(pickled).hexdigest()
