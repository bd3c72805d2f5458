"""What likelihood boosting must equal, also where GAMBoost and CoxBoost give something else."""

import numpy as np
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose

import mboost_py as mb
from support import as_in_r
from support import plain_likelihood as plain
from support.plain import spline
from support.plain_likelihood import linear, mixed_data

pytestmark = pytest.mark.filterwarnings("ignore:The criterion is smallest at the last step")

DATA = mixed_data()
N, ONES = len(DATA), np.ones(len(DATA))
COX = "Surv(time, event) ~ x + z + a"


def assert_same(one, other):
    assert [one.terms[j] for j in one.selection_path] == [other.terms[j] for j in other.selection_path]
    assert_allclose(one.fitted(), other.fitted(), atol=1e-8)


def test_gaussian_columns_are_glmboost():
    formula = "y ~ x + a + b + h"
    assert_same(as_in_r.likboost(formula, DATA, nu=0.2), as_in_r.glmboost(formula, DATA, nu=0.2))
    assert_same(
        as_in_r.likboost(formula, DATA, penalty=500), as_in_r.glmboost(formula, DATA, nu=(N - 1) / (N - 1 + 500))
    )


@pytest.mark.parametrize(("formula", "nu"), [("y ~ bbs(x) + bbs(b) + bbs(a)", 1), ("y ~ bbs(b)", 0.1)])
def test_gaussian_splines_are_gamboost(formula, nu):
    assert_same(as_in_r.likboost(formula, DATA, nu=nu, mstop=30), as_in_r.gamboost(formula, DATA, nu=nu, mstop=30))


def test_other_families_are_not_gradient_boosting():
    one, other = (fit("yes ~ x + a", DATA, family="binomial", mstop=5) for fit in (as_in_r.likboost, as_in_r.glmboost))
    assert np.abs(one.fitted() - other.fitted()).max() > 0.01


@pytest.mark.parametrize(
    ("response", "family"),
    [("y", sm.families.Gaussian()), ("yes", sm.families.Binomial()), ("count", sm.families.Poisson())],
)
def test_a_long_run_reaches_the_glm(response, family):
    options = {"weights": "w", "offset": "o", "nu": 0.7, "criterion": "pscore"}
    model = as_in_r.likboost(f"{response} ~ x + z + a", DATA, family=type(family).__name__, **options)
    glm = sm.GLM(DATA[response], sm.add_constant(DATA[["x", "z", "a"]]), family, DATA.o, freq_weights=DATA.w)
    assert_allclose(model.coef(), glm.fit(tol=1e-13).params, atol=1e-7)


def test_a_long_run_reaches_efrons_estimate_in_the_units_of_the_data():
    cox = sm.PHReg(DATA.time, DATA[["x", "z", "a"]], DATA.event, ties="efron").fit()
    assert_allclose(
        as_in_r.likboost(COX, DATA, family=mb.CoxPH(), nu=0.7).coef()[["x", "z", "a"]], cox.params, atol=1e-6
    )


def test_a_long_run_solves_the_weighted_cox_equations():
    model = as_in_r.likboost(COX, DATA, family=mb.CoxPH(), nu=0.7, weights="w")
    score = plain.Cox(DATA, DATA.w.to_numpy()).derivatives(model.fitted().to_numpy())[0]
    assert_allclose(score @ DATA[["x", "z", "a"]], 0, atol=1e-6)
    assert DATA.w @ model.fitted() == pytest.approx(0, abs=1e-9)


def test_the_gaussian_hat_matrix_gives_the_fit():
    model = as_in_r.likboost("y ~ x + bbs(b)", DATA, weights="w", mstop=30)
    fit = plain.boost(
        plain.Glm("gaussian", DATA.y, DATA.w.to_numpy()), [linear(DATA.x), spline(DATA.b)], 30, "deviance"
    )
    hat = sum(fit.maps.values())
    assert_allclose(model.fitted(), hat @ DATA.y, atol=1e-8)
    assert model.aic().df[30] == pytest.approx(hat.trace())


def test_fine_gray_without_censoring_keeps_competing_failures_at_risk():
    data = DATA[DATA.status > 0]
    late = data.assign(time=data.time.where(data.status == 1, data.time.max() + 1))
    competing = as_in_r.likboost("Surv(time, status) ~ x + z + a", data, family=mb.FineGray(1))
    assert_same(competing, as_in_r.likboost(COX, late, family=mb.CoxPH()))


def test_fine_gray_takes_left_limits_where_censoring_ties_with_failure():
    assert set(DATA.time[DATA.status == 0]) & set(DATA.time[DATA.status == 1])
    model = as_in_r.likboost("Surv(time, status) ~ x + z", DATA, family=mb.FineGray(1), mstop=10)
    assert 2 * model.risk[-1] == pytest.approx(plain.Cox(DATA, ONES, competing=True).deviance(model.fitted()))


@pytest.mark.parametrize("size", [15, 450])
def test_large_counts_start_at_their_mean(size):
    data = DATA.assign(count=size * DATA["count"])
    model = as_in_r.likboost("count ~ x + bbs(b)", data, family="poisson", mstop=10)
    assert_allclose(model[0].fitted("response"), data["count"].mean())
    assert (np.diff(model.risk) < 0).all()


@pytest.mark.parametrize(("response", "family"), [("y", "gaussian"), ("yes", "binomial")])
def test_weights_are_repeated_rows(response, family):
    data, formula = DATA[DATA.w > 0], f"{response} ~ a + x + bbs(b, differences=1)"
    weighted = as_in_r.likboost(formula, data, family=family, weights="w", penalty=200, resample="cases", mstop=30)
    repeated = as_in_r.likboost(formula, data.loc[data.index.repeat(data.w)], family=family, penalty=200, mstop=30)
    assert_allclose(weighted.coef(), repeated.coef(), atol=1e-9)
    assert_allclose(weighted.aic().criterion, repeated.aic().criterion)


@pytest.mark.parametrize("method", ["corrected", "classical", "bic"])
def test_gaussian_criteria_ignore_the_units(method):
    one, other = (as_in_r.likboost("y ~ x + a + bbs(b)", DATA.assign(y=DATA.y * unit)).aic(method) for unit in (1, 1e3))
    assert_allclose(np.diff(one.criterion), np.diff(other.criterion), atol=1e-8)


@pytest.mark.parametrize("criterion", ["pscore", "score"])
def test_the_poisson_deviance_is_that_of_the_fit(criterion):
    model = as_in_r.likboost("count ~ z + x + a", DATA, family="poisson", criterion=criterion, mstop=20)
    deviance = sm.families.Poisson().deviance(DATA["count"], model.fitted("response"))
    assert model.aic().criterion[20] == pytest.approx(deviance + 2 * model.aic().df[20])


def test_proportions_count_as_proportions():
    data = DATA.assign(good=DATA["count"], bad=1 + DATA.w)
    trials = (data.good + data.bad).to_numpy()
    model = as_in_r.likboost("cbind(good, bad) ~ z + x + a", data, family="binomial", mstop=20, standardize=False)
    terms = [linear(data[name]) for name in "zxa"]
    fit = plain.boost(plain.Glm("binomial", data.good / trials, trials), terms, 20, "deviance", standardize=False)
    assert_allclose(2 * np.diff(model.risk), np.diff(fit.deviance), atol=1e-8)
    glm = sm.GLM(data[["good", "bad"]], sm.add_constant(data[["z", "x", "a"]]), sm.families.Binomial()).fit()
    long = as_in_r.likboost("cbind(good, bad) ~ z + x + a", data, family="binomial", nu=0.7)
    assert_allclose(long.coef(), glm.params, atol=1e-5)


def test_a_spline_continues_as_a_line_and_the_summary_shows_the_last_step():
    model = as_in_r.likboost("y ~ bbs(x)", DATA, mstop=5)
    with pytest.warns(mb.BoostWarning, match="x"):
        rises = np.diff(model.predict({"x": [10.0, 20.0, 30.0]}))
    assert rises[0] == pytest.approx(rises[1])
    assert rises[0] > 0.1
    assert f"{model.risk[5]:.6g} at the end" in str(model.summary())


def test_the_cox_score_adds_nothing_to_a_small_information():
    data = DATA.assign(x=DATA.x / 1000)
    model = as_in_r.likboost(COX, data, family=mb.CoxPH(), criterion="score", standardize=False, mstop=1)
    assert model.selected == ["x"]


def test_the_cox_start_is_halved_until_it_beats_the_null_model():
    data = mb.datasets.load("gbsg2").rename(columns={"cens": "status"}).assign(start=0)
    model = as_in_r.likboost("Surv(time, status) ~ pnodes + age", data, family=mb.CoxPH(), mandatory="pnodes", mstop=0)
    cox, x = plain.Cox(data, np.ones(len(data))), data.pnodes.to_numpy(float)
    score, information = cox.derivatives(0 * x)
    full = x @ score / (x @ information @ x)
    assert cox.deviance(full * x) > cox.deviance(0 * x) > 2 * model.risk[0]
    assert model.coef()["pnodes"] == pytest.approx(full / 2)


@pytest.mark.parametrize("penalty", [None, 50])
def test_cox_splines_are_centred(penalty):
    model = as_in_r.likboost("Surv(time, event) ~ bbs(x) + a", DATA, family=mb.CoxPH(), weights="w", penalty=penalty)
    assert DATA.w @ model.fitted() == pytest.approx(0, abs=1e-9)


@pytest.mark.parametrize("term", ["g", "bols(g)"])
def test_what_the_strata_absorb_gets_no_coefficient(term):
    model = as_in_r.likboost(f"Surv(time, event) ~ {term} + strata(g)", DATA, family=mb.CoxPH(), nu=1)
    assert_allclose(model.coef(), 0, atol=1e-10)
