import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import integrate, optimize, special, stats

import mboost_py as mb
from support import as_in_r
from support.recorded import load_value


@pytest.fixture(scope="module")
def data():
    rng = np.random.default_rng(2)
    frame = pd.DataFrame(rng.normal(size=(400, 2)), columns=["a", "b"])
    # Sums of squares of correlated normals are gamma variables, here of shape 1 and correlation 0.64.
    first, second = (rng.multivariate_normal([0, 0], [[1, 0.8], [0.8, 1]], (400, 2)) ** 2).sum(axis=1).T
    return frame.assign(
        y=rng.gamma(3, np.exp(0.5 * frame.a - 0.3 * frame.b)), ratio=first / (first + np.exp(0.7 * frame.a) * second)
    )


def rcg_log_density(y, f, shape, rho):
    a = 1 + np.expm1(f) * y
    q = a**2 - 4 * rho * np.exp(f) * y * (1 - y)
    constant = shape * (f + np.log(1 - rho)) - special.betaln(shape, shape)
    return constant + np.log(a) + (shape - 1) * np.log(y * (1 - y)) - (shape + 0.5) * np.log(q)


def test_gamma_reaches_the_glm(data):
    model = as_in_r.glmboost("y ~ a + b", data, family="gammareg", mstop=200, nu=0.2)
    family = sm.families.Gamma(sm.families.links.Log())
    want = sm.GLM(data.y, sm.add_constant(data[["a", "b"]]), family).fit(tol=1e-13)
    shape = optimize.minimize_scalar(lambda s: -stats.gamma.logpdf(data.y, s, scale=want.mu / s).sum(), (2, 3))
    np.testing.assert_allclose([*model.coef(), model.nuisance], [*want.params, shape.x], atol=1e-6)
    assert model.risk[-1] == pytest.approx(shape.fun - np.log(data.y).sum())


def test_gamma_starts_below_zero_for_a_small_response():
    bodyfat = mb.datasets.load("bodyfat")
    model = as_in_r.glmboost("I(DEXfat / 100) ~ age", bodyfat, family="gammareg", mstop=0)
    assert model.start == pytest.approx(-1.178, abs=5e-4)
    w = np.arange(len(bodyfat)) % 3
    model = as_in_r.glmboost("DEXfat ~ age", bodyfat, family="gammareg", mstop=0, weights=w)
    assert model.start == pytest.approx(np.log(np.average(bodyfat.DEXfat, weights=w)))


def test_the_shape_is_capped_only_on_request():
    bodyfat = mb.datasets.load("bodyfat")
    with pytest.warns(mb.BoostWarning, match="shape of GammaReg.*upper bound, 100"):
        assert as_in_r.glmboost("DEXfat ~ .", bodyfat, family=mb.GammaReg((0, 100)), nu=0.005).nuisance == 100
    wide = as_in_r.glmboost("DEXfat ~ .", bodyfat, family=mb.GammaReg(), nu=0.005)
    assert wide.nuisance == pytest.approx(load_value("gamma-shape"), abs=0.05)


def test_rcg_reaches_the_maximum_likelihood(data):
    model = as_in_r.glmboost("ratio ~ a", data, family="rcg", mstop=100, nu=0.5)
    want = optimize.minimize(
        lambda p: -rcg_log_density(data.ratio.to_numpy(), p[0] + p[1] * data.a.to_numpy(), p[2], p[3]).sum(),
        [0, 0.7, 1, 0.64],
        method="Nelder-Mead",
        options={"xatol": 1e-8, "fatol": 1e-11, "maxiter": 2000},
    )
    np.testing.assert_allclose([*model.coef(), *model.nuisance], want.x, atol=1e-5)
    assert model.risk[-1] == pytest.approx(want.fun, rel=1e-10)


def test_rcg_reports_a_bound(data):
    with pytest.warns(mb.BoostWarning, match="the correlation is 0.001"):
        as_in_r.glmboost("I(0.5 + sign(b) / 10) ~ a", data, family="rcg", mstop=1)


@pytest.mark.parametrize("shape, rho", [(1, 0.2), (1.5, 0.99), (100, 0.9), (4, 0.001)])
def test_rcg_mean_is_the_integral(shape, rho):
    def mean(f):
        moment = lambda y: y * np.exp(rcg_log_density(y, f, shape, rho))  # noqa: E731
        return integrate.quad(moment, 0, 1, points=[special.expit(-f)], limit=200)[0]

    f = np.array([-2, 0, 0.5, 3])
    np.testing.assert_allclose(mb.RCG().mean(f, np.array([shape, rho])), [mean(value) for value in f], atol=1e-8)


@pytest.mark.parametrize("shape", [0.001, 0.05, 0.5])
def test_rcg_mean_with_mass_at_the_ends(shape):
    # Without correlation, the ratio is a transformed beta variable.
    def mean(f):
        return integrate.quad(
            lambda z: stats.logistic.pdf(z) * special.betainc(shape, shape, special.expit(-z - f)), -30, 30
        )[0]

    f = np.array([0.0, 2.0])
    np.testing.assert_allclose(mb.RCG().mean(f, np.array([shape, 0])), [mean(value) for value in f], atol=1e-8)


@pytest.mark.parametrize("family, value", [("GammaReg", 0), ("GammaReg", -1), ("RCG", 0), ("RCG", 1)])
def test_other_responses_are_refused(family, value):
    with pytest.raises(mb.DataError, match=f"{family}.* needs .*'share'"):
        as_in_r.glmboost("share ~ x", {"share": [0.1, 0.4, value], "x": [1, 2, 3]}, family=family)
