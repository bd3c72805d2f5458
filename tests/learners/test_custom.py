import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from support import as_in_r
from support.learners import ENV, Wave, frame

DATA = frame()


def test_it_competes_like_a_built_in_learner():
    own = as_in_r.gamboost("real ~ wave(x, period = 4) + bols(g)", DATA, env=ENV)
    built_in = as_in_r.gamboost("real ~ buser(cbind(sin(pi * x / 2), cos(pi * x / 2))) + bols(g)", DATA)
    assert_array_equal(own.selection_path, built_in.selection_path)
    assert_allclose(own.fitted(), built_in.fitted())


class Short(Wave):
    def predict(self, x, params):
        return np.zeros(3)


class Wordy(Wave):
    def fit(self, x, u, w):
        return {"slope": 1}


@pytest.mark.parametrize(
    ("kind", "arguments", "message"),
    [
        (Short, "period = 4", "a finite number for each row"),
        (Wordy, "period = 4", "a vector of numbers"),
        (Wave, "length = 4", "length"),
        (Wave(4), "period = 4", "derived from BaseLearner"),
    ],
)
def test_a_broken_protocol_is_named(kind, arguments, message):
    with pytest.raises(ValueError, match=message):
        as_in_r.gamboost(f"real ~ wave(x, {arguments})", DATA, env={"wave": kind})
