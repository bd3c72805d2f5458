"""Contrasts of averaged predictions, against statsmodels, the table of the refit, and resampling."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from statsmodels.duration.survfunc import CumIncidenceRight

import mboost_py as mb
from support import as_in_r

BIRTHS, VETERAN, MGUS = map(mb.datasets.load, ("birthwt", "veteran", "mgus2"))
SMOKES, TREATED, MALE = (
    ({"smoke": 1}, {"smoke": 0}),
    ({"trt": "test"}, {"trt": "standard"}),
    ({"sex": "M"}, {"sex": "F"}),
)


def inferred(formula, rows, function=as_in_r.glmboost, **options):
    return mb.infer(function(formula, rows, **{"mstop": 1} | options))


def test_a_contrast_of_links_is_the_coefficient():
    result = inferred("bwt ~ bols(smoke) + bbs(lwt)", BIRTHS, as_in_r.gamboost, groups="age")
    assert_allclose(result.contrast(*SMOKES), result.table.loc["smoke"], rtol=1e-6)


def test_a_difference_in_risk_is_the_marginal_effect_of_statsmodels():
    want = (
        smf.logit("low ~ smoke + lwt", BIRTHS.assign(low=1 * (BIRTHS["low"] == "yes")))
        .fit(disp=0, cov_type="HC0")
        .get_margeff(dummy=True)
    )
    result = inferred("low ~ smoke + lwt", BIRTHS, family="binomial")
    got = result.contrast(*SMOKES, BIRTHS.drop(columns="smoke"))
    assert got["estimate"] == pytest.approx(want.margeff[0], rel=1e-6)
    assert got["se"] == pytest.approx(want.margeff_se[0], rel=0.04)  # HC3 is a little larger


def test_a_ratio_of_counts_is_the_rate_ratio_whatever_the_exposure():
    rows = mb.datasets.load("insurance")
    result = inferred("Claims ~ District + offset(log(Holders))", rows, family="poisson")
    got, want = result.contrast({"District": "4"}, {"District": "1"}, scale="ratio"), result.table.iloc[-1]
    assert_allclose(np.log(got[["estimate", "lower", "upper"]]), want[["estimate", "lower", "upper"]], rtol=1e-5)


def test_counts_of_cases_are_repeated_rows():
    rows = BIRTHS.assign(w=np.arange(189) % 3)
    counted = inferred("low ~ smoke * lwt", rows, family="binomial", weights="w", resample="cases")
    repeated = inferred("low ~ smoke * lwt", rows.loc[rows.index.repeat(rows["w"])], family="binomial")
    assert_allclose(counted.contrast(*SMOKES), repeated.contrast(*SMOKES), rtol=1e-4)


@pytest.mark.parametrize(
    ("family", "terms", "function"),
    [
        (mb.CoxPH(), "trt + karno + strata(prior)", mb.glmboost),
        (mb.Weibull(), "trt + karno", mb.glmboost),
        (mb.LogNormalLSS(), "trt + karno", mb.glmboostLSS),
    ],
)
def test_the_estimates_are_the_averages_of_a_converged_model(family, terms, function):
    model = function(f"Surv(time, status) ~ {terms}", VETERAN, family=family, mstop=400)
    result, arms = mb.infer(model), [VETERAN.assign(**setting) for setting in TREATED]
    survival, rmst = np.array(
        [(model.survival(arm, [90]).mean(axis=None), model.rmst(arm, 200).mean()) for arm in arms]
    ).T
    ratio = result.contrast(*TREATED, of="survival", time=90, scale="ratio")["estimate"]
    assert ratio == pytest.approx(survival[0] / survival[1], rel=1e-3)
    assert result.contrast(*TREATED, of="rmst", time=200)["estimate"] == pytest.approx(rmst[0] - rmst[1], abs=0.05)


def test_the_error_of_a_curve_includes_that_of_the_baseline():
    """Against a value at which nobody fails, the contrast is one survival probability, with Greenwood's error."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=400)
    rows = pd.DataFrame({"x": x, "t": rng.exponential(np.exp(-x))})
    got = inferred("Surv(t) ~ x", rows, family="coxph").contrast({"x": 0}, {"x": -30}, of="survival", time=0.7)
    fit = smf.phreg("t ~ x", rows).fit()
    ratios, early = np.exp(x * fit.params[0]), rows["t"][rows["t"] <= 0.7]
    totals, sums = (np.array([own[rows["t"] >= t].sum() for t in early]) for own in (ratios, ratios * x))
    se = np.exp(-(1 / totals).sum()) * np.hypot(np.linalg.norm(1 / totals), (sums / totals**2).sum() * fit.bse[0])
    assert got["se"] == pytest.approx(se, rel=0.15)


def test_the_changes_of_all_causes_and_of_survival_add_up_to_zero():
    result = inferred("Surv(months, status) ~ age + sex", MGUS[:300], family=mb.CompetingRisks())
    table = result.contrast(*MALE, of="incidence", time=120)
    assert table["estimate"].sum() == pytest.approx(-result.contrast(*MALE, of="survival", time=120)["estimate"])
    assert_allclose(result.contrast(*MALE, of="incidence", time=120, cause="death"), table.loc["death"])


@pytest.mark.parametrize("arms", [("F", "M"), (1, 2), (False, True)], ids=["text", "numbers", "flags"])
@pytest.mark.parametrize("family", [mb.CompetingRisks(), mb.FineGray("death")], ids=str)
def test_strata_beside_noise_differ_as_their_aalen_johansen_estimates(family, arms):
    rng = np.random.default_rng(0)
    rows = MGUS.assign(arm=np.where(MGUS["sex"] == "M", *arms[::-1]), noise=rng.normal(size=len(MGUS)))
    rows["months"] -= rng.uniform(0, 0.5, len(rows))  # Breslow's rule would shrink a curve with ties
    result = inferred("Surv(months, status) ~ strata(arm) + noise", rows, family=family)
    got = result.contrast({"arm": arms[1]}, {"arm": arms[0]}, of="incidence", time=120, cause="death")
    codes = rows["status"].map({"censored": 0, "death": 1, "progression": 2}).astype(int)
    with np.errstate(all="ignore"):  # statsmodels divides by 0 at the last time
        curves = [CumIncidenceRight(rows["months"][own], codes[own]) for own in (rows["arm"] == arm for arm in arms)]
    shares, errors = np.transpose([np.c_[own.cinc[0], own.cinc_se[0]][own.times <= 120][-1] for own in curves])
    assert got["estimate"] == pytest.approx(shares[1] - shares[0], abs=0.002)
    assert got["se"] == pytest.approx(np.hypot(*errors), rel=0.15)  # from 100 random draws


def test_a_contrast_of_strata_is_adjusted_and_needs_a_time():
    model = mb.glmboost("Surv(time, status) ~ strata(trt) + karno", VETERAN, family="coxph", mstop=400)
    result, (test, standard) = mb.infer(model), (model.rmst(VETERAN.assign(**arm), 200).mean() for arm in TREATED)
    assert result.contrast(*TREATED, of="rmst", time=200)["estimate"] == pytest.approx(test - standard, abs=0.05)
    with pytest.raises(ValueError, match="'trt' defines strata.*of='survival'"):
        result.contrast(*TREATED)
    with pytest.raises(mb.DataError, match="not a level"):
        result.contrast({"trt": "tset"}, TREATED[1], of="rmst", time=200)


def test_classes_have_a_row_each():
    table = inferred("ME ~ PB", mb.datasets.load("mammoexp"), family="propodds").contrast({"PB": 8}, {"PB": 7})
    assert table.index.tolist() == ["Never", "Within a Year", "Over a Year"]
    assert table["estimate"].sum() == pytest.approx(0, abs=1e-12)


def test_an_effect_that_varies_in_time_changes_sign():
    rng = np.random.default_rng(0)
    x = np.arange(600) % 2
    t = np.where(x, rng.weibull(0.6, 600), rng.weibull(1.5, 600))
    result = inferred("Surv(t) ~ tv(x)", {"x": x, "t": t}, family="coxph")
    for time in (0.2, 2):
        got = result.contrast({"x": 1}, {"x": 0}, of="survival", time=time)
        assert got["lower"] < np.exp(-(time**0.6)) - np.exp(-(time**1.5)) < got["upper"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"of": "rmst"}, "needs a time"),
        ({"time": 5}, "takes no time"),
        ({"of": "survival", "time": 5000}, "past the follow-up"),
        ({"of": "link", "scale": "ratio"}, "no meaning"),
        ({"cause": 1}, "does not refer to a single cause"),
        ({"first": {"trt": "tset"}}, "not a level"),
        ({"first": {"age": 50}}, "Name it in infer"),
        ({"first": "trt"}, "maps variables"),
    ],
)
def test_mistakes_are_named(arguments, message):
    result = mb.infer(as_in_r.glmboost("Surv(time, status) ~ trt + age", VETERAN, family="coxph", mstop=1), "trt")
    with pytest.raises(ValueError, match=message):
        result.contrast(**dict(zip(("first", "second"), TREATED, strict=True)) | arguments)
