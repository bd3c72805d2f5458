"""A model's predictors on new data, or on the training rows."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import zip_longest

import numpy as np
import pandas as pd

from .. import checks
from ..data.source import Source, Table, matrix_source
from ..data.values import Factor, Value, as_vector
from ..errors import DataError, listing, warn
from ..families.family import as_columns
from ..formula.expansion import new_rows
from ..formula.functions import ValueOrSurv
from ..hints import Data, Offsets, PerRow
from .description import Description
from .model import Model
from .term_designs import DesignBuilder, random_levels

_ROWS_AT_ONCE, _CELLS_AT_ONCE = 65_536, 2_000_000


class Prediction:
    """A model's predictions for some rows. It works on a block of them at a time, and gives a row per predictor.

    The columns in `fixed` have one value, which stands in every row.
    """

    def __init__(
        self,
        model: Model,
        newdata: Data | None = None,
        unseen: str | None = None,
        fixed: Mapping[str, Value] | None = None,
    ) -> None:
        self.fixed: Mapping[str, Value] = fixed or {}
        self.description = model.description
        self.predictors = model.predictors
        self.model = model
        is_default = unseen is None
        unseen = model.description.method.unseen if unseen is None else unseen
        unseen = checks.choice("unseen", unseen, ("raise", "zero"))
        is_training = newdata is None
        self.builder = DesignBuilder(
            model.description.recipe, "zero" if is_training else unseen, is_quiet=is_training, checks_coding=is_default
        )
        self.source = None if newdata is None else new_source(newdata, model.description)
        if self.source is None:
            self.rows = model.needs_rows("Prediction without new data").rows
        elif not model.description.learners.are_columns:
            self.fixed = {**_absent_groups(model, self.source), **self.fixed}
        self.index = (self.source or self.rows).index

    def link(self, offset: Offsets | None = None) -> np.ndarray:
        """The predictors with their offsets, as an array of shape (predictors, rows)."""
        f = self.offset(offset) + self.predictors.start[:, None]
        for rows, table in self._blocks(self.predictors.terms):
            for j in self.predictors.terms:
                self._add(j, table, f[:, rows])
        self.builder.report(len(self.index))
        return self.description.family.rearranged(f)

    def terms(self, positions: Sequence[int]) -> np.ndarray:
        """The contribution of each of these terms, as an array of shape (terms, predictors, rows)."""
        terms = self.predictors.terms
        effects = np.zeros((len(positions), self.predictors.count, len(self.index)))
        for rows, table in self._blocks(j for j in positions if j in terms):
            for effect, j in zip(effects, positions, strict=True):
                if j in terms:
                    self._add(j, table, effect[:, rows])
        self.builder.report(len(self.index))
        return effects

    def stages(self, offset: Offsets | None = None) -> Iterator[np.ndarray]:
        """The link at each step from 0. It may be one array, which changes in place."""
        description, path, terms = self.description, self.model.path, self.predictors.terms
        table = self._read(description.columns_of(terms), slice(None))
        built = {j: self.builder.build(term.learner, table) for j, term in terms.items()}
        keeps_gaps = description.keeps_gaps or self.source is None
        for j, own in built.items():
            if description.keeps_gaps and own.missing.any() and not own.learner.abstains:
                raise DataError(
                    f"{description.names[j]} had no missing values in training, so it has no path of predictions for "
                    "a missing value. Use model[m].predict()."
                )
        self.builder.report(len(self.index))
        f = self.offset(offset) + path.start_by_predictor[:, None]
        block_moves = np.diff(path.block, axis=0, prepend=0)
        updates = {j: zip_longest(*description.updates(path, j)) for j in path.steps_of}
        for j, moves in zip([-1, *path.selected.tolist()], block_moves, strict=True):
            if j >= 0:
                at_gap = 0.0 if keeps_gaps and built[j].learner.abstains else np.nan
                for row, update in zip(f, next(updates[j]), strict=True):
                    built[j].add([update] if update else [], row, at_gap)
            for position, move in zip(description.block_positions, moves, strict=True):
                built[position].add([(1.0, np.array([move]))], f[0])
            yield description.family.rearranged(f)

    def of_type(self, type: str, offset: Offsets | None = None) -> pd.Series | pd.DataFrame:
        """The link, the response or the class, with labels."""
        return labelled_predictions(self.description, self.link(offset), self.predictors.nuisance, type, self.index)

    def offset(self, given: Offsets | None) -> np.ndarray:
        """The offsets, as an array of shape (predictors, rows).

        One that is given takes the place of the fit's argument, or if there was none, of the formula's.
        """
        return np.array([self._offset(k, *part) for k, part in enumerate(self.description.with_offsets(given))])

    def variables(self, keys: Sequence[str]) -> dict[str, Value]:
        """The formula's variables with these keys, evaluated on all rows at once."""
        recipe = self.description.recipe
        return recipe.evaluate(keys, self._read(recipe.columns(keys), slice(None))) if keys else {}

    def table_of(self, description: Description, terms: Iterable[int]) -> Table:
        """The columns that some terms of this model, or of one of its parameters, read."""
        return self._read(description.columns_of(terms), slice(None))

    def response(self) -> ValueOrSurv:
        """The response of these rows, which new data must then have."""
        key = self.description.response
        needed = self.description.recipe.columns([key])
        if self.source and (absent := [name for name in needed if name not in self.source]):
            raise DataError(
                f"This needs the response {key}, but the new data have no column {listing(absent)}. Add it."
            )
        return self.variables([key])[key]

    def _add(self, j: int, table: Table, out: np.ndarray) -> None:
        mean = partial(term_mean, self.model, j) if self.description.keeps_gaps or self.source is None else None
        self.builder.add_term(self.predictors.terms[j], table, out, mean)

    def _offset(self, k: int, description: Description, given: PerRow | None) -> np.ndarray:
        if given is not None:
            return self._given_offset(given) + self._sum_of(description.offset_beside_argument)
        if self.source is None:
            return np.atleast_2d(self.rows.offset)[k]
        known = description.offset
        if known.must_be_given:
            raise DataError("The model was fitted with an array as its offset. Pass offset= for the new rows too.")
        return known.constant + self._sum_of(known.keys)

    def _given_offset(self, given: PerRow) -> np.ndarray | float:
        if np.ndim(given) == 0 and not isinstance(given, str):
            return checks.number("offset", given)
        return as_vector((self.source or self.rows).per_row("offset", given), "offset")

    def _sum_of(self, keys: Sequence[str]) -> np.ndarray:
        values = self.variables(keys)
        return sum((as_vector(values[key], f"The offset {key!r}") for key in keys), np.zeros(len(self.index)))

    def _blocks(self, positions: Iterable[int]) -> Iterator[tuple[slice, Table]]:
        """Blocks of rows that fit in memory, each with a table of the columns that these terms read."""
        description, positions = self.description, list(positions)
        names = description.columns_of(positions)
        # Every block matches all levels anew, so it must have more rows than those.
        levels = [len(description.recipe.factors[name][0]) for name in names if name in description.recipe.factors]
        bases = () if description.is_columnwise else map(description.basis, positions)
        widths = [basis.width for basis in bases if basis]
        size = max(1, min(_ROWS_AT_ONCE, _CELLS_AT_ONCE // max(len(names), 1)), 8 * max([0, *levels, *widths]))
        for first in range(0, len(self.index), size):
            rows = slice(first, first + size)
            self.builder.block = first
            yield rows, self._read(names, rows)

    def _read(self, names: Sequence[str], rows: slice) -> Table:
        table = (self.source or self.rows.table).read([name for name in names if name not in self.fixed], rows)
        fixed = {name: self.fixed[name][np.zeros(table.n, int)] for name in names if name in self.fixed}
        if not fixed:
            return table
        known = self.description.recipe.time_types
        time_types = {**table.time_types, **{name: known[name] for name in fixed if name in known}}
        return replace(table, columns={**table.columns, **fixed}, time_types=time_types)


def _absent_groups(model: Model, source: Source) -> dict[str, Value]:
    """A gap for each column that the new data lack, and that only names the groups of random effects."""
    description = model.description
    groups = [key for j in description.positions for key in random_levels(description.basis(j))]
    if not (absent := [name for name in description.recipe.columns(groups) if name not in source]):
        return {}
    others = ((term.learner, key) for term in model.predictors.terms.values() for key in term.learner.inputs)
    needed = description.recipe.columns([key for one, key in others if key not in random_levels(one.basis_or_none)])
    gap: Value = Factor(np.full(1, -1, np.int32), ())
    return {
        name: gap if name in description.recipe.factors else np.full(1, np.nan) for name in absent if name not in needed
    }


def new_source(newdata: Data, description: Description) -> Source:
    """New data as a `Source` that reads text as it was read in training. A Series is one row."""
    if isinstance(newdata, pd.Series):
        if newdata.name in description.columns_of(description.positions) and newdata.name not in newdata.index:
            raise DataError(f"A Series is taken as one row. For the column {newdata.name!r}, pass .to_frame().")
        newdata = newdata.to_frame().T
    if description.matrix_columns is not None:
        source = matrix_source(newdata, description.matrix_columns)
    else:
        source = Source(new_rows(description.all_terms, newdata))
        source.unbounded = description.unbounded_columns
        source.arrange(description.recipe.headers)
    source.labels, source.knows_all_labels = description.recipe.factors, True
    source.calendar = description.recipe.calendar
    return source


def term_mean(model: Model, j: int) -> np.ndarray:
    """The weighted mean of a term over the training rows, for each predictor."""
    if j in model.training_summary.means:
        return model.training_summary.means[j]
    weights = model.needs_rows("A term's mean at another number of steps").weights
    prediction, effects = Prediction(model), np.zeros((model.predictors.count, len(weights)))
    for rows, table in prediction._blocks([j]) if j in model.predictors.terms else ():
        prediction.builder.add_term(model.predictors.terms[j], table, effects[:, rows])
    return np.average(effects[:, weights > 0], axis=1, weights=weights[weights > 0])


def labelled_predictions(
    description: Description, f: np.ndarray, nuisance: np.ndarray, type: str, index: pd.Index
) -> pd.Series | pd.DataFrame:
    """Predictors f of shape (predictors, rows) as a labelled link, response or class."""
    family, response = description.family, description.response
    values = as_columns(f)
    known = ~np.isnan(f).any(axis=0)
    if checks.choice("type", type, ("link", "response", "class")) == "class":
        if description.levels is None:
            raise ValueError(f"{family} predicts no classes for {response!r}. Use type='response'.")
        codes = np.full(len(index), -1)
        codes[known] = family.classify(values[known], nuisance)
        return pd.Series(pd.Categorical.from_codes(codes, list(description.levels)), index, name=response)
    if type == "response":
        with np.errstate(all="ignore"):
            mean = family.mean(values if known.all() else values[known], nuisance)
        values = np.full((len(index), *mean.shape[1:]), np.nan)
        values[known] = mean
    if np.isinf(values).any():
        warn("Some predictions overflow to infinity. Check those rows for values far outside the training data.")
    if values.ndim == 1 and not description.parameters:
        return pd.Series(values, index, name=response, copy=False)
    values = values[:, None] if values.ndim == 1 else values
    return pd.DataFrame(values, index, description.predictor_names(values.shape[1]))
