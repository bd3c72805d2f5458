"""The shortcuts that autoboost takes with several classes."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import log_softmax

import mboost_py as mb
from mboost_py.automatic.losses import Curvature, Softmax
from mboost_py.families.family import NO_NUISANCE


@pytest.mark.parametrize("order", ["C", "F"])
def test_the_risk_gradient_and_curvature_are_those_of_the_softmax(order):
    rng = np.random.default_rng(0)
    y, w = rng.integers(0, 5, 200).astype(np.int8), rng.uniform(1, 2, 200)
    f = np.array(rng.normal(size=(200, 5)) + 900, order=order)
    log_p = log_softmax(f, axis=1)
    p, losses = np.exp(log_p), -log_p[np.arange(200), y]
    risk, u = Softmax().evaluate(y, f, w, NO_NUISANCE)
    assert_allclose(Softmax().loss(y, f, NO_NUISANCE), losses)
    assert_allclose(risk, w @ losses)
    assert_allclose(u, np.eye(5)[y] - p)
    assert_allclose(Curvature(Softmax(), y, w).at(f.T, NO_NUISANCE, u.T, risk), w * (p * (1 - p)).T)


def test_a_wide_table_keeps_the_pairs_that_have_no_curves():
    """One is of two numbers. The other is of the rarer levels of a factor, which the shortlist cannot test."""
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(rng.integers(-3, 4, (2000, 20)) / 2).add_prefix("x")
    rows["g"] = rng.choice(list("abcdef"), len(rows), p=[0.2, 0.2, 0.2, 0.2, 0.1, 0.1])
    f = np.c_[rows.x0, rows.x3 * rows.x7, 2 * rows.x9 * (1.0 * (rows.g == "e") - (rows.g == "f"))]
    rows["y"] = np.array(list("uvw"))[(f + rng.gumbel(size=f.shape)).argmax(axis=1)]
    shares = mb.autoboost("y ~ .", rows, n_jobs=1).explain(rows[:1])
    assert {"x3:x7", "x9:g"} <= set(shares.columns.get_level_values(1))
