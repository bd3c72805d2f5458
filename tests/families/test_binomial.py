import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from scipy import integrate, stats

import mboost_py as mb
from mboost_py.families.links import Student
from support import as_in_r

L = sm.families.links
LINKS = {
    mb.Binomial("glm"): L.Logit(),
    mb.Binomial(link="probit"): L.Probit(),
    mb.Binomial(link="norm"): L.Probit(),
    mb.Binomial(link="cloglog"): L.CLogLog(),
    mb.Binomial(link="loglog"): L.LogLog(),
    mb.Binomial(link="cauchit"): L.Cauchy(),
    mb.Binomial(link="t", df=4): L.CDFLink(stats.t(4)),
    mb.Binomial(link="log"): L.Log(),
}
NONE = np.empty(0)
each_link = pytest.mark.parametrize("family", LINKS, ids=repr)
pytestmark = pytest.mark.filterwarnings("ignore::statsmodels.tools.sm_exceptions.DomainWarning")


@pytest.fixture(scope="module")
def data():
    rng = np.random.default_rng(0)
    x, z, n = rng.uniform(-1, 1, 300), rng.uniform(-1, 1, 300), rng.integers(1, 6, 300)
    p = np.exp(-1.2 + 0.6 * x - 0.2 * z)
    k = rng.binomial(n, p)
    return pd.DataFrame(
        {"x": x, "z": z, "k": k, "m": n - k, "y": rng.binomial(1, p), "known": rng.uniform(0, 0.3, 300)}
    )


def reference(family):
    return sm.families.Binomial(LINKS[family], check_link=False)


@each_link
@pytest.mark.parametrize(("ours", "theirs"), [("y", "y"), ("cbind(k, m)", "k + m")])
def test_long_runs_reach_the_glm(data, family, ours, theirs):
    glm, empty = (
        smf.glm(f"{theirs} ~ {terms}", data, family=reference(family), offset=data["known"]).fit(tol=1e-13)
        for terms in ("x + z", "1")
    )
    model = as_in_r.glmboost(f"{ours} ~ x + z", data, family=family, offset="known", mstop=500, nu=1)
    np.testing.assert_allclose(model.coef(), glm.params, atol=1e-4)
    np.testing.assert_allclose(model.fitted("response"), glm.fittedvalues, atol=1e-4)
    assert model.risk[-1] == pytest.approx(-glm.llf)
    assert model.start == pytest.approx(empty.params.iloc[0])


@each_link
@pytest.mark.parametrize("has_trials", [False, True])
def test_scoring_and_deviance_agree_with_statsmodels(data, family, has_trials):
    response = np.column_stack([data["k"], data["m"]] if has_trials else [data["y"], 1 - data["y"]]) * 1.0
    glm = sm.GLM(response, data["x"].to_numpy() - 1.1, family=reference(family))
    y, f = family.read(response if has_trials else response[:, 0], "y").y, data["x"].to_numpy() - 1.1
    mu, n = glm.family.fitted(f), response.sum(axis=1)
    score, information = family.scoring(y, f)
    np.testing.assert_allclose(information, n * glm.family.weights(mu))
    np.testing.assert_allclose(score / information, (glm.endog - mu) * glm.family.link.deriv(mu))
    np.testing.assert_allclose(score / information, family.working_residuals(y, f, n, NONE))
    np.testing.assert_allclose(family.deviance(y, f), glm.family.resid_dev(glm.endog, mu) ** 2, atol=1e-12)
    assert family.has_hat_matrix == (family.link == "logit")
    assert family.working_weights(y, f) == pytest.approx(information)


def test_the_default_type_scales_the_gradient_but_not_the_score():
    y, f, w = np.array([0.0, 1.0]), np.array([0.3, -2.0]), np.ones(2)
    p = stats.logistic.cdf(f)
    np.testing.assert_allclose(mb.Binomial().scoring(y, f), [y - p, p * (1 - p)])
    np.testing.assert_allclose(mb.Binomial().ngradient(y, f, w, NONE), 2 * (y - p) / np.log(2))


@pytest.mark.parametrize("family", [mb.Binomial(), mb.Binomial(link="t", df=500), *LINKS], ids=repr)
def test_extreme_predictors_stay_finite(family):
    f = np.array([-1e6, -800, -40] if family.link == "log" else [-1e6, -800, -40, 40, 800, 1e6])
    for y in (np.zeros(len(f)), np.ones(len(f))):
        risk, u = family.evaluate(y, f, np.ones(len(f)), NONE)
        assert np.isfinite([risk, u @ u, *family.scoring(y, f)[1], *family.mean(f, NONE)]).all()


def test_the_far_tail_of_t_agrees_with_integration():
    density = stats.t(500).logpdf
    share = integrate.quad(lambda x: np.exp(density(x) - density(200)), 200, 400)[0]
    assert Student(500).logs(np.array([-200.0]))[0] == pytest.approx(density(200) + np.log(share), rel=1e-12)


@each_link
def test_the_start_is_the_weighted_share_of_successes(data, family):
    w = np.arange(300) % 3
    model = as_in_r.glmboost("cbind(k, m) ~ x", data, family=family, weights=w, mstop=0)
    assert model.start == pytest.approx(LINKS[family](w @ data["k"] / (w @ (data["k"] + data["m"]))))
    assert model.family.type == "glm"


def test_the_class_is_the_likelier_one():
    model = as_in_r.glmboost(
        "low ~ lwt + race + smoke + ht + ui", mb.datasets.load("birthwt"), family=mb.Binomial(link="cloglog")
    )
    events = model.fitted("class").cat.codes == 1
    np.testing.assert_array_equal(events, model.fitted("response") > 0.5)
    assert events.sum() > (model.fitted() > 0).sum()


def test_a_held_out_failure_at_a_probability_of_one_has_a_large_but_finite_loss():
    risk = mb.Binomial(link="log").held_out(np.array([0.0, 1.0]), np.zeros(2), np.ones(2))
    assert risk(np.array([0.5, 0.5]), NONE) == pytest.approx(52 * np.log(2))


def test_the_log_link_keeps_probabilities_below_one():
    data = mb.datasets.load("menarche")
    model = as_in_r.glmboost("cbind(Menarche, Total - Menarche) ~ Age", data, family=mb.Binomial(link="log"))
    assert np.isfinite(model.risk).all()
    with pytest.warns(mb.BoostWarning, match="exceed 1"):
        assert model.predict({"Age": [40.0]}, type="response").item() == 1


@pytest.mark.parametrize(
    ("response", "message"),
    [
        ("cbind(k, m, y)", "two columns"),
        ("cbind(k, -m)", "whole numbers from 0"),
        ("cbind(k / 2, m)", "whole numbers from 0"),
        ("cbind(0 * k, m)", "both classes"),
        ("k", "two values"),
    ],
)
def test_unsuitable_responses_are_refused(data, response, message):
    with pytest.raises(mb.DataError, match=f"Binomial.*{message}"):
        as_in_r.glmboost(f"{response} ~ x", data, family=mb.Binomial())


@pytest.mark.parametrize(
    ("arguments", "message"), [({"link": "probt"}, "probit"), ({"link": "t"}, "df of"), ({"df": 3}, "df applies only")]
)
def test_arguments_are_checked(arguments, message):
    with pytest.raises(ValueError, match=message):
        mb.Binomial(**arguments)
