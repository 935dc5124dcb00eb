"""pandas values of every kind that crosses, and an exact comparison for them."""

import datetime

import numpy as np
import pandas as pd


def columns():
    days = pd.date_range("2027-03-27", periods=3)
    return {
        "int": np.array([1, 2, 3], np.int16),
        "float": [0.5, np.nan, -np.inf],
        "bool": [True, False, True],
        "complex": [1j, 2, 3],
        "text": ["a", None, "ø"],
        "string": pd.array(["a", None, "c"], "string"),
        "text as objects": pd.Series(["a", "b", None], dtype=object),
        "dates as objects": pd.Series(days.tolist(), dtype=object),
        "objects": [[1], {"a": pd.NA}, datetime.date(2027, 1, 2)],
        "Int": pd.array([1, None, 2**62], "Int64"),
        "UInt": pd.array([1, None, 3], "UInt8"),
        "Float": pd.array([1.5, None, 3], "Float32"),
        "boolean": pd.array([True, None, False], "boolean"),
        "category": pd.Categorical(["b", None, "b"], ["c", "b", "a"], ordered=True),
        "bins": pd.cut([1, 5, 9], [0, 3, 10]),
        "time": days.as_unit("s").insert(1, pd.NaT)[:3],
        "zone": days.tz_localize("Europe/Copenhagen"),
        "dateutil": days.tz_localize("dateutil/Asia/Tokyo"),
        "utc": days.tz_localize("UTC").as_unit("ns"),
        "offset": days.tz_localize(datetime.timezone(datetime.timedelta(hours=-3))),
        "duration": pd.to_timedelta([1, None, 3], "ms"),
        "period": pd.PeriodIndex(["2027Q1", None, "2027Q3"], freq="Q-MAR"),
        "interval": pd.interval_range(0, 3, closed="left"),
        "spans": pd.interval_range(pd.Timestamp("2027", tz="UTC"), periods=3),
        "sparse": pd.arrays.SparseArray([0, 4, 0], fill_value=0),
    }


def samples():
    wide = pd.DataFrame(columns())
    sales = pd.DataFrame({"shop": ["a", "b", "a"], "year": [1, 1, 2], "sold": [3.0, 4.0, 5.0]})
    noted = sales.set_flags(allows_duplicate_labels=False)
    noted.attrs["unit"] = "kg"
    frequencies = ["D", "2h", "W-TUE", "ME", "QS", "B", "bh", pd.DateOffset(months=2)]
    frequencies.append(pd.offsets.CustomBusinessDay(holidays=["2027-01-05"]))
    return [
        *(wide[name] for name in wide),
        *(pd.Index(wide[name]) for name in wide if name != "objects"),
        *(wide[name].array for name in wide),
        *(pd.date_range("2027", periods=3, freq=freq, tz="Europe/Oslo", name="t") for freq in frequencies),
        *(
            wide,
            wide.iloc[:0],
            wide[[]],
            wide.dtypes,
            pd.DataFrame(),
            noted,
            sales[["sold", "sold"]],
            sales.T,
        ),
        sales.pivot_table(index=["shop", "year"], values="sold", aggfunc=["sum", "max"]).iloc[1:],
        *(
            sales.describe(),
            sales["shop"].value_counts(),
            pd.Series([1], name=("a", 1)),
            sales["shop"].unique(),
        ),
        *(pd.RangeIndex(9, 0, -2, name="n"), pd.timedelta_range(0, periods=2, freq="s")),
        pd.Index([(1, 2), (3, 4)], tupleize_cols=False),
        pd.MultiIndex.from_arrays([[1, None], pd.Categorical(["a", "b"])], names=["n", None]),
        *(pd.NA, pd.NaT, pd.Timedelta(1), pd.Period("2027-01"), pd.Period("2027-01-04", "W")),
        *(pd.Timestamp("2027-01-02 03:04:05.000000006"), pd.Timestamp("2027-10-31 01:30Z").tz_convert("CET")),
        *(pd.Interval(0, 1.5, "both"), pd.Interval(pd.Timestamp("2027"), pd.Timestamp("2028"))),
    ]


def assert_identical(actual, expected):
    assert type(actual) is type(expected)
    if isinstance(expected, pd.DataFrame | pd.Series):
        check = pd.testing.assert_frame_equal if expected.ndim == 2 else pd.testing.assert_series_equal
        check(actual, expected, check_exact=True, check_index_type=True)
        assert actual.attrs == expected.attrs
    elif isinstance(expected, pd.Index):
        pd.testing.assert_index_equal(actual, expected, exact=True)
        assert getattr(actual, "freq", None) == getattr(expected, "freq", None)
    elif isinstance(expected, pd.api.extensions.ExtensionArray):
        pd.testing.assert_extension_array_equal(actual, expected)
    else:
        assert repr(actual) == repr(expected)
