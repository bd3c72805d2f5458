"""na_action="keep" in the other fitting functions."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose, assert_array_equal

import mboost_py as mb
from support import as_in_r, families, learners
from support.recorded import ignoring_boost_warnings

WHOLE = learners.frame()
GAPS = np.arange(120) % 5 == 0
COVARIATES = ["x", "z", "g", "v", "region", "dose", "day"]
DATA = WHOLE.assign(**{name: WHOLE[name].mask(GAPS) for name in COVARIATES}, real=WHOLE["real"] + 3 * GAPS)
KEEP = {"na_action": "keep"}
FUNCTIONS = {
    as_in_r.gamboost: "real ~ x + g",
    as_in_r.glmboost: "real ~ x * g",
    as_in_r.likboost: "real ~ bbs(x) + bols(z) + g",
    as_in_r.blackboost: "real ~ x + g",
    as_in_r.gamboostLSS: "real ~ x + g",
    as_in_r.adaboost: "I(real > 3.5) ~ x + g",
}
each_function = pytest.mark.parametrize("function", FUNCTIONS, ids=lambda function: function.__name__)


@learners.each_learner
def test_every_learner_learns_its_gaps_and_is_saved(case, tmp_path):
    with ignoring_boost_warnings():
        model = case.fit(DATA, nu=1, **KEEP)
        model.save(tmp_path / "model")
        assert_allclose(mb.load(tmp_path / "model", env=learners.ENV).predict(DATA), model.fitted(), atol=1e-12)
        assert model.plot_effects().axes
    assert_allclose(model.risk[-1], np.sum((DATA["real"] - model.fitted()) ** 2))
    shown = GAPS & (WHOLE["on"] if "by = on" in case.term else True)
    assert_allclose(model.fitted()[shown].mean(), DATA["real"][shown].mean(), atol=0.15)


@learners.each_smoother
def test_knots_centring_and_df_come_from_the_complete_rows(case):
    with ignoring_boost_warnings():
        kept, omitted = case.fit(DATA, start=0, **KEEP), case.fit(DATA, start=0, na_action="omit")
    assert_allclose(kept.fitted()[~GAPS], omitted.fitted(), atol=1e-7)
    assert_allclose(kept._model.history.df, omitted._model.history.df)


@pytest.mark.parametrize("case", families.CASES, ids=lambda case: case.name)
def test_every_family_is_fitted_and_resampled(case):
    rows = WHOLE.assign(z=WHOLE["z"].mask(GAPS))
    with ignoring_boost_warnings():
        model = case.fit(rows, "bbs(x) + bbs(z)", mstop=4, **KEEP)
        assert np.isfinite(mb.cvrisk(model, mb.cv(model, "subsampling", B=2)).risk).all(axis=None)
        assert model.nobs == 120 and np.isfinite(model.predict(rows)).all(axis=None)


@each_function
def test_every_function_fits_gaps_and_keeps_them_when_saved(function, tmp_path):
    with ignoring_boost_warnings():
        model = function(FUNCTIONS[function], DATA, mstop=300, **KEEP)
    model.save(tmp_path / "model", data=True)
    link = pd.DataFrame(mb.load(tmp_path / "model").predict(DATA, type="link"))
    assert_allclose(link, pd.DataFrame(model.fitted("link")), atol=1e-12)
    first = link.iloc[:, -1 if function is as_in_r.adaboost else 0]
    assert first[GAPS].mean() - first[~GAPS].mean() > 1.5


@each_function
def test_without_gaps_the_fit_is_that_of_omit_and_a_new_gap_is_warned_of(function, tmp_path):
    kept, omitted = (function(FUNCTIONS[function], WHOLE, mstop=20, na_action=action) for action in ("keep", "omit"))
    assert_array_equal(kept.fitted("link"), omitted.fitted("link"))
    kept.save(tmp_path / "model")
    for model in (kept, mb.load(tmp_path / "model")):
        with pytest.warns(mb.BoostWarning, match="'x'.*had no missing values in training"):
            link = model.predict(DATA, type="link")
        assert np.isfinite(link).all(axis=None)
        if function in (as_in_r.gamboost, as_in_r.glmboost, as_in_r.likboost, as_in_r.blackboost):
            assert_allclose(link[GAPS], kept.fitted().mean())


def test_in_glmboost_a_gap_is_the_mean_and_its_indicator_a_column():
    model = as_in_r.glmboost("real ~ x", DATA, nu=1, mstop=50, **KEEP)
    design = np.column_stack([np.ones(120), DATA["x"].fillna(DATA["x"].mean()), GAPS])
    assert list(model.coef().index) == ["Intercept", "x", "is.na(x)"]
    assert_allclose(model.coef(), sm.OLS(DATA["real"], design).fit().params)


@pytest.mark.parametrize("side", [-1, 1])
def test_a_stump_sends_gaps_to_the_better_side(side):
    rows = DATA.assign(real=np.where(GAPS, side, np.sign(WHOLE["x"])))
    assert_allclose(as_in_r.gamboost("real ~ btree(x)", rows, nu=1, mstop=1, **KEEP).fitted(), rows["real"])
    assert as_in_r.adaboost("real ~ x", rows, mstop=1, **KEEP).risk[-1] == 0


def test_gappy_noise_is_selected_about_as_seldom_as_complete_noise():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(rng.normal(size=(200, 8))).add_prefix("x")
    rows.iloc[:, :4] = rows.iloc[:, :4].mask(rng.random((200, 4)) < 0.3)
    solver = as_in_r.gamboost(
        "y ~ .", rows.assign(y=rng.normal(size=200)), mstop=0, **KEEP
    )._model.training.problem.designs.solver(np.ones(200))
    winners = [solver.best(u[None] - u.mean())[0] for u in rng.normal(size=(2000, 200))]
    assert 0.45 < np.mean(np.array(winners) < 4) < 0.62


def test_rows_without_a_response_weight_or_offset_are_still_dropped():
    rows = DATA.assign(real=DATA["real"].mask(DATA.index == 1), w=np.r_[1, 1, np.nan, np.ones(117)])
    with pytest.warns(mb.BoostWarning, match=r"Dropped 26 of 120 rows[^.]*\.$"):
        as_in_r.gamboost("real ~ x + offset(v)", rows, weights="w", **KEEP)
    with pytest.warns(mb.BoostWarning, match="na_action='keep'"):
        as_in_r.gamboost("real ~ x", DATA, na_action="omit")
