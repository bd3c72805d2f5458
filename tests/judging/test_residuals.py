import numpy as np
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from scipy import stats

import mboost_py as mb
from support import as_in_r
from support.families import LINEAR, each_family, simulated

DATA, LARGE = simulated(), simulated(3000)
GLMS = {
    "real": (mb.Gaussian(), sm.families.Gaussian()),
    "count": (mb.Poisson(), sm.families.Poisson()),
    "rare": (mb.Binomial(), sm.families.Binomial()),
    "amount": (mb.GammaReg(), sm.families.Gamma(sm.families.links.Log())),
}


def at_the_maximum(response, family, data=DATA, **arguments):
    return as_in_r.glmboost(f"{response} ~ x + g + z", data, family=family, mandatory=["x", "g"], mstop=0, **arguments)


@pytest.mark.parametrize("response", GLMS)
@pytest.mark.parametrize("kind", ["freq_weights", "var_weights"])
def test_as_in_statsmodels(response, kind):
    w = np.resize([1, 2, 3], len(DATA)) / (1 if kind == "freq_weights" else 2)
    model = at_the_maximum(response, GLMS[response][0], weights=w, resample="cases" if kind == "freq_weights" else None)
    theirs = smf.glm(f"{response} ~ x + g", DATA, family=GLMS[response][1], **{kind: w}).fit(tol=1e-12)
    for type in ("response", "pearson", "deviance"):
        np.testing.assert_allclose(model.resid(type), getattr(theirs, f"resid_{type}"), atol=1e-5)


def test_cox_as_in_statsmodels_and_as_recorded_from_lifelines():
    model = at_the_maximum("Surv(time, event)", mb.CoxPH())
    np.testing.assert_allclose(
        model.resid("martingale")[:5], [-0.429599, 0.53466, 0.161322, 0.875828, -0.001421], atol=1e-5
    )
    np.testing.assert_allclose(
        model.resid("deviance")[:5], [-0.926929, 0.678714, 0.170917, 1.555801, -0.053309], atol=1e-5
    )
    theirs = smf.phreg("time ~ g + x", DATA, status=DATA.event).fit().schoenfeld_residuals[DATA.event == 1]
    assert model.resid("schoenfeld").index.equals(DATA.index[DATA.event == 1])
    np.testing.assert_allclose(model.resid("schoenfeld").sort_index(axis=1), theirs, atol=1e-5)


@pytest.mark.parametrize(
    ("response", "family"),
    [
        ("count", mb.NBinomial()),
        ("amount", mb.GammaReg()),
        ("cbind(hits, misses)", mb.Binomial()),
        ("Surv(time, event)", mb.Weibull()),
        ("Surv(time, event)", mb.CoxPH()),
    ],
    ids=str,
)
def test_quantile_residuals_of_the_right_model_are_normal(response, family):
    assert stats.kstest(at_the_maximum(response, family, LARGE).resid("quantile"), "norm").pvalue > 0.05


def test_overdispersion_is_seen_and_has_a_cure():
    poisson, negative = (at_the_maximum("count", family, LARGE) for family in (mb.Poisson(), mb.NBinomial()))
    assert poisson.resid("quantile").std() > 1.3
    expected = smf.glm("count ~ x + g", LARGE, family=sm.families.Poisson()).fit().pearson_chi2 / (3000 - 4)
    assert f"{expected:.3g} (Pearson" in str(poisson.summary()) and "NBinomial()" in str(poisson.summary())
    assert "vary more" not in str(negative.summary())


def test_residuals_without_a_meaning_are_refused():
    with pytest.raises(ValueError, match=r"no pearson residuals\. Use type='martingale'"):
        at_the_maximum("Surv(time, event)", mb.CoxPH()).resid("pearson")
    with pytest.raises(ValueError, match="no martingale residuals"):
        at_the_maximum("real", mb.Gaussian()).resid("martingale")


@each_family
def test_every_family_draws_its_checks_or_says_why_not(case):
    model, is_timed = case.fit(terms=LINEAR), case.response.startswith("Surv")
    if case.name in ("Multinomial", "CompetingRisks"):
        with pytest.raises(ValueError, match="no single residual"):
            model.plot_diagnostics()
    else:
        assert all(ax.collections for ax in model.plot_diagnostics().axes)
    if case.name in ("AUC", "Gehan", "Cindex", "Weibull-interval"):
        with pytest.raises(ValueError, match=r"no calibration|no survival curves|not intervals"):
            model.plot_calibration(time=1 if is_timed else None)
    else:
        assert len(model.plot_calibration(time=1 if is_timed else None).axes[0].lines[0].get_xdata()) > 1


@pytest.mark.parametrize(
    ("response", "family", "time"),
    [("rare", mb.Binomial(), None), ("Surv(time, event)", mb.CoxPH(), 1), ("count", mb.Poisson(), None)],
    ids=str,
)
def test_a_right_model_is_calibrated_and_a_short_one_is_not(response, family, time):
    def slope(model):
        return np.polyfit(*model.plot_calibration(simulated(3000, 1), time).axes[0].lines[0].get_data(), 1)[0]

    assert slope(at_the_maximum(response, family, LARGE)) == pytest.approx(1, abs=0.15)
    assert slope(as_in_r.glmboost(f"{response} ~ x", LARGE, family=family, mstop=1)) > 1.5
