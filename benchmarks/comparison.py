"""How often the paired differences of `compare` cover, and what they cost."""

from functools import partial

import numpy as np
import pandas as pd
from scipy.special import expit

import mboost_py as mb

from .measure import timed

SAMPLES = 300
KINDS = {
    "numbers": ("y", mb.Gaussian()),
    "classes": ("y", mb.Binomial()),
    "survival": ("Surv(y, event)", mb.CoxPH()),
    "clusters": ("y", mb.Gaussian()),
}


def sample(kind, n, rng):
    group = np.arange(n) // 8
    x, z, noise = rng.normal(size=(3, n))
    if kind == "clusters":
        z, noise = (rng.normal(size=(2, n))[:, group] + [z / 2, noise / 2]) / np.sqrt(1.25)
    f = 0.8 * x + 0.5 * z
    rows = pd.DataFrame({"x": x, "z": z, "group": group})
    if kind == "survival":
        time, end = rng.exponential(np.exp(-f)), rng.uniform(0, 4, n)
        return rows.assign(y=np.minimum(time, end), event=time <= end)
    return rows.assign(y=rng.binomial(1, expit(f)) if kind == "classes" else f + noise)


def models(kind, rng):
    (response, family), rows = KINDS[kind], sample(kind, 500, rng)
    terms = {"old": "x", "new": "x + z"}
    return {name: mb.glmboost(f"{response} ~ {x}", rows, family=family, mstop=100, nu=0.1) for name, x in terms.items()}


def coverage(kind, n, samples=SAMPLES):
    """The truth is the difference on a million rows."""
    rng = np.random.default_rng(0)
    pair, population = models(kind, rng), sample(kind, 1_000_000, rng)
    truth, groups = pair["new"].score(population) - pair["old"].score(population), kind == "clusters" and "group"
    covered = []
    for seed in range(samples):
        table = mb.compare(pair, sample(kind, n, rng), groups=groups or None, seed=seed).table.loc["new"]
        covered.append((table.difference_lower <= truth) & (truth <= table.difference_upper))
    return ", ".join(f"{score} {share:.3f}" for score, share in pd.DataFrame(covered).mean().items())


def cost(kind):
    rng = np.random.default_rng(0)
    pair, rows = models(kind, rng), sample(kind, 1_000_000, rng)
    one, both = timed(lambda: pair["new"].score(rows), 1)[0], timed(lambda: mb.compare(pair, rows), 1)[0]
    return f"{both:.2f} s for two models on 1,000,000 rows, which is {both / one:.1f} times the score of one"


COMPARISON = (
    {f"paired {kind}": partial(coverage, kind, 400 if kind == "clusters" else 300) for kind in KINDS}
    | {"paired batches": partial(coverage, "classes", 20_000, 1200)}
    | {f"compare cost, {kind}": partial(cost, kind) for kind in ("numbers", "classes", "survival")}
)
