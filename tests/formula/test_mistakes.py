"""A message names the real cause, in the terms of the call."""

import re

import numpy as np
import pandas as pd
import pytest

import mboost_py as mb
from mboost_py.formula.mistakes import LEARNER_NAMES
from mboost_py.learners.registry import LEARNERS
from support import as_in_r

DATA = pd.DataFrame(np.random.default_rng(0).uniform(size=(30, 3)), columns=["x", "z", "y"]).assign(
    g=list("abc") * 10, day=pd.date_range("2021-01-01", periods=30)
)


@pytest.mark.parametrize(
    ("function", "terms", "cause"),
    [
        ("glmboost", "x:z:strata(g)", "strata() cannot be used inside this term"),
        ("gamboost", "x / strata(g)", "strata() cannot be used inside this term"),
        ("gamboost", "bbs(x, by = strata(g))", "strata() cannot be used inside this term"),
        ("glmboost", "x:offset(z)", "offset() is a term by itself"),
        ("glmboost", "x + cluster(g)", "groups="),
        ("glmboost", "tt(x)", "tv(x)"),
        ("gamboost", "bbs(x, by = bols(g))", "bols() is a learner"),
        ("glmboost", "x %X% z", "glmboost takes plain variables"),
        ("blackboost", "x:z", "Trees find interactions themselves"),
        ("gamboost", "bbs('x')", "without quotes"),
        ("gamboost", "bbs(x, 4)", "Give a setting by its name"),
        ("gamboost", "bbs", "For the learner"),
        ("gamboost", "bols(.)", "The dot stands for terms"),
        ("gamboost", "bbs(x, lambda = -1)", "not -1.0"),
        ("gamboost", "bmono(x, constraint = increasing)", "put it in quotes"),
        ("gamboost", "bols(x, intercept = false)", "write FALSE"),
        ("glmboost", "I(g == a)", "put it in quotes"),
        ("glmboost", "I(day > '2021-01-09')", "Compare dates in the data"),
        ("glmboost", "math.log(x)", "Write log()"),
        ("glmboost", "as.character(x)", "factor(x)"),
        ("glmboost", "d$x", "For d$x, write x"),
        ("glmboost", "d.x", "leave out 'd.'"),
    ],
)
def test_a_mistake_in_a_formula(function, terms, cause):
    with pytest.raises(mb.FormulaError, match=re.escape(cause)):
        getattr(as_in_r, function)(f"y ~ {terms}", DATA)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: mb.glmboost(DATA, "y ~ x"), "A formula goes first"),
        (lambda: mb.gamboost(DATA, "y ~ x"), "comes before the data"),
        (lambda: mb.glmboost("y ~ x", DATA.set_index("x")), "reset_index"),
        (lambda: mb.glmboost("y ~ x", DATA, offset="log(z)"), "only inside the formula"),
        (lambda: mb.glmboost("y ~ a", DATA), "no column 'a'. (Did you mean|Choose from)"),
        (lambda: as_in_r.glmboost("y ~ x", DATA).predict(DATA.x), "to_frame"),
    ],
)
def test_a_mistake_in_a_call(call, cause):
    with pytest.raises(ValueError, match=cause):
        call()


def test_every_learner_is_known_by_name():
    assert set(LEARNER_NAMES) == set(LEARNERS)


@pytest.mark.parametrize("function", [mb.likboost, mb.autoboost, mb.blackboost])
def test_a_refused_slope_by_stratum_names_the_functions_that_support_it(function):
    with pytest.raises(mb.FormulaError, match=r"Only gamboost and glmboost support .* as in x:strata\(g\)"):
        function("Surv(y, z > 0.2) ~ x:strata(g)", DATA, family=mb.CoxPH())


def test_the_name_tweedie_points_to_statsmodels():
    with pytest.raises(ValueError, match=r"family=sm\.families\.Tweedie\(var_power=1\.5\)"):
        mb.glmboost("y ~ x", DATA, family="Tweedie")
