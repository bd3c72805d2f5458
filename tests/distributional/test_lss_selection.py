"""Tuning and selection of distributional models."""

from itertools import product

import joblib
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import mboost_py as mb
from support import as_in_r
from support.families import simulated
from support.recorded import ignoring_boost_warnings

DATA = simulated()
FORMULA = "real ~ x + z + g + share + entry"
FOLDS = mb.cv(120, "kfold", B=3)
either_method = pytest.mark.parametrize("method", ["noncyclic", "cyclic"])


def fit(**arguments):
    return as_in_r.glmboostLSS(FORMULA, DATA, **arguments)


def held_out(**arguments):
    """Of separate fits. A fold keeps the model's columns, which are centred on all rows."""
    columns = pd.get_dummies(DATA[["x", "z", "g", "share", "entry"]], drop_first=True, dtype=float)
    rows = (columns - columns.mean()).assign(real=DATA["real"])
    fits = (as_in_r.glmboostLSS("real ~ .", rows, center=False, weights=w, **arguments) for w in FOLDS.T)
    return [model.log_score()[w == 0].mean() for model, w in zip(fits, FOLDS.T, strict=True)]


def test_column_m_is_step_m_and_folds_keep_only_the_given_starts():
    with ignoring_boost_warnings():
        risk = mb.cvrisk(fit(mstop=9, start={"sigma": 0.1}), FOLDS, max_mstop=9).risk
    for m in (0, 1, 9):
        assert_allclose(risk[m], held_out(mstop=m, start={"sigma": 0.1}))


@pytest.mark.parametrize("nu", [0.1, "auto"])
def test_each_candidate_is_a_fresh_fit(nu):
    grid = pd.DataFrame({"sigma": [3, 0, 7, 3, 3, 0], "mu": [5, 4, 2, 3, 5, 0]})
    result = mb.cvrisk(fit(method="cyclic", mstop=1, nu=nu), FOLDS, grid=grid)
    assert list(result.risk.columns) == list(zip(grid["mu"], grid["sigma"], strict=True))
    expected = np.array([held_out(method="cyclic", mstop=row, nu=nu) for row in grid.to_dict("records")]).T
    assert_allclose(result.risk, expected)
    assert result.mstop == grid.iloc[expected.mean(axis=0).argmin()].to_dict()


def test_the_search_comes_close_to_rs_grid(tmp_path):
    model = fit(method="cyclic", mstop="cv", folds=FOLDS)
    counts = np.geomspace(1, 400, 10).round()
    on_grid = mb.cvrisk(model, FOLDS, grid=pd.DataFrame(product(counts, counts), columns=model.parameters))
    assert model.mstop == model.cv.mstop == mb.cvrisk(model, FOLDS).mstop
    assert model.cv.risk.mean().min() < 1.005 * on_grid.risk.mean().min()
    assert sum(model.cv.mstop_1se.values()) < sum(model.mstop.values())
    model.save(tmp_path / "model")
    pd.testing.assert_frame_equal(mb.load(tmp_path / "model").cv.risk, model.cv.risk)
    assert model.plot_risk().axes[0].get_xlabel() == "updates of mu"


@either_method
def test_stability_selection_stops_at_q_terms(method):
    model = fit(method=method, mstop=200)
    result = mb.stabsel(model, q=3, cutoff=0.9, B=10)
    assert list(result.probabilities.index) == model.terms
    assert_allclose(result.probabilities.sum(), 3)
    assert "mu: x" in result.selected


@either_method
def test_deselection_refits_and_leaves_each_parameter_an_intercept(method):
    model = as_in_r.gamboostLSS(
        {"mu": "real ~ x + z", "sigma": "~ share"}, DATA, method=method, mstop=25, baselearner="bols"
    )
    sparse = mb.deselect(model, 0.45)
    assert sparse.terms == ["mu: bols(x)", "sigma: Intercept"]
    assert_allclose(
        sparse.fitted(), as_in_r.gamboostLSS({"mu": "real ~ bols(x)"}, DATA, method=method, mstop=25).fitted()
    )


@either_method
def test_intervals_are_quantiles_of_refits(method):
    model, samples = fit(method=method, mstop=15, center=False), mb.cv(120, B=5)
    result = mb.confint(model, 0.8, folds=samples, B_mstop=0)
    draws = [fit(method=method, mstop=15, weights=w, resample="cases", center=False).coef() for w in samples.T]
    assert_allclose(result.table[["lower", "upper"]].T, np.quantile(draws, [0.1, 0.9], axis=0), atol=1e-12)
    assert list(result.table["parameter"]) == list(model.coef().index.get_level_values("parameter"))
    assert list(result.partial_effect("x", n=3)["parameter"]) == ["mu"] * 3 + ["sigma"] * 3
    assert "mu: x" in [label.get_text() for label in result.plot().axes[0].get_yticklabels()]


@either_method
def test_bands_of_samples_that_tune_themselves(method):
    model = as_in_r.gamboostLSS({"mu": "real ~ x", "sigma": "~ z"}, DATA, method=method, mstop=6)
    with ignoring_boost_warnings():
        result = mb.confint(model, B=3, B_mstop=2)
    assert result.mstop.shape == ((3, 2) if method == "cyclic" else (3,))
    assert list(result.table.columns) == ["parameter", "term", "x", "z", "effect", "lower", "upper"]
    for figure in (result.plot(), model.plot_effects(ci=result), model.parameter("mu").plot_effects(ci=result)):
        assert any(artist.get_gid() == "band" for artist in figure.axes[0].get_children())


def test_a_cluster_gives_the_same_risk():
    from dask.distributed import Client

    models = [fit(method=method, mstop=5) for method in ("noncyclic", "cyclic")]
    with ignoring_boost_warnings():
        here = [mb.cvrisk(model, FOLDS, max_mstop=5).risk for model in models]
        with (
            Client(processes=False, n_workers=2, protocol="tcp", host="127.0.0.1", dashboard_address="127.0.0.1:0"),
            joblib.parallel_config("dask"),
        ):
            for model, risk in zip(models, here, strict=True):
                assert_array_equal(mb.cvrisk(model, FOLDS, max_mstop=5).risk, risk)


def test_what_cannot_work_is_refused():
    with pytest.raises(ValueError, match="probing takes a model with one predictor"):
        mb.probing(fit())
    with pytest.raises(ValueError, match="grid is for"):
        mb.cvrisk(fit(), grid=pd.DataFrame({"mu": [1], "sigma": [1]}))
    with pytest.raises(ValueError, match="columns 'mu', 'sigma'"):
        mb.cvrisk(fit(method="cyclic"), grid=pd.DataFrame({"mu": [1]}))
