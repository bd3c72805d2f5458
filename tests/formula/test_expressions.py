"""Functions, operators and what they learn from the training data."""

import numpy as np
import patsy
import pytest
from numpy.testing import assert_allclose

import mboost_py as mb
from support import as_in_r
from support.recorded import load_value

EXPRESSIONS = {
    "I(-x^2)": lambda d: -(d.x**2),
    "I(2^x^2)": lambda d: 2 ** (d.x**2),
    "I(2**-x)": lambda d: 2**-d.x,
    "I(1 - x - z/2*3)": lambda d: 1 - d.x - 1.5 * d.z,
    "I(-k %% 3 + k %/% 2)": lambda d: -d.k % 3 + d.k // 2,
    "I(!x > 0 & z > 0 | k == 1)": lambda d: (d.x <= 0) & (d.z > 0) | (d.k == 1),
    "I(k %in% 1:2)": lambda d: d.k.isin([1, 2]),
    "I(a %in% c('p', \"r\"))": lambda d: d.a != "q",
    "I(o >= 'mid')": lambda d: d.o >= "mid",
    "I(ordered(k) > 1)": lambda d: d.k > 1,
    "I(t * x)": lambda d: d.t * d.x,
    "log(k + 1, base=2)": lambda d: np.log2(d.k + 1),
    "np.log1p(abs(x))": lambda d: np.log1p(abs(d.x)),
    "ifelse(a == 'p', x, pmax(z, 0))": lambda d: d.x.where(d.a == "p", d.z.clip(0)),
    "as.numeric(o)": lambda d: d.o.cat.codes + 1,
    "scale(x)": lambda d: (d.x - d.x.mean()) / d.x.std(),
    "standardize(x)": lambda d: (d.x - d.x.mean()) / d.x.std(ddof=0),
    "center(x)": lambda d: d.x - d.x.mean(),
    "I((x - median(x))/max(z))": lambda d: (d.x - d.x.median()) / d.z.max(),
}


def value(term, data, rows=slice(None), **options):
    """A term's value as the model computes it on new rows: an offset passes it on unchanged."""
    model = as_in_r.glmboost(f"y ~ z + offset({term})", data, mstop=0, start=0, **options)
    return model.predict(data[rows])


@pytest.mark.parametrize(("term", "expected"), EXPRESSIONS.items())
@pytest.mark.parametrize("rows", [slice(None), slice(7, 8)])
def test_value_in_any_batch(data, term, expected, rows):
    assert_allclose(value(term, data, rows), expected(data)[rows].astype(float))


@pytest.mark.parametrize(
    "term",
    [
        "bs(x, df=5)",
        "bs(k, df=3, degree=1)",
        "bs(x, knots=[0.5, -0.2], degree=2, lower_bound=-2, upper_bound=3)",
        "cr(x, df=4)",
        "cr(k, df=3)",
        "cr(x, df=4, constraints='center')",
        "cr(x, df=4, lower_bound=-0.8, upper_bound=0.9)",
        "cr(x, knots=[0.5, -0.2])",
        "cc(x, df=3)",
        "cc(x, df=3, constraints='center')",
    ],
)
def test_splines_are_patsys_and_keep_their_knots(data, term):
    model = as_in_r.glmboost(f"y ~ {term}", data)
    assert_allclose(model.predict(data[3:6]), (np.asarray(patsy.dmatrix(term, data)) @ model.coef())[3:6])


def test_poly_is_rs():
    linear, square = np.array(load_value("poly"))
    model = as_in_r.glmboost("y ~ poly(x, 2)", {"x": [1, 2, 4, 8, 9], "y": 1 + 2 * linear + 3 * square}, nu=1)
    assert_allclose(model.coef(), [1, 2, 3])


@pytest.mark.parametrize(
    ("term", "levels"),
    [
        ("relevel(a, ref='q')", ["p", "r"]),
        ("relevel(factor(k), ref='2')", ["0", "1", "3"]),
        ("relevel(factor(k), ref=2)", ["0", "2", "3"]),  # in R a number is a position, from 1
        ("factor(a, levels=c('r', 'q', 'p'))", ["q", "p"]),
        ("factor(b, levels=c('v', 'u'), labels=c('V', 'U'))", ["U"]),
        ("factor(k, labels=c('none', 'one', 'two', 'three'))", ["one", "two", "three"]),
        ("as.factor(k)", ["1", "2", "3"]),
        ("cut(k, 2)", ["(1.5,3]"]),
        ("cut(k, c(0, 1, 3), right=FALSE, include.lowest=TRUE)", ["[1,3]"]),
        ("ifelse(x > 0, 'up', 'down')", ["up"]),
    ],
)
def test_levels_and_their_order(data, term, levels):
    model = as_in_r.glmboost(f"y ~ {term}", data)
    assert [name.partition("[T.")[2][:-1] for name in model.terms[1:]] == levels
    for row in range(4):
        assert_allclose(model.predict(data.iloc[[row]]), model.fitted()[row])


@pytest.mark.parametrize("term", ["factor(k)", "ordered(k)", "factor(k, labels=c('a', 'b', 'c', 'd'))"])
def test_a_factor_made_in_the_formula_refuses_an_unseen_level(data, term):
    with pytest.raises(mb.DataError, match="7"):
        as_in_r.gamboost(f"y ~ bols({term})", data).predict(data.assign(k=7))


@pytest.mark.parametrize("term", ["cut(k, c(0, 1, 3))", "factor(k, levels=1:3)"])
def test_values_outside_the_levels_are_missing(data, term):
    with pytest.warns(mb.BoostWarning, match="Dropped 5 of 18"):
        model = as_in_r.glmboost(f"y ~ {term} + scale(x)", data, na_action="omit")
    assert_allclose(model.coef(), as_in_r.glmboost(f"y ~ {term} + scale(x)", data[data.k > 0]).coef())


@pytest.mark.parametrize(("term", "cause"), [("log(x)", "undefined"), ("log(k)", "infinite"), ("log(a)", "numbers")])
def test_an_undefined_value_is_an_error(data, term, cause):
    with pytest.raises(mb.DataError, match=cause):
        as_in_r.glmboost(f"y ~ {term}", data)


def test_a_formula_can_fill_gaps(data):
    data.loc[2, "x"] = np.nan
    assert_allclose(value("ifelse(is.na(x), 0, x)", data), data.x.fillna(0))


def test_env_supplies_constants_and_functions(data):
    assert_allclose(value("twice(x) + shift", data, env={"twice": lambda v: 2 * v, "shift": 1}), 2 * data.x + 1)
