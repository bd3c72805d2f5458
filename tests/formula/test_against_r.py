"""Every function and operator gives what R gave in tests/reference/functions.R, or is refused."""

import re

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import mboost_py as mb
from mboost_py.data.convert import convert_array
from mboost_py.data.values import Factor
from mboost_py.families import events
from mboost_py.formula.evaluate import Evaluator
from mboost_py.formula.functions import FUNCTIONS, Surv
from mboost_py.formula.operators import numeric
from mboost_py.formula.parser import parse_expression
from mboost_py.formula.transforms import TRANSFORMS
from mboost_py.formula.tree import Call
from support import as_in_r
from support.recorded import load_value

VALUES = load_value("expression-values")
ERRORS = load_value("expression-errors")


def numbers(recorded):
    return np.array([np.nan if text is None else float(text) for text in recorded["values"]])


def column(recorded):
    match recorded["kind"]:
        case "numbers":
            return numbers(recorded)
        case "logical":
            return pd.array(numbers(recorded), "boolean")
        case "text":
            return recorded["values"]
    return pd.Categorical(recorded["values"], recorded["levels"], ordered=recorded["kind"] == "ordered")


DATA = pd.DataFrame({name: column(recorded) for name, recorded in load_value("expression-rows").items()})
COLUMNS = {name: convert_array(DATA[name], name) for name in DATA}


def evaluated(expression, learned, rows=slice(None)):
    columns = {name: value[rows] for name, value in COLUMNS.items()}
    return Evaluator(columns, learned, {}, {})(parse_expression(expression))


def spelt_as_in_r(factor):
    return [text.replace("True", "TRUE").replace("False", "FALSE") for text in factor.labels]


def labels_by_row(factor):
    return [[*spelt_as_in_r(factor), None][code] for code in factor.codes]


def as_matrix(surv):
    times = events.interval(mb.CoxPH(), surv, "y")
    return np.column_stack([*(time for time in times if time is not None), events.events(mb.CoxPH(), surv, "y")])


def assert_as_recorded(got, want, rows=slice(None)):
    if "columns" not in want:
        assert labels_by_row(got) == want["values"][rows]
        return
    values = as_matrix(got) if isinstance(got, Surv) else numeric(got)
    expected = numbers(want).reshape(want["columns"], -1).T[rows]
    assert_allclose(np.reshape(values, (-1, want["columns"])), expected, rtol=1e-12, atol=1e-15)


@pytest.mark.parametrize("expression", VALUES)
def test_an_expression_has_rs_value(expression):
    want, learned = VALUES[expression], {}
    got = evaluated(expression, learned)
    assert_as_recorded(got, want)
    if "levels" in want:
        assert spelt_as_in_r(got) == want["levels"]
        assert got.ordered == (want["kind"] == "ordered")
    if want["kind"] == "logical":
        assert isinstance(got, Factor | bool)
    if len(want["values"]) == len(DATA) * want.get("columns", 1) and not expression.startswith(("Surv", "quantile")):
        for row in (slice(0, 1), slice(3, 5)):  # as new data, which have other means and levels
            assert_as_recorded(evaluated(expression, learned, row), want, row)


@pytest.mark.parametrize("expression", [text for text in ERRORS if text != "mean(x, TRUE)"])
def test_what_r_refuses_is_refused(expression):
    assert ERRORS[expression]["kind"] == "error"
    formula = f"{expression} ~ z" if expression.startswith("Surv") else f"v ~ z + I(z * ({expression}))"
    rows = DATA if "gap" in expression else DATA.dropna()
    with pytest.raises((mb.FormulaError, mb.DataError)):
        as_in_r.glmboost(
            formula.replace("gap", "ifelse(is.na(gap), NA, gap)"),
            rows,
            family="coxph" if "Surv" in formula else "gaussian",
        )


def test_every_function_of_r_is_recorded():
    nodes = [node for expression in VALUES for node in parse_expression(expression).walk()]
    recorded = {node.function for node in nodes if isinstance(node, Call)}
    ours = {name for name in [*FUNCTIONS, *TRANSFORMS] if not name.startswith("np.")}
    pythons = (
        "C Treatment Sum Helmert Poly Diff center standardize cr cc ctree_control ns"  # ns is recorded with models
    )
    assert {name for name in ours - recorded if not hasattr(np, name)} == set(pythons.split())


@pytest.mark.parametrize(
    "call",
    [
        "mean(x, weights = z)",
        "quantile(x, 0.5, type = 6)",
        "pmin(x, z, na.rm = TRUE)",
        "pnorm(x, 1)",
        "cut(x, 3, dig.lab = 2)",
    ],
)
def test_an_argument_that_we_lack_is_refused(call):
    with pytest.raises(mb.FormulaError, match="argument"):
        as_in_r.glmboost(f"v ~ z + I(as.numeric({call}) * z)", DATA)


def test_a_flag_in_the_second_place_of_mean_is_still_na_rm():
    assert evaluated("mean(gap, TRUE)", {}) == evaluated("mean(gap, na.rm = TRUE)", {})


def test_rounding_to_digits_is_numpys():
    assert_array_equal(evaluated("round(c(0.15, 0.25, 0.35), 1)", {}), [0.2, 0.2, 0.4])


@pytest.mark.parametrize(
    ("term", "ours"),
    [("s(x)", "bbs(x)"), ("s(x, z)", "bspatial(x, z)"), ("s(g, bs = 're')", "brandom(g)"), ("pb(x)", "bbs(x)")],
)
@pytest.mark.parametrize("fit", [as_in_r.gamboost, as_in_r.glmboost])
def test_another_packages_smooth_points_to_ours(fit, term, ours):
    with pytest.raises(mb.FormulaError, match=re.escape(f"write {ours} as a term")):
        fit(f"v ~ {term}", DATA)
