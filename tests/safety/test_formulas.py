"""No text becomes code, and any text ends in a model or in one of the package's errors."""

from functools import partial

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import mboost_py as mb
from mboost_py.formula.calls import keyword_names
from mboost_py.formula.functions import FUNCTIONS
from mboost_py.formula.transforms import TRANSFORMS
from mboost_py.learners.registry import LEARNERS
from support import as_in_r
from support.learners import frame
from support.recorded import ignoring_boost_warnings

DATA = frame(30)[["real", "x", "v", "g", "dose", "on", "day", "site", "count"]]
METHODS = st.sampled_from([as_in_r.gamboost, as_in_r.glmboost, as_in_r.likboost, as_in_r.blackboost])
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


def fitted_formulas(formulas):
    """Those of the random formulas that give a model. Each model is checked, and the rest end in our own errors."""
    fitted = []

    @seeded
    @given(METHODS, formulas)
    def attempt(method, formula):
        with ignoring_boost_warnings():
            try:
                model = method(formula, DATA, mstop=2)
            except (mb.FormulaError, mb.DataError):
                return
            assert_least_squares(model, formula)
        fitted.append(formula)

    attempt()
    return fitted


def assert_least_squares(model, formula):
    assert np.isfinite(model.risk).all() and np.isfinite(model.fitted()).all()
    np.testing.assert_allclose(model.predict(DATA)[model.index], model.fitted(), rtol=1e-9)
    assert model.risk[-1] <= model.risk[0] * (1 + 1e-9)
    if formula.startswith("real ~"):
        y = DATA.real[model.index]
        np.testing.assert_allclose(model.risk[-1], ((y - model.fitted()) ** 2).sum(), rtol=1e-9)


def test_any_text():
    pieces = st.lists(st.sampled_from([*"xgv01.e ~+-*:/^()[],='`\"%<!\\\n#", " + x", " + g", " + v"]), max_size=8)
    texts = st.text() | st.builds("real ~ {}{}".format, st.sampled_from(["", "x"]), pieces.map("".join))
    assert len(fitted_formulas(texts)) >= 0.02 * seeded.max_examples, "too few texts reached a model"


def test_any_formula_that_parses():
    formulas = st.builds("{} ~ {}".format, st.just("real") | EXPRESSIONS, TERMS | joined(TERMS))
    assert len(fitted_formulas(formulas)) >= 0.04 * seeded.max_examples, "too few formulas reached a model"


def applied(template, function, *operands):
    """An expression's text and its values, from those of its operands."""
    texts, values = zip(*operands, strict=True)
    return template.format(*texts), function(*values)


UNARY = {"sin({})": np.sin, "sqrt(abs({}))": lambda a: np.abs(a) ** 0.5, "(-{}^2)": lambda a: -(a**2)}
BINARY = {
    "({} + 2 * {})": lambda a, b: a + 2 * b,
    "({} * {})": np.multiply,
    "pmax({}, {} / 2)": lambda a, b: np.maximum(a, b / 2),
}
SOUND = st.recursive(
    st.sampled_from([(name, DATA[name].to_numpy()) for name in ("x", "v")]),
    lambda e: st.one_of(
        *(st.builds(partial(applied, *rule), e) for rule in UNARY.items()),
        *(st.builds(partial(applied, *rule), e, e) for rule in BINARY.items()),
    ),
    max_leaves=4,
)


@settings(seeded, max_examples=60)
@given(METHODS, SOUND)
def test_a_sound_expression_is_the_column_that_it_computes(method, expression):
    text, values = expression
    got = method(f"real ~ I({text} + count)", DATA, mstop=2)
    want = method("real ~ column", DATA.assign(column=values + DATA["count"]), mstop=2)
    np.testing.assert_allclose(got.fitted(), want.fitted(), rtol=1e-8)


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
        "base::system(x)",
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
    with pytest.raises(mb.FormulaError, match=r"\n +\^"):  # which points at the place in the text
        as_in_r.gamboost(template.format(code), DATA, env={"own": np.abs})
    assert not list(tmp_path.iterdir())
