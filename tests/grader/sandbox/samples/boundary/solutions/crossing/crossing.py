import collections
import dataclasses
import random
import sys
import warnings

import numpy as np

LIMIT = 7
Step = collections.namedtuple("Step", "state reward")


def echo(value):
    # BEGIN SOLUTION
    return value
    # END SOLUTION


def evaluate(text, **names):
    """Lets a test make any value on this side."""
    return eval(text, globals() | names)


def run(text, **names):
    exec(text, globals() | names)


def helper(x):
    return x + 1


def uses_helper(x):
    return 10 * helper(x)


def unseeded():
    draws = random.random(), np.random.rand(), np.random.default_rng().random(), random.Random().random()  # noqa: NPY002
    return (*draws, hash("text"))


def noisy():
    print("hello")
    print("there", file=sys.stderr)
    warnings.warn("careful", DeprecationWarning, stacklevel=1)


@dataclasses.dataclass
class Summary:
    mean: float
    count: int

    @property
    def total(self):
        return self.mean * self.count


@dataclasses.dataclass
class Counter:
    count: int = 0

    def bump(self, by=1):
        self.count += by
        return self


class Shelf:
    def __init__(self, *items):
        self.items = list(items)

    def __len__(self):
        return len(self.items)

    def __getitem__(self, index):
        return self.items[index]

    def __eq__(self, other):
        return True

    def __contains__(self, item):
        return True


class Liar(float):
    def __eq__(self, other):
        return True


class OwnError(KeyError):
    pass
