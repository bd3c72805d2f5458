"""Fits from Parquet files on a local cluster, whose workers have one thread and 1.5 GB each. Times are by the clock."""

import json
import tempfile
import time

import numpy as np
import pandas as pd
from scipy.special import expit

import mboost_py as mb

from .measure import in_new_process, optional

ROWS_IN_A_FILE = 250_000
TERMS = " + ".join(f"x{j}" for j in range(20))
SETTINGS = {"threads_per_worker": 1, "memory_limit": "1.5GB", "dashboard_address": "127.0.0.1:0", "silence_logs": 40}


def write(folder, rows):
    for k in range(rows // ROWS_IN_A_FILE):
        rng = np.random.default_rng(k)
        x = rng.uniform(-2, 2, (20, ROWS_IN_A_FILE))
        f = np.sin(2 * x[0]) + x[1] ** 2 / 2 + x[2] - np.abs(x[3]) + np.cos(3 * x[4]) / 2
        columns = {f"x{j}": column for j, column in enumerate(x)}
        columns |= {"y": f + rng.normal(size=len(f)), "hit": rng.random(len(f)) < expit(f)}
        pd.DataFrame(columns).to_parquet(f"{folder}/{k:04}.parquet", compression=None, use_dictionary=False)


def on_cluster(files, workers, response, arguments):
    """Prints the seconds, and whether the workers are those that it began with."""
    distributed, dd = optional("dask.distributed"), optional("dask.dataframe")
    with distributed.Client(n_workers=workers, **SETTINGS) as client:
        before = set(client.nthreads())
        small, family = (
            dd.read_parquet(files[:2]).sample(frac=0.01, random_state=0),
            arguments.get("family", "Gaussian"),
        )
        mb.gamboost(f"{response} ~ {TERMS}", small, family=family, mstop=2, nu=0.1)  # loads the kernels
        began = time.perf_counter()
        mb.gamboost(f"{response} ~ {TERMS}", dd.read_parquet(files), **arguments)
        print(json.dumps([time.perf_counter() - began, set(client.nthreads()) == before]))


def measured(folder, rows, workers, response, **arguments):
    files = [f"{folder}/{k:04}.parquet" for k in range(rows // ROWS_IN_A_FILE)]
    call = f"on_cluster({files}, {workers}, {response!r}, {arguments})"
    _, megabytes, answers = in_new_process(f"from benchmarks.partitions import on_cluster; {call}")
    return *answers, megabytes


def gaussian():
    with tempfile.TemporaryDirectory() as folder:
        write(folder, 30_000_000)
        large, alone, small, small_alone = (
            measured(folder, n, workers, "y", mstop="cv", nu=0.1, max_mstop=1600)
            for n in (30_000_000, 3_000_000)
            for workers in (2, 1)
        )
    return (
        f"30,000,000 rows, tuned: {large[0]:.0f} s, {'no' if large[1] else 'a'} worker lost, client {large[2]:.0f} MB; "
        f"{large[0] / small[0]:.1f} times 3,000,000 rows. Two workers are {alone[0] / large[0]:.2f} times as fast as "
        f"one, and on 3,000,000 rows {small_alone[0] / small[0]:.2f} times"
    )


def logistic(rows=5_000_000, steps=300):
    with tempfile.TemporaryDirectory() as folder:
        write(folder, rows)
        spread = measured(folder, rows, 2, "hit", family="Binomial", mstop=steps, nu=0.1)[0]
        began = time.perf_counter()
        mb.gamboost(
            f"hit ~ {TERMS}",
            pd.read_parquet(folder, use_threads=False),
            family="Binomial",
            mstop=steps,
            nu=0.1,
            n_jobs=1,
        )
        alone = time.perf_counter() - began
        few = measured(folder, ROWS_IN_A_FILE * 2, 2, "hit", family="Binomial", mstop=steps, nu=0.1)[0]
    return f"{rows:,} rows: {spread:.1f} s on two workers, {alone:.1f} s in memory; 500,000 rows {few:.1f} s"


def raw_table(rows, seed):
    """Five numbers, a factor of 5,000 levels and a response whose noise has a variance of 1. And its true mean."""
    rng = np.random.default_rng(seed)
    x, shop = rng.uniform(-2, 2, (5, rows)), rng.integers(5000, size=rows)
    f = np.sin(2 * x[0]) + x[1] ** 2 / 2 + x[2] * x[3] / 4 + np.random.default_rng(0).normal(0, 0.3, 5000)[shop]
    shops = pd.Categorical.from_codes(shop, [f"shop {k}" for k in range(5000)])
    return pd.DataFrame({f"x{j}": x[j] for j in range(5)} | {"shop": shops, "y": f + rng.normal(size=rows)}), f


def automatic_on_cluster(folder):
    """Prints the seconds, whether no worker was lost, the rows used, and the test loss over that of the truth."""
    distributed, dd = optional("dask.distributed"), optional("dask.dataframe")
    with distributed.Client(n_workers=2, **SETTINGS) as client:
        before, began = set(client.nthreads()), time.perf_counter()
        model = mb.autoboost("y ~ .", dd.read_parquet(folder))
        seconds, kept = time.perf_counter() - began, set(client.nthreads()) == before
    test, truth = raw_table(200_000, 10**6)
    print(json.dumps([seconds, kept, model.nobs, model.score(test)["loss"] / np.mean((test.y - truth) ** 2)]))


def automatic(rows=20_000_000):
    with tempfile.TemporaryDirectory() as folder:
        for k in range(rows // ROWS_IN_A_FILE):
            raw_table(ROWS_IN_A_FILE, k + 1)[0].to_parquet(f"{folder}/{k:04}.parquet", compression=None)
        code = f"from benchmarks.partitions import automatic_on_cluster; automatic_on_cluster({folder!r})"
        _, megabytes, (seconds, kept, used, ratio) = in_new_process(code)
    return (
        f"{used:,} rows: {seconds:.0f} s, {'no' if kept else 'a'} worker lost, client {megabytes:.0f} MB; "
        f"the test loss is {ratio:.4f} times that of the truth"
    )


PARTITIONS = {"Gaussian partitions": gaussian, "logistic partitions": logistic, "autoboost on partitions": automatic}
