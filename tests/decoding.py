"""What the decoder's property tests and its fuzzer share."""

import collections
import dataclasses
import datetime
import decimal
import fractions
import importlib.util
import pathlib
import uuid

import frames
import msgspec
import numpy as np
import pandas as pd
import scipy.sparse
import sympy

from grader.sandbox.boundary.inbound import Decoder
from grader.sandbox.guest import wire
from grader.sandbox.guest.autograd import GraphLink
from grader.sandbox.guest.codecs import codec_of, objects_in
from grader.sandbox.guest.codecs.frames import has_columns
from grader.sandbox.guest.encode import Encoder

HANDLE = object()
_OTHERS = (datetime.date, datetime.time, datetime.timedelta, pathlib.PurePath, uuid.UUID, slice, np.dtype)
_PANDAS = (pd.Period, pd.Interval, type(pd.NA), pd.offsets.BaseOffset, pd.api.extensions.ExtensionDtype)
HAS_TORCH = importlib.util.find_spec("torch") is not None
_ATOMS = (type(None), bool, int, float, complex, str, bytes, range, fractions.Fraction, decimal.Decimal)


class Context:
    def __init__(self):
        self.texts = {}
        self.tensor = GraphLink(+1, None).receive

    def remote(self, *details):
        return HANDLE

    remote_class = address = remote

    def test_object(self, number):
        return [HANDLE, np.arange(6.0)][number]

    def linked(self, number, value):
        return value

    def is_provided(self, module):
        return False

    def symbol_names(self):
        return set()


def encoded(value):
    encoder = Encoder(keep=lambda kept: 1)
    return msgspec.msgpack.encode([wire.RETURNED, 0, encoder.encode(value)]), b"".join(encoder.buffers)


def decode(tree, arrays):
    return Decoder(Context(), tree, arrays).payload


def sample_messages():
    x = sympy.Symbol("x", real=True)
    values = [
        {(1, "a"): [2.5, None, 2**70, 1j], "b": {fractions.Fraction(1, 3), decimal.Decimal(2)}},
        collections.defaultdict(list, a=collections.deque([range(3), datetime.date(2027, 1, 2)])),
        [np.eye(2), np.float32(1), np.array(["ab"]), np.array([None]), np.array([True])],
        scipy.sparse.csr_array(np.eye(2)),
        [[[0.5, [1]]] * 3, collections.OrderedDict(a=1), {1: 2}.keys(), {1: 2}.values(), {1: 2}.items()],
        [np.ma.masked_less([1, -1], 0), np.timedelta64(3, "s"), datetime.timedelta(1), datetime.time(1)],
        [pathlib.PurePosixPath("a"), uuid.UUID(int=1), slice(1, None)],
        collections.namedtuple("Pair", "a b")(1, print),
        dataclasses.make_dataclass("Record", ["a"])(1),
        sympy.Matrix([1.5 * sympy.sin(x) ** 2, sympy.Function("f")(x).diff(x), sympy.Piecewise((1, x > 0))]),
        *frames.samples(),
    ]
    messages = [encoded(value) for value in values]
    shared = [wire.LINKED, -1, [wire.LIST, [wire.VIEW, [wire.ARRAY, "<f8", [2]], 1, 1, 2]]]
    messages.append((msgspec.msgpack.encode([wire.RETURNED, 0, shared]), bytes(16)))
    if HAS_TORCH:
        import torch

        tensors = [torch.eye(2), torch.ones(1, dtype=torch.bfloat16), torch.tensor(True), torch.int8]
        messages += [encoded(value) for value in (*tensors, torch.device("cpu"), torch.nn.ReLU())]
        computed = [wire.LINKED_TENSOR, [wire.TENSOR, [wire.ARRAY, "<f4", [1]], "float32"], -1, []]
        messages.append((msgspec.msgpack.encode([wire.RETURNED, 0, computed]), bytes(4)))
    return messages


def assert_plain(value):
    if isinstance(value, dict):
        parts = [*value.keys(), *value.values()]
    elif isinstance(value, list | tuple | set | frozenset | collections.deque | collections.abc.MappingView):
        parts = value
    elif isinstance(value, np.ndarray | np.generic):
        assert value.dtype.kind in f"{wire.ARRAY_KINDS}O"
        parts = value.ravel() if value.dtype.kind == "O" else ()
    elif isinstance(value, sympy.Basic | sympy.MatrixBase):
        assert not any(set(symbol.name) & set("()[].'\" ") for symbol in value.atoms(sympy.Symbol))
        parts = ()
    elif has_columns(value):
        parts = list(objects_in(value))
    elif type(value).__module__ == "torch":
        assert codec_of(value).send(value) is not None
        parts = ()
    elif dataclasses.is_dataclass(value):
        parts = vars(value).values()
    else:
        assert (
            value is HANDLE
            or type(value) in _ATOMS
            or isinstance(value, _OTHERS + _PANDAS)
            or scipy.sparse.issparse(value)
        )
        parts = ()
    for part in parts:
        assert_plain(part)
