"""The arguments that the fitting functions share."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose

import mboost_py as mb
from support import as_in_r


@pytest.fixture
def data():
    """Shuffled, so that matching by position and by index differ."""
    frame = pd.DataFrame(np.random.default_rng(0).uniform(1, 2, (40, 5)), columns=["y", "x", "z", "w", "o"])
    return frame.assign(y=frame.y + frame.x - frame.z).sample(frac=1, random_state=0)


@pytest.mark.parametrize(
    "form", [lambda s: s.name, pd.Series.to_numpy, list, pd.Series.sort_index, lambda s: pl.Series(s.to_numpy())]
)
def test_weights_and_offset_in_any_form(data, form):
    model = as_in_r.glmboost("y ~ x + z", data, weights=form(data.w), offset=form(data.o), nu=1)
    exact = sm.WLS(data.y - data.o, sm.add_constant(data[["x", "z"]]), data.w).fit()
    assert_allclose(model.coef(), exact.params)
    assert model.fitted().index.equals(data.index)


def test_a_series_may_cover_more_rows(data):
    part = data[:20]
    assert_allclose(
        as_in_r.glmboost("y ~ x", part, weights=data.w).coef(), as_in_r.glmboost("y ~ x", part, weights="w").coef()
    )


@pytest.mark.parametrize("container", [dict, pl.DataFrame])
def test_a_series_goes_by_position_if_the_data_have_no_index(data, container):
    plain = container({name: column.to_numpy() for name, column in data.items()})
    assert_allclose(
        as_in_r.glmboost("y ~ x", plain, weights=data.w).coef(), as_in_r.glmboost("y ~ x", data, weights="w").coef()
    )


@pytest.mark.parametrize(
    ("weights", "cause"),
    [(np.ones(3), "3 values.*40 rows"), (pd.Series(1.0, range(1, 41)), "index"), ("ww", "mean 'w'"), (2, "per row")],
)
def test_weights_that_do_not_fit(data, weights, cause):
    with pytest.raises(mb.DataError, match=cause):
        as_in_r.glmboost("y ~ x", data, weights=weights)


def test_the_dot_leaves_out_columns_with_another_role(data):
    assert list(as_in_r.glmboost("y ~ .", data, weights="w", offset="o").terms) == ["Intercept", "x", "z"]
    assert list(as_in_r.gamboost("log(y) ~ . - z + offset(o/w)", data).terms) == ["bbs(x)"]


def test_an_offset_is_looked_up_or_asked_for(data):
    named, given = (as_in_r.glmboost("y ~ x", data, offset=offset) for offset in ("o", data.o))
    assert_allclose(named.predict(data.assign(o=data.o + 1)), named.fitted() + 1)
    assert_allclose(given.predict(data, offset=data.o.sort_index()), named.fitted())
    with pytest.raises(ValueError, match="offset="):
        given.predict(data)


def test_only_used_columns_cost_rows(data):
    data.loc[[1, 2], "x"] = data.loc[3, "z"] = np.nan
    with pytest.warns(mb.BoostWarning, match=r"Dropped 2 of 40 rows .* 'x' \(2\)"):
        model = as_in_r.glmboost("y ~ . - z", data)
    assert model.index.equals(data.index.drop([1, 2]))
    assert model.predict(data).isna().equals(data.x.isna().rename(None))
    with pytest.raises(mb.DataError, match=r"missing values in 'x' \(2\)"):
        as_in_r.glmboost("y ~ x", data, na_action="raise")
    with pytest.raises(ValueError, match="na_action"):
        as_in_r.glmboost("y ~ x", data, na_action="drop")


def test_a_column_called_like_an_argument_keeps_its_own_gaps(data):
    data["weights"] = data.x.mask(data.index == 1)
    with pytest.warns(mb.BoostWarning, match="Dropped 2 of 40"):
        as_in_r.glmboost("y ~ weights", data, weights=data.w.mask(data.index == 2))


@pytest.mark.parametrize("x_form", [pd.DataFrame.copy, pd.DataFrame.to_numpy, lambda x: x.to_numpy().tolist()])
@pytest.mark.parametrize("y_form", [pd.Series.copy, pd.Series.to_numpy])
def test_a_matrix_fits_like_a_formula(data, x_form, y_form):
    x = x_form(data[["x", "z"]])
    model = as_in_r.glmboost(x, y_form(data.y))
    assert len(model.terms) == 3
    assert_allclose(model.predict(x), as_in_r.glmboost("y ~ x + z", data).fitted())


def test_a_constant_column_of_a_matrix_is_its_intercept(data):
    x = np.column_stack([data.x, np.full(40, 2.0)])
    assert_allclose(as_in_r.glmboost(x, data.y, nu=1).coef(), np.linalg.lstsq(x, data.y, rcond=None)[0])


@pytest.mark.parametrize("fit", [as_in_r.gamboost, as_in_r.glmboost])
def test_model_and_data_do_not_touch(data, fit):
    arrays = {name: column.to_numpy(copy=True) for name, column in data.items()}
    for given in (data.copy(), arrays):
        model = fit("y ~ x + z", given, weights="w", offset=given["o"], mstop=10)
        assert_allclose(pd.DataFrame(given), data, rtol=0)
        for name in data:
            if given is arrays:
                given[name][:] = 1
            else:
                given.loc[:, name] = 1.0
        assert_allclose(model[30].fitted(), fit("y ~ x + z", data, weights="w", offset="o", mstop=30).fitted())
