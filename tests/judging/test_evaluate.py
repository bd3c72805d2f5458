from functools import partial

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from sklearn.model_selection import ShuffleSplit, TimeSeriesSplit

import mboost_py as mb
from mboost_py.scoring.conformal import cv_plus
from support import as_in_r
from support.families import LINEAR, each_family, simulated

DATA = simulated().set_axis(range(1000, 1120))
FOLD = np.arange(len(DATA)) % 3


@each_family
def test_a_fold_is_a_fit_without_its_rows(case):
    result = mb.evaluate(case.fit(DATA, LINEAR), FOLD, n_jobs=1)
    alone = case.fit(DATA, LINEAR, weights=FOLD != 1)
    np.testing.assert_allclose(result.scores.loc[1], alone.score(DATA[FOLD == 1]), rtol=1e-8)
    np.testing.assert_allclose(result.predictions[FOLD == 1], alone.fitted("response")[FOLD == 1], rtol=1e-8)
    assert result.predictions.index.equals(DATA.index)


RECIPES = {
    "tuning on 3 kfold": lambda d: as_in_r.glmboost("real ~ x + z", d, mstop="cv", folds=3),
    "bootstrap samples, deselection": lambda d: mb.deselect(as_in_r.glmboost("real ~ x + z", d, mstop="1se")),
    "probing": lambda d: mb.probing(as_in_r.glmboost("real ~ x + z", d, mstop=500)),
    "all of autoboost": lambda d: mb.autoboost("real ~ x + z", d, interactions=0),
    "tuning on 2 kfold": lambda d: as_in_r.likboost("real ~ x + z", d, mstop="cv", folds=2),
    "the fit": lambda d: as_in_r.gamboostLSS("real ~ bols(x)", d, method="cyclic", mstop=20),
}


@pytest.mark.parametrize("name", RECIPES)
def test_held_out_responses_take_no_part_in_any_choice(name):
    spoilt = DATA.assign(real=DATA.real + 3 * DATA.z * (FOLD == 0))
    results = [mb.evaluate(RECIPES[name](d), FOLD, n_jobs=1) for d in (DATA, spoilt)]
    assert name in str(results[0].summary())
    np.testing.assert_allclose(*(result.predictions[FOLD == 0] for result in results))
    assert not np.allclose(*(result.predictions[FOLD == 1] for result in results))


def test_noise_shows_no_skill():
    rng, skill = np.random.default_rng(0), []
    for _ in range(4):
        x = np.column_stack([np.ones(80), rng.normal(size=(80, 1500))])
        model = as_in_r.glmboost(x, rng.normal(size=80), mstop="cv", folds=5)
        skill.append(mb.evaluate(model, n_jobs=1).pooled["r2"])
        assert model[100].score()["r2"] > 0.7
    assert max(skill) < 0.03 and np.mean(skill) < 0


def test_workers_groups_votes_and_times():
    model = as_in_r.gamboost("Surv(time, event) ~ bols(x)", DATA, family=mb.CoxPH(), mstop=10)
    one, two = (mb.evaluate(model, 3, times=[0.5, 1], groups=np.arange(120) // 4, n_jobs=n) for n in (1, 2))
    pd.testing.assert_frame_equal(one.scores, two.scores)
    assert one.pooled["c_index"] > 0.6 and 0.1 < one.pooled["ibs"] < 0.25
    assert mb.evaluate(as_in_r.adaboost("label ~ x", DATA, mstop=5), 3, n_jobs=1).pooled["accuracy"] > 0.4
    with pytest.raises(ValueError, match="CV. intervals are for"):
        one.interval(DATA)


def test_a_loaded_model_repeats_its_tuning_or_refuses(tmp_path):
    model = as_in_r.glmboost("real ~ x + z", DATA, mstop="cv")
    model.save(tmp_path / "model", data=True)
    pd.testing.assert_series_equal(*(mb.evaluate(each, 3).pooled for each in (model, mb.load(tmp_path / "model"))))
    with pytest.raises(ValueError, match="does not keep the terms"):
        mb.evaluate(mb.deselect(model)[3])


def test_cv_plus_equals_its_definition():
    rng = np.random.default_rng(0)
    parts = [(rng.random(13), np.ones(13), rng.normal(size=5), rng.uniform(1, 2, 5)) for _ in range(3)]
    low, high = (
        np.sort(np.vstack([mean + sign * np.outer(r, scale) for r, _, mean, scale in parts]), 0) for sign in (-1, 1)
    )
    np.testing.assert_allclose(cv_plus(parts, 0.8, 39), [low[7], high[31]], atol=1e-10)


def test_intervals_of_counted_cases_are_order_statistics_of_pearson_residuals():
    data, new, upper = DATA.assign(w=np.resize([1, 3], 120), fold=FOLD), simulated(4, 1), []
    model = as_in_r.glmboost(
        "count ~ x + z", data, family="poisson", mandatory="x", mstop=0, weights="w", resample="cases"
    )
    cases = data.loc[data.index.repeat(data.w)]
    for k, held_out in cases.groupby("fold"):
        theirs = smf.glm("count ~ x", cases[cases.fold != k], family=sm.families.Poisson()).fit()
        old, mean = theirs.predict(held_out), theirs.predict(new).to_numpy()
        upper += list(mean + np.outer(abs(held_out["count"] - old) / np.sqrt(old), np.sqrt(mean)))
    for level, rank in (0.85, 205), (0.9, 217), (0.95, 229):  # the level times 241, rounded up
        limits = mb.evaluate(model, FOLD, n_jobs=1).interval(new, level)
        np.testing.assert_allclose(limits.upper, np.sort(upper, axis=0)[rank - 1], rtol=1e-5)


def test_the_pooled_loss_is_that_of_all_held_out_rows():
    result = mb.evaluate(as_in_r.glmboost("real ~ x", DATA), np.digitize(np.arange(120), [10, 50]), n_jobs=1)
    assert result.pooled["loss"] == pytest.approx(np.mean((DATA.real - result.predictions) ** 2))


@pytest.mark.parametrize("family", [mb.Gaussian(), mb.Poisson()], ids=str)
def test_intervals_cover_under_a_wrong_model(family):
    rng = np.random.default_rng(0)
    x = rng.uniform(-1, 1, 12_000)
    d = pd.DataFrame({"x": x, "y": rng.poisson(rng.gamma(2, np.exp(1 + x + np.sin(5 * x))))})
    limits = mb.evaluate(as_in_r.glmboost("y ~ x", d[:2000], family=family, mstop=40), n_jobs=1).interval(
        new := d[2000:]
    )
    assert 0.87 < new.y.between(limits.lower, limits.upper).mean() < 0.93
    if isinstance(family, mb.Poisson):
        assert limits.lower.min() == 0 and (limits.upper - limits.lower).corr(new.x) > 0.9


def test_cv_plus_refuses_rows_that_no_fold_held_out():
    model = as_in_r.glmboost("real ~ x", DATA, weights=np.arange(120) > 4)
    for folds in TimeSeriesSplit(3), ShuffleSplit(2, random_state=0):
        with pytest.raises(ValueError, match="no fold held out"):
            mb.evaluate(model, folds, n_jobs=1).interval(DATA)
    for folds in 3, ShuffleSplit(1, test_size=0.5, random_state=0):
        limits = mb.evaluate(model, folds, n_jobs=1).interval(DATA)
        assert 0.8 < DATA.real.between(limits.lower, limits.upper).mean() < 0.99


def sites(n, slope):
    """They differ in prevalence and in hazard."""
    rng, site = np.random.default_rng(0), np.arange(n) % 4
    x = rng.normal(size=n)
    link = site - 2 + slope * x
    latent = link + rng.logistic(size=n)
    columns = {"y": latent > 0, "k": pd.cut(latent, [-99, -1, 1, 99]).astype(str), "t": rng.exponential(np.exp(-link))}
    return pd.DataFrame({"site": site, "x": x, "d": rng.random(n) < 0.8, **columns})


RANKING = {
    "binomial": lambda d: as_in_r.glmboost("y ~ x", d, family="binomial", mstop=20),
    "multinomial": lambda d: as_in_r.gamboost("k ~ bols(x)", d, family="multinomial", mstop=20),
    "adaboost": lambda d: as_in_r.adaboost("y ~ x", d, mstop=3),
    "cox": lambda d: as_in_r.glmboost("Surv(t, d) ~ x", d, family="coxph", mstop=20),
    "weibull": lambda d: as_in_r.glmboost("Surv(t, d) ~ x", d, family="weibull", mstop=20),
    "distribution": lambda d: as_in_r.glmboostLSS("Surv(t, d) ~ x", d, family=mb.WeibullLSS(), mstop=20),
}


@pytest.mark.parametrize("name", RANKING)
def test_pooled_ranks_of_noise_are_a_half_when_the_folds_differ(name):
    pooled = mb.evaluate(RANKING[name](sites(2000, 0)), "site", n_jobs=1).pooled
    np.testing.assert_allclose(pooled[["c_index", "c_uno"] if "c_uno" in pooled else ["auc"]], 0.5, atol=0.04)


def test_the_pooled_auc_counts_the_pairs_within_folds():
    data = sites(400, 1)
    result = mb.evaluate(RANKING["binomial"](data), "site", n_jobs=1)
    pairs = data.groupby("site").y.agg(lambda y: y.sum() * (~y).sum())
    assert result.pooled["auc"] == pytest.approx(np.average(result.scores.auc, weights=pairs))


@pytest.mark.parametrize(("name", "score"), [("binomial", "auc"), ("weibull", "c_index")])
def test_single_held_out_rows_are_compared_by_their_ranks(name, score):
    model = RANKING[name](sites(40, 2))
    with pytest.warns(mb.BoostWarning, match="too small"):
        skilled, constant = (mb.evaluate(each, np.arange(40), n_jobs=1).pooled[score] for each in (model, model[0]))
    assert constant == pytest.approx(0.5) and skilled == pytest.approx(model.score()[score], abs=0.02)


@pytest.mark.parametrize("name", ["cox", "weibull", "distribution"])
def test_too_many_times_are_refused_before_they_take_memory(name):
    model, times = RANKING[name](sites(3000, 1)), np.linspace(0.1, 1, 100_000)
    for judge in model.score, partial(mb.evaluate, model):
        with pytest.raises(mb.DataError, match="100,000 times for 3,000 subjects"):
            judge(times=times)
