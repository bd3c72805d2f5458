import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, stats

import mboost_py as mb
from support import as_in_r

ERRORS = {mb.Weibull: stats.gumbel_l, mb.Loglog: stats.logistic, mb.Lognormal: stats.norm}
TIMES = {
    mb.Weibull: lambda f, s: stats.weibull_min(1 / s, scale=np.exp(f)),
    mb.Loglog: lambda f, s: stats.fisk(1 / s, scale=np.exp(f)),
    mb.Lognormal: lambda f, s: stats.lognorm(s, scale=np.exp(f)),
}
FORMULA = "Surv(t, d) ~ x"
each_family = pytest.mark.parametrize("kind", ERRORS)


def simulated(kind, scale=0.7, n=150):
    rng = np.random.default_rng(1)
    x = rng.normal(size=n)
    time, end = np.exp(1 + 0.5 * x + scale * ERRORS[kind].rvs(size=(2, n), random_state=rng) + [[0], [0.7 * scale]])
    return pd.DataFrame({"x": x, "t": np.minimum(time, end), "d": time <= end, "w": rng.integers(0, 4, n)})


def scipy_risk(kind, data, f, s):
    log_time = ERRORS[kind](f, s)
    return -data.w @ np.where(data.d, log_time.logpdf(np.log(data.t)), log_time.logsf(np.log(data.t)))


@each_family
def test_a_long_run_reaches_the_maximum_of_the_likelihood(kind):
    data = simulated(kind)
    model = as_in_r.glmboost(FORMULA, data, family=kind(), weights="w", mstop=300, nu=0.3, resample="cases")
    best = optimize.minimize(
        lambda p: scipy_risk(kind, data, p[0] + p[1] * data.x, np.exp(p[2])), [1, 0.5, 0], jac="3-point"
    )
    assert_allclose([*model.coef(), np.log(model.nuisance)], best.x, atol=1e-6)
    assert model.risk[-1] == pytest.approx(best.fun, rel=1e-10)


@each_family
@pytest.mark.parametrize("scale", [0.01, 1, 20])
@pytest.mark.parametrize("last", [1e-8, 1e-3, 1, 100])
def test_the_scale_is_exact_wherever_its_search_begins(kind, scale, last):
    data = simulated(kind, scale)
    y, f = (np.log(data.t.to_numpy()), data.d.to_numpy(float)), 1 + 0.5 * data.x.to_numpy()
    with np.errstate(all="ignore"):
        (s,) = kind().next_nuisance(y, f, data.w.to_numpy(float), np.array([last]))
    below, at, above = (scipy_risk(kind, data, f, s * np.exp(h)) for h in (-1e-5, 0, 1e-5))
    assert abs(above - below) < 1e-3 * (above + below - 2 * at)


@each_family
@pytest.mark.parametrize(("nuirange", "bound"), [((0, 0.2), 0.2), ([3, 9], 3)])
def test_a_scale_on_its_bound_is_reported(kind, nuirange, bound):
    with pytest.warns(mb.BoostWarning, match=f"bound, {bound}. Widen nuirange"):
        model = as_in_r.glmboost(FORMULA, simulated(kind), family=kind(nuirange), mstop=5)
    assert model.nuisance == pytest.approx(bound, rel=1e-12)


@each_family
def test_times_that_are_fitted_exactly_are_reported(kind):
    with pytest.warns(mb.BoostWarning, match="fitted exactly"):
        model = as_in_r.glmboost(FORMULA, simulated(kind).assign(t=1.0, d=1), family=kind(), mstop=5)
    assert_allclose(model.fitted("response"), 1)


@pytest.mark.parametrize("nuirange", [5, (2, 1), (-1, 1), (0, np.nan), (0, 1, 2), "wide"])
def test_a_bad_range_is_refused(nuirange):
    with pytest.raises(ValueError, match="nuirange"):
        mb.Weibull(nuirange)


def test_the_start_may_lie_beyond_the_last_time():
    # R stops its search at the largest log time, 4.828.
    data = mb.datasets.load("wpbc")
    model = as_in_r.glmboost("Surv(time, status == 'R') ~ tsize", data, family=mb.Weibull(), mstop=0)
    assert model.start == pytest.approx(np.log(data.time.sum() / (data.status == "R").sum()), rel=1e-12)
    assert model.start > np.log(data.time.max())


@each_family
def test_the_unit_of_time_only_moves_the_start(kind):
    data = simulated(kind)
    days, aeons = (as_in_r.glmboost(FORMULA, data.assign(t=data.t * k), family=kind(), mstop=20) for k in (1, 1e-12))
    assert_allclose(aeons.fitted(), days.fitted() + np.log(1e-12), rtol=1e-9)


@each_family
def test_zero_times_count_as_a_tenth_of_the_smallest(kind):
    data = simulated(kind)
    with pytest.warns(mb.BoostWarning, match="2 times in Surv"):
        models = [
            as_in_r.glmboost(FORMULA, data.assign(t=data.t.mask(data.index < 2, value)), family=kind(), mstop=10)
            for value in (0, data.t[2:].min() / 10)
        ]
    assert_allclose(models[0].risk, models[1].risk, equal_nan=False)


@pytest.mark.parametrize("e", [9.0, 40.0, 1e4])
def test_a_lognormal_time_censored_far_in_the_tail(e):
    y, f, one = (np.array([e]), np.zeros(1)), np.zeros(1), np.ones(1)
    assert_allclose(mb.Lognormal().loss(y, f, one), -stats.norm.logsf(e))
    assert_allclose(mb.Lognormal().ngradient(y, f, one, one), e + 1 / (e + 2 / (e + 3 / e)), rtol=1e-5)


@each_family
def test_the_survivor_function(kind):
    times, f = np.array([-1, 0, 0.5, 2, 30, np.inf]), np.array([-1.0, 0.3, 2.0])
    assert_allclose(kind.error.survivor(times, f, 0.6), TIMES[kind](f, 0.6).sf(times[:, None]), atol=1e-14)


@pytest.mark.parametrize("kind", [*ERRORS, mb.Gehan, mb.Cindex])
@pytest.mark.parametrize(
    ("response", "weights", "message"),
    [
        ("t", None, "such as Surv"),
        ("Surv(t - 1e6, t, d)", None, "start times"),
        ("Surv(-t, d)", None, "0 or more"),
        ("Surv(t, w)", None, "cannot tell the events"),
        ("Surv(t, t < 0)", None, "no event"),
        ("Surv(t, d)", "censored", "an event .*among the rows of positive weight"),
    ],
)
def test_unsuitable_responses_are_refused_by_name(kind, response, weights, message):
    data = simulated(mb.Weibull).assign(censored=lambda data: 1.0 - data.d)
    with pytest.raises(mb.DataError, match=rf"{kind.__name__}\(\).*{message}"):
        as_in_r.glmboost(f"{response} ~ x", data, family=kind(), weights=weights)


def test_times_that_are_all_zero_are_refused():
    with pytest.raises(mb.DataError, match="every time"):
        as_in_r.glmboost("Surv(0 * t, d) ~ x", simulated(mb.Weibull), family=mb.Weibull())
