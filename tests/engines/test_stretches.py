"""Stretches on a quadratic model reach what exact steps reach, and what they report is exact."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose, assert_array_equal

import mboost_py as mb
from mboost_py.engines.quadratic import working_set
from mboost_py.engines.quadratic.stretches import Stretches
from mboost_py.engines.quadratic.sums import SampledRows
from mboost_py.engines.stopping import Stop
from mboost_py.resampling.folds import Folds
from support import distributions, families


def table(n, p, seed=0, size=1.0):
    rng = np.random.default_rng(seed)
    data = pd.DataFrame(rng.normal(size=(n, p))).add_prefix("x")
    f = size * (data["x0"] - data["x1"] / 2)
    death, loss = rng.exponential(np.exp(-f)), rng.exponential(2, n)
    responses = {"real": f + rng.normal(size=n), "on": f > rng.logistic(size=n), "count": rng.poisson(np.exp(f))}
    return data.assign(**responses, time=np.minimum(death, loss), event=death < loss), " + ".join(data)


def in_folds(model, count=4):
    training = model._model.training
    w = training.weights
    folds = Folds(w * (np.arange(len(w)) % count != np.arange(count)[:, None]), w)
    return training.problem, folds, training.problem.quadratic_sums(folds, w)


def risks_until(sums, length, count):
    stretches = Stretches(sums, [None] * count)
    while stretches.advance(length) < length:
        pass
    return stretches.paths, np.array([np.concatenate(path.risks) for path in stretches.paths])


STEPWISE = "Laplace Huber QuantReg ExpectReg Binomial-log AdaExp AUC Multinomial CoxPH- CompetingRisks Gehan Cindex"
IN_STRETCHES = [case for case in families.CASES if not case.name.startswith(tuple(STEPWISE.split()))]


@pytest.mark.parametrize("case", IN_STRETCHES, ids=lambda case: case.name)
def test_the_model_predicts_the_fall_of_a_short_step(case):
    """This holds each family's gradient, its scale and its held-out slope to the risk itself."""
    _, _, sums = in_folds(case.fit(nu="auto", mstop=0), 2)
    state, learners = sums.samples[0].state, np.arange(len(sums.starts) - 1)
    (here,) = sums.slopes({0: state}, learners)
    move = 1e-5 * here[0, 1:] / np.abs(here[0, 1:]).max()
    ahead, behind = (sums.slopes({0: state._replace(coef=sign * move)}, learners)[0, :, 0] for sign in (1, -1))
    assert_allclose((behind - ahead) / 2, sums.family.gradient_scale * here[:, 1:] @ move, rtol=1e-4)


@pytest.mark.parametrize("size", [0.0, 1.0, 2.0])
@pytest.mark.parametrize(("response", "family"), [("on", "Binomial"), ("count", "Poisson")])
def test_a_long_path_ends_at_the_maximum_likelihood(response, family, size):
    data, terms = table(400, 3, size=size)
    model = mb.glmboost(f"{response} ~ {terms}", data, family=family.lower(), mstop=8000 if size == 2 else 2000)
    design = sm.add_constant(data.iloc[:, :3])
    fit = sm.GLM(data[response].astype(float), design, getattr(sm.families, family)()).fit()
    assert_allclose(model.coef(), fit.params, atol=1e-5)


def test_a_long_cox_path_ends_at_the_maximum_partial_likelihood():
    data, terms = table(300, 3, size=2.0)
    model = mb.glmboost(f"Surv(time, event) ~ {terms}", data, family="coxph", mstop=1500)
    assert_allclose(model.coef()[1:], sm.PHReg(data["time"], data.iloc[:, :3], data["event"]).fit().params, atol=1e-5)
    assert "Intercept" not in model[300].selected


@pytest.mark.parametrize("fit", [mb.glmboost, mb.gamboost])
@pytest.mark.parametrize("family", ["poisson", "nbinomial"])
def test_a_shorter_fit_is_a_prefix_and_every_risk_is_exact(fit, family):
    data, terms = table(200, 12)
    data["count"] *= 3  # so that it varies more than a Poisson count
    long = fit(f"count ~ {terms}", data, family=family, mstop=150)
    for m in (1, 33, 97):
        short = fit(f"count ~ {terms}", data, family=family, mstop=m)
        assert_array_equal(short.selection_path, long.selection_path[:m])
        assert_allclose(short.fitted(), long[m].fitted(), rtol=1e-10)
        assert long.risk[m] == pytest.approx(200 * long[m].score()["loss"], rel=1e-10)
    assert_allclose(short[150].fitted(), long.fitted(), rtol=1e-9)


@pytest.mark.parametrize(("fit", "n", "p"), [(mb.glmboost, 80, 5), (mb.gamboost, 1200, 4)])
def test_for_squared_error_the_folds_are_the_separate_fits(fit, n, p):
    data, terms = table(n, p)
    problem, folds, sums = in_folds(fit(f"real ~ {terms}", data, mstop=0))
    paths, risks = risks_until(sums, 60, len(folds))
    for (w, v), path, risk in zip(folds, paths, risks, strict=True):
        separate = problem.solve(w, Stop(60), v)
        assert_array_equal(np.concatenate(path.selected), separate.selected)
        assert_allclose(risk, np.column_stack([separate.risk, separate.oob_risk]), rtol=1e-9)


@pytest.mark.parametrize("room", [1200, 50])
@pytest.mark.parametrize(
    ("response", "family"), [("real", "gaussian"), ("on", "binomial"), ("Surv(time, event)", "coxph")]
)
def test_the_folds_on_a_working_set_stay_near_separate_fits_of_all_learners(response, family, room, monkeypatch):
    monkeypatch.setattr(working_set, "MOST_COEFFICIENTS", room)
    data, terms = table(400, 700)
    problem, folds, sums = in_folds(mb.glmboost(f"{response} ~ {terms}", data, family=family, mstop=0))
    _, risks = risks_until(sums, 60, len(folds))
    monkeypatch.setattr(working_set, "MOST_COEFFICIENTS", 1200)
    monkeypatch.setattr("mboost_py.engines.quadratic.stretches._FEW_COEFFICIENTS", 1200)
    exact = np.array([problem.solve(w, Stop(60), v).oob_risk for w, v in folds]).sum(axis=0)
    assert_allclose(risks[:, :, 1].sum(axis=0), exact, atol=0.08 * (exact[0] - exact.min()))


def test_a_stretch_that_overshoots_is_shortened():
    """Newton's step for one huge count at a far x would overflow."""
    data = pd.DataFrame({"x": np.r_[np.zeros(300), 1], "y": np.r_[np.arange(300) % 50 == 0, 1e6]})
    model = mb.glmboost("y ~ x", data, family="poisson", mstop=300)
    assert np.isfinite(model.risk).all() and (np.diff(model.risk) <= 0).all()
    assert model.risk[-1] < 0.1 * model.risk[0]


def test_the_rows_are_seldom_needed(monkeypatch):
    calls, slopes = [], SampledRows.slopes
    monkeypatch.setattr(SampledRows, "slopes", lambda *arguments: calls.append(1) or slopes(*arguments))
    data, terms = table(2000, 10)
    mb.gamboost(f"on ~ {terms}", data, family="binomial", mstop=1000)
    assert len(calls) < 20


def test_folds_do_not_share_their_candidates():
    """In noise, a column that other folds have chosen would seem to predict a fold's held-out rows."""
    gaps = []
    for seed in range(6):
        data, terms = table(100, 1000, seed, size=0.0)
        problem, folds, sums = in_folds(mb.glmboost(f"real ~ {terms}", data, mstop=0))
        separate = sum(problem.solve(w, Stop(60), v).oob_risk[-1] for w, v in folds)
        gaps.append(risks_until(sums, 60, len(folds))[1][:, -1, 1].sum() / separate - 1)
    assert abs(np.mean(gaps)) < 0.02


def test_with_many_rows_the_modelled_risk_is_close():
    data, terms = table(70_000, 3)
    model = mb.glmboost(f"on ~ {terms}", data, family="binomial", mstop=90)
    exact = [70_000 * model[m].score()["loss"] for m in range(0, 91, 9)]
    assert_allclose(model.risk[::9], exact, atol=0.01 * (exact[0] - exact[-1]))
    assert model.risk[-1] == pytest.approx(exact[-1], rel=1e-5)


@distributions.each_distribution
def test_the_model_of_a_distribution_has_the_slope_and_the_curvature_of_its_risk(case):
    _, _, sums = in_folds(case.fit(mstop=0), 2)
    state, learners = sums.samples[-1].state, np.arange(len(sums.starts) - 1)
    (here,) = sums.slopes({2: state}, learners)
    move = 1e-5 * np.cos(np.arange(sums.starts[-1]))
    ahead, behind = (sums.slopes({2: state._replace(coef=sign * move)}, learners)[0, 0] for sign in (1, -1))
    assert (behind[0] - ahead[0]) / 2 == pytest.approx(here[0, 1:] @ move, rel=1e-4)
    hessian = sums.hessians(state, learners, learners[:0]).sum(axis=0)
    first = sums.starts[1]
    assert_allclose(sums.hessians(state, learners[1:], learners[:1]).sum(axis=0), hessian[first:], atol=1e-9)
    # Rows of negative curvature count as flat, so the model may be stiffer than the risk, but never much softer.
    assert 0.95 < move @ hessian @ move / (move @ (behind - ahead)[1:] / 2) < 2


@pytest.mark.parametrize(("fit", "p"), [(mb.glmboostLSS, 3), (mb.gamboostLSS, 8)])
def test_the_folds_of_a_distribution_stay_near_separate_fits(fit, p):
    data, terms = table(600, p)
    data["real"] = 100 * (data["x0"] + np.exp(data["x2"] / 2) * (data["real"] - data["x0"] + data["x1"] / 2))
    problem, folds, sums = in_folds(fit(f"real ~ {terms}", data, mstop=0))
    stretches = Stretches(sums, [None] * len(folds), lead=15)
    while stretches.advance(70) < 70:
        pass
    assert all(sums.owners[np.concatenate(path.selected)[:15]].max() == 0 for path in stretches.paths)
    risks = sum(np.concatenate(path.risks)[:, 1] for path in stretches.paths)
    exact = sum(problem.with_lead(15).solve(w, Stop(70), v).oob_risk for w, v in folds)
    # Newton's steps for the scale begin shorter than searched ones, and arrive at the same fit.
    assert_allclose(risks[:16], exact[:16], rtol=1e-3)
    assert risks.min() == pytest.approx(exact.min(), abs=0.03 * (exact[0] - exact.min()))
