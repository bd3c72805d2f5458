"""A longer path goes on from a shorter one, and ends where a fresh fit does."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import mboost_py as mb
from mboost_py.engines.stopping import Stop
from support import as_in_r
from support.families import each_family, simulated
from support.learners import each_learner

DATA, HELD_OUT = simulated(), np.arange(120) % 4 == 0


def assert_goes_on(fit):
    short, fresh, reported = fit(mstop=9), fit(mstop=14), []
    training = short._model.training
    training.problem.solve(
        training.weights, Stop(14), training.rows.held_out, reported.append, short._model.history.record
    )
    assert sum(reported) == 5
    assert_array_equal(short[14].selection_path, fresh.selection_path)
    for answer in (lambda m: m.risk, lambda m: m.oob_risk, lambda m: m.fitted()):
        assert_allclose(answer(short[14]), answer(fresh), rtol=1e-9, atol=1e-11)


@each_family
def test_every_family(case):
    assert_goes_on(lambda mstop: case.fit(mstop=mstop, oobweights=HELD_OUT))


@each_learner
def test_every_learner(case):
    assert_goes_on(lambda mstop: case.fit(mstop=mstop, oobweights=HELD_OUT))


@pytest.mark.parametrize(
    ("method", "formula", "arguments"),
    [
        (as_in_r.gamboost, "real ~ x + z", {"nu": "auto"}),
        (as_in_r.gamboost, "count ~ x + z", {"nu": "auto", "family": mb.NBinomial(), "mandatory": "z"}),
        (as_in_r.likboost, "binary ~ bbs(x) + z + g", {"family": mb.Binomial(), "mandatory": "z"}),
        (as_in_r.likboost, "Surv(time, event) ~ bbs(x) + z + g", {"family": mb.CoxPH(), "mandatory": "z"}),
        (as_in_r.gamboostLSS, "real ~ x + z", {}),
        (as_in_r.gamboostLSS, "real ~ x + z", {"nu": "auto"}),
    ],
)
def test_every_engine(method, formula, arguments):
    assert_goes_on(lambda mstop: method(formula, DATA, mstop=mstop, oobweights=HELD_OUT, **arguments))


@pytest.mark.parametrize("response", ["binary", "g"])
def test_adaboost_grows_no_tree_twice(response):
    short, fresh = (as_in_r.adaboost(f"{response} ~ x + z", DATA, mstop=m, oobweights=HELD_OUT) for m in (9, 14))
    longer = short[14]
    assert [
        a is b for a, b in zip(short._model.history.record.trees, longer._model.history.record.trees, strict=False)
    ] == [True] * 9
    for answer in (lambda m: m.alpha, lambda m: m.risk, lambda m: m.oob_risk, lambda m: m.predict(DATA, "link")):
        assert_array_equal(answer(longer), answer(fresh))


def test_tuning_gives_the_risks_of_whole_paths():
    model = as_in_r.gamboost("binary ~ x + z", DATA, family=mb.Binomial(), nu=0.01, mstop="cv", folds=3)
    assert model.cv.risk.shape[1] > 101
    assert_allclose(model.cv.risk, mb.cvrisk(model, 3).risk, rtol=1e-10)


def test_a_huge_table_of_curves_is_refused():
    model = as_in_r.glmboost("Surv(time, event) ~ x", rows := simulated(20_000), family=mb.CoxPH(), mstop=1)
    with pytest.raises(mb.DataError, match="GiB. Ask for a few with times="):
        model.survival(rows)
