"""What an update of a distributional model costs, and how that grows with the rows."""

import numpy as np

import mboost_py as mb

from .measure import in_new_process, timed
from .simulate import curves

RESPONSES = {
    "GaussianLSS": "y",
    "StudentTLSS": "y",
    "GammaLSS": "amount",
    "BetaLSS": "share",
    "NBinomialLSS": "count",
    "ZIPoLSS": "count",
    "ZINBLSS": "count",
    "ZAGA": "I(amount * (count > 0))",
    "WeibullLSS": "Surv(amount, count > 0)",
    "LogLogLSS": "Surv(amount, count > 0)",
    "LogNormalLSS": "Surv(amount, count > 0)",
    "BCCG": "amount",
    "BCT": "amount",
}


def spreading(n, p):
    """The spread depends on two of the columns that move the mean, and on one more."""
    data, rng = curves(n, p), np.random.default_rng(2)
    data["y"] += np.exp(0.3 * (data["x0"] - data["x2"] + data["x6"])) * rng.normal(size=n) / 2
    return data


def updates(steps=300):
    data, rng = spreading(20_000, 20), np.random.default_rng(3)
    terms, amount = " + ".join(data.columns[:20]), np.exp(data["y"] / 4)
    data = data.assign(amount=amount, share=amount / (1 + amount), count=rng.poisson(2 * amount), hit=data["y"] > 0)

    def per_step(method, response, family):
        def seconds(mstop):
            return timed(
                lambda: method(f"{response} ~ {terms}", data, family=family, mstop=mstop, nu=0.1, n_jobs=1), 2
            )[0]

        return (seconds(steps + 1) - seconds(1)) / steps

    logistic = per_step(mb.gamboost, "hit", "Binomial")
    ratios = (f"{name} {per_step(mb.gamboostLSS, y, name) / logistic:.1f}" for name, y in RESPONSES.items())
    return f"a logistic step takes {1e6 * logistic:.0f} microseconds; an update, so many steps: {', '.join(ratios)}"


def rows():
    lines = []
    for n in (100_000, 1_000_000):
        _, megabytes, seconds = in_new_process(
            "import mboost_py as mb; from benchmarks.distributional import spreading, timed\n"
            f"data = spreading({n}, 20)\n"
            "terms = [' + '.join(data.columns[k:20:2]) for k in (0, 1)]\n"
            "formulas = {'mu': 'y ~ ' + terms[0], 'sigma': '~ ' + terms[1]}\n"
            "print(timed(lambda: mb.gamboostLSS(formulas, data, mstop=100, nu=0.1, n_jobs=1).mstop, repeats=1)[0])"
        )
        lines.append(f"{n:,} rows {seconds:.2f} s, {megabytes:.0f} MB")
    return "; ".join(lines)


DISTRIBUTIONAL = {"lss updates": updates, "lss rows": rows}
