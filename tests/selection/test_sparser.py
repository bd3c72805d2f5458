import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import mboost_py as mb
from support import as_in_r
from support.learners import each_learner
from support.recorded import load_value

BODYFAT = mb.datasets.load("bodyfat")
MODEL = as_in_r.glmboost("DEXfat ~ .", BODYFAT)


def test_deselection_of_body_fat():
    kept = ["waistcirc", "hipcirc", "kneebreadth", "anthro3a", "anthro3b"]
    sparse, direct = mb.deselect(MODEL), as_in_r.glmboost("DEXfat ~ " + " + ".join(kept), BODYFAT)
    assert sparse.terms == ["Intercept", *kept]
    assert sparse.risk[-1] == pytest.approx(load_value("deselected-risk"), abs=1e-6)
    assert_allclose(sparse[150].coef(), direct[150].coef())
    assert_allclose(mb.cvrisk(sparse).risk, mb.cvrisk(direct).risk)
    assert_allclose(sparse.predict(BODYFAT[kept]), direct.fitted())


@pytest.mark.parametrize("tau", [0, 0.03, 0.1, 0.3])
def test_the_cumulative_rule_drops_as_much_as_stays_under_tau(tau):
    shares = MODEL.varimp()["share"][MODEL.selected]
    kept = mb.deselect(MODEL, tau, method="cumulative").terms[1:]
    assert shares.drop(kept).sum() <= tau < shares.drop(kept).sum() + shares[kept].min()


def test_likboost_keeps_its_mandatory_terms_and_penalties():
    options = {"mandatory": "age", "mstop": 30}
    model = as_in_r.likboost(
        "DEXfat ~ age + elbowbreadth + hipcirc + anthro3b", BODYFAT, penalty=[1e5, 300, 700], **options
    )
    direct = as_in_r.likboost("DEXfat ~ age + hipcirc + anthro3b", BODYFAT, penalty=[300, 700], **options)
    pd.testing.assert_series_equal(mb.deselect(model).coef(), direct.coef())


def test_deselection_may_leave_nothing():
    assert mb.deselect(MODEL, 0.9).mstop == mb.deselect(MODEL[0]).mstop == 0


@pytest.mark.parametrize("method", [as_in_r.glmboost, as_in_r.gamboost, as_in_r.likboost])
@pytest.mark.parametrize("seed", range(3))
def test_probing_ends_where_a_fit_with_shuffled_columns_first_takes_one(method, seed):
    model, rng = method("DEXfat ~ .", BODYFAT, mstop=300), np.random.default_rng(seed)
    orders = [rng.permutation(71) for _ in model.terms][-9:]
    shadows = {
        f"s_{name}": BODYFAT[name].to_numpy()[o] for name, o in zip(BODYFAT.columns.drop("DEXfat"), orders, strict=True)
    }
    both = method("DEXfat ~ .", BODYFAT.assign(**shadows), mstop=300).selection_path
    assert_array_equal(mb.probing(model, seed=seed).selection_path, both[: np.argmax(both >= len(model.terms))])


def test_probing_says_when_it_has_not_ended():
    with pytest.warns(mb.BoostWarning, match="Raise max_mstop"):
        assert mb.probing(MODEL, max_mstop=3).mstop == 3


@each_learner
def test_every_learner_has_a_shadow(case):
    fit, order = case.fit()._model, np.random.default_rng(0).permutation(120)
    designs, own, shadow = fit.training.problem.designs.with_shadows(lambda: order), np.zeros(120), np.zeros(120)
    designs.add_fit(0, *fit.path.update(0, 0), own)
    designs.add_fit(1, *fit.path.update(0, 0), shadow)
    assert own.any()
    assert_allclose(shadow, own[order], atol=1e-12)
