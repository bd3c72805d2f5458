"""Any model's predictions and scores on the rows of a Dask DataFrame."""

from collections.abc import Callable
from functools import partial
from typing import Any, cast

import numpy as np
import pandas as pd

from ..data.source import Source
from ..data.values import is_missing
from ..errors import DataError, silenced, warn
from ..formula.functions import parts_of
from ..formula.parser import parse_expression
from ..formula.terms import Formula
from ..formula.tree import Call
from ..model.description import Description
from ..model.model import Model
from ..model.prediction import new_source
from ..scoring.observed_and_predicted import ClassPredictions, NumberPredictions, TotalPredictions
from ..scoring.scored_rows import TestRows, observed_and_predicted
from ..scoring.survival_scores import SurvivalPredictions
from .cluster import Cluster, empty_like
from .rowwise import refuse_functions_of_other_rows, refuse_searches_of_columns, users_calls
from .shard import ShardPlan


def lazily(model: Model, predict: Callable[..., Any], frame: Any, offset: Any) -> Any:
    """The predictions for a Dask frame, as a lazy result of `predict` on each partition.

    Dask joins Parquet files into partitions by the share of their columns that a graph asks for. Unless each column is
    asked for by name, the predictions may be partitioned otherwise than a column that they are combined with.
    """
    from dask.dataframe import map_partitions

    description, empty = model.description, empty_like(frame)
    offsets = description.with_offsets(offset)
    if any(np.ndim(cast(Any, given)) for _, given in offsets):
        raise ValueError("With a Dask DataFrame, offset is a number or the name of a column.")
    _refuse_index(description, empty)
    needed = {*description.columns_of(model.predictors.terms), *(given for _, given in offsets)}
    needed.update(description.recipe.columns(key for own, _ in offsets for key in own.offset.keys))
    names = [name for name in frame.columns if str(name) in needed] or frame.columns[:1].tolist()
    task = _Task(partial(_predicted, model, predict))
    return map_partitions(task, *(frame[name] for name in names), meta=predict(empty), align_dataframes=False)


def training_rows(plan: ShardPlan, frame: Any) -> Any:
    """The rows that the fit used, as a Dask frame."""
    frame = frame[list(plan.reader.columns)]
    return frame.map_partitions(_Task(partial(_used_rows, plan)), meta=empty_like(frame))


class _Task:
    """A wrapper that hides a function from Dask, which would search a partial function for its own objects."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function

    def __call__(self, *parts: Any) -> Any:
        return self.function(*parts)


def _predicted(model: Model, predict: Callable[..., Any], *columns: pd.Series) -> Any:
    frame = pd.DataFrame({column.name: column.array for column in columns}, columns[0].index, copy=False)
    refuse_functions_across_rows(model.description, frame)
    return predict(frame)


def _used_rows(plan: ShardPlan, frame: pd.DataFrame) -> pd.DataFrame:
    with silenced():
        table, rows, _, _ = plan.reader.complete(frame)
    return frame.iloc[rows[plan.weighting.on_rows(table.columns, table.n)[0] > 0] if table.n else rows]


def _refuse_index(description: Description, frame: Any) -> None:
    terms = (
        (node for _, node in Formula.parse(description.all_terms).summands) if "index" in description.all_terms else ()
    )
    for call in (part for node in terms for part in node.walk() if isinstance(part, Call)):
        if "index" in call.kwargs and str(call.kwargs["index"]) in frame.columns:
            raise call.place.error(f"{call} uses values from other rows. Give a Dask frame without the index's column.")


def refuse_functions_across_rows(description: Description, frame: pd.DataFrame) -> None:
    """Refuse a model whose variables, in this partition, are seen to depend on other rows."""
    recipe, source = description.recipe, new_source(frame, description)
    keys = [key for key, names in recipe.sources.items() if key not in names and all(name in source for name in names)]
    nodes, names = [parse_expression(key) for key in keys], recipe.columns(keys)
    refuse_searches_of_columns(nodes, names)
    if calls := users_calls(nodes, recipe.functions):
        columns = recipe.evaluate(names, source.read(names))
        refuse_functions_of_other_rows(calls, columns, recipe.learned, recipe.functions)


def summed_scores(model: Model, test: TestRows) -> dict[str, float]:
    """The scores on a Dask frame that are means over its rows.

    The AUC, the Gini index and the concordance are left out, since they would need all rows in one order.
    """
    if model.description.family.risk_is_mean or model.description.statuses or test.times is not None:
        raise ValueError(
            "Scores that compare rows cannot be taken on partitions. Score a sample: frame.sample(...).compute()."
        )
    if not all(given is None or isinstance(given, str) for given in (test.weights, test.offset)):
        raise ValueError("With a Dask DataFrame, weights and offset are the names of columns.")
    _refuse_index(model.description, test.newdata)
    weights = model.description.argument_for("weights", test.weights, test.newdata.columns)  # type: ignore[union-attr]
    parts = Cluster(test.newdata, None).each(_scored, model, TestRows(None, weights, test.offset, test.unseen))
    if (table := pd.DataFrame([part for _, part in parts if part])).empty:
        raise DataError("No row has both a response and a prediction. Fill in the missing values.")
    if left := sum(count for count, _ in parts):
        warn(f"Left out {left} rows, which lack the response or a value that is needed.")
    w, cases = table.pop("weight"), table.pop("cases")
    scores = {name: float(np.average(column, weights=w if name == "loss" else cases)) for name, column in table.items()}
    if "balance" in scores:
        scores["balance"] /= scores.pop("expected")
    if "rmse" in scores:
        spread = scores.pop("variance") + np.average((table["mean"] - scores.pop("mean")) ** 2, weights=w)
        if not spread:
            warn("r2 is NaN: the response is constant.")
        scores |= {"r2": 1 - scores["rmse"] / (spread or np.nan), "rmse": scores["rmse"] ** 0.5}
    return scores


def _scored(frame: pd.DataFrame, model: Model, test: TestRows) -> tuple[int, dict[str, float]]:
    """The number of incomplete rows, and the scores of the others, if any have weight."""
    description, source = model.description, new_source(frame, model.description)
    refuse_functions_across_rows(description, frame)
    keys = [
        description.response,
        *(description.offset.keys if test.offset is None else description.offset_beside_argument),
    ]
    keys += [] if description.keeps_gaps else [key for j in model.predictors.terms for key in description.inputs(j)]
    values = [*description.recipe.evaluate(dict.fromkeys(keys), source.read(description.recipe.columns(keys))).values()]
    values += [source.per_row(name, given) for name in ("weights", "offset") if (given := getattr(test, name))]
    rows = frame[~np.any([is_missing(part) for value in values for part in parts_of(value)], axis=0)]
    if rows.empty or (test.weights and not np.any(np.asarray(Source(rows).per_row("weights", test.weights)))):
        return len(frame) - len(rows), {}
    scored = observed_and_predicted(model, TestRows(rows, test.weights, test.offset, test.unseen))
    assert not isinstance(scored, SurvivalPredictions)
    scores = scored.scores() | {"weight": scored.w.sum(), "cases": scored.w.sum()}
    if isinstance(scored, ClassPredictions):
        scores["cases"] = scored.w @ scored.counts.sum(axis=1)
        del scores["auc"]
    if isinstance(scored, TotalPredictions):
        scores |= {"balance": scored.mean_of(scored.y), "expected": scored.mean_of(scored.predicted)}
        del scores["gini"]
    if isinstance(scored, NumberPredictions):
        mean = scored.mean_of(scored.y)
        scores |= {"rmse": scores["rmse"] ** 2, "mean": mean, "variance": scored.mean_of((scored.y - mean) ** 2)}
    return len(frame) - len(rows), scores
