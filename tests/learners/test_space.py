import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import mboost_py as mb
from support import as_in_r
from support.learners import ENV, REGIONS, frame

DATA = frame()
RING = 2 * np.eye(8) - np.roll(np.eye(8), 1, 0) - np.roll(np.eye(8), -1, 0)
LABELLED = pd.DataFrame(RING, REGIONS, REGIONS)


def one_step(term, data=DATA, **env):
    return as_in_r.gamboost(f"real ~ {term}", data, env=ENV | env, mstop=1, nu=1, start=0)


@pytest.mark.parametrize(
    ("argument", "graph"),
    [
        ("", ENV["ring"]),
        ("", LABELLED),
        ("", LABELLED.iloc[::-1]),
        (", labels = names", sparse.csr_array(RING)),
        ("", (sparse.csr_array(RING), REGIONS)),
    ],
)
def test_each_form_of_a_map_gives_the_penalised_means(argument, graph):
    data = DATA[DATA.region != "r3"]  # it is predicted from its neighbours
    x = pd.get_dummies(data.region).to_numpy(float)
    model = one_step(f"bmrf(region, bnd = graph, lambda = 5{argument})", data, graph=graph, names=REGIONS)
    assert_allclose(model.predict({"region": REGIONS}), np.linalg.solve(x.T @ x + 5 * RING, x.T @ data.real))


def test_centring_drops_the_level_of_each_island():
    islands = {name: [REGIONS[i ^ 1]] for i, name in enumerate(REGIONS)}
    effects = one_step("bmrf(region, bnd = islands, center = TRUE, df = 2)", islands=islands).predict(
        {"region": REGIONS}
    )
    assert_allclose(effects.to_numpy().reshape(4, 2).sum(axis=1), 0, atol=1e-12)
    assert 1e-3 < effects.abs().max() < 10


@pytest.mark.parametrize(
    ("graph", "message"),
    [
        (LABELLED.abs(), "must be a Laplacian"),
        (RING, "labels ="),
        ({"r0": ["r1"], "r1": []}, "lacks the regions 'r2'"),
        ({"r0": ["r9"]}, "no entry of its own"),
    ],
)
def test_a_faulty_map_is_refused(graph, message):
    with pytest.raises(ValueError, match=message):
        one_step("bmrf(region, bnd = graph)", graph=graph)


def test_radial_functions_are_kriging():
    points, knots = DATA[["x", "z"]].to_numpy(), np.random.default_rng(0).normal(size=(9, 2))

    def matern(a):
        r = np.linalg.norm(a[:, None] - knots, axis=2) / 0.7
        return (1 + r) * np.exp(-r)

    z = matern(points)
    model = one_step("brad(x, z, knots = k, lambda = 2, args = list(theta = 0.7))", k=knots)
    assert_allclose(model.fitted(), z @ np.linalg.solve(z.T @ z + 2 * matern(knots), z.T @ DATA.real))


def test_the_seed_sets_the_knots():
    first, again, other = (one_step(f"brad(x, z, knots = 10, seed = {seed})").fitted() for seed in (1, 1, 2))
    assert_array_equal(first, again)
    assert not np.allclose(first, other)


def test_a_given_design_predicts_from_new_rows_of_it():
    x = np.random.default_rng(0).normal(size=(len(DATA), 4))
    model = one_step("buser(X, K, lambda = 3)", X=x)
    coef = np.linalg.solve(x.T @ x + 3 * ENV["K"], x.T @ DATA.real)
    assert_allclose(model.predict({"X": x[:5] + 1}), (x[:5] + 1) @ coef)
    with pytest.raises(mb.DataError, match="no column 'X'"):
        model.predict(DATA)


def test_a_cyclic_spline_wraps_round_smoothly():
    model = one_step("bbs(x, cyclic = TRUE, boundary.knots = c(-1, 1))")
    x = np.linspace(-1, 1, 9)
    assert_allclose(model.predict({"x": np.r_[x - 4, x + 2]}), np.tile(model.predict({"x": x}), 2))
    before, at, after = model.predict({"x": [1 - 1e-6, 1, 1 + 1e-6]})
    assert after - at == pytest.approx(at - before, rel=1e-3)


def test_both_ways_to_centre_give_the_same_fit():
    spectral, differences = (one_step(f"bbs(x, by = g, center = {how})") for how in ("'spectralDecomp'", "TRUE"))
    assert_allclose(spectral.fitted(), differences.fitted(), atol=1e-8)
