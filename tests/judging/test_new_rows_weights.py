"""New rows take their weights from the column that held them in the fit."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import mboost_py as mb


def claims(seed, n=400):
    """The mean cost falls with the number of claims, so the weights matter."""
    rng = np.random.default_rng(seed)
    rows = pd.DataFrame({"x": rng.random(n), "count": rng.integers(1, 9, n), "other": rng.uniform(1, 2, n)})
    return rows.assign(cost=np.exp(rows.x - rows["count"] / 8) * rng.gamma(5, 0.2, n))


TRAIN, TEST = claims(0), claims(1)
FITS = {
    "glmboost": lambda **options: mb.glmboost("cost ~ x", TRAIN, family=mb.GammaReg(), **options),
    "autoboost": lambda **options: mb.autoboost("cost ~ x", TRAIN, family=mb.GammaReg(), **options),
    "glmboostLSS": lambda **options: mb.glmboostLSS("cost ~ x", TRAIN, family=mb.GammaLSS(), mstop=20, **options),
    "partitions": lambda **options: mb.glmboost("cost ~ x", dd.from_pandas(TRAIN, 2), mstop=20, **options),
}


@pytest.mark.parametrize("name", FITS)
def test_scores_totals_and_rebalancing_use_the_column(name, tmp_path):
    FITS[name](weights="count").save(tmp_path / "model")
    model, w = mb.load(tmp_path / "model"), TEST["count"].to_numpy()
    pd.testing.assert_series_equal(model.score(TEST), model.score(TEST, weights=w))
    assert model.score(TEST)["loss"] != pytest.approx(model.score(TEST, weights=np.ones(len(w)))["loss"], rel=1e-3)
    assert_allclose(model.score(dd.from_pandas(TEST, 2))["loss"], model.score(TEST)["loss"])
    assert_allclose(mb.compare(model, TEST).table.loc[("model", "loss"), "value"], model.score(TEST)["loss"])
    table = model.rebalanced(TEST).actual_expected("x", TEST)
    assert_allclose(table[["actual", "expected"]].sum(), w @ TEST.cost)


@pytest.mark.parametrize(
    ("weights", "is_used"),
    [(TRAIN["count"], True), (1 / TRAIN["count"], False), (TRAIN["count"].to_numpy(), False)],
    ids=["the column", "its namesake", "an array"],
)
def test_only_the_column_itself_is_remembered(weights, is_used):
    model = FITS["glmboost"](weights=weights)
    expected = model.score(TEST, weights="count" if is_used else np.ones(len(TEST)))
    pd.testing.assert_series_equal(model.score(TEST), expected)


def test_rows_without_the_column_have_a_weight_of_1():
    model = FITS["glmboost"](weights="count")
    expected = model.score(TEST, weights=np.ones(len(TEST)))
    pd.testing.assert_series_equal(model.score(TEST.drop(columns="count")), expected)


def test_weights_that_only_pick_the_training_rows_are_not_used():
    rows = pd.concat([TRAIN.assign(w=1), TEST.assign(w=0)], ignore_index=True)
    model = mb.glmboost("cost ~ x", rows, weights="w")
    pd.testing.assert_series_equal(model.score(rows[rows.w == 0]), model.score(TEST))


def test_models_with_different_weights_are_compared_only_with_stated_ones():
    models = {name: FITS["glmboost"](weights=name) for name in ("count", "other")}
    with pytest.raises(ValueError, match=r"different weights, 'count'.*'other'. Give weights"):
        mb.compare(models, TEST)


def test_the_report_names_the_weights(tmp_path):
    FITS["glmboost"](weights="count").report(tmp_path / "page.html", TEST)
    assert "400 held-out rows, weighted by count." in (tmp_path / "page.html").read_text()
