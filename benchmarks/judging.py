"""How the scores grow with the rows, and how honest `evaluate` and its intervals are."""

import numpy as np
import pandas as pd

import mboost_py as mb

from .measure import in_new_process, timed

MODELS = {
    "numbers": ("y", mb.Gaussian(), None),
    "classes": ("I(y > 0)", mb.Binomial(), None),
    "survival": ("Surv(time, event)", mb.CoxPH(), [0.5, 1, 2]),
}


def rows(n, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.uniform(-2, 2, n)
    y = x + np.sin(3 * x) + rng.normal(size=n) * (1 + abs(x)) / 2
    return pd.DataFrame({"x": x, "y": y, "time": rng.exponential(np.exp(-x)), "event": rng.random(n) < 0.7})


def scores():
    train, tests, lines = rows(5000), [rows(n, 1) for n in (100_000, 1_000_000)], []
    for name, (response, family, times) in MODELS.items():
        model = mb.glmboost(f"{response} ~ x", train, family=family, mstop=100, nu=0.1)
        small, large = (timed(lambda: model.score(test, times=times))[0] for test in tests)  # noqa: B023
        lines.append(f"{name} {large:.2f} s, {large / small:.1f} times")
    return f"1,000,000 rows against 100,000: {'; '.join(lines)}"


def interval_memory():
    seconds, megabytes, _ = in_new_process(
        "import mboost_py as mb; from benchmarks.judging import rows\n"
        "mb.evaluate(mb.glmboost('y ~ x', rows(100_000), mstop=100, nu=0.1), n_jobs=1).interval(rows(100_000, 1))"
    )
    return f"100,000 training rows and as many new ones: {seconds:.1f} s, {megabytes:.0f} MB"


def coverage(samples=200):
    new, shares = rows(5000, samples), []
    for seed in range(samples):
        limits = mb.evaluate(mb.glmboost("y ~ x", rows(200, seed), mstop=100, nu=0.1), n_jobs=1).interval(new)
        shares.append(new["y"].between(limits["lower"], limits["upper"]).mean())
    return f"90% intervals of a line through 200 curved, uneven rows cover {np.mean(shares):.3f}"


def noise(samples=20):
    rng, found = np.random.default_rng(0), []
    for _ in range(samples):
        model = mb.glmboost(rng.normal(size=(80, 1500)), rng.normal(size=80), mstop="cv", nu=0.1, folds=5, n_jobs=1)
        found.append(mb.evaluate(model, n_jobs=1).pooled["r2"])
    return f"r2 on 80 rows of 1,500 columns: mean {np.mean(found):.3f}, largest of {samples} {max(found):.3f}"


JUDGING = {"scores": scores, "interval memory": interval_memory, "interval coverage": coverage, "noise": noise}
