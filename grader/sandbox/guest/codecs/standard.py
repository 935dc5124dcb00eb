"""The codecs of the standard library, NumPy and SciPy."""

import datetime
import decimal
import fractions
import functools
import pathlib
import re
import uuid
from typing import Any

import numpy as np

from grader.sandbox.guest import wire
from grader.sandbox.guest.codecs.codec import Codec, Refused, checked

MAX_SIDE = 10**7
"""Of a value whose size its message does not pay for, such as a sparse array."""
_DTYPE = re.compile(rf"[<>|=][{wire.ARRAY_KINDS}][1-9]\d{{0,6}}(\[[a-zA-Z]{{1,2}}\])?")
_SPARSE_FORMATS = ("coo", "csr", "csc", "bsr", "dia", "dok", "lil")


@functools.lru_cache(maxsize=64)
def array_dtype(name: str) -> np.dtype:
    """The type of an array whose entries are bytes alone, with no pointer among them."""
    if not _DTYPE.fullmatch(name):
        raise Refused("it holds an array of a refused type")
    return np.dtype(name)


def _integers(*parts: object) -> list[int]:
    return [checked(part, int) for part in parts]


def _send_slice(value: slice) -> tuple[object, ...] | None:
    parts = value.start, value.stop, value.step
    return parts if all(isinstance(part, int | None) for part in parts) else None


def _masked_array(data: Any, mask: Any) -> object:
    if type(data) is not np.ndarray or type(mask) is not np.ndarray or mask.shape != data.shape:
        raise Refused("it holds a malformed masked array")
    return np.ma.MaskedArray(data, mask.astype(bool))


def _send_sparse(value: Any) -> tuple[object, ...]:
    import scipy.sparse

    table = value.tocoo()
    return value.format, isinstance(value, scipy.sparse.sparray), table.shape, table.data, *table.coords


def _sparse(layout: str, is_array: bool, shape: list[int], data: Any, *coordinates: Any) -> object:
    import scipy.sparse

    if layout not in _SPARSE_FORMATS or any(type(part) is not np.ndarray for part in (data, *coordinates)):
        raise Refused("it holds a malformed sparse array")
    if len(shape) > 32 or max(_integers(*shape)) > MAX_SIDE:
        raise Refused(f"it holds a sparse array with a side of more than {MAX_SIDE:,}")
    # The constructor checks every index. The other formats are then derived here.
    kind = scipy.sparse.coo_array if is_array else scipy.sparse.coo_matrix
    return kind((data, coordinates), shape=tuple(shape)).asformat(layout)


CODECS = (
    Codec(
        wire.COMPLEX,
        "builtins.complex",
        lambda value: (value.real, value.imag),
        lambda real, imaginary: complex(checked(real, float), checked(imaginary, float)),
    ),
    Codec(
        wire.FRACTION,
        "fractions.Fraction",
        lambda value: value.as_integer_ratio(),
        lambda *ratio: fractions.Fraction(*_integers(*ratio)),
    ),
    Codec(
        wire.DECIMAL,
        "decimal.Decimal",
        lambda value: (str(value),),
        lambda text: decimal.Decimal(checked(text, str)),
    ),
    Codec(
        wire.RANGE,
        "builtins.range",
        lambda value: (value.start, value.stop, value.step),
        lambda *parts: range(*_integers(*parts)),
    ),
    Codec(
        wire.SLICE,
        "builtins.slice",
        _send_slice,
        lambda *parts: slice(*(checked(part, int, None) for part in parts)),
    ),
    Codec(
        wire.DATE,
        "datetime.date",
        lambda value: (isinstance(value, datetime.datetime), value.isoformat()),
        lambda has_time, text: (datetime.datetime if has_time is True else datetime.date).fromisoformat(text),
    ),
    Codec(wire.TIME, "datetime.time", lambda value: (value.isoformat(),), datetime.time.fromisoformat),
    Codec(
        wire.TIMEDELTA,
        "datetime.timedelta",
        lambda value: (value.days, value.seconds, value.microseconds),
        lambda *parts: datetime.timedelta(*_integers(*parts)),
    ),
    Codec(  # it arrives pure: a test must not open the path that a student names
        wire.PATH,
        "pathlib.PurePath",
        lambda value: (isinstance(value, pathlib.PureWindowsPath), str(value)),
        lambda is_windows, text: (pathlib.PureWindowsPath if is_windows is True else pathlib.PurePosixPath)(
            checked(text, str)
        ),
    ),
    Codec(wire.UUID, "uuid.UUID", lambda value: (value.hex,), lambda text: uuid.UUID(checked(text, str))),
    Codec(
        wire.NUMPY_DTYPE,
        "numpy.dtype",
        lambda value: (value.str,) if value.str == "|O" or _DTYPE.fullmatch(value.str) else None,
        lambda name: np.dtype(object) if checked(name, str) == "|O" else array_dtype(name),
    ),
    Codec(
        wire.MASKED_ARRAY,
        "numpy.MaskedArray",
        lambda value: (np.asarray(value), np.ma.getmaskarray(value)),
        _masked_array,
        entries=lambda value: value.tolist(),
        is_array=True,
        gaps=lambda value, hidden_only: int(np.ma.count_masked(value)),
    ),
    Codec(
        wire.SPARSE,
        "scipy.sparray scipy.spmatrix",
        _send_sparse,
        _sparse,
        entries=lambda value: dict(value.todok().items()),
        is_array=True,
        header=3,
    ),
)
