"""The transforms that make factors, rearrange their levels, or number them."""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from .. import checks, limits
from ..data.matching import matched, merged
from ..data.values import Factor, Level, LongIntegers, label
from ..errors import DataError, listing, nearest
from .functions import distinct, factor
from .learning import Transform, observed
from .operators import FloatValues, elements, numeric, numeric_array
from .tree import Call, Name, Node, unbracketed

# How many of each function's first arguments are labels; None for all.
_TAKE_LABELS = {"factor": 1, "as.factor": 1, "ordered": 1, "as.ordered": 1, "relevel": 1, "C": 1, "interaction": None}


@dataclass(frozen=True, eq=False)
class CutIntervals:
    """The intervals that cut() has learned, into which `apply` sorts numbers."""

    edges: np.ndarray
    labels: list[str]  # none if the intervals are only numbered
    right: bool  # an interval includes its right edge, or else its left
    include_lowest: bool  # the one edge that this leaves out is included too
    ordered: bool

    def apply(self, x: object) -> Factor | np.ndarray:
        column = numeric_array(x)
        count = len(self.edges) - 1
        codes = np.searchsorted(self.edges, column, "left" if self.right else "right") - 1
        if self.include_lowest and self.right:
            codes[column == self.edges[0]] = 0
        elif self.include_lowest:
            codes[column == self.edges[-1]] = count - 1
        codes = np.where(codes < count, codes, -1)
        if not self.labels:
            return np.where(codes < 0, np.nan, codes + 1)
        return Factor(codes.astype(np.int32), tuple(self.labels), self.ordered)


@dataclass(frozen=True)
class Labelling:
    """The levels that factor() has learned, and the label that each one gets."""

    levels: list[Level]  # as the data have them
    labels: list[Level]  # what each becomes
    ordered: bool
    declared: bool  # the formula listed the levels

    def apply(self, x: object) -> Factor:
        """Turn a column into a factor with these labels.

        Values outside declared levels become missing. Other unseen values stay, for the learner to handle.
        """
        given = matched(factor(x), self.levels)
        unseen = [] if self.declared else given.levels_outside(self.levels)
        mistaken = set(map(label, unseen)).intersection(map(label, self.labels))
        if mistaken:
            raise DataError(f"The values {listing(sorted(mistaken))} are labels. Give the values that they stand for.")
        codes = given.codes_in([*self.levels, *unseen])
        return replace(given, codes=codes, levels=(*self.labels, *unseen), ordered=self.ordered and not unseen)


def _cut(
    x: object,
    breaks: object,
    labels: object = None,
    include_lowest: object = False,
    right: object = True,
    ordered_result: object = False,
) -> CutIntervals:
    column = observed(x)
    right = checks.flag("right", right)
    include_lowest = checks.flag("include.lowest", include_lowest)
    edges = _edges(column, breaks)
    if labels is False:
        return CutIntervals(edges, [], right, include_lowest, False)
    if labels is None:
        names = _interval_names(edges, right, include_lowest)
    else:
        names = [label(name) for name in elements(labels)]
    if len(set(names)) != len(names) or len(names) != len(edges) - 1:
        raise ValueError(f"labels must be {len(edges) - 1} distinct names, one for each interval.")
    return CutIntervals(edges, names, right, include_lowest, checks.flag("ordered_result", ordered_result))


def _edges(x: np.ndarray, breaks: object) -> np.ndarray:
    """The edges of the intervals. `breaks` has those, or the number of equal intervals."""
    if np.asarray(breaks).size == 1:
        count = checks.whole("breaks", elements(breaks)[0], 2, limits.BASIS)
        edges = np.linspace(x.min(), x.max(), count + 1)
        margin = np.ptp(x) / 1000
        edges[0] -= margin
        edges[-1] += margin
    else:
        edges = np.sort(numeric_array(breaks))
    if edges.ndim != 1 or len(edges) < 2 or not (np.diff(edges) > 0).all():
        raise ValueError("The breaks must be distinct numbers.")
    return edges


def _interval_names(edges: np.ndarray, right: bool, include_lowest: bool) -> list[str]:
    for digits in range(3, 18):  # 17 tell any two floats apart
        texts = [f"{edge:.{digits}g}" for edge in edges]
        if len(set(texts)) == len(texts):
            break
    names = [f"({low},{high}]" if right else f"[{low},{high})" for low, high in pairwise(texts)]
    if include_lowest:
        end = 0 if right else -1
        names[end] = f"[{names[end][1:-1]}]"
    return names


def _factor(x: object, levels: object = None, labels: object = None, ordered: object = None) -> Labelling:
    """Learn the levels and labels of a call of factor()."""
    declared = levels is not None
    given = factor(x, levels) if declared else merged(factor(x).trimmed())
    names = given.levels if labels is None else distinct("labels", labels)
    if len(names) != len(given.levels):
        raise ValueError(f"labels must name each of the {len(given.levels)} levels ({listing(given.levels)}).")
    ordered = given.ordered if ordered is None else checks.flag("ordered", ordered)
    return Labelling(list(given.levels), list(names), ordered, declared)


def _ordered(x: object, levels: object = None, labels: object = None) -> Labelling:
    return _factor(x, levels, labels, ordered=True)


def _reference(x: object, ref: object) -> str:
    labels = factor(x).labels
    if isinstance(ref, int | float) and not isinstance(ref, bool):  # R's rule
        position = checks.whole("ref, as a position (quote it to name a level),", ref, 1, len(labels))
        return labels[position - 1]
    if label(ref) not in labels:
        raise DataError(f"There is no level {label(ref)!r}. {nearest(label(ref), labels)}")
    return label(ref)


def _relevelled(reference: str, x: object) -> Factor:
    given = factor(x)
    return given.with_levels(sorted(given.levels, key=lambda level: label(level) != reference))


def _levels(x: object) -> list[str] | None:
    """The labels to be numbered, or None if x has numbers already."""
    if not isinstance(x, Factor) or isinstance(x, LongIntegers):
        return None
    if x.from_text:
        raise DataError("The column is text. Convert it with pd.to_numeric, or number its levels with factor().")
    return None if x.logical else x.labels


def _level_numbers(levels: list[str] | None, x: object) -> FloatValues:
    if levels is None:
        return numeric(x)
    given = factor(x)
    codes = given.codes_in(levels)
    unseen = given.levels_outside(levels)
    if unseen:
        raise DataError(f"The levels {listing(unseen)} were not in the training data.")
    return np.where(codes < 0, np.nan, codes + 1.0)


def _whole_numbers(levels: list[str] | None, x: object) -> FloatValues:
    return np.trunc(_level_numbers(levels, x))


def label_uses(node: Node) -> list[str]:
    """The names that an expression uses only for their labels, as in factor(id), once for each such use."""
    calls = [part for part in node.walk() if isinstance(part, Call) and part.function in _TAKE_LABELS]
    arguments = [unbracketed(argument) for call in calls for argument in call.args[: _TAKE_LABELS[call.function]]]
    return [argument.id for argument in arguments if isinstance(argument, Name)]


CUT = Transform(_cut, CutIntervals.apply)
FACTOR = Transform(_factor, Labelling.apply)
ORDERED = Transform(_ordered, Labelling.apply)
RELEVEL = Transform(_reference, _relevelled)
AS_NUMERIC = Transform(_levels, _level_numbers)
AS_INTEGER = Transform(_levels, _whole_numbers)
