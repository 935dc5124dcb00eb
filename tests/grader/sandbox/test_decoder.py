"""Whatever bytes a student's process sends, decoding gives plain data or refuses."""

import collections
import contextlib
import dataclasses

import frames
import msgspec
import numpy as np
import pandas as pd
import pytest
import sympy
from decoding import Context, assert_plain, decode, encoded, sample_messages
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from grader.sandbox.boundary.inbound import BadMessage, Decoder
from grader.sandbox.guest import wire

atoms = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text() | st.binary()
keys = atoms | st.tuples(atoms, atoms) | st.frozensets(atoms, max_size=3) | st.fractions()
values = st.recursive(
    keys,
    lambda inner: st.lists(inner) | st.tuples(inner, inner) | st.dictionaries(keys, inner) | st.sets(keys),
    max_leaves=20,
)
words = st.sampled_from(
    [
        "Symbol",
        "Add",
        "Pow",
        "Matrix",
        "Float",
        "Function",
        "Rational",
        "<f8",
        "|O",
        "|V8",
        "<U1",
        "csr",
        "0x5",
        "x",
        "__class__",
        "category",
        "named",
        "Int64",
        "float64",
        "Day",
    ]
)
leaves = (
    st.integers(-1, wire.ITEMS)
    | words
    | st.booleans()
    | st.floats()
    | st.just({})
    | st.integers(-(2**63), 2**63 - 1)
)
trees = st.recursive(leaves, lambda inner: st.lists(inner, max_size=6), max_leaves=25)
BYTE = [wire.ARRAY, "|i1", [1]]


def tree(payload, buffer=b""):
    return Decoder(Context(), msgspec.msgpack.encode([wire.RETURNED, 0, payload]), buffer).payload


@given(values)
def test_values_survive(value):
    returned = decode(*encoded(value))
    assert returned == value
    assert type(returned) is type(value)


@given(
    arrays.arrays(
        arrays.floating_dtypes() | arrays.integer_dtypes(), arrays.array_shapes(min_dims=0, min_side=0)
    )
)
def test_arrays_survive(array):
    np.testing.assert_array_equal(decode(*encoded(array)), array, strict=True)


def test_pandas_values_survive():
    for value in frames.samples():
        frames.assert_identical(decode(*encoded(value)), value)


COLUMNS = pd.DataFrame(frames.columns())
HASHABLE = [name for name in COLUMNS if name not in ("objects", "complex", "sparse")]


@settings(max_examples=40)
@given(
    st.lists(st.integers(0, 2), max_size=5),
    st.lists(st.sampled_from(list(COLUMNS)), max_size=4),
    st.lists(st.sampled_from(HASHABLE), max_size=3, unique=True),
)
def test_frames_survive(rows, columns, labels):
    frame = (COLUMNS.set_index(labels, drop=False) if labels else COLUMNS).iloc[rows][columns]
    frames.assert_identical(decode(*encoded(frame)), frame)


@pytest.mark.parametrize("hook", ["__array_interface__", "__array_struct__"])
def test_a_label_cannot_give_numpy_a_pointer(hook):
    for value in (pd.Series([1], index=[hook]), pd.Series([1], name=hook), pd.DataFrame({"a": [hook]})):
        with pytest.raises(BadMessage):
            decode(*encoded(value))


@settings(max_examples=600)
@given(st.integers(0, wire.ITEMS), st.lists(trees, max_size=5), st.binary(max_size=64))
def test_any_tree_is_plain_data_or_refused(tag, parts, buffer):
    with contextlib.suppress(BadMessage):
        assert_plain(tree([tag, *parts], buffer))


@settings(max_examples=1000)
@given(
    st.sampled_from(sample_messages()), st.lists(st.tuples(st.integers(0), st.integers(0, 255)), max_size=3)
)
def test_a_damaged_message_is_plain_data_or_refused(message, damage):
    data = bytearray(message[0])
    for position, byte in damage:
        data[position % len(data)] = byte
    with contextlib.suppress(BadMessage):
        assert_plain(decode(bytes(data), message[1]))


@pytest.mark.parametrize(
    "payload",
    [
        [wire.ARRAY, "|O", [1]],
        [wire.ARRAY, "<f8", [10**12]],
        [wire.ARRAY, "<f8", [-1]],
        [wire.ARRAY, "<U0", [10**12]],
        [wire.LIST, [wire.ARRAY, "<f8", [1]], [wire.ARRAY, "<f8", [1]]],
        [wire.SPARSE, "csr", True, [2, 2], *[[wire.ARRAY, "|u1", [1]]] * 3],
        [wire.SYMPY, ["Symbol", "__import__('os')", {}]],
        [wire.SYMPY, ["Symbol", "x.y", {}]],
        [wire.SYMPY, ["Function", "exec", {}, ["Pi"]]],
        [wire.SYMPY, ["sin", "1+1"]],
        [wire.SYMPY, ["sympify", ["Pi"]]],
        [wire.SYMPY, ["Float", "0x1", 0, 10**9]],
        [wire.NAMED_TUPLE, "m", "T", 1, ["a):\n import os"], 1],
        [wire.INDEX, [wire.RANGE, 0, 10**12, 1], None, None],
        [wire.FRAME, *[[wire.INDEX, [wire.RANGE, 0, n, 1], None, None] for n in (9, 1)], None, True, BYTE],
        [wire.MULTI_INDEX, [wire.INDEX, [wire.RANGE, 0, 2, 1], None, None], BYTE],
        [wire.PANDAS_ARRAY, [wire.PANDAS_DTYPE, "category", [wire.INDEX, BYTE, None, None], False], BYTE],
        [wire.PANDAS_ARRAY, [wire.PANDAS_DTYPE, "named", "Int8"], BYTE, [wire.ARRAY, "|b1", [2]]],
        [wire.PANDAS_DTYPE, "zoned", "ns", "dateutil/../../../etc/localtime"],
        [wire.PANDAS_DTYPE, "zoned", "ns", "dateutil//etc/localtime"],
        [wire.PANDAS_DTYPE, "named", "object"],
        [wire.OFFSET, "__loader__", 1, False, [wire.DICT]],
        [wire.NUMPY_DTYPE, "O,O"],
        [wire.TENSOR, BYTE, "load"],
        [wire.LINKED_TENSOR, BYTE, 1, None],
        [wire.VIEW, [wire.ARRAY, "<f8", [1]], 1, 6, 1],
        [wire.VIEW, [wire.ARRAY, "<f8", [1]], 1, -1, 1],
        [wire.VIEW, [wire.ARRAY, "<f8", [1]], 1, 0],
        [wire.LINKED, -1, [wire.LINKED, -2, [wire.LIST]]],
        {"a": 1},
    ],
    ids=str,
)
def test_refused(payload):
    with pytest.raises(BadMessage):
        tree(payload, b"\7" * 8)


@pytest.mark.parametrize("depth", [wire.MAX_DEPTH + 1, 100_000])
def test_deep_nesting_is_refused(depth):
    with pytest.raises(BadMessage):
        decode(b"\x93\0\0" + b"\x92\0" * depth + b"\0", b"")


def test_a_power_tower_is_not_worked_out():
    ten = ["Rational", "0xa", "0x1"]
    assert isinstance(tree([wire.SYMPY, ["Pow", ten, ["Pow", ten, ["Pow", ten, ten]]]]), sympy.Pow)


def test_a_record_cannot_give_numpy_a_pointer():
    record = dataclasses.make_dataclass("Record", ["x"])(1)
    vars(record)["__array_interface__"] = {"data": (8, False), "shape": (1,), "typestr": "<f8", "version": 3}
    assert not hasattr(decode(*encoded(record)), "__array_interface__")


def test_a_record_cannot_name_a_class_that_is_not_provided():
    returned = tree([wire.NAMED_TUPLE, "collections", "deque", 1, ["a"], 1])
    assert (returned, isinstance(returned, collections.deque)) == ((1,), False)


def test_repeated_parts_cannot_unfold_without_bound():
    nest = [1.0]
    for _ in range(60):
        nest = [nest, nest]
    with pytest.raises(BadMessage, match="too large"):
        decode(*encoded(nest))
