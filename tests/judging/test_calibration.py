"""The numbers that the plots of calibration and diagnostics draw, against values worked out another way."""

import numpy as np
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from scipy import stats
from statsmodels.duration.survfunc import SurvfuncRight

import mboost_py as mb
from support import as_in_r
from support.families import simulated

DATA = simulated(200).assign(high=lambda d: d.x > 0, w=np.resize([0.3, 1, 4.5], 200))
GROUPS = [DATA[~DATA.high], DATA[DATA.high]]  # a model of `high` alone has these two bins
BY_HAZARD = GROUPS[::-1]


def drawn(ax, gid):
    return next(artist for artist in ax.get_children() if artist.get_gid() == gid)


def bins(model, data=DATA, **arguments):
    """The observed value and its two limits in each bin."""
    (ax,) = model.plot_calibration(data, **arguments).axes
    return np.c_[drawn(ax, "bins").get_ydata(), np.array(drawn(ax, "band").get_segments())[:, :, 1]]


def test_a_share_of_trials_has_wilsons_interval():
    got = bins(as_in_r.glmboost("cbind(hits, misses) ~ high", DATA, family="binomial"))
    tests = [stats.binomtest(rows.hits.sum(), (rows.hits + rows.misses).sum()) for rows in GROUPS]
    assert_allclose(got, [[test.statistic, *test.proportion_ci(method="wilson")] for test in tests])


def test_a_mean_has_its_standard_error():
    got = bins(as_in_r.glmboost("real ~ high", DATA))
    assert_allclose(got, [rows.real.mean() + np.array([0, -1.96, 1.96]) * rows.real.sem() for rows in GROUPS])


def test_relative_weights_are_worth_their_effective_number_of_rows():
    got = bins(as_in_r.glmboost("real ~ high", DATA), weights="w")
    variances = [np.cov(rows.real, aweights=rows.w) * (rows.w**2).sum() / rows.w.sum() ** 2 for rows in GROUPS]
    assert_allclose(got[:, 2] - got[:, 0], 1.96 * np.sqrt(variances))


def test_a_quantile_has_the_limits_of_a_binomial_count():
    got = bins(as_in_r.glmboost("real ~ high", DATA, family=mb.QuantReg(0.71)))
    for own, rows in zip(got, GROUPS, strict=True):
        count = stats.binom(len(rows), 0.71)
        ranks = count.mean() + np.array([0, -1.96, 1.96]) * count.std()
        assert_allclose(own, np.quantile(rows.real, ranks / len(rows)))


def test_without_censoring_the_incidence_of_a_cause_is_its_share():
    data = DATA.assign(status=DATA.status.replace(0, 2))
    got = bins(as_in_r.glmboost("Surv(time, status) ~ high", data, family=mb.FineGray(cause=1)), data, time=1)
    shares = ((data.status == 1) & (data.time <= 1)).groupby(data.high).mean()
    assert_allclose(got[:, 0], sorted(shares))


@pytest.mark.parametrize("time", [DATA.time.min() / 2, 0.1, 1, DATA.time.max()], ids=["none", "few", "many", "all"])
def test_without_censoring_an_incidence_has_wilsons_interval(time):
    data = DATA.assign(event=1)
    got = bins(as_in_r.glmboost("Surv(time, event) ~ high", data, family="coxph"), data, time=time)
    groups = [DATA] if time < DATA.time.min() else BY_HAZARD  # equal predictions share a bin
    tests = [stats.binomtest((rows.time <= time).sum(), len(rows)) for rows in groups]
    expected = [[test.statistic, *test.proportion_ci(method="wilson")] for test in tests]
    assert_allclose(got, expected, atol=1e-12)


def test_a_bin_without_events_counts_the_rows_whose_outcome_is_known():
    model = as_in_r.glmboost("Surv(time, status) ~ high", DATA, family=mb.FineGray(cause=1))
    rows = {"time": np.repeat([0.1, 0.2, 2, 2], 10), "status": np.repeat([0, 2, 0, 1], 10), "high": [True] * 40}
    assert_allclose(bins(model, rows, time=1), [[0, *stats.binomtest(0, 30).proportion_ci(method="wilson")]])


def test_a_censored_incidence_has_the_limits_of_greenwoods_effective_sample():
    got = bins(as_in_r.glmboost("Surv(time, event) ~ high", DATA, family="coxph"), time=1)
    for (share, *limits), rows in zip(got, BY_HAZARD, strict=True):
        curve = SurvfuncRight(rows.time, rows.event)
        last = np.searchsorted(curve.surv_times, 1) - 1
        assert share == pytest.approx(1 - curve.surv_prob[last])
        errors = curve.surv_prob_se[last] * np.sqrt([p * (1 - p) / (share * (1 - share)) for p in limits])
        assert_allclose((limits - share) / errors, [-1.96, 1.96], rtol=1e-4)


def test_counts_that_are_all_zero_have_an_upper_limit():
    got = bins(as_in_r.glmboost("count ~ high", DATA, family="poisson"), DATA.assign(count=DATA["count"] * DATA.high))
    expected = got[0, 2] * len(GROUPS[0])
    assert_allclose([*got[0, :2], expected / np.sqrt(expected)], [0, 0, 1.96])


def test_scaled_schoenfeld_residuals_lie_about_the_coefficient():
    model = as_in_r.glmboost("Surv(time, event) ~ x + z", DATA, family="coxph", mandatory="x", mstop=0)
    theirs = smf.phreg("time ~ x", DATA, status=DATA.event).fit()
    residuals = theirs.schoenfeld_residuals[DATA.event == 1, 0]
    points = drawn(model.plot_diagnostics().axes[0], "points").get_offsets()
    assert_allclose(np.sort(points[:, 1]), np.sort(theirs.params + residuals / np.mean(residuals**2)), atol=1e-4)


@pytest.mark.parametrize("fit", [as_in_r.glmboost, as_in_r.glmboostLSS])
def test_residuals_are_set_against_normal_quantiles(fit):
    points = drawn(fit("real ~ x", DATA, mstop=5).plot_diagnostics().axes[1], "points").get_offsets()
    assert_allclose(stats.norm.cdf(points[:, 0]), np.linspace(0.0025, 0.9975, 200))
