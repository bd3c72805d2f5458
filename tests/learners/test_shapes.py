import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.optimize import minimize

import mboost_py as mb
from support import as_in_r, plain
from support.recorded import load_value

MCYCLE = mb.datasets.load("mcycle")
SHAPES = {"positive": (0, 1), "increasing": (1, 1), "convex": (2, 1)}
SHAPES |= {"negative": (0, -1), "decreasing": (1, -1), "concave": (2, -1)}
random_data = settings(max_examples=8, derandomize=True, deadline=None, database=None)


def wiggly(seed, n=80):
    rng = np.random.default_rng(seed)
    x, z = rng.beta(*rng.uniform(0.4, 3, 2), size=(2, n))
    y = np.sin(rng.uniform(2, 12) * x) + np.cos(5 * z) * x + rng.normal(size=n)
    return pd.DataFrame({"x": x, "z": z, "y": y, "w": rng.integers(0, 3, n), "step": rng.permutation(n) % 6})


def assert_shape(values, shape, axis=0, slack=1e-9):
    order, sign = SHAPES[shape]
    assert (sign * np.diff(np.asarray(values), order, axis=axis)).min() >= -slack


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("options", ["", ", knots = quantile(x, c(0.1, 0.15, 0.7))", ", boundary.constraints = TRUE"])
@random_data
@given(seed=st.integers(0, 2**32))
def test_a_curve_has_its_shape_at_every_step(shape, options, seed):
    data = wiggly(seed)
    model = as_in_r.gamboost(f"y ~ bmono(x, constraint = '{shape}'{options})", data, weights="w", mstop=30, nu=0.5)
    x = data.x[data.w > 0]  # the others place no knot
    assert_shape(model.predict_path({"x": np.linspace(x.min(), x.max(), 500)}) - model.start, shape)


@pytest.mark.parametrize("shapes", [("increasing", "decreasing"), ("concave", "increasing")])
@random_data
@given(seed=st.integers(0, 2**32))
def test_a_surface_has_its_shapes_at_every_step(shapes, seed):
    data = wiggly(seed)
    model = as_in_r.gamboost(f"y ~ bmono(x, z, knots = 4, df = 6, constraint = {list(shapes)})", data, mstop=10)
    x, z = np.meshgrid(*(np.linspace(data[v].min(), data[v].max(), 40) for v in "xz"), indexing="ij")
    path = model.predict_path({"x": x.ravel(), "z": z.ravel()}).to_numpy().reshape(40, 40, -1)
    for axis, shape in enumerate(shapes):
        assert_shape(path, shape, axis)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("intercept", ["TRUE", "FALSE"])
@pytest.mark.filterwarnings("ignore:.*no learner has an intercept")
@random_data
@given(seed=st.integers(0, 2**32))
def test_all_levels_of_an_ordered_factor_have_the_shape(shape, intercept, seed):
    """Without an intercept, R does not compare the first two."""
    model = as_in_r.gamboost(f"y ~ bmono(ordered(step), constraint = '{shape}', intercept = {intercept})", wiggly(seed))
    assert_shape(model.predict_path({"step": range(6)}) - model.start, shape)


def test_a_step_solves_the_constrained_problem():
    x, u = plain.spline(MCYCLE.times, 5, 3).x, MCYCLE.accel.to_numpy() / 100
    rough, rises = np.diff(np.eye(9), 2, axis=0), np.diff(np.eye(9), axis=0)
    best = minimize(
        lambda b: np.sum((u - x @ b) ** 2) + 3 * np.sum((rough @ b) ** 2),
        np.zeros(9),
        constraints={"type": "ineq", "fun": lambda b: rises @ b},
        tol=1e-13,
    )
    model = as_in_r.gamboost("I(accel / 100) ~ bmono(times, knots = 5, lambda = 3)", MCYCLE, mstop=1, nu=1, start=0)
    assert_allclose(model.coef(), best.x, atol=1e-5)


def test_a_constrained_bbs_is_bmono():
    model = as_in_r.gamboost("accel ~ bbs(times, constraint = 'increasing')", MCYCLE)
    assert model.risk[-1] == pytest.approx(load_value("monotone-risk"), abs=1)  # R's bmono; the risk of its bbs rises
    doubled = as_in_r.gamboost("accel ~ bbs(times, constraint = 'increasing')", MCYCLE, weights=np.full(133, 2))
    assert_allclose(doubled.fitted(), model.fitted(), rtol=1e-7)


def test_the_constraint_holds_with_many_rows_and_by():
    data = wiggly(0, 900)
    model = as_in_r.gamboost("y ~ bbs(x, by = z, constraint = 'decreasing')", data)
    assert_shape(model.partial_effect(0)["effect"], "decreasing")


def test_the_iterative_type_comes_close_on_a_small_design():
    exact, soft = (
        as_in_r.gamboost(f"accel ~ bmono(times, niter = 50, type = '{t}')", MCYCLE) for t in ("quad.prog", "iterative")
    )
    assert_allclose(soft.fitted(), exact.fitted(), atol=0.5)


@pytest.mark.parametrize("shape", ["increasing", "decreasing"])
@pytest.mark.parametrize("ends", [(3, 3), (3, 0)])
def test_boundary_constraints_flatten_the_ends(shape, ends):
    data = pd.DataFrame({"x": np.linspace(0, 1, 60)}).assign(y=lambda d: SHAPES[shape][1] * d.x)
    term = f"bmono(x, constraint = '{shape}', boundary.constraints = TRUE, cons.arg = list(n = c{ends}))"
    rises = np.abs(np.diff(as_in_r.gamboost(f"y ~ {term}", data).coef()))
    assert rises[:3].max() < 1e-4
    assert (rises[-3:].max() < 1e-4) == (ends[1] > 0)


def test_no_constraint_is_a_plain_spline():
    free = as_in_r.gamboost("accel ~ bmono(times, constraint = 'none')", MCYCLE)
    assert_allclose(free.fitted(), as_in_r.gamboost("accel ~ bbs(times)", MCYCLE).fitted(), atol=1e-7)


@pytest.mark.parametrize(
    ("term", "message"),
    [
        ("bmono(x) %+% bols(z)", "cannot keep a shape constraint"),
        ("bols(z) %X% bbs(x, constraint = 'increasing')", "cannot keep a shape constraint"),
        ("bbs(x, constraint = 'increasing', center = TRUE)", "exclude each other"),
        ("bmono(factor(step))", "needs an order"),
        ("bmono(x, constraint = 'up')", "constraint cannot be"),
    ],
)
def test_refusals(term, message):
    with pytest.raises(ValueError, match=message):
        as_in_r.gamboost(f"y ~ {term}", wiggly(0))
