"""The two algorithms, their step lengths, and the defects of R's that are mended."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import mboost_py as mb
from mboost_py import threads
from support import as_in_r, learners
from support.families import simulated
from support.recorded import ignoring_boost_warnings

DATA = simulated()
BIRTHS = mb.datasets.load("birthwt")
FORMULA = "real ~ x + z"


def plain_path(steps, stale):
    """The non-cyclic algorithm for the normal, with a line in x or z for each parameter."""
    y, designs = DATA["real"].to_numpy(), [np.column_stack([np.ones(120), DATA[name]]) for name in "xz"]
    f = np.array([np.full(120, y.mean()), np.full(120, np.log(y.std(ddof=1)))])

    def fits(f):
        z = (y - f[0]) / np.exp(f[1])
        for u in (z / np.exp(f[1]), z**2 - 1):
            lines = [x @ np.linalg.lstsq(x, u, rcond=None)[0] for x in designs]
            j = np.argmin([np.sum((u - h) ** 2) for h in lines])
            yield j, lines[j]

    def risk(k, h):
        moved = f + 0.1 * np.outer(np.eye(2)[k], h)
        return -stats.norm.logpdf(y, moved[0], np.exp(moved[1])).sum()

    path, before, winner = [], None, None
    for _ in range(steps):
        now = list(fits(f))
        offers = [now[k] if before is None or k == winner or not stale else before[k] for k in range(2)]
        winner = np.argmin([risk(k, h) for k, (_, h) in enumerate(offers)])
        path.append(2 * winner + now[winner][0])
        f[winner] += 0.1 * now[winner][1]
        before = now
    return path, f.T


def test_offers_at_a_fixed_nu_are_one_update_old():
    model, (path, f) = as_in_r.gamboostLSS(FORMULA, DATA, baselearner="bols"), plain_path(100, stale=True)
    assert_array_equal(model.selection_path, path)
    assert_allclose(model.fitted(), f, atol=1e-12)
    assert path != plain_path(100, stale=False)[0]


def test_an_automatic_step_is_a_tenth_of_the_best_and_goes_to_the_best_fresh_offer():
    model = as_in_r.gamboostLSS(FORMULA, DATA, baselearner="bols", nu="auto", mstop=12)
    for m in range(12):
        f = model[m].fitted()
        state = {"offset": dict(f), "start": {"mu": 0, "sigma": 0}, "baselearner": "bols", "nu": "auto"}
        offers = [
            as_in_r.gamboostLSS(FORMULA, DATA, method="cyclic", mstop={"mu": k, "sigma": 1 - k}, **state)
            for k in (1, 0)
        ]
        assert_allclose(model.risk[m + 1], min(offer.risk[1] for offer in offers), rtol=1e-12)
        h, precision = offers[0].fitted()["mu"] - f["mu"], np.exp(-2 * f["sigma"])
        assert_allclose((h * precision) @ (DATA["real"] - f["mu"]) / ((h * precision) @ h), 10)


@pytest.mark.parametrize("family", [mb.GaussianLSS(), mb.StudentTLSS(), mb.BCCG(), mb.GammaLSS()], ids=repr)
@pytest.mark.parametrize("factor", [1e-4, 1e6])
def test_the_automatic_path_ignores_units(family, factor):
    one, other = (
        as_in_r.gamboostLSS(
            "bwt ~ bbs(lwt) + race + ui", BIRTHS.assign(bwt=BIRTHS["bwt"] * c), family=family, nu="auto", mstop=40
        )
        for c in (1, factor)
    )
    assert_array_equal(one.selection_path, other.selection_path)
    assert_allclose(other.quantile(q=[0.1, 0.9]), factor * one.quantile(q=[0.1, 0.9]), rtol=1e-7)


def test_grams_get_a_warning_at_a_fixed_nu_and_least_squares_with_auto():
    formula = {"mu": "bwt ~ smoke + lwt"}
    with pytest.warns(mb.BoostWarning, match="far too short for 'mu'.*nu='auto'"):
        as_in_r.glmboostLSS(formula, BIRTHS)
    model = as_in_r.glmboostLSS(formula, BIRTHS, nu="auto", mstop=600)
    assert_allclose(model.coef()["mu"], smf.ols(formula["mu"], BIRTHS).fit().params, rtol=1e-4)


@pytest.mark.parametrize("method", ["cyclic", "noncyclic"])
def test_steps_that_are_too_long_are_halved_with_a_warning(method):
    with pytest.warns(mb.BoostWarning, match="too long for 'mu'.*nu='auto'"):
        model = as_in_r.glmboostLSS("I(bwt / 10000) ~ smoke + lwt", BIRTHS, method=method, mstop=20)
    assert (np.diff(model.risk) < 1e-7).all()
    assert_allclose(model.coef()["mu"].iloc[1], -0.027, rtol=0.2)


def test_a_diverging_path_is_pointed_out():
    rows = DATA.assign(real=DATA["real"].where(DATA["g"] != "a", 2.0))  # no spread in one group
    with pytest.warns(mb.BoostWarning, match="diverges.*'sigma'"):
        as_in_r.gamboostLSS("real ~ g", rows, nu="auto", mstop=200)


def test_starts_are_joint_and_belong_to_each_fit():
    family, quakes = mb.StudentTLSS(), mb.datasets.load("quakes")
    as_in_r.glmboostLSS(FORMULA, DATA, family=family, mstop=0)
    start = as_in_r.glmboostLSS("stations ~ mag", quakes, family=family, mstop=0).start
    assert_allclose(
        [np.exp(start["df"]), start["mu"], np.exp(start["sigma"])], stats.t.fit(quakes["stations"]), rtol=1e-4
    )


def test_a_cyclic_log_logistic_fit_has_one_risk():
    model = as_in_r.glmboostLSS("Surv(time, event) ~ x", DATA, family=mb.LogLogLSS, method="cyclic", mstop=3)
    for counts in ({"mu": 3, "sigma": 2}, {"mu": 3, "sigma": 3}):
        mu, sigma = model[counts].fitted("response").to_numpy().T
        law, log_time = stats.logistic(mu, sigma), np.log(DATA["time"])
        by_row = np.where(DATA["event"], law.logpdf(log_time), law.logsf(log_time))
        assert_allclose(model.risk[sum(counts.values())], -by_row.sum())


@pytest.mark.parametrize("nu", [0.1, "auto"])
@pytest.mark.parametrize(
    ("method", "m"),
    [
        ("noncyclic", 4),
        ("noncyclic", 30),
        ("cyclic", 3),
        ("cyclic", {"mu": 2, "sigma": 9}),
        ("cyclic", {"mu": 0, "sigma": 2}),
    ],
)
def test_another_mstop_equals_a_fresh_fit(nu, method, m):
    model, fresh = (as_in_r.gamboostLSS(FORMULA, DATA, nu=nu, method=method, mstop=steps) for steps in (10, m))
    assert model[m].mstop == fresh.mstop
    assert_array_equal(model[m].selection_path, fresh.selection_path)
    assert_allclose(model[m].fitted(), fresh.fitted(), rtol=1e-12)


@pytest.mark.parametrize("method", ["cyclic", "noncyclic"])
def test_patience_returns_the_minimum_of_the_held_out_risk(method):
    held_out = np.arange(120) % 3 == 0
    stride = 2 if method == "cyclic" else 1
    settings = {"method": method, "nu": "auto", "oobweights": held_out, "mstop": 150 // stride}
    model, long = (
        as_in_r.gamboostLSS(FORMULA, DATA, patience=30, **settings),
        as_in_r.gamboostLSS(FORMULA, DATA, **settings),
    )
    assert 0 < len(model.selection_path) == stride * long.oob_risk[::stride].argmin() < 120
    assert_allclose(model.oob_risk[-1], model.log_score(DATA[held_out]).sum())
    alone = as_in_r.gamboostLSS(FORMULA, DATA.assign(real=DATA["real"].mask(held_out, 1e6)), **settings)
    assert_array_equal(alone.risk, long.risk)


@learners.each_learner
def test_every_learner_serves_every_parameter(case, tmp_path):
    rows = learners.frame()
    with ignoring_boost_warnings():
        model = case.fit(rows, method=as_in_r.gamboostLSS, nu="auto", mstop=4)[6]
        turns = as_in_r.gamboostLSS(f"real ~ {case.term}", rows, env=learners.ENV, method="cyclic", mstop=2)
        turns.save(tmp_path / "model")
        loaded = mb.load(tmp_path / "model", env=learners.ENV)
        for fitted in (model, turns):
            assert_allclose(fitted.risk[-1], fitted.log_score(rows).sum())
        assert_array_equal(loaded.predict(rows), turns.predict(rows))
        for name in ("mu", "sigma"):
            pd.testing.assert_frame_equal(
                loaded.parameter(name).partial_effect(0), turns.parameter(name).partial_effect(0)
            )
    assert turns.risk[-1] < turns.risk[0]


def test_blocks_of_rows_on_threads_give_the_same_model(monkeypatch):
    whole = as_in_r.gamboostLSS(FORMULA, DATA, family=mb.StudentTLSS, nu="auto", mstop=9)
    monkeypatch.setattr(threads, "LARGE", 20)
    blocks = as_in_r.gamboostLSS(FORMULA, DATA, family=mb.StudentTLSS, nu="auto", mstop=9, n_jobs=2)
    assert_allclose(blocks.fitted(), whole.fitted(), rtol=1e-9)


def test_tuned_intervals_cover_where_the_spread_varies_sevenfold():
    def rows(n, seed):
        rng = np.random.default_rng(seed)
        x = rng.uniform(0, 1, n)
        return pd.DataFrame({"x": x, "z": rng.normal(size=n), "y": 10 * np.sin(5 * x) + 7**x * rng.normal(size=n)})

    model, new = (
        as_in_r.gamboostLSS("y ~ x + z", rows(2000, 0), nu="auto", mstop="cv", folds=3),
        rows(40_000, 1).query("0.002 < x < 0.998 and abs(z) < 3"),
    )
    limits = model.interval(new)
    covered = new["y"].between(limits["lower"], limits["upper"]).groupby(new["x"] // 0.25).mean()
    assert covered.between(0.87, 0.93).all()
