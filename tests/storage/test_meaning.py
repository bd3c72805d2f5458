"""What a file says of weights, offsets, strata and held-out rows means after loading what it meant before."""

import json

import numpy as np
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose, assert_array_equal

import mboost_py as mb
from mboost_py.storage import archive
from mboost_py.storage.saved_rows import _scaled_unless_whole
from support import as_in_r, released, saved
from support.learners import frame

DATA = frame()


@pytest.fixture
def reopened(tmp_path):
    def save_and_load(model, data=True):
        model.save(tmp_path / "model", data=data)
        return mb.load(tmp_path / "model")

    return save_and_load


def test_counts_of_cases_and_an_offset_give_the_regression_on_the_repeated_rows(reopened):
    model = as_in_r.glmboost("real ~ x", DATA, weights="visits", resample="cases", offset=DATA.z, mstop=2)
    theirs = smf.ols("I(real - z) ~ x", DATA.loc[DATA.index.repeat(DATA.visits)]).fit(cov_type="HC3")
    assert_allclose(mb.infer(reopened(model)).table.loc["x", ["estimate", "se"]], [theirs.params.x, theirs.bse.x])


def test_relative_weights_keep_their_unit_and_are_not_taken_for_counts(reopened):
    model = as_in_r.glmboost("real ~ x", DATA, weights=np.resize([10, 30], 120), mstop=2)
    loaded = reopened(model)
    assert_allclose(loaded._model.training.rows.given_weights, np.resize([10, 30], 120))
    assert_array_equal(mb.cv(loaded, B=2), mb.cv(model, B=2))


def test_samples_keep_the_sizes_of_the_strata(reopened):
    loaded = reopened(as_in_r.glmboost("real ~ x", DATA, strata="region", mstop=2))
    for counts in mb.cv(loaded, "bootstrap", B=3).T:
        assert_array_equal(np.bincount(DATA.region.cat.codes, counts), 15)


def test_an_average_keeps_its_held_out_loss(reopened):
    model = mb.autoboost("real ~ x", DATA)
    assert reopened(model, data=False).held_out_loss == model.held_out_loss


def test_the_held_out_loss_of_an_old_average_is_that_of_its_last_stage():
    file = saved.RELEASED / "2" / "auto.mboost"
    risks = json.loads(archive.read(file)[0])["fit"]["auto-fit"]["report"]["report"]["risk"]["tuple"]
    assert released.reopened(file).held_out_loss == risks[-1] < risks[0]


@pytest.mark.parametrize(("name", "is_scaled"), [("gaps", True), ("adaboost-weighted", False)])
def test_the_weights_of_an_old_file_are_those_that_were_given(name, is_scaled):
    rows = released.reopened(saved.RELEASED / "2" / f"{name}+data.mboost")._model.training.rows
    given = released.rows_of(saved.RELEASED / "2" / "rows.csv").v[rows.keep]
    assert_allclose(rows.given_weights, given)
    assert_allclose(rows.weights, given / given.mean() if is_scaled else given)


def test_old_weights_of_zero_do_not_count_towards_the_unit():
    weights, unit = _scaled_unless_whole(np.array([0, 1.5, 4.5]))
    assert_allclose([*weights, unit], [0, 0.5, 1.5, 3])
