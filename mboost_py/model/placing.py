"""Learners on rows that may be new, and so may have gaps, unseen levels and values out of range."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..data.source import Table
from ..data.values import Factor, Level, Values, is_missing, label
from ..errors import DataError, listing, nearest, warn
from ..formula.recipe import Recipe
from ..learners.learner import Learner, Update
from ..learners.model_matrix import ROWS
from .additive import Term


@dataclass
class Placed:
    """A learner's design on those rows of a table for which it has an answer."""

    learner: Learner
    design: Any  # of the learner's own kind; None if there is no such row
    rows: np.ndarray | None  # None for all
    missing: np.ndarray

    def add(self, updates: Sequence[Update], out: np.ndarray) -> None:
        part = out if self.rows is None else np.zeros(len(self.rows))
        if len(part):
            for length, params in updates:
                self.learner.add_fit(self.design, length, params, part)
        if self.rows is not None:
            out[self.rows] += part
            out[self.missing] = np.nan


@dataclass
class Placer:
    """Places learners on tables, and collects where they extrapolate so that it is said once."""

    recipe: Recipe
    unseen: str = "raise"
    outside: dict[str, None] = field(default_factory=dict)

    def place(self, learner: Learner, table: Table) -> Placed:
        values = self.recipe.evaluate(learner.inputs, table)
        missing = np.zeros(table.n, bool)
        for value in values.values():
            missing |= is_missing(value)
        usable = self._known(learner, values, ~missing)
        values[ROWS] = usable
        rows = None if usable.all() else np.flatnonzero(usable)
        if not usable.any():
            return Placed(learner, None, rows, missing)
        if rows is not None:
            values = {key: value[rows] for key, value in values.items()}
        self.outside |= dict.fromkeys(learner.outside(values))
        return Placed(learner, learner.design(values), rows, missing)

    def add_term(self, term: Term, table: Table, out: np.ndarray) -> None:
        """`out` has a row per predictor."""
        placed = self.place(term.learner, table)
        for updates, row in zip(term.updates, out, strict=True):
            if updates:
                placed.add(updates, row)

    def report(self) -> None:
        if self.outside:
            warn(f"Values of {listing(self.outside)} lie outside the range of a spline, which is continued linearly.")

    def _known(self, learner: Learner, values: Values, among: np.ndarray) -> np.ndarray:
        """Those of some rows whose levels the learner has seen."""
        for key, levels in learner.levels.items():
            factor = values[key]
            unknown = (factor.codes_in(levels) < 0) & (factor.codes >= 0)
            if unknown.any() and self.unseen == "raise":
                raise DataError(_unseen_message(key, factor[unknown], levels))
            among = among & ~unknown
        return among


def _unseen_message(key: str, strangers: Factor, levels: Sequence[Level]) -> str:
    labels = strangers.trimmed().labels
    return (
        f"{key!r} has levels that the model has not seen: {listing(labels)}. "
        f"{nearest(labels[0], map(label, levels))} Or let the term contribute 0 with unseen='zero'."
    )
