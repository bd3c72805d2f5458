"""A file that is saved without its rows does not give them away."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import mboost_py as mb
from mboost_py.learners.cells import NumericBins
from mboost_py.learners.radial import lattice_knots
from support import as_in_r, learners, saved
from support.saved import assert_no_rows, count_found, numbers_in


@learners.each_learner
def test_no_learner_saves_its_rows(case, tmp_path):
    data = learners.frame(121)
    assert_no_rows(case.fit(data, mstop=40), data, tmp_path / "m")


@pytest.mark.parametrize("name", saved.MODELS)
def test_no_algorithm_saves_its_rows(name, tmp_path):
    data = learners.frame(121)
    assert_no_rows(saved.fitted(name, data), data, tmp_path / "m")


@pytest.mark.parametrize("n", [8, 40, 300])
def test_default_knots_are_no_rows(n, tmp_path):
    data = learners.frame(n)
    assert_no_rows(as_in_r.gamboost("real ~ brad(x, z) + brad(v)", data), data, tmp_path / "m")


@pytest.mark.parametrize("count", [2, 10, 100])
@pytest.mark.parametrize("shape", [(2,), (5,), (3, 3), (11, 11), (2, 2, 2)])
def test_knots_miss_the_points_of_a_grid(shape, count):
    points = np.indices(shape).reshape(len(shape), -1).T.astype(float)
    knots = lattice_knots(points, count, np.random.default_rng(0))
    assert 2 <= len(knots) <= count
    assert np.abs(knots[:, None] - points).max(axis=2).min() > 1e-3


@pytest.mark.parametrize(
    "term",
    [
        "bkernel(x, z, kernel = 'rbf')",
        "bkernel(x, z, kernel = 'rbf', by = g)",
        "bkernel(x, z, kernel = 'rbf', knots = some) %+% bols(v)",
        "bkernel(x, z, kernel = own, knots = 20)",
    ],
)
def test_a_kernel_that_consists_of_its_rows_is_saved_only_with_them(term, tmp_path):
    data = learners.frame(40)
    env = {"own": lambda a, b: (1 + a @ b.T) ** 3, "some": data[["x", "z"]].to_numpy()[:15]}
    model = as_in_r.gamboost(f"real ~ {term}", data, env=env, mstop=5)
    with pytest.raises(mb.DataError, match="data=True"):
        model.save(tmp_path / "m")
    assert not list(tmp_path.iterdir())
    model.save(tmp_path / "m", data=True)
    assert_allclose(mb.load(tmp_path / "m", env=env).predict(data), model.fitted())


def test_a_random_effect_does_not_save_the_variables_of_its_levels(tmp_path):
    rng, g = np.random.default_rng(0), np.repeat(np.arange(30), 4)
    x = rng.normal(size=30)
    model = as_in_r.gamboost("y ~ bols(x) + brandom(g)", {"x": x[g], "g": pd.Categorical(g), "y": rng.normal(size=120)})
    windows = np.lib.stride_tricks.sliding_window_view(numbers_in(model, tmp_path / "m"), 90)
    for stride in (1, 2, 3):
        runs = windows[:, ::stride][:, :30]
        runs = runs[runs.std(axis=1) > 1e-9]
        assert np.abs(np.corrcoef(x, runs)[0, 1:]).max() < 0.9


@pytest.mark.parametrize("fit", [mb.autoboost, as_in_r.adaboost])
def test_cuts_are_not_the_middles_between_rows(fit, tmp_path):
    data = learners.frame(121)
    x = np.sort(data.x)
    assert count_found((x[1:] + x[:-1]) / 2, numbers_in(fit("binary ~ x", data), tmp_path / "m")) == 0


@pytest.mark.parametrize(("unit", "shift"), [(1, 0), (1e-200, 0), (1e300, 0), (3.7, -1e6), (86400, 1.7e9)])
def test_rounded_cuts_give_the_same_bins_in_all_units(unit, shift):
    x = np.r_[np.random.default_rng(0).normal(size=200), 0.3, 0.1 + 0.2]
    own, moved = (NumericBins.of("x", each, np.ones(202), 256) for each in (x, x * unit + shift))
    assert_array_equal(moved.codes(x * unit + shift), own.codes(x))
    assert len(own.cuts) == 200
    assert_allclose((moved.cuts - shift) / unit, own.cuts, atol=1e-9)


def test_cuts_do_not_change_with_the_last_digits_of_the_values():
    rng = np.random.default_rng(0)
    x = np.r_[-9, rng.normal(size=100), 9]
    blurred = x + np.r_[0, 1e-9 * rng.normal(size=100), 0]
    assert_array_equal(*(NumericBins.of("x", each, np.ones(102), 256).cuts for each in (x, blurred)))
