"""Effects that vary in time, and the test of proportional hazards, on simulated data of known truth."""

from functools import partial

import numpy as np
import pandas as pd

import mboost_py as mb

from .measure import in_new_process

STEP, FORMULA = 0.05, "Surv(time, event) ~ tv(x0) + tv(x1) + bols(x2)"


def fading(t):
    return np.exp(-1.5 * t)


def subjects(n, seed, size=1.0):
    """The slope of x0 fades from `size`, that of x1 is always 0.5, and x2 to x4 have none."""
    rng = np.random.default_rng(seed)
    data = pd.DataFrame(rng.normal(size=(n, 5))).add_prefix("x")
    left, time = rng.exponential(size=n), np.full(n, np.inf)
    for start in np.arange(0, 3, STEP):
        hazard = 0.5 * np.exp(size * fading(start + STEP / 2) * data["x0"].to_numpy() + 0.5 * data["x1"].to_numpy())
        time = np.where(np.isinf(time) & (left < hazard * STEP), start + left / hazard, time)
        left -= hazard * STEP
    end = rng.uniform(1, 3, n)
    return data.assign(time=np.minimum(time, end), event=time < end)


def recovery(n, samples=40):
    errors, varies = [], []
    for seed in range(samples):
        model = mb.gamboost(FORMULA, subjects(n, seed), family="coxph", n_jobs=1)
        curve = model.partial_effect("x0")
        errors.append(np.sqrt(np.mean((curve["effect"] - fading(curve["time"])) ** 2)))
        varies.append("tv(x1)" in model.selected)
    return f"the fading slope is off by {np.mean(errors):.3f}; the constant one varies in {np.mean(varies):.0%}"


def rejections(n, size, samples=400):
    p_values = []
    for seed in range(samples):
        data = subjects(n, seed, size)
        data = data.assign(time=np.ceil(data["time"] * 20), g=data["x3"] // 1.5 % 3, x1=data["x1"].clip(-4, 4))
        model = mb.gamboost("Surv(time, event) ~ bols(x0) + bbs(x1) + factor(g)", data, family="coxph", mstop=1, nu=0.1)
        p_values.append(mb.infer(model, n_jobs=1).proportional_hazards()["p_value"])
    return f"rejected at 5%: {(pd.DataFrame(p_values) < 0.05).mean().round(3).to_dict()}"


def found_by_autoboost(n, size, samples=100, noise=False):
    """How often autoboost lets the effect of x0 vary, and any other. In `noise`, the outcomes are another sample's."""
    first, others = [], []
    for seed in range(samples):
        data = subjects(n, seed, size)
        if noise:
            data[["time", "event"]] = subjects(n, samples + seed, size)[["time", "event"]]
        terms = mb.autoboost("Surv(time, event) ~ .", data, n_jobs=1).terms
        first.append("tv(x0)" in terms)
        others.append(any(name.startswith("tv(") and name != "tv(x0)" for name in terms))
    return f"of {samples} samples, tv(x0) is kept in {sum(first)}, and another tv() in {sum(others)}"


def cost():
    found = []
    for n in (25_000, 100_000):
        _, megabytes, seconds = in_new_process(
            "import mboost_py as mb; from benchmarks.survival import subjects; from benchmarks.measure import timed\n"
            "formula = 'Surv(time, event) ~ tv(x0) + tv(x1) + tv(x2) + tv(x3) + tv(x4)'\n"
            f"data = subjects({n}, 1); mb.gamboost(formula, data[:2000], family='coxph', n_jobs=1)\n"
            "print(timed(lambda: mb.gamboost(formula, data, family='coxph', n_jobs=1).mstop, repeats=1)[0])"
        )
        found.append(f"{n:,} subjects: {seconds:.1f} s, {megabytes:.0f} MB")
    return "; ".join(found)


SURVIVAL = {
    "fading effect": partial(recovery, 1500),
    "proportional hazards, level": partial(rejections, 300, 0.0),
    "proportional hazards, power": partial(rejections, 300, 1.0, 100),
    "autoboost, fading effect": partial(found_by_autoboost, 1000, 1.0),
    "autoboost, proportional hazards": partial(found_by_autoboost, 1000, 0.0),
    "autoboost, survival in noise": partial(found_by_autoboost, 300, 0.0, noise=True),
    "cost of tv()": cost,
}
