"""The store behind `grader.once`."""

import hashlib
import pickle
from collections.abc import Callable
from pathlib import Path

from grader.sandbox.process.watchdog import Watchdog


class OnceCache:
    def __init__(self, shared: Path | None, watchdog: Watchdog) -> None:
        self._shared, self._watchdog = shared, watchdog
        self._values: dict[str, object] = {}

    def recall(self, key: object, compute: Callable[[], object]) -> object:
        try:
            pickled = pickle.dumps(key)
        except (pickle.PicklingError, TypeError, AttributeError) as error:
            raise TypeError(f"the arguments of a @once function must be plain values: {error}") from None
        if b"__generator_ctor" in pickled:
            raise TypeError(
                "a @once function cannot take a generator, which only its first call would advance"
            )
        name = hashlib.sha256(pickled).hexdigest()
        if name not in self._values:
            with self._watchdog.paused():
                self._values[name] = (
                    _through_file(self._shared / name, compute) if self._shared else compute()
                )
        return self._values[name]


def _through_file(path: Path, compute: Callable[[], object]) -> object:
    """The first worker to ask computes the value, while the others wait for it."""
    from filelock import FileLock

    with FileLock(path.with_suffix(".lock")):
        if path.exists():
            return pickle.loads(path.read_bytes())
        value = compute()
        try:
            path.with_suffix(".part").write_bytes(pickle.dumps(value))
        except (pickle.PicklingError, TypeError, AttributeError):
            return value  # each worker then computes its own
        path.with_suffix(".part").replace(path)
        return value
