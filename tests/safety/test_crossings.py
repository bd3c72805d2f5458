"""Features crossed at random: fitting, predicting, saving and loading agree, and any refusal is on a short list."""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import mboost_py as mb
from support import distributions, families, learners
from support.recorded import ignoring_boost_warnings

N = 120


def _enums(rows):
    """Only an Enum keeps the order of its levels in polars."""
    ordered = [name for name, column in rows.select_dtypes("category").items() if column.cat.ordered]
    return [pl.col(name).cast(str).cast(pl.Enum(list(rows[name].cat.categories))) for name in ordered]


FRAMES = {
    "pandas": lambda rows: rows,
    "shuffled index": lambda rows: rows.set_axis(np.arange(len(rows))[::-1] * 3),
    "nullable": lambda rows: rows.convert_dtypes(),
    "mapping": lambda rows: {name: column.array for name, column in rows.items()},
    "polars": lambda rows: pl.from_pandas(rows).with_columns(_enums(rows)),
    "arrow": pa.Table.from_pandas,
}
PLAIN_TERMS = ["x", "z", "g", "dose", "on", "day", "log(v)", "region"]
TAKE_LEARNERS = (mb.gamboost, mb.likboost, mb.autoboost, mb.gamboostLSS)
FUNCTIONS = (*TAKE_LEARNERS, mb.gamboost, mb.glmboost, mb.blackboost, mb.adaboost, mb.glmboostLSS)
REFUSALS = (
    "likboost cannot fit",  # a family without a likelihood to score
    "likboost (needs|takes|cannot use)",  # a learner that is no design and penalty
    "already tell all levels",  # a corrected random effect beside the same factor
    "Cindex.* weights",  # which must be 0 or 1
)


class Call(NamedTuple):
    function: object
    formula: str
    rows: pd.DataFrame
    frame: str
    options: dict


def drawn(seed):
    rng = np.random.default_rng(seed)

    def one_of(choices):
        return choices[rng.integers(len(choices))]

    function, rows, options = one_of(FUNCTIONS), learners.frame(N, seed), {"env": learners.ENV}
    for name, column in rows.select_dtypes("category").items():
        rows[name] = column if column.cat.ordered else column.cat.reorder_categories(sorted(column.cat.categories))
    terms = list(rng.choice(PLAIN_TERMS, 2, replace=False))
    if function in TAKE_LEARNERS:
        terms = [one_of(learners.CASES).term, *(term for term in terms if term not in ("x", "day"))]
    if function is mb.adaboost:
        formula = f"{one_of(['binary', 'label'])} ~ {' + '.join(terms)}"
    elif function in (mb.gamboostLSS, mb.glmboostLSS):
        case = one_of(distributions.CASES)
        formula, options["family"] = f"{case.response} ~ {' + '.join(terms)}", case.family
    else:
        case = one_of(families.CASES)
        formula, options["family"] = case.formula(" + ".join(terms)), case.make()
    if function is mb.autoboost:
        options |= {"interactions": 0, "groups": np.arange(N) % 2}  # two folds are quick
    else:
        options |= one_of([{"mstop": 8}, {"mstop": 8, "nu": 0.1}, {"max_mstop": 6, "folds": 2}])
    weights = one_of([None, None, "relative", "some 0", "cases"])
    if weights == "cases" and function is not mb.autoboost:
        rows["w"], options["resample"] = rng.integers(1, 4, N), "cases"
    elif weights:
        rows["w"] = rng.uniform(10, 30, N) if weights == "relative" else 1.0 * (rng.random(N) < 0.85)
    options["weights"] = weights and "w"
    if gaps := one_of([None, "omit", "keep", "keep"]):
        for name in rng.choice(["x", "z", "g", "v", "region", "dose", "day"], 3, replace=False):
            rows[name] = rows[name].mask(rng.random(N) < 0.05)
        options |= {} if function is mb.autoboost else {"na_action": gaps}
    return Call(function, formula, rows, one_of(list(FRAMES)), options)


def predicted(model, rows=None):
    return np.asarray(model.predict(rows, type="response", unseen="zero"), float)


def outcome_of(seed, path):
    """The pattern of a call's refusal, or "fitted" once all its answers agree."""
    function, formula, rows, frame, options = drawn(seed)
    try:
        model = function(formula, rows, **options)
    except ValueError as error:
        listed = [pattern for pattern in REFUSALS if re.search(pattern, str(error))]
        if not listed:
            raise
        return listed[0]
    fitted, as_given = predicted(model), FRAMES[frame](rows)
    assert np.isfinite(fitted).all()
    everywhere = predicted(model, rows)
    assert_allclose(everywhere[model.index], fitted, rtol=1e-9, atol=1e-12)
    assert_allclose(predicted(model, as_given), everywhere, rtol=1e-9, atol=1e-12)
    assert_allclose(predicted(model, rows[7:8]), everywhere[7:8], rtol=1e-9, atol=1e-12)
    assert_allclose(predicted(function(formula, as_given, **options)), fitted, rtol=1e-9, atol=1e-12)
    for with_rows in (False, True):
        model.save(path, data=with_rows)
        loaded = mb.load(path, env=learners.ENV, **({"family": model.family} if "family" in options else {}))
        assert_array_equal(predicted(loaded, rows), everywhere)
        assert loaded.selected == model.selected and loaded.summary().as_text()
    assert_array_equal(predicted(loaded), fitted)
    return "fitted"


@pytest.mark.parametrize("first", range(0, 160, 20))
def test_what_is_fitted_predicts_alike_in_every_frame_and_after_saving(first, tmp_path):
    with ignoring_boost_warnings():
        outcomes = [outcome_of(seed, tmp_path / "model") for seed in range(first, first + 20)]
    assert outcomes.count("fitted") >= 14
