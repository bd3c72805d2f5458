import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose

import mboost_py as mb
from mboost_py.resampling.sampler import Sampler
from support import as_in_r
from support.learners import each_learner
from support.recorded import ignoring_boost_warnings

BODYFAT = mb.datasets.load("bodyfat")
FOLDS = mb.cv(71, B=9)
ADDITIVE = (  # with the knots stated, since those of a refit would follow its weights
    "DEXfat ~ bols(age) + bbs(age, boundary.knots = c(19, 67)) + bbs(hipcirc, boundary.knots = c(88, 132))"
)


@pytest.mark.parametrize(
    ("method", "options"), [(as_in_r.glmboost, {"center": False}), (as_in_r.likboost, {"mandatory": "age"})]
)
def test_the_limits_are_quantiles_of_separate_fits(method, options):
    draws = [method("DEXfat ~ .", BODYFAT, weights=w, resample="cases", **options).coef() for w in FOLDS.T]
    model = method("DEXfat ~ .", BODYFAT, **options)
    table = mb.confint(model, 0.8, B_mstop=0, folds=FOLDS).table
    assert_allclose(table[["lower", "upper"]].T, np.quantile(draws, [0.1, 0.9], axis=0), atol=1e-9)
    assert_allclose(table["frequency"], np.mean(np.array(draws) != 0, axis=0))
    pd.testing.assert_series_equal(table["estimate"], model.coef(), check_names=False)


def test_a_band_belongs_to_the_sum_of_a_variables_terms():
    model = as_in_r.gamboost(ADDITIVE, BODYFAT)
    result = mb.confint(model, 0.8, B_mstop=0, folds=FOLDS)
    band = result.partial_effect("age")
    draws = [as_in_r.gamboost(ADDITIVE, BODYFAT, weights=w).partial_effect("age", band)["effect"] for w in FOLDS.T]
    assert_allclose(band[["lower", "upper"]].T, np.quantile(draws, [0.1, 0.9], axis=0), atol=1e-9)
    assert_allclose(result.partial_effect("age", band), band)
    assert list(result.table) == ["term", "age", "hipcirc", "effect", "lower", "upper"]
    assert list(result.coefficients.index) == [("bols(age)", "Intercept"), ("bols(age)", "age")]

    figure = model.plot_effects("age", ci=result, rug=False)
    drawn = figure.axes[0].collections[0].get_paths()[0].vertices[:, 1]
    plt.close(figure)
    assert (drawn.min(), drawn.max()) == pytest.approx((band["lower"].min(), band["upper"].max()))
    plt.close(model[5].plot_effects(ci=result))
    with pytest.raises(ValueError, match="another model"):
        as_in_r.gamboost(ADDITIVE, BODYFAT, nu=0.5).plot_effects(ci=result)


def test_rows_of_weight_zero_do_not_narrow_the_intervals():
    padded = as_in_r.glmboost("DEXfat ~ hipcirc", pd.concat([BODYFAT] * 4), weights=np.arange(284) < 71)
    alone = as_in_r.glmboost("DEXfat ~ hipcirc", BODYFAT)
    assert_allclose(*(mb.confint(model, B=30, B_mstop=0).table for model in (padded, alone)))


def test_each_sample_tunes_itself_on_its_own_rows():
    formula = "DEXfat ~ bols(age) + bols(hipcirc) + bols(waistcirc) + bols(kneebreadth)"
    model, seeds = as_in_r.gamboost(formula, BODYFAT), np.random.default_rng(5).integers(2**63, size=9)
    with ignoring_boost_warnings():
        result = mb.confint(model, B_mstop=4, folds=FOLDS, seed=5)
        for w, seed, mstop in zip(FOLDS.T, seeds, result.mstop, strict=True):
            inner = Sampler(w, each=np.ones(71)).draw("bootstrap", 4, np.random.default_rng(seed))
            risk = np.zeros(101)
            for own in inner:
                held_out = w * (own == 0)
                refit = as_in_r.gamboost(formula, BODYFAT, weights=own, oobweights=held_out, resample="cases")
                risk += np.asarray(refit.oob_risk) / held_out.sum()
            assert mstop == risk.argmin()


def test_at_convergence_it_is_the_sandwich_interval():
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.normal(size=(400, 3)), columns=list("xzy")).eval("y = x + y * abs(x)")
    table = mb.confint(as_in_r.glmboost("y ~ x + z", data, nu=1, mstop=40), B_mstop=0).table
    assert_allclose(table[["lower", "upper"]], smf.ols("y ~ x + z", data).fit(cov_type="HC0").conf_int(), atol=0.02)


def test_counts_are_cases_and_other_weights_stay_with_their_rows():
    rng = np.random.default_rng(0)
    data = pd.DataFrame(
        {"x": rng.normal(size=400), "w": rng.lognormal(sigma=0.7, size=400), "n": rng.integers(1, 9, 400)}
    )
    data["y"] = data.x + rng.normal(size=400)
    sandwiches = {
        "w": smf.wls("y ~ x", data, weights=data.w),
        "n": smf.ols("y ~ x", data.loc[data.index.repeat(data.n)]),
    }
    for weights, sandwich in sandwiches.items():
        resample = "cases" if weights == "n" else None
        model = as_in_r.glmboost("y ~ x", data, weights=weights, resample=resample, nu=1, mstop=20)
        slope = mb.confint(model, B_mstop=0).table.loc["x"]
        assert slope.upper - slope.lower == pytest.approx(3.92 * sandwich.fit(cov_type="HC0").bse["x"], rel=0.1)


def test_tiny_strata_get_a_warning():
    with pytest.warns(mb.BoostWarning, match="too narrow"):
        mb.confint(as_in_r.glmboost("DEXfat ~ hipcirc", BODYFAT), B=5, B_mstop=0, strata="age")


def test_groups_widen_the_intervals_of_repeated_rows():
    data = pd.concat([BODYFAT.assign(woman=range(71))] * 9, ignore_index=True)
    model = as_in_r.glmboost("DEXfat ~ hipcirc", data)
    rows, women = (mb.confint(model, B=300, B_mstop=0, groups=g).table.loc["hipcirc"] for g in (None, "woman"))
    assert (women.upper - women.lower) / (rows.upper - rows.lower) == pytest.approx(3, rel=0.25)


def test_too_short_a_path_gets_a_warning():
    with pytest.warns(mb.BoostWarning, match="5 of 5 samples chose the last step"):
        mb.confint(as_in_r.glmboost("DEXfat ~ .", BODYFAT, mstop=3), B=5, B_mstop=3)


def test_the_forest_plot_shows_what_was_asked_for():
    result = mb.confint(as_in_r.glmboost("DEXfat ~ .", BODYFAT), B=20, B_mstop=0, which=["hipcirc", "age"])
    (ax,) = result.plot().axes
    plt.close(ax.figure)
    assert [label.get_text() for label in ax.get_yticklabels()] == list(result.table.index) == ["hipcirc", "age"]
    assert_allclose(np.array(ax.collections[0].get_segments())[:, :, 0], result.table[["lower", "upper"]])


@each_learner
def test_a_sample_that_is_the_data_gives_the_estimate(case):
    with pytest.warns(mb.BoostWarning, match="share most of their rows"):
        result = mb.confint(case.fit(), B_mstop=0, folds=np.ones((120, 2)))
    assert_allclose(result.table["lower"], result.table["effect"], atol=1e-10)
    plt.close(result.plot())
