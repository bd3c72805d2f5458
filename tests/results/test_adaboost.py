import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax

import mboost_py as mb
from support import as_in_r
from support.classes import noisy_classes

DATA = noisy_classes(3).assign(g=lambda data: np.where(data.a > 0, "high", "low"))


@pytest.fixture(scope="module")
def model():
    return as_in_r.adaboost("y ~ g + b + c", DATA, mstop=20)


def test_margins_and_probabilities_follow_from_the_votes(model):
    new = noisy_classes(3, seed=1).assign(g="low")
    votes = model[7].predict(new, "link").to_numpy()
    want = [(v[y] - np.delete(v, y).max()) / model.alpha[:7].sum() for v, y in zip(votes, new.y, strict=True)]
    np.testing.assert_allclose(model.margins(new, step=7), want)
    np.testing.assert_allclose(model[7].predict(new, "response"), softmax(votes, axis=1))
    assert model.margins().abs().max() <= 1
    assert ((model.margins() < 0) == (model.fitted() != DATA.y)).all()


def test_the_distribution_counts_the_margins(model):
    table = model.margin_distribution()
    assert list(table) == [1, 5, 20]
    for step in table:
        np.testing.assert_allclose(table[step], [(model.margins(step=step) <= m).mean() for m in table.index])


@pytest.mark.parametrize("m", [0, 5, 30])
def test_indexing_equals_a_fresh_fit(model, m):
    fresh = as_in_r.adaboost(model.formula, DATA, mstop=m)
    pd.testing.assert_frame_equal(model[m].predict_path(DATA, "response"), fresh.predict_path(type="response"))
    assert str(model[m].summary()) == str(fresh.summary())


def test_is_immutable_and_picklable(model):
    with pytest.raises(AttributeError):
        model.nu = 2
    assert not model.alpha.flags.writeable
    pd.testing.assert_series_equal(pickle.loads(pickle.dumps(model))[25].margins(), model[25].margins())


def test_works_without_its_rows(model):
    bare = mb.AdaBoostResult(replace(model._model, training=None))
    pd.testing.assert_series_equal(bare[5].margins(DATA), model[5].margins())
    assert str(bare.summary()) == str(model.summary())
    for call in (bare.fitted, lambda: bare[21], lambda: mb.cvrisk(bare)):
        with pytest.raises(mb.DataError, match="data=True"):
            call()


def test_new_levels_are_matched_by_label(model):
    turned = DATA.assign(g=pd.Categorical(DATA.g, ["other", "low", "high"]))
    pd.testing.assert_series_equal(model.predict(turned), model.fitted())
    assert model[1].predict({"g": ["low"]})[0] == model[1].fitted()[DATA.g == "low"].iloc[0]
    assert model.predict(DATA.iloc[:0]).empty
    with pytest.raises(mb.DataError, match="not seen: 'other'"):
        model.predict(DATA.assign(g="other"))
    votes = model.predict(DATA.assign(g="other"), "link", unseen="zero")
    np.testing.assert_allclose(votes.sum(axis=1), model.alpha[model.selection_path > 1].sum())
    with pytest.raises(mb.DataError, match="classes that the model has not seen"):
        model.margins(DATA.assign(y=7))


@pytest.mark.parametrize("column", ["g", "b"])
def test_a_missing_value_gives_a_missing_prediction(model, column):
    new = DATA.assign(**{column: DATA[column].mask(DATA.index < 2)})
    for result in (model.predict(new), model.predict(new, "response")[0], model.margins(new)):
        assert np.flatnonzero(result.isna()).tolist() == [0, 1]
    with pytest.warns(mb.BoostWarning, match="Left out 2"):
        np.testing.assert_allclose(model.error_path(new), model.error_path(DATA[2:]))
