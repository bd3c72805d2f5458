import numpy as np
import pytest
from scipy.integrate import simpson

import mboost_py as mb
from support import as_in_r
from support.risk_sets import survival_data

PATIENTS = mb.datasets.load("gbsg2")
FORMULA = "Surv(time, cens) ~ pnodes"


# From R: summary(survfit(coxph(ties = "breslow")), rmean =), and the median and integrated curve of survreg.
@pytest.mark.parametrize(
    ("table", "family", "medians", "means"),
    [
        ("gbsg2", "coxph", [2030, 1371], [1202.9063971, 1086.2282778]),
        ("gbsg2", "weibull", [1935.2781682, 1391.4302120], [1227.6969439, 1108.5238159]),
        ("wpbc", "coxph", [np.nan, 44], [51.580342788, 37.597557674]),
        ("wpbc", "weibull", [212.394049938, 45.483437319], [52.211542445, 38.149947109]),
    ],
)
def test_medians_and_restricted_means_are_rs(table, family, medians, means):
    event, x, horizon = {"gbsg2": ("cens", "pnodes", 1500), "wpbc": ("status == 'R'", "tsize", 60)}[table]
    family = mb.CoxPH(ties="breslow") if family == "coxph" else mb.Weibull()
    model = mb.glmboost(f"Surv(time, {event}) ~ {x}", mb.datasets.load(table), family=family, mstop=1500, nu=0.3)
    np.testing.assert_allclose(model.median_survival({x: [2, 9]}), medians, rtol=1e-5)
    np.testing.assert_allclose(model.rmst({x: [2, 9]}, horizon), means, rtol=1e-5)


@pytest.mark.parametrize("name", ["Weibull", "Loglog", "Lognormal", "WeibullLSS", "LogLogLSS", "LogNormalLSS"])
def test_smooth_curves_give_their_own_median_and_area(name):
    fit = mb.glmboostLSS if name.endswith("LSS") else mb.glmboost
    model, one = fit(FORMULA, PATIENTS, family=getattr(mb, name)(), mstop=10, nu=0.1), {"pnodes": [9]}
    assert model.survival(one, model.median_survival(one).to_numpy()).iloc[0, 0] == pytest.approx(0.5)
    times = np.geomspace(1e-8, 4000, 20001)
    area = simpson(model.survival(one, times).to_numpy()[:, 0], x=times)
    assert model.rmst(one, 4000)[0] == pytest.approx(area, rel=1e-8)
    so_far, later = model.survival(one, [500, 900]).to_numpy()[:, 0]
    np.testing.assert_allclose(model.survival(one, [100, 500, 900], given=500)[0], [1, 1, later / so_far])


def test_strata_have_their_own_areas_and_ends():
    data = survival_data()
    model = as_in_r.glmboost("Surv(start, time, event) ~ x + strata(g)", data, family=mb.CoxPH(), weights="w")
    horizon = data["time"].median()
    curves = model.survival(data[:6], (np.arange(20000) + 0.5) / 20000 * horizon)
    np.testing.assert_allclose(model.rmst(data[:6], horizon), curves.mean() * horizon, rtol=1e-3)
    with pytest.warns(UserWarning, match="beyond the follow-up"):
        assert model.rmst(data[:6], 2 * data["time"].max()).isna().all()


@pytest.mark.parametrize("horizon", [0, -1, np.nan, np.inf, None, [1, 2]])
def test_a_bad_horizon_is_refused(horizon):
    with pytest.raises(ValueError, match="horizon must be"):
        mb.glmboost(FORMULA, PATIENTS, family=mb.CoxPH(), mstop=1, nu=0.1).rmst(PATIENTS, horizon)


# From R: the concordance of x with having had the event, under the weights of rttright(times =).
@pytest.mark.parametrize(
    ("table", "formula", "time", "auc"),
    [("gbsg2", FORMULA, 1000.5, 0.6988486409), ("wpbc", "Surv(time, status == 'R') ~ tsize", 30.5, 0.7002904919)],
)
def test_the_auc_at_a_time_is_rs(table, formula, time, auc):
    rows = mb.datasets.load(table)
    model = mb.glmboost(formula, rows, family=mb.CoxPH(), mstop=20, nu=0.1)
    assert model.score(rows, times=[time])[f"auc@{time}"] == pytest.approx(auc, rel=1e-8)
