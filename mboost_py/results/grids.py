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
from .fit import Fit
from .prediction import Placer

_MOST_POINTS = 2_000_000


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
        for name in [name for name in columns if name not in values]:
            typical = np.ones(1) if name in units else fit.span(name).typical
            assert typical is not None
            values[name] = typical[np.zeros(size, int)]
        return cls(Table(size, values, fit.recipe.clocks), tuple(varied))

    def frame(self) -> pd.DataFrame:
        columns = {name: restore(value, self.table.clocks.get(name)) for name, value in self.table.columns.items()}
        return pd.DataFrame(columns, pd.RangeIndex(self.table.n))


def summed_effect(fit: Fit, terms: Sequence[int], table: Table) -> np.ndarray:
    """A row per column of the predictor."""
    effect, placer = np.zeros((fit.path.predictors, table.n)), Placer(fit)
    for j in sorted(set(terms).intersection(fit.active)):
        placer.add_term(j, fit.totals(j), table, effect)
    return effect


def default_axes(fit: Fit, terms: Sequence[int], named: Sequence[str]) -> list[str]:
    """The discrete columns, and the first two continuous ones; those that were asked for come first."""
    columns, units = columns_of(fit, terms), multipliers(fit, terms)
    ranked = dict.fromkeys([*(name for name in named if name in columns), *(c for c in columns if c not in units)])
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
