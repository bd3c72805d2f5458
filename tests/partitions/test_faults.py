"""On a real cluster of two worker processes."""

import os
import time

import dask
import dask.dataframe as dd
import numpy as np
import pytest
from dask.distributed import Client
from numpy.testing import assert_allclose, assert_array_equal

import mboost_py as mb
from mboost_py.partitions.cluster import Cluster
from support import as_in_r
from support.families import simulated

DATA, FORMULA = simulated(2000), "binary ~ x + z + g"


@pytest.fixture(scope="module")
def client():
    with Client(n_workers=2, threads_per_worker=1, dashboard_address="127.0.0.1:0", silence_logs=50) as client:
        yield client


def fit(data=DATA, **arguments):
    return as_in_r.gamboost(FORMULA, dd.from_pandas(data, 6), family=mb.Binomial(), **{"mstop": 12} | arguments)


def at_round_trip(number, action, monkeypatch):
    exchange, made = Cluster.exchange, []

    def counting(self, questions):
        made.append(len(questions))
        if len(made) == number:
            action()
        return exchange(self, questions)

    monkeypatch.setattr(Cluster, "exchange", counting)
    return made


def assert_nothing_is_left(client):
    for _ in range(100):
        if not (left := sum(client.run(lambda dask_worker: len(dask_worker.data)).values())):
            break
        time.sleep(0.05)
    assert left == 0


def test_a_killed_worker_costs_only_time(client, monkeypatch):
    pids = client.run(os.getpid)
    made = at_round_trip(20, lambda: os.kill(min(pids.values()), 9), monkeypatch)
    model, whole = fit(mstop=25), as_in_r.gamboost(FORMULA, DATA, family=mb.Binomial(), mstop=25)
    client.wait_for_workers(2)
    assert len(made) > 20 and client.run(os.getpid) != pids
    assert_array_equal(model.selection_path, whole.selection_path)
    assert_allclose(model.risk, whole.risk, rtol=1e-12)
    assert_nothing_is_left(client)


@pytest.mark.filterwarnings("ignore:Running on a single-machine scheduler")  # older Dask says so
def test_folds_share_their_round_trips_and_the_workers_do_not_matter(client, monkeypatch):
    made = at_round_trip(0, None, monkeypatch)
    with pytest.warns(mb.BoostWarning, match="still falling"):
        model = fit(mstop="cv", folds=4, max_mstop=10)
    assert made.count(4) >= 11
    spread = fit(mstop=10)
    with dask.config.set(scheduler="synchronous"):
        assert_array_equal(fit(mstop=10).risk, spread.risk)
    assert_allclose(spread.risk, model.risk, rtol=1e-13)


@pytest.mark.parametrize("mstop", [12, "cv"])
def test_an_interrupt_leaves_nothing_on_the_workers(client, monkeypatch, mstop):
    def interrupt():
        raise KeyboardInterrupt

    at_round_trip(18, interrupt, monkeypatch)
    with pytest.raises(KeyboardInterrupt) as kept:
        fit(mstop=mstop)
    assert kept.traceback
    assert_nothing_is_left(client)


def test_a_bad_value_is_named_with_its_partition(client):
    with pytest.raises(mb.DataError, match="In partition 3: The column 'z' is infinite"):
        fit(DATA.assign(z=DATA.z.mask(DATA.index == 1100, np.inf)))
    assert_nothing_is_left(client)
    with pytest.raises(mb.DataError, match=r"In partition 3: .*'count'"):
        as_in_r.gamboost(
            "count ~ x",
            dd.from_pandas(DATA.assign(count=DATA["count"].mask(DATA.index == 1100, 2.5)), 6),
            family="NBinomial",
        )
    assert_nothing_is_left(client)
