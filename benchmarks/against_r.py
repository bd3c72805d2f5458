"""CPU time beside R's mboost, stabs and CoxBoost: one thread each, the same data, and the same result."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

import mboost_py as mb

from .measure import Skipped, in_r, timed
from .simulate import curves, groups, slopes

# Wide data goes through R's matrix interface, which is its faster one.
R_COLUMNS = 'as.matrix(d[startsWith(names(d), "x")])'
SURVIVAL = "Surv(time, event) ~ ."


@dataclass(frozen=True)
class Workload:
    data: Callable
    ours: Callable  # of the data, the folds and options for the fit; it returns one number
    theirs: str  # an R expression for that number, in which WEIGHTS stands for the weights
    folds: Callable = lambda n: None
    package: str = "mboost"
    weighted: bool = False

    def run(self):
        data = self.data()
        folds, w = self.folds(len(data)), 1 + np.arange(len(data)) % 3 if self.weighted else None
        options = {"weights": w, "resample": "cases"} if self.weighted else {}  # R's weights count cases
        ours, value = timed(lambda: self.ours(data, folds, n_jobs=1, **options))
        if folds is not None and w is not None:
            folds = folds * w[:, None]  # R's folds replace the weights, where ours multiply them
        expression = self.theirs.replace("WEIGHTS", "rep_len(1:3, nrow(d))" if self.weighted else "NULL")
        try:
            theirs, expected = in_r(expression, data, folds, self.package)
        except Skipped as reason:
            return f"ours {ours:.3f} s; no ratio, since {reason}"
        if not np.isclose(value, expected, rtol=1e-5, atol=0):
            raise AssertionError(f"The results differ: {value} here, and {expected} in R.")
        return f"R {theirs:.1f} s, ours {ours:.3f} s, {theirs / ours:.0f} times as fast, same result"


def additive(data, formula="y ~ .", family="Gaussian", mstop=500):
    """The formula reads the same in both languages."""
    recode = "d$y <- factor(d$y);" * (family == "Binomial")
    call = f"gamboost({formula}, d, weights = WEIGHTS, family = {family}(), control = boost_control({mstop}))"
    return Workload(
        data,
        lambda d, _, **options: mb.gamboost(formula, d, family=family, mstop=mstop, nu=0.1, **options).risk[-1],
        f"{recode} tail(risk({call}), 1)",
    )


def r_linear(mstop):
    settings = f"weights = WEIGHTS, center = is.null(WEIGHTS), control = boost_control({mstop})"
    return f"glmboost(cbind(one = 1, {R_COLUMNS}), d$y, {settings})"


def linear_fit(d, mstop, **options):
    """R's centring ignores the weights and ours does not, so with weights neither side centres."""
    return mb.glmboost("y ~ .", d, mstop=mstop, nu=0.1, center="weights" not in options, **options)


def tuning(data, fit, call, folds):
    def ours(d, folds, **options):
        model = fit(d, **options)
        return mb.cvrisk(model, folds, max_mstop=model.mstop, n_jobs=1).risk.mean().min()

    return Workload(
        data,
        ours,
        f"min(colMeans(cvrisk({call}, folds = folds, papply = lapply)))",
        folds,
    )


def stability(d, folds, **options):
    model = linear_fit(d, 200, **options)
    return (mb.stabsel(model, q=15, pfer=1, folds=folds, max_mstop=200, n_jobs=1).probabilities ** 2).sum()


def with_factors(data):
    return data.assign(**{name: data[name].round().astype(int).astype(str) + "g" for name in data.columns[4:-1:4]})


def uneven(p):
    return "y ~ " + " + ".join(f"bbs(x{j}, knots = 3.9 * (1:20 / 20.5)^2 - 1.95)" for j in range(p))


def additive_variants(name, n, p, response, family):
    usual = additive(lambda: curves(n, p, response), family=family)
    return {
        f"{name}, correlated": replace(usual, data=lambda: curves(n, p, response, correlation=0.9)),
        f"{name}, all active": replace(usual, data=lambda: curves(n, p, response, active=p)),
        f"{name}, weights": replace(usual, weighted=True),
        f"{name}, factors": replace(usual, data=lambda: with_factors(curves(n, p, response))),
        f"{name}, uneven knots": additive(usual.data, uneven(p), family),
    }


def linear_variants(name, n, p, response="gaussian"):
    usual = WORKLOADS[name]
    variants = {
        f"{name}, correlated": replace(usual, data=lambda: slopes(n, p, response, correlation=0.9)),
        f"{name}, many active": replace(usual, data=lambda: slopes(n, p, response, active=100)),
    }
    return variants | ({f"{name}, weights": replace(usual, weighted=True)} if "WEIGHTS" in usual.theirs else {})


WORKLOADS = {
    "additive": additive(lambda: curves(100_000, 20)),
    "logistic": additive(lambda: curves(20_000, 50, "binary"), family="Binomial"),
    "small_cv": tuning(
        lambda: mb.datasets.load("bodyfat"),
        lambda d, **options: mb.gamboost("DEXfat ~ .", d, mstop=200, nu=0.1, **options),
        "gamboost(DEXfat ~ ., d, weights = WEIGHTS, control = boost_control(200))",
        mb.cv,
    ),
    "wide_cv": tuning(
        lambda: slopes(300, 10_000),
        lambda d, **options: linear_fit(d, 500, **options),
        r_linear(500),
        lambda n: mb.cv(n, "kfold"),
    ),
    "stability": Workload(
        lambda: slopes(300, 2_000),
        stability,
        f"sum(stabsel({r_linear(200)}, q = 15, PFER = 1, folds = folds, papply = lapply)$max^2)",
        lambda n: mb.cv(n, "subsampling", 50),
    ),
    "cox": Workload(
        lambda: slopes(2_000, 200, "survival"),
        lambda d, _, **options: mb.glmboost(SURVIVAL, d, family="coxph", mstop=200, nu=0.1, **options).fitted().std(),
        f"sd(fitted(glmboost(survival::{SURVIVAL}, d, family = CoxPH(), control = boost_control(200))))",
    ),
    "coxboost": Workload(
        lambda: slopes(500, 5_000, "survival"),
        lambda d, _, **options: mb.likboost(SURVIVAL, d, family="coxph", mstop=100, nu=0.1, **options).fitted().std(),
        f'sd(predict(CoxBoost(d$time, d$event, {R_COLUMNS}, stepno = 100), type = "lp"))',
        package="CoxBoost",
    ),
    "surface": additive(lambda: curves(100_000, 2), "y ~ bspatial(x0, x1)", mstop=100),
    "random effect": additive(lambda: groups(100_000, 10_000), "y ~ brandom(g)", mstop=100),
}
VARIANTS = {
    **additive_variants("additive", 100_000, 20, "gaussian", "Gaussian"),
    **additive_variants("logistic", 20_000, 50, "binary", "Binomial"),
    "small_cv, weights": replace(WORKLOADS["small_cv"], weighted=True),
    **linear_variants("wide_cv", 300, 10_000),
    **linear_variants("stability", 300, 2_000),
    **linear_variants("cox", 2_000, 200, "survival"),
    **linear_variants("coxboost", 500, 5_000, "survival"),
}


def intervals():
    """R draws its own samples, and fewer of them, so the time per fit is compared and the result is not."""
    formula, data = "DEXfat ~ bbs(age) + bbs(waistcirc) + bbs(hipcirc)", mb.datasets.load("bodyfat")
    model = mb.gamboost(formula, data, mstop=100, nu=0.1)
    ours = timed(lambda: mb.confint(model, B_mstop=25, n_jobs=1).table, repeats=1)[0] / 26_000
    theirs = (
        in_r(
            f"confint(gamboost({formula}, d), B = 20, papply = lapply, cvrisk_options = list(papply = lapply)); 0", data
        )[0]
        / 520
    )
    return f"R {1e3 * theirs:.1f} ms a fit, ours {1e3 * ours:.3f} ms, {theirs / ours:.0f} times as fast"


SPEED = {name: workload.run for name, workload in WORKLOADS.items()} | {"confint": intervals}
GENERALITY = {name: workload.run for name, workload in VARIANTS.items()}
