"""How often the intervals of `infer` cover, how wide they are, and what they cost."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
import statsmodels.api as sm
from scipy.signal import lfilter
from scipy.special import expit

import mboost_py as mb

from .measure import in_new_process, in_r, timed
from .simulate import curves

SAMPLES = 1000
NAMED, OTHERS = [2, 5, 8], {1: 0.5, 3: -0.5, 6: 0.25}  # the named columns have slopes of 0, a small and a large size


@dataclass(frozen=True)
class Design:
    rows: int
    columns: int
    kind: str = "Gaussian"
    correlation: float = 0.5
    large: float = 1.0

    @property
    def slopes(self):
        slopes = np.zeros(self.columns)
        slopes[[*NAMED, *OTHERS]] = 0, 0.2, 1, *OTHERS.values()
        return self.large * slopes

    def sample(self, rng):
        n, r, cluster = self.rows, self.correlation, np.arange(self.rows) // 8
        z = rng.normal(size=(n, self.columns + 20))
        if self.kind == "clustered":
            z = (z + rng.normal(size=z.shape)[cluster]) / np.sqrt(2)
        x = lfilter([np.sqrt(1 - r**2)], [1, -r], z)[:, 20:]
        f, noise = x @ self.slopes, rng.normal(size=n)
        y = {
            "Gaussian": f + noise,
            "clustered": f + noise + rng.normal(size=n)[cluster],
            "unequal": f + noise * np.sqrt((x[:, NAMED] ** 2).mean(axis=1)),
            "Binomial": rng.binomial(1, expit(f)),
            "Poisson": rng.poisson(np.exp(f)),
            "CoxPH": rng.exponential(np.exp(-f)),
        }[self.kind]
        return x, y, cluster if self.kind == "clustered" else None

    def intervals(self, seed):
        """Ours, and the widths of the fit on the true terms, the named ones and their neighbours."""
        rng = np.random.default_rng(seed)
        x, y, groups = self.sample(rng)
        data = {f"x{j}": column for j, column in enumerate(x.T)} | {"y": y}
        known = sorted({*OTHERS, *(j + k for j in NAMED for k in (-1, 0, 1))})
        if self.kind == "CoxPH":
            end = rng.exponential(3, self.rows)
            data |= {"y": np.minimum(y, end), "event": y < end}
            oracle = sm.PHReg(data["y"], x[:, known], data["event"]).fit()
        elif self.kind in ("Binomial", "Poisson"):
            oracle = sm.GLM(y, sm.add_constant(x[:, known], False), getattr(sm.families, self.kind)()).fit()
        else:
            robust = {"cov_type": "HC3"} if groups is None else {"cov_type": "cluster", "cov_kwds": {"groups": groups}}
            oracle = sm.OLS(y, sm.add_constant(x[:, known], False)).fit(**robust)
        family = self.kind if self.kind[0].isupper() else "Gaussian"
        formula = "Surv(y, event) ~ ." if self.kind == "CoxPH" else "y ~ ."
        steps = {"mstop": "cv", "folds": 5} if family == "Gaussian" else {"mstop": 100}
        model = mb.glmboost(formula, data, family=family, groups=groups, n_jobs=1, **steps)
        table = mb.infer(model, [f"x{j}" for j in NAMED], n_jobs=1).table
        return table["lower"], table["upper"], 2 * 1.96 * oracle.bse[[known.index(j) for j in NAMED]]


def slopes(design, samples=SAMPLES):
    lower, upper, oracle = np.array([design.intervals(seed) for seed in range(samples)]).swapaxes(0, 1)
    truth = design.slopes[NAMED]
    covered, width = ((lower < truth) & (truth < upper)).mean(axis=0), (upper - lower).mean() / oracle.mean()
    return f"slopes of 0, small, large are covered in {covered.round(3)}; {width:.2f} times the ideal width"


SHAPES = {"a": lambda x: np.sin(np.pi * x), "b": lambda x: x**2, "c": lambda x: x / 2, "d": lambda x: 0 * x}


def curved(n, family, seed):
    rng = np.random.default_rng(seed)
    data = pd.DataFrame(rng.uniform(-1, 1, (n, 4)), columns=list(SHAPES))
    f = sum(shape(data[name]) for name, shape in SHAPES.items())
    return data.assign(y=f + rng.normal(size=n) if family == "Gaussian" else rng.binomial(1, expit(f)))


def bands(n, family, samples=SAMPLES):
    pointwise, whole, false = [], [], []
    for seed in range(samples):
        data = curved(n, family, seed)
        result = mb.infer(mb.gamboost("y ~ .", data, family=family, n_jobs=1), list(SHAPES), n_jobs=1)
        false.append(result.tests["p_value"]["bbs(d)"] < 0.05)
        for name in "abc":
            band = result.curve(name, n=40)
            truth = SHAPES[name](band[name]) - SHAPES[name](data[name]).mean()
            pointwise.append(truth.between(band["lower"], band["upper"]).mean())
            whole.append(truth.between(band["lower_all"], band["upper_all"]).all())
    pointwise, whole = (np.reshape(each, (-1, 3)).mean(axis=0).round(3) for each in (pointwise, whole))
    return f"a sine, a parabola, a line: pointwise {pointwise}, whole {whole}; noise significant: {np.mean(false):.3f}"


def cost():
    data = curves(20_000, 10)
    tuning, model = timed(lambda: mb.gamboost("y ~ .", data, mstop="cv", n_jobs=1), 1)
    ours = timed(lambda: mb.infer(model, ["x0", "x1"], n_jobs=1))[0]
    _, megabytes, seconds = in_new_process(
        "import mboost_py as mb; from benchmarks.inference import curves, timed\n"
        "model = mb.gamboost('y ~ .', curves(100_000, 20), n_jobs=1)\n"
        "print(timed(lambda: len(mb.infer(model, n_jobs=1).curve('x0')), repeats=1)[0])"
    )
    smooths = " + ".join(f"s(x{j}, bs = 'ps', k = 24)" for j in range(10))
    theirs = in_r(f"gam(y ~ {smooths}, data = d, method = 'REML')$sig2", data, package="mgcv")[0]
    return (
        f"20,000 rows and 10 splines: {ours:.2f} s, or {ours / tuning:.2f} tuned fits; mgcv {theirs:.1f} s. "
        f"100,000 rows and 20 splines: {seconds:.1f} s, {megabytes:.0f} MB"
    )


DESIGNS = {
    "few columns": Design(200, 10),
    "500 columns": Design(200, 500, correlation=0.7),
    "logistic slopes": Design(500, 50, "Binomial"),
    "Poisson slopes": Design(300, 30, "Poisson", large=0.5),
    "Cox slopes": Design(300, 30, "CoxPH"),
    "clustered rows": Design(400, 10, "clustered"),
    "unequal variances": Design(200, 10, "unequal"),
}
INFERENCE = {name: partial(slopes, design) for name, design in DESIGNS.items()} | {
    "Gaussian bands": partial(bands, 300, "Gaussian"),
    "logistic bands": partial(bands, 800, "Binomial"),
    "inference cost": cost,
}
