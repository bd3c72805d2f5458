"""No text becomes code, and any text ends in a model or in one of the package's errors."""

import contextlib

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import mboost_py as mb
from mboost_py.formula.calls import keyword_names
from mboost_py.formula.functions import FUNCTIONS
from mboost_py.formula.transforms import TRANSFORMS
from mboost_py.learners.registry import LEARNERS
from support.learners import frame
from support.recorded import ignoring_boost_warnings

DATA = frame(30)[["real", "x", "v", "g", "dose", "on", "day", "site", "count"]]
METHODS = st.sampled_from([mb.gamboost, mb.glmboost, mb.likboost, mb.blackboost])
seeded = settings(max_examples=700, derandomize=True, deadline=None, database=None)

CALLS = {**FUNCTIONS, **{name: transform.learn for name, transform in TRANSFORMS.items()}}
COLUMNS = st.sampled_from(list(DATA.columns[1:]))
CONSTANTS = st.sampled_from(
    ["0", "1", "2", "3", "-1", "0.5", "1e300", "1e-300", "Inf", "NA", "NULL", "TRUE", "F", "'a'", "''", "'convex'"]
    + ["c()", "c(1, 2)", "c('a', 'b')", "1:30", "list()", "list(x = 2)", "[[1], 2]", "Sum", ".", "Surv(v, on)"]
)
OPERATORS = st.sampled_from(["+", "-", "*", "/", "^", ":", "%in%", "%%", "%X%", "%+%", "<", "==", "&", "|"])


def calls(functions, first, others):
    def of(name):
        keywords = st.dictionaries(st.sampled_from(keyword_names(functions[name]) or ["x"]), others, max_size=2)
        return st.builds(
            lambda head, rest, named: f"{name}({', '.join([head, *rest, *(f'{k} = {v}' for k, v in named.items())])})",
            first,
            st.lists(others, max_size=1),
            keywords,
        )

    return st.sampled_from(sorted(functions)).flatmap(of)


def joined(parts):
    return st.builds("({} {} {})".format, parts, OPERATORS, parts)


EXPRESSIONS = st.recursive(
    COLUMNS | CONSTANTS, lambda e: calls(CALLS, COLUMNS | e, e) | joined(e).map("I{}".format), max_leaves=3
)
TERMS = calls(LEARNERS, COLUMNS | EXPRESSIONS, CONSTANTS | EXPRESSIONS) | EXPRESSIONS


def assert_model_or_own_error(method, formula):
    with contextlib.suppress(mb.FormulaError, mb.DataError), ignoring_boost_warnings():
        model = method(formula, DATA, mstop=2)
        assert np.isfinite(model.risk).all() and np.isfinite(model.fitted()).all()
        np.testing.assert_allclose(model.predict(DATA)[model.index], model.fitted(), rtol=1e-9)


@seeded
@given(METHODS, st.text() | st.text("xgv01.e ~+-*:/^()[],='`\"%<!\\\n#").map("real ~ {}".format))
def test_any_text(method, formula):
    assert_model_or_own_error(method, formula)


@seeded
@given(METHODS, st.just("real") | EXPRESSIONS, TERMS | joined(TERMS))
def test_any_formula_that_parses(method, response, terms):
    assert_model_or_own_error(method, f"{response} ~ {terms}")


@pytest.mark.parametrize(
    "code",
    [
        "__import__('pathlib').Path('made').touch()",
        "open('made', 'w')",
        "np.save('made', x)",
        "np.load('made')",
        "x.__class__.__mro__",
        "x.tofile('made')",
        "(lambda: x)()",
        "[i for i in x]",
        "x[0]",
        "eval('x')",
        "getattr(x, 'T')",
        "system('touch made')",
        "base::log(x)",
        "f'{x}'",
        "own.__globals__",
        "own.__call__(x)",
        "C(g, __import__('os'))",
        "Q('x').T",
    ],
)
@pytest.mark.parametrize("template", ["real ~ {}", "{} ~ x", "real ~ bbs(x, knots = {})", "real ~ x + offset({})"])
def test_code_is_a_formula_error(code, template, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(mb.FormulaError):
        mb.gamboost(template.format(code), DATA, env={"own": np.abs})
    assert not list(tmp_path.iterdir())
