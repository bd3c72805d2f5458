import numpy as np
import pytest
import statsmodels.formula.api as smf
from scipy.special import huber

import mboost_py as mb
from mboost_py.families.family import weighted_median, weighted_quantile
from support import as_in_r

FORMULA = "DEXfat ~ age + hipcirc + waistcirc"
FAMILIES = [mb.Laplace(), mb.Huber(), mb.Huber(2), mb.QuantReg(0.8, 0.3), mb.ExpectReg(0.2)]


@pytest.fixture(scope="module")
def data():
    return mb.datasets.load("bodyfat")


@pytest.mark.parametrize("seed", range(20))
def test_quantiles_are_those_of_repeated_rows(seed):
    rng = np.random.default_rng(seed)
    x, w = rng.normal(size=8).round(1), np.r_[1, rng.integers(0, 4, 7)]
    for q in (0.01, 0.25, 0.5, 0.9):
        assert weighted_quantile(w * 1.0, x, q) == pytest.approx(np.quantile(np.repeat(x, w), q))
        assert weighted_quantile(w * (1 + 1e-9), x, q) == pytest.approx(np.quantile(np.repeat(x, w), q), abs=1e-6)
    assert weighted_median(w / 7, x) == pytest.approx(np.median(np.repeat(x, w)))


def test_starts_are_weighted(data):
    y, w = data.DEXfat.to_numpy(), np.arange(len(data)) % 3 * 2  # no weight is 1
    starts = [as_in_r.glmboost(FORMULA, data, family=family, weights=w, mstop=0).start for family in FAMILIES]
    laplace, adaptive, huber, quantile, expectile = starts
    y = np.repeat(y, w)
    assert [laplace, quantile, expectile] == pytest.approx([np.median(y), np.quantile(y, 0.3), y.mean()])
    for start, d in ((huber, 2), (adaptive, np.median(np.abs(y - np.median(y))))):
        assert np.clip(y - start, -d, d).mean() == pytest.approx(0, abs=1e-12)


@pytest.mark.parametrize("family", FAMILIES, ids=repr)
def test_an_offset_is_taken_off_the_response(data, family):
    data = data.assign(known=data.kneebreadth * 3, rest=lambda d: d.DEXfat - d.known)
    w = np.linspace(0.5, 2, len(data))
    given = as_in_r.glmboost(FORMULA, data, family=family, offset="known", weights=w, mstop=0)
    taken = as_in_r.glmboost("rest ~ age", data, family=family, weights=w, mstop=0)
    assert [given.start, given.risk[0]] == pytest.approx([taken.start, taken.risk[0]])


def test_adaptive_huber_clips_at_the_median_residual_of_the_step_before(data):
    model = as_in_r.glmboost(FORMULA, data, family=mb.Huber(), mstop=10)
    before, now = (data.DEXfat - model[m].fitted() for m in (9, 10))
    d, last = now.abs().median(), before.abs().median()
    np.testing.assert_allclose(model.nuisance, [d, last])
    np.testing.assert_allclose(model.resid(), now.clip(-last, last))
    assert model.risk[-1] == pytest.approx(np.where(now.abs() < d, now**2 / 2, d * (now.abs() - d / 2)).sum())


def test_adaptive_huber_ignores_the_origin_and_rows_without_weight(data):
    kept = np.arange(len(data)) % 3 > 0
    moved = data.assign(DEXfat=np.where(kept, data.DEXfat - 30, 1e6))
    weighted = as_in_r.gamboost("DEXfat ~ bols(age) + bols(hipcirc)", moved, family=mb.Huber(), weights=kept * 1)
    subset = as_in_r.gamboost("DEXfat ~ bols(age) + bols(hipcirc)", data[kept], family=mb.Huber())
    np.testing.assert_allclose(weighted.fitted()[kept] + 30, subset.fitted())


def test_adaptive_huber_scores_held_out_rows_on_their_own_scale():
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(100, 200)), rng.normal(size=100)
    model = as_in_r.glmboost(x, y, center=False, family=mb.Huber(), oobweights=np.arange(100) % 2, mstop=1000)
    assert model.risk[-1] < model.risk[0] / 10
    size = np.abs(y - model.fitted().to_numpy())[1::2]
    assert model.oob_risk[-1] == pytest.approx(huber(np.median(size), size).sum())


def test_adaptive_huber_refuses_a_response_that_is_mostly_one_value(data):
    with pytest.raises(mb.DataError, match="Give d"):
        as_in_r.glmboost("ifelse(DEXfat > 40, DEXfat, 0) ~ age", data, family=mb.Huber())


@pytest.mark.parametrize(("family", "tau", "factor"), [(mb.Laplace(), 0.5, 2), (mb.QuantReg(0.8), 0.8, 1)])
def test_long_runs_approach_quantile_regression(data, family, tau, factor):
    r = smf.quantreg(FORMULA, data).fit(tau).resid
    model = as_in_r.glmboost(FORMULA, data, family=family, mstop=4000, nu=0.3)
    assert model.risk[-1] == pytest.approx(factor * r @ (tau - (r < 0)), rel=2e-3)


def test_expectiles_are_a_fixed_point_of_weighted_least_squares(data):
    model = as_in_r.glmboost(FORMULA, data, family=mb.ExpectReg(0.8), mstop=2000, nu=0.5)
    refit = smf.wls(FORMULA, data, weights=np.where(data.DEXfat < model.fitted(), 0.2, 0.8)).fit()
    np.testing.assert_allclose(model.coef(), refit.params, rtol=1e-6)


@pytest.mark.parametrize("family", FAMILIES, ids=repr)
def test_the_response_scale_is_the_predictor(data, family):
    model = as_in_r.glmboost(FORMULA, data, family=family, mstop=5, nu="auto")
    np.testing.assert_array_equal(model.fitted("response"), model.fitted())
    with pytest.raises(mb.DataError, match=f"{type(family).__name__}.*'race'"):
        as_in_r.glmboost("race ~ age", mb.datasets.load("birthwt"), family=family)


@pytest.mark.parametrize(
    ("family", "name", "value"),
    [(mb.Huber, "d", 0), (mb.QuantReg, "tau", 1), (mb.QuantReg, "qoffset", 0), (mb.ExpectReg, "tau", "0.5")],
)
def test_arguments_are_checked(family, name, value):
    with pytest.raises(ValueError, match=f"{name} must be"):
        family(**{name: value})
