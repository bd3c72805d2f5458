"""Partial effects: as a tidy table, and arranged in panels for plotting."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..data.convert import restore
from ..data.source import Table
from ..data.values import Factor, as_factor, label
from ..model.fit import Fit
from ..model.prediction import Predictor, class_labels, new_source
from .coefficients import term_coefficients
from .grids import Grid, columns_of, default_axes, modifiers, multipliers, summed_effect
from .panel import Panel
from .standard_errors import BAND_LABEL, covariance_of, standard_errors

LABEL = "partial effect"


class Bands(NamedTuple):
    limits: Callable[[Sequence[int], Grid], np.ndarray]  # of a sum of terms: by side, column of the predictor, row
    label: str


def effect_table(fit: Fit, terms: Sequence[int], named: Sequence[str], newdata: Any, n: int) -> pd.DataFrame:
    grid, frame = points(fit, terms, named, newdata, n)
    effect = summed_effect(fit, terms, grid) if newdata is None else Predictor(fit, newdata).terms(terms).sum(axis=0)
    covariance = covariance_of(fit)
    errors = {} if covariance is None else {"se": standard_errors(fit, covariance, terms, grid.table)}
    return tidy(fit, frame, {"effect": effect, **errors})


def points(fit: Fit, terms: Sequence[int], named: Sequence[str], newdata: Any, n: int) -> tuple[Grid, pd.DataFrame]:
    """Where to evaluate some terms, and the same for the reader."""
    if newdata is None:
        grid = Grid.of(fit, terms, default_axes(fit, terms, named), n)
        return grid, grid.frame()
    source, columns = new_source(newdata, fit.matrix_columns), columns_of(fit, terms)
    table = source.read(columns)
    shown = table.read([name for name in columns if name not in fit.recipe.widths], slice(None))
    return Grid(table, tuple(columns)), Grid(shown, ()).frame().set_axis(source.index)


def error_bands(fit: Fit) -> Bands | None:
    if (covariance := covariance_of(fit)) is None:
        return None

    def limits(terms: Sequence[int], grid: Grid) -> np.ndarray:
        reach = 2 * standard_errors(fit, covariance, terms, grid.table)
        return summed_effect(fit, terms, grid) + np.array([[-reach], [reach]])

    return Bands(limits, BAND_LABEL)


def tidy(fit: Fit, variables: pd.DataFrame, results: dict[str, np.ndarray]) -> pd.DataFrame:
    """Results have a row per column of the predictor. A variable with a result's name gets an underscore."""
    count = fit.path.predictors
    columns: dict[str, Any] = {name: values.ravel() for name, values in results.items()}
    if count > 1:
        classes = pd.Categorical.from_codes(np.repeat(np.arange(count), len(variables)), class_labels(fit, count))
        columns = {"class": classes, **columns}
        variables = pd.concat([variables] * count)
    return variables.rename(columns={name: name + "_" for name in columns}).assign(**columns)


@dataclass
class Layout:
    """The terms that one panel adds up."""

    axes: tuple[str, ...]
    multiplier: tuple[str, ...]
    terms: list[int] = field(default_factory=list)
    groups: dict[str, None] = field(default_factory=dict)

    def grid(self, fit: Fit, n: int) -> Grid:
        return Grid.of(fit, self.terms, [*self.groups, *self.axes], n if len(self.axes) == 1 else min(n, 60))


def layouts(fit: Fit, terms: Sequence[int], named: Sequence[str] = ()) -> list[Layout]:
    """A panel per variable, or pair of continuous variables. Discrete partners give it several curves."""
    found: dict[tuple[tuple[str, ...], tuple[str, ...]], Layout] = {}
    for j in terms:
        columns, units, basis = fit.columns(j), tuple(multipliers(fit, [j])), fit.learner(j).basis_or_none
        if not columns or any(fit.span(name).values is None for name in columns):
            continue
        own = [name for name in columns if name not in modifiers(fit, j)]
        continuous = [name for name in columns if name not in units and not fit.span(name).discrete]
        apart = len(continuous) > 2 or (
            len(columns) > 2 if basis is None else basis.separable and len(basis.inputs) > 1
        )
        if basis is None and (asked := [name for name in own if name in named]):
            own, apart = asked, True
        for axes in [(name,) for name in own] if apart else [tuple(continuous or own[:1])]:
            layout = found.setdefault((axes, units), Layout(axes, units))
            layout.terms.append(j)
            partners = modifiers(fit, j) if apart else columns
            layout.groups |= {name: None for name in partners if name not in axes and fit.span(name).discrete}
    return list(found.values())


def panels(fit: Fit, layout: Layout, n: int, residuals: np.ndarray | None, bands: Bands | None) -> Iterator[Panel]:
    """One panel, unless there are several classes, or a surface for each of several groups."""
    grid, rows = layout.grid(fit, n), _observed(fit, layout)
    effects = summed_effect(fit, layout.terms, grid)
    groups, observed_groups = _groups(layout, grid.table), rows and _groups(layout, rows)
    limits, partial = bands and bands.limits(layout.terms, grid), None
    if residuals is not None and rows and not layout.multiplier and len(layout.axes) == 1:
        held = {name: value[np.zeros(rows.n, int)] for name, value in grid.table.columns.items()}
        observed = Grid(Table(rows.n, held | dict(rows.columns), rows.clocks), grid.varied)
        partial = summed_effect(fit, layout.terms, observed) + residuals
    learners = [fit.learner(j) for j in layout.terms]
    separate = len(layout.axes) == 2 and groups is not None
    for k, effect in enumerate(effects):
        for level in groups.cat.categories if separate and groups is not None else [None]:
            shown = slice(None) if level is None else (groups == level).to_numpy()
            seen = slice(None) if level is None or not rows else (observed_groups == level).to_numpy()
            titles = [f"class {label(class_labels(fit, k + 1)[k])}"] * (len(effects) > 1)
            titles += [f"{', '.join(layout.groups)} = {level}"] * separate
            yield Panel(
                axes=tuple(_series(fit, name, grid.table)[shown] for name in layout.axes),
                effect=effect[shown],
                label=f"coefficient of {' × '.join(layout.multiplier)}" if layout.multiplier else LABEL,
                title=", ".join(titles),
                groups=None if separate else groups,
                band=None if limits is None else (limits[0, k, shown], limits[1, k, shown]),
                band_label=bands.label if bands else "",
                observed=tuple(_series(fit, name, rows)[seen] for name in layout.axes) if rows else None,
                observed_groups=None if separate else observed_groups,
                residuals=None if partial is None else partial[k],
                steps=all(learner.stepwise for learner in learners),
                sort=any((basis := learner.basis_or_none) and basis.unordered_levels for learner in learners),
            )


def coefficient_panels(fit: Fit, j: int) -> Iterator[Panel]:
    """A term that reads a matrix has no axis but its columns."""
    names, values = fit.learner(j).basis_or_none.names, term_coefficients(fit, j, staged=False)[0]  # type: ignore[union-attr]
    for k, column in enumerate(values.T):
        title = f"class {label(class_labels(fit, k + 1)[k])}" * (fit.path.predictors > 1)
        yield Panel((pd.Series(pd.Categorical(names, names), name=fit.names[j]),), column, "coefficient", title)


def _observed(fit: Fit, layout: Layout) -> Table | None:
    if fit.training is None:
        return None
    return fit.training.rows.table.read([*layout.axes, *layout.groups], slice(None)).take(fit.training.weights > 0)


def _series(fit: Fit, name: str, table: Table) -> pd.Series:
    value, span = table.columns[name], fit.span(name)
    if span.discrete and name not in table.clocks and not isinstance(value, Factor):
        assert span.values is not None
        value = as_factor(value).with_levels(as_factor(span.values).levels)
    return pd.Series(restore(value, table.clocks.get(name)), name=name)


def _groups(layout: Layout, table: Table) -> pd.Series | None:
    if not layout.groups:
        return None
    factors = [as_factor(table.columns[name]) for name in layout.groups]
    labels = pd.MultiIndex.from_product([factor.labels for factor in factors]).map(", ".join)
    codes = np.ravel_multi_index([factor.codes for factor in factors], [len(f.levels) for f in factors], mode="clip")
    return pd.Series(pd.Categorical.from_codes(codes, labels), name=", ".join(layout.groups))
