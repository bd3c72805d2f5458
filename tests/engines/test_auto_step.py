import gc

import numpy as np
import pytest
from scipy.optimize import minimize_scalar

import mboost_py as mb
from mboost_py.engines.line import Line
from support import as_in_r

BODYFAT, BIRTHWT = mb.datasets.load("bodyfat"), mb.datasets.load("birthwt")


@pytest.mark.parametrize(
    "family", [mb.QuantReg(0.8), mb.Laplace(), mb.Huber(), mb.ExpectReg(0.3), mb.Gaussian()], ids=repr
)
@pytest.mark.parametrize("fit", [as_in_r.glmboost, as_in_r.gamboost])
def test_the_path_does_not_depend_on_units(family, fit):
    small, large = (fit(f"I({k} * DEXfat) ~ .", BODYFAT, family=family, nu="auto", mstop=150) for k in (1, 1000))
    np.testing.assert_array_equal(large.selection_path, small.selection_path)
    np.testing.assert_allclose(large.fitted() / 1000, small.fitted(), rtol=1e-8)
    assert large.risk[-1] < 0.4 * large.risk[0]


def test_the_first_step_is_a_tenth_of_newtons():
    model = as_in_r.glmboost("ftv ~ age + lwt", BIRTHWT, family=mb.Poisson(), nu="auto", mstop=1)
    mean, step = np.exp(model.start), model.fitted() - model.start
    assert (BIRTHWT["ftv"] - mean) @ step / (mean * step @ step) == pytest.approx(10, rel=1e-7)


def test_without_a_quadratic_model_a_step_is_a_tenth_of_the_best():
    model = as_in_r.glmboost("ftv ~ age + lwt", BIRTHWT, family=mb.ExpectReg(0.8), nu="auto", mstop=3)
    left, step = BIRTHWT["ftv"] - model[2].fitted(), model.fitted() - model[2].fitted()
    best = minimize_scalar(lambda t: np.where(left > t * step, 0.8, 0.2) @ (left - t * step) ** 2, tol=1e-10)
    assert best.x == pytest.approx(10, rel=1e-5)


def test_separated_classes_get_finite_steps():
    model = mb.glmboost("I(lwt > mean(lwt)) ~ lwt", BIRTHWT, family=mb.Binomial())
    assert np.isfinite(model.fitted()).all() and model.risk[-1] < 0.1 * model.risk[0]


def test_tuning_suggests_it_when_steps_are_too_short():
    folds = mb.cv(len(BODYFAT), "kfold", 2)
    with pytest.warns(mb.BoostWarning, match="nu='auto'"):
        as_in_r.glmboost("I(1000 * DEXfat) ~ hipcirc", BODYFAT, family=mb.QuantReg(), mstop="cv", folds=folds)


def test_auc_gets_steps_that_reach_the_true_direction():
    rng = np.random.default_rng(0)
    x, z, noise = rng.normal(size=(3, 400))
    data = {"x": x, "z": z, "y": 2 * x - z + noise / 2 > 0}
    model = as_in_r.glmboost("y ~ x + z", data, family=mb.AUC(), nu="auto")
    assert model.coef()["x"] > 0
    assert model.coef()["z"] / model.coef()["x"] == pytest.approx(-0.5, abs=0.1)


@pytest.mark.parametrize("family", ["coxph", "finegray", "gehan"])
@pytest.mark.parametrize(("fit", "terms"), [(mb.glmboost, "x + g"), (mb.gamboost, "bols(x) + bols(g)")])
def test_a_constant_that_the_risk_ignores_does_not_drift(fit, terms, family):
    for seed in range(3):
        rng = np.random.default_rng(seed)
        x, g = rng.normal(size=200), rng.integers(2, size=200)
        death, loss = rng.exponential(np.exp(-0.6 * x)), rng.exponential(size=200)
        rows = {"x": x, "g": g, "time": np.minimum(death, loss), "event": death < loss}
        strata = " + strata(g)" * (family == "coxph")
        model = fit(f"Surv(time, event) ~ {terms}{strata}", rows, family=family, mstop=60 if family == "gehan" else 500)
        assert (model.fitted() - model.start).groupby(g).mean().abs().max() < 0.5


def test_a_line_search_frees_its_rows_without_the_garbage_collector():
    def lines():
        return sum(Line in type(each).__mro__ for each in gc.get_objects())

    gc.disable()
    try:
        before = lines()
        as_in_r.glmboost("DEXfat ~ .", BODYFAT, family=mb.QuantReg(0.8), nu="auto", mstop=30)
        assert lines() == before
    finally:
        gc.enable()
