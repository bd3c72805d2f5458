"""Every type of column meets every way in. Once read, types of one kind are alike, so each kind meets the rest."""

import io
from datetime import time, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import mboost_py as mb
from mboost_py.data.source import Source
from mboost_py.data.values import Factor, as_factor, is_missing
from support import as_in_r
from support.columns import KINDS, X, Y

TYPES = [(kind, name) for kind, (_, makers) in KINDS.items() for name in makers]
LABELS = ("long", "longer", "truth", "text", "bytes", "uuid")


def frame(x):
    """The frame of the column's own library."""
    if isinstance(x, pl.Series):
        return pl.DataFrame({"x": x, "y": Y})
    if isinstance(x, pa.Array | pa.ChunkedArray):
        return pa.table({"x": x, "y": Y})
    return pd.DataFrame({"x": x, "y": Y}) if isinstance(x, pd.Series) else {"x": x, "y": Y}


def content(value):
    return (value.codes.tolist(), value.labels) if isinstance(value, Factor) else np.nan_to_num(value, nan=-9).tolist()


@pytest.mark.parametrize(("kind", "name"), TYPES)
def test_every_type_is_read_alike_by_every_way(kind, name):
    values, makers = KINDS[kind]
    for cells in (values, [*values[:3], None, *values[4:]]):
        x = makers[name](cells)
        expected = Source({"x": cells}).read(["x"])
        added = Source({"y": Y})  # the way of env and y
        added.add("x", added.aligned("x", x))
        for source in (Source(frame(x)), Source({"x": x}), added, Source(frame(x)).without(["y"])):
            table = source.read(["x"])
            assert content(table.columns["x"]) == content(expected.columns["x"])
            assert table.time_types == expected.time_types
        argument = added.per_row("groups", x)
        assert content(argument) == content(expected.columns["x"])
        assert is_missing(argument).tolist() == [cell is None for cell in cells]
        assert len(as_factor(argument).levels) == len(set(values))


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_is_fitted_saved_and_shown_as_itself(kind, tmp_path):
    values, makers = KINDS[kind]
    *_, last = makers.values()
    data = frame(last(values))
    formula = "y ~ bols(factor(x))" if kind in LABELS else "y ~ bols(x)"
    model = as_in_r.gamboost(formula, data, mstop=1, nu=1)
    if kind in LABELS:
        expected = pd.Series(Y).groupby(np.array(list(map(str, values)))).transform("mean")
    else:
        line = X if kind == "time" else np.array([(v - values[0]) / (values[1] - values[0]) for v in values])
        expected = np.polynomial.Polynomial.fit(line, Y, 1)(line)
    assert_allclose(model.fitted(), expected)
    assert_allclose(as_in_r.gamboost(formula, {"y": Y}, env={"x": last(values)}, mstop=1, nu=1).predict(data), expected)

    model.save(tmp_path / "model", data=kind.startswith("long"))
    loaded = mb.load(tmp_path / "model")
    assert_allclose(loaded.predict({"x": values}), expected)
    shown = loaded.partial_effect("x")["x"]
    for got, given in ((shown.iloc[0], min(values)), (shown.iloc[-1], max(values))):
        given = timedelta(hours=given.hour) if isinstance(given, time) else given
        assert str(got) == str(given) if kind in LABELS else got == type(got)(given)
        assert getattr(got, "tzinfo", None) == getattr(given, "tzinfo", None)
    loaded.plot().savefig(io.BytesIO(), dpi=20)


@pytest.mark.parametrize("kind", ["whole", "real", "truth", "date", "zoned", "duration"])
def test_a_kind_serves_as_x_as_y_and_as_groups(kind):
    values, makers = KINDS[kind]
    expected = as_in_r.glmboost("y ~ x - 1", {"x": values, "y": Y}, mstop=2).fitted()
    response = (
        as_in_r.glmboost(Y[:, None], Source({"x": values}).read(["x"]).columns["x"], mstop=2)
        if kind == "real"
        else None
    )
    for name in {name.split()[0]: name for name in makers}.values():  # one type of each library
        x = makers[name](values)
        if isinstance(x, pl.Series | pa.ChunkedArray | pd.Series):
            matrix = frame(x)[["x"]] if not isinstance(x, pa.ChunkedArray) else frame(x).select(["x"])
            assert_allclose(as_in_r.glmboost(matrix, Y, mstop=2).predict(matrix), expected)
        if response:
            assert_allclose(as_in_r.glmboost(Y[:, None], x, mstop=2).fitted(), response.fitted())
            assert_allclose(
                as_in_r.glmboost("y ~ x", frame(X), weights=x, offset=x, mstop=2).fitted(),
                as_in_r.glmboost("y ~ x", frame(X), weights=values, offset=values, mstop=2).fitted(),
            )
        assert_array_equal(mb.cv(24, "kfold", 2, groups=x, seed=1), mb.cv(24, "kfold", 2, groups=values, seed=1))


JUNK = [
    [[1] * (k % 3) for k in range(24)],
    pl.Series([{"a": 1}] * 24),
    pl.Series([[1, 2]] * 24, dtype=pl.Array(pl.Int128, 2)),
    pa.array([[1], [1, 2]] * 12),
    X * 1j,
]


@pytest.mark.parametrize("junk", JUNK, ids=range(len(JUNK)))
def test_what_is_no_column_matters_only_if_it_is_used(junk):
    data = {"x": X, "y": Y, "junk": junk}
    assert_allclose(as_in_r.glmboost("y ~ x", data).predict(data), as_in_r.glmboost("y ~ x", frame(X)).fitted())
    with pytest.raises(mb.DataError, match=r"'junk'.*real numbers"):
        as_in_r.glmboost("y ~ junk", data)
    with pytest.raises(mb.FormulaError, match="no column 'z'"):
        as_in_r.glmboost("y ~ z", data)


def test_an_unused_column_is_not_converted(monkeypatch):
    converted = []
    to_numpy = pl.Series.to_numpy
    monkeypatch.setattr(pl.Series, "to_numpy", lambda self: converted.append(self.name) or to_numpy(self))
    as_in_r.glmboost("y ~ x", pl.DataFrame({"x": X, "y": Y, "unused": X}))
    assert sorted(converted) == ["x", "y"]


def test_later_changes_do_not_reach_the_spare_columns():
    data = {"x": X, "y": Y, "g": X.copy()}
    model = as_in_r.glmboost("y ~ x", data)
    data["g"][:] = 0
    assert_array_equal(mb.cv(model, "kfold", 3, groups="g", seed=1), mb.cv(model, "kfold", 3, groups=X, seed=1))


def test_a_mask_on_a_matrix_marks_gaps():
    matrix = np.ma.masked_equal(np.column_stack([X, X**2]), 25)
    with pytest.warns(mb.BoostWarning, match="Dropped 4 of 24"):
        as_in_r.glmboost("y ~ m", {"y": Y}, env={"m": matrix}, na_action="omit")


@pytest.mark.parametrize("dtype", ["complex", "M8[ns]"])
def test_a_matrix_holds_real_numbers(dtype):
    with pytest.raises(mb.DataError, match="matrix of numbers"):
        as_in_r.glmboost("y ~ m", {"y": Y, "m": np.column_stack([X, X**2]).astype(dtype)})


def test_zoned_times_are_drawn_and_marked_in_their_zone():
    model = as_in_r.gamboost("y ~ bols(x)", frame(KINDS["zoned"][0]))
    (ax,) = model.plot().axes
    assert ax.get_xlabel() == "x (Asia/Tokyo)"
    assert {"01:00", "05:00"} <= {text.get_text() for text in ax.get_xticklabels()}
    elsewhere = pd.Series(KINDS["zoned"][0]).dt.tz_convert("America/Lima")
    assert_allclose(model.predict({"x": elsewhere}), model.fitted())
