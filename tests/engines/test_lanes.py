"""Folds that step side by side have the held-out risks of the plain loop, and of folds that run one by one."""

import numpy as np
import pandas as pd
import pytest

import mboost_py as mb
from mboost_py.solvers import lanes
from support import as_in_r, plain

MIXED = "y ~ bbs(x0) + bols(x1) + bbs(x2, knots = 6, degree = 2, lambda = 3) + brandom(g) + bols(h) + bbs(x3, by = x1)"


@pytest.fixture
def data():
    rng = np.random.default_rng(0)
    x = np.round(rng.normal(size=(90, 4)) + rng.normal(size=(90, 1)), 1)
    y = np.sin(x[:, 0]) + 0.5 * x[:, 1] + rng.normal(size=90)
    return pd.DataFrame(x).add_prefix("x").assign(y=y, g=list("abcdefghi") * 10, h=list("uv") * 45)


@pytest.fixture
def lane_steps(monkeypatch):
    """The number of steps in each call of the kernel."""
    calls, kernel = [], lanes.steps_in_lanes

    def counted(*arguments):
        calls.append(len(arguments[-1]) - 1)
        kernel(*arguments)

    monkeypatch.setattr(lanes, "steps_in_lanes", counted)
    return calls


def one_by_one(call, monkeypatch):
    monkeypatch.setattr(lanes, "_is_faster", lambda *_: False)
    return call()


@pytest.mark.filterwarnings("ignore:The held-out risk is smallest at the last")
@pytest.mark.parametrize("nudge", [0, 1e-6])
@pytest.mark.parametrize("kind", ["bootstrap", "kfold", "real"])
def test_each_fold_is_the_plain_loop_with_ties_and_near_ties(kind, nudge, data, lane_steps):
    folds = np.asarray(mb.cv(90, "kfold" if kind == "real" else kind, 17), float)
    folds *= np.random.default_rng(1).exponential(size=folds.shape) if kind == "real" else 1
    data = data.assign(twin=data.x0 + nudge * data.x3)
    model = as_in_r.gamboost("y ~ bbs(x0) + bbs(twin) + bols(x1)", data, mstop=30)
    risk = np.asarray(mb.cvrisk(model, folds, max_mstop=30).risk)
    assert lane_steps == [30, 30]
    terms = [plain.spline(data.x0), plain.spline(data.twin), plain.line(data.x1)]
    for fold in (0, 15, 16):
        f = plain.boost(terms, data.y, pd.Series(folds[:, fold]), "gaussian", 30, 0.1)[2]
        np.testing.assert_allclose(risk[fold, -1], ((data.y - f)[folds[:, fold] == 0] ** 2).mean(), rtol=1e-9)


@pytest.mark.filterwarnings("ignore:The held-out risk is smallest at the last")
@pytest.mark.parametrize(
    "options", [{}, {"nu": "auto"}, {"offset": np.linspace(0, 1, 90)}, {"offset": 2.0}, {"weights": [0, 1, 2.5] * 30}]
)
@pytest.mark.parametrize(("fit", "formula"), [(as_in_r.gamboost, MIXED), (as_in_r.glmboost, "y ~ x0 * x1 + x2 + h")])
def test_options_and_learners(fit, formula, options, data, lane_steps, monkeypatch):
    model = fit(formula, data, mstop=60, **options)
    together = mb.cvrisk(model).risk
    assert lane_steps == [60, 60]
    np.testing.assert_allclose(together, one_by_one(lambda: mb.cvrisk(model).risk, monkeypatch), rtol=1e-9)


def test_each_doubling_goes_on_from_the_last(data, lane_steps, monkeypatch):
    def tuned():
        return as_in_r.gamboost(MIXED, data, mstop="cv", nu=0.01)

    model = tuned()
    assert lane_steps == [100, 100, 100, 100, 200, 200]  # 25 folds are two groups
    np.testing.assert_allclose(model.cv.risk, one_by_one(tuned, monkeypatch).cv.risk, rtol=1e-9)


@pytest.mark.filterwarnings("ignore:The held-out risk is smallest at the last")
def test_a_level_that_one_fold_lacks_sends_all_folds_one_by_one(data, lane_steps):
    data.loc[0, "h"] = "rare"
    folds = np.asarray(mb.cv(90, "kfold"))
    risk = mb.cvrisk(as_in_r.gamboost("y ~ bols(h) + bbs(x0)", data, mstop=20), folds).risk
    assert lane_steps == []
    assert np.isfinite(risk).all(axis=None)
