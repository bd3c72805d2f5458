"""Grids of the variables behind some terms, and the terms' summed effect there."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import prod

import numpy as np
import pandas as pd

from ..data.convert import restore
from ..data.source import Table
from ..data.values import Value
from ..errors import DataError, listing
from ..model.fit import Fit
from ..model.prediction import Placer

POINTS = 100  # along a curve, by default
_MOST_POINTS = 2_000_000
_AVERAGED_CELLS, _FEWEST_ROWS = 5_000_000, 50  # 5,000 rows for a curve of 100 points, with up to 10 variables


@dataclass(frozen=True, eq=False)
class Grid:
    """All combinations of the columns in `varied`, the last running fastest, with the other columns held."""

    table: Table
    varied: tuple[str, ...]

    @classmethod
    def of(cls, fit: Fit, terms: Sequence[int], varied: Sequence[str], n: int) -> "Grid":
        """A continuous `by` variable is held at 1, so that the effect is its coefficient; others at their mean."""
        columns = columns_of(fit, terms)
        if matrices := [name for name in columns if fit.span(name).values is None]:
            raise DataError(f"The matrix {listing(matrices)} has no grid. Pass newdata, or use predict(which=).")
        axes = {name: fit.span(name).grid(n) for name in varied}
        size = prod(map(len, axes.values()))
        if size > _MOST_POINTS:
            raise DataError(f"A grid of {listing(varied)} would have {size:,} points. Lower n, or pass newdata.")
        picks = np.indices([len(axis) for axis in axes.values()]).reshape(len(axes), size)
        values: dict[str, Value] = {name: axis[pick] for (name, axis), pick in zip(axes.items(), picks, strict=True)}
        units = multipliers(fit, terms)
        held = columns_of(fit, [j for j in terms if fit.learner(j).basis_or_none])  # the others are averaged over
        for name in [name for name in held if name not in values]:
            typical = np.ones(1) if name in units else fit.span(name).typical
            assert typical is not None
            values[name] = typical[np.zeros(size, int)]
        return cls(Table(size, values, fit.recipe.clocks), tuple(varied))

    def frame(self) -> pd.DataFrame:
        columns = {name: restore(value, self.table.clocks.get(name)) for name, value in self.table.columns.items()}
        return pd.DataFrame(columns, pd.RangeIndex(self.table.n))


def summed_effect(fit: Fit, terms: Sequence[int], grid: Grid) -> np.ndarray:
    """A row per column of the predictor."""
    return summed_effects([fit], terms, grid)[0]


def summed_effects(fits: Sequence[Fit], terms: Sequence[int], grid: Grid) -> np.ndarray:
    """For each of some fits that differ in their paths only."""
    fit = fits[0]
    effects, active = np.zeros((len(fits), fit.path.predictors, grid.table.n)), [set(each.active) for each in fits]
    for j in sorted(set(terms).intersection(set().union(*active))):
        if (j, grid.varied, grid.table.n) in fit.saved_dependence:
            effects += fit.saved_dependence[j, grid.varied, grid.table.n]
            continue
        table, shares = _against_rows(fit, j, grid) if is_averaged(fit, j, grid) else (grid.table, np.ones(1))
        placed = Placer(fit).place(fit.learner(j), table)
        for each, effect, used in zip(fits, effects, active, strict=True):
            for k, updates in enumerate(each.totals(j) if j in used else ()):
                placed.add(updates, values := np.zeros(table.n))
                effect[k] += values.reshape(grid.table.n, len(shares)) @ shares
    return effects


def is_averaged(fit: Fit, j: int, grid: Grid) -> bool:
    """Whether a term's effect is its partial dependence (Friedman 2001): its mean over its other variables."""
    return fit.learner(j).basis_or_none is None and not set(grid.varied).issuperset(fit.columns(j))


def _against_rows(fit: Fit, j: int, grid: Grid) -> tuple[Table, np.ndarray]:
    """Each point of the grid combined with each training row, or with a fixed sample of them, and the rows' shares."""
    training, columns = fit.needs_rows("This partial dependence"), fit.columns(j)
    rows = np.flatnonzero(training.weights)
    if len(rows) > (most := max(_FEWEST_ROWS, _AVERAGED_CELLS // (grid.table.n * max(len(columns), 10)))):
        rows = np.random.default_rng(0).choice(rows, most, replace=False)
    points, partners = np.repeat(np.arange(grid.table.n), len(rows)), np.tile(rows, grid.table.n)
    own = training.rows.table.columns
    values = {
        name: grid.table.columns[name][points] if name in grid.varied else own[name][partners] for name in columns
    }
    return Table(len(points), values, fit.recipe.clocks), training.weights[rows] / training.weights[rows].sum()


def default_axes(fit: Fit, terms: Sequence[int], named: Sequence[str]) -> list[str]:
    """The discrete columns, and the first two continuous ones; those that were asked for come first.

    A tree is shown against the columns that were asked for alone, or else against its first two.
    """
    columns, units = columns_of(fit, terms), multipliers(fit, terms)
    asked, trees = [name for name in named if name in columns], [j for j in terms if not fit.learner(j).basis_or_none]
    shown = set(columns_of(fit, [j for j in terms if j not in trees]))
    shown.update(name for j in trees for name in fit.columns(j)[: 0 if asked else 2])
    ranked = dict.fromkeys([*asked, *(name for name in columns if name in shown and name not in units)])
    continuous = [name for name in ranked if not fit.span(name).discrete]
    return [name for name in ranked if name not in continuous[2:]]


def columns_of(fit: Fit, terms: Sequence[int]) -> list[str]:
    return list(dict.fromkeys(name for j in terms for name in fit.columns(j)))


def modifiers(fit: Fit, j: int) -> list[str]:
    """The columns that a term reads only through its `by`."""
    basis = fit.learner(j).basis_or_none
    if basis is None:
        return []
    own = fit.recipe.columns(key for key in basis.inputs if key not in basis.modifiers)
    return [name for name in fit.recipe.columns(basis.modifiers) if name not in own]


def multipliers(fit: Fit, terms: Sequence[int]) -> list[str]:
    """The continuous columns that are, as they stand, nothing but `by` variables in these terms."""
    roles: Mapping[int, list[str]] = {j: modifiers(fit, j) for j in terms}
    return [
        name
        for name in columns_of(fit, terms)
        if all(name in roles[j] and name in fit.learner(j).inputs for j in terms if name in fit.columns(j))
        and not fit.span(name).discrete
    ]
