"""Gradient boosting as the textbook has it: dense matrices, every learner refitted at every step.

It shares no code with the package, and every fast path is held to it.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.interpolate import BSpline
from scipy.optimize import brentq
from scipy.special import expit, gammaln


class Term(NamedTuple):
    x: np.ndarray
    penalty: np.ndarray | None = None
    df: float | None = None


class Loss(NamedTuple):
    loss: object
    ngradient: object
    start: object


LOSSES = {
    "gaussian": Loss(lambda y, f: (y - f) ** 2, lambda y, f: y - f, lambda mean: mean),
    "logit": Loss(lambda y, f: np.logaddexp(0, f) - y * f, lambda y, f: y - expit(f), lambda p: np.log(p / (1 - p))),
    "poisson": Loss(lambda y, f: np.exp(f) - y * f + gammaln(y + 1), lambda y, f: y - np.exp(f), np.log),
}


def spline(x, knots=20, degree=3, differences=2, df=4):
    x = np.asarray(x)
    low, high = x.min(), x.max()
    inner = np.linspace(low, high, knots + 2)[1:-1] if np.ndim(knots) == 0 else np.asarray(knots)
    beyond = np.arange(degree + 1) * (high - low) / (len(inner) + 1)
    basis = BSpline.design_matrix(x, np.r_[low - beyond[::-1], inner, high + beyond], degree).toarray()
    d = np.diff(np.eye(basis.shape[1]), differences, axis=0)
    return Term(basis, d.T @ d, df)


def line(x):
    return Term(np.column_stack([np.ones(len(x)), x]))


def indicators(g, df=None):
    x = pd.get_dummies(g).to_numpy(float)
    return Term(x, np.eye(x.shape[1]), df)


def columns(matrix, w=None):
    """An intercept, and each column centred."""
    matrix = np.asarray(matrix, float)
    return [Term(column[:, None]) for column in (np.ones(len(matrix)), *(matrix - np.average(matrix, 0, w)).T)]


def solution_operator(term, w):
    """The matrix that takes a response to the coefficients of its penalised fit."""
    gram = term.x.T * w @ term.x

    def inverse(log_lambda):
        return np.linalg.inv(gram + np.exp(log_lambda) * term.penalty)

    def excess(log_lambda):
        s = inverse(log_lambda) @ gram
        return np.trace(2 * s - s @ s) - term.df

    return (np.linalg.pinv(gram) if term.df is None else inverse(brentq(excess, -10, 22, xtol=1e-13))) @ (term.x.T * w)


def boost(terms, y, w, loss, mstop, nu=0.1):
    """The selections, the risk at each step, and the last predictor."""
    loss, y, w = LOSSES[loss], np.asarray(y, float), np.asarray(w, float)
    w = w * np.count_nonzero(w) / w.sum()
    operators = [solution_operator(term, w) for term in terms]
    f = np.full(len(y), loss.start(np.average(y, weights=w)))
    selected, risk = [], [w @ loss.loss(y, f)]
    for _ in range(mstop):
        u = loss.ngradient(y, f)
        fits = [term.x @ (operator @ u) for term, operator in zip(terms, operators, strict=True)]
        gains = np.array([w @ (fit * (2 * u - fit)) for fit in fits])
        selected.append(int(np.argmax(gains >= gains.max() * (1 - 1e-11))))
        step = nu * fits[selected[-1]]
        while w @ loss.loss(y, f + step) > risk[-1] * (1 + 1e-10):
            step = step / 2
        f = f + step
        risk.append(w @ loss.loss(y, f))
    return selected, np.array(risk), f
