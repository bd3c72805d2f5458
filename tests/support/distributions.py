"""Every distributional family, with a response for it. Parametrise a test with `each_distribution`."""

from dataclasses import dataclass

import numpy as np
import pytest
from scipy import stats

import mboost_py as mb
from support import as_in_r
from support.families import simulated

LOGISTIC = mb.FamilyLSS(
    {"mu": "identity", "sigma": "log"},
    lambda mu, sigma: stats.logistic(mu, sigma),
    logpdf=lambda y, mu, sigma: -2 * np.log(2 * np.cosh((y - mu) / sigma / 2)) - np.log(sigma),
    name="logistic",
)
GEOMETRIC = mb.FamilyLSS(
    {"p": "logit"}, lambda p: stats.geom(p), logpdf=lambda y, p: stats.geom.logpmf(y, p), name="geometric"
)


@dataclass(frozen=True)
class Case:
    family: object
    response: str

    @property
    def name(self):
        return repr(self.family)

    def fit(self, data=None, terms="bols(x) + bols(g)", function=as_in_r.gamboostLSS, **arguments):
        arguments = {"family": self.family, "mstop": 8, "nu": "auto"} | arguments
        return function(f"{self.response} ~ {terms}", simulated() if data is None else data, **arguments)

    def observed(self, data):
        """The response, and whether it is not censored."""
        if self.response.startswith("Surv"):
            return data["time"].to_numpy(), data["event"].to_numpy() == 1
        y = data["amount"] * (data["count"] > 0) if self.response.startswith("I(") else data[self.response]
        return y.to_numpy(float), np.ones(len(data), bool)


CASES = (
    Case(mb.GaussianLSS(), "real"),
    Case(mb.StudentTLSS(), "real"),
    Case(mb.GammaLSS(), "amount"),
    Case(mb.BetaLSS(), "share"),
    Case(mb.NBinomialLSS(), "count"),
    Case(mb.ZIPoLSS(), "count"),
    Case(mb.ZINBLSS(), "count"),
    Case(mb.ZAGA(), "I(amount * (count > 0))"),
    Case(mb.WeibullLSS(), "Surv(time, event)"),
    Case(mb.LogLogLSS(), "Surv(time, event)"),
    Case(mb.LogNormalLSS(), "Surv(time, event)"),
    Case(mb.BCCG(), "amount"),
    Case(mb.BCCG("log"), "amount"),
    Case(mb.BCT(), "amount"),
    Case(mb.BCT("log"), "amount"),
    Case(LOGISTIC, "real"),
    Case(GEOMETRIC, "visits"),
)
each_distribution = pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
