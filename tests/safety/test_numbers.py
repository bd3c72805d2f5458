"""Hard numbers give a right and finite model, or an error that names the cause. Any other warning fails a test."""

import contextlib
import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import mboost_py as mb
from support import plain
from support.families import each_family
from support.learners import CASES, ENV, frame
from support.recorded import ignoring_boost_warnings

DATA = frame().assign(x=lambda d: d.x.round(3), z=lambda d: d.z.round(3))
WILD = 10.0 ** np.random.default_rng(0).uniform(-12, 12, len(DATA))
MODELS = [
    (mb.glmboost, "x + z + g"),
    (mb.gamboost, "bols(x) + bols(z, g) + bols(x, by = g)"),
    (mb.gamboost, "bbs(x) + bbs(z, center = TRUE, df = 1) + bspatial(x, z, knots = 3)"),
    (mb.gamboost, "bmono(x) + brad(x, z, knots = cbind(quantile(x), quantile(z))) + btree(z)"),
    (mb.likboost, "x + bbs(z) + g"),
]
each_model = pytest.mark.parametrize(("method", "terms"), MODELS)
HARD = {
    "tiny": lambda d: (d.assign(x=d.x * 1e-8, z=d.z * 1e8), {}),
    "shifted": lambda d: (d.assign(x=d.x + 1e9, z=d.z - 1e9), {}),
    "duplicates": lambda d: (d.assign(z=d.x), {}),
    "ties": lambda d: (d.assign(x=d.x.round(), z=1.0 * (d.z > 2), time=np.ceil(d.time / 3), real=d.real.round()), {}),
    "two rows": lambda d: (d.iloc[[d.x.argmin(), d.x.argmax()]], {}),
    "one row of weight": lambda d: (d, {"weights": 1.0 * (d.index == 3)}),
    "wild weights": lambda d: (d, {"weights": WILD}),
    "huge weights": lambda d: (d, {"weights": np.full(len(d), 1e12)}),
    "tiny weights": lambda d: (d, {"weights": np.full(len(d), 1e-12)}),
    "no steps": lambda d: (d, {"mstop": 0}),
    "constant": lambda d: (
        d.assign(real=3.3, count=2, visits=2, amount=1.5, share=0.4, time=1.0, entry=0.0, hits=1, misses=1),
        {},
    ),
    "perfect": lambda d: (
        d.assign(
            real=2 * d.x,
            binary=d.x > 0,
            rare=d.x > 0.5,
            amount=np.exp(d.x),
            time=np.exp(d.x),
            entry=0.0,
            label=d.g,
            grade=d.g.cat.as_ordered(),
        ),
        {"nu": 1, "mstop": 150},
    ),
}


def assert_finite_or_refused(fit, data):
    with contextlib.suppress(mb.DataError), ignoring_boost_warnings():
        model = fit()
        assert all(np.isfinite(table).all(axis=None) for table in (model.risk, model.fitted(), model.varimp()))
        for measure in (model.resid, lambda: model.predict(data, "response")):
            with warnings.catch_warnings(record=True) as said:
                warnings.simplefilter("always", mb.BoostWarning)
                values = measure()
            overflows = any("overflow to infinity" in str(warning.message) for warning in said)
            assert values.notna().all(axis=None) and np.isinf(values).any(axis=None) == overflows
        assert np.isfinite(model.coef() if model.terms[0] in ("x", "Intercept", "bols(x)") else 0).all(axis=None)
        assert "nan" not in model.summary().as_text().split()


@each_model
@pytest.mark.parametrize("family", ["gaussian", "binomial"])
@pytest.mark.parametrize(("scale", "shift"), [(1e-8, 0), (1e8, 0), (1, 1e9)])
def test_the_units_of_the_columns_do_not_matter(method, terms, family, scale, shift):
    """A grid of 1/1024 keeps the shift exact."""
    data = DATA.assign(x=(DATA.x * 1024).round() / 1024, z=(DATA.z * 1024).round() / 1024)
    formula = f"{'real' if family == 'gaussian' else 'binary'} ~ {terms}"
    want = method(formula, data, family=family, mstop=30)
    got = method(formula, data.assign(x=data.x * scale + shift, z=data.z * scale + shift), family=family, mstop=30)
    assert_array_equal(got.selection_path, want.selection_path)
    assert_allclose(got.fitted(), want.fitted(), atol=1e-5 if shift else 1e-8)


@each_model
@pytest.mark.parametrize(("scale", "shift"), [(1e-8, 0), (1e8, 0), (1, 1e9)])
def test_nor_do_those_of_the_response(method, terms, scale, shift):
    want, got = (method(f"real ~ {terms}", d, mstop=30) for d in (DATA, DATA.assign(real=DATA.real * scale + shift)))
    assert_allclose((got.fitted() - shift) / scale, want.fitted(), atol=1e-5 if shift else 1e-8)


@each_model
def test_a_constant_response_is_its_own_fit(method, terms):
    assert_array_equal(method(f"real ~ {terms}", DATA.assign(real=0.1), mstop=5).fitted(), 0.1)


def test_wild_weights_give_the_fits_of_plain_algebra():
    root, design = np.sqrt(WILD), np.c_[np.ones(len(DATA)), DATA.x, DATA.z]
    want = np.linalg.lstsq(design * root[:, None], DATA.real * root, rcond=None)[0]
    assert_allclose(mb.gamboost("real ~ bols(x, z)", DATA, weights=WILD, nu=1, start=0, mstop=1).coef(), want)
    assert_allclose(mb.likboost("real ~ x + z + v", DATA, weights=WILD, mandatory=["x", "z"], mstop=0).coef()[:3], want)
    risk = plain.boost(plain.columns(design[:, 1:]), DATA.real, WILD, "gaussian", 50, 0.1)[1]
    assert_allclose(mb.glmboost("real ~ x + z", DATA, weights=WILD, mstop=50).risk, risk)


@each_family
@pytest.mark.parametrize("kind", HARD)
def test_every_family(case, kind):
    data, options = HARD[kind](DATA)
    assert_finite_or_refused(lambda: case.fit(data, "bols(x) + bbs(z) + bols(g)", **options), data)


@pytest.mark.parametrize("kind", HARD)
@pytest.mark.parametrize(
    ("response", "family"),
    [("real", "gaussian"), ("binary", "binomial"), ("count", "poisson"), ("Surv(time, event)", "coxph")],
)
def test_likboost(kind, response, family):
    data, options = HARD[kind](DATA)
    for more in ({}, {"mandatory": "v"}, {"penalty": 10}):
        arguments = {"family": family, "mstop": 15} | options | more
        assert_finite_or_refused(
            lambda arguments=arguments: mb.likboost(f"{response} ~ x + bbs(z) + g + v", data, **arguments), data
        )


@pytest.mark.parametrize("kind", HARD)
def test_every_learner(kind):
    data, options = HARD[kind](DATA)
    for case in CASES:
        with contextlib.suppress(mb.FormulaError):  # such as knots outside the range of two rows
            assert_finite_or_refused(lambda case=case: case.fit(data, env=ENV, **options), data)


@pytest.mark.parametrize("kind", HARD)
def test_adaboost(kind):
    data, options = HARD[kind](DATA)
    with contextlib.suppress(mb.DataError), ignoring_boost_warnings():
        model = mb.adaboost("binary ~ x + z + g", data, **options)
        tables = [model.alpha, model.predict(data, "response"), model.margins(), model.error_bound(), model.varimp()]
        assert all(np.isfinite(table).all(axis=None) for table in tables)


@pytest.mark.parametrize("kind", HARD)
@pytest.mark.parametrize("method", [mb.glmboost, mb.gamboost, mb.likboost])
def test_tuning_and_selection(kind, method):
    data, options = HARD[kind](DATA)
    measures = (
        lambda model: mb.cvrisk(model, mb.cv(model, B=3)).risk,
        lambda model: model.aic().df,
        lambda model: mb.stabsel(model, q=1, cutoff=0.9, B=3).path,
        lambda model: mb.confint(model, B=3, B_mstop=2).table[["lower", "upper"]],
        lambda model: mb.deselect(model).risk,
        lambda model: mb.probing(model).risk,
    )
    for measure in measures if kind != "no steps" else measures[:1] + measures[2:]:
        with contextlib.suppress(mb.DataError), ignoring_boost_warnings():
            assert np.isfinite(measure(method("real ~ x + z + g", data, **{"mstop": 15} | options))).all(axis=None)
