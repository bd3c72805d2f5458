"""The interactions of autoboost: their grids, the order of a factor's levels in them, and which of them stay."""

import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import mboost_py as mb
from mboost_py.automatic.binning import BinnedVariables, bins_of


def slopes_by_level(n, seed):
    """Each of 24 levels has a slope as large as its main effect, and their names tell nothing of either."""
    rng = np.random.default_rng(seed)
    effects = np.random.default_rng(99).permutation(np.linspace(-1.5, 1.5, 24))
    g, x = rng.integers(24, size=n), rng.normal(size=n)
    truth = effects[g] * (1 + x)
    columns = {"g": [f"level {k:02}" for k in g], "x": x, "z": rng.normal(size=n)}
    return pd.DataFrame(columns).assign(y=truth + rng.normal(size=n)), truth


@pytest.mark.parametrize("seed", range(3))
def test_levels_with_like_main_effects_share_their_interaction(seed):
    rows, (new, truth) = slopes_by_level(600, seed)[0], slopes_by_level(4000, 100)
    model = mb.autoboost("y ~ .", rows)
    assert np.mean((model.predict(new) - truth) ** 2) < 0.25  # of 1.63; cuts in the order of the names leave 0.4 to 0.7


def test_the_names_of_such_levels_do_not_matter():
    rows = slopes_by_level(600, 0)[0]
    names = sorted(set(rows["g"]))
    renamed = rows.replace({"g": dict(zip(names, np.random.default_rng(0).permutation(names), strict=True))})
    one, other = (mb.autoboost("y ~ .", table).fitted() for table in (rows, renamed))
    assert np.sqrt(np.mean((one - other) ** 2)) < 0.05


@pytest.mark.parametrize("seed", range(3))
def test_sorting_the_levels_of_a_factor_of_noise_invents_no_interaction(seed):
    rng = np.random.default_rng(seed)
    rows = pd.DataFrame({"g": rng.integers(40, size=2000).astype(str), "x": rng.normal(size=2000)})
    rows["g"] = "level " + rows["g"]
    assert mb.autoboost("y ~ .", rows.assign(y=rows["x"] + rng.normal(size=2000))).terms == ["g", "x"]


@pytest.mark.parametrize(("n", "side"), [(300, 32), (2500, 50), (20_000, 64)])
def test_the_grid_grows_with_the_rows(n, side):
    values, w = {"x": np.arange(n) % side * 1.0, "finer": np.arange(n) * 1.0}, np.ones(n)
    binned = BinnedVariables([bins_of(key, value, w) for key, value in values.items()], values, w)
    assert binned.coarser(0).tolist() == list(range(side + 1))  # each value has a bin, and so has the gap
    assert 0.8 * side < binned.coarser(1)[-1] <= side


def test_a_pair_on_the_finest_grid_is_saved_and_exported(tmp_path):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"a": rng.random(5000), "b": rng.random(5000)})
    model = mb.autoboost("y ~ .", rows.assign(y=3 * (rows["a"] > rows["b"]) + rng.normal(0, 0.3, 5000)))
    assert model.terms == ["a", "b", "a:b"]
    model.save(tmp_path / "model")
    assert_allclose(mb.load(tmp_path / "model").predict(rows), model.fitted())
    with closing(sqlite3.connect(":memory:")) as database:
        rows.to_sql("cases", database, index=False)
        scored = pd.read_sql(model.to_sql("cases", dialect="sqlite"), database)
    assert_allclose(scored["prediction"], model.fitted())


def test_a_large_pair_stays_though_the_held_out_rows_happen_not_to_want_it():
    rng = np.random.default_rng(7)
    a, b, c, d, e, f, g, h = (columns := rng.normal(size=(500, 8))).T
    y = a + b + c + d + 0.3 * (a * b + c * d + e * f + g * h) + 0.5 * a * c + rng.normal(size=500)
    model = mb.autoboost("y ~ .", pd.DataFrame(columns, columns=list("abcdefgh")).assign(y=y))
    assert {"a:b", "c:d", "e:f", "g:h", "a:c"} <= set(model.terms)
