"""What a learner says about the parameters of one fit: whom they credit, and whether they are sound."""

import numpy as np
import pytest

from mboost_py.data.values import Factor
from mboost_py.learners.btree import btree
from mboost_py.learners.custom_learner import CustomLearner
from mboost_py.learners.learner import Variable
from mboost_py.learners.linear import bols
from mboost_py.learners.shapes import bmono
from mboost_py.learners.splines import bbs
from support.learners import Wave

N = 200
ROWS = np.arange(N)
X = Variable("x", ROWS // 4 / 50)
Z = Variable("z", ROWS % 2 * 1.0)
G = Variable("g", Factor((ROWS // 2 % 2).astype(np.int32), ("a", "b")))
U = 4 * (X.value >= 0.5) + Z.value

WITH_COEFFICIENTS = {"bols": bols(X, G), "bbs": bbs(X, by=G, df=6), "bmono": bmono(X)}
TREE = btree(G, Z, X, max_depth=2)
OTHERS = {"btree": TREE, "wave": CustomLearner.of("wave", Wave, {"period": "4"}, X, period=4)}
LEARNERS = WITH_COEFFICIENTS | OTHERS


def fitted(learner):
    design = learner.design(dict([X, Z, G]))
    return learner.fitter(design, np.ones(N)).fit(U, U)[1]


@pytest.mark.parametrize(("name", "keys"), [("bols", "gx"), ("bbs", "gx"), ("bmono", "x"), ("wave", "x")])
def test_a_fit_is_owed_to_all_inputs_together(name, keys):
    [(credited, weight)] = LEARNERS[name].credit(fitted(LEARNERS[name]))
    assert sorted(credited) == list(keys)
    assert weight == 1


def test_a_tree_credits_each_split_with_its_fall_in_squared_error():
    keys, gains = zip(*TREE.credit(fitted(TREE)), strict=True)
    assert keys == (("x",), ("z",), ("z",))
    assert gains == pytest.approx([N * 2**2, N / 2 * 0.5**2, N / 2 * 0.5**2])


def test_a_tree_without_a_split_credits_nothing():
    unrelated = btree(G)
    root_only = unrelated.fitter(unrelated.design(dict([G])), np.ones(N)).fit(np.ones(N), np.ones(N))[1]
    assert unrelated.credit(root_only) == []


@pytest.mark.parametrize("name", LEARNERS)
def test_its_own_fit_is_sound(name):
    assert LEARNERS[name].is_sound(fitted(LEARNERS[name])) is True


DAMAGE = {
    "short": lambda params: params[:-1],
    "long": lambda params: np.append(params, 0.0),
    "matrix": lambda params: params[None],
    "single precision": lambda params: params.astype(np.float32),
    "missing": lambda params: np.append(params[:-1], np.nan),
    "infinite": lambda params: np.append(params[:-1], np.inf),
}


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize("name", [*WITH_COEFFICIENTS, "btree"])
def test_damaged_parameters_are_not_sound(name, damage):
    assert LEARNERS[name].is_sound(DAMAGE[damage](fitted(LEARNERS[name]))) is False


def test_a_tree_that_splits_on_a_column_it_lacks_is_not_sound():
    assert btree(G, Z).is_sound(fitted(TREE)) is False
