"""Scores with intervals, and their paired differences between models."""

from __future__ import annotations

import warnings
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from .. import checks, defaults
from ..data.containers import is_partitioned, shape_of
from ..data.source import Source
from ..data.values import as_factor, as_vector
from ..errors import BoostWarning, DataError, listing
from ..families.family import BaseFamily
from ..fitting.gamboost import glmboost
from ..hints import Data, Offsets, PerRow, Seed
from ..model.model import Model
from ..model.prediction import new_source
from ..model.rows import Rows
from ..results.comparison import Comparison
from ..results.evaluation import Evaluation
from ..results.parameter_view import ParameterView
from ..results.result import Result
from ..scoring.comparison import comparison_table
from ..scoring.observed_and_predicted import ScoredPredictions, TotalPredictions
from ..scoring.scored_rows import TestRows, groups_of_new_rows
from ..scoring.uncertainty import deviations_of
from .entries import Own, model_behind, on_same_rows, rows_of

_MOST_CASES = 20_000_000


def compare(
    entries: Mapping[Any, Result | Evaluation | ArrayLike] | Result | Evaluation | ArrayLike,
    newdata: Data | None = None,
    level: float = 0.95,
    *,
    weights: PerRow | None = None,
    groups: PerRow | None = None,
    times: ArrayLike | None = None,
    offset: Offsets | None = None,
    unseen: str | None = None,
    y: PerRow | None = None,
    family: BaseFamily | None = None,
    seed: Seed = defaults.SEED,
) -> Comparison:
    """Score models on the same rows, with intervals for each score and for its difference from the first model's.

    The intervals show how much the scores would vary with other test rows. They take the fitted models as given.

    Parameters
    ----------
    entries : mapping, or a single entry
        By name: fitted models, results of `evaluate`, or predictions from any package, with one for each row. Those are
        on the scale of the response. For classes they are probabilities: of the second class, or a column for each. For
        survival they are a risk score, which is larger for earlier events, or a matrix of survival at `times`.
    newdata : DataFrame or mapping, optional
        Rows with the response. An `Evaluation` brings its own. Only the rows that all entries can predict are used.
    level : float
        The coverage of the intervals.
    weights, times, offset, unseen
        As in the model's ``score``. A weighted row is one observation, unless the model has ``resample="cases"``.
    groups : str or array, optional
        Rows of one group may depend on each other. By default the groups of the model or of its `Evaluation`.
    y, family : optional
        The response and its family, if all entries are arrays. `y` is an array, or the left side of a formula.
    seed
        For the random split of the rows from which the intervals are computed.

    Returns
    -------
    Comparison

    Examples
    --------
    >>> import mboost_py as mb
    >>> rows = mb.datasets.load("bodyfat")
    >>> old, new = (mb.glmboost(f"DEXfat ~ {x}", rows[::2], mstop=100, nu=0.1) for x in ("age", "."))
    >>> table = mb.compare({"old": old, "new": new}, rows[1::2]).table
    >>> print(table.loc[("new", "rmse"), "difference_upper"] < 0)
    True
    """
    level, (names, ours, arrays) = checks.number("level", level, 0, 1), _sorted_out(entries)
    if is_partitioned(newdata):
        raise ValueError("compare needs its rows in memory, not in partitions. Pass newdata.compute(), or a sample.")
    if y is not None:
        newdata, reader = _reader_of(y, family, newdata)
        ours = {" ".join(["y", *names]) if "y" in names else "y": reader} | ours
    elif family is not None or not ours:
        raise ValueError(
            "No entry is a model from mboost_py, so compare does not know the response. Give y, and its family."
        )
    source, w = _rows_and_weights(ours, newdata, weights)
    found = on_same_rows(ours, arrays, source, TestRows(newdata, w, offset, unseen, times))
    chosen = {name: found[name] for name in names}
    group = _groups(ours, source, groups)
    scored, units = zip(*(_with_units(entry.scored, group, ours) for entry in chosen.values()), strict=True)
    values = [entry.values() for entry in chosen.values()]
    spread = deviations_of(scored, units, values, np.random.default_rng(seed))
    facts = {"Rows": f"{np.count_nonzero(np.bincount(rows_of(scored[0]))):,}"}
    facts |= {} if group is None else {"Groups": f"{units[0].max() + 1:,}"}
    facts["Intervals"] = f"{100 * level:g}%, by the {spread.method}"
    return Comparison(chosen, comparison_table(chosen, values, spread, level), facts)


def _sorted_out(entries: object) -> tuple[list[str], dict[str, Own], dict[str, object]]:
    """The names of all entries, those that are ours, and the arrays."""
    if isinstance(entries, list | tuple) and any(isinstance(each, Result | Evaluation) for each in entries):
        raise TypeError("Give the entries by name, as in compare({'old': old, 'new': new}, newdata).")
    given = entries if isinstance(entries, Mapping) else {"model": entries}
    named = {str(name): entry for name, entry in given.items()}
    if not named or len(named) < len(given):
        raise ValueError("compare needs at least one entry, and a different name for each.")
    ours: dict[str, Own] = {}
    for name, entry in named.items():
        if isinstance(entry, Result | Evaluation) and not isinstance(entry, ParameterView):
            ours[name] = entry if isinstance(entry, Evaluation) else entry._model
        elif isinstance(entry, ParameterView) or len(shape_of(entry)) not in (1, 2):
            raise TypeError(
                f"The entry {name!r} is a {type(entry).__name__}. "
                "Give a whole fitted model, an Evaluation, or an array with a prediction for each row."
            )
    return list(named), ours, {name: entry for name, entry in named.items() if name not in ours}


def _reader_of(y: PerRow, family: BaseFamily | None, newdata: Data | None) -> tuple[pd.DataFrame, Model]:
    """The data with the response, and a model of no steps that reads it as any of ours would."""
    if isinstance(y, str) and newdata is None:
        raise ValueError(f"y={y!r} names columns of newdata, which was not given. Pass newdata too.")
    source = Source({"y": y} if newdata is None else newdata)
    frame = source.frame.assign(row_number=np.arange(source.n))
    if not isinstance(y, str):
        frame = frame.assign(observed_y=pd.Series(source.aligned("y", y)).array)  # type: ignore[arg-type]
    formula = f"{y if isinstance(y, str) else 'observed_y'} ~ row_number"
    options: dict[str, Any] = {} if family is None else {"family": family}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", BoostWarning)  # they would speak of a fit that the user did not ask for
        return frame, glmboost(formula, frame, mstop=0, nu=0.1, **options)._model


def _rows_and_weights(ours: Mapping[str, Own], newdata: Data | None, weights: object) -> tuple[Source, np.ndarray]:
    """The data that all entries are scored on, and the weight of each of its rows."""
    held = {name: own._model.needs_rows("compare").rows for name, own in ours.items() if isinstance(own, Evaluation)}
    if newdata is not None:
        source = new_source(newdata, model_behind(next(iter(ours.values()))).description)
    elif models := [name for name in ours if name not in held]:
        raise ValueError(f"{models[0]!r} needs rows that it has not seen. Give newdata, or pass evaluate(model).")
    else:
        source = next(iter(held.values())).other_columns
    if not held:
        weights = _models_weights(ours, source) if weights is None else weights
        given = np.ones(source.n) if weights is None else source.per_row("weights", weights)  # type: ignore[arg-type]
        return source, as_vector(given, "weights")
    if weights is not None:
        raise ValueError("An Evaluation has the weights of its model. Leave out weights.")
    first, w = next(iter(held)), np.zeros(source.n)
    for name, rows in held.items():
        if not rows.other_columns.index.equals(source.index):
            other = repr(first) if newdata is None else "newdata"
            raise DataError(f"{name!r} was evaluated on other rows than {other}. Use one table for all entries.")
        own, shared = _on_all_rows(rows, rows.given_weights, 0), rows.keep & held[first].keep
        w = own if name == first else w
        if not np.allclose(own[shared], w[shared], atol=0):
            raise DataError(f"{first!r} and {name!r} weigh the rows differently. Fit both with the same weights.")
    return source, w


def _models_weights(ours: Mapping[str, Own], source: Source) -> str | None:
    """The column that held the weights of any of the models, if these rows have it."""
    named = {model_behind(own).description.argument_for("weights", None, source) for own in ours.values()}
    columns = sorted(map(str, named - {None}))
    if len(columns) > 1:
        raise ValueError(f"The models were fitted with different weights, {listing(columns)}. Give weights.")
    return columns[0] if columns else None


def _on_all_rows(rows: Rows, values: np.ndarray, otherwise: int) -> np.ndarray:
    """Values of the rows that a model used, on all rows of its data."""
    full = np.full(len(rows.keep), otherwise, values.dtype)
    full[rows.keep] = values
    return full


def _groups(ours: Mapping[str, Own], source: Source, given: PerRow | None) -> np.ndarray | None:
    """The code of each row's group, which is negative if it is missing."""
    for own in ours.values():
        if isinstance(own, Evaluation):
            rows = own._model.needs_rows("compare").rows
            is_own = given is None or (isinstance(given, str) and given not in source)
            if is_own and (groups := own._groups if given is None else rows.units(given, None)[0]) is not None:
                return _on_all_rows(rows, groups.codes, -1)
    for name, own in ours.items():
        if isinstance(own, Model):
            given = groups_of_new_rows(own, source, given, repr(name))
    return None if given is None else as_factor(source.per_row("groups", given)).codes


def _with_units(
    scored: ScoredPredictions, group: np.ndarray | None, ours: Mapping[str, Own]
) -> tuple[ScoredPredictions, np.ndarray]:
    """The predictions, and the number of each row's independent unit. A row that counts cases becomes one per case."""
    rows = rows_of(scored)
    unit = rows if group is None else group[rows]
    if unit.min() < 0:
        raise DataError(f"groups is missing for {np.count_nonzero(unit < 0)} of the rows. Fill it in.")
    unit = np.cumsum(np.bincount(unit) > 0)[unit] - 1
    trainings = [model_behind(own).training for own in ours.values()]
    if group is not None or (scored.w % 1).any() or not any(t and t.rows.resample == "cases" for t in trainings):
        return scored, unit
    if any(isinstance(own, Evaluation) for own in ours.values()):
        raise ValueError("An Evaluation that resampled cases cannot be paired. Compare the models on newdata.")
    if scored.w.sum() > _MOST_CASES:
        raise DataError(f"compare takes at most {_MOST_CASES:,} cases. Give it a sample of them.")
    order, single = np.argsort(rows), replace(scored, w=np.ones(len(rows)))
    if isinstance(single, TotalPredictions):
        single = replace(single, exposure=single.exposure / scored.w)
    cases = np.repeat(order, scored.w[order].astype(int))
    return single.taken(cases), np.arange(len(cases))
