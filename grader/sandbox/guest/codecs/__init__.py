"""The table of codecs: how each type is sent, rebuilt, compared and shown.

A codec takes a value apart into simpler values. The simplest are the encoder's and the decoder's own:
numbers, text, containers, arrays, records, SymPy's trees and handles.
"""

import copy
import functools
import sys
from collections.abc import Iterator
from typing import Any

import numpy as np

from grader.sandbox.guest import wire
from grader.sandbox.guest.codecs import frames, standard, tensors
from grader.sandbox.guest.codecs.codec import Codec

CODECS = (*standard.CODECS, *frames.CODECS, *tensors.CODECS)
_BY_NAME = {name: codec for codec in CODECS for name in codec.types.split()}


def codec_of(value: object) -> Codec | None:
    return _nearest(type(value))  # type: ignore[arg-type]


def copy_of(value: Any) -> object:
    """Of a container, an array, or a value that its codec can overwrite."""
    codec = codec_of(value)
    return codec.copy(value) if codec and codec.copy else copy.copy(value)


def objects_in(value: object) -> Iterator[object]:
    """The Python objects among a value's entries, labels and names, any of which may be a handle."""
    codec = codec_of(value)
    if type(value) is np.ndarray:
        yield from value.flat if value.dtype.kind == "O" else ()
    elif codec and (codec.is_array or codec.tag == wire.PANDAS_DTYPE):
        for part in codec.send(value) or ():
            yield from objects_in(part)
    elif codec is None:
        yield value


@functools.lru_cache(maxsize=1024)
def _nearest(kind: type) -> Codec | None:
    for base in kind.__mro__:
        name = f"{str(base.__module__).partition('.')[0]}.{base.__name__}"
        # The mirror of a student's class has whatever name they claim for it.
        if name in _BY_NAME and vars(sys.modules.get(base.__module__, sys)).get(base.__name__) is base:
            return _BY_NAME[name]
    return None
