"""How often the intervals of contrasts cover the truth of the population, and that of one slope among many columns."""

from functools import partial

import numpy as np
import pandas as pd
from scipy.signal import lfilter
from scipy.special import expit

import mboost_py as mb

SAMPLES, ROWS, TIME = 400, 400, 1.0
X = np.linspace(-1, 1, 2001)  # the population
QUICK = {"mstop": 1, "nu": 0.1, "n_jobs": 1}


def hazards(treated, x):
    return 0.7 * np.exp(x - 0.6 * treated), 0.4 * np.exp(0.3 * treated - 0.5 * x)


def sample(seed, competing):
    rng = np.random.default_rng(seed)
    x = rng.uniform(-1, 1, ROWS)
    treated = 1 * (rng.random(ROWS) < expit(x))
    first, second = (rng.exponential(1 / rate) for rate in hazards(treated, x))
    times = np.array([rng.uniform(0.5, 4, ROWS), first, second if competing else second + np.inf])
    y = rng.binomial(1, expit(treated + 2 * x**2 - 1))
    return pd.DataFrame({"treated": treated, "x": x, "y": y, "time": times.min(axis=0), "status": times.argmin(axis=0)})


def truth(of, treated, competing):
    first, second = hazards(treated, X)
    total = first + second * competing
    failed = -np.expm1(-total * TIME)
    by_row = {"survival": 1 - failed, "rmst": failed / total, "incidence": first / total * failed}
    return (by_row[of] if of in by_row else expit(treated + 2 * X**2 - 1)).mean()


def coverage(family, kinds, samples=SAMPLES):
    covered, is_binary = [], family == "binomial"
    competing = family in ("competingrisks", "finegray")
    for seed in range(samples):
        formula = "y ~ treated + bbs(x)" if is_binary else "Surv(time, status) ~ treated + bols(x)"
        result, row = mb.infer(mb.gamboost(formula, sample(seed, competing), family=family, **QUICK), n_jobs=1), {}
        for of, scale in kinds:
            options = {"time": None if is_binary else TIME, "cause": 1 if of == "incidence" else None}
            got = result.contrast({"treated": 1}, {"treated": 0}, of=of, scale=scale, **options)
            first, second = (truth(of, treated, competing) for treated in (1, 0))
            row[f"{of}, {scale}"] = (
                got["lower"] < (first / second if scale == "ratio" else first - second) < got["upper"]
            )
        covered.append(row)
    return pd.DataFrame(covered).mean().round(3).to_dict()


def small_slope(rows, correlation, samples=1000):
    slopes, covered = np.array([1, 0.2, 1, 0, -1, 0.5]), []
    for seed in range(samples):
        rng = np.random.default_rng(seed)
        x = lfilter([np.sqrt(1 - correlation**2)], [1, -correlation], rng.normal(size=(rows, 320)))[:, 20:]
        model = mb.glmboost(x, x[:, : len(slopes)] @ slopes + rng.normal(size=rows), **QUICK)
        limits = mb.infer(model, "x1", n_jobs=1).table.iloc[0]
        covered.append(limits["lower"] < slopes[1] < limits["upper"])
    return f"covered in {np.mean(covered):.3f}"


CONTRASTS = {
    "contrast of risks": partial(coverage, "binomial", [("response", "difference"), ("response", "ratio")]),
    "contrast of Cox curves": partial(coverage, "coxph", [("survival", "ratio"), ("rmst", "difference")]),
    "contrast of Weibull curves": partial(coverage, "weibull", [("survival", "difference")]),
    "contrast of incidences": partial(coverage, "competingrisks", [("incidence", "difference")], 200),
    "small slope among 300 columns": partial(small_slope, 150, 0.5),
    "small slope among 300 close columns": partial(small_slope, 200, 0.8),
}
