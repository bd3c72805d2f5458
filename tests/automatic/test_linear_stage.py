"""The ridge regression within the curves of autoboost."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import mboost_py as mb
from support import families
from support.recorded import ignoring_boost_warnings


def spectra(n, seed):
    """Six channels that differ by a thousandth of their spread. Only those differences tell of the response."""
    rng = np.random.default_rng(seed)
    fine = rng.normal(size=(n, 6))
    rows = pd.DataFrame(rng.normal(size=(n, 1)) + fine / 1000).add_prefix("x")
    return rows.assign(y=fine @ [2, -2, 1, -1, 0, 0] + rng.normal(0, 0.3, n))


DATA, NEW = spectra(200, 0), spectra(500, 1)


def error(model, rows=NEW):
    return np.sqrt(np.mean((rows["y"] - model.predict(rows)) ** 2))


@pytest.fixture(scope="module")
def model():
    return mb.autoboost("y ~ .", DATA)


def test_it_is_as_good_as_least_squares_and_holds_past_the_training_range(model):
    slopes = np.linalg.lstsq(DATA.assign(y=1), DATA["y"], rcond=None)[0]
    assert error(model) < 1.1 * np.sqrt(np.mean((NEW["y"] - NEW.assign(y=1) @ slopes) ** 2))
    assert error(model, NEW + np.r_[[3] * 6, 0]) < 0.5  # lines that ended with the range would no longer cancel
    leverage = (np.linalg.qr(DATA.assign(y=1))[0] ** 2).sum(axis=1)
    left_out = (DATA["y"] - DATA.assign(y=1) @ slopes) / (1 - leverage)
    assert_allclose(model.held_out_loss, np.mean(left_out**2), rtol=0.1)
    assert "ridge regression on 6" in model.summary().as_text()


def test_the_model_is_a_sum_of_centred_curves(model):
    terms = model.predict(which=model.terms)
    assert model.terms == list(DATA.columns[:6])
    assert_allclose(terms.mean(), 0, atol=1e-8)
    assert_allclose(model.start + terms.sum(axis=1), model.fitted(), atol=1e-8)
    far, infinite, gap = model.predict({"x0": [1e3, np.inf, np.nan]}, which="x0").squeeze()
    assert far == infinite and gap == 0


def test_saved_and_exported_models_have_the_exact_lines(model, tmp_path):
    rows = pd.concat([NEW[:20], NEW[:4].assign(x0=[np.nan, 100, -100, np.inf])], ignore_index=True)
    model.save(tmp_path / "model")
    assert_array_equal(mb.load(tmp_path / "model").predict(rows), model.predict(rows))
    scorer = model.scorer()
    assert_allclose([scorer(row) for row in rows.to_dict("records")], model.predict(rows), atol=1e-7)


def test_lines_curves_factors_gaps_weights_and_an_offset_are_found_together():
    def mixed(rows, seed):
        rng = np.random.default_rng(seed)
        g, z, known = rng.choice(["p", "q"], len(rows)), rng.uniform(-2, 2, len(rows)), rng.normal(0, 5, len(rows))
        y = rows["y"] + 10 * (g == "p") + 2 * z**2 * (z > -1.5) + known
        return rows.assign(y=y, g=g, z=np.where(z > -1.5, z, np.nan), known=known)

    rows, w = mixed(spectra(600, 2), 3), np.arange(600) % 6
    rows.loc[w == 0, ["x0", "y"]] = 1e6
    model = mb.autoboost("y ~ . - known + offset(known)", rows, weights=w + 0.5 * (w > 0), interactions=0)
    assert error(model, mixed(NEW, 4)) < 0.6


def test_a_monotone_variable_gets_no_line():
    model = mb.autoboost("y ~ .", DATA, monotone={"x1": "increasing"}, interactions=0)
    assert "ridge regression on 5" in model.summary().as_text()
    assert (np.diff(model.predict({"x1": np.linspace(-9, 9, 2000)}, which="x1").squeeze()) >= 0).all()


@pytest.mark.parametrize("signal", [0, 3])
def test_noise_and_steps_get_no_lines(signal):
    rows = DATA.assign(y=signal * (DATA["x0"] > 0) + np.random.default_rng(5).normal(size=200))
    assert "ridge" not in mb.autoboost("y ~ .", rows, interactions=0).summary().as_text()


def test_inference_refits_curves_that_have_lines():
    rows = pd.DataFrame(np.random.default_rng(0).normal(size=(2000, 3)), columns=["a", "b", "y"])
    rows = rows.assign(y=rows["y"] + 3 * rows["b"], b=rows["a"] + rows["b"] / 30)
    model = mb.autoboost("y ~ a + b", rows, interactions=0)
    assert "ridge" in model.summary().as_text()
    effect = mb.infer(model).curve("b", {"b": [-1, 1]})
    assert_allclose(effect["effect"], [-90, 90], rtol=0.1)


def test_the_lines_do_not_depend_on_units_or_workers(model):
    other = mb.autoboost("y ~ .", DATA.assign(x0=1e-9 * DATA["x0"], x1=50 - DATA["x1"] * -7), n_jobs=2)
    assert_allclose(other.fitted(), model.fitted(), atol=1e-4)


KINDS = [case for case in families.CASES if case.name in ("QuantReg", "Multinomial", "NBinomial", "CoxPH")]


@pytest.mark.parametrize("case", KINDS, ids=lambda case: case.name)
def test_every_kind_of_family_finds_a_small_difference(case):
    rows = families.simulated(2000)
    rows["a"] = np.random.default_rng(0).normal(size=2000)
    rows["b"] = rows["a"] + rows["x"] / 1e4
    with ignoring_boost_warnings():
        model = mb.autoboost(case.formula("a + b"), rows, family=case.make(), interactions=0)
    assert abs(np.corrcoef(pd.DataFrame(model.fitted()).iloc[:, 0], rows["x"])[0, 1]) > 0.9
