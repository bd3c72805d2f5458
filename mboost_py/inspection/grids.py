"""Grids of the variables behind some terms, and the terms' summed effect there."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from math import prod

import numpy as np
import pandas as pd

from ..data.convert import restore
from ..data.source import Table
from ..data.values import Value
from ..errors import DataError, listing
from ..learners.combined import Modifier
from ..model.description import Description
from ..model.model import Model
from ..model.predictors import Predictors
from ..model.term_designs import DesignBuilder

POINTS = 100  # along a curve, by default
_MOST_POINTS = 2_000_000
_AVERAGED_CELLS, _FEWEST_ROWS = 5_000_000, 50  # 5,000 rows for a curve of 100 points, with up to 10 variables


@dataclass(frozen=True, eq=False)
class Grid:
    """All combinations of the columns in `varied`, the last running fastest, with the other columns held."""

    table: Table
    varied: tuple[str, ...]
    against: Table | None = None  # for each point, the reference whose effect is subtracted
    is_usual: bool = False  # so that a saved partial dependence belongs to it

    @classmethod
    def of(
        cls, model: Model, terms: Sequence[int], varied: Sequence[str], n: int, given: Mapping[str, Value] | None = None
    ) -> "Grid":
        """The grid of some terms, with n points for each continuous column in `varied` unless its values are `given`.

        Of the other columns, a continuous `by` variable is held at 1 past its origin, to give its slope, and the rest
        at their typical values.
        """
        description = model.description
        if matrices := [name for name in description.columns_of(terms) if model.span(name).values is None]:
            raise DataError(f"The matrix {listing(matrices)} has no grid. Pass newdata, or use predict(which=).")
        axes = {name: given[name] if given and name in given else model.span(name).grid(n) for name in varied}
        size = prod(map(len, axes.values()))
        if size > _MOST_POINTS:
            raise DataError(f"A grid of {listing(varied)} would have {size:,} points. Lower n, or pass newdata.")
        picks = np.indices([len(axis) for axis in axes.values()]).reshape(len(axes), size)
        values: dict[str, Value] = {name: axis[pick] for (name, axis), pick in zip(axes.items(), picks, strict=True)}
        units = multipliers(model, terms)
        held = description.columns_of(j for j in terms if description.basis(j))  # the others are averaged over
        for name in [name for name in held if name not in values]:
            typical = np.array([_origin(description, terms, name) + 1]) if name in units else model.span(name).typical
            assert typical is not None
            values[name] = typical[np.zeros(size, int)]
        return cls(Table(size, values, description.recipe.time_types), tuple(varied), None, not given)

    def frame(self) -> pd.DataFrame:
        """The points as a DataFrame, in the types of the training data."""
        columns = {name: restore(value, self.table.time_types.get(name)) for name, value in self.table.columns.items()}
        return pd.DataFrame(columns, pd.RangeIndex(self.table.n))


def _origin(description: Description, terms: Sequence[int], by: str) -> float:
    """The value of a `by` variable at which these terms vanish."""
    parts = (part for j in terms if (basis := description.basis(j)) for part in basis.walk())
    return next((part.origin for part in parts if isinstance(part, Modifier) and part.key == by), 0.0)


def summed_effect(model: Model, terms: Sequence[int], grid: Grid) -> np.ndarray:
    """The sum of some terms on a grid, less that at any reference, in the shape (predictors, points)."""
    return summed_effects(model, [model.predictors], terms, grid)[0]


def summed_effects(model: Model, refits: Sequence[Predictors], terms: Sequence[int], grid: Grid) -> np.ndarray:
    """The `summed_effect` of each of some refits of a model, in the shape (refits, predictors, points)."""
    if grid.against is not None:
        here, there = (
            summed_effects(model, refits, terms, replace(grid, table=table, against=None, is_usual=False))
            for table in (grid.table, grid.against)
        )
        return here - there
    description = model.description
    effects = np.zeros((len(refits), refits[0].count, grid.table.n))
    for j in sorted(set(terms)):
        if not any(j in predictors.terms for predictors in refits):
            continue
        saved = model.training_summary.dependence.get((j, grid.varied, grid.table.n))
        if grid.is_usual and saved is not None:
            effects += saved
            continue
        table, shares = (
            _crossed_with_rows(model, j, grid) if is_averaged(description, j, grid) else (grid.table, np.ones(1))
        )
        built = DesignBuilder(description.recipe).build(description.learner(j), table)
        for predictors, effect in zip(refits, effects, strict=True):
            for k, updates in enumerate(predictors.terms[j].updates if j in predictors.terms else ()):
                values = np.zeros(table.n)
                built.add(updates, values)
                effect[k] += values.reshape(grid.table.n, len(shares)) @ shares
    return effects


def is_averaged(description: Description, j: int, grid: Grid) -> bool:
    """Whether a term's effect is its partial dependence (Friedman 2001): its mean over its other variables."""
    return description.basis(j) is None and not set(grid.varied).issuperset(description.columns(j))


def _crossed_with_rows(model: Model, j: int, grid: Grid) -> tuple[Table, np.ndarray]:
    """Each point of the grid combined with each training row, or with a fixed sample of them, and the rows' shares."""
    training = model.needs_rows("This partial dependence")
    columns = model.description.columns(j)
    rows = np.flatnonzero(training.weights)
    most = max(_FEWEST_ROWS, _AVERAGED_CELLS // (grid.table.n * max(len(columns), 10)))
    if len(rows) > most:
        rows = np.random.default_rng(0).choice(rows, most, replace=False)
    points = np.repeat(np.arange(grid.table.n), len(rows))
    partners = np.tile(rows, grid.table.n)
    own = training.rows.table.columns
    values = {
        name: grid.table.columns[name][points] if name in grid.varied else own[name][partners] for name in columns
    }
    shares = training.weights[rows] / training.weights[rows].sum()
    return Table(len(points), values, model.description.recipe.time_types), shares


def default_axes(model: Model, terms: Sequence[int], named: Sequence[str]) -> list[str]:
    """The columns that a grid of these terms varies: the discrete ones, and the first two continuous ones.

    Those that were named come first. A tree is shown against the named columns alone, or else against its first two.
    """
    description = model.description
    columns = description.columns_of(terms)
    asked = [name for name in named if name in columns]
    trees = [j for j in terms if not description.basis(j)]
    shown = set(description.columns_of(j for j in terms if j not in trees))
    if not asked:
        shown.update(name for j in trees for name in description.columns(j)[:2])
    shown.difference_update(multipliers(model, terms))
    ranked = dict.fromkeys([*asked, *(name for name in columns if name in shown)])
    continuous = [name for name in ranked if not model.span(name).discrete]
    return [name for name in ranked if name not in continuous[2:]]


def modifiers(description: Description, j: int) -> list[str]:
    """The columns that a term reads only through its `by`."""
    basis = description.basis(j)
    if basis is None:
        return []
    own = description.recipe.columns(key for key in basis.inputs if key not in basis.modifiers)
    return [name for name in description.recipe.columns(basis.modifiers) if name not in own]


def multipliers(model: Model, terms: Sequence[int]) -> list[str]:
    """The continuous columns that are, as they stand, nothing but `by` variables in these terms."""
    description = model.description
    otherwise_used = set()
    for j in terms:
        plain_by = set(modifiers(description, j)).intersection(description.inputs(j))
        otherwise_used.update(set(description.columns(j)) - plain_by)
    candidates = [name for name in description.columns_of(terms) if name not in otherwise_used]
    return [name for name in candidates if not model.span(name).discrete]
