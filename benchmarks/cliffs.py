"""Calls whose cost could jump, or outgrow the job. Each gives a ratio of two times."""

import numpy as np
import pandas as pd

import mboost_py as mb

from .measure import timed
from .simulate import curves


def ratio(job, small, large):
    (low, _), (high, _) = (timed(job(size), 2) for size in (small, large))
    return high / low


def responses(n, p=20):
    data, rng = curves(n, p), np.random.default_rng(1)
    mean = np.exp(data["y"] / 4)
    more = {"hit": data["y"] > 0, "count": rng.poisson(rng.gamma(5, mean / 5)), "amount": rng.gamma(3, mean / 3)}
    return data.assign(**more, time=rng.exponential(1 / mean), event=rng.random(n) < 0.7), " + ".join(data.columns[:p])


LOSSES = {"Binomial": "hit", "Poisson": "count", "NBinomial": "count", "GammaReg": "amount", "QuantReg": "y"}


def losses():
    data, terms = responses(20_000, 50)
    seconds = {
        name: timed(lambda: mb.gamboost(f"{y} ~ {terms}", data, family=name, mstop=500, nu=0.1, n_jobs=1), 1)[0]  # noqa: B023
        for name, y in LOSSES.items()
    }
    return (
        ", ".join(f"{name} {each / seconds['Binomial']:.1f}" for name, each in seconds.items())
        + " times the logistic fit"
    )


def searched_steps():
    data, terms = responses(5000, 10)

    def cost(name, y):
        return ratio(lambda nu: lambda: mb.gamboost(f"{y} ~ {terms}", data, family=name, nu=nu, mstop=300), 0.1, "auto")

    return (
        ", ".join(f"{name} {cost(name, y):.1f}" for name, y in ({"Gaussian": "y"} | LOSSES).items()) + " times nu=0.1"
    )


def wide_learner():
    data, terms = responses(50_000, 8)
    fit = lambda k: lambda: mb.gamboost(f"y ~ {terms} + bspatial(x0, x1, knots = {k})", data, mstop=1000, nu=0.1)  # noqa: E731
    return f"8 knots take {ratio(fit, 7, 8):.2f} times as long as 7"


def going_on():
    data, terms = responses(20_000)
    whole, model = timed(lambda: mb.gamboost(f"hit ~ {terms}", data, family="Binomial", mstop=1000, nu=0.1), 1)
    return f"100 more steps take {timed(lambda: model[1100])[0] / whole:.2f} of the first 1,000"


def cox_splines():
    data, terms = responses(2000, 8)
    formula = "Surv(time, event) ~ " + " + ".join(f"bbs({name})" for name in terms.split(" + "))
    seconds, model = timed(lambda: mb.likboost(formula, data, family="CoxPH", mstop="cv", nu=0.1, n_jobs=1), 1)
    return f"{seconds:.1f} s to try {model.cv.risk.shape[1] - 1} steps"


def grouped(n, levels):
    rng = np.random.default_rng(0)
    g, z = rng.permutation(n) % levels, rng.normal(size=n)
    y = z + rng.normal(size=levels)[g] + rng.normal(size=n)
    return pd.DataFrame(
        {"g": pd.Categorical(g.astype(str)), "z": z, "y": y, "time": rng.exponential(np.exp(-z)), "event": 1}
    )


def fitting(formula, rows=20):
    def job(levels):
        data = grouped(rows * levels, levels)
        return lambda: mb.gamboost(formula, data, mstop=20, nu=0.1, n_jobs=1)

    return job


def using(formula, call, rows=4, **arguments):
    def job(levels):
        data = grouped(rows * levels, levels)
        model = mb.gamboost(formula, data, mstop=10, nu=0.1, n_jobs=1, **arguments)
        return lambda: call(model, data)

    return job


def named_coefficients(p):
    rng = np.random.default_rng(0)
    model = mb.glmboost(rng.normal(size=(50, p)), rng.normal(size=50), mstop=100, nu=0.1)
    return lambda: model.coef(model.terms)


GROWTH = {
    "predict with brandom": (using("y ~ brandom(g)", lambda model, data: model.predict(data)), 15_000),
    "explain with brandom": (using("y ~ (1 | g)", lambda model, data: model.explain(data)), 5000),
    "effects_table": (using("y ~ (1 | g)", lambda model, data: model.effects_table()), 2000),
    "survival in strata": (
        using("Surv(time, event) ~ z + strata(g)", lambda model, data: model.survival(times=[0.1]), 10, family="CoxPH"),
        1000,
    ),
    "coef by name": (named_coefficients, 1000),
    "bols(g)": (fitting("y ~ bols(g)"), 200),
    "brandom %X% bols": (fitting("y ~ brandom(g) %X% bols(z)"), 150),
    "(z | g)": (fitting("y ~ (z | g)"), 2000),
    "aic with brandom": (using("y ~ brandom(g)", lambda model, data: model.aic(), 20), 200),
}


def growth():
    return "ten times the size: " + "; ".join(
        f"{name} {ratio(job, n, 10 * n):.1f}" for name, (job, n) in GROWTH.items()
    )


CLIFFS = {
    "other losses": losses,
    "searched steps": searched_steps,
    "wide learner": wide_learner,
    "going on": going_on,
    "Cox splines": cox_splines,
    "outgrowing": growth,
}
