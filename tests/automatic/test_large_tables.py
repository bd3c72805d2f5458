"""The shortcuts that autoboost takes in many rows."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import mboost_py as mb
from mboost_py.learners.cells import NumericBins


@pytest.mark.parametrize("count", [0, 1, 2, 3, 4, 127, 128, 255])
def test_a_bin_is_the_number_of_cuts_below_the_value(count):
    rng = np.random.default_rng(count)
    cuts = np.sort(rng.normal(size=count))
    x = np.r_[rng.normal(size=500), cuts, -np.inf, np.inf]
    assert_array_equal(NumericBins("x", cuts).codes(np.r_[x, np.nan]), [*np.searchsorted(cuts, x), count + 1])


def test_whole_weights_give_the_bins_of_repeated_rows():
    rng = np.random.default_rng(0)
    x, w = rng.normal(size=2000).round(2), rng.integers(0, 4, 2000)
    repeated = NumericBins.of("x", x.repeat(w), np.ones(w.sum()), 64)
    assert_array_equal(NumericBins.of("x", x, 1.0 * w, 64).cuts, repeated.cuts)


@pytest.mark.parametrize(("strength", "pairs"), [(0.0, []), (0.1, ["x3:x7"])])
def test_a_sample_of_the_rows_finds_a_weak_pair_and_no_false_one(strength, pairs):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(rng.uniform(-2, 2, (50_000, 10))).add_prefix("x")
    truth = np.sin(2 * rows["x0"]) + rows["x1"] + strength * rows["x3"] * rows["x7"]
    model = mb.autoboost("y ~ .", rows.assign(y=truth + rng.normal(size=len(rows))), n_jobs=1)
    assert list(model.terms[10:]) == pairs
    assert np.std(model.predict(rows) - truth) < 0.05
