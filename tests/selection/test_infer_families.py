"""On real tables, infer agrees with the reference of each family."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from scipy.optimize import linprog
from statsmodels.discrete.truncated_model import TruncatedLFNegativeBinomialP

import mboost_py as mb
from mboost_py.inference.kinks import exact_change
from support import as_in_r
from support.recorded import load_value

IN_R = load_value("infer-families")
BIRTHS, QUAKES, MAMMOGRAPHY, GAMMOPATHY = map(mb.datasets.load, ["birthwt", "quakes", "mammoexp", "mgus2"])


def table(formula, data, family, function=as_in_r.glmboost, **arguments):
    return mb.infer(function(formula, data, family=family, mstop=1, **arguments)).table


def assert_agrees(ours, estimate, se):
    assert_allclose((ours.estimate.to_numpy() - np.asarray(estimate)) / np.asarray(se), 0, atol=0.1)
    assert_allclose(ours.se, se, rtol=0.25)


@pytest.mark.parametrize("kind", ["exact", "visits", "late"])
@pytest.mark.parametrize(
    ("name", "family"), [("weibull", mb.Weibull()), ("loglogistic", mb.Loglog()), ("lognormal", mb.Lognormal())]
)
def test_survival_times_as_in_survreg(kind, name, family):
    data = mb.datasets.load("gbsg2")
    left, entry = data.time // 180 * 180, 365 * (1 - np.arange(len(data)) % 2)
    data = data.assign(entry=entry, left=left.where(data.cens == 1, left.clip(1)), right=(left + 180)[data.cens == 1])
    response, rows = {
        "exact": ("Surv(time, cens)", data),
        "visits": ("Surv(left, right, type = 'interval2')", data),
        "late": ("Surv(entry, time, cens)", data[data.time > entry]),
    }[kind]
    assert_agrees(table(f"{response} ~ horTh + age + tsize", rows, family), **IN_R[kind][name])


@pytest.mark.parametrize(
    ("name", "family"), [("fine_gray", mb.FineGray("progression")), ("causes", mb.CompetingRisks())]
)
def test_competing_risks_as_in_crr_and_coxph(name, family):
    assert_agrees(table("Surv(months, status) ~ age + sex", GAMMOPATHY, family), **IN_R[name])


def test_confint_sends_competing_risks_to_infer():
    model = as_in_r.glmboost("Surv(months, status) ~ age", GAMMOPATHY, family=mb.CompetingRisks(), mstop=1)
    with pytest.raises(ValueError, match="Use infer"):
        mb.confint(model)


def test_ordered_classes_as_in_polr():
    assert_agrees(table("ME ~ PB + HIST + BSE", MAMMOGRAPHY, mb.PropOdds()), **IN_R["polr"])


def test_classes_as_in_mnlogit():
    """Ours is a sandwich. With a few very heavy mothers, the likelihood's own error for their weight is smaller."""
    theirs = smf.mnlogit("y ~ lwt + smoke", BIRTHS.assign(y=2 - BIRTHS.race.cat.codes)).fit(disp=0, cov_type="HC0")
    estimate, se = (each.to_numpy()[1:, ::-1].T.ravel() for each in (theirs.params, theirs.bse))
    assert_agrees(table("race ~ lwt + smoke", BIRTHS, mb.Multinomial()), estimate, se)


def test_positive_counts_as_in_statsmodels():
    data = mb.datasets.load("biochemists").query("art > 0")
    theirs = TruncatedLFNegativeBinomialP(data.art, sm.add_constant(data[["fem", "kid5", "ment"]]))
    theirs = theirs.fit([0.5, 0, 0, 0, 0.5], method="newton", disp=0)
    assert_agrees(table("art ~ fem + kid5 + ment", data, mb.Hurdle()), theirs.params[1:4], theirs.bse[1:4])


def test_huber_as_in_rlm():
    theirs = dict(IN_R["huber"])
    assert_agrees(table("bwt ~ age + lwt + smoke", BIRTHS, mb.Huber(theirs.pop("d"))), **theirs)
    assert_agrees(table("bwt ~ age + lwt + smoke", BIRTHS, mb.Huber()), **IN_R["huber_at_median"])


@pytest.mark.parametrize("family", [mb.Laplace(), mb.QuantReg()], ids=str)
def test_the_median_as_in_statsmodels(family):
    theirs = smf.quantreg("mag ~ stations + depth", QUAKES).fit(0.5)
    assert_agrees(table("mag ~ stations + depth", QUAKES, family), theirs.params[1:], theirs.bse[1:])


def linear_program(x, y, w, tau):
    return -linprog(-y, A_eq=x.T, b_eq=np.zeros(x.shape[1]), bounds=np.outer(w, [tau - 1, tau])).eqlin.marginals


@pytest.mark.parametrize("tau", [0.25, 0.9])
def test_other_quantiles_as_in_a_bootstrap(tau):
    """The errors of statsmodels take one density for all rows, which these do not have."""
    theirs = smf.quantreg("mag ~ stations + depth", QUAKES).fit(tau)
    samples = np.random.default_rng(0).poisson(size=(80, len(QUAKES)))
    x, y = theirs.model.exog, theirs.model.endog
    se = np.std([linear_program(x[w > 0], y[w > 0], w[w > 0], tau) for w in samples], axis=0)
    assert_agrees(table("mag ~ stations + depth", QUAKES, mb.QuantReg(tau)), theirs.params[1:], se[1:])


@pytest.mark.parametrize("family", [mb.QuantReg(), mb.Huber(), mb.Huber(1)], ids=str)
def test_a_rare_level_without_a_small_residual_has_a_sensible_error(family):
    y = np.r_[-6, -5, 5, 6, np.random.default_rng(0).normal(size=200)]
    assert 0.5 < table("y ~ rare", pd.DataFrame({"y": y, "rare": np.arange(204) < 4}), family).se.item() < 5


@pytest.mark.parametrize("tau", [0.02, 0.5, 0.9])
def test_the_exact_quantile_is_that_of_a_linear_program(tau):
    rng = np.random.default_rng(1)
    x, y, w = sm.add_constant(rng.normal(size=(200, 4))), rng.standard_cauchy(200), rng.uniform(0.1, 3, 200)
    assert_allclose(
        exact_change(x, y, w, (tau - 1, tau), np.zeros(5), np.zeros(5)), linear_program(x, y, w, tau), atol=1e-3
    )


def test_a_penalty_pulls_the_exact_median():
    """Below all nine values the loss has a slope of -9, which the penalty 3 b**2 / 2 meets at 3."""
    y, start = np.arange(10.0, 19), np.array([14.0])
    change = exact_change(np.ones((9, 1)), y - start, np.ones(9), (-1, 1), np.array([3.0]), start)
    assert_allclose(start + change, 3, rtol=1e-5)


@pytest.mark.parametrize("tau", [0.2, 0.9])
def test_expectiles_as_by_iterated_least_squares(tau):
    w = np.ones(len(QUAKES))
    for _ in range(10):
        theirs = sm.WLS(QUAKES.mag, sm.add_constant(QUAKES[["stations", "depth"]]), w).fit(cov_type="HC0")
        w = np.where(theirs.resid > 0, tau, 1 - tau)
    assert_agrees(table("mag ~ stations + depth", QUAKES, mb.ExpectReg(tau)), theirs.params[1:], theirs.bse[1:])


@pytest.mark.parametrize(
    ("name", "formula", "family"),
    [("gaulss", "mag ~ stations + depth", mb.GaussianLSS()), ("gammals", "stations ~ mag + depth", mb.GammaLSS())],
)
def test_distributions_as_in_mgcv(name, formula, family):
    assert_agrees(table(formula, QUAKES, family, as_in_r.glmboostLSS), **IN_R[name])


def test_each_parameter_has_a_forest_plot_in_its_own_units():
    figure = mb.infer(as_in_r.glmboostLSS("bwt ~ smoke", BIRTHS, mstop=1, nu="auto")).plot()
    plt.close(figure)
    assert [[text.get_text() for text in ax.get_yticklabels()] for ax in figure.axes] == [
        ["mu: smoke"],
        ["sigma: smoke"],
    ]
