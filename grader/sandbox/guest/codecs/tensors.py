"""The codecs of PyTorch, which is imported only once one of its values crosses.

These carry numbers alone. `grader.sandbox.guest.autograd` adds what gradients and training need.
"""

import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from grader.sandbox.guest import wire
from grader.sandbox.guest.codecs.codec import Codec, Refused, checked

_DTYPES = (
    "bool", "uint8", "uint16", "uint32", "uint64", "int8", "int16", "int32", "int64",
    "bfloat16", "float16", "float32", "float64", "complex64", "complex128",
)  # fmt: skip


def pytorch() -> Any:
    import torch

    return torch


def is_tensor(value: Any) -> bool:
    """Whether it is a tensor that can cross: a dense one in main memory, of a usual type."""
    torch = sys.modules.get("torch")
    return (
        torch is not None
        and issubclass(type(value), torch.Tensor)
        and value.is_cpu
        and value.layout is torch.strided
        and not (value.is_nested or torch.nn.parameter.is_lazy(value))
        and _name(value.dtype) in _DTYPES
    )


def numbers(tensor: Any) -> np.ndarray:
    """NumPy has no bfloat16, and float32 holds each one exactly."""
    return (tensor.detach().float() if _name(tensor.dtype) == "bfloat16" else tensor).numpy(force=True)


def parts(tensor: Any) -> tuple[np.ndarray, str]:
    return numbers(tensor), _name(tensor.dtype)


def rebuild(array: Any, name: object) -> Any:
    if type(array) is not np.ndarray or array.dtype.name != checked(name, str).replace("bfloat16", "float32"):
        raise Refused("it holds a malformed tensor")
    return pytorch().tensor(array, dtype=_dtype(name))


def _name(dtype: object) -> str:
    return str(dtype).removeprefix("torch.")


def _dtype(name: Any) -> object:
    if checked(name, str) not in _DTYPES:
        raise Refused("it holds a tensor of a refused type")
    return getattr(pytorch(), name)


def overwrite(original: Any, new: Any) -> None:
    if not is_tensor(new):
        raise AssertionError("the tensor that was to be updated in place is one no more")
    if (new.shape, new.dtype) == (original.shape, original.dtype):
        original.data.copy_(new.detach())  # so that its views change too
    else:
        original.data = new.detach()


def _show(tensor: Any, show: Callable[[object], str]) -> str:
    if not is_tensor(tensor):
        return repr(tensor)
    array = numbers(tensor)
    if array.dtype == np.float32 and array.size < 10_000:  # so that 0.1 is not shown as 0.10000000149
        array = array.astype(str).astype(float)
    text = show(array) if array.ndim else f"np.array({show(array)})"
    return text.replace("np.array", "torch.tensor", 1).replace("array of", "tensor of", 1)


CODECS = (
    Codec(
        wire.TENSOR,
        "torch.Tensor",
        lambda value: parts(value) if is_tensor(value) else None,
        rebuild,
        numbers,
        _show,
        overwrite,
        lambda tensor: tensor.detach().clone(),
        is_array=True,
    ),
    Codec(wire.TORCH_DTYPE, "torch.dtype", lambda v: (_name(v),) if _name(v) in _DTYPES else None, _dtype),
    Codec(
        wire.DEVICE,
        "torch.device",
        lambda v: () if v.type == "cpu" else None,
        lambda: pytorch().device("cpu"),
    ),
)
