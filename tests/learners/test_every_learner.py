"""What must hold for every learner."""

import pickle

import matplotlib.pyplot as plt
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import mboost_py as mb
from mboost_py.learners.registry import LEARNERS, OPERATORS
from support import as_in_r, families
from support.learners import CASES, ENV, each_learner, each_smoother, frame
from support.recorded import ignoring_boost_warnings

DATA = frame()
COUNTS = np.random.default_rng(3).choice([0, 1, 1, 2], len(DATA))


def test_no_learner_is_left_out():
    assert not [name for name in (*LEARNERS, *OPERATORS) if not any(name in case.term for case in CASES)]


@each_learner
def test_predicting_the_training_frame_gives_the_fitted_values(case):
    model = case.fit(weights=COUNTS + 1, resample="cases")
    assert_allclose(model.predict(DATA), model.fitted(), rtol=1e-12)
    assert_allclose(model.predict(DATA.iloc[[7, 3]]), model.fitted().iloc[[7, 3]], rtol=1e-12)
    assert_allclose((COUNTS + 1) @ (DATA.real - model.predict(DATA)) ** 2, model.risk[-1], rtol=1e-9)
    assert model.risk[-1] < model.risk[0]


@each_learner
def test_the_order_of_the_rows_does_not_matter(case):
    shuffled = case.fit(DATA.sample(frac=1, random_state=0))
    assert_allclose(shuffled.fitted().sort_index(), case.fit().fitted(), rtol=1e-7)


@each_smoother
def test_the_df_asked_for_is_the_df_obtained(case):
    """The smoother is built from outside, a column at a time, as the fit to each unit vector."""
    data, w = frame(40), COUNTS[:40] + 1
    options = {"mstop": 1, "nu": 1, "start": 0, "weights": w}
    hat = np.array([case.fit(data.assign(real=unit), **options).fitted() for unit in np.eye(len(data))])
    assert np.trace(2 * hat - hat @ hat) == pytest.approx(case.df, abs=1e-7)


@each_learner
def test_a_fold_that_empties_a_level_still_fits(case):
    fold = (DATA.g != "b") & (DATA.region != "r0") & (DATA.dose != "a")
    with ignoring_boost_warnings():
        model, matrix = case.fit(), fold.to_numpy(float)[:, None]
        risk = mb.cvrisk(model, matrix, max_mstop=model.mstop).risk
        predicted = mb.evaluate(model, matrix).predictions
    assert_allclose(risk.iloc[0, -1], (predicted - DATA.real)[~fold].pow(2).mean(), rtol=1e-8)


@each_learner
def test_rows_of_weight_zero_do_not_matter(case):
    changed = DATA.assign(real=DATA.real.where(COUNTS > 0, 1e3))
    assert_allclose(case.fit(changed, weights=COUNTS).fitted(), case.fit(weights=COUNTS).fitted(), rtol=1e-9)


@each_learner
def test_a_pickled_model_predicts_and_goes_on(case):
    model = case.fit()
    copy = pickle.loads(pickle.dumps(model))
    assert_array_equal(copy.predict(DATA), model.predict(DATA))
    assert_array_equal(copy[15].risk, model[15].risk)


@each_learner
def test_it_has_a_plot_and_a_summary(case):
    model = case.fit()
    figure = model.plot()
    figure.canvas.draw()
    plt.close(figure)
    assert figure.axes[0].has_data()
    assert np.isfinite(model.partial_effect(0, n=7)["effect"]).all()
    assert "1 of 1 terms" in model.summary().as_text()


@families.each_family
def test_all_learners_serve_every_family(case):
    """A learner sees only the gradient. So one family of each kind meets them all, and the others take turns."""
    turn = families.CASES.index(case) % 6
    for learner in CASES if case.name in families.ONE_OF_EACH_KIND else CASES[turn::6]:
        with ignoring_boost_warnings():
            model = case.fit(DATA, learner.term, env=ENV, mstop=3, weights=case.weights())
        assert np.isfinite(model.predict(DATA)).all(axis=None), learner.term
        assert_allclose(model.predict(DATA), model.fitted(), rtol=1e-10, atol=1e-12, err_msg=learner.term)
        assert not model.family.smooth or model.risk[-1] <= model.risk[0] + 1e-9, learner.term


@each_learner
def test_likboost_takes_designs_and_penalties_only(case):
    if case.df is None:
        with pytest.raises(mb.DataError, match="a design matrix and a penalty"):
            case.fit(method=as_in_r.likboost)
    else:
        model = case.fit(response="count", method=as_in_r.likboost, family="poisson")
        assert model.risk[-1] < model.risk[0]
        assert_allclose(model.predict(DATA), model.fitted(), rtol=1e-10)
