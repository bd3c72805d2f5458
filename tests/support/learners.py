"""Every kind of learner, on one simulated frame. Parametrise a test with `each_learner`, and call `case.fit()`."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest

import mboost_py as mb
from support import as_in_r
from support.families import simulated
from support.frames import simulated_once

REGIONS = [f"r{i}" for i in range(8)]


class Wave(mb.BaseLearner):
    def __init__(self, period):
        self.period = period

    def fit(self, x, u, w):
        return np.linalg.lstsq(self._columns(x) * np.sqrt(w)[:, None], u * np.sqrt(w), rcond=None)[0]

    def predict(self, x, params):
        return self._columns(x) @ params

    def _columns(self, x):
        angle = 2 * np.pi * x.iloc[:, 0].to_numpy() / self.period
        return np.column_stack([np.sin(angle), np.cos(angle)])


def halved(x):
    return x / 2


ENV = {
    "ring": {name: [REGIONS[i - 1]] for i, name in enumerate(REGIONS)},
    "K": np.diag([0.0, 1, 1, 1]),
    "wave": Wave,
    "halved": halved,
}


@simulated_once
def frame(n=120, seed=0):
    data, rng = simulated(n, seed), np.random.default_rng(seed + 1)
    return data.assign(
        v=rng.uniform(1, 3, n),
        region=pd.Categorical(np.resize(REGIONS, n)),
        dose=pd.Categorical.from_codes(rng.permutation(n) % 5, list("abcde"), ordered=True),
        on=rng.random(n) < 0.6,
        day=pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 900, n), "D"),
    )


@dataclass(frozen=True)
class Case:
    term: str
    df: float | None = None  # None if it is no linear smoother

    def fit(self, data=None, response="real", method=as_in_r.gamboost, **arguments):
        arguments = {"mstop": 12, "env": ENV} | arguments
        return method(f"{response} ~ {self.term}", frame() if data is None else data, **arguments)


CASES = (
    Case("bols(x)", 2),
    Case("bols(x, z, g, df = 2.5)", 2.5),
    Case("bols(dose, df = 2)", 2),
    Case("bols(x, by = g)", 4),
    Case("bols(FP(v), df = 3)", 3),
    Case("bols(poly(halved(x), 2), C(g, Sum), cut(z, 3))", 7),
    Case("brandom(region)", 4),
    Case("brandom(region, by = x, df = 2)", 2),
    Case("bbs(x)", 4),
    Case("bbs(day, df = 3)", 3),
    Case("bbs(log(v), knots = c(0.2, 0.3, 0.9), degree = 4)", 4),
    Case("bbs(x, by = g, df = 6)", 6),
    Case("bbs(x, cyclic = TRUE, df = 3)", 3),
    Case("bbs(x, center = TRUE, df = 1)", 1),
    Case("bbs(x, center = 'spectralDecomp', by = g, df = 1.5)", 1.5),
    Case("bbs(x, z, knots = 4, df = 7)", 7),
    Case("bspatial(x, z, knots = 5)", 6),
    Case("bspatial(x, z, knots = 5, center = TRUE, df = 1)", 1),
    Case("bmrf(region, bnd = ring)", 4),
    Case("bmrf(region, bnd = ring, center = TRUE, df = 2)", 2),
    Case("brad(x, z, knots = 15)", 4),
    Case("buser(cbind(1, x, x^2, x^3), K, df = 2)", 2),
    Case("bbs(x, df = 3) %+% bols(g, intercept = FALSE, df = 1)", 4),
    Case("bbs(x, knots = 5, df = 3) %X% brandom(g, df = 2)", 6),
    Case("bbs(x, knots = 4, df = 3) %O% bols(g, df = 2)", 6),
    Case("bkernel(x, z, v, df = 2)", 2),
    Case("bkernel(x, z, kernel = 'rbf', knots = 20)", 4),
    Case("bsignal(x, z, v, amount, share, s = c(1, 2, 4, 5, 8), knots = 2, df = 3)", 3),
    Case("bbs(x, constraint = 'increasing')"),
    Case("bmono(x, constraint = 'convex', boundary.constraints = TRUE)"),
    Case("bmono(x, type = 'iterative', niter = 100)"),
    Case("bmono(x, z, knots = 3, df = 6, constraint = list('increasing', 'none'))"),
    Case("bmono(dose, df = 3)"),
    Case("brandom(region, corrected = TRUE)", 4),
    Case("btree(x)"),
    Case("btree(x, g, dose, max_depth = 2, by = on)"),
    Case("wave(x, period = 4)"),
)
each_learner = pytest.mark.parametrize("case", CASES, ids=lambda case: case.term)
each_smoother = pytest.mark.parametrize("case", [case for case in CASES if case.df], ids=lambda case: case.term)
