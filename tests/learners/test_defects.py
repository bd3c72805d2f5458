"""The right values where R's mboost fails or is wrong. Those of the shapes and maps stand with their learners."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import mboost_py as mb
from support import as_in_r, plain

BODYFAT, BIRTHWT, AIR = map(mb.datasets.load, ("bodyfat", "birthwt", "airquality"))
ONE_STEP = {"mstop": 1, "nu": 1, "start": 0}


def test_a_bare_indicator_is_a_line():
    data = BODYFAT.assign(old=1.0 * (BODYFAT.age > 50))
    assert_allclose(
        as_in_r.gamboost("DEXfat ~ old", data, **ONE_STEP).fitted(), data.groupby("old").DEXfat.transform("mean")
    )


def test_weights_may_empty_a_level():
    kept = BIRTHWT.race != "black"
    model = as_in_r.gamboost("bwt ~ bols(race)", BIRTHWT, weights=kept, **ONE_STEP)
    assert_allclose(model.fitted()[kept], BIRTHWT[kept].groupby("race", observed=True).bwt.transform("mean"))


def test_a_direction_that_nothing_sees_is_no_degree_of_freedom():
    data = BODYFAT.iloc[:30]
    fits = [
        as_in_r.gamboost("y ~ bbs(age) %+% bbs(hipcirc)", data.assign(y=y), **ONE_STEP).fitted() for y in np.eye(30)
    ]
    assert np.trace(2 * np.array(fits) - np.array(fits) @ fits) == pytest.approx(8, abs=1e-7)


@pytest.mark.parametrize("scale", [1e-6, 1, 1e6])
def test_the_df_is_exact_at_any_scale(scale):
    data = BODYFAT.assign(x=(BODYFAT.age - BODYFAT.age.mean()) * scale)
    shrunk, full = (
        as_in_r.gamboost(f"DEXfat ~ bols(x, intercept = F{df})", data, **ONE_STEP) for df in (", df = 0.75", "")
    )
    assert_allclose(shrunk.coef(), full.coef() / 2)  # 2s - s^2 = 0.75
    scaled, unscaled = (
        as_in_r.gamboost(f"DEXfat ~ bbs(hipcirc, by = {by})", data) for by in (f"I(age * {scale})", "age")
    )
    assert_allclose(scaled.fitted(), unscaled.fitted(), rtol=1e-9)


def test_new_levels_are_matched_by_label():
    model = as_in_r.gamboost("bwt ~ bols(race)", BIRTHWT)
    new = pd.DataFrame({"race": pd.Categorical(["white", None], ["purple", "other", "white"])})
    assert_allclose(model.predict(new), [3103, np.nan], atol=0.5)
    with pytest.raises(mb.DataError, match="'purple'"):
        model.predict({"race": ["purple"]})


@pytest.mark.parametrize(
    ("method", "terms"),
    [(as_in_r.glmboost, "FP(age)"), (as_in_r.gamboost, "bbs(log(age))"), (as_in_r.gamboost, "bols(log(age))")],
)
def test_transformations_are_kept(method, terms):
    model, young = method(f"DEXfat ~ {terms}", BODYFAT), BODYFAT.age < 28
    assert_allclose(model.predict(BODYFAT[young]), model.fitted()[young])


@pytest.mark.parametrize("center", [True, False])
def test_linear_coefficients_give_the_predictions_at_every_step(center):
    model = as_in_r.glmboost("DEXfat ~ .", BODYFAT, center=center, weights=np.resize([1, 2, 3], 71), mstop=15)
    design = BODYFAT.assign(Intercept=1.0)[model.terms]
    assert_allclose(design @ model.coef_path().T, model.predict_path())
    assert_allclose(model.coef(["Intercept", "hipcirc"]), model.coef()[["Intercept", "hipcirc"]])


def test_an_offset_in_the_formula_counts():
    model = as_in_r.glmboost("DEXfat ~ hipcirc + offset(age)", BODYFAT)
    assert_allclose(model.fitted(), as_in_r.glmboost("I(DEXfat - age) ~ hipcirc", BODYFAT).fitted() + BODYFAT.age)


def test_incomplete_rows_leave_the_weights_and_the_offset_too():
    w, offset, kept = np.resize([1, 2], len(AIR)), np.linspace(0, 9, len(AIR)), AIR["Solar.R"].notna()
    with pytest.warns(mb.BoostWarning, match="Dropped 7"):
        model = as_in_r.gamboost("Temp ~ Solar.R + Wind", AIR, weights=w, offset=offset)
    assert_allclose(
        model.risk, as_in_r.gamboost("Temp ~ Solar.R + Wind", AIR[kept], weights=w[kept], offset=offset[kept]).risk
    )
    with pytest.raises(ValueError, match="na_action"):
        as_in_r.gamboost("Temp ~ Solar.R + Wind", AIR, na_action="pass")


def test_patience_shortens_the_model_and_weights_cannot_be_negative():
    model = as_in_r.glmboost("DEXfat ~ .", BODYFAT, weights=np.resize([0, 1], 71), mstop=500, patience=20)
    longer = as_in_r.glmboost("DEXfat ~ .", BODYFAT, oobweights=np.resize([1, 0], 71), mstop=model.mstop + 20)
    assert 0 < model.mstop == len(model.selection_path) == longer.oob_risk.argmin()
    with pytest.raises(mb.DataError, match="cannot be negative"):
        as_in_r.glmboost("DEXfat ~ .", BODYFAT, weights=np.resize([-1, 1], 71))


def test_a_product_is_a_tensor_of_bases_and_a_sum_of_penalties():
    term = "bbs(age, knots = 2, lambda = 3) %X% bbs(hipcirc, knots = 1, lambda = 5)"
    x = np.einsum("ia,ib->iab", plain.spline(BODYFAT.age, 2, 3).x, plain.spline(BODYFAT.hipcirc, 1, 3).x).reshape(
        71, -1
    )
    a, b = (np.diff(np.eye(width), 2, axis=0) for width in (6, 5))
    penalty = 3 * np.kron(a.T @ a, np.eye(5)) + 5 * np.kron(np.eye(6), b.T @ b)
    model = as_in_r.gamboost(f"DEXfat ~ {term}", BODYFAT, **ONE_STEP)
    assert_allclose(model.coef(), np.linalg.solve(x.T @ x + penalty, x.T @ BODYFAT.DEXfat))
