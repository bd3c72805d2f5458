import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import mboost_py as mb
from support import as_in_r


@pytest.mark.parametrize("m", [0, 1, 17, 40, 75])
def test_indexing_equals_a_fresh_fit(fit, m):
    model, fresh = fit(), fit(m)
    changed = model[m]
    assert (model.mstop, changed.mstop) == (40, m)
    assert_array_equal(changed.selection_path, fresh.selection_path)
    assert_allclose(changed.risk, fresh.risk)
    for member in ("fitted", "resid", "coef", "varimp"):
        assert_allclose(getattr(changed, member)(), getattr(fresh, member)(), atol=1e-10)
    assert str(changed.summary()) == str(fresh.summary())


@pytest.mark.parametrize("m", [-1, 2.5, slice(3), "3", True])
def test_only_a_number_of_steps_is_an_index(additive, m):
    with pytest.raises(ValueError, match="number of steps"):
        additive[m]


def test_a_model_is_not_iterable(additive):
    with pytest.raises(TypeError):
        list(additive)


def test_a_pickled_model_predicts_and_goes_on(fit, data):
    model = fit()
    copy = pickle.loads(pickle.dumps(model))
    pd.testing.assert_series_equal(copy.predict(data), model.predict(data))
    assert_array_equal(copy[60].risk, model[60].risk)


def test_attributes_cannot_be_changed(additive):
    with pytest.raises(AttributeError, match="cannot be changed"):
        additive.mstop = 3
    with pytest.raises(AttributeError):
        del additive.mstop
    for array in (additive.risk, additive.selection_path):
        with pytest.raises(ValueError, match="read-only"):
            array[0] = 0


def test_changing_the_data_or_a_result_leaves_the_model_alone(fit, data):
    model = fit()

    def results():
        return [model.fitted(), model.resid(), model.weights, model.coef(), model.coef_path(), model.predict_path()]

    before = pickle.loads(pickle.dumps(results()))
    data.loc[:, ["x1", "y", "w"]] = 1
    data.index.name = "changed"
    model.terms.clear()
    model.index.name = "changed"
    for result in results():
        result.iloc[:] = 0
        result.index.name = "changed"
    assert model.terms
    for result, expected in zip(results(), before, strict=True):
        assert result.equals(expected)
        assert result.index.names == expected.index.names


def test_settings_and_rows_used(data):
    data.iloc[:2, 0] = np.nan
    with pytest.warns(mb.BoostWarning, match="x1"):
        model = as_in_r.gamboost("y ~ x1 + f", data, weights="w", nu=0.3, mstop=20)
    used = data.iloc[2:]
    assert (model.formula, model.nu, model.nobs, model.terms) == ("y ~ x1 + f", 0.3, 88, ["bbs(x1)", "bols(f)"])
    assert isinstance(model.family, mb.Gaussian)
    assert model.index.equals(used.index)
    assert model.cv is model.oob_risk is model.nuisance is None
    assert model.selected == [model.terms[j] for j in np.unique(model.selection_path)]
    w = used.w / used.w.mean()
    assert_allclose(model.weights, w, rtol=1e-15)
    assert_allclose(model.start, np.average(used.y, weights=used.w))
    assert_allclose(model.resid(), used.y - model.fitted())
    assert_allclose(model.risk, w @ model.predict_path().sub(used.y, axis=0) ** 2)


def test_importance_adds_up_the_falls_in_risk(fit):
    model = fit()
    table, falls = model.varimp(), -np.diff(model.risk) / model.nobs
    for j, term in enumerate(model.terms):
        won = model.selection_path == j
        assert_allclose(table.loc[term], [falls[won].sum(), falls[won].sum() / falls.sum(), won.mean()])
    by_variable = model.varimp("variable")
    assert_allclose(by_variable.sum(), table.sum())
    assert_allclose(by_variable.loc["x1"], table.loc[model.predict(which="x1").columns].sum())
