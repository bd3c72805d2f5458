import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy import stats
from statsmodels.genmod import families
from statsmodels.genmod.families import links

import mboost_py as mb
from mboost_py.families.glm import GLM, from_statsmodels
from support import as_in_r

NONE = np.empty(0)
CASES = [
    ("size", families.Gaussian(links.Log())),
    ("size", families.Gaussian(links.InversePower())),
    ("size", families.Gamma()),
    ("size", families.Gamma(links.Log())),
    ("size", families.Gamma(links.Identity())),
    ("size", families.InverseGaussian()),
    ("size", families.Tweedie(links.Power(0.3), var_power=2.5)),
    ("count", families.Tweedie(var_power=1.5)),
    ("count", families.Poisson(links.Sqrt())),
    ("count", families.NegativeBinomial(alpha=0.4)),
    ("count", families.NegativeBinomial(links.NegativeBinomial(0.4), alpha=0.4)),
    ("event", families.Binomial(links.Identity())),
    ("hits + misses", families.Binomial(links.LogC())),
]
pytestmark = pytest.mark.filterwarnings("ignore::statsmodels.tools.sm_exceptions.DomainWarning")


@pytest.fixture(scope="module")
def data():
    rng = np.random.default_rng(0)
    x, z = rng.uniform(-1, 1, (2, 300))
    mu = np.exp(0.4 + 0.3 * x - 0.1 * z)
    hits = rng.binomial(4, mu / 4)
    responses = {"size": rng.gamma(8, mu / 8), "count": rng.poisson(mu), "event": rng.binomial(1, mu / 4)}
    return pd.DataFrame(
        {"x": x, "z": z, "known": rng.uniform(0, 0.05, 300), "hits": hits, "misses": 4 - hits, **responses}
    )


@pytest.mark.parametrize(("response", "family"), CASES, ids=[repr(from_statsmodels(family)) for _, family in CASES])
def test_long_runs_reach_the_glm(data, response, family):
    ours = "cbind(hits, misses)" if "+" in response else response
    model = as_in_r.glmboost(f"{ours} ~ x + z", data, family=family, offset="known", mstop=400, nu=0.5)
    glm, empty = (
        smf.glm(f"{response} ~ {terms}", data, family=family, offset=data["known"]).fit(tol=1e-13)
        for terms in ("x + z", "1")
    )
    np.testing.assert_allclose(model.coef(), glm.params, atol=1e-4)
    np.testing.assert_allclose(model.fitted("response"), glm.fittedvalues, rtol=1e-3)
    assert model.risk[-1] == pytest.approx(glm.deviance / 2)
    assert model.start == pytest.approx(empty.params.iloc[0], abs=1e-6)


def test_information_is_the_weight_of_iterated_least_squares(data):
    family, f = families.Gamma(links.Identity()), data["x"].to_numpy() + 2
    ours = from_statsmodels(family)
    score, information = ours.scoring(ours.read(data["size"].to_numpy(), "size").y, f)
    np.testing.assert_allclose([score, information], [(data["size"] - f) / f**2, family.weights(f)])


@pytest.mark.parametrize(
    ("theirs", "ours"),
    [
        (families.Gaussian(), mb.Gaussian()),
        (families.Poisson(), mb.Poisson()),
        (families.Binomial(), mb.Binomial("glm")),
        (families.Binomial(links.Cauchy()), mb.Binomial("glm", "cauchit")),
        (families.Binomial(links.CDFLink()), mb.Binomial("glm", "probit")),
        (families.Binomial(links.CDFLink(stats.t(3))), mb.Binomial("glm", "t", 3)),
        (families.Tweedie(var_power=1.2), GLM("Tweedie", "Log", 1.2)),
    ],
)
def test_our_own_families_are_used_where_they_are_the_same(theirs, ours):
    assert from_statsmodels(theirs) == ours


@pytest.mark.parametrize("family", [families.Gamma(), families.Poisson(links.Sqrt()), families.InverseGaussian()])
def test_the_risk_is_infinite_outside_the_domain_unless_the_row_has_no_weight(family):
    ours = from_statsmodels(family)
    y, f = ours.read(np.array([1.0, 2.0]), "y").y, np.array([1.0, -1.0])
    assert ours.risk(y, f, np.ones(2), NONE) == np.inf
    with np.errstate(invalid="ignore"):  # as in the engines
        assert ours.risk(y, f, np.array([1.0, 0.0]), NONE) == 0


def test_predictions_outside_the_domain_come_with_a_warning(data):
    model = as_in_r.glmboost("size ~ x", data, family=families.InverseGaussian())
    with pytest.warns(mb.BoostWarning, match="no valid mean"):
        model.predict({"x": [100.0]}, type="response")


def test_families_changed_by_the_user_are_refused():
    own_family, own_link = type("Gamma", (families.Gamma,), {}), type("Log", (links.Log,), {})
    quasi = families.Poisson()
    quasi.variance = families.varfuncs.mu_squared
    shifted = families.Binomial(links.CDFLink(stats.norm(1)))
    for family in (own_family(), families.Poisson(own_link()), quasi, shifted):
        with pytest.raises(ValueError, match=r"Family\(\)"):
            from_statsmodels(family)
    with pytest.raises(ValueError, match="link cannot be"):
        GLM("Gamma", "np")


@pytest.mark.parametrize(
    ("response", "family", "message"),
    [
        ("count", families.Gamma(), "Gamma.*positive numbers"),
        ("count", families.Tweedie(var_power=2), "Tweedie.*positive numbers"),
        ("z", families.Tweedie(var_power=1.5), "Tweedie.*numbers from 0"),
        ("I(-size)", families.NegativeBinomial(alpha=1), "NegativeBinomial.*from 0"),
        ("I(-size)", families.Gaussian(links.Log()), "Gaussian.*cannot start"),
        ("I(0 * count)", families.Tweedie(var_power=1.5), "Tweedie.*cannot start"),
    ],
)
def test_unsuitable_responses_are_refused(data, response, family, message):
    with pytest.raises(mb.DataError, match=message):
        as_in_r.glmboost(f"{response} ~ x", data, family=family)
