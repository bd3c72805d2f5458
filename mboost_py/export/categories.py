"""A factor in a graph. It has few possible values, so the formula's own code can compute a table of all its results."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from math import prod

import numpy as np

from ..data.matching import matched, synonyms
from ..data.values import Factor, Level, Value, as_numbers
from ..errors import DataError
from ..formula.factors import CutIntervals
from .graph import Operation, ReadLabel
from .nodes import add, as_node, filled, find_bin, look_up, multiply, shared, total

_COMBINATIONS = 1_000_000


@dataclass(frozen=True, eq=False)
class Category:
    """A factor, as the cell that a row falls in and the factor's value in each cell. A gap has a cell too."""

    cell: Operation
    factor: Factor
    unseen: frozenset[str] = frozenset()  # those of its labels that stand for values that training did not have

    def numbers(self, name: str) -> Operation:
        """A logical factor as 0 and 1."""
        return look_up(self.cell, as_numbers(self.factor, name))

    def positions(self, levels: Sequence[Level]) -> np.ndarray:
        """For each cell, its position among some levels. After those come one for a gap, and one for any other."""
        codes = matched(self.factor, levels).codes_in(levels)
        return np.where(self.factor.codes < 0, len(levels), np.where(codes < 0, len(levels) + 1, codes))


def of_text(column: str, levels: Sequence[Level], ordered: bool, others: Sequence[str]) -> Category:
    """A column of text with these levels. `others` are further labels that must be told from all the rest."""
    unseen = (*others, f"<another {column}>")
    factor = Factor(np.r_[len(levels) + len(others), : len(levels) + len(others), -1], (*levels, *unseen), ordered)
    position = shared(ReadLabel, column, tuple(factor.labels[:-1]), tuple(synonyms(levels).items()))
    return Category(filled(add(position, 1), len(factor) - 1), factor, frozenset(unseen))


def of_truth(x: Operation) -> Category:
    """The logical factor of a number that is 0, 1 or NaN."""
    return Category(filled(x, 2), Factor(np.array([0, 1, -1]), (False, True)))


def of_numbers(x: Operation, levels: Sequence[Level], ordered: bool = False, exactly: bool = False) -> Category:
    """The factor of a number with these levels. Unless it must match `exactly`, it may differ from one by rounding."""
    order = np.argsort(numbers := np.array(levels, float))
    numbers = numbers[order]
    single = numbers if exactly else np.where(numbers % 1 == 0, numbers, numbers.astype(np.float32))
    slack = 0 if exactly else np.minimum(np.abs(numbers) * 1e-13, 0.25)
    halfway = np.r_[-np.inf, (numbers[1:] + numbers[:-1]) / 2, np.inf]
    lows = np.maximum(np.minimum(numbers, single) - slack, halfway[:-1])
    ends = np.minimum(_above(np.maximum(numbers, single) + slack), halfway[1:])
    cuts = np.unique(np.r_[lows, ends])
    codes = np.r_[np.full(len(cuts) + 1, len(levels)), -1]
    codes[np.searchsorted(cuts, numbers, "right")] = order
    factor = Factor(codes, (*levels, "<another number>"), ordered)
    return Category(filled(find_bin(x, cuts, "right"), len(cuts) + 1), factor, frozenset(factor.labels[-1:]))


def of_intervals(x: Operation, intervals: CutIntervals) -> Category | Operation:
    """The interval of cut() that x lies in."""
    edges, side = intervals.edges.copy(), -1 if intervals.right else 1
    if intervals.include_lowest and np.isfinite(edges[end := 0 if intervals.right else -1]):
        edges[end] = side * _above(side * edges[end])
    cuts = edges[np.isfinite(edges)]
    inside = np.r_[cuts, np.finfo(float).max] if intervals.right else np.r_[np.finfo(float).min, cuts]
    cell = filled(find_bin(x, cuts, "left" if intervals.right else "right"), len(inside))
    value = intervals.apply(np.r_[inside, np.nan])
    return Category(cell, value) if isinstance(value, Factor) else look_up(cell, value)


def computed(
    function: Callable[..., Value], operands: Sequence[Category], name: str
) -> tuple[Category | Operation, Operation]:
    """A function of factors, and a node that is NaN where the function refuses an unseen level, and else 0."""
    cell, factors = _crossed(operands, name)
    is_new = np.zeros(len(factors[0]), bool)
    for operand, factor in zip(operands, factors, strict=True):
        is_new |= np.array([*(text in operand.unseen for text in factor.labels), False])[factor.codes]
    known = function(*(_without(each.unseen, factor[~is_new]) for each, factor in zip(operands, factors, strict=True)))
    new, check = None, as_node(0)
    if is_new.any():
        try:
            new = function(*(replace(factor[is_new], ordered=False) for factor in factors))
        except DataError:
            check = look_up(cell, np.where(is_new, np.nan, 0))
    if not isinstance(known, Factor):
        table = np.full(len(is_new), np.nan)
        table[~is_new], table[is_new] = known, np.nan if new is None else new
        return look_up(cell, table), check
    more = new.levels_outside(known.levels) if isinstance(new, Factor) else []
    factor = replace(known, codes=np.full(len(is_new), -1), levels=(*known.levels, *more))
    factor.codes[~is_new] = known.codes
    if isinstance(new, Factor):
        factor.codes[is_new] = new.codes_in(factor.levels)
    if cell is not operands[0].cell and 2 * len(factor.levels) < len(factor):  # so that crossings do not multiply
        cell = filled(look_up(cell, np.where(factor.codes < 0, np.nan, factor.codes)), len(factor.levels))
        factor = replace(factor, codes=np.r_[: len(factor.levels), -1])
    return Category(cell, factor, frozenset(factor.labels[len(known.levels) :])), check


def _crossed(operands: Sequence[Category], name: str) -> tuple[Operation, list[Factor]]:
    """A cell for each combination of the operands' cells, and each operand's value in those."""
    sizes = {operand.cell: len(operand.factor) for operand in operands}
    if len(sizes) == 1:
        return operands[0].cell, [operand.factor for operand in operands]
    if prod(sizes.values()) > _COMBINATIONS:
        raise ValueError(
            f"{name} cannot be exported, since its factors have over {_COMBINATIONS:,} combinations of levels. "
            "Make it a column of the data, and fit the model to that."
        )
    shape = list(sizes.values())
    rows = dict(zip(sizes, np.indices(shape).reshape(len(shape), -1), strict=True))
    cell = total(multiply(own, prod(shape[k + 1 :])) for k, own in enumerate(sizes))
    return cell, [operand.factor[rows[operand.cell]] for operand in operands]


def _without(labels: frozenset[str], factor: Factor) -> Factor:
    """The factor without the levels of these labels."""
    pairs = zip(factor.levels, factor.labels, strict=True)
    return factor.with_levels([level for level, text in pairs if text not in labels])


def _above(x: np.ndarray) -> np.ndarray:
    """The next float, but none so near to 0 that a database would take it for that."""
    return np.where(x == 0, 1e-300, np.nextafter(x, np.inf))
