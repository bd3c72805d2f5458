"""Terms on rows, be they the training rows, new data or a grid."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from .. import checks
from ..data.source import Source, Table, matrix_source
from ..data.values import Factor, as_vector, is_missing, label
from ..errors import DataError, listing, nearest, warn
from ..families.family import as_columns
from ..learners.learner import Learner, Update
from ..learners.model_matrix import ROWS
from .fit import Fit

_ROWS_AT_ONCE, _CELLS_AT_ONCE = 65_536, 2_000_000


@dataclass
class Placed:
    """A learner's design on those rows of a table for which it has an answer."""

    learner: Learner
    design: Any
    rows: np.ndarray | None  # None for all
    missing: np.ndarray

    def add(self, updates: Sequence[Update], out: np.ndarray) -> None:
        part = out if self.rows is None else np.zeros(len(self.rows))
        for length, params in updates if len(part) else ():
            self.learner.add_fit(self.design, length, params, part)
        if self.rows is not None:
            out[self.rows] += part
            out[self.missing] = np.nan


@dataclass
class Placer:
    """Places learners on tables, and collects where they extrapolate so that it is said once."""

    fit: Fit
    unseen: str = "raise"
    outside: dict[str, None] = field(default_factory=dict)

    def place(self, learner: Learner, table: Table) -> Placed:
        values = self.fit.recipe.evaluate(learner.inputs, table)
        missing = np.zeros(table.n, bool)
        for value in values.values():
            missing |= is_missing(value)
        usable = ~missing
        for key, levels in learner.levels.items():
            factor: Any = values[key]
            unknown = (factor.codes_in(levels) < 0) & (factor.codes >= 0)
            if unknown.any() and self.unseen == "raise":
                raise DataError(_unseen_message(key, factor[unknown], levels))
            usable &= ~unknown
        values[ROWS] = usable
        rows = None if usable.all() else np.flatnonzero(usable)
        if rows is not None:
            values = {key: value[rows] for key, value in values.items()}
        if not usable.any():
            return Placed(learner, None, rows, missing)
        self.outside |= dict.fromkeys(learner.outside(values))
        return Placed(learner, learner.design(values), rows, missing)

    def add_term(self, j: int, totals: list[list[Update]], table: Table, out: np.ndarray) -> None:
        placed = self.place(self.fit.learner(j), table)
        for updates, row in zip(totals, out, strict=True):
            placed.add(updates, row)

    def report(self) -> None:
        if self.outside:
            warn(f"Values of {listing(self.outside)} lie outside the range of a spline, which is continued linearly.")


class Predictor(Placer):
    """Predicts for new data, or for the training rows, a block of rows at a time."""

    def __init__(self, fit: Fit, newdata: Any, unseen: str = "raise") -> None:
        super().__init__(fit, checks.choice("unseen", unseen, ("raise", "zero")))
        self.source: Source | None = None
        if newdata is None:
            self.training = fit.needs_rows("Prediction without new data")
            self.index = self.training.rows.index
        else:
            self.source = new_source(newdata, fit.matrix_columns)
            self.index = self.source.index

    def link(self, offset: Any = None) -> np.ndarray:
        """A row per column of the predictor."""
        fit = self.fit
        f = np.tile(self.offset(offset), (fit.path.predictors, 1))
        f += fit.path.start
        totals = {j: fit.totals(j) for j in fit.active}
        for rows, table in self.blocks(fit.active):
            for j in totals:
                self.add_term(j, totals[j], table, f[:, rows])
        self.report()
        return f

    def terms(self, positions: Sequence[int]) -> np.ndarray:
        """By term, column of the predictor and row."""
        effects = np.zeros((len(positions), self.fit.path.predictors, len(self.index)))
        active = set(self.fit.active)
        totals = {j: self.fit.totals(j) for j in positions if j in active}
        for rows, table in self.blocks(list(totals)):
            for effect, j in zip(effects, positions, strict=True):
                if j in totals:
                    self.add_term(j, totals[j], table, effect[:, rows])
        self.report()
        return effects

    def staged(self, offset: Any = None) -> np.ndarray:
        """By step, column of the predictor and row."""
        fit, path = self.fit, self.fit.path
        f = np.zeros((len(path) + 1, path.predictors, len(self.index)))
        f[0] = self.offset(offset) + path.start
        moves = np.diff(path.block, axis=0, prepend=0)
        for rows, table in self.blocks(fit.active):
            for j in fit.active:
                placed = self.place(fit.learner(j), table)
                for step in path.steps_of.get(j, ()):
                    for k in range(path.predictors):
                        placed.add([path.update(step, k)], f[step + 1, k, rows])
                for step in range(len(f)) if j >= len(fit.learners) else ():
                    placed.add([(1.0, moves[step, [j - len(fit.learners)]])], f[step, 0, rows])
        self.report()
        return np.cumsum(f, axis=0, out=f)

    def offset(self, given: Any) -> np.ndarray:
        """One that is given takes the place of the model's own."""
        known = self.fit.offset
        if given is not None:
            if np.ndim(given) == 0 and not isinstance(given, str):
                return np.full(len(self.index), checks.number("offset", given))
            return as_vector((self.source or self.training.rows).per_row("offset", given), "offset")
        if self.source is None:
            return self.training.offset
        if known.must_be_given:
            raise DataError("The model was fitted with an array as its offset. Pass offset= for the new rows too.")
        total = np.full(len(self.index), known.constant)
        if known.keys:
            values = self.fit.recipe.evaluate(known.keys, self.source.read(self.fit.recipe.columns(known.keys)))
            total += sum(as_vector(values[key], f"The offset {key!r}") for key in known.keys)
        return total

    def blocks(self, positions: Sequence[int]) -> Iterator[tuple[slice, Table]]:
        names = list(dict.fromkeys(name for j in positions for name in self.fit.columns(j)))
        size = max(1, min(_ROWS_AT_ONCE, _CELLS_AT_ONCE // max(len(names), 1)))
        for first in range(0, len(self.index), size):
            rows = slice(first, first + size)
            yield rows, (self.source or self.training.rows.table).read(names, rows)


def new_source(newdata: Any, matrix_columns: tuple[str, ...] | None) -> Source:
    return Source(newdata) if matrix_columns is None else matrix_source(newdata, matrix_columns)


def present(fit: Fit, f: np.ndarray, s: np.ndarray, type: str, index: pd.Index) -> pd.Series | pd.DataFrame:
    """A predictor on the scale that was asked for, with labels."""
    values, known = as_columns(f), ~np.isnan(f).any(axis=0)
    if checks.choice("type", type, ("link", "response", "class")) == "class":
        if fit.levels is None:
            raise ValueError(f"{fit.family} predicts no classes for {fit.response!r}. Use type='response'.")
        codes = np.full(len(index), -1)
        codes[known] = fit.family.classify(values[known], s)
        return pd.Series(pd.Categorical.from_codes(codes, list(fit.levels)), index, name=fit.response)
    if type == "response":
        with np.errstate(all="ignore"):
            mean = fit.family.mean(values if known.all() else values[known], s)
        values = np.full((len(index), *mean.shape[1:]), np.nan)
        values[known] = mean
    if np.isinf(values).any():
        warn("Some predictions overflow to infinity. Check those rows for values far outside the training data.")
    if values.ndim == 1:
        return pd.Series(values, index, name=fit.response, copy=False)
    return pd.DataFrame(values, index, class_labels(fit, values.shape[1]))


def class_labels(fit: Fit, count: int) -> pd.Index:
    return pd.Index(list(fit.levels or range(count))[:count], name="class")


def _unseen_message(key: str, strangers: Factor, levels: Sequence[Any]) -> str:
    labels = strangers.trimmed().labels
    return (
        f"{key!r} has levels that the model has not seen: {listing(labels)}. "
        f"{nearest(labels[0], map(label, levels))} Or let the term contribute 0 with unseen='zero'."
    )
