"""The codecs of pandas, which is imported only once one of its values crosses."""

import contextlib
import datetime
import functools
import re
import sys
import zoneinfo
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from grader.sandbox.guest import wire
from grader.sandbox.guest.codecs.codec import Codec, Refused, checked
from grader.sandbox.guest.codecs.standard import MAX_SIDE

_NAMED_DTYPE = re.compile(r"U?Int(8|16|32|64)|Float(32|64)|boolean|\w{1,20}(\[\w{1,3}\])?\[pyarrow\]")
_FREQUENCY = re.compile(r"\d{0,9}[A-Za-z]{1,3}(-[A-Z]{3})?")
# A label is also an attribute, and NumPy reads memory at the address that one of these attributes gives.
_NUMPY_HOOKS = frozenset({"__array_interface__", "__array_struct__"})
_COLUMN_KINDS = "biufcmMOS"
_SHOWN_ROWS = 8


def _pandas() -> Any:
    import pandas

    return pandas


def is_labelled(value: object) -> bool:
    """Whether it is a frame or a series."""
    pd = sys.modules.get("pandas")
    return pd is not None and issubclass(type(value), pd.DataFrame | pd.Series)


def has_columns(value: object) -> bool:
    """Whether it is a frame, a series, an index or one of pandas's arrays."""
    pd = sys.modules.get("pandas")
    return is_labelled(value) or bool(
        pd and issubclass(type(value), pd.Index | pd.api.extensions.ExtensionArray)
    )


def columns_of(value: Any) -> list[Any]:
    """A frame's columns by position, since labels may repeat. Anything else is its own only column."""
    return [column for _, column in value.items()] if value.ndim == 2 else [value]


def _gaps(value: Any, hidden_only: bool) -> int:
    """A comparison passes over `pd.NA`, and a sum over NaN: of nothing else, it is 0."""
    pd = _pandas()
    if isinstance(value, pd.MultiIndex):
        value = value.to_frame(index=False, name=list(range(value.nlevels)))
    counts = [(int(np.sum(pd.isna(column))), column.dtype) for column in columns_of(value)]
    missing = sum(count for count, _ in counts)
    if not hidden_only or missing == value.size:
        return missing
    return sum(count for count, dtype in counts if getattr(dtype, "na_value", None) is pd.NA)


def _values(column: Any) -> object:
    return column.to_numpy() if isinstance(column.dtype, np.dtype) else column.array


def _vector(part: object, kinds: str) -> np.ndarray:
    if type(part) is not np.ndarray or part.ndim != 1 or part.dtype.kind not in kinds:
        raise Refused("it holds a column of a refused type")
    if part.dtype.kind == "O" and not _NUMPY_HOOKS.isdisjoint(x for x in part if type(x) is str):
        raise Refused("it holds text that NumPy would take for an order")
    return part


def _column(part: object) -> Any:
    is_extension = issubclass(type(part), _pandas().api.extensions.ExtensionArray)
    return part if is_extension else _vector(part, _COLUMN_KINDS)


def _label(part: Any) -> object:
    """A name may become a label."""
    return _vector(np.fromiter([part], object), "O")[0]


def _send_zone(zone: Any) -> object:
    """Its name, or its fixed offset."""
    if zone is None:
        return None
    if type(zone).__module__.startswith("dateutil.") and hasattr(zone, "_filename"):
        return "dateutil/" + zone._filename.rpartition("zoneinfo/")[2]
    if name := getattr(zone, "key", None) or getattr(zone, "zone", None):  # zoneinfo's, or pytz's
        return name
    return zone.utcoffset(None)


def _zone(part: Any) -> object:
    if type(checked(part, str, datetime.timedelta, None)) is str:
        # Only a name in the database passes. pandas would also open a path.
        zone = zoneinfo.ZoneInfo(part.removeprefix("dateutil/"))
        return zone if part == "UTC" else part
    return None if part is None else datetime.timezone(part)


def _frequency(part: object) -> str:
    if not _FREQUENCY.fullmatch(text := checked(part, str)):
        raise Refused("it holds a period of a refused length")
    return text


def _send_offset(offset: Any) -> tuple[object, ...] | None:
    settings = {name: value for name, value in offset.kwds.items() if name != "calendar"}
    is_plain = type(offset) is getattr(_pandas().offsets, type(offset).__name__, None)
    return (type(offset).__name__, offset.n, offset.normalize, settings) if is_plain else None


def _offset(name: object, count: object, normalize: object, settings: Any) -> object:
    offsets = _pandas().offsets
    kind = vars(offsets)[checked(name, str)]
    if not issubclass(kind, offsets.BaseOffset):
        raise Refused("it holds a refused frequency")
    for setting in checked(settings, dict).values():
        for part in setting if type(setting) is tuple else [setting]:
            checked(part, int, float, str, datetime.time, datetime.timedelta, np.datetime64, None)
    if abs(checked(count, int)) > MAX_SIDE and not issubclass(kind, offsets.Tick):
        raise Refused("it holds a refused frequency")
    return kind(count, checked(normalize, bool), **settings)


def _send_dtype(dtype: Any) -> tuple[object, ...] | None:
    pd = _pandas()
    match dtype:
        case pd.CategoricalDtype():
            return "category", dtype.categories, bool(dtype.ordered)
        case pd.DatetimeTZDtype():
            return "zoned", dtype.unit, _send_zone(dtype.tz)
        case pd.PeriodDtype():
            return "period", dtype.name.removeprefix("period[").removesuffix("]")
        case pd.IntervalDtype():
            return "interval", dtype.subtype, dtype.closed
        case pd.SparseDtype():
            return "sparse", dtype.subtype, dtype.fill_value
        case pd.StringDtype():
            return "string", dtype.storage, dtype.na_value is pd.NA
    if isinstance(dtype, pd.ArrowDtype) and dtype.name == "string[pyarrow]":  # that name means StringDtype
        return "named", "utf8[pyarrow]"
    return ("named", dtype.name) if _NAMED_DTYPE.fullmatch(dtype.name) else None


def _dtype(*parts: Any) -> object:
    pd = _pandas()
    match checked(parts[0], str), *parts[1:]:
        case "category", categories, bool(ordered):
            return pd.CategoricalDtype(checked(categories, pd.Index, None), ordered)
        case "zoned", str(unit), zone:
            return pd.DatetimeTZDtype(unit, _zone(zone))
        case "period", frequency:
            return pd.PeriodDtype(_frequency(frequency))
        case "interval", subtype, str() | None as closed:
            return pd.IntervalDtype(checked(subtype, np.dtype, pd.DatetimeTZDtype, None), closed)
        case "sparse", np.dtype() as subtype, fill:
            return pd.SparseDtype(subtype, _label(checked(fill, int, float, str, np.generic, type(pd.NA))))
        case "string", str(storage), bool(uses_na):
            return pd.StringDtype(storage) if uses_na else pd.StringDtype(storage, np.nan)
        case "named", str(name) if _NAMED_DTYPE.fullmatch(name):
            return pd.api.types.pandas_dtype(name)
    raise Refused("it holds a column of a refused type")


def _send_array(array: Any) -> tuple[object, ...] | None:
    pd, dtype = _pandas(), array.dtype
    match array:
        case pd.Categorical():
            return dtype, array.codes
        case pd.arrays.IntegerArray() | pd.arrays.FloatingArray() | pd.arrays.BooleanArray():
            return dtype, array.to_numpy(dtype.numpy_dtype, na_value=dtype.type(0)), array.isna()
        case pd.arrays.DatetimeArray() | pd.arrays.TimedeltaArray():
            return dtype, array.to_numpy(dtype.base)  # in UTC
        case pd.arrays.PeriodArray():
            return dtype, array.asi8
        case pd.arrays.IntervalArray():
            return dtype, _values(array.left), _values(array.right)
        case pd.arrays.SparseArray():
            return dtype, array.to_dense()
    if isinstance(dtype, pd.StringDtype | pd.ArrowDtype):
        return dtype, array.to_numpy(object, na_value=None)
    return (dtype.numpy_dtype, array.to_numpy()) if type(array) is pd.arrays.NumpyExtensionArray else None


def _array(dtype: Any, *parts: Any) -> object:
    pd = _pandas()
    match checked(dtype, np.dtype, pd.api.extensions.ExtensionDtype), *parts:
        case pd.CategoricalDtype(), codes:
            return pd.Categorical.from_codes(_vector(codes, "i"), dtype=dtype)
        case pd.DatetimeTZDtype(), times:
            return pd.array(_vector(times, "M")).tz_localize("UTC").tz_convert(dtype.tz)
        case pd.PeriodDtype(), ordinals:
            return pd.arrays.PeriodArray(_vector(ordinals, "i"), dtype=dtype)
        case pd.IntervalDtype(), left, right:
            return pd.arrays.IntervalArray.from_arrays(
                _column(left), _column(right), dtype.closed, dtype=dtype
            )
        case pd.StringDtype() | pd.ArrowDtype(), cells:
            plain = (str, bytes, int, float, datetime.date, datetime.time, datetime.timedelta, None)
            for cell in {type(cell): cell for cell in _vector(cells, "O")}.values():
                checked(cell, *plain)
            return pd.array(cells, dtype=dtype)
        case np.dtype() | pd.SparseDtype(), values:
            return pd.array(_vector(values, _COLUMN_KINDS), dtype=dtype)
        case _, values, mask if _NAMED_DTYPE.fullmatch(dtype.name) and not isinstance(dtype, pd.ArrowDtype):
            return dtype.construct_array_type()(_vector(values, "biuf"), _vector(mask, "b"))
    raise Refused("it holds a column of a refused type")


def _send_index(index: Any) -> tuple[object, ...]:
    pd = _pandas()
    values = range(index.start, index.stop, index.step) if type(index) is pd.RangeIndex else _values(index)
    has_frequency = isinstance(index, pd.DatetimeIndex | pd.TimedeltaIndex)
    return values, index.name, index.freq if has_frequency else None


def _index(values: Any, name: object, frequency: object) -> object:
    pd = _pandas()
    if type(values) is range:
        if len(values) > MAX_SIDE:
            raise Refused(f"it holds a range of more than {MAX_SIDE:,} labels")
        return pd.RangeIndex.from_range(values, name=_label(name))
    index = pd.Index(_column(values), dtype=values.dtype, name=_label(name), tupleize_cols=False)
    if checked(frequency, pd.offsets.BaseOffset, None) is not None:
        with contextlib.suppress(ValueError):  # pandas itself can leave a frequency that no longer fits
            return type(checked(index, pd.DatetimeIndex, pd.TimedeltaIndex))(index, freq=frequency)
    return index


def _send_levels(index: Any) -> Iterator[object]:
    for level, codes in zip(index.levels, index.codes, strict=True):
        yield from (level, codes)


def _multi_index(*parts: object) -> object:
    pd = _pandas()
    levels = [checked(level, pd.Index) for level in parts[::2]]
    codes = [_vector(part, "i") for part in parts[1::2]]
    return pd.MultiIndex(levels, codes, names=[level.name for level in levels], verify_integrity=True)


def _send_labelled(value: Any) -> tuple[object, ...]:
    labels = value.columns if value.ndim == 2 else value.name
    settings = dict(value.attrs) or None, value.flags.allows_duplicate_labels
    return value.index, labels, *settings, *map(_values, columns_of(value))


def _series(index: object, name: object, attrs: object, duplicates: object, values: object) -> Any:
    pd = _pandas()
    series = _unlabelled(values).set_axis(checked(index, pd.Index))
    series.name = _label(name)
    return _with_settings(series, attrs, duplicates)


def _frame(index: Any, labels: object, attrs: object, duplicates: object, *columns: object) -> object:
    pd = _pandas()
    rows = pd.RangeIndex(len(checked(index, pd.Index)))
    if any(len(_column(column)) != len(rows) for column in columns):
        raise Refused("it holds a frame whose columns differ in length")
    frame = pd.DataFrame(dict(enumerate(map(_unlabelled, columns))), index=rows)
    frame.index, frame.columns = index, checked(labels, pd.Index)
    return _with_settings(frame, attrs, duplicates)


def _unlabelled(values: Any) -> Any:
    """The dtype is named, or pandas would take objects for dates or for text."""
    return _pandas().Series(_column(values), dtype=values.dtype, copy=False)


def _with_settings(value: Any, attrs: object, duplicates: object) -> object:
    value.attrs = checked(attrs, dict, None) or {}
    value.flags.allows_duplicate_labels = checked(duplicates, bool)
    return value


def _timestamp(time: object, zone: object) -> object:
    stamp = _pandas().Timestamp(checked(time, np.datetime64))
    return stamp if zone is None else stamp.tz_localize("UTC").tz_convert(_zone(zone))


def _interval(left: object, right: object, closed: object) -> object:
    ends = [checked(end, int, float, np.number, datetime.date, datetime.timedelta) for end in (left, right)]
    return _pandas().Interval(*ends, checked(closed, str))


def _entries(value: Any) -> object:
    labels = value.columns.tolist() if value.ndim == 2 else None
    return [value.index.tolist(), labels, [column.tolist() for column in columns_of(value)]]


def _overwrite(original: Any, new: Any) -> None:
    if not is_labelled(new) or new.ndim != original.ndim:
        raise AssertionError(f"the {type(original).__name__} that was to be updated in place is one no more")
    original.__init__(new)
    _with_settings(original, new.attrs, new.flags.allows_duplicate_labels)


def _show(value: Any, show: Callable[[object], str]) -> str:
    head = value.head(_SHOWN_ROWS)
    columns = [show(column.tolist()) for column in columns_of(head.iloc[:, :20] if head.ndim == 2 else head)]
    if value.ndim == 2:
        pairs = (f"{show(label)}: {column}" for label, column in zip(value.columns, columns, strict=False))
        text = f"pd.DataFrame({{{', '.join(pairs)}}}"
    else:
        text = f"pd.Series({columns[0]}" + f", name={show(value.name)}" * (value.name is not None)
    if (labels := head.index.tolist()) != list(range(len(head))):
        text += f", index={show(labels)}"
    return f"{len(value)} rows, beginning with " * (len(value) > _SHOWN_ROWS) + f"{text})"


_LABELLED: dict[str, Any] = {
    "entries": _entries,
    "show": _show,
    "overwrite": _overwrite,
    "copy": lambda value: value.copy(),
}
_LISTED: dict[str, Any] = {"entries": lambda value: value.tolist()}
_with_columns = functools.partial(Codec, is_array=True, gaps=_gaps)

CODECS = (
    _with_columns(wire.FRAME, "pandas.DataFrame", _send_labelled, _frame, **_LABELLED),
    _with_columns(wire.SERIES, "pandas.Series", _send_labelled, _series, **_LABELLED),
    _with_columns(wire.INDEX, "pandas.Index", _send_index, _index, **_LISTED),
    _with_columns(wire.MULTI_INDEX, "pandas.MultiIndex", _send_levels, _multi_index, **_LISTED),
    _with_columns(wire.PANDAS_ARRAY, "pandas.ExtensionArray", _send_array, _array, **_LISTED),
    Codec(wire.PANDAS_DTYPE, "pandas.ExtensionDtype", _send_dtype, _dtype),
    Codec(wire.OFFSET, "pandas.BaseOffset", _send_offset, _offset),
    Codec(wire.NA, "pandas.NAType", lambda value: (), lambda: _pandas().NA),
    Codec(wire.NAT, "pandas.NaTType", lambda value: (), lambda: _pandas().NaT),
    Codec(wire.TIMESTAMP, "pandas.Timestamp", lambda value: (value.asm8, _send_zone(value.tz)), _timestamp),
    Codec(
        wire.PANDAS_TIMEDELTA,
        "pandas.Timedelta",
        lambda value: (value.asm8,),
        lambda duration: _pandas().Timedelta(checked(duration, np.timedelta64)),
    ),
    Codec(
        wire.PERIOD,
        "pandas.Period",
        lambda value: (value.ordinal, value.freqstr),
        lambda ordinal, text: _pandas().Period(ordinal=checked(ordinal, int), freq=_frequency(text)),
    ),
    Codec(wire.INTERVAL, "pandas.Interval", lambda value: (value.left, value.right, value.closed), _interval),
)
