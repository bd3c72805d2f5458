"""The parts of the report, put together in one file."""

import os
from dataclasses import replace
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ..data.containers import is_partitioned
from ..errors import DataError
from ..families.abilities import SurvivalCurves
from ..families.distributions.durations import Duration
from ..hints import Reference
from ..inspection.survival import asked_times, baseline_of
from ..model.model import Model
from ..model.prediction import term_mean
from ..resampling.tuning import Risks
from ..scoring.scored_rows import TestRows
from .calculator import calculator_of
from .charts import WIDTH
from .effects import effects_of, importance_of_columns
from .quality import calibration_charts, has_intervals, quality_of
from .rating import rating_of
from .rounding import percent, round_edges
from .totals import total_charts
from .wording import response_name, what_is_predicted

if TYPE_CHECKING:
    import jinja2

_RENAMED = {"Risk": "Training loss", "Held-out risk": "Held-out loss"}  # since a reader would think of a probability


def write_report(
    model: Model,
    path: str | os.PathLike[str],
    test: TestRows,
    risks: Risks | None,
    importance: pd.Series,
    facts: dict[str, str],
    title: str | None,
    reference: Reference,
) -> None:
    """Write a model's report. `risks` are those of its tuning, `importance` has shares, and `facts` the settings."""
    if is_partitioned(test.newdata):
        raise DataError(
            "A report takes test rows in memory. Pass a sample, such as newdata.sample(frac=0.1).compute()."
        )
    if test.newdata is None and (test.weights is not None or test.offset is not None):
        raise ValueError("weights and offset apply to the rows of newdata. Pass newdata too, or leave them out.")
    if title is not None and not (isinstance(title, str) and title.strip()):
        raise ValueError(f"title must be some text, not {title!r}.")
    model = _summarised(model)
    rating = rating_of(model, reference)
    times = _times(model, test)
    test = replace(test, times=None if times is None or has_intervals(model) else times[[(len(times) - 1) // 2]])
    quality = quality_of(model, test, risks)
    calibration, calibration_note = calibration_charts(model, test)
    try:
        calculator, refusal = calculator_of(model, None if model.description.causes else times), ""
    except ValueError as error:
        calculator, refusal = None, str(error)
    description = model.description
    page = _template().render(
        title=title or f"A model of {response_name(model)}",
        predicted=what_is_predicted(model),
        rows=description.nobs,
        variables=len(description.columns_of(model.predictors.terms)),
        has_rows=model.training is not None,
        has_test_rows=test.newdata is not None,
        quality=quality,
        rating=rating,
        importance=_bars(model, importance),
        effects=[effects_of(part) for part in model.parameters or [model]],
        calibration=calibration,
        calibration_note=calibration_note,
        totals=total_charts(model, test),
        calculator=calculator,
        refusal=refusal,
        edits=model.edits,
        settings={_RENAMED.get(name, name): value for name, value in facts.items() if value not in model.edits},
    )
    Path(path).expanduser().write_text(page, encoding="utf-8", errors="replace")


def _summarised(model: Model) -> Model:
    """The model with its columns' spans and its terms' means at hand, since each takes a pass over the rows."""
    if model.training is None:
        return model
    terms = model.predictors.terms
    spans = {name: model.span(name) for name in model.description.columns_of(terms)}
    means = {j: term_mean(model, j) for j in terms}
    return replace(model, training_summary=replace(model.training_summary, spans=spans, means=means))


def _times(model: Model, test: TestRows) -> np.ndarray | None:
    """The times at which the calculator gives survival: those asked for, or some round ones within the follow-up."""
    family = model.description.family
    if not isinstance(family, SurvivalCurves | Duration):
        if test.times is not None:
            raise ValueError("times applies only to models that give survival curves. Leave it out.")
        return None
    if test.times is not None:
        return np.unique(asked_times(model, test.times)[0])
    if isinstance(family, Duration):
        start, end = 0.0, 1.5 * family.law(family.natural(model.predictors.start[:, None])).ppf(np.array(0.5)).item()
    elif model.training is None and model.training_summary.baseline is None:
        return None
    else:
        baseline = baseline_of(model)
        start, end = min(baseline.times.min(), 0), np.quantile(baseline.times, 0.9)
        end = end if baseline.ends is None else min(end, baseline.ends.min())
    times = round_edges(start, end, 5)[1:-1]
    return times if len(times) else None


def _bars(model: Model, shares: pd.Series) -> list[tuple[str, str, float]]:
    """The name, the share and the bar's length in percent of each variable that has a share, from the largest."""
    description = model.description
    has_trees = any(description.basis(j) is None and len(description.columns(j)) > 2 for j in model.selected)
    if has_trees:  # one bar for all their variables would say nothing
        shares = pd.Series(importance_of_columns(model), dtype=float) / (model.importance.total or 1)
    shares = shares[shares > 0].sort_values(ascending=False, kind="stable")
    return [(str(name), percent(share), round(100 * share / shares.iloc[0], 1)) for name, share in shares.items()]


@cache
def _template() -> "jinja2.Template":
    """The page's template, with its style sheet and its script."""
    import jinja2

    page, style, script = (
        files(__package__).joinpath(f"page.{kind}").read_text(encoding="utf-8") for kind in ("html", "css", "js")
    )
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    environment.filters["thousands"] = "{:,}".format
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False, "ensure_ascii": False}
    return environment.from_string(page, {"style": style, "script": script, "width": WIDTH})
