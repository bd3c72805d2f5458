"""autoboost gives the right level: totals, shares, quantiles and rates."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy import stats
from scipy.special import softmax

import mboost_py as mb
from support.recorded import ignoring_boost_warnings


def columns(n, seed=0):
    return pd.DataFrame(np.random.default_rng(seed).normal(size=(n, 3)), columns=list("abc"))


@pytest.mark.parametrize("label", ["a rare one", "the rare one"])
@pytest.mark.parametrize("cases", [1, 3])
def test_a_rare_class_keeps_its_share_whatever_it_is_called(label, cases):
    rows, rng = columns(500), np.random.default_rng(1)
    y = np.array(list("mno"), object)[(2 * rows.to_numpy() + rng.gumbel(size=(500, 3))).argmax(axis=1)]
    y[:cases] = label
    model = mb.autoboost("y ~ .", rows.assign(y=y))
    assert_allclose(model.fitted("response").mean(), pd.Series(y).value_counts(normalize=True).sort_index(), rtol=1e-4)
    assert model.fitted("response")[label].max() < 0.1
    assert model.predict(columns(1000, 2), "response")[label].median() == pytest.approx(cases / 500, rel=0.5)


@pytest.mark.parametrize("family", ["binomial", "poisson", "coxph"])
@pytest.mark.parametrize("events", [1, 2, 3])
def test_a_few_events_give_no_certainty(family, events):
    for seed in range(3):
        rows = columns(400, seed).assign(y=1 * (np.arange(400) < events), t=np.arange(400) * 37 % 400 + 1)
        formula = f"{'Surv(t, y)' if family == 'coxph' else 'y'} ~ a + b + c"
        link = mb.autoboost(formula, rows, family=family).fitted()
        assert softmax(link).max() < (1.001 / 400 if events == 1 else 0.15)  # one row's share of all expected events


def test_events_of_one_group_teach_nothing():
    rows = columns(200).assign(y=np.arange(200) < 8)
    model = mb.autoboost("y ~ .", rows, groups=np.arange(200) // 10)
    assert_allclose(model.fitted("response"), 0.04)


@pytest.mark.parametrize("family", [sm.families.Tweedie(var_power=1.5), "gammareg", "poisson", "nbinomial"])
def test_the_predicted_total_is_the_observed_one(family):
    rows, rng = columns(2000), np.random.default_rng(1)
    y = np.ceil(np.exp(rows["a"] / 2 + rng.normal(size=2000) * 1.5))
    w = rng.uniform(0.1, 1, 2000)
    with ignoring_boost_warnings():
        model = mb.autoboost("y ~ .", rows.assign(y=y), family=family, weights=w)
    assert w @ model.fitted("response") == pytest.approx(w @ y)


def test_the_predicted_successes_are_the_observed_ones():
    rows, trials = columns(300), np.resize([1, 2, 30], 300)
    hits = np.random.default_rng(1).binomial(trials, stats.norm.cdf(rows["a"] - 1))
    model = mb.autoboost("cbind(hits, misses) ~ a", rows.assign(hits=hits, misses=trials - hits))
    assert trials @ model.fitted("response") == pytest.approx(hits.sum())


def test_shares_of_classes_and_quantiles_are_those_of_the_weighted_rows():
    rows = columns(300).assign(y=lambda d: d["a"] + d["b"], w=lambda d: np.exp(d["b"] / 2))
    shares, label = rows["w"] / rows["w"].sum(), pd.cut(rows["y"], [-9, -1, 1, 9], labels=list("mno")).astype(str)
    model = mb.autoboost("y ~ a", rows.assign(y=label), weights="w")
    assert_allclose(shares @ model.fitted("response"), shares.groupby(label).sum(), rtol=1e-4)
    model = mb.autoboost("y ~ a", rows, family=mb.QuantReg(0.7), weights="w")
    assert shares @ (rows["y"] < model.fitted()) == pytest.approx(0.7, abs=shares.max())


def test_a_few_huge_amounts_do_not_move_all_others():
    rows = columns(1000)
    truth = 4 * rows["a"]
    y = np.random.default_rng(1).gamma(5, np.exp(truth) / 5)
    with pytest.warns(mb.BoostWarning, match="almost determines"):
        model = mb.autoboost("y ~ a", rows.assign(y=y), family="gammareg")
    assert abs((model.fitted() - truth).median()) < 0.1


@pytest.mark.parametrize("family", [mb.QuantReg(0.5), mb.QuantReg(0.8), mb.QuantReg(0.2), mb.Laplace()], ids=str)
def test_a_quantile_reaches_the_rows_that_are_not_zero(family):
    rng = np.random.default_rng(0)
    x = rng.random(1500)
    y = np.where(x > 0.85, rng.normal(10, 1, 1500), 0)
    with ignoring_boost_warnings():
        predicted = mb.autoboost("y ~ x", {"x": x, "y": y}, family=family).predict({"x": [0.3, 0.93]})
    assert predicted.tolist() == pytest.approx([0, np.quantile(y[x > 0.85], family.quantile)], abs=0.4)


@pytest.mark.parametrize(
    ("written", "offset"), [("+ offset(log(years))", None), ("+ offset(logged)", None), ("", "logged")]
)
def test_counts_with_an_exposure_are_poisson(written, offset):
    rng = np.random.default_rng(1)
    rows = columns(2000).assign(years=rng.uniform(0.1, 5, 2000)).eval("logged = log(years)")
    rows["n"] = rng.poisson(rows["years"] * np.exp(rows["a"] - 1))
    model = mb.autoboost(f"n ~ a {written}", rows, offset=offset)
    assert model.family == mb.Poisson()
    new = {"a": [0, 0], "years": [1, 4], "logged": np.log([1, 4])}
    assert model.predict(new, "response").tolist() == pytest.approx(np.exp(-1) * np.array([1, 4]), rel=0.15)


def test_whole_numbers_with_an_offset_on_their_own_scale_are_not():
    rows = columns(300).assign(before=lambda d: (50 + 10 * d["b"]).round())
    rows["after"] = (rows["before"] + 3 * rows["a"] + rows["c"]).round()
    assert mb.autoboost("after ~ a + offset(before)", rows).family == mb.Gaussian()


@pytest.mark.parametrize("origin", [0, 1000])
def test_values_that_differ_by_rounding_error_are_one_value(origin):
    rng = np.random.default_rng(0)
    x = (origin + rng.integers(50, size=2000) * 0.1 + rng.integers(50, size=2000) * 0.1) - origin
    y = np.sin(x) + rng.normal(size=2000)
    assert_allclose(*(mb.autoboost("y ~ x", {"x": each, "y": y}).fitted() for each in (x, x.round(6))), atol=1e-6)
