"""Seeded simulations: what each method selects, and how often the intervals cover the truth."""

import numpy as np
import pandas as pd

import mboost_py as mb

from .simulate import normal_columns

REPETITIONS = 100


def selections():
    """200 rows and 1,000 columns, neighbours correlated at 0.5. Ten have slopes of 1 or -1; the noise has sd 2."""
    counts = []
    for seed in range(REPETITIONS):
        rng = np.random.default_rng(seed)
        x, true = normal_columns(rng, 200, 1000, 0.5), rng.choice(1000, 10, replace=False)
        y = x[:, true] @ rng.choice([-1, 1], 10) + 2 * rng.normal(size=200)
        model = mb.glmboost(x, y, mstop="cv", folds="kfold", seed=rng)
        stable = mb.stabsel(model, q=20, pfer=1, max_mstop=2000, seed=rng)
        chosen = {
            "cross-validation": model,
            f"stabsel (bound {stable.pfer:.2f})": stable,
            "deselect": mb.deselect(model),
            "probing": mb.probing(model, max_mstop=2000, seed=rng),
        }
        for method, result in chosen.items():
            hits = len({f"x{j}" for j in true}.intersection(result.selected))
            counts.append({"method": method, "true": hits, "false": len(result.selected) - hits})
    table = pd.DataFrame(counts).groupby("method", sort=False).agg(["mean", "sem"])
    if table["false", "mean"].iloc[1] > stable.pfer:
        raise AssertionError(f"stabsel exceeds its bound.\n{table}")
    return f"\n{table.round(2)}"


def coverage():
    """200 rows and ten columns, neighbours correlated at 0.5, with noise of sd 1; 95% intervals from 200 samples."""
    truth, rows = np.r_[1, 0.5, 0.25, np.zeros(7)], []
    grid = pd.DataFrame({"x0": np.linspace(-1.5, 1.5, 31)})
    for seed in range(REPETITIONS):
        rng = np.random.default_rng(seed)
        data, noise = pd.DataFrame(normal_columns(rng, 200, 10, 0.5)).add_prefix("x"), rng.normal(size=200)
        options = {"B": 200, "B_mstop": 10, "max_mstop": 300, "seed": rng}
        table = mb.confint(mb.glmboost("y ~ .", data.assign(y=data @ truth + noise)), **options).table.iloc[1:]
        covered = (table["lower"] <= truth) & (truth <= table["upper"])
        rows += [(f"slope of {slope:g}", hit) for slope, hit in zip(truth, covered, strict=True)]

        curved = data.assign(y=np.sin(2 * data.x0) + noise)
        band = mb.confint(mb.gamboost("y ~ x0 + x1 + x2", curved), **options).partial_effect("x0", grid)
        curve = np.sin(2 * grid.x0) - np.sin(2 * data.x0).mean()  # the start takes the mean
        rows.append(("sin(2x), pointwise", curve.between(band["lower"], band["upper"]).mean()))
    return f"\n{pd.DataFrame(rows, columns=['truth', 'coverage']).groupby('truth', sort=False).mean().round(3)}"


SIMULATIONS = {"selection": selections, "coverage": coverage}
