"""What `forbid` costs a question's tests: the same code with and without the watch."""

import functools
import random
import types

import numpy as np
from timing import best_times, duration, print_row

from grader.sandbox.guest.use_watch import FORBID, UseWatch

ANSWER = """
import numpy as np

def insertion_sort(xs):
    xs = list(xs)
    for i in range(len(xs)):
        while i and xs[i - 1] > xs[i]:
            xs[i - 1], xs[i], i = xs[i], xs[i - 1], i - 1
    return xs

def merge_sort(xs):
    if len(xs) < 2:
        return xs
    left, right, merged = merge_sort(xs[::2]), merge_sort(xs[1::2]), []
    while left and right:
        merged.append((left if left[-1] > right[-1] else right).pop())
    return (left or right) + merged[::-1]

def euler(A, steps):
    x = np.ones(len(A))
    for _ in range(steps):
        x = x + 1e-3 * (A @ np.sin(x))
    return x
"""
SORTING = ("sorted", "list.sort", "numpy.sort")
NUMBERS = random.Random(0).sample(range(10**6), 20_000)
WORK = {
    "Insertion sort, 10 numbers": (SORTING, "insertion_sort", NUMBERS[:10]),
    "Insertion sort, 10 numbers, all of `numpy` forbidden": (("numpy",), "insertion_sort", NUMBERS[:10]),
    "Insertion sort, 1,000 numbers": (SORTING, "insertion_sort", NUMBERS[:1000]),
    "Merge sort, 20,000 numbers": (SORTING, "merge_sort", NUMBERS),
    "10,000 Euler steps in NumPy": (("scipy.integrate",), "euler", -np.eye(4), 10_000),
}


def watched(module: types.ModuleType, entries: tuple[str, ...], name: str, *args: object) -> None:
    watch = UseWatch(module)
    watch.perform(print, (FORBID, None, entries, "scratch", []))
    watch.call(getattr(module, name), args, {})


def main() -> None:
    module = types.ModuleType("answer")
    exec(ANSWER, vars(module))
    for work, (entries, name, *args) in WORK.items():
        times = best_times(
            {
                "plain": functools.partial(getattr(module, name), *args),
                "watched": functools.partial(watched, module, entries, name, *args),
            },
            rounds=3,
        )
        print_row(work, *map(duration, times.values()))


if __name__ == "__main__":
    main()
