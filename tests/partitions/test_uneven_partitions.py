"""Partitions that are unlike the whole frame, or that Dask has changed."""

import copy
import pickle

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose

import mboost_py as mb
from mboost_py.partitions import cluster
from mboost_py.resampling.workers import pickled
from support import as_in_r
from support.learners import frame
from support.recorded import ignoring_boost_warnings

ROW = np.arange(120)
DATA = frame(120)[["real", "binary", "label", "x", "z", "v"]].assign(
    town=np.repeat(list("dbca"), 30), code=np.repeat([10, 2, 33, 4], 30), fold=ROW % 3
)


@pytest.fixture(autouse=True)
def quietly_and_in_turn():
    with ignoring_boost_warnings(), dask.config.set(scheduler="synchronous"):
        yield


def assert_same(formula, data, parts=None, fit=as_in_r.glmboost, **arguments):
    parts = dd.from_pandas(data, 4) if parts is None else parts
    model, whole = (fit(formula, rows, mstop=12, na_action="omit", **arguments) for rows in (parts, data))
    assert (model.terms, model.nobs) == (whole.terms, whole.nobs)
    assert_allclose(model.risk, whole.risk, rtol=1e-8)
    expected = whole.predict(data)
    assert_allclose(model.predict(data), expected, atol=1e-8)
    assert_allclose(model.fitted().compute(), expected, atol=1e-8)
    assert_allclose(whole.predict(parts).compute(), expected, atol=1e-8)
    pd.testing.assert_series_equal(model.score(), whole.score().drop(["auc", "gini"], errors="ignore"))
    pd.testing.assert_series_equal(model.score(parts), whole.score(data).drop(["auc", "gini"], errors="ignore"))


@pytest.mark.parametrize(
    "terms",
    [
        "town",
        "factor(code)",
        "ordered(code)",
        "as.numeric(factor(code))",
        "as.integer(factor(town))",
        "I(ordered(town) < 'c') + scale(z)",
        "C(town, Treatment('c'))",
        "interaction(town, code)",
        "I(town == 'a')",
        "I(town %in% c('a', 'b'))",
        "ifelse(town == 'a', 'one', 'other')",
        "factor(town, levels = c('c', 'a', 'b'))",
        "factor(town, levels = c('c', 'a')) + scale(z)",
        "cut(code, c(3, 5, 20)) + center(z)",
        "ifelse(code > 5, z, NA) + scale(v)",
    ],
)
def test_partitions_that_lack_a_level_or_that_the_formula_empties(terms):
    assert_same(f"real ~ x + {terms}", DATA)


@pytest.mark.parametrize(
    ("response", "family"),
    [("town", "multinomial"), ("factor(code)", "multinomial"), ("factor(code > 5)", "binomial")],
)
def test_partitions_that_lack_a_class(response, family):
    assert_same(f"{response} ~ x + z", DATA, family=family)


@pytest.mark.parametrize("name", ["town", "code"])
def test_each_partition_has_its_own_categories(name):
    types = {name: "category"}
    assert_same(f"real ~ x + {name}", DATA.astype(types), dd.from_pandas(DATA, 4).astype(types))


COLUMNS = {
    "logicals with gaps": (DATA.z > 0).astype(object).mask(ROW % 9 == 0, None),
    "logicals with an empty partition": (DATA.z > 0).astype(object).mask(ROW < 30, None),
    "numbers as objects": DATA.z.astype(object).mask(ROW < 30, None),
    "whole numbers as objects": DATA.code.astype(object),
    "dates as objects": pd.Series(pd.date_range("2020-01-01", periods=120).date),
    "text with an empty partition": DATA.town.astype(object).mask(ROW < 30, None),
    "text that is numbers in one partition": DATA.town.mask(ROW < 30, "7"),
    "Arrow's NaN": pd.arrays.ArrowExtensionArray(pa.array(np.where(ROW < 30, np.nan, DATA.z))),
}


@pytest.mark.parametrize("kind", COLUMNS)
def test_columns_that_dask_turns_into_text_or_that_are_all_gaps_in_a_partition(kind):
    assert_same("real ~ x + u", DATA.assign(u=COLUMNS[kind], real=DATA.real + 3 * (DATA.z > 0) + ROW / 20))


@pytest.mark.parametrize("formula", ["u ~ x + v", "binary ~ I(x * u) + v", "binary ~ ifelse(u, x, v)"])
def test_logicals_that_dask_turns_into_text_stay_logicals(formula):
    assert_same(formula, DATA.assign(u=COLUMNS["logicals with gaps"]), family="binomial")


def test_text_that_is_mostly_numbers_in_all_rows_is_refused():
    data = DATA.assign(u=["refused", "unsure", "absent", *["1"] * 117])
    with pytest.raises(mb.DataError, match="mostly numbers"):
        as_in_r.glmboost("real ~ x + u", dd.from_pandas(data, 4))


def test_the_defaults_take_uneven_partitions():
    data = DATA.assign(u=COLUMNS["logicals with gaps"], z=COLUMNS["Arrow's NaN"])
    model, whole = (
        mb.gamboost("real ~ x + z + u + town", rows, folds="fold", na_action="omit")
        for rows in (dd.from_pandas(data, 4), data)
    )
    assert model.mstop == whole.mstop
    assert_allclose(model.predict(data), whole.predict(data), atol=1e-6)


OF_OTHER_ROWS = {
    "centred": lambda x: x - x.mean(),
    "share of the largest": lambda x: x / x.max(),
    "rank": lambda x: x.argsort().argsort(),
    "running sum": np.cumsum,
    "running maximum": np.maximum.accumulate,
    "lag": lambda x: np.r_[0, x[:-1]],
    "winsorised": lambda x: np.minimum(x, np.quantile(x, 0.99)),
    "above the median": lambda x: np.where(x > np.median(x), "high", "low"),
    "quartile": lambda x: pd.qcut(x, 4, labels=False),
}


@pytest.mark.parametrize("kind", [*OF_OTHER_ROWS, "search"])
def test_a_function_of_other_rows_is_refused(kind):
    formula = "real ~ I(code %in% (fold + 2))" if kind == "search" else "real ~ mine(x)"
    env, parts = {"mine": OF_OTHER_ROWS.get(kind)}, dd.from_pandas(DATA, 4)
    whole = as_in_r.glmboost(formula, DATA, env=env, mstop=3)
    for attempt in (
        lambda: as_in_r.glmboost(formula, parts, env=env),
        lambda: whole.predict(parts).compute(),
        lambda: whole.score(parts),
    ):
        with pytest.raises(mb.FormulaError, match="depends on other rows"):
            attempt()


@pytest.mark.parametrize(
    "function", [np.tanh, lambda x: np.where(x > 0, "high", "low"), lambda x: np.column_stack([x, x**2])]
)
def test_a_function_of_its_own_row_is_taken(function):
    assert_same("real ~ mine(x) + mine(scale(z))", DATA.sort_values("x", ignore_index=True), env={"mine": function})


def test_a_column_whose_name_is_no_expression():
    assert_same("real ~ mine(`a b`) + `a b`", DATA.rename(columns={"x": "a b"}), env={"mine": np.tanh})


@pytest.mark.parametrize("response", ["real", "label"])
def test_predictions_line_up_with_a_parquet_frame(response, tmp_path):
    dd.from_pandas(DATA, 6).to_parquet(tmp_path, write_index=False)
    parts = dd.read_parquet(tmp_path)
    model = as_in_r.glmboost(f"{response} ~ x + z", parts, family="gaussian" if response == "real" else "multinomial")
    expected = np.asarray(model.predict(DATA)).reshape(120, -1)[:, 0]
    for lazy in (model.predict(parts), model.fitted()):
        first = lazy if lazy.ndim == 1 else lazy[lazy.columns[0]]
        assert_allclose((parts.v - first).compute(), DATA.v - expected)
        assert_allclose(parts.assign(fit=first).compute().fit, expected)
        assert_allclose(parts.assign(fit=first)[["v", "fit"]].compute().fit, expected)
        assert_allclose(first[parts.v > 0.5].compute(), expected[DATA.v > 0.5])


@pytest.mark.parametrize("again", [lambda model: pickle.loads(pickle.dumps(model)), copy.deepcopy])
def test_a_copy_of_a_model_goes_on_from_its_partitions(again):
    parts = dd.from_pandas(DATA, 3).map_partitions(lambda rows: rows.assign(u=rows.z**2))
    model = mb.gamboost("binary ~ x + u", parts, family="binomial", folds="fold", max_mstop=8)
    twin = again(model)
    assert_allclose(twin.fitted().compute(), model.fitted().compute())
    assert_allclose(twin[model.mstop + 2].risk, model[model.mstop + 2].risk)
    assert_allclose(twin.cv.risk, model.cv.risk)
    assert_allclose(again(mb.cvrisk(twin, "fold", max_mstop=2)).risk, mb.cvrisk(model, "fold", max_mstop=2).risk)


def test_a_task_leaves_its_shards_alone(monkeypatch):
    answered, unchanged = cluster._answered, []

    def watching(shards, questions):
        before = pickled(shards)
        answers = answered(shards, questions)
        unchanged.append(pickled(shards) == before)
        return answers

    monkeypatch.setattr(cluster, "_answered", watching)
    mb.gamboost("binary ~ x + town + bols(z)", dd.from_pandas(DATA, 2), family="binomial", folds=2, max_mstop=3)
    assert len(unchanged) > 3 and all(unchanged)


def test_a_model_of_partitions_is_edited_as_one_in_memory():
    def edited(model):
        return model.edit("town", {"a": 0.3}).edit("x", {0: 0.0, 1: 0.5}).drop("z").rebalanced(DATA)

    model, whole = (as_in_r.glmboost("real ~ x + z + town", rows, mstop=40) for rows in (dd.from_pandas(DATA, 4), DATA))
    assert_allclose(edited(model).predict(dd.from_pandas(DATA, 4)).compute(), edited(whole).predict(DATA), atol=1e-8)
    with pytest.raises(mb.DataError, match="Banding needs the training rows"):
        model.banded({"x": [0]})
