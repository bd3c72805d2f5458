"""One suite over all distributional families. The fit has its own likelihood, and the results use SciPy's."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import integrate, optimize, special

import mboost_py as mb
from mboost_py.families.distributions import DISTRIBUTIONS
from support import as_in_r
from support.distributions import CASES, each_distribution
from support.families import simulated
from support.recorded import ignoring_boost_warnings

DATA = simulated()
FEW = DATA[:4]


def encoded(model):
    return model._model.training.outcome.y


def test_every_family_is_here():
    assert {type(case.family) for case in CASES} == {*DISTRIBUTIONS, mb.FamilyLSS}


@each_distribution
def test_the_risk_is_minus_the_log_density(case):
    model = case.fit()
    y, event = case.observed(DATA)
    of_log_time = np.log(y) @ event if case.response.startswith("Surv") else 0
    assert_allclose(model.risk[-1], -model.logpdf().sum() - of_log_time, rtol=1e-10)
    assert (np.diff(model.risk) < 0).all()


@each_distribution
def test_gradients_are_differences(case):
    model = case.fit()
    f = model.fitted().to_numpy().T + np.random.default_rng(0).uniform(-0.2, 0.2, (len(model.parameters), len(DATA)))
    u = case.family.filled(encoded(model), f)[1:]
    for k, step in enumerate(1e-4 * np.eye(len(f))):
        far_left, left, right, far_right = (
            case.family.filled(encoded(model), f + c * step[:, None])[0] for c in (-2, -1, 1, 2)
        )
        assert_allclose(u[k], (8 * (left - right) - far_left + far_right) / 12e-4, rtol=1e-7, atol=1e-7)


@each_distribution
def test_density_cdf_and_quantile_agree(case):
    model, shares = case.fit(), [0.02, 0.3, 0.5, 0.97]
    limits = model.quantile(FEW, shares).to_numpy().T
    is_count = case.response in ("count", "visits")
    for q, y in zip(shares, limits, strict=True):
        before = model.cdf(FEW, y - (1 if is_count else 1e-9 * np.abs(y) + 1e-300))
        assert (before < q).all() and (model.cdf(FEW, y) >= q - 1e-12).all()
    row, low, high = FEW[:1], limits[1, 0], limits[3, 0]
    grid = np.arange(low + 1, high + 1) if is_count else np.linspace(low + 1e-12, high, 4001)
    density = np.exp(model.logpdf(row.loc[[0] * len(grid)], grid))
    mass = density.sum() if is_count else integrate.simpson(density, x=grid)
    assert_allclose(mass, (model.cdf(row, high) - model.cdf(row, low)).item(), rtol=1e-5)
    assert_array_equal(model.interval(FEW, 0.4), model.quantile(FEW, [0.3, 0.7]))


@each_distribution
def test_moments_and_scores_are_those_of_samples(case):
    # Light tails, so that the moments exist and the samples settle.
    light = {
        "LogLogLSS": {"sigma": -2.5},
        "BCT": {"tau": 4, "sigma": -1.5, "nu": 1},
        "BCCG": {"nu": 0.5},
        "StudentTLSS": {"df": 3},
    }
    model, rows = case.fit(start=light.get(type(case.family).__name__), mstop=2), FEW[:2].assign(event=1)
    draws = np.sort(model.sample(rows, 20_000).to_numpy(), axis=1)
    for moment, values in {"mean": draws, "variance": (draws - draws.mean(axis=1, keepdims=True)) ** 2}.items():
        error = values.std(axis=1) / np.sqrt(draws.shape[1])
        assert (np.abs(model.predict(rows, moment) - values.mean(axis=1)) < 4 * error).all()
    spread = draws @ (2 * np.arange(20_000) - 19_999) / 20_000**2  # half the mean distance of two draws
    assert_allclose(model.crps(rows), np.abs(draws.T - case.observed(rows)[0]).mean(axis=0) - spread, rtol=0.04)


@each_distribution
def test_residuals_of_the_models_own_draws_are_normal(case):
    model, rows = case.fit(), simulated(3000, seed=3)
    y = model.sample(rows, seed=1)[0].to_numpy()
    rows = rows.assign(**{case.response: y} if case.response in rows else {"amount": y, "count": 1})
    if case.response.startswith("Surv"):
        end = np.random.default_rng(2).exponential(3, len(y))
        rows = rows.assign(time=np.minimum(y, end), event=y <= end)
    assert np.abs(np.sort(model.pit(rows)) - np.linspace(0, 1, len(y))).max() < 0.03
    assert_allclose(special.ndtr(model.resid(rows)), model.pit(rows), atol=1e-9)


@each_distribution
@pytest.mark.parametrize(
    "settings", [{}, {"nu": 0.05, "stabilization": "MAD", "method": "cyclic", "mstop": 3}], ids=["auto", "MAD"]
)
def test_weights_are_copies(case, settings):
    w = np.random.default_rng(1).choice([0, 1, 1, 3], len(DATA))
    with ignoring_boost_warnings():
        weighted, copied = (
            case.fit(weights=w, resample="cases", **settings),
            case.fit(DATA.loc[DATA.index.repeat(w)], **settings),
        )
    assert_array_equal(weighted.selection_path, copied.selection_path)
    assert_allclose(weighted.predict(FEW), copied.predict(FEW), rtol=1e-6, atol=1e-7)


@each_distribution
@pytest.mark.parametrize("given", [False, True])
def test_starts_jointly_minimise_the_risk(case, given):
    names, offset = case.family.parameters, 0.1 * (DATA["z"].clip(-2, 2) + 2)
    fixed = {names[-1]: 2 if "tau" in names else 0.4} if given and len(names) > 1 else {}
    model = case.fit(mstop=0, offset=offset, start=fixed)
    f = model.fitted().to_numpy().T.copy()
    assert_allclose(f[0], model.start[names[0]] + offset)
    if isinstance(case.family, mb.GaussianLSS) and not fixed:
        f[1] -= np.log(120 / 119) / 2
    for name, slope in zip(names, case.family.filled(encoded(model), f)[1:].mean(axis=1), strict=True):
        low, high = case.family.bounds.get(name, (-np.inf, np.inf))
        if name in fixed:
            assert model.start[name] == fixed[name]
        elif model.start[name] in (low, high):
            assert (slope > 0) == (model.start[name] == high)
        else:
            assert abs(slope) < 1e-9


@each_distribution
def test_a_long_linear_fit_ends_at_the_maximum_likelihood(case):
    names, rows = case.family.parameters, simulated(300)
    rng = np.random.default_rng(0)
    rows["count"] = rng.negative_binomial(4, 4 / (4 + np.exp(2 + rows["x"]))) * (rows["z"] > -0.7)
    rows["amount"] = (9 + 2 * rows["x"] + 0.6 * rng.standard_t(4, 300)) ** 2
    formula = dict.fromkeys(names[:2], f"{case.response} ~ x")
    settings = {"family": case.family, "method": "cyclic", "nu": "auto"}
    model = as_in_r.glmboostLSS(formula, rows, mstop=250, **settings)
    coef, x = model.coef(), rows["x"].to_numpy()

    def risk(beta):
        named = dict(zip(coef.index, beta, strict=True))
        f = [named[name, "Intercept"] + named.get((name, "x"), 0) * x for name in names]
        with np.errstate(all="ignore"):
            return case.family.filled(encoded(model), f)[0].sum()

    best = optimize.minimize(risk, coef.to_numpy(), method="BFGS")
    assert model.risk[0] - model.risk[-1] > 10
    assert model.risk[-1] - best.fun < 0.01


@each_distribution
@pytest.mark.parametrize("data", [False, True])
def test_a_saved_model_is_the_same(case, data, tmp_path):
    model = case.fit(function=as_in_r.glmboostLSS, terms="x + g")
    model.save(tmp_path / "model", data=data)
    if isinstance(case.family, mb.FamilyLSS):
        with pytest.raises(mb.DataError, match="as family="):
            mb.load(tmp_path / "model")
    loaded = mb.load(tmp_path / "model", family=case.family)
    assert loaded.summary().as_text() == model.summary().as_text()
    pd.testing.assert_series_equal(loaded.logpdf(FEW), model.logpdf(FEW))
    pd.testing.assert_series_equal(loaded[3].coef(), model[3].coef())
    if data:
        assert_array_equal(loaded[12].risk, model[12].risk)


@each_distribution
def test_gaps_in_new_rows_give_nan(case):
    model, rows = case.fit(), FEW.assign(x=[0.1, np.nan, 0.3, 0.2], event=1)
    for answer in (model.predict(rows), model.quantile(rows), model.crps(rows), model.resid(rows), model.sample(rows)):
        assert_array_equal(pd.DataFrame(answer).isna().any(axis=1), [False, True, False, False])


@pytest.mark.parametrize(
    ("family", "response", "value"),
    [
        *((family, "amount", 0) for family in (mb.GammaLSS, mb.BCCG, mb.BCT)),
        *((family, "count", bad) for family in (mb.NBinomialLSS, mb.ZIPoLSS, mb.ZINBLSS) for bad in (-1, 0.5)),
        (mb.BetaLSS, "share", 1),
        (mb.ZAGA, "amount", -1),
        (mb.WeibullLSS, "time", 0),
        (CASES[-1].family, "visits", 0),
    ],
)
def test_a_response_outside_the_support_is_named(family, response, value):
    rows = DATA.assign(**{response: DATA[response].astype(float).mask(DATA.index == 7, value)})
    with pytest.raises(mb.DataError, match=f"{response}.*positions 7 "):
        as_in_r.glmboostLSS(f"{'Surv(time, event)' if response == 'time' else response} ~ x", rows, family=family)


@pytest.mark.parametrize(
    ("family", "limit", "far"), [(mb.StudentTLSS(), mb.GaussianLSS(), "df"), (mb.BCT(), mb.BCCG(), "tau")]
)
def test_huge_df_give_the_normal_likelihood(family, limit, far):
    normal = as_in_r.glmboostLSS("amount ~ x", DATA, family=limit, mstop=0)
    heavy = as_in_r.glmboostLSS("amount ~ x", DATA, family=family, mstop=0, start=normal.start | {far: 40})
    assert_allclose(heavy.risk, normal.risk, rtol=1e-13)
