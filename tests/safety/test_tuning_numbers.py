"""Tuning and selection on hard numbers give the right result, or the one error that names the cause."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

import mboost_py as mb
from mboost_py.engines.problem import ignore_progress
from mboost_py.resampling.procedures import Boosting
from mboost_py.resampling.stopping_rule import StoppingRule
from support import as_in_r
from support.hard import HARD, TWINS, warning_of
from support.recorded import ignoring_boost_warnings

MEASURES = {
    "cvrisk": lambda model: mb.cvrisk(model, mb.cv(model, B=3), max_mstop=model.mstop).risk,
    "aic": lambda model: model.aic().df,
    "stabsel": lambda model: mb.stabsel(model, q=1, cutoff=0.9, B=3, max_mstop=model.mstop).path,
    "confint": lambda model: mb.confint(model, B=3, B_mstop=2).table[["lower", "upper"]],
    "deselect": lambda model: mb.deselect(model).risk,
    "probing": lambda model: mb.probing(model, max_mstop=model.mstop).risk,
}
AT_THE_END = {
    "cvrisk": "held-out risk is smallest at the last step",
    "aic": "criterion is smallest at the last step",
    "confint": "samples chose the last step",
    "probing": "No shuffled term was selected",
}


def fit(method, given):
    with ignoring_boost_warnings():  # test_numbers.py expects those of the fit
        return getattr(as_in_r, method)("real ~ x + z + g", given.data, **{"mstop": 15} | given.options)


def refusal(kind, method, measure):
    """The type and the words of the error, if one is right."""
    few = kind == "two rows"
    if method == "likboost" and few and measure in ("cvrisk", "stabsel"):
        return mb.DataError, "Every candidate is constant on the rows of positive weight"
    if measure == "aic" and kind == "no steps":
        return ValueError, "A model without steps has no criterion"
    if measure == "aic" and few:
        return mb.DataError, "too few observations for the corrected AIC"
    if few and measure == "confint":
        return mb.DataError, "only 1 rows of positive weight, too few for"
    return None


def expected_warning(kind, measure):
    """Fifteen short steps are too few, unless there is nothing to learn or a few rows hold all the weight."""
    if kind == "no steps" and measure == "stabsel":
        return "fewer than q = 1 terms"
    if kind in ("two rows", "no steps", "constant"):
        return measure == "probing" and AT_THE_END[measure]
    if kind == "wild weights":
        return measure == "aic" and AT_THE_END[measure]
    return AT_THE_END.get(measure)


METHODS = dict.fromkeys(HARD, ("glmboost", "gamboost", "likboost"))
METHODS |= {
    "huge weights": ["glmboost"],
    "tiny weights": ["gamboost"],
}  # both become weights of 1 at once
CASES = [(kind, method, measure) for kind in HARD for method in METHODS[kind] for measure in MEASURES]


@pytest.mark.parametrize(("kind", "method", "measure"), [case for case in CASES if refusal(*case)])
def test_too_little_to_tune_on_is_refused(kind, method, measure):
    error, cause = refusal(kind, method, measure)
    with ignoring_boost_warnings(), pytest.raises(error, match=cause):
        MEASURES[measure](fit(method, HARD[kind]))


@pytest.mark.parametrize(("kind", "method", "measure"), [case for case in CASES if not refusal(*case)])
def test_tuning_and_selection(kind, method, measure):
    model = fit(method, HARD[kind])
    # After a perfect first step the risk is rounding error, which alone decides where it is smallest.
    with ignoring_boost_warnings() if kind == "perfect" else warning_of(expected_warning(kind, measure)):
        got = np.asarray(MEASURES[measure](model))
    assert got.size and np.isfinite(got).all()
    with ignoring_boost_warnings():
        CHECKS[measure](got, model, lambda **options: fit(method, changed(HARD[kind], options)))
        if has_twin(kind, measure):
            assert_allclose(got, MEASURES[measure](fit(method, TWINS[kind])), rtol=1e-5)


@pytest.mark.parametrize("method", ["glmboost", "gamboost", "likboost"])
@pytest.mark.parametrize("kind", ["tiny", "shifted", "huge weights", "tiny weights"])
def test_a_search_without_a_stated_length_goes_on_to_the_same_end(kind, method):
    model, twin = fit(method, HARD[kind]), fit(method, TWINS[kind])
    for search in (lambda model: mb.cvrisk(model, mb.cv(model, B=3)), mb.probing):
        assert search(model).mstop == search(twin).mstop > model.mstop


@pytest.mark.parametrize("method", ["glmboost", "gamboost", "likboost"])
def test_a_search_without_a_stated_length_needs_no_steps_of_the_model(method):
    empty, model = fit(method, HARD["no steps"]), fit(method, TWINS["tiny"])
    assert mb.cvrisk(empty, 3).mstop == mb.cvrisk(model, 3).mstop > 0
    assert mb.probing(empty).mstop == mb.probing(model).mstop > 0
    assert np.asarray(mb.stabsel(empty, q=1, cutoff=0.9, B=3).path)[-1].sum() == pytest.approx(1)


def has_twin(kind, measure):
    """Random samples depend on the order and the weights of the rows, and the slopes of confint on the units."""
    if measure in ("aic", "deselect") and kind in ("duplicates", "ties", "wild weights"):
        return True
    if measure == "aic" and kind in ("huge weights", "tiny weights"):
        return True
    return kind in ("tiny", "shifted") and measure != "confint"


def changed(given, options):
    return given._replace(options=given.options | options)


def by_hand(model, counts):
    """The fit to a sample. All samples share the model's knots and centring, which a new call would learn anew."""
    rows = replace(model._model.training.rows, weights=model.weights.to_numpy() * counts)
    return type(model)(Boosting(model._model, StoppingRule(model._model.stop)).refit(rows, None, ignore_progress))


def check_cvrisk(risk, model, refit):
    """Before any step, a sample's risk is that of its mean on the rows that it left out."""
    y = model.fitted() + model.resid()
    for w, got in zip(mb.cv(model, B=3).T, risk, strict=True):
        held_out = model.weights * (w == 0)
        for step, f in ((0, np.average(y, weights=w * model.weights)), (-1, by_hand(model, w).fitted())):
            assert got[step] == pytest.approx(np.average((y - f) ** 2, weights=held_out), rel=1e-5)


def check_aic(df, model, refit):
    """The df lie between 0 and the number of coefficients."""
    assert len(df) == model.mstop and (df > 0).all() and (df < 2 * 24 + 3).all()


def check_stabsel(path, model, refit):
    """With q = 1 a fit has one term, or none if it has no steps."""
    assert (np.diff(path, axis=0) >= 0).all() and path[-1].sum() == pytest.approx(min(model.mstop, 1))


def check_confint(limits, model, refit):
    """Without tuning, the limits are quantiles of the refits' coefficients."""
    assert (limits[:, 0] <= limits[:, 1]).all()
    samples = mb.cv(model, B=3)
    table = mb.confint(model, folds=samples, B_mstop=0).coefficients
    refits = [by_hand(model, w).coef().reindex(table.index, fill_value=0) for w in samples.T]
    want = np.quantile(refits, [0.025, 0.975], axis=0).T
    assert_allclose(table[["lower", "upper"]], want, rtol=1e-5, atol=1e-9)


def check_deselect(risk, model, refit):
    """The term that was chosen first is kept, so the first step is the same."""
    assert_allclose(risk[:2], model.risk[:2], rtol=1e-9, atol=1e-20)
    assert len(risk) == len(model.risk)


def check_probing(risk, model, refit):
    """Until a shuffled term wins, the path is the model's own."""
    assert_allclose(risk, refit(mstop=len(risk) - 1).risk, rtol=1e-6, atol=1e-12 * risk[0] + 1e-20)


CHECKS = {
    "cvrisk": check_cvrisk,
    "aic": check_aic,
    "stabsel": check_stabsel,
    "confint": check_confint,
    "deselect": check_deselect,
    "probing": check_probing,
}
