"""Arrays and tensors that show another's entries. A place is an offset and strides, counted in entries."""

from typing import Any

import numpy as np

from grader.sandbox.guest.autograd import is_tracked
from grader.sandbox.guest.codecs.codec import Refused
from grader.sandbox.guest.codecs.tensors import is_tensor


def base_of(value: Any) -> object:
    if type(value) is np.ndarray:
        return value.base
    return value._base if is_tensor(value) else None


def place(view: Any, base: Any) -> list[int] | None:
    if not _can_view(view, base):
        return None
    if type(view) is not np.ndarray:
        return [view.storage_offset() - base.storage_offset(), *view.stride()]
    in_bytes = [view.ctypes.data - base.ctypes.data, *view.strides]
    return None if any(n % view.itemsize for n in in_bytes) else [n // view.itemsize for n in in_bytes]


def rebuild(copy: Any, base: Any, offset: int, *strides: int) -> object:
    """This runs in the tests' process. The view must lie within `base`, which may be part of a secret."""
    if not _can_view(copy, base):
        return copy
    reaches = [(side - 1) * stride for side, stride in zip(copy.shape, strides, strict=True)]
    first, last = offset + sum(r for r in reaches if r < 0), offset + sum(r for r in reaches if r > 0)
    if first < 0 or last >= len(base.reshape(-1)):
        raise Refused("it holds a view that reaches beyond its array")
    if type(copy) is not np.ndarray:
        return base.as_strided(copy.shape, strides, base.storage_offset() + offset)
    size = copy.itemsize
    return np.ndarray(copy.shape, copy.dtype, base, offset * size, [stride * size for stride in strides])


def _can_view(view: Any, base: Any) -> bool:
    if type(view) is type(base) is np.ndarray:
        is_dense = base.flags.c_contiguous and base.dtype.kind in "biufc"
    else:
        is_dense = is_tensor(view) and is_tensor(base) and base.is_contiguous()
        is_dense = is_dense and not (is_tracked(base) or is_tracked(view) or view.is_conj() or view.is_neg())
    return is_dense and view.dtype == base.dtype and 0 not in view.shape
