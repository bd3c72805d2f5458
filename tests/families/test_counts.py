import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import optimize, stats
from statsmodels.discrete.truncated_model import TruncatedLFNegativeBinomialP

import mboost_py as mb
from support import as_in_r


@pytest.fixture(scope="module")
def data():
    rng = np.random.default_rng(1)
    frame = pd.DataFrame(rng.normal(size=(300, 3)), columns=["a", "b", "o"])
    return frame.assign(y=rng.negative_binomial(2, 2 / (2 + np.exp(1.5 + 0.5 * frame.a - 0.3 * frame.b))))


def log_density(family, y, f, s):
    size = 1 / s if family is mb.Hurdle else s
    law = stats.nbinom(size, size / (size + np.exp(f)))
    return law.logpmf(y) - (law.logsf(0) if family is mb.Hurdle else 0)


@pytest.mark.parametrize(
    "family, reference, power", [(mb.NBinomial, sm.NegativeBinomial, -1), (mb.Hurdle, TruncatedLFNegativeBinomialP, 1)]
)
def test_long_runs_reach_the_maximum_likelihood(data, family, reference, power):
    data = data[data.y > 0] if family is mb.Hurdle else data
    model = as_in_r.glmboost("y ~ a + b", data, family=family, mstop=200, nu=0.5)
    want = reference(data.y, sm.add_constant(data[["a", "b"]])).fit(disp=0, gtol=1e-7, maxiter=500)
    np.testing.assert_allclose([*model.coef(), model.nuisance**power], want.params, atol=1e-5)
    assert model.risk[-1] == pytest.approx(-want.llf, rel=1e-10)


@pytest.mark.parametrize("family", [mb.NBinomial, mb.Hurdle])
def test_start_and_nuisance_minimise_the_weighted_risk(data, family):
    data = data[data.y > 0]
    w = np.arange(len(data)) % 3
    model = as_in_r.glmboost("y ~ a + offset(o)", data, family=family, weights=w, mstop=5, resample="cases")
    start = optimize.minimize_scalar(lambda c: -w @ log_density(family, data.y, data.o + c, 1), (0, 1))
    scale = optimize.minimize_scalar(lambda t: -w @ log_density(family, data.y, model.fitted(), np.exp(t)), (-1, 1))
    np.testing.assert_allclose([model.start, np.log(model.nuisance)], [start.x, scale.x], atol=1e-6)
    assert model.risk[-1] == pytest.approx(scale.fun, rel=1e-12)


@pytest.mark.parametrize(
    "family, message, bound",
    [
        (mb.NBinomial((0, 100)), "upper bound, 100. Widen", 100),
        (mb.NBinomial(), "this is a Poisson model", 1e10),
        (mb.Hurdle(), "truncated Poisson", 1e-10),
    ],
)
def test_counts_without_overdispersion_end_on_a_bound(data, family, message, bound):
    with pytest.warns(mb.BoostWarning, match=message):
        model = as_in_r.glmboost("y ~ a", data.assign(y=np.arange(300) % 2 + 4), family=family, mstop=5)
    assert model.nuisance == bound


def test_hurdle_has_the_right_limits():
    family, f, s = mb.Hurdle(), np.array([-900.0, -900.0, 900.0]), np.array([0.5])
    y = family.read(np.array([1.0, 2.0, 1.0]), "y").y
    np.testing.assert_allclose(family.loss(y, f, s)[:2], [0, 900 - np.log(0.75)], atol=1e-10)
    np.testing.assert_allclose(family.ngradient(y, f, np.ones(3), s), [0, 1, -2], atol=1e-12)


@pytest.mark.parametrize(
    "family, value, message",
    [
        ("NBinomial", 2.7, "whole numbers"),
        ("NBinomial", -1, "whole numbers"),
        ("Hurdle", 2.7, "whole numbers"),
        ("Hurdle", 0, "positive counts"),
    ],
)
def test_other_responses_are_refused(family, value, message):
    with pytest.raises(mb.DataError, match=f"{family}.*{message}.*'visits'"):
        as_in_r.glmboost("visits ~ x", {"visits": [1, 4, value], "x": [1, 2, 3]}, family=family)


@pytest.mark.parametrize("nuirange", [5, (2, 1), (-1, 1), (0, np.inf), "wide"])
def test_a_bad_range_is_refused(nuirange):
    with pytest.raises(ValueError, match="nuirange must be"):
        mb.NBinomial(nuirange)


def test_poisson_scoring_and_deviance(data):
    family, count, f = mb.Poisson(), data.y.to_numpy(float), data.a.to_numpy()
    y, reference = family.read(count, "y").y, sm.families.Poisson()
    np.testing.assert_allclose(family.deviance(y, f), reference.resid_dev(count, np.exp(f)) ** 2, atol=1e-12)
    np.testing.assert_allclose(family.scoring(y, f), [count - np.exp(f), reference.weights(np.exp(f))])
