"""The default call beside the fastest tool for the same job. Each side tunes itself in its own way, on one thread."""

import statistics
import time
from dataclasses import dataclass
from functools import partial

import numpy as np

import mboost_py as mb

from .measure import Skipped, in_new_process, in_r, optional, timed
from .simulate import curves, slopes

_NEW = 1000  # rows that are left out, on which the error is measured
_FAMILIES = {"gaussian": "gaussian", "binary": "binomial", "survival": "coxph"}
# The first run of each loads code. mgcv's basis "cs" can shrink a term away, as boosting can.
_IN_R = {
    "bam": ("mgcv", """bam(reformulate(sprintf("s(%s, bs = 'cs')", colnames(x)), "y"), family, d, discrete = TRUE)"""),
    "glmnet": (
        "glmnet",
        'cv.glmnet(x, if (family == "cox") survival::Surv(d$time, d$event) else d$y, family = family)',
    ),
}
_PREDICTIONS = {"bam": "predict(fit, new, discrete = FALSE)", "glmnet": 'predict(fit, new_x, s = "lambda.min")'}


@dataclass(frozen=True)
class Job:
    """The error is the standard deviation of the predictor about the true one, on new rows."""

    function: str
    rival: str
    rows: int
    columns: int
    response: str
    tables: int = 1  # on a small table, both ratios vary much by chance

    def run(self):
        try:
            theirs, ours, errors = np.array([self._on_table(seed) for seed in range(1, self.tables + 1)]).T
        except Skipped as reason:
            return f"no ratio, since {reason}"
        return (
            f"{self.rival} {theirs.mean():.2f} s, ours {ours.mean():.2f} s, {_typical(theirs / ours)} times as fast, "
            f"{_typical(errors)} of its error"
        )

    def _on_table(self, seed):
        """Their seconds, ours, and our error over theirs."""
        make = slopes if self.function == "glmboost" else curves
        data = make(self.rows + _NEW, self.columns, self.response, with_truth=True, seed=seed)
        training, new = data[: self.rows].drop(columns="truth"), data[self.rows :]
        theirs, their_error = _lightgbm(training, new) if self.rival == "LightGBM" else self._in_r(data)
        formula = "Surv(time, event) ~ ." if self.response == "survival" else "y ~ ."
        fit = partial(getattr(mb, self.function), formula, training, family=_FAMILIES[self.response], n_jobs=1)
        ours, model = timed(fit)
        return theirs, ours, np.std(model.predict(new) - new["truth"], ddof=1) / their_error

    def _in_r(self, data):
        package, call = _IN_R[self.rival]
        prepare = f"""
            family <- "{_FAMILIES[self.response].removesuffix("ph")}"; set.seed(1)
            new <- tail(d, {_NEW}); d <- head(d, -{_NEW}); columns <- startsWith(names(d), "x")
            x <- as.matrix(d[columns]); new_x <- as.matrix(new[columns]); invisible({call})
        """
        return in_r(f"fit <- {call}", data, None, package, prepare, f"sd({_PREDICTIONS[self.rival]} - new$truth)")


def _typical(ratios):
    """The geometric mean, with the range if there are several."""
    spread = f" ({ratios.min():.2f} to {ratios.max():.2f})" if len(ratios) > 1 else ""
    return f"{statistics.geometric_mean(ratios):.2f}{spread}"


def _lightgbm(training, new):
    """It stops early on the last fifth of the rows."""
    lgb, cut, x = optional("lightgbm"), len(training) * 4 // 5, training.drop(columns="y")

    def fit():
        train, held_out = (lgb.Dataset(x[rows], training["y"][rows]) for rows in (slice(cut), slice(cut, None)))
        settings = {"objective": "binary", "num_threads": 1, "verbose": -1}
        return lgb.train(settings, train, 5000, [held_out], callbacks=[lgb.early_stopping(20, verbose=False)])

    seconds, model = timed(fit)
    return seconds, np.std(model.predict(new[x.columns], raw_score=True) - new["truth"], ddof=1)


def logistic_fit(data, n_jobs=1):
    return mb.gamboost("y ~ .", data, family="binomial", n_jobs=n_jobs)


def million_rows():
    """Each size has a process of its own, whose peak of memory includes the libraries and the user's frame."""
    script = (
        "from benchmarks.rivals import curves, logistic_fit, timed\n"
        "data = curves({}, 20, 'binary')\n"
        "print(timed(lambda: logistic_fit(data).mstop, repeats=1)[0])"
    )
    (_, _, few), (_, megabytes, many) = (in_new_process(script.format(n)) for n in (100_000, 1_000_000))
    return f"{many:.1f} s and {megabytes:.0f} MB, {many / few:.1f} times as long as 100,000 rows"


def two_threads(pairs=3):
    """By the clock."""
    data = curves(1_000_000, 20, "binary")
    logistic_fit(data[:100_000])

    def seconds(n_jobs):
        began = time.perf_counter()
        logistic_fit(data, n_jobs)
        return time.perf_counter() - began

    ratios = [seconds(1) / seconds(2) for _ in range(pairs)]
    return f"{statistics.median(ratios):.2f} times as fast ({min(ratios):.2f} to {max(ratios):.2f})"


RIVALS = {
    "default small": Job("gamboost", "bam", 500, 8, "gaussian", tables=10).run,
    "default small logistic": Job("gamboost", "bam", 1_000, 8, "binary", tables=10).run,
    "default additive": Job("gamboost", "bam", 100_000, 20, "gaussian").run,
    "default logistic": Job("gamboost", "bam", 50_000, 20, "binary").run,
    "default wide": Job("glmboost", "glmnet", 300, 10_000, "gaussian").run,
    "default wide logistic": Job("glmboost", "glmnet", 500, 2_000, "binary").run,
    "default cox": Job("glmboost", "glmnet", 2_000, 200, "survival").run,
    "default automatic": Job("autoboost", "LightGBM", 100_000, 20, "binary").run,
    "default million rows": million_rows,
    "default on two threads": two_threads,
}
