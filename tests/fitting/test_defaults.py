"""The call with no settings gives the known truth."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit

import mboost_py as mb
from support import families
from support.recorded import ignoring_boost_warnings


def columns(n, p, seed=0):
    return pd.DataFrame(np.random.default_rng(seed).normal(size=(n, p))).add_prefix("x")


def noise(n, seed=1):
    return np.random.default_rng(seed).normal(size=n)


SPARSE = columns(400, 20).assign(y=lambda d: d.x0 - d.x1 + d.x2 + noise(400))


@pytest.fixture(scope="module")
def sparse():
    return mb.glmboost("y ~ .", SPARSE)


@pytest.mark.parametrize("fit", [mb.glmboost, mb.likboost, mb.gamboost])
def test_many_real_effects_all_reach_their_size(fit):
    x = columns(1000, 20)
    model = fit("y ~ .", x.assign(y=x.sum(axis=1) + 2 * noise(1000)))
    assert len(set(model.selected) - {"Intercept"}) == 20
    assert np.polyfit(x.sum(axis=1), model.fitted(), 1)[0] == pytest.approx(1, abs=0.06)


def test_weak_effects_beside_a_strong_one_are_not_dropped():
    x = columns(2000, 11)
    model = mb.glmboost("y ~ .", x.assign(y=20 * x.x0 + 0.2 * x.sum(axis=1) + noise(2000)))
    assert model.coef()[list(x)[1:]].min() > 0.12


@pytest.mark.parametrize("fit", [mb.glmboost, mb.likboost, mb.gamboost, mb.blackboost])
def test_noise_gives_a_nearly_flat_model(fit):
    model = fit("y ~ .", columns(200, 100).assign(y=noise(200)))
    assert model.predict(columns(500, 100, 2).clip(-1.5, 1.5)).std() < 0.2


def test_idle_terms_are_dropped_and_the_others_are_hardly_shrunk(sparse):
    assert set(sparse.selected) - {"Intercept"} == {"x0", "x1", "x2"} and len(sparse.terms) == 21
    exact = sm.OLS(SPARSE.y, sm.add_constant(SPARSE[["x0", "x1", "x2"]])).fit().params
    assert_allclose(sparse.coef()[["x0", "x1", "x2"]], exact[1:], rtol=0.02)
    assert "17 of 21 terms" in sparse.summary().as_text() and sparse.cv.mstop == sparse.mstop


@pytest.mark.parametrize("saved", [False, True])
def test_a_longer_model_goes_on_along_the_same_path(sparse, saved, tmp_path):
    sparse.save(tmp_path / "model", data=True)
    longer = (mb.load(tmp_path / "model") if saved else sparse)[sparse.mstop + 300]
    assert set(longer.selected) <= {"Intercept", "x0", "x1", "x2"}
    assert_array_equal(longer.selection_path[: sparse.mstop], sparse.selection_path)


def test_resampling_does_not_inherit_the_choice_of_terms():
    """The best of 300 columns of noise would look real in every fold."""
    x = columns(60, 300)
    model = mb.glmboost("y ~ .", x.assign(y=3 * x.x0 + noise(60)), folds=3)
    assert "Dropped" in model.summary().as_text()
    folds = mb.cv(60, "kfold", 3)
    rows = [pd.Series(w > 0) for w in folds.T]
    risk = mb.cvrisk(model, folds).risk[model.mstop - 1]
    scores = mb.evaluate(model[model.mstop - 1], [(np.flatnonzero(r), np.flatnonzero(~r)) for r in rows])
    assert scores.pooled["loss"] == pytest.approx(risk.mean())
    assert 'all of mstop="auto"' in mb.evaluate(model, 3).summary().as_text()


def test_selection_considers_the_dropped_terms(sparse):
    assert (mb.stabsel(sparse, q=8, cutoff=0.9).probabilities > 0).sum() > 10
    probed = mb.probing(sparse)
    assert_allclose(probed.coef(), mb.glmboost("y ~ .", SPARSE, mstop=probed.mstop).coef())


def test_searches_that_end_too_early_are_lengthened():
    x = columns(500, 20)
    short = mb.glmboost("y ~ .", x.assign(y=x.iloc[:, :15].sum(axis=1) + noise(500)), mstop=10, nu=0.1)
    assert short[mb.cvrisk(short, 3).mstop].coef()[list(x)[:15]].mean() == pytest.approx(1, abs=0.07)
    assert mb.stabsel(short, q=15, cutoff=0.9, B=5, assumption="none").probabilities.sum() == pytest.approx(15)
    assert len(mb.probing(short).selected) >= 15
    with pytest.warns(mb.BoostWarning, match="last step, 10"):
        mb.cvrisk(short, 3, max_mstop=10)


def test_a_curve_of_seven_waves():
    x = np.random.default_rng(0).random(500)
    model = mb.gamboost("y ~ x", {"x": x, "y": np.sin(14 * np.pi * x) + 0.3 * noise(500)})
    assert np.std(model.fitted() - np.sin(14 * np.pi * x)) < 0.1


@pytest.mark.parametrize("case", families.CASES, ids=lambda case: case.name)
def test_every_family_finds_the_signal(case):
    rows = families.simulated(300)
    with ignoring_boost_warnings():
        link = mb.glmboost(case.formula("x + z"), rows, family=case.make()).fitted()
    assert abs(np.corrcoef(pd.DataFrame(link).iloc[:, 0], rows["x"])[0, 1]) > 0.8


@pytest.mark.parametrize("unit", [1e-4, 1e4])
def test_a_quantile_leaves_its_start_in_any_unit(unit):
    x = columns(500, 1)
    model = mb.glmboost("y ~ x0", x.assign(y=unit * (x.x0 + noise(500) / 2)), family=mb.QuantReg(0.9))
    exact = sm.QuantReg(x.x0 + noise(500) / 2, sm.add_constant(x)).fit(0.9).params
    assert_allclose(model.coef() / unit, exact, atol=0.1)


@pytest.mark.parametrize(("response", "family"), [("Surv(t, e)", mb.Cindex()), ("t > 1", mb.AUC())], ids=str)
def test_a_rank_loss_learns_all_slopes(response, family):
    x, slopes = columns(300, 4), [1, 0.7, 0.7, 0.7]
    rows = x.assign(t=np.exp(x @ slopes + noise(300) / 2), e=np.arange(300) % 3 > 0)
    model = mb.glmboost(f"{response} ~ x0 + x1 + x2 + x3", rows, family=family)
    assert np.corrcoef(model.fitted(), x @ slopes)[0, 1] > 0.98


@pytest.mark.parametrize("family", ["binomial", "poisson", "coxph"])
@pytest.mark.parametrize("events", [1, 2])
def test_a_model_is_given_for_one_or_two_events(family, events):
    rows = columns(60, 2).assign(y=1 * (np.arange(60) < events), t=np.arange(60) * 7 % 60 + 1)
    model = mb.glmboost(f"{'Surv(t, y)' if family == 'coxph' else 'y'} ~ x0 + x1", rows, family=family)
    assert model.fitted().std() < (1e-12 if events == 1 else 1.5)
    assert ("fewer than two events" in model.summary().as_text()) == (events == 1)


def test_the_rows_of_a_subject_are_not_split():
    subject, new, errors = np.arange(320) % 40, columns(500, 60, 3), []
    for seed in range(0, 50, 10):  # among 40 subjects, some of 60 columns can look like signal to any fold
        rows = columns(40, 60, seed).iloc[subject].assign(y=noise(40, seed + 1)[subject] + 0.3 * noise(320, 2))
        found, told = (mb.glmboost("y ~ .", rows, groups=groups).predict(new) for groups in (None, subject))
        assert_array_equal(found, told)
        errors.append((found**2).mean())
    assert np.mean(errors) < 0.15  # folds of rows give over 1


@pytest.mark.parametrize("seed", range(6))
def test_a_stated_number_of_folds_shares_out_two_events(seed):
    rows = columns(60, 2).assign(y=np.arange(60) < 2)
    assert len(mb.glmboost("y ~ .", rows, family="binomial", folds=2, seed=seed).cv.risk) == 2


def test_a_stated_number_of_folds_keeps_copies_together():
    row = np.arange(160) % 40
    rows = columns(40, 60).assign(y=noise(40)).iloc[row]
    found, told = (mb.glmboost("y ~ .", rows, folds=3, groups=groups).cv.risk for groups in (None, row))
    assert len(found) == 3 and found.equals(told)


def test_ties_from_rounding_do_not_make_rows_related_but_a_subjects_own_value_does():
    exact = np.exp(11 + noise(600) / 2).round(2)
    stated, in_thousands = np.where(np.arange(600) % 5, exact.round(-3), exact), (exact / 1000).round(1)
    for income, groups in ((stated, None), (in_thousands, None), (exact[np.arange(600) % 150], 150)):
        rows = pd.DataFrame({"income": income, "x": noise(600, 1), "y": noise(600, 2)})
        summary = mb.evaluate(mb.glmboost("y ~ .", rows, mstop=5)).summary().as_text()
        assert ("look related" in summary) == bool(groups)
        assert (f"of {groups} groups" in summary) == bool(groups)


def test_a_random_effect_is_judged_on_its_own_subjects():
    subject = np.arange(600) % 60
    rows = pd.DataFrame({"g": subject, "x": noise(60)[subject]})
    rows["y"] = rows.x + 2 * noise(60, 2)[subject] + noise(600, 3) / 2
    assert mb.gamboost("y ~ bols(x) + (1 | g)", rows).score()["rmse"] < 0.55


def test_adaboost_does_not_fit_label_noise():
    x, new = columns(400, 10), columns(2000, 10, 2)
    model = mb.adaboost("y ~ .", x.assign(y=(x.x0 > 0) ^ (noise(400) > 0.85)))
    assert (model.predict(new, "class").astype(bool) != (new.x0 > 0)).mean() < 0.05


@pytest.mark.parametrize("method", ["noncyclic", "cyclic"])
def test_the_scale_does_not_absorb_the_curve(method, tmp_path):
    crashes = mb.datasets.load("mcycle")
    model = mb.gamboostLSS("accel ~ times", crashes, method=method)
    predicted = model.predict(crashes, type="response")
    assert np.std(predicted["mu"] - crashes.accel) < 23  # a smoothing spline has about 22
    assert (
        predicted["sigma"][crashes.times < 12].mean()
        < 8
        < 20
        < predicted["sigma"][crashes.times.between(25, 40)].mean()
    )
    model.save(tmp_path / "model", data=True)
    more = {name: count + 5 for name, count in model.mstop.items()} if method == "cyclic" else model.mstop + 5
    lead = int(model.summary().as_text().partition("Location first:")[2].split()[0])
    assert_allclose(mb.load(tmp_path / "model")[more].risk[: lead + 3], model.risk[: lead + 3])


def test_patience_needs_no_number_of_steps():
    rows = SPARSE.assign(y=np.random.default_rng(3).random(400) < expit(SPARSE.x0))
    model = mb.glmboost("y ~ .", rows, family="binomial", oobweights=np.arange(400) % 2, patience=20)
    assert model.cv is None and 0 < model.mstop == model.oob_risk.argmin()


def test_the_df_follow_the_lengths_that_were_searched_for():
    """With one learner every step has its smoother, so the hat matrix can be built by hand from the fits."""
    data = columns(40, 1).assign(y=lambda frame: np.sin(2 * frame["x0"]) + 0.3 * noise(40))
    model = mb.gamboost("y ~ bbs(x0)", data, mstop=15, start=0)
    smoother = np.column_stack(
        [mb.gamboost("y ~ bbs(x0)", data.assign(y=unit), mstop=1, nu=1, start=0).fitted() for unit in np.eye(40)]
    )
    left, df = np.eye(40), [0.0]
    for _ in range(15):
        fit = smoother @ left @ data["y"]
        left -= 0.1 * (fit @ left @ data["y"]) / (fit @ fit) * smoother @ left
        df.append(40 - left.trace())
    with pytest.warns(mb.BoostWarning, match="smallest at the last step"):
        assert_allclose(model.aic().df.loc[1:], df[1:], rtol=1e-7)
