"""The rows of a block of the rating table: which values are listed, their names, and the training rows behind them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from ..data.convert import restore
from ..data.source import Table
from ..data.values import Factor, Value, is_missing, label
from ..forms.axes import BinAxis
from ..forms.structure import common_axis
from ..model.model import Model

_FEW_VALUES, _FEW_STEPS = 10, 30  # of a number, and of an expression, so that all are listed
_SHARES = (0.05, 0.25, 0.5, 0.75, 0.95)
_TRIAL_VALUES = 50_000  # values that are tried in place of the training rows


@dataclass(frozen=True, eq=False)
class RatingAxis:
    """Points along one column, or along several that an expression joins."""

    values: dict[str, Value]
    labels: list[str]
    row_points: np.ndarray | None  # the point for which each training row counts, or -1


@dataclass(frozen=True, eq=False)
class RatingBlock:
    """Terms that read the same columns. A step is an expression of numbers that has few values, as cut() has.

    A band holds the rows on which the steps have the same values.
    """

    model: Model
    terms: Sequence[int]

    @classmethod
    def all_of(cls, model: Model) -> list["RatingBlock"]:
        """The blocks of all terms that contribute."""
        by_columns: dict[frozenset[str], list[int]] = {}
        for j in model.predictors.terms:
            by_columns.setdefault(frozenset(model.description.columns(j)), []).append(j)
        return [cls(model, terms) for terms in by_columns.values()]

    def axes(self, chosen: Mapping[str, Value], anchors: Mapping[str, Value]) -> list[RatingAxis]:
        """The axes of the block. `chosen` has the values that the user asked for, and `anchors` the references."""
        axes: list[RatingAxis] = []
        for name in self.names:
            if any(name in axis.values for axis in axes):
                continue
            banded = self.banded_axis(name) if chosen.keys().isdisjoint(self._joined_with(name)) else None
            axes.append(banded or self._of_values(name, chosen.get(name), anchors[name]))
        return axes

    def banded_axis(self, name: str) -> RatingAxis | None:
        """The axis with a point for each band of a column, if the terms read it only through bands."""
        names = self._joined_with(name)
        keys = [key for key in self._keys if not set(names).isdisjoint(self._columns(key))]
        numeric = [key for key in keys if self._reads_numbers(key)]
        if keys == [name] and (bins := self.bands(name)):
            return self._of_bins(bins)
        if numeric and set(names).issuperset(self._columns(*keys)) and set(numeric).issubset(self._steps):
            return self._of_bands(names, keys)
        return None

    @cached_property
    def names(self) -> list[str]:
        """The columns that the terms read."""
        return self.model.description.columns_of(self.terms)

    @property
    def is_exact(self) -> bool:
        """Whether the terms read only levels and bands, so that every case has its effect in the block."""
        spans = {name: self.model.span(name) for name in self.names}
        if not all(
            span.discrete or (span.values is not None and self.banded_axis(name)) for name, span in spans.items()
        ):
            return False
        # A step such as floor(x) has other values beyond the training rows.
        return all(isinstance(self._evaluated([key], self._seen(self._columns(key)))[0], Factor) for key in self._steps)

    @cached_property
    def _keys(self) -> list[str]:
        return list(dict.fromkeys(key for j in self.terms for key in self.model.description.inputs(j)))

    @cached_property
    def _steps(self) -> list[str]:
        return [key for key in self._keys if self._is_step(key)]

    def _columns(self, *keys: str) -> list[str]:
        return self.model.description.recipe.columns(keys)

    def _reads_numbers(self, key: str) -> bool:
        return not all(self.model.span(name).discrete for name in self._columns(key))

    def _is_step(self, key: str) -> bool:
        names = self._columns(key)
        if names == [key] or not self._reads_numbers(key) or (self.model.training is None and len(names) > 1):
            return False
        seen = self._seen(names)
        (value,) = self._evaluated([key], seen)
        if isinstance(value, Factor):
            return True
        return value.ndim == 1 and len(np.unique(value)) <= min(_FEW_STEPS, _bands(list(seen.values())).max())

    def _joined_with(self, name: str) -> list[str]:
        """A column and all that steps join to it, directly or through others."""
        joined = {name}
        for key in self._steps * len(self._steps):
            joined.update(self._columns(key) if joined.intersection(self._columns(key)) else ())
        return [each for each in self.names if each in joined]

    def _evaluated(self, keys: Sequence[str], columns: Mapping[str, Value]) -> list[Value]:
        recipe = self.model.description.recipe
        return list(
            recipe.evaluate(keys, Table(len(next(iter(columns.values()))), columns, recipe.time_types)).values()
        )

    def _seen(self, names: Sequence[str]) -> dict[str, Value]:
        """The training rows of positive weight; or without those, many values of one column that the terms know."""
        if (training := self.model.training) is not None:
            return {name: training.rows.table.columns[name][training.weights > 0] for name in names}
        (name,) = names
        low, high = np.asarray(self.model.span(name).values)
        x = low + (high - low) * np.r_[np.linspace(0, 1, _TRIAL_VALUES), np.geomspace(1e-9, 1, _TRIAL_VALUES)]
        x = np.union1d(x, x.round()).clip(low, high)
        for j in self.terms:
            for key, levels in self.model.description.learner(j).levels.items():
                if self._columns(key) == [name] and isinstance(value := self._evaluated([key], {name: x})[0], Factor):
                    x = x[value.codes_in(levels) >= 0]
        return {name: self._with_gap(name, x)}

    def bands(self, name: str) -> BinAxis | None:
        """The bands that the user's edits gave a number, if the terms read it in no other way."""
        terms = [self.model.predictors.terms[j] for j in self.terms] if _has_given_cuts(self.model, name) else []
        try:
            axis = common_axis([form for term in terms for form in term.lowered()], name)
        except ValueError:  # a learner of the user's has no form
            return None
        return axis if isinstance(axis, BinAxis) else None

    def _of_bins(self, bins: BinAxis) -> RatingAxis:
        """An axis with one point for each bin, in the middle of the part that the data span."""
        name, cuts = bins.key, bins.cuts
        span = np.asarray(self.model.span(name).values)
        edges = np.r_[min([span.min(), *cuts[:1]]), cuts, max([span.max(), *np.nextafter(cuts[-1:], np.inf)])]
        middles = edges[:-1] / 2 + edges[1:] / 2
        values = self._with_gap(name, np.where(middles > edges[:-1], middles, edges[1:]))
        labels = [*band_labels(cuts, self.model.description.recipe.time_types.get(name)), "missing"][: len(values)]
        if self.model.training is None:
            return RatingAxis({name: values}, labels, None)
        cells = bins.cells(self.model.training.rows.table.columns)
        return RatingAxis({name: values}, labels, np.where(cells < len(values), cells, -1))

    def _of_bands(self, names: list[str], keys: list[str]) -> RatingAxis:
        """An axis with one point for each band."""
        points = self._middles(keys, self._seen(names))
        texts = [self._band_labels(key, value) for key, value in zip(keys, self._evaluated(keys, points), strict=True)]
        labels = [", ".join(row) for row in zip(*texts, strict=True)]
        if self.model.training is None:
            return RatingAxis(points, labels, None)
        own, of_rows = self._shared_bands(keys, points)
        return RatingAxis(points, labels, pd.Index(own).get_indexer(of_rows))

    def _middles(self, keys: Sequence[str], seen: Mapping[str, Value]) -> dict[str, Value]:
        """A row from the middle of each band."""
        bands = _bands(self._evaluated(keys, seen))
        order, sizes = np.lexsort([_numbers(next(iter(seen.values()))), bands]), np.bincount(bands)
        return {name: column[order[sizes.cumsum() - 1 - sizes // 2]] for name, column in seen.items()}

    def _shared_bands(self, keys: Sequence[str], points: Mapping[str, Value]) -> list[np.ndarray]:
        """The bands of some points and of the training rows, numbered alike."""
        columns = self.model.needs_rows("Counting").rows.table.columns
        both = {name: _followed_by(value, columns[name]) for name, value in points.items()}
        bands = _bands(self._evaluated(keys, both)) if keys else np.zeros(len(next(iter(both.values()))), int)
        return np.split(bands, [len(next(iter(points.values())))])

    def _band_labels(self, key: str, value: Value) -> list[str]:
        """The label of each band. A number or truth value gets the expression, or it would be read as the column's."""
        texts = value_labels(value, None)
        if isinstance(value, Factor) and not (value.logical and self._reads_numbers(key)):
            return texts
        return [text if gap else f"{key} = {text}" for text, gap in zip(texts, is_missing(value), strict=True)]

    def _of_values(self, name: str, chosen: Value | None, anchor: Value) -> RatingAxis:
        """An axis that lists values of one column."""
        steps = [key for key in self._steps if self._columns(key) == [name]]
        values = self._with_gap(name, self._usual_values(name, anchor, steps)) if chosen is None else chosen
        labels = value_labels(values, self.model.description.recipe.time_types.get(name))
        return RatingAxis(
            {name: values}, labels, None if self.model.training is None else self._row_points(name, values, steps)
        )

    def _usual_values(self, name: str, anchor: Value, steps: Sequence[str]) -> Value:
        """The values to list by default.

        These are all if they are few, and else five that span the data, the reference, and one in each other band.
        """
        span = self.model.span(name)
        if span.discrete:
            return span.grid(0)
        values = np.asarray(span.grid(len(_SHARES)))
        if self.model.training is not None:
            x = np.asarray(self._seen([name])[name])
            x = x[np.isfinite(x)]
            values = np.unique(x) if len(np.unique(x)) <= _FEW_VALUES else np.quantile(x, _SHARES, method="lower")
        values = np.union1d(values, np.asarray(anchor))
        if not steps:
            return values
        middles = np.asarray(self._middles(steps, self._seen([name]))[name])
        own, others = np.split(_bands(self._evaluated(steps, {name: np.r_[values, middles]})), [len(values)])
        return np.union1d(values, middles[~np.isin(others, own) & ~np.isnan(middles)])

    def _with_gap(self, name: str, values: Value) -> Value:
        """The values and then a missing one, if the terms have learned an effect for that."""
        description = self.model.description
        if self.model.training is not None:
            has_gap = bool(is_missing(self._seen([name])[name]).any())
        else:
            has_gap = description.keeps_gaps and all(description.learner(j).takes_gaps for j in self.terms)
        if not has_gap:
            return values
        if isinstance(values, Factor):
            return replace(values, codes=np.append(values.codes, np.int32(-1)))
        return np.append(values, np.nan)

    def _row_points(self, name: str, values: Value, steps: Sequence[str]) -> np.ndarray:
        """The listed value for which each training row counts, or -1. A number counts for the nearest in its band."""
        column = self.model.needs_rows("Counting").rows.table.columns[name]
        present, gap = values[~is_missing(values)], len(values) - 1 if is_missing(values).any() else -1
        if isinstance(present, Factor) and isinstance(column, Factor):
            return np.where(is_missing(column), gap, column.codes_in([present.levels[code] for code in present.codes]))
        x, listed, row_points = np.asarray(column), np.asarray(present), np.full(len(column), -1)
        own, of_rows = self._shared_bands(steps, {name: listed})
        for band in np.unique(own):
            order = np.flatnonzero(own == band)[np.argsort(listed[own == band])]
            ranked, rows = listed[order], of_rows == band
            row_points[rows] = order[np.searchsorted((ranked[1:] + ranked[:-1]) / 2, x[rows])]
        if self.model.span(name).discrete:
            row_points[~np.isin(x, listed)] = -1
        return np.where(np.isnan(x), gap, row_points)


def _has_given_cuts(model: Model, name: str) -> bool:
    """Whether any cuts of a column are the user's. Those of autoboost are not, until `banded` replaces them."""
    description = model.description
    return name in description.banded if name in description.binned_columns else bool(model.edits)


def _numbers(value: Value) -> np.ndarray:
    return np.where(value.codes < 0, np.nan, value.codes) if isinstance(value, Factor) else value


def _bands(values: Sequence[Value]) -> np.ndarray:
    """The rank of each row's combination of values. Gaps come last."""
    bands = np.zeros(len(values[0]), int)
    for value in values:
        own = np.unique(_numbers(value), return_inverse=True)[1]
        bands = np.unique(bands * len(own) + own, return_inverse=True)[1]
    return bands


def _followed_by(first: Value, second: Value) -> Value:
    if isinstance(first, Factor) and isinstance(second, Factor):
        return replace(second, codes=np.r_[first.codes_in(second.levels), second.codes])
    return np.r_[first, second]


def band_labels(cuts: np.ndarray, time_type: str | None) -> list[str]:
    """The name of each band that some cuts make, such as "(25, 35]". The cuts have all their digits."""
    texts = value_labels(cuts, time_type) if time_type else [label(cut) for cut in cuts.tolist()]
    return [f"({low}, {high}]" for low, high in zip(["-inf", *texts], [*texts, "inf"], strict=True)]


def value_labels(value: Value, time_type: str | None) -> list[str]:
    """A text for each value. Whole numbers are written out, and others get as many digits as tell them apart."""
    entries = pd.Series(restore(value, time_type)).astype(object).tolist()
    if not entries:
        return []
    for digits in range(6, 18):
        texts = ["missing" if pd.isna(entry) else _text(entry, digits) for entry in entries]
        if len(set(texts)) >= _bands([value]).max() + 1:
            break
    return texts


def _text(entry: object, digits: int) -> str:
    is_rounded = isinstance(entry, float) and not (entry.is_integer() and abs(entry) < 2**63)
    return f"{entry:.{digits}g}" if is_rounded else label(entry)
