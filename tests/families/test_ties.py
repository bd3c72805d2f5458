"""The rules for tied times in a Cox model."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from statsmodels.duration.hazard_regression import PHReg

import mboost_py as mb

ROWS = mb.datasets.load("gbsg2")[:200].assign(time=lambda d: np.ceil(d["time"] / 365), w=np.arange(200) % 3 + 1)


def fit(rows=ROWS, **options):
    options = {"family": mb.CoxPH(), "mstop": 100, "nu": 0.5} | options
    return mb.glmboost("Surv(time, cens) ~ pnodes + age", rows, **options)


@pytest.mark.parametrize("family, ties", [(mb.CoxPH(), "efron"), (mb.CoxPH(ties="breslow"), "breslow")])
def test_boosting_and_infer_follow_the_rule(family, ties):
    want = PHReg(ROWS["time"], ROWS[["pnodes", "age"]], ROWS["cens"], ties=ties).fit()
    model = fit(family=family, nu="auto", mstop=400)
    assert_allclose(model.coef()[["pnodes", "age"]], want.params, atol=1e-4)
    assert_allclose(mb.infer(model).table["estimate"], want.params, rtol=1e-6)


def test_counts_are_repeated_rows_and_relative_weights_have_no_scale():
    counted, repeated = fit(weights="w", resample="cases"), fit(ROWS.loc[ROWS.index.repeat(ROWS["w"])])
    assert_allclose(counted.risk, repeated.risk)
    assert_allclose(counted.survival(ROWS[:3]), repeated.survival(ROWS[:3]))
    assert_allclose(fit(weights=ROWS["w"] * 0.3).risk, fit(weights=ROWS["w"] * 1.7).risk)


def test_other_rules_are_refused_and_likboost_says_that_it_has_one():
    with pytest.raises(ValueError, match="ties"):
        mb.CoxPH(ties="exact")
    with pytest.warns(UserWarning, match="Efron"):
        model = mb.likboost("Surv(time, cens) ~ age", ROWS, family=mb.CoxPH(ties="breslow"), mstop=1)
    assert model.family == mb.CoxPH()
