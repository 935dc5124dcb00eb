"""Unseeded randomness that repeats, in the student's process and in the tests'."""

import contextlib
import itertools
import random
import sys
from collections.abc import Iterator

import numpy as np

_seeds = itertools.count()
_torch_seed: int | None = None


def fix_randomness(seed: int) -> None:
    global _seeds, _torch_seed
    _seeds = itertools.count(seed + 1)
    random.seed(seed)
    np.random.seed(seed % 2**32)  # noqa: NPY002
    if torch := sys.modules.get("torch"):
        torch.default_generator.manual_seed(_torch_seed := seed % 2**63)


def has_seeded_torch() -> bool:
    """Whether `torch.manual_seed` was called since `fix_randomness`."""
    return _torch_seed is not None and sys.modules["torch"].initial_seed() != _torch_seed


def torch_draws(count: int, use_up: bool = False) -> bytes:
    """PyTorch's next random words, of 32 bits each, if it is loaded."""
    if (torch := sys.modules.get("torch")) is None:
        return b""
    generator = torch.default_generator if use_up else torch.default_generator.clone_state()
    return torch.empty(count, dtype=torch.int32).random_(generator=generator).numpy().tobytes()


def has_drawn(seed: int) -> bool:
    """Since `fix_randomness(seed)`."""
    draws = (next(_seeds), random.random(), np.random.random(), torch_draws(1))  # noqa: NPY002
    fix_randomness(seed)
    return draws != (next(_seeds), random.random(), np.random.random(), torch_draws(1))  # noqa: NPY002


@contextlib.contextmanager
def own_randomness(seed: int) -> Iterator[None]:
    """What is drawn inside changes nothing that is drawn afterwards."""
    global _seeds, _torch_seed
    torch = sys.modules.get("torch")
    torch_seed, torch_state = _torch_seed, torch and torch.get_rng_state()
    seeds, python_state, numpy_state = _seeds, random.getstate(), np.random.get_state()  # noqa: NPY002
    fix_randomness(seed)
    try:
        yield
    finally:
        _seeds, _torch_seed = seeds, torch_seed
        if torch:
            torch.set_rng_state(torch_state)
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
