"""Partial likelihoods against their dense definition and statsmodels."""

import itertools
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax
from statsmodels.duration.hazard_regression import PHReg

import mboost_py as mb
from mboost_py.data.values import Factor
from mboost_py.families.risk_sets import RiskSets, Times
from support import as_in_r
from support.risk_sets import negative_loglik, survival_data, terms

OPTIONS = [
    dict(zip(("entry", "strata", "competing", "efron"), flags, strict=True))
    for flags in itertools.product([False, True], repeat=4)
    if not (flags[0] and flags[2])
]


def risk_sets(data, w, entry, strata, competing, efron):
    times = Times(
        data["start"].to_numpy() if entry else None,
        data["time"].to_numpy(),
        data["event"].to_numpy(float),
        (data["status"] == 2).to_numpy() if competing else None,
        Factor(pd.factorize(data["g"])[0], tuple("abc")) if strata else None,
        efron,
    )
    return RiskSets(times, w)


@pytest.mark.parametrize("options", OPTIONS, ids=lambda options: "-".join(k for k, v in options.items() if v))
@pytest.mark.parametrize("spread", [1, 1000])
def test_sums_equal_their_definition(options, spread):
    data = survival_data(70)
    f, w, x = spread * data["x"].to_numpy(), data["w"].to_numpy() * 0.7, data[["x", "z"]].to_numpy()
    sets = risk_sets(data, w, **options)
    with np.errstate(divide="ignore"):
        shares = [(u, softmax(f + np.log(w * counts))) for u, counts in terms(data, w, **options)]
    sums = sets.at(f)
    assert sums.risk == pytest.approx(negative_loglik(data, f, w, **options), rel=1e-12)
    np.testing.assert_allclose(sums.expected[w > 0] * w[w > 0], sum(u * p for u, p in shares)[w > 0], atol=1e-10)
    means = sets.term_means(sums, x)
    want = sum(u * np.outer(p @ x, p @ x) for u, p in shares)
    np.testing.assert_allclose((means.T * sets.term_weights) @ means, want, rtol=1e-9)


@pytest.mark.parametrize("entry", [False, True])
@pytest.mark.parametrize("strata", [False, True])
def test_long_runs_reach_phreg(entry, strata):
    data = survival_data(200)
    data["start"] += 0.01 * (data["start"] > 0)  # PHReg counts a row at its time of entry, and R does not
    formula = f"Surv({'start, ' * entry}time, event) ~ x + z{' + strata(g)' * strata}"
    model = as_in_r.glmboost(formula, data, family=mb.CoxPH(), mstop=600, nu=0.5)
    options = {"entry": data["start"].to_numpy() if entry else None, "strata": data["g"].to_numpy() if strata else None}
    want = PHReg(data["time"], data[["x", "z"]], data["event"], ties="efron", **options).fit()
    np.testing.assert_allclose(model.coef()[["x", "z"]], want.params, rtol=1e-6)
    assert model.risk[-1] == pytest.approx(-want.llf)


def test_splitting_the_follow_up_changes_nothing():
    data = survival_data()
    halves = pd.concat([data.assign(start=0.0, time=data["time"] / 2, event=0), data.assign(start=data["time"] / 2)])
    whole = as_in_r.glmboost("Surv(time, event) ~ x + z", data, family="coxph", mstop=2000, nu=1)
    split = as_in_r.glmboost("Surv(start, time, event) ~ x + z", halves, family="coxph", mstop=2000, nu=1)
    np.testing.assert_allclose(split.coef()[["x", "z"]], whole.coef()[["x", "z"]], rtol=1e-6)


def test_the_risk_uses_fractional_weights():
    data = mb.datasets.load("gbsg2")
    w = np.resize([0.9, 1.1], len(data))
    model = as_in_r.glmboost("Surv(time, cens) ~ age", data, family=mb.CoxPH("breslow"), weights=w, mstop=0)
    assert model.risk[0] == pytest.approx(negative_loglik(data.assign(status=data["cens"], start=0), 0 * w, w))


def test_without_censoring_fine_gray_is_cox_with_competing_failures_censored_last():
    data = survival_data().query("status > 0")
    moved = data.assign(time=data["time"].where(data["status"] == 1, 99))
    fine_gray = as_in_r.gamboost("Surv(time, status) ~ x + z", data, family=mb.FineGray(1))
    cox = as_in_r.gamboost("Surv(time, event) ~ x + z", moved, family=mb.CoxPH("breslow"))
    np.testing.assert_allclose(fine_gray.fitted(), cox.fitted(), atol=1e-10)
    np.testing.assert_allclose(fine_gray.cumulative_incidence(data[:5]), 1 - cox.survival(data[:5]), atol=1e-10)


def test_a_cause_can_be_named():
    data = survival_data()
    named = data.assign(status=pd.Categorical.from_codes(data["status"], ["none", "relapse", "death"]))
    by_name = as_in_r.glmboost("Surv(time, status) ~ x", named, family=mb.FineGray("death"))
    np.testing.assert_array_equal(
        by_name.risk, as_in_r.glmboost("Surv(time, status) ~ x", data, family=mb.FineGray(2)).risk
    )
    with pytest.raises(mb.DataError, match="which of .* is censoring"):
        as_in_r.glmboost("Surv(time, status) ~ x", named.astype({"status": str}), family=mb.FineGray("death"))


def test_leave_one_out_uses_the_difference_of_likelihoods():
    data = survival_data(25)
    model = as_in_r.glmboost("Surv(time, event) ~ x + z", data, family=mb.CoxPH("breslow"), mstop=300, center=False)
    folds = 1 - np.eye(25)
    risk = mb.cvrisk(model, folds).risk
    for i in (0, 7):
        f = as_in_r.glmboost(model.formula, data, family=model.family, mstop=300, weights=folds[i], center=False)
        f = f.fitted().to_numpy()
        want = negative_loglik(data, f, np.ones(25)) - negative_loglik(data, f, folds[i])
        assert risk.iloc[i, -1] == pytest.approx(want)


@pytest.mark.parametrize(
    "formula, family, message",
    [
        ("time ~ x", mb.CoxPH(), "needs a response such as Surv"),
        ("Surv(time, status) ~ x", mb.CoxPH(), "FineGray"),
        ("Surv(time, 0 * event) ~ x", mb.CoxPH(), "no event"),
        ("Surv(-time, event) ~ x", mb.CoxPH(), "times of 0 or more"),
        ("Surv(time, start, event) ~ x", mb.CoxPH(), "stop time after"),
        ("Surv(time, status) ~ x", mb.FineGray(3), "not a cause of failure"),
        ("Surv(time, status) ~ x", mb.FineGray(0), "not a cause of failure"),
        ("time ~ x + strata(g)", mb.Gaussian(), "applies only to Cox"),
    ],
)
def test_unsuitable_responses_are_refused(formula, family, message):
    with pytest.raises(mb.DataError, match=message):
        as_in_r.glmboost(formula, survival_data(), family=family)


def test_memory_grows_with_the_rows():
    data = survival_data(100_000, ties=False)
    as_in_r.glmboost("Surv(time, event) ~ x", data[:50], family=mb.CoxPH(), mstop=1)
    tracemalloc.start()
    as_in_r.glmboost("Surv(start, time, event) ~ x + z + strata(g)", data, family=mb.CoxPH(), mstop=3)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1500 * len(data)
