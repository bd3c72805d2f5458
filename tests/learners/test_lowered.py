"""A lowered term has the values of its prediction, in any row."""

import dataclasses
from functools import cache

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.interpolate import BSpline

from mboost_py.data.values import Factor, as_factor, is_missing
from mboost_py.forms.axes import BinAxis, LevelAxis, PieceAxis
from mboost_py.forms.combined import GapGuard, ProductForm, SumForm
from mboost_py.forms.form import Input, whole
from mboost_py.forms.kernels import KernelSum
from mboost_py.forms.linear import LinearForm, line
from mboost_py.forms.tables import Lookup, PiecewisePolynomial, by_level, constant
from mboost_py.forms.trees import Branch, TreeSum
from mboost_py.learners.bsplines import SplineBasis
from mboost_py.model.prediction import Prediction
from mboost_py.model.term_designs import DesignBuilder, needed_inputs, random_levels
from support import as_in_r, learners, released, saved
from support.recorded import ignoring_boost_warnings

NAN = np.nan
FOLDER = saved.RELEASED / "2"
FILES = [file for file in sorted(FOLDER.glob("*.mboost")) if not file.stem.endswith("+data")]
MORE_TERMS = [
    "bbs(x, degree = 0, knots = 4, differences = 1)",
    "bbs(x, degree = 0, knots = 4, differences = 1, cyclic = TRUE, df = 2)",
    "bbs(x, degree = 7, knots = 3, by = dose, df = 12)",
    "bbs(x, knots = 2, degree = 1, df = 3) %X% bols(g, df = 2) %X% bbs(z, knots = 3, df = 3)",
    "bbs(x, z, knots = 1, degree = 2, df = 5) %X% bbs(v, knots = 1, df = 3)",
    "(bols(x, df = 1) %+% brandom(g, df = 1)) %X% bbs(z, knots = 2, df = 3)",
    "brandom(region, by = g)",
    "brandom(region, g, contrasts.arg = 'contr.treatment')",
    "bkernel(cbind(x, z), on, kernel = 'rbf', knots = 9, by = g)",
    "brad(x, z, knots = 9, args = list(Covariance = 'Exponential'))",
    "btree(x, region, by = as.numeric(on), max_depth = 3)",
]
BUILT_IN = [case.term for case in learners.CASES if not case.term.startswith("wave")] + MORE_TERMS


@cache
def training(gaps=False):
    data = learners.frame()
    if gaps:
        for first, name in enumerate(["x", "z", "g", "region", "dose", "on", "day"]):
            data[name] = data[name].astype("boolean") if name == "on" else data[name]
            data[name] = data[name].mask(data.index % 17 == first)
    return data


def within(form):
    """A form and everything that it is made of."""
    yield form
    if isinstance(form, tuple):
        for part in form:
            yield from within(part)
    elif dataclasses.is_dataclass(form):
        for field in dataclasses.fields(form):
            yield from within(getattr(form, field.name))


def boundaries(forms):
    """Every knot, cut and threshold, and the numbers next to them."""
    names = ("edges", "cuts", "threshold")
    found = np.hstack([0.0, *(getattr(part, name, []) for part in within(forms) for name in names)])
    return np.unique([found, np.nextafter(found, np.inf), np.nextafter(found, -np.inf)])


def hard_values(values, forms, learner, rng):
    """Blocks of rows like these: on boundaries, far outside their range, and with gaps and unseen levels."""
    places = boundaries(forms)
    n = max(len(places), 60)
    hard = {}
    for key, value in values.items():
        value = value[rng.integers(len(value), size=3 * n)]
        if isinstance(value, Factor):
            is_number = key not in {**learner.levels, **random_levels(learner.basis_or_none)}  # a logical in a kernel
            codes, unseen = value.codes.copy(), -1 if is_number else len(value.levels)
            codes[2 * n :] = np.choose(rng.choice(3, n, p=[0.5, 0.25, 0.25]), [codes[2 * n :], -1, unseen])
            hard[key] = Factor(codes, value.levels if is_number else (*value.levels, "never seen"))
            continue
        if key != getattr(learner, "by", None):  # which a tree needs to be 0 or 1
            value[:n].T[:] = rng.permutation(np.resize(places, n))
            value[n : 2 * n] += rng.normal(size=value[:n].shape) * 30 * np.nanstd(value)
        value[2 * n :][rng.random(value[:n].shape) < 0.25] = NAN
        hard[key] = value
    return hard, 3 * n


class Given:
    """Stands in for both a recipe and a table, so that variables can have values that no column would give."""

    def __init__(self, values, n):
        self.values, self.n, self.columns = values, n, {}

    def evaluate(self, keys, table):
        return {key: self.values[key] for key in keys}


def with_policies(form, learner, values, n, at_gap=NAN):
    """The form's values with unseen="zero". It must be NaN in just those rows for which the learner has no answer."""
    got = np.broadcast_to(form.evaluate(values), n)
    gap, unseen = np.zeros((2, n), bool)
    for key in needed_inputs(learner):
        gap |= is_missing(values[key])
    for key, levels in learner.levels.items():
        unseen |= (as_factor(values[key]).codes_in(levels) < 0) & ~is_missing(values[key])
    assert_array_equal(np.isnan(got), gap | unseen)
    return np.where(gap, at_gap, np.where(unseen, 0, got))


def assert_close(got, want):
    """To 1e-9 of each value, or near 0 of a typical one."""
    sizes = np.abs(want[np.abs(want) > 0])
    assert_allclose(got, want, rtol=1e-9, atol=1e-9 * np.median(sizes) if len(sizes) else 0)


def assert_lowered_as_predicted(result, newdata, positions=None):
    model, rng = result._model, np.random.default_rng(0)
    terms = {j: term for j, term in model.predictors.terms.items() if positions is None or j in positions}
    assert terms
    prediction = Prediction(model, newdata, "zero")
    with ignoring_boost_warnings():
        predicted = prediction.terms(list(terms))
    for term, effects in zip(terms.values(), predicted, strict=True):
        forms, learner = term.lowered(), term.learner
        values = prediction.variables(learner.inputs)
        hard, n = hard_values(values, forms, learner, rng)
        hard_effects = np.zeros((len(forms), n))
        DesignBuilder(Given(hard, n), "zero").add_term(term, Given(hard, n), hard_effects)
        for form, updates, effect, hard_effect in zip(forms, term.updates, effects, hard_effects, strict=True):
            if not updates:
                assert form.evaluate(hard) == 0 and not hard_effect.any()
                continue
            # At a gap without an answer, it is the model that chooses the value.
            assert_close(with_policies(form, learner, values, len(effect), at_gap=effect), effect)
            assert_close(with_policies(form, learner, hard, n), hard_effect)


@cache
def new_rows():
    data = learners.frame(40, seed=3)
    data.loc[:9, ["x", "z", "v"]] *= 25
    data.loc[10:12, "x"] = NAN
    return data.assign(g=data["g"].astype(object).mask(data.index % 9 == 2, "other").mask(data.index % 9 == 3))


@pytest.mark.parametrize("gaps", [False, True], ids=["complete", "kept gaps"])
@pytest.mark.parametrize("term", BUILT_IN)
def test_every_learner_is_lowered_to_its_prediction(term, gaps):
    with ignoring_boost_warnings():
        model = learners.Case(term).fit(training(gaps), mstop=4, na_action="keep")
    assert_lowered_as_predicted(model, new_rows())


@pytest.mark.parametrize("file", FILES, ids=lambda file: file.stem)
def test_every_released_term_is_lowered_to_its_prediction(file):
    model = released.reopened(file)
    terms = model._model.predictors.terms
    built_in = [j for j, term in terms.items() if not isinstance(getattr(term.learner, "kind", None), type)]
    if built_in:
        assert_lowered_as_predicted(model, released.new_rows(FOLDER, file.stem)["newdata"], built_in)
    else:
        with pytest.raises(ValueError, match="custom learner"):
            next(iter(terms.values())).lowered()


@pytest.mark.parametrize("gaps", [False, True], ids=["complete", "kept gaps"])
@pytest.mark.parametrize(
    ("method", "formula"),
    [
        (as_in_r.glmboost, "real ~ cbind(x, z) * g + g:dose + day"),
        (as_in_r.adaboost, "label ~ cbind(x, z) + x:g + dose"),
        (as_in_r.likboost, "real ~ bols(x, g) + bols(day) + bols(z, by = dose) + bbs(v)"),
    ],
    ids=["glmboost", "adaboost", "likboost"],
)
def test_columns_are_lowered_to_their_predictions(method, formula, gaps):
    with ignoring_boost_warnings():
        model = method(formula, training(gaps), mstop=40, nu=0.9, na_action="keep")
    assert_lowered_as_predicted(model, new_rows())


def only_form(formula, data, **arguments):
    with ignoring_boost_warnings():
        *_, term = as_in_r.gamboost(formula, data, mstop=1, nu=1, start=0, **arguments)._model.predictors.terms.values()
    (form,) = term.lowered()
    return form


def factor(*labels):
    levels = tuple(dict.fromkeys(label for label in labels if label is not None))
    return Factor(np.array([-1 if label is None else levels.index(label) for label in labels]), levels)


def test_a_factor_is_one_lookup_of_its_means():
    data = pd.DataFrame({"y": [1.0, 3, 10, 20], "g": list("aabb")})
    form = only_form("y ~ bols(g)", data)
    assert isinstance(form, Lookup)
    assert_allclose(form.evaluate({"g": factor("b", "a", None, "c")}), [15, 2, NAN, NAN])


def test_a_random_effect_is_0_at_a_gap_and_at_an_unseen_level():
    data = pd.DataFrame({"y": [1.0, 3, 10, 20], "g": list("aabb")})
    form = only_form("y ~ brandom(g, lambda = 2, corrected = FALSE)", data)
    assert_allclose(form.evaluate({"g": factor("b", "a", None, "c")}), [30 / 4, 4 / 4, 0, 0])


@pytest.mark.parametrize("degree", [1, 2, 3, 5])
def test_a_spline_is_that_of_scipy_and_continues_along_its_tangents(degree):
    basis = SplineBasis("x", 2.0, 10.0, 3, degree)
    coefficients = np.random.default_rng(0).normal(size=basis.width)
    spline = BSpline(2.0 + 2 * np.arange(-degree, 5 + degree), coefficients, degree)
    x = np.linspace(-6, 18, 49)
    inside = np.clip(x, 2, 10)
    assert_allclose(basis.lowered(coefficients).evaluate({"x": x}), spline(inside) + (x - inside) * spline(inside, 1))


def test_many_levels_do_not_make_many_forms():
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"y": rng.normal(size=6000), "x": rng.normal(size=6000), "g": np.arange(6000) % 3000})
    data = data.assign(g=data["g"].astype("category"), h=pd.Categorical(np.arange(6000) % 7))
    assert only_form("y ~ brandom(g)", data).table.shape == (3002,)
    assert only_form("y ~ brandom(g, by = h)", data).table.shape == (9, 3002)
    assert list(map(type, only_form("y ~ brandom(g, by = x)", data).parts)) == [LinearForm, Lookup]
    assert only_form("y ~ bbs(x, knots = 3, by = h)", data).table.shape == (9, 6, 4)


def test_a_lookup_by_hand():
    axes = BinAxis("x", np.array([1.0])), LevelAxis("g", ("a", "b", "c"), np.array([0, 1, 0]))
    form = Lookup(axes, np.arange(12.0).reshape(3, 4))
    values = {"x": np.array([1, 1.5, NAN, -np.inf, np.inf]), "g": factor("c", "b", "a", None, "d")}
    assert_array_equal(form.evaluate(values), [0, 5, 8, 2, 7])


def test_a_piecewise_polynomial_by_hand():
    table, edges = np.array([[7.0, 1, 0], [1, 2, 3], [4, 0, 1], [5, -1, 0]]), np.array([0.0, 2, 8])
    values = {"x": np.array([-4, 0, 1.5, 2, 8, 17.5, NAN])}
    assert_allclose(
        PiecewisePolynomial((PieceAxis("x", edges),), table).evaluate(values), [5, 2, 2.75, 5, 6, 3.625, NAN]
    )
    periodic = PiecewisePolynomial((PieceAxis("x", edges, periodic=True),), table)
    assert_allclose(periodic.evaluate(values), [4 + 1 / 9, 2, 2.75, 5, 2, 2.75, NAN])


def test_a_sum_of_kernels_by_hand():
    parts = whole(["x", "z"]), np.array([[0.0, 0], [3, 8]]), np.array([1.0, 2]), np.array([2.0, -1])
    values = {"x": np.array([0, NAN]), "z": np.zeros(2)}  # at the distances 0 and 5
    for smoothness, far in {None: np.exp(-12.5), 0.5: np.exp(-5), 1.5: 6 * np.exp(-5)}.items():
        assert_allclose(KernelSum(*parts, smoothness).evaluate(values), [2 - far, NAN], rtol=1e-13)


def test_a_sum_of_trees_by_hand():
    features = line(Input("x")), by_level("g", "abc", np.arange(3))
    form = TreeSum(features, (Branch(0, 1.0, None, 10.0, Branch(1, 0.0, (0, 2), 20.0, 30.0)), 0.5))
    values = {"x": np.array([1, 2, 2, NAN, 0]), "g": factor("b", "c", "b", "a", "d")}
    assert_array_equal(form.evaluate(values), [10.5, 20.5, 30.5, NAN, NAN])


def test_combined_forms_by_hand():
    product = ProductForm((line(Input("m", 1), centre=1, slope=2), by_level("g", "ab", np.array([0, 3]))))
    form = GapGuard(SumForm((product, constant(1))), (Input("m", 1), Input("g")), -5, {"g": "ab"})
    values = {"m": np.array([[NAN, 3], [0, NAN], [0, 3], [0, NAN], [0, 3]]), "g": factor("b", "a", None, "c", "c")}
    assert_array_equal(form.evaluate(values), [13, -5, -5, NAN, NAN])


def inner_product(a, b):
    return a @ b.T


@pytest.mark.parametrize("gaps", [False, True], ids=["complete", "kept gaps"])
@pytest.mark.parametrize(
    ("term", "named"),
    [
        ("wave(x, period = 4)", r"custom learner wave\(\) of 'x'"),
        ("bkernel(x, z, kernel = own, df = 1, by = g)", r"kernel function inner_product\(\) of 'x'.*'z'"),
    ],
)
def test_code_of_the_user_is_refused_by_name(term, named, gaps):
    with pytest.raises(ValueError, match=f"{named} cannot be converted"):
        only_form(f"real ~ {term}", training(gaps), env=learners.ENV | {"own": inner_product}, na_action="keep")
