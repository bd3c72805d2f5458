"""What the resampling methods share: every family, both algorithms, threads and clusters."""

import joblib
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster

import mboost_py as mb
from mboost_py.resampling.workers import _SharedInput
from support import as_in_r
from support.families import CASES, LINEAR, simulated
from support.recorded import ignoring_boost_warnings

LIKELIHOODS = (
    "Gaussian",
    "Binomial",
    "Binomial-probit",
    "Binomial-cbind",
    "Poisson",
    "GLM-Tweedie",
    "CoxPH-strata",
    "CoxPH-entry",
    "FineGray",
)


@pytest.mark.parametrize(
    ("method", "case"),
    [(as_in_r.gamboost, case) for case in CASES]
    + [(as_in_r.likboost, case) for case in CASES if case.name in LIKELIHOODS],
    ids=lambda value: getattr(value, "name", None) or value.__name__,
)
def test_every_family_finds_the_variable_that_matters(method, case):
    with ignoring_boost_warnings():
        model = method(case.formula(LINEAR), simulated(400), family=case.make(), mstop=10)
        assert mb.stabsel(model, q=1, cutoff=0.8, B=4).probabilities.idxmax() == "bols(x)"
        assert "bols(x)" in mb.deselect(model, 0.2).selected
        assert "bols(x)" in mb.probing(model, max_mstop=10).selected
        result = mb.confint(model, B=4, B_mstop=2, which="x")
    slopes = result.coefficients.xs("x", level="coefficient") if method is as_in_r.gamboost else result.coefficients
    assert (slopes["lower"] <= slopes["upper"]).all() and (slopes["lower"] * slopes["upper"] > 0).any()
    assert np.isfinite(result.table[["lower", "upper"]]).all(axis=None)


@pytest.mark.parametrize("function", [mb.stabsel, mb.confint, mb.deselect, mb.probing])
def test_adaboost_is_refused_by_name(function):
    with pytest.raises(ValueError, match="not AdaBoostResult"):
        function(as_in_r.adaboost("binary ~ x", simulated(), mstop=2))


def test_a_cluster_gets_the_data_once_and_gives_the_same_results(monkeypatch):
    trips, sent, send = [], [], _SharedInput.__reduce__
    monkeypatch.setattr(_SharedInput, "__reduce__", lambda shared_input: sent.append(1) or send(shared_input))

    class Loss:
        """It travels with the data, and counts its trips."""

        def __call__(self, y, f):
            return (y - f) ** 2

        def __reduce__(self):
            trips.append(1)
            return lambda: lambda y, f: (y - f) ** 2, ()

    family = mb.Family(lambda y, f, w: y - f, loss=Loss())
    env = {"cube": lambda x: x**3}
    model = as_in_r.gamboost("real ~ bbs(cube(x)) + z + g", simulated(), family=family, env=env, mstop=20)

    def results(n_jobs):
        with ignoring_boost_warnings():
            return [
                mb.cvrisk(model, n_jobs=n_jobs).risk,
                mb.stabsel(model, q=1, cutoff=0.9, B=15, n_jobs=n_jobs).path,
                mb.confint(model, B=20, B_mstop=3, n_jobs=n_jobs).table,
            ]

    with (
        LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0") as cluster,
        Client(cluster) as client,
        joblib.parallel_config(backend="dask"),
    ):
        remote = results(-1)
        busy = client.run(lambda dask_worker: dask_worker.state.executed_count)
    assert len(busy) == 2 and all(busy.values())
    assert 3 <= len(trips) == len(sent) <= 6  # for 75 resamples; cvrisk may go on in further rounds
    for there, here in zip(remote, results(1), strict=True):
        pd.testing.assert_frame_equal(there, here, check_exact=True)
