"""likboost's results, tuning and refusals."""

import pickle

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose

import mboost_py as mb
from support import as_in_r
from support import plain_likelihood as plain
from support.plain_likelihood import dummies, mixed_data

pytestmark = pytest.mark.filterwarnings("ignore:The (criterion|held-out risk) is smallest at the last step")

DATA = mixed_data()
N = len(DATA)
MODELS = {"y": "gaussian", "yes": "binomial", "count": "poisson", "Surv(time, event)": "coxph"}
every_model = pytest.mark.parametrize("response", MODELS)


def fit(response, right, data=DATA, **options):
    return as_in_r.likboost(f"{response} ~ {right}", data, family=MODELS[response], **{"mstop": 15} | options)


def held_out_risk(response, path, w):
    v = 1.0 * (w == 0)
    if MODELS[response] == "coxph":
        both, training = plain.Cox(DATA, w + v), plain.Cox(DATA, w)
        return np.array([both.deviance(f) - training.deviance(f) for f in path]) / 2 / v.sum()
    likelihood = plain.Glm(MODELS[response], DATA[response], v)
    return np.array([likelihood.deviance(f) for f in path]) / (1 if response == "y" else 2) / v.sum()


@every_model
@pytest.mark.parametrize("right", ["x + a + h + z", "bols(x, a) + bols(h) + bbs(b) + z"])
def test_cvrisk_equals_separate_fits(response, right):
    right = right.replace("bbs(b)", f"bbs(b, boundary.knots = c({DATA.b.min()}, {DATA.b.max()}))")
    folds = mb.cv(N, B=2) if MODELS[response] != "coxph" else mb.cv(N, "kfold", B=2)  # counts would be Efron's ties
    risk = mb.cvrisk(fit(response, right, mandatory="z", offset="o"), folds, max_mstop=15).risk.to_numpy()
    for w, found in zip(folds.T, risk, strict=True):
        model = fit(response, right, mandatory="z", offset="o", weights=w, resample="cases" if w.max() > 1 else None)
        path = model.predict_path().to_numpy().T
        expected = held_out_risk(response, path, w)
        shift = found[0] - expected[0] if response == "count" else 0  # the saturated model's loss
        assert_allclose(found, expected + shift, atol=1e-8)
        assert np.ptp(found) > 0


@every_model
@pytest.mark.parametrize("level", ["p", "q"])
def test_a_fold_may_lack_a_level_of_a_mandatory_factor(response, level):
    w = 1.0 * ((DATA.h != level) & (DATA.index >= 20)).to_numpy()
    model, known = fit(response, "x + a + h", mandatory="h"), (DATA.h != level).to_numpy()
    assert np.isfinite(mb.cvrisk(model, np.column_stack([w, w]), max_mstop=15).risk.to_numpy()).all()
    splitter = type("Once", (), {"split": lambda *_, **__: [(np.flatnonzero(w), np.flatnonzero(known & (w == 0)))] * 2})
    alone = fit(response, "x + a + h", DATA[known], mandatory="h", weights=w[known], oobweights=1 - w[known])
    found = mb.cvrisk(model, splitter(), max_mstop=15).risk.iloc[0]
    assert_allclose(found, alone.oob_risk / (1 - w[known]).sum(), atol=1e-8)


@pytest.mark.parametrize("response", ["yes", "Surv(time, event)"])
def test_tuning_and_patience_stop_at_the_minimum(response):
    right, folds = "x + z + a + b + c + o", mb.cv(N, "kfold", 3)
    model = fit(response, right, mstop="cv", folds=folds)
    assert 0 < model.mstop == model.cv.mstop == mb.cvrisk(model, folds).mstop
    assert_allclose(model.coef(), fit(response, right, mstop=model.mstop).coef())
    early = fit(response, right, mstop=500, weights=folds[:, 0], patience=5)
    assert early.mstop == early[early.mstop + 5].oob_risk.argmin()


@every_model
def test_shortening_lengthening_and_pickling(response):
    short, long = (fit(response, "x + h + bbs(b) + a", mandatory="a", mstop=m) for m in (6, 15))
    for one, other in ((short[15], long), (long[6], short), (pickle.loads(pickle.dumps(short))[15], long)):
        pd.testing.assert_series_equal(one.coef(), other.coef())
        pd.testing.assert_frame_equal(one.partial_effect("b"), other.partial_effect("b"))
    assert_allclose(long.coef_path().loc[6], short.coef())
    assert_allclose(long.predict_path(DATA)[6], short.fitted())


@every_model
@pytest.mark.parametrize("standardize", [True, False])
@pytest.mark.parametrize(
    ("right", "mandatory"),
    [("x + a + h", ()), ("x + a + h", ["h", "a"]), ("bols(x, a) + bols(h)", ()), ("x + bols(a) + bols(h)", "a")],
)
def test_the_design_times_the_coefficients_is_the_prediction(response, standardize, right, mandatory):
    model = fit(response, right, mandatory=mandatory, standardize=standardize, weights="w", offset="o")
    design = DATA.assign(Intercept=1.0, **dict(zip(["h[T.q]", "h[T.r]"], dummies(DATA.h).T, strict=True)))
    path = model.coef_path()
    assert_allclose(design[path.columns] @ path.T, model.predict_path(DATA).sub(DATA.o, axis=0), atol=1e-10)
    assert_allclose(design[path.columns] @ model.coef() + DATA.o, model.predict(DATA), atol=1e-10)
    assert all(name in str(model.summary()) for name in [*model.mandatory, "Likelihood-based", "Criterion"])


def test_a_slope_is_found_by_name_beside_splines():
    model = fit("y", "a + x + bbs(b)", mandatory="a")
    for name in ("a", "x"):
        rise = model.predict(DATA.assign(**{name: DATA[name] + 1})) - model.fitted()
        assert_allclose(rise, np.squeeze(model.coef()[name]))


@pytest.mark.parametrize("competing", [False, True])
def test_curves_follow_efrons_baseline(competing):
    response, family = ("status", mb.FineGray(1)) if competing else ("event", mb.CoxPH())
    model = as_in_r.likboost(f"Surv(time, {response}) ~ x + z", DATA, family=family, weights="w", mandatory="z")
    cox, hazards = plain.Cox(DATA, DATA.w.to_numpy(), competing=competing), np.exp(model.fitted().to_numpy())
    times = np.sort(DATA.time[(DATA.status == 1) & (DATA.w > 0)])
    total = (cox.u / (cox.counts @ hazards)) @ (times <= 1)
    found = 1 - model.cumulative_incidence(DATA, [1]) if competing else model.survival(DATA, [1])
    assert_allclose(found.iloc[0], np.exp(-total * hazards))


def test_information_criteria():
    model = fit("y", "x + a + bbs(b)")
    df, log_variance = model.aic().df, np.log(model.risk[1:] / N)
    assert_allclose(model.aic().criterion, log_variance + (1 + df / N) / (1 - (df + 2) / N))
    assert_allclose(model.aic("classical").criterion, N * log_variance + 2 * (df + 1))
    assert_allclose(model.aic("bic").criterion, N * log_variance + np.log(N) * (df + 1))
    same = as_in_r.glmboost("y ~ x + a", DATA, mstop=15).risk[1:]
    columns = fit("y", "x + a")
    df = columns.aic().df
    variance = same / (N - df)
    expected = np.log(variance) + df / N * np.log((DATA.y @ DATA.y - same) / df / variance)
    assert_allclose(columns.aic("gMDL").criterion, expected)
    binary = fit("yes", "x + a + z", mandatory="z")
    assert_allclose(binary.aic("bic").criterion, 2 * binary.risk[1:] + np.log(N) * binary.aic().df)
    assert binary.aic(df="actset").df[15] == 2 + len(binary.selected)
    assert len(binary.aic(max_mstop=20).df) == 20
    with pytest.raises(ValueError, match="cvrisk"):
        fit("Surv(time, event)", "x").aic()


@pytest.mark.parametrize("penalty", [None, 20])
def test_thousands_of_random_effects(penalty):
    rng = np.random.default_rng(0)
    group = np.arange(15_000) % 5000
    data = {"g": pd.Categorical(group), "y": rng.normal(size=5000)[group] + rng.normal(size=15_000)}
    model = as_in_r.likboost("y ~ brandom(g, lambda=2)", data, mstop=1, penalty=penalty)
    totals = np.bincount(group, data["y"] - data["y"].mean())
    assert_allclose(model.fitted() - data["y"].mean(), totals[group] / (3 + (penalty or 27 + 20)), atol=1e-10)


@pytest.mark.parametrize("right", ["brandom(h, df=1.5) + x", "bbs(b, by=c) + x", "bbs(b, by=yes) + brandom(h, df=1)"])
@pytest.mark.parametrize("penalty", [None, 50])
def test_cox_with_other_learners_reports_the_risk_of_its_predictor(right, penalty):
    model = fit("Surv(time, event)", right, penalty=penalty, mstop=40)
    assert 2 * model.risk[-1] == pytest.approx(plain.Cox(DATA, np.ones(N)).deviance(model.predict(DATA)))
    assert (np.diff(model.risk) < 0).all()


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("y ~ x + I(2 * x) + a", {"mandatory": ["x", "I(2 * x)"]}, "combination of the others"),
        ("Surv(time, event) ~ x + I(g == 'a') + strata(g)", {"family": "coxph", "mandatory": "g"}, "combination"),
        ("I(x > 0) ~ x + a", {"family": "binomial", "mandatory": "x"}, "separate"),
        ("I(yes * (h != 'q')) ~ h + a", {"family": "binomial", "mandatory": "h"}, "separate"),
        ("I(count * (h != 'q')) ~ h + a", {"family": "poisson", "mandatory": "h"}, "counts are all 0"),
        ("y ~ x", {"mandatory": "x"}, "candidate"),
        ("y ~ 1", {}, "term"),
        ("y ~ bols(yes)", {"weights": "yes"}, "constant"),
        ("Surv(time, 0 * event) ~ x", {"family": "coxph"}, "event"),
        ("y ~ x", {"family": mb.Laplace()}, "cannot fit Laplace"),
        ("count ~ x", {"family": mb.NBinomial()}, "cannot fit NBinomial"),
        ("y ~ x", {"nu": "auto"}, "nu"),
        ("y ~ x", {"criterion": "aic"}, "criterion"),
        *(("y ~ x + a", {"penalty": bad}, "penalty") for bad in (0, -1, np.nan, np.inf, "big", [], [1, 2, 3])),
        ("y ~ x + size", {"mandatory": "sise"}, "'sise'.*'size'"),
        ("y ~ x + bbs(b)", {"mandatory": "bbs(b)"}, "not a linear term"),
        ("y ~ x + a", {"mandatory": [0]}, "names of terms"),
        ("y ~ bols(x):a", {}, "interaction"),
    ],
)
def test_refusals(formula, options, message):
    with pytest.raises(ValueError, match=message):
        as_in_r.likboost(formula, DATA, **options)


def test_a_dispersed_glm_has_the_criterion_of_its_deviance():
    family = sm.families.Gamma(sm.families.links.Log())
    model = as_in_r.likboost("size ~ x + a", DATA, family=family, mstop=10)
    deviance = family.deviance(DATA["size"], model.fitted("response"))
    assert model.aic().criterion[10] == pytest.approx(N * np.log(deviance / N) + 2 * (model.aic().df[10] + 1))
