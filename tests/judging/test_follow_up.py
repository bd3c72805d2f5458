"""Curves end with the follow-up, and scores make up for the censoring of their own rows."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import mboost_py as mb
from support import as_in_r, released, saved


def sample(n, censoring, seed):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=n)
    true, last = rng.exponential(np.exp(-x)), rng.exponential(censoring, n)
    return pd.DataFrame({"x": x, "t": np.minimum(true, last), "d": true < last, "true": true})


ROWS = sample(400, 20, 0).assign(site=np.resize(["long", "short"], 400), end=np.resize([2, 0.5], 400))
ROWS = ROWS.assign(t=np.minimum(ROWS.t, ROWS.end), d=ROWS.d & (ROWS.t < ROWS.end))


@pytest.mark.parametrize("family", [mb.CoxPH(), mb.FineGray()], ids=str)
@pytest.mark.parametrize("data", [False, True])
def test_curves_end_with_their_stratum(family, data, tmp_path):
    as_in_r.glmboost("Surv(t, d) ~ x + strata(site)", ROWS, family=family).save(tmp_path / "model", data=data)
    model = mb.load(tmp_path / "model")
    curves = model.cumulative_incidence if family.competing else model.survival
    with pytest.warns(mb.BoostWarning, match="are NaN"):
        assert curves(ROWS[:2], [0.5, 2, 2.1]).isna().to_numpy().tolist() == [[0, 0], [0, 1], [1, 1]]
    figure = model.plot_survival()
    assert_allclose([line.get_xdata().max() for line in figure.axes[0].lines], [2, 0.5], atol=0.1)
    plt.close(figure)


def test_scores_and_calibration_past_the_follow_up():
    model = as_in_r.glmboost("Surv(t, d) ~ x + strata(site)", ROWS, family="coxph")
    new = sample(400, 20, 1).assign(site=ROWS.site)
    with pytest.warns(mb.BoostWarning, match="brier@1 is NaN: .* past the follow-up in training"):
        scores = model.score(new, times=[0.3, 1])
    assert list(scores.index[scores.isna()]) == ["brier@1", "auc@1", "ibs"]
    with pytest.warns(mb.BoostWarning, match="Left out 200 of the 400 rows"):
        plt.close(model.plot_calibration(new, 1))
    with pytest.raises(mb.DataError, match="follow-up of the training rows"):
        model.plot_calibration(new, 3)


def test_an_old_file_keeps_its_curves():
    for name in ("CoxPH", "CoxPH+data"):
        model = released.reopened(saved.RELEASED / "2" / f"{name}.mboost")
        with pytest.warns(mb.BoostWarning, match="repeat their last value"):
            assert_allclose(model.survival(times=[99]), model.survival().tail(1))


def test_scores_under_other_censoring_need_no_training_rows(tmp_path):
    as_in_r.glmboost("Surv(t, d) ~ x", sample(500, 20, 0), family="coxph").save(tmp_path / "model")
    model, new = mb.load(tmp_path / "model"), sample(5000, 1.5, 1)
    censored, complete = (model.score(rows, times=[1]) for rows in (new, new.assign(t=new["true"], d=True)))
    brier = np.mean((model.survival(new, [1]).iloc[0] - (new["true"] > 1)) ** 2)
    assert complete["brier@1"] == pytest.approx(brier)
    assert_allclose(censored[["brier@1", "c_uno"]], [brier, complete["c_index"]], atol=0.012)


def test_evaluate_weights_each_fold_and_the_pool_by_their_own_censoring():
    rows = sample(120, 1, 2).assign(w=np.resize([0.5, 1, 2.5], 120), fold=np.resize(["a", "b"], 120))
    model = as_in_r.glmboost("Surv(t, d) ~ x", rows, family="weibull", weights="w", mstop=20)
    result, ranked = mb.evaluate(model, "fold", n_jobs=1), ["c_index", "c_uno"]
    for k, (_, held_out) in enumerate(rows.groupby("fold")):  # with one slope, every fit ranks the rows alike
        assert_allclose(result.scores.loc[k, ranked], model.score(held_out, weights="w")[ranked])
    within_folds = as_in_r.glmboost("Surv(t, d) ~ x + strata(fold)", rows, family="coxph", weights="w", mstop=20)
    pooled = within_folds.score(rows, weights="w")
    assert_allclose(result.pooled[ranked], pooled[ranked])
