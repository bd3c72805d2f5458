"""The effects, importance and nuisance parameters of autoboost have the right size."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from scipy import optimize, stats

import mboost_py as mb
from mboost_py.automatic.binned_problem import BinnedProblem
from mboost_py.automatic.ensemble import Ensemble
from mboost_py.automatic.fold_model import FoldModel
from mboost_py.automatic.purity import share_of_folds


def columns(n):
    """Two numbers and two factors to predict from, and noise."""
    rng = np.random.default_rng(0)
    factors = {name: rng.choice(list("pqr"), n) for name in "gh"}
    return pd.DataFrame(rng.normal(size=(n, 3)), columns=["a", "b", "noise"]).assign(**factors)


@pytest.mark.parametrize(("direction", "sign"), [("increasing", 1), ("decreasing", -1)])
def test_a_monotone_curve_pools_the_values_that_go_the_wrong_way(direction, sign):
    x = np.repeat([0, 1, 2, 3], [900, 100, 500, 500])
    y = sign * np.array([1, -1, 2, 3])[x] + np.random.default_rng(0).normal(0, 0.3, 2000)
    model = mb.autoboost("y ~ x", {"x": x, "y": y}, monotone={"x": direction})
    assert_allclose(model.predict({"x": [0, 1, 2, 3]}), sign * np.array([0.8, 0.8, 2, 3]), atol=0.1)  # it shrinks


def test_the_projection_on_monotone_curves_weights_each_bin_by_its_rows():
    x = np.repeat([0, 1, 2], [90, 10, 50])
    training = mb.autoboost("y ~ x", {"x": x, "y": x + 3 * columns(150).noise})._model.training
    problem = BinnedProblem(training.problem, training.weights, {"x": 1})
    fold_model = FoldModel(problem, np.ones(150), np.zeros(150), np.ones(1), 0)
    fold_model.effects[0, :3] = 1, -1, 3
    fold_model._keep_monotone(problem, 0, fold_model.effects[0].copy())
    assert_allclose(fold_model.effects[0, :3], [0.8, 0.8, 3])


def test_importance_is_the_rise_in_loss_when_a_term_is_held_at_its_mean():
    rows = columns(300).eval("y = a + 2 * b + noise").eval("b = b + 1")
    model = mb.autoboost("y ~ a + bols(b, intercept = FALSE)", rows, interactions=0)
    terms, errors = model.predict(which=model.terms), rows.y - model.fitted()
    rises = (terms - terms.mean()).add(errors, axis=0).pow(2).mean() - errors.pow(2).mean()
    assert_allclose(model.varimp()["reduction"], rises)


def test_a_written_line_has_the_slope_of_least_squares():
    rows = columns(2000).eval("y = 3 * a + noise")
    slope = np.diff(mb.autoboost("y ~ bols(a)", rows).predict({"a": [0, 1]}))
    assert_allclose(slope, np.polyfit(rows.a, rows.y, 1)[0], rtol=0.01)


def test_a_written_line_gives_the_probabilities_of_a_multinomial_model():
    rows = columns(2000)
    rows["y"] = (np.outer(rows.a, [0, 1, -1]) + np.random.default_rng(1).gumbel(size=(2000, 3))).argmax(axis=1)
    ours = mb.autoboost("factor(y) ~ bols(a)", rows).fitted("response")
    assert_allclose(ours, smf.mnlogit("y ~ a", rows).fit(disp=0).predict(), atol=0.02)


def test_two_factors_and_their_pair_give_the_weighted_analysis_of_variance():
    rows = columns(2000).assign(y=lambda d: 4 * (d.g == d.h) + d.noise, w=lambda d: np.where(d.g == "p", 2.5, 0.5))
    model = mb.autoboost("y ~ g + h", rows, weights="w", resample="rows")
    additive, cells = (smf.wls(f"y ~ g {sign} h", rows, weights=rows.w).fit().fittedvalues for sign in "+*")
    assert_allclose(model.predict(which="g:h").squeeze(), cells - additive, atol=0.1)
    assert model.held_out_loss == pytest.approx(np.average(rows.noise**2, weights=rows.w), rel=0.02)


def test_the_frequency_of_a_pair_counts_the_folds_in_which_any_cell_moved():
    tables = np.zeros((4, 2, 3, 3))
    tables[0], tables[2, 1, 0, 2] = 1, -1
    assert share_of_folds(tables) == 0.5


def test_the_size_of_counts_is_the_most_likely_one_for_the_average():
    rows = columns(300)
    rows["y"] = np.random.default_rng(1).negative_binomial(2, 2 / (2 + np.exp(1 + rows.a)))
    model = mb.autoboost("y ~ a + b", rows, family="nbinomial", interactions=0)
    mean = model.fitted("response")
    best = optimize.minimize_scalar(
        lambda size: -stats.nbinom.logpmf(rows.y, size, size / (size + mean)).sum(), bounds=(0.1, 50)
    )
    assert_allclose(model.nuisance, best.x, rtol=1e-4)


def test_a_fold_is_judged_where_the_others_of_its_repeat_would_stop():
    risks = np.array([[1.0, 5, 6, 9, 2, 3], [4, 3, 2, 1, 4, 5]])  # two checkpoints, and two repeats of three folds
    assert Ensemble(None, [], None, 2).nested_risks(risks).tolist() == [4, 3, 6, 9, 4, 5]
