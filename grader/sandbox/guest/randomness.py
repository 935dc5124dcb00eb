"""Unseeded randomness that repeats, in the student's process and in the tests'."""

import contextlib
import itertools
import random
from collections.abc import Iterator

import numpy as np

_seeds = itertools.count()


def fix_randomness(seed: int) -> None:
    global _seeds
    _seeds = itertools.count(seed + 1)
    random.seed(seed)
    np.random.seed(seed % 2**32)  # noqa: NPY002


def has_drawn(seed: int) -> bool:
    """Since `fix_randomness(seed)`."""
    draws = (next(_seeds), random.random(), np.random.random())  # noqa: NPY002
    fix_randomness(seed)
    return draws != (next(_seeds), random.random(), np.random.random())  # noqa: NPY002


@contextlib.contextmanager
def own_randomness(seed: int) -> Iterator[None]:
    """What is drawn inside changes nothing that is drawn afterwards."""
    global _seeds
    seeds, python_state, numpy_state = _seeds, random.getstate(), np.random.get_state()  # noqa: NPY002
    fix_randomness(seed)
    try:
        yield
    finally:
        _seeds = seeds
        random.setstate(python_state)
        np.random.set_state(numpy_state)  # noqa: NPY002


def tame_entropy() -> None:
    """Make `default_rng()`, `Random()` and a bare `seed()` draw from what `fix_randomness` seeds."""
    seed = random.Random.seed

    def seed_repeatably(self: random.Random, a: int | None = None, version: int = 2) -> None:
        seed(self, next(_seeds) if a is None else a, version)

    random.Random.seed = seed_repeatably  # type: ignore[method-assign, assignment]
    random.seed = random._inst.seed
    np.random.bit_generator.randbits = lambda bits: next(_seeds)  # type: ignore[attr-defined]
