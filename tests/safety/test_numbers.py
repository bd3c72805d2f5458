"""Hard numbers give the right model, or the one error that names the cause. Each case expects its own warnings."""

from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import mboost_py as mb
from support import as_in_r, families, learners, plain, plain_likelihood
from support.hard import DATA, HARD, ROW, TWINS, WILD, warning_of
from support.recorded import ignoring_boost_warnings

MODELS = [
    (as_in_r.glmboost, "x + z + g"),
    (as_in_r.gamboost, "bols(x) + bols(z, g) + bols(x, by = g)"),
    (as_in_r.gamboost, "bbs(x) + bbs(z, center = TRUE, df = 1) + bspatial(x, z, knots = 3)"),
    (as_in_r.gamboost, "bmono(x) + brad(x, z, knots = cbind(quantile(x), quantile(z))) + btree(z)"),
    (as_in_r.likboost, "x + bbs(z) + g"),
]
each_model = pytest.mark.parametrize(("method", "terms"), MODELS)
TERMS = "bols(x) + bbs(z) + bols(g)"
UNPENALISED = "is more than the data allow"
ON_A_BOUND = "ended on (a|its upper|its lower) bound"
OVERFLOW = "overflow to infinity"
FEW_VALUES = ("ties", "two rows")  # of z, for a spline with 4 df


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
    assert_allclose(as_in_r.gamboost("real ~ bols(x, z)", DATA, weights=WILD, nu=1, start=0, mstop=1).coef(), want)
    assert_allclose(
        as_in_r.likboost("real ~ x + z + v", DATA, weights=WILD, mandatory=["x", "z"], mstop=0).coef()[:3], want
    )
    risk = plain.boost(plain.columns(design[:, 1:], WILD), DATA.real, WILD, "gaussian", 50, 0.1)[1]
    assert_allclose(as_in_r.glmboost("real ~ x + z", DATA, weights=WILD, mstop=50).risk, risk)


def assert_sound(model, data, overflows=False, capped=False):
    """Everything is finite, but for an overflow that is warned of, and the stored model is the one that was fitted."""
    assert all(np.isfinite(table).all(axis=None) for table in (model.risk, model.fitted(), model.varimp()))
    with warning_of(overflows and OVERFLOW, capped and "exceed 1"):
        values = np.r_[np.ravel(model.resid()), np.ravel(model.predict(data, "response"))]
    assert not np.isnan(values).any() and np.isinf(values).any() == overflows
    assert np.isfinite(model.coef() if model.terms[0] in ("x", "Intercept", "bols(x)") else 0).all(axis=None)
    assert "nan" not in model.summary().as_text().split()
    assert_close(model.predict(data), model.fitted())


def assert_close(got, want):
    """To a share of the largest value: a shift of 1e9 leaves a column seven digits."""
    assert_allclose(got, want, rtol=0, atol=1e-5 * np.abs(want).max(axis=None) + 1e-12, equal_nan=False)


def assert_same_as_twin(model, fit, twin):
    with ignoring_boost_warnings():
        want = fit(twin)
    assert_close(model.fitted(), want.fitted().loc[model.index])


BINARY = [case.name for case in families.CASES if case.response in ("binary", "rare")]
REFUSED = {
    ("ties", "CoxPH-entry"): "a stop time after each start time",
    ("ties", "Weibull-entry"): "a stop time after each start time",
    ("two rows", "Binomial-log"): "needs two classes, but the response 'rare' is always 0",
    ("two rows", "CompetingRisks"): "needs at least two causes",
    ("wild weights", "Cindex"): "needs weights of 0 or 1",
}
NO_SPREAD = {  # the rows that count leave a parameter of dispersion nothing to estimate
    "two rows": ["NBinomial", "Hurdle", "RCG", "Weibull-interval"],
    "wild weights": ["NBinomial", "Hurdle", "RCG"],
    "constant": ["NBinomial", "Hurdle", "RCG", "GammaReg"],
    "perfect": ["GammaReg"],
}
UNSUITED_STEPS = {  # where the start or an early step fits exactly, a step of fixed length can only do harm
    **{("perfect", name): "too long" for name in ("Laplace", "QuantReg", "Gehan")},
    **{("constant", name): "too long" for name in ("QuantReg", "Gehan")},
    ("ties", "Gehan"): "too long",
    ("wild weights", "Binomial-cauchit"): "too short",
    ("perfect", "CoxPH-strata"): "too short",
}
# As the scale falls to 0 these end in an error about the step length, which is not the cause and so is not pinned.
EXACT_TIMES = [("constant", "Lognormal"), ("perfect", "Weibull"), ("perfect", "Loglog"), ("perfect", "Lognormal")]
EXACT_TIMES += [("constant", "Weibull-entry"), ("perfect", "Weibull-entry")]  # their entries are all 0
FAMILY = {case.name: case for case in families.CASES}


def fit_family(name, given):
    return FAMILY[name].fit(given.data, TERMS, **given.options)


@pytest.mark.parametrize(("kind", "name"), REFUSED)
def test_a_family_refuses_what_it_cannot_fit(kind, name):
    with ignoring_boost_warnings(), pytest.raises(mb.DataError, match=REFUSED[kind, name]):
        fit_family(name, HARD[kind])


# A family sees no columns, and weights only once they are scaled to a mean of 1.
EQUAL_WEIGHTS = ("huge weights", "tiny weights")
UNSEEN_BY_FAMILIES = ("tiny", "shifted", "duplicates", *EQUAL_WEIGHTS)
FAMILY_CASES = [
    (kind, name) for kind in HARD for name in (families.ONE_OF_EACH_KIND if kind in UNSEEN_BY_FAMILIES else FAMILY)
]


@pytest.mark.parametrize(("kind", "name"), [case for case in FAMILY_CASES if case not in [*REFUSED, *EXACT_TIMES]])
def test_every_family(kind, name):
    bounded = name in NO_SPREAD.get(kind, ()) and ON_A_BOUND
    with warning_of(bounded, UNSUITED_STEPS.get((kind, name))):
        model = fit_family(name, HARD[kind])
    capped = (kind, name) == ("perfect", "Binomial-log")
    assert_sound(model, HARD[kind].data, capped=capped)
    assert_same_as_twin(model, lambda twin: fit_family(name, twin), TWINS[kind])
    if model.family.smooth:
        assert model.risk[-1] <= model.risk[0] + 1e-9 * abs(model.risk[0])
    if kind == "no steps":
        assert_close(model.fitted(), fit_family(name, HARD[kind]._replace(options={"mstop": 2}))[0].fitted())


@pytest.mark.parametrize("kind", ["constant"])
@pytest.mark.parametrize(
    "name",
    [
        "Gaussian",
        "Laplace",
        "Huber-adaptive",
        "Huber-fixed",
        "ExpectReg",
        "Poisson",
        "NBinomial",
        "GammaReg",
        "GLM-Tweedie",
    ],
)
def test_a_single_value_of_the_response_is_predicted_everywhere(kind, name):
    data = HARD[kind].data
    with ignoring_boost_warnings():
        model = fit_family(name, HARD[kind])
    assert_close(model.predict(data, "response"), data[FAMILY[name].response][ROW])


@pytest.mark.parametrize("name", ["Gaussian", "Huber-adaptive", "Huber-fixed", "ExpectReg", "GammaReg"])
def test_a_response_without_noise_is_recovered(name):
    data = HARD["perfect"].data
    with ignoring_boost_warnings():
        model = fit_family(name, HARD["perfect"])
    assert_close(model.predict(data, "response"), data[FAMILY[name].response])


@pytest.mark.parametrize("name", BINARY)
def test_separated_classes_are_told_apart(name):
    f, y = fit_family(name, HARD["perfect"]).fitted(), HARD["perfect"].data[FAMILY[name].response]
    assert f[y].min() > f[~y].max()


def plain_spline(kind, z):
    """With two values or fewer, a spline is the line through them."""
    return plain.line(z) if kind in FEW_VALUES else plain.spline(z)


@pytest.mark.parametrize("kind", ["duplicates", "ties", "two rows", "no steps", "constant", "perfect"])
@pytest.mark.parametrize(
    ("name", "loss"), [("Gaussian", "gaussian"), ("Binomial-glm", "logit"), ("Poisson", "poisson")]
)
def test_the_kinds_without_an_easier_twin_agree_with_the_textbook(kind, name, loss):
    data, options = HARD[kind]
    y = data[FAMILY[name].response]
    terms = [plain.line(data.x), plain_spline(kind, data.z), plain.indicators(data.g)]
    want = plain.boost(
        terms, y.isin(["yes", True]) if loss == "logit" else y, HARD[kind].weights, loss, **{"mstop": 15} | options
    )
    with ignoring_boost_warnings():
        assert_close(fit_family(name, HARD[kind]).fitted(), want[2])


LIKELIHOODS = {"gaussian": "real", "binomial": "binary", "poisson": "count", "coxph": "Surv(time, event)"}
SETTINGS = {"default": {}, "mandatory": {"mandatory": "v"}, "penalty": {"penalty": 10}}


def fit_likboost(family, setting, given):
    arguments = {"family": family, "mstop": 15} | given.options | SETTINGS[setting]
    return as_in_r.likboost(f"{LIKELIHOODS[family]} ~ x + bbs(z) + g + v", given.data, **arguments)


def refusal_of_likboost(kind, family, setting):
    if (kind, family, setting) == ("two rows", "binomial", "mandatory"):
        return "may separate the classes"
    return None


def plain_likboost(family, setting, given):
    data, w, forced = given.data, given.weights, setting == "mandatory"
    y = data.binary.isin(["yes", True]) if family == "binomial" else data.get(LIKELIHOODS[family])
    cox = family == "coxph"
    likelihood = (
        plain_likelihood.Cox(data.assign(status=data.event, start=0.0), w)
        if cox
        else plain_likelihood.Glm(family, y, w)
    )
    columns = [data.x, *plain_likelihood.dummies(data.g).T, *([] if forced else [data.v])]
    terms = [*map(plain_likelihood.linear, columns), plain.spline(data.z)]
    options = {"mstop": 15, "nu": 0.1, "penalty": SETTINGS[setting].get("penalty")}
    mandatory = data[["v"]].to_numpy() if forced else None
    return plain_likelihood.boost(
        likelihood, terms, criterion="pscore" if cox else "deviance", mandatory=mandatory, **options
    ).f[-1]


# These fits depend on the order of the rows, which is wrong and so is not pinned.
UNSTABLE = [
    ("ties", "coxph", "default"),
    ("ties", "coxph", "mandatory"),
    ("two rows", "coxph", "mandatory"),
    ("wild weights", "coxph", "penalty"),
]


LIKBOOST_CASES = [
    *product([kind for kind in HARD if kind not in EQUAL_WEIGHTS], LIKELIHOODS, SETTINGS),
    *product(EQUAL_WEIGHTS, LIKELIHOODS, ["penalty"]),  # which the unit of the weights would change
]


@pytest.mark.parametrize(("kind", "family", "setting"), [case for case in LIKBOOST_CASES if case not in UNSTABLE])
def test_likboost(kind, family, setting):
    if cause := refusal_of_likboost(kind, family, setting):
        with pytest.raises(mb.DataError, match=cause):
            fit_likboost(family, setting, HARD[kind])
        return
    idle_nu = setting == "penalty" and "nu" in HARD[kind].options and "takes the place of nu"
    with warning_of(idle_nu):
        model = fit_likboost(family, setting, HARD[kind])
    assert_sound(model, HARD[kind].data, overflows=(kind, family) == ("perfect", "coxph") and setting != "penalty")
    assert_same_as_twin(model, lambda twin: fit_likboost(family, setting, twin), TWINS[kind])
    if kind == "duplicates":
        assert_close(model.fitted(), plain_likboost(family, setting, HARD[kind]))


LEARNER = {case.term: case for case in learners.CASES}
TOO_FEW_ROWS = {
    "bols(poly(halved(x), 2), C(g, Sum), cut(z, 3))": (mb.DataError, "needs more than 2 distinct values"),
    "bbs(log(v), knots = c(0.2, 0.3, 0.9), degree = 4)": (mb.FormulaError, "knots must .* lie strictly between"),
}
WITH_UNITS = {  # a ridge penalty, distances and a period are in the columns' units, and `by` multiplies by them
    "tiny": ("bols(x, z, g", "brad", "buser", "wave", "bkernel(x, z, v", "bsignal"),
    "shifted": ("bols(x, z, g", "buser", "brandom(region, by = x", "bkernel(x, z, v"),
}


def fit_learner(term, given):
    return LEARNER[term].fit(given.data, **given.options)


def lacks_df(kind, term):
    """Whether a penalised smoother states more df than the rows can give."""
    df = LEARNER[term].df
    if df is None or "df" not in term:
        return False
    if kind == "tiny":  # where columns share one unit, the largest leaves the others no digits
        return term.startswith("bsignal")
    if kind == "ties":  # x has three values, and (x, z) has five
        return term.startswith(("bbs(x, z", "bspatial")) and df >= 3
    rows = {"two rows": 1 if "by = g" in term else 2}  # one of the two has g's first level
    return df > rows.get(kind, np.inf)


# Nor does a learner see the unit of the weights, and without steps it is never fitted.
UNSEEN_BY_LEARNERS = (*EQUAL_WEIGHTS, "no steps")
SOME_LEARNERS = ("bols(x)", "bbs(x)", "brandom(region)", "bmono(dose, df = 3)", "btree(x)", "wave(x, period = 4)")


@pytest.mark.parametrize(
    ("kind", "term"),
    [(kind, term) for kind in HARD for term in (SOME_LEARNERS if kind in UNSEEN_BY_LEARNERS else LEARNER)],
)
def test_every_learner(kind, term):
    hard = HARD[kind]
    if kind == "two rows" and term in TOO_FEW_ROWS:
        error, cause = TOO_FEW_ROWS[term]
        with pytest.raises(error, match=cause):
            fit_learner(term, hard)
        return
    with warning_of(lacks_df(kind, term) and UNPENALISED):
        model = fit_learner(term, hard)
    assert_sound(model, hard.data)
    twin = hard.backwards() if term.startswith(WITH_UNITS.get(kind, ())) else TWINS[kind]
    assert_same_as_twin(model, lambda twin: fit_learner(term, twin), twin)
    y, w = hard.data.real, model.weights
    squares = [w @ (y - f) ** 2 for f in (np.average(y, weights=w), model.fitted())]
    assert_close(model.risk.take([0, -1]), squares)
    assert squares[1] <= squares[0] * (1 + 1e-9) + 1e-20


def fit_adaboost(given):
    return as_in_r.adaboost("binary ~ x + z + g", given.data, **given.options)


@pytest.mark.parametrize("kind", HARD)
def test_adaboost(kind):
    (data, _), w = HARD[kind], HARD[kind].weights
    model, twin = fit_adaboost(HARD[kind]), fit_adaboost(TWINS[kind])
    tables = [model.alpha, model.predict(data, "response"), model.margins(), model.error_bound(), model.varimp()]
    assert all(np.isfinite(table).all(axis=None) for table in tables)
    assert_allclose(model.alpha, twin.alpha, rtol=1e-6)
    assert_close(model.margins(), twin.margins().loc[data.index])
    error = np.average(model.predict(data, "class").astype(str) != data.binary.astype(str), weights=w)
    assert error == pytest.approx(model.error_path().iloc[-1]) and error <= model.error_bound().iloc[-1]
    if kind in ("two rows", "perfect"):
        assert error == 0


@pytest.mark.parametrize("fit", [mb.gamboost, mb.likboost, mb.blackboost])
def test_one_row_of_weight_has_no_term_that_varies(fit):
    with ignoring_boost_warnings(), pytest.raises(mb.DataError, match="no term that varies"):
        fit("I(real > 2) ~ x + z + g", DATA, weights=1.0 * (DATA.index == ROW))


def test_adaboost_refuses_one_row_of_weight():
    with ignoring_boost_warnings(), pytest.raises(mb.DataError, match="the weights leave only one of 'binary'"):
        as_in_r.adaboost("binary ~ x + z + g", DATA, weights=1.0 * (DATA.index == ROW))
