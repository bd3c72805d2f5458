"""Boosting that is never stopped ends at the maximum-likelihood fit."""

import numpy as np
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf

import mboost_py as mb
from support import as_in_r


def assert_same_coefficients(model, converged):
    np.testing.assert_allclose(model.coef(), converged.params[model.coef().index], rtol=1e-6)


@pytest.mark.parametrize("weighted", [False, True])
def test_least_squares(weighted):
    data, formula = mb.datasets.load("birthwt"), "bwt ~ age + lwt + race * smoke"
    w = np.random.default_rng(0).exponential(size=len(data)) ** weighted
    model = as_in_r.glmboost(formula, data, weights=w, mstop=5000, nu=0.5)
    assert_same_coefficients(model, smf.wls(formula, data, weights=w).fit())


@pytest.mark.parametrize("type", ["adaboost", "glm"])
def test_logistic_regression(type):
    data = mb.datasets.load("birthwt").assign(small=lambda d: (d.bwt < 2500).astype(int))
    formula = "small ~ age + lwt + race + smoke"
    model = as_in_r.glmboost(formula, data, family=mb.Binomial(type=type), mstop=3000, nu=1)
    assert_same_coefficients(model, smf.glm(formula, data, family=sm.families.Binomial()).fit())


def test_poisson_regression_with_an_offset():
    data = mb.datasets.load("quine").assign(exposure=lambda d: np.log(1 + d.index % 5))
    formula = "Days ~ Eth + Sex + Age"
    model = as_in_r.glmboost(formula, data, family="poisson", offset="exposure", mstop=3000, nu=0.02)
    assert_same_coefficients(model, smf.glm(formula, data, family=sm.families.Poisson(), offset=data.exposure).fit())


def test_an_additive_model_of_lines():
    data = mb.datasets.load("birthwt")
    model = as_in_r.gamboost("bwt ~ bols(age) + bols(lwt) + bols(race)", data, mstop=2000)
    np.testing.assert_allclose(model.fitted(), smf.ols("bwt ~ age + lwt + race", data).fit().fittedvalues, rtol=1e-8)
