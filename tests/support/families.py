"""Every family, each with a simulated response that suits it.

Parametrise a test with `each_family`, and call `case.fit()`.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import brentq
from scipy.special import expit, xlogy
from statsmodels.genmod import families as glm

import mboost_py as mb
from mboost_py.families import as_family
from support import as_in_r
from support.frames import simulated_once

LINEAR = "bols(x) + bols(z) + bols(g)"
ADDITIVE = "bbs(x) + bols(z) + bols(g)"


@simulated_once
def simulated(n=120, seed=0):
    """The covariates x, z and g, of which x matters most, and a response of each kind."""
    rng = np.random.default_rng(seed)
    x, z, g = rng.uniform(-1, 1, n), rng.normal(size=n), rng.permutation(n) % 3
    f = 1.5 * x + 0.3 * (g == 1)
    latent, trials = 1.5 * f + rng.logistic(size=n), rng.integers(1, 5, n)
    hits, count = rng.binomial(trials, expit(f)), rng.negative_binomial(2, 2 / (2 + np.exp(1 + f)))
    lifetime, end = np.exp(f) * rng.weibull(1.3, n), rng.exponential(4, n)
    time, event = np.minimum(lifetime, end), (lifetime <= end).astype(int)
    first, second = rng.gamma(1 + rng.negative_binomial(1, 0.15, n), size=(2, n))  # Kibble's correlated gammas
    grade = pd.cut(latent, [-np.inf, -1, 1, np.inf], labels=["low", "middle", "high"])
    return pd.DataFrame(
        {
            "x": x,
            "z": z,
            "g": pd.Categorical.from_codes(g, ["a", "b", "c"]),
            "real": 2 + f + 0.5 * rng.standard_t(5, n),
            "binary": pd.Categorical.from_codes((latent > 0.3).astype(int), ["no", "yes"]),
            "rare": (rng.random(n) < 0.12 * np.exp(f)).astype(int),
            "hits": hits,
            "misses": trials - hits,
            "grade": grade,
            "label": grade.as_unordered(),
            "count": count,
            "visits": count + 1 + rng.geometric(0.4, n) // 4,
            "amount": np.exp(f) * rng.gamma(3, 1 / 3, n),
            "share": first / (first + np.exp(f / 3) * second),
            "entry": time * rng.uniform(0, 0.8, n),
            "time": time,
            "event": event,
            "status": event * rng.choice([1, 2], n, p=[0.75, 0.25]),
            "site": rng.choice(["north", "south"], n),
        }
    )


@dataclass(frozen=True)
class Case:
    name: str
    make: Callable  # a new instance of the family
    response: str
    extra: str = ""  # added to the terms
    gain: float = 1.0  # the family's gradient, over the derivative of its risk
    start: Callable | None = None  # of the data and weights, where the start follows a rule of its own
    unbounded: bool = False  # the loss grows exponentially or faster, or is infinite somewhere

    def formula(self, terms=ADDITIVE):
        return f"{self.response} ~ {terms}{self.extra}"

    def fit(self, data=None, terms=ADDITIVE, **arguments):
        arguments = {"family": self.make(), "mstop": 15} | arguments
        return as_in_r.gamboost(self.formula(terms), simulated() if data is None else data, **arguments)

    def weights(self, n=120):
        """Whole numbers that the family accepts, zeros among them."""
        w = np.random.default_rng(1).choice([0, 1, 1, 2], n)
        return w if as_family(self.make()).resampling == "bootstrap" else np.minimum(w, 1)


def _zero(data, w):
    return 0.0


def _median(data, w):
    return np.median(np.repeat(data.real, w))


def _huber_location(data, w):
    y = np.repeat(data.real, w)
    d = np.median(np.abs(y - np.median(y)))
    return brentq(lambda c: np.clip(y - c, -d, d).sum(), y.min(), y.max(), xtol=1e-15)


def _mean(data, w):
    return np.average(data.real, weights=w)


def _log_mean_visits(data, w):
    return np.log(np.average(data.visits, weights=w))


def _last_log_time(data, w):
    return np.log(data.time[w > 0].max())


def _weibull_location(data, w):
    """The location of the maximum likelihood fit with late entry, which is explicit for a given shape k."""
    time, entry, events = data.time.to_numpy(), data.entry.to_numpy(), w * data.event.to_numpy()

    def score(k):
        change = w @ (xlogy(time**k, time) - xlogy(entry**k, entry)) / (w @ (time**k - entry**k))
        return 1 / k + events @ np.log(time) / events.sum() - change

    k = brentq(score, 0.05, 20, xtol=1e-15)
    return np.log(w @ (time**k - entry**k) / events.sum()) / k


SURV = "Surv(time, event)"
LATE = "Surv(entry, time, event)"
INTERVAL = "Surv(floor(2 * time) / 2, ifelse(event == 1, ceiling(2 * time) / 2, Inf), type = 'interval2')"
CASES = (
    Case("Gaussian", mb.Gaussian, "real", gain=0.5),
    Case("Laplace", mb.Laplace, "real"),
    Case("Huber-adaptive", mb.Huber, "real", start=_huber_location),
    Case("Huber-fixed", lambda: mb.Huber(d=0.8), "real"),
    Case("QuantReg", lambda: mb.QuantReg(tau=0.7), "real", start=_median),
    Case("ExpectReg", lambda: mb.ExpectReg(tau=0.7), "real", start=_mean),
    Case("Binomial", mb.Binomial, "binary", gain=2 / np.log(2)),
    Case("Binomial-glm", lambda: mb.Binomial(type="glm"), "binary"),
    Case("Binomial-probit", lambda: mb.Binomial(link="probit"), "binary"),
    Case("Binomial-cloglog", lambda: mb.Binomial(link="cloglog"), "binary", unbounded=True),
    Case("Binomial-cauchit", lambda: mb.Binomial(link="cauchit"), "binary"),
    Case("Binomial-log", lambda: mb.Binomial(type="glm", link="log"), "rare", unbounded=True),
    Case("Binomial-cbind", mb.Binomial, "cbind(hits, misses)"),
    Case("AdaExp", mb.AdaExp, "binary", unbounded=True),
    Case("AUC", mb.AUC, "binary", start=_zero),
    Case("PropOdds", mb.PropOdds, "grade"),
    Case("Multinomial", mb.Multinomial, "label", start=_zero),
    Case("Poisson", mb.Poisson, "count", unbounded=True),
    Case("NBinomial", mb.NBinomial, "count"),
    Case("Hurdle", mb.Hurdle, "visits", start=_log_mean_visits),
    Case("GammaReg", mb.GammaReg, "amount", unbounded=True),
    Case("RCG", mb.RCG, "share", start=_zero),
    Case("GLM-Tweedie", lambda: glm.Tweedie(var_power=1.5), "count", unbounded=True),
    Case("CoxPH", mb.CoxPH, SURV, start=_zero),
    Case("CoxPH-strata", mb.CoxPH, SURV, " + strata(site)", start=_zero),
    Case("CoxPH-entry", mb.CoxPH, LATE, start=_zero),
    Case("FineGray", lambda: mb.FineGray(cause=1), "Surv(time, status)", start=_zero),
    Case("CompetingRisks", mb.CompetingRisks, "Surv(time, status)", start=_zero),
    Case("Weibull", mb.Weibull, SURV, unbounded=True),
    Case("Loglog", mb.Loglog, SURV),
    Case("Lognormal", mb.Lognormal, SURV),
    Case("Weibull-interval", mb.Weibull, INTERVAL, unbounded=True),
    Case("Weibull-entry", mb.Weibull, LATE, start=_weibull_location, unbounded=True),
    Case("Gehan", mb.Gehan, SURV, start=_last_log_time),
    Case("Cindex", mb.Cindex, SURV, start=_zero),
)
# Squared error, a kink, a smooth loss, several predictors, a nuisance parameter, risk sets and pairs of rows.
ONE_OF_EACH_KIND = ("Gaussian", "QuantReg", "Binomial", "Multinomial", "NBinomial", "CoxPH-strata", "AUC")
each_family = pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
