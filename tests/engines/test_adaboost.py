import _thread
import threading

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import AdaBoostClassifier
from sklearn.tree import DecisionTreeClassifier

import mboost_py as mb
from support import as_in_r
from support.classes import noisy_classes


@pytest.mark.parametrize(("count", "depth", "nu"), [(2, 1, 1), (3, 1, 0.5), (2, 2, 0.5), (4, 3, 1)])
def test_agrees_with_scikit_learn(count, depth, nu):
    data, w = noisy_classes(count, 1500), np.random.default_rng(1).uniform(0.5, 2, 1500)
    model, x = (
        as_in_r.adaboost("y ~ .", data, mstop=15, nu=nu, max_depth=depth, weights=w),
        data[list("abcd")].to_numpy(),
    )
    tree = DecisionTreeClassifier(max_depth=depth)
    peer = AdaBoostClassifier(tree, n_estimators=15, learning_rate=nu, random_state=0).fit(x, data.y, w)
    np.testing.assert_allclose(model.alpha, peer.estimator_weights_, rtol=1e-9)
    np.testing.assert_allclose(model.error, peer.estimator_errors_, rtol=1e-9)
    np.testing.assert_array_equal(model.predict_path().to_numpy().T[1:], list(peer.staged_predict(x)))
    np.testing.assert_allclose(1 - model.error_path()[1:], list(peer.staged_score(x, data.y, w)))
    if depth < 3:  # small nodes have tied splits, which it credits to a random column
        np.testing.assert_allclose(model.varimp()["share"], peer.feature_importances_, atol=1e-9)
        new = noisy_classes(count, seed=1)
        np.testing.assert_allclose(1 - model.error_path(new)[1:], list(peer.staged_score(new.to_numpy()[:, :4], new.y)))


@pytest.mark.parametrize("count", [2, 3, 5])
@pytest.mark.parametrize("nu", [1, 0.3])
def test_the_bound_holds(count, nu):
    model = as_in_r.adaboost("y ~ .", noisy_classes(count), mstop=40, nu=nu)
    e, bound = model.error, model.error_bound().to_numpy()
    assert (model.error_path() <= bound).all()
    if nu == 1 and count == 2:
        np.testing.assert_allclose(bound[1:], np.cumprod(2 * np.sqrt(e * (1 - e))))
    if nu == 1 and count == 5:
        assert (e > 0.5).any() and (np.diff(bound)[e > 0.5] > 0).all()


@pytest.mark.parametrize("nu", [1, 0.4])
def test_two_classes_descend_the_exponential_loss(nu):
    data, w = noisy_classes(), np.random.default_rng(1).uniform(0.5, 2, 300)
    model = as_in_r.adaboost("y ~ .", data, mstop=20, nu=nu, weights=w)
    votes, y = model.predict_path(type="link").to_numpy(), 2 * data[["y"]].to_numpy() - 1
    f = (votes[:, 1::2] - votes[:, ::2]) / 2
    mass, h = w[:, None] * np.exp(-y * f) / w.sum(), np.sign(np.diff(f))
    np.testing.assert_allclose(mass.sum(axis=0), model.error_bound())
    np.testing.assert_allclose(np.average(h != y, 0, mass[:, :-1]), model.error)
    slope = (mass[:, 1:] * y * h).sum(axis=0)
    assert np.allclose(slope, 0, atol=1e-12) == (nu == 1)


@pytest.mark.parametrize("count", [2, 4])
def test_a_tree_is_at_chance_under_the_next_weights(count):
    data = noisy_classes(count)
    model = as_in_r.adaboost("y ~ .", data, mstop=15)
    votes = model.predict_path(type="link").to_numpy().reshape(300, 16, count)
    own = votes[np.arange(300), :, data.y]
    np.testing.assert_allclose(np.average(np.diff(own) == 0, 0, np.exp(-own[:, 1:])), 1 - 1 / count)


def test_probabilities_reach_the_shares_that_minimise_the_loss():
    data = pd.DataFrame({"x": [0] * 4 + [1] * 5, "y": [0, 0, 0, 1, 0, 1, 1, 1, 1]})
    p = as_in_r.adaboost("y ~ x", data).predict({"x": [0, 1]}, "response")
    np.testing.assert_allclose(p, [[0.75, 0.25], [0.2, 0.8]], atol=1e-6)


def test_gradient_boosting_lowers_the_same_loss_on_another_path():
    data = noisy_classes()
    ada, gradient = (
        as_in_r.adaboost("y ~ .", data, mstop=5),
        as_in_r.glmboost("y ~ .", data, family=mb.AdaExp(), mstop=5),
    )
    assert gradient.risk[0] / 300 == pytest.approx(ada.error_bound()[0])
    assert ada.error_bound()[5] < gradient.risk[5] / 300 < 1


def test_a_perfect_first_tree_ends_the_fit():
    model = as_in_r.adaboost("y ~ x", {"x": [1, 2, 3, 4], "y": list("aabb")})
    assert (model.mstop, model[50].mstop, model.alpha[0], model.error[0]) == (1, 1, 1, 0)
    assert model.predict({"x": [2.5, 2.51]}).tolist() == ["a", "b"]
    assert "makes no error" in str(model.summary())


def test_a_later_perfect_tree_decides_alone():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(2, 30))
    model = as_in_r.adaboost("y ~ .", {"a": x[0], "b": x[1], "y": x[0] * x[1] > 0}, max_depth=3)
    assert 1 < model.mstop < 100 and model.error[-1] == 0
    assert model.alpha[-1] == pytest.approx(1 + model.alpha[:-1].sum())
    assert (model.margins() > 0).all()


def test_a_tree_at_chance_is_discarded():
    model = as_in_r.adaboost("y ~ x", {"x": [0, 0, 0, 1, 1, 1], "y": [0, 0, 1, 1, 1, 0]})
    np.testing.assert_allclose(model.alpha, [np.log(2)])
    assert "no better than chance" in str(model.summary())
    xor = {"a": [0, 0, 1, 1], "b": [0, 1, 0, 1], "y": [0, 1, 1, 0]}
    with pytest.raises(mb.DataError, match="no better than chance"):
        as_in_r.adaboost("y ~ .", xor)
    assert as_in_r.adaboost("y ~ .", xor, max_depth=2).fitted().tolist() == xor["y"]


def test_tied_votes_go_to_the_earlier_class():
    data = {"a": [0, 0, 1, 1], "b": [0, 1, 0, 1], "y": [0, 1, 1, 1]}
    model = as_in_r.adaboost("y ~ .", data, mstop=2, weights=[3, 3, 2, 0])
    votes = model.predict(type="link").to_numpy()
    assert (votes[:, 0] == votes[:, 1]).any()
    np.testing.assert_array_equal(model.fitted(), votes.argmax(axis=1))


def test_an_endless_fit_can_be_interrupted():
    model = as_in_r.adaboost("y ~ .", noisy_classes(n=3000), mstop=2, nu=0.01)
    threading.Timer(0.2, _thread.interrupt_main).start()
    with pytest.raises(KeyboardInterrupt):
        model[10_000_000]
