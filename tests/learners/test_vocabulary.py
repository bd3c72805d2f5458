"""Grids, indices, kernels, signals and R's rarer spellings."""

import numpy as np
import pandas as pd
import polars
import pyarrow
import pytest
from numpy.testing import assert_allclose
from scipy.interpolate import BSpline
from sklearn.metrics.pairwise import rbf_kernel

import mboost_py as mb
from support import as_in_r
from support.learners import ENV, frame
from support.recorded import VALUES, ignoring_boost_warnings, load_value

FAT, DATA = mb.datasets.load("bodyfat"), frame()
GRID = {"a": np.linspace(0, 1, 9), "b": np.arange(1, 8) ** 1.5, "y": FAT.DEXfat[:63].to_numpy()}
CELLS = pd.DataFrame({"a": np.tile(GRID["a"], 7), "b": GRID["b"].repeat(9), "y": GRID["y"]})
W, ROW = np.resize([1, 2, 0], 63), np.arange(1, 72)
INDEXED = {"x": FAT.hipcirc[:20], "g": list("abcd"), "i": ROW * 7 % 20 + 1, "k": ROW % 4 + 1, "y": FAT.DEXfat}
ARRAY = "y ~ bbs(a, knots = 4, df = 3) %O% bbs(b, knots = 3, df = 3)"


@pytest.mark.parametrize("name", sorted(path.stem for path in VALUES.glob("words-*")))
def test_as_recorded_from_r(name):
    recorded, word = load_value(name), name.split("-")[1]
    method = as_in_r.glmboost if word in ("ns", "bs", "poly", "cut") else as_in_r.gamboost
    data = {"array": GRID, "index": INDEXED}.get(word, FAT)
    if word == "array":  # R's knots reach to the rows of weight 0
        recorded["formula"] = recorded["formula"].replace("bbs(a,", "bbs(a, boundary.knots = c(0, 1),")
    with ignoring_boost_warnings():
        model = method(
            recorded["formula"], data, mstop=30, weights=W if name == "words-array" else None, resample="cases"
        )
    assert (model.selection_path + 1).tolist() == recorded["selected"]
    assert_allclose(model.fitted(), recorded["fitted"], rtol=1e-5)


def test_tree_controls_from_env():
    controls = {"maxdepth": 2, "minbucket": 9, "minsplit": 20, "mincriterion": 0, "testtype": "Teststatistic"}
    model = as_in_r.gamboost(
        "DEXfat ~ btree(hipcirc, age, tree_controls = mine)", FAT, mstop=30, env={"mine": controls}
    )
    assert_allclose(model.fitted(), load_value("words-controls")["fitted"], rtol=1e-6)


@pytest.mark.parametrize("family", ["Gaussian", "GammaReg"])
def test_an_array_is_the_product_on_the_expanded_grid(family, tmp_path):
    array = as_in_r.gamboost(ARRAY + " + bols(b)", GRID, family=family, weights=W, nu="auto", mstop=20)
    rows = as_in_r.gamboost(
        "y ~ bbs(b, knots = 3, df = 3) %X% bbs(a, knots = 4, df = 3) + bols(b)",
        CELLS,
        family=family,
        weights=W,
        nu="auto",
        mstop=20,
    )
    assert_allclose(array.coef(), rows.coef(), atol=1e-8)
    with ignoring_boost_warnings():
        assert_allclose(mb.cvrisk(array, 3).risk, mb.cvrisk(rows, 3).risk)
    array.save(tmp_path / "model")
    loaded, new = mb.load(tmp_path / "model"), pd.DataFrame({"a": [0.1, 0.5] * 2, "b": [2, 2, 9, 9]})
    assert_allclose(loaded.predict({"a": [0.1, 0.5], "b": [2, 9]}), rows.predict(new))
    assert_allclose(loaded.predict(new), rows.predict(new))
    with ignoring_boost_warnings():  # the last value of a has no weight
        assert_allclose(loaded.score(GRID), rows.score(CELLS))
    assert (loaded.plot().axes[0].get_xlabel(), len(loaded.partial_effect(0, n=5))) == ("a", 25)


@pytest.mark.parametrize(
    "term",
    [
        "bols(x{})",
        "bbs(x, by = z{})",
        "bmono(x{})",
        "brandom(region{})",
        "bmrf(region, bnd = ring{})",
        "brad(x, z, knots = 9{})",
        "bspatial(x, z, knots = 3{})",
        "buser(cbind(1, x, x^2, x^3), K{})",
    ],
)
def test_an_index_is_the_expanded_variable(term):
    index = np.random.default_rng(0).permutation(120) % 40
    short = {name: DATA[name][:40] for name in ("x", "z", "region")} | {"real": DATA.real}
    long = DATA.iloc[index].assign(real=DATA.real.to_numpy())
    indexed = as_in_r.gamboost("real ~ " + term.format(", index = i"), short, env=ENV | {"i": index + 1}, mstop=9)
    expanded = as_in_r.gamboost("real ~ " + term.format(""), long, env=ENV, mstop=9)
    assert_allclose(indexed.fitted(), expanded.fitted())
    assert_allclose(indexed.predict(DATA[:5]), expanded.predict(DATA[:5]))


def test_an_index_in_new_data_is_applied():
    data = DATA.assign(i=np.arange(120, 0, -1))
    model = as_in_r.gamboost("real ~ bols(x, index = i)", data)
    assert_allclose(model.predict(data), model.fitted())
    assert_allclose(
        as_in_r.gamboost("y ~ bols(x, index = i)", INDEXED).score(INDEXED)["r2"],
        np.corrcoef(FAT.DEXfat, FAT.hipcirc[ROW * 7 % 20])[0, 1] ** 2,
    )


def quadratic(a, b):
    return (1 + a @ b.T) ** 2


@pytest.mark.parametrize("kernel", ["'lin'", "'rbf', h = 2", "quadratic"])
def test_a_kernel_is_kernel_ridge_regression(kernel, tmp_path):
    x, y, env = DATA[["x", "z", "v"]].to_numpy(), DATA.real.to_numpy(), {"quadratic": quadratic}
    matrix = {"'lin'": x @ x.T, "quadratic": quadratic(x, x)}.get(kernel, rbf_kernel(x / x.std(0, ddof=1), gamma=1 / 8))
    model = as_in_r.gamboost(f"y ~ bkernel(M, kernel = {kernel}, lambda = 3)", {"M": x, "y": y}, nu=1, mstop=1, env=env)
    model.save(tmp_path / "model", data=kernel != "'lin'")  # the others consist of their rows
    expected = y.mean() + matrix @ np.linalg.solve(matrix + 3 * np.eye(120), y - y.mean())
    assert_allclose(mb.load(tmp_path / "model", env=env).predict({"M": x}), expected, rtol=1e-6)


def test_a_signal_finds_its_coefficient_curve():
    rng, s = np.random.default_rng(0), np.linspace(0, 1, 60) ** 1.5
    curves = BSpline.design_matrix(s, np.r_[[0] * 3, np.linspace(0, 1, 18), [1] * 3], 3) @ rng.normal(size=(20, 400))
    truth = 10 * np.sin(5 * s)
    y = (np.convolve(np.diff(s), [0.5, 0.5]) * truth) @ curves + rng.normal(0, 0.1, 400)
    model = as_in_r.gamboost("y ~ bsignal(M, s = s, df = 8)", {"M": curves.T, "y": y}, env={"s": s}, mstop=300)
    table = model.partial_effect("M")
    assert_allclose(table.s, s)
    assert np.abs(table.effect - truth).mean() < 0.3
    assert_allclose(model.plot().axes[0].lines[0].get_xydata(), table)


def test_a_slope_is_that_of_the_curve():
    model = as_in_r.likboost("real ~ bbs(x) + poly(z, 2, raw = TRUE)", DATA)
    curve, slope = model.partial_effect("x", n=2000), model.partial_effect("x", n=2000, deriv=1)
    assert_allclose(slope.effect, np.gradient(curve.effect, curve.x, edge_order=2), atol=1e-3)
    line = as_in_r.likboost("real ~ x + z", DATA, mandatory="x")
    assert_allclose(line.partial_effect("x", deriv=1).effect, line.coef()["x"], rtol=1e-8)
    with pytest.raises(ValueError, match="Only a curve"):
        as_in_r.gamboost("real ~ g", DATA).partial_effect("g", deriv=1)


@pytest.mark.parametrize("convert", [pyarrow.table, lambda columns: polars.DataFrame(columns).lazy()])
def test_other_frames(convert):
    columns = {name: DATA[name].tolist() for name in ("real", "x", "site")}
    assert_allclose(
        as_in_r.gamboost("real ~ .", convert(columns)).predict(convert(columns)),
        as_in_r.gamboost("real ~ .", columns).fitted(),
    )


@pytest.mark.parametrize(
    ("formula", "data", "message"),
    [
        (ARRAY, GRID | {"b": GRID["b"][:6]}, "is 9 by 6, but the response has 63"),
        ("y ~ bbs(x, index = i)", INDEXED | {"i": ROW % 20}, "from 1 to 20, the length of 'x', but holds 0"),
        ("real ~ bkernel(x, z, kernel = wrong)", DATA, "eigenvalues run from -"),
        ("real ~ bkernel(x, z, kernel = 'rbf')", frame(5001), "over the limit of 5,000"),
        ("real ~ bsignal(x, z, v, s = c(1, 2))", DATA, "3 columns and 2 positions"),
        ("real ~ bspatial(x, z, knots = c(12, 12))", DATA, r"knots = list\(x = 12, z = 12\)"),
    ],
    ids=range(6),
)
def test_bad_input_gives_the_numbers(formula, data, message):
    with pytest.raises(ValueError, match=message):
        as_in_r.gamboost(formula, data, env={"wrong": lambda a, b: a @ b.T - 5})


def test_rs_multinomial_points_to_ours():
    with pytest.raises(mb.FormulaError, match="needs no %O% here"):
        as_in_r.gamboost("label ~ bols(x, df = 2) %O% buser(X0, K0, df = 2)", DATA, family=mb.Multinomial())
