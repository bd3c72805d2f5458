"""The calendar parts that the dates among the variables of autoboost bring."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from ..data.calendar import WEEKDAY, WEEKDAYS, calendar_parts
from ..data.source import Table
from ..data.times import kind_of
from ..data.values import Factor
from .request import Sample


def with_calendar_columns(sample: Sample, variables: Iterable[str]) -> Sample:
    """The sample with a column for each calendar part of these variables. Its recipe has them as `calendar`."""
    frame, recipe = sample.frame, sample.frame.recipe
    parts = {
        part.name: part
        for name in variables
        if kind_of(time_type := recipe.time_types.get(name)) in ("date", "zoned date")
        for part in calendar_parts(name, np.asarray(frame.values[name]), str(time_type))
        if part.name not in sample.request.source and part.name not in recipe.sources
    }
    if not parts:
        return sample

    def extended(table: Table) -> Table:
        columns = dict(table.columns)
        for name, part in parts.items():
            value = part.of(columns[part.column], part.time_type)
            columns[name] = value.trimmed() if isinstance(value, Factor) else value
        return replace(table, columns=columns)

    factors = {name: (WEEKDAYS, False) for name, part in parts.items() if part.cycle == WEEKDAY}
    recipe, table = replace(recipe, factors=recipe.factors | factors, calendar=parts), extended(frame.table)
    frame = replace(
        frame, table=table, values=frame.values | {name: table.columns[name] for name in parts}, recipe=recipe
    )
    return replace(sample, frame=frame, rows=replace(sample.rows, dense=extended(sample.rows.dense)))
