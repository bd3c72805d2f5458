"""One partition on the bins of autoboost, and the sums that can be asked of it.

Each function takes the shard first, and returns a flat array that adds up over the shards.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from ..automatic.losses import Curvature, gradient_rows
from ..automatic.summed_problem import LINES, SummedProblem, Variables
from ..compiled import kernel
from ..families.abilities import RowSum
from ..families.family import BaseFamily, as_columns, take
from ..model.model import Model
from ..model.observed import Observed
from ..model.prediction import Prediction
from .answers import refuse_functions_across_rows
from .drawing import Draw

Effects = Mapping[Variables, np.ndarray]  # by term, with the shape (predictors, cells)


class CellFit(NamedTuple):
    """The state of a fit as the client has it."""

    start: np.ndarray  # by predictor
    effects: Effects
    s: np.ndarray  # the nuisance parameters


@dataclass(eq=False)
class BinnedShard:
    """The bins, response and weights of one partition's complete rows. The held-out rows come last."""

    family: BaseFamily
    y: Any
    w: np.ndarray
    offset: np.ndarray  # (predictors, rows), with the terms that the formula wrote out
    split: int  # the number of training rows
    codes: np.ndarray  # (variables, rows)
    coarse: np.ndarray  # likewise, on the sides of pairs
    sides: np.ndarray  # the number of coarse bins of each variable
    lines: np.ndarray  # (lines, rows), standardised. There are none unless the sample's model has them
    # A function of the rows and the effects, so losing it costs only time.
    reached: list[tuple[Effects, np.ndarray]] = field(default_factory=list)

    @classmethod
    def of(
        cls, frame: pd.DataFrame, model: Model, problem: SummedProblem, has_lines: bool, draw: Draw, first: int
    ) -> "BinnedShard | None":
        """The shard of a partition whose first row has this place, or None if no row can be used."""
        if not len(frame := draw.usable_rows(frame, first)):
            return None
        refuse_functions_across_rows(model.description, frame)
        prediction, axes = Prediction(model, frame), problem.binned.axes
        written = [model.description.names.index(name) for name in problem.explicit_learners]
        offset = prediction.offset(None) + prediction.terms(written).sum(axis=0)
        observed = Observed.of(prediction, draw.weights, np.isfinite(offset).all(axis=0))
        is_held_out = draw.is_held_out(frame)[observed.rows]
        order = np.argsort(is_held_out, kind="stable")
        rows, values = observed.rows[order], prediction.variables([axis.key for axis in axes])
        codes, coarse = (np.empty((len(axes), len(rows)), dtype) for dtype in (np.uint16, np.uint8))
        for j, axis in enumerate(axes):
            codes[j] = axis.codes(values[axis.key])[rows] % axis.count
            coarse[j] = problem.groups[j][codes[j]]
        lines = np.empty((problem.size(LINES) if has_lines else 0, len(rows)))
        for i, j in enumerate(problem.lines.variables if has_lines else ()):
            lines[i] = problem.lines.standardised(i, np.asarray(values[axes[j].key])[rows])
        y, w = take(observed.outcome().y, order), observed.w[order] / problem.unit
        y = y if isinstance(problem.family, RowSum) else problem.family.weighted(y, w)
        split, offset = int(np.count_nonzero(~is_held_out)), problem.for_sweeps(offset.take(rows, axis=1))
        return cls(problem.family, y, w, offset, split, codes, coarse, problem.pair_bins.counts, lines)

    def working_copy(self) -> "BinnedShard":
        """A copy that shares the arrays, which are only read, and has its own cache. It lasts as long as the shard."""
        if self not in _working_copies:
            _working_copies[self] = replace(self, reached=[])
        return _working_copies[self]

    @property
    def parts(self) -> tuple[slice, slice]:
        """The training rows and the held-out ones."""
        return slice(self.split), slice(self.split, None)

    def cells(self, term: Variables, rows: slice = slice(None)) -> np.ndarray:
        """The cell of each row in a curve or a pair."""
        if len(term) == 1:
            return self.codes[term[0], rows]
        a, b = term
        return self.coarse[a, rows].astype(np.uint16) * np.uint16(self.sides[b]) + self.coarse[b, rows]

    def values(self, term: Variables, effect: np.ndarray, rows: slice = slice(None)) -> np.ndarray:
        """What an effect of this term adds to each predictor of these rows."""
        return effect @ self.lines[:, rows] if term == LINES else effect.take(self.cells(term, rows), axis=1)

    def predictor(self, fit: CellFit) -> np.ndarray:
        """The predictor of a fit. It is updated from the last one, by the terms that differ."""
        known, f = self.reached.pop() if self.reached else ({}, self.offset.copy())
        for term in sorted({*known, *fit.effects}):
            change = np.subtract(fit.effects.get(term, 0), known.get(term, 0))
            if change.any():
                f += self.values(term, change)
        self.reached.append((fit.effects, f))
        return f + fit.start[:, None]

    def risk(self, f: np.ndarray, s: np.ndarray, rows: slice = slice(None)) -> float:
        w = self.w[rows]
        return self.family.risk(take(self.y, rows), as_columns(f[:, rows]), w, s) if len(w) else 0.0

    def derivatives(self, fit: CellFit) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The predictor, the negative gradient and the weighted curvature, each with a row per predictor."""
        f = self.predictor(fit)
        risk, u = self.family.evaluate(self.y, as_columns(f), self.w, fit.s)
        u = gradient_rows(u, self.w)
        return f, u, Curvature(self.family, self.y, self.w).at(f, fit.s, u, risk)

    def __sizeof__(self) -> int:
        """The rough size in bytes, for Dask's scheduler."""
        return len(self.w) * (16 + 3 * len(self.codes) + 8 * len(self.lines) + 16 * len(self.offset))


_working_copies: WeakKeyDictionary[BinnedShard, BinnedShard] = WeakKeyDictionary()


def counts(shard: BinnedShard) -> np.ndarray:
    """The number of rows, and the weights of the training rows and of the held-out ones."""
    return np.array([len(shard.w), *(shard.w[rows].sum() for rows in shard.parts)])


def cell_weights(shard: BinnedShard, sizes: Mapping[Variables, int]) -> np.ndarray:
    """The weight of each cell of these terms, end to end."""
    return np.concatenate([np.bincount(shard.cells(term), shard.w, size) for term, size in sizes.items()])


def line_totals(shard: BinnedShard) -> np.ndarray:
    """The weighted sum of each line's column."""
    return shard.lines @ shard.w


def held_out_risk(shard: BinnedShard, fit: CellFit) -> np.ndarray:
    """The risk of the held-out rows."""
    return np.array([shard.risk(shard.predictor(fit), fit.s, shard.parts[1])])


def cell_sums(shard: BinnedShard, fit: CellFit, sizes: Mapping[Variables, int]) -> np.ndarray:
    """By predictor, the weighted squares of the gradient in the training rows. Then the `CellSums` of each term."""
    _, u, curvature = shard.derivatives(fit)
    gradient, training = shard.w * u, shard.parts[0]
    answer = [(gradient[:, training] * u[:, training]).sum(axis=1)]
    for term, size in sizes.items():
        sums = np.zeros((len(u), 2, 2, size))
        for part, rows in enumerate(shard.parts):
            cells = shard.cells(term, rows)
            for k, own in enumerate(sums[:, part]):
                _tally(cells, np.ascontiguousarray(gradient[k, rows]), np.ascontiguousarray(curvature[k, rows]), own)
        answer.append(sums.ravel())
    return np.concatenate(answer)


@kernel
def _tally(cells: np.ndarray, gradient: np.ndarray, curvature: np.ndarray, sums: np.ndarray) -> None:
    """Add each row's gradient to sums[0, cell], and its curvature to sums[1, cell]."""
    for i in range(len(cells)):
        sums[0, cells[i]] += gradient[i]
        sums[1, cells[i]] += curvature[i]


def line_products(shard: BinnedShard, fit: CellFit) -> np.ndarray:
    """By predictor and part of the rows: the cross products of the lines' columns and a constant under the curvature,
    and then their products with the gradient.
    """
    _, u, curvature = shard.derivatives(fit)
    columns, answer = np.vstack([shard.lines, np.ones(len(shard.w))]), []
    for gradient, own in zip(shard.w * u, curvature, strict=True):
        for rows in shard.parts:
            x = columns[:, rows]
            answer += [(x * own[rows] @ x.T).ravel(), x @ gradient[rows]]
    return np.concatenate(answer)


def products(shard: BinnedShard, fit: CellFit, steps: Effects) -> np.ndarray:
    """For each predictor, the cross products of these steps under the curvature, in the held-out rows."""
    rows = shard.parts[1]
    values = np.stack([shard.values(term, step, rows) for term, step in steps.items()], axis=1)
    return (values * shard.derivatives(fit)[2][:, None, rows] @ values.transpose(0, 2, 1)).ravel()


def level_sums(shard: BinnedShard, fit: CellFit) -> np.ndarray:
    """For each predictor, the sums over all rows of the gradient, of its squares and of the curvature."""
    _, u, curvature = shard.derivatives(fit)
    return np.r_[u @ shard.w, u**2 @ shard.w, curvature.sum(axis=1)]


def nuisance(shard: BinnedShard, fit: CellFit) -> np.ndarray:
    """The sums from which the family estimates its nuisance parameters."""
    return shard.family.nuisance_sums(shard.y, as_columns(shard.predictor(fit)), shard.w, fit.s)  # type: ignore[attr-defined, no-any-return]


def rises(shard: BinnedShard, fit: CellFit, parts: Sequence[Effects]) -> np.ndarray:
    """How far the risk of all rows rises without each of these parts of the fit."""
    f = shard.predictor(fit)
    without = [shard.risk(f - sum(shard.values(*each) for each in part.items()), fit.s) for part in parts]
    return np.array(without) - shard.risk(f, fit.s)
