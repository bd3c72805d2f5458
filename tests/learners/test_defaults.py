"""What the terms do when nothing is said: periods, corrections, fair df, origins and intercepts."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.special import expit

import mboost_py as mb
from mboost_py.data.cycles import end_of_cycle
from support import as_in_r

MONTHS = pd.date_range("2021-01-01", periods=12, freq="MS")


@pytest.mark.parametrize(
    ("values", "end"),
    [
        (np.arange(1, 13), 13),
        (np.arange(24), 24),
        (np.arange(1, 25), 25),
        (np.arange(7), 7),
        (np.arange(1, 8), 8),
        (np.arange(1, 54), 54),
        (np.arange(1, 367), 367),
        (np.arange(0, 360, 10), 360),
        (np.arange(48) / 2, 24),
        (np.arange(12) * np.pi / 6, 2 * np.pi),
        (np.r_[np.arange(10) / 10, 0.1 + 0.2], 1),
        ([1, 2, 5, 6, 9, 12], 13),
        ([1, 3, 6, 9, 12], 13),
        (np.arange(0, 361, 10), 360),
        (np.arange(-180, 181), 180),
        (np.arange(25), 24),
        (np.linspace(-np.pi, np.pi, 50), np.pi),
        (np.linspace(0, 1, 11), 1),
        (np.r_[0.2, np.random.default_rng(0).uniform(1, 5, 40), 6], 6),
    ],
)
def test_the_end_of_a_cycle(values, end):
    assert end_of_cycle(np.array(values, float)) == pytest.approx(end)


@pytest.mark.parametrize("month", [np.arange(1.0, 13), MONTHS], ids=["numbers", "dates"])
@pytest.mark.parametrize("term", ["bbs(m, cyclic = TRUE)", "bols(cc(m, df = 6))"])
def test_december_is_not_january(month, term):
    truth = np.sin(np.pi * (np.arange(12) + 0.5) / 6)
    model = as_in_r.gamboost(f"y ~ {term}", {"m": np.tile(month, 5), "y": np.tile(truth, 5)})
    assert_allclose(model.predict({"m": month}), truth, atol=0.03)


def grouped(levels=100, size=8):
    rng = np.random.default_rng(0)
    g = np.repeat(np.arange(levels), size)
    rows = pd.DataFrame({"g": pd.Categorical(g), "x": rng.uniform(-2, 2, levels)[g], "z": rng.normal(size=len(g))})
    rows["arm"] = np.array(["a", "b", "c"])[g % 3]
    return rows.assign(b=rng.normal(size=levels)[g], e=0.3 * rng.normal(size=len(g)))


def slope(model, **others):
    return np.diff(model.predict(pd.DataFrame({"x": [0.0, 1.0], "g": 0, "z": 0.0, "arm": "a"} | others)))[0]


@pytest.mark.parametrize("levels", [30, 200])
@pytest.mark.parametrize("fit", [mb.gamboost, mb.likboost])
@pytest.mark.parametrize("fixed", ["bols(x)", "bols(x, z)"])
def test_a_random_effect_leaves_a_slope_between_its_levels(fit, fixed, levels):
    rows = grouped(levels).eval("y = x + b + e")
    model = fit(f"y ~ {fixed} + brandom(g, df = 20)", rows, mstop=150, nu=0.5)
    assert slope(model) == pytest.approx(np.polyfit(rows.x, rows.y, 1)[0], abs=0.02)
    plain = fit(f"y ~ {fixed} + brandom(g, df = 20, corrected = FALSE)", rows, mstop=150, nu=0.5)
    assert slope(plain) < slope(model) - 0.05


@pytest.mark.parametrize("ordered", [False, True])
def test_a_random_effect_leaves_a_factor_between_its_levels(ordered):
    rows = grouped(60).eval("y = (arm == 'b') + b + e")
    rows["g"] = rows.g.cat.as_ordered() if ordered else rows.g
    model = mb.gamboost("y ~ arm + brandom(g)", rows, mstop=1000, nu=0.5)
    means = rows.y.groupby(rows.arm).mean()
    assert_allclose(np.diff(model.predict({"arm": means.index, "g": [0] * 3})), np.diff(means), atol=0.02)


def test_random_slopes_leave_an_interaction():
    rows = grouped().eval("y = z * (1 + x + b) + e")
    model = mb.gamboost("y ~ bols(x, by = z) + brandom(g, by = z, df = 20)", rows, mstop=1500, nu=0.5)
    own = rows.groupby("g", observed=True)[["x", "y", "z"]].apply(lambda d: d.y @ d.z / (d.z @ d.z))
    assert slope(model, z=1.0) == pytest.approx(np.polyfit(rows.x[::8], own, 1)[0], abs=0.02)


def test_a_random_effect_leaves_a_curve():
    rows = grouped(200, 4).eval("y = 2 * sin(2 * x) + 0.5 * b + e")
    curve = mb.gamboost("y ~ x + brandom(g, df = 20)", rows, mstop=500, nu=0.5).predict(which="bbs(x)").iloc[:, 0]
    assert np.std(curve - 2 * np.sin(2 * rows.x)) < 0.15


@pytest.mark.parametrize("gappy", ["x", "g"])
def test_the_correction_holds_beside_gaps(gappy):
    rows = grouped().eval("y = x + b + e")
    spoilt = rows.assign(**{gappy: rows[gappy].mask(rows.index % 97 == 1)})
    model = mb.gamboost("y ~ bols(x) + brandom(g, df = 20)", spoilt, mstop=150, nu=0.5, na_action="keep")
    assert slope(model) == pytest.approx(np.polyfit(rows.x, rows.y, 1)[0], abs=0.04)


@pytest.mark.parametrize("fixed", ["bols(z)", "bols(g)"])
def test_a_random_effect_stays_plain_if_there_is_nothing_to_leave_or_nothing_left(fixed):
    rows = grouped(20).eval("y = z + b + e")
    fits = [as_in_r.gamboost(f"y ~ {fixed} + brandom(g{more})", rows).fitted() for more in ("", ", corrected = FALSE")]
    assert_allclose(*fits)


@pytest.mark.parametrize("levels", [10, 25, 300])
def test_a_bare_factor_of_noise_does_not_crowd_out_a_line(levels):
    firsts = []
    for rng in map(np.random.default_rng, range(20)):
        x, f = rng.normal(size=600), pd.Categorical(rng.integers(levels, size=600))
        model = as_in_r.gamboost("y ~ x + f", {"x": x, "f": f, "y": 0.15 * x + rng.normal(size=600)}, mstop=1)
        firsts += model.selected
    assert firsts.count("bbs(x)") >= 18


def test_a_bare_factor_of_many_levels_reaches_its_means():
    rows = grouped(30).eval("y = b + e")
    means = rows.y.groupby(rows.g, observed=True).transform("mean")
    assert_allclose(mb.gamboost("y ~ g", rows, mstop=200, nu=1).fitted(), means, atol=1e-4)


@pytest.mark.parametrize("fit", [as_in_r.gamboost, as_in_r.likboost])
@pytest.mark.parametrize("shift", [10, -2000, 1.7e9])
@pytest.mark.parametrize(
    "term",
    [
        "bols(x, z, df = 1)",
        "bols(x, z, arm, lambda = 50)",
        "bols(x, by = arm, df = 2)",
        "bols(cbind(1, x, z), df = 2)",
        "bols(x, df = 1) %+% bols(z, df = 1)",
        "bols(x, df = 1.5) %X% brandom(g, df = 3)",
    ],
)
def test_a_ridge_on_far_lines_is_that_on_centred_ones(fit, term, shift):
    rows = grouped(70, 3).eval("y = x + z + e")
    rows[["x", "z"]] -= rows[["x", "z"]].mean()
    moved = rows.assign(x=rows.x + shift, z=rows.z + shift)
    assert_allclose(*(fit(f"y ~ {term}", data, mstop=10).fitted() for data in (moved, rows)), atol=1e-5)


@pytest.mark.parametrize("kind", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("center", [True, False])
def test_a_matrix_gets_the_intercept_of_a_formula(kind, center):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(500, 2))
    y = rng.random(500) < expit(-2 + 2 * x[:, 0])
    rows = {"x0": x[:, 0], "x1": x[:, 1], "y": y}
    model, written = (
        as_in_r.glmboost(*call, family="binomial", center=center) for call in [(kind(x), y), ("y ~ .", rows)]
    )
    assert "Intercept" in model.selected
    pd.testing.assert_series_equal(model.coef(), written.coef())
    assert_allclose(model.predict(kind(x)), written.fitted())


@pytest.mark.parametrize(
    ("term", "df"),
    [("brandom(arm)", 3), ("bbs(round(x / 2))", 3), ("bbs(x, by = arm)", 8), ("bbs(x, z, knots = 4)", 6)],
)
def test_a_default_df_suits_the_data_without_a_warning(term, df):
    rows = grouped().eval("y = (arm == 'b') * (1 + x**2) + x**2 + e")
    fits = [as_in_r.gamboost(f"y ~ {written}", rows).fitted() for written in (term, f"{term[:-1]}, df = {df})")]
    assert_allclose(*fits, atol=1e-8)


@pytest.mark.parametrize("levels", [30, 140])
@pytest.mark.parametrize(
    ("fit", "response", "settings"),
    [
        (mb.gamboost, "cut(b, 3)", {"family": "multinomial", "nu": "auto"}),
        (mb.likboost, "Surv(exp(b + e), z > -1)", {"family": "coxph"}),
        (mb.gamboostLSS, "I(b + z)", {"method": "cyclic", "nu": "auto"}),
    ],
)
def test_the_correction_holds_in_other_models(fit, response, settings, levels):
    rows = grouped(levels, 4)
    model = fit(f"{response} ~ bols(x) + brandom(g, df = 20)", rows, mstop=20, **settings)
    effects = model.parameter("mu") if fit is mb.gamboostLSS else model
    by_row = np.asarray(effects.predict(which="brandom(g, df = 20)"))
    assert np.abs(by_row).max() > 1e-3
    assert_allclose(rows.x.to_numpy() @ by_row, 0, atol=1e-8)


def test_dfbase_is_the_df_of_a_bare_variable():
    rows = grouped(20).eval("y = z + b + e")
    bare = as_in_r.gamboost("y ~ z", rows, dfbase=5)
    assert_allclose(bare.fitted(), as_in_r.gamboost("y ~ bbs(z, df = 5)", rows).fitted())
