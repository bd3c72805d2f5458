"""Seeded simulations: what each method selects, and how often the intervals cover the truth."""

import numpy as np
import pandas as pd
from scipy.special import expit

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
        model = mb.glmboost(x, y, mstop="cv", nu=0.1, folds="kfold", seed=rng)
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


def _logistic(rng, f):
    return rng.random(len(f)) < expit(f)


def _times(rng, f):
    """A third are censored. The slopes of the log time are minus those of the log hazard."""
    time, end = rng.exponential(np.exp(-f)), rng.exponential(2, len(f))
    return {"y": np.minimum(time, end), "event": time < end}


def _classes(rng, f):
    return pd.Categorical(np.digitize(f + rng.logistic(size=len(f)), [-1, 0, 1]), ordered=True)


# The family, the rows, the response for a predictor, and what multiplies that to give the model's.
RESPONSES = {
    "Gaussian": (mb.Gaussian(), 200, lambda rng, f: {"y": f + rng.normal(size=len(f))}, 1),
    "logistic": (mb.Binomial(), 400, lambda rng, f: {"y": _logistic(rng, f)}, 1),
    "Poisson": (mb.Poisson(), 200, lambda rng, f: {"y": rng.poisson(np.exp(f))}, 1),
    "Cox": (mb.CoxPH(), 300, _times, 1),
    "Weibull": (mb.Weibull(), 300, _times, -1),
    "median": (mb.Laplace(), 200, lambda rng, f: {"y": f + rng.standard_t(3, len(f))}, 1),
    "quantile 0.9": (mb.QuantReg(0.9), 400, lambda rng, f: {"y": f + rng.normal(size=len(f))}, 1),
    "ordinal": (mb.PropOdds(), 300, lambda rng, f: {"y": _classes(rng, f)}, 1),
    "location and scale": (mb.GaussianLSS(), 300, lambda rng, f: {"y": f + rng.normal(size=len(f))}, 1),
}
SLOPES = np.r_[1, 0.2, 0.2, 0.2, 0.2, 0.05, np.zeros(4)]


def _covered(name, rng):
    """The limits do not depend on where the model stopped, nor on B, so both are small."""
    family, n, response, sign = RESPONSES[name]
    linear, additive = (mb.glmboostLSS, mb.gamboostLSS) if "scale" in name else (mb.glmboost, mb.gamboost)
    data, options = pd.DataFrame(normal_columns(rng, n, 10, 0.5)).add_prefix("x"), {"family": family, "mstop": 20}
    left = "Surv(y, event)" if response is _times else "y"
    table = mb.confint(linear(f"{left} ~ .", data.assign(**response(rng, data @ SLOPES)), **options), B=2).table
    table = table[~table.index.duplicated()].loc[list(data)]  # of the first parameter
    covered = (table["lower"] <= sign * SLOPES) & (sign * SLOPES <= table["upper"])
    shares = {f"slope {slope:g}": covered[slope == SLOPES].mean() for slope in np.unique(SLOPES)}
    grid, curve = pd.DataFrame({"x0": np.linspace(-1.5, 1.5, 31)}), np.sin(2 * data.x0)
    model = additive(f"{left} ~ x0 + x1 + x2", data.assign(**response(rng, curve)), **options)
    try:
        band = mb.confint(model).partial_effect("x0", grid)[:31]
    except mb.DataError:  # an unshrunken scale can collapse on one row
        return shares | {"curves refused": 1}
    truth = sign * (np.sin(2 * grid.x0) - curve.mean())
    return shares | {"sin(2x)": truth.between(band["lower"], band["upper"]).mean(), "curves refused": 0}


def coverage():
    """Of confint's 95% intervals, with ten columns whose neighbours are correlated at 0.5."""
    shares = {
        name: pd.DataFrame([_covered(name, np.random.default_rng(seed)) for seed in range(REPETITIONS)]).mean()
        for name in RESPONSES
    }
    return f"\n{pd.DataFrame(shares).T.round(3).to_string()}"


SIMULATIONS = {"selection": selections, "coverage": coverage}
