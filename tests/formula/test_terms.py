"""Which learners and columns a formula stands for."""

import re

import numpy as np
import patsy
import pytest
from numpy.testing import assert_allclose

import mboost_py as mb
from support import as_in_r
from support.recorded import load_value

# The column names of R's model.matrix, with 1 for its intercept.
MODEL_MATRIX = load_value("model-matrix")


@pytest.mark.parametrize(("terms", "expected"), MODEL_MATRIX.items())
def test_columns_are_coded_as_in_r(data, terms, expected):
    model = as_in_r.glmboost(f"y ~ {terms}", data)
    names = [re.sub(r"\[(T\.)?|\]", "", name).replace("Intercept", "1") for name in model.terms]
    assert " ".join(names).lower() == expected.lower()

    def column(part):
        return 1 if part == "1" else data[part[0]].astype(str) == part[1:] if part[1:] else data[part]

    design = [np.prod([np.ones(18) * column(part) for part in name.split(":")], axis=0) for name in names]
    if "1" in names:
        assert_allclose(model.coef().to_numpy() @ design, model.fitted())


@pytest.mark.parametrize(
    "terms", ["a * b", 'C(a, Treatment("q"))', "C(a, Sum)", "C(a, Helmert)", "C(k, Poly)", "bs(x, df = 4)"]
)
def test_names_and_coefficients_are_patsys(data, terms):
    design = patsy.dmatrix(terms, data, return_type="dataframe")
    coef = as_in_r.glmboost(f"y ~ {terms}", data).coef()
    assert [name.replace(" ", "") for name in coef.index] == [name.replace(" ", "") for name in design]
    assert_allclose(design.to_numpy() @ coef, as_in_r.glmboost(f"y ~ {terms}", data).fitted())


def test_an_ordered_factor_gets_polynomials(data):
    assert list(as_in_r.glmboost("y ~ o", data).terms) == ["Intercept", "o.Linear", "o.Quadratic"]


@pytest.mark.parametrize(
    ("terms", "expected"),
    [
        ("x + a + k + t - 1", ["bbs(x)", "bols(a)", "bols(k)", "bols(t)"]),
        (". - o - k - t - (a + b)", ["bbs(x)", "bbs(z)"]),
        ("bbs( x,df=3 )+\n  bols(x) # a remark", ["bbs(x, df = 3)", "bols(x)"]),
        ("exp(x) + `z`", ["bbs(exp(x))", "bbs(z)"]),
    ],
)
def test_learners_are_named_as_written(data, terms, expected):
    assert list(as_in_r.gamboost(f"y ~ {terms}", data, mstop=0).terms) == expected


@pytest.mark.parametrize(
    ("r", "python"),
    [
        ("bbs(x, boundary.knots=c(-2, 2), center=TRUE)", "bbs(x, boundary_knots=[-2, 2], center=True)"),
        ("bols(a, lambda=1e1, by=NULL)", "bols(a, lambda_=10, by=None)"),
        ("bols(I(x^2), intercept=T)", "bols(I(x**2), intercept=True)"),
        ("bols(a, contrasts.arg='contr.sum', df=2)", 'bols(Q("a"), contrasts_arg="contr.sum", df=2)'),
    ],
)
def test_both_spellings_give_one_fit(data, r, python):
    assert_allclose(as_in_r.gamboost(f"y ~ {r}", data).fitted(), as_in_r.gamboost(f"y ~ {python}", data).fitted())


@pytest.mark.parametrize(
    ("formula", "message", "marked"),
    [
        ("~ x", "needs a response", "~"),
        ("y ~ x + * z", "Expected a name", "*"),
        ("y ~ body mass", "backticks", "mass"),
        ("y ~ x$z", "cannot hold", "$"),
        ("y ~ x + `z", "not closed", "`"),
        ("y ~ x +\n bols(zz)", "Did you mean 'z'", "zz"),
        ("y ~ X", "letter case", "X"),
        ("y ~ sqr(k)", "Did you mean 'sqrt'", "sqr(k)"),
        ("y ~ bols(x) * z", "by= or %X%", "bols(x) * z"),
        ("y ~ bols(x) + bols( x )", "twice", "bols( x )"),
        ("y ~ bbs(x) + x", "twice", "x"),
        ("y ~ bbs(x, df=3, df=4)", "twice", "df"),
        ("y ~ x + y", "response", "y"),
        ("y ~ bbs(x) %O% bols(z)", "mix df with lambda", "bbs(x) %O% bols(z)"),
        ("y ~ I(eval('x'))", "cannot be used", "eval('x')"),
    ],
)
def test_an_error_marks_its_place(data, formula, message, marked):
    with pytest.raises(mb.FormulaError, match=message) as caught:
        as_in_r.gamboost(formula, data)
    *_, shown, marks = str(caught.value).splitlines()
    assert shown[marks.index("^") : len(marks)] == marked


def test_glmboost_sends_learners_to_gamboost(data):
    with pytest.raises(mb.FormulaError, match="use gamboost"):
        as_in_r.glmboost("y ~ bbs(x)", data)


def test_a_long_sum_needs_no_recursion():
    names = [f"x{j}" for j in range(3000)]
    data = dict(zip(["y", *names], np.random.default_rng(0).normal(size=(3001, 5)), strict=True))
    assert list(as_in_r.glmboost("y ~ " + " + ".join(names), data, mstop=0).terms) == ["Intercept", *names]
