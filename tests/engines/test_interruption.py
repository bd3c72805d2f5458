"""Ctrl-C reaches Python between short stretches of compiled work, and leaves nothing behind."""

import _thread
import threading
import time

import numpy as np
import pandas as pd
import pytest
from threadpoolctl import threadpool_info

import mboost_py as mb

ENDLESS = 3_000_000  # steps; far more than a test could wait for


def blas_threads():
    return [pool["num_threads"] for pool in threadpool_info()]


@pytest.fixture(scope="module")
def data():
    x = np.random.default_rng(0).normal(size=(400, 3001))
    return pd.DataFrame(x[:, 1:]).add_prefix("x").assign(y=x[:, 0] > 0)


@pytest.mark.parametrize("family", ["gaussian", "binomial"])
@pytest.mark.parametrize("resampled", [False, True])
def test_an_endless_fit_can_be_interrupted(data, family, resampled):
    model = mb.glmboost("y ~ .", data, family=family, mstop=5, nu=1e-4)
    threads = blas_threads()
    threading.Timer(0.3, _thread.interrupt_main).start()
    with pytest.raises(KeyboardInterrupt):
        mb.cvrisk(model, max_mstop=ENDLESS, n_jobs=2) if resampled else model[ENDLESS]
    for _ in range(600):  # worker threads end at their next look at the switch
        if blas_threads()[: len(threads)] == threads:
            break
        time.sleep(0.1)
    assert blas_threads()[: len(threads)] == threads
