"""Nuisance parameters reach the values that the data have."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import special

import mboost_py as mb
from mboost_py.families.dispersion import digamma_gap, log_gamma_ratio, trigamma_gap

N = 1000


def fit(y, family, x):
    return mb.glmboost("y ~ x", {"x": x, "y": y}, family=family, mstop=200, nu="auto")


@pytest.mark.parametrize("shape", [2500, 1e7])
def test_a_precise_gamma_response(shape):
    rng = np.random.default_rng(0)
    x = rng.normal(size=N)
    model = fit(rng.gamma(shape, np.exp(0.1 * x) / shape), mb.GammaReg(), x)
    assert model.nuisance == pytest.approx(shape, rel=0.15)


@pytest.mark.parametrize("size", [500, 1e7])
@pytest.mark.parametrize(("family", "power"), [(mb.NBinomial(), 1), (mb.Hurdle(), -1)], ids=str)
def test_large_counts_with_little_extra_spread(family, power, size):
    rng = np.random.default_rng(0)
    x = rng.normal(size=N)
    model = fit(rng.poisson(rng.gamma(size, 10 * np.exp(0.1 * x))), family, x)
    assert model.nuisance**power == pytest.approx(size, rel=0.15)


def test_a_precise_share():
    rng = np.random.default_rng(0)
    x = rng.normal(size=N)
    t = np.arcsinh(rng.standard_t(6, N) / np.sqrt(6))  # its density is proportional to cosh(t) ** -6
    y = special.expit(2 * np.arcsinh(np.sqrt(1e-3) * np.sinh(t)) - 0.1 * x)
    shape, rho = fit(y, mb.RCG(), x).nuisance
    assert [shape, 1 - rho] == pytest.approx([3, 1e-3], rel=0.3)


@pytest.mark.parametrize("a", [0.3, 999.0, 1000.0, 1e5, 1e10])
def test_differences_of_gamma_functions_are_finite_sums(a):
    steps, k = a + np.arange(40), np.arange(1.0, 41)
    assert_allclose(log_gamma_ratio(a, k), np.cumsum(np.log(steps)), rtol=1e-11)
    assert_allclose(digamma_gap(a, k), np.cumsum(1 / steps), rtol=1e-11)
    assert_allclose(trigamma_gap(a, k), -np.cumsum(steps**-2), rtol=1e-11)


def test_hurdle_predicts_the_mean_of_its_response(tmp_path):
    rng = np.random.default_rng(0)
    x = rng.normal(size=3 * N)
    y = rng.negative_binomial(2, 2 / (2 + np.exp(-0.5 + 0.3 * x)))
    model = fit(y[y > 0], mb.Hurdle(), x[y > 0])
    model.save(tmp_path / "model")
    mu = np.exp(-0.5 + 0.3 * np.array([-1, 0, 1]))
    for each in (model, mb.load(tmp_path / "model")):
        assert_allclose(each.predict({"x": [-1, 0, 1]}, "response"), mu / (1 - (1 + mu / 2) ** -2), rtol=0.05)
    assert model.family.mean(np.array([-900.0]), np.array([0.5])) == pytest.approx(1)
