"""Rows that are no independent observations, although nobody said so: copies, repeats of a subject, and frequencies.

A fold that trains on one of them and is scored on another is rewarded for memorising. Rows that merely agree on a few
factors must stay apart, or no fold could be scored on a level that it has seen.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations, compress

import numpy as np
import pandas as pd

from ..data.rounding import distinct_ends, rises
from ..data.values import Factor, Value
from ..errors import DataError

_MANY_VALUES = 20  # a number with fewer is as good as a factor
_BY_CHANCE = 0.05  # rows are copies if chance would give fewer that are like them
_IRREGULAR = 0.4  # the median log ratio of neighbouring gaps: 0 on a grid, and 1.1 between random draws
_BEYOND_CHANCE = 3  # times as many rows agree on two numbers as would if these were independent
_LARGEST = 1 / 16  # of the rows. More that agree are a mass point, such as 0, and would unbalance the folds
_EXAMINED = 8  # of the rounded numbers, those with the most values
_SAMPLED = 200  # numbers whose digits are counted
_BLOCK = 2**15  # values that are sorted in one call
_FEW_ROWS, _MANY_CASES = 100, 10  # rows, and cases in each on average


def related_rows(
    covariates: Iterable[Value], responses: Iterable[Value], used: np.ndarray, only_copies: bool
) -> Factor | None:
    """A group for each set of the used rows that belongs in one fold, or None if every row stands alone."""
    rows = slice(None) if used.all() else np.flatnonzero(used)
    columns, observed = (list(_columns(values, rows)) for values in (covariates, responses))
    unit = np.arange(n := int(used.sum()))
    for key in (*_copies(columns, observed), *_shared_numbers([] if only_copies else columns, n)):
        unit = _joined(unit, key)
    if unit.max() + 1 == n:
        return None
    codes = np.zeros(len(used), np.int32)
    codes[rows] = unit
    return Factor(codes, tuple(range(unit.max() + 1)))


def patterns(values: Iterable[Value], n: int) -> np.ndarray:
    """A code from 0 for each of n rows, which is the same for rows that agree on all these variables."""
    key = np.zeros(n, np.intp)
    for column in _columns(values, slice(None)):
        key = _crossed(key, _codes(column))
        if key.max() + 1 == n:
            break
    return key


def _columns(values: Iterable[Value], rows: slice | np.ndarray) -> Iterator[Value]:
    for value in values:
        if isinstance(value, Factor) or value.ndim == 1:
            yield value[rows]
        else:
            yield from value[rows].T


def _copies(columns: list[Value], responses: list[Value]) -> Iterator[np.ndarray]:
    """A key for the rows that agree on all covariates, where chance cannot explain that. The others get -1."""
    key = patterns(columns, len(responses[0]))
    if key.max() + 1 == len(key):
        return
    log_expected = np.full(len(key), np.log(len(key)))  # of the number of such rows, if columns were independent
    outcomes = [_codes(response) for response in responses]
    for codes in _independent(columns, outcomes):
        log_expected += np.log(_sizes(codes) / len(key))
    for codes in outcomes:
        all_agree = _sizes(_crossed(key, codes)) == _sizes(key)
        log_expected += np.log(_sizes(codes) / len(key)) * all_agree
    yield np.where(log_expected < np.log(_BY_CHANCE), key, -1)


def _independent(columns: list[Value], outcomes: list[np.ndarray]) -> Iterator[np.ndarray]:
    """The columns' codes, but for factors that follow from the largest one, as a state does from a city."""
    factors = [column for column in columns if isinstance(column, Factor)]
    largest = max(factors, key=lambda factor: len(factor.levels), default=None)
    parent = None if largest is None else _codes(largest)
    if parent is not None and all(_follows(codes, parent) for codes in outcomes):
        parent = None  # it names the observations themselves
    for column in columns:
        codes = _codes(column)
        if parent is None or column is largest or not (isinstance(column, Factor) and _follows(codes, parent)):
            yield codes


def _shared_numbers(columns: list[Value], n: int) -> Iterator[np.ndarray]:
    """Keys for the rows that share a continuous measurement, or two rounded ones."""
    numbers = [column for column in columns if not isinstance(column, Factor)]
    tied = sorted(_tied(numbers, n), key=lambda pair: len(pair[1]))
    is_continuous = [_is_continuous(values) and not _has_ties_of_rounding(column, values) for column, values in tied]
    if continuous := list(compress(tied, is_continuous)):
        yield _codes(max(continuous, key=lambda pair: _evidence_against_rounding(pair[1], n))[0])
    others = [column for (column, _), own in zip(tied, is_continuous, strict=True) if not own]
    rounded = map(_codes, others[::-1][:_EXAMINED])
    excess = [(_excess_agreement(one, other), one, other) for one, other in combinations(rounded, 2)]
    if excess and (best := max(excess, key=lambda entry: entry[0]))[0] > _BEYOND_CHANCE:
        yield _crossed(*best[1:])


def _tied(numbers: list[np.ndarray], n: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The columns that have many distinct values and yet many ties, each with those values."""
    width = 1 + _BLOCK // n
    for first in range(0, len(numbers), width):
        block = np.array(numbers[first : first + width], float)
        block.sort()
        finite = np.isfinite(block[:, [0, -1]]).all(axis=1)
        with np.errstate(invalid="ignore"):  # the counts hold only for finite columns
            counts = 1 + np.count_nonzero(rises(block), axis=1)
        for j in np.flatnonzero(~finite | ((counts >= _MANY_VALUES) & (counts < 0.95 * n))):
            if _MANY_VALUES <= len(values := _distinct(block[j])) < 0.95 * n:
                yield numbers[first + j], values


def _distinct(values: np.ndarray) -> np.ndarray:
    """The distinct finite ones of sorted values."""
    values = values[np.isfinite(values)]
    return values[np.r_[distinct_ends(values), -1]] if len(values) else values


def _is_continuous(values: np.ndarray) -> bool:
    """Whether distinct values are spaced as random draws are. Whole ones may be codes, with an effect each."""
    return bool((values % 1).any() and np.median(np.abs(np.diff(np.log(np.diff(values))))) > _IRREGULAR)


def _has_ties_of_rounding(column: np.ndarray, values: np.ndarray) -> bool:
    """Whether rounding explains the ties. On one grid, it gives about as many neighbouring values as equal ones."""
    gaps, ties = np.diff(values), np.count_nonzero(np.isfinite(column)) - len(values)
    return bool(ties < 2 * np.count_nonzero(gaps < 1.5 * gaps.min())) or _is_heaped(column, values)


def _is_heaped(column: np.ndarray, values: np.ndarray) -> bool:
    """Whether the rows pile up on the rounder of the distinct values, as stated incomes do, mass points aside."""

    def mean_digits(numbers: np.ndarray) -> float:
        sample = numbers[:: 1 + len(numbers) // _SAMPLED]
        return float(np.mean([len(f"{abs(number):.11e}"[:13].rstrip("0")) for number in sample]))

    spread = column[np.isfinite(column) & (_sizes(_codes(column)) <= _LARGEST * len(column))]
    return len(spread) > 0 and mean_digits(spread) < mean_digits(values) - 1


def _evidence_against_rounding(values: np.ndarray, n: int) -> float:
    """How hard it is to put the ties of n rows down to rounding, given their distinct values."""
    gaps = np.diff(values)
    return float((n - len(values)) * np.log(np.median(gaps) / gaps.min()))


def _excess_agreement(one: np.ndarray, other: np.ndarray) -> float:
    """How many times as often as by chance two rows agree on both columns; 0 if one nearly follows from the other."""
    both = _crossed(one, other)
    agree, *singly = ((_sizes(codes) - 1).mean() for codes in (both, one, other))
    if agree < 0.5 or both.max() < 1.25 * max(one.max(), other.max()):
        return 0.0
    return float(agree * len(both) / np.prod(singly))


def _joined(unit: np.ndarray, key: np.ndarray) -> np.ndarray:
    """The units that result if rows with one key stay together, unless one would grow too large."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    n = len(unit)
    most = max(_LARGEST * n, 3)
    linked = np.flatnonzero((key >= 0) & (_sizes(key + 1) <= most))
    links = coo_array((np.ones(len(linked)), (unit[linked], n + key[linked])), shape=(2 * n, 2 * n))
    joined = _codes(connected_components(links, directed=False)[1][unit])
    return joined if np.bincount(joined).max() <= most else unit


def _codes(column: Value) -> np.ndarray:
    """0, 1, ... in order of appearance. Gaps are a value like any other."""
    return pd.factorize(column.codes if isinstance(column, Factor) else column, use_na_sentinel=False)[0]


def _crossed(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    return _codes(one * (other.max() + 1) + other)


def _sizes(codes: np.ndarray) -> np.ndarray:
    """For each row, the number of rows with its code."""
    return np.bincount(codes)[codes]


def _follows(codes: np.ndarray, parent: np.ndarray) -> bool:
    return bool(_crossed(parent, codes).max() == parent.max())


def refuse_frequency_table(w: np.ndarray, covariates: Sequence[Value], responses: Sequence[Value]) -> None:
    """Raise an error if the rows look like a table of frequencies. It is for weights whose meaning was not stated."""
    used = w > 0
    if (w % 1).any() or not np.ptp(w[used]):
        return
    n, total = int(used.sum()), w.sum()
    covariates, responses = ([value[used] for value in values] for values in (covariates, responses))
    cell, outcome = patterns(covariates, n), patterns(responses, n)
    shares_cell = np.bincount(cell)[cell] > 1
    is_discrete = outcome.max() < 0.75 * n
    lists_each_once = patterns([cell, outcome], n).max() + 1 >= 0.98 * n
    is_small = n <= _FEW_ROWS and total >= _MANY_CASES * n * math.gcd(*map(int, w[used]))  # in no smaller unit
    is_grid = all(patterns([value], n).max() < 0.75 * n for value in covariates)
    if is_discrete and ((lists_each_once and shares_cell.mean() >= 0.5) or (is_small and is_grid)):
        raise DataError(
            f"These {n:,} rows, whose weights add up to {total:,.0f}, look like a table of frequencies. If the weights "
            "count independent cases, fit with resample='cases'. If they are exposures, precisions or survey weights, "
            "fit with resample='rows'."
        )
