import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import stats
from sklearn import metrics

import mboost_py as mb
from support import as_in_r
from support.families import LINEAR, each_family, simulated

TRAIN, TEST = simulated(150), simulated(90, 1).assign(time=lambda d: np.ceil(4 * d.time) / 4)
W = np.random.default_rng(2).integers(0, 4, len(TEST))
REPEATED = TEST.loc[TEST.index.repeat(W)]


def fit(response, family, terms="x + g", **arguments):
    """With few distinct predictions, so that there are ties."""
    return as_in_r.glmboost(f"{response} ~ {terms.replace('x', 'round(2 * x)')}", TRAIN, family=family, **arguments)


def assert_scores(got, **expected):
    np.testing.assert_allclose(got[list(expected)], list(expected.values()), rtol=1e-9)


@each_family
def test_every_family_scores_its_own_risk_and_takes_weights_as_counts(case):
    model = case.fit(TRAIN, LINEAR)
    rows = 1 if case.name in ("AUC", "Cindex") else len(TRAIN)
    if case.name != "Huber-adaptive":  # whose threshold trails the fit by a step
        assert model.score()["loss"] == pytest.approx(model.risk[-1] / rows)
    w = case.weights(len(TEST))
    scores = model.score(TEST, weights=w)
    assert scores.notna().all()
    pd.testing.assert_series_equal(scores, model.score(TEST.loc[TEST.index.repeat(w)]))


def test_numbers_as_in_scikit_learn():
    def of(metric, model, y, **more):
        return metric(TEST[y], model.predict(TEST, "response"), sample_weight=W, **more)

    m = fit("real", mb.Gaussian())
    rmse, mae = of(metrics.root_mean_squared_error, m, "real"), of(metrics.mean_absolute_error, m, "real")
    assert_scores(m.score(TEST, weights=W), rmse=rmse, mae=mae, r2=of(metrics.r2_score, m, "real"), deviance=rmse**2)
    for y, family, power in (
        ("count", mb.Poisson(), 1),
        ("amount", mb.GammaReg(), 2),
        ("count", sm.families.Tweedie(var_power=1.5), 1.5),
    ):
        m = fit(y, family)
        assert_scores(m.score(TEST, weights=W), deviance=of(metrics.mean_tweedie_deviance, m, y, power=power))
    m = fit("real", mb.QuantReg(0.7))
    below = np.average(TEST.real < m.predict(TEST), weights=W)
    assert_scores(m.score(TEST, weights=W), pinball=of(metrics.mean_pinball_loss, m, "real", alpha=0.7), below=below)


@pytest.mark.parametrize(
    "make",
    [
        lambda: fit("binary", mb.Binomial()),
        lambda: fit("label", mb.Multinomial()),
        lambda: fit("grade", mb.PropOdds()),
        lambda: as_in_r.adaboost("label ~ x + g", TRAIN, mstop=5),
        lambda: mb.autoboost("binary ~ x + g", TRAIN, interactions=0),
        lambda: as_in_r.likboost("binary ~ x + g", TRAIN, family=mb.Binomial()),
    ],
)
def test_classes_as_in_scikit_learn(make):
    model = make()
    y, p = TEST[model.formula.split()[0]].cat.codes, model.predict(TEST, "response").to_numpy()
    by_class = {1: p} if p.ndim == 1 else dict(enumerate(p.T))  # scikit-learn 1.6 scores only one class at a time
    expected = {
        "log_loss": metrics.log_loss(y, p, sample_weight=W),
        "brier": sum(metrics.brier_score_loss(y == k, own, sample_weight=W) for k, own in by_class.items()),
        "auc": metrics.roc_auc_score(y, p, sample_weight=W, multi_class="ovr"),
        "accuracy": metrics.accuracy_score(y, model.predict(TEST, "class").cat.codes, sample_weight=W),
    }
    assert_scores(model.score(TEST, weights=W), **expected)


# Harrell's index was recorded from lifelines 0.30.3, which would hold pandas back if the tests installed it.
@pytest.mark.parametrize(
    ("family", "sign", "harrell"),
    [(mb.CoxPH(), -1, 0.8152677279305355), (mb.Weibull(), 1, 0.8152677279305355)],
    ids=str,
)
def test_survival_as_in_lifelines_and_by_definition(family, sign, harrell):
    model, d, times = fit("Surv(time, event)", family), REPEATED, np.array([0.3, 0.6, 1.4])
    lasting, t, event = sign * model.predict(d).to_numpy(), d.time.to_numpy(), d.event.to_numpy() == 1
    curve = sm.SurvfuncRight(t - 1e-11 * event, ~event)  # events come first
    before, at = (
        np.r_[1, curve.surv_prob][np.searchsorted(curve.surv_times, each, "right")] for each in (t - 1e-9, times)
    )
    inverse = np.divide(event, before, out=np.zeros(len(t)), where=before > 0)
    pairs = inverse[:, None] ** 2 * ((t[:, None] < t) | ((t[:, None] == t) & ~event))
    uno = (pairs * (np.sign(lasting - lasting[:, None]) + 1) / 2).sum() / pairs.sum()
    s, alive = model.survival(d, times).to_numpy(), t > times[:, None]
    brier = np.where(alive, (1 - s) ** 2 / at[:, None], s**2 * inverse).mean(axis=1)
    expected = {f"brier@{time}": value for time, value in zip(times, brier, strict=True)}
    for time, chances, controls in zip(times, s, alive, strict=True):
        right = (np.sign(chances[controls] - chances[~controls, None]) + 1) / 2
        expected[f"auc@{time}"] = np.average(right.mean(axis=1), weights=inverse[~controls])
    ibs = np.diff(times) @ (brier[1:] + brier[:-1]) / 2 / 1.1
    got = model.score(TEST, weights=W, times=times)
    assert_scores(got, c_index=harrell, c_uno=uno, ibs=ibs, **expected)


def test_pairs_share_a_stratum_and_a_time_at_risk():
    d = simulated(90, 1)
    model = fit("Surv(entry, time, event)", mb.CoxPH(), "x + g + strata(site)")
    f, t, entry, site = (
        model.predict(d).to_numpy(),
        d.time.to_numpy(),
        d.entry.to_numpy(),
        (d.site == "north").to_numpy(),
    )
    pairs = d.event.to_numpy()[:, None] * ((t[:, None] < t) & (t[:, None] > entry) & (site[:, None] == site))
    assert_scores(model.score(d), c_index=(pairs * (np.sign(f[:, None] - f) + 1) / 2).sum() / pairs.sum())


def test_competing_risks_by_definition():
    """Wolbers et al. (2014): whoever failed from another cause is a control at all later times too."""
    model, d = fit("Surv(time, status)", mb.FineGray(cause=1)), simulated(90, 1)
    f, t, status = model.predict(d).to_numpy(), d.time.to_numpy(), d.status.to_numpy()
    curve = sm.SurvfuncRight(t, status == 0)
    before, at = (np.r_[1, curve.surv_prob][np.searchsorted(curve.surv_times, each)] for each in (t, 1))
    pairs = ((status == 1) / before)[:, None] * np.where(t[:, None] < t, 1 / before[:, None], (status == 2) / before)
    uno = (pairs * (np.sign(f[:, None] - f) + 1) / 2).sum() / pairs.sum()
    errors = ((t <= 1) & (status == 1)) - model.cumulative_incidence(d, [1]).to_numpy()[0]
    brier = np.mean(np.where(t > 1, 1 / at, (status > 0) / before) * errors**2)
    assert_scores(model.score(d, times=[1]), c_uno=uno, ibs=brier)


@pytest.mark.parametrize("cause", [1, 2])
def test_where_nobody_is_censored_no_cause_is_taken_for_censoring(cause):
    d = TRAIN.assign(status=TRAIN.status.replace(0, 2))
    model = as_in_r.glmboost("Surv(time, status) ~ x", d, family=mb.FineGray(cause=cause))
    errors = ((d.time <= 1) & (d.status == cause)) - model.cumulative_incidence(d, [1]).to_numpy()[0]
    for rows in (None, d):
        assert_scores(model.score(rows, times=[1]), loss=model.risk[-1] / len(d), ibs=np.mean(errors**2))
    assert model.score(TEST).notna().all()  # in which some are


def test_successes_and_failures_count_as_cases_of_two_classes():
    model = fit("cbind(hits, misses)", mb.Binomial())
    y, p, w = np.repeat([1, 0], len(TEST)), np.tile(model.predict(TEST, "response"), 2), np.r_[TEST.hits, TEST.misses]
    log_loss, auc = (metric(y, p, sample_weight=w) for metric in (metrics.log_loss, metrics.roc_auc_score))
    assert_scores(model.score(TEST), log_loss=log_loss, auc=auc)


def test_a_distribution_of_times_ranks_the_rows_by_their_medians():
    model, d = as_in_r.glmboostLSS("Surv(time, event) ~ x", TRAIN, family=mb.LogNormalLSS()), simulated(90, 1)
    mu, t = model.predict(d, "link").to_numpy()[:, 0], d.time.to_numpy()
    pairs = d.event.to_numpy()[:, None] * (t[:, None] < t)
    assert_scores(model.score(d), c_index=(pairs * (mu[:, None] < mu)).sum() / pairs.sum())


def test_a_distribution_by_closed_forms():
    model = as_in_r.glmboostLSS("real ~ x", TRAIN)
    mu, sigma = model.predict(TEST, "response").to_numpy().T
    z = (TEST.real - mu) / sigma
    crps = sigma * (z * (2 * stats.norm.cdf(z) - 1) + 2 * stats.norm.pdf(z) - np.pi**-0.5)
    by_row = [np.log(sigma) - stats.norm.logpdf(z), crps, abs(z) < stats.norm.ppf(0.95)]
    got = model.score(TEST, weights=W)[["log_score", "crps", "coverage"]]
    np.testing.assert_allclose(got, np.average(by_row, 1, W), rtol=1e-6)


def test_offsets_and_loaded_models(tmp_path):
    model = as_in_r.glmboost("count ~ x + offset(z / 4)", TRAIN, family=mb.Poisson())
    model.save(tmp_path / "model")
    loaded = mb.load(tmp_path / "model")
    assert_scores(
        loaded.score(TEST), deviance=metrics.mean_poisson_deviance(TEST["count"], model.predict(TEST, "response"))
    )
    assert str(loaded.summary()) == str(model.summary())
    with pytest.raises(mb.DataError, match="data=True"):
        loaded.score()


def test_rows_that_cannot_be_scored_say_why():
    logistic, cox = fit("binary", mb.Binomial()), fit("Surv(time, event)", mb.CoxPH())
    with pytest.raises(mb.DataError, match="no column 'binary'"):
        logistic.score(TEST.drop(columns="binary"))
    with pytest.raises(mb.DataError, match="has not seen: 'maybe'"):
        logistic.score(TEST.assign(binary="maybe"))
    with pytest.raises(ValueError, match="times applies only"):
        logistic.score(times=[1])
    with pytest.warns(mb.BoostWarning, match="auc is NaN: all rows are of one class, 'no'"):
        assert logistic.score(TEST[TEST.binary == "no"]).isna().tolist() == [False, False, False, True, False]
    with pytest.warns(mb.BoostWarning, match="is NaN: .*event"):
        assert cox.score(TEST.assign(event=0)).isna().all()
    with pytest.warns(mb.BoostWarning, match="brier@999 is NaN: that time is past the follow-up"):
        assert np.isnan(cox.score(TEST, times=[999])["brier@999"])
    with pytest.warns(mb.BoostWarning, match="Left out 1 of the 90 rows"):
        gappy = logistic.score(TEST.assign(x=TEST.x.mask(TEST.index == 0)))
    pd.testing.assert_series_equal(gappy, logistic.score(TEST[1:]))
