"""Columns of every type, in every container."""

from decimal import Decimal
from enum import IntEnum, StrEnum

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose

import mboost_py as mb
from support import as_in_r

X = np.arange(24) * 5 % 12
Y = np.sin(np.arange(24)) + X
TEXT = pd.Series(np.array(["b", "c", "a"])[X % 3])
DATES = pd.Series(pd.to_datetime(X, unit="D"))


def frame(x):
    return pl.DataFrame({"x": x, "y": Y}) if isinstance(x, pl.Series) else pd.DataFrame({"x": x, "y": Y})


def fit(x, term="x"):
    return as_in_r.glmboost(f"y ~ {term}", frame(x))


def with_gap(x):
    if isinstance(x, pl.Series):
        return x.gather(pl.Series(range(len(x))).scatter(3, None))  # polars 1.20 cannot scatter into every type
    return x.mask(x.index == 3)


NUMBERS = [
    *(pd.Series(X).astype(t) for t in ("uint8", "float32", "Int64", "Float32", "int16[pyarrow]", object)),
    pd.Series(map(Decimal, X.tolist())),
    pl.Series(X),
    pl.Series(X).cast(pl.Decimal(10, 2)),
    DATES,
    DATES.astype("datetime64[s]"),
    DATES.dt.date,
    DATES.dt.to_period("D"),
    DATES.dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo"),
    DATES.astype(pd.ArrowDtype(pa.timestamp("ms"))),
    DATES.dt.date.astype(pd.ArrowDtype(pa.date32())),
    DATES - DATES.min(),
    pl.Series(X).cast(pl.Date),
    pl.Series(X).cast(pl.Date).cast(pl.Datetime).dt.replace_time_zone("UTC"),
]
FACTORS = [
    *(TEXT.astype(t) for t in (object, "string", "category", pd.ArrowDtype(pa.string()))),
    pd.Series(pd.arrays.ArrowExtensionArray(pa.array(["a", "b", "c", *TEXT]).dictionary_encode()[3:])),
    pl.Series(list(TEXT)),
    pl.Series(list(TEXT), dtype=pl.Categorical),
]
BOOLEANS = [*(pd.Series(X > 5).astype(t) for t in (object, "boolean", "bool[pyarrow]")), pl.Series(X > 5)]
CASES = [(x, plain) for group, plain in ((NUMBERS, X), (FACTORS, TEXT), (BOOLEANS, X > 5)) for x in group]


@pytest.mark.parametrize(("x", "plain"), CASES, ids=[str(x.dtype) for x, _ in CASES])
def test_a_column_fits_like_its_plain_twin(x, plain):
    model = fit(x)
    pd.testing.assert_series_equal(model.coef(), fit(plain).coef())
    assert_allclose(model.predict(frame(with_gap(x))), with_gap(model.fitted()))
    with pytest.warns(mb.BoostWarning, match="Dropped 1 of 24"):
        assert fit(with_gap(x)).nobs == 23


@pytest.mark.parametrize(
    "x",
    [
        pd.Categorical(TEXT, ["c", "unused", "b", "a"]),
        pd.arrays.ArrowExtensionArray(pa.array(pd.Categorical(TEXT, ["c", "z", "b", "a"]))),
    ],
)
def test_declared_order_holds_and_unused_levels_go(x):
    assert list(fit(x).terms) == ["Intercept", "x[T.b]", "x[T.a]"]


def test_numeric_categories_are_matched_by_label():
    model = fit(pd.Categorical(X % 3 * 10))
    for new in (X % 3 * 10, X % 3 * 10.0, (X % 3 * 10).astype(str)):
        assert_allclose(model.predict({"x": new}), model.fitted())


@pytest.mark.parametrize(
    ("x", "advice"),
    [
        ([f"{i},5" for i in X], "'0,5'.*decimal=','"),
        (["many", *map(str, X[1:])], "'many'.*to_numeric"),
        ([f"id{i}" for i in range(24)], "nearly every row.*'id0'"),
    ],
)
def test_doubtful_text_must_be_declared_a_factor(x, advice):
    with pytest.raises(mb.DataError, match=advice):
        fit(x)
    assert fit(x, "factor(x)").selected


def test_lookalike_levels_are_pointed_out():
    with pytest.warns(mb.BoostWarning, match="differ only in spaces or letter case"):
        fit(TEXT.replace("c", "A "))


@pytest.mark.parametrize("x", [1.0, "a"])
def test_a_constant_is_left_out_if_bare_and_refused_in_a_learner(x):
    data = frame(x).assign(z=X)
    with pytest.warns(mb.BoostWarning, match="Left out 'x'"):
        assert list(as_in_r.gamboost("y ~ x + z", data).terms) == ["bbs(z)"]
    with pytest.raises(mb.DataError, match="'x'"):
        as_in_r.gamboost("y ~ bbs(x) + z" if x == 1 else "y ~ bols(x) + z", data)


def test_an_unseen_level_is_an_error_unless_it_may_be_zero():
    model = as_in_r.gamboost("y ~ x", frame(TEXT))
    with pytest.raises(mb.DataError, match="'d'"):
        model.predict({"x": ["d"]})
    assert_allclose(model.predict({"x": ["d"]}, unseen="zero"), model.start)


@pytest.mark.parametrize(("trained", "new"), [(DATES, X), (X, DATES), (X, TEXT)])
def test_new_data_must_keep_a_columns_kind(trained, new):
    with pytest.raises(mb.DataError, match="'x'"):
        fit(trained).predict(frame(new))


def test_a_spline_continues_linearly_with_one_warning():
    with pytest.warns(mb.BoostWarning, match="'x'") as caught:
        beyond = as_in_r.gamboost("y ~ x", frame(X)).predict({"x": [11, 12, 13, 14]})
    assert len(caught) == 1
    assert_allclose(np.diff(beyond, 2), 0, atol=1e-10)


@pytest.mark.parametrize("name", ["", "Solar.R", "a`b", "TRUE", "T", ".", "log(x)", 0])
@pytest.mark.parametrize("boost", [as_in_r.gamboost, as_in_r.glmboost])
def test_a_column_may_have_any_name(boost, name):
    data = pd.DataFrame({"y": Y, name: X})
    assert_allclose(boost("y ~ .", data).predict(data), boost("y ~ x", frame(X)).fitted())


def test_unused_columns_may_hold_anything():
    data = pd.concat([frame(X), pd.DataFrame({"junk": [[1]] * 24}), pd.DataFrame({"junk": [np.inf] * 24})], axis=1)
    assert_allclose(as_in_r.glmboost("y ~ x", data).coef(), fit(X).coef())


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        ({"y": Y, "x": X[:5]}, "same length"),
        ({"y": Y, "x": X * 1j}, "real numbers"),
        (np.ones((3, 2)), "DataFrame"),
        (pd.DataFrame({"y;x": ["1;2"]}), "sep=';'"),
    ],
)
def test_unusable_data_is_explained(data, cause):
    with pytest.raises(ValueError, match=cause):
        as_in_r.glmboost("y ~ x", data)


@pytest.mark.parametrize("term", ["x", "I(x > 'c')"])
def test_an_enum_is_ordered_in_every_frame(term):
    data = frame(pl.Series(list(TEXT), dtype=pl.Enum(["c", "b", "a"])))
    expected = fit(pd.Categorical(TEXT, ["c", "b", "a"], ordered=True), term).coef()
    for one in (data, data.to_arrow(), data.to_pandas(), data.to_pandas(use_pyarrow_extension_array=True)):
        pd.testing.assert_series_equal(as_in_r.glmboost(f"y ~ {term}", one).coef(), expected)


@pytest.mark.parametrize("kind", [StrEnum("Kind", ["a", "b", "c"]), IntEnum("Kind", ["a", "b", "c"])])
def test_members_of_an_enum_are_saved_as_their_values(kind, tmp_path):
    x = pd.Categorical.from_codes(X % 3, pd.Index(list(kind), object))
    data = pd.DataFrame({"x": x, "y": Y}, pd.Index(list(x), object))
    env = {"one": kind.a, "some": [kind.b]}
    model = as_in_r.glmboost("y ~ x + I(x == one) + I(x %in% some)", data, env=env)
    model.save(tmp_path / "model", data=True)
    assert_allclose(mb.load(tmp_path / "model").predict({"x": [member.value for member in x]}), model.fitted())


@pytest.mark.parametrize("dtype", ["Int64", "int64[pyarrow]", pd.SparseDtype(int, np.nan)], ids=str)
def test_a_matrix_may_be_a_frame_of_any_numbers_with_gaps(dtype):
    plain = pd.DataFrame({"a": with_gap(pd.Series(X)), "b": X**2.0})
    with pytest.warns(mb.BoostWarning, match="Dropped 1 of 24"):
        models = [as_in_r.glmboost("y ~ M", {"y": Y, "M": M}) for M in (plain, plain.astype(dtype))]
    assert_allclose(*(model.fitted() for model in models))
