"""Sums and averages of models predict the sums and averages of their predictions."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from mboost_py.model.additive import Additive
from mboost_py.model.prediction import Predictor
from support import saved
from support.learners import frame

DATA = frame()


@pytest.mark.parametrize("name", ["learners", "blackboost", "likboost", "tuned"])
def test_additives_add_scale_and_average(name):
    long = saved.fitted(name)
    models = [long[m] for m in (0, 2, long.mstop)]
    parts = [model._fit.model.additive for model in models]
    links = np.array([model.predict(DATA).to_numpy() for model in models])

    def predicted(additive):
        return Predictor(replace(long._fit.model, additive=additive), DATA).link().T.squeeze()

    assert_allclose(predicted(Additive.sum(parts)), links.sum(axis=0), atol=1e-12)
    assert_allclose(predicted(Additive.mean(parts)), links.mean(axis=0), atol=1e-12)
    assert_allclose(predicted(parts[-1].scaled(-3)), -3 * links[-1], atol=1e-12)
