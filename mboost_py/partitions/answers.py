"""Any model's predictions and scores on the rows of a Dask DataFrame."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from ..data.source import Source
from ..errors import DataError, warn
from ..inspection.judging import AnyFit, Test, sheet_of
from ..inspection.sheets import ClassSheet, NumberSheet, TimeSheet
from ..model.prediction import new_source
from ..model.votes import AdaFit
from .cluster import Cluster


def lazily(method: Callable[..., Any], frame: Any, *arguments: Any) -> Any:
    return frame.map_partitions(_Call(method, arguments), meta=method(frame._meta, *arguments))


class _Call:
    def __init__(self, method: Callable[..., Any], arguments: tuple[Any, ...]) -> None:
        self.method, self.arguments = method, arguments

    def __call__(self, frame: pd.DataFrame) -> Any:
        return self.method(frame, *self.arguments)


def summed_scores(fit: AnyFit, test: Test) -> dict[str, float]:
    """Those that are means over the rows. The AUC and concordance would need all rows in one order."""
    if fit.description.family.risk_is_mean or fit.description.statuses or test.times is not None:
        raise ValueError(
            "Scores that compare rows cannot be taken on partitions. Score a sample: frame.sample(...).compute()."
        )
    if not all(given is None or isinstance(given, str) for given in (test.weights, test.offset)):
        raise ValueError("With a Dask DataFrame, weights and offset are the names of columns.")
    parts = Cluster(test.newdata, None).each(_scored, fit, Test(None, test.weights, test.offset, test.unseen))
    if (table := pd.DataFrame([part for _, part in parts if part])).empty:
        raise DataError("No row has both a response and a prediction. Fill in the missing values.")
    if left := sum(count for count, _ in parts):
        warn(f"Left out {left} rows, which lack the response or a value that is needed.")
    w, cases = table.pop("weight"), table.pop("cases")
    scores = {name: float(np.average(column, weights=w if name == "loss" else cases)) for name, column in table.items()}
    if "rmse" in scores:
        spread = scores.pop("variance") + np.average((table["mean"] - scores.pop("mean")) ** 2, weights=w)
        if not spread:
            warn("r2 is NaN: the response is constant.")
        scores |= {"r2": 1 - scores["rmse"] / (spread or np.nan), "rmse": scores["rmse"] ** 0.5}
    return scores


def _scored(frame: pd.DataFrame, fit: AnyFit, test: Test) -> tuple[int, dict[str, float]]:
    """The number of incomplete rows, and the scores of the others, if any have weight."""
    about = fit.description
    needed = [*about.recipe.columns([about.response, *about.offset.keys]), test.weights, test.offset]
    needed += [] if about.keeps_gaps or isinstance(fit, AdaFit) else about.columns_of(fit.active)
    gaps = new_source(frame, about).read({name for name in needed if isinstance(name, str) and name in frame}).gaps
    rows = frame[~np.any([np.zeros(len(frame), bool), *gaps.values()], axis=0)]
    if rows.empty or (test.weights and not np.any(np.asarray(Source(rows).per_row("weights", test.weights)))):
        return len(frame) - len(rows), {}
    sheet = sheet_of(fit, Test(rows, test.weights, test.offset, test.unseen))
    assert not isinstance(sheet, TimeSheet)
    scores = sheet.scores() | {"weight": sheet.w.sum(), "cases": sheet.w.sum()}
    if isinstance(sheet, ClassSheet):
        scores["cases"] = sheet.w @ sheet.counts.sum(axis=1)
        del scores["auc"]
    if isinstance(sheet, NumberSheet):
        mean = sheet.mean_of(sheet.y)
        scores |= {"rmse": scores["rmse"] ** 2, "mean": mean, "variance": sheet.mean_of((sheet.y - mean) ** 2)}
    return len(frame) - len(rows), scores
