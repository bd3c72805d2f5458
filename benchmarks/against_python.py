"""CPU time beside other Python packages, on comparable jobs."""

import importlib

import numpy as np

import mboost_py as mb

from .measure import Skipped, timed
from .simulate import curves, slopes


def componentwise_cox():
    peer, util = _peer("sksurv.ensemble"), _peer("sksurv.util")
    data = slopes(2_000, 200, "survival")
    x, y = data.filter(regex="^x").to_numpy(), util.Surv.from_arrays(data.event == 1, data.time)
    # The peer does not centre its columns, and has an intercept among them.
    ours, model = timed(
        lambda: mb.glmboost("Surv(time, event) ~ .", data, family="coxph", center=False, mstop=200, nu=0.1)
    )
    theirs, other = timed(
        lambda: peer.ComponentwiseGradientBoostingSurvivalAnalysis(n_estimators=200).fit(x, y), repeats=1
    )
    np.testing.assert_allclose(model.coef(), other.coef_, atol=1e-8)
    return f"{_times(theirs, ours)}, same coefficients"


def adaboost():
    peer, data = _peer("sklearn.ensemble"), curves(20_000, 20, "binary")
    x = data.drop(columns="y")
    ours, model = timed(lambda: mb.adaboost("y ~ .", data, mstop=200))
    theirs, other = timed(lambda: peer.AdaBoostClassifier(n_estimators=200).fit(x, data.y), repeats=1)
    np.testing.assert_allclose(model.error_path().iloc[-1], 1 - other.score(x, data.y), atol=1e-12)
    return f"{_times(theirs, ours)}, same training error"


def additive_model():
    """The estimators differ, so both are tuned as usual and judged on new rows. The noise alone gives 1."""
    peer, data = _peer("pygam"), curves(30_000, 10)
    train, test = data[:20_000], data[20_000:]
    x = train.drop(columns="y").to_numpy()
    ours, model = timed(lambda: mb.gamboost("y ~ .", train, mstop="cv", nu=0.1, folds="kfold", n_jobs=1), repeats=1)
    theirs, other = timed(lambda: peer.LinearGAM().gridsearch(x, train.y.to_numpy(), progress=False), repeats=1)
    errors = [
        np.mean((test.y - f) ** 2) for f in (other.predict(test.drop(columns="y").to_numpy()), model.predict(test))
    ]
    return f"{_times(theirs, ours)}; test error {errors[0]:.4f} there, {errors[1]:.4f} here"


def _peer(module):
    try:
        return importlib.import_module(module)
    except ImportError:
        raise Skipped(f"{module.split('.')[0]} is not installed") from None


def _times(theirs, ours):
    return f"theirs {theirs:.2f} s, ours {ours:.3f} s, {theirs / ours:.1f} times as fast"


PEERS = {"scikit-survival": componentwise_cox, "scikit-learn": adaboost, "pyGAM": additive_model}
