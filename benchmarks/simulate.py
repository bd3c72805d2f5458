"""Seeded data for the benchmarks."""

import numpy as np
import pandas as pd
from scipy.signal import lfilter
from scipy.special import expit, ndtr


def normal_columns(rng, n, p, correlation=0.0):
    """Neighbouring columns have this correlation, and it decays with their distance."""
    x = rng.standard_normal((p, n))
    if correlation:
        x[1:] *= np.sqrt(1 - correlation**2)
        x = lfilter([1], [1, -correlation], x, axis=0)
    return x.T


def curves(n, p, response="gaussian", correlation=0.0, active=5, with_truth=False, seed=1):
    """Uniform columns, of which the first few have smooth effects."""
    rng = np.random.default_rng(seed)
    x, f = normal_columns(rng, n, p, correlation), np.zeros(n)
    shapes = [lambda v: np.sin(2 * v), lambda v: v**2 / 2, lambda v: v, lambda v: -abs(v), lambda v: np.cos(3 * v) / 2]
    for j, column in enumerate(x.T):
        column[:] = 4 * ndtr(column) - 2
        if j < active:
            f += shapes[j % 5](column) * np.sqrt(5 / active)
    return with_response(rng, x, f - f.mean(), response, with_truth)


def slopes(n, p, response="gaussian", correlation=0.0, active=10, with_truth=False, seed=1):
    """Normal columns, of which the first few have slopes from 1 down to 0.2."""
    rng = np.random.default_rng(seed)
    x = normal_columns(rng, n, p, correlation)
    return with_response(
        rng, x, x[:, :active] @ np.linspace(1, 0.2, active) * np.sqrt(10 / active), response, with_truth
    )


def groups(n, levels):
    rng = np.random.default_rng(1)
    g = rng.permutation(n) % levels
    return pd.DataFrame(
        {"g": pd.Categorical(g).rename_categories("g{}".format), "y": rng.normal(size=levels)[g] + rng.normal(size=n)}
    )


def with_response(rng, x, f, kind, with_truth=False):
    data = pd.DataFrame(x, columns=[f"x{j}" for j in range(x.shape[1])], copy=False)
    if kind == "survival":
        failure, end = rng.exponential(np.exp(-f / 2)), rng.exponential(2, len(f))
        data["time"], data["event"] = np.minimum(failure, end), 1 * (failure <= end)
    else:
        data["y"] = 1 * (rng.random(len(f)) < expit(f)) if kind == "binary" else f + rng.normal(size=len(f))
    if with_truth:
        data["truth"] = f / 2 if kind == "survival" else f
    return data
