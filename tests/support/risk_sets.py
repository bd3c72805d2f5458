"""Partial likelihoods as the textbook has them, with a row of a dense matrix for every term."""

import numpy as np
import pandas as pd
from scipy.special import logsumexp


def survival_data(n=120, seed=0, ties=True):
    """Times with ties, late entry, strata, a competing cause and weights."""
    rng = np.random.default_rng(seed)
    x, z = rng.normal(size=(2, n))
    time = rng.exponential(np.exp(-0.7 * x + 0.3 * z)) + 0.01
    time = np.ceil(time * 8) / 8 if ties else time
    start = np.floor(time * rng.uniform(size=n) * 8) / 8 * (rng.uniform(size=n) < 0.6)
    status = rng.choice(3, n, p=[0.25, 0.55, 0.2])
    columns = {"x": x, "z": z, "time": time, "start": start, "status": status, "event": (status == 1).astype(int)}
    return pd.DataFrame(columns | {"g": rng.choice(list("abc"), n), "w": rng.integers(0, 4, n).astype(float)})


def terms(data, w, *, entry=False, strata=False, competing=False, efron=False):
    """Each term's weight, and how much every row counts in it."""
    time, status = data["time"].to_numpy(), data["status"].to_numpy()
    group = data["g"].to_numpy() if strata else np.zeros(len(data))
    for g in np.unique(group):
        inside = group == g

        def uncensored(t, inside=inside):
            earlier = np.unique(time[inside & (time < t) & (w > 0)])
            return np.prod(
                [1 - w @ (inside & (time == s) & (status == 0)) / (w @ (inside & (time >= s))) for s in earlier]
            )

        for t in np.unique(time[inside & (status == 1) & (w > 0)]):
            dying = inside & (time == t) & (status == 1) & (w > 0)
            counts = (inside & (time >= t) & ((data["start"].to_numpy() < t) | (not entry))).astype(float)
            for i in np.flatnonzero(inside & (status == 2) & (time < t) & competing):
                counts[i] = uncensored(t) / uncensored(time[i])
            for k in range(dying.sum()):
                yield w[dying].mean(), np.where(dying & efron, 1 - k / dying.sum(), counts)


def negative_loglik(data, f, w, **options):
    events = (w * (data["status"] == 1).to_numpy()) @ f
    return sum(u * logsumexp(f, b=w * counts) for u, counts in terms(data, w, **options)) - events
