"""Mandatory terms and random effects, with gaps and with variables that lie far from 0."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose

import mboost_py as mb
from support import as_in_r

pytestmark = pytest.mark.filterwarnings("ignore::mboost_py.BoostWarning")
_R = np.random.default_rng(0)
_G, _T = np.repeat(np.arange(20), 10), np.tile(np.arange(10), 20)
SLOPES = _R.normal(0, 0.5, 20)
TRUTH = 5 + _R.normal(0, 2, 20)[_G] + (1 + SLOPES[_G]) * _T
ROWS = pd.DataFrame(_R.normal(size=(200, 3)), columns=["a", "b", "z"]).assign(
    g=[f"s{k:02}" for k in _G], id=_G, t=_T, trt=_G % 2, f=_R.choice(list("pqr"), 200), y=TRUTH + _R.normal(size=200)
)


def with_gaps(*names):
    return ROWS.assign(**{name: ROWS[name].where(ROWS.index % 9 > 0) for name in names})


@pytest.mark.parametrize("fit", [as_in_r.gamboost, as_in_r.glmboost, as_in_r.likboost])
@pytest.mark.parametrize("names", ["a", "f", "ab", "fab"])
def test_mandatory_terms_with_gaps_start_at_least_squares(fit, names, tmp_path):
    rows = with_gaps(*names)
    x = pd.get_dummies(rows[list(names)], dtype=float).fillna(0).assign(gap=1.0 * rows[names[0]].isna(), one=1)
    model = fit(f"y ~ z + {' + '.join(names)}", rows, mandatory=list(names), na_action="keep", mstop=3)
    assert_allclose(model[0].predict(rows), x @ np.linalg.lstsq(x, rows.y, rcond=None)[0])
    model.save(tmp_path / "m")
    assert_allclose(mb.load(tmp_path / "m").predict(rows), model.fitted())
    assert names[0] in str(model.summary())


@pytest.mark.parametrize(
    ("fit", "term"),
    [(as_in_r.glmboost, "a:b"), (as_in_r.gamboost, "bols(a, b)"), (as_in_r.likboost, "bols(a, b)")],
)
def test_a_mandatory_term_of_two_variables_with_gaps(fit, term):
    rows = with_gaps("a")
    model = fit(f"y ~ z + {term}", rows, mandatory=term, na_action="keep", mstop=3)
    x = (rows[["a", "b"]] if "bols" in term else (rows.a * rows.b).to_frame()).fillna(0).assign(gap=1.0 * rows.a.isna())
    assert_allclose(model[0].predict(rows), sm.OLS(rows.y, sm.add_constant(x)).fit().fittedvalues)
    assert model.coef().index.is_unique


@pytest.mark.parametrize("gaps", [("g", "id"), ("g", "id", "t")])
@pytest.mark.parametrize(
    ("fit", "terms"),
    [
        (as_in_r.gamboost, "bols(t) + (1 | id)"),
        (as_in_r.gamboost, "bols(t) + (1 | trt/g)"),
        (as_in_r.gamboost, "(t | g)"),
        (as_in_r.gamboost, "bols(t) + bols(trt) + brandom(g)"),
        (as_in_r.likboost, "t + brandom(g)"),
        (as_in_r.likboost, "t + trt + brandom(g)"),
        (as_in_r.likboost, "t + brandom(g, corrected = TRUE) + brandom(g, by = t, corrected = TRUE)"),
    ],
)
def test_gaps_in_the_group_of_a_random_effect(fit, terms, gaps, tmp_path):
    rows = with_gaps(*gaps)
    model = fit(f"y ~ bols(z) + {terms}", rows, na_action="keep", nu=0.5, mstop=100)
    model.save(tmp_path / "m")
    assert model.nobs == 200
    assert_allclose(mb.load(tmp_path / "m").predict(rows), model.fitted())
    assert (model.fitted() - TRUTH)[rows.g.notna()].std() < 0.6 * (TRUTH - _T).std()
    assert 0 < mb.infer(model, "z").table.se.iloc[0] < 0.3


@pytest.mark.parametrize("first", [2010, 8, -1e9])
@pytest.mark.parametrize("terms", ["(year | g)", "(1 | g) + (0 + year | g)"])
def test_random_slopes_are_found_wherever_time_begins(terms, first):
    rows = ROWS.assign(year=first + ROWS.t)
    model = as_in_r.gamboost(f"y ~ {terms}", rows, nu=0.5, mstop=100)
    assert np.std(model.predict(rows) - TRUTH) < 0.5


@pytest.mark.parametrize("fit", [as_in_r.gamboost, as_in_r.likboost])
@pytest.mark.parametrize("gaps", [(), ("t",)])
def test_a_written_random_slope_over_calendar_years(fit, gaps, tmp_path):
    rows = with_gaps(*gaps).assign(year=lambda d: 2010 + d.t)
    formula = "y ~ bols(year) + brandom(g) + brandom(g, by = year)"
    fit(formula, rows, nu=0.5, mstop=100, na_action="keep").save(tmp_path / "m")
    assert np.std((mb.load(tmp_path / "m").predict(rows) - TRUTH)[rows.t.notna()]) < 0.6


def test_the_effect_of_a_random_slope_is_per_year():
    model = as_in_r.gamboost("y ~ (year | g)", ROWS.assign(year=2010 + ROWS.t), nu=0.5, mstop=100)
    table = model.partial_effect("brandom(g, by = year, corrected = TRUE)")
    assert_allclose(table["effect"], SLOPES - SLOPES.mean(), atol=0.35)


def test_a_random_slope_alone_goes_through_0():
    model = as_in_r.gamboost("y ~ brandom(g, by = year)", ROWS.assign(year=2010 + ROWS.t), mstop=5)
    assert np.ptp(model.predict(ROWS.assign(year=0))) == 0
