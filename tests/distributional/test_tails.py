"""Far tails keep their digits."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.integrate import quad

import mboost_py as mb


def law_of(family, *theta):
    return family().law(np.array(theta, float)[:, None])


def test_the_log_logistic():
    law, x = law_of(mb.LogLogLSS, 0, 0.1), np.array([100, 1e40])
    assert_allclose(law.sf(x[:1]), 1e-20)
    assert_allclose(law.logsf(x), -10 * np.log(x))
    assert_allclose(law.logpdf(x), np.log(10) - 11 * np.log(x))
    assert_allclose(law.logpdf(1 / x), np.log(10) - 9 * np.log(x))


@pytest.mark.parametrize(
    ("family", "theta", "low", "high"),
    [
        (mb.LogLogLSS, (0, 0.1), 1e-3, 1e3),
        (mb.WeibullLSS, (0, 0.5), 1e-12, 9),
        (mb.LogNormalLSS, (0, 0.5), 1e-3, 1e3),
        (mb.GammaLSS, (1, 4), 1e-7, 20),
        (mb.BCCG, (1, 0.5, 2), 1e-10, 4),
        (mb.BCCG, (1, 0.5, -2), 0.25, 1e10),
        (mb.BCT, (1, 0.5, 2, 5), 1e-10, 1e3),
        (mb.BCT, (1, 0.5, -2, 5), 1e-3, 1e10),
    ],
)
def test_a_tail_is_the_integral_of_the_density(family, theta, low, high):
    law = law_of(family, *theta)

    def mass(x, way):
        def density(u):
            return np.exp(law.logpdf(np.exp([u]))[0] + u)

        return abs(quad(density, np.log(x), np.log(x) + way * 10, epsabs=0, epsrel=1e-7)[0])

    assert_allclose([law.cdf(np.array([low]))[0], law.sf(np.array([high]))[0]], [mass(low, -1), mass(high, 1)], 1e-5)
