import numpy as np
import pandas as pd
import patsy
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import mboost_py as mb
from support import as_in_r


def test_a_row_has_one_prediction_in_any_batch(fit, data):
    model = fit()
    reordered = data.assign(f=pd.Categorical(data.f, ["c", "unused", "a", "b"]))
    for batch in (data, data[:1], data[:0], data[data.f == "c"], reordered[::-1]):
        pd.testing.assert_series_equal(model.predict(batch), model.fitted()[batch.index])


@pytest.mark.parametrize("type", ["link", "response"])
def test_paths_hold_the_shorter_models(fit, data, type):
    model = fit()
    predictions, coefficients = model.predict_path(data, type), model.coef_path()
    assert list(predictions.columns) == list(coefficients.index) == list(range(41))
    for m in (0, 1, 23, 40):
        assert_allclose(predictions[m], model[m].predict(data, type), atol=1e-12)
        assert_allclose(coefficients.loc[m], model[m].coef(), atol=1e-12)


def test_terms_add_up_to_the_prediction(fit, data):
    model = fit()
    terms = model.predict(data, which=range(len(model.terms)))
    assert list(terms.columns) == model.terms
    assert_allclose(model.start + terms.sum(axis=1), model.predict(data, offset=0), atol=1e-12)


@pytest.mark.parametrize("center", [True, False])
@pytest.mark.parametrize(("response", "family"), [("y", "gaussian"), ("event", "binomial"), ("count", "poisson")])
def test_design_times_coef_is_the_prediction(data, response, family, center):
    model = as_in_r.glmboost(f"{response} ~ x1 * f + x10", data, family=family, center=center, weights="w")
    design = patsy.dmatrix("x1 * f + x10", data, return_type="dataframe")
    assert_allclose(design @ model.coef(), model.fitted(), atol=1e-12)


def test_a_linear_term_is_its_coefficients(data):
    model = as_in_r.gamboost("y ~ bols(x10) + bbs(x1)", data)
    intercept, slope = model.coef()["bols(x10)"]
    assert slope != 0
    assert_allclose(model.predict(which="x10")["bols(x10)"], intercept + slope * data.x10)
    assert_array_equal(model.coef("x10"), [intercept, slope])
    assert not model[0].coef().any()


def test_probabilities_and_classes_follow_the_log_odds(data):
    model = as_in_r.gamboost("event ~ x1 + x10", data, family="binomial")
    link = model.fitted()
    assert_allclose(model.fitted("response"), 1 / (1 + np.exp(-link)))
    assert_array_equal(model.predict(data, "class"), np.where(link > 0, "yes", "no"))
    assert_array_equal(model.predict_path(data, "class")[100], model.fitted("class"))


def test_a_missing_value_spoils_its_row_only(additive, data):
    data.iloc[3, 0] = np.nan
    assert_allclose(additive.predict(data), additive.fitted().mask(data.x1.isna()))


def test_an_unseen_level_is_an_error_or_zero(additive, data):
    with pytest.raises(mb.DataError, match="not seen"):
        additive.predict(data.assign(f="new"))
    without = additive.fitted() - additive.predict(which="f")["bols(f)"]
    assert_allclose(additive.predict(data.assign(f="new"), unseen="zero"), without)


def test_an_array_offset_is_asked_for(data):
    model = as_in_r.glmboost("y ~ x1", data, offset=data.x10.to_numpy())
    with pytest.raises(mb.DataError, match="offset="):
        model.predict(data)
    assert_allclose(model.predict(data, offset="x10"), model.fitted())


@pytest.mark.parametrize(
    ("which", "terms"),
    [
        ("x1", ["bbs(x1)", "bols(x1)"]),
        ("bbs( x10 )", ["bbs(x10)"]),
        (np.int64(3), ["bols(f)"]),
        (["g", 0, "bbs(x1)"], ["brandom(g)", "bbs(x1)"]),
    ],
)
def test_which(additive, which, terms):
    assert list(additive.predict(which=which).columns) == terms
    assert list(additive.coef(which).index.unique("term")) == terms
    assert list(additive.coef_path(which).columns.unique("term")) == terms


@pytest.mark.parametrize(("which", "message"), [("x11", "x1"), (5, "0 to 4"), (-1, "0 to 4"), (True, "positions")])
def test_a_wrong_which_says_what_would_do(additive, which, message):
    with pytest.raises(ValueError, match=message):
        additive.coef(which)


def test_a_partial_effect_sums_the_terms_of_its_variable(additive, data):
    table = additive.partial_effect("x1", n=7)
    assert list(table.columns) == ["x1", "effect"]
    assert_allclose(table.x1, np.linspace(data.x1.min(), data.x1.max(), 7))
    assert_allclose(table.effect, additive.predict(table, which="x1").sum(axis=1))
    assert_allclose(additive.partial_effect("x1", data).effect, additive.predict(which="x1").sum(axis=1))
    assert list(additive.partial_effect("f").f) == ["a", "b", "c"]


def test_a_partial_effect_has_a_curve_per_level_of_by(data):
    model = as_in_r.gamboost("y ~ bbs(x1) + bbs(x1, by=f, df=6)", data)
    table = model.partial_effect("x1", n=5)
    assert table.groupby("f", observed=True).size().to_dict() == {"a": 5, "b": 5, "c": 5}
    assert_allclose(model.start + table.effect, model.predict(table))
