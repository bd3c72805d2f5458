"""Each fast path gives what the plain loop gives, with weights, ties and missing values."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import mboost_py as mb
from mboost_py import threads
from mboost_py.engines.kinks import lowest_kink
from mboost_py.families import exponentials
from mboost_py.linalg import banded
from mboost_py.linalg.smoothing import Penalty, smoother
from mboost_py.solvers import squared_steps
from mboost_py.solvers.spline_kernels import BLOCK
from support import as_in_r, plain
from support.families import simulated
from support.recorded import ignoring_boost_warnings

FAMILIES = {"gaussian": mb.Gaussian(), "logit": mb.Binomial(type="glm"), "poisson": mb.Poisson()}
WEIGHTS = {
    "equal": lambda rng, n: np.ones(n),
    "counts": lambda rng, n: rng.poisson(1.0, n).astype(float),
    "real": lambda rng, n: rng.exponential(3.0, n) * (rng.random(n) > 0.1),
}
every_loss = pytest.mark.parametrize("loss", FAMILIES)
all_weights = pytest.mark.parametrize("weights", WEIGHTS)


def simulate(n, p, loss, weights, seed=0):
    """Correlated columns with tied values, and a few gaps."""
    rng = np.random.default_rng([seed, n, p])
    x = np.round(rng.normal(size=(n, p)) + rng.normal(size=(n, 1)), 1)
    f = np.sin(x[:, 0]) + 0.5 * x[:, 1] - 0.3 * np.abs(x[:, 2])
    draw = {
        "gaussian": lambda: f + rng.normal(size=n),
        "logit": lambda: rng.binomial(1, expit(f)),
        "poisson": lambda: rng.poisson(np.exp(f + 2.5)),  # large enough to need halving
    }
    x[rng.integers(n, size=3), rng.integers(3, size=3)] = np.nan
    data = pd.DataFrame(x).add_prefix("x").assign(y=draw[loss](), w=WEIGHTS[weights](rng, n))
    smooth = data.dropna().filter(like="x").iloc[:, :5]
    ends = np.unique([smooth.idxmin(), smooth.idxmax()])  # the plain loop takes its knots from all rows
    data.loc[ends, "w"] = data.w[ends].replace(0, 1)
    return data


def assert_equals_plain_loop(model, terms, data, loss, rows=slice(None)):
    selected, risk, f = plain.boost(terms, data["y"], data["w"], loss, model.mstop, model.nu)
    assert model.selection_path.tolist() == selected
    np.testing.assert_allclose(model.risk, risk, rtol=1e-8)
    np.testing.assert_allclose(model.fitted()[rows], f[rows], rtol=0, atol=1e-8 * np.abs(f).max())


@every_loss
@all_weights
@pytest.mark.parametrize("shape", [(80, 6), (900, 200), (40, 300)], ids=["small", "tall", "wide"])
def test_columns(shape, weights, loss):
    data = simulate(*shape, loss, weights)
    with pytest.warns(mb.BoostWarning, match="Dropped"):
        model = as_in_r.glmboost("y ~ .", data, family=FAMILIES[loss], weights="w", mstop=80)
    complete = data.dropna()
    assert_equals_plain_loop(model, plain.columns(complete.filter(like="x"), complete.w), complete, loss)


@every_loss
@all_weights
@pytest.mark.parametrize(("n", "groups"), [(150, 12), (1500, 12), (1500, 200)], ids=["few", "many", "wide-learner"])
def test_mixed_learners(n, groups, weights, loss):
    data = simulate(n, 5, loss, weights).assign(g=np.arange(n) % groups, h=np.arange(n) // (n // 3))
    formula = """y ~ bbs(x0) + bols(x1) + bbs(x2, knots = c(-1, 0, 0.2, 1.5), degree = 2, differences = 1)
        + bbs(x3, degree = 4, df = 5) + bbs(x4, by = x1) + brandom(factor(g)) + bols(factor(h))"""
    with ignoring_boost_warnings():
        model = as_in_r.gamboost(formula, data, family=FAMILIES[loss], weights="w", mstop=60)
    d = data.dropna()
    varying = plain.spline(d.x4)
    terms = [
        plain.spline(d.x0),
        plain.line(d.x1),
        plain.spline(d.x2, [-1, 0, 0.2, 1.5], degree=2, differences=1),
        plain.spline(d.x3, degree=4, df=5),
        varying._replace(x=varying.x * d[["x1"]].to_numpy()),
        plain.indicators(d.g, df=4),
        plain.indicators(d.h),
    ]
    assert_equals_plain_loop(model, terms, d, loss)


def test_a_full_cache_of_cross_products_changes_nothing(monkeypatch):
    monkeypatch.setattr(squared_steps, "_CACHE_BYTES", 50_000)
    data = simulate(1200, 5, "gaussian", "counts").dropna()
    model = as_in_r.gamboost("y ~ .", data, weights="w", mstop=150)
    assert_equals_plain_loop(model, [plain.spline(data[f"x{j}"]) for j in range(5)], data, "gaussian")


@every_loss
@pytest.mark.parametrize("shape", [(60, 4), (30, 100)])
def test_the_first_of_two_equal_columns_wins(shape, loss):
    data = simulate(*shape, loss, "counts").dropna()
    options = {"family": FAMILIES[loss], "weights": "w", "mstop": 20}
    alone = as_in_r.glmboost("y ~ .", data, **options)
    copies = " + ".join(f"I(3 * x{j})" for j in range(shape[1]))
    assert as_in_r.glmboost(f"y ~ . + {copies}", data, **options).selected == alone.selected


def test_the_risk_of_a_near_perfect_fit_keeps_its_digits():
    data = simulate(200, 4, "gaussian", "equal").dropna().assign(y=lambda d: 1e3 * (d.x0 - d.x3))
    model = as_in_r.glmboost("y ~ . - w", data, nu=1, mstop=40)
    assert model.risk[-1] < 1e-10 * model.risk[0]
    for m in (10, 20, 30, 40):
        np.testing.assert_allclose(model.risk[m], (model[m].resid() ** 2).sum(), rtol=1e-6, atol=1e-14)


@every_loss
@pytest.mark.parametrize(
    ("fit", "shape"), [(as_in_r.glmboost, (50, 200)), (as_in_r.gamboost, (100, 4)), (as_in_r.gamboost, (1300, 4))]
)
def test_held_out_risk_is_that_of_the_predictions(fit, shape, loss):
    data = simulate(*shape, loss, "counts").dropna()
    held_out = 2.0 * (data["w"] == 0)
    model = fit("y ~ .", data, family=FAMILIES[loss], weights="w", oobweights=held_out, mstop=40)
    losses = plain.LOSSES[loss].loss(data[["y"]].to_numpy(), model.predict_path().to_numpy())
    np.testing.assert_allclose(model.oob_risk, held_out.to_numpy() / 2 @ losses, rtol=1e-9)


@pytest.mark.parametrize("family", ["gaussian", "binomial", "poisson"])
def test_blocks_of_rows_change_only_rounding_and_threads_nothing(family, monkeypatch):
    data = simulate(threads.LARGE + 999, 4, "logit", "counts").dropna()
    formula = "y ~ x0 + bols(x1) + x2 + x3" + " + btree(x2)" * (family == "binomial")
    one, three = (as_in_r.gamboost(formula, data, family=family, weights="w", mstop=15, n_jobs=jobs) for jobs in (1, 3))
    np.testing.assert_array_equal(one.risk, three.risk)
    np.testing.assert_array_equal(one.fitted(), three.fitted())
    monkeypatch.setattr(threads, "LARGE", len(data))
    np.testing.assert_allclose(
        one.risk, as_in_r.gamboost(formula, data, family=family, weights="w", mstop=15).risk, 1e-11
    )


@pytest.mark.parametrize("seed", range(4))
def test_coarse_columns_lose_no_winner_among_near_ties_and_outliers(seed):
    rng = np.random.default_rng(seed)
    x = (rng.standard_t(1.5, (50, 1)) + 1e-3 * rng.standard_t(1.5, (50, 150))) * 10.0 ** rng.integers(-8, 8, 150)
    data = pd.DataFrame(x).add_prefix("x").assign(y=rng.standard_t(2, 50), w=rng.exponential(size=50) ** 4)
    assert_equals_plain_loop(
        as_in_r.glmboost("y ~ .", data, weights="w", mstop=40), plain.columns(x, data.w), data, "gaussian"
    )


@pytest.mark.parametrize("df", [2.001, 2.5, 4, 9, 15])
@pytest.mark.parametrize("rows", [20, 200])
def test_the_banded_smoother_is_the_general_one(df, rows, monkeypatch):
    term = plain.spline(np.random.default_rng(0).exponential(size=rows) ** 0.5)
    gram, penalty = term.x.T @ term.x, Penalty(term.penalty, 2, df)
    fast = smoother(gram, penalty)
    monkeypatch.setattr(banded, "WIDEST", 0)
    general = smoother(gram, penalty)
    for got, want in ((fast.inverse, general.inverse), (fast.root.T @ fast.root, general.root.T @ general.root)):
        np.testing.assert_allclose(got, want, atol=1e-8 * np.abs(want).max())


@every_loss
@all_weights
def test_factors_of_many_levels_and_a_wide_surface(weights, loss):
    data = simulate(1500, 5, loss, weights).dropna().reset_index(drop=True)
    data = data.assign(g=data.index % 150, h=data.index // 20)
    data["w"] *= ~data.g.isin([0, 7] if weights == "counts" else [7])  # levels without weight
    levels, slopes = (pd.get_dummies(data[name]).to_numpy(float) for name in "gh")
    first, second = plain.spline(data.x0, 8), plain.spline(data.x1, 8)
    roughness = np.kron(first.penalty, np.eye(12)) + np.kron(np.eye(12), second.penalty)
    terms = {
        "bols(factor(g))": plain.Term(np.column_stack([np.ones(len(data)), levels[:, 1:]])),
        "brandom(factor(h), df = 30) %X% bols(x1)": plain.Term(rowwise(slopes, plain.line(data.x1).x), np.eye(150), 30),
        "bspatial(x0, x1, knots = 8)": plain.Term(rowwise(first.x, second.x), roughness, 6),
    }
    for text, term in terms.items():
        with ignoring_boost_warnings():
            model = as_in_r.gamboost(f"y ~ {text} + bols(x2)", data, family=FAMILIES[loss], weights="w", mstop=25)
        assert_equals_plain_loop(model, [term, plain.line(data.x2)], data, loss, data.w > 0)


def rowwise(left, right):
    return (left[:, :, None] * right[:, None, :]).reshape(len(left), -1)


@pytest.mark.parametrize("term", ["bols(factor(g))", "bols(x1) %X% brandom(factor(g), df = 20)"])
def test_the_df_of_many_levels_are_those_of_dense_matrices(term, monkeypatch):
    data = simulate(1500, 5, "gaussian", "counts").dropna().assign(g=lambda d: d.index % 140)

    def df():
        with ignoring_boost_warnings():
            return as_in_r.gamboost(f"y ~ {term} + bbs(x0)", data, weights="w", mstop=30).aic().df

    fast = df()
    monkeypatch.setattr("mboost_py.learners.learner.MANY", 10_000)
    np.testing.assert_allclose(fast, df(), rtol=1e-8)


@every_loss
@pytest.mark.parametrize("terms", ["{}", "bols(x0) + {} + bbs(x1, knots = 4)", "{} + bols(x0, intercept = FALSE)"])
def test_the_df_of_a_wide_random_effect_need_no_square_matrix(terms, loss, monkeypatch):
    data = simulate(1500, 5, loss, "counts").dropna().assign(g=lambda d: d.y.rank(method="first") // 4)
    with ignoring_boost_warnings():
        formula = "y ~ " + terms.format("brandom(factor(g), df = 6)")
        model = as_in_r.gamboost(formula, data, family=FAMILIES[loss], weights="w", mstop=35, nu=0.3)
    assert len(set(model.selection_path)) == len(model.terms)
    with monkeypatch.context() as patch, ignoring_boost_warnings():
        patch.setattr("mboost_py.limits.BASIS", 100)
        fast = model.aic().df
    monkeypatch.setattr("mboost_py.engines.hat.MANY", 10_000)
    with ignoring_boost_warnings():
        np.testing.assert_allclose(fast, model.aic().df, rtol=1e-9)


@every_loss
@pytest.mark.parametrize("nudge", [0, 1e-6])
def test_the_compiled_search_keeps_ties_and_near_ties(loss, nudge):
    data = simulate(1501, 5, loss, "counts").dropna()
    data = data.assign(twin=data.x0 + nudge * data.x3, other=data.x1)
    formula = "y ~ bbs(x0) + bbs(twin) + bols(x1, x2) + bols(other, x2) + bols(x4)"
    model = as_in_r.gamboost(formula, data, family=FAMILIES[loss], weights="w", mstop=60)
    plane = plain.Term(np.column_stack([plain.line(data.x1).x, data.x2]))
    assert_equals_plain_loop(
        model, [plain.spline(data.x0), plain.spline(data.twin), plane, plane, plain.line(data.x4)], data, loss
    )


@every_loss
@pytest.mark.parametrize("n", [BLOCK, 2 * BLOCK + 1])
def test_rows_sorted_by_cell_with_empty_and_crowded_cells(n, loss):
    data = simulate(n + 3, 4, loss, "real").dropna().head(n).assign(x3=lambda d: np.exp(2 * d.x3))
    model = as_in_r.gamboost("y ~ bbs(x0) + bols(x1) + bbs(x2) + bbs(x3)", data, family=FAMILIES[loss], weights="w")
    terms = [plain.spline(data.x0), plain.line(data.x1), plain.spline(data.x2), plain.spline(data.x3)]
    assert_equals_plain_loop(model, terms, data, loss)


@pytest.mark.parametrize(("ours", "theirs"), [(exponentials.exp, np.exp), (exponentials.expm1, np.expm1)])
def test_exponentials_are_numpys_to_rounding(ours, theirs):
    rng = np.random.default_rng(0)
    edges = [np.nan, np.inf, -np.inf, 0, 5e-324, 709.78, 709.79, -745, -746, 1e300, -1e300]
    x = np.r_[edges, rng.uniform(-750, 715, 9999), rng.normal(size=9990) * 10.0 ** rng.integers(-20, 2, 9990)]
    with np.errstate(over="ignore"):
        np.testing.assert_allclose(ours(x.reshape(2, -1).T), theirs(x.reshape(2, -1).T), rtol=7e-16, atol=5e-324)


def test_the_logistic_loss_keeps_its_digits_far_out():
    for f in (-1e4, -700.0, -30.0, -1.0, 0.0, 1e-9, 0.3, 36.0, 700.0, 1e4):
        risk, u = exponentials.logistic(np.ones(1), np.array([f]), np.ones(1), 1.0)
        np.testing.assert_allclose([risk, u[0]], [np.logaddexp(0, -f), expit(-f)], rtol=2e-15)


@pytest.mark.parametrize("scale", [1e-100, 1, 1e100])
def test_the_screen_of_wide_data_loses_no_winner(scale):
    data = simulate(40, 300, "gaussian", "counts").dropna()
    data = data.assign(x7=data.x0 + 1e-8 * data.x9, x8=data.x1 * scale, y=data.y * scale)
    model = as_in_r.glmboost("y ~ .", data, weights="w", mstop=200)
    data["x8"] = data.x1  # the plain loop's pinv cannot take such sizes
    assert_equals_plain_loop(model, plain.columns(data.filter(like="x"), data.w), data, "gaussian")


@pytest.mark.parametrize("tau", [0.1, 0.5])
@pytest.mark.parametrize("seed", range(5))
def test_the_lowest_kink_is_the_first_minimum(tau, seed):
    rng = np.random.default_rng(seed)
    residual, w = rng.integers(-4, 9, 41).astype(float), rng.integers(0, 3, 41).astype(float)
    direction = np.round(residual / 4 + rng.normal(size=41))
    lengths = np.unique(np.r_[0, (residual[direction != 0] / direction[direction != 0]).clip(0)])
    risks = np.array([w @ ((r := residual - length * direction) * (tau - (r < 0))) for length in lengths])
    found = lowest_kink(residual[None], direction[None], w, tau - (residual[None] < 0), np.r_[tau - 1], np.r_[tau])
    assert found == lengths[np.argmax(risks < risks.min() + 1e-10)]


def test_the_bounds_of_a_cox_model_lose_no_winner(monkeypatch):
    def fit():
        return as_in_r.likboost(
            "Surv(time, event) ~ bbs(x) + bbs(z) + bbs(amount) + g", simulated(), family=mb.CoxPH(), nu=0.3
        )

    bounded = fit()
    monkeypatch.setattr("mboost_py.engines.likelihood.scoring.SharedRiskSets.share_kept", lambda self, f: 0.0)
    np.testing.assert_array_equal(bounded.selection_path, fit().selection_path)
