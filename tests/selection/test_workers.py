"""joblib's back ends, and the word on how long a resampling will take."""

import sys
import threading
from types import SimpleNamespace

import joblib
import pandas as pd
import pytest

import mboost_py as mb
from mboost_py.resampling import time_estimate
from mboost_py.resampling.workers import Workers
from support import as_in_r
from support.families import simulated
from support.recorded import ignoring_boost_warnings


# Python 3.12 warns of any fork beside other threads, and that is how this back end starts.
@pytest.mark.filterwarnings("ignore:.*use of fork:DeprecationWarning")
@pytest.mark.parametrize("backend", ["multiprocessing", "threading", "sequential"])
def test_every_back_end_gives_the_same_results(backend):
    model = as_in_r.gamboost("real ~ bbs(x) + z + g", simulated(), family=mb.Huber(), mstop=20)  # folds run one by one

    def results(n_jobs):
        with ignoring_boost_warnings():
            return [
                mb.cvrisk(model, n_jobs=n_jobs).risk,
                mb.stabsel(model, q=1, cutoff=0.9, B=5, n_jobs=n_jobs).path,
                mb.confint(model, B=10, B_mstop=2, n_jobs=n_jobs).table,
            ]

    want = results(1)
    with joblib.parallel_config(backend=backend):
        for there, here in zip(results(2), want, strict=True):
            pd.testing.assert_frame_equal(there, here, check_exact=True)


def test_no_number_means_the_configured_one():
    three = threading.Barrier(3, timeout=60)
    with joblib.parallel_config(n_jobs=3):
        places = Workers(None).map(
            lambda shared, on_progress: three.wait(), SimpleNamespace(is_small=False), [()] * 3, 3
        )
    assert sorted(places) == [0, 1, 2]


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=0.0, is_small=True)
    monkeypatch.setattr(time_estimate, "monotonic", lambda: clock.now)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: False)
    return clock


def run(clock, durations, progress=None):
    def task(clock, on_progress, seconds):
        clock.now += seconds

    Workers(-1, progress).map(task, clock, ((seconds,) for seconds in durations), len(durations))


@pytest.mark.parametrize(
    ("durations", "done", "left"),
    [
        ([120] * 25, "1 of 25", "48 minutes"),
        ([30] + [6] * 102, "3 of 103", "10 minutes"),
        ([3600] * 11, "1 of 11", "10 hours"),
    ],
)
def test_a_long_resampling_says_how_long_once(clock, caplog, durations, done, left):
    run(clock, durations)
    (message,) = caplog.messages
    assert f"{done} resamples are done, and the rest will take about {left}." in message


@pytest.mark.parametrize("durations", [[5] * 25, [30] + [0.02] * 1000, [9000]], ids=["short", "compiling", "over"])
def test_nothing_is_said_if_little_is_left(clock, caplog, durations):
    run(clock, durations)
    assert caplog.messages == []


@pytest.mark.parametrize(("progress", "terminal"), [(False, False), (True, False), (None, True)])
def test_nothing_is_said_beside_a_bar_or_against_the_users_wish(clock, caplog, monkeypatch, progress, terminal):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: terminal)
    run(clock, [120] * 25, progress)
    assert caplog.messages == []


def test_jobs_that_run_side_by_side_count_once(clock, caplog):
    estimate = time_estimate.TimeEstimate(25, 8, wanted=True)
    clock.now = 120
    for done in range(1, 9):
        estimate.update(done)
    (message,) = caplog.messages
    assert "8 of 25" in message and "about 6 minutes" in message


def test_a_cluster_of_one_worker_resamples():
    from distributed import Client

    model = as_in_r.gamboost("binary ~ x + z", simulated(), family="binomial", mstop=5)
    settings = {"protocol": "tcp", "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with ignoring_boost_warnings():
        here = mb.cvrisk(model, 3, max_mstop=5).risk
        with Client(processes=False, n_workers=1, threads_per_worker=1, **settings), joblib.parallel_config("dask"):
            pd.testing.assert_frame_equal(mb.cvrisk(model, 3, max_mstop=5).risk, here)
