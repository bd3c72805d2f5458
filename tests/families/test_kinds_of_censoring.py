"""Left and interval censoring, and late entry. tests/reference/censoring.R gives the numbers of R."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, stats

import mboost_py as mb

INTERVAL = "Surv(left, right, type = 'interval2')"
LATE = "Surv(entry, time, event)"
GAPS = {"veteran": 30, "gbsg2": 365}
# The family, its distributional form, and the distribution of its error.
KINDS = {
    "weibull": (mb.Weibull, mb.WeibullLSS, stats.gumbel_l),
    "loglogistic": (mb.Loglog, mb.LogLogLSS, stats.logistic),
    "lognormal": (mb.Lognormal, mb.LogNormalLSS, stats.norm),
}
# The coefficients and the scale.
ONE_SCALE = {
    ("veteran", "weibull"): [2.611864, 0.3636464, -0.1534748, 1.057925],
    ("veteran", "loglogistic"): [1.950261, 0.3869181, -0.08055513, 0.5832099],
    ("veteran", "lognormal"): [2.00455, 0.3847611, -0.1234104, 1.008924],
    ("gbsg2", "weibull"): [8.135099, -0.4386868, 0.3260524, 0.7776922],
    ("gbsg2", "loglogistic"): [7.817816, -0.4526706, 0.365802, 0.6231285],
    ("gbsg2", "lognormal"): [7.828268, -0.4567105, 0.3753713, 1.064066],
}
# The coefficients, the scale in each group and the log-likelihood.
TWO_SCALES = {
    ("veteran", "weibull"): [2.607738, 0.3641511, -0.1509577, 1.061014, 1.054797, -378.137],
    ("veteran", "loglogistic"): [1.943625, 0.3879937, -0.07582146, 0.604359, 0.5595026, -371.4773],
    ("veteran", "lognormal"): [1.996357, 0.3857962, -0.1177717, 1.027141, 0.9891667, -370.8589],
    ("gbsg2", "weibull"): [8.159081, -0.4446845, 0.2658188, 0.8128608, 0.7083473, -1229.366],
    ("gbsg2", "loglogistic"): [7.831697, -0.4563988, 0.333194, 0.640592, 0.5893503, -1225.117],
    ("gbsg2", "lognormal"): [7.843994, -0.4599732, 0.333453, 1.091061, 1.011075, -1221.895],
}


def real(name):
    """A table with visits at fixed gaps, in which every fifth event has its exact time, and every other row is late."""
    d, gap = mb.datasets.load(name), GAPS[name]
    if name == "veteran":
        d = d.assign(event=d.status, x=d.karno / 10, g=1.0 * (d.trt == "test"))
    else:
        d = d.assign(event=d.cens, x=np.log(d.pnodes), g=1.0 * (d.horTh == "yes"))
    is_exact, visit = (d.event == 0) | (d.index % 5 == 0), np.ceil(d.time / gap) * gap
    left, right = d.time.where(is_exact, visit - gap), d.time.where(is_exact, visit)
    entry = (d.index % 2) * np.minimum(d.time / 2, gap)
    return d.assign(left=left.where(left > 0), right=right.where(d.event == 1), entry=entry)


def simulated(n, seed=0):
    """Weibull times with the slope 0.7 and the scale 0.5, and visits at 4, 8, ..., 20."""
    rng = np.random.default_rng(seed)
    x, z = rng.normal(size=(2, n))
    true, entry = 10 * np.exp(0.7 * x) * rng.weibull(2, n), rng.uniform(-3, 10, n).clip(0)
    end, last = entry + rng.uniform(0, 40, n), np.minimum(true // 4 * 4, 20)
    d = pd.DataFrame({"x": x, "z": z, "true": true, "entry": entry, "time": np.minimum(true, end)})
    return d.assign(
        event=1 * (true < end), left=np.where(last > 0, last, np.nan), right=np.where(last < 20, last + 4, np.nan)
    )


def fit(response, d, family, mstop=40):
    return mb.gamboost(f"{response} ~ bols(x, g)", d, family=family, mstop=mstop, nu=0.4)


def fit_lss(response, d, family):
    formulas = {"mu": f"{response} ~ bols(x, g)", "sigma": f"{response} ~ bols(g)"}
    return mb.gamboostLSS(formulas, d, family=family, mstop=90, nu=0.4)


def line(model):
    """The values at the origin, and their changes with x and with g."""
    values = np.asarray(model.predict(pd.DataFrame({"x": [0.0, 1, 0], "g": [0.0, 0, 1]}), type="link"))
    return np.r_[values[:1], values[1:] - values[0]]


def lss_estimates(model):
    location, (start, _, change) = line(model).T
    return np.r_[location, np.exp([start, start + change])]


@pytest.mark.parametrize(("table", "kind"), ONE_SCALE)
def test_intervals_give_the_estimates_of_survreg(table, kind):
    d, (family, distribution, _) = real(table), KINDS[kind]
    model = fit(INTERVAL, d, family())
    assert_allclose(np.r_[line(model), model.nuisance], ONE_SCALE[table, kind], atol=2e-4)
    model = fit_lss(INTERVAL, d, distribution())
    assert_allclose(lss_estimates(model), TWO_SCALES[table, kind][:5], atol=2e-4)
    assert -len(d) * model.score(d)["log_score"] == pytest.approx(TWO_SCALES[table, kind][5], abs=1e-3)


@pytest.mark.parametrize(
    ("table", "kind"), [("veteran", "weibull"), ("veteran", "lognormal"), ("gbsg2", "loglogistic")]
)
def test_late_entry_maximises_the_conditional_likelihood(table, kind):
    d, (family, distribution, error) = real(table), KINDS[kind]
    x, g, time, entry, event = d[["x", "g", "time", "entry", "event"]].to_numpy(float).T

    def risk(p):
        location, scale = p[0] + p[1] * x + p[2] * g, np.where(g, p[-1], p[3])
        e, first = ((np.log(t.clip(1e-300)) - location) / scale for t in (time, entry))
        return -np.mean(np.where(event, error.logpdf(e) - np.log(scale), error.logsf(e)) - error.logsf(first))

    one, two = fit(LATE, d, family()), fit_lss(LATE, d, distribution())
    for estimates in np.r_[line(one), one.nuisance], lss_estimates(two):
        assert_allclose(estimates, optimize.minimize(risk, estimates.round(1), tol=1e-7).x, atol=1e-3)


@pytest.mark.parametrize(
    ("family", "expected"),
    [(mb.Weibull, [4.3337, -0.0997, 0.0309, 0.1963]), (mb.Loglog, [4.3258, -0.1379, 0.0424, 0.09])],
)
def test_age_can_be_the_time_scale(family, expected):
    """Everybody enters late, and the scale is far from 1. The values maximise a likelihood made of scipy.stats."""
    d = mb.datasets.load("mgus2").dropna()
    d = d.assign(entry=d.age, time=d.age + d.months / 12, event=d.status == "death", x=1 * (d.sex == "M"), g=d.hgb - 13)
    model = mb.gamboost(f"{LATE} ~ bols(x, g)", d, family=family(), mstop=100, nu=0.04)
    assert_allclose(np.r_[line(model), model.nuisance], expected, atol=2e-4)


@pytest.mark.parametrize("response", [INTERVAL, LATE])
def test_by_default_the_truth_is_found(response):
    d = simulated(500)
    model = mb.glmboost(f"{response} ~ x + z", d[d.time > d.entry] if response == LATE else d, family=mb.Weibull())
    at = model.predict(pd.DataFrame({"x": [0, 1, 0], "z": [0, 0, 1]}), type="link").to_numpy()
    assert_allclose(np.r_[at[0], at[1:] - at[0], model.nuisance], [np.log(10), 0.7, 0, 0.5], atol=0.07)


@pytest.mark.parametrize(("function", "family"), [(mb.glmboost, mb.Weibull), (mb.glmboostLSS, mb.WeibullLSS)])
def test_open_ends_are_the_same_however_they_are_written(function, family):
    d = simulated(100)
    tables = [
        d.fillna({"left": 0, "right": np.inf}),
        d.fillna({"left": -np.inf}),
        d.astype({"left": "Int64", "right": "Int64"}),
        d.assign(left=pd.to_timedelta(d.left, "D"), right=pd.to_timedelta(d.right, "D")),
    ]
    clean, *models = (function(f"{INTERVAL} ~ x", rows, family=family(), mstop=5, nu=0.3) for rows in [d, *tables])
    assert len(clean.fitted()) == len(d)
    for model, rows in zip(models, tables, strict=True):
        assert_allclose(model.score(rows), clean.score(d))


@pytest.mark.parametrize(
    ("table", "medians", "means", "later"),
    [
        ("veteran", [87, 156, 133], [85.38876, 110.8803, 104.9835], [0.4647267, 0.6780161, 0.6287788]),
        ("gbsg2", [1675, 865, 2015], [1298.069, 1023.38, 1382.815], [0.5820597, 0.3718858, 0.64844]),
    ],
)
def test_summaries_of_curves_are_those_of_survfit(table, medians, means, later):
    d, gap = real(table), GAPS[table]
    model, new = mb.gamboost("Surv(time, event) ~ bols(x, g)", d, family=mb.CoxPH(), mstop=40, nu=1), d.loc[[0, 49, 99]]
    assert list(model.median_survival(new)) == medians
    assert_allclose(model.rmst(new, 5 * gap), means, rtol=1e-5)
    assert_allclose(model.survival(new, [4 * gap], given=gap + 0.5).iloc[0], later, rtol=1e-5)


@pytest.mark.parametrize("table", GAPS)
@pytest.mark.parametrize("is_late", [False, True])
def test_scores_at_a_time_are_plain_sums(table, is_late):
    d, t = real(table), 3 * GAPS[table]
    model = fit(LATE if is_late else "Surv(time, event)", d, mb.Weibull(), 3)
    time, event, entry = d.time.to_numpy(), d.event.to_numpy() == 1, d.entry.to_numpy() * is_late
    alive, cases = 1.0, np.zeros(len(d))
    for u in np.unique(time[event & (time <= t)]):  # the cases share the jumps of the product-limit curve
        fails = event & (time == u)
        cases[fails] = alive / np.sum((entry < u) & (time >= u))
        alive -= cases[fails].sum()
    lasts, curve = (entry <= t) & (time > t), model.survival(d, [t]).to_numpy()[0]
    controls, scores = alive * lasts / lasts.sum(), model.score(d, times=[t])
    order = (np.sign(curve - curve[:, None]) + 1) / 2
    assert scores[f"auc@{t}"] == pytest.approx(cases @ order @ controls / (alive * (1 - alive)))
    assert scores[f"brier@{t}"] == pytest.approx(cases @ curve**2 + controls @ (1 - curve) ** 2)


def test_splitting_rows_changes_no_score():
    d = real("veteran")
    model, middle = fit(LATE, d, mb.Weibull(), 3), (d.entry + d.time) / 2
    split = pd.concat([d.assign(time=middle, event=0), d.assign(entry=middle)], ignore_index=True)
    assert_allclose(model.score(split, times=[30, 90]).drop("loss"), model.score(d, times=[30, 90]).drop("loss"))


def test_a_truncated_sample_estimates_the_scores_of_the_population():
    everybody = simulated(20_000)
    sample, whole = everybody.query("time > entry"), everybody.assign(entry=0.0, time=everybody.true, event=1)
    model = mb.glmboost(f"{LATE} ~ x", sample[:1500], family=mb.Weibull(), mstop=30, nu=0.3)
    names = ["brier@8", "auc@8", "c_uno"]
    assert_allclose(model.score(sample, times=[8])[names], model.score(whole, times=[8])[names], atol=0.006)
    predicted, observed = model.plot_calibration(sample, time=8).axes[0].lines[0].get_data()
    assert_allclose(observed, predicted, atol=0.04)


@pytest.mark.parametrize(("function", "family"), [(mb.glmboost, mb.Weibull), (mb.glmboostLSS, mb.WeibullLSS)])
def test_rows_that_cannot_be_fitted_alone_are_still_scored(function, family):
    d = simulated(100)
    model = function(f"{INTERVAL} ~ x", d, family=family(), mstop=5, nu=0.3)
    unseen = pd.concat([d[:1].assign(left=0, right=np.inf), d])  # who never came to a visit adds no loss
    assert model.score(unseen)["loss"] * 101 == pytest.approx(model.score(d)["loss"] * 100)
    early = d[d.left.isna()].assign(right=lambda rows: 4 + rows.index % 2)
    with pytest.warns(mb.BoostWarning, match="loss is NaN.*left end|c_index is NaN"):
        assert np.isnan(model.score(early)["loss"])
    with pytest.raises(mb.DataError, match="left end is above 0"):
        function(f"{INTERVAL} ~ x", early, family=family())


@pytest.mark.parametrize("kind", KINDS)
def test_an_interval_keeps_its_probability_far_in_both_tails(kind):
    family, _, law = KINDS[kind]
    e = np.array([-600, -45, -3, -0.5, 0.5, 3, 5.5, 45])
    y = e, np.ones(len(e)), e - 1, e
    near, far = np.where(e < 0, [law.logcdf(e), law.logcdf(e - 1)], [law.logsf(e - 1), law.logsf(e)])
    terms, step = family.error.row_terms(y, 0.0, 1.0), 1e-5
    assert_allclose(terms.loss, -near - np.log(-np.expm1(far - near)))
    up, down = (family.error.row_terms(y, -h, 1.0) for h in (step, -step))
    assert_allclose(terms.by_shift, (up.loss - down.loss) / (2 * step), rtol=1e-5, atol=1e-8)
    up, down = (family.error.row_terms(y, 0.0, 1 / (1 + h)) for h in (step, -step))
    assert_allclose(terms.by_stretch, (up.loss - down.loss) / (2 * step), rtol=1e-5, atol=1e-8)
    change = (up.by_stretch / (1 + step) - down.by_stretch / (1 - step)) / (2 * step)
    assert_allclose(terms.second_by_stretch, change, rtol=1e-3, atol=1e-4)


@pytest.mark.parametrize("response", [INTERVAL, LATE])
def test_a_right_distribution_has_normal_residuals(response):
    d = simulated(500)
    rows = d[d.time > d.entry] if response == LATE else d
    model = mb.glmboostLSS(f"{response} ~ x", rows, family=mb.WeibullLSS(), mstop=30, nu=0.3)
    assert stats.kstest(model.resid(), "norm").pvalue > 0.01
    assert len(model.plot_diagnostics().axes) == (3 if response == LATE else 2)  # the third shows exact times


@pytest.mark.parametrize(
    ("formula", "family"),
    [
        (f"{LATE} ~ tv(x)", mb.CoxPH()),
        (f"{LATE} ~ x + offset(g)", mb.CoxPH()),
        ("Surv(entry, time, event * (1 + (age > 65))) ~ x", mb.FineGray(1)),
    ],
)
def test_summaries_follow_the_curves_of_a_reloaded_model(formula, family, tmp_path):
    d = real("veteran")
    model, new, days = mb.glmboost(formula, d, family=family, mstop=10, nu=0.5), d[::20], np.arange(400)
    is_incidence = isinstance(family, mb.FineGray)
    curves = 1 - model.cumulative_incidence(new, days) if is_incidence else model.survival(new, days)
    model.save(tmp_path / "model.mboost")
    model = mb.load(tmp_path / "model.mboost")
    assert_allclose(model.rmst(new, 100), curves.iloc[:100].sum())  # all events are on whole days
    assert_allclose(model.median_survival(new), (curves <= 0.5).idxmax())
    if not is_incidence:
        assert_allclose(model.survival(new, [90], given=30).iloc[0], curves.iloc[90] / curves.iloc[30])
