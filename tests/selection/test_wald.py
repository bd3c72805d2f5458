"""The tests and bands of infer, against their definitions and against known distributions."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy import stats
from statsmodels.stats import multivariate

import mboost_py as mb
from mboost_py.inference import wald
from support import as_in_r
from support.families import simulated


def test_a_fraction_of_a_df_gives_woods_quadratic_form():
    """Its matrix makes the statistic's mean the df, and its variance twice that, as a chi-square has them."""
    z, variances, mixed = np.array([1.0, 2, -1.5, 3]), np.array([9.0, 4, 2, 1]), np.sqrt(0.3 * 0.7 / 2)
    forms = [np.array([[1, 0, 0], [0, 1, each], [0, each, 0.3]]) for each in (mixed, -mixed)]
    assert_allclose([forms[0].trace(), (forms[0] ** 2).sum()], 2.3)
    statistics = [z[:3] @ form @ z[:3] for form in forms]
    got = wald.of_curve(z * np.sqrt(variances), np.diag(variances), np.eye(4), 2.3, stats.chi2.sf)
    assert_allclose(got, [2.3, np.mean(statistics), stats.chi2.sf(statistics, 2.3).mean()])


@pytest.mark.parametrize("p", [0.1, 0.01])
def test_a_term_that_is_wholly_penalised_has_the_tail_of_a_sum_of_chi_squares(p):
    df = np.array([0.6, 0.4, 0.3, 0.1, 0.05])
    statistic = np.quantile(np.random.default_rng(0).chisquare(1, (200_000, 5)) @ df, 1 - p)
    got = wald.of_variance(np.full(5, np.sqrt(statistic / 5)), np.eye(5), np.eye(5), np.diag(1 - df), stats.chi2.sf)
    assert_allclose(got, [df.sum(), statistic, p], rtol=0.06)


def test_several_coefficients_of_few_clusters_get_hotellings_test():
    theirs = multivariate.test_mvmean(np.random.default_rng(0).normal(0.6, size=(9, 3)))
    assert wald.hotelling_tail(8, theirs.t2, 3) == pytest.approx(theirs.pvalue)


def test_a_band_over_all_directions_is_scheffes():
    angle = np.linspace(0, 2 * np.pi, 12, endpoint=False)
    data = {"angle": angle, "y": np.sin(angle) + np.resize([0.5, -0.5], 12)}
    curve = mb.infer(as_in_r.gamboost("y ~ bols(sin(angle), cos(angle))", data)).curve("angle")
    ratio = np.sqrt(2 * stats.f.ppf(0.95, 2, 9)) / stats.t.ppf(0.975, 9)
    assert_allclose((curve.upper_all - curve.effect) / (curve.upper - curve.effect), ratio, rtol=0.02)


def test_a_covariate_of_the_levels_has_the_df_of_a_regression_on_their_means():
    rng, g = np.random.default_rng(0), np.repeat(np.arange(6), 20)
    x = rng.normal(size=6)[g]
    data = {"g": pd.Categorical(g), "x": x, "y": x + 2 * rng.normal(size=6)[g] + rng.normal(size=120)}
    line = mb.infer(as_in_r.gamboost("y ~ bols(x) + brandom(g)", data, mstop=5)).table.loc["x"]
    assert (line.upper - line.estimate) / line.se == pytest.approx(stats.t.ppf(0.975, 6 - 2), rel=0.01)


def test_the_errors_of_a_cox_model_are_divided_by_one_less_the_leverage():
    data = simulated(40)
    theirs = sm.PHReg(data.time, data[["x"]], data.event).fit()
    before = (data.time.to_numpy()[:, None] >= data.time.to_numpy()) * data.event.to_numpy()  # at risk, by event
    chances = before * np.exp(data.x * theirs.params[0]).to_numpy()[:, None]
    chances = chances[:, data.event == 1] / chances[:, data.event == 1].sum(axis=0)
    x, variance = data.x.to_numpy(), theirs.bse[0] ** 2
    scores = ((np.eye(40)[:, data.event == 1] - chances) * (x[:, None] - x @ chances)).sum(axis=1)
    expected = chances.sum(axis=1)
    leverage = variance * expected * (x - np.average(x, weights=expected)) ** 2
    result = mb.infer(as_in_r.glmboost("Surv(time, event) ~ x", data, family="coxph", mstop=5))
    assert result.table.se["x"] == pytest.approx(variance * np.linalg.norm(scores / (1 - leverage)), rel=1e-5)
