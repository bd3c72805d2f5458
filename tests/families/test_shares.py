"""Shares that are weighted by their trials, against cbind() and statsmodels."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose

import mboost_py as mb
from support import as_in_r

pytestmark = pytest.mark.filterwarnings("ignore::mboost_py.BoostWarning")
_R = np.random.default_rng(0)
ROWS = pd.DataFrame({"x": _R.uniform(-2, 2, 120), "z": _R.normal(size=120), "n": _R.integers(1, 30, 120)})
ROWS["k"] = _R.binomial(ROWS.n, 1 / (1 + np.exp(-ROWS.x / 2)))
ROWS["share"] = ROWS.k / ROWS.n
IDENTITY = sm.families.Binomial(sm.families.links.Identity(), check_link=False)


@pytest.mark.parametrize("family", [sm.families.Binomial(), IDENTITY])
@pytest.mark.parametrize("resample", [None, "cases"])
def test_all_is_as_with_successes_and_failures(family, resample, tmp_path):
    settings = {"family": family, "nu": "auto", "mstop": 300}
    mb.glmboost("share ~ x + z", ROWS, weights="n", resample=resample, **settings).save(tmp_path / "m", data=True)
    ours, theirs = mb.load(tmp_path / "m"), mb.glmboost("cbind(k, n - k) ~ x + z", ROWS, **settings)
    assert_allclose(ours.coef(), theirs.coef(), atol=1e-5)
    for type in ("response", "pearson", "deviance", "quantile"):
        assert_allclose(ours.resid(type), theirs.resid(type), atol=1e-3)
    names = ["log_loss", "brier", "auc", "accuracy"]
    assert_allclose(ours.score()[names], theirs.score()[names], atol=1e-4)
    sure = ROWS[ROWS.k == 0]
    assert_allclose(ours.score(sure, weights="n")["brier"], theirs.score(sure)["brier"], atol=1e-4)
    assert_allclose(mb.infer(ours, "x").table, mb.infer(theirs, "x").table, rtol=1e-4)


def test_likelihood_boosting_and_the_criterion():
    glm = sm.GLM(ROWS.share, sm.add_constant(ROWS[["x", "z"]]), sm.families.Binomial(), var_weights=ROWS.n).fit()
    model = as_in_r.likboost("share ~ x + z", ROWS, family="binomial", weights="n", mstop=200)
    assert_allclose(model.coef(), glm.params, atol=1e-5)
    assert model.aic().criterion.iloc[-1] == pytest.approx(glm.deviance + 2 * 3, abs=0.1)


@pytest.mark.parametrize("fit", [mb.gamboost, mb.autoboost, as_in_r.blackboost])
def test_the_truth_is_found(fit):
    model = fit("share ~ x + z", ROWS, family="binomial", weights="n")
    assert np.abs(model.predict(ROWS, "response") - 1 / (1 + np.exp(-ROWS.x / 2))).mean() < 0.045
    assert "Binomial(type='glm')" in str(model.summary())


def test_partitions():
    rows = ROWS.sort_values("share", ignore_index=True)
    fits = (
        as_in_r.glmboost("share ~ x", d, family="binomial", weights="n", mstop=5)
        for d in (rows, dd.from_pandas(rows, 3))
    )
    assert_allclose(*(model.coef() for model in fits))


def test_a_few_doses_are_no_table_of_frequencies():
    rows = {"dose": [1, 1, 2, 2], "share": [0.25, 0.25, 0.75, 0.75], "n": [40, 44, 52, 36]}
    model = mb.glmboost("share ~ dose", rows, family="binomial", weights="n", mstop=200)
    assert_allclose(model.fitted("response"), rows["share"], atol=1e-4)


def test_shares_need_their_trials():
    with pytest.raises(mb.DataError, match="trials as weights"):
        as_in_r.glmboost("share ~ x", ROWS, family="binomial")
