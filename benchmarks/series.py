"""How well `autoboost` forecasts a series, and whether its held-out loss says so, with and without time=."""

import numpy as np
import pandas as pd
from scipy.signal import lfilter

import mboost_py as mb

WEEK = np.array([0, 0.5, 1, 1, 2, 5, -4])


def _compared(formula, time, series, future, **options):
    """Mean losses over the series, whose last rows are the future. The standard error is that of a ratio of means."""
    lines = []
    for given in (time, None):
        models = [(mb.autoboost(formula, rows[:-future], time=given, n_jobs=1, **options), rows) for rows in series]
        estimate, loss = np.transpose([(one.held_out_loss, one.score(rows[-future:])["loss"]) for one, rows in models])
        ratio = estimate.mean() / loss.mean()
        error = (estimate - ratio * loss).std(ddof=1) / np.sqrt(len(loss)) / loss.mean()
        lines.append(
            f"{'with' if given else 'without'} time, held-out loss {estimate.mean():.2f}, future loss "
            f"{loss.mean():.2f}, ratio {ratio:.2f} ({error:.2f})"
        )
    return f"{len(series)} series: {'; '.join(lines)}"


def autoregressions(memory, count):
    """300 rows and 50 more. The covariate is a series of the same kind, and tells nothing of the response."""
    steps = np.random.default_rng(0).normal(size=(count, 350, 2))
    series = [pd.DataFrame(each, columns=["x", "y"]) for each in lfilter([1], [1, -memory], steps, axis=1)]
    return _compared("y ~ t + x", "t", [rows.assign(t=rows.index) for rows in series], 50, interactions=0)


def seasons(slope, years, count=30):
    """Daily rows for so many years and one more, with a weekly and a yearly pattern, and noise of variance 1."""
    rng, date = np.random.default_rng(0), pd.date_range("2019-03-05", periods=365 * (years + 1))
    year = np.arange(len(date)) / 365.25
    means = [
        slope * year + WEEK[date.day_of_week] + 4 * np.sin(2 * np.pi * (year + rng.random())) for _ in range(count)
    ]
    series = [pd.DataFrame({"date": date, "y": rng.normal(mean)}) for mean in means]
    return _compared("y ~ date", "date", series, 365)


SERIES = {
    "random walks": lambda: autoregressions(1, 300),
    "autoregressions": lambda: autoregressions(0.8, 100),
    "seasons": lambda: seasons(0, 4),
    "seasons and a trend": lambda: seasons(3, 4),
    "seasons and a trend in two years": lambda: seasons(3, 2),
}
