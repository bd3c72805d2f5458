"""How often the intervals of `infer` cover, for each family beyond the generalised linear models."""

from functools import partial

import numpy as np
import pandas as pd
from scipy.special import expit

import mboost_py as mb

SAMPLES, ROWS = 300, 300
SLOPES = np.array([0, 0.2, 0.5])  # of two correlated numbers and an indicator


def predictors(rng):
    a, b = rng.normal(size=(2, ROWS))
    data = pd.DataFrame({"a": a, "b": 0.5 * a + np.sqrt(0.75) * b, "c": rng.binomial(1, 0.3, ROWS)})
    return data, data.to_numpy() @ SLOPES


def censored(rng, time, cause=1):
    end = rng.exponential(3, ROWS)
    return {"time": np.minimum(time, end), "status": cause * (time < end)}


def times(noise, rng, f):
    """Times that are also seen only at visits, or only if they outlast a time of entry."""
    time, gap = np.exp(f + 0.7 * noise(rng)), rng.uniform(0.3, 1, ROWS)
    left = np.minimum(time // gap, 4) * gap
    visits = {"left": left, "right": np.where(time < left + gap, left + gap, np.nan)}
    return censored(rng, time) | visits | {"entry": rng.uniform(-0.3, 0.6, ROWS).clip(0)}


def causes(rng, f):
    time = rng.exponential(np.exp([-f, f]))
    return censored(rng, time.min(axis=0), 1 + time.argmin(axis=0))


def subdistribution(rng, f):
    """The design of Fine & Gray (1999)."""
    share = (1 - rng.uniform(size=ROWS) ** np.exp(-f)) / 0.5
    time = np.where(share < 1, -np.log1p(-share * (share < 1)), rng.exponential(size=ROWS))
    return censored(rng, time, np.where(share < 1, 1, 2))


def ordered(rng, f):
    return {"y": np.digitize(f + rng.logistic(size=ROWS), [-1, 0, 1.5])}


def classes(rng, f):
    return {"y": pd.Categorical((np.array([f, -f, 0 * f]) + rng.gumbel(size=(3, ROWS))).argmax(axis=0))}


def positive_counts(rng, f):
    draws = rng.negative_binomial(2, expit(-f), (100, ROWS))
    return {"y": draws[(draws > 0).argmax(axis=0), np.arange(ROWS)]}


def heavy_tailed(rng, f):
    return {"y": f + rng.standard_t(4, ROWS)}


def skewed(rng, f):
    return {"y": f + rng.gamma(3, 0.6, ROWS)}


def normal(rng, f):
    return {"y": rng.normal(f, np.exp(-f))}


def gamma(rng, f):
    shape = 3 * np.exp(-f)
    return {"y": rng.gamma(shape, np.exp(f) / shape)}


def coverage(family, simulate, response="y", samples=SAMPLES):
    """A second predictor, where there is one, has the opposite slopes."""
    fit, covered = mb.glmboostLSS if hasattr(family, "links") else mb.glmboost, []
    for rng in map(np.random.default_rng, range(samples)):
        data, f = predictors(rng)
        data = data.assign(**simulate(rng, f))
        data = data[data["time"] > data["entry"]] if "entry" in response else data
        model = fit(f"{response} ~ a + b + c", data, family=family, mstop=1, nu=0.1, n_jobs=1)
        table = mb.infer(model, n_jobs=1).table
        covered.append(table.eval("lower < @truth < upper", local_dict={"truth": np.r_[SLOPES, -SLOPES][: len(table)]}))
    shares = np.mean(covered, axis=0)
    return f"slopes of 0, small, large are covered in {shares.round(3)}; all in {shares.mean():.3f}"


NOISES = {
    mb.Weibull: lambda rng: -rng.gumbel(size=ROWS),
    mb.Loglog: lambda rng: rng.logistic(size=ROWS),
    mb.Lognormal: lambda rng: rng.normal(size=ROWS),
}
TIMES = {
    "times": "Surv(time, status)",
    "visits": "Surv(left, right, type = 'interval2')",
    "late entry": "Surv(entry, time, status)",
}
DESIGNS = {
    f"{family.__name__} {kind}": (family(), partial(times, noise), response)
    for family, noise in NOISES.items()
    for kind, response in TIMES.items()
} | {
    "FineGray": (mb.FineGray(), subdistribution, TIMES["times"]),
    "CompetingRisks": (mb.CompetingRisks(), causes, TIMES["times"]),
    "PropOdds": (mb.PropOdds(), ordered),
    "Multinomial": (mb.Multinomial(), classes),
    "Hurdle": (mb.Hurdle(), positive_counts),
    "median": (mb.QuantReg(), heavy_tailed),
    "quantile 0.9": (mb.QuantReg(0.9), skewed),
    "expectile 0.8": (mb.ExpectReg(0.8), skewed),
    "Huber": (mb.Huber(), heavy_tailed),
    "GaussianLSS": (mb.GaussianLSS(), normal),
    "GammaLSS": (mb.GammaLSS(), gamma),
}
FAMILIES = {f"{name} coverage": partial(coverage, *design) for name, design in DESIGNS.items()}
FAMILIES["CompetingRisks coverage"] = partial(coverage, *DESIGNS["CompetingRisks"], samples=1000)
