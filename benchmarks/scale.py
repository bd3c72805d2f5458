"""How time and memory grow with the data, what a second core gains, and what a new process costs."""

import statistics
import tempfile
import tracemalloc
from functools import partial
from timeit import timeit

import numpy as np
from scipy import sparse

import mboost_py as mb

from .measure import in_new_process, timed
from .simulate import curves, slopes

FAMILIES = {"gaussian": "Gaussian", "binary": "Binomial"}
FIRST_FIT = "import mboost_py as mb; mb.gamboost('DEXfat ~ .', mb.datasets.load('bodyfat'), mstop=100, nu=0.1)"


def rows(response, sizes, mstop):
    """Each size in a process of its own, whose peak of memory includes the libraries and the user's frame."""
    lines = []
    for n in sizes:
        _, megabytes, seconds = in_new_process(
            "import mboost_py as mb; from benchmarks.scale import curves, timed\n"
            f"data = curves({n}, 20, {response!r})\n"
            f"settings = dict(family={FAMILIES[response]!r}, mstop={mstop}, nu=0.1, n_jobs=1)\n"
            "print(timed(lambda: mb.gamboost('y ~ .', data, **settings).mstop, repeats=1)[0])"
        )
        lines.append(f"{n:,} rows {seconds:.2f} s, {megabytes:.0f} MB")
    return "; ".join(lines)


def growth():
    lines = []
    for name, method, make, n, p in (
        ("splines", mb.gamboost, curves, 20_000, 20),
        ("columns", mb.glmboost, slopes, 300, 2_000),
    ):
        for response, family in FAMILIES.items():
            base, wider, longer = (
                _seconds(method, make(n, columns, response), family=family, mstop=steps, nu=0.1)
                for columns, steps in ((p, 100), (10 * p, 100), (p, 1000))
            )
            lines.append(
                f"\n  {name}, {family}: {wider / base:.1f} times as long with 10 times the terms, "
                f"{longer / base:.1f} with 10 times the steps"
            )
    return "".join(lines)


def prediction():
    data = curves(1_000_000, 20)
    model = mb.gamboost("y ~ .", data[:50_000], mstop=500, nu=0.1)
    return f"{_extra_megabytes(lambda: model.predict(data)):.0f} MB at the peak, for an answer of 8 MB"


def sparse_columns():
    rng = np.random.default_rng(1)
    x = sparse.random_array((100_000, 50_000), density=1e-3, format="csr", random_state=rng)
    y = x[:, :10].sum(axis=1) + 0.1 * rng.normal(size=100_000)
    fit = partial(mb.glmboost, x, y, mstop=100, nu=0.1)
    seconds, megabytes = timed(fit)[0], _extra_megabytes(fit)
    return f"100,000 x 50,000 with 5,000,000 values: {seconds:.2f} s, {megabytes:.0f} MB (dense, it has 40,000 MB)"


def cores():
    model, binary = mb.gamboost("y ~ .", curves(100_000, 20), mstop=500, nu=0.1), curves(1_000_000, 20, "binary")
    jobs = {
        "cvrisk": lambda n_jobs: mb.cvrisk(model, max_mstop=500, n_jobs=n_jobs).risk,
        "one logistic fit": lambda n_jobs: (
            mb.gamboost("y ~ .", binary, family="binomial", mstop=200, nu=0.1, n_jobs=n_jobs).risk
        ),
    }
    lines = []
    for name, job in jobs.items():
        np.testing.assert_array_equal(job(1), job(2))
        # In turns, since a shared machine's speed drifts.
        one, two = np.transpose([[timeit(partial(job, n_jobs), number=1) for n_jobs in (1, 2)] for _ in range(11)])
        low, middle, high = np.percentile(one / two, [0, 50, 100])
        lines.append(
            f"{name} {np.median(one):.2f} s on one, {middle:.2f} times as fast on two ({low:.2f} to {high:.2f})"
        )
    return "; ".join(lines)


def first_fit():
    with tempfile.TemporaryDirectory() as cache:
        caches = _caches(cache, cache)
        in_new_process("import mboost_py", **caches)
        cold = in_new_process(FIRST_FIT, **caches)[0]
        scripts = (FIRST_FIT, "import numpy, pandas, scipy.linalg, numba")
        runs = [[in_new_process(script, **caches)[0] for script in scripts] for _ in range(15)]
    warm, ratio = statistics.median(ours for ours, _ in runs), statistics.median(ours / bare for ours, bare in runs)
    return f"{warm:.2f} s, {ratio:.2f} times the bare imports; compiling adds {cold - warm:.1f} s once"


def compiling():
    lines = []
    with tempfile.TemporaryDirectory() as folder:
        for method in ("glmboost", "gamboost", "autoboost"):
            script = f"import mboost_py as mb; mb.{method}('DEXfat ~ .', mb.datasets.load('bodyfat'))"
            in_new_process(script, **_caches(f"{folder}/earlier", folder))  # writes the bytecode
            cold, warm = (in_new_process(script, **_caches(f"{folder}/{method}", folder))[0] for _ in range(2))
            lines.append(f"{method} {cold:.1f} s in the first process and {warm:.1f} s in the second")
    return "; ".join(lines)


def _caches(kernels, bytecode):
    """The variables that name these two folders. An installed package has its bytecode, and a checkout may not."""
    return {"NUMBA_CACHE_DIR": kernels, "PYTHONPYCACHEPREFIX": bytecode, "PYTHONDONTWRITEBYTECODE": ""}


def _seconds(method, data, **options):
    return timed(lambda: method("y ~ .", data, n_jobs=1, **options))[0]


def _extra_megabytes(job):
    tracemalloc.start()
    job()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


SCALE = {
    "Gaussian rows": lambda: rows("gaussian", (100_000, 1_000_000, 10_000_000), 500),
    "logistic rows": lambda: rows("binary", (100_000, 1_000_000, 10_000_000), 100),
    "growth": growth,
    "prediction": prediction,
    "sparse": sparse_columns,
    "cores": cores,
    "first fit": first_fit,
    "compiling": compiling,
}
