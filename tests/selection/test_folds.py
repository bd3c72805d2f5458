import numpy as np
import pytest
from numpy.testing import assert_array_equal

import mboost_py as mb

TYPES = ["bootstrap", "kfold", "subsampling"]


def test_the_three_types():
    bootstrap, kfold, subsamples = (mb.cv(40, type) for type in TYPES)
    assert (bootstrap.shape, kfold.shape, subsamples.shape) == ((40, 25), (40, 10), (40, 25))
    assert_array_equal(bootstrap.sum(axis=0), 40)
    assert_array_equal(kfold.sum(axis=0), 36)
    assert_array_equal(kfold.sum(axis=1), 9)
    assert_array_equal(subsamples.sum(axis=0), 20)
    assert_array_equal(mb.cv(40, "subsampling", prob=0.7).sum(axis=0), 28)


@pytest.mark.parametrize("type", TYPES)
def test_the_seed_fixes_the_folds(type):
    assert_array_equal(mb.cv(40, type, seed=3), mb.cv(40, type, seed=np.random.default_rng(3)))
    assert not np.array_equal(mb.cv(40, type, seed=3), mb.cv(40, type, seed=4))


@pytest.mark.parametrize("type", TYPES)
def test_rows_of_weight_zero_stay_out(type):
    assert not mb.cv(np.arange(40) % 4, type)[::4].any()


@pytest.mark.parametrize("type", TYPES)
def test_groups_stay_together(type):
    folds = mb.cv(60, type, groups=np.arange(60) % 20)
    assert_array_equal(folds, np.tile(folds[:20], (3, 1)))
    assert (folds == 0).any(axis=0).all()


@pytest.mark.parametrize("groups", [None, np.arange(100) // 2])
@pytest.mark.parametrize(("type", "share"), [("bootstrap", 1), ("kfold", 0.9), ("subsampling", 0.5)])
def test_strata_keep_their_sizes(type, share, groups):
    folds = mb.cv(100, type, strata=["rare"] * 20 + ["common"] * 80, groups=groups)
    assert_array_equal(folds[:20].sum(axis=0), 20 * share)
    assert_array_equal(folds[20:].sum(axis=0), 80 * share)


@pytest.mark.parametrize(
    ("given", "options", "message"),
    [
        (20, {"type": "kfolds"}, "kfold"),
        (5, {"type": "kfold"}, "only 5 rows"),
        (4, {"groups": [1, 1, 1, 1]}, "only 1 group"),
        (4, {"groups": [1, 2, None, 2]}, "missing"),
        (4, {"strata": [1, 2]}, "strata"),
        ([1, -1, 1], {}, "negative"),
    ],
)
def test_impossible_folds_are_explained(given, options, message):
    with pytest.raises(ValueError, match=message):
        mb.cv(given, **options)
