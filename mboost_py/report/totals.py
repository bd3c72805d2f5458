"""The report's charts of actual against expected totals: the lift, and the ratio by each variable."""

import warnings
from dataclasses import dataclass, field

import pandas as pd
from numpy.typing import ArrayLike

from ..data.convert import restore
from ..errors import BoostWarning, DataError
from ..inspection.rating_axes import RatingBlock
from ..model.model import Model
from ..scoring.actual_expected import ActualExpected, has_expected_total, largest_cells
from ..scoring.scored_rows import TestRows
from .axes import publishable
from .charts import Chart, draw_lift, draw_ratios
from .effects import importance_of_columns

_MOST_VARIABLES, _MOST_CELLS = 11, 16


@dataclass(frozen=True)
class TotalCharts:
    """The lift chart and a chart for each variable, with notes on what is left out."""

    charts: list[Chart] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def total_charts(model: Model, test: TestRows) -> TotalCharts:
    """The charts of a model that has rows to check and an expected total. A ratio needs a response of one sign."""
    if not has_expected_total(model) or (test.newdata is None and model.training is None):
        return TotalCharts()
    with warnings.catch_warnings(action="ignore", category=BoostWarning):  # the fit or the scores have said them
        try:
            rows = ActualExpected(model, test, "The report")
        except DataError:  # a mean is infinite
            return TotalCharts()
        if (rows.totals.actual < 0).any() or (rows.totals.expected < 0).any():
            return TotalCharts()
        names = _variables(model, rows)
        tables = {name: _table(rows, name) for name in names[:_MOST_VARIABLES]}
    charts = []
    if len(bands := publishable(rows.lift())):
        charts.append(Chart("Lift"))
        draw_lift(charts[-1], bands)
    for name, table in tables.items():
        if table is not None and len(cells := publishable(table)):
            charts.append(Chart(name, "actual / expected"))
            largest = largest_cells(cells, _MOST_CELLS)
            draw_ratios(charts[-1], largest)
            if len(largest) < len(table):
                charts[-1].notes.append(f"These are the largest {len(largest)} of {len(table):,} groups.")
    note = f"Only the {_MOST_VARIABLES} most important of {len(names):,} variables are shown."
    return TotalCharts(charts, [note] * (len(names) > _MOST_VARIABLES))


def _variables(model: Model, rows: ActualExpected) -> list[str]:
    """The formula's columns that these rows have, whether or not they were selected, from the most important."""
    description, source = model.description, rows.prediction.source
    owed = [importance_of_columns(part) for part in model.parameters or [model]]
    names = [name for name in description.columns_of(description.positions) if source is None or name in source]
    return sorted(names, key=lambda name: -sum(part[name] for part in owed))


def _table(rows: ActualExpected, name: str) -> pd.DataFrame | None:
    """The table by a column, unless it is a matrix or cannot be read."""
    try:
        return rows.by(name, _cuts(rows.prediction.model, name))
    except DataError:
        return None


def _cuts(model: Model, name: str) -> ArrayLike | None:
    """The cuts of a banded column, so that its chart has the bands of the tariff."""
    description = model.description
    terms = [j for j in model.predictors.terms if description.columns(j) == [name]]
    if name not in description.banded or (axis := RatingBlock(model, terms).bands(name)) is None:
        return None
    time_type = description.recipe.time_types.get(name)
    return restore(axis.cuts, time_type) if time_type else axis.cuts
