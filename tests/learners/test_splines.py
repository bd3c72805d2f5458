import numpy as np
import pandas as pd
import pytest

import mboost_py as mb
from support import as_in_r, plain

BODYFAT, MCYCLE = mb.datasets.load("bodyfat"), mb.datasets.load("mcycle")


@pytest.mark.parametrize("degree", range(6))
@pytest.mark.parametrize("knots", [3, 300, [5.0, 6.0, 30.0]], ids=["few", "many", "uneven"])
def test_coefficients_belong_to_the_usual_basis(degree, knots):
    model = as_in_r.gamboost(
        f"accel ~ bbs(times, knots = k, degree = {degree}, df = 3)", MCYCLE, env={"k": knots}, mstop=9
    )
    basis = plain.spline(MCYCLE.times, knots, degree).x
    np.testing.assert_allclose(basis @ model.coef() + model.start, model.fitted(), atol=1e-9)


@pytest.mark.parametrize("degree", range(5))
def test_outside_its_range_a_spline_follows_its_tangent(degree):
    model = as_in_r.gamboost(f"DEXfat ~ bbs(hipcirc, degree = {degree})", BODYFAT)
    for end, outwards in ((BODYFAT.hipcirc.min(), -1), (BODYFAT.hipcirc.max(), 1)):
        with pytest.warns(mb.BoostWarning, match="'hipcirc' lie outside"):
            inside, edge, near, far = model.predict({"hipcirc": end + outwards * np.array([-1e-5, 0, 1, 50])})
        np.testing.assert_allclose([near - edge, (far - edge) / 50], (edge - inside) / 1e-5, rtol=1e-4, atol=1e-9)


def test_two_df_are_exactly_a_line():
    with pytest.warns(mb.BoostWarning, match="only a polynomial"):
        spline = as_in_r.gamboost("DEXfat ~ bbs(hipcirc, df = 2)", BODYFAT)
    np.testing.assert_allclose(spline.fitted(), as_in_r.gamboost("DEXfat ~ bols(hipcirc)", BODYFAT).fitted(), rtol=1e-9)


def test_more_df_than_distinct_values_interpolates_their_means():
    data = mb.datasets.load("orthodont")
    with pytest.warns(mb.BoostWarning, match="more than the data allow"):
        model = as_in_r.gamboost("distance ~ bbs(age, df = 6)", data, mstop=1, nu=1)
    np.testing.assert_allclose(model.fitted(), data.groupby("age").distance.transform("mean"))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("df = 1", "smallest that works is df = 2"),
        ("knots = c(10, 10, 20)", "must be distinct"),
        ("knots = 2.5", "whole number"),
        ("boundary.knots = c(10, 20)", "enclose 'times'"),
        ("lambda = -1", "lambda must be"),
    ],
)
def test_impossible_settings(arguments, message):
    with pytest.raises(mb.FormulaError, match=message):
        as_in_r.gamboost(f"accel ~ bbs(times, {arguments})", MCYCLE)


def test_a_constant_has_no_spline():
    with pytest.raises(mb.DataError, match="'x' is constant"):
        as_in_r.gamboost("y ~ bbs(x)", pd.DataFrame({"x": 1.0, "y": range(9)}))
