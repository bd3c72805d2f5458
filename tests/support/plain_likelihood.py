"""Likelihood-based boosting as the papers have it: n x n matrices, and every candidate tried at every step."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.optimize import brentq
from scipy.special import expit, xlogy
from scipy.stats import norm

from . import risk_sets
from .plain import Term


def mixed_data(n=120, seed=0):
    """Survival data with further covariates, and a response for each GLM."""
    data, rng = risk_sets.survival_data(n, seed), np.random.default_rng([seed, 1])
    data = data.assign(a=rng.normal(5, 3, n), b=rng.uniform(-2, 2, n), c=rng.normal(1, 0.5, n))
    data = data.assign(h=rng.choice(list("pqr"), n), o=rng.normal(0, 0.2, n))
    eta = 0.5 * data.x + 0.6 * np.sin(2 * data.b) + 0.1 * (data.a - 5) + 0.5 * (data.h == "q")
    counts, classes = rng.poisson(np.exp(eta + 0.5)), rng.binomial(1, expit(eta))
    return data.assign(y=eta + rng.normal(0, 0.5, n), count=counts, yes=classes, size=rng.gamma(5, np.exp(eta) / 5))


def dummies(factor):
    return pd.get_dummies(factor, drop_first=True).to_numpy(float)


def _binomial(y, mu):
    return -2 * (xlogy(y, mu) + xlogy(1 - y, 1 - mu))


GLMS = {  # the mean, its slope, the variance and the deviance
    "gaussian": (lambda f: f, np.ones_like, np.ones_like, lambda y, mu: (y - mu) ** 2),
    "binomial": (expit, lambda f: expit(f) * expit(-f), lambda mu: mu * (1 - mu), _binomial),
    "probit": (norm.cdf, norm.pdf, lambda mu: mu * (1 - mu), _binomial),
    "poisson": (np.exp, np.exp, lambda mu: mu, lambda y, mu: 2 * (xlogy(y, y / mu) - y + mu)),
    "gamma": (np.exp, np.exp, np.square, lambda y, mu: 2 * (y / mu - 1 - np.log(y / mu))),
}


class Glm:
    def __init__(self, name, y, w):
        self.mean, self.slope, self.variance, self.unit = GLMS[name]
        self.y, self.w = np.asarray(y, float), w

    def deviance(self, f):
        return self.w @ self.unit(self.y, self.mean(f))

    def v(self, f):
        return self.slope(f) ** 2 / self.variance(self.mean(f))

    def derivatives(self, f):
        return self.w * self.v(f) * (self.y - self.mean(f)) / self.slope(f), np.diag(self.w * self.v(f))

    def pearson(self, f):
        return self.w @ ((self.y - self.mean(f)) ** 2 / self.variance(self.mean(f)))


class Cox:
    def __init__(self, data, w, **options):
        self.u, counts = map(np.array, zip(*risk_sets.terms(data, w, efron=True, **options), strict=True))
        self.counts, self.events, self.w = counts * w, w * (data["status"] == 1).to_numpy(), w

    def deviance(self, f):
        return 2 * (self.u @ np.log(self.counts @ np.exp(f)) - self.events @ f)

    def derivatives(self, f):
        shares = self.counts * np.exp(f) / (self.counts @ np.exp(f))[:, None]
        return self.events - self.u @ shares, np.diag(self.u @ shares) - shares.T * self.u @ shares


class Boosted(NamedTuple):
    selected: list
    f: np.ndarray  # by step and row
    deviance: np.ndarray
    df: np.ndarray
    maps: dict  # from the working response to each term's fit; the unpenalised block is -1


def linear(x):
    return Term(np.asarray(x, float).reshape(len(x), -1))


def _candidate(term, likelihood, information, nu, penalty, standardize):
    x, w, cox = term.x, likelihood.w, isinstance(likelihood, Cox)
    if term.penalty is None:
        centred = x - w @ x / w.sum()
        x = centred / np.sqrt(w @ centred**2 / (w.sum() - 1)) if standardize else centred if cox else x
        if penalty is None and cox:
            penalty = (1 / nu - 1) * likelihood.events.sum()
        return x, (1 / nu - 1) * x.T @ information @ x if penalty is None else penalty * np.eye(x.shape[1])
    k, df = term.penalty, term.df
    if (cox or penalty is not None) and np.allclose(k.sum(axis=0), 0):
        c = np.vstack([np.eye(len(k) - 1), -np.ones(len(k) - 1)])
        x, k, df = x @ c, c.T @ k @ c, df - 1
        x = x - cox * (w @ x) / w.sum()
    if penalty is not None:
        return x, penalty * k
    first = x.T @ information @ x

    def excess(log_lambda):
        s = np.linalg.solve(first + np.exp(log_lambda) * k, first)
        return np.trace(2 * s - s @ s) - df

    return x, (1 / nu - 1) * first + np.exp(brentq(excess, -10, 18, xtol=1e-13)) / nu * k


def boost(likelihood, terms, mstop, criterion, mandatory=None, offset=0, nu=0.1, penalty=None, standardize=True):
    w, cox, n = likelihood.w, isinstance(likelihood, Cox), len(likelihood.w)
    z = np.empty((n, 0)) if mandatory is None else mandatory - w @ mandatory / w.sum()
    z = z if cox else np.column_stack([np.ones(n), z])
    hat, maps = np.zeros((n, n)), {}

    def newton(f, x, p):
        score, information = likelihood.derivatives(f)
        u, information = x.T @ score, x.T @ information @ x
        return u, information, np.linalg.inv(information + p)

    def update(f, j, x, p):
        (u, _, g), before = newton(f, x, p), likelihood.deviance(f)
        while not likelihood.deviance(f + x @ g @ u) <= before + 1e-10 * (1 + abs(before)):
            g = g / 2
        if not cox:
            change = x @ g @ (x.T * w) @ (np.eye(n) - hat)
            maps[j] = maps.get(j, 0) + change
            hat[:] += likelihood.v(f)[:, None] * change
        return f + x @ g @ u

    def merit(f, x, p):
        u, information, g = newton(f, x, p)
        if criterion == "deviance":
            return -likelihood.deviance(f + x @ g @ u)
        return u @ (g if criterion == "pscore" else np.linalg.pinv(information, 1e-12, hermitian=True)) @ u

    f = np.zeros(n) + offset
    for _ in range(1 if cox else 40):
        hat[:], maps[-1] = 0, 0
        f = update(f, -1, z, 0)
    information = likelihood.derivatives(f)[1]
    penalties = np.broadcast_to(np.array(penalty, object), len(terms))
    candidates = [
        _candidate(term, likelihood, information, nu, own, standardize)
        for term, own in zip(terms, penalties, strict=True)
    ]
    selected, path, df = [], [f], [hat.trace()]
    for m in range(mstop):
        f = update(f, -1, z, 0) if m else f
        selected.append(int(np.argmax([merit(f, *candidate) for candidate in candidates])))
        f = update(f, selected[-1], *candidates[selected[-1]])
        path.append(f)
        df.append(hat.trace())
    return Boosted(selected, np.array(path), np.array([likelihood.deviance(f) for f in path]), np.array(df), maps)
