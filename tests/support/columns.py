"""Every type of column of NumPy, pandas, Arrow and polars, each beside a plain twin that holds the same."""

from datetime import date, datetime, time, timedelta, timezone
from decimal import Decimal
from enum import Enum
from uuid import UUID
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa

X = np.arange(24) * 5 % 6
Y = np.sin(np.arange(24)) + X
TOKYO = ZoneInfo("Asia/Tokyo")


def _made(values, numpy="", pandas=(), arrow=(), polars=(), more=None):
    """By name, a function from a list with None for gaps to a column."""
    makers = {"list": list, "object": lambda v: pd.Series(v, dtype=object), **(more or {})}
    for t in numpy.split():
        makers[f"numpy {t}"] = lambda v, t=t: _masked(np.array(values, t), v)
    for t in pandas:
        makers[f"pandas {t}"] = lambda v, t=t: pd.Series(v, dtype=object).astype(t)
    for t in arrow:
        makers[f"arrow {t}"] = lambda v, t=t: pa.chunked_array([v[:5], v[5:]]).cast(t)
        makers[f"pandas arrow {t}"] = lambda v, t=t: pd.Series(pd.arrays.ArrowExtensionArray(pa.array(v).cast(t)))
    for t in polars:
        makers[f"polars {t}"] = lambda v, t=t: pl.Series(v).cast(t)
    return values, makers


def _masked(array, values):
    return np.ma.array(array, mask=[value is None for value in values]) if None in values else array


def _sparse(subtype):
    def make(values):
        cells = np.array([np.nan if value is None else value for value in values], object)
        return pd.Series(pd.arrays.SparseArray(cells, dtype=pd.SparseDtype(subtype, np.nan)))

    return make


_Letter = Enum("_Letter", {letter.upper(): letter for letter in "abcdef"}, type=str)
_TEXT = pa.dictionary(pa.int8(), pa.string())
KINDS = {
    "whole": _made(
        X.tolist(),
        "i1 i2 i4 i8 u1 u2 u4 u8 >i4",
        ["Int8", "UInt64", "Sparse[float]"],
        [pa.int8(), pa.uint64(), pa.decimal128(22, 2), pa.decimal256(40, 0)],
        [pl.Int8, pl.UInt64, pl.Int128, pl.Decimal(10, 2)],
        {"tuple": tuple, "index": lambda v: pd.Index(v, dtype="Int64"), "sparse": _sparse(int)},
    ),
    "real": _made(
        (X / 4).tolist(),
        "f2 f4 f8 g >f8",
        ["float32", "Float32", "Float64"],
        [pa.float32(), pa.float64()],
        [pl.Float32, pl.Float64],
    ),
    "long": _made(
        [10**17 + k for k in X.tolist()],
        "i8 u8",
        ["Int64", "UInt64", "category"],
        [pa.int64(), pa.decimal128(22, 0)],
        [pl.Int64, pl.UInt64, pl.Int128, pl.Decimal(22, 0)],
        {"decimal": lambda v: [k and Decimal(k) for k in v], "sparse": _sparse(int)},
    ),
    "longer": _made([10**30 + k for k in X.tolist()], more={"polars": lambda v: pl.Series(v, dtype=pl.Int128)}),
    "truth": _made((X > 2).tolist(), "?", ["boolean"], [pa.bool_()], [pl.Boolean], {"sparse": _sparse(bool)}),
    "text": _made(
        list(map("abcdef".__getitem__, X)),
        "U1",
        ["string", "string[pyarrow]", "category"],
        [pa.string(), pa.large_string()],
        [pl.String, pl.Categorical, pl.Enum(list("abcdef"))],
        {
            "arrow dictionary": lambda v: pa.array([*"abcdef", *v], _TEXT)[6:],
            "arrow dictionary with a gap": lambda v: pa.array([*"abcdef", *v]).dictionary_encode("encode")[6:],
            "arrow dictionaries": lambda v: pa.chunked_array(
                [pa.array([*"abcdef", *v[:5]], _TEXT)[6:], pa.array(v[5:], _TEXT)]
            ),
            "enum": lambda v: [k and _Letter(k) for k in v],
            "enum categories": lambda v: pd.Series(
                pd.Categorical([k and _Letter(k) for k in v], pd.Index([*_Letter], object))
            ),
            "arrow view": lambda v: pa.array(v, pa.string_view()),
        },
    ),
    "bytes": _made([bytes([97 + k]) for k in X], "S1", [], [pa.binary()], [pl.Binary]),
    "uuid": _made([UUID(int=k) for k in X.tolist()], more={"polars": lambda v: pl.Series(v, dtype=pl.Object)}),
    "date": _made(
        [date(2021, 3, 1 + k) for k in X],
        "M8[D] M8[s] M8[ns]",
        ["datetime64[ms]", "period[D]"],
        [pa.date32(), pa.date64(), pa.timestamp("s")],
        [pl.Date, pl.Datetime("ns")],
    ),
    "far date": _made(
        [date([1, 1500, 2000, 2021, 3000, 9999][k], 12, 31) for k in X],
        "M8[D] M8[us]",
        ["datetime64[s]", "period[D]"],
        [pa.date32(), pa.timestamp("us")],
        [pl.Date, pl.Datetime("ms")],
    ),
    "zoned": _made(
        [datetime(2021, 3, 1, k, tzinfo=TOKYO) for k in X],
        "",
        ["datetime64[ns, Asia/Tokyo]"],
        [pa.timestamp("ms", "Asia/Tokyo")],
        [pl.Datetime("us", "Asia/Tokyo")],
    ),
    "far zoned": _made(
        [datetime(2021 if k < 5 else 9999, 12, 26 + k, tzinfo=TOKYO) for k in X],
        arrow=[pa.timestamp("ms", "Asia/Tokyo")],
        polars=[pl.Datetime("us", "Asia/Tokyo")],
    ),
    "offset": _made(
        [datetime(2021, 3, 1, k, tzinfo=timezone(timedelta(hours=-3.5))) for k in X],
        arrow=[pa.timestamp("s", "-03:30")],
    ),
    "duration": _made(
        [timedelta(hours=k) for k in X.tolist()],
        "m8[h] m8[ns]",
        ["timedelta64[s]"],
        [pa.duration("ms")],
        [pl.Duration("ns")],
    ),
    "far duration": _made([timedelta(50_000 * k) for k in X.tolist()], "m8[D]", [], [pa.duration("s")], [pl.Duration]),
    "time": _made([time(k) for k in X], "", [], [pa.time32("s"), pa.time64("us")], [pl.Time]),
}
