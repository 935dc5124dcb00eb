"""Making the parent cheap to fork. None of this changes what student code does."""

import ctypes
import io
import marshal
import pickle
import sys
from pathlib import Path

import numpy as np

from grader.sandbox.guest import wire
from grader.sandbox.guest.server import Server
from grader.sandbox.guest.surroundings import Log

_HUGE_PAGE = 2**21
_MADV_COLLAPSE = 25


def rehearse() -> None:
    """Do what every fork will do, so that Python fills its caches and rewrites its bytecode only once."""
    statement = 0, "", compile("pass", "", "exec"), False, False, False
    nothing = marshal.dumps((([statement], None), {}, False, b"", None))
    requests: list[object] = [("load", "rehearsal", "", "rehearsal.py", nothing, [], ((), (), "", []))]
    requests += [
        ("call", dict, "", (), {"value": value}, [], [], {})
        for value in (*_library_values(), [1.0, (2, "three")])
    ]
    for token in range(1, 12):
        messages = b"".join(wire.REQUEST.pack(len(m), token) + m for m in map(pickle.dumps, requests))
        server = Server(io.BytesIO(messages), io.BytesIO(), Log(0), 2**20)
        for _ in requests:
            server.answer_next()
        _library_values()
    del sys.modules["rehearsal"]


def use_huge_pages() -> None:
    """A fork copies one page-table entry per page. Kernels before 6.1 refuse this, at no harm."""
    advise = ctypes.CDLL(None).madvise
    advise.argtypes = (ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int)
    for line in Path("/proc/self/maps").read_text(encoding="utf-8", errors="replace").splitlines():
        span, permissions, _, _, _, *name = line.split()
        if permissions == "rw-p" and name in ([], ["[heap]"]):
            start, end = (int(address, 16) for address in span.split("-"))
            for page in range(start + -start % _HUGE_PAGE, end - _HUGE_PAGE + 1, _HUGE_PAGE):
                advise(page, _HUGE_PAGE, _MADV_COLLAPSE)


def _library_values() -> list[object]:
    matrix = np.eye(2) + 0.5 * np.ones((2, 2))
    values: list[object] = [np.linalg.solve(matrix, matrix.T @ matrix), matrix.max(axis=0), matrix.sum()]
    if linalg := sys.modules.get("scipy.linalg"):
        values.append(linalg.solve(matrix, matrix))
    if sympy := sys.modules.get("sympy"):
        sympy.core.cache.clear_cache()
        x = sympy.Symbol("x")
        values.append(-2 * sympy.sin(x) + x**2 / 3.0)
    return values
